"""A fitted growth mixture, as the rule that places people."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from clusterwise.core.latent.curves.likelihood import CurveParameters
from clusterwise.core.latent.curves.timed import MAX_DEGREE, Clock, TimedValues
from clusterwise.core.latent.person_mixture import PersonMixtureRule
from clusterwise.core.panel.panel import Panel
from clusterwise.types import Array


class CurvesRule(PersonMixtureRule):
    rule: Literal["curves"] = "curves"
    time_centre: float
    time_spread: PositiveFloat
    curves: list[list[list[float]]]
    """For each class and variable, the coefficients of the powers of (time − centre) / spread, from the 0th."""
    factor: list[list[float]]
    """Times its transpose, the covariance of the random effects, variable after variable."""
    variances: list[PositiveFloat] = Field(min_length=1)
    """Each variable's residual variance."""

    @classmethod
    def of(cls, membership: Array, clock: Clock, curves: CurveParameters) -> Self:
        return cls(
            membership=membership.tolist(),
            time_centre=clock.centre,
            time_spread=clock.spread,
            curves=curves.coefficients.tolist(),
            factor=curves.factor.tolist(),
            variances=curves.variances.tolist(),
        )

    @model_validator(mode="after")
    def _check_shapes(self) -> Self:
        shape, measures = self.arrays.coefficients.shape, len(self.variances)
        if len(shape) < 3 or shape[:2] != (self.k, measures) or not 1 <= self.degree <= MAX_DEGREE:
            raise ValueError(f"each class needs a curve of degree 1 to {MAX_DEGREE} for each variable")
        if len(self.factor) not in (0, measures, 2 * measures):
            raise ValueError("factor needs no row, one or two for each variable")
        return self

    @cached_property
    def arrays(self) -> CurveParameters:
        factor = np.array(self.factor).reshape(len(self.factor), len(self.factor))
        return CurveParameters(np.array(self.curves), factor, np.array(self.variances))

    @property
    def clock(self) -> Clock:
        return Clock(self.time_centre, self.time_spread)

    @property
    def degree(self) -> int:
        return len(self.curves[0][0]) - 1

    @property
    def n_random(self) -> int:
        """For each variable."""
        return len(self.factor) // len(self.variances)

    def suits(self, n_levels: tuple[int, ...]) -> bool:
        return n_levels == (0,) * len(self.variances)

    def log_densities(self, panel: Panel) -> tuple[Array, Array]:
        centred = self.arrays.coefficients.copy()
        centre = centred[..., 0].mean(axis=0)  # sums of squares far from 0 would lose their digits
        centred[..., 0] -= centre
        values = TimedValues(panel.values - centre, self.clock.read(panel.times))
        return values.log_densities(self.arrays._replace(coefficients=centred))

    def renumbered(self, new_number: Array) -> Self:
        order = np.argsort(new_number)
        curves = self.arrays._replace(coefficients=self.arrays.coefficients[order])
        return self.of(np.array(self.membership)[order], self.clock, curves)
