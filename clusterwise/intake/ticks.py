"""Tick boxes: one column for each box, or all of a respondent's choices in one cell."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from clusterwise.intake.contents import Contents
from clusterwise.intake.levels import Levels
from clusterwise.intake.samples import spread
from clusterwise.table.cells import BLANKS, key, natural_order, parse_number, tidy
from clusterwise.table.questions import TICKS, Question, as_one_line, split_choices
from clusterwise.types import Array

MAX_CHOICES = 60

_UNTICKED = re.compile(
    r"0|-1|-99|false|off|(un|not |non )(selected|checked|ticked|mentioned|quoted)|no to .*"
)
_OWN_WORDS = re.compile(r"text$|specify", re.IGNORECASE)
_MIN_LISTS = 0.05
_MIN_KNOWN = 0.8


@dataclass(frozen=True)
class Box:
    """The cell of a box that was ticked, and of one that was not. None if there is no such cell."""

    ticked: str | None
    unticked: str | None

    def levels(self, name: str, others: Collection["Box"]) -> Levels | None:
        """None for 0 and 1, or false and true, which read well as they are."""
        marks = {key(cell) for box in others for cell in (box.ticked, box.unticked) if cell}
        if any(box.unticked for box in others) and (marks <= {"0", "1"} or marks <= {"false", "true"}):
            return None
        usual = {box.ticked for box in others} - {None}
        # A box that nobody has ticked yet will hold what the others do, or its own choice.
        ticked = self.ticked or (usual.pop() if len(usual) == 1 else name.rpartition("[")[2].rstrip("]"))
        unticked = self.unticked or next((box.unticked for box in others if box.unticked), None)
        aliases = {cell: level for cell, level in zip((unticked, ticked), TICKS, strict=True) if cell}
        return Levels("ordinal", TICKS, [0, 1], aliases)


def box_of(
    name: str, contents: Contents, missing: Collection[str], shared_missing: Collection[str]
) -> Box | None:
    """A code that the whole dataset calls missing may be what stands in a box that was not ticked."""
    if contents.has_dates or _OWN_WORDS.search(name) or contents.cells.head(1000).n_unique() > 8:
        return None
    cells = {key(cell): tidy(cell) for cell in contents.cells.drop_nulls().unique().head(9)}
    marks = {word for word in cells if word not in BLANKS and word not in map(key, missing)}
    if len(marks) > 2:
        marks -= set(map(key, shared_missing))
    unticked = sorted(word for word in marks if _UNTICKED.fullmatch(word))
    ticked = sorted(marks - {*unticked, *map(key, shared_missing)})
    if len(ticked) > 1 or len(unticked) > 1:
        return None
    return Box(cells[ticked[0]] if ticked else None, cells[unticked[0]] if unticked else None)


def are_boxes(boxes: dict[str, Box], cells: pl.DataFrame) -> bool:
    """Whether they are marked in one way, and people tick some and leave others."""
    marks = [box.ticked for box in boxes.values() if box.ticked]
    numbers = [mark for mark in marks if parse_number(mark) is not None]
    # Numbers are a 1 in every box, or the number of each box.
    if len(marks) < 2 or (set(numbers) - {"1"} and len(set(numbers)) < len(marks)):
        return False
    n_ticks = count_ticks({name: box.ticked for name, box in boxes.items() if box.ticked}, cells)
    if not any(box.unticked for box in boxes.values()):
        n_selective = int(((n_ticks > 0) & (n_ticks < len(marks))).sum())
        return len(n_ticks) >= 5 and n_selective >= max(2, 0.05 * int((n_ticks > 0).sum()))
    # The dummies of one category never have two ones in a row.
    return bool((n_ticks > 1).any()) or {box.unticked for box in boxes.values()} != {"0"}


def count_ticks(marks: Mapping[str, str], cells: pl.DataFrame) -> Array:
    """For each of some rows, how many of the columns hold their mark."""
    n_ticks = np.zeros(1, np.int64)
    for name, mark in marks.items():
        some = spread(cells[name])
        ticks = [cell for cell in some.unique() if key(cell) == key(mark)]
        n_ticks = n_ticks + some.is_in(ticks).fill_null(False).to_numpy()
    return n_ticks


def listed_choices(name: str, cells: pl.Series, is_declared: bool = False) -> Question | None:
    """The question whose choices the cells list, such as `Bus, Train`. Its order is a ranking if all list all."""
    if cells.dtype != pl.String:
        return None
    some = spread(cells).drop_nulls()
    counts = Counter[str]()
    for cell, count in Counter(some.to_list()).items():
        if key(text := as_one_line(cell)) not in BLANKS and len(text) < 5000:
            counts[text] += count
    for separator in ";|, ":
        n_marked = sum(count for text, count in counts.items() if separator in text)
        if n_marked < (1 if is_declared else max(2, _MIN_LISTS * counts.total())):
            continue
        if separator == " " and not all(re.fullmatch(r"[a-z0-9_ ]+", text) for text in counts):
            continue
        lists = _rejoined({tuple(split_choices(text, separator)): n for text, n in counts.items()}, separator)
        if choices := _choices(lists, separator, is_declared):
            is_ranking = len(choices) > 2 and all(len(chosen) == len(choices) for chosen in lists)
            return Question(
                name=name,
                kind="ranking" if is_ranking else "multiple",
                columns=[f"{name} [{choice}]" for choice in choices],
                choices=choices,
                separator=separator,
            )
    return None


def _rejoined(lists: dict[tuple[str, ...], int], separator: str) -> Counter[tuple[str, ...]]:
    """Parts that never appear without each other are one choice that holds a comma."""
    after, before = defaultdict(set), defaultdict(set)
    for parts in lists:
        for first, second in pairwise(("", *parts, "")):
            after[first].add(second)
            before[second].add(first)
    joined: Counter[tuple[str, ...]] = Counter()
    for parts, count in lists.items():
        choices = list(parts[:1])
        for first, second in pairwise(parts):
            if separator == "," and len(after[first]) == len(before[second]) == 1:
                choices[-1] += f", {second}"
            else:
                choices.append(second)
        joined[tuple(choices)] += count
    return joined


def _choices(lists: Counter[tuple[str, ...]], separator: str, is_declared: bool) -> list[str]:
    """The parts that people combine freely. Rare ones among many respondents are their own words."""
    counts, spellings, places = Counter[str](), {}, defaultdict(set)
    for parts, count in reversed(lists.most_common()):
        for place, part in enumerate(parts):
            counts[key(part)] += count
            spellings[key(part)] = part
            places[key(part)].add(place)
    fewest = max(1 if is_declared else 2, lists.total() // 100)
    known = [word for word, count in counts.most_common(MAX_CHOICES) if count >= fewest]
    if not is_declared:
        combinations = {tuple(word for part in parts if (word := key(part)) in known) for parts in lists} - {
            ()
        }
        # `Yes, often` and `Paris, France` have few combinations, and each part keeps its place.
        is_free = (
            len(combinations) > len(known) * (2 if separator == " " else 1)
            and 2 * sum(len(places[word]) > 1 for word in known) >= len(known) - 1
        )
        is_covered = sum(counts[word] for word in known) >= _MIN_KNOWN * counts.total()
        if len(known) < 2 or not is_free or not is_covered:
            return []
    return sorted((spellings[word] for word in known), key=natural_order)
