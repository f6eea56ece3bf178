"""What all stored models share: they score posted rows, or a dataset."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import polars as pl
from pydantic import Field

from clusterwise.core.methods.base import Label
from clusterwise.core.panel.stacking import Stacking
from clusterwise.core.prepare.variables import Cells
from clusterwise.errors import InputError
from clusterwise.table.cells import spelled
from clusterwise.table.table import Column, Table
from clusterwise.types import Figure, Options, Record, Stage

Records = Sequence[Mapping[str, Any]]


class Assignment(Record):
    """The outcome for one row: a state, or the reason for none."""

    state: str | None = None
    probabilities: dict[str, float] = {}
    """A method without probabilities gives a complete row 1 for its state. For a partial row they are the chances
    of each state once everything is answered."""
    distance: Figure = None
    """To the state's centre, as the method measures it."""
    far: bool | None = None
    """Farther from it than 99% of the fitted rows are from theirs."""
    missing: list[str] = []
    """Variables that had no value."""
    mistyped: dict[str, str] = {}
    """Names that the model does not read, each with the much alike one that the row lacks."""
    next_question: str | None = None
    """On request: of the columns that the row does not name, the one whose answer would tell most."""
    error: str | None = None


class ScoringModel(Options):
    format: Literal[1] = 1
    kind: str
    method: str
    labels: list[Label] = Field(min_length=1)
    stacking: Stacking | None = Field(None, exclude_if=lambda stacking: stacking is None)
    """Where the data were wide. Such a row gets the outcome of the last time that it has answers for."""

    @abstractmethod
    def renamed(self, stage: Stage, labels: list[str]) -> Self: ...

    @abstractmethod
    def _assign(self, rows: Records, columns: Mapping[str, Column]) -> Sequence[Assignment]: ...

    @abstractmethod
    def _score(self, table: Table) -> pl.DataFrame: ...

    def _next_questions(self, rows: Records) -> list[str | None]:
        raise InputError(
            "This model cannot choose a question. That takes a model of states that judges each row alone, and "
            "that holds a summary of its data, which known centres and models of an earlier release lack.",
            "next_question",
        )

    def assign(
        self, rows: Records, columns: Mapping[str, Column] | None = None, next_question: bool = False
    ) -> list[Assignment]:
        """`columns` is how the rows' dataset reads them, if they belong to one."""
        if next_question and rows:
            pairs = zip(self._next_questions(rows), self.assign(rows, columns), strict=True)
            return [outcome.model_copy(update={"next_question": name}) for name, outcome in pairs]
        columns, stacking = columns or {}, self.stacking
        if not stacking or not any(map(stacking.applies_to, rows)):
            return list(self._assign(rows, columns)) if rows else []
        made = {stacking.id, stacking.time, *(variable.stacked.name for variable in stacking.variables)}
        records = stacking.records(rows, columns)
        long = self._assign(records, {name: columns[name] for name in columns.keys() - made})
        answered = [any(record[v.stacked.name] is not None for v in stacking.variables) for record in records]
        outcomes = []
        for number, row in enumerate(rows):
            own = [long[i] for i in range(number, len(long), len(rows)) if answered[i]] or [long[number]]
            last = next((outcome for outcome in own if outcome.error), own[-1])
            outcomes.append(
                last.model_copy(update={"id": stacking.id_of(row)}) if hasattr(last, "id") else last
            )
        return outcomes

    def score(self, table: Table) -> pl.DataFrame:
        """One row for each of the table's."""
        if not self.stacking or not self.stacking.applies_to(table.cells.columns) or not table.n_rows:
            return self._score(table)
        long = self.stacking.table(table)
        answers = long.cells.select(variable.stacked.name for variable in self.stacking.variables)
        answered = answers.select(
            pl.any_horizontal(pl.all().is_not_null() & (pl.all().cast(pl.String) != "NaN"))
        )
        scores = self._score(long).with_columns(row=(pl.col("row") - 1) % table.n_rows + 1)
        ranked = scores.sort(answered.to_series(), pl.col("error").is_not_null(), maintain_order=True)
        return ranked.unique("row", keep="last").sort("row")


def row_column(n_rows: int) -> pl.Series:
    return pl.int_range(1, n_rows + 1, eager=True).alias("row")


def record_ids(rows: Records, name: str | None) -> pl.Series:
    return pl.Series("id", [spelled(row.get(name or "id")) or None for row in rows], pl.String)


def error_column(cells: Cells, n_rows: int) -> pl.Series:
    errors, rows = pl.Series("error", dtype=pl.String).clear(n_rows), sorted(cells.faults)
    return errors.scatter(rows, [cells.faults[row] for row in rows]) if rows else errors
