"""Fit users' text into a width, and keep what tells one name from another."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, takewhile

# In hundredths of an em, as vl-convert measures the Liberation Sans that it ships. Arial and Helvetica match it.
_LETTERS = {
    22: "'ijl|",
    28: " !,./:;I[\\]ft\u00a0",
    33: '()-`r{}"*',
    50: "Jcksvxyz^",
    56: "#$0123456789?L_abdeghnopqu",
    61: "FTZ+<=>~",
    67: "&ABEKPSVXY",
    72: "CDHNRUw",
    78: "GOQ",
    89: "Mm%",
    100: "W@…",
}
_WIDTHS = {letter: width for width, letters in _LETTERS.items() for letter in letters}


def _width(letter: str) -> int:
    """Other scripts are drawn in the reader's fonts, so those are estimates."""
    if letter in _WIDTHS:
        return _WIDTHS[letter]
    if unicodedata.category(letter) in ("Mn", "Cf"):
        return 0
    return 105 if unicodedata.east_asian_width(letter) in "WF" else 75 if letter.isupper() else 60


def text_width(text: str, size: float = 12) -> float:
    return sum(map(_width, text)) * size / 100


def _room(text: str, width: float, size: float) -> int:
    """How many of the first letters fit; one at least."""
    ends = accumulate(_width(letter) * size / 100 for letter in text)
    return max(sum(1 for _ in takewhile(lambda end: end <= width + 1e-6, ends)), 1)


def wrapped(text: str, width: float, max_lines: int, size: float = 12) -> list[str]:
    """Broken at spaces where there are any. What does not fit goes from the middle, as endings often matter."""
    lines, rest = list[str](), text.strip()
    while (room := _room(rest, width, size)) < len(rest):
        if len(lines) == max_lines - 1:
            start = "" if lines else rest[: _room(rest, width / 2, size)]
            kept = _room(rest[::-1], width - text_width(f"{start}…", size), size)
            return [*lines, f"{start.rstrip()}…{rest[-kept:].lstrip()}"]
        end = space if (space := rest.rfind(" ", 0, room + 1)) > room // 4 else room
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return [*lines, rest]


def without_shared(names: Sequence[str]) -> list[str]:
    """Without the words that all begin or end with."""
    words = [name.split(" ") for name in names]
    if len(set(names)) < 2:
        return list(names)

    def n_shared(lists: list[list[str]]) -> int:
        alike = sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*lists, strict=False)))
        return min(alike, min(map(len, lists)) - 1)

    first = n_shared(words)
    last = n_shared([own[first:][::-1] for own in words])
    return [" ".join(own[first : len(own) - last]) for own in words]


def fitted(names: Sequence[str], width: float, max_lines: int, size: float = 12) -> list[list[str]]:
    """The lines of each: all its words if every name fits, and else those that are its own."""
    whole = [wrapped(name, width, max_lines, size) for name in names]
    if all(len(lines) < max_lines or "…" not in lines[-1] for lines in whole):
        return whole
    own = without_shared(names)
    found = [wrapped(name, width, max_lines, size) for name in own]
    for lines, count in Counter(map(tuple, found)).items():
        alike = [place for place, each in enumerate(found) if tuple(each) == lines] if count > 1 else []
        for place, name in zip(alike, without_shared([own[place] for place in alike]), strict=True):
            found[place] = wrapped(f"…{name}…", width, max_lines, size)
    return found


def isolated(name: str) -> str:
    """A name in a right-to-left script, marked so that it does not turn round what stands beside it."""
    is_reversed = any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in name)
    return f"\u2068{name}\u2069" if is_reversed else name
