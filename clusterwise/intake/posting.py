"""What is needed to take posted rows without reading the dataset: its key, its readings and an index."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, get_args

import numpy as np
import polars as pl

from clusterwise.errors import InputError
from clusterwise.intake import dates, roles
from clusterwise.intake.describe import find_purposes
from clusterwise.intake.options import DateOrder, Declared, TableOptions
from clusterwise.intake.records import Cells, as_text
from clusterwise.intake.snapshot import Snapshot, positions_of, with_entries
from clusterwise.table.cells import fold, iso, numeral, parse_instant, parse_number, spelled
from clusterwise.table.table import Column, Reading, Table, as_typed
from clusterwise.types import Record

_PAGE = np.dtype([("key", "S16"), ("position", "<i4")])
_KEYS_PER_PAGE = 512
SEVERAL = -1


@dataclass(frozen=True)
class Post:
    records: list[Cells]
    may_overwrite: bool = True
    platform_id: str | None = None
    """The column in which a platform's hook put its own id. Such rows are kept even if a cell cannot be read,
    as the platform would never send a corrected one."""

    @property
    def may_rekey(self) -> bool:
        return self.may_overwrite and self.platform_id is None


class Ledger(Record):
    format: Literal[1] = 1
    version: int
    """The index holds the keys of this version."""
    n_erased: int
    names: list[str]
    id: str | None
    time: str | None
    readings: dict[str, Reading]
    columns: dict[str, Column] = {}
    """What a posted cell means, for scoring it."""
    shared: TableOptions = TableOptions()
    """What holds for columns that are still to come."""
    has_times: bool = True
    """False if there was no time yet to show how times are read."""

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {fold(name): name for name in self.names} | {name: name for name in self.names}

    def named(self, record: Cells) -> Cells:
        """The record under the dataset's own spelling of each column name."""
        cells = {
            self._spellings.get(n) or self._spellings.get(fold(n), n): cell for n, cell in record.items()
        }
        if len(cells) < len(record):
            raise InputError("A row names one column twice, in different letter case.", "rows")
        return cells

    def new_names(self, post: Post) -> list[str]:
        names = dict.fromkeys(name for record in post.records for name in record)
        return [name for name in names if fold(name) not in self._spellings]

    def suits(self, post: Post) -> bool:
        """False if the rows may bring the id or time that the dataset lacks."""
        found = roles.find_purposes(self.new_names(post), lambda *_: True)
        needs_id = self.id is None and ("id" in found or post.platform_id is not None)
        return not (needs_id or (self.time is None and "time" in found))

    def checked(self, record: Cells, number: int, post: Post) -> Cells:
        cells = self.named(record)
        if self.id and post.platform_id and not spelled(cells.get(self.id)):
            cells[self.id] = record[post.platform_id]
        for name in (self.id, self.time) if self.id and not post.platform_id else ():
            if name and not spelled(cells.get(name)):
                raise InputError(
                    f"Row {number} has no {name!r}, which is part of this dataset's key.", "rows"
                )
        for name, cell in cells.items():
            if reading := self.readings.get(name):
                if reading.type != "category" and not post.platform_id:
                    try:
                        reading.number(cell)
                    except InputError as error:
                        raise InputError(
                            f"Row {number}: {error.message} Nothing was stored.", "rows"
                        ) from None
                if reading.decimal == "," and isinstance(cell, float):
                    cells[name] = numeral(cell).replace(".", ",")
        return cells

    def columns_of(self, post: Post) -> dict[str, Column]:
        """By the names that the rows use."""
        columns = {}
        for given in {name for record in post.records for name in record}:
            name = self._spellings.get(given) or self._spellings.get(fold(given), given)
            columns[given] = self.columns.get(name) or Column(
                name=name,
                type="number" if self.shared.decimal else "category",
                decimal=self.shared.decimal or ".",
                missing_values=[] if name in (self.id, self.time) else self.shared.missing_values or [],
                valid_values=self.shared.valid_values or [],
            )
        return columns

    def time_text(self, cell: Any) -> str:
        reading = self.readings.get(self.time or "")
        text = (reading or _ANY_TIME).text(cell) or ""
        return fold(text if reading or self.has_times else self._usual_time(text))

    def _usual_time(self, text: str) -> str:
        """One spelling for a number or a date, as the column will have once it is typed."""
        if (value := parse_number(text, self.shared.decimal or ".")) is not None:
            return numeral(value)
        if not dates.looks_like_date(text):
            return text
        orders = [self.shared.date_order] if self.shared.date_order else get_args(DateOrder)
        instants = {parse_instant(text, dates.find_formats([text], order)[0]) for order in orders}
        known = [instant for instant in instants if instant is not None]
        return iso(known[0]) if len(known) == 1 else text

    def key(self, cells: Cells) -> bytes | None:
        if self.id is None:
            return None
        return _digest((as_text(cells[self.id]) or "").strip(), self.time_text(cells.get(self.time or "")))


_ANY_TIME = Reading(name="time", type="category")


