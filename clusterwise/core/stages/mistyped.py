"""Names in a posted row that were probably meant for a column that it lacks."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from rapidfuzz import fuzz, process, utils

_MIN_LIKENESS = 75
_MAX_LENGTH = 300


def mistyped_names(rows: Sequence[Mapping[str, Any]], known: list[str]) -> list[dict[str, str]]:
    """For each row: its unknown names that are much like one that it lacks. `q21` is not taken for `q2`."""

    @cache
    def alike(name: str) -> list[str]:
        close = process.extract(
            name[:_MAX_LENGTH],
            known,
            scorer=fuzz.ratio,
            processor=utils.default_process,
            score_cutoff=_MIN_LIKENESS,
        )
        return [other for other, _, _ in close if _numbers(other) == _numbers(name)]

    every = set(known)
    return [
        {}
        if row.keys() >= every
        else {
            name: meant
            for name in row
            if name not in every
            and (meant := next((other for other in alike(name) if other not in row), None))
        }
        for row in rows
    ]


def _numbers(name: str) -> list[str]:
    return [digits.lstrip("0") for digits in re.findall(r"\d+", name)]
