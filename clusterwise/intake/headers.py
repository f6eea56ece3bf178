"""Where the header is in a sheet of cells, and what survey platforms put in theirs."""

import html
import itertools
import re
from dataclasses import dataclass, field

from clusterwise.errors import InputError
from clusterwise.intake.options import Declared, FileFacts
from clusterwise.intake.signs import PLATFORM_FIELDS, QUALTRICS_FIELDS, QUALTRICS_MARKS, squeezed
from clusterwise.table.cells import BLANKS, NON_ANSWERS, fold, parse_number, spelled

TextRows = list[list[str]]

HEAD_ROWS = 100

_IMPORT_ID = re.compile(r"""\{\s*["']ImportId["']\s*:\s*["']([^"']*)""")
_TIMER_OR_ORDER = re.compile(r"_(DO|(FIRST|LAST)_CLICK|PAGE_SUBMIT|CLICK_COUNT)$")
_TAG = re.compile(r"</?(br|p|b|i|u|div|span|strong|em)\b[^<>]*>", re.IGNORECASE)
_MONKEY_MARKS = {"Response", "Open-Ended Response"}


@dataclass
class Header:
    names: list[str]
    """Empty where the file gives none."""
    first_row: int
    """The index of the first row of data."""
    cells: list[str] = field(default_factory=list)
    """The header row as it was typed."""
    declared: Declared = field(default_factory=Declared)
    facts: list[FileFacts] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def n_named(self) -> int:
        return _extent(self.names)


def find_header(head: TextRows, header_row: int | None) -> Header:
    """`head` is the first rows of the sheet."""
    widths = [len(row) for row in head]
    width = max(widths, default=0)
    rows = [[spelled(cell) for cell in row] + [""] * (width - len(row)) for row in head]
    if not any(map(any, rows)):
        raise InputError("The file is empty: it has no header and no rows.")
    if header_row == 0:
        return Header([""] * width, 0)
    if header_row and (header_row > len(rows) or not any(rows[header_row - 1])):
        raise InputError(f"Row {header_row} is empty, so it cannot be the header.", "header_row")
    at = header_row - 1 if header_row else _header_index(rows)
    header = _qualtrics(rows, at) or _surveymonkey(rows, at) or _plain(rows, widths, at, header_row is None)
    header.cells = rows[at]
    if header_row is None and any(map(any, rows[:at])):
        header.notes.append(
            f"Skipped what stands above row {at + 1}. If the header is elsewhere, give `header_row`."
        )
    return header


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _extent(row: list[str]) -> int:
    return max((place + 1 for place, cell in enumerate(row) if cell), default=0)


def _filled_rows(rows: TextRows, start: int, n: int) -> list[int]:
    return list(itertools.islice((place for place in range(start, len(rows)) if any(rows[place])), n))


def _n_numbers(row: list[str]) -> int:
    return sum(parse_number(cell) is not None for cell in row if cell)


def _header_index(rows: TextRows) -> int:
    """The first row that is not blank, a title or a remark."""
    fullest = max(map(_filled, rows))
    margin = min(next(place for place, cell in enumerate(row) if cell) for row in rows if any(row))
    for at, row in enumerate(rows):
        filled = _filled(row)
        if filled == 0:
            continue
        below = rows[at + 1 : at + 40]
        if fullest == 1:
            if len(below) > 2 and not any(below[0]) and any(below[1]) and not _n_numbers(below[1]):
                continue
            return at
        if filled == fullest or _surveymonkey(rows, at):
            return at
        if filled == 1 and (row[margin] or fullest > 2):
            continue
        if row[margin].startswith("#") and row[margin] != "#":
            continue
        if not _is_above_header(row[margin:], below, fullest):
            return at
    return 0


