"""Numbers that look like non-answer codes."""

from collections.abc import Mapping

import numpy as np

from clusterwise.types import Array

MIN_ANSWERS = 30
"""With fewer, a gap beside a short scale or above a measure may be chance."""

_HIGH_CODES = {66, 77, 88, 97, 98, 99, 666, 777, 888, 996, 997, 998, 999, 7777, 8888, 9997, 9998, 9999, 99999}
_NEVER_MEASURED = {-77, -88, -97, -98, -99, -777, -888, -998, -999, -9998, -9999}
_NEGATIVE_CODES = {-7, -8, -9, *_NEVER_MEASURED}
_SHORT_SCALES = ([0, 1], [1, 2], [0, 1, 2], [1, 2, 3])
_THIN_TAIL = 0.03


def is_rating_scale(points: list[float]) -> bool:
    """Whether sorted whole numbers fill most of a scale of 4 to 11 points that starts at 0 or 1."""
    if len(points) < 3 or points[0] < 0 or points[-1] > 10:
        return False
    start = min(points[0], 1)
    return points[-1] - start >= 3 and 2 * len(points) > points[-1] - start + 1


def is_usual_code(value: float) -> bool:
    return value < 0 or value in _HIGH_CODES


def codes_apart(counts: Mapping[float, int], may_be_short: bool = True) -> list[float]:
    """The values that stand apart from a rating scale. `counts` says how often each of a few whole numbers occurs."""
    points = sorted(value for value in counts if value >= 0 and value not in _HIGH_CODES)
    if not points:
        return []
    small = _small_codes(points, counts)
    points = [value for value in points if value not in small]
    codes = small + [value for value in counts if value in _HIGH_CODES]
    negative = sorted(value for value in counts if value < 0)
    if arm := _negative_arm(negative, points):
        far = [value for value in negative if value < arm[0]]
        is_long_enough = len(arm) + len(points) >= (3 if may_be_short else 4)
        is_scale = is_long_enough and points[-1] - arm[0] <= 10 and set(far) <= _NEGATIVE_CODES
        return sorted(far + codes) if is_scale else []
    is_scale = is_rating_scale(points) or (may_be_short and points in _SHORT_SCALES)
    return sorted(negative + codes) if is_scale else []


def _negative_arm(negative: list[float], points: list[float]) -> list[float]:
    """The lower half of a bipolar scale, or of a difference that runs through zero."""
    near = [value for value in negative if value >= -max(min(points[-1], 5), 3)]
    if not near or (near == [-1] and points[-1] >= (4 if points[0] == 0 else 2)):
        return []
    if points[0] == 0:
        return near if near[-1] >= -2 or -near[0] >= points[-1] else []
    is_mirrored = -near[0] >= points[-1] - 1 and 2 * len(near) >= len(points) and near[-1] >= -2
    return near if is_mirrored else []


def _small_codes(points: list[float], counts: Mapping[float, int]) -> list[float]:
    """7, 8 and 9 above a gap, unless they are the end of a count's thinning tail."""
    for codes in ([7, 8, 9], [8, 9], [7, 9], [9], [8]):
        rest = points[: -len(codes)]
        if points[-len(codes) :] != codes or not rest or rest[-1] > codes[0] - 2:
            continue
        top, total = counts[rest[-1]], sum(counts[value] for value in points)
        if codes[0] < 9 and rest[-1] > 5:
            return []
        # A scale from 1 has seven points more often than a count starts at 1, so it takes a longer tail.
        tail = top if rest[0] == 0 else sum(counts[value] for value in rest[-3:]) / 3
        thins_out = rest[-1] >= (5 if rest[0] == 0 else 6) and tail < max(
            _THIN_TAIL * total, min(total / 12, 3)
        )
        stands_out = max(counts[code] for code in codes) > max(2 * top, 3)
        return [] if thins_out and not stands_out else list(map(float, codes))
    return []


def suspects_among_measures(values: Array, counts: Array, may_be_far: bool) -> list[float]:
    """-99 and the like as a column's only values below zero; and usual codes that lie far from all else."""
    lowest, highest = float(values.min()), float(values.max())
    negatives = np.unique(values[values < 0]).tolist() if lowest < 0 < highest and lowest.is_integer() else []
    found = negatives if set(negatives) <= _NEVER_MEASURED else []
    could_be_low = bool(negatives) and set(negatives) <= {-1, -2, -3, *_NEGATIVE_CODES}
    if not may_be_far or not (highest in _HIGH_CODES or could_be_low):
        return found
    high = [
        code for code in sorted(_HIGH_CODES) if 0.85 * highest <= code <= highest or code == highest // 10
    ]
    low = negatives if could_be_low else []
    rest = values[~np.isin(values, [*high, *low])]
    if not len(rest):
        return found
    least, most = rest.min(), rest.max()
    n_usual = counts.sum() / len(np.unique(rest))

    def stands_apart(code: float) -> bool:
        """The emptier the stretch before it, the fewer people need to have given it."""
        gap, n = max(code - most, least - code), counts[values == code].sum()
        if code < 0 and n >= 3 and gap > max(2, 5 * (most - least) / len(np.unique(rest))):
            return True
        return gap > 2 and (
            (n > 0 and gap > 3 * (most - least)) or (n >= max(3, n_usual / 2) and gap > (most - least) / 4)
        )

    return sorted({*found, *(float(code) for code in [*low, *high] if stands_apart(code))})


def given_all_together(items: Array, code: float) -> Array:
    """Which of a battery's (rows, items) hold the code in all of a block or in none, as answers never do."""
    coded = (items == code).astype(np.float32)
    answered = (~np.isnan(items) & (items != code)).astype(np.float32)
    together, apart = coded.T @ coded, coded.T @ answered
    varies = np.array([len(np.unique(own[own == own])) > 2 for own in items.T])
    agree = (together >= 5) & (apart + apart.T <= 0.02 * together) & varies
    for item, others in enumerate(agree):  # copies of one item agree on every value
        alike = items[:, others]
        agree[item, np.flatnonzero(others)] = ~((alike == items[:, [item]]) | np.isnan(alike)).all(axis=0)
    has_others = bool((coded.sum(axis=0) == 0).any())
    return varies & (agree.sum(axis=1) >= 2 - has_others)
