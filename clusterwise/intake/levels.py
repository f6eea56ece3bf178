"""The levels of ordinals and categories."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from clusterwise.intake.contents import Contents
from clusterwise.intake.scales import (
    ANSWERS_TO_SEE_EVERY_POINT,
    Scale,
    find_scale,
    is_scale_word,
    names_degrees,
    numbered,
    sounds_graded,
    wording,
)
from clusterwise.table.cells import TRUTHS, fold, key, natural_order, numeral, parse_number
from clusterwise.table.reading import ColumnType, Reading

_MAX_CATEGORIES = 250
_MAX_LEVEL_LENGTH = 1000
_MAX_POINTS = 24
_STRAY_SHARE = 0.05
_QUESTION_STEMS = ("", "q", "question", "v", "var")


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

    def of(self, words: Iterable[str]) -> list[str]:
        return sorted({self._usual.get(fold(word), word) for word in words}, key=natural_order)


def stem(name: str) -> str:
    """What the items of one grid share: `Q1` of `Q1_3`, and `How often` of `How often [cycling]`."""
    return re.sub(r" ?\[[^\[]*\]$|(?<=\d)[_.]\w+$|\.[^.]+$|[_ ]?\d+[a-z]?$", "", name)


def scale_words(contents: Contents) -> list[str]:
    """The column's words if all, or all but a few slips, belong to usual scales."""
    answers = contents.answers
    if (
        contents.n_numbers - contents.n_odd_numbers > _STRAY_SHARE * contents.n_words
        or contents.n_odd_numbers > 2 * contents.n_words
        or len({fold(word) for word in answers}) > _MAX_POINTS
    ):
        return []
    known = [word for word in answers if is_scale_word(word)]
    n_stray = contents.n_answer_words - sum(contents.words[word] for word in known)
    few_slips = n_stray <= _STRAY_SHARE * contents.n_answer_words and len(set(map(wording, known))) >= 4
    return known if n_stray == 0 or few_slips else []


def find_scales(columns: Mapping[str, Contents]) -> dict[str, Scale]:
    """Items of one grid share a scale, though not every point was chosen in each of them."""
    words = {name: found for name, contents in columns.items() if (found := scale_words(contents))}
    own = {name: find_scale(found, columns[name].n_words) for name, found in words.items()}
    by_stem = defaultdict(list)
    for name in words:
        by_stem[stem(name)].append(name)
    grids: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for shared_stem, names in by_stem.items():
        # A lone "Neutral" belongs to whichever family the rest of its grid does.
        whole = find_scale([word for name in names for word in words[name]], 0)
        for name in names:
            if scale := whole or own[name]:
                grids[scale.family, shared_stem if len(names) > 1 else None].append(name)
    scales: dict[str, Scale] = {}
    for (_, grid), names in grids.items():
        pooled = {wording(word) for name in names for word in words[name]}
        shared = find_scale(pooled, sum(columns[name].n_words for name in names))
        # Two scales side by side are not one longer scale.
        most = max(len(set(map(wording, words[name]))) for name in names)
        if (
            shared
            and most >= 4
            and len(pooled) > most + 1
            and min(columns[name].n_words for name in names) >= ANSWERS_TO_SEE_EVERY_POINT
        ):
            shared = None
        if len(pooled) > 1:
            for name in names:
                is_well_answered = columns[name].n_answer_words >= ANSWERS_TO_SEE_EVERY_POINT
                keeps_own = is_well_answered and _stands_alone(words[name], own[name], shared, grid)
                if scale := own[name] if keeps_own else shared or own[name]:
                    scales[name] = scale
    return scales


