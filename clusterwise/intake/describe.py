"""Decides how each column is read, from its cells and from what was declared."""

import os
from collections import Counter
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from clusterwise.errors import InputError
from clusterwise.intake import dates, levels, roles
from clusterwise.intake.contents import Contents, survey, tally
from clusterwise.intake.levels import Levels
from clusterwise.intake.options import ColumnOptions, Declared, FileFacts
from clusterwise.intake.summary import Summary, ordinary_codes, summarise
from clusterwise.table.cells import DecimalMark, key
from clusterwise.table.questions import Question
from clusterwise.table.table import Column, Purpose, Reading, Role

_QUALTRICS_UNANSWERED = "-99"
_MAX_LEVELS = 1000
_PARALLEL_ROWS = 20_000


@dataclass
class Description:
    columns: list[Column]
    questions: list[Question] = field(default_factory=list)
    findings: dict[str, list[str]] = field(default_factory=dict)
    """For each remark, the columns that it is about."""
    ratings: list[str] = field(default_factory=list)
    """The columns that are rating items."""
    blanked: dict[str, list[str]] = field(default_factory=dict)
    """For each dataset-wide missing code, the columns in which it looks like an ordinary answer."""


def describe(cells: pl.DataFrame, declared: Declared) -> Description:
    return _Describer(cells, declared).run()


def find_purposes(cells: pl.DataFrame, declared: Declared) -> dict[Purpose, str]:
    def identifies(name: str, has_time: bool) -> bool:
        given = cells[name].drop_nulls()
        if given.dtype == pl.Boolean or key(given.first()) in ("yes", "no", "true", "false"):
            return False
        return given.n_unique() == len(given) or (has_time and given.n_unique() > 2)

    chosen = {name: options.role for name, options in declared.columns.items() if options.role}
    found = roles.find_purposes((name for name in cells.columns if chosen.get(name) != "answer"), identifies)
    if chosen.get(found.get("id", "")) == "metadata":
        del found["id"]
    given: dict[Purpose, str | None] = {"id": declared.table.id, "time": declared.table.time}
    found = {purpose: name for purpose, name in found.items() if name not in given.values()}
    found |= {purpose: name for purpose, name in given.items() if name is not None}
    return {purpose: name for purpose, name in found.items() if name}


