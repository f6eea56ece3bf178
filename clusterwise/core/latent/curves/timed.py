"""Measurements at people's own times, and the sums of them that the likelihood needs."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import NamedTuple

import numpy as np

from clusterwise.core.latent.curves.likelihood import CurveParameters, Visits, fill_log_densities
from clusterwise.core.numerics.lanes import LANES
from clusterwise.core.numerics.tiles import tiles_of
from clusterwise.types import Array

MAX_DEGREE = 3


class Clock(NamedTuple):
    """Reads (time − centre) / spread. Powers of raw times, such as years, would be all but collinear."""

    centre: float = 0.0
    spread: float = 1.0

    def read(self, times: Array) -> Array:
        return (times - self.centre) / self.spread


def on_clock(curves: CurveParameters, old: Clock, new: Clock) -> CurveParameters:
    """The same curves and random effects, as polynomials of another clock's readings."""
    (_, measures, p), factor = curves.coefficients.shape, curves.factor
    shift, stretch, q = (
        (new.centre - old.centre) / old.spread,
        new.spread / old.spread,
        len(factor) // measures,
    )
    change = np.array(
        [[comb(b, a) * shift ** max(b - a, 0) * stretch**a for b in range(p)] for a in range(p)]
    )
    moved = np.kron(np.eye(measures), change[:q, :q]) @ factor
    return CurveParameters(curves.coefficients @ change.T, moved, curves.variances)


@dataclass(frozen=True)
class TimedValues:
    values: Array
    """(people, times, measures) about a centre, with NaN where there is none."""
    times: Array
    """(people, times) as a Clock reads them."""

    @cached_property
    def sums(self) -> tuple[Array, Array, Array]:
        """The first three fields of Visits, with a first axis over the people."""
        seen, times = ~np.isnan(self.values), np.nan_to_num(self.times)
        values, power = np.where(seen, self.values, 0.0), np.ones(times.shape)
        moments, products = (
            np.empty((len(values), values.shape[2], n)) for n in (2 * MAX_DEGREE + 1, MAX_DEGREE + 1)
        )
        for h in range(moments.shape[2]):
            moments[..., h] = np.einsum("it,itj->ij", power, seen)
            if h <= MAX_DEGREE:
                products[..., h] = np.einsum("it,itj->ij", power, values)
            power *= times
        return moments, products, np.einsum("itj,itj->ij", values, values)

    @cached_property
    def visits(self) -> Visits:
        moments, products, squares = (
            tiles_of(each.reshape(len(each), -1)).reshape(-1, *each.shape[1:], LANES) for each in self.sums
        )
        return Visits(
            moments, products, squares, np.append(True, (moments[1:] != moments[:-1]).any(axis=(1, 2, 3)))
        )

    def log_densities(self, parameters: CurveParameters) -> tuple[Array, Array]:
        """(people, k) ln f, and (people,) the part of −2 ln f that is not a squared distance."""
        n, padded = len(self.values), len(self.visits.squares) * LANES
        out, constants = np.empty((len(parameters.coefficients), padded)), np.empty(padded)
        fill_log_densities(self.visits, parameters, out, constants)
        return out[:, :n].T.copy(), constants[:n]
