"""Compacting posted rows changes no version, no key and no answer."""

import json
import sqlite3
from bisect import bisect_right
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import polars as pl
import psycopg
import pytest
from polars.testing import assert_frame_equal

from clusterwise.intake import journal
from clusterwise.intake.key_pages import KeyPage, pages_of, shortened
from clusterwise.intake.options import Declared
from clusterwise.intake.records import frame_of
from clusterwise.intake.snapshot import Snapshot
from tests.intake.posts import formbricks, hook_on, rows, send
from tests.servers import Server, until

CELLS = [None, 1, 2, 1.5, 2.0, "1", "a", True, 2**60]


@pytest.mark.parametrize("seed", range(12))
def test_every_version_is_its_posts_applied_in_order(seed, monkeypatch):
    monkeypatch.setattr(journal, "ROWS_PER_SEGMENT", 4)
    rng = np.random.default_rng(seed)
    choices = {name: [CELLS[at] for at in rng.choice(len(CELLS), 3)] for name in ("x", "int:y", "position")}
    records, versions, posted, segments = [], [], [], {}
    declared = Declared().model_dump_json()
    for version in range(1, 25):
        position = int(rng.integers(len(records) + 1)) if rng.random() < 0.5 else len(records)
        cells = {
            name: own[rng.integers(3)] for name, own in choices.items() if rng.random() < 0.6 or name == "x"
        }
        records[position : position + 1] = [(records[position] if position < len(records) else {}) | cells]
        versions.append(list(records))
        posted.append((version, position, json.dumps(cells)))
        older = [segments[number] for number in sorted(segments)]
        if rng.random() < 0.3:
            segments |= Snapshot(version, b"", declared, posted=posted, segments=older).compacted()
            posted = []
    last = Snapshot(24, b"", declared, segments=[segments[number] for number in sorted(segments)])
    for version, expected in enumerate(versions, start=1):
        found = replace(
            last, version=version, posted=[entry for entry in posted if entry[0] <= version]
        ).cells()
        names = sorted({name for record in expected for name in record})
        assert_frame_equal(found, frame_of(expected, names), check_column_order=False)


def count_entries(server, hook):
    query = "SELECT count(*) FROM dataset_rows WHERE dataset_id = '{}'".format(
        hook["path"].rpartition("/")[2]
    )
    if url := server.settings.get("database_url"):
        with psycopg.connect(url) as connection:
            return connection.execute(query).fetchone()[0]
    with closing(sqlite3.connect(server.folder / "data" / "clusterwise.db")) as connection:
        return connection.execute(query).fetchone()[0]


def compact_and_go_on(server, api):
    hook = hook_on(api, "id,x\nfirst,0\n")
    long_id = "L" * 3000
    batch = [{"id": long_id, "x": 1}, *({"id": f"p{n}", "x": n} for n in range(1500))]
    send(api, hook, "formbricks", formbricks("r", minute=5, id="ann", x=7))
    api.post(f"{hook['path']}/rows", json=batch).raise_for_status()
    before = [rows(api, hook, version=version, limit=2000) for version in (1, 2, 3)]
    until(lambda: count_entries(server, hook) == 0, 60, 0.1)

    assert [rows(api, hook, version=version, limit=2000) for version in (1, 2, 3)] == before
    assert api.post(f"{hook['path']}/rows", json=batch).json()["unchanged"] == 1501
    assert send(api, hook, "formbricks", formbricks("r", minute=4, id="ann", x=0))["unchanged"] == 1
    assert send(api, hook, "formbricks", formbricks("r2", id="ann", x=8))["added"] == 1
    api.delete(f"{hook['path']}/respondents/p3").raise_for_status()
    updates = [{"id": each, "x": -1} for each in ("first", long_id, "p4", "p1499", "p3")]
    with ThreadPoolExecutor(5) as pool:
        answers = list(pool.map(lambda row: api.post(f"{hook['path']}/rows", json=row).json(), updates))
    assert [answer["updated"] for answer in answers] == [1, 1, 1, 1, 0]
    now = pl.DataFrame(rows(api, hook, limit=2000), infer_schema_length=None)
    assert (now.height, set(now.filter(x="-1")["id"])) == (1504, {row["id"] for row in updates})
    assert "p3" not in [row["id"] for row in rows(api, hook, version=3, limit=2000)]


def test_keys_retries_events_and_erasure_outlast_compaction(server, api):
    compact_and_go_on(server, api)


def test_the_same_holds_on_postgresql(postgres, tmp_path):
    with Server(tmp_path, database_url=postgres.new_database()) as server, server.api() as api:
        compact_and_go_on(server, api)


def test_posts_that_wait_for_an_index_build_it_once(server, api):
    hook = hook_on(api, "id,x\n" + "".join(f"{n},1\n" for n in range(5000)))
    api.delete(f"{hook['path']}/respondents/7").raise_for_status()
    with ThreadPoolExecutor(12) as pool:
        answers = list(pool.map(lambda n: api.post(f"{hook['path']}/rows", json={"id": f"n{n}"}), range(12)))
    assert max(answer.json()["n_rows"] for answer in answers) == 5011
    own = [line for line in server.log().splitlines() if hook["path"].rpartition("/")[2] in line]
    assert sum("Indexed a dataset" in line for line in own) == 1


def test_every_key_is_found_in_its_page():
    keys = ["", "a", "aa", "ab", "é" * 101, "é" * 102, "😀", *map(str, range(3000)), "a", None]
    pages = pages_of(pl.DataFrame({"key": keys, "position": range(len(keys)), "has_response": False}))
    decoded = [KeyPage(page) for _, page in pages]
    for key, position in {key: position for position, key in enumerate(keys[:-1])}.items():
        page = decoded[bisect_right([first for first, _ in pages], shortened(key).encode()) - 1]
        assert page.find(shortened(key)) == (position, key == "a", False)
    assert (
        pages_of(
            pl.DataFrame({"key": pl.Series([None], dtype=pl.String), "position": 0, "has_response": False})
        )
        == []
    )
