"""Uploads in each format, against the bare library that reads it. They are part of the module `intake`."""

import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyreadstat

from benchmarks.harness import Measurement, Settings, peak_memory, timed
from clusterwise.report.export import Format, table_file
from tests.servers import Server

_WORDS = pl.Series(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
_READERS: dict[str, Callable[[io.BytesIO], pl.DataFrame]] = {
    "CSV": pl.read_csv,
    "Excel": pl.read_excel,
    "SPSS": lambda file: pyreadstat.read_sav(file, output_format="polars")[0],
    "Parquet": pl.read_parquet,
    "JSON": pl.read_json,
}


def _with_ids(columns: dict[str, Any]) -> pl.DataFrame:
    frame = pl.DataFrame(columns)
    return frame.select(("R" + (10**6 + pl.int_range(pl.len())).cast(pl.String)).alias("id"), pl.all())


def measures(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    return _with_ids({f"x{number}": rng.normal(50, 10, n_rows).round(6) for number in range(12)})


def survey(rng: np.random.Generator, n_rows: int) -> pl.DataFrame:
    words = {f"a_{number}": _WORDS.gather(rng.integers(0, 5, n_rows)) for number in range(6)}
    points = {f"b_{number}": rng.integers(1, 8, n_rows) for number in range(12)}
    facts = {"age": rng.integers(18, 90, n_rows), "spend": rng.gamma(2, 30, n_rows).round(2)}
    return _with_ids(words | points | facts)


def _long_questionnaire(rng: np.random.Generator, n_rows: int, n_questions: int) -> pl.DataFrame:
    """Questions of ten columns: in words, in numbers and of tick boxes, in turn."""
    kinds = [
        lambda: _WORDS.gather(rng.integers(0, 5, n_rows)),
        *(partial(rng.integers, *ends, n_rows) for ends in ((1, 8), (0, 2))),
    ]
    return _with_ids({f"Q{q}_{item}": kinds[q % 3]() for q in range(n_questions) for item in range(10)})


def csv_of_size(make: Callable[..., pl.DataFrame], rng: np.random.Generator, megabytes: int) -> bytes:
    n_rows = megabytes * 10**6 * 1000 // len(make(rng, 1000).write_csv())
    return make(rng, n_rows).write_csv().encode()


def upload(api: Any, content: bytes, **options: str) -> dict[str, Any]:
    """In pieces, as curl sends a file. Given it whole, httpx spends longer copying than the server reading."""
    return api.upload((content[at : at + 2**20] for at in range(0, len(content), 2**20)), "data", **options)


def _bare(kind: str, content: bytes) -> pl.DataFrame:
    frame = _READERS[kind](io.BytesIO(content))
    with tempfile.TemporaryDirectory() as folder:
        frame.write_parquet(Path(folder) / "data.parquet")
    return frame


def _measured(
    server: Server, kind: str, what: str, content: bytes, target: float | None = None, **options: str
) -> Measurement:
    with server.api() as api, peak_memory(server.process.pid) as peak:
        seconds, dataset = timed(partial(upload, api, content, **options))
    bare_seconds, frame = timed(partial(_bare, kind, content))
    means = {c["name"]: c["mean"] for c in dataset["columns"] if c["type"] == "number"}
    same = dataset["n_rows"] == frame.height and np.allclose(
        list(means.values()), frame.select(*means).mean().row(0)
    )
    return Measurement(
        f"Upload, type and store: {kind}" + "".join(f", with `{name}` given" for name in options),
        f"{len(content) / 1e6:.3g} MB of {what}, {frame.height:,} × {frame.width:,}",
        seconds,
        "HTTP",
        f"a bare {'pyreadstat' if kind == 'SPSS' else 'Polars'} read and Parquet write",
        bare_seconds,
        target,
        "same rows and means" if same else "the rows or means differ",
        same,
        peak() if target else None,  # a subprocess keeps what it took, which hides a small file's own
    )


def run(settings: Settings, server: Server) -> Iterator[Measurement]:
    megabytes, n_rows, n_questions = (5, 10_000, 10) if settings.smoke else (100, 100_000, 100)
    frame = survey(settings.rng(3), n_rows)
    formats: dict[str, Format] = {"Parquet": "parquet", "SPSS": "sav", "Excel": "xlsx"}
    files = {kind: table_file(frame, format) for kind, format in formats.items()}
    for kind, content in (files | {"JSON": frame.write_json().encode()}).items():
        yield _measured(server, kind, "survey answers", content)
    wide = _long_questionnaire(settings.rng(4), 2000, n_questions)
    yield _measured(server, "CSV", "a long questionnaire", wide.write_csv().encode())
    for what, make in (("measurements", measures), ("survey answers", survey)):
        content = csv_of_size(make, settings.rng(1), megabytes)
        yield _measured(server, "CSV", what, content, 1 / 3)
    yield _measured(server, "CSV", what, content, encoding="utf-8")
