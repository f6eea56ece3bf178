"""Prometheus metrics. Those about jobs cover the whole deployment, whichever gateway is asked."""

import time
from collections.abc import Iterator
from itertools import accumulate

from fastapi import HTTPException, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.utils import floatToGoString

from clusterwise.store import tallies
from clusterwise.store.database import database
from clusterwise.store.keys import DEFAULT_WORKSPACE
from clusterwise.store.records import ACTIVE
from service.http.access import Access
from service.http.routing import Caller, api_router

router = api_router("operations", prefix="")

_TIMES = {"wait": "Time from submission to the first start.", "run": "Time from the first start to the end."}


class _JobMetrics:
    def collect(self) -> Iterator[Metric]:
        with database().read() as connection:
            totals, active = tallies.totals(connection), tallies.active(connection)
        counts = {key: count for key, (count, _) in totals.items()}

        for status in ACTIVE:
            yield GaugeMetricFamily(f"clusterwise_jobs_{status}", "Now.", active.get(status, (0, 0))[0])
        age = time.time() - active["queued"][1] if "queued" in active else 0
        yield GaugeMetricFamily("clusterwise_oldest_queued_seconds", "Age of the oldest queued job.", age)

        ended = CounterMetricFamily("clusterwise_jobs_ended", "Jobs that have ended.", labels=["status"])
        for status in ("succeeded", "failed", "canceled"):
            ended.add_metric([status], counts.get(("ended", status), 0))
        yield ended
        lost = counts.get(("lost", ""), 0)
        yield CounterMetricFamily("clusterwise_attempts_lost", "Attempts cut short by a fault.", lost)

        for name, description in _TIMES.items():
            cumulative = accumulate(counts.get((name, str(bound)), 0) for bound in tallies.BUCKETS)
            buckets = list(zip(map(floatToGoString, tallies.BUCKETS), cumulative, strict=True))
            seconds = sum(total for key, (_, total) in totals.items() if key[0] == name)
            yield HistogramMetricFamily(f"clusterwise_job_{name}_seconds", description, buckets, seconds)


@router.get("/metrics", response_class=PlainTextResponse)
@Access(scopes=("full", "read", "operator"))
def read_metrics(caller: Caller) -> Response:
    """For the operator: it takes a key of the workspace `default`."""
    if caller.workspace_id != DEFAULT_WORKSPACE:
        raise HTTPException(403, f"Metrics need a key of the workspace {DEFAULT_WORKSPACE!r}.")
    content = generate_latest(_JobMetrics()) + generate_latest(REGISTRY)
    return Response(content, media_type=CONTENT_TYPE_PLAIN_0_0_4)
