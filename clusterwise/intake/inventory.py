"""What the columns look like before they are put in questions: closed answers, measures or descriptors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from clusterwise.intake import signs
from clusterwise.intake.answers import Answers, answers_of
from clusterwise.intake.contents import Contents
from clusterwise.intake.options import Declared
from clusterwise.intake.scales import MAX_POINTS
from clusterwise.intake.stems import find_stems
from clusterwise.table.reading import Reading


@dataclass(frozen=True)
class Inventory:
    cells: pl.DataFrame
    declared: Declared
    contents: Mapping[str, Contents]
    bare: Mapping[str, Reading]
    set_aside: set[str]
    """The id, the time and what a platform always adds."""
    may_be_items: set[str]
    """Those of them that are answers after all if they stand inside a battery."""

    @cached_property
    def answers(self) -> dict[str, Answers]:
        found = {
            name: answers_of(contents, self.bare[name], self.declared.fact(name).value_labels)
            for name, contents in self.contents.items()
        }
        return {name: answers for name, answers in found.items() if answers}

    @cached_property
    def possible_answers(self) -> list[str]:
        def may_be_answer(name: str) -> bool:
            role = self.declared.of(name).role or self.declared.fact(name).role
            is_free = name not in self.set_aside or (name in self.may_be_items and name in self.answers)
            return role == "answer" or (role is None and is_free)

        return list(filter(may_be_answer, self.cells.columns))

    @cached_property
    def stems(self) -> dict[str, str]:
        return find_stems(self.possible_answers)

    def names_of(self, name: str) -> list[str]:
        return [name, *filter(None, [self.declared.fact(name).label])]

    @cached_property
    def named_descriptors(self) -> set[str]:
        def is_named(name: str) -> bool:
            words = (
                self.answers[name].words.keys() | self.answers[name].labels if name in self.answers else set()
            )
            return {"male", "female"} <= words or any(
                signs.describes_people(text) or signs.is_result(text) for text in self.names_of(name)
            )

        return set(filter(is_named, self.possible_answers))

    @cached_property
    def counters(self) -> set[str]:
        plain = {
            name: self.contents[name].plain for name in self.possible_answers if name not in self.answers
        }
        whole = {
            name: values
            for name, values in plain.items()
            if values is not None and len(values) == self.cells.height
        }
        found = {name for name, values in whole.items() if signs.is_counter(values)}
        return found if len(found) < len(self.possible_answers) else set()

    @cached_property
    def measures(self) -> set[str]:
        """Numbers that are no points of a scale."""
        return {
            name
            for name in self.possible_answers
            if self.contents[name].n_numbers > self.contents[name].n_words
            and not (name in self.answers and self.answers[name].n_points <= MAX_POINTS)
            and name not in self.counters
            and name not in self.set_aside
        }
