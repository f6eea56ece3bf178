"""Simulated rows for the benchmarks."""

import numpy as np
import polars as pl

from clusterwise.types import Array

KINDS = ("continuous", "Likert", "incomplete", "wide")


def rows(kind: str, n: int, rng: np.random.Generator, d: int = 8) -> Array:
    """Four overlapping groups of unequal size, under a weak common factor."""
    d = 100 if kind == "wide" else d
    centres = rng.standard_normal((4, d)) * (3 / np.sqrt(d))
    values = centres[rng.choice(4, n, p=[0.4, 0.3, 0.2, 0.1])] + rng.standard_normal((n, d))
    values += 0.4 * rng.standard_normal((n, 1))
    values = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    if kind == "Likert":
        return np.digitize(values, [-1.3, -0.5, 0.4, 1.2]) + 1.0
    if kind == "incomplete":
        values[rng.random((n, d)) < 0.1] = np.nan
    return values.round(5)


def frame(values: Array) -> pl.DataFrame:
    columns = {f"x{j + 1}": column for j, column in enumerate(values.T)}
    return pl.DataFrame(columns, nan_to_null=True)
