"""The formats in which a column's dates are written."""

import re

import polars as pl

from clusterwise.intake.options import DateOrder
from clusterwise.table.cells import in_format

_DATE_LIKE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}([-/.]\d|$)|.*\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d", re.I
)
_TIME = re.compile(r"(,? |T)\d{1,2}:\d\d.*$")
_DAY_AND_MONTH = r"^\s*(\d{1,2})[-/.](\d{1,2})[-/.]\d"
_TIMES = [
    "%H:%M:%S",
    "%H:%M",
    "%I:%M:%S %p",
    "%I:%M %p",
    "%H:%M:%S.%f",
    "%H:%M:%S %z",
    "%H:%M:%S %Z",
    "%I:%M%p",
]
_UNMISTAKABLE = [
    *["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m", "%Y/%m", "%m/%Y"],
    *(
        form.replace("%b", month)
        for month in ("%b", "%B")
        for form in (
            "%d %b %Y",
            "%d-%b-%Y",
            "%d-%b-%y",
            "%d %b %y",
            "%b %d, %Y",
            "%b %d %Y",
            "%d. %b %Y",
            "%b %Y",
            "%b-%y",
            "%b.%y",
        )
    ),
    *["%A, %B %d, %Y", "%A, %d %B %Y", "%a, %d %b %Y"],
]


def looks_like_date(text: str) -> bool:
    return len(text) < 50 and bool(_DATE_LIKE.match(text))


def are_dates(texts: list[str]) -> bool:
    """Whether three in four are. Bands of age, like 18-29, only look it."""
    if 2 * sum(map(looks_like_date, texts)) <= len(texts):
        return False
    return any(4 * find_formats(texts, order)[1] >= 3 * len(texts) for order in ("dmy", "mdy"))


def orders_shown(cells: pl.Series) -> set[DateOrder] | None:
    """Which of day and month come first, going by numbers past 12. None if the order changes nothing."""
    parts = cells.str.extract_groups(_DAY_AND_MONTH).struct.unnest().cast(pl.Int8).drop_nulls()
    first, second = parts.to_series(0), parts.to_series(1)
    if (first == second).all():
        return None
    shown: dict[DateOrder, bool] = {"dmy": (first > 12).any(), "mdy": (second > 12).any()}
    orders = {order for order, seen in shown.items() if seen}
    # No country that writes dates with dots puts the month first.
    return {"dmy"} if not orders and cells.str.contains(r"^\s*\d+\.\d+\.").any() else orders


def find_formats(texts: list[str], order: DateOrder) -> tuple[list[str], int]:
    """The formats besides ISO 8601 that the texts use, and how many of the texts are dates."""
    first, second = ("%d", "%m") if order == "dmy" else ("%m", "%d")
    days = [f"{first}{mark}{second}{mark}{year}" for year in ("%Y", "%y") for mark in "/.-"] + _UNMISTAKABLE
    formats: list[str] = []
    n_dates = 0
    for text in filter(looks_like_date, texts):
        if not any(in_format(text, form) for form in [None, *formats]):
            time = _TIME.search(text)
            day = next(
                (form for form in days if in_format(text[: time.start()] if time else text, form)), None
            )
            forms = [f"{day}{time[1]}{clock}" for clock in _TIMES] if time and day else [day]
            form = next((form for form in forms if form and in_format(text, form)), None)
            if form is None:
                continue
            formats.append(form)
        n_dates += 1
    return formats, n_dates
