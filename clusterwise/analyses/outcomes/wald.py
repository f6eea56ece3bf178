"""The test that some estimates are all 0."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc

from clusterwise.types import Array


@dataclass(frozen=True)
class Wald:
    statistic: float | None = None
    df: int = 0
    p: float | None = None


def wald(estimates: Array, covariance: Array, residual_df: float) -> Wald:
    """Referred to F, which matters where few people stand behind an estimate."""
    spread = np.sqrt(covariance.diagonal().clip(0))
    varies = spread > 0
    if not varies.any() or residual_df < 1:
        return Wald()
    eigenvalues, vectors = np.linalg.eigh(
        covariance[np.ix_(varies, varies)] / np.outer(spread[varies], spread[varies])
    )
    kept = eigenvalues > 1e-9
    statistic = float(
        (((estimates[varies] / spread[varies]) @ vectors[:, kept]) ** 2 / eigenvalues[kept]).sum()
    )
    df = int(kept.sum())
    return Wald(statistic, df, float(fdtrc(df, residual_df, statistic / df)))