def _is_above_header(row: list[str], below: TextRows, fullest: int) -> bool:
    for gap, other in enumerate(below[:11]):
        words = [cell for cell in other if cell]
        if len(words) > _filled(row) and len(set(words)) == len(words) and not _n_numbers(words):
            set_apart = not all(map(any, below[:gap]))
            numbers_follow = any(map(_n_numbers, below[gap + 1 : 11]))
            return (
                set_apart or numbers_follow or 2 * _filled(row) <= fullest or _heads(other, below[gap + 1 :])
            )
        if len(words) == fullest:
            return 2 * _extent(row) <= fullest and not all(map(any, below[:gap]))
    return False


def _heads(row: list[str], below: TextRows) -> bool:
    """Whether the answers below repeat each other, and never this row."""
    columns = list(zip(*below, strict=True))
    is_apart = not any(cell and cell in under for cell, under in zip(row, columns, strict=False))
    return (
        len(below) > 5
        and is_apart
        and 2 * sum(2 * len(set(under)) <= len(under) for under in columns) > len(columns)
    )


def _plain(rows: TextRows, widths: list[int], at: int, may_lack_header: bool) -> Header:
    header = rows[at]
    if may_lack_header and _is_data(header):
        note = "The first row holds only numbers, so it was read as data. If it is the header, give `header_row`."
        return Header([""] * max(widths[at:]), at, notes=[note])
    body = [(row, width) for row, width in zip(rows[at + 1 :], widths[at + 1 :], strict=True) if any(row)]
    names = header[: widths[at]]
    if _has_row_names(names, body):
        return Header(["", *names], at + 1)
    second, below = rows[at + 1] if at + 1 < len(rows) else [], [row for row, _ in body[1:]]
    if _asks_questions(second, below) or _explains_columns(second, below):
        facts = [FileFacts(label=cell if cell.strip("-=") else None) for cell in second]
        note = f"Read row {at + 2} as the columns' labels or units, and not as a respondent."
        return Header(names, at + 2, facts=facts, notes=[note])
    return Header(names, at + 1)


def _has_row_names(names: list[str], body: list[tuple[list[str], int]]) -> bool:
    """R numbers the rows, and writes no header cell above the numbers."""
    # Decimal commas without quotes make numbered rows one cell too long as well, but only of whole numbers.
    could_be_decimals = all(
        any(a.lstrip("-").isdigit() and b.isdigit() for a, b in itertools.pairwise(row[1:]))
        for row, _ in body
    )
    if len(body) < 2 or (could_be_decimals and squeezed(names[0]).endswith("id")):
        return False
    numbered = all(
        row[0] == str(n) and width == len(names) + 1 for n, (row, width) in enumerate(body, start=1)
    )
    return numbered and any(row[len(names)] for row, _ in body)


def _asks_questions(row: list[str], below: TextRows) -> bool:
    """Sentences that stand over answers in words."""
    sentences = [cell for cell in row if cell.count(" ") >= 2]
    if len(sentences) < max(3, len(row) / 2) or 10 * _n_numbers(row) > len(row):
        return False
    return 3 * sum("?" in cell[-3:] for cell in sentences) >= max(len(sentences), 9) or (
        len(below) >= 20 and _heads(row, below)
    )


def _explains_columns(row: list[str], below: TextRows) -> bool:
    if len(below) < 3 or not row or _n_numbers(row):
        return False
    only_dashes = any(row) and not "".join(row).strip("-=")
    if only_dashes and (not all(row) or len(row[0]) > 1):
        return True
    over_numbers = []
    for cell, *under in zip(row, *below[:20], strict=True):
        filled = [other for other in under if fold(other) not in BLANKS]
        if cell and fold(cell) not in BLANKS and cell in under:
            return False
        if len(filled) > 2 and _n_numbers(filled) == len(filled):
            over_numbers.append(cell)
    words = [cell for cell in over_numbers if fold(cell) not in BLANKS | NON_ANSWERS]
    is_unit = all(word[0] in "([" for word in words) or not row[0]
    return bool(words) and (is_unit or (len(set(words)) > 1 and len(words) == len(over_numbers)))


