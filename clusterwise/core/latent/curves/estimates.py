"""A growth mixture's estimates, in the units of the measurements and of time."""

import numpy as np
import polars as pl

from clusterwise.core.latent.curves.model import Curves
from clusterwise.core.latent.curves.timed import Clock, on_clock
from clusterwise.core.latent.estimates import Block, each_class, original_units
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.types import Array

TERMS = ["intercept", "linear", "quadratic", "cubic"]
CURVE_POINTS = 25


def curve_blocks(
    curves: Curves, part: Array, origin: float, preparation: Preparation, labels: list[str]
) -> list[Block]:
    """The coefficients are those of the powers of time − `origin`. The `mean` rows are points along the curves."""
    k, names, (centre, spread) = len(labels), preparation.names, original_units(preparation)
    own = curves.parameters(k, part.copy())
    is_singular = curves.is_singular(k, part)
    own.coefficients[..., 0] += curves.centre + centre / spread
    own.coefficients[...] *= spread[:, None]
    own.factor[...] *= spread.repeat(curves.q)[:, None]
    readings = np.linspace(-1, 1, CURVE_POINTS)
    points = own.coefficients @ readings ** np.arange(curves.p)[:, None]
    times = [repr(time) for time in (curves.clock.centre + curves.clock.spread * readings).tolist()]
    coefficients, factor, _ = on_clock(own, curves.clock, Clock(origin))

    def each_variable(kinds: list[str]) -> tuple[list[str], list[str]]:
        return [name for name in names for _ in kinds], kinds * len(names)

    variables, effects = each_variable(["intercept", "slope"][: curves.q])
    covariance, (a, b) = factor @ factor.T, np.triu_indices(len(factor), 1)
    return [
        each_class("curve", coefficients.reshape(k, -1), labels, *each_variable(TERMS[: curves.p])),
        Block("variance", own.variances * spread**2, None, *each_variable(["residual"])),
        Block("variance", covariance.diagonal(), None, variables, effects, on_boundary=is_singular),
        Block(
            "covariance",
            covariance[a, b],
            None,
            [variables[i] for i in a],
            [f"{effects[i]}, {effects[j]}" for i, j in zip(a, b, strict=True)],
            [variables[j] for j in b],
            on_boundary=is_singular,
        ),
        each_class("mean", points.reshape(k, -1), labels, *each_variable(times)),
    ]


def split_off_curves(estimates: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The estimates proper, and the points along the curves."""
    points = estimates.filter(parameter="mean").select(
        pl.col("state").alias("trajectory"),
        "variable",
        pl.col("category").cast(pl.Float64).alias("time"),
        *("estimate", "se", "ci_low", "ci_high"),
    )
    return estimates.remove(parameter="mean"), points
