"""A dataset: the cells as they were given, and how to read each column."""

import difflib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import polars as pl

from clusterwise.errors import InputError
from clusterwise.table.cells import numeral
from clusterwise.table.questions import Question, with_derived_cells
from clusterwise.table.reading import ColumnType, Reading, plain_numbers
from clusterwise.types import Array, Figure

__all__ = ["Column", "ColumnType", "Purpose", "Reading", "Role", "Table", "as_typed"]

Role = Literal["id", "answer", "descriptor", "metadata"]
Purpose = Literal["id", "time", "weight"]


class Column(Reading):
    """A column as the preview shows it."""

    label: str | None = None
    role: Role = "answer"
    """A `descriptor`, such as age or region, is profiled by default and clustered only if it is named."""
    purpose: Purpose | None = None
    """Marks the dataset's id, time and weight, which are found by their usual names."""
    suspect_codes: list[float] = []
    """Values that look like non-answer codes. A job cannot use the column until they are explained."""
    problem: str | None = None
    """Why else a job cannot use the column yet, and the mend."""
    n_valid: int = 0
    n_missing: int = 0
    mean: Figure = None

    @property
    def is_ambiguous(self) -> bool:
        """Whether the problem puts the whole column in doubt, and not just the rows that it points to."""
        return self.problem is not None and " See row " not in self.problem

    def reading(self) -> Reading:
        return Reading(**{field: getattr(self, field) for field in Reading.model_fields})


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
        faults = [column.problem for column in columns if column.problem][:5]
        if suspicion := self.suspicion(columns):
            faults.append(suspicion)
        if faults:
            raise InputError(" ".join(faults), field)

    def suspicion(self, columns: Iterable[Column]) -> str | None:
        """Names the suspect codes of these columns, and the mend."""
        suspect = [column for column in columns if column.suspect_codes]
        if not suspect:
            return None
        shown = {column.name: list(map(numeral, column.suspect_codes)) for column in suspect[:8]}
        places = "; ".join(f"{name!r} holds {' and '.join(codes)}" for name, codes in shown.items())
        more = f" (and {len(suspect) - 8} more columns)" if len(suspect) > 8 else ""
        mends = {n: {"missing_values": self.column(n).missing_values + codes} for n, codes in shown.items()}
        codes = sorted({code for column in suspect for code in column.suspect_codes})
        everywhere = (
            ""
            if any(self._answers_with(column, codes) for column in self.columns)
            else f", or give missing_values={','.join(map(numeral, codes))} for the whole dataset"
        )
        return (
            f"Some values look like non-answer codes: column {places}{more}. If they are, PATCH the dataset "
            f"with {json.dumps({'columns': mends}, ensure_ascii=False)}{everywhere}. "
            "If they are real answers, give them as valid_values."
        )

    def _answers_with(self, column: Column, codes: list[float]) -> bool:
        """Whether declaring the codes for the whole dataset would blank ordinary answers of this column."""
        cells = self.cells[column.name]
        ordinary = [c for c in codes if c not in column.suspect_codes and column.text(c) is not None]
        if not ordinary or column.purpose in ("id", "time") or cells.dtype.is_temporal():
            return False
        return plain_numbers(cells, column.decimal).is_in(ordinary).any()

    def numbers(self, name: str) -> Array:
        self.require_settled([name])
        return self.column(name).numbers(self.cells[name])

    def instants(self, name: str) -> Array:
        """A datetime column as seconds since 1970; NaN where it is missing."""
        if self.column(name).type != "datetime":
            raise InputError(f"Column {name!r} does not hold dates.")
        return self.numbers(name)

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
