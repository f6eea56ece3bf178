"""One workbook: sheets to read and a short form's typing tool, after a sheet for each table if those are wanted."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from clusterwise.core.linear_rule import LinearRule
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.report.export.excel import fits, new_workbook, write_frame
from clusterwise.report.export.pages import Pages
from clusterwise.report.export.typing_tool import write_typing_tool
from clusterwise.report.outline import Outline
from clusterwise.result import Analysis

_FIRST = ("observations", "subjects", "profiles")


def workbook_file(outline: Outline, analyses: Sequence[Analysis], with_tables: bool) -> bytes:
    """The first analysis is the job's own, and the others follow it up."""
    out = io.BytesIO()
    with new_workbook(out) as book:
        book.set_properties({"title": outline.title[:250]})
        tables = _tables(analyses) if with_tables else {}
        for name, frame in tables.items():
            write_frame(book, name[:31], frame)
        pages = Pages(book, set(tables))
        pages.write(outline)
        for analysis in analyses:
            for model in analysis.models.values():
                if isinstance(model, StatesModel) and isinstance(model.rule, LinearRule):
                    write_typing_tool(pages, model, analysis.result.wording or {})
    return out.getvalue()


def _tables(analyses: Sequence[Analysis]) -> dict[str, pl.DataFrame]:
    """`summary` has every figure and remark in the job's result."""
    own = analyses[0]
    document = own.result.model_dump(mode="json", exclude_none=True)
    entries, sheets = list(_entries(document, "", skip={"candidates"} & own.tables.keys())), {}
    for analysis in analyses:
        for name in sorted(analysis.tables, key=lambda name: name not in _FIRST):
            if name in sheets:
                continue
            if fits(analysis.tables[name]):
                sheets[name] = analysis.tables[name]
            else:
                entries.append(
                    ("left out", f"The table {name!r} is too large for a sheet; download it as CSV.")
                )
    items = pl.Series("item", [item for item, _ in entries], pl.String)
    return {
        "summary": pl.DataFrame([items, pl.Series("value", [value for _, value in entries], pl.Object)]),
        **sheets,
    }


def _entries(value: Any, path: str, skip: set[str]) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name not in skip:
                yield from _entries(item, f"{path}.{name}" if path else name, skip)
    elif isinstance(value, list):
        for place, item in enumerate(value, start=1):
            yield from _entries(item, f"{path}.{place}", skip)
    else:
        yield path, value
