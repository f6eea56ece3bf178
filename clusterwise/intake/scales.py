"""Rating scales in words. A scale's points run from low to high; `/` sets apart wordings of one point."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from clusterwise.table.cells import BLANKS, NON_ANSWERS, fold

_NUMBERED = re.compile(
    r"(-?\d{1,4})(?: ?[-=:.)] ?| )\(?([^\W\d]\D*?)\)?|([^\W\d]\D*?) ?[(\[-] ?(-?\d{1,4})[)\]]?"
)
_GRADED = re.compile(
    r"agree|satisf|likely|important|\b(very|never|always|often|rarely|somewhat|extremely|slightly|not at all)\b"
)
# Too common to mark a scale by themselves, but enough where the points are numbered.
_DEGREE = re.compile(
    r"\b(terrible|awful|horrible|dreadful|bad|poor|worst|worse|ok|okay|fair|average|neutral|good|great|better|best"
    r"|excellent|outstanding|superb|amazing|fantastic|perfect|low|lowest|high|highest|least|less|more|most|little"
    r"|much|lot|weak|strong|strongly|mild|moderate|severe|easy|hard|difficult|hate|dislike|love|sad|happy|unhappy"
    r"|negative|positive|seldom|sometimes|daily|weekly|cold|hot|slow|fast|small|large|completely|totally)\b"
)
# With fewer answers than this, a middle point that nobody chose may still have been on offer.
ANSWERS_TO_SEE_EVERY_POINT = 40


@dataclass(frozen=True)
class Scale:
    family: str
    points: tuple[tuple[str, ...], ...]

    @cached_property
    def places(self) -> dict[str, int]:
        return {word: place for place, words in enumerate(self.points) for word in words}


def _scales(family: str, *wordings: str) -> list[Scale]:
    return [Scale(family, tuple(tuple(point.split("/")) for point in text.split(", "))) for text in wordings]


def _bipolar(bad: str, good: str, ends: str = "very/extremely/completely/highly") -> list[Scale]:
    def graded(adverbs: str, words: str) -> str:
        forms = ["{0} {1}", "{1} {0}"] if "agree" in good else ["{0} {1}"]
        return "/".join(f.format(a, w) for f in forms for a in adverbs.split("/") for w in words.split("/"))

    pairs = [pair for b in bad.split("/") for g in good.split("/") for pair in ((g, b), (b, g))]
    neither = [
        f"neither {a} {nor} {b}{end}" for a, b in pairs for nor in ("nor", "or") for end in ("", " (neutral)")
    ]
    middle = "/".join(["neutral", *neither, "neither", "undecided", "uncertain"])
    mild = "somewhat/slightly/mildly/fairly/rather/tend to/partly/a little"
    low, high, less, more = graded(ends, bad), graded(ends, good), graded(mild, bad), graded(mild, good)
    plain_bad, plain_good = (f"{words}/{graded('moderately/mostly', words)}" for words in (bad, good))
    return _scales(
        good,
        f"{low}, {plain_bad}, {middle}, {plain_good}, {high}",
        f"{low}, {less}, {middle}, {more}, {high}",
        f"{low}, {plain_bad}, {plain_good}, {high}",
        f"{low}, {less}, {more}, {high}",
        f"{bad}, {middle}, {good}",
        f"{bad}, {less}, {middle}, {more}, {good}",
        f"{bad}, {less}, {more}, {good}",
        f"{low}, {plain_bad}, {less}, {middle}, {more}, {plain_good}, {high}",
        f"{low}, {plain_bad}, {less}, {more}, {plain_good}, {high}",
        f"extremely {bad.split('/')[0]}, {graded('very', bad)}, {less}/{bad}, {middle}, {more}/{good}, "
        f"{graded('very', good)}, extremely {good.split('/')[0]}",
    )


def _unipolar(word: str) -> list[Scale]:
    none = f"not at all {word}/not {word} at all/not {word}"
    little, some = (
        f"slightly {word}/not very {word}/not so {word}/not too {word}",
        f"moderately {word}/somewhat {word}/fairly {word}",
    )
    return _scales(
        word,
        f"{none}, {little}, {some}, very {word}, extremely {word}",
        f"{none}, {little}, {some}, {word}, very {word}",
        f"{none}, {little}, {some}, very {word}",
    )


_RARELY, _SOMETIMES, _OFTEN = (
    "rarely/seldom/almost never/hardly ever",
    "sometimes/occasionally",
    "often/frequently",
)
SCALES = [
    *_bipolar("disagree", "agree", "strongly/completely/totally/definitely"),
    *_bipolar("dissatisfied/unsatisfied", "satisfied"),
    *_bipolar("unfavorable/unfavourable", "favorable/favourable"),
    *_bipolar("unfavorably/unfavourably", "favorably/favourably"),
    *_bipolar("disapprove", "approve", "strongly"),
    *_bipolar("oppose", "support/favor/favour", "strongly"),
    *_bipolar("difficult", "easy"),
    *_bipolar("negative", "positive"),
    *(
        scale
        for word in ("likely", "important", "happy", "comfortable")
        for scale in _bipolar(f"un{word}", word)
    ),
    *(
        scale
        for word in (
            "satisfied",
            "likely",
            "important",
            "useful",
            "helpful",
            "confident",
            "interested",
            "familiar",
        )
        for scale in _unipolar(word)
    ),
    *_scales(
        "frequency",
        f"never, {_RARELY}, {_SOMETIMES}, {_OFTEN}/usually/most of the time, always/almost always/all the time",
        f"never, {_RARELY}, {_SOMETIMES}, {_OFTEN}/fairly often, very often/very frequently",
        f"never, {_RARELY}, {_SOMETIMES}, {_OFTEN}",
        f"never, {_SOMETIMES}, {_OFTEN}/usually, always/almost always",
        "never, sometimes, about half the time, most of the time, always",
        f"never, {_RARELY}, {_SOMETIMES}, {_OFTEN}, very often/very frequently/usually, always",
        f"never, almost never/very rarely, rarely/seldom, {_SOMETIMES}, {_OFTEN}, very often/almost always, always",
        "never, rarely, occasionally, sometimes, frequently/often, usually, always/every time",
        "never, yearly, monthly, weekly, daily",
        "never, less than monthly, monthly, weekly, daily/daily or almost daily",
        "none of the time, a little of the time, some of the time, most of the time, all of the time",
        "not at all, several days, more than half the days, nearly every day",
    ),
    *_scales(
        "quality",
        "very poor/very bad/terrible, poor/bad, fair/average/acceptable/neutral, good, very good/excellent",
        "poor, fair/average, good, very good, excellent",
        "poor, fair/average, good, excellent",
        "very poor, poor, fair/average, good, very good, excellent",
    ),
    *_scales(
        "amount",
        "not at all, a little/slightly/a little bit, moderately/somewhat, quite a bit/very/a lot, extremely/very much",
        "none at all, a little, a moderate amount, a lot, a great deal",
    ),
    *_scales(
        "level",
        "low, medium/moderate/middle, high",
        "very low, low, medium/moderate/middle, high, very high",
        "none, low, medium/moderate, high",
        "none, mild, moderate, severe",
        "none, mild, moderate, severe, very severe/extreme",
    ),
]
_BY_WORD: dict[str, list[Scale]] = {}
for _scale in SCALES:
    for _word in _scale.places:
        _BY_WORD.setdefault(_word, []).append(_scale)


def wording(text: str) -> str:
    """The form in which `SCALES` lists a point."""
    return " ".join(re.sub(r"[_,.-]", " ", fold(text)).split())


def is_scale_word(text: str) -> bool:
    return wording(text) in _BY_WORD


def find_scale(words: Collection[str], n_answers: int) -> Scale | None:
    """The usual scale that has a point of its own for each of the words, and the fewest points besides."""
    wanted = {wording(word) for word in words}
    fitting = [
        scale
        for scale in _BY_WORD.get(min(wanted, default=""), [])
        if wanted <= scale.places.keys() and len({scale.places[word] for word in wanted}) == len(wanted)
    ]
    exact = [scale for scale in fitting if len(scale.points) == len(wanted)]
    if exact and (n_answers >= ANSWERS_TO_SEE_EVERY_POINT or len(wanted) > 4):
        return exact[0]
    return fitting[0] if fitting else None


def numbered(text: str) -> int | None:
    """The number in a point like `5 - Very much` or `Never (1)`."""
    match = _NUMBERED.fullmatch(fold(text))
    return int(match[1] or match[4]) if match else None


def _label(text: str) -> str:
    """The words of a numbered point."""
    match = _NUMBERED.fullmatch(fold(text))
    return (match[2] or match[3]).strip() if match else ""


def numbered_non_answers(words: Collection[str]) -> set[str]:
    """Points like `99 - Don't know`. Between two others, `3 - Not sure` is the middle of the scale."""
    numbers = {word: number for word in words if (number := numbered(word)) is not None}
    found = {word for word in numbers if _label(word) in (NON_ANSWERS | BLANKS) - {"none", "nil"}}
    points = {number for word, number in numbers.items() if word not in found}
    return {word for word in found if not min(points, default=0) < numbers[word] < max(points, default=0)}


def names_degrees(points: Collection[str]) -> bool:
    """Whether numbered points are a scale, and no list like `1 - North`, `2 - South`."""
    labels = [_label(point) for point in points]
    n_degrees = sum(bool(_DEGREE.search(label)) or is_scale_word(label) for label in labels)
    return n_degrees >= 2 and 3 * n_degrees >= len(labels)


def sounds_graded(words: Collection[str]) -> bool:
    return any(_GRADED.search(fold(word)) for word in words)
