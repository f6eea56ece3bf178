"""Servers started on what the released commit stored."""

import lzma
import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.released.make import HERE
from tests.servers import Server


def copy_to_postgres(file, url):
    """The same rows, in the schema that the release made on PostgreSQL."""
    tables, marker, constraints = (HERE / "postgresql.sql").read_text().partition("ALTER TABLE")
    with closing(sqlite3.connect(file)) as source, psycopg.connect(url) as target:
        target.execute(tables)
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            rows = source.execute(f"SELECT * FROM {table}")
            names = ", ".join(f'"{column[0]}"' for column in rows.description)
            with target.cursor().copy(f"COPY {table} ({names}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        target.execute(marker + constraints)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def backend(request):
    return request.param


@pytest.fixture(scope="module")
def upgraded(backend, request, tmp_path_factory):
    """A client of today's server, on the released data."""
    folder, settings = tmp_path_factory.mktemp("released"), {}
    file = folder / "data" / "clusterwise.db"
    file.parent.mkdir()
    file.write_bytes(lzma.decompress((HERE / "clusterwise.db.xz").read_bytes()))
    if backend == "postgresql":
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        copy_to_postgres(file, settings["database_url"])
        file.unlink()
    with Server(folder, **settings) as server, server.api() as api:
        yield api
