"""Where English answers stand on a scale, from their parts: negation, degree and direction.

A point is its direction times its degree: `Very poor` is −7, `Not too concerned` −1 and `Probably yes` 3.
The figures only put words in order. Codes are ranks.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from itertools import pairwise

from clusterwise.table.cells import fold

PLAIN = 5.0
"""The degree of a word that has none."""

# People disagree on the order of words that are closer than this, such as `fairly` and `quite`.
_MIN_STEP = 0.55


def _ranked(ranks: dict[float, str]) -> dict[str, float]:
    return {phrase: rank for rank, phrases in ranks.items() for phrase in phrases.split("/")}


DEGREES = _ranked(
    {
        1: "barely/hardly/scarcely/very little/very slightly/minimally/minimal",
        2: "slightly/slight/a little/a little bit/a bit/little/mildly/marginally/possibly/minor",
        3: "somewhat/some/partly/partially/probably/rather/tend to/kind of/sort of",
        4: "moderately/a moderate amount",
        4.2: "fairly/a fair amount/pretty/reasonably",
        4.6: "quite/mostly/largely/mainly",
        6: "quite a bit/quite a lot/considerably/considerable",
        7: "very/strongly/much/a lot/highly/really/far/greatly/significantly/major/very probably",
        7.7: "very much/definitely/certainly",
        8.4: "extremely/extreme/a great deal/very strongly",
        9.2: "completely/complete/totally/absolutely/entirely/fully/exactly",
    }
)
FREQUENCIES = _ranked(
    {
        0: "never/none of the time/at no time",
        1: "almost never/hardly ever/very rarely/very seldom",
        2: "rarely/seldom/infrequently/not often/not very often/a little of the time",
        3: "occasionally/once in a while/now and then/from time to time",
        4: "sometimes/some of the time/several days/some days",
        4.6: "less than half the time/less than half of the time",
        5.2: "half the time/half of the time",
        5.8: "fairly often/quite often/more than half the days/more than half the time/more than half of the time",
        6.4: "often/frequently/regularly/a good bit of the time/a lot of the time",
        7: "usually/most of the time/most days/very often/very frequently",
        8: "almost always/nearly always/nearly every day/almost every day/almost every time",
        9: "always/all the time/all of the time/every time/every day/constantly",
    }
)
# The first word of each side names it. Opposites by a prefix, such as `unfair`, need no entry.
_OPPOSITES = """
    disagree:agree dissatisfied/unsatisfied:satisfied unlikely:likely unfavorable:favorable unfavourable:favourable
    disapprove:approve oppose/opposed/against:support/favor/favour difficult/hard:easy negative:positive
    unhappy/sad:happy uncomfortable:comfortable
    poor/bad/badly/poorly/terrible/awful:good/well/great/excellent/outstanding
    worse:better low:high lower:higher less/fewer:more small:large/great mild:severe weak:strong slow:fast
    cheap:expensive dislike/hate:like/love false/untrue:true decrease:increase decreased:increased
    pessimistic:optimistic short:long cold:hot
"""
OPPOSITES = [tuple(side.split("/") for side in pair.split(":")) for pair in _OPPOSITES.split()]
_OWN_DEGREES = _ranked({7.7: "great", 8.4: "terrible/awful/excellent/hate/love", 9.2: "outstanding"})
MIDDLES = ["neutral", "neither", "undecided", "uncertain"]
_HALFWAY = ["moderate", "medium", "middle", "average", "fair"]
_OTHER_MIDDLES = (
    "might or might not/may or may not/maybe/not sure/unsure/indifferent/mixed/same/no change/unchanged/"
    "no difference/ok/okay/so so/acceptable/adequate/satisfactory/about right/just right/right amount"
)
_FILLER = """
    i im am it is are was this that them the a an to me my of for in with at all would will do does did be have has
    yes too only about just than stay stayed extent degree amount average feel
