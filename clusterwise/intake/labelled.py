"""SPSS and Stata files, with their labels and user-missing codes."""

import io
import sys
from typing import Any

import polars as pl

from clusterwise.intake.frames import source_of
from clusterwise.intake.options import FileFacts, RawTable, ReadLimits, ReadOptions
from clusterwise.table.cells import spelled, tidy

_STATA_PERIODS = {"%tw": 52, "%tm": 12, "%tq": 4, "%th": 2}


def read_labelled(kind: str, content: bytes, options: ReadOptions, limits: ReadLimits) -> RawTable:
    import pyreadstat

    read: Any = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    _, meta = read(io.BytesIO(content), metadataonly=True, encoding=options.encoding, output_format="dict")
    limits.check_shape(meta.number_rows or 0, meta.number_columns)
    # Stata's .a to .z are no numbers, so they can simply be empty.
    frame, meta = read(
        io.BytesIO(content), user_missing=kind == "SPSS", encoding=options.encoding, output_format="polars"
    )
    formats = meta.original_variable_types
    if durations := [cells.name for cells in frame if cells.dtype == pl.Time and kind == "SPSS"]:
        # As times of day they would start again after 24 hours.
        seconds, _ = read(
            io.BytesIO(content),
            usecols=durations,
            disable_datetime_conversion=True,
            encoding=options.encoding,
            output_format="polars",
        )
        frame = frame.with_columns(seconds)
    frame = frame.with_columns(
        _from_stata(cells, formats[cells.name], meta.readstat_variable_types[cells.name])
        for cells in frame
        if kind == "Stata" and cells.dtype.is_numeric()
    )
    source = source_of(frame)
    source.notes += [f"Read times as seconds in {', '.join(map(repr, durations))}."] if durations else []
    for name, given in zip(source.cells.columns, frame.columns, strict=True):
        spans = [(span["lo"], span["hi"]) for span in meta.missing_ranges.get(given, [])]
        labels = meta.variable_value_labels.get(given, {})
        source.declared.facts[name] = FileFacts(
            label=spelled(meta.column_names_to_labels.get(given)) or None,
            value_labels={tidy(code): spelled(label) for code, label in labels.items() if spelled(label)},
            measure=measure if (measure := meta.variable_measure.get(given)) != "unknown" else None,
            missing_values=[tidy(low) for low, high in spans if low == high],
            missing_ranges=[_finite(low, high) for low, high in spans if low != high],
        )
    return source


def _from_stata(cells: pl.Series, display_format: str, storage: str) -> pl.Series:
    """Stata counts weeks, months, quarters and half-years from 1960, and stores most numbers in single precision."""
    per_year = _STATA_PERIODS.get(display_format.replace("-", "")[:3])
    if per_year is None:
        return cells.cast(pl.Float32) if storage == "float" else cells
    count = pl.first().cast(pl.Int64, strict=False)
    year, period = (1960 + count // per_year).clip(1, 9999), count % per_year
    start = (
        pl.date(year, 1, 1) + pl.duration(weeks=period)
        if per_year == 52
        else pl.date(year, 1 + period * (12 // per_year), 1)
    )
    return cells.to_frame().select(start).to_series().alias(cells.name)


def _finite(low: float, high: float) -> tuple[float, float]:
    """SPSS's LOWEST and HIGHEST arrive as infinities or NaN, which JSON cannot hold."""
    largest = sys.float_info.max
    return (low if low > -largest else -largest, high if high < largest else largest)
