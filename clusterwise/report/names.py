"""The words for methods and indices, and the way that figures are written."""

import math
import re
from collections.abc import Iterable
from itertools import groupby
from textwrap import shorten

from clusterwise.core.fitting.results import Candidate

_INDICES = {
    "silhouette": "silhouette",
    "merit": "merit",
    "elbow": "the elbow",
    "calinski_harabasz": "Calinski–Harabasz",
    "davies_bouldin": "Davies–Bouldin",
    "point_biserial": "point-biserial correlation",
    "hubert_gamma": "Hubert's gamma",
    "hubert_c": "Hubert's C",
    "merge_jump": "merge jump",
    "log_likelihood": "log-likelihood",
    "n_parameters": "parameters",
    "entropy": "entropy",
    "total_withinss": "within SS",
    "min_size": "smallest",
    "g_squared": "G²",
    "chi_squared": "χ²",
    "df": "df",
    "ratio_p": "ratio test p",
}

GRID_ITEM = re.compile(r"(.{12,}?)(?: ?\[(.+)\]|(?: - |: )(.+))")
"""A question, and then one of its items."""


def index_name(index: str) -> str:
    """The information criteria go by their initials."""
    return _INDICES.get(index, index.upper())


def candidate_name(candidate: Candidate) -> str:
    return " ".join(filter(None, [candidate.method, candidate.model, candidate.distance]))


def decimals_for(values: Iterable[float | None]) -> int:
    """One number of decimals that suits all of these, going by the largest."""
    size = max((abs(value) for value in values if value is not None and math.isfinite(value)), default=0)
    if 0 < size < 0.1:
        return 1 - math.floor(math.log10(size))
    return 0 if size >= 1000 else 1 if size >= 100 else 2


def figure(value: float | None, decimals: int | None = None) -> str:
    if value is None or math.isnan(value):
        return "–"
    decimals = decimals_for([value]) if decimals is None else decimals
    is_extreme = decimals > 6 or abs(value) >= 1e12
    return (f"{value:.2e}" if is_extreme else f"{value:z,.{decimals}f}").replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    return "–" if share is None else f"{share:.{decimals}%}"


def p_figure(p: float | None) -> str:
    return "< 0.001" if p is not None and p < 0.001 else figure(p, 3)


def listed(words: list[str], most: int | None = None) -> str:
    if most and len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def by_question(names: list[str]) -> list[str]:
    """The names, with one entry for the items that each repeat the same question."""
    entries = []
    for question, same in groupby(names, lambda name: (match := GRID_ITEM.fullmatch(name)) and match[1]):
        items = list(same)
        is_grid = question and len(items) > 2
        entries += (
            [f"{len(items)} items of “{shorten(str(question), 80, placeholder='…')}”"] if is_grid else items
        )
    return entries
