"""How the cells of one column become values, one at a time or all at once."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl
from pydantic import model_validator

from clusterwise.errors import InputError
from clusterwise.table import cells as spelling
from clusterwise.table.cells import BLANKS, NON_ANSWERS, SPACES, TRUTHS, DecimalMark
from clusterwise.types import Array, Record

ColumnType = Literal["number", "ordinal", "category", "text", "datetime"]

_SAME_ANSWERS = (("true", "yes", "1"), ("false", "no", "0"))
_ISO_FORMATS = ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"]


class Reading(Record):
    """How the cells of one column become values. Models keep it, to read new respondents the same way."""

    name: str
    type: ColumnType
    levels: list[str] | None = None
    """The words of an ordinal, lowest first, or the categories."""
    codes: list[float] | None = None
    """The number behind each level."""
    aliases: dict[str, str] = {}
    """Other cells that mean a level, such as the codes behind value labels."""
    missing_values: list[str] = []
    missing_ranges: list[tuple[float, float]] = []
    """Numbers from the first to the second of a pair are missing."""
    valid_values: list[str] = []
    """Real answers, though they look like non-answers."""
    decimal: DecimalMark = "."
    """Settles whether 1,234 and 1.234 are near one or near a thousand."""
    date_formats: list[str] = []
    """`strptime` formats, for dates that are not ISO 8601."""

    @model_validator(mode="after")
    def _a_code_for_each_level(self) -> Self:
        if self.codes is not None and len(self.codes) != len(self.levels or []):
            raise ValueError("codes must hold one number for each of levels")
        return self

    def __copy__(self) -> Self:
        # `model_copy` would otherwise carry over the look-ups that were cached for the old fields.
        copy = super().__copy__()
        for name in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[name]
        return copy

    def text(self, cell: Any) -> str | None:
        """One cell as a level or as tidy text; None if it is missing."""
        if self.type == "text":
            text = cell.strip(SPACES) if isinstance(cell, str) else spelling.spelled(cell)
            return None if text.lower() in self._missing_words else text
        if self.type in ("number", "datetime"):
            value = self._value(cell)
            if value is None:
                return spelling.tidy(cell)
            write = spelling.numeral if self.type == "number" else spelling.iso
            return None if math.isnan(value) else write(value)
        key = spelling.key(cell)
        if self._is_missing(key, cell):
            return None
        place = self._place(key, cell)
        return spelling.tidy(cell) if place is None else (self.levels or [])[place]

    def number(self, cell: Any) -> float:
        """One cell as a number, an ordinal's code or a date's seconds; NaN if it is missing."""
        value = self._value(cell)
        if value is None:
            raise InputError(self.complaint(cell))
        return value

    def level(self, cell: Any) -> str | None:
        """The level that a cell names, by its word, its code or an alias."""
        place = self._place(spelling.key(cell), cell)
        return None if place is None else (self.levels or [])[place]

    def complaint(self, cell: Any) -> str:
        """Why `number` cannot read a cell."""
        wanted = "a date" if self.type == "datetime" else "a number"
        if self.codes and self.type != "number":
            wanted = f"one of its levels ({', '.join(self.levels or [])})"
        return f"Column {self.name!r} holds {spelling.spelled(cell)[:80]!r}, which is not {wanted}."

    def texts(self, cells: pl.Series) -> pl.Series:
        """`text` for a whole column."""
        if self.type == "text" and cells.dtype == pl.String:
            texts = cells.str.strip_chars(SPACES)
            return texts.set(texts.str.to_lowercase().is_in(self._missing_words), None)
        return by_distinct(cells, self.text, pl.String)

    def numbers(self, cells: pl.Series) -> Array:
        """`number` for a whole column."""
        values = self.values(cells)
        if values.has_nulls():
            row = int(values.is_null().arg_true()[0])
            raise InputError(f"{self.complaint(cells[row])} See row {row + 1}.")
        return values.to_numpy(writable=True)

    def values(self, cells: pl.Series) -> pl.Series:
        """`numbers`, but null where a cell cannot be read. Only unusual cells are read one by one."""
        values = self._usual_values(cells)
        if values is None:
            return by_distinct(cells, self._value, pl.Float64, math.nan)
        if values.null_count() == cells.null_count():
            return values.fill_null(math.nan) if values.has_nulls() else values
        unusual = values.is_null().arg_true()
        return values.scatter(unusual, by_distinct(cells.gather(unusual), self._value, pl.Float64, math.nan))

    def _usual_values(self, cells: pl.Series) -> pl.Series | None:
        """What Polars can read by itself; null for the other cells."""
        if self.type == "datetime" and not self.missing_values:
            return _usual_instants(cells, self.date_formats)
        if (
            self.codes
            or self.type == "datetime"
            or not (cells.dtype.is_numeric() or cells.dtype == pl.String)
        ):
            return None
        values = plain_numbers(cells, self.decimal).clone()
        for low, high in self._missing_spans:
            values = values.set(values.is_between(low, high), None)
        return values

    def _value(self, cell: Any) -> float | None:
        key = spelling.key(cell)
        if self._is_missing(key, cell):
            return math.nan
        if self.type == "datetime":
            return spelling.parse_instant(cell, _ISO_FORMATS + self.date_formats)
        if self.codes:
            place = self._place(key, cell)
            if place is not None:
                return self.codes[place]
            if self.type != "number":
                return None
        return TRUTHS.get(key, spelling.parse_number(cell, self.decimal))

    def _is_missing(self, key: str, cell: Any) -> bool:
        if key in self._missing_words:
            return True
        if not self._missing_spans or key in self._valid:
            return False
        value = spelling.parse_number(cell, self.decimal)
        return value is not None and any(low <= value <= high for low, high in self._missing_spans)

    def _place(self, key: str, cell: Any) -> int | None:
        if key in self._places or not self.codes:
            return self._places.get(key)
        value = spelling.parse_number(cell, self.decimal)
        return None if value is None else self._places.get(spelling.numeral(value))

    @cached_property
    def _valid(self) -> frozenset[str]:
        return frozenset(map(spelling.key, self.valid_values))

    @cached_property
    def _missing_words(self) -> frozenset[str]:
        usual = BLANKS if self.type in ("category", "text") else BLANKS | NON_ANSWERS
        declared = frozenset(map(spelling.key, self.missing_values))
        return (usual - self._places.keys() | declared) - self._valid | {""}

    @cached_property
    def _missing_spans(self) -> list[tuple[float, float]]:
        codes = (spelling.parse_number(value, "either") for value in self.missing_values)
        return [*self.missing_ranges, *((code, code) for code in codes if code is not None)]

    @cached_property
    def _places(self) -> dict[str, int]:
        """Where each known spelling stands in `levels`. Aliases come first, then levels, then codes."""
        levels = {level: place for place, level in enumerate(self.levels or [])}
        places = {spelling.numeral(code): place for place, code in enumerate(self.codes or [])}
        places |= {spelling.key(level): place for level, place in levels.items()}
        places |= {spelling.key(cell): levels[to] for cell, to in self.aliases.items() if to in levels}
        for same in _SAME_ANSWERS if len(levels) <= 2 else ():
            known = next((places[word] for word in same[:2] if word in places), None)
            if known is not None:
                places = dict.fromkeys(same[:2], known) | places
            elif same[2] in places:
                places.setdefault(same[0], places[same[2]])
        return places


def plain_numbers(cells: pl.Series, decimal: DecimalMark) -> pl.Series:
    """The cells that are numbers in the usual forms, as `parse_number` reads them; null for the rest."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64)
    if decimal == ".":
        values = cells.cast(pl.Float64, strict=False)
        if values.null_count() == cells.null_count():
            return values
    mark = {".": ",", ",": ".", "either": " "}[decimal]
    cell = pl.first().str.strip_chars()
    ungrouped = pl.when(cell.str.contains(spelling.grouping(mark)))
    cell = ungrouped.then(cell.str.replace_all(mark, "", literal=True)).otherwise(cell)
    value = cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return cells.to_frame("cell").select(value).to_series()


