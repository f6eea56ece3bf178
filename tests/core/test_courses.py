"""The models of change over time, from a table to a result and a model."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx
from sklearn.metrics import adjusted_rand_score

import clusterwise
from benchmarks.panels import (
    CHAINS,
    HIDDEN_MEANS,
    HIDDEN_MOVES,
    LINES,
    hidden_states,
    long_table,
    two_chains,
    two_lines,
)
from clusterwise.errors import ClusterwiseError

QUICK = {"starts": 6}
CASES = {
    "hmm": (
        lambda rng, n: hidden_states(rng, n, 6, 2),
        {
            "kind": "states",
            "data": {"variables": ["x1", "x2", "answer"]},
            "states": {"method": "hmm", "k": 3, **QUICK},
        },
    ),
    "markov": (
        lambda rng, n: two_chains(rng, n, 14),
        {
            "data": {"state": "answer"},
            "trajectories": {"method": "markov", "k": 2, "covariates": ["support"], **QUICK},
        },
    ),
    "growth": (
        lambda rng, n: two_lines(rng, n, 5, own_times=True),
        {
            "data": {"variables": ["score"]},
            "trajectories": {"method": "growth", "k": 2, "covariates": ["support"], **QUICK},
        },
    ),
}


def run(rows, spec):
    return clusterwise.analyze(rows, {"kind": "trajectories", "evidence": "none"} | spec)


def growth(rows, variables=("score",), **options):
    return run(
        rows,
        {"data": {"variables": list(variables)}, "trajectories": {"method": "growth", **QUICK, **options}},
    )


def with_absences(name, n=300):
    """A tenth of the rows are absent, so there are gaps, late starts and early ends."""
    make, spec = CASES[name]
    rng = np.random.default_rng(3)
    rows = make(rng, n)
    return rows.filter(rng.random(rows.height) > 0.1), spec


@pytest.fixture(scope="module", params=CASES)
def fitted(request):
    rows, spec = with_absences(request.param)
    return request.param, rows, spec, run(rows, spec)


def estimates_of(found):
    return found.tables["estimates" if found.result.states else "trajectory_estimates"]


def test_the_true_parameters_are_found(fitted):
    name, _, _, found = fitted
    truths = {
        "hmm": {"transition": HIDDEN_MOVES.ravel(), "mean": HIDDEN_MEANS.repeat(2), "variance": np.ones(6)},
        "markov": {"transition": CHAINS.ravel(), "coefficient": [0, 1], "share": [0.5, 0.5]},
        "growth": {"curve": LINES.ravel(), "coefficient": [0, 1], "variance": [1, 1]},
    }
    for parameter, truth in truths[name].items():
        own = estimates_of(found).filter(parameter=parameter)
        estimate, ends = own["estimate"].to_numpy(), own.select("ci_low", "ci_high").to_numpy().T
        low, high = estimate + 1.75 * (ends - estimate)  # 3.5 standard errors, on the interval's own scale
        assert ((low < truth) & (truth < high)).all(), own
        assert own["se"].max() < 0.2


def test_the_order_of_the_rows_changes_nothing(fitted):
    _, rows, spec, found = fitted
    assert_frame_equal(
        estimates_of(run(rows.sample(fraction=1, shuffle=True, seed=1), spec)), estimates_of(found)
    )


def test_weights_count_as_copies(fitted):
    _, rows, spec, _ = fitted
    again = rows.filter(pl.col("id") < 100).with_columns(pl.col("id") + 1000)
    weighted = rows.with_columns(w=1 + (pl.col("id") < 100))
    copied, counted = (
        estimates_of(run(*given))["estimate"].to_numpy()
        for given in (
            (pl.concat([rows, again]), spec),
            (weighted, spec | {"data": spec["data"] | {"weight": "w"}}),
        )
    )
    assert counted == approx(copied, abs=2e-3)


def test_through_http_to_a_report_and_a_new_person(api, fitted):
    name, rows, spec, _ = fitted
    stage, label, members = (
        ("states", "state", "observations") if name == "hmm" else ("trajectories", "trajectory", "subjects")
    )
    job = api.run({"kind": "trajectories", "dataset_id": api.upload(rows)["id"]} | spec)
    solution, table = api.result(job)[stage], api.table(job, members)
    truth = rows["truth"] if name == "hmm" else rows.unique("id", maintain_order=True)["truth"]
    assert adjusted_rand_score(truth, table[label].cast(str)) > 0.7
    assert min(solution["evidence"]["stability"]["jaccard"]) > 0.85
    chart = {"hmm": "transitions", "markov": "trajectory_transitions", "growth": "trajectory_curves"}[name]
    assert "<svg" in api.get(f"/v1/jobs/{job['id']}/charts/{chart}", params={"format": "svg"}).text
    assert "6 starts" in api.get(f"/v1/jobs/{job['id']}/report").text

    exported = api.get(f"/v1/models/{solution['model_id']}").json()
    model = api.post("/v1/models", json=exported).raise_for_status().json()["id"]

    if name != "hmm":
        without = exported | {"layout": exported["layout"] | {"covariates": None}}
        assert "coefficient" in api.post("/v1/models", json=without).json()["detail"]

    def assigned(some):
        answer = api.post(f"/v1/models/{model}/assign", json={"rows": some.to_dicts()})
        return answer.raise_for_status().json()["assignments"]

    first = rows.filter(pl.col("id") < 20)
    own = table[label].cast(str).gather(range(first.height) if name == "hmm" else first["id"])
    assert [one[label] for one in assigned(first)] == own.to_list()
    assert assigned(first.head(2))[-1][label] in solution["labels"]


def test_bic_finds_the_form_of_the_curves():
    rng = np.random.default_rng(4)
    rows = two_lines(rng, 250, 6)
    slopes = pl.Series(rng.normal(0, 0.4, 250).repeat(6))
    bent = rows.with_columns(pl.col("score") + 0.3 * pl.col("time") ** 2 + slopes * pl.col("time"))
    straight, curved = (growth(table, k=[2, 3]).result.trajectories for table in (rows, bent))
    assert (straight.k, straight.model) == (2, "linear-random-intercept")
    assert (curved.k, curved.model) == (2, "quadratic-random-slope")


def test_one_population_is_not_cut_into_parallel_lines():
    rows = two_lines(np.random.default_rng(5), 500, 6).filter(truth=0)
    bics = {
        random: {c.k: c.fit.bic for c in growth(rows, k=[2, 3], random=random).result.trajectories.candidates}
        for random in (None, "none")
    }
    assert [min(own, key=own.get) for own in bics.values()] == [1, 3]


def test_the_units_of_time_and_of_the_measure_move_nobody():
    rows = two_lines(np.random.default_rng(6), 120, 5)
    rescaled = rows.with_columns(time=2020 + pl.col("time") / 4, score=1e6 + 50 * pl.col("score"))
    plain, other = (growth(table, k=2, degree=1, random="intercept") for table in (rows, rescaled))
    assert other.tables["subjects"]["trajectory"].equals(plain.tables["subjects"]["trajectory"])
    slopes = [
        estimates_of(found).filter(category="linear")[["estimate", "se"]].to_numpy()
        for found in (plain, other)
    ]
    assert slopes[1] == approx(200 * slopes[0], rel=1e-3)


def test_a_random_effect_that_is_not_there_is_on_its_boundary():
    rng = np.random.default_rng(7)
    noise = rng.normal(size=(100, 5))
    rows = two_lines(rng, 100, 5).with_columns(
        score=pl.Series((noise - noise.mean(axis=1, keepdims=True)).ravel())
    )
    variances = estimates_of(growth(rows, k=1, degree=1, random="intercept")).filter(parameter="variance")
    assert variances["boundary"].to_list() == [False, True] and variances["se"][0] > 0


def test_curves_have_errors_where_two_measures_share_one_random_level():
    rng = np.random.default_rng(11)
    level, noise = rng.normal(size=(200, 1)), rng.normal(size=(2, 200, 5))
    a, b = level + noise - noise.mean(axis=2, keepdims=True)
    found = estimates_of(growth(long_table(np.arange(5), a=a, b=b), "ab", k=1, degree=1, random="intercept"))
    assert found.filter(parameter="covariance")["boundary"].all()
    slopes = found.filter(parameter="curve", category="linear")
    assert slopes["se"].to_list() == approx([(200 * 10) ** -0.5] * 2, rel=0.15)


def test_transitions_by_time():
    rng = np.random.default_rng(8)
    first = rng.integers(2, size=400)
    states = np.column_stack([first, first ^ (rng.random(400) < 0.1), first ^ (rng.random(400) < 0.9)])
    answers = (states[..., None] ^ (rng.random((400, 3, 4)) < 0.1)).reshape(-1, 4)
    rows = pl.DataFrame(answers, schema=list("abcd")).with_columns(
        id=np.arange(400).repeat(3), wave=np.tile([1, 2, 3], 400)
    )
    found = run(
        rows, {"kind": "states", "states": {"method": "hmm", "k": 2, "transitions": "by_time", **QUICK}}
    )
    stays = estimates_of(found).filter(pl.col("state").cast(str) == pl.col("with").cast(str)).sort("category")
    assert stays["category"].to_list() == ["1", "1", "2", "2"]
    assert stays["estimate"].to_list() == approx([0.9, 0.9, 0.18, 0.18], abs=0.07)
    assert found.result.states.fit.n_parameters == 1 + 2 * 2 + 2 * 4


def test_renamed_states_reach_the_chains():
    rows = hidden_states(np.random.default_rng(9), 80, 6, 2)
    spec = {
        "data": {"variables": ["x1", "x2"]},
        "states": {"method": "kmeans", "k": 2},
        "trajectories": {"method": "markov", "k": 2, **QUICK},
    }
    moves = run(rows, spec).renamed(["Low", "High"], ["One", "Two"]).tables["trajectory_estimates"]
    assert moves.filter(parameter="transition").select("state", "category", "with").row(1) == (
        "One",
        "Low",
        "High",
    )


@pytest.mark.parametrize(
    ("options", "words"),
    [({"degree": 2}, "only 2 times"), ({"random": "slope"}, "random intercept and slope")],
)
def test_a_curve_needs_enough_times(options, words):
    with pytest.raises(ClusterwiseError, match=words):
        growth(two_lines(np.random.default_rng(0), 30, 2), **options)


def test_the_chosen_k_converges_though_the_others_are_cut_short(monkeypatch):
    rows = two_chains(np.random.default_rng(10), 300, 5)
    spec = {"data": {"state": "answer"}, "trajectories": {"method": "markov", "k": [2, 4], **QUICK}}
    whole = run(rows, spec).result.trajectories
    monkeypatch.setattr("clusterwise.core.methods.latent._steps_to_compare", lambda space: 2)
    brief = run(rows, spec).result.trajectories
    assert (brief.k, brief.fit) == (2, whole.fit) and brief.fit.converged
    assert not brief.candidates[-1].fit.converged


@pytest.mark.parametrize(("stage", "method"), [("states", "hmm"), ("trajectories", "markov")])
@pytest.mark.parametrize(("n_times", "identified"), [(2, False), (6, True)])
def test_two_times_of_one_item_cannot_identify_two_classes(stage, method, n_times, identified):
    rows = two_chains(np.random.default_rng(12), 100, n_times)
    found = run(rows, {"data": {"state": "answer"}, stage: {"method": method, "k": 2, **QUICK}})
    assert found.result.solutions[stage].fit.identified is identified


def test_moves_out_of_a_state_that_nobody_is_in_get_no_interval():
    rng, person, time = np.random.default_rng(0), np.arange(800) // 4, np.arange(800) % 4
    rows = pl.DataFrame(
        {
            "id": person,
            "time": time,
            "x": rng.normal(size=800) + 10 * (time >= rng.integers(1, 6, 200)[person]),
        }
    )
    found = run(
        rows,
        {
            "data": {"variables": ["x"]},
            "states": {"method": "hmm", "k": 2, "transitions": "by_time", **QUICK},
        },
    )
    first = found.tables["estimates"].filter(parameter="transition", category="0")
    assert first["boundary"].to_list() == [False, False, True, True]
    assert first["se"].is_null().to_list() == [False, False, True, True]
