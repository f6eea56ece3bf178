"""What one column holds, before anything is decided about it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import polars as pl

from clusterwise.intake import dates
from clusterwise.intake.amounts import numbered, order_by_amount
from clusterwise.intake.degrees import sounds_graded
from clusterwise.intake.options import DateOrder
from clusterwise.intake.samples import spread
from clusterwise.table import cells as spelling
from clusterwise.table.reading import Reading, plain_numbers

MAX_WORDS = 300

_SAMPLE = 1000
_AMOUNTS = frozenset(["low", "medium", "high", "mild", "moderate", "severe", "some", "a little", "a lot"])
_UNITS = r"^[\s$€£¥₹('+−-]*|[\s$€£¥₹%)]*$"


@dataclass
class Contents:
    cells: pl.Series
    """Each distinct cell once if they are few; otherwise all of them."""
    counts: pl.Series
    """How many rows each of `cells` stands for."""
    n_numbers: int = 0
    plain: pl.Series | None = None
    """`cells` as numbers, if it holds nothing else and no commas."""
    words: Counter[str] = field(default_factory=Counter)
    """The commonest cells that are neither numbers nor missing, tidied."""
    n_words: int = 0
    has_more_words: bool = False
    blanks: set[str] = field(default_factory=set)
    """The spellings of an empty cell."""
    non_answers: set[str] = field(default_factory=set)
    """Those of `words` that are no point on any scale."""
    marks_shown: set[str] = field(default_factory=set)
    """The decimal marks that some number leaves no doubt about."""
    unclear_number: str | None = None
    """A number like 1,234."""
    has_dates: bool = False
    orders_shown: set[DateOrder] | None = None

    @property
    def answers(self) -> list[str]:
        return [word for word in self.words if word not in self.non_answers]

    def lists_choices(self, on_a_platform: bool) -> bool:
        """Whether cells like 1,3 are several ticked choices and no decimals."""
        if "," not in self.marks_shown or "." in self.marks_shown:
            return False
        cells = self.cells.filter(self.cells.str.contains(",", literal=True)).head(_SAMPLE)
        if cells.is_empty() or not cells.str.contains(r"^[1-9][0-9]?(,[1-9][0-9]?)+$").all():
            return False
        lists = [list(map(int, cell.split(","))) for cell in cells]
        rising = all(choices == sorted(set(choices)) for choices in lists)
        return rising and (on_a_platform or max(map(len, lists)) > 2)

    @property
    def n_answer_words(self) -> int:
        return self.n_words - sum(self.words[word] for word in self.non_answers)


def tally(cells: pl.Series) -> Contents:
    """Survey answers repeat, and then all further work is done once for each distinct answer."""
    some = spread(cells, _SAMPLE)
    if len(cells) > _SAMPLE and 4 * some.n_unique() < len(some):
        counts = cells.alias("cell").value_counts().sort("cell")
        return Contents(counts["cell"], counts["count"])
    return Contents(cells, pl.ones(len(cells), pl.UInt32, eager=True))


def survey(cells: pl.Series, reading: Reading, dots_may_group: bool) -> Contents:
    """`reading` is a category with no levels, which knows the missing values."""
    contents = tally(cells)
    cells, counts = contents.cells, contents.counts
    if cells.dtype.is_temporal():
        contents.has_dates = True
        return contents
    if cells.dtype == pl.Boolean:
        cells = cells.cast(pl.String)
    values = cells.cast(pl.Float64, strict=False)
    answered = reading.model_copy(update={"type": "number"}).values(values)
    contents.n_numbers = int(counts.filter(answered.is_not_nan()).sum())
    if values.null_count() == cells.null_count():
        contents.plain = values
    else:
        is_word = values.is_null() & cells.is_not_null()
        _survey_words(contents, pl.DataFrame({"cell": cells, "count": counts}).filter(is_word), reading)
    if cells.dtype != pl.String:
        return contents
    if contents.n_numbers and (dots_may_group or contents.plain is None):
        _survey_marks(contents, cells)
    elif contents.n_numbers and cells.str.contains(".", literal=True).any():
        contents.marks_shown = {"."}
    answers = contents.answers
    if dates.are_dates(answers[:50]):
        contents.has_dates = True
        contents.orders_shown = dates.orders_shown(cells)
    return contents


def _survey_words(contents: Contents, counts: pl.DataFrame, reading: Reading) -> None:
    counts = counts.group_by("cell").sum()
    if counts.height > MAX_WORDS and counts["cell"].str.contains(r"^[\s\d.,+-]+$").any():
        is_number = plain_numbers(counts["cell"], "either").is_not_null()
        contents.n_numbers += int(counts["count"].filter(is_number).sum())
        counts = counts.filter(~is_number)
    commonest = counts.top_k(MAX_WORDS, by=["count", "cell"]).sort("count", "cell", descending=[True, False])
    n_numbers = 0
    for cell, count in commonest.iter_rows():
        if reading.text(cell) is None:
            contents.blanks.add(spelling.spelled(cell))
        elif spelling.parse_number(cell) is not None:
            n_numbers += count
        else:
            contents.words[spelling.tidy(cell)] += count
    valid = set(map(spelling.key, reading.valid_values))
    folded = {word: spelling.fold(word) for word in contents.words}
    none_is_a_point = (
        not _AMOUNTS.isdisjoint(folded.values()) or sounds_graded(folded) or bool(order_by_amount(folded))
    )
    skipped = _numbered_non_answers(folded)
    contents.non_answers = {
        word
        for word, key in folded.items()
        if key not in valid
        and (
            spelling.is_non_answer(key) or word in skipped or (key in ("none", "nil") and not none_is_a_point)
        )
    }
    contents.n_words = contents.words.total()
    # The cells that were not looked at are taken to be like those that were.
    n_rest = int(counts["count"].sum()) - int(commonest["count"].sum())
    if n_numbers > contents.n_words:
        n_numbers += n_rest
    else:
        contents.n_words += n_rest
        contents.has_more_words = n_rest > 0
    contents.n_numbers += n_numbers


def _numbered_non_answers(words: Iterable[str]) -> set[str]:
    """Points like `99 - Don't know`. Between two others, `3 - Not sure` is the middle of the scale."""
    points = {word: point for word in words if (point := numbered(word))}
    found = {word for word, (_, label) in points.items() if spelling.is_non_answer(label)}
    numbers = [number for word, (number, _) in points.items() if word not in found]
    return {word for word in found if not min(numbers, default=0) < points[word][0] < max(numbers, default=0)}


def _survey_marks(contents: Contents, cells: pl.Series) -> None:
    for mark, other in (".,", ",."):
        marked = cells.filter(cells.str.contains(mark, literal=True))
        if marked.is_empty():
            continue
        # One clear number settles it, and most columns have one near the top.
        for part in (marked.head(200), marked):
            numbers = part.str.replace_all(_UNITS, "").alias("cell")
            numbers = numbers.filter(
                numbers.str.contains(r"^[0-9.,' \u00a0\u202f]*[0-9][.,]?([eE][+-]?[0-9]+)?$")
            )
            grouped = numbers.str.contains(spelling.grouping(mark))
            if (~grouped & numbers.str.contains(rf"^[^{mark}]*[{mark}][^.,]*$")).any():
                contents.marks_shown.add(mark)
                break
        else:
            if (grouped & (numbers.str.count_matches("[.,]") > 1)).any():
                contents.marks_shown.add(other)
            elif grouped.any():
                contents.unclear_number = str(numbers.filter(grouped).min())
