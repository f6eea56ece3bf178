"""Data in and out: uploads, posted rows, scoring, exports and erasure"""

import itertools
import sqlite3
import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import polars as pl

from benchmarks import uploads
from benchmarks.harness import Measurement, Settings, serving, timed
from clusterwise.intake.examples import EXAMPLES
from tests.servers import Server, until


def _succeeds(call: Callable[[], Any]) -> None:
    call().raise_for_status()


def _medians(calls: list[Callable[[], Any]], repeats: int) -> list[float]:
    """The calls take turns, so that whatever else the machine does slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for own, call in zip(times, calls, strict=True):
            began = time.perf_counter()
            _succeeds(call)
            own.append(time.perf_counter() - began)
    return [statistics.median(own) for own in times]


def run(settings: Settings) -> Iterator[Measurement]:
    megabytes, repeats = (5, 50) if settings.smoke else (100, 500)
    with serving(log_level="WARNING") as (server, api):
        yield from uploads.run(settings, server)
        small, large = (
            uploads.upload(api, uploads.csv_of_size(uploads.survey, settings.rng(0), size))
            for size in (1, megabytes)
        )
        yield _posting(api, small, large, repeats // 5)
        yield _assigning(api, repeats)
        yield from _after_a_job(api, uploads.survey(settings.rng(5), 1000 * megabytes))
    yield from _reading_posted(settings)


def _after_a_job(api: Any, frame: pl.DataFrame) -> Iterator[Measurement]:
    dataset, items = api.upload(frame), [f"b_{number}" for number in range(12)]
    states = {"method": "kmeans", "k": 3}
    spec = {"kind": "states", "data": {"variables": items}, "states": states, "evidence": "none"}
    job = api.run({**spec, "dataset_id": dataset["id"]})
    path, size = f"/v1/datasets/{dataset['id']}", f"{frame.height:,} × {frame.width}"
    batch, ids = frame.head(10_000).select(items), iter(frame["id"])
    assign = f"/v1/models/{api.result(job)['states']['model_id']}/assign"
    export = f"/v1/jobs/{job['id']}/tables/observations?include=all&format="
    correction = {"columns": {"age": {"role": "answer"}}}
    calls: list[tuple[str, str, Callable[[], Any]]] = [
        (
            "Assign a batch",
            f"{batch.height:,} × {batch.width}",
            partial(api.post, assign, content=batch.write_json()),
        ),
        *(
            (f"Export the rows with their clusters: {format}", size, partial(api.get, export + format))
            for format in ("csv", "sav", "xlsx")
        ),
        ("Correct a column", size, partial(api.patch, path, json=correction)),
        (
            "Erase a respondent",
            f"{size}, with one job",
            lambda: api.delete(f"{path}/respondents/{next(ids)}"),
        ),
    ]
    for work, given, call in calls:
        seconds, _ = timed(partial(_succeeds, call))
        yield Measurement(work, given, seconds, "HTTP")


def _posting(api: Any, small: dict[str, Any], large: dict[str, Any], repeats: int) -> Measurement:
    numbers = itertools.count()

    def post(dataset: dict[str, Any]) -> Any:
        return api.post(
            f"/v1/datasets/{dataset['id']}/rows", json={"id": f"N{next(numbers)}", "a_0": "Agree", "age": 40}
        )

    (indexing,) = _medians([partial(post, large)], 1)
    seconds, peer_seconds = _medians([partial(post, large), partial(post, small)], repeats)
    return Measurement(
        "Post one respondent (median)",
        f"to {large['n_rows']:,} rows",
        seconds,
        "HTTP",
        f"the same to {small['n_rows']:,} rows",
        peer_seconds,
        2 / 3,
        f"the first post, which indexes the upload, took {indexing:.1f} s",
    )


def _reading_posted(settings: Settings) -> Iterator[Measurement]:
    n_rows = 10_000 if settings.smoke else 100_000
    frame = uploads.survey(settings.rng(2), n_rows)
    with serving(log_level="WARNING") as (one, posted), serving(log_level="WARNING") as (other, uploaded):
        empty = _stored_bytes(one)
        paths = [
            f"/v1/datasets/{each['id']}"
            for each in (posted.post("/v1/datasets").json(), uploaded.upload(frame))
        ]
        for batch in frame.iter_slices(1000):
            posted.post(f"{paths[0]}/rows", json=batch.to_dicts()).raise_for_status()
        waited = time.perf_counter()
        until(lambda: _query(one, "SELECT count(*) FROM dataset_rows") == 0, pause=0.2)
        waited = time.perf_counter() - waited
        size, peer_size = (_stored_bytes(server) - empty for server in (one, other))
        sizes = (
            f"{size / 1e6:.2f} MB stored against {peer_size / 1e6:.2f} MB, {waited:.0f} s after the last post"
        )
        for work, ending in (("Read a page of rows", "/rows"), ("Read the preview", "")):
            calls = [
                partial(api.get, path + ending) for api, path in zip((posted, uploaded), paths, strict=True)
            ]
            seconds, peer_seconds = _medians(list(calls), 20)
            yield Measurement(
                f"{work} (median)",
                f"{n_rows:,} × {frame.width} posted",
                seconds,
                "HTTP",
                "the same rows uploaded",
                peer_seconds,
                1 / 2,
                sizes,
                size <= 2 * peer_size,
            )


def _query(server: Server, sql: str) -> int:
    with closing(sqlite3.connect(server.folder / "data" / "clusterwise.db")) as connection:
        return connection.execute(sql).fetchone()[0]


def _stored_bytes(server: Server) -> int:
    return _query(server, "PRAGMA page_count") * _query(server, "PRAGMA page_size")


def _assigning(api: Any, repeats: int) -> Measurement:
    example = EXAMPLES["survey"]
    job = api.run({**example.spec, "dataset_id": api.upload(example.csv())["id"], "evidence": "none"})
    path = f"/v1/models/{api.result(job)['states']['model_id']}/assign"
    assign = partial(api.post, path, json={"rows": example.frame().head(1).to_dicts()})
    same = assign().json()["assignments"][0]["state"] == api.table(job, "observations")["state"][0]
    seconds, peer_seconds = _medians([assign, partial(api.get, "/v1/webhook-secret")], repeats)
    quality = "the cluster that the fit gave" if same else "not the cluster that the fit gave"
    peer = "a trivial authenticated GET"
    return Measurement(
        "Assign one respondent (median)",
        "9 items in words",
        seconds,
        "HTTP",
        peer,
        peer_seconds,
        1 / 2,
        quality,
        same,
    )
