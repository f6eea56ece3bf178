"""A finished job's outline, charts, report and workbook."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import Query, Response

from clusterwise.analyses.deliverable import Audience
from clusterwise.report.charts.pictures import ChartFormat
from clusterwise.report.charts.vega import Units
from clusterwise.report.export import MEDIA_TYPES
from clusterwise.report.outline import Outline
from clusterwise.report.subject import UNREAD_TABLES
from clusterwise.store import jobs, results
from clusterwise.store.database import database
from clusterwise.store.deliverables import DeliverableJobs
from clusterwise.types import Record, Stage
from service.http.access import Access
from service.http.routing import api_router
from service.isolated import drawing
from service.isolated.isolation import isolated
from service.isolated.tables import download

router = api_router("charts and report")

_MEDIA_TYPES = {"json": "application/json", "svg": "image/svg+xml", "png": "image/png"}
_CHART_FILES = {
    "application/json": {"schema": {"$ref": "#/components/schemas/VegaLite"}},
    "image/svg+xml": {},
    "image/png": {},
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}
ForWhom = Annotated[Audience, Query(description="A `client`'s copy has no internal tables and no one's row.")]


class ChartEntry(Record):
    name: str
    group: str
    """The name of its section in the outline."""
    title: str
    caption: str
    """How to read it."""
    has_units: bool
    """Whether `units` changes it."""


class Charts(Record):
    charts: list[ChartEntry]
    colours: dict[Stage, dict[str, str]]
    """Each cluster's colour in every chart, by its label."""


def _kept(job_id: str, name: str, render: Callable[[Outline], bytes]) -> bytes:
    def afresh() -> bytes:
        with database().read() as connection:
            job, packed = (
                jobs.get(connection, job_id),
                results.load(connection, job_id, without=UNREAD_TABLES),
            )
            source = jobs.get(connection, job.source_id).spec if job.source_id else None
        return isolated(drawing.rendered, render, packed, job.spec, source)

    return results.rendering(job_id, name, afresh)


@router.get("/jobs/{job_id}/outline", response_model=Outline)
@Access(link=True)
def get_outline(job_id: str) -> Response:
    """What the report holds, as data to render: the findings, then sections of text, tables and charts."""
    return Response(
        _kept(job_id, "outline", drawing.as_json), media_type="application/json", headers=_HEADERS
    )


@router.get("/jobs/{job_id}/charts")
@Access(link=True)
def list_charts(job_id: str) -> Charts:
    """The charts that suit this job."""
    outline = drawing.OUTLINE.validate_json(_kept(job_id, "outline", drawing.as_json))
    entries = [ChartEntry(group=section.name, **vars(chart)) for section, chart in outline.charts()]
    return Charts(charts=entries, colours=outline.colours)


@router.get(
    "/jobs/{job_id}/charts/{name}",
    response_class=Response,
    responses={200: {"content": _CHART_FILES}},
)
@Access(link=True)
def get_chart(
    job_id: str,
    name: str,
    format: Annotated[ChartFormat, Query(description="`json` is a Vega-Lite spec with its data.")] = "json",
    units: Annotated[Units, Query(description="For `profiles` and `heatmap`.")] = "standardized",
) -> Response:
    content = _kept(job_id, f"{name}-{units}.{format}", partial(drawing.chart, name, format, units))
    return Response(content, media_type=_MEDIA_TYPES[format], headers=_HEADERS)


@router.get("/jobs/{job_id}/report", response_class=Response, responses={200: {"content": {"text/html": {}}}})
@Access(link=True)
def get_report(job_id: str, audience: ForWhom = "analyst") -> Response:
    """One HTML file that opens offline. A fit's holds its latest profile and short form too."""
    with database().read() as connection:
        contents = DeliverableJobs.of(connection, job_id)

    def afresh() -> bytes:
        with database().read() as connection:
            stored = contents.fetch(connection, all_tables=False)
        return isolated(drawing.report, stored, audience)

    content = results.rendering(job_id, f"report-{audience}-{contents.key}", afresh)
    return Response(content, media_type="text/html", headers=_HEADERS)


@router.get(
    "/jobs/{job_id}/workbook",
    response_class=Response,
    responses={200: {"content": {MEDIA_TYPES["xlsx"]: {}}}},
)
def get_workbook(job_id: str, audience: ForWhom = "analyst") -> Response:
    """One Excel file, with the same jobs as the report. An analyst's also has the whole result and every table."""
    with database().read() as connection:
        stored = DeliverableJobs.of(connection, job_id).fetch(connection, all_tables=audience == "analyst")
    return download(isolated(drawing.workbook, stored, audience), job_id, "xlsx")
