import numpy as np
import polars as pl
import pytest
from scipy import stats

from clusterwise.analyses.outcomes import discrepancy
from clusterwise.local import analyze

TIMES = [f"t{time}" for time in range(8)]


@pytest.fixture(scope="module")
def rows():
    rng, n = np.random.default_rng(0), 150
    school = rng.integers(3, size=n)
    states = rng.random((n, len(TIMES))) < 0.35 + 0.12 * school[:, None]
    return pl.DataFrame(dict(zip(TIMES, np.where(states, "up", "down").T, strict=True))).with_columns(
        school=np.array(["east", "north", "west"])[school],
        year_group=rng.integers(1, 5, n),
        height=rng.standard_normal(n),
        mass=rng.integers(1, 4, n),
    )


def explained(rows, *covariates, **data):
    spec = {"data": {"sequence_columns": TIMES, **data}, "trajectories": {"k": 2, "dissimilarity": "hamming"}}
    return analyze(rows, spec | {"evidence": "none"}).follow({"covariates": covariates}).result.discrepancy


def test_hamming_on_two_states_is_an_analysis_of_variance(rows):
    """There the distance is the squared Euclidean one between the indicators."""
    found, ups = explained(rows, "school", "year_group", "height"), rows[TIMES].to_numpy() == "up"
    total = ups.var(axis=0).sum() * len(ups)
    for name, df in (("school", 2), ("year_group", 3)):
        groups = [ups[(rows[name] == level).to_numpy()] for level in rows[name].unique()]
        within = sum(group.var(axis=0).sum() * len(group) for group in groups)
        pseudo_f = (total - within) / df / (within / (len(ups) - df - 1))
        assert (found[name].r2, found[name].pseudo_f) == pytest.approx(
            (1 - within / total, pseudo_f), rel=1e-4
        )
    assert found["school"].p == 0.001
    assert found["year_group"].p == pytest.approx(stats.f.sf(pseudo_f, 8 * 3, 8 * 146), abs=0.06)
    line = sum(stats.pearsonr(rows["height"], up).statistic ** 2 * up.var() * len(up) for up in ups.T * 1.0)
    assert (found["height"].df, found["height"].r2) == (1, pytest.approx(line / total, rel=1e-3))


def test_weights_explain_as_much_as_repeated_people_and_add_no_certainty(rows):
    weighted = explained(rows, "school", "year_group", weight="mass")
    repeated = explained(rows[np.arange(len(rows)).repeat(rows["mass"])], "school", "year_group")
    assert weighted["school"].r2 == pytest.approx(repeated["school"].r2, rel=1e-4)
    assert weighted["school"].p < 0.01 and weighted["year_group"].p > max(0.05, repeated["year_group"].p)


def test_many_sequences_are_sampled_and_that_is_said(rows, monkeypatch):
    whole = explained(rows, "school")["school"]
    monkeypatch.setattr(discrepancy, "MAX_DISTINCT", 70)
    part = explained(rows, "school")["school"]
    assert (whole.sampled, whole.n, part.sampled) == (False, 150, True)
    assert 70 <= part.n < 150 and f"sample of {part.n} people" in part.summary
    assert part == explained(rows.reverse(), "school")["school"]
