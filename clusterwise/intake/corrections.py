"""Changes to how a dataset is read."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import polars as pl
from pydantic import BeforeValidator, Field

from clusterwise.errors import InputError, Mend, MendAction
from clusterwise.intake.options import ColumnOptions, Declared, QuestionOptions, ReadLimits, TableOptions
from clusterwise.intake.preview import Preview
from clusterwise.intake.read import Upload, described
from clusterwise.intake.snapshot import Snapshot
from clusterwise.table.cells import spelled
from clusterwise.table.table import Column, Table

_MAX_WRITTEN_OFF = 3


def _by_name(columns: Any) -> Any:
    """Columns may also come as the preview lists them."""
    if isinstance(columns, list) and all(
        isinstance(c, dict) and isinstance(c.get("name"), str) for c in columns
    ):
        return {
            c["name"]: {option: value for option, value in c.items() if option != "name"} for c in columns
        }
    return columns


class Correction(TableOptions):
    """What is left out stays as it is; null goes back to what was detected."""

    name: str | None = Field(None, max_length=200)
    columns: Annotated[dict[str, ColumnOptions], BeforeValidator(_by_name)] = {}
    """By the name of a column, or of a question for all of its columns."""
    questions: Annotated[dict[str, QuestionOptions | None], BeforeValidator(_by_name)] = {}


def corrected(snapshot: Snapshot, correction: Correction, limits: ReadLimits) -> tuple[str, str]:
    """The new declarations and their preview, as JSON."""

    def reread(declared: Declared) -> tuple[Table, Preview]:
        return dataclasses.replace(snapshot, declared=declared.model_dump_json()).described()

    upload = _correct(
        snapshot.table(), Declared.model_validate_json(snapshot.declared), correction, reread, limits
    )
    return upload.declared.model_dump_json(), upload.preview.model_dump_json()


def corrected_upload(upload: Upload, correction: Correction) -> Upload:
    """The same for a table that is not stored."""
    cells = upload.table.given
    return _correct(upload.table, upload.declared, correction, partial(described, cells), ReadLimits())


def _correct(
    before: Table,
    declared: Declared,
    correction: Correction,
    reread: Callable[[Declared], tuple[Table, Preview]],
    limits: ReadLimits,
) -> Upload:
    declared = _with_questions(declared, correction, before)
    if correction.questions:
        before = reread(declared)[0]
        _check_questions(before, declared)
    correction = correction.model_copy(update={"columns": _by_column(correction.columns, before)})
    if before.n_rows:
        for name in correction.columns:
            before.column(name, "columns")
    correction.require_columns(before)
    limits.check_shape(0, len({*before.given.columns, *correction.columns}))
    merged = _merged(declared, correction)
    table, preview = reread(merged)
    for name, options in correction.columns.items():
        column = table.column(name)
        if (options.levels or options.type) and column.type in ("number", "ordinal", "datetime"):
            unread = table.cells[name].filter(column.values(table.cells[name]).is_null()).unique().sort()
            if not unread.is_empty():
                left = ", ".join(map(str, unread.head(10)))[:400]
                advice = f"Add what is left over ({left}) to its `levels` or `missing_values`."
                cause = column.complaint(unread[0])
                raise InputError(
                    f"{cause} {advice}", f"columns.{name}", _left_over(cause, column, options, unread)
                )
    return Upload(table, merged, preview)


def _left_over(cause: str, column: Column, options: ColumnOptions, unread: pl.Series) -> Mend:
    """A few cells can be written off. To do that with many would hide that the correction is wrong."""
    if len(unread) > _MAX_WRITTEN_OFF:
        return Mend(cause, [])
    cells = [spelled(cell) for cell in unread]
    patch = options.model_dump(exclude_unset=True) | {"missing_values": column.missing_values + cells}
    label = f"Treat {', '.join(repr(cell[:40]) for cell in cells)} as no answer"
    return Mend(cause, [MendAction(label, "dataset", {"columns": {column.name: patch}})])


def _with_questions(declared: Declared, correction: Correction, table: Table) -> Declared:
    questions, shown = dict(declared.questions), {question.name: question for question in table.questions}
    regrouped = set()
    for name, options in correction.questions.items():
        old = shown.get(name)
        regrouped.update(old.sources if old else [])
        if options is None:
            questions.pop(name, None)
            continue
        field, is_undone = f"questions.{name}", "columns" in options.model_fields_set and not options.columns
        if old is None and not options.columns:
            raise InputError(f"There is no question {name!r}. To make it, list its `columns`.", field)
        is_kept = old is not None and options.columns in ([], old.columns)
        columns = old.sources if old and is_kept else options.columns
        if columns != [name]:
            columns = list(
                dict.fromkeys(table.column(column, field).name for column in table.expand(columns))
            )
            if (
                name in table.cells
                or len(columns) < 2
                or not all(column in table.given for column in columns)
            ):
                raise InputError(
                    "A question needs two or more of the file's columns, and a name that no column has.",
                    field,
                )
        elif name not in table.given:
            table.column(name, field)
        kind = options.kind or (old.kind if old else "multiple" if columns == [name] else "battery")
        label = options.label if "label" in options.model_fields_set else old and old.label
        # A column is in one question at most.
        rest = {n: [c for c in q.columns if c not in columns] for n, q in questions.items()}
        questions = {
            n: q.model_copy(update={"columns": rest[n]})
            for n, q in questions.items()
            if len(rest[n]) > 1 or rest[n] == [n]
        }
        questions[name] = QuestionOptions(label=label, kind=None if is_undone else kind, columns=columns)
        regrouped.update(columns)
    settled = {name: reading for name, reading in declared.settled.items() if name not in regrouped}
    return declared.model_copy(update={"questions": questions, "settled": settled})


def _check_questions(table: Table, declared: Declared) -> None:
    found = {question.name for question in table.questions}
    for name, question in declared.questions.items():
        if question.kind and name not in found:
            raise InputError(
                f"The cells of {name!r} list no choices, as `Bus; Train` does.", f"questions.{name}"
            )


def _by_column(given: dict[str, ColumnOptions], table: Table) -> dict[str, ColumnOptions]:
    """What is said of a question holds for its columns, and so does the order that one unordered item is given."""
    columns: dict[str, ColumnOptions] = {}
    for question in table.questions:
        is_unordered = question.kind == "battery" and table.column(question.columns[0]).type == "category"
        ordered = (given[name] for name in question.columns if name in given and given[name].levels)
        if question.name in given and question.choices is None:
            columns |= dict.fromkeys(question.columns, given[question.name])
        elif is_unordered and (options := next(ordered, None)):
            shared = options.model_dump(
                include={"levels", "codes", "type", "missing_values"}, exclude_unset=True
            )
            columns |= dict.fromkeys(question.columns, ColumnOptions(**shared))
    questions = {question.name for question in table.questions if question.choices is None}
    for name, options in given.items():
        if name not in questions:
            own = options.model_dump(exclude_unset=True)
            columns[name] = columns[name].model_copy(update=own) if name in columns else options
    return columns


def _merged(declared: Declared, correction: Correction) -> Declared:
    given = correction.model_dump(exclude_unset=True, include=set(TableOptions.model_fields))
    table, columns = declared.table.model_dump() | given, dict(declared.columns)
    for name, options in correction.columns.items():
        changes = options.model_dump(exclude_unset=True)
        if "levels" in changes:
            changes = {"codes": None, "type": None} | changes
        elif options.type in ("number", "text", "datetime"):
            changes = {"codes": None, "levels": None} | changes
        columns[name] = columns.get(name, ColumnOptions()).model_copy(update=changes)
        if options.role == "id":
            table["id"] = name
        elif options.role and table["id"] == name:
            table["id"] = None
        if options.role in ("id", "answer") and table["time"] == name:
            table["time"] = None
    if table["id"] and table["id"] == table["time"]:
        raise InputError("One column cannot be both the id and the time.", "time")
    # Words that were declared missing must be free to come back.
    reread = {"missing_values", "valid_values", "decimal"} & given.keys()
    settled = {
        name: reading.model_copy(update={"missing_values": [], "decimal": "."}) if reread else reading
        for name, reading in declared.settled.items()
        if name not in correction.columns
    }
    return declared.model_copy(
        update={"table": TableOptions(**table), "columns": columns, "settled": settled}
    )
