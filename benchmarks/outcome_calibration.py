"""How often the outcomes job finds what is not there, and how often its intervals cover. Prints Markdown tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from benchmarks.calibration import print_tables, repeat
from benchmarks.outcome_designs import KINDS, STUDIES, TRUE_MEANS, VARIABLES, Study, population
from benchmarks.scenarios import Rng
from clusterwise.core.evidence.replicates import fresh_seed
from clusterwise.local import analyze

Events = dict[str, list[float]]
"""For each column of a table, whether its event happened in each trial."""

COPIES = 10
_NO_RATES = ("difference (true: 2)", "uncorrected")
_PROFILE = {"corrected": True}


def _covers(rows: pl.DataFrame, truth: pl.Expr | np.ndarray | float) -> list[float]:
    inside = (pl.col("ci_low") <= truth) & (pl.col("ci_high") >= truth)
    return rows.select(inside).to_series().drop_nulls().to_list()


def noise(study: Study, rng: Rng, copies: int = COPIES) -> dict[str, Events]:
    """Columns of every kind that have nothing to do with the classes."""
    drawn = study.draw(rng)
    kinds = {f"c{place}_{copy}": kind for place, kind in enumerate(KINDS) for copy in range(copies)}
    run = drawn.fit({name: KINDS[kind](drawn.noise()) for name, kind in kinds.items()}).follow(_PROFILE)
    contrasts = run.tables["contrasts"]
    least = dict(contrasts.group_by("outcome").agg(pl.col("p_adjusted").min()).iter_rows())
    found: dict[str, Events] = defaultdict(lambda: defaultdict(list))
    for (name,), rows in run.tables["outcomes"].group_by("outcome"):
        kind, p = kinds[name], run.result.outcomes[name].p
        truth = population(kind, study.weighted)
        found["overall"][kind].append(p <= 0.05)
        found["overall"]["all, p ≤ 0.005"].append(p <= 0.005)
        found["pairs"][kind].append(least[name] <= 0.05)
        found["intervals"][kind] += _covers(rows, np.array([truth[c] for c in rows["category"]]))
    found["pairs"][f"any mark in {len(kinds)} columns"].append(contrasts["marked"].any())
    return found


def interactions(study: Study, rng: Rng) -> dict[str, Events]:
    """The groups differ in their classes. Both add to a number, and neither bears on a category."""
    drawn = study.draw(rng)
    arm = (drawn.noise() + 0.3 * drawn.classes) > 0.3
    columns, kinds = {"arm": np.where(arm, "treated", "control")}, {}
    for place, kind in enumerate(KINDS):
        for copy in range(COPIES // 2):
            values = KINDS[kind](drawn.noise())
            if kind in ("normal", "lognormal"):  # a hard method's clusters are not quite the classes
                values = values + 0.5 * arm + TRUE_MEANS[drawn.classes] * (study.method != "kmeans")
            columns[f"c{place}_{copy}"], kinds[f"c{place}_{copy}"] = values, kind
    outcomes = drawn.fit(columns).follow(_PROFILE | {"by": "arm"}).result.outcomes
    found: Events = defaultdict(list)
    for name, kind in kinds.items():
        found[kind] += [] if outcomes[name].by.p is None else [outcomes[name].by.p <= 0.05]
    return {"interactions": found}


def effects(study: Study, rng: Rng) -> dict[str, Events]:
    """With equal shares and unit variances, `y` has log odds of c·y − c²/2 for class c against the first."""
    drawn = study.draw(rng)
    y = TRUE_MEANS[drawn.classes] + drawn.noise()
    chances = np.array([0.2, 0.5, 0.8])
    passed = drawn.noise() < np.array([-0.8416, 0, 0.8416])[drawn.classes]
    columns = {"y": y, "passed": passed.astype(int)}
    source = drawn.fit(columns)
    means = source.follow(_PROFILE).tables
    own, pairs = means["outcomes"].filter(outcome="y"), means["contrasts"].filter(outcome="y")
    odds = source.follow({"covariates": ["y"]}).tables["covariates"]
    misses = (pairs["difference"].to_numpy() - [-1, -2, -1]) / pairs["se"].to_numpy()
    found = {
        "difference (true: 2)": [own["estimate"][2] - own["estimate"][0]],
        "uncorrected": [own["naive"][2] - own["naive"][0]],
        "means": _covers(own, TRUE_MEANS),
        "shares": _covers(means["outcomes"].filter(outcome="passed"), chances),
        "differences": list(np.abs(misses) < 1.96),
        "odds ratios": _covers(odds.filter(covariate="y"), np.exp([1, 2])),
        "intercepts": _covers(odds.filter(covariate="(intercept)"), np.exp([-0.5, -2])),
    }
    return {"effects": found}


def covariates(study: Study, rng: Rng) -> dict[str, Events]:
    """Beside a covariate that does predict the class, ones that only follow that covariate."""
    drawn = study.draw(rng)
    cause = drawn.classes - 1 + drawn.noise()

    def follower() -> np.ndarray:
        return 0.4 * cause + 0.85 * rng.standard_normal(len(cause) // study.rows_each).repeat(study.rows_each)

    columns = {kind: make(follower()) for kind, make in KINDS.items()}
    run = drawn.fit({"cause": cause, **columns}).follow({"covariates": ["cause", *columns]})
    found: Events = {kind: [run.result.covariates.p[kind] <= 0.05] for kind in columns}
    found["all five"] = [happened for kind in columns for happened in found[kind]]
    found["intervals that cover"] = _covers(
        run.tables["covariates"].filter(pl.col("covariate").is_in(KINDS)), 1.0
    )
    return {"covariates": found}


def worth_it(study: Study, rng: Rng) -> dict[str, Events]:
    drawn = study.draw(rng)
    line = drawn.rows[VARIABLES].to_numpy().mean(axis=1)
    outcomes = drawn.fit({"noise": drawn.noise(), "line": line / line.std() + drawn.noise()})
    found = outcomes.follow({"outcomes": ["noise", "line"], "seed": fresh_seed(rng)}).result.outcomes
    return {
        "worth_it": {
            "noise is said to be predicted": ["Neither" not in found["noise"].worth_it.summary],
            "the clusters are said to add to a straight line": [
                "add something" in found["line"].worth_it.summary
            ],
        }
    }


def profiles(study: Study, rng: Rng) -> dict[str, Events]:
    """The truth is the mean of all the people whom the fitted model would put in the state."""
    drawn = study.draw(rng)
    if study.rows_each > 1:  # part of each answer is the person's own
        own = rng.standard_normal((study.n // study.rows_each, len(VARIABLES))).repeat(
            study.rows_each, axis=0
        )
        source = drawn.fit(dict(zip(VARIABLES, (drawn.rows[VARIABLES].to_numpy() + own).T, strict=True)))
    else:
        source = drawn.fit({})
    everyone = study.answers(rng, rng.choice(3, 50_000, p=study.shares))
    everyone = everyone + rng.standard_normal(everyone.shape) * (study.rows_each > 1)
    model = source.models["states"]
    labels = model.rule.predict(model.preparation.transform(everyone, -1, 0), model.distance).labels
    truth = np.array([everyone[labels == state].mean(axis=0) for state in range(3)])
    return {"profiles": {"intervals that cover": _covers(source.tables["profiles"], truth.ravel())}}


def _rates(found: list[dict[str, Events]], part: str) -> dict[str, str]:
    pooled: Events = defaultdict(list)
    for events in found:
        for name, happened in events[part].items():
            pooled[name] += happened
    names = sorted(pooled, key=lambda name: [*KINDS, name].index(name))
    means = {name: np.mean(pooled[name]) for name in names}
    return {name: f"{mean:.2f}" if name in _NO_RATES else f"{100 * mean:.1f}" for name, mean in means.items()}


def _tables(
    trial: Callable[[Study, Rng], dict[str, Events]],
    titles: dict[str, str],
    methods: str = "kmeans lpa lca auto",
    times: int = 1,
) -> Callable[[int, int], Iterator[list[str]]]:
    def rows(count: int, seed: int) -> Iterator[list[str]]:
        found = {
            name: repeat(
                f"{trial.__name__} {name}", lambda rng, study=study: trial(study, rng), times * count, seed
            )
            for name, study in STUDIES.items()
            if study.method in methods.split()
        }
        for part, title in titles.items():
            rates = {name: _rates(each, part) for name, each in found.items()}
            yield [title, *next(iter(rates.values()))]
            yield from ([name, *each.values()] for name, each in rates.items())
            yield []

    return rows


def sequence_noise(rng: Rng, n: int, weighted: bool) -> dict[str, Events]:
    """Sticky chains. With weights, the sample has too many people who are both in group `a` and mostly up."""
    size = 3 * n
    states = np.cumsum(rng.random((size, 10)) < [0.5, *[0.2] * 9], axis=1) % 2
    columns = {
        kind: KINDS[kind](rng.standard_normal(size)) for kind in ("normal", "4 categories", "rare categories")
    }
    chance = np.where((states.mean(axis=1) > 0.5) & (columns["4 categories"] < "y") & weighted, 1, 1 / 3)
    times = {f"t{time}": np.array(["down", "up"])[column] for time, column in enumerate(states.T)}
    rows = pl.DataFrame(times | columns | {"w": 1 / chance}).filter(rng.random(size) < chance).head(n)
    data = {"sequence_columns": list(times)} | ({"weight": "w"} if weighted else {})
    source = analyze(
        rows, {"evidence": "none", "data": data, "trajectories": {"k": 2, "dissimilarity": "lcs"}}
    )
    asked = [kind for kind in columns if rows[kind].n_unique() > 1]
    found = source.follow({"covariates": asked, "seed": fresh_seed(rng)}).result.discrepancy
    return {"discrepancy": {kind: [each.p <= 0.05] for kind, each in found.items()}}


def discrepancy(count: int, seed: int) -> Iterator[list[str]]:
    for place, case in enumerate([(60, False), (300, False), (60, True), (300, True)]):
        name = f"{case[0]} people{', weights' * case[1]}"
        rates = _rates(
            repeat(name, lambda rng, case=case: sequence_noise(rng, *case), 4 * count, seed), "discrepancy"
        )
        yield from [["discrepancy: false p ≤ 0.05", *rates]] if place == 0 else []
        yield [name, *rates.values()]


TABLES = {
    "noise": _tables(
        noise,
        {
            "overall": "false p ≤ 0.05",
            "pairs": "any false p_adjusted ≤ 0.05",
            "intervals": "95% intervals that cover",
        },
    ),
    "interactions": _tables(interactions, {"interactions": "`by`: false p ≤ 0.05"}),
    "covariates": _tables(covariates, {"covariates": "covariates: false p ≤ 0.05"}, times=2),
    "effects": _tables(effects, {"effects": "95% intervals that cover"}, "lpa lca auto", times=3),
    "worth_it": _tables(worth_it, {"worth_it": "`worth_it`"}),
    "profiles": _tables(profiles, {"profiles": "`profiles`"}, "kmeans lpa"),
    "discrepancy": discrepancy,
}

if __name__ == "__main__":
    print_tables(
        "benchmarks.outcome_calibration",
        __doc__,
        TABLES,
        60,
        "data sets for a row; some tables take 2 to 4 times as many",
    )
