"""From an uploaded file to a table. The content decides the format, as names are often wrong."""

import re
from dataclasses import dataclass

import chardet
import polars as pl

from clusterwise.errors import InputError
from clusterwise.intake.archives import unpack
from clusterwise.intake.delimited import read_delimited
from clusterwise.intake.describe import describe
from clusterwise.intake.foreign import FORMATS, refuse_foreign
from clusterwise.intake.native import native_format, read_native
from clusterwise.intake.options import Declared, RawTable, ReadLimits, ReadOptions, TableOptions
from clusterwise.intake.preview import Preview, preview
from clusterwise.intake.records import read_json
from clusterwise.table.table import Table

_ENCODINGS = [
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-32",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
]
_ENCODINGS += ["cp932", "gb18030", "cp949"]
# The library judges by the letters, which a table's numbers would drown.
_WITHOUT_NUMBERS = bytes.maketrans(b"0123456789;,.\t\r\n", b" " * 16)
# With only a £ or a name to go on, the likeliest code page should win.
_HEAD_START = {"cp1252": 0.03}
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*([{\[\]]|$))')
_FENCE = re.compile(r"\s*```\w*[\r\n]+")
_NO_TABLE = re.compile(r"\s*(<\?xml)|(?:[^\x00-\x08]*[\x00-\x08]){20}", re.IGNORECASE)


@dataclass(frozen=True)
class Upload:
    table: Table
    declared: Declared
    preview: Preview

    @property
    def notes(self) -> list[str]:
        return [*self.declared.notes, *self.preview.notes]


def read_table(
    content: bytes,
    filename: str | None = None,
    options: ReadOptions | None = None,
    limits: ReadLimits | None = None,
) -> Upload:
    options = options or ReadOptions()
    return typed(read_source(content, filename or "", options, limits or ReadLimits()), options)


def typed(source: RawTable, options: ReadOptions) -> Upload:
    given = TableOptions(**options.model_dump(include=set(TableOptions.model_fields)))
    declared = source.declared.model_copy(update={"table": given, "notes": source.notes})
    table, shown = described(source.cells, declared)
    given.require_columns(table)
    return Upload(table, declared, shown)


def described(
    cells: pl.DataFrame, declared: Declared, row_numbers: pl.Series | None = None
) -> tuple[Table, Preview]:
    description = describe(cells, declared)
    table = Table(cells, description.columns, row_numbers, description.questions)
    return table, preview(table, description)


def read_source(content: bytes, filename: str, options: ReadOptions, limits: ReadLimits) -> RawTable:
    limits.check_bytes(len(content))
    content, filename, options = unpack(content, filename, options, limits)
    refuse_foreign(content)
    if native := native_format(content):
        source = read_native(native, content, options, limits)
    else:
        source = _read_text(content, filename, options, limits)
    limits.check_shape(*source.cells.shape)
    return source


def _read_text(content: bytes, filename: str, options: ReadOptions, limits: ReadLimits) -> RawTable:
    text, notes = _decode(content, options.encoding)
    if fence := _FENCE.match(text):
        text = text[fence.end() :].rstrip().removesuffix("```")
    if not text or text.isspace():
        raise InputError("The file is empty.")
    if _JSON.match(text[:4096]) or filename.lower().endswith((".json", ".jsonl", ".ndjson")):
        source = read_json(text, limits)
    elif _NO_TABLE.match(text[:4096]):
        raise InputError(f"The file is not a table in a format that can be read. {FORMATS}")
    else:
        source = read_delimited(text, options, limits)
    source.notes[:0] = notes
    return source


def _decode(content: bytes, encoding: str | None) -> tuple[str, list[str]]:
    name = encoding or _likeliest_encoding(content)
    try:
        text = content.decode(name)
    except (UnicodeError, LookupError):
        cause = f"is not {encoding!r} text" if encoding else "is not text in a usual encoding"
        raise InputError(
            f"The file {cause}. If it is text, name its `encoding`, such as cp1257. {FORMATS}", "encoding"
        ) from None
    note = f"Read the text as {name}. If letters look wrong, give `encoding`."
    return text.removeprefix("\ufeff"), [] if encoding or name.startswith("utf") else [note]


def _likeliest_encoding(content: bytes) -> str:
    guesses = chardet.detect_all(
        content.translate(_WITHOUT_NUMBERS),
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        include_encodings=[*_ENCODINGS, "ascii"],
        compat_names=False,
    )
    best = max(guesses, key=lambda guess: guess["confidence"] + _HEAD_START.get(guess["encoding"] or "", 0))
    return (best["encoding"] or "ascii").replace("ascii", "utf-8")
