"""Kernels over a distance matrix, whose element type depends on the distance; and limits on its size."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.threads import spans
from clusterwise.core.numerics.tiles import writable
from clusterwise.errors import FitError, LimitError
from clusterwise.types import Array

MAX_PAIRED_ITEMS = 200_000
MAX_MATRIX_ITEMS = 10_000
"""For a method that can do without the whole matrix."""
_ELEMENT_TYPES = ("float64", "float32")


def matrix_kernel(signature: str) -> Callable[[Any], Callable[..., Any]]:
    """Declare a kernel whose first argument is a matrix, written `{matrix}` in the signature."""

    def declare(function: Any) -> Callable[..., Any]:
        variants = {
            np.dtype(element): kernel(signature.format(matrix=f"{element}[:, ::1]"))(function)
            for element in _ELEMENT_TYPES
        }

        def call(matrix: Array, *arguments: Any) -> Any:
            matrix = writable(matrix, matrix.dtype.type if matrix.dtype in variants else np.float64)
            return variants[matrix.dtype](matrix, *arguments)

        return call

    return declare


def submatrix(matrix: Array, chosen: Array) -> Array:
    """The distances among some items. They are copied a few rows at a time, which stay in the cache."""
    part = np.empty((len(chosen), len(chosen)), matrix.dtype)
    for rows in spans(len(chosen), 1 + 2**16 // len(matrix)):
        matrix[chosen[rows]].take(chosen, axis=1, out=part[rows], mode="clip")  # the default mode buffers
    return part


def check_memory(method: str, n_items: int, needed: int, memory: int, instead: str) -> None:
    if needed > memory:
        raise LimitError(
            f"{method} would need {needed / 2**30:.2f} GiB for the distances among {n_items:,} items, and the "
            f"limit is {memory / 2**30:.2f} GiB. Use {instead}."
        )


def out_of_memory(n_items: int) -> FitError:
    return FitError(f"The distances among {n_items:,} items do not fit in memory. Use pam.")


def check_pairs(method: str, n_items: int, instead: str) -> None:
    """For a method that holds no matrix, but whose time grows with the number of pairs."""
    if n_items > MAX_PAIRED_ITEMS:
        raise LimitError(
            f"{method} compares every pair of rows, and takes at most {MAX_PAIRED_ITEMS:,} distinct ones; these "
            f"data have {n_items:,}. Use {instead}."
        )
