"""Every distance. A new one is one class and one entry here."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from clusterwise.core.distances import between_rows
from clusterwise.core.distances.between_rows import RowDistance
from clusterwise.core.distances.sequences import edits, grams, jaro, matching, positions
from clusterwise.core.distances.sequences.base import SequenceDistance, SequenceSettings
from clusterwise.types import Options, by_tag, union_of

ROW_DISTANCES: dict[str, type[RowDistance]] = by_tag(
    "name",
    between_rows.Euclidean,
    between_rows.SquaredEuclidean,
    between_rows.Manhattan,
    between_rows.Chebyshev,
    between_rows.Minkowski,
    between_rows.Cosine,
    between_rows.Pearson,
    between_rows.Gower,
    between_rows.SimpleMatching,
    between_rows.Jaccard,
    between_rows.ChiSquare,
)
SEQUENCE_DISTANCES: dict[str, type[SequenceDistance]] = by_tag(
    "dissimilarity",
    positions.Hamming,
    edits.CommonSubsequence,
    matching.OptimalMatching,
    matching.SpellMatching,
    positions.DynamicHamming,
    positions.CommonPrefix,
    edits.Levenshtein,
    edits.DamerauLevenshtein,
    edits.StringAlignment,
    jaro.JaroWinkler,
    grams.GramCounts,
    grams.GramCosine,
    grams.GramJaccard,
)

if TYPE_CHECKING:
    RowDistanceName = str
    DissimilarityName = str
    AnyRowDistance = RowDistance
    AnySequenceDistance = SequenceDistance
else:
    RowDistanceName, DissimilarityName = Literal[*ROW_DISTANCES], Literal[*SEQUENCE_DISTANCES]
    AnyRowDistance = Annotated[union_of(ROW_DISTANCES.values()), Field(discriminator="name")]
    AnySequenceDistance = Annotated[
        union_of(SEQUENCE_DISTANCES.values()), Field(discriminator="dissimilarity")
    ]

SETTING_USERS: dict[str, dict[str, list[str]]] = {
    "distance": {"p": [name for name, kind in ROW_DISTANCES.items() if kind.takes_power]},
    "dissimilarity": {
        setting: [name for name, kind in SEQUENCE_DISTANCES.items() if setting in kind.settings]
        for setting in SequenceSettings.model_fields
    },
}
"""For each option that names a distance: its settings, and the distances that take each."""


class RowDistanceOptions(Options):
    distance: RowDistanceName | None = None
    """By default `euclidean`; `sqeuclidean` for the median and centroid linkages."""
    p: float | None = Field(None, ge=0.1, le=50)
    """The power of the `minkowski` distance; 2 by default."""

    @model_validator(mode="after")
    def _refuse_idle_power(self) -> Self:
        if self.p is not None and self.distance not in (users := SETTING_USERS["distance"]["p"]):
            raise ValueError(f"p is a power; set distance to {' or '.join(users)}, or leave p out")
        return self


class DissimilarityOptions(SequenceSettings):
    dissimilarity: DissimilarityName | None = None
    """By default `hamming`; with unequal lengths, `lcs` normalised by length."""
    normalize: bool | None = None
    """Divide each distance by the length of the longer sequence. `cosine`, `jaccard` and `jw` need none."""

    @model_validator(mode="after")
    def _refuse_idle_settings(self) -> Self:
        implied = SEQUENCE_DISTANCES[self.dissimilarity].implied_settings if self.dissimilarity else {}
        for setting, users in SETTING_USERS["dissimilarity"].items():
            idle = (SequenceSettings.model_fields[setting].default, implied.get(setting))
            if self.dissimilarity not in users and getattr(self, setting) not in idle:
                raise ValueError(f"{setting} applies only where dissimilarity is {' or '.join(users)}")
        return self
