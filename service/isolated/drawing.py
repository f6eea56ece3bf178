"""Draws from stored bytes. This runs in a subprocess, which should not have to import the routes."""

from collections.abc import Callable

from clusterwise.report.charts import pictures
from clusterwise.report.subject import Document, Subject
from clusterwise.store.results import Packed


def warm_up() -> None:
    """Starts Vega's JavaScript engine, which takes longer than drawing several charts."""
    pictures.svg({"mark": "point"})


def drawn(draw: Callable[[Subject], bytes], packed: Packed, spec: Document, source: Document | None) -> bytes:
    return draw(Subject(packed.analysis(), spec, source))
