"""Distances that the product does not have. `test_additions.py` lists them."""

from typing import Literal

import numpy as np

from clusterwise.core.distances import formulas
from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.sequences.base import SequenceDistance


class Hellinger(RowDistance):
    name: Literal["hellinger"] = "hellinger"
    title = "Hellinger"
    alike = "their roots are close"
    formula_number = formulas.EUCLIDEAN
    standardizes = False

    def encode(self, rows):
        return np.sqrt(rows)


class Ending(SequenceDistance):
    dissimilarity: Literal["ending"] = "ending"
    title = "final-state"
    alike = "they end alike"

    def _pairs(self, a, b):
        return (a[:, -1:] != b[:, -1]).astype(np.float32)
