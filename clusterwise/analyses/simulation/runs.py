"""One run of the user's pipeline on one simulated data set."""

from collections.abc import Iterable
from typing import get_args

import numpy as np

from clusterwise.analyses.simulation.design import Design
from clusterwise.analyses.simulation.like_fit import LikeFit
from clusterwise.core.evidence.assess import EFFORT
from clusterwise.core.evidence.replicates import Stream, fresh_seed, replicate
from clusterwise.core.evidence.separation import foreseen_verdict
from clusterwise.core.evidence.tested_rows import NotTestable, rows_to_test
from clusterwise.core.evidence_results import Verdict
from clusterwise.core.fitting.clustering import Clustering, cluster
from clusterwise.core.fitting.selection import criterion_of
from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.base import InformationCriterion, Method
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.stages.states.fit import States, pose_states
from clusterwise.errors import FitError, InputError
from clusterwise.types import Figure, Record

Population = Design | LikeFit


class SimulatedRun(Record):
    n: int
    replicate: int
    clusters: bool
    """Whether the data had any."""
    k: int | None = None
    adjusted_rand: Figure = None
    verdict: Verdict = "not_tested"
    prefers_several: bool | None = None
    """Null where the method never weighs one cluster against several."""
    error: str | None = None


def _verdict(prepared: Prepared, seed: int) -> Verdict:
    """That of a default job, but for one time in a hundred."""
    effort = EFFORT["standard"]
    try:
        return foreseen_verdict(rows_to_test(prepared, effort.tested_rows, seed), effort.twins, seed)
    except NotTestable:
        return "not_tested"


def simulate(
    population: Population,
    data: DataOptions,
    method: Method,
    n: int,
    numbers: Iterable[int],
    seed: int,
    progress: Progress,
) -> list[SimulatedRun]:
    """For each replicate number, a run with clusters and one without."""

    def once(rng: np.random.Generator, clusters: bool) -> dict[str, object]:
        (table, classes), own_seed = population.draw(rng, n, clusters), fresh_seed(rng)
        try:
            problem = pose_states(table, data, method)
            states = States(problem, cluster(problem, own_seed, SILENT, only_choice=True))
        except (FitError, InputError) as error:
            return {"clusters": clusters, "error": error.message}
        return {
            "clusters": clusters,
            "k": states.clustering.k,
            "adjusted_rand": adjusted_rand(classes[states.prepared.used], states.labels)
            if clusters
            else None,
            "verdict": _verdict(states.prepared, own_seed),
            "prefers_several": _prefers_several(states.clustering),
        }

    numbers = list(numbers)
    pairs = replicate(
        lambda rng: [once(rng, True), once(rng, False)], numbers, seed, (Stream.SIMULATION, n), progress
    )
    return [
        SimulatedRun.model_validate({"n": n, "replicate": number + 1, **found})
        for number, pair in zip(numbers, pairs, strict=True)
        for found in pair
    ]


def _prefers_several(clustering: Clustering) -> bool | None:
    method, criterion = clustering.method, criterion_of(clustering.method)
    if method.finds_k:
        return clustering.k > 1
    if criterion == "merit" and clustering.chosen.fit:
        return clustering.chosen.fit.min_separation is not None
    single = next((candidate.fit for candidate in clustering.candidates if candidate.k == 1), None)
    if single is None or len(clustering.candidates) < 2 or criterion not in get_args(InformationCriterion):
        return None
    return bool(getattr(clustering.chosen.fit, criterion) < getattr(single, criterion))
