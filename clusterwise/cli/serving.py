"""Starts a gateway: its port, its first key, and the embedded worker."""

import os
import shlex
import signal
import socket
import sys
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import typer
from filelock import FileLock, Timeout

from clusterwise import logs
from clusterwise.compute.compiling import compiling_in_background
from clusterwise.errors import ConflictError, InputError
from clusterwise.settings import settings
from clusterwise.store import keys
from clusterwise.store.database import migrated_database


def _own_data_folder() -> AbstractContextManager[Any]:
    folder = settings().private_folder()
    try:
        return FileLock(folder / "server.lock").acquire(timeout=0)
    except Timeout:
        raise ConflictError(
            f"Another server is using {folder}. Stop it, or give this one its own CLUSTERWISE_DATA_DIR."
        ) from None


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. See CLUSTERWISE_HOST and CLUSTERWISE_PORT."
        ) from None


def _key_file() -> Path:
    return settings().private_folder() / "api_key"


def _first_key() -> tuple[str | None, bool]:
    """Store the key of the settings, or make one. Gives the key file's key if that is live, and whether it is new."""
    with migrated_database().write() as connection:
        if given := settings().api_key:
            keys.set_configured(connection, given.get_secret_value().strip())
            return None, False
        made = keys.listing(connection, keys.DEFAULT_WORKSPACE)
        if any(key.revoked_at is None and key.scope != "operator" for key in made):
            kept = _key_file().read_text().strip() if _key_file().exists() else ""
            return kept if keys.find(connection, kept) else None, False
        secret = keys.new_secret()
        _key_file().unlink(missing_ok=True)
        with open(_key_file(), "x", opener=partial(os.open, mode=0o600)) as file:
            print(secret, file=file)
        keys.add(connection, secret, name="first key")
        return secret, True


def _welcome(key: str | None, is_new: bool) -> None:
    """Later starts show the key only on a terminal, as other output tends to end up in a log."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings().host, settings().host)
    url = f"http://{f'[{host}]' if ':' in host else host}:{settings().port}"
    link, bearer, lines = f"{url}/", "$CLUSTERWISE_API_KEY", []
    if key:
        path = shlex.quote(str(_key_file()))
        bearer, lines = f"$(cat {path})", [f"  API key  in {path}"]
        if is_new or sys.stdout.isatty():
            link, bearer = f"{link}#key={key}", key
    lines += [f"  Console  {link}", f'  Try      curl -H "Authorization: Bearer {bearer}" {url}/v1/methods']
    typer.echo("\n".join([f"clusterwise is serving on {url}", *lines]))


def serve() -> None:
    embedded = settings().embedded
    logs.configure()
    # uvicorn raises the signal again once it has stopped, and the worker must still hand back its jobs.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as stack:
        if embedded:
            stack.enter_context(_own_data_folder())
        listener = stack.enter_context(_listen(settings().host, settings().port))
        if embedded:
            stack.enter_context(compiling_in_background())
        first_key = _first_key()
        if embedded:
            stack.enter_context(resolve_name("worker.app:embedded")())
        resolve_name("service.server:serve")(listener, partial(_welcome, *first_key))
