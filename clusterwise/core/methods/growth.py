"""Growth mixtures."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, get_args

import numpy as np
import polars as pl
from pydantic import Field

from clusterwise.core.latent.curves.estimates import curve_blocks, split_off_curves
from clusterwise.core.latent.curves.model import Curves
from clusterwise.core.latent.curves.rule import CurvesRule
from clusterwise.core.latent.curves.timed import MAX_DEGREE
from clusterwise.core.latent.estimates import Block
from clusterwise.core.latent.person_mixture import PersonMixture
from clusterwise.core.latent.search import ROUGH, Runs, Search
from clusterwise.core.methods.base import Chosen, Fit
from clusterwise.core.methods.person_classes import PersonClasses
from clusterwise.core.panel.panel import Panel
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space, panel_of
from clusterwise.errors import FitError, InputError, LimitError
from clusterwise.types import Array

RandomEffects = Literal["none", "intercept", "slope"]
MAX_VARIABLES = 12
SCOUTING_STARTS = 4
_SHAPES = ["linear", "quadratic", "cubic"]
_EFFECTS = ["no random effects", "a random intercept", "a random intercept and slope"]
CurveSearch = Search[PersonMixture[Curves]]


class CurveForm(NamedTuple):
    degree: int
    n_random: int

    def applied_to(self, model: PersonMixture[Curves]) -> PersonMixture[Curves]:
        return replace(model, courses=replace(model.courses, p=self.degree + 1, q=self.n_random))

    def __str__(self) -> str:
        return f"{_SHAPES[self.degree - 1]} curves with {_EFFECTS[self.n_random]}"


class Growth(PersonClasses):
    """A growth mixture: types of people whose measurements follow different curves over time. It needs no states."""

    method: Literal["growth"] = "growth"
    degree: int | None = Field(None, ge=1, le=MAX_DEGREE)
    """Of the curves: 1 for lines. By default BIC chooses."""
    random: RandomEffects | None = None
    """What differs between the people of one class: their level, or level and `slope`. By default BIC chooses."""

    title = "a growth mixture"
    assumes = (
        "Each type of person has its own curve over time. People scatter normally around it, by the same amount in "
        "every type, so skewed measures can call up extra types."
    )
    own_times = True
    rule_type = CurvesRule

    @property
    def model(self) -> str | None:
        if self.degree is None or self.random is None:
            return None
        return _SHAPES[self.degree - 1] + ("" if self.random == "none" else f"-random-{self.random}")

    def details(self) -> list[str]:
        shape = f"{_SHAPES[self.degree - 1]} curves" if self.degree else "the degree chosen by BIC"
        effects = _EFFECTS[_count(self.random)] if self.random else "the random effects chosen by BIC"
        return [shape, effects, "variances shared by the classes", *super().details()]

    def shape(self) -> str:
        if self.random != "none":
            return ""
        return "With no random effects, people who differ only in level are cut into parallel lines."

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        if n_variables > MAX_VARIABLES:
            raise LimitError(
                f"growth takes at most {MAX_VARIABLES} variables, and there are {n_variables:,}. Name a few in "
                "data.variables, or average items in data.scales.",
                "data.variables",
            )

    def _forms(self, panel: Panel) -> list[CurveForm]:
        """From the simplest. A curve needs as many times as it has coefficients, and a random slope needs three."""
        n_times = len(np.unique(panel.times[panel.observed]))
        forms = [
            CurveForm(degree, n_random)
            for n_random in ([_count(self.random)] if self.random else range(len(_EFFECTS)))
            for degree in ([self.degree] if self.degree else range(1, MAX_DEGREE + 1))
        ]
        if not (possible := [form for form in forms if max(form) < n_times]):
            raise InputError(
                f"There are only {n_times} times, too few for {forms[0]}. Leave degree and random out.",
                "trajectories",
            )
        return possible

    def courses(self, panel: Panel, rule: Rule | None) -> Curves:
        form = (
            CurveForm(rule.degree, rule.n_random) if isinstance(rule, CurvesRule) else self._forms(panel)[0]
        )
        return Curves.of(panel, form.degree + 1, form.n_random)

    def fitter(self, space: Space, search: CurveSearch) -> Callable[[int], Fit | FitError]:
        searches = {form: search.varied(form.applied_to) for form in self._forms(panel_of(space))}
        return partial(self._fit_best_form, space, searches)

    def _fit_best_form(self, space: Space, searches: dict[CurveForm, CurveSearch], k: int) -> Fit | FitError:
        form = _best_by_bic(searches, k) if len(searches) > 1 else next(iter(searches))
        fit = self.fit_by(space, searches[form], k)
        if isinstance(fit, FitError) or len(searches) == 1:
            return fit
        ladder, chosen = (
            searches[form].ladder,
            {"degree": form.degree, "random": get_args(RandomEffects)[form.n_random]},
        )
        sample = f", on a sample of {len(ladder[1].weights):,} people" if len(ladder) > 2 else ""
        rationale = f"Of {len(searches)} forms of the model, {form} have the best BIC{sample}."
        return replace(fit, rationale=rationale, method=self.model_copy(update=chosen))

    def course_blocks(self, courses: Curves, chosen: Chosen, part: Array) -> list[Block]:
        prepared = chosen.prepared
        assert prepared and prepared.data.time
        is_dated = prepared.table.column(prepared.data.time).type == "datetime"
        origin = courses.clock.centre - courses.clock.spread if is_dated else 0.0
        return curve_blocks(courses, part, origin, prepared.preparation, chosen.labels)

    def tables(self, chosen: Chosen) -> dict[str, pl.DataFrame]:
        tables = super().tables(chosen)
        tables["estimates"], tables["curves"] = split_off_curves(tables["estimates"])
        return tables


def _count(random: RandomEffects) -> int:
    return get_args(RandomEffects).index(random)


def _best_by_bic(searches: dict[CurveForm, CurveSearch], k: int) -> CurveForm:
    """Each form gets a few starts, and the best fit so far as one more. Many people are judged on a sample."""
    bics, leader = {}, None
    for form, search in searches.items():
        scout, judge = (
            replace(search, ladder=search.ladder[:1], tolerance=ROUGH, max_steps=20),
            search.ladder[:2][-1],
        )
        found = scout.best(k, SCOUTING_STARTS, scout.model.theta_of(leader) if leader else None)
        if found and len(run := Runs.starting_at(found.theta[None]).advanced(judge, k, limit=10)):
            n = judge.weights.sum() if judge is search.model else len(judge.weights)
            bics[form] = judge.n_parameters(k) * np.log(n) - 2 * n * run.log_likelihoods[0]
            if bics[form] <= min(bics.values()):
                leader = judge.rule(k, run.thetas[0])
    return min(bics, key=bics.__getitem__, default=next(iter(searches)))
