"""Sends ended jobs to their webhooks, signed by the Standard Webhooks scheme, at least once."""

import asyncio
import logging
import ssl
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import Literal

import httpx
from standardwebhooks import Webhook

from clusterwise.errors import InputError
from clusterwise.settings import settings
from clusterwise.store import deliveries, jobs, keys
from clusterwise.store.database import database
from clusterwise.store.records import Job
from clusterwise.types import Record
from service.background import destinations

_TIMEOUT_SECONDS = 10
_MAX_CONCURRENT = 32
_MAX_ATTEMPTS = 10
_BACKOFF = 3

log = logging.getLogger(__name__)


class WebhookEvent(Record):
    type: Literal["job.succeeded", "job.failed", "job.canceled"]
    timestamp: datetime
    data: Job


@dataclass(frozen=True)
class _Message:
    job: Job
    secret: str
    attempt: int

    def signed(self) -> tuple[str, dict[str, str]]:
        event = {"type": f"job.{self.job.status}", "timestamp": self.job.finished_at, "data": self.job}
        body, now = WebhookEvent.model_validate(event).model_dump_json(), datetime.now(UTC)
        return body, {
            "content-type": "application/json",
            "webhook-id": self.job.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(self.secret).sign(self.job.id, now, body),
        }


def _claim_due(limit: int) -> list[_Message]:
    with database().read() as connection:
        due = deliveries.due(connection, limit)
    messages = []
    for delivery in due:
        with database().write() as connection:
            if deliveries.claim(connection, delivery, _TIMEOUT_SECONDS + 5):
                job = jobs.get(connection, delivery.job_id)
                secret = keys.workspace(connection, job.workspace_id).webhook_secret
                messages.append(_Message(Job.model_validate(job), secret, delivery.attempts + 1))
    return messages


def _record(message: _Message, error: str | None) -> None:
    retry_at = time.time() + settings().webhook_retry_seconds * _BACKOFF ** (message.attempt - 1)
    again = error and message.attempt < _MAX_ATTEMPTS
    with database().write() as connection:
        deliveries.record(connection, message.job.id, error, retry_at if again else None)
    fields = {"job_id": message.job.id, "attempt": message.attempt, "error": error}
    log.info("Webhook failed" if error else "Webhook delivered", extra={"fields": fields})


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _post(message: _Message) -> int:
    """Connects to the very address that was judged, so a name that changes its answer gains nothing."""
    url = httpx.URL(message.job.spec["webhook"])
    body, headers = message.signed()
    addresses = await destinations.resolve(url)
    timeout = httpx.Timeout(None, connect=_TIMEOUT_SECONDS / 3)
    async with httpx.AsyncClient(verify=_tls(), trust_env=False, timeout=timeout) as client:
        for address in addresses:
            try:
                async with client.stream(
                    "POST",
                    url.copy_with(host=str(address)),
                    content=body,
                    headers={**headers, "host": url.netloc.decode()},
                    extensions={"sni_hostname": url.raw_host.decode()},
                ) as response:
                    return response.status_code
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = error
    raise failure


async def _deliver(message: _Message) -> None:
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            status = await _post(message)
        error = None if 200 <= status < 300 else f"The receiver answered {status}."
    except InputError as refusal:
        error = refusal.message
    except (httpx.HTTPError, OSError, UnicodeError) as fault:
        error = f"The receiver could not be reached, or did not answer: {fault!r}"[:300]
    await asyncio.to_thread(_record, message, error)


class WebhookSender:
    def __init__(self) -> None:
        self._sending: set[asyncio.Task[None]] = set()

    async def send_due(self) -> None:
        """Returns at once, so that a slow receiver holds up no other."""
        for message in await asyncio.to_thread(_claim_due, _MAX_CONCURRENT - len(self._sending)):
            task = asyncio.create_task(_deliver(message))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)
