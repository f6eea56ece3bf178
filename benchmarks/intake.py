"""Data in: uploads, posted rows and scoring one respondent"""

import io
import itertools
import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import Measurement, Settings, peak_memory, serving, timed
from clusterwise.intake.examples import EXAMPLES
from tests.servers import Server, until

_WORDS = pl.Series(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])


def _measures(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    return pl.DataFrame({f"x{number}": rng.normal(50, 10, n_rows).round(6) for number in range(12)})


def _survey(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    words = {f"a_{number}": _WORDS.gather(rng.integers(0, 5, n_rows)) for number in range(6)}
    points = {f"b_{number}": rng.integers(1, 8, n_rows) for number in range(12)}
    return pl.DataFrame(
        {**words, **points, "age": rng.integers(18, 90, n_rows), "spend": rng.gamma(2, 30, n_rows).round(2)}
    )


def _csv(make: Callable[..., pl.DataFrame], rng: np.random.Generator, megabytes: int) -> bytes:
    def of(n_rows: int) -> bytes:
        ids = pl.select(id="R" + pl.int_range(10**6, 10**6 + n_rows).cast(pl.String))
        return ids.hstack(make(rng, n_rows)).write_csv().encode()

    return of(megabytes * 10**6 * 1000 // len(of(1000)))


def _upload(api: Any, content: bytes) -> dict[str, Any]:
    """In pieces, as curl sends a file. Given it whole, httpx spends longer copying than the server reading."""
    return api.upload(content[at : at + 2**20] for at in range(0, len(content), 2**20))


def _bare(content: bytes) -> pl.DataFrame:
    frame = pl.read_csv(io.BytesIO(content))
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(Path(folder) / "data.parquet")
    return frame


def _medians(calls: list[Callable[[], Any]], repeats: int) -> list[float]:
    """The calls take turns, so that whatever else the machine does slows them alike."""
    times: list[list[float]] = [[] for _ in calls]
    for _ in range(repeats):
        for own, call in zip(times, calls, strict=True):
            began = time.perf_counter()
            call().raise_for_status()
            own.append(time.perf_counter() - began)
    return [statistics.median(own) for own in times]


def run(settings: Settings) -> Iterator[Measurement]:
    megabytes, repeats = (5, 50) if settings.smoke else (100, 500)
    with serving(log_level="WARNING") as (server, api):
        small = api.upload(_csv(_survey, settings.rng(0), 1))
        for name, make in (("measurements", _measures), ("survey answers", _survey)):
            content = _csv(make, settings.rng(1), megabytes)
            with peak_memory(server.process.pid) as peak:
                seconds, large = timed(partial(_upload, api, content))
            bare_seconds, frame = timed(partial(_bare, content))
            means = {c["name"]: c["mean"] for c in large["columns"] if c["type"] == "number"}
            same = large["n_rows"] == frame.height and np.allclose(
                list(means.values()), frame.select(*means).mean().row(0)
            )
            yield Measurement(
                "Upload, type and store a CSV file",
                f"{megabytes} MB of {name}, {frame.height:,} × {frame.width}",
                seconds,
                "HTTP",
                "a bare Polars read and Parquet write",
                bare_seconds,
                1 / 3,
                "same rows and means" if same else "the rows or means differ",
                same,
                peak(),
            )
        yield _posting(api, small, large, repeats // 5)
        yield _assigning(api, repeats)
    yield from _reading_posted(settings)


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
    ids = pl.select(id="R" + pl.int_range(10**6, 10**6 + n_rows).cast(pl.String))
    frame = ids.hstack(_survey(settings.rng(2), n_rows))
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
