import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import clusterwise
from clusterwise.errors import FitError, InputError, LimitError
from tests.core.samples import fit, frame_of, groups, states_of

FRAME = frame_of(groups(0, 240, separation=7)[0])


@pytest.mark.parametrize(
    "options",
    [
        {"model": "VVV"},
        {"model": "VVV", "criterion": "icl"},
        {"method": "kmeans"},
        {"method": "kmeans", "criterion": "elbow"},
        {"method": "ward.D2", "criterion": "calinski_harabasz"},
        {"method": "pam", "criterion": "davies_bouldin"},
    ],
)
def test_each_criterion_finds_three_clear_groups(options):
    round_groups = np.random.default_rng(0).standard_normal((240, 3)) + 7 * np.eye(3).repeat(80, axis=0)
    solution = fit(frame_of(round_groups), **options).result.states
    assert solution.k == 3
    assert [candidate.k for candidate in solution.candidates if candidate.recommended] == [3]


def test_one_class_is_listed_and_pointed_out_but_never_chosen():
    noise = frame_of(np.random.default_rng(0).standard_normal((300, 3)))
    result = fit(noise, method="lpa").result
    assert any("Every k leaves a cluster under min_share" in warning for warning in result.warnings)
    assert 0 < result.states.fit.min_share < 0.05
    assert result.states.k > 1
    assert (result.states.candidates[0].k, result.states.candidates[0].eligible) == (1, False)
    assert any("k = 1" in warning for warning in result.warnings)


def test_min_share_binds_a_choice_and_not_a_given_k():
    frame = pl.DataFrame({"x": [*np.linspace(0, 1, 60), 500.0]})
    with pytest.raises(FitError, match=r"min_share.*row 61"):
        fit(frame, method="kmeans")
    assert fit(frame, method="kmeans", k=2).result.states.sizes == [60, 1]


def test_a_criterion_that_the_method_lacks_is_refused():
    with pytest.raises(InputError, match="bic needs a likelihood"):
        fit(FRAME, method="kmeans", criterion="bic")


def test_a_grid_recommends_in_each_family_and_refits_to_the_same_answer():
    options = [
        {"model": ["EEI", "VVV"], "k": [2, 3, 4]},
        {"method": ["pam", "average"], "distance": ["euclidean", "manhattan"], "k": [2, 3]},
        {"method": "kmeans", "k": 3},
        {"method": "kmeans", "k": 3, "starts": 2},
        {"method": "pam", "distance": "jaccard", "k": 2},
    ]
    grid = clusterwise.analyze(FRAME, {"kind": "selection", "evidence": "none", "states": options})
    selection = grid.result.selection
    by_id = {candidate.id: candidate for candidate in selection.candidates}
    assert len(by_id) == len(selection.candidates) == grid.tables["candidates"].height == 2 * 4 + 4 * 2 + 3
    assert "jaccard" in by_id["pam-jaccard-k2"].reason
    assert len(selection.recommended) == 6 and "lpa-VVV-k3" in selection.recommended
    runs = {name: grid.fit(name) for name in [*selection.recommended, "lpa-EEI-k4"]}
    assert {name: run.result.states.fit for name, run in runs.items()} == {
        name: by_id[name].fit for name in runs
    }
    assert len(selection.agreement) == 15
    for pair in selection.agreement:
        assert pair.adjusted_rand == pytest.approx(
            adjusted_rand_score(states_of(runs[pair.a]), states_of(runs[pair.b]))
        )


def test_a_grid_of_trajectories_refits_to_the_same_answer():
    codes = np.random.default_rng(0).integers(3, size=(60, 8)) * np.arange(60)[:, None] % 3
    frame = frame_of(codes).cast(pl.String)
    options = {"method": ["pam", "ward.D2"], "dissimilarity": ["lcs", "om"], "k": [2, 3]}
    spec = {
        "kind": "selection",
        "evidence": "none",
        "data": {"sequence_columns": frame.columns},
        "trajectories": options,
    }
    grid = clusterwise.analyze(frame, spec)
    assert len(grid.result.selection.recommended) == 4
    for candidate in grid.result.selection.candidates:
        assert grid.fit(candidate.id).result.trajectories.fit == candidate.fit


def test_a_grid_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="limit is 2,000"):
        clusterwise.analyze(FRAME, {"kind": "selection", "states": [{"k": list(range(1, 101))}] * 21})


def test_a_grid_keeps_the_warnings_of_a_job():
    noise, options = (
        frame_of(np.random.default_rng(0).standard_normal((300, 3))),
        {"model": "EEI", "min_share": 0},
    )
    alone = fit(noise, **options).result.warnings
    grid = clusterwise.analyze(noise, {"kind": "selection", "states": options}).result
    assert any("k = 1" in warning for warning in alone)
    assert [warning.removeprefix(f"{grid.selection.recommended[0]}: ") for warning in grid.warnings] == alone
