"""Variables: how a dataset's columns, or a new respondent's answers, become numbers in original units."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from clusterwise.errors import InputError
from clusterwise.table.cells import YES, fold, is_non_answer, numeral
from clusterwise.table.questions import Question
from clusterwise.table.reading import once_for_each_cell
from clusterwise.table.restating import restated, restated_column, unexplained_codes
from clusterwise.table.table import Column, Reading, Table
from clusterwise.types import Array, Options

MAX_VALUE = 1e100
"""Past this, squares of sums would not stay finite."""


class Cells(Protocol):
    """Rows to read. A cell that cannot be read gives NaN or -1, and an entry in `faults` for its row."""

    faults: dict[int, str]

    def has(self, name: str, row: int) -> bool: ...

    def derive(self, questions: Sequence[Question], readings: Iterable[Reading]) -> None:
        """Fill in the ticks that these questions derive from the cells as given."""

    def numbers(self, reading: Reading) -> Array: ...

    def positions(self, reading: Reading, categories: Sequence[str], required: bool = True) -> Array:
        """Each cell's place among the categories, or -1. An unknown one is a fault if `required`."""


def blame(cells: Cells, rows: Array, fault: str) -> None:
    """Give the fault to each row of the mask that has none yet."""
    for row in np.flatnonzero(rows).tolist():
        cells.faults.setdefault(row, fault)


def is_numeric(column: Reading) -> bool:
    return column.type in ("number", "ordinal")


def distinct_texts(texts: pl.Series) -> list[str]:
    return texts.drop_nulls().unique().sort().to_list()


def places_of(texts: pl.Series, names: Sequence[str] | pl.Series) -> Array:
    """Each text's place among the names, or -1."""
    return texts.cast(pl.Enum(names), strict=False).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()


def _unknown(name: str, text: str, categories: Sequence[str]) -> str:
    return f"{name!r} is {text!r}, which the model has not seen. It knows: {', '.join(categories[:20])}."


@dataclass
class TableCells:
    """The table's own columns say what the cells mean; the reading that is asked for codes them."""

    table: Table
    faults: dict[int, str] = field(default_factory=dict)

    def has(self, name: str, row: int) -> bool:
        return name in self.table.cells

    def derive(self, questions: Sequence[Question], readings: Iterable[Reading]) -> None:
        self.table = self.table.with_questions(questions, readings)

    def _cells(self, reading: Reading) -> pl.Series:
        own = self.table.column(reading.name)
        if own.is_ambiguous and own.reading() != reading:
            raise InputError(str(own.problem))
        return restated_column(self.table.cells[own.name], own, reading)

    def numbers(self, reading: Reading) -> Array:
        own = self.table.column(reading.name)
        if own.is_ambiguous or unexplained_codes(own, reading):
            self.table.require_settled([own.name])
        cells = self._cells(reading)
        try:
            return reading.numbers(cells)
        except InputError:  # cell by cell, so that only the rows at fault are lost
            return RecordCells(cells.to_frame().to_dicts(), self.faults).numbers(reading)

    def positions(self, reading: Reading, categories: Sequence[str], required: bool = True) -> Array:
        texts = reading.texts(self._cells(reading))
        places = places_of(texts, categories).astype(np.int64)
        unknown = np.flatnonzero((places < 0) & texts.is_not_null().to_numpy() & required)
        for row, text in zip(unknown.tolist(), texts.gather(unknown), strict=True):
            self.faults.setdefault(row, _unknown(reading.name, text, categories))
        return places


