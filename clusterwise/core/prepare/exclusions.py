"""Which rows take part and with what weight, and why each of the others does not."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from clusterwise.core.prepare.mends import UNWEIGHTED
from clusterwise.core.prepare.options import Cell, Condition, DataOptions
from clusterwise.errors import InputError, Mend, MendAction, set_option
from clusterwise.table.table import Table
from clusterwise.types import Array

MAX_COUNTED_ROWS = 2_000_000


@dataclass
class Rows:
    weights: Array
    """(n_rows,) as given; ones where there are none."""
    reason_of_row: Array
    """(n_rows,) 0 for a row in use, else 1 + its place in `reasons`."""
    reasons: list[str] = field(default_factory=list)
    frequencies: Array | None = None
    """(n_rows,) how many identical rows each stands for."""

    @property
    def kept(self) -> Array:
        return self.reason_of_row == 0

    def exclude(self, rows: Array, reason: str) -> None:
        """A row keeps the first reason that it is given."""
        newly = rows & self.kept
        if newly.any():
            self.reasons.append(reason)
            self.reason_of_row[newly] = len(self.reasons)

    def excluded(self) -> pl.Series:
        return pl.Series("excluded", [None, *self.reasons], pl.String)[self.reason_of_row.astype(np.uint32)]

    def counts(self) -> dict[str, int]:
        return dict(zip(self.reasons, np.bincount(self.reason_of_row)[1:].tolist(), strict=True))

    def decisions(self) -> list[str]:
        return [f"Left out {counted(count, 'row')}: {reason}." for reason, count in self.counts().items()]

    def require_some(self, mend: Mend | None = None) -> None:
        if not self.kept.any():
            message = " ".join(["No row is left to cluster.", *self.decisions()])
            raise InputError(message, "data", mend)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def row_numbers(rows: Array) -> str:
    """Names the first few rows of a mask, counting from 1."""
    found = np.flatnonzero(rows) + 1
    more = f" and {len(found) - 5:,} more" if len(found) > 5 else ""
    return f"row{'s' if len(found) > 1 else ''} {', '.join(map(str, found[:5]))}{more}"


def select_rows(table: Table, data: DataOptions) -> Rows:
    rows = Rows(np.ones(table.n_rows), np.zeros(table.n_rows, np.uint8))
    if data.where:
        passing = [_passes(table, name, wanted) for name, wanted in data.where.items()]
        rows.exclude(~np.logical_and.reduce(passing), "filtered out by where")
        rows.require_some(
            Mend("No row passes the filter.", [set_option("Remove the filter", "data.where", None)])
        )
    if data.weight:
        rows.weights = _weights(table, data.weight, rows.kept)
        rows.exclude(np.isnan(rows.weights), "no weight")
        rows.exclude(rows.weights == 0, "weight of 0")
    if data.frequency:
        counts = _frequencies(table, data.frequency, rows.kept)
        rows.exclude(np.isnan(counts), "no frequency")
        rows.exclude(counts == 0, "frequency of 0")
        rows.frequencies = np.where(rows.kept, counts, 0).astype(np.int64)
    rows.require_some()
    return rows


def _frequencies(table: Table, name: str, kept: Array) -> Array:
    if table.column(name, "data.frequency").type != "number":
        raise InputError(f"The frequency column {name!r} must hold numbers.", "data.frequency")
    counts = table.numbers(name)
    if (bad := kept & ((counts < 0) | (np.abs(counts - counts.round()) > 0))).any():
        cause = f"The frequency {name!r} is negative or not whole in {row_numbers(bad)}."
        actions = [
            MendAction("Use it as survey weights", "spec", {"data": {"frequency": None, "weight": name}}),
            set_option("Count each row once", "data.frequency", None),
        ]
        raise InputError(
            f"{cause} For sampling weights, use data.weight.", "data.frequency", Mend(cause, actions)
        )
    if (total := np.nansum(counts[kept])) > MAX_COUNTED_ROWS:
        raise InputError(
            f"{name!r} counts {total:,.0f} rows, and the limit is {MAX_COUNTED_ROWS:,}. As data.weight it gives the "
            "same estimates.",
            "data.frequency",
        )
    return counts


def _weights(table: Table, name: str, kept: Array) -> Array:
    if table.column(name, "data.weight").type != "number":
        raise InputError(
            f"The weight column {name!r} must hold numbers.",
            "data.weight",
            Mend(f"{name!r} holds no weights, as it is not numbers.", [UNWEIGHTED]),
        )
    weights = table.numbers(name)
    if (bad := kept & ((weights < 0) | np.isinf(weights))).any():
        raise InputError(
            f"The weight {name!r} is negative or infinite in {row_numbers(bad)}. Weights must be 0 or more.",
            "data.weight",
            Mend(f"The weight {name!r} is negative or infinite in {row_numbers(bad)}.", [UNWEIGHTED]),
        )
    return weights


def _passes(table: Table, name: str, wanted: Cell | list[Cell] | Condition) -> Array:
    if not isinstance(wanted, Condition):
        wanted = Condition.model_validate({"in": wanted if isinstance(wanted, list) else [wanted]})
    column = table.column(name, "data.where")
    has_bounds = wanted.min is not None or wanted.max is not None
    if column.type in ("number", "ordinal", "datetime") and column.role != "id":
        values, read = pl.Series(table.numbers(name), nan_to_null=True), column.number
    elif has_bounds:
        raise InputError(
            f"min and max need numbers, ordinals or dates, and {name!r} is a {column.type}.", "data.where"
        )
    else:
        values, read = table.texts(name), column.text  # type: ignore[assignment]
    passes = values.is_not_null()
    if wanted.is_in is not None:
        passes &= values.is_in(pl.Series(map(read, wanted.is_in), dtype=values.dtype).implode())
    if wanted.not_in is not None:
        passes &= ~values.is_in(pl.Series(map(read, wanted.not_in), dtype=values.dtype).implode())
    if wanted.min is not None:
        passes &= values >= column.number(wanted.min)
    if wanted.max is not None:
        passes &= values <= column.number(wanted.max)
    return passes.fill_null(False).to_numpy()
