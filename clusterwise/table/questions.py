"""Columns that were asked together, and the cells that only make sense together."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, Literal

import polars as pl

from clusterwise.table.cells import BLANKS, key, spelled
from clusterwise.table.reading import by_distinct
from clusterwise.types import Record

QuestionKind = Literal["battery", "multiple", "ranking"]

TICKS = ["Not ticked", "Ticked"]
"""The levels of a tick box, coded 0 and 1."""

_PRINTED_LIST = re.compile(r"""\[(?:["'](.*)["'])?\]""")


class Question(Record):
    """Its name stands for its columns wherever a spec lists columns."""

    name: str
    label: str | None = None
    kind: QuestionKind
    """`battery` is items on one scale, and `multiple` is tick boxes."""
    columns: list[str]
    is_single_choice: bool = False
    """Boxes of which nobody ticked two: one answer, spread over a column for each choice."""
    blank_is_unticked: bool = False
    """An empty box counts as not ticked if the respondent ticked another. With no tick, nothing was answered."""
    choices: list[str] | None = None
    """The choice behind each column, where the file lists them in one cell under the question's name."""
    separator: str | None = None
    """What stands between the choices in that cell."""

    @property
    def derives_cells(self) -> bool:
        return self.blank_is_unticked or self.choices is not None

    @property
    def sources(self) -> list[str]:
        """The columns as the file has them."""
        return self.columns if self.choices is None else [self.name]

    def derived(self, cells: pl.DataFrame) -> list[pl.Series]:
        """The question's columns, if `cells` holds its sources and they are not all there is to read."""
        if not self.derives_cells or all(
            cells.get_column(name, default=None) is None for name in self.sources
        ):
            return []
        if self.choices is not None:
            lists = cells[self.name]
            distinct = lists.drop_nulls().unique()
            values = pl.DataFrame(
                [self._values(cell) for cell in distinct], dict.fromkeys(self.columns, pl.Int16), orient="row"
            )
            places = by_distinct(lists, {cell: at for at, cell in enumerate(distinct)}.get, pl.UInt32)
            return [column.gather(places) for column in values]
        nothing = pl.repeat(None, cells.height, dtype=pl.String, eager=True)
        boxes = [cells.get_column(name, default=nothing).alias(name) for name in self.columns]
        blanks = [
            by_distinct(box, lambda cell, name=box.name: _is_blank(cell, name), pl.Boolean, True)  # type: ignore[misc]
            for box in boxes
        ]
        answered = ~pl.DataFrame(blanks).select(pl.all_horizontal(pl.all())).to_series()
        return [
            box.zip_with(~(blank & answered), pl.Series([0]).cast(box.dtype))
            for box, blank in zip(boxes, blanks, strict=True)
        ]

    def derived_record(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """`derived` for one respondent."""
        if self.choices is not None and self.name in record:
            return dict(zip(self.columns, self._values(record[self.name]), strict=True))
        blank = [name for name in self.columns if _is_blank(record.get(name), name)]
        # Whoever says that one box is not ticked has not yet spoken of those that they leave out.
        is_explicit = any(key(record.get(name)) in ("0", key(TICKS[0])) for name in self.columns)
        is_answered = len(blank) < len(self.columns) and not is_explicit
        return dict.fromkeys(blank, 0) if self.blank_is_unticked and is_answered else {}

    def _values(self, cell: Any) -> list[int | None]:
        """Each choice's tick or rank. What is no known choice is somebody's own words under "Other"."""
        text = as_one_line(cell)
        chosen = list(self._chosen(split_choices(text, self.separator or ";")))
        if not chosen and key(text) in BLANKS:
            return [None] * len(self.columns)
        if self.kind == "ranking":
            return [
                chosen.index(place) + 1 if place in chosen else None for place in range(len(self.columns))
            ]
        return [int(place in chosen) for place in range(len(self.columns))]

    def _chosen(self, parts: list[str]) -> Iterable[int]:
        """A choice may itself hold the separator, so the longest run of parts that is one comes first."""
        keys, start = tuple(map(key, parts)), 0
        longest = max(map(len, self._places), default=1)
        while start < len(keys):
            ends = range(min(len(keys), start + longest), start, -1)
            end = next((end for end in ends if keys[start:end] in self._places), None)
            if end is not None:
                yield self._places[keys[start:end]]
            start = end or start + 1

    @cached_property
    def _places(self) -> dict[tuple[str, ...], int]:
        return {
            tuple(map(key, split_choices(choice, self.separator or ";"))): place
            for place, choice in enumerate(self.choices or [])
        }


def _is_blank(cell: Any, name: str) -> bool:
    """A box called `N/A` holds just that when it is ticked."""
    word = key(cell)
    return word in BLANKS and not (word and key(name).rstrip("]").endswith(word) and len(word) > 2)


def as_one_line(cell: Any) -> str:
    """Choices with semicolons between them, if they came as a list, on lines of their own or as `["a", "b"]`."""
    if isinstance(cell, str) and (listed := _PRINTED_LIST.fullmatch(cell.strip())):
        cell = re.split(r"""["'], ?["']""", listed[1] or "")
    choices = cell if isinstance(cell, list) else cell.splitlines() if isinstance(cell, str) else [cell]
    return "; ".join(filter(None, map(spelled, choices)))


def split_choices(text: str, separator: str) -> list[str]:
    """Posted lists are joined by semicolons, so those always set choices apart. Brackets keep theirs."""
    parts = re.findall(rf"(?:\([^()]{{0,200}}\)|[^;{re.escape(separator)}])+", text)
    return [part.strip() for part in parts if part.strip()]


def deriving(questions: Iterable[Question], columns: Iterable[str]) -> list[Question]:
    """The questions that derive the cells of any of these columns."""
    names = set(columns)
    return [q for q in questions if q.derives_cells and not names.isdisjoint(q.columns)]


def with_derived_cells(cells: pl.DataFrame, questions: Collection[Question]) -> pl.DataFrame:
    derived = [column for question in questions for column in question.derived(cells)]
    return cells.with_columns(derived) if derived else cells
