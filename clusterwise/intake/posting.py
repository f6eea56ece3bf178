"""What is needed to take posted rows without reading the dataset: its key, and how its columns are read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from clusterwise.errors import InputError
from clusterwise.intake import dates
from clusterwise.intake.key_pages import shortened
from clusterwise.intake.options import DateOrder, TableOptions
from clusterwise.intake.platforms import RESPONSE_ID
from clusterwise.intake.records import Cells, as_text
from clusterwise.table.cells import fold, iso, numeral, parse_instant, parse_number, spelled
from clusterwise.table.table import Column, Reading
from clusterwise.types import Record

# `spelled` leaves this character in no time, so a key splits in one way only.
KEY_SEPARATOR = "\x1f"


@dataclass(frozen=True)
class Post:
    records: list[Cells]
    is_public: bool = False
    """Sent with a publishable key, which anyone may hold."""
    is_hook: bool = False
    """One platform's response. It is kept whatever it holds, as no corrected one would follow."""


class Ledger(Record):
    version: int
    """The pages of keys, and the segments, hold all up to this version."""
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
    chosen: list[str] = []
    """The columns that the owner uploaded or gave a role, and so chose to leave out of the key."""

    @cached_property
    def _spellings(self) -> dict[str, str]:
        return {fold(name): name for name in self.names} | {name: name for name in self.names}

    def spelling(self, name: str) -> str:
        """The dataset's own spelling of a column name."""
        return self._spellings.get(name) or self._spellings.get(fold(name), name)

    def checked(self, record: Cells, number: int, post: Post) -> Cells:
        """The record as it is stored."""
        cells = {self.spelling(name): cell for name, cell in record.items()}
        if len(cells) < len(record):
            if not post.is_hook:
                raise InputError("A row names one column twice, in different letter case.", "rows")
            cells = dict(record)
        for name in (self.id, self.time) if self.id and not post.is_hook else ():
            if name and not spelled(cells.get(name)):
                raise InputError(
                    f"Row {number} has no {name!r}, which is part of this dataset's key.", "rows"
                )
        for name, cell in cells.items():
            if reading := self.readings.get(name):
                if reading.type != "category" and not post.is_hook:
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
            name = self.spelling(given)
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

    def key(self, cells: Cells) -> str | None:
        """None if the dataset or the row has no id."""
        if not (respondent := id_text(cells.get(self.id or ""))):
            return None
        return shortened(respondent + KEY_SEPARATOR + self.time_text(cells.get(self.time or "")))

    @property
    def is_keyed_by_response(self) -> bool:
        return self.id == self.spelling(RESPONSE_ID) and self.time is None

    def response_key(self, cells: Cells) -> str | None:
        """What finds the row of a platform's response, whatever the dataset's key."""
        if self.is_keyed_by_response:
            return self.key(cells)
        response = id_text(cells.get(self.spelling(RESPONSE_ID)))
        return shortened(KEY_SEPARATOR + response) if response else None


_ANY_TIME = Reading(name="time", type="category")


def id_text(cell: Any) -> str:
    return (as_text(cell) or "").strip()