@dataclass
class RecordCells:
    records: Sequence[Mapping[str, Any]]
    faults: dict[int, str] = field(default_factory=dict)
    columns: Mapping[str, Column] = field(default_factory=dict)
    """How the records' dataset reads them, if they belong to one."""

    def has(self, name: str, row: int) -> bool:
        return name in self.records[row]

    def derive(self, questions: Sequence[Question], readings: Iterable[Reading]) -> None:
        for question in questions:
            self.records = [{**record, **question.derived_record(record)} for record in self.records]
            self.columns = {name: own for name, own in self.columns.items() if name not in question.columns}

    def _cells(self, reading: Reading) -> list[Any]:
        cells, own = [record.get(reading.name) for record in self.records], self.columns.get(reading.name)
        return (
            list(map(once_for_each_cell(lambda cell: restated(cell, own, reading)), cells)) if own else cells
        )

    def numbers(self, reading: Reading) -> Array:
        numbers, number = np.full(len(self.records), np.nan), once_for_each_cell(reading.number)
        for row, cell in enumerate(self._cells(reading)):
            try:
                numbers[row] = number(cell)
            except InputError as error:
                self.faults.setdefault(row, error.message)
        if own := self.columns.get(reading.name):
            for row in np.flatnonzero(np.isin(numbers, unexplained_codes(own, reading))).tolist():
                self.faults.setdefault(
                    row,
                    f"{own.name!r} holds {numbers[row]:g}, which looks like a non-answer code. List it in the "
                    "column's missing_values or valid_values.",
                )
        return numbers

    def positions(self, reading: Reading, categories: Sequence[str], required: bool = True) -> Array:
        place_of = {category: place for place, category in enumerate(categories)}
        texts = list(map(once_for_each_cell(reading.text), self._cells(reading)))
        for row, text in enumerate(texts):
            if required and text is not None and text not in place_of:
                self.faults.setdefault(row, _unknown(reading.name, text, categories))
        return np.array([place_of.get(text or "", -1) for text in texts], np.int64)


class Item(Options):
    """A column that feeds a variable."""

    column: Reading
    reversed_from: float | None = None
    """A reverse-coded answer is this less the given one."""

    def read(self, cells: Cells) -> Array:
        numbers = cells.numbers(self.column)
        return numbers if self.reversed_from is None else self.reversed_from - numbers


class Variable(Options):
    name: str
    items: list[Item] = Field(min_length=1)
    """One column, or the items that a scale averages."""
    categories: list[str] | None = Field(None, min_length=1)
    """For a categorical variable: its values are places in this list."""
    codes: list[float] | None = None
    """The ascending number behind each category, where numbers are treated as categories."""

    @model_validator(mode="after")
    def _check_categories(self) -> Self:
        if self.categories and len(set(self.categories)) < len(self.categories):
            raise ValueError("categories must differ from each other")
        if self.codes is not None and len(self.codes) != len(self.categories or []):
            raise ValueError("codes needs one number for each category")
        return self

    @property
    def is_nominal(self) -> bool:
        return self.categories is not None and self.codes is None

    def read(self, cells: Cells) -> Array:
        """(n,) values, with NaN for a missing one."""
        if self.categories and self.codes is None:
            places = cells.positions(self.items[0].column, self.categories)
            return np.where(places < 0, np.nan, places)
        numbers = self.items[0].read(cells) if len(self.items) == 1 else self._scale_mean(cells)
        if self.categories is None or self.codes is None:
            return numbers
        places = np.searchsorted(self.codes, numbers).clip(max=len(self.codes) - 1)
        known = np.array(self.codes)[places] == numbers
        for row in np.flatnonzero(~known & ~np.isnan(numbers)).tolist():
            cells.faults.setdefault(row, _unknown(self.name, f"{numbers[row]:g}", self.categories))
        return np.where(known, places, np.nan)

    def _scale_mean(self, cells: Cells) -> Array:
        answers = np.array([item.read(cells) for item in self.items])
        answered = (~np.isnan(answers)).sum(axis=0)
        return np.nansum(answers, axis=0) / np.where(2 * answered >= len(answers), answered, np.nan)


def without_non_answers(column: Column) -> Reading:
    """A category's reading, with `Don't know` and the like as missing."""
    declined = [
        level for level in column.levels or [] if is_non_answer(level) and level not in column.valid_values
    ]
    return column.reading().model_copy(update={"missing_values": [*column.missing_values, *declined]})


def as_two_valued(column: Column) -> Reading | None:
    """A category of two answers as an ordinal of 0 and 1. Yes is 1, and otherwise the later level."""
    reading = without_non_answers(column)
    levels = [level for level in column.levels or [] if reading.text(level) is not None]
    if column.type != "category" or len(levels) != 2:
        return None
    levels.sort(key=lambda level: fold(level) in YES)
    codes = {
        numeral(code): level for code, level in zip(column.codes or [], column.levels or [], strict=False)
    }
    declined = [cell for cell, level in (codes | column.aliases).items() if level not in levels]
    changes = {"type": "ordinal", "levels": levels, "codes": [0.0, 1.0], "aliases": codes | column.aliases}
    return reading.model_copy(update=changes | {"missing_values": reading.missing_values + declined})


def read_variables(variables: Sequence[Variable], cells: Cells) -> Array:
    """(n, d) in original units. Adding 0 turns −0.0 into 0.0, so that equal rows sort together."""
    return np.column_stack([variable.read(cells) for variable in variables]) + 0.0
