"""Finds the questions among the columns: by their answers and their places first, and by their names second."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from itertools import groupby
from operator import add

import numpy as np
import polars as pl

from clusterwise.intake.answers import Answers, share_a_scale
from clusterwise.intake.samples import points_given
from clusterwise.intake.scales import ANSWERS_TO_SEE_EVERY_POINT, MAX_POINTS
from clusterwise.intake.stems import is_mere_numbering
from clusterwise.intake.ticks import Box, are_boxes, count_ticks
from clusterwise.table.cells import YES
from clusterwise.table.questions import QuestionKind

MIN_ITEMS = 3

_MIN_ROWS = 8
_SAMPLE = 2000


@dataclass(frozen=True)
class ColumnGroup:
    columns: list[str]
    kind: QuestionKind | None
    """None for columns that share a scale but are too few for a battery."""
    stem: str | None = None


@dataclass
class Grouping:
    cells: pl.DataFrame
    order: list[str]
    """The columns that may be answers, in the file's order. Free text parts no neighbours, so it is not here."""
    answers: Mapping[str, Answers]
    boxes: Mapping[str, Box]
    stems: Mapping[str, str]
    unlikely: Collection[str]
    """The columns whose names are those of descriptors or metadata."""
    taken: set[str] = field(default_factory=set)

    def groups(self) -> list[ColumnGroup]:
        found = []
        for search in (self._grids, self._runs_of_boxes, self._runs_of_items, self._scattered_items):
            for group in search():
                self.taken.update(group.columns)
                found.append(group)
        return found

    def pooled(self, names: Iterable[str]) -> Answers:
        return reduce(add, (self.answers[name] for name in names if name in self.answers), Answers())

    def _grids(self) -> Iterator[ColumnGroup]:
        """Columns with a stem of their own."""
        by_stem = defaultdict(list)
        for name in self.order:
            if name in self.stems and not is_mere_numbering(self.stems[name]):
                by_stem[self.stems[name]].append(name)
        for stem, names in by_stem.items():
            boxes = {name: self.boxes[name] for name in names if name in self.boxes}
            items = [name for name in names if name in self.answers]
            rated = [name for name in items if name not in boxes and self.answers[name].is_numeric]
            # In a grid of ratings, an item may have got nothing but zeros and ones.
            if 2 * len(rated) < len(boxes) and are_boxes(boxes, self.cells):
                yield ColumnGroup(list(boxes), "multiple", stem)
                items = [name for name in items if name not in boxes]
            if len(items) >= MIN_ITEMS and self._is_ranking(items):
                yield ColumnGroup(items, "ranking", stem)
            elif not all(name in self.unlikely for name in items) or not self.pooled(items).is_numeric:
                for part in self._by_scale(items):
                    if self._is_battery(part, is_named=True) and not self._is_part_of_a_run(part):
                        yield ColumnGroup(
                            part, "multiple" if self._are_worded_ticks(part, stem) else "battery", stem
                        )

    def _are_worded_ticks(self, names: list[str], stem: str) -> bool:
        """LimeSurvey writes ticks as yes and no. Unlike a grid of those, they have a box for one's own words."""
        words = self.pooled(names).words
        if len(words) != 2 or YES.isdisjoint(words):
            return False
        rest = [name for name, own in self.stems.items() if own == stem and name not in names]
        has_more = any(self.pooled([name]).words.keys().isdisjoint(words) for name in rest)
        return has_more or "all that apply" in stem or self.is_single_choice(names)

    def is_single_choice(self, names: list[str]) -> bool:
        """Whether many have answered, and nobody has ticked two."""
        yes = next((word for word in self.pooled(names).words if word in YES), None)
        marks = {name: yes or (self.boxes[name].ticked if name in self.boxes else None) for name in names}
        n_ticks = count_ticks({name: mark for name, mark in marks.items() if mark}, self.cells)
        return (n_ticks == 1).sum() >= 20 and (n_ticks > 1).sum() <= 0.02 * (n_ticks == 1).sum()

    def _is_part_of_a_run(self, names: list[str]) -> bool:
        """`Jul.93`, `Jul.94` and so on share a stem, but the months between them have the same states."""
        pooled, first = self.pooled(names), self.order.index(names[0])
        between = self.answers.get(self.order[first + 1]) if self.order[first + 1] != names[1] else None
        is_unordered = pooled.is_worded and not pooled.scale
        return is_unordered and between is not None and share_a_scale(between, pooled, in_grid=False)

    def _are_single_questions(self, names: list[str]) -> bool:
        """Where grids are numbered `Q2_1`, `Q2_2`, the likes of `Q14` to `Q16` only happen to be coded alike."""
        stem = self.stems.get(names[0])
        if len(names) > MIN_ITEMS + 1 or stem is None or not is_mere_numbering(stem):
            return False
        return any(other.removeprefix(stem).isdigit() for other in self.stems.values())

    def _by_scale(self, items: list[str]) -> list[list[str]]:
        parts: list[tuple[list[str], Answers]] = []
        for name in sorted(items, key=lambda name: -self.answers[name].n_points):
            own = self.answers[name]
            at = next(
                (at for at, (_, rest) in enumerate(parts) if share_a_scale(own, rest, in_grid=True)), None
            )
            if at is None:
                parts.append(([name], own))
            else:
                parts[at] = ([*parts[at][0], name], parts[at][1] + own)
        # An item or two on which nobody chose the top point still belong to their grid.
        main, pooled = max(parts, key=lambda part: len(part[0]), default=([], Answers()))
        for names, own in parts:
            is_within = (
                own.is_numeric and own.labels == pooled.labels and own.points.keys() < pooled.points.keys()
            )
            if (
                len(names) < MIN_ITEMS
                and len(names) < len(main)
                and is_within
                and (len(own.points) > 2 or 0 in own.points)
            ):
                main += names
                names.clear()
        return [[name for name in items if name in names] for names, _ in parts if names]

    def _runs(self, belongs: Callable[[str], bool]) -> Iterator[list[str]]:
        runs = groupby(self.order, lambda name: name not in self.taken and belongs(name))
        return iter([list(names) for is_run, names in runs if is_run])

    def _runs_of_boxes(self) -> Iterator[ColumnGroup]:
        for run in self._runs(lambda name: name in self.boxes and self.boxes[name].ticked is not None):
            for _, alike in groupby(run, lambda name: (self.boxes[name].unticked or "")[:3]):
                names = self._without_neighbours(list(alike))
                boxes = {name: self.boxes[name] for name in names}
                if len(names) >= MIN_ITEMS and not self._are_flags(names) and are_boxes(boxes, self.cells):
                    yield ColumnGroup(names, "multiple")

    def _runs_of_items(self) -> Iterator[ColumnGroup]:
        for run in self._runs(self.answers.__contains__):
            parts, pooled = [[run[0]]], self.answers[run[0]]
            for name in run[1:]:
                if share_a_scale(self.answers[name], pooled, in_grid=False):
                    parts[-1].append(name)
                    pooled += self.answers[name]
                else:
                    parts.append([name])
                    pooled = self.answers[name]
            for part in map(self._without_neighbours, parts):
                if len(part) >= MIN_ITEMS and self._is_ranking(part):
                    yield ColumnGroup(part, "ranking")
                elif self._is_battery(part, is_named=False):
                    yield ColumnGroup(part, "battery")

    def _scattered_items(self) -> Iterator[ColumnGroup]:
        """What is left may share a stem, a scale in words or a questionnaire's numbering, wherever it stands."""
        left = [name for name in self.order if name in self.answers and name not in self.taken]
        by_stem = defaultdict(list)
        for name in left:
            if name in self.stems and not is_mere_numbering(self.stems[name]):
                by_stem[self.stems[name]].append(name)
        units = [part for names in by_stem.values() for part in self._by_scale(names) if len(part) > 1]
        paired = {name for unit in units for name in unit}
        units += [[name] for name in left if name not in paired]
        parts: list[list[str]] = []
        for unit in units:
            own = self.pooled(unit)
            is_rating = (own.scale is not None and not own.scale.is_amount) or len(own.labels) > 2
            is_numbered = unit[0] in self.stems and not self._are_single_questions(unit)
            is_item = (len(unit) > 1 or is_numbered or own.is_worded) and own.n_points > 2
            if not is_rating and (not is_item or any(name in self.unlikely for name in unit)):
                yield from [ColumnGroup(unit, None)] if len(unit) > 1 else []
                continue
            part = next(
                (p for p in parts[-20:] if share_a_scale(own, self.pooled(p[:5]), in_grid=False)), None
            )
            if part is None:
                parts.append(unit)
            else:
                part += unit
        for part in parts:
            names = [name for name in left if name in part]
            yield ColumnGroup(names, "battery" if self._is_battery(names, is_named=False) else None)

    def _without_neighbours(self, names: list[str]) -> list[str]:
        """Inside a run, `Religion` is an item like the others. At its edge it is a neighbour that is coded alike."""
        scale = self.pooled(names[:1]).scale
        if scale and not scale.is_amount:
            return names
        stems, lows = Counter(map(self.stems.get, names)), Counter(map(self._starts_at_zero, names))

        def is_odd(name: str) -> bool:
            """The only one, among several, that is not numbered like the rest or that starts elsewhere."""
            is_unnumbered = (
                name not in self.stems and stems[None] <= 2 and len(names) - stems[None] > MIN_ITEMS
            )
            is_count = self._starts_at_zero(name) and lows[True] == 1 and lows[False] >= MIN_ITEMS
            return name in self.unlikely or is_unnumbered or is_count

        places = [at for at, name in enumerate(names) if not is_odd(name)]
        return names[places[0] : places[-1] + 1] if places else []

    def _starts_at_zero(self, name: str) -> bool:
        return (
            name in self.answers
            and self.answers[name].points[0] >= 0.1 * self.answers[name].points.total() > 0
        )

    def _are_flags(self, names: list[str]) -> bool:
        """A few two-valued columns do not make a questionnaire of a table of measurements."""
        return sum(
            name not in self.answers and name not in self.unlikely and name not in self.boxes
            for name in self.order
        ) > len(names)

    def _is_battery(self, names: list[str], is_named: bool) -> bool:
        pooled = self.pooled(names)
        if len(names) < MIN_ITEMS or len(pooled.chosen) < 2:
            return False
        if not is_named and pooled.n_points == 2 and self._are_flags(names):
            return False
        if not pooled.is_numeric:
            common = [count for count in pooled.words.values() if 100 * count >= pooled.words.total()]
            return len(common) <= MAX_POINTS and pooled.words.total() >= 2 * len(pooled.words)
        if not (is_named or pooled.labels) and (
            self._are_single_questions(names) or pooled.points.total() < _MIN_ROWS * len(names)
        ):
            return False
        if pooled.n_points > MAX_POINTS or 2 * len(pooled.points) <= pooled.n_points:
            return False
        if all(name in self.boxes for name in names):
            return False
        # Counts tail off, each at a number of its own. Items stop at the top of their scale.
        n_at_top = sum(max(pooled.points) in self.answers[name].points for name in names)
        is_thin = pooled.points[max(pooled.points)] < 0.01 * pooled.points.total()
        has_few = pooled.points.total() < ANSWERS_TO_SEE_EVERY_POINT * len(names)
        return (
            bool(pooled.labels)
            or (2 * n_at_top > len(names) and (is_named or not is_thin))
            or (is_named and (has_few or not is_thin))
        )

    def _is_ranking(self, names: list[str]) -> bool:
        """Each respondent gives each rank once."""
        pooled = self.pooled(names)
        if (
            not pooled.is_numeric
            or not pooled.points
            or min(pooled.points) != 1
            or max(pooled.points) > len(names)
        ):
            return False
        ranks = np.sort(points_given(self.cells, names, pooled.points, _SAMPLE), axis=1)
        ranks = ranks[~np.isnan(ranks[:, 1])]
        return len(ranks) >= _MIN_ROWS and (np.diff(ranks, axis=1) == 0).any(axis=1).mean() < 0.1
