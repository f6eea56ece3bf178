"""The questions of a table, and what each shows about the levels of its columns."""

from functools import cached_property
from textwrap import shorten

from clusterwise.intake import signs
from clusterwise.intake.answers import Answers
from clusterwise.intake.grouping import ColumnGroup, Grouping
from clusterwise.intake.inventory import Inventory
from clusterwise.intake.levels import Levels
from clusterwise.intake.stems import common_wording, is_mere_numbering
from clusterwise.intake.ticks import Box, box_of, listed_choices
from clusterwise.table.questions import Question


class Questionnaire:
    def __init__(self, inventory: Inventory) -> None:
        self.inventory, self.cells, self.declared = inventory, inventory.cells, inventory.declared
        self.contents, self.answers = inventory.contents, inventory.answers

    @cached_property
    def questions(self) -> list[Question]:
        """In the file's order."""
        taken, found = {*self.cells.columns, *self.declared.questions}, list(self._lists.values())
        for name, group in [*self._declared.items(), *((None, group) for group in self._detected)]:
            if group.kind and not (name is None and self.declared.reads_columns_alone):
                found.append(self._question(name or self._free_name(group, taken), group))
                taken.add(found[-1].name)
        places = {name: place for place, name in enumerate(self.cells.columns)}
        return sorted(found, key=lambda question: places[question.sources[0]])

    def question_of(self, name: str) -> Question | None:
        return self._question_of.get(name)

    def in_battery(self, name: str) -> bool:
        group = self._group_of.get(name)
        return group is not None and group.kind == "battery"

    def shared_answers(self, name: str) -> Answers | None:
        """The column's answers, with those of the columns that share its scale."""
        group, own = self._group_of.get(name), self.answers.get(name)
        if group is None or group.kind == "multiple":
            return own
        pooled = self._pooled[group.columns[0]]
        is_outvoted = group.kind == "battery" or pooled.scale or own is None
        return pooled if is_outvoted and (own or not self.contents[name].cells.count()) else own

    def ticks(self, name: str) -> Levels | None:
        boxes = self._boxes_of(self._group_of[name]) if name in self._group_of else []
        return self._boxes[name].levels(name, boxes) if boxes else None

    def _boxes_of(self, group: ColumnGroup) -> list[Box]:
        are_marked = group.kind == "multiple" and all(name in self._boxes for name in group.columns)
        return [self._boxes[name] for name in group.columns] if are_marked else []

    def is_nominal(self, name: str) -> bool:
        """Whether the column's numbers are codes, by the file's word or by its name."""
        if name in self._group_of or self.declared.reads_columns_alone:
            return False
        plain, answers = self.contents[name].plain, self.answers.get(name)
        if answers and answers.is_numeric:
            n_different = len(answers.points)
        elif plain is not None and (plain == plain.round()).all():
            n_different = plain.n_unique()
        else:
            return False
        is_declared = self.declared.fact(name).measure == "nominal" and self._measures_were_set
        return is_declared or any(
            signs.holds_codes(text, n_different) for text in self.inventory.names_of(name)
        )

    def is_ordered(self, name: str) -> bool:
        """Whether the file gives labelled codes an order: as a grid does, unless its author says otherwise."""
        answers = self.shared_answers(name)
        is_denied = self.declared.fact(name).measure == "nominal" and self._measures_were_set
        if answers and len(answers.labels) == 2:
            return name in self._question_of
        return (self.in_battery(name) and not is_denied) or self.declared.fact(name).measure == "ordinal"

    @cached_property
    def _measures_were_set(self) -> bool:
        """SPSS calls any column of few values nominal, until somebody says what it is."""
        items = [name for name, group in self._group_of.items() if group.kind == "battery"] or list(
            self.answers
        )
        return 3 * sum(self.declared.fact(name).measure in ("ordinal", "scale") for name in items) >= max(
            len(items), 1
        )

    @cached_property
    def _open(self) -> list[str]:
        """The columns that the caller has not put in a question, or taken out of one."""
        claimed = {name for question in self.declared.questions.values() for name in question.columns}
        return [name for name in self.inventory.possible_answers if name not in claimed]

    @cached_property
    def _lists(self) -> dict[str, Question]:
        def may_list(name: str) -> bool:
            contents, options, answers = (
                self.contents[name],
                self.declared.of(name),
                self.answers.get(name),
            )
            is_wordy = contents.n_words > contents.n_numbers and not contents.has_dates
            is_spread_already = name in stems
            if (
                options.type
                or options.levels
                or options.decimal
                or is_spread_already
                or (answers and answers.scale)
            ):
                return False
            return is_wordy or contents.lists_choices(self.declared.layout == "qualtrics")

        stems = set(self.inventory.stems.values())
        asked = {name: q for name, q in self.declared.questions.items() if q.columns == [name] and q.kind}
        names = [] if self.declared.reads_columns_alone else list(filter(may_list, self._open))
        found = [listed_choices(name, self.cells[name], name in asked) for name in [*names, *asked]]
        return {
            question.name: question.model_copy(
                update={"label": self.declared.fact(question.name).label}
                | (
                    asked[question.name].model_dump(include={"label", "kind"}, exclude_none=True)
                    if question.name in asked
                    else {}
                )
            )
            for question in found
            if question and not any(name in self.contents for name in question.columns)
        }

    @cached_property
    def _boxes(self) -> dict[str, Box]:
        if self.declared.reads_columns_alone:
            return {}
        found = {}
        for name, contents in self.contents.items():
            options, facts = self.declared.of(name), self.declared.fact(name)
            own = [*(options.missing_values or []), *facts.missing_values]
            box = box_of(name, contents, own, self.declared.table.missing_values or [])
            if box and not (options.type or options.levels):
                found[name] = box
        return found

    @cached_property
    def _declared(self) -> dict[str, ColumnGroup]:
        return {
            name: ColumnGroup(
                [column for column in question.columns if column in self.contents], question.kind
            )
            for name, question in self.declared.questions.items()
            if question.kind and question.columns != [name]
        }

    @cached_property
    def _grouping(self) -> Grouping:
        inventory, stems = self.inventory, self.inventory.stems
        order = [
            name
            for name in self._open
            if name not in self._lists and name not in inventory.counters
            if name in self.answers or name in inventory.measures or (name in self._boxes and name in stems)
        ]
        recorded = {name for name in order if signs.is_a_platforms(name) or signs.is_paradata(name)}
        neighbours = inventory.named_descriptors | inventory.may_be_items | recorded
        return Grouping(self.cells, order, self.answers, self._boxes, stems, neighbours)

    @cached_property
    def _detected(self) -> list[ColumnGroup]:
        return self._grouping.groups()

    @cached_property
    def _group_of(self) -> dict[str, ColumnGroup]:
        return {
            name: group for group in [*self._declared.values(), *self._detected] for name in group.columns
        }

    @cached_property
    def _pooled(self) -> dict[str, Answers]:
        groups = [*self._declared.values(), *self._detected]
        return {group.columns[0]: self._grouping.pooled(group.columns) for group in groups}

    @cached_property
    def _question_of(self) -> dict[str, Question]:
        return {
            name: question for question in self.questions for name in [*question.sources, *question.columns]
        }

    def _question(self, name: str, group: ColumnGroup) -> Question:
        given = self.declared.questions.get(name)
        labels = [
            self.declared.of(column).label or self.declared.fact(column).label or column
            for column in group.columns
        ]
        boxes = self._boxes_of(group)
        return Question(
            name=name,
            label=(given and given.label) or common_wording(labels),
            kind=group.kind,
            columns=group.columns,
            is_single_choice=group.kind == "multiple" and self._grouping.is_single_choice(group.columns),
            blank_is_unticked=bool(boxes) and not any(box.unticked for box in boxes),
        )

    def _free_name(self, group: ColumnGroup, taken: set[str]) -> str:
        """Its stem; or else its first and last column, as in SPSS's `q1 to q6`."""
        ends = [
            shorten(name, 32, placeholder="…") if " " in name else name
            for name in (group.columns[0], group.columns[-1])
        ]
        stem = (
            group.stem if group.stem and not is_mere_numbering(group.stem) else common_wording(group.columns)
        )
        name = stem if stem and stem not in taken else " to ".join(ends)
        while name in taken:
            name += "_"
        return name
