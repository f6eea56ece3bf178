"""A finished job's charts and report."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Query, Response
from sqlalchemy import Connection

from clusterwise.analyses.analysis import Result
from clusterwise.report.charts import ChartFormat, Group, Units, chart_file, chart_named, charts_for
from clusterwise.report.colours import palettes
from clusterwise.report.page import report_file
from clusterwise.report.subject import UNREAD_TABLES, Document, Subject
from clusterwise.store import jobs, models, results
from clusterwise.store.database import database
from clusterwise.types import Record, Stage
from service.http.access import Access
from service.http.routing import api_router
from service.isolated.drawing import drawn
from service.isolated.isolation import isolated

router = api_router("charts and report")

_MEDIA_TYPES = {"json": "application/json", "svg": "image/svg+xml", "png": "image/png"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}


class ChartEntry(Record):
    name: str
    group: Group
    title: str
    caption: str
    """How to read it."""
    has_units: bool
    """Whether `units` changes it."""


class Charts(Record):
    charts: list[ChartEntry]
    colours: dict[Stage, dict[str, str]]
    """Each cluster's colour in every chart, by its label."""


def _outline(connection: Connection, job_id: str) -> tuple[Result, list[str]]:
    result = Result.model_validate_json(results.document(connection, job_id))
    return result, results.table_names(connection, job_id)


def _stored(job_id: str) -> tuple[results.Packed, Document, Document | None]:
    """What a subject is made from, less the tables that no chart reads."""
    with database().read() as connection:
        job, (result, names) = jobs.get(connection, job_id), _outline(connection, job_id)
        tables = {
            name: results.table(connection, job_id, name) or b""
            for name in names
            if name not in UNREAD_TABLES
        }
        stages: list[Stage] = ["states", "trajectories"]
        fitted = {
            stage: models.get(connection, results.model_id(job_id, stage)).document
            for stage in stages
            if getattr(result, stage)
        }
        source = jobs.get(connection, job.source_id).spec if job.source_id else None
    return results.Packed(result.model_dump_json(), tables, fitted), job.spec, source


def _kept(job_id: str, name: str, draw: Callable[[Subject], bytes]) -> bytes:
    return results.rendering(job_id, name, lambda: isolated(drawn, draw, *_stored(job_id)))


@router.get("/jobs/{job_id}/charts")
@Access(link=True)
def list_charts(job_id: str) -> Charts:
    """The charts that suit this job."""
    with database().read() as connection:
        result, tables = _outline(connection, job_id)
    entries = [ChartEntry.model_validate(chart, from_attributes=True) for chart in charts_for(result, tables)]
    return Charts(charts=entries, colours=palettes(result))


@router.get(
    "/jobs/{job_id}/charts/{name}",
    response_class=Response,
    responses={200: {"content": {media_type: {} for media_type in _MEDIA_TYPES.values()}}},
)
@Access(link=True)
def get_chart(
    job_id: str,
    name: str,
    format: Annotated[ChartFormat, Query(description="`json` is a Vega-Lite spec with its data.")] = "json",
    units: Annotated[Units, Query(description="For `profiles` and `heatmap`.")] = "standardized",
) -> Response:
    with database().read() as connection:
        chart = chart_named(name, *_outline(connection, job_id))
    draw = partial(chart_file, name=name, format=format, units=units)
    content = _kept(job_id, f"{name}{f'-{units}' * chart.has_units}.{format}", draw)
    return Response(content, media_type=_MEDIA_TYPES[format], headers=_HEADERS)


@router.get("/jobs/{job_id}/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
@Access(link=True)
def get_report(job_id: str) -> Response:
    """One HTML file that opens offline."""
    return Response(_kept(job_id, "report", report_file), media_type="text/html", headers=_HEADERS)
