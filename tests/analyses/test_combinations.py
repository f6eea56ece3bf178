"""Features that meet: each pair gives the right answer, or is refused at submission."""

import numpy as np
import polars as pl
import pytest

import clusterwise
from clusterwise.errors import InputError
from clusterwise.report.export import once_for_each_time, with_own_columns

N, TIMES = 80, range(1, 5)
GROUP = np.arange(N) % 2
LPA = {"method": "lpa", "k": 2, "model": "EEI", "starts": 2}
STATE_COLUMNS = [f"week{time}" for time in TIMES]
MEDIA = "Which of these media did you use last week?"


def analyze(frame, **spec):
    return clusterwise.analyze(frame, {"evidence": "none", **spec})


def people(rng, **columns):
    return pl.DataFrame(
        {"id": [f"p{number:02}" for number in range(N)], "age": rng.normal(40, 9, N), **columns}
    )


@pytest.fixture(scope="module")
def states():
    rng = np.random.default_rng(0)
    cells = {name: np.array(["ill", "well"])[GROUP ^ (rng.random(N) < 0.2)] for name in STATE_COLUMNS}
    return people(rng, income=rng.normal(3 * GROUP), **cells)


@pytest.fixture(scope="module")
def waves():
    rng = np.random.default_rng(1)
    return people(
        rng,
        **{f"{name}_t{time}": rng.normal(4 * GROUP + 9 * time) for name in ("joy", "calm") for time in TIMES},
    )


@pytest.fixture(scope="module")
def survey():
    """With several choices in one cell."""
    rng = np.random.default_rng(2)
    choices = np.array(["Television", "Radio", "Podcasts", "Streaming"])
    ticks = rng.random((N, 4)) < np.where(GROUP[:, None] == [0, 0, 1, 1], 0.9, 0.1)
    media = ["; ".join(choices[own]) or choices[2 * group] for own, group in zip(ticks, GROUP, strict=True)]
    return people(
        rng,
        a=rng.normal(1.5 * GROUP),
        b=rng.normal(1.5 * GROUP),
        count=rng.integers(0, 4, N),
        **{MEDIA: media},
    )


def test_outcomes_follow_chains_with_covariates(states):
    chains = {"method": "markov", "k": 2, "starts": 2, "covariates": ["age"]}
    frame = states.with_columns(pl.when(pl.int_range(N) > 1).then("age"))
    run = analyze(frame, data={"sequence_columns": STATE_COLUMNS}, trajectories=chains)
    found = run.follow({"outcomes": ["income"]}).result
    assert found.n_used == N - 2
    assert found.outcomes["income"].p < 0.001


def test_a_selection_finds_the_columns_of_states(states):
    run = analyze(states, kind="selection", trajectories={"method": "pam", "k": [2, 3]})
    assert run.spec.data.sequence_columns == STATE_COLUMNS
    assert run.fit(run.result.selection.recommended[0]).result.trajectories.n_people == N


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"data": {"frequency": "age"}, "trajectories": {"method": "pam"}}, "counts single rows"),
        ({"data": {"frequency": "age", "sequence_columns": STATE_COLUMNS}}, "leave out"),
        ({"data": {"sequence_columns": STATE_COLUMNS}, "trajectories": {"method": "growth"}}, "themselves"),
    ],
)
def test_a_selection_refuses_what_its_candidates_would(states, spec, cause):
    with pytest.raises(InputError, match=cause):
        analyze(states, kind="selection", **spec)


def test_wide_data_can_be_standardized_within_time(waves):
    run = analyze(waves, data={"standardize": "time"}, states=LPA, trajectories={"method": "pam", "k": 2})
    fitted = run.tables["observations"]["state"].to_physical().to_numpy()
    assert (fitted == np.tile(GROUP, len(TIMES))).mean() > 0.95
    assigned = run.models["trajectories"].assign(waves.to_dicts())
    assert [each.trajectory for each in assigned] == run.tables["subjects"]["trajectory"].to_list()


