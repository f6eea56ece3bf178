"""What the caller and the file's format say about the cells, and how much may be read."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from clusterwise.errors import LimitError
from clusterwise.table.cells import key, spelled
from clusterwise.table.questions import QuestionKind
from clusterwise.table.table import ColumnType, Reading, Role, Table
from clusterwise.types import Options, Record

BYTES_PER_CELL = 16

DateOrder = Literal["dmy", "mdy"]


def _words(value: Any) -> Any:
    return [spelled(item) for item in value] if isinstance(value, list | tuple) else value


def _listed(value: Any) -> Any:
    return (
        [word.strip() for word in value.split(",") if word.strip()]
        if isinstance(value, str)
        else _words(value)
    )


Words = Annotated[
    list[str], Field(max_length=1000), BeforeValidator(_words, json_schema_input_type=list[str | float])
]
Values = Annotated[
    list[str], Field(max_length=1000), BeforeValidator(_listed, json_schema_input_type=list[str | float])
]


@dataclass(frozen=True)
class ReadLimits:
    max_bytes: int = 512 * 2**20
    max_rows: int = 10_000_000
    max_columns: int = 5000
    max_json_depth: int = 32
    memory_bytes: int = 4 * 2**30

    def check_bytes(self, size: int) -> None:
        if size > self.max_bytes:
            raise LimitError(f"The data is past the upload size limit of {self.max_bytes:,} bytes, unpacked.")

    def check_shape(self, n_rows: int, n_columns: int) -> None:
        if n_columns > self.max_columns:
            raise LimitError(f"The data is past the limit of {self.max_columns:,} columns.")
        if n_rows > self.max_rows:
            raise LimitError(f"The data is past the limit of {self.max_rows:,} rows.")
        if n_rows * n_columns * BYTES_PER_CELL > self.memory_bytes:
            raise LimitError(
                f"{n_rows:,} rows of {n_columns:,} columns are past the limit of "
                f"{self.memory_bytes // BYTES_PER_CELL:,} cells, which the memory limit sets."
            )


class CellOptions(Options):
    """How to read cells: for one column, or for all."""

    missing_values: Values | None = None
    """Codes and words that mean "no answer", such as `-99,-1`."""
    valid_values: Values | None = None
    """Values that look like non-answers, but are real answers."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where numbers like 1,234 leave it open."""
    date_order: DateOrder | None = None
    """Day or month first, where dates like 01/02/2024 leave it open."""


class TableOptions(CellOptions):
    id: str | None = None
    """The column that identifies a respondent. By default it is found by its name; empty for none."""
    time: str | None = None
    """The column that tells one respondent's rows apart. By default it is found by its name; empty for none."""

    def require_columns(self, table: Table) -> None:
        """A table with no rows may get them later."""
        for option, name in (("id", self.id), ("time", self.time)):
            if name and table.n_rows:
                table.column(name, option)


class ReadOptions(TableOptions):
    sheet: str | None = None
    """A workbook's sheet, by name or by number from 1; or the file to read from a zip archive."""
    encoding: str | None = None
    """Of a text, SPSS or Stata file, such as `cp1252`."""
    separator: str | None = Field(None, pattern=r"^([\t -!#-/:-@\[-`{-~]|tab)$")
    """One character, or `tab`."""
    header_row: int | None = Field(None, ge=0, le=1000)
    """The row that holds the column names, from 1; 0 if there is none."""


class ColumnOptions(CellOptions):
    """A correction of one column. What is left out stays as it is; null goes back to what was detected."""

    type: ColumnType | None = None
    role: Role | None = None
    label: str | None = None
    levels: Words | None = Field(None, min_length=1)
    """The answers from lowest to highest. This makes the column an ordinal, unless `type` says otherwise."""
    codes: list[float] | None = None
    """The number behind each level; by default 1, 2, 3 and so on."""

    @model_validator(mode="after")
    def _levels_are_distinct_and_coded(self) -> Self:
        levels = self.levels or []
        if len({key(level) for level in levels} - {""}) < len(levels):
            raise ValueError("levels must differ from each other, and none may be empty")
        if self.codes is not None and len(self.codes) != len(levels):
            raise ValueError("codes must hold one number for each of levels")
        return self


class QuestionOptions(Options):
    """Makes a question, or changes one. What is left out stays as it is."""

    label: str | None = None
    kind: QuestionKind | None = None
    """By default `battery`."""
    columns: Words = []
    """An empty list takes the question apart. The question's own name alone splits the choices in that column."""


class FileFacts(Record):
    """What a file's format or layout says about one column."""

    label: str | None = None
    role: Role | None = None
    value_labels: dict[str, str] = {}
    missing_values: list[str] = []
    missing_ranges: list[tuple[float, float]] = []
    levels: list[str] | None = None
    """An order that the file itself gives."""
    measure: Literal["nominal", "ordinal", "scale"] | None = None
    """As SPSS declares it."""


class Declared(Record):
    """All that is known apart from the cells. The columns are a function of the cells and this."""

    format: Literal[1, 2] = 2
    notes: list[str] = []
    """How the file was read."""
    layout: Literal["plain", "qualtrics", "surveymonkey"] = "plain"
    sheet: str | None = None
    sheets: list[str] = []
    """Those of a workbook, of which `sheet` was read."""
    dots_may_group: bool = False
    """Whether the file may come from a place where 1.234 is a thousand and more."""
    facts: dict[str, FileFacts] = {}
    table: TableOptions = TableOptions()
    columns: dict[str, ColumnOptions] = {}
    questions: dict[str, QuestionOptions] = {}
    """One with no kind was taken apart, and keeps its columns out of others."""
    settled: dict[str, Reading] = {}
    """Readings that posted rows were checked against. They hold for as long as they can read every cell."""

    @property
    def reads_columns_alone(self) -> bool:
        """A dataset from before there were questions keeps the reading that its jobs and models used."""
        return self.format == 1

    def of(self, name: str) -> ColumnOptions:
        return self.columns.get(name) or _NO_OPTIONS

    def fact(self, name: str) -> FileFacts:
        return self.facts.get(name) or _NO_FACTS


_NO_OPTIONS, _NO_FACTS = ColumnOptions(), FileFacts()


@dataclass
class RawTable:
    """A file's cells under their column names, not yet typed."""

    cells: pl.DataFrame
    declared: Declared = field(default_factory=Declared)
    notes: list[str] = field(default_factory=list)
