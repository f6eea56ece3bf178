"""exp and ln of vector lanes, each to about the precision of its lanes: float32 or float64."""

from math import factorial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import boolean

from clusterwise.core.numerics.exp_log import LN2
from clusterwise.core.numerics.lanes import LANES, add_product, lane_routine, like, most, primitive

_EXP_SERIES = tuple(1 / factorial(power) for power in range(11))
_ATANH_SERIES = tuple(2 / (2 * power + 1) for power in range(7))


def _layout(lanes: Any) -> tuple[Any, int, float]:
    """The integer vector of the same bits; the mantissa's length; and what puts a biased exponent at its end."""
    facts = np.finfo(str(lanes.dtype))
    return ir.VectorType(ir.IntType(facts.bits), LANES), facts.nmant, 2.0**facts.nmant + facts.maxexp - 1


@primitive
def _is_single(_: Any, value: Any) -> Any:
    return boolean(value), lambda context, *_: context.get_constant(boolean, value.dtype.bitwidth == 32)


@primitive
def _rounded(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shift = ir.Constant(arguments[0].type, 1.5 * 2.0 ** _layout(value)[1])
        return builder.fsub(builder.fadd(arguments[0], shift), shift)

    return value(value), emit


@primitive
def _two_to(_: Any, power: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (whole, length, shift), real = _layout(power), arguments[0].type
        biased = builder.bitcast(builder.fadd(arguments[0], ir.Constant(real, shift)), whole)
        return builder.bitcast(builder.shl(biased, ir.Constant(whole, length)), real)

    return power(power), emit


@primitive
def _exponent(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (whole, length, shift), real = _layout(value), arguments[0].type
        biased = builder.lshr(builder.bitcast(arguments[0], whole), ir.Constant(whole, length))
        placed = builder.or_(biased, builder.bitcast(ir.Constant(real, 2.0**length), whole))
        return builder.fsub(builder.bitcast(placed, real), ir.Constant(real, shift))

    return value(value), emit


@lane_routine
def exp_of_negatives(x: Any) -> Any:
    """It stops short of numbers so small that their products would be subnormal, which are slow."""
    x, degree = (most(x, -50.0), 6) if _is_single(x) else (most(x, -600.0), 10)
    power = _rounded(x * (1 / LN2))
    r = add_product(x, power, -LN2)
    series = r * _EXP_SERIES[degree] + _EXP_SERIES[degree - 1]
    for term in range(degree - 2, -1, -1):
        series = add_product(like(r, _EXP_SERIES[term]), series, r)
    return series * _two_to(power)


@lane_routine
def logs_from_one(x: Any) -> Any:
    """As 2 atanh of the mantissa brought near 1."""
    degree, exponent = 3 if _is_single(x) else 6, _exponent(x * 2**0.5)
    mantissa = x * _two_to(exponent * -1.0)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    series = like(s, _ATANH_SERIES[degree])
    for term in range(degree - 1, -1, -1):
        series = add_product(like(s, _ATANH_SERIES[term]), series, s * s)
    return add_product(s * series, exponent, LN2)