def test_observations_of_wide_data_take_its_own_columns(waves):
    run = analyze(
        waves.drop("id"), data={"standardize": "time"}, states=LPA, trajectories={"method": "pam", "k": 2}
    )
    observations = run.tables["observations"]
    table = once_for_each_time(run.inputs.table, observations)
    whole = with_own_columns(observations, table)
    assert whole["age"].equals(waves["age"].gather(whole["row"] - 1))
    assert table.ids(None).equals(observations["id"])


def test_a_simulation_refuses_a_model_over_time(waves):
    run = analyze(waves, states=LPA | {"method": "hmm"})
    with pytest.raises(InputError, match="follows people over time"):
        run.follow({"kind": "simulation"})


def test_tracking_counts_rows_as_the_fit_did(survey):
    model = analyze(survey, data={"variables": ["a", "b"], "frequency": "count"}, states=LPA).models["states"]
    copies = survey[np.arange(N).repeat(survey["count"])].drop("id", "count")
    counted, expanded = (clusterwise.analyze(wave, model=model).result.tracking for wave in (survey, copies))
    assert counted.n == copies.height
    assert counted.p_shares == pytest.approx(1)
    assert [dict(share) for share in counted.shares] == [pytest.approx(dict(s)) for s in expanded.shares]


def test_solutions_are_compared_on_the_rows_that_are_counted(survey):
    copies = survey[np.arange(N).repeat(survey["count"])].drop("id", "count")
    found = []
    for frame, more in ((survey, {"frequency": "count"}), (copies, {})):
        data = {"variables": ["a", "b"], **more}
        grid = [{"method": "pam", "k": 2}, {"method": "complete", "k": 3}]
        selection = analyze(frame, kind="selection", data=data, states=grid)
        moves = selection.follow({"kind": "comparison"}).tables["moves"]
        found.append((selection.result.selection.agreement, moves.to_dicts()))
    assert found[0] == found[1]


def test_choices_in_one_cell_are_read_by_all_that_follows_a_fit(survey):
    run = analyze(survey, data={"variables": [MEDIA]}, states={"method": "kmeans", "k": 2})
    model, rows = run.models["states"], survey.select(MEDIA).to_dicts()
    unasked, asked = model.assign([{}, rows[0]], next_question=True)
    assert (unasked.next_question, asked.next_question, asked.mistyped) == (MEDIA, None, {})

    form = run.follow({"kind": "short_form", "items": 3}).models["short_form"]
    guesses = pl.Series([each.state for each in form.assign(rows)], dtype=pl.String)
    assert guesses.eq_missing(run.tables["observations"]["state"].cast(pl.String)).mean() > 0.9

    no_radio = survey.filter(~pl.col(MEDIA).str.contains("Radio"))
    tracked = clusterwise.analyze(no_radio, model=model).result
    assert tracked.tracking.n == no_radio.height
    assert f"Nobody chose '{MEDIA} [Radio]'" in tracked.warnings[0]


def test_a_choice_in_a_cell_is_read_as_a_covariate(survey):
    run = analyze(survey, data={"variables": ["a", "b"]}, states=LPA | {"covariates": [f"{MEDIA} [Radio]"]})
    chances = [each.probabilities["State 1"] for each in run.models["states"].assign(survey.to_dicts())]
    assert chances == pytest.approx(run.tables["observations"]["probability_1"].to_list(), abs=1e-6)


def test_a_grid_crosses_the_forms_of_growth():
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"id": np.arange(200) // 4, "week": np.arange(200) % 4, "y": rng.normal(size=200)})
    grid = {"method": "growth", "k": 2, "random": ["none", "intercept"]}
    run = clusterwise.analyze(rows, {"kind": "selection", "data": {"variables": ["y"]}, "trajectories": grid})
    assert [each.options["random"] for each in run.result.selection.candidates] == ["none", "intercept"]
