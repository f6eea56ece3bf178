"""From an uploaded file to a table. The content decides the format, as names are often wrong."""

import re
from dataclasses import dataclass

import charset_normalizer

from clusterwise.errors import InputError
from clusterwise.intake.archives import unpack
from clusterwise.intake.delimited import read_delimited
from clusterwise.intake.describe import describe
from clusterwise.intake.native import native_format, read_native
from clusterwise.intake.options import Declared, ReadLimits, ReadOptions, Source, TableOptions
from clusterwise.intake.preview import Preview, preview
from clusterwise.intake.records import read_json
from clusterwise.table.table import Table

FORMATS = "Send CSV, TSV, Excel, SPSS .sav, Stata .dta, Parquet, JSON or JSON Lines, zipped or not."

# Given every code page to choose from, the library takes UTF-8 tables of numbers with € or − for Japanese.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_32", "cp1252"]
_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*([{\[\]]|$))')
_FENCE = re.compile(r"\s*```\w*[\r\n]+")
_NO_TABLE = re.compile(
    r"\s*(%PDF|<!doctype|<html|<\?xml|<table|\{\\rtf)|(?:[^\x00-\x08]*[\x00-\x08]){20}", re.IGNORECASE
)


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


def typed(source: Source, options: ReadOptions) -> Upload:
    given = TableOptions(**options.model_dump(include=set(TableOptions.model_fields)))
    declared = source.declared.model_copy(update={"table": given, "notes": source.notes})
    description = describe(source.cells, declared)
    table = Table(source.cells, description.columns, questions=description.questions)
    for field, name in (("id", options.id), ("time", options.time)):
        if name and table.n_rows:
            table.column(name, field)
    return Upload(table, declared, preview(table, description))


def read_source(content: bytes, filename: str, options: ReadOptions, limits: ReadLimits) -> Source:
    limits.check_bytes(len(content))
    content, filename, options = unpack(content, filename, options, limits)
    if native := native_format(content):
        source = read_native(native, content, options, limits)
    else:
        source = _read_text(content, filename, options, limits)
    limits.check_shape(*source.cells.shape)
    return source


def _read_text(content: bytes, filename: str, options: ReadOptions, limits: ReadLimits) -> Source:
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
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else _ENCODINGS,
        preemptive_behaviour=False,
        threshold=100 if encoding else 0.2,
    ).best()
    if match is None:
        cause = f"is not {encoding!r} text" if encoding else "is not Unicode or Western European text"
        raise InputError(
            f"The file {cause}. If it is text, name its `encoding`, such as cp1251. {FORMATS}", "encoding"
        )
    note = f"Read the text as {match.encoding}. If letters look wrong, give `encoding`."
    return str(match), [] if encoding or match.encoding.startswith(("utf", "ascii")) else [note]
