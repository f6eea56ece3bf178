"""A dataset: the cells as they were given, and how to read each column."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from clusterwise.errors import InputError
from clusterwise.table.column import Column, Purpose, Role
from clusterwise.table.doubts import Suspicion, find_suspicion, mend_of
from clusterwise.table.questions import Question, with_derived_cells
from clusterwise.table.reading import ColumnType, Reading
from clusterwise.types import Array

__all__ = ["Column", "ColumnType", "Purpose", "Reading", "Role", "Table", "as_typed"]

_MAX_PROBLEMS = 10


@dataclass(frozen=True)
class Table:
    given: pl.DataFrame
    """The cells as the user gave them."""
    columns: list[Column]
    row_numbers: pl.Series | None = None
    """Set once rows were erased, so that the others keep the numbers that serve as their ids."""
    questions: Sequence[Question] = ()

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The cells of each of `columns`: those given, and the ticks that questions derive from them."""
        return with_derived_cells(self.given, self.questions)

    @property
    def n_rows(self) -> int:
        return self.given.height

    @property
    def lack_of_rows(self) -> str:
        """What to tell someone whose table has none."""
        if not self.columns:
            return "The dataset has no rows yet. Post some to it, or upload a file."
        return (
            "The dataset has a header but no rows yet. Send a file with the responses under it, or post rows."
        )

    def expand(self, names: Iterable[str]) -> list[str]:
        """The names, with each question's columns in place of its name."""
        columns = {question.name: question.columns for question in self.questions}
        return [column for name in names for column in columns.get(name, [name])]

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str, field: str | None = None) -> Column:
        """The column of that name; `field` is the option that asked for it."""
        if name not in self._by_name:
            if (columns := self.expand([name])) != [name]:
                raise InputError(
                    f"{name!r} is a question. Name one of its columns, such as {columns[0]!r}.", field
                )
            names = {known.casefold(): known for known in [*self._by_name, *(q.name for q in self.questions)]}
            close = difflib.get_close_matches(name.casefold(), names, n=1)
            known = ", ".join(list(self._by_name)[:20]) or "none"
            hint = f"Did you mean {names[close[0]]!r}?" if close else f"There are: {known}."
            raise InputError(f"There is no column {name!r}. {hint}", field)
        return self._by_name[name]

    def usual(self, purpose: Purpose) -> str | None:
        """The column whose name says that it is the id, the time or the weight."""
        return next((column.name for column in self.columns if column.purpose == purpose), None)

    def require_settled(self, names: Iterable[str], field: str | None = None) -> None:
        """Refuse columns that could be read in more than one way."""
        columns = [self.column(name, field) for name in names]
        faults = self.problems(columns)
        suspicion = self.suspicion if any(column.suspect_codes for column in columns) else None
        if suspicion:
            raise InputError(" ".join([*faults, suspicion.message]), field, suspicion.mend)
        if faults:
            raise InputError(" ".join(faults), field, mend_of([c for c in columns if c.problem], self.cells))

    @staticmethod
    def problems(columns: Iterable[Column]) -> list[str]:
        """The first few in full, and then the names of the rest."""
        unsettled = [c for c in columns if c.has_own_problem]
        rest = ", ".join(repr(column.name) for column in unsettled[_MAX_PROBLEMS:])
        shown = [str(column.problem) for column in unsettled[:_MAX_PROBLEMS]]
        return shown + ([f"These columns have a `problem` too: {rest}."] if rest else [])

    @cached_property
    def suspicion(self) -> Suspicion | None:
        """Of the whole table, so that one answer serves every job."""
        return find_suspicion(self.cells, self.columns, list(self.questions))

    def with_questions(self, questions: Sequence[Question], readings: Iterable[Reading]) -> "Table":
        """Derives cells as another table's questions did, and reads them with its `readings`."""
        foreign = [
            q for q in questions if q not in self.questions and any(n in self.given for n in q.sources)
        ]
        if not foreign:
            return self
        names = {name for question in foreign for name in question.columns}
        columns = {c.name: c for c in self.columns} | {
            r.name: Column(**dict(r)) for r in readings if r.name in names
        }
        own = [question for question in self.questions if names.isdisjoint(question.columns)]
        return replace(self, columns=list(columns.values()), questions=[*own, *foreign])

    def numbers(self, name: str) -> Array:
        self.require_settled([name])
        return self.column(name).numbers(self.cells[name])

    def texts(self, name: str) -> pl.Series:
        return self.column(name).texts(self.cells[name])

    def ids(self, name: str | None) -> pl.Series:
        """Ids as typed, whatever the column's type; row numbers from 1 if there is no id column."""
        if name is not None:
            cells = self.cells[self.column(name).name]
            typed = as_typed(cells).alias("id")
            return typed if cells.dtype.is_numeric() else typed.str.strip_chars().replace("", None)
        numbers = (
            pl.int_range(1, self.n_rows + 1, eager=True) if self.row_numbers is None else self.row_numbers
        )
        return numbers.cast(pl.String).alias("id")


def as_typed(cells: pl.Series) -> pl.Series:
    """Cells as text. SPSS and pandas keep whole numbers as floats, but nobody typed 7.0."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)
