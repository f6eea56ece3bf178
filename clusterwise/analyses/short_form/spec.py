"""The `short_form` job."""

from typing import Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, StrictInt

from clusterwise.analyses.base import Inputs, Limits, Part
from clusterwise.analyses.finished import FinishedStates
from clusterwise.analyses.short_form import adaptive, sections
from clusterwise.analyses.short_form.fit import FOLDS, Respondents, coefficient_table
from clusterwise.analyses.short_form.result import Adaptive, ShortForm, ShortFormResult, Step
from clusterwise.analyses.source import FollowUp, source_model, source_states
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.variables import Item, TableCells, Variable, read_variables
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.errors import InputError
from clusterwise.report.outline import Finding, Section
from clusterwise.report.subject import Subject
from clusterwise.result import Analysis
from clusterwise.types import Array, generator

MAX_ITEMS = 40
MAX_ROWS = 10_000
MIN_PEOPLE = 3 * FOLDS
USUAL_LENGTH = 12
GOOD_ENOUGH = 0.9
_MAX_INTERVIEWS = 300


class ShortFormSpec(FollowUp):
    """Finds the few questions that best give back a job's states, and stores them as a model."""

    title = "Short form"
    result_type = ShortFormResult

    kind: Literal["short_form"]
    items: StrictInt | None = Field(None, ge=1, le=MAX_ITEMS)
    """How many questions to ask. By default the fewest that place 90% of people rightly, up to 12."""
    keep: list[str] = Field([], max_length=MAX_ITEMS)
    """Questions that must be asked."""
    exclude: list[str] = []
    """Questions that must not be."""

    @property
    def chapter(self) -> str:
        return "short form"

    def resolve(self, inputs: Inputs, limits: Limits) -> Self:
        states, model = source_states(inputs), source_model(inputs)
        if model.rule.k < 2:
            raise InputError("That job made one state, so there is nothing to tell apart.", "job_id")
        if len(np.unique(states.persons[states.labels >= 0])) < MIN_PEOPLE:
            raise InputError(f"It takes at least {MIN_PEOPLE} people to test a short form.", "job_id")
        table, names = states.prepared.table, [question.name for question in _questions(model)]
        named = {
            field: list(dict.fromkeys(table.expand(getattr(self, field)))) for field in ("keep", "exclude")
        }
        for field, given in named.items():
            if unknown := next((name for name in given if name not in names), None):
                raise InputError(
                    f"{unknown!r} did not go into the states. These did: {', '.join(names[:30])}.", field
                )
        if both := set(named["keep"]) & set(named["exclude"]):
            raise InputError(f"{min(both)!r} cannot be both kept and excluded.", "exclude")
        fewest, most = max(len(named["keep"]), 1), min(len(names) - len(named["exclude"]), MAX_ITEMS)
        if fewest > most:
            raise InputError(
                f"A form has from 1 to {MAX_ITEMS} questions.", "exclude" if most < 1 else "keep"
            )
        if not fewest <= (self.items or fewest) <= most:
            raise InputError(f"With these questions, items can be from {fewest} to {most}.", "items")
        return self.model_copy(update=named)

    def run(self, inputs: Inputs, progress: Progress = SILENT, parts: list[Part] | None = None) -> Analysis:
        with single_threaded_blas():  # the matrices are too small to gain by its threads
            return self._analysis(inputs, progress)

    def _analysis(self, inputs: Inputs, progress: Progress) -> Analysis:
        states, full = source_states(inputs), source_model(inputs)
        labels = _full_labels(states, full, inputs)
        people = self._respondents(states, full, labels)
        names = [question.name for question in people.questions]
        first = [names.index(name) for name in self.keep]
        length = min(len(names), max(self.items or 0, len(first), USUAL_LENGTH))
        guesses = people.cross_validated(
            length, first, self.seed, progress.part(0, 0.7, "Testing short forms")
        )
        order = people.training.order(length, first)
        steps = [people.step(n + 1, question, guesses[n]) for n, question in enumerate(order)]
        chosen, decisions = self._length(steps)
        if len(people.labels) < (labels >= 0).sum():
            decisions.append(f"Used a sample of {len(people.labels):,} rows.")
        if np.isnan(people.answers[:, order[: chosen.items]]).any():
            decisions.append("A skipped question counted as the average answer, which lowers the accuracy.")
        model = people.model(order[: chosen.items])
        progress.part(0.7, 1, "Trying one question at a time")
        form = ShortForm(
            **chosen.model_dump(include={"accuracy", "standard_error", "by_state"}),
            variables=model.preparation.names,
            baseline=np.bincount(people.labels, people.weights).max() / people.weights.sum(),
            n_questions=len(_questions(full)),
            folds=FOLDS,
            steps=steps,
            adaptive=self._adaptive(states, full, labels),
        )
        weak = sum(share is not None and share < 0.5 for share in form.by_state)
        result = ShortFormResult(
            kind=self.kind,
            n_rows=states.prepared.table.n_rows,
            n_used=len(people.labels),
            variables=form.variables,
            decisions=decisions,
            warnings=[
                f"The form finds under half of the members of {weak} of the states. Ask more questions."
            ]
            if weak
            else [],
            labels=full.labels,
            short_form=form,
        )
        tables = {
            "steps": _step_table(steps, full.labels),
            "confusion": people.confusion(guesses[chosen.items - 1]),
            "coefficients": coefficient_table(model),
        }
        return Analysis(result, tables, {"short_form": model})

    def _respondents(self, states: FinishedStates, full: StatesModel, labels: Array) -> Respondents:
        prepared, rows = states.prepared, np.flatnonzero(labels >= 0)
        if len(rows) > MAX_ROWS:
            rows = np.sort(generator(self.seed, Stream.SAMPLE).choice(rows, MAX_ROWS, replace=False))
        questions = [question for question in _questions(full) if question.name not in self.exclude]
        answers = read_variables(questions, TableCells(prepared.table))[prepared.used[rows]]
        numbers = np.unique(states.persons[rows], return_inverse=True)[1]
        return Respondents(questions, answers, labels[rows], prepared.weights[rows], numbers, full)

    def _length(self, steps: list[Step]) -> tuple[Step, list[str]]:
        if self.items:
            return steps[self.items - 1], []
        allowed = steps[max(len(self.keep), 1) - 1 :]
        if enough := next((step for step in allowed if step.accuracy >= GOOD_ENOUGH), None):
            return enough, [f"Took the shortest form that places {GOOD_ENOUGH:.0%} of people rightly."]
        return allowed[-1], [
            f"No form of up to {len(steps)} questions reached {GOOD_ENOUGH:.0%}, so took the longest."
        ]

    def _adaptive(self, states: FinishedStates, full: StatesModel, labels: Array) -> Adaptive | None:
        prepared = states.prepared
        if full.answers is None or prepared.raw.shape[1] > adaptive.MAX_VARIABLES:
            return None
        rng, members = generator(self.seed, Stream.SAMPLE), np.flatnonzero(labels >= 0)
        drawn, _ = People.of(len(members), None).representative(
            rng, prepared.weights[members], _MAX_INTERVIEWS, 1
        )
        rows = members[drawn]
        return adaptive.interviews(full, prepared.raw[rows], prepared.values[rows], labels[rows])

    def findings(self, subject: Subject[ShortFormResult]) -> list[Finding]:
        return sections.findings(subject)

    def sections(self, subject: Subject[ShortFormResult]) -> list[Section]:
        return sections.sections(subject)

    def for_client(self, subject: Subject[ShortFormResult]) -> tuple[list[Finding], list[Section]]:
        return sections.for_client(subject)

    def methods(self, subject: Subject[ShortFormResult]) -> list[str]:
        return sections.methods(subject)


