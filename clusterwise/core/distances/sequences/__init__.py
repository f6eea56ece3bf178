"""Dissimilarities between sequences."""

from typing import Annotated

from pydantic import Field

from clusterwise.core.distances.sequences.edits import BitParallelEdits, DamerauLevenshtein
from clusterwise.core.distances.sequences.grams import Grams
from clusterwise.core.distances.sequences.jaro import JaroWinkler
from clusterwise.core.distances.sequences.matching import OptimalMatching
from clusterwise.core.distances.sequences.positions import CommonPrefix, DynamicHamming, Hamming

Dissimilarity = Annotated[
    Hamming
    | DynamicHamming
    | CommonPrefix
    | BitParallelEdits
    | DamerauLevenshtein
    | Grams
    | JaroWinkler
    | OptimalMatching,
    Field(discriminator="dissimilarity"),
]
