"""Sum a person's course up in a few numbers: their means in a few periods."""

import numpy as np

from clusterwise.types import Array

N_PERIODS = 4


def periods_of(times: Array, observed: Array) -> Array:
    """(m, T) each step's period, from 0. The periods hold about equally many of the distinct times."""
    distinct = np.unique(times[observed])
    n_periods = min(N_PERIODS, len(distinct))
    return np.searchsorted(distinct, times).clip(max=len(distinct) - 1) * n_periods // len(distinct)


def period_means(values: Array, periods: Array) -> Array:
    """(m, periods × C) from (m, T, C); NaN where a person has no value in a period."""
    seen, filled, means = ~np.isnan(values), np.nan_to_num(values), []
    for period in range(periods.max() + 1):
        inside = (periods == period)[..., None]
        with np.errstate(invalid="ignore"):
            means.append((filled * inside).sum(axis=1) / (seen & inside).sum(axis=1))
    return np.hstack(means)