def _digest(respondent: str, time: str) -> bytes:
    """Ends in a byte that is not zero, as NumPy would drop that."""
    return (
        hashlib.blake2b(f"{len(respondent)}:{respondent}{time}".encode(), digest_size=15).digest() + b"\x01"
    )


@dataclass(frozen=True)
class Index:
    ledger: Ledger
    declared: str
    """With the key and the readings pinned, so that later rows cannot change them."""
    pages: list[tuple[bytes, bytes]]


def build_index(snapshot: Snapshot, post: Post) -> Index:
    """Reads the whole dataset, once: before the first post, and again after a correction or an erasure."""
    table, declared = snapshot.table(), Declared.model_validate_json(snapshot.declared)
    checked = [c for c in table.columns if c.type in ("number", "ordinal", "datetime") or c.codes]
    awaited = [name for name in (declared.table.id, declared.table.time) if name and name not in table.cells]
    ledger = Ledger(
        version=snapshot.version,
        n_erased=len(snapshot.erased),
        names=[*table.cells.columns, *awaited],
        id=None,
        time=None,
        readings={c.name: c.reading() for c in checked if c.role != "id"},
        columns={c.name: _for_scoring(c, table.cells[c.name], declared) for c in table.columns},
        shared=declared.table,
    )
    pinned = _key_columns(table, declared, [ledger.named(record) for record in post.records], post)
    ledger.id, ledger.time = pinned["id"] or None, pinned["time"] or None
    ledger.has_times = any(c.name == ledger.time and c.n_valid for c in table.columns)
    declared.table = declared.table.model_copy(update=pinned)
    declared.settled = {c.name: c.reading() for c in checked if _worth_settling(c, declared)}
    return Index(ledger, declared.model_dump_json(), _pages(table, ledger, snapshot.erased))


def _for_scoring(column: Column, cells: pl.Series, declared: Declared) -> Column:
    """Leaves open what the cells so far do not show: there a declaration counts, or else the model's reading."""
    kept = Column(**dict(column.reading()), suspect_codes=column.suspect_codes)
    if column.codes or column.aliases or column.decimal != "." or column.type == "datetime":
        return kept
    if column.type == "number" and as_typed(cells).str.contains(".", literal=True).any():
        return kept
    options = declared.columns.get(column.name)
    mark = (options.decimal if options else None) or declared.table.decimal
    if mark and (column.type == "number" or not column.n_valid):
        return kept.model_copy(update={"type": "number", "decimal": mark})
    return kept.model_copy(update={"type": "category", "levels": None})


def _worth_settling(column: Column, declared: Declared) -> bool:
    options = declared.columns.get(column.name)
    is_declared = options is not None and bool(options.type or options.levels)
    return not column.problem and not is_declared and (bool(column.codes) or column.decimal == ",")


def _key_columns(table: Table, declared: Declared, records: list[Cells], post: Post) -> dict[str, str | None]:
    """The id and the time. Empty means that there is none, whatever columns come later."""
    together = with_entries(table.cells, list(enumerate(records, start=table.n_rows)))
    found = find_purposes(together, declared)
    id_name = declared.table.id or table.usual("id")
    time_name = declared.table.time or table.usual("time")
    if post.may_rekey or (table.n_rows == 0 and not post.platform_id):
        return {
            "id": id_name or found.get("id", declared.table.id),
            "time": time_name or found.get("time", declared.table.time),
        }
    # A survey's question that happens to be called "date" must not split or merge its respondents.
    return {
        "id": id_name or post.platform_id or "",
        "time": (time_name if id_name else declared.table.time) or "",
    }


def _pages(table: Table, ledger: Ledger, erased: list[int]) -> list[tuple[bytes, bytes]]:
    if ledger.id is None or ledger.id not in table.cells or not table.n_rows:
        return []
    times = (
        table.cells[ledger.time].to_list()
        if ledger.time and ledger.time in table.cells
        else [None] * table.n_rows
    )
    texts = {cell: ledger.time_text(cell) for cell in set(times)}
    digests = [
        _digest(id or "", texts[time]) for id, time in zip(table.ids(ledger.id).to_list(), times, strict=True)
    ]
    rows = pl.DataFrame({"key": digests, "position": positions_of(table.n_rows, erased)})
    position = pl.when(pl.len() == 1).then(pl.col("position").first()).otherwise(SEVERAL)
    rows = rows.group_by("key").agg(position.alias("position")).sort("key")
    entries = np.empty(rows.height, _PAGE)
    entries["key"], entries["position"] = rows["key"].to_list(), rows["position"].to_numpy()
    starts = range(0, len(entries), _KEYS_PER_PAGE)
    return [(bytes(entries["key"][at]), entries[at : at + _KEYS_PER_PAGE].tobytes()) for at in starts]


def find_in_page(page: bytes, key: bytes) -> int | None:
    """The position of the row with that key; `SEVERAL` if more than one has it."""
    entries = np.frombuffer(page, _PAGE)
    found = entries["position"][entries["key"] == key]
    return int(found[0]) if len(found) else None