def _usual_instants(cells: pl.Series, formats: list[str]) -> pl.Series | None:
    if cells.dtype in (pl.Date, pl.Datetime):
        return cells.dt.epoch("us") / 1e6
    first = cells.drop_nulls().first()
    if cells.dtype != pl.String or not isinstance(first, str):
        return None
    form = next((form for form in [*_ISO_FORMATS, *formats] if spelling.in_format(first, form)), None)
    if form is None or "%d" not in form or any(code in form for code in ("%f", "%z", "%y")):
        return None
    try:
        moments = cells.str.to_datetime(form, strict=False, time_unit="us", time_zone="UTC")
    except pl.exceptions.PolarsError:
        return None
    # Polars takes 24 for the year 24, which Python does not.
    return moments.set(~moments.dt.year().is_between(1000, 9999), None).dt.epoch("us") / 1e6


def once_for_each_cell(read: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`by_distinct` for posted cells. They go by their `repr`, as a list has no hash and true would equal 1."""
    known: dict[str, Any] = {}

    def recall(cell: Any) -> Any:
        if (typed := repr(cell)) not in known:
            known[typed] = read(cell)
        return known[typed]

    return recall


def by_distinct(
    cells: pl.Series, read: Callable[[Any], Any], dtype: type[pl.DataType], empty: Any = None
) -> pl.Series:
    """Read each distinct cell once."""
    distinct = cells.drop_nulls().unique()
    if distinct.is_empty():
        return pl.repeat(empty, len(cells), dtype=dtype, eager=True).alias(cells.name)
    answers = pl.Series([read(cell) for cell in distinct], dtype=dtype)
    return cells.replace_strict(distinct, answers, default=empty, return_dtype=dtype)