def _is_data(row: list[str]) -> bool:
    """All numbers, and not a run of weeks or years."""
    values = [parse_number(cell) for cell in row if cell]
    numbers = [value for value in values if value is not None]
    steps = {after - before for before, after in itertools.pairwise(numbers)}
    return len(numbers) == len(values) and not (len(numbers) > 3 and steps == {1})


def _question(text: str) -> str:
    return spelled(html.unescape(_TAG.sub(" ", text)))


def _qualtrics(rows: TextRows, at: int) -> Header | None:
    """Names, then question texts, then import ids; older exports and workbooks lack the third row."""
    places = _filled_rows(rows, at, 3)
    names, second, third = [*(rows[place] for place in places), [], []][:3]
    has_questions = not any(map(_IMPORT_ID.match, second))
    import_ids = [_IMPORT_ID.match(cell) for cell in (third if has_questions else second)]
    numbered = names[:5] == ["V1", "V2", "V3", "V4", "V5"] and "responseid" in map(squeezed, second[:10])
    repeated = sum(
        squeezed(a) == squeezed(b) and squeezed(a) in QUALTRICS_MARKS
        for a, b in zip(names, second, strict=False)
    )
    translated = len(QUALTRICS_MARKS.intersection(map(squeezed, names))) >= 4 and _is_wording(names, second)
    if not (any(import_ids) or numbered or repeated >= 2 or translated):
        return None
    n_header_rows = 1 + has_questions + any(import_ids)
    questions = second if has_questions else [""] * len(names)
    if numbered:
        names = [
            text if re.fullmatch(r"V([1-9]|10)", name) else name
            for name, text in zip(names, second, strict=True)
        ]
    facts = []
    for name, question, import_id in itertools.zip_longest(names, questions, import_ids):
        # Questions have a QID, and display orders and timers a QID with an ending; embedded data has none.
        source = import_id[1] if import_id else "QID"
        is_answer = source.startswith("QID") and not _TIMER_OR_ORDER.search(source)
        is_metadata = not is_answer or squeezed(name) in QUALTRICS_FIELDS
        label = _question(question) if question != name else None
        facts.append(FileFacts(label=label or None, role="metadata" if is_metadata else None))
    note = f"Read as a Qualtrics export with {n_header_rows} header rows."
    return Header(
        names, places[n_header_rows - 1] + 1, declared=Declared(layout="qualtrics"), facts=facts, notes=[note]
    )


def _is_wording(names: list[str], row: list[str]) -> bool:
    """Whether words stand where a response would have its dates."""
    dates = [
        cell for name, cell in zip(names, row, strict=False) if squeezed(name) in ("startdate", "enddate")
    ]
    return bool(dates) and all(cell and not re.search(r"\d", cell) for cell in dates)


def _surveymonkey(rows: TextRows, at: int) -> Header | None:
    """Questions, then the items of each; a grid's question stands over its first item only."""
    places = _filled_rows(rows, at, 2)
    questions, items = [*(rows[place] for place in places), []][:2]
    if not any(items) or (items[0] and sum(item in _MONKEY_MARKS for item in items) < 2):
        return None
    has_grid = any(item and not question for question, item in zip(questions, items, strict=True))
    if not (_MONKEY_MARKS.intersection(items) or (squeezed(questions[0]) == "respondentid" and has_grid)):
        return None
    names, facts, question = [], [], ""
    for above, item in zip(questions, items, strict=True):
        question = above or (question if item else "")
        name = f"{question} [{item}]" if item and item not in _MONKEY_MARKS else question
        is_metadata = not item and squeezed(name) in PLATFORM_FIELDS | {
            "firstname",
            "lastname",
            "customdata1",
        }
        names.append(name)
        facts.append(
            FileFacts(label=_question(name) if item else None, role="metadata" if is_metadata else None)
        )
    note = "Read as a SurveyMonkey export with 2 header rows."
    return Header(names, places[1] + 1, declared=Declared(layout="surveymonkey"), facts=facts, notes=[note])
