"""What every distance offers, between rows or between sequences."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.types import Array, Options


class Distance(Options):
    """A distance whose ranges or costs are already learnt. It is plain JSON, so a model can hold it.

    Items are the rows of a C-contiguous array: float64 values with NaN for a missing cell, or int32 state
    codes padded with -1.
    """

    title: ClassVar[str]
    """As it stands before the word "distance"."""
    alike: ClassVar[str]
    """Ends the sentence "Two items are alike if..."."""

    def is_costly(self, width: int) -> bool:
        """Whether, for items of this width, copying a distance out of a matrix is quicker than computing it."""
        return True

    @abstractmethod
    def block(self, a: Array, b: Array) -> Array:
        """The (len(a), len(b)) distances, on the calling thread."""

    def between(self, a: Array, b: Array) -> Array:
        """`block`, on all threads."""
        return np.concatenate(parallel_map(lambda rows: self.block(a[rows], b), spans(len(a), 8192)))

    def nearest(self, items: Array, prototypes: Array) -> tuple[Array, Array]:
        """Each item's nearest prototype, the first of equally near ones, and its distance. Holds no matrix."""
        positions, gaps = np.empty(len(items), np.int64), np.empty(len(items))

        def fill(rows: slice) -> None:
            distances = self.block(items[rows], prototypes)
            positions[rows] = distances.argmin(axis=1)
            gaps[rows] = distances[np.arange(len(distances)), positions[rows]]

        parallel_map(fill, spans(len(items), min(8192, max(64, 2**19 // len(prototypes)))))
        return positions, gaps

    def matrix(self, items: Array) -> Array:
        """The symmetric matrix, on all threads, with each pair computed about once."""
        full = np.empty((len(items), len(items)), self.block(items[:1], items[:1]).dtype)

        def fill(rows: slice) -> None:
            band = self.block(items[rows], items[rows.start :])
            full[rows, rows.start :] = band
            full[rows.start :, rows] = band.T

        parallel_map(fill, spans(len(items), 128))
        np.fill_diagonal(full, 0)
        return full
