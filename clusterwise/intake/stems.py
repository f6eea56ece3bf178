"""What the names and labels of one question's columns have in common."""

import os
import re
from collections import Counter

_GRID_ITEM = re.compile(r"(.+?) ?\[.*\]")  # How often [cycling]
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"(.+?\S)(?: - |: |/)\S.*",  # How often - cycling; transport/bus
        r"(.*?)\d+(\D{0,12})",  # Q1_3; ECE4.pre
        r"(.*\d)[a-zA-Z]",  # Q5a
        r"(.+)[_.].+",  # trust_police
    )
]
_NUMBERING = frozenset(["", "q", "qid", "question", "v", "var", "x", "f", "p", "column"])
_EDGES = " _.-:/[(#"


def find_stems(names: list[str]) -> dict[str, str]:
    """For each name that shares a stem with another. One that a neighbour has too comes first."""
    candidates = [[], *map(_candidates, names), []]
    counts = Counter(stem for stems in candidates for stem in set(stems))
    found = {}
    for name, before, own, after in zip(names, candidates, candidates[1:], candidates[2:], strict=False):
        shared = [stem for stem in own if stem in before or stem in after] or [
            s for s in own if counts[s] > 2
        ]
        if shared:
            found[name] = min(shared, key=is_mere_numbering)
    return found


def _candidates(name: str) -> list[str]:
    grid = _GRID_ITEM.fullmatch(name)
    matches = (pattern.fullmatch(name) for pattern in _PATTERNS)
    return (
        [grid[1]]
        if grid
        else ["".join([match[1].rstrip(_EDGES), *match.groups()[1:]]) for match in matches if match]
    )


def is_mere_numbering(stem: str) -> bool:
    """`Q1` and `Q2` are just two questions."""
    return stem.casefold() in _NUMBERING


def common_wording(labels: list[str]) -> str | None:
    """The question that stands before each item, as in `How often do you… - cycle`."""
    start = os.path.commonprefix(labels)  # noqa: RUF071
    whole = re.fullmatch(r"(.{8,}?) ?\[.*", start) or re.fullmatch(
        r"(.{8,})(?: - |: |-|/|(?<=[?.…]) ).*", start
    )
    return whole[1].strip() if whole else None
