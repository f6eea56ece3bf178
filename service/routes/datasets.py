"""Uploading, previewing, correcting and deleting datasets."""

from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError, field_validator
from sqlalchemy.exc import DBAPIError

from clusterwise.errors import Mend
from clusterwise.intake.corrections import Correction, corrected
from clusterwise.intake.options import CellOptions, ColumnOptions, Declared, ReadLimits, ReadOptions
from clusterwise.intake.preview import Preview
from clusterwise.intake.snapshot import preview_of
from clusterwise.settings import settings
from clusterwise.store import datasets
from clusterwise.store.database import database
from clusterwise.store.records import Stored
from service.http.access import Access
from service.http.proxies import public_path
from service.http.routing import Caller, Cursor, Idempotency, Limit, Once, Page, SearchWords, api_router
from service.http.uploads import Spool, spooled
from service.isolated.isolation import isolated
from service.isolated.reading import read_upload

router = api_router("datasets")

Version = Annotated[int | None, Query(ge=1, lt=2**31, description="By default, the latest.")]

_FILE = {"type": "string", "format": "binary"}
_UPLOAD_BODIES = {
    "multipart/form-data": {
        "schema": {"type": "object", "properties": {"file": _FILE}, "required": ["file"]}
    },
    "application/octet-stream": {"schema": _FILE},
    "application/json": {
        "schema": {
            "type": "object",
            "properties": {"rows": {"type": "array", "items": {"type": "object"}}},
            "required": ["rows"],
        }
    },
}


class UploadOptions(ReadOptions):
    filename: str | None = Field(None, max_length=500)
    """Of a raw body."""
    name: str | None = Field(None, max_length=200)
    """By default, the file's name."""

    @field_validator("missing_values", "valid_values", mode="before")
    @classmethod
    def _comma_separated(cls, values: Any) -> Any:
        return ",".join(values) if isinstance(values, list) else values


class DatasetSummary(Stored):
    id: str
    name: str | None
    version: int
    n_rows: int
    created_at: datetime
    updated_at: datetime


class Dataset(Preview, DatasetSummary):
    layout: str
    """`plain`, `qualtrics` or `surveymonkey`."""
    sheet: str | None
    sheets: list[str]
    """Those of a workbook, of which `sheet` was read. The file is not kept, so send it again to read another."""
    options: CellOptions
    """What has been said of all its cells, at its upload or by PATCH."""
    column_options: dict[str, ColumnOptions]
    """What has been said of single columns."""


def read_limits() -> ReadLimits:
    given = settings()
    return ReadLimits(
        given.max_upload_bytes,
        given.max_rows,
        given.max_columns,
        given.max_json_depth,
        given.max_job_memory_bytes,
    )


def _shown(dataset_id: str, version: int | None = None) -> Dataset:
    with database().read() as connection:
        row = datasets.get(connection, dataset_id)
        version = version or row.version
        text, kept = datasets.declarations(connection, dataset_id, version)
        snapshot = None if kept else datasets.snapshot(connection, dataset_id, version)
    if snapshot:
        kept = isolated(preview_of, snapshot)
        with suppress(DBAPIError), database().write() as connection:  # a full disk must not stop a read
            if datasets.lock(connection, dataset_id).version == version:
                datasets.keep_preview(connection, dataset_id, version, kept)
    declared, preview = Declared.model_validate_json(text), Preview.model_validate_json(kept or "")
    n_rows = sum(column.n_valid + column.n_missing for column in preview.columns[:1])
    fields = {
        **row._mapping,
        **dict(preview),
        "version": version,
        "n_rows": n_rows,
        "layout": declared.layout,
        "sheet": declared.sheet,
        "sheets": declared.sheets,
        "options": declared.table.model_dump(include=set(CellOptions.model_fields)),
        "column_options": declared.columns,
    }
    # A preview that an earlier release stored has only notes.
    plain = declared.notes + ([] if preview.remarks else preview.notes)
    remarks = [Mend(note, []) for note in plain] + preview.remarks
    return Dataset(**fields | {"notes": declared.notes + preview.notes, "remarks": remarks})


def _create(spool: Spool, query: UploadOptions, workspace_id: str, once: Idempotency) -> Dataset:
    try:
        options = (
            UploadOptions.model_validate(spool.fields | query.model_dump(exclude_none=True))
            if spool.fields
            else query
        )
    except ValidationError as error:
        raise RequestValidationError([{**e, "loc": ("form", *e["loc"])} for e in error.errors()]) from None
    given = ReadOptions(**options.model_dump(exclude={"filename", "name"}))
    first, n_rows, decoded_bytes = isolated(
        read_upload, options.filename, given, read_limits(), file=spool.file
    )
    fingerprint = spool.digest() + options.model_dump_json().encode() if once.digest else b""
    name = options.name or options.filename
    with database().write() as connection:
        create = partial(datasets.create, connection, workspace_id, name, first, n_rows, decoded_bytes)
        dataset_id = once(connection, fingerprint, create)
    return _shown(dataset_id, 1)


@router.post("/datasets", status_code=201, openapi_extra={"requestBody": {"content": _UPLOAD_BODIES}})
@Access(upload=True)
async def upload_dataset(
    request: Request,
    options: Annotated[UploadOptions, Query()],
    caller: Caller,
    once: Once,
    response: Response,
) -> Dataset:
    """Takes a multipart `file`, a raw body or JSON records; with no body, the dataset starts empty.

    The answer is the preview: check its `notes`, and correct what was misjudged with PATCH.
    """
    async with spooled(request) as spool:
        dataset = await run_in_threadpool(_create, spool, options, caller.workspace_id, once)
    response.headers["Location"] = public_path(request, f"/v1/datasets/{dataset.id}")
    return dataset


@router.get("/datasets")
def list_datasets(
    caller: Caller, limit: Limit = 50, cursor: Cursor = None, search: SearchWords = None
) -> Page[DatasetSummary]:
    with database().read() as connection:
        rows, following = datasets.listing(connection, caller.workspace_id, limit, cursor, search)
    return Page(items=[DatasetSummary.model_validate(row) for row in rows], next_cursor=following)


@router.get("/datasets/{dataset_id}")
def get_dataset(dataset_id: str, version: Version = None) -> Dataset:
    return _shown(dataset_id, version)


@router.patch("/datasets/{dataset_id}")
def correct_dataset(dataset_id: str, correction: Correction) -> Dataset:
    """Correct types, roles, level order or missing codes. This makes a new version; jobs keep theirs.

    A new name alone makes no version.
    """
    if correction.model_fields_set == {"name"}:
        with database().write() as connection:
            datasets.update(connection, dataset_id, name=correction.name)
        return _shown(dataset_id)
    with database().read() as connection:
        basis = datasets.snapshot(connection, dataset_id)
    declared, preview = isolated(corrected, basis, correction, read_limits())
    with database().write() as connection:
        version = datasets.correct(connection, dataset_id, basis, declared, preview)
        if "name" in correction.model_fields_set:
            datasets.update(connection, dataset_id, name=correction.name)
    return _shown(dataset_id, version)


@router.delete("/datasets/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str) -> None:
    """Delete the dataset with all that was derived from it: jobs, results, models and publishable keys."""
    with database().erasing() as connection:
        datasets.delete(connection, dataset_id)
