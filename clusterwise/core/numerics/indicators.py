"""Variables as columns of numbers, with an indicator for each category."""

import numpy as np

from clusterwise.types import Array


def variable_of_column(n_levels: tuple[int, ...]) -> Array:
    return np.arange(len(n_levels)).repeat(np.maximum(n_levels, 1))


def with_indicators(values: Array, n_levels: tuple[int, ...]) -> Array:
    """(n, columns). All the indicators of a missing category are NaN."""
    if not any(n_levels):
        return values
    owners = variable_of_column(n_levels)
    columns, level = values[:, owners], np.arange(len(owners)) - np.searchsorted(owners, owners)
    return np.where((np.array(n_levels)[owners] > 0) & ~np.isnan(columns), columns == level, columns)
