"""Decides how each column is read, from its cells and from what was declared."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from clusterwise.core.numerics.threads import thread_count
from clusterwise.errors import InputError, Mend
from clusterwise.intake import levels, signs
from clusterwise.intake.contents import Contents, survey, tally
from clusterwise.intake.inventory import Inventory
from clusterwise.intake.levels import Levels
from clusterwise.intake.notation import Notation
from clusterwise.intake.options import Declared
from clusterwise.intake.purposes import find_purposes
from clusterwise.intake.questionnaire import Questionnaire
from clusterwise.intake.roles import Roles
from clusterwise.intake.samples import points_given
from clusterwise.intake.summary import Clues, Summary, ordinary_codes, summarise
from clusterwise.intake.suspects import MIN_ANSWERS, codes_apart, given_all_together
from clusterwise.table.questions import TICKS, Question
from clusterwise.table.table import Column, Reading, Role

_QUALTRICS_UNANSWERED = "-99"
_MAX_LEVELS = 1000
_PARALLEL_ROWS = 20_000


@dataclass
class TableDescription:
    columns: list[Column]
    questions: list[Question] = field(default_factory=list)
    findings: dict[str, list[str]] = field(default_factory=dict)
    """For each remark, the columns that it is about."""
    ratings: list[str] = field(default_factory=list)
    """The columns that are rating items."""
    blanked: dict[str, list[str]] = field(default_factory=dict)
    """For each dataset-wide missing code, the columns in which it looks like an ordinary answer."""


def describe(cells: pl.DataFrame, declared: Declared) -> TableDescription:
    return _Describer(cells, declared).run()


class _Describer:
    def __init__(self, cells: pl.DataFrame, declared: Declared) -> None:
        self.cells, self.declared = cells, declared
        self.series = {series.name: series for series in cells}
        self.purposes = {name: purpose for purpose, name in find_purposes(cells, declared).items()}
        self.bare = {name: self._bare_reading(name) for name in self.series}
        self.contents = dict(zip(self.series, self._for_each(self._survey), strict=True))
        every = self.contents.values()
        self.spellings = levels.Spellings(every)
        self.notation = Notation(declared, every)
        set_aside = signs.find_metadata(cells.columns) | self.purposes.keys()
        inventory = Inventory(cells, declared, self.contents, self.bare, set_aside, self._may_be_items())
        self.form = Questionnaire(inventory)
        self.roles = Roles(self.form)
        self.purposes = {
            name: purpose for name, purpose in self.purposes.items() if not self.form.question_of(name)
        }
        if self.roles.weight:
            self.purposes[self.roles.weight] = "weight"
        self.derived = {c.name: c for question in self.form.questions for c in question.derived(cells)}
        self.block_codes = {
            name: codes
            for question in self.form.questions
            for name, codes in self._codes_of_blocks(question).items()
        }

    def _may_be_items(self) -> set[str]:
        """With one row for each person, a column called `time` or `day` may be an item like its neighbours."""
        name = next((name for name, purpose in self.purposes.items() if purpose == "id"), None)
        named = {
            name for name in self.series if signs.names_a_time(name) and name != self.declared.table.time
        }
        return (
            set()
            if not named or (name and name in self.series and self.series[name].is_duplicated().any())
            else named
        )

    def run(self) -> TableDescription:
        description = TableDescription([], self.form.questions)
        for summary in (summary for summaries in self._for_each(self._describe) for summary in summaries):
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
        with ThreadPoolExecutor(min(8, thread_count())) as pool:
            return list(pool.map(work, self.series))

    def _bare_reading(self, name: str) -> Reading:
        """Knows which cells are missing, and nothing else. What is said of one column beats what is said of all."""
        options, table, facts = self.declared.of(name), self.declared.table, self.declared.fact(name)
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
        if self.purposes.get(name) == "id" and not self.declared.of(name).type:
            return replace(tally(self.series[name]), has_more_words=True)
        return survey(self.series[name], self.bare[name], self.declared.dots_may_group)

    def _codes_of_blocks(self, question: Question) -> dict[str, list[float]]:
        """A number just off a scale's end, such as 0, that stands for a block that was not asked."""
        answers = self.form.shared_answers(question.columns[0]) if question.kind == "battery" else None
        if not answers or not answers.is_numeric or len(answers.points) < 3:
            return {}
        ends = [end for end in (min(answers.points), max(answers.points)) if end <= 0 or end >= 6]
        if not ends:
            return {}
        items = points_given(self.cells, question.columns, answers.points)
        found = {end: given_all_together(items, end) for end in ends}
        return {name: [end for end in ends if found[end][at]] for at, name in enumerate(question.columns)}

    def _describe(self, name: str) -> list[Summary]:
        """The column, and those that the choices in its cells make."""
        question = self.form.question_of(name)
        if question is None or question.choices is None:
            return [self._describe_given(name)]
        found = Levels("number") if question.kind == "ranking" else Levels("ordinal", TICKS, [0, 1])
        source = self._describe_given(name)
        source.findings.append("Made a column for each of the choices that are listed")
        summaries = [source]
        for derived, choice in zip(question.columns, question.choices, strict=True):
            options = self.declared.of(derived)
            label = options.label or (question.label and f"{question.label} [{choice}]")
            column = Column(name=derived, **vars(found), label=label, role=options.role or source.column.role)
            summaries.append(
                summarise(column, self.derived[derived], tally(self.derived[derived]), [], Clues())
            )
        return summaries

    def _describe_given(self, name: str) -> Summary:
        contents, options, bare = self.contents[name], self.declared.of(name), self.bare[name]
        cells, findings = self.series[name], list[str]()
        found = self._levels(name, contents, bare)
        missing = list(dict.fromkeys(bare.missing_values + found.missing_values))
        if found.levels == TICKS:
            spared = [code for code in missing if code in found.aliases]
            missing = [code for code in missing if code not in spared]
            findings += [
                f"Read {code} as a box that was not ticked (0)"
                for code, level in found.aliases.items()
                if level == TICKS[0]
            ]
        elif self._is_unanswered_by_default(name) and self._holds_unanswered(name):
            findings.append("Read Qualtrics' -99 (seen but not answered) as missing")
        if name in self.derived:
            cells, contents = self.derived[name], tally(self.derived[name])
            findings.append("Read an empty box as not ticked (0), and no tick at all as no answer,")
        fields: dict[str, Any] = dict(bare) | vars(found) | {"missing_values": missing}
        if found.type in ("number", "ordinal"):
            fields["decimal"], fields["problem"] = self.notation.decimal(name, contents, findings)
        elif found.type == "datetime":
            fields["date_formats"], fields["problem"] = self.notation.date_formats(name, contents)
        if fields.get("problem"):
            fields["doubt"] = "date_order" if found.type == "datetime" else "decimal"
        facts = self.declared.fact(name)
        column = Column(
            **fields,
            label=options.label or facts.label,
            role=self._role(name, found),
            purpose=self.purposes.get(name),
        )
        column.missing_labels = {
            code: text for code, text in facts.value_labels.items() if column.text(code) is None
        }
        findings += [
            f"Read {code} ({facts.value_labels[code]}) as missing"
            for code in found.missing_values
            if code in facts.value_labels
        ]
        summary = summarise(column, cells, contents, findings, self._clues(name))
        own = [*(options.missing_values or []), *facts.missing_values]
        shared = [v for v in self.declared.table.missing_values or [] if v in missing and v not in own]
        summary.blanked = ordinary_codes(column, contents, shared)
        return summary

    def _clues(self, name: str) -> Clues:
        options, answers = self.declared.of(name), self.form.shared_answers(name)
        clues = Clues(
            on_word_scale=bool(answers and answers.scale) and not options.levels,
            has_given_codes=bool(options.codes)
            or (bool(options.levels) and self.declared.reads_columns_alone),
            is_strict=not self.declared.reads_columns_alone,
        )
        if answers and answers.is_numeric and self.form.question_of(name):
            codes = codes_apart(answers.numbers, answers.numbers.total() >= MIN_ANSWERS)
            clues.codes_of_question = codes + self.block_codes.get(name, [])
        return clues

    def _is_unanswered_by_default(self, name: str) -> bool:
        """Whether the format explains -99, and the caller has not."""
        given = (self.declared.of(name), self.declared.table)
        explained = [value for o in given for value in (o.missing_values or []) + (o.valid_values or [])]
        return self.declared.layout == "qualtrics" and _QUALTRICS_UNANSWERED not in explained

    def _holds_unanswered(self, name: str) -> bool:
        return bool(
            (self.contents[name].cells.cast(pl.Float64, strict=False) == float(_QUALTRICS_UNANSWERED)).any()
        )

    def _role(self, name: str, found: Levels) -> Role:
        if self.purposes.get(name) == "id":
            return "id"
        if role := self.declared.of(name).role or self.declared.fact(name).role:
            return "metadata" if role == "id" else role
        return "metadata" if found.type == "datetime" else self.roles.of(name)

    def _levels(self, name: str, contents: Contents, bare: Reading) -> Levels:
        options, found = self.declared.of(name), self._detect(name, contents, bare)
        if order := options.levels or self.declared.fact(name).levels:
            if options.type != "category":
                found.missing_values = sorted({*found.missing_values, *contents.non_answers})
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
                Mend(f"Words have no order of their own. Put the answers of {name!r} in order first.", []),
            )
        if len(found.levels or []) > _MAX_LEVELS:
            raise InputError(
                f"Column {name!r} has more than {_MAX_LEVELS} different values, too many for levels.",
                f"columns.{name}.type",
            )
        return found

    def _detect(self, name: str, contents: Contents, bare: Reading) -> Levels:
        kept, labels = self.declared.settled.get(name), self.declared.fact(name).value_labels
        if kept and kept.codes and not kept.values(self.derived.get(name, contents.cells)).has_nulls():
            return Levels(kept.type, kept.levels, kept.codes, kept.aliases, kept.missing_values)
        if kept and kept.type == "category" and not labels:
            return levels.categories(contents, bare, self.spellings, forced=False)
        if (question := self.form.question_of(name)) and question.choices is not None:
            return Levels("text")
        if (ticks := self.form.ticks(name)) and (not labels or name in self.derived):
            return ticks
        if labels and self.purposes.get(name) != "id":
            return levels.from_value_labels(contents, labels, bare, self.form.is_ordered(name))
        if contents.has_dates and 4 * contents.n_numbers <= max(contents.n_words, 1):
            return Levels("datetime")
        if ordered := self._ordered(name, contents):
            return ordered
        answers = self.form.shared_answers(name)
        is_list = (
            contents.lists_choices(self.declared.layout == "qualtrics") and not self.declared.of(name).decimal
        )
        is_coded = is_list or self.form.is_nominal(name) or (answers and levels.has_anchors(answers))
        if contents.n_numbers and 3 * contents.n_answer_words <= contents.n_numbers and not is_coded:
            return Levels("number", missing_values=sorted(contents.non_answers))
        return levels.categories(contents, bare, self.spellings, forced=False)

    def _ordered(self, name: str, contents: Contents) -> Levels | None:
        answers = self.form.shared_answers(name)
        if not answers or not answers.words:
            return None
        return (
            levels.truths(contents, self.spellings)
            or levels.on_numbered_scale(contents, answers, self.spellings, self.form.in_battery(name))
            or (levels.on_scale(contents, answers.scale, self.spellings) if answers.scale else None)
        )
