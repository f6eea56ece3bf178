"""Indexes and compacts posted-to datasets in a subprocess, one piece of such work at a time for each."""

import logging
import threading
import time
from weakref import WeakValueDictionary

from fastapi import HTTPException

from clusterwise.errors import ClusterwiseError
from clusterwise.intake.indexing import build_index, extend_index
from clusterwise.intake.posting import Ledger
from clusterwise.store import dataset_index, datasets
from clusterwise.store.database import database
from service.isolated.isolation import isolated, workspace

MAX_SHARE_OF_TIME = 0.2
"""That goes into compacting any one dataset."""
_PAUSE_AFTER_FAILURE = 600

log = logging.getLogger(__name__)
_turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
_turns_lock = threading.Lock()
_rests_until: dict[str, float] = {}


def turn(dataset_id: str) -> threading.Lock:
    """Held while the whole dataset is rewritten, so that no such work is done twice or thrown away."""
    with _turns_lock:
        return _turns.setdefault(dataset_id, threading.Lock())


def _kept_ledger(dataset_id: str) -> Ledger | None:
    with database().read() as connection:
        return dataset_index.ledger_of(connection, dataset_id)


def _index(dataset_id: str) -> Ledger:
    with database().read() as connection:
        snapshot, kept = (
            datasets.snapshot(connection, dataset_id),
            dataset_index.ledger_of(connection, dataset_id),
        )
    index = isolated(extend_index, snapshot, kept) if kept else isolated(build_index, snapshot)
    with database().erasing() as connection:
        # An empty dataset's key is left for its first post to show.
        if datasets.get(connection, dataset_id).n_rows:
            dataset_index.install(connection, dataset_id, index)
    log.debug("Indexed a dataset", extra={"fields": {"dataset_id": dataset_id}})
    return index.ledger


def ledger(dataset_id: str) -> Ledger:
    """Indexes the dataset if need be. Of the posts that wait for that, one does it."""
    if kept := _kept_ledger(dataset_id):
        return kept
    with turn(dataset_id):
        return _kept_ledger(dataset_id) or _index(dataset_id)


def compact_due() -> None:
    workspace.set("(compaction)")  # so that it takes no workspace's turn
    with database().read() as connection:
        due = dataset_index.due(connection)
    for dataset_id in [each for each, end in _rests_until.items() if end < time.monotonic()]:
        del _rests_until[dataset_id]
    for dataset_id in set(due) - _rests_until.keys():
        started = time.monotonic()
        _rests_until[dataset_id] = started + _PAUSE_AFTER_FAILURE
        try:
            with turn(dataset_id):
                _index(dataset_id)
        except (ClusterwiseError, HTTPException):  # deleted meanwhile, or past a limit
            log.warning("A dataset was not compacted", extra={"fields": {"dataset_id": dataset_id}})
        else:
            _rests_until[dataset_id] = started + (time.monotonic() - started) / MAX_SHARE_OF_TIME
