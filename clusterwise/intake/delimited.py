"""CSV, TSV and their kin."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import polars as pl

from clusterwise.errors import InputError
from clusterwise.intake.headers import HEAD_ROWS, TextRows, find_header
from clusterwise.intake.options import RawTable, ReadLimits, ReadOptions
from clusterwise.intake.sheets import finish

_SEPARATORS = "\t;|,"
_HEAD_CHARACTERS = 2**22
_HINT = re.compile(r'"?sep=([\t -~])"?[,;\t]*\n', re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"\s*(-?\d*(,\d+)?|NA)\s*")

csv.field_size_limit(2**27)


def read_delimited(text: str, options: ReadOptions, limits: ReadLimits) -> RawTable:
    text = text.lstrip("\ufeff").rstrip("\x1a")
    if "\x00" in text:  # many times quicker than a `replace` that finds nothing
        text = text.replace("\x00", "")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    separator = "\t" if options.separator == "tab" else options.separator
    if hint := _HINT.match(text):
        separator, text = separator or hint[1], text[hint.end() :]
    separator = separator or _find_separator(text[:_HEAD_CHARACTERS])
    n_lines = text.count("\n")
    if separator == " " or not _quotes_are_regular(text, separator):
        text = _with_regular_quotes(text, separator)

    head, ends = _head(text, separator, HEAD_ROWS + (options.header_row or 0))
    limits.check_shape(0, max(map(len, head), default=0))
    header = find_header(head, options.header_row)
    width = len(header.names)
    limits.check_shape(min(n_lines - header.first_row, limits.max_rows), max(width, *map(len, head)))

    first_line = ends[header.first_row - 1] if header.first_row else 0
    room = max(width, *map(len, head[header.first_row :]), 0)
    content = text.encode()
    body = _parse(content, separator, first_line, room, limits.max_rows + HEAD_ROWS, cut=False)
    if body is None or any((body[name].str.strip_chars() != "").any() for name in body.columns[width:]):
        _refuse_long_rows(text, separator, first_line, width)
        body = _parse(content, separator, first_line, width, limits.max_rows + HEAD_ROWS, cut=True)
    if body is None:
        raise InputError("The file cannot be read as CSV. Check its quotes, or give `separator`.")
    limits.check_shape(body.height - HEAD_ROWS + 1, width)

    source = finish(pl.DataFrame(body.get_columns()[:width]), header)
    source.declared.dots_may_group = separator != ","
    n_named = header.n_named
    short = [end for row, end in zip(head, ends, strict=True) if end > first_line and 1 < len(row) < n_named]
    if short:
        source.notes.append(
            f"Line {short[0]} has fewer cells than the header; its last columns count as empty."
        )
    return source


def _reader(text: str, separator: str, strict: bool = False) -> Any:
    return csv.reader(_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _lines(text: str) -> Iterator[str]:
    return (line[0] for line in re.finditer(r"[^\n]*\n|[^\n]+", text))


def _head(text: str, separator: str, n_rows: int = HEAD_ROWS) -> tuple[TextRows, list[int]]:
    """The first rows, and the line on which each ends."""
    reader = _reader(text, separator)
    rows = [(row, reader.line_num) for row in itertools.islice(reader, n_rows)]
    return [row for row, _ in rows], [end for _, end in rows]


def _find_separator(text: str) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def evenness(separator: str) -> float:
        widths = [len(row) for row in _head(text, separator)[0] if row] if separator in text else []
        cut = Counter(width for width in widths if width > 1)
        return (cut.total() + max(cut.values())) / (2 * len(widths)) if cut else 0

    header, *lines = [line for line in itertools.islice(_lines(text), HEAD_ROWS) if line.strip()] or [""]
    if lines and "," not in header and all(map(_DECIMAL_COMMA.fullmatch, lines)):
        return ";"
    scores = {separator: evenness(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] > 0.3:
        return best
    spaced = [len(line.split()) for line in lines]
    has_numbers = any(re.search(r"(^| )-?[\d.]+\s", line) for line in lines)
    if (
        (has_numbers or '" "' in header)
        and evenness(" ") > 0.7
        and min(spaced, default=0) > 1
        and " " in header
    ):
        return " "
    return best if scores[best] and best in header else ","


def _quotes_are_regular(text: str, separator: str) -> bool:
    """Whether quotes stand only around whole cells, which is what Polars reads."""
    if '"' not in text:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = f'(?:"(?:[^"]|"")*"|[^"{mark}\\n]*)'
    return bool(pl.Series([text]).str.contains(f"\\A{cell}(?:[{mark}\\n]{cell})*\\z")[0])


def _with_regular_quotes(text: str, separator: str) -> str:
    """Read as spreadsheets do: a quote inside a cell is text, and spaces may stand before one."""
    lines = [line.strip(" \n") + "\n" if separator == " " else line for line in _lines(text)]
    reader = csv.reader([*lines, "\n", "\n"], delimiter=separator, skipinitialspace=True)
    out = io.StringIO()
    writer, start = csv.writer(out, delimiter=separator, lineterminator="\n"), 0
    for row in reader:
        if reader.line_num > start + 1:
            try:
                list(_reader("".join(lines[start : reader.line_num]), separator, strict=True))
            except csv.Error:
                raise InputError(
                    f"A quote on line {start + 1} is never closed, so the rows after it would become one cell. "
                    'Close it, or write a quote inside a cell as "".'
                ) from None
        writer.writerow(row)
        start = reader.line_num
    return out.getvalue()


def _parse(
    content: bytes, separator: str, skip_lines: int, width: int, max_rows: int, cut: bool
) -> pl.DataFrame | None:
    """None if a row has more cells than `width`, unless they may be `cut`."""
    try:
        return pl.read_csv(
            content,
            has_header=False,
            separator=separator,
            skip_lines=skip_lines,
            schema={f"column_{place + 1}": pl.String for place in range(width)},
            n_rows=max_rows,
            missing_columns="insert",
            extra_columns="ignore" if cut else "raise",
            truncate_ragged_lines=cut,
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None


def _refuse_long_rows(text: str, separator: str, first_line: int, width: int) -> None:
    reader = _reader(text, separator)
    for row in reader:
        if reader.line_num > first_line and "".join(row[width:]).strip():
            raise InputError(
                f"Line {reader.line_num} has {len(row)} cells, but the header has {width}. Put quotes around cells "
                f"that hold {separator!r}, or give `separator` or `header_row` if those were misjudged."
            )
