"""What one cell says, however it was typed. Plain Python, as scoring one respondent runs through here."""

import math
import re
import unicodedata
from datetime import UTC, date, datetime
from typing import Any, Literal

DecimalMark = Literal[".", ",", "either"]

_NO_VALUE = ["", "na", "n/a", "n.a.", "n.a", "nan", "null", "<na>", "nat", "\\n", "(blank)"]
_MARKS = [".", "..", "-", "--", "---", "?"]
_SPREADSHEET_ERRORS = ["#n/a", "#na", "#nv", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?"]
BLANKS = frozenset(_NO_VALUE + _MARKS + _SPREADSHEET_ERRORS)
"""Spellings of an empty cell, folded."""

NON_ANSWERS = frozenset(
    [
        "none",
        "nil",
        "missing",
        "unknown",
        "undefined",
        "refused",
        "skipped",
        "no answer",
        "not answered",
        "no response",
        "no opinion",
        "not applicable",
        "does not apply",
        "doesn't apply",
        "not available",
        "don't know",
        "dont know",
        "do not know",
        "i don't know",
        "dk",
        "not sure",
        "unsure",
        "can't say",
        "prefer not to say",
        "prefer not to answer",
        "i prefer not to answer",
        "n.d",
        "k.a",
    ]
)
"""Words that are a category of their own, but no point on a scale."""

_NOT_ANSWERED = re.compile(
    r"\(n/?a\)$|^n/a\b"
    r"|^(i )?(don't know|do not know|not applicable|not sure|no opinion|refused|can't choose)( ?[/,(]| or |$)"
    r"|^(i'd |i would |i )?(prefer|rather|decline|choose) (not )?(to )?(say|answer|respond|disclose)$"
    r"|^not (asked$|applicable\b)|^(i )?prefer (not to|to keep)\b"
    r"|^(wei(ss|ß) (ich )?nicht|keine angabe|(je )?ne sai[st] pas|no sabe|no sé|ns/nc|non so|não sei|weet (ik )?niet"
    r"|vet (inte|ikke|ej)|ved ikke|en osaa sanoa|nie wiem|nevím|не знаю|затрудняюсь ответить)( ?[/,(]|$)"
)

SPACES = " \t\r\n\u00a0\u202f\u3000"
YES = frozenset("yes y true ja oui sí si sim sì tak ano kyllä да evet 是 はい".split())  # noqa: SIM905
TRUTHS = {"true": 1.0, "false": 0.0}

_PUNCTUATION = str.maketrans("’‘`´−–—", "''''---", "\u200b\ufeff\x00")
_FULL_WIDTH = re.compile("[\uff01-\uffee]+")
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.ASCII)
_NUMERAL = re.compile(r"-?(0|[1-9]\d{0,14})\.\d+", re.ASCII)
_UNIT = re.compile(r"^([+-]?)[$€£¥₹] ?| ?[$€£¥₹%]$|^'")


def grouping(mark: str) -> str:
    """The pattern of a number whose thousands are set apart by `mark`."""
    return rf"^[+-]?[1-9][0-9]{{0,2}}(?:[{mark}][0-9]{{3}})+(?:[{'.,'.replace(mark, '')}][0-9]*)?$"


_GROUPED = {mark: re.compile(grouping(mark)) for mark in ".,' "}


def numeral(value: float) -> str:
    """The one spelling of a number: 1, 1.0 and 1.00 are all "1"."""
    return str(int(value)) if value.is_integer() and abs(value) < 1e16 else repr(value)


def spelled(cell: Any) -> str:
    """Any cell as text, with single spaces and none around it."""
    if isinstance(cell, str):
        return " ".join(unicodedata.normalize("NFC", cell).split())
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float):
        return numeral(float(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def tidy(cell: Any) -> str:
    """`spelled`, and a plain decimal in its one spelling. Codes such as 007 stay as they are."""
    text = spelled(cell)
    return numeral(float(text)) if _NUMERAL.fullmatch(text) else text


def fold(text: str) -> str:
    """What two spellings of one answer have in common."""
    text = text.casefold().translate(_PUNCTUATION)
    if text.endswith(".") and text[-2:-1].isalpha():
        text = text[:-1]
    return (
        text if text.isascii() else _FULL_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    )


def key(cell: Any) -> str:
    return fold(tidy(cell))


def is_non_answer(text: str) -> bool:
    """Whether the words decline the question. `None` may well answer it."""
    word = fold(text)
    return word not in ("none", "nil") and (
        word in NON_ANSWERS or word in BLANKS or bool(_NOT_ANSWERED.search(word))
    )


def parse_number(cell: Any, decimal: DecimalMark = ".") -> float | None:
    """None if the cell is no number. `decimal` only settles forms like 1,234: 1,5 and 1.5 are always 1.5."""
    if isinstance(cell, float):
        return cell
    text = fold(spelled(cell))
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    text = _UNIT.sub(r"\1", text)
    for mark, pattern in _GROUPED.items():
        if mark in text and pattern.match(text):
            lone = mark in ".," and text.count(".") + text.count(",") == 1
            if not (lone and decimal in (mark, "either")):
                text = text.replace(mark, "")
            break
    text = text.replace(",", ".")
    return float(text) if _PLAIN.fullmatch(text) else None


def in_format(text: str, form: str | None) -> datetime | None:
    """The moment that `text` names in a `strptime` format, or in ISO 8601 if there is none."""
    try:
        return datetime.strptime(text, form) if form else datetime.fromisoformat(text)
    except (ValueError, re.error):
        return None


def parse_instant(cell: Any, formats: list[str]) -> float | None:
    """Seconds since 1970, from ISO 8601 or one of `formats`. A time with no zone is taken as UTC."""
    text = spelled(cell)
    for form in [None, *formats]:
        if moment := in_format(text, form):
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return None


def iso(seconds: float) -> str:
    """An instant as ISO 8601 in UTC; midnight is just the date."""
    clipped = min(max(seconds, -62135596800), 253402300799)
    return datetime.fromtimestamp(clipped, UTC).replace(tzinfo=None).isoformat().removesuffix("T00:00:00")


def natural_order(text: str) -> tuple[float, list[str], str]:
    """Sorts numbers by value, W2 before W10, and the rest by the alphabet."""
    value = parse_number(text)
    parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", fold(text[:200]))]
    return (math.inf if value is None else value, parts, text)
