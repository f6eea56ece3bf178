"""Connections to SQLite or PostgreSQL, and the migrations that run at start."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from sqlalchemy import (
    URL,
    Connection,
    Engine,
    LargeBinary,
    Table,
    create_engine,
    event,
    func,
    make_url,
    select,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError

from clusterwise.errors import InputError
from clusterwise.settings import settings

MAX_VALUE_BYTES = 999_000_000
"""Just under SQLite's limit for a row, which is below PostgreSQL's."""

_MIGRATION_LOCK = 0x636C7573
_BUSY_TIMEOUT = "busy_timeout=60000"
_SQLITE_PRAGMAS = (_BUSY_TIMEOUT, "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_CHECKPOINT_WAIT_MS = 250
# hide_parameters keeps respondents' data out of exceptions, and so out of the logs.
_ENGINE_OPTIONS: dict[str, Any] = {"hide_parameters": True, "pool_use_lifo": True}


def _sqlite_engine(url: URL) -> Engine:
    Path(url.database or "").touch(mode=0o600)
    engine = create_engine(
        url, connect_args={"isolation_level": None}, pool_size=40, max_overflow=-1, **_ENGINE_OPTIONS
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # SQLite's own knows only ASCII.
        connection.create_function("lower", 1, lambda text: text and text.lower(), deterministic=True)
        for pragma in _SQLITE_PRAGMAS:
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgresql_engine(url: URL) -> Engine:
    from psycopg.pq import Format

    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        connect_args={"connect_timeout": 5},
        pool_pre_ping=True,
        pool_size=20,
        max_overflow=0,
        **_ENGINE_OPTIONS,
    )

    @event.listens_for(engine, "before_cursor_execute")
    def fetch_in_binary(
        connection: Any, cursor: Any, sql: str, values: Any, context: Any, many: bool
    ) -> None:
        """As text, bytes take twice the room, and a value over 537 MB passes the server's limit of 1 GB."""
        columns = getattr(context.invoked_statement, "selected_columns", ())
        if any(isinstance(column.type, LargeBinary) for column in columns):
            cursor.format = Format.BINARY

    return engine


class Database:
    def __init__(self, address: str) -> None:
        url = make_url(address)
        if url.get_backend_name() not in ("sqlite", "postgresql", "postgres") or not url.database:
            raise InputError("CLUSTERWISE_DATABASE_URL must name a PostgreSQL database or an SQLite file.")
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(url) if self.is_sqlite else _postgresql_engine(url)
        # SQLite's own busy handler sleeps and polls, so this process's writers queue here instead.
        self._writer: AbstractContextManager[Any] = threading.RLock() if self.is_sqlite else nullcontext()
        # An earlier process may have ended before it could clear the log.
        self._log_holds_deleted = self.is_sqlite

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent snapshot."""
        with self.engine.connect() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, durable when the block ends. Keep it short: SQLite has one writer at a time."""
        with self._writer, self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    @contextmanager
    def erasing(self) -> Iterator[Connection]:
        """`write`, for deleting what people gave: afterwards SQLite's files no longer hold the bytes."""
        with self.write() as connection:
            yield connection
        self._log_holds_deleted = self.is_sqlite
        deadline = time.monotonic() + _CHECKPOINT_WAIT_MS / 1000
        while not self.clear_log() and time.monotonic() < deadline:
            time.sleep(0.02)

    def clear_log(self) -> bool:
        """Empty the write-ahead log of deleted pages. False while a reader, such as a backup, still needs them."""
        if not self._log_holds_deleted:
            return True
        with self.engine.connect() as connection, self._writer:
            # Truncating holds up every writer while it waits for readers, so first see if one lags.
            _, n_pages, n_copied = connection.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)").one()
            if n_copied < n_pages:
                return False
            connection.exec_driver_sql(f"PRAGMA busy_timeout={_CHECKPOINT_WAIT_MS}")
            try:
                is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]
            finally:
                connection.exec_driver_sql(f"PRAGMA {_BUSY_TIMEOUT}")
            self._log_holds_deleted = bool(is_busy)
            return not is_busy

    def migrate(self) -> None:
        """Bring the schema up to date. Processes that start together take turns."""
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        if self.is_sqlite:
            with FileLock(f"{self.engine.url.database}.lock"), self.engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA auto_vacuum=FULL")  # a new file shrinks when rows go
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with self.write() as connection:
            if not self.is_sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", "clusterwise.store:migrations")
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InputError(f"The database was written by a later release. ({error})") from None


def upsert(connection: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An INSERT that takes `on_conflict_do_nothing` and `on_conflict_do_update`."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


@cache
def database() -> Database:
    """The database of this process's settings."""
    return Database(settings().resolved_database_url())


def migrated_database() -> Database:
    try:
        database().migrate()
    except DBAPIError as error:
        raise InputError(f"The database cannot be opened: {error.orig}") from None
    return database()
