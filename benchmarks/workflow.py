"""Whole jobs, through each interface"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import clusterwise
from benchmarks.data import frame, rows
from benchmarks.harness import Measurement, Settings, peak_memory, serving, timed
from benchmarks.mixtures import MCLUST, SAME_LIKELIHOOD, compared, standardized
from benchmarks.peers import run_r

WEEKS = 10
BARE = {"kind": "states", "evidence": "none", "states": {"method": "lpa", "min_share": 0}}
VASSTRA = {
    "kind": "trajectories",
    "evidence": "none",
    "data": {"id": "id", "time": "week"},
    "states": {"method": "lpa", "min_share": 0},
    "trajectories": {"dissimilarity": "hamming", "method": "pam", "min_share": 0},
}
BARE_MCLUST = """
suppressMessages(library(mclust))
run <- timed(function() Mclust(x, verbose = FALSE))
answer(seconds = run$seconds, k = run$value$G)
"""
VASSTRA_IN_R = """
suppressMessages({library(mclust); library(stringdist); library(cluster)})
run <- timed(function() {
  states <- Mclust(scale(long[, -(1:2)]), G = 2:6, modelNames = "EEI", verbose = FALSE)
  words <- tapply(LETTERS[states$classification], long$id, paste, collapse = "")
  distances <- stringdistmatrix(words, method = "hamming")
  c(-states$bic, max(sapply(2:6, function(k) pam(distances, k, diss = TRUE)$silinfo$avg.width)))
})
answer(seconds = run$seconds, bic = run$value[[1]], silhouette = run$value[[2]])
"""


def over_http(api: Any, dataset: dict, spec: dict) -> tuple[dict, dict]:
    """From submitting the job to holding its result."""
    job = api.post(
        "/v1/jobs", json=spec | {"dataset_id": dataset["id"]}, headers={"Prefer": "wait=60"}
    ).json()
    job = job if job["status"] == "succeeded" else api.wait(job)
    assert job["status"] == "succeeded", job["error"]
    return job, api.result(job)


def on_command_line(table: pl.DataFrame, spec: dict) -> float:
    """Includes starting Python, reading the file and writing the tables; the peer's time includes none of that."""
    with tempfile.TemporaryDirectory() as folder:
        table.write_csv(Path(folder, "data.csv"))
        Path(folder, "spec.json").write_text(json.dumps(spec))
        command = [Path(sys.executable).with_name("clusterwise"), "run", "data.csv", "--spec", "spec.json"]
        return timed(
            lambda: subprocess.run(
                [*command, "--out", "out", "--no-report"], cwd=folder, check=True, capture_output=True
            )
        )[0]


def each_interface(api: Any, table: pl.DataFrame, spec: dict) -> Iterator[tuple[str, float, dict]]:
    dataset = api.upload(table)
    seconds, (_, result) = timed(lambda: over_http(api, dataset, spec), repeats=7)
    yield "HTTP", seconds, result
    yield "Python", timed(lambda: clusterwise.analyze(table, spec), repeats=7)[0], result
    yield "command line", on_command_line(table, spec), result


def profile_jobs(api: Any, settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(1000, 20_000):
        values = rows("continuous", n, settings.rng(2, n))
        peer = run_r(MCLUST, x=standardized(values), models=["EEI"], ks=[2, 3, 4, 5, 6])
        for interface, seconds, result in each_interface(api, frame(values), BARE):
            ours = np.array(
                [candidate["fit"]["log_likelihood"] for candidate in result["states"]["candidates"][1:]]
            )
            yield Measurement(
                "LPA job, EEI, k = 2..6, no evidence",
                f"{n:,} × 8",
                seconds,
                interface,
                "mclustBIC alone",
                peer["seconds"],
                10 if (interface, n) == ("HTTP", 20_000) else None,
                **compared(ours, peer["log_likelihoods"]),
            )


def default_jobs(api: Any, settings: Settings) -> Iterator[Measurement]:
    for n, target in zip(settings.sizes(1000, 20_000), (10, 30), strict=False):
        values = rows("continuous", n, settings.rng(5, n))
        peer, dataset = run_r(BARE_MCLUST, x=values), api.upload(frame(values))
        seconds, (_, result) = timed(lambda dataset=dataset: over_http(api, dataset, {"kind": "states"}), 7)
        quality = f"k = {result['states']['k']} against {peer['k']}, of 4"
        yield Measurement(
            "default job, with evidence",
            f"{n:,} × 8",
            seconds,
            "HTTP",
            "Mclust(x)",
            peer["seconds"],
            target,
            quality,
            as_good=abs(result["states"]["k"] - 4) <= abs(peer["k"] - 4),
        )


def workflows(api: Any, settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(1000, 10_000):
        values = rows("continuous", n, rng := settings.rng(3, n))
        values = values[np.argsort(values[:, 0] + rng.standard_normal(n))]  # so that people differ
        long = pl.DataFrame({"id": np.arange(n) // WEEKS, "week": np.arange(n) % WEEKS}).hstack(frame(values))
        peer = run_r(VASSTRA_IN_R, long=long)
        for interface, seconds, result in each_interface(api, long, VASSTRA):
            gain = peer["bic"] - result["states"]["fit"]["bic"]
            silhouette = result["trajectories"]["fit"]["silhouette"]
            yield Measurement(
                "states, sequences, trajectories, no evidence",
                f"{n:,} × 8",
                seconds,
                interface,
                "mclust, stringdist, cluster",
                peer["seconds"],
                10 if interface == "HTTP" else None,
                f"the states' BIC better by {gain:.1f}; silhouette {silhouette:.3f} against {peer['silhouette']:.3f}",
                as_good=gain > -2 * SAME_LIKELIHOOD,
            )


def upload_to_report(method: str, kind: str, n: int, settings: Settings) -> tuple[float, float]:
    """Seconds, and the peak memory of the largest process, on a server that has run one small job."""
    spec = {"kind": "states", "states": {"method": method}}

    def whole(content: str) -> None:
        job, _ = over_http(api, api.upload(content), spec)
        for path in ("tables/observations?format=csv", "report"):
            api.get(f"/v1/jobs/{job['id']}/{path}").raise_for_status()

    small, content = (frame(rows(kind, size, settings.rng(4, size), d=10)).write_csv() for size in (3000, n))
    with serving() as (server, api):
        whole(small)
        with peak_memory(server.process.pid) as peak:
            began = time.perf_counter()
            whole(content)
            return time.perf_counter() - began, peak()


def growth(settings: Settings) -> Iterator[Measurement]:
    n = settings.sizes(20_000, large=1_000_000)[-1]
    for method, kind in (
        ("auto", "continuous"),
        ("auto", "incomplete"),
        ("lpa", "continuous"),
        ("lpa", "incomplete"),
        ("lca", "Likert"),
        ("kmeans", "continuous"),
    ):
        tenth, _ = upload_to_report(method, kind, n // 10, settings)
        seconds, peak = upload_to_report(method, kind, n, settings)
        yield Measurement(
            f"{method}: upload, default job, export, report",
            f"{n:,} × 10, {kind}",
            seconds,
            "HTTP",
            quality=f"{seconds / tenth:.1f} times as long as a tenth of the rows",
            as_good=peak < 2048 and seconds < 30,
            peak_mb=peak,
        )


def run(settings: Settings) -> Iterator[Measurement]:
    with serving() as (_, api):
        yield from default_jobs(api, settings)
        yield from profile_jobs(api, settings)
        yield from workflows(api, settings)
    yield from growth(settings)