def _questions(model: StatesModel) -> list[Variable]:
    """What a respondent is asked: a scale stands for its items, each as it is answered."""
    questions = {}
    for variable in model.preparation.variables:
        for item in variable.items:
            own = {"categories": variable.categories, "codes": variable.codes}
            is_plain = len(variable.items) == 1 and item.reversed_from is None
            name = item.column.name
            questions[name] = Variable(
                name=name, items=[Item(column=item.column)], **(own if is_plain else {})
            )
    return list(questions.values())


def _full_labels(states: FinishedStates, full: StatesModel, inputs: Inputs) -> Array:
    """As the full model scores them. A tree's clusters have no exact rule, so that may not be as they were fitted."""
    assert inputs.source and inputs.source.result.states
    if inputs.source.result.states.scoring_agreement in (None, 1):
        return states.labels
    return full.rule.predict(states.prepared.values, full.distance).labels


def _step_table(steps: list[Step], labels: list[str]) -> pl.DataFrame:
    """For each length: a row for everyone, whose `state` is null, then one for each state."""
    rows = [
        (step.items, step.variable, accuracy, None if place else step.standard_error)
        for step in steps
        for place, accuracy in enumerate([step.accuracy, *step.by_state])
    ]
    schema = {"items": pl.Int64, "variable": pl.String, "accuracy": pl.Float64, "standard_error": pl.Float64}
    states = label_series("state", np.tile(np.arange(-1, len(labels)), len(steps)), labels)
    return pl.DataFrame(rows, schema, orient="row").insert_column(2, states)
