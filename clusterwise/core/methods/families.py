"""What methods share by what they work on: distances between rows, sequences, or a panel."""

from typing import Annotated, ClassVar

from pydantic import Field

from clusterwise.core.distances.between_rows import EUCLIDEAN, RowDistance
from clusterwise.core.distances.catalogue import (
    ROW_DISTANCES,
    SEQUENCE_DISTANCES,
    DissimilarityOptions,
    RowDistanceOptions,
)
from clusterwise.core.methods.base import Method
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.prepare.options import Cell
from clusterwise.core.prepare.sample import Sample
from clusterwise.core.space import Space, panel_of
from clusterwise.types import Array, Options

_RESAMPLED_STEPS = 10_000


class OnRows(Method, RowDistanceOptions):
    """Mixed into a method that takes any distance between rows."""

    @property
    def distance_name(self) -> str:
        return self.distance or EUCLIDEAN.name

    @property
    def needs(self) -> Needs:
        kind, name = (
            ROW_DISTANCES[self.distance_name],
            f"{self.method} with the {self.distance_name} distance",
        )
        return Needs(name, kind.takes_categories, kind.takes_missing, kind.standardizes)

    def check(self, sample: Sample) -> None:
        if not self.needs.standardizes:
            self.row_distance(
                sample.raw, tuple(len(variable.categories or []) for variable in sample.variables)
            )

    def row_distance(self, values: Array, n_levels: tuple[int, ...]) -> RowDistance:
        return ROW_DISTANCES[self.distance_name].learn(values, n_levels, self.p)

    def details(self) -> list[str]:
        return [f"power {self.p or 2:g}"] if ROW_DISTANCES[self.distance_name].takes_power else []


class PanelMethod(Method):
    """A likelihood method that asks for a panel. A method for trajectories labels each person; one for states,
    each of `panel.values[panel.observed]`. Its `rule_type` is a PanelRule."""

    default_criterion = "bic"
    has_likelihood = True
    compares_pairs = False
    own_times: ClassVar[bool] = False
    """Whether the steps are each person's own visits, at their own times, and not times that all share."""

    @property
    def needs(self) -> Needs:
        """A subclass changes these with `dataclasses.replace`."""
        return Needs(self.method, takes_missing=True, id_and_time=True)

    def resample_size(self, space: Space) -> int:
        panel = panel_of(space)
        steps_each = panel.counts @ panel.observed.sum(axis=1) / space.n_rows
        return max(100, round(_RESAMPLED_STEPS / steps_each))


StateNames = Annotated[list[Cell], Field(max_length=10_000)]


class IndexOptions(Options):
    """How sequences of states are described, whatever clusters them."""

    positive_states: StateNames = []
    """The states that count towards `integrative_potential`."""
    negative_states: StateNames = []
    """The states that count towards `negative_exposure`."""
    omega: float = Field(1.0, ge=0, le=20)
    """In those two indices, position i weighs i to this power."""
    self_loops: bool = False
    """Count staying in a state towards its in- and out-strength."""


class PersonCovariates(Options):
    """Mixed into a method for trajectories, whose panel then has covariates."""

    covariates: list[str] = Field([], max_length=50)
    """Columns that predict membership inside the model. A person's values are those of their earliest row that
    has them all, and people with no such row are left out."""


def person_covariates(method: Method) -> list[str]:
    return method.covariates if isinstance(method, PersonCovariates) else []


class OnSequences(Method, IndexOptions, DissimilarityOptions):
    """Mixed into a method that takes any dissimilarity between sequences."""

    stage = "trajectories"
    reads = "states"

    @property
    def distance_name(self) -> str | None:
        """None where the sequences decide."""
        return self.dissimilarity

    def details(self) -> list[str]:
        return SEQUENCE_DISTANCES[self.dissimilarity].details(self) if self.dissimilarity else []
