"""From a finished job's states to a short form, its accuracy and its model."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
import polars as pl

from clusterwise.analyses.short_form.result import Step
from clusterwise.analyses.short_form.stepwise import Training
from clusterwise.core.distances.between_rows import Gower
from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.fitting.clustering import label_series
from clusterwise.core.linear_rule import LinearRule
from clusterwise.core.numerics.indicators import variable_of_column, with_indicators
from clusterwise.core.numerics.moments import moments, weighted_quantile
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.core.prepare.variables import Variable
from clusterwise.core.stages.states.answers import AnswerSummary
from clusterwise.core.stages.states.model import FAR_QUANTILE, StatesModel
from clusterwise.table.questions import deriving
from clusterwise.types import Array, generator

FOLDS = 10
_MIN_THREADED_ROWS = 5000


@dataclass(frozen=True)
class Respondents:
    """Those in a state, with their answers to the questions that a form may ask."""

    questions: list[Variable]
    answers: Array
    """(n, questions) in original units."""
    labels: Array
    weights: Array
    persons: Array
    """(n,) numbered from 0, with none skipped."""
    full: StatesModel

    @cached_property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(len(question.categories or []) for question in self.questions)

    @cached_property
    def _scaling(self) -> tuple[Array, Array]:
        found = moments(with_indicators(self.answers, self.n_levels), self.weights)
        # An indicator keeps its scale, or the penalty would let a rare category's slope run free.
        is_number = np.equal(self.n_levels, 0)[variable_of_column(self.n_levels)]
        return np.nan_to_num(found.mean[0]), np.where(is_number & (found.sd[0] > 0), found.sd[0], 1.0)

    @cached_property
    def training(self) -> Training:
        centre, spread = self._scaling
        columns = np.nan_to_num((with_indicators(self.answers, self.n_levels) - centre) / spread)
        return Training(
            columns.T.copy(), variable_of_column(self.n_levels), self.labels, self.weights, self.full.rule.k
        )

    def cross_validated(self, length: int, first: list[int], seed: int, progress: Progress) -> Array:
        """(length, n) each row's state by forms that were chosen and fitted without that person."""
        folds = generator(seed, Stream.FOLDS).permutation(self.persons.max() + 1)[self.persons] % FOLDS
        guesses, training, done = np.empty((length, len(folds)), np.int64), self.training, count(1)

        def hold_out(fold: int) -> None:
            guesses[:, folds == fold] = training.held_out_guesses(folds == fold, length, first)
            progress(next(done) / FOLDS)

        parallel_map(hold_out, range(FOLDS), small=len(folds) < _MIN_THREADED_ROWS)
        return guesses

    def step(self, items: int, question: int, guesses: Array) -> Step:
        is_right, weights = guesses == self.labels, self.weights / self.weights.sum()
        accuracy = weights @ is_right
        return Step(
            items=items,
            variable=self.questions[question].name,
            accuracy=accuracy,
            standard_error=np.linalg.norm(np.bincount(self.persons, weights * (is_right - accuracy))),
            by_state=moments(is_right[:, None] * 1.0, weights, self.labels, self.full.rule.k)
            .mean[:, 0]
            .tolist(),
        )

    def confusion(self, guesses: Array) -> pl.DataFrame:
        """For each state of the full model, the share of its members that the form puts in each."""
        labels, k = self.full.labels, self.full.rule.k
        shares = moments(np.eye(k)[guesses], self.weights, self.labels, k).mean
        return pl.DataFrame(
            [
                label_series("state", np.arange(k).repeat(k), labels),
                label_series("assigned", np.tile(np.arange(k), k), labels),
                pl.Series("share", shares.ravel(), nan_to_null=True),
            ]
        )

    def model(self, chosen: list[int]) -> StatesModel:
        """It reads the answers in their original units."""
        k, columns = self.full.rule.k, self.training.columns_of(chosen)
        coefficients = self.training.regression(chosen)
        intercepts, slopes = coefficients[:, 0], coefficients[:, 1:] / self._scaling[1][columns]
        variables = [self.questions[question] for question in chosen]
        derived = deriving(self.full.preparation.questions, (variable.name for variable in variables))
        preparation = Preparation(variables=variables, questions=derived)
        answers, n_levels = np.ascontiguousarray(self.answers[:, chosen]), preparation.n_levels
        found = moments(with_indicators(answers, n_levels), self.weights, self.labels, k).mean
        means, owners = (
            np.where(np.isnan(found), self._scaling[0][columns], found),
            variable_of_column(n_levels),
        )
        centres = [
            means[:, owners == j].argmax(axis=1) if levels else means[:, owners == j][:, 0]
            for j, levels in enumerate(n_levels)
        ]
        rule = LinearRule(
            n_levels=n_levels,
            intercepts=(intercepts - slopes @ self._scaling[0][columns]).tolist(),
            slopes=slopes.tolist(),
            centres=np.column_stack(centres).tolist(),
        )
        distance = Gower.learn(answers, n_levels)
        labels = self.training.guesses(chosen, coefficients)
        summary = AnswerSummary.of(answers, n_levels, labels, self.weights, self.persons, k)
        return StatesModel(
            method="short_form",
            labels=self.full.labels,
            id_column=self.full.id_column,
            frequency_column=self.full.frequency_column,
            stacking=self.full.stacking,
            preparation=preparation,
            distance=distance,
            rule=rule,
            far_distance=weighted_quantile(
                rule.predict(answers, distance).distances, self.weights, FAR_QUANTILE
            ),
            answers=summary,
        )


def coefficient_table(model: StatesModel) -> pl.DataFrame:
    """The points that each state gets: a constant, whose `variable` is null, then some for each answer."""
    rule = model.rule
    assert isinstance(rule, LinearRule)
    terms: list[tuple[str | None, str | None]] = [(None, None)]
    for variable in model.preparation.variables:
        terms += [(variable.name, category) for category in variable.categories or []] or [
            (variable.name, None)
        ]
    names, categories = zip(*terms * rule.k, strict=True)
    return pl.DataFrame(
        [
            label_series("state", np.arange(rule.k).repeat(len(terms)), model.labels),
            pl.Series("variable", names, pl.String),
            pl.Series("category", categories, pl.String),
            pl.Series("points", np.column_stack([rule.intercepts, rule.slopes]).ravel()),
        ]
    )
