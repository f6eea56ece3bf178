"""Latent profiles and latent classes"""

from collections.abc import Iterator

import numpy as np

from benchmarks.data import rows
from benchmarks.harness import Measurement, Settings, timed
from benchmarks.peers import run_python, run_r
from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.core.latent.search import Runs
from clusterwise.core.methods.base import Fit
from clusterwise.core.methods.lca import Lca
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.methods.mixture import Mixture
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.space import Space
from clusterwise.types import Array

MODELS = ["EII", "VII", "EEI", "VEI", "EVI", "VVI", "EEE", "VEE", "EVE", "VVE", "EEV", "VEV", "EVV", "VVV"]
SAME_LIKELIHOOD = 0.05

MCLUST = """
suppressMessages(library(mclust))
run <- timed(function() mclustBIC(x, G = ks, modelNames = models, verbose = FALSE))
p <- sapply(models, function(model) sapply(ks, function(k) nMclustParams(model, ncol(x), k)))
answer(seconds = run$seconds, log_likelihoods = as.vector((run$value[, models] + p * log(nrow(x))) / 2))
"""
STEPMIX = """
from stepmix.stepmix import StepMix
model = StepMix(4, measurement=measurement, n_init=starts, random_state=0, verbose=0, progress_bar=0, abs_tol=1e-8)
seconds, _ = timed(lambda: model.fit(x))
answer(seconds=seconds, log_likelihoods=[model.score(x) * len(x)])
"""
SKLEARN_STEP = """
from sklearn.mixture import GaussianMixture
def fit(steps):
    model = GaussianMixture(4, covariance_type=kind, tol=0, max_iter=steps, init_params="random_from_data")
    return timed(lambda: model.fit(x))[0]
answer(seconds=(fit(60) - fit(10)) / 50)
"""


def space_of(values: Array, n_levels: int = 0) -> Space:
    return Space.of(values, np.ones(len(values)), EUCLIDEAN, (n_levels,) * values.shape[1])[0]


def search(values: Array, methods: list[Mixture], ks: list[int], n_levels: int = 0) -> Array:
    """The log-likelihood of each method and k; NaN where it failed."""
    space = space_of(values, n_levels)
    fits = [method.fit(space, ks, 0, SILENT) for method in methods]
    return np.array(
        [
            f.indices["log_likelihood"] if isinstance(f := each[k], Fit) else np.nan
            for each in fits
            for k in ks
        ]
    )


def compared(ours: Array, peers: list[float | None]) -> dict:
    """The fields of a Measurement that set our log-likelihoods against a peer's."""
    theirs = np.array(peers, dtype=float)
    gains = (np.nan_to_num(ours, nan=-np.inf) - theirs)[~np.isnan(theirs)]
    better, worse = (gains > SAME_LIKELIHOOD).sum(), (gains < -SAME_LIKELIHOOD).sum()
    quality = f"likelihood higher in {better} of {len(gains)} fits, lower in {worse}"
    return {"quality": quality + (f" (by up to {-gains.min():.1f})" if worse else ""), "as_good": not worse}


def standardized(values: Array) -> Array:
    return (values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1)


def against_mclust(
    work: str, kind: str, values: Array, models: list[str], ks: list[int], target: float
) -> Measurement:
    peer = run_r(MCLUST, x=values, models=models, ks=ks)
    seconds, ours = timed(lambda: search(values, [Lpa(model=model) for model in models], ks))
    return Measurement(
        work,
        f"{len(values):,} × {values.shape[1]}, {kind}",
        seconds,
        peer="mclustBIC",
        peer_seconds=peer["seconds"],
        target=target,
        **compared(ours, peer["log_likelihoods"]),
    )


def against_stepmix(
    work: str, values: Array, method: Mixture, measurement: str, n_levels: int = 0
) -> Measurement:
    """Every start runs to convergence on all rows, as StepMix's do. A job screens them, and is quicker."""
    peer = run_python(STEPMIX, x=values, measurement=measurement, starts=method.starts)

    def every_start() -> Array:
        model = method.latent_model(space_of(values, n_levels))
        starts = Runs.starting_at(model.random_starts(4, method.starts, np.random.default_rng(0)))
        return starts.advanced(model, 4, limit=1000, tolerance=1e-8).log_likelihoods[:1] * len(values)

    seconds, ours = timed(every_start)
    return Measurement(
        f"{work}, k = 4, {method.starts} whole runs",
        f"{len(values):,} × 8",
        seconds,
        peer="StepMix",
        peer_seconds=peer["seconds"],
        target=10,
        **compared(ours, peer["log_likelihoods"]),
    )


def one_step(values: Array, model: str, kind: str, target: float) -> Measurement:
    mixture = FiniteMixture.of(space_of(values), model)
    start = mixture.random_starts(4, 1, np.random.default_rng(0))
    seconds, _ = timed(lambda: mixture.run_em(4, start, plain=49, limit=1, tolerance=0))
    peer = run_python(SKLEARN_STEP, x=values, kind=kind)["seconds"]
    size = f"{len(values):,} × 8"
    return Measurement(
        f"one EM step, {model}, k = 4", size, seconds / 50, "kernel", "scikit-learn", peer, target
    )


def run(settings: Settings) -> Iterator[Measurement]:
    rng = settings.rng(1)
    for n in settings.sizes(1000, 20_000):
        for kind in ("continuous", "Likert", "wide"):
            values = standardized(rows(kind, n, rng))
            yield against_mclust("EEI search, k = 2..6", kind, values, ["EEI"], [2, 3, 4, 5, 6], 10)
        values = rows("continuous", n, rng)
        yield against_mclust("14 models, k = 1..6", "continuous", values, MODELS, [1, 2, 3, 4, 5, 6], 3)
        yield one_step(values, "VVI", "diag", 15)
        yield one_step(values, "VVV", "full", 5)
        yield against_stepmix("latent classes", rows("Likert", n, rng) - 1, Lca(starts=10), "categorical", 5)
        incomplete = rows("incomplete", n, rng)
        yield against_stepmix(
            "VVI with missing cells", incomplete, Lpa(model="VVI", starts=10), "gaussian_diag_nan"
        )
