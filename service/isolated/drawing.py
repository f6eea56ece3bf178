"""Draws from stored bytes. This runs in a subprocess, which should not have to import the routes."""

from collections.abc import Callable

from pydantic import TypeAdapter

from clusterwise.analyses import parse_spec
from clusterwise.analyses.deliverable import Audience
from clusterwise.report.charts import pictures
from clusterwise.report.charts.pictures import ChartFormat
from clusterwise.report.charts.vega import Units
from clusterwise.report.outline import Outline
from clusterwise.report.subject import Document
from clusterwise.store.deliverables import StoredDeliverable
from clusterwise.store.results import PackedAnalysis

OUTLINE = TypeAdapter(Outline)


def rendered(
    render: Callable[[Outline], bytes], packed: PackedAnalysis, spec: Document, source: Document | None
) -> bytes:
    return render(parse_spec(spec).outline(packed.analysis(), parse_spec(source) if source else None))


def as_json(outline: Outline) -> bytes:
    return OUTLINE.dump_json(outline.abridged())


def chart(name: str, format: ChartFormat, units: Units, outline: Outline) -> bytes:
    return pictures.chart_file(outline.chart(name), format, units)


def report(stored: StoredDeliverable, audience: Audience) -> bytes:
    return stored.decode().report(audience)


def workbook(stored: StoredDeliverable, audience: Audience) -> bytes:
    return stored.decode().workbook(audience)
