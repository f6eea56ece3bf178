"""A dataset's row keys, sorted into small pages, so that a post finds its row without reading the dataset."""

import hashlib
import itertools
import zlib
from typing import NamedTuple

import polars as pl
from pydantic_core import from_json, to_json

_KEYS_PER_PAGE = 1024
MAX_KEY_LENGTH = 100


class KeyedRow(NamedTuple):
    position: int
    """Of the last row with the key."""
    is_shared: bool
    """Whether other rows have it too."""
    has_response: bool
    """Whether a platform's response is already in such a row."""


def shortened(key: str) -> str:
    """A database's index cannot hold a key of any length."""
    return (
        key if len(key) <= MAX_KEY_LENGTH else "#" + hashlib.blake2b(key.encode(), digest_size=16).hexdigest()
    )


def pages_of(rows: pl.DataFrame) -> list[tuple[bytes, bytes]]:
    """The first key of each page, and the page. `rows` has `key`, `position` and `has_response`."""
    is_long = rows["key"].str.len_chars() > MAX_KEY_LENGTH
    if is_long.any():
        short = [shortened(key) for key in rows["key"].filter(is_long)]
        rows = rows.with_columns(rows["key"].scatter(is_long.arg_true(), short))
    packed = pl.col("position").max().cast(pl.Int64) * 4 + (pl.len() > 1) * 2 + pl.col("has_response").any()
    keys = rows.drop_nulls("key").group_by("key").agg(packed.alias("packed")).sort("key")
    return [
        (page["key"][0].encode(), _stored(page)) for page in _with_steps(keys).iter_slices(_KEYS_PER_PAGE)
    ]


def _with_steps(keys: pl.DataFrame) -> pl.DataFrame:
    """Each key and position as a change from the one before, which compresses to nearly nothing where ids rise."""
    key, is_first = pl.col("key"), pl.int_range(pl.len()) % _KEYS_PER_PAGE == 0
    lengths = range(1, keys.select(key.str.len_chars().max().fill_null(0)).item() + 2)
    shared = pl.sum_horizontal(key.str.head(length) == key.shift().str.head(length) for length in lengths)
    return keys.with_columns(
        shared=pl.when(is_first).then(0).otherwise(shared),
        step=pl.when(is_first).then("packed").otherwise(pl.col("packed").diff()),
    ).with_columns(rest=key.str.slice("shared"))


def _stored(page: pl.DataFrame) -> bytes:
    return zlib.compress(to_json([page[part].to_list() for part in ("shared", "rest", "step")]))


class KeyPage:
    def __init__(self, stored: bytes) -> None:
        shared, rests, steps = from_json(zlib.decompress(stored))
        keys, key = [], ""
        for n_shared, rest in zip(shared, rests, strict=True):
            keys.append(key := key[:n_shared] + rest)
        self._packed = dict(zip(keys, itertools.accumulate(steps), strict=True))

    def find(self, key: str) -> KeyedRow | None:
        packed = self._packed.get(key)
        return None if packed is None else KeyedRow(packed >> 2, bool(packed & 2), bool(packed & 1))