"""
_FILLERS = frozenset(_FILLER.split())
_PREFIX = re.compile("^(un|dis|in|im|ir|non)(?=...)")
_NEGATION = re.compile(r"\b(not|no|none|non|nothing)\b")
_WEAK_NEGATION = re.compile(
    r"\bnot (very much|very|too much|too|so much|so|that|much|really|particularly|quite)\b"
)


def _any_of(phrases: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"\b({'|'.join(sorted(phrases, key=len, reverse=True))})\b")


_DEGREE, _FREQUENCY = _any_of(DEGREES), _any_of(FREQUENCIES)
_MIDDLE = _any_of([*MIDDLES, *_OTHER_MIDDLES.split("/")])


@dataclass(frozen=True)
class Point:
    value: float
    degree: str = ""
    """The words that give it, such as `very`."""
    subject: tuple[str, ...] = ()
    """The words that are left, such as `concerned`."""
    is_negated: bool = False


@dataclass(frozen=True)
class Order:
    points: dict[str, Point]
    """From lowest to highest."""
    is_frequency: bool = False
    poles: tuple[str, str] | None = None
    """The opposite words of a bipolar scale."""


def wording(text: str) -> str:
    """What the ways of typing one point have in common."""
    return " ".join(re.sub(r"[_,.!…]|(?<=\D)-(?=\D)", " ", fold(text)).split())


def sounds_graded(words: Iterable[str]) -> bool:
    """Whether two of the words hold a degree, though their order may be unknown."""
    texts = list(map(wording, words))
    return sum(bool(_DEGREE.search(t) or _FREQUENCY.search(t) or "not at all" in t) for t in texts) >= 2


def order_by_degree(words: Collection[str]) -> Order | None:
    """None unless all of them speak of one thing, each to a degree of its own."""
    texts = {word: _bare(word) for word in words}
    order = _frequencies(texts) or _degrees(texts)
    if order is None or len({point.subject for point in order.points.values()} - {()}) > 1:
        return None
    points = dict(sorted(order.points.items(), key=lambda pair: pair[1].value))
    if any(high.value - low.value < _MIN_STEP for low, high in pairwise(points.values())):
        return None
    return replace(order, points=points)


def _bare(word: str) -> str:
    text = wording(re.sub(r"(?<=\w) ?\(.*\)", "", word))
    text = re.sub(r"n't\b", " not", text.replace("won't", "will not")).replace("'", "")
    text = re.sub(r"^no (?=.*\b(not|never)\b)", "", text)
    text = re.sub(
        r"^(below|above) average$", r"slightly \g<0>", re.sub("^well (?=below|above)", "far ", text)
    )
    text = text.replace("below average", "bad").replace("above average", "good")
    text = re.sub(r"\btoo (little|few)\b|\bnot enough\b", "low", text)
    return re.sub(r"\btoo (much|many)\b", "high", text) if "not too" not in text else text


def _subject(text: str) -> tuple[str, ...]:
    return tuple(sorted({word.removesuffix("s")[:7] for word in text.split() if word not in _FILLERS}))


def _frequencies(texts: dict[str, str]) -> Order | None:
    ends, points = {"not at all": 0, "no": 0, "yes": 9}, {}
    for word, text in texts.items():
        if found := _FREQUENCY.search(text):
            points[word] = Point(FREQUENCIES[found[0]], found[0], _subject(text.replace(found[0], " ")))
        elif text in ends:
            points[word] = Point(ends[text])
    is_whole = len(points) == len(texts) and any(point.degree for point in points.values())
    return Order(points, is_frequency=True) if is_whole else None


def _degrees(texts: dict[str, str]) -> Order | None:
    vocabulary = {
        word for text in texts.values() if not _MIDDLE.search(text) for word in _DEGREE.sub(" ", text).split()
    }
    lows, highs = _sides(vocabulary)
    is_denied = any(
        _NEGATION.search(t) and {*lows, *highs} & {*t.split()}
        for t in texts.values()
        if not _MIDDLE.search(t)
    )
    if is_denied and not (vocabulary & {*lows} and vocabulary & {*highs}):
        lows, highs = [], []  # from `Not difficult` to `Very difficult`, there is just one pole
    points = {word: _point(text, lows, highs) for word, text in texts.items() if text not in _HALFWAY}
    mild = [
        word
        for word, point in points.items()
        if 0 < point.value < 4 and not {*highs} & {*texts[word].split()}
    ]
    for word, text in texts.items():
        halfway = next((part for part in text.split() if part in _HALFWAY), None)
        if halfway and not (_DEGREE.search(text) or {*lows, *highs} & {*text.split()}):
            points[word] = Point(4 if mild else 0, subject=_subject(text.replace(halfway, " ")))
    values = [point.value for point in points.values()]
    # In `Not important, Slightly important, Neutral, Important`, authors put the neutral point on either side.
    if 0 in values and mild and sum(v > 0 for v in values) > sum(v < 0 for v in values) + 1:
        return None
    # What one answer speaks of, another must speak of too.
    subjects = [point.subject for point in points.values() if point.subject]
    is_beside_the_point = any(
        abs(point.value) == PLAIN and point.is_negated and not point.subject for point in points.values()
    )
    if len(subjects) == 1 or (subjects and is_beside_the_point):
        return None
    poles = [
        next((word for word in side if word in vocabulary - _OWN_DEGREES.keys()), side[0])
        for side in (lows, highs)
        if side
    ]
    return Order(points, poles=(poles[0], poles[1]) if poles else None)


def _sides(vocabulary: set[str]) -> tuple[list[str], ...]:
    """The words for the low and for the high pole; none if the scale has no opposites."""
    prefixed = [
        ([word], [rest])
        for word in sorted(vocabulary)
        if (rest := _PREFIX.sub("", word)) in vocabulary - {word}
    ]

    def n_used(sides: tuple[list[str], ...]) -> int:
        return sum(word in vocabulary for side in sides for word in side)

    best = max([*OPPOSITES, *prefixed], key=n_used)
    return best if n_used(best) else ([], [])


def _point(text: str, lows: list[str], highs: list[str]) -> Point:
    if middle := _MIDDLE.search(text):
        is_whole = middle[0] in ("neither", "neutral")
        return Point(0, subject=() if is_whole else _subject(text.replace(middle[0], " ")))
    negated, phrase = bool(_NEGATION.search(text)), ""
    if weak := _WEAK_NEGATION.search(text):
        degree, text = 1.0, text.replace(weak[0], " ")
    elif negated and re.search(r"\b(at all|none|nothing)\b", text):
        degree = 10
    elif found := _DEGREE.search(text):
        phrase, text = found[0], text.replace(found[0], " ", 1)
        degree = DEGREES[phrase]
    else:
        degree = PLAIN
    rest = _NEGATION.sub(" ", text).split()
    pole = next((word for word in rest if word in lows or word in highs), "")
    if pole in _OWN_DEGREES:
        degree += _OWN_DEGREES[pole] - PLAIN
    if pole:
        rest.remove(pole)
    if not (pole or negated or phrase or _subject(text) or "yes" in rest):
        return Point(degree, subject=(text,))
    direction = -1 if (pole in lows) != negated else 1
    # A bare `No` or `No pain` is the very bottom.
    is_bottom = negated and not (phrase or pole or weak) and (text.split()[0] == "no" or bool(lows))
    value = -9.9 if is_bottom else direction * degree
    return Point(value, phrase, _subject(" ".join(rest)), negated)
