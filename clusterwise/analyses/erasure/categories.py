"""A category that only the respondent gave, such as a job title, keeps its place and loses its words."""

import re
from dataclasses import dataclass
from itertools import count
from typing import Any

import polars as pl

from clusterwise.analyses.erasure.respondent import ERASED, Respondent
from clusterwise.result import Analysis
from clusterwise.table.cells import TRUTHS, key, parse_number

_NAMING = {"category", "categories", "reference", "levels", "aliases", "group", "groups", "with"}
_NAMING |= {"states", "given_states", "medoid", "modal"}
"""The fields and columns whose texts, or keys, are categories."""
_PHRASES = {"sketches", "suggested_labels"}
"""Those in whose texts a category stands unquoted."""
_BETWEEN_CHANNELS = " + "


def with_other_categories(analysis: Analysis, respondent: Respondent) -> Analysis:
    if not (theirs := _only_theirs(respondent)):
        return analysis
    parts = [analysis.result, *analysis.models.values()]
    stored = "".join(part.model_dump_json() for part in parts)
    unused = (name for number in count(1) if (name := f"(erased answer {number})") not in stored)
    renaming = _Renaming(dict(zip(theirs, unused, strict=False)))
    result, *models = (
        type(part).model_validate(renaming.document(part.model_dump(mode="json"))) for part in parts
    )
    clusters = [solution.labels for solution in analysis.result.solutions.values()] + [analysis.result.labels]
    tables = {name: renaming.table(table, clusters) for name, table in analysis.tables.items()}
    return Analysis(result, tables, dict(zip(analysis.models, models, strict=True)))  # type: ignore[arg-type]


def _only_theirs(respondent: Respondent) -> list[str]:
    """Numbers, yes and no, and the points of a scale or of a file's value labels are the questionnaire's words."""
    table, theirs, shared = respondent.table, set[str](), set(respondent.other_words)
    for column in table.columns:
        cells = table.cells[column.name]
        if column.codes:
            shared.update(column.levels or [])
        elif column.type == "category":
            theirs.update(column.texts(cells.filter(respondent.is_theirs)).drop_nulls())
    for column in table.columns:
        if (left := theirs - shared) and column.type == "category":
            others = column.texts(table.cells[column.name].filter(~respondent.is_theirs))
            shared.update(others.filter(others.is_in(list(left))).unique())
    return sorted(text for text in theirs - shared if key(text) not in TRUTHS and parse_number(text) is None)


@dataclass(frozen=True)
class _Renaming:
    names: dict[str, str]

    def _name(self, text: str) -> str:
        parts = [text] if text in self.names else text.split(_BETWEEN_CHANNELS)
        return _BETWEEN_CHANNELS.join(self.names.get(part, part) for part in parts)

    def document(self, part: Any, field: str = "") -> Any:
        if isinstance(part, list):
            return [self.document(each, field) for each in part]
        if isinstance(part, dict):
            if field == "aliases":
                return {cell: level for cell, level in part.items() if level not in self.names}
            are_categories = field == "groups" and "column" not in part
            return {
                self._name(name) if are_categories else name: self.document(each, name)
                for name, each in part.items()
            }
        if not isinstance(part, str) or field in _NAMING:
            return self._name(part) if isinstance(part, str) else part
        for text in self.names:
            if field in _PHRASES:
                part = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", ERASED, part)
            part = part.replace(repr(text), ERASED)
        return part

    def table(self, table: pl.DataFrame, clusters: list[list[str] | None]) -> pl.DataFrame:
        """The same object, if it names none of them."""
        for column in table:
            if isinstance(column.dtype, pl.Enum):
                old = column.dtype.categories.to_list()
                is_of_clusters = any(labels and old[: len(labels)] == labels for labels in clusters)
                if not is_of_clusters and (new := list(map(self._name, old))) != old:
                    table = table.with_columns(
                        pl.Series(column.name, new, pl.Enum(new)).gather(column.to_physical())
                    )
            elif column.dtype == pl.String and column.name in _NAMING:
                names = {text: self._name(text) for text in column.drop_nulls().unique()}
                if any(text != name for text, name in names.items()):
                    table = table.with_columns(column.replace(names))
        return table
