"""How often the two parametric bootstrap tests reject a model that is true. Prints Markdown tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.calibration import print_tables, repeat
from benchmarks.data import frame
from benchmarks.outcome_designs import VARIABLES
from benchmarks.scenarios import Rng
from clusterwise.analyses.simulation.design import Design
from clusterwise.core.evidence.likelihood_ratio import likelihood_ratios, ratio_test
from clusterwise.core.evidence.markov import compare_with_markov
from clusterwise.core.evidence.replicates import fresh_seed
from clusterwise.core.latent.chains.model import Chains
from clusterwise.core.latent.curves.model import Curves
from clusterwise.core.latent.hidden.model import HiddenMarkov
from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.latent.person_mixture import PersonMixture
from clusterwise.core.methods.lca import Lca
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.panel.panel import Panel
from clusterwise.core.panel.sequences import ENDED
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.states.fit import fit_states
from clusterwise.intake import table_from_frame

REPLICATES = 19
RATIO_CASES = {
    "lpa, 2 against a true 1": {"k": 1},
    "lpa, 3 against a true 2": {},
    "lpa, 3 against 2, weights": {"weighted": True},
    "lpa, 3 against 2, 20% missing": {"missing": 0.2},
    "lpa, 3 against 2, 3 rows each": {"rows_each": 3},
    "lca, 2 against a true 1": {"k": 1, "categorical": True},
    "lca, 3 against a true 2": {"categorical": True},
}
MARKOV_CASES = {
    "100 people × 8, sticky": {"n": 100},
    "100 people × 8, no memory": {"n": 100, "stay": 0},
    "300 people × 4, sticky": {"n": 300, "length": 4},
    "100 people × 24, very sticky": {"n": 100, "length": 24, "stay": 0.93},
    "100 people × 8, 5% leave at each step": {"n": 100, "leave": 0.05},
    "300 people × 8, weights": {"n": 300, "weighted": True},
}


def ratio_p(
    rng: Rng,
    k: int = 2,
    categorical: bool = False,
    weighted: bool = False,
    missing: float = 0,
    rows_each: int = 1,
) -> float | None:
    """Of k + 1 classes against a true k, for 200 people. A person's rows share most of their noise."""
    values = Design(k=2, separation=4 * (k - 1)).values(rng, 200)[0].repeat(rows_each, axis=0)
    values = values + 0.5 * rng.standard_normal(values.shape) * (rows_each > 1)
    values = np.digitize(values, np.quantile(values, [1 / 3, 2 / 3])) * 1.0 if categorical else values
    values[rng.random(values.shape) < missing] = np.nan
    rows = frame(values).with_columns(
        id=np.arange(len(values)) // rows_each, w=rng.lognormal(0, 0.5, len(values))
    )
    data = DataOptions(variables=VARIABLES, id="id", weight="w" if weighted else None)
    method, seed = (Lca if categorical else Lpa)(k=k + 1), fresh_seed(rng)
    found = likelihood_ratios(
        fit_states(table_from_frame(rows), data, method, seed, SILENT), seed, SILENT, REPLICATES
    )
    return found.tests[0].p


def panel_ratio_p(rng: Rng, method: str) -> float | None:
    """Of two classes against one, for 200 people at 6 times who are drawn from one class of the model."""
    n, ones = 200, np.ones(200)
    if method == "markov":
        courses: Any = Chains(rng.integers(3, size=(n, 6, 1)) * 1.0, (3,), ones)
    else:
        panel = Panel.of(rng.normal(size=(n, 6, 1)), (0,))
        courses = Curves.of(panel, 2, 1)
    model: LatentModel = PersonMixture(Membership.of(np.empty((n, 0)), ones), courses)
    if method == "hmm":
        model = HiddenMarkov.of(panel, "EEI", by_time=False)
    one_class = model.draw(1, model.random_starts(1, 1, rng)[0], rng)
    return ratio_test(one_class, 2, 4, REPLICATES, fresh_seed(rng), SILENT).p


def markov_p(
    rng: Rng, n: int, length: int = 8, stay: float = 0.7, leave: float = 0, weighted: bool = False
) -> float:
    """For one first-order chain over three states."""
    codes = rng.integers(3, size=(n, length), dtype=np.int32)
    for step in range(1, length):
        codes[:, step] = np.where(rng.random(n) < stay, codes[:, step - 1], codes[:, step])
        codes[(codes[:, step - 1] == ENDED) | (rng.random(n) < leave), step] = ENDED
    weights = rng.lognormal(0, 0.5 * weighted, n)
    return compare_with_markov(codes, weights, 2 * REPLICATES + 1, fresh_seed(rng), SILENT)[0].p


def _table(title: str, p_of, cases: dict[str, dict]):
    def rows(count: int, seed: int) -> Iterator[list[str]]:
        yield [title, "false p ≤ 0.05"]
        for name, case in cases.items():
            found = np.array(repeat(name, lambda rng, case=case: p_of(rng, **case), count, seed), np.float64)
            yield [name, f"{100 * np.mean(found <= 0.05):.1f}"]

    return rows


TABLES = {
    "panels": _table(
        f"likelihood ratio, {REPLICATES} replicates",
        panel_ratio_p,
        {f"{method}, 2 against a true 1": {"method": method} for method in ("hmm", "markov", "growth")},
    ),
    "likelihood_ratio": _table(f"likelihood ratio, {REPLICATES} replicates", ratio_p, RATIO_CASES),
    "markov": _table("one Markov chain", markov_p, MARKOV_CASES),
}

if __name__ == "__main__":
    print_tables("benchmarks.bootstrap_calibration", __doc__, TABLES, 200, "data sets for a row")
