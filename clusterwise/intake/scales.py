"""Rating scales in words: the points that people chose, in order, and those that nobody has chosen yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from clusterwise.intake.amounts import order_by_amount
from clusterwise.intake.degrees import DEGREES, FREQUENCIES, MIDDLES, PLAIN, Order, order_by_degree, wording

# With fewer answers than this, a point that nobody chose may still have been on offer.
ANSWERS_TO_SEE_EVERY_POINT = 40
MAX_POINTS = 11

_USUAL_POINTS = 5
MAX_STRAY_SHARE = 0.05
_THIN_END = 0.1

Rungs = dict[float, list[str]]
"""Points by their place on the scale, each in its wordings."""


@dataclass(frozen=True)
class Scale:
    points: list[str]
    """From lowest to highest, each as its `wording`."""
    synonyms: dict[str, str] = field(default_factory=dict)
    """Other wordings in which a later respondent may give a point that nobody has chosen yet."""
    is_amount: bool = False
    """Bands or rates, and no degrees."""


def find_scale(counts: Mapping[str, int]) -> Scale | None:
    """`counts` says how often each `wording` was chosen. A few slips do not hide a scale, and are no part of it."""
    words = sorted(counts, key=lambda word: (-counts[word], word))
    total = sum(counts.values())
    while len(words) > 1:
        if len(words) <= MAX_POINTS and (order := _order(frozenset(words))):
            if isinstance(order, list):
                return Scale(order, is_amount=True)
            return _completed(order, {word: counts[word] for word in words})
        words.pop()
        if len(words) < 4 or total - sum(counts[word] for word in words) > MAX_STRAY_SHARE * total:
            break
    return None


def in_order(words: list[str]) -> list[str] | None:
    """The words themselves from lowest to highest, if they have an order."""
    by_wording = {wording(word): word for word in words}
    order = _order(frozenset(by_wording)) if 1 < len(by_wording) == len(words) <= MAX_POINTS else None
    if order is None:
        return None
    return [by_wording[word] for word in (order if isinstance(order, list) else order.points)]


@lru_cache(maxsize=4096)
def _order(words: frozenset[str]) -> Order | list[str] | None:
    order = order_by_degree(sorted(words))
    # `Yes` and `No`, or `Smoker` and `Non-smoker`, are two categories.
    if order and (
        len(words) > 2 or any(point.degree for point in order.points.values()) or _is_rating(order)
    ):
        return order
    return order_by_amount(sorted(words))


def _is_rating(order: Order) -> bool:
    return order.poles is not None and order.poles[1] != "true" and not _subject(order)


def _subject(order: Order) -> tuple[str, ...]:
    return max(point.subject for point in order.points.values())


def _completed(order: Order, counts: dict[str, int]) -> Scale:
    chosen = {point.value: word for word, point in order.points.items()}
    usual = _usual_rungs(order)
    taken = {min(usual, key=lambda rung: abs(rung - value)) for value in chosen} if usual else set()
    lacking = {rung: words for rung, words in usual.items() if rung not in taken}
    total = sum(counts.values())
    if total < ANSWERS_TO_SEE_EVERY_POINT or (order.poles and min(chosen) * max(chosen) >= 0):
        is_whole = len(chosen) >= _USUAL_POINTS and (len(usual) <= _USUAL_POINTS or list(lacking) == [0])
        added = {} if is_whole else lacking
    elif order.poles:
        # A bipolar scale is symmetric, so one point with no opposite had one.
        mirrored = {rung: words for rung, words in lacking.items() if -rung in chosen}
        added = mirrored if len(mirrored) == 1 and len(chosen) != _USUAL_POINTS else {}
    else:
        low, high = min(chosen), max(chosen)
        ends = {min(usual, default=0): low, max(usual, default=0): high}
        added = {
            rung: lacking[rung]
            for rung, end in ends.items()
            if rung in lacking and len(chosen) < 4 + (end == low) and counts[chosen[end]] < _THIN_END * total
        }
    points = chosen | {rung: words[0] for rung, words in added.items()}
    synonyms = {word: words[0] for words in added.values() for word in words[1:] if word not in counts}
    return Scale([points[value] for value in sorted(points)], synonyms)


def _usual_rungs(order: Order) -> Rungs:
    """The points that a scale of this kind most often has. None where we could not word them."""
    if order.poles:
        is_plain = all(
            len(word.replace(point.degree, "").split()) == 1
            and " " not in point.degree
            and not point.is_negated
            for word, point in order.points.items()
            if point.value and word != "none"
        )
        return _bipolar_rungs(order, *order.poles) if is_plain else {}
    if order.is_frequency:
        usual = ["never", "rarely", "sometimes", "often", "always"]
        return {} if _subject(order) else {FREQUENCIES[w]: _alike(w, FREQUENCIES, "{}") for w in usual}
    denial = next((word for word in order.points if word.startswith("not ")), None)
    top = next(reversed(order.points))
    head = top.removeprefix(order.points[top].degree).strip()
    if (
        len(head.split()) != 1
        or (min(p.value for p in order.points.values()) < 0 and not denial)
        or head == "yes"
    ):
        return {}
    degrees = ["slightly", "moderately", "very", "extremely"]
    bottom = [f"not at all {head}", f"not {head} at all", f"not {head}"]
    return {-10: bottom} | {DEGREES[degree]: _alike(degree, DEGREES, "{} " + head) for degree in degrees}


def _bipolar_rungs(order: Order, low: str, high: str) -> Rungs:
    degrees = {abs(point.value): point.degree for point in order.points.values() if point.value}
    degrees = {value: degree for value, degree in degrees.items() if degree or value == PLAIN}
    is_level = high in ("high", "severe", "large")
    if len(degrees) < 2 and not is_level:
        strong = (
            "strongly"
            if high in ("agree", "approve", "support")
            else "much"
            if high[-2:] in ("er", "re")
            else "very"
        )
        degrees |= {PLAIN: ""} if max(degrees, default=0) > PLAIN else {DEGREES[strong]: strong}
    degrees = degrees if len(degrees) > 1 else {PLAIN: ""} | degrees
    middle = {"high": "medium", "good": "fair"}.get(high, "moderate" if is_level else "neutral")
    neither = [f"neither {high} nor {low}", f"neither {low} nor {high}"]
    return {0: list(dict.fromkeys([middle, *MIDDLES, *neither]))} | {
        sign * value: _alike(degree, DEGREES, "{} " + pole) if degree else [pole]
        for value, degree in degrees.items()
        for sign, pole in ((-1, low), (1, high))
    }


def _alike(phrase: str, ranks: Mapping[str, float], form: str) -> list[str]:
    """The phrase first, and then the single words of its rank."""
    same = [
        other
        for other, rank in ranks.items()
        if rank == ranks[phrase] and other != phrase and " " not in other
    ]
    return [form.format(each) for each in [phrase, *same]]
