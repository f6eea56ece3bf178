"""Excel and OpenDocument workbooks."""

from datetime import datetime

import fastexcel
import polars as pl

from clusterwise.errors import InputError, Mend, MendAction
from clusterwise.intake.headers import HEAD_ROWS, find_header
from clusterwise.intake.options import RawTable, ReadLimits, ReadOptions
from clusterwise.intake.sheets import finish


def read_workbook(content: bytes, options: ReadOptions, limits: ReadLimits) -> RawTable:
    book = fastexcel.read_excel(content)
    sheet = _choose_sheet(book, options.sheet)
    limits.check_shape(sheet.height - HEAD_ROWS, sheet.width)
    texts = _with_all_digits(book, sheet)
    head = [[cell or "" for cell in row] for row in texts.head(HEAD_ROWS + (options.header_row or 0)).rows()]
    header = find_header(head, options.header_row)
    source = finish(texts.slice(header.first_row), header)
    if durations := [_seconds(cells) for cells in source.cells if _holds_durations(cells)]:
        source.cells = source.cells.with_columns(durations)
        source.notes.append(f"Read times as seconds in {', '.join(repr(cells.name) for cells in durations)}.")
    source.declared.sheet, source.declared.sheets = sheet.name, book.sheet_names
    if len(book.sheet_names) > 1 and options.sheet is None:
        others = ", ".join(name for name in book.sheet_names[:20] if name != sheet.name)
        source.notes.insert(
            0, f"Read the sheet {sheet.name!r}. The others: {others}. To read one, choose it as `sheet`."
        )
    return source


def _holds_durations(cells: pl.Series) -> bool:
    """A workbook keeps a length of time as a moment just after its calendar starts."""
    if (
        not str(cells.drop_nulls().first()).startswith(("1899-", "1900-"))
        and not cells.head(50).str.starts_with("1899-").any()
    ):
        return False
    dates = cells.filter(cells.str.contains(r"^\d{4}-"))
    return dates.str.contains(r"^(1899-12-3|1900-0[12]-)").all()


def _seconds(cells: pl.Series) -> pl.Series:
    moments = cells.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", strict=False, time_unit="ms")
    seconds = ((moments - datetime(1899, 12, 31)).dt.total_milliseconds() / 1000).cast(pl.String)
    return seconds.str.strip_suffix(".0").fill_null(cells)


def _with_all_digits(book: fastexcel.ExcelReader, sheet: fastexcel.ExcelSheet) -> pl.DataFrame:
    """The cells as text. fastexcel rounds to nine decimals on the way, so the numbers are read a second time."""
    numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    columns = []
    for texts, exact in zip(sheet.to_polars(), numbers, strict=True):
        rounded = (texts.cast(pl.Float64, strict=False) - exact).abs().is_between(0, 1e-8, closed="right")
        columns.append(exact.cast(pl.String).zip_with(rounded.fill_null(False), texts))
    return pl.DataFrame(columns)


def _load(book: fastexcel.ExcelReader, name: str) -> fastexcel.ExcelSheet:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")


def _choose_sheet(book: fastexcel.ExcelReader, wanted: str | None) -> fastexcel.ExcelSheet:
    """By default, the first visible sheet, unless it is a mere cover or code book beside a larger one."""
    names = book.sheet_names
    if wanted is not None:
        known = {str(place): name for place, name in enumerate(names, start=1)} | {
            n.casefold(): n for n in names
        }
        if wanted.casefold() not in known:
            choices = [MendAction(f"Read {name}", "upload", {"sheet": name}) for name in names[:20]]
            mend = Mend(f"There is no sheet {wanted!r}.", choices)
            raise InputError(f"{mend.cause} There are: {', '.join(names[:20])}.", "sheet", mend)
        return _load(book, known[wanted.casefold()])
    sheets = [_load(book, name) for name in names]
    sheets = [sheet for sheet in sheets if sheet.visible == "visible"] or sheets
    largest = max(sheet.height * sheet.width for sheet in sheets)
    return next(sheet for sheet in sheets if 3 * sheet.height * sheet.width >= largest)
