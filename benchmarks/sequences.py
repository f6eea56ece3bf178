"""Sequence dissimilarities and trajectories."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, Settings, peak_memory, serving, timed
from benchmarks.peers import run_python, run_r
from clusterwise.core.distances.catalogue import DissimilarityOptions
from clusterwise.core.panel.build import build_sequences
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.trajectories.problem import sequence_space
from clusterwise.intake import table_from_frame
from clusterwise.types import Array

STATES = list("abcdef")
LENGTH_FOR = {2000: 48, 5000: 16}
OPTIMAL_MATCHING = {"dissimilarity": "om", "costs": "transition_rate"}
TRAMINER_NAMES = {"om": "OM", "lcs": "LCS", "hamming": "HAM"}
STRINGDIST_NAMES = ["lv", "osa", "dl", "qgram", "cosine", "jaccard", "jw"]

# Each peer answers, for each dissimilarity, its time and the first person's distances.
TRAMINER = """
suppressMessages(library(TraMineR))
people <- seqdef(frame)
answer(found = lapply(methods, function(method) {
  run <- timed(function() {
    if (method == "OM") seqdist(people, "OM", sm = "TRATE", indel = 1) else seqdist(people, method)
  }, budget = 1)
  list(run$seconds, unname(run$value[1, ]))
}))
"""
SEQUENZO = """
from sequenzo import SequenceData, get_distance_matrix
people = SequenceData(frame.reset_index(), time=list(frame.columns), id_col="index", states=states)
found = []
for method in methods:
    costs = {"sm": "TRATE", "indel": 1} if method == "OM" else {}
    seconds, matrix = timed(lambda: get_distance_matrix(people, method=method, **costs), budget=2)
    found.append([seconds, np.asarray(matrix)[0]])
answer(found=found)
"""
STRINGDIST = """
words <- do.call(paste0, frame)
answer(found = lapply(methods, function(method) {
  run <- timed(function() {
    stringdist::stringdistmatrix(words, method = method, q = 2, p = 0.1, nthread = parallel::detectCores())
  }, budget = 1)
  list(run$seconds, c(0, run$value[seq_len(length(words) - 1)]))
}))
"""
TRAMINER_AND_PAM = """
suppressMessages(library(TraMineR))
run <- timed(function() {
  distances <- seqdist(seqdef(frame), "OM", sm = "TRATE", indel = 1)
  cluster::pam(distances, 4, diss = TRUE)$objective[["swap"]]
})
answer(seconds = run$seconds, objective = run$value)
"""


def careers(n: int, length: int, rng: np.random.Generator) -> pl.DataFrame:
    """Spells of about five steps, in four groups that each favour one state."""
    favourite, columns = rng.integers(0, 4, n), {}
    state = rng.integers(0, len(STATES), n)
    for step in range(length):
        fresh = np.where(rng.random(n) < 0.4, favourite, rng.integers(0, len(STATES), n))
        state = np.where(rng.random(n) < 0.25, fresh, state)
        columns[f"t{step + 1}"] = pl.Series(STATES).gather(state)
    return pl.DataFrame(columns)


def run(settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(*LENGTH_FOR):
        yield from _matrices(careers(n, 12 if settings.smoke else LENGTH_FOR[n], settings.rng(n)))
    yield _against_r(careers(500 if settings.smoke else 2500, 48, settings.rng(1)))
    for n in settings.sizes(20_000, large=1_000_000):
        yield _at_scale(careers(n, 24, settings.rng(n)))


def _shape(frame: pl.DataFrame) -> str:
    return f"{frame.height:,} sequences × {frame.width}"


def _first_row_of_matrix(sequences: Sequences, options: DissimilarityOptions) -> Array:
    items = sequences.distinct.item_of_row
    return sequence_space(sequences, options).matrix[items[0], items]


def _matrices(frame: pl.DataFrame) -> Iterator[Measurement]:
    methods = list(TRAMINER_NAMES.values())
    answers = {
        "TraMineR": (TRAMINER_NAMES, run_r(TRAMINER, frame=frame, methods=methods)),
        "Sequenzo": (TRAMINER_NAMES, run_python(SEQUENZO, frame=frame, methods=methods, states=STATES)),
        "stringdist": (STRINGDIST_NAMES, run_r(STRINGDIST, frame=frame, methods=STRINGDIST_NAMES)),
    }
    rivals: dict[str, list[tuple[float, list[float], str]]] = {}
    for peer, (names, answer) in answers.items():
        for name, (seconds, row) in zip(names, answer["found"], strict=True):
            rivals.setdefault(name, []).append((seconds, row, peer))
    sequences = build_sequences(table_from_frame(frame), DataOptions(sequence_columns=frame.columns), None)
    for name, runs in rivals.items():
        options = DissimilarityOptions.model_validate(
            OPTIMAL_MATCHING if name == "om" else {"dissimilarity": name}
        )
        seconds, ours = timed(partial(_first_row_of_matrix, sequences, options))
        peer_seconds, _, peer = min(runs)
        same = np.allclose(ours, runs[0][1], rtol=1e-5, atol=1e-6)
        yield Measurement(
            f"`{name}` matrix",
            _shape(frame),
            seconds,
            peer=peer,
            peer_seconds=peer_seconds,
            target=20 if name == "om" else 10,
            quality=f"{'equal to' if same else 'differs from'} {runs[0][2]}",
            as_good=same,
        )


def _spec(api: Any, frame: pl.DataFrame, **options: Any) -> dict[str, Any]:
    return {
        "kind": "trajectories",
        "dataset_id": api.upload(frame)["id"],
        "data": {"sequence_columns": frame.columns},
        "trajectories": OPTIMAL_MATCHING | options,
    }


def _against_r(frame: pl.DataFrame) -> Measurement:
    theirs = run_r(TRAMINER_AND_PAM, frame=frame)
    with serving() as (_, api):
        seconds, result = timed(lambda: api.result(api.run(_spec(api, frame, k=4) | {"evidence": "none"})))
    ours = result["trajectories"]["fit"]["mean_medoid_distance"]
    return Measurement(
        "optimal matching and PAM, upload to result",
        _shape(frame),
        seconds,
        interface="HTTP",
        peer="TraMineR, cluster::pam",
        peer_seconds=theirs["seconds"],
        target=20,
        quality=f"mean distance to the medoid {ours:.4f} against {theirs['objective']:.4f}",
        as_good=ours <= theirs["objective"] * (1 + 1e-6),
    )


def _at_scale(frame: pl.DataFrame) -> Measurement:
    with serving() as (server, api):
        api.run(_spec(api, frame.head(300)))  # starts the compute process, so that it is watched too
        with peak_memory(server.process.pid) as peak:
            began = time.perf_counter()
            found = api.result(api.run(_spec(api, frame)))["trajectories"]
            seconds = time.perf_counter() - began
    return Measurement(
        "optimal matching and PAM, k = 2..6, default evidence, upload to result",
        _shape(frame),
        seconds,
        interface="HTTP",
        quality=f"{found['n_distinct']:,} distinct; k = {found['k']}; silhouette "
        f"{found['fit']['silhouette']:.3f} ± {found['fit']['silhouette_error']:.3f}",
        as_good=peak() < 4096,
        peak_mb=peak(),
    )
