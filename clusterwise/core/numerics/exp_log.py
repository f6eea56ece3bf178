"""exp and ln for kernels. The C library's would stop a loop from vectorising."""

import numpy as np

from clusterwise.core.numerics.kernels import subroutine

LN2 = float(np.log(2))
_INTEGER_IN_MANTISSA = 2.0**52


@subroutine(vector_math=True, inline=True)
def exp_of_negative(x: float) -> float:
    """exp(x) for x ≤ 0, to 1e-13."""
    x = x if x > -700.0 else -700.0
    power = np.floor(x / LN2 + 0.5)
    r = x - power * LN2
    r2 = r * r
    high = (1 / 720 + r * (1 / 5040)) + r2 * ((1 / 40320 + r * (1 / 362880)) + r2 * (1 / 3628800))
    series = (1 + r) + r2 * ((1 / 2 + r * (1 / 6)) + r2 * ((1 / 24 + r * (1 / 120)) + r2 * high))
    return series * np.int64(np.float64(power + (_INTEGER_IN_MANTISSA + 1023)).view(np.int64) << 52).view(
        np.float64
    )


@subroutine(vector_math=True, inline=True)
def log_from_one(x: float) -> float:
    """ln(x) for x > 0 that is not subnormal, to 1e-12, as 2 atanh of the mantissa brought near 1."""
    exponent = np.float64(x * 1.4142135623730951).view(np.int64) >> 52
    mantissa = x * np.int64((2046 - exponent) << 52).view(np.float64)
    s = (mantissa - 1) / (mantissa + 1)
    t = s * s
    series = 1 + t * (1 / 3 + t * (1 / 5 + t * (1 / 7 + t * (1 / 9 + t * (1 / 11 + t * (1 / 13))))))
    return 2 * s * series + (np.int32(exponent) - np.int32(1023)) * LN2
