"""Rows in a canonical order, with their duplicates counted."""

from typing import NamedTuple

import numpy as np
import polars as pl

from clusterwise.types import Array


def canonical_order(rows: Array, *tie_breakers: Array) -> Array:
    """Lexicographic order, which rescaling a column leaves as it is."""
    keys = pl.DataFrame({str(i): np.ascontiguousarray(key) for i, key in enumerate([*rows.T, *tie_breakers])})
    return keys.select(pl.arg_sort_by(keys.columns)).to_series().to_numpy().astype(np.int64)


class Distinct(NamedTuple):
    rows: Array
    """(m,) for each distinct item, in the canonical order, a row that holds it."""
    weights: Array
    """(m,) summing to the number of rows."""
    counts: Array
    item_of_row: Array


def distinct_rows(rows: Array, weights: Array) -> Distinct:
    order = canonical_order(rows, weights)
    ordered = rows[order]
    before, after = ordered[:-1], ordered[1:]
    differs = (before != after) & ((before == before) | (after == after))  # NaN equals NaN here
    is_new = np.concatenate([[True], differs.any(axis=1)])
    item = np.cumsum(is_new) - 1
    item_of_row = np.empty_like(item)
    item_of_row[order] = item
    totals = np.bincount(item, weights[order])
    return Distinct(order[is_new], totals * (len(rows) / totals.sum()), np.bincount(item), item_of_row)
