"""A table as one page of JSON, or whole as a file."""

import json
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import polars as pl
from fastapi import Depends, Query, Response

from clusterwise.errors import InputError
from clusterwise.report.export import MEDIA_TYPES, Format, table_file
from clusterwise.table.table import Table
from clusterwise.types import Record


class TablePage(Record):
    columns: list[str]
    rows: list[dict[str, Any]]
    n_rows: int
    """In the whole table, or with the ids asked for."""
    next_cursor: str | None


TABLE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"model": TablePage, "content": {media_type: {} for media_type in MEDIA_TYPES.values()}}
}


def download(content: bytes, name: str, format: Format) -> Response:
    disposition = f'attachment; filename="{name}.{format}"'
    return Response(content, media_type=MEDIA_TYPES[format], headers={"Content-Disposition": disposition})


@dataclass(frozen=True)
class TableView:
    format: Literal["json"] | Format
    limit: int
    start: int
    ids: list[str] | None = None

    def render(self, frame: pl.LazyFrame, table: Table | None = None, ids: pl.Series | None = None) -> bytes:
        """`table` is the dataset, whose labels an SPSS file keeps. `ids` stands in for the frame's column `id`."""
        if self.ids is not None:
            if ids is None and "id" not in frame.collect_schema():
                raise InputError("This table is not of respondents, so it has no ids to look up.", "id")
            frame = frame.filter((pl.col("id") if ids is None else pl.lit(ids)).is_in(self.ids))
        if self.format != "json":
            return table_file(frame.collect(), self.format, table)
        n_rows, end = frame.select(pl.len()).collect().item(), self.start + self.limit
        page = frame.slice(min(self.start, n_rows), self.limit).collect()
        head = {"columns": page.columns, "n_rows": n_rows, "next_cursor": str(end) if end < n_rows else None}
        return f'{json.dumps(head).removesuffix("}")}, "rows": {page.write_json()}}}'.encode()

    def response(self, content: bytes, name: str) -> Response:
        if self.format == "json":
            return Response(content, media_type="application/json")
        return download(content, name, self.format)


async def _view(
    format: Annotated[
        Literal["json", Format], Query(description="`json` is paged; a file holds the whole table.")
    ] = "json",
    limit: Annotated[int, Query(ge=1, le=10_000, description="The most rows on one page.")] = 1000,
    cursor: Annotated[
        str, Query(pattern=r"^[0-9]{1,12}$", description="`next_cursor` of the page before.")
    ] = "0",
    id: Annotated[
        list[str] | None,
        Query(max_length=1000, description="Only this respondent's rows. It can be repeated."),
    ] = None,
) -> TableView:
    return TableView(format, limit, int(cursor), None if id is None else [each.strip() for each in id])


RequestedView = Annotated[TableView, Depends(_view)]
Include = Annotated[Literal["all"] | None, Query(description="`all` adds the dataset's own columns.")]
