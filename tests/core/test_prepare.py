import numpy as np
import polars as pl
import pytest

from clusterwise.core.prepare.choices import Needs, with_roles
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import prepare
from clusterwise.core.prepare.variables import RecordCells
from clusterwise.errors import InputError
from clusterwise.intake import table_from_frame
from tests.core.samples import fit, frame_of, groups

LONG = pl.DataFrame(
    {
        "id": list("aabbccdd"),
        "week": [1, 2] * 4,
        "x": [1.0, 10, 2, 30, None, 20, 6, 80],
        "y": [4.0, 1, 3, 5, 2, None, 7, 2],
        "region": ["north"] * 4 + ["south"] * 4,
    }
)


def prepared_values(frame, **data):
    """In input order. Replaying the preparation on the rows must give the same."""
    table = table_from_frame(frame)
    prepared = prepare(
        table, with_roles(table, DataOptions(**data), False), Needs("test", takes_missing=True)
    )
    values = prepared.on_all_rows(prepared.values)
    replayed = prepared.preparation.read(RecordCells(frame.to_dicts()))[1]
    np.testing.assert_array_equal(replayed[prepared.used], values[prepared.used])
    return values


def z(column):
    return (column - column.mean()) / column.std()


XY = pl.col("x", "y")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({}, z(XY)),
        ({"standardize": "time"}, z(XY).over("week")),
        ({"standardize": {"by": "region"}}, z(XY).over("region")),
        ({"standardize": "range"}, (XY - XY.min()) / (XY.max() - XY.min())),
        ({"standardize": "none", "missing": "median"}, XY.fill_null(XY.median())),
        ({"missing": "median", "time": "week"}, z(XY.fill_null(XY.median().over("week")))),
    ],
)
def test_scaling_and_filling_equal_polars(data, expected):
    np.testing.assert_allclose(prepared_values(LONG, **data), LONG.select(expected).to_numpy())


def test_person_standardizing_removes_response_style():
    values = prepared_values(
        frame_of(np.array([[1, 2, 3], [3, 4, 5], [1, 3, 5], [4, 4, 4.0]])), standardize="person"
    )
    assert values.tolist() == [[-1, 0, 1]] * 3 + [[0, 0, 0]]


def test_weights_reach_the_scaling_and_the_medians():
    frame = pl.DataFrame({"x": [1.0, 2, 9, None], "y": [1.0, 2, 3, 4], "w": [1, 1, 5, 1]})
    values = prepared_values(frame, weight="w", missing="median")
    assert values[3, 0] == values[2, 0]
    assert np.average(values, weights=frame["w"], axis=0) == pytest.approx([0, 0])


def test_scales_average_their_items_after_reversing():
    frame = pl.DataFrame(
        {"a": [1, 5, 2, None], "b": [4, 2, None, None], "c": [3, 5, 1, 4], "other": [1.5, 2, 3, 4]}
    )
    values = prepared_values(frame, reverse=["b"], scales={"grit": ["a", "b", "c"]}, standardize="none")
    np.testing.assert_allclose(values, [[2, 1.5], [14 / 3, 2], [1.5, 3], [np.nan, 4]])


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ({"region": "South "}, [5, 6, 7, 8]),
        ({"id": ["a", "d"]}, [1, 2, 7, 8]),
        ({"x": {"min": 2, "max": 20}}, [2, 3, 6, 7]),
        ({"week": 2, "id": {"not_in": ["b"]}}, [2, 6, 8]),
    ],
)
def test_where_keeps_rows_in_place(where, rows):
    observations = fit(LONG, {"where": where}, k=1).tables["observations"]
    assert observations.filter(pl.col("state").is_not_null())["row"].to_list() == rows
    assert observations["excluded"].drop_nulls().to_list() == ["filtered out by where"] * (8 - len(rows))


def test_every_left_out_row_and_variable_is_accounted_for():
    frame = LONG.with_columns(
        w=pl.Series([0, None, 1, 1, 1, 1, 1, 2]), same=3, empty=pl.lit(None, pl.Float64)
    )
    run = fit(frame, {"weight": "w", "variables": ["x", "y", "same", "empty"]}, method="kmeans", k=2)
    reasons = ["weight of 0", "no weight", None, None, "missing values", "missing values", None, None]
    assert run.tables["observations"]["excluded"].to_list() == reasons
    assert (run.result.n_rows, run.result.n_used, run.result.variables) == (8, 4, ["x", "y"])
    assert {"Left out 2 rows: missing values.", "Left out as constant or empty: same, empty."} <= set(
        run.result.decisions
    )


def test_default_variables_prefer_z_scores_and_point_out_duplicates():
    values = groups()[0]
    run = fit(frame_of(values, x1_z=values[:, 0] / 3, again=-2 * values[:, 1], id=np.arange(150)), k=2)
    assert run.result.variables == ["x2", "x3", "x1_z", "again"]
    assert any(
        "'x2' and 'again' are near-duplicates (r = -1.00)" in warning for warning in run.result.warnings
    )
    few = fit(frame_of(values[:14]), method="kmeans", k=2)
    assert ["too small for" in str(each.result.warnings) for each in (run, few)] == [False, True]


@pytest.mark.parametrize(
    ("frame", "data", "words"),
    [
        (LONG, {"missing": "error"}, "'x' is missing in row 5"),
        (LONG, {"missing": "available"}, "kmeans cannot use rows with missing cells"),
        (
            LONG.with_columns(shop=pl.format("s{}", "y")),
            {"variables": ["x", "shop"]},
            "'shop' is a category.*gower",
        ),
        (LONG, {"where": {"region": "east"}}, "No row is left"),
        (LONG, {"weight": "region"}, "must hold numbers"),
        (LONG.head(4), {"standardize": {"by": "y"}}, "No two rows share a 'y'"),
        (LONG, {"reverse": ["z"]}, "no column 'z'"),
        (LONG.with_columns(x=pl.col("x").replace(2, np.inf)), {}, "'x' is infinite.*row 3"),
        (pl.DataFrame({"x": [2.5, 2.5]}), {}, "do not vary"),
    ],
)
def test_refusals_name_their_cause(frame, data, words):
    with pytest.raises(InputError, match=words):
        fit(frame, data, method="kmeans", k=2)
