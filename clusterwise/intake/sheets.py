"""The rows under a header: named, and without what is not data."""

import re
from collections import Counter
from functools import lru_cache

import polars as pl

from clusterwise.intake.headers import Header
from clusterwise.intake.options import FileFacts, RawTable
from clusterwise.table.cells import spelled

_TOTAL = re.compile(r"((grand |sub)?totals?|sum|summe|gesamt|mean|average):?", re.IGNORECASE)
_FOOT_ROWS = 10


@lru_cache(maxsize=10_000)
def column_name(text: str) -> str:
    """Polars takes `*` and `^...$` for patterns, so those get an underscore."""
    name = spelled(text.replace("\x00", ""))
    return name + "_" if name == "*" or (name.startswith("^") and name.endswith("$")) else name


def distinct_names(names: list[str]) -> list[str]:
    """An empty name becomes `column_3`; the second `age` becomes `age_2`."""
    names = [column_name(name) for name in names]
    taken, seen, distinct = set(names), Counter[str](), []
    for place, given in enumerate(names):
        stem = name = given or f"column_{place + 1}"
        if seen[stem] or (not given and name in taken):
            seen[stem] = max(seen[stem], 1)
            while name in taken:
                seen[stem] += 1
                name = f"{stem}_{seen[stem]}"
        seen[stem] = max(seen[stem], 1)
        taken.add(name)
        distinct.append(name)
    return distinct


def finish(body: pl.DataFrame, header: Header) -> RawTable:
    notes = list(header.notes)
    body = _without_repeated_headers(body, header.cells, notes)
    body = _without_repeated_questions(body, header, notes)
    body = _without_empty_rows_and_foot(body, notes)

    kept = [
        place for place, name in enumerate(header.names) if name or not _empty(body.to_series(place)).all()
    ]
    given = [header.names[place] for place in kept]
    names = distinct_names(given)
    cells = pl.DataFrame([body.to_series(place).alias(name) for place, name in zip(kept, names, strict=True)])
    if repeats := [name for name, old in zip(names, given, strict=True) if old and old != name]:
        notes.append(f"Repeated column names were numbered: {', '.join(repeats[:10])}.")

    if header.facts:
        header.declared.facts = {name: header.facts[place] for place, name in zip(kept, names, strict=True)}
    elif any(given) and given[0] in ("", "Unnamed: 0") and cells.to_series().n_unique() == cells.height:
        header.declared.facts = {names[0]: FileFacts(label="Row names", role="metadata")}
    return RawTable(cells, header.declared, notes)


def _empty(cells: pl.Series) -> pl.Series:
    return (cells.str.strip_chars() == "").fill_null(True) if cells.dtype == pl.String else cells.is_null()


def _empty_rows(body: pl.DataFrame) -> pl.Series:
    """Their indices. Each column only looks at the rows that are still in question."""
    rows = pl.int_range(body.height, eager=True, dtype=pl.UInt32)
    for cells in body:
        if rows.is_empty():
            break
        rows = rows.filter(_empty(cells if len(rows) == body.height else cells.gather(rows)))
    return rows


def _without_repeated_headers(body: pl.DataFrame, header: list[str], notes: list[str]) -> pl.DataFrame:
    """Files that were joined end to end repeat their header."""
    words = [place for place, name in enumerate(header[: body.width]) if re.search(r"[^\W\d]", name)]
    if len(words) < 2 or body.height < 2 or any(body.to_series(place).dtype != pl.String for place in words):
        return body
    repeats = pl.repeat(True, body.height, eager=True)
    for place in words:
        repeats &= body.to_series(place).eq_missing(header[place])
        if not repeats.any():
            return body
    # Under tick boxes named after their option, a row of ticks spells the header too.
    rest = body.filter(~repeats)
    if all((rest.to_series(place) == header[place]).any() for place in words):
        return body
    notes.append(f"Left out {repeats.sum()} rows that repeat the header.")
    return rest


def _without_repeated_questions(body: pl.DataFrame, header: Header, notes: list[str]) -> pl.DataFrame:
    """Where versions of a questionnaire were joined, each brings its own row of wording."""
    asked = {
        place: facts.label for place, facts in enumerate(header.facts) if (facts.label or "").endswith("?")
    }
    places = [place for place in asked if place < body.width and body.to_series(place).dtype == pl.String][
        :10
    ]
    if len(places) < 3:
        return body
    repeats = (
        pl.DataFrame([body.to_series(place).eq_missing(asked[place]) for place in places]).sum_horizontal()
        >= 3
    )
    if repeats.any():
        notes.append(f"Left out {repeats.sum()} rows that repeat the questions.")
    return body.filter(~repeats) if repeats.any() else body


def _without_empty_rows_and_foot(body: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    empty = _empty_rows(body)
    if not empty.is_empty():
        body = body.with_row_index("row").filter(~pl.col("row").is_in(empty.implode())).drop("row")
    for _ in range(_FOOT_ROWS):
        if not (remark := _last_row_remark(body)):
            break
        notes.append(f"Left out the row {remark[:60]!r} at the foot of the table, as it is no respondent.")
        body = body.head(-1)
    return body


def _last_row_remark(body: pl.DataFrame) -> str | None:
    """The first words of a closing total or footnote."""
    if body.height < 3 or body.width < 2:
        return None
    filled = [(place, text) for place, cell in enumerate(body.row(-1)) if (text := spelled(cell))]
    if not filled or body.to_series(filled[0][0]).dtype != pl.String:
        return None
    place, text = filled[0]
    above = body.to_series(place).head(max(2, body.height - _FOOT_ROWS)).str.strip_chars()
    if _TOTAL.fullmatch(text):
        is_level = (body.to_series(place).str.strip_chars() == text).sum() > 1
        is_word_among_few = above.str.contains(r"^\D+$").all() and above.is_duplicated().any()
        return None if is_level or (is_word_among_few and text.lower() in ("mean", "average")) else text
    is_prose = (
        len(filled) == 1
        and place == 0
        and (text.startswith("#") or " " in text)
        and re.search(r"[^\W\d]{3}", text)
    )
    return text if is_prose and not above.str.contains(r"^#|[^\W\d] | [^\W\d]").any() else None
