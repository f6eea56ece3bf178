"""The levels of ordinals and categories."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from clusterwise.intake.amounts import numbered
from clusterwise.intake.answers import Answers
from clusterwise.intake.contents import Contents
from clusterwise.intake.degrees import order_by_degree, sounds_graded, wording
from clusterwise.intake.scales import Scale, in_order
from clusterwise.intake.suspects import codes_apart
from clusterwise.table.cells import TRUTHS, fold, is_non_answer, key, natural_order, numeral, parse_number
from clusterwise.table.reading import ColumnType, Reading

_MAX_CATEGORIES = 250
_MAX_LEVEL_LENGTH = 1000


@dataclass
class Levels:
    type: ColumnType
    levels: list[str] | None = None
    codes: list[float] | None = None
    aliases: dict[str, str] = field(default_factory=dict)
    missing_values: list[str] = field(default_factory=list)


class Spellings:
    """One spelling for each word, the commonest in the whole table, so that `Active` is one state in all columns."""

    def __init__(self, columns: Iterable[Contents]) -> None:
        counts: Counter[str] = Counter()
        for contents in columns:
            if not contents.has_more_words:
                counts.update(contents.words)
        self._usual = {
            fold(word): word for word in sorted(counts, key=lambda w: (counts[w], -len(w), w.swapcase()))
        }
        self._by_wording = {wording(word): word for word in self._usual.values()}

    def of_point(self, point: str) -> str:
        return self._by_wording.get(point, point.capitalize())

    def of(self, words: Iterable[str]) -> list[str]:
        return sorted({self._usual.get(fold(word), word) for word in words}, key=natural_order)


def on_scale(contents: Contents, scale: Scale, spellings: Spellings) -> Levels:
    seen = [word for word in spellings.of(contents.answers) if wording(word) in scale.points]
    level_of = {point: spellings.of_point(point) for point in scale.points}
    aliases = {word: level_of[point] for word, point in scale.synonyms.items()}
    aliases |= {word: level_of[wording(word)] for word in seen if fold(word) != fold(level_of[wording(word)])}
    levels = list(level_of.values())
    return Levels("ordinal", levels, _from_one(levels), aliases, sorted(contents.non_answers))


def truths(contents: Contents, spellings: Spellings) -> Levels | None:
    if contents.answers and not contents.n_numbers and all(fold(w) in TRUTHS for w in contents.answers):
        return Levels("ordinal", spellings.of(["false", "true"]), [0, 1])
    return None


def on_numbered_scale(
    contents: Contents, answers: Answers, spellings: Spellings, in_battery: bool
) -> Levels | None:
    """Points that carry their number, like `1 - Never`; and words at the ends or the middle of bare numbers."""
    words = [spellings.of_point(word) for word in answers.words]
    bare = {int(number): answers.typed[number] for number in answers.points}
    carried = {point[0]: word for word in words if (point := numbered(word))}
    n_slips = sum(count for word, count in answers.words.items() if not numbered(spellings.of_point(word)))
    has_few_slips = (
        len(carried) > 1
        and len(carried | bare) > 3
        and 20 * n_slips <= answers.words.total() + answers.points.total()
    )
    if len(carried) < len(words) and not has_few_slips:
        carried = _anchors(words, sorted(bare))
    elif not bare and not in_battery and not _name_degrees(words):
        return None
    if not bare and (by_words := _against_their_numbers(carried)):
        return Levels("ordinal", by_words, _from_one(by_words), missing_values=sorted(contents.non_answers))
    points = bare | carried
    if not carried or len(points) < 2 or not -5 <= min(points) <= max(points) <= 11:
        return None
    codes = range(min(points), max(points) + 1)
    skipped = sorted(contents.non_answers)
    skipped += [str(point[0]) for word in skipped if (point := numbered(word)) and point[0] not in codes]
    levels = [points.get(code, str(code)) for code in codes]
    return Levels("ordinal", levels, list(map(float, codes)), missing_values=skipped)


def _against_their_numbers(points: dict[int, str]) -> list[str] | None:
    """The points in the order of their words, if that is not the order of their numbers."""
    by_label = {point[1]: word for _, word in sorted(points.items()) if (point := numbered(word))}
    order = in_order(list(by_label)) if len(by_label) == len(points) else None
    return (
        [by_label[label] for label in order] if order and list(by_label) not in (order, order[::-1]) else None
    )


def _name_degrees(points: list[str]) -> bool:
    """Whether numbered points are a scale, and no list like `1 - North`, `2 - South`."""
    labels = [point[1] for word in points if (point := numbered(word))]
    return sounds_graded(labels) or any(in_order(some) for some in (labels, [min(labels), max(labels)]))


def has_anchors(answers: Answers) -> bool:
    """Whether two or three words stand where a run of numbers lacks its ends, in whatever language."""
    bare = sorted(answers.points)
    if not bare or len(answers.words) not in (2, 3) or bare[0] > 2 or bare[-1] > 9:
        return False
    return len(bare) + len(answers.words) == bare[-1] - bare[0] + 3 and min(answers.words.values()) > 1


def _anchors(words: list[str], bare: list[int]) -> dict[int, str]:
    """The number that each word stands for: below the bare numbers, in their one hole, or above them."""
    order = order_by_degree(words) if bare and len(words) <= 3 else None
    if order is None or not (order.poles or any(p.degree or p.is_negated for p in order.points.values())):
        return {}
    holes = [number for number in range(bare[0], bare[-1]) if number not in bare]
    middle = 4.5 if order.is_frequency else 0
    places = {}
    for rank, (word, point) in enumerate(order.points.items()):
        if len(holes) == 1 and (point.value == middle or (len(words) == 3 and rank == 1)):
            places[holes[0]] = word
        elif point.value < middle or (rank == 0 and len(words) > 1 and point.value != middle):
            places[1 if bare[0] > 1 else bare[0] - 1] = word
        else:
            places[bare[-1] + 1] = word
    return places if len(places) == len(words) else {}


def from_value_labels(
    contents: Contents, labels: Mapping[str, str], reading: Reading, is_ordered: bool
) -> Levels:
    """`is_ordered` is whether the rest of the file says so. Otherwise the labels themselves must."""
    labels = {code: label for code, label in labels.items() if reading.text(code) is not None}
    seen = (
        reading.texts(contents.cells.drop_nulls().unique().head(_MAX_CATEGORIES + 1)).drop_nulls().to_list()
    )
    if any(parse_number(code) is None for code in labels) and contents.plain is None:
        named = _distinct(
            {code: labels.get(code, code) for code in sorted({*labels, *seen}, key=natural_order)}
        )
        return Levels("category", list(named.values()), aliases=named)

    labels = {
        numeral(value): label for code, label in labels.items() if (value := parse_number(code)) is not None
    }
    unlabelled = {cell for cell in seen if cell not in labels and parse_number(cell) is not None}
    skipped = _labelled_non_answers(labels, unlabelled, reading)
    points = {code: labels[code] for code in sorted(labels, key=natural_order) if code not in skipped}
    order = in_order(list(points.values()))
    graded = is_ordered or order or sounds_graded(points.values())
    kind: ColumnType = "ordinal" if graded else "category"
    if len(points) < 2 or len(unlabelled) > (0 if graded else len(points) // 2):
        kind = "number"
    if kind == "category":
        points, skipped = labels | {code: code for code in unlabelled}, []
    named = _distinct({code: points[code] for code in sorted(points, key=natural_order)})
    if kind == "ordinal" and order and list(named.values()) not in (order, order[::-1]):
        # A point that was added to the questionnaire later got the next free code, wherever it stands.
        return Levels(kind, order, _from_one(order), named, skipped)
    codes = [float(code) for code in named]
    return Levels(kind, list(named.values()) or None, codes or None, named, skipped)


def _labelled_non_answers(labels: dict[str, str], unlabelled: set[str], reading: Reading) -> list[str]:
    """Codes whose label declines the question, or that stand far from the scale whatever their label."""
    declined = {code for code, label in labels.items() if is_non_answer(label)}
    used = {value for code in {*labels, *unlabelled} - declined if (value := parse_number(code)) is not None}
    # "Not sure" between two points of a scale is its middle.
    declined = {code for code in declined if not {float(code) - 1, float(code) + 1} <= used}
    far = codes_apart(dict.fromkeys(used, 10)) if all(value.is_integer() for value in used) else []
    valid = set(map(key, reading.valid_values))
    return [
        code
        for code, label in labels.items()
        if (code in declined or float(code) in far) and valid.isdisjoint([code, key(label)])
    ]


def _distinct(labels: dict[str, str]) -> dict[str, str]:
    counts = Counter(map(key, labels.values()))
    return {code: label if counts[key(label)] == 1 else f"{label} ({code})" for code, label in labels.items()}


def given_levels(levels: list[str], codes: list[float] | None, detected: Levels, kind: ColumnType) -> Levels:
    """The caller's order. Cells that are codes with value labels keep their meaning."""
    by_key = {key(level): level for level in levels}
    named = detected.aliases.items()
    aliases = {cell: to for cell, level in named if (to := by_key.get(key(level)) or by_key.get(key(cell)))}
    aliases = {cell: level for cell, level in aliases.items() if key(cell) not in by_key}
    missing = [word for word in detected.missing_values if key(word) not in by_key]
    if codes is None and kind != "category":
        # An order that agrees with the codes so far only confirms them.
        known = dict(zip(map(key, detected.levels or []), detected.codes or [], strict=False))
        numbers = [n for level in levels if (n := known.get(key(level), parse_number(level))) is not None]
        agrees = len(numbers) == len(levels) and numbers == sorted(set(numbers))
        codes = numbers if agrees and (detected.type != "category" or not known) else _from_one(levels)
    return Levels(kind, levels, codes, aliases, missing)


