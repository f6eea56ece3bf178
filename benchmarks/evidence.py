"""Evidence: the ratio test, stability and the verdict"""

from collections.abc import Iterator

import numpy as np

from benchmarks.data import frame, rows
from benchmarks.harness import Measurement, Settings, peak_memory, timed
from benchmarks.peers import run_r
from clusterwise.core.evidence.assess import assess_states
from clusterwise.core.evidence.likelihood_ratio import ratio_test
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.resamples import Resampler
from clusterwise.core.evidence.stability import measure_stability
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.methods.linkage import RowLinkage
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.methods.pam import RowPam
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.states.fit import States, fit_states
from clusterwise.intake import table_from_frame
from clusterwise.types import Array

SAME_JACCARD = 0.1
RATIO_TEST = """
suppressMessages(library(mclust))
run <- timed(function() mclustBootstrapLRT(x, "EEI", nboot = replicates, maxG = 4, verbose = FALSE), 1)
answer(seconds = run$seconds, k = I(run$value$G + 1), statistic = I(run$value$obs), p = I(run$value$p.value))
"""
CLUSTERBOOT = """
suppressMessages({{ library(fpc); library(mclust) }})
run <- timed(function() clusterboot(x, B = resamples, count = FALSE, {}), 1)
answer(seconds = run$seconds, jaccard = mean(run$value$bootmean))
"""


def fitted(values: Array, method: Method, seed: int) -> States:
    return fit_states(table_from_frame(frame(values)), DataOptions(), method, seed, SILENT)


def likelihood_ratio(settings: Settings) -> Iterator[Measurement]:
    """On two true classes, so that the last test is not settled at once."""
    replicates, method, rng = 19 if settings.smoke else 199, Lpa(), settings.rng(2)
    states = fitted(rng.normal(size=(1000, 8)) + rng.integers(2, size=(1000, 1)), Lpa(k=2), settings.seed)
    values, space = states.prepared.values, states.clustering.space
    peer = run_r(RATIO_TEST, x=values, replicates=replicates)
    seconds, tests = timed(
        lambda: [
            ratio_test(method.latent_model(space), k, method.starts, replicates, settings.seed, SILENT)
            for k in peer["k"]
        ]
    )
    yield Measurement(
        f"likelihood-ratio tests up to k = {tests[-1].k}, {replicates} replicates",
        "1,000 × 8",
        seconds,
        peer="mclustBootstrapLRT",
        peer_seconds=peer["seconds"],
        target=10,
        quality=f"p {', '.join(f'{test.p:.3f}' for test in tests)} against {', '.join(f'{p:.3f}' for p in peer['p'])}",
        as_good=[test.p <= 0.05 for test in tests] == [p <= 0.05 for p in peer["p"]],
    )


class Afresh(Lpa):
    """Each resample gets the whole search, as it does in clusterboot. A job starts from the known optimum."""

    refit = Method.refit


def stability(settings: Settings) -> Iterator[Measurement]:
    resamples, values = 10 if settings.smoke else 50, rows("continuous", 1000, settings.rng(3))
    table = table_from_frame(frame(values))
    cases = [
        (Afresh(k=4), 'clustermethod = noisemclustCBI, G = 4, modelNames = "EEI", verbose = FALSE'),
        (KMeans(k=4), "clustermethod = kmeansCBI, krange = 4, runs = 10"),
        (RowPam(k=4), "clustermethod = claraCBI, k = 4, usepam = TRUE"),
        (RowLinkage(method="ward.D2", k=4), 'clustermethod = hclustCBI, k = 4, method = "ward.D2"'),
    ]
    for method, arguments in cases:
        states = fitted(values, method, settings.seed)

        def work(method: Method = method) -> float:
            # clusterboot's time includes the first fit too, but no reading of the data.
            own = fit_states(table, DataOptions(), method, settings.seed, SILENT)
            found, people = own.clustering, People.of(len(values), None)
            resampler = Resampler(
                found.space, method, found.rule, own.item_of_row, own.prepared.weights, people
            )
            return np.mean(
                measure_stability(resampler, found.labels, resamples, 0, settings.seed, SILENT)[0].jaccard
            )

        seconds, jaccard = timed(work)
        peer = run_r(CLUSTERBOOT.format(arguments), x=states.prepared.values, resamples=resamples)
        yield Measurement(
            f"stability of {method.method}, {resamples} resamples",
            "1,000 × 8",
            seconds,
            peer="fpc::clusterboot",
            peer_seconds=peer["seconds"],
            target=10,
            quality=f"mean Jaccard {jaccard:.2f} against {peer['jaccard']:.2f}",
            as_good=abs(jaccard - peer["jaccard"]) < SAME_JACCARD,
        )


def growth(settings: Settings) -> Iterator[Measurement]:
    for kind in ["continuous"] if settings.smoke else ["continuous", "incomplete", "wide"]:
        for n in settings.sizes(20_000, large=1_000_000):
            states = fitted(rows(kind, n, settings.rng(5)), Lpa(k=4), settings.seed)
            with peak_memory() as peak:
                seconds, found = timed(
                    lambda states=states: assess_states(states, "standard", settings.seed, SILENT), 1
                )
            yield Measurement(
                "standard evidence alone",
                f"{n:,} × {states.prepared.raw.shape[1]}, {kind}",
                seconds,
                quality=f"verdict {found.evidence.verdict}",
                peak_mb=peak(),
            )


def run(settings: Settings) -> Iterator[Measurement]:
    for part in (likelihood_ratio, stability, growth):
        yield from part(settings)
