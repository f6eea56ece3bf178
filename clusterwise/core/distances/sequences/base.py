"""What the dissimilarities between sequences share."""

from abc import abstractmethod
from typing import Annotated

import numpy as np
from pydantic import Field

from clusterwise.core.distances.base import Distance
from clusterwise.types import Array

ENDED = -1
"""The code after the last state of a sequence."""
Cost = Annotated[float, Field(ge=0, le=1e9)]


def lengths_of(codes: Array) -> Array:
    return np.count_nonzero(codes != ENDED, axis=1)


def widened(codes: Array, width: int) -> Array:
    """The same sequences as a contiguous int32 array of `width` columns."""
    if codes.shape[1] < width:
        codes = np.pad(codes, ((0, 0), (0, width - codes.shape[1])), constant_values=ENDED)
    return np.ascontiguousarray(codes, dtype=np.int32)


class SequenceDistance(Distance):
    """Gives float32, which halves the matrix and doubles the vector lanes."""

    dissimilarity: str
    normalize: bool = False
    """Divide by the length of the longer sequence."""

    @abstractmethod
    def _pairs(self, a: Array, b: Array) -> Array:
        """The unnormalised distances. Both have one width, and `b`, which fills the lanes, has more rows."""

    def block(self, a: Array, b: Array) -> Array:
        if len(a) > len(b):
            return np.ascontiguousarray(self.block(b, a).T)
        if not len(a):
            return np.empty((0, len(b)), np.float32)
        width = max(a.shape[1], b.shape[1])
        distances = self._pairs(widened(a, width), widened(b, width))
        if self.normalize:
            rows, columns = (np.maximum(lengths_of(codes), 1).astype(np.float32) for codes in (a, b))
            distances /= np.maximum.outer(rows, columns)
        return distances
