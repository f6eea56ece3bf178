"""SPSS and Stata files, with their labels and user-missing codes."""

import io
import sys
from typing import Any

from clusterwise.intake.frames import source_of
from clusterwise.intake.options import FileFacts, ReadLimits, ReadOptions, Source
from clusterwise.table.cells import spelled, tidy


def read_labelled(kind: str, content: bytes, options: ReadOptions, limits: ReadLimits) -> Source:
    import pyreadstat

    read: Any = pyreadstat.read_sav if kind == "SPSS" else pyreadstat.read_dta
    _, meta = read(io.BytesIO(content), metadataonly=True, encoding=options.encoding, output_format="dict")
    limits.check_shape(meta.number_rows or 0, meta.number_columns)
    # Stata's .a to .z are no numbers, so they can simply be empty.
    frame, meta = read(
        io.BytesIO(content), user_missing=kind == "SPSS", encoding=options.encoding, output_format="polars"
    )
    source = source_of(frame)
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


def _finite(low: float, high: float) -> tuple[float, float]:
    """SPSS's LOWEST and HIGHEST arrive as infinities or NaN, which JSON cannot hold."""
    largest = sys.float_info.max
    return (low if low > -largest else -largest, high if high < largest else largest)
