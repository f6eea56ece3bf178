"""What lets others hear of a job without holding a key: signed links and webhooks."""

import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query, Request

from clusterwise.errors import NotFoundError
from clusterwise.store import deliveries, keys
from clusterwise.store.database import database
from clusterwise.store.records import Stored
from clusterwise.types import Record
from service.http.access import Access, link_token
from service.http.proxies import public_path
from service.http.routing import Caller, api_router

router = api_router("jobs")


class Links(Record):
    """Paths on this server that need no `Authorization` header."""

    token: str
    expires_at: datetime
    events: str
    report: str
    charts: str
    """Put a chart's name in place of `{name}`."""


class Delivery(Stored):
    attempts: int
    delivered_at: datetime | None
    due_at: datetime | None
    """When it will next be tried; null once it is delivered or given up."""
    last_error: str | None


class WebhookSecret(Record):
    secret: str


@router.post("/jobs/{job_id}/links")
@Access(reads=True)
def sign_links(
    job_id: str, caller: Caller, request: Request, seconds: Annotated[int, Query(ge=1, le=86_400)] = 900
) -> Links:
    """Short-lived URLs of a job's events, report and charts, to hand to a browser."""
    expires = int(time.time()) + seconds
    with database().read() as connection:
        token = link_token(connection, caller.key_id, job_id, expires)
    events, report, charts = (
        public_path(request, f"/v1/jobs/{job_id}/{path}?token={token}")
        for path in ("events", "report", "charts/{name}")
    )
    expires_at = datetime.fromtimestamp(expires, UTC)
    return Links(token=token, expires_at=expires_at, events=events, report=report, charts=charts)


@router.get("/jobs/{job_id}/webhook")
def get_delivery(job_id: str) -> Delivery:
    """How the delivery of a job's webhook stands."""
    with database().read() as connection:
        delivery = deliveries.find(connection, job_id)
    if delivery is None:
        raise NotFoundError("This job names no webhook, or has not ended.")
    return Delivery.model_validate(delivery)


@router.get("/webhook-secret")
@Access(reads=False)
def get_webhook_secret(caller: Caller) -> WebhookSecret:
    """The secret that signs this workspace's webhooks. It takes a full key."""
    with database().read() as connection:
        return WebhookSecret(secret=keys.workspace(connection, caller.workspace_id).webhook_secret)
