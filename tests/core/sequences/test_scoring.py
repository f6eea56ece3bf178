"""Trajectory models: new people, unfinished sequences, and documents from outside."""

import json

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from clusterwise.core.stages.trajectories.model import TrajectoryModel

# Everyone starts in B; the smaller group turns to A, and the larger one to C.
FORK = ["BAAA", "BAAA", "BCAA", "BCCC", "BCCC", "BCCC", "BCCB"]


def reloaded(analysis):
    return TrajectoryModel.model_validate_json(analysis.models["trajectories"].model_dump_json())


def record(word, **more):
    return {f"t{t + 1}": state for t, state in enumerate(word) if state != "."} | more


@pytest.fixture
def fork(fit, wide):
    return fit(*wide(FORK), labels=["Down", "Up"])


@pytest.fixture
def course():
    rng = np.random.default_rng(0)
    rows = [
        {
            "student": f"s{n}",
            "week": week,
            "views": 50 * high + rng.normal(20, 3),
            "posts": 9 * high + rng.normal(5),
        }
        for n in range(40)
        for week in range(1, 7)
        for high in [week < 3 or n % 2]
    ]
    return pl.DataFrame(rows)


def test_an_unfinished_sequence_is_compared_with_the_same_stretch(fork):
    # BC and BCA are no nearer to BAAA than to BCCC, so BCAA is missed until its end.
    guesses = fork.result.trajectories.early_guess
    assert [guess.accuracy for guess in guesses] == pytest.approx([4 / 7, 6 / 7, 6 / 7])
    assert guesses[0].baseline == pytest.approx(4 / 7)
    outcomes = reloaded(fork).assign([record(word) for word in ("B", "BA", "BCAA")])
    assert [(o.trajectory, o.trajectory_distance, o.length, o.finished, o.accuracy) for o in outcomes] == [
        ("Up", 0, 1, False, pytest.approx(4 / 7)),
        ("Down", 0, 2, False, pytest.approx(6 / 7)),
        ("Down", 1, 4, True, None),
    ]


def test_a_short_sequence_can_be_declared_over(fit, wide):
    model = reloaded(fit(*wide(["AB", "AB", "ABBBBB", "ABBBBB", "ABBBBB"]), labels=["Left", "Stayed"]))
    outcomes = model.assign([record("AB"), record("AB", sequence_finished=True)])
    assert [outcome.trajectory for outcome in outcomes] == ["Stayed", "Left"]


def test_a_faulty_row_stops_no_other(fork):
    unknown, empty, gapped = reloaded(fork).assign([record("BZAA"), {"other": 1}, record("B.AA")])
    assert unknown.trajectory is None and "'Z'" in unknown.error
    assert empty.trajectory is None and "'t1'" in empty.error
    assert (gapped.trajectory, gapped.error) == ("Down", None)


@pytest.mark.parametrize("gaps", ["state", "carry", "close", "drop"])
@pytest.mark.parametrize("dissimilarity", [None, "om", "om_spell", "dhd", "jw", "cosine"])
@pytest.mark.parametrize("is_long", [False, True])
def test_scoring_the_fitted_rows_gives_their_labels(fit, wide, as_table, gaps, dissimilarity, is_long):
    rng = np.random.default_rng(3)
    words = ["".join(rng.choice(list("AAABBBCC."), rng.integers(2, 9))) for _ in range(60)]
    frame, data = wide(words, gaps=gaps)
    if is_long:
        frame = frame.unpivot(index="id", variable_name="wave", value_name="state").drop_nulls()
        data = {"time": "wave", "state": "state", "gaps": gaps}
    costs = {"costs": "transition_rate"} if dissimilarity == "om" else {}
    analysis = fit(frame, data, dissimilarity=dissimilarity, k=3, **costs)
    fitted = dict(analysis.tables["subjects"].select("id", "trajectory").rows())
    model = reloaded(analysis)
    assert dict(model.score(as_table(frame)).select("id", "trajectory").rows()) == fitted
    assert {outcome.id: outcome.trajectory for outcome in model.assign(frame.to_dicts())} == fitted


def test_raw_rows_go_to_states_and_then_to_a_trajectory(fit, as_table, course):
    data, states = {"id": "student", "time": "week"}, {"labels": ["Quiet", "Busy"]}
    analysis = fit(course, data, states, labels=["Fading", "Steady"])
    assert analysis.result.trajectories.sizes == [20, 20]
    scored = reloaded(analysis).score(as_table(course))
    assert scored["state"].equals(analysis.tables["observations"]["state"])
    assert scored["trajectory"].to_list() == (["Fading"] * 6 + ["Steady"] * 6) * 20

    renamed = analysis.renamed("states", ["Off", "On"]).renamed("trajectories", ["Down", "Level"])
    assert renamed.result.trajectories.descriptions[0].medoid == ["On"] * 2 + ["Off"] * 4
    assert (
        set(renamed.tables["transitions"]["to"])
        == set(renamed.tables["sequences"]["state_6"])
        == {"Off", "On"}
    )
    busy, quiet = {"views": 70, "posts": 14}, {"views": 20, "posts": 5}
    rows = [{"week": 3, **quiet}, {"week": 1, **busy}, {"week": "2", **busy}, {"week": 9, **busy}]
    outcomes = reloaded(renamed).assign(rows)
    assert [(o.state, o.trajectory, o.length, o.accuracy) for o in outcomes[:2]] == [
        ("Off", "Down", 3, 1),
        ("On", "Down", 3, 1),
    ]
    assert "'week' is '9'" in outcomes[3].error
    twice = reloaded(renamed).assign([{"student": who, "week": 1, **busy} for who in "aab"])
    assert ["two rows" in (outcome.error or "") for outcome in twice] == [True, True, False]


@pytest.mark.parametrize(
    "change",
    [
        {"format": 2},
        {"labels": ["One"]},
        {"labels": ["Same", "Same"]},
        {"shares": [1]},
        {"states": ["A"]},
        {"states": ["A", "A", "B"]},
        {"medoids": [[0, 0, 0, 0], [1, 1]]},
        {"medoids": [[0, -1, 0, 0], [1, 1, 1, 1]]},
        {"medoids": [[-1, -1, -1, -1], [1, 1, 1, 1]]},
        {"rule": {"prototypes": [[0, 0, 0, 9e9], [1, 1, 1, 1]], "clusters": [0, 1]}},
        {"rule": {"prototypes": [[0, 0, 0, None], [1, 1, 0.5, 1]], "clusters": [0, 1]}},
        {"distance": {"dissimilarity": "om", "costs": [[0, 1]]}},
        {"distance": {"dissimilarity": "dhd", "costs": [[[0, 1]]]}},
        {"distance": {"dissimilarity": "qgram", "q": 0}},
        {"layout": {}},
    ],
)
def test_a_malformed_document_is_refused(fork, change):
    document = json.loads(fork.models["trajectories"].model_dump_json())
    with pytest.raises(ValidationError):
        TrajectoryModel.model_validate(document | change)
