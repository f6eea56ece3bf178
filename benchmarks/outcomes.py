"""The outcomes job."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, Settings, peak_memory, timed
from benchmarks.outcome_designs import KINDS, TRUE_MEANS, Study, outcome_data
from benchmarks.peers import run_python, run_r
from clusterwise.local import analyze

STEPMIX = """
from stepmix.stepmix import StepMix
model = StepMix(3, n_steps=3, measurement="gaussian_unit", structural="gaussian_diag", assignment="modal",
                correction="BCH", n_init=32, random_state=0, progress_bar=0)
seconds, _ = timed(lambda: model.fit(x, y), 1)
answer(seconds=seconds, means=np.sort(model.get_parameters()["structural"]["means"].ravel()))
"""
PROFILE = """
segment <- factor(segment)
run <- timed(function() suppressWarnings(vapply(rows, function(column) {
  if (is.numeric(column)) {
    pairwise.t.test(column, segment, pool.sd = FALSE)
    return(oneway.test(column ~ segment)$p.value)
  }
  counts <- table(segment, column)
  for (answer in colnames(counts)) pairwise.prop.test(counts[, answer], rowSums(counts))
  chisq.test(counts)$p.value
}, 0)), 1)
answer(seconds = run$seconds, p = unname(run$value))
"""
DISSASSOC = """
suppressMessages(library(TraMineR))
sequences <- suppressMessages(seqdef(rows[, times]))
run <- timed(function() {
  distances <- suppressMessages(seqdist(sequences, "LCS"))
  dissassoc(distances, factor(rows$group), weights = if (weighted) rows$mass, R = 1000,
            weight.permutation = if (weighted) "diss" else "none")$stat
}, 1)
f <- run$value["Pseudo F", ]
answer(seconds = run$seconds, f = f[[1]], p = f[[2]], r2 = run$value["Pseudo R2", 1])
"""


def bch(settings: Settings) -> Iterator[Measurement]:
    """StepMix has no model with equal, estimated variances, so it is given the true ones, which are 1."""
    data = outcome_data(settings.rng(4), 5000, 2.5)
    spec = {"evidence": "none", "states": {"method": "lpa", "k": 3}, "data": {"variables": data.columns[:6]}}
    seconds, run = timed(lambda: analyze(data, spec).follow({"outcomes": ["y"]}))
    peer = run_python(STEPMIX, x=data[:, :6].to_numpy(), y=data.select("y").to_numpy())
    ours = run.result.outcomes["y"]
    apart = np.abs(np.subtract(ours.means, peer["means"]))
    yield Measurement(
        "fit and BCH means (ours with standard errors and cross-validation)",
        "5,000 × 6",
        seconds,
        peer="StepMix",
        peer_seconds=peer["seconds"],
        quality=f"means within {apart.max():.3f}; standard errors from {min(ours.standard_errors):.3f}",
        as_good=bool((apart < ours.standard_errors).all()),
    )


def profile(settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(2000, 20_000, large=100_000):
        drawn = Study(n=n).draw(settings.rng(1))
        makers = [make for make in KINDS.values() for _ in range(100)]
        columns = {f"q{j}": make(drawn.noise() + j % 2 * drawn.classes / 20) for j, make in enumerate(makers)}
        source = drawn.fit(columns)
        with peak_memory() as peak:
            seconds, run = timed(lambda source=source: source.follow({}))
        segment = source.tables["observations"]["state"].to_physical().to_numpy()
        peer = run_r(PROFILE, rows=pl.DataFrame(columns), segment=segment)
        alike = np.mean(
            [
                (run.result.outcomes[name].p <= 0.05) == (p <= 0.05)
                for name, p in zip(columns, peer["p"], strict=True)
            ]
        )
        yield Measurement(
            "profile table, with every pair tested",
            f"{n:,} × 500",
            seconds,
            peer="R's tests, column by column",
            peer_seconds=peer["seconds"],
            target=10,
            quality=f"the same finding for {alike:.0%} of the columns",
            as_good=bool(alike >= 0.95),
            peak_mb=peak(),
        )


def named_columns(settings: Settings) -> Iterator[Measurement]:
    """No peer gives these with the model's own error, so the check is against the truth."""
    for n in settings.sizes(1000, 100_000):
        data = outcome_data(settings.rng(5), n, 3)
        spec = {
            "evidence": "none",
            "states": {"method": "lpa", "k": 3},
            "data": {"variables": data.columns[:6]},
        }
        source = analyze(data, spec)
        asked = {"outcomes": ["y"], "covariates": ["y", "unrelated"]}
        seconds, run = timed(lambda source=source, asked=asked: source.follow(asked))
        term = run.result.covariates.terms[0]
        misses = np.abs(np.subtract(term.coefficients[1:], TRUE_MEANS[1:])) / term.standard_errors[1:]
        yield Measurement(
            "an outcome and two covariates, corrected, after `lpa`",
            f"{n:,} × 6",
            seconds,
            quality=f"log odds within {misses.max():.1f} standard errors of the truth",
            as_good=bool(misses.max() < 4),
        )


def discrepancy(settings: Settings) -> Iterator[Measurement]:
    times = [f"t{time}" for time in range(24)]
    for n in settings.sizes(700, 2500, large=100_000):
        rng = settings.rng(2)
        group, mass = rng.integers(3, size=n), rng.lognormal(0, 0.4, n)
        states = np.cumsum(rng.random((n, 24)) < 0.15 + 0.2 * group[:, None] / np.sqrt(n), axis=1) % 4
        rows = pl.DataFrame(dict(zip(times, np.array(list("abcd"))[states.T], strict=True)))
        rows = rows.with_columns(group=np.array(list("xyz"))[group], mass=mass / mass.mean())
        for weighted in (False, True):
            data = {"sequence_columns": times} | ({"weight": "mass"} if weighted else {})
            source = analyze(
                rows, {"evidence": "none", "data": data, "trajectories": {"k": 2, "dissimilarity": "lcs"}}
            )
            seconds, run = timed(lambda source=source: source.follow({"covariates": ["group"]}))
            ours, size = run.result.discrepancy["group"], f"{n:,} × 24{', weighted' * weighted}"
            if ours.sampled:
                yield Measurement("discrepancy analysis", size, seconds, quality=f"a sample of {ours.n:,}")
                continue
            peer = run_r(DISSASSOC, rows=rows, times=times, weighted=weighted)
            yield Measurement(
                "discrepancy analysis",
                size,
                seconds,
                peer="TraMineR's seqdist and dissassoc",
                peer_seconds=peer["seconds"],
                target=10,
                quality=f"pseudo-F {ours.pseudo_f:.4f} against {peer['f']:.4f}; p {ours.p:.3f} against {peer['p']:.3f}",
                as_good=bool(np.allclose([ours.pseudo_f, ours.r2], [peer["f"], peer["r2"]], rtol=1e-3)),
            )


def run(settings: Settings) -> Iterator[Measurement]:
    for part in (profile, named_columns, discrepancy, bch):
        yield from part(settings)