def _stands_alone(words: list[str], own: Scale | None, shared: Scale | None, grid: str | None) -> bool:
    """Whether a well-answered item's own answers outweigh the longer scale of its neighbours."""
    if own is None or shared is None or len(shared.points) <= len(own.points):
        return False
    n_chosen = len(set(map(wording, words)))
    if grid is None:
        return n_chosen > 1
    # In a true grid one point may go unchosen; Q1 and Q2 are just two questions.
    may_lack = 0 if fold(grid) in _QUESTION_STEMS else 1
    return n_chosen == len(own.points) >= 4 and len(shared.points) - n_chosen > may_lack


def on_scale(contents: Contents, scale: Scale, spellings: Spellings) -> Levels:
    seen = [word for word in spellings.of(contents.answers) if wording(word) in scale.places]
    at = {scale.places[wording(word)]: word for word in seen}
    levels = [
        at.get(place) or spellings.of([words[0].capitalize()])[0] for place, words in enumerate(scale.points)
    ]
    # A later respondent may choose a point that nobody has yet, in any of its wordings.
    aliases = {word: levels[place] for word, place in scale.places.items() if place not in at}
    aliases |= {word: levels[scale.places[wording(word)]] for word in seen}
    aliases = {word: level for word, level in aliases.items() if fold(word) != fold(level)}
    return Levels("ordinal", levels, _from_one(levels), aliases, sorted(contents.non_answers))


def self_ordered(contents: Contents, spellings: Spellings) -> Levels | None:
    """True and false; and points that carry their number, like `1 - Never`, perhaps among bare numbers."""
    words = spellings.of(contents.answers)
    if not words or len(words) > _MAX_POINTS:
        return None
    if all(fold(word) in TRUTHS for word in words) and not contents.n_numbers:
        return Levels("ordinal", spellings.of(["false", "true"]), [0, 1])
    points = {number: word for word in words if (number := numbered(word)) is not None}
    if len(points) < len(words) or not -5 <= min(points) <= max(points) <= 11:
        return None
    if not (sounds_graded(words) or names_degrees(words) or (contents.n_numbers and len(points) > 1)):
        return None
    bare = contents.cells.cast(pl.Float64, strict=False).drop_nulls().unique()
    span = [*points, *(int(value) for value in bare if value in range(min(0, *points), 11))]
    codes = list(range(min(span), max(span) + 1))
    levels = [points.get(code, str(code)) for code in codes]
    skipped = sorted(contents.non_answers)
    skipped += [str(code) for word in skipped if (code := numbered(word)) is not None and code not in codes]
    return Levels("ordinal", levels, list(map(float, codes)), missing_values=skipped)


def from_value_labels(
    contents: Contents, labels: Mapping[str, str], reading: Reading, in_grid: bool
) -> Levels:
    """A file's declared measure is unreliable, so the labels themselves say whether they are ordered."""
    blank = Reading(name="", type="ordinal")
    skipped = [code for code, label in labels.items() if blank.text(label) is None and fold(label) != "none"]
    skipped = [code for code in skipped if code not in reading.valid_values]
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
    # "Not sure" between two points of a scale is its middle.
    used = {float(code) for code in labels if code not in skipped}
    skipped = [code for code in skipped if code in labels and not {float(code) - 1, float(code) + 1} <= used]
    points = {code: label for code, label in labels.items() if code not in skipped}
    unlabelled = {cell for cell in seen if cell not in labels and parse_number(cell) is not None}
    graded = sounds_graded(points.values()) or find_scale(points.values(), 0) or (in_grid and len(points) > 2)
    kind: ColumnType = "ordinal" if graded else "category"
    if len(points) < 2 or len(unlabelled) > (0 if graded else len(points) // 2):
        kind = "number"
    if kind == "category":
        points, skipped = labels | {code: code for code in unlabelled}, []
    named = _distinct({code: points[code] for code in sorted(points, key=natural_order)})
    codes = [float(code) for code in named]
    return Levels(kind, list(named.values()) or None, codes or None, named, skipped)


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
        numbers = [value for level in levels if (value := parse_number(level)) is not None]
        codes = numbers if len(numbers) == len(levels) and numbers == sorted(numbers) else _from_one(levels)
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
