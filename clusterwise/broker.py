"""The Celery application. A message only says that work is waiting; the database says which."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from celery import Celery
from kombu.transport import memory

from clusterwise.settings import settings

QUEUE = "clusterwise"
TASK = "clusterwise.work"
EMBEDDED_THREAD = "embedded worker"

# Given the id of each job that ends in this process, so that those who wait for it need not poll.
job_listeners: list[Callable[[str], Any]] = []

log = logging.getLogger(__name__)


class _WaitingChannel(memory.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        return self._queue_for(queue).get(timeout=0.25)


class WaitingTransport(memory.Transport):
    """Kombu's in-memory transport, but it waits on its queue instead of sleeping between polls."""

    Channel = _WaitingChannel
    polling_interval = 0


_EMBEDDED = {
    "broker_url": "memory://embedded",
    "broker_transport": f"{__name__}:WaitingTransport",
    "worker_prefetch_multiplier": 0,
    "worker_enable_remote_control": False,
}
# A broker that is down or frozen must cost a caller seconds at most: the sweep sends the message later.
_REDIS = {
    "broker_transport_options": {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0},
    "broker_connection_max_retries": None,
    "broker_connection_retry_on_startup": True,
    "worker_disable_prefetch": True,
    "worker_prefetch_multiplier": 1,
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "control_exchange": QUEUE,
}


@cache
def celery() -> Celery:
    url = settings().broker_url
    app = Celery("clusterwise", fixups=[])
    app.conf.update(
        {**_REDIS, "broker_url": url.get_secret_value()} if url else _EMBEDDED,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_acks_late=False,
        task_publish_retry=False,
    )
    if url and url.get_secret_value().lower().startswith("rediss:"):  # Kombu would accept any certificate
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return app


def wake(unless_pending: bool = False) -> None:
    """Tell one free worker to look for a job. Never fails."""
    try:
        with celery().producer_or_acquire() as producer:
            if not (unless_pending and producer.channel.queue_declare(QUEUE).message_count):
                celery().send_task(TASK, producer=producer, ignore_result=True)
    except Exception as error:
        log.warning("The broker took no message (%s); jobs wait in the database", type(error).__name__)


def workers_answer(on_this_host: bool = False) -> bool | None:
    """Whether a worker answers through the broker; None if the broker itself does not."""
    try:
        with celery().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
            among = {"pattern": f"*@{socket.gethostname()}", "matcher": "glob"} if on_this_host else {}
            return bool(celery().control.ping(timeout=1.5, limit=1, connection=connection, **among))
    except Exception:
        return None


def embedded_worker_alive() -> bool:
    return any(thread.name == EMBEDDED_THREAD for thread in threading.enumerate())
