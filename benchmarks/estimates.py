"""Latent class regression, and the cost of standard errors"""

from collections.abc import Iterator
from unittest import mock

import numpy as np
import polars as pl
from scipy.special import softmax

from benchmarks.data import frame, rows
from benchmarks.harness import Measurement, Settings, timed
from benchmarks.mixtures import compared
from benchmarks.peers import run_r
from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.latent.sandwich import Sandwich
from clusterwise.core.methods.base import Fit
from clusterwise.core.methods.lca import Lca
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.space import Space
from clusterwise.local import analyze
from clusterwise.types import Array

STARTS, ITEMS, LEVELS = 20, 12, 4
ELECTION = """
data(election, package = "poLCA")
answer(rows = unname(data.matrix(na.omit(election[c(names(election)[1:12], "PARTY")]))))
"""
POLCA = """
suppressMessages(library(poLCA))
data <- data.frame(y = y + 1, x = x)
items <- paste(names(data)[1:ncol(y)], collapse = ",")
model <- as.formula(paste0("cbind(", items, ") ~ ", paste(names(data)[-(1:ncol(y))], collapse = "+")))
run <- timed(function() poLCA(model, data, nclass = 3, nrep = starts, calc.se = FALSE, verbose = FALSE))
answer(seconds = run$seconds, log_likelihood = run$value$llik)
"""


def answers_given(covariates: Array, rng: np.random.Generator) -> Array:
    """Of three classes that the covariates predict."""
    slopes = np.outer([0, 1, -1], np.linspace(1, 0, covariates.shape[1], endpoint=False))
    priors = softmax((covariates - covariates.mean(axis=0)) / covariates.std(axis=0) @ slopes.T, axis=1)
    classes = (rng.random((len(priors), 1)) > priors.cumsum(axis=1)[:, :-1]).sum(axis=1)
    below = rng.dirichlet(np.full(LEVELS, 2), (3, ITEMS)).cumsum(axis=2)[classes, :, :-1]
    return (rng.random((len(priors), ITEMS, 1)) > below).sum(axis=2).astype(np.float64)


def regression(kind: str, answers: Array, covariates: Array) -> Measurement:
    peer = run_r(POLCA, "polca", y=answers, x=covariates, starts=STARTS)

    def fit() -> Array:
        space = Space.of(answers, np.ones(len(answers)), EUCLIDEAN, (LEVELS,) * ITEMS, covariates)[0]
        found = Lca(starts=STARTS).fit(space, [3], 0, SILENT)[3]
        return np.array([found.indices["log_likelihood"] if isinstance(found, Fit) else np.nan])

    seconds, ours = timed(fit)
    return Measurement(
        f"latent class regression, k = 3, {STARTS} starts",
        f"{len(answers):,} × {ITEMS}, {kind}",
        seconds,
        peer="poLCA",
        peer_seconds=peer["seconds"],
        target=20,
        **compared(ours, [peer["log_likelihood"]]),
    )


def cost_of_errors(method: str, kind: str, table: pl.DataFrame) -> Measurement:
    def job() -> object:
        return analyze(table, {"states": {"method": method}})

    with mock.patch.object(Sandwich, "of", return_value=None):
        without, _ = timed(job)
    seconds, _ = timed(job)
    return Measurement(
        f"a default {method} job with standard errors",
        f"{table.height:,} × {table.width}, {kind}",
        seconds,
        peer="the job without them",
        peer_seconds=without,
        target=1 / 1.25,
    )


def run(settings: Settings) -> Iterator[Measurement]:
    rng = settings.rng(16)
    election = np.array(run_r(ELECTION, "polca")["rows"], np.float64)
    yield regression("poLCA's election data", election[:, :ITEMS] - 1, election[:, ITEMS:])
    for n in settings.sizes(1300, 5000):
        covariates = rng.normal(size=(n, 3))
        yield regression("3 continuous covariates", answers_given(covariates, rng), covariates)
    for n in settings.sizes(1000, 20_000, large=1_000_000):
        for method, kind in (("lpa", "continuous"), ("lpa", "wide"), ("lca", "Likert")):
            if kind != "wide" or n < 1_000_000:
                yield cost_of_errors(method, kind, frame(rows(kind, n, rng)))
