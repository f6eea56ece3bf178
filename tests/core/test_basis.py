"""What is clustered, and where the times are, when the spec does not say."""

import numpy as np
import polars as pl
import pytest

import clusterwise
from clusterwise.core.prepare.basis import default_basis
from clusterwise.core.prepare.choices import with_roles
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.reliability import reliability
from clusterwise.core.prepare.waves import with_state_columns
from clusterwise.errors import InputError
from clusterwise.intake import table_from_frame
from tests.core.samples import fit, states_of
from tests.intake.test_questions import GROUP, SKIPPED, TICKED, N, items

RNG = np.random.default_rng(1)
YES_OR_NO = {
    name: np.where(TICKED[:, j], "Ja", "Nein") for j, name in enumerate(["bus", "tram", "car", "bike"])
}


def table(**columns):
    return table_from_frame(pl.DataFrame(columns, nan_to_null=True))


def basis(**columns):
    return default_basis(table(**columns), DataOptions(), takes_categories=True).variables


def test_the_first_kind_that_the_file_has_is_clustered():
    kinds = [
        items("trust_"),
        {f"uses_{j}": TICKED[:, j].astype(int) for j in range(4)},
        {"overall": items("x", points=7)["x1"]},
        {"shop": RNG.choice(["a", "b", "c"], N)},
        {"age": RNG.integers(18, 80, N)},
    ]
    for first in range(len(kinds)):
        assert basis(**{name: cells for kind in kinds[first:] for name, cells in kind.items()}) == list(
            kinds[first]
        )


def test_the_largest_set_of_batteries_that_belongs_together():
    together = items("a_") | items("b_", seed=1)
    few_were_asked = {
        name: np.where(np.arange(N) < 40, own, np.nan) for name, own in items("d_", 4, seed=2).items()
    }
    assert basis(**together, **items("c_", 5, points=10), **few_were_asked) == list(together)


def test_stray_skips_part_no_battery():
    gappy = {name: np.where(RNG.random(N) < 0.3, np.nan, own) for name, own in items("a_", 8).items()}
    assert basis(**gappy) == list(gappy)


def test_a_recoded_item_stands_in_for_its_original():
    own = items("a_")
    assert basis(**own, **{f"{name}_r": 6 - cells for name, cells in own.items()}) == [
        "a_1_r",
        "a_2_r",
        "a_3_r",
    ]


@pytest.mark.parametrize("method", ["auto", "kmeans", "ward.D2", "pam", "lpa", "lca"])
def test_two_valued_words_work_in_every_method(method):
    frame = pl.DataFrame({name: np.where(SKIPPED, "Don't know", cells) for name, cells in YES_OR_NO.items()})
    states = np.array(states_of(fit(frame, method=method, k=2)))
    assert [state is None for state in states] == SKIPPED.tolist()
    assert abs(np.corrcoef(states[~SKIPPED] == "State 1", GROUP[~SKIPPED])[0, 1]) > 0.7


def test_yes_counts_as_one():
    profiles = fit(pl.DataFrame(YES_OR_NO), method="kmeans", k=1).tables["profiles"]
    assert profiles["mean"].to_list() == pytest.approx(TICKED.mean(axis=0))


def test_a_question_stands_for_its_columns():
    given = DataOptions(variables=["a", "b"], scales={"b": ["b"]}, reverse=["a"])
    data = with_roles(table(**items("a_"), **items("b_")), given, needs_time=False)
    assert (data.variables, data.scales, data.reverse) == (
        ["a_1", "a_2", "a_3", "b"],
        {"b": ["b_1", "b_2", "b_3"]},
        ["a_1", "a_2", "a_3"],
    )


@pytest.mark.parametrize(
    "names",
    [
        "joy_t1 joy_t2 joy_t10",
        "W1.joy W2.joy W3.joy",
        "joy2018 joy2021",
        "joy_pre joy_post",
        "joyT1 joyT2",
        "joy_1 joy_2 joy_3",
    ],
)
def test_waves_side_by_side_are_found(names):
    read = table(**{name: RNG.normal(size=N) for name in [*reversed(names.split()), "income"]})
    assert with_roles(read, DataOptions(), needs_time=True).repeated == {"joy": names.split()}


def test_the_items_of_a_battery_are_no_times():
    with pytest.raises(InputError, match=r"data\.time.*data\.repeated"):
        with_roles(table(**items("price_")), DataOptions(), needs_time=True)


def test_a_run_of_states_is_found_among_other_columns():
    months = {name: RNG.choice(["work", "school"], N) for name in ("Nov.93", "Dec.93", "Jan.94", "Feb.94")}
    read = table(sex=RNG.choice(["f", "m"], N), **months, income=RNG.normal(size=N))
    assert with_state_columns(read, DataOptions()).sequence_columns == list(months)


def test_likely_time_columns_are_named():
    frame = pl.DataFrame(
        {"id": np.arange(N) // 4, "lesson": np.arange(N) % 4, "room": GROUP, "x": RNG.normal(size=N)}
    )
    with pytest.raises(InputError, match=r"It is likely 'lesson'\.") as refusal:
        clusterwise.analyze(frame, {"kind": "trajectories"})
    assert refusal.value.mend.actions[0].patch == {"data": {"time": "lesson"}}


def test_alpha_follows_its_definition_and_an_unreversed_item_is_named():
    trait = RNG.normal(size=N)
    frame = pl.DataFrame(
        {name: sign * trait + RNG.normal(0, 0.7, N) for name, sign in zip("abcd", (1, -1, 1, 1), strict=True)}
    )

    def result(**data):
        return fit(frame, {"scales": {"grit": frame.columns}, **data}, method="kmeans", k=2).result

    wrong, right = result(), result(reverse=["b"])
    assert wrong.scales["grit"].against == ["b"] and "'b' runs against" in wrong.warnings[0]
    answers = frame.to_numpy() * [1, -1, 1, 1]
    alpha = 4 / 3 * (1 - answers.var(axis=0).sum() / answers.sum(axis=1).var())
    assert (right.scales["grit"].alpha, right.scales["grit"].against) == (pytest.approx(alpha), [])
    assert right.scales["grit"].item_rest["a"] == pytest.approx(
        np.corrcoef(answers[:, 0], answers[:, 1:].sum(axis=1))[0, 1]
    )


def test_unrelated_items_are_seldom_said_to_run_against_each_other():
    covariances = (np.cov(RNG.normal(size=(5, N))) for _ in range(200))
    assert sum(bool(reliability(list("abcde"), covariance, N).against) for covariance in covariances) <= 6