class _Describer:
    def __init__(self, cells: pl.DataFrame, declared: Declared) -> None:
        self.cells, self.declared = cells, declared
        self.series = {series.name: series for series in cells}
        self.purposes = {name: purpose for purpose, name in find_purposes(cells, declared).items()}
        self.metadata = roles.find_metadata(cells.columns)
        self.bare = {name: self._bare_reading(name) for name in self.series}
        self.contents = dict(zip(self.series, self._for_each(self._survey), strict=True))
        every = self.contents.values()
        self.spellings = levels.Spellings(every)
        self.scales = levels.find_scales(self.contents)
        self.marks = {mark for contents in every for mark in contents.marks_shown}
        self.orders = {order for contents in every for order in contents.orders_shown or ()}
        self.label_sets = Counter(tuple(facts.value_labels.items()) for facts in declared.facts.values())
        self.tick_boxes = self._tick_boxes() if declared.layout == "qualtrics" else set()

    def run(self) -> Description:
        description = Description([])
        for summary in self._for_each(self._describe):
            description.columns.append(summary.column)
            for finding in summary.findings:
                description.findings.setdefault(finding, []).append(summary.column.name)
            for code in summary.blanked:
                description.blanked.setdefault(code, []).append(summary.column.name)
            if summary.is_rating:
                description.ratings.append(summary.column.name)
        return description

    def _for_each(self, work: Callable[[str], Any]) -> Iterable[Any]:
        if self.cells.height < _PARALLEL_ROWS:
            return [work(name) for name in self.series]
        with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
            return list(pool.map(work, self.series))

    def _options(self, name: str) -> ColumnOptions:
        return self.declared.columns.get(name) or _NO_OPTIONS

    def _facts(self, name: str) -> FileFacts:
        return self.declared.facts.get(name) or _NO_FACTS

    def _bare_reading(self, name: str) -> Reading:
        """Knows which cells are missing, and nothing else. What is said of one column beats what is said of all."""
        options, table, facts = self._options(name), self.declared.table, self._facts(name)
        own = options.missing_values or []
        valid = [*(options.valid_values or []), *(v for v in table.valid_values or [] if v not in own)]
        shared = [] if self.purposes.get(name) in ("id", "time") else table.missing_values or []
        if self._is_unanswered_by_default(name):
            shared = [*shared, _QUALTRICS_UNANSWERED]
        missing = [
            value for value in dict.fromkeys([*facts.missing_values, *shared, *own]) if value not in valid
        ]
        return Reading(
            name=name,
            type="category",
            missing_values=missing,
            missing_ranges=facts.missing_ranges,
            valid_values=valid,
        )

    def _survey(self, name: str) -> Contents:
        if self.purposes.get(name) == "id" and not self._options(name).type:
            return replace(tally(self.series[name]), has_more_words=True)
        return survey(self.series[name], self.bare[name], self.declared.dots_may_group)

    def _tick_boxes(self) -> set[str]:
        """Qualtrics writes -99 for a box that was seen and not ticked, as for a question that was not answered."""
        unanswered = float(_QUALTRICS_UNANSWERED)
        seen = {
            name: set(c.plain.drop_nulls().unique().head(3))
            for name, c in self.contents.items()
            if c.plain is not None
        }
        boxes = [name for name, values in seen.items() if values and values <= {1, unanswered}]
        stems = Counter(levels.stem(name) for name in boxes if 1 in seen[name])
        marked = {levels.stem(name) for name in boxes if unanswered in seen[name]}
        others = {levels.stem(name) for name, values in seen.items() if values - {1, unanswered}}
        grids = {stem for stem in marked - others if stems[stem] > 1}
        return {name for name in boxes if levels.stem(name) in grids and not name.endswith("TEXT")}

    def _describe(self, name: str) -> Summary:
        contents, options, bare = self.contents[name], self._options(name), self.bare[name]
        findings: list[str] = []
        fields: dict[str, Any] = dict(bare)
        if name in self.tick_boxes and self._is_unanswered_by_default(name) and not options.type:
            found = Levels("ordinal", ["Not ticked", "Ticked"], [0, 1], {_QUALTRICS_UNANSWERED: "Not ticked"})
            bare.missing_values.remove(_QUALTRICS_UNANSWERED)
            findings.append("Read Qualtrics' -99 as a box that was not ticked (0)")
        else:
            found = self._levels(name, contents, bare)
            if self._is_unanswered_by_default(name) and self._holds_unanswered(name):
                findings.append("Read Qualtrics' -99 (seen but not answered) as missing")
        fields |= vars(found) | {
            "missing_values": list(dict.fromkeys(bare.missing_values + found.missing_values))
        }
        if found.type in ("number", "ordinal"):
            fields["decimal"], fields["problem"] = self._decimal(name, contents, findings)
        elif found.type == "datetime":
            fields["date_formats"], fields["problem"] = self._date_formats(name, contents)
        label = options.label or self._facts(name).label
        column = Column(**fields, label=label, role=self._role(name, found), purpose=self.purposes.get(name))
        summary = summarise(
            column, self.series[name], contents, findings, name in self.scales, bool(options.levels)
        )
        own = [*(options.missing_values or []), *self._facts(name).missing_values]
        shared = [
            v for v in self.declared.table.missing_values or [] if v in bare.missing_values and v not in own
        ]
        summary.blanked = ordinary_codes(column, contents, shared)
        return summary

    def _is_unanswered_by_default(self, name: str) -> bool:
        """Whether the format explains -99, and the caller has not."""
        given = (self._options(name), self.declared.table)
        explained = [value for o in given for value in (o.missing_values or []) + (o.valid_values or [])]
        return self.declared.layout == "qualtrics" and _QUALTRICS_UNANSWERED not in explained

    def _holds_unanswered(self, name: str) -> bool:
        return bool(
            (self.contents[name].cells.cast(pl.Float64, strict=False) == float(_QUALTRICS_UNANSWERED)).any()
        )

    def _role(self, name: str, found: Levels) -> Role:
        if self.purposes.get(name) == "id":
            return "id"
        if role := self._options(name).role or self._facts(name).role:
            return "metadata" if role == "id" else role
        return (
            "metadata"
            if name in self.purposes or name in self.metadata or found.type == "datetime"
            else "answer"
        )

    def _levels(self, name: str, contents: Contents, bare: Reading) -> Levels:
        options, found = self._options(name), self._detect(name, contents, bare)
        if order := options.levels or self._facts(name).levels:
            found = levels.given_levels(
                order, options.codes, found, "category" if options.type == "category" else "ordinal"
            )
        if options.type in (None, found.type):
            return found
        if options.type in ("text", "datetime"):
            return Levels(options.type)
        if found.codes and (options.type != "ordinal" or found.type == "category"):
            missing = [] if options.type == "category" else found.missing_values
            return Levels(options.type, found.levels, found.codes, found.aliases, missing)
        if options.type == "number":
            return Levels("number", missing_values=sorted(contents.non_answers))
        if options.type == "category":
            found = levels.categories(contents, bare, self.spellings, forced=True)
        elif found.type == "number":
            found = levels.whole_points(bare.model_copy(update={"type": "number"}).values(contents.cells))
        elif contents.n_words:
            raise InputError(
                f"Give the `levels` of {name!r} from lowest to highest: words have no order of their own.",
                f"columns.{name}.levels",
            )
        if len(found.levels or []) > _MAX_LEVELS:
            raise InputError(
                f"Column {name!r} has more than {_MAX_LEVELS} different values, too many for levels.",
                f"columns.{name}.type",
            )
        return found

    def _detect(self, name: str, contents: Contents, bare: Reading) -> Levels:
        kept = self.declared.settled.get(name)
        if kept and kept.codes and not kept.values(contents.cells).has_nulls():
            return Levels(kept.type, kept.levels, kept.codes, kept.aliases, kept.missing_values)
        if (labels := self._facts(name).value_labels) and self.purposes.get(name) != "id":
            return levels.from_value_labels(
                contents, labels, bare, self.label_sets[tuple(labels.items())] > 2
            )
        if contents.has_dates and 4 * contents.n_numbers <= max(contents.n_words, 1):
            sample = contents.answers[:50]
            if any(4 * dates.find_formats(sample, order)[1] >= 3 * len(sample) for order in ("dmy", "mdy")):
                return Levels("datetime")
        if scale := self.scales.get(name):
            return levels.on_scale(contents, scale, self.spellings)
        if ordered := levels.self_ordered(contents, self.spellings):
            return ordered
        is_list = (
            contents.lists_choices(self.declared.layout == "qualtrics") and not self._options(name).decimal
        )
        if contents.n_numbers and 3 * contents.n_answer_words <= contents.n_numbers and not is_list:
            return Levels("number", missing_values=sorted(contents.non_answers))
        return levels.categories(contents, bare, self.spellings, forced=False)

    def _decimal(self, name: str, contents: Contents, findings: list[str]) -> tuple[DecimalMark, str | None]:
        shown, example = contents.marks_shown, contents.unclear_number
        if given := self._options(name).decimal or (example and not shown and self.declared.table.decimal):
            return given, None
        if name in self.declared.settled and self.declared.settled[name].decimal == ",":
            return ",", None
        if len(shown) == 2:
            return "either", None
        if shown or example is None:
            return ("," if "," in shown else "."), None
        if "." in example and not (self.declared.dots_may_group and "," in self.marks):
            return ".", None
        if len(self.marks) == 1:
            mark: DecimalMark = "," if "," in self.marks else "."
            findings.append(
                f"Took {mark!r} as the decimal mark of numbers like 1,234 or 1.234, as the other columns do "
                "(`decimal` changes it),"
            )
            return mark, None
        return ".", (
            f"Column {name!r} holds numbers like {example}, where the mark may set off decimals or thousands. "
            'Give the decimal mark as `decimal` ("." or ",").'
        )

    def _date_formats(self, name: str, contents: Contents) -> tuple[list[str], str | None]:
        given = self._options(name).date_order or self.declared.table.date_order
        orders = {given} if given else contents.orders_shown or self.orders
        formats, _ = dates.find_formats(contents.answers, min(orders, default="dmy"))
        if contents.orders_shown is None or len(orders) == 1:
            return formats, None
        return formats, (
            f"Column {name!r} holds dates like {contents.answers[0]}, and the column does not show whether the day "
            "or the month comes first. Give `date_order` (dmy or mdy)."
        )


_NO_OPTIONS, _NO_FACTS = ColumnOptions(), FileFacts()