def categories(contents: Contents, reading: Reading, spellings: Spellings, forced: bool) -> Levels:
    """A category, or text if nearly every cell is different."""
    if not forced and (
        contents.has_more_words or any(len(word) > _MAX_LEVEL_LENGTH for word in contents.words)
    ):
        return Levels("text")
    words = list(contents.words)
    if contents.n_numbers or contents.has_more_words or contents.has_dates:
        words = reading.texts(contents.cells.drop_nulls().unique()).drop_nulls().to_list()
    levels = list({fold(word): word for word in spellings.of(words)}.values())
    n_cells = contents.n_words + contents.n_numbers
    is_prose = 4 * len(levels) > 3 * n_cells and sum(map(len, levels)) > 40 * len(levels)
    if not forced and (not levels or is_prose or len(levels) > min(_MAX_CATEGORIES, max(20, n_cells // 2))):
        return Levels("text")
    # Beside a plus, a minus is a sign and not an empty cell.
    return Levels("category", [*levels, "-"] if "+" in levels and "-" in contents.blanks else levels)


def whole_points(values: pl.Series) -> Levels:
    """Numbers as an ordinal."""
    codes = values.filter(values.is_finite()).unique().sort().to_list()
    return Levels("ordinal", [numeral(code) for code in codes], codes)


def _from_one(levels: list[str]) -> list[float]:
    return [float(place) for place in range(1, len(levels) + 1)]
