"""Runs the gateway on uvicorn."""

import gc
import socket
from collections.abc import Callable

import uvicorn

from service.app import create_app
from service.background.watching import watcher
from service.isolated import isolation

_GRACE_SECONDS = 5


class _Server(uvicorn.Server):
    on_ready: Callable[[], None]

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # full collections would walk every imported module while requests wait
        gc.enable()
        self.on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        watcher.close()
        isolation.stop_after(_GRACE_SECONDS - 1)
        await super().shutdown(sockets)


def serve(listener: socket.socket, on_ready: Callable[[], None]) -> None:
    config = uvicorn.Config(
        create_app(),
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        proxy_headers=False,
        timeout_keep_alive=75,  # longer than a proxy's, so that it never reuses a connection that is closing
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)
    server.on_ready = on_ready
    server.run([listener])
