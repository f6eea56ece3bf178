"""Answers that hold their own numbers: points like `1 - Never`, bands like `18–29`, and rates like `Twice a week`."""

import re
from collections.abc import Collection
from itertools import pairwise

from clusterwise.intake.degrees import wording
from clusterwise.table.cells import fold

_NUMBERED = re.compile(
    r"[(\[]?([+-]?\d{1,4})(?![\d%])\W*([^\W\d]\D*|[+)])|\(?([^\W\d]\D*?)(?: - |(?<=\w)-)?([+-]?\d{1,4})[)\]]?"
)
_NUMBER = re.compile(r"(\d{1,3}(?:[,.' ]\d{3})+(?!\d)|\d+(?:[.,]\d+)?)(k\b)?")
_DAYS = {
    "min": 1 / 1440,
    "hour": 1 / 24,
    "day": 1,
    "week": 7,
    "fortnight": 14,
    "month": 30,
    "quarter": 91,
    "year": 365,
}
_UNIT = re.compile(rf"\b({'|'.join(_DAYS)})(?:ute)?s?\b")
_ADVERBS = {"daily": "day", "everyday": "day", "annually": "year"} | {f"{unit}ly": unit for unit in _DAYS}
_COUNTS = {
    "once": 1,
    "one": 1,
    "twice": 2,
    "two": 2,
    "couple": 2,
    "other": 2,
    "few": 3,
    "several": 3.5,
    "multiple": 3.5,
}
_COUNTS |= {"three": 3, "four": 4, "five": 5, "six": 6, "many": 6}
_SHADES = {"less": 0.9, "fewer": 0.9, "almost": 0.9, "nearly": 0.9, "more": 1.1}
_RATE_WORDS = frozenset(
    [
        "a",
        "an",
        "per",
        "every",
        "each",
        "time",
        "times",
        "or",
        "to",
        "of",
        "than",
        "about",
        "at",
        "least",
        "often",
        "in",
        "x",
    ]
)
_SELDOM = {
    "never": 0,
    "not at all": 0,
    "none": 0,
    "rarely": 1e-9,
    "less often": 1e-9,
    "less frequently": 1e-9,
}


def numbered(text: str) -> tuple[int, str] | None:
    """The number and the words of a point like `5 - Very much`, `Never (1)` or `Love it +3`."""
    match = _NUMBERED.fullmatch(fold(text))
    return (int(match[1] or match[4]), (match[2] or match[3]).strip(" -=:([)]")) if match else None


def order_by_amount(words: Collection[str]) -> list[str] | None:
    """Three or more bands or rates, from lowest to highest."""
    return (_rates(words) or _bands(words)) if len(words) > 2 else None


def _rates(words: Collection[str]) -> list[str] | None:
    rates = {word: rate for word in words if (rate := _per_day(wording(word))) is not None}
    return sorted(rates, key=rates.__getitem__) if len(set(rates.values())) == len(words) else None


def _per_day(text: str) -> float | None:
    if text in _SELDOM:
        return _SELDOM[text]
    counts: dict[bool, list[float]] = {False: [], True: []}
    days, shade, is_interval, is_rate = 0.0, 1.0, False, False
    for word in re.findall(r"\d+|[^\W\d]+", text):
        unit = _ADVERBS.get(word, word.removesuffix("s"))
        is_interval |= word in ("every", "in")
        is_rate |= word in _ADVERBS or word in ("every", "once", "twice", "times", "per", "a")
        if unit in _DAYS:
            days = _DAYS[unit]
        elif word.isdigit() or word in _COUNTS:
            counts[is_interval].append(_COUNTS.get(word) or float(word))
        elif word in _SHADES:
            shade = _SHADES[word]
        elif word not in _RATE_WORDS:
            return None
    # `3 hours a day` and `Less than a year` are lengths of time.
    is_length = re.search(r"\b(hour|min)\w* (a|per)\b|^(\w+ than |about )?an? (few )?\w+$", text)
    times, periods = (sum(found) / len(found) if found else 1 for found in counts.values())
    return shade * times / (periods * days) if days and periods and is_rate and not is_length else None


def _bands(words: Collection[str]) -> list[str] | None:
    """Ranges that follow on from each other, in any language. A lone number before or after them is an open end."""
    spans = {word: _numbers(fold(word)) for word in words}
    ranges = [span for span in spans.values() if len(span) == 2]
    if not ranges or any(not 0 < len(span) <= 2 or span != sorted(span) for span in spans.values()):
        return None
    wordings = {re.sub(r"\bto\b|[\W\d]", "", _UNIT.sub("", fold(w))) for w in words if len(spans[w]) == 2}
    if len(wordings) > 1:
        return None
    order = sorted(spans, key=lambda word: (spans[word][0], spans[word][-1]))
    follows = all(spans[a][-1] <= spans[b][0] and spans[a] != spans[b] for a, b in pairwise(order))
    return order if follows else None


def _numbers(text: str) -> list[float]:
    """In days, where the text has units of time."""
    text = re.sub(r" (a|per) \w+$", "", re.sub(r"\bthan (an?|one) ", "than 1 ", text))
    found = [0.0] if text in ("none", "never") else []
    for match in _NUMBER.finditer(text):
        is_grouped = re.fullmatch(r"\d{1,3}(\D\d{3})+", match[1])
        value = float(re.sub(r"\D", "", match[1]) if is_grouped else match[1].replace(",", "."))
        unit = _UNIT.search(text, match.end())
        found.append(
            value
            * (_DAYS[unit[1]] if unit else 1)
            * (1000 if re.search(r"\dk\b", text[match.start() :]) else 1)
        )
    return found
