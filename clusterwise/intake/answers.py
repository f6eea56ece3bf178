"""The few answers of a closed question, and whether two columns have theirs from one scale."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from clusterwise.intake.contents import Contents
from clusterwise.intake.degrees import wording
from clusterwise.intake.scales import (
    ANSWERS_TO_SEE_EVERY_POINT,
    MAX_POINTS,
    MAX_STRAY_SHARE,
    Scale,
    find_scale,
)
from clusterwise.intake.suspects import codes_apart, is_usual_code
from clusterwise.table.cells import is_non_answer, numeral, parse_number, spelled
from clusterwise.table.reading import Reading

MAX_DIFFERENT = 24

_MIN_AT_A_FIRM_END = 10


@dataclass(frozen=True)
class Answers:
    """How often each was given, in one column or in several. Non-answers are left out."""

    words: Counter[str] = field(default_factory=Counter)
    """By their `wording`."""
    numbers: Counter[float] = field(default_factory=Counter)
    """All whole."""
    labels: frozenset[str] = frozenset()
    """The value labels that the file gives them."""
    typed: Mapping[float, str] = field(default_factory=dict)
    """Among words, each number as it was typed, such as `+1`."""

    def __add__(self, other: "Answers") -> "Answers":
        return Answers(
            self.words + other.words,
            self.numbers + other.numbers,
            self.labels | other.labels,
            {**other.typed, **self.typed},
        )

    @cached_property
    def points(self) -> Counter[float]:
        """The numbers that are no non-answer codes."""
        apart = codes_apart(self.numbers)
        if self.words:
            apart += [number for number in self.numbers if not -5 <= number <= 10]
        return Counter({number: count for number, count in self.numbers.items() if number not in apart})

    @property
    def is_numeric(self) -> bool:
        return self.words.total() <= MAX_STRAY_SHARE * self.points.total()

    @property
    def is_worded(self) -> bool:
        codes = {number for number in self.numbers if number < 0 or number > 7}
        n_numbers = sum(count for number, count in self.numbers.items() if number not in codes)
        return bool(self.words) and n_numbers <= MAX_STRAY_SHARE * self.words.total()

    @cached_property
    def scale(self) -> Scale | None:
        if self.is_numeric:
            return None
        # Bands may start or end with a bare number: 0, 1, 2-5.
        amounts = Counter({numeral(n): count for n, count in self.numbers.items() if not is_usual_code(n)})
        if amounts and (scale := find_scale(self.words + amounts)) and scale.is_amount:
            return scale
        return find_scale(self.words) if self.is_worded else None

    @cached_property
    def chosen(self) -> set[str]:
        numbers = set() if self.is_worded else set(map(numeral, self.points))
        return numbers if self.is_numeric else numbers | self.words.keys()

    @property
    def n_points(self) -> int:
        if self.is_numeric and self.points:
            return int(max(self.points) - min(1, *self.points)) + 1
        return len(self.scale.points if self.scale else self.chosen)


def answers_of(contents: Contents, bare: Reading, value_labels: Mapping[str, str]) -> Answers | None:
    """None for a column of measures, dates or free text."""
    if contents.has_dates or contents.has_more_words or len(contents.words) > 3 * MAX_DIFFERENT:
        return None
    if contents.cells.head(1000).n_unique() > 3 * MAX_DIFFERENT:
        return None
    words: Counter[str] = Counter()
    for word in contents.answers:
        words[wording(word)] += contents.words[word]
    numbers: Counter[float] = Counter()
    typed = {}
    if contents.n_numbers:
        tally = pl.DataFrame({"cell": contents.cells, "count": contents.counts}).group_by("cell").sum()
        if tally.height > 3 * MAX_DIFFERENT:
            return None
        for cell, count in tally.sort("count", "cell").iter_rows():
            if (value := parse_number(cell)) is not None and bare.text(cell) is not None:
                if not value.is_integer():
                    return None
                is_bracketed = spelled(cell).startswith("(") and any(w.startswith("(") for w in words)
                value = abs(value) if is_bracketed else value  # beside `(1) Never`, `(2)` is no loss
                numbers[value] += count
                typed[value] = (
                    spelled(cell) if is_bracketed or spelled(cell).startswith("+") else numeral(value)
                )
    labelled = {code: label for code, label in value_labels.items() if not is_non_answer(label)}
    for code in value_labels.keys() - labelled.keys():
        numbers.pop(parse_number(code), None)  # type: ignore[arg-type]
    apart = codes_apart({value: 1 for code in labelled if (value := parse_number(code)) is not None})
    labels = frozenset(wording(label) for code, label in labelled.items() if parse_number(code) not in apart)
    return Answers(words, numbers, labels, typed) if 0 < len(words) + len(numbers) <= MAX_DIFFERENT else None


def share_a_scale(item: Answers, others: Answers, in_grid: bool) -> bool:
    """`in_grid` is whether their names say that they were asked together, which counts for much."""
    if item.labels and others.labels:
        return item.labels == others.labels
    if (item.labels or others.labels) and not in_grid:
        return False
    if item.is_numeric or others.is_numeric:
        return item.is_numeric and others.is_numeric and _share_numbers(item, others)
    if item.chosen == others.chosen:
        return True
    both = item + others
    common, union = len(item.chosen & others.chosen), len(item.chosen | others.chosen)
    is_sparse = min(item.words.total(), others.words.total()) < ANSWERS_TO_SEE_EVERY_POINT
    if both.scale and (in_grid or common >= 2 or (is_sparse and not both.scale.is_amount)):
        return all(
            _is_on(one, both.scale) and _n_gained(one, both.scale) <= in_grid for one in (item, others)
        )
    is_part = common == min(len(item.chosen), len(others.chosen))
    return (common >= 2 and 5 * common >= 3 * union) or (in_grid and (is_part or 2 * common >= union))


def _is_on(item: Answers, scale: Scale) -> bool:
    return sum(item.words[point] for point in scale.points) >= 0.8 * item.words.total()


def _n_gained(item: Answers, shared: Scale) -> int:
    """How many points a well-answered item would get between those of its own scale."""
    places = [place for place, point in enumerate(shared.points) if point in item.words]
    if item.words.total() < ANSWERS_TO_SEE_EVERY_POINT or len(places) < 2:
        return 0
    own = item.scale.points if item.scale else item.words
    return sum(point not in own for point in shared.points[places[0] : places[-1]])


def _share_numbers(item: Answers, others: Answers) -> bool:
    """Neither goes past a top point at which the other stops short."""
    if not item.points or not others.points:
        return False
    (short, top), (long, highest) = sorted(
        ((one.points, max(one.points)) for one in (item, others)), key=lambda pair: pair[1]
    )
    lowest = min(*short, *long)
    if highest - min(lowest, 1) >= MAX_POINTS or ((min(short) < -1) != (min(long) < -1) and lowest < -2):
        return False
    return top == highest or short[top] < max(_MIN_AT_A_FIRM_END, 0.05 * short.total())
