"""Which columns are answers, descriptors or metadata, and which is the weight, once the questions are known."""

from collections import Counter
from functools import cached_property

from clusterwise.intake import signs
from clusterwise.intake.grouping import MIN_ITEMS
from clusterwise.intake.questionnaire import Questionnaire
from clusterwise.table.column import Role


class Roles:
    def __init__(self, form: Questionnaire) -> None:
        self.form, self.inventory, self.declared = form, form.inventory, form.declared

    def of(self, name: str) -> Role:
        if name == self.weight or (name in self.inventory.set_aside and not self.form.question_of(name)):
            return "metadata"
        if self.declared.reads_columns_alone:
            return "answer"
        if question := self.form.question_of(name):
            topics = [question.name, question.label or ""] if question.kind == "multiple" else []
            is_a_fact = any(map(signs.describes_people, topics)) or (
                question.is_single_choice and any(map(signs.is_result, topics))
            )
            return "descriptor" if is_a_fact else "answer"
        if name in self._paradata:
            return "metadata"
        is_named = name in self.inventory.named_descriptors
        if name not in self.inventory.measures:
            answers = self.inventory.answers.get(name)
            is_rating = answers and answers.scale and not answers.scale.is_amount and not name.isalpha()
            return "descriptor" if is_named and not is_rating else "answer"
        if self.form.questions:
            # A row of sliders is answers; a lone amount beside the questions says who answered.
            stem = self.inventory.stems.get(name)
            return "answer" if stem is not None and self._measure_stems[stem] >= MIN_ITEMS else "descriptor"
        is_the_subject = self._are_most_measures_named and signs.is_result(name)
        return "descriptor" if is_named and not is_the_subject else "answer"

    @cached_property
    def weight(self) -> str | None:
        cells, declared = self.inventory.cells, self.declared
        among_measures = not self.form.questions and len(self.inventory.measures) > 2
        unasked = (name for name in self.inventory.possible_answers if not self.form.question_of(name))
        free = (name for name in unasked if not declared.of(name).role)
        kept = (n for n in cells.columns if declared.of(n).role == "metadata" or declared.fact(n).role)
        return next((name for name in [*free, *kept] if signs.is_weight(name, cells, among_measures)), None)

    @cached_property
    def _are_most_measures_named(self) -> bool:
        """Where most measures are grades or spending, those are what the table is about."""
        measures = self.inventory.measures
        return 2 * len(measures & self.inventory.named_descriptors) > len(measures)

    @cached_property
    def _paradata(self) -> set[str]:
        names = self.inventory.possible_answers
        own = set(filter(signs.is_a_platforms, names))
        is_survey = own or self.form.questions
        return self.inventory.counters | own | set(filter(signs.is_paradata, names if is_survey else []))

    @cached_property
    def _measure_stems(self) -> Counter[str | None]:
        return Counter(map(self.inventory.stems.get, self.inventory.measures))
