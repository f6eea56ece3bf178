"""Who is being erased, and how they are taken out of text, specs and models."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from clusterwise.core.panel.stacking import Stacking
from clusterwise.table.cells import key
from clusterwise.table.table import Reading, Table
from clusterwise.types import Array

ERASED = "(erased)"


def only_theirs(texts: pl.Series, is_theirs: Array) -> set[str]:
    own = texts.filter(is_theirs).drop_nulls()
    others = texts.filter(~is_theirs)
    return set(own) - set(others.filter(others.is_in(own.implode())))


def identifiers(table: Table, is_theirs: Array, also: Iterable[str | None] = ()) -> dict[str, set[str]]:
    """For each column that can single a person out, such as an id or an address, the cells that nobody else has."""
    named = {
        column.name
        for column in table.columns
        if column.name in also
        or (column.purpose != "time" and (column.role in ("id", "metadata") or column.type == "text"))
    }
    return {name: only_theirs(table.ids(name), is_theirs) for name in named}


@dataclass(frozen=True)
class Respondent:
    table: Table
    """The version of the dataset that a job read, with their rows still in it."""
    is_theirs: Array
    id_column: str | None
    """The job's; None where its ids are row numbers."""
    known_as: Mapping[str, set[str]] = field(default_factory=dict)
    """Their `identifiers` in any version."""
    other_words: frozenset[str] = frozenset()

    @classmethod
    def at(cls, table: Table, places: Array, id_column: str | None, known_as: Mapping[str, set[str]]) -> Self:
        # Rows that the job could read may look doubtful now that others have gone, which must not stop an erasure.
        columns = [
            column.model_copy(update={"problem": None, "doubt": None, "suspect_codes": []})
            for column in table.columns
        ]
        table, is_theirs = replace(table, columns=columns), np.isin(np.arange(table.n_rows), places)
        own = identifiers(table, is_theirs, [id_column, *known_as])
        merged = {name: own.get(name, set()) | known_as.get(name, set()) for name in {*own, *known_as}}
        return cls(table, is_theirs, id_column, merged, frozenset(table.cells.columns))

    def stacked(self, stacking: Stacking) -> Self:
        """In the long table that a job made of a wide one."""
        is_theirs = np.tile(self.is_theirs, len(stacking.times))
        return replace(self, table=stacking.table(self.table), is_theirs=is_theirs, id_column=stacking.id)

    def apart_from(self, words: Iterable[str]) -> Self:
        return replace(self, other_words=self.other_words.union(words))

    @cached_property
    def ids(self) -> set[str]:
        """What the job's tables call them."""
        return only_theirs(self.table.ids(self.id_column), self.is_theirs)

    @cached_property
    def quoted(self) -> list[str]:
        return list(map(repr, self.ids.union(*self.known_as.values()) - self.other_words))

    def unnamed(self, document: Any) -> Any:
        """Any JSON, with no text that names them."""
        if isinstance(document, dict):
            return {name: self.unnamed(part) for name, part in document.items()}
        if isinstance(document, list):
            return [self.unnamed(part) for part in document]
        for name in self.quoted if isinstance(document, str) else ():
            document = document.replace(name, ERASED)
        return document

    def unlisted(self, spec: Any) -> Any:
        """A spec in whose `where` they are not listed. It keeps the same other rows."""
        if not isinstance(spec, dict):
            return spec
        kept = {name: self.unlisted(part) for name, part in spec.items()}
        if isinstance(where := spec.get("where"), dict):
            kept["where"] = {name: self._without_them(name, wanted) for name, wanted in where.items()}
        return kept

    def _without_them(self, column: str, wanted: Any) -> Any:
        theirs = set(map(key, self.known_as.get(column, ())))
        if isinstance(wanted, dict):
            lists = {part: cells for part, cells in wanted.items() if isinstance(cells, list)}
            return wanted | {part: self._without_them(column, cells) for part, cells in lists.items()}
        if isinstance(wanted, list):
            return [cell for cell in wanted if key(cell) not in theirs]
        return [] if key(wanted) in theirs else wanted

    def ungrouped(self, model: Any) -> Any:
        """A model's JSON, without the groups that only their rows were in, as each person's are under `by` the id."""
        if isinstance(model, list):
            return [self.ungrouped(part) if isinstance(part, dict) else part for part in model]
        if not isinstance(model, dict):
            return model
        groups = model.get("groups")
        if not isinstance(groups, dict) or groups["column"]["name"] not in self.table.cells:
            return {name: self.ungrouped(part) for name, part in model.items()}
        reading, names = Reading.model_validate(groups["column"]), groups["names"]
        theirs = only_theirs(reading.texts(self.table.cells[reading.name]), self.is_theirs)
        if reading.levels and not reading.codes:
            reading.levels = [level for level in reading.levels if level not in theirs] or None
        gone = {place for place, name in enumerate(names) if name in theirs}
        figures = {
            name: [row for place, row in enumerate(rows) if place not in gone]
            for name, rows in model.items()
            if isinstance(rows, list)
        }
        names = [name for name in names if name not in theirs]
        if not names:  # a model needs a group
            names = [ERASED]
            figures = {
                name: [[1.0] * len(model[name][0])] * (len(rows) + 1) for name, rows in figures.items()
            }
        return model | figures | {"groups": {"column": reading.model_dump(mode="json"), "names": names}}
