"""What a clustering method is: its options, what it needs, and `fit`."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, StrictInt, StringConstraints, model_validator

from clusterwise.core.numerics.progress import Progress
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array, Options

AUTO_KS = [2, 3, 4, 5, 6]
MAX_K = 100
InformationCriterion = Literal["bic", "aic", "sabic", "caic", "awe", "clc", "kic", "icl"]
Criterion = (
    InformationCriterion | Literal["silhouette", "calinski_harabasz", "davies_bouldin", "elbow", "merge_jump"]
)
ClusterCount = Annotated[StrictInt, Field(ge=1, le=MAX_K)]
Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]


@dataclass(frozen=True)
class Fit:
    labels: Array
    """(m,) each item's cluster, from 0, or NOISE."""
    rule: Rule | None = None
    """Gives back `labels` on the fitted items. None where the method defines no such rule."""
    indices: dict[str, Any] = field(default_factory=dict)
    """Fields of FitIndices that only the method knows."""
    merges: Array | None = None
    """(m - 1, 4) a tree over the items, in SciPy's linkage format."""
    decisions: tuple[str, ...] = ()
    """Choices made for the caller, such as a sample or an automatic parameter."""


Fits = dict[int, Fit | FitError]


class Method(Options):
    """The class docstring is the method's entry in the catalogue."""

    method: str
    k: ClusterCount | Annotated[list[ClusterCount], Field(min_length=1)] | Literal["auto"] = "auto"
    """The number of clusters, a list to choose from, or `auto` for 2 to 6."""
    labels: list[Label] | None = Field(None, min_length=1, max_length=MAX_K)
    """Names for the clusters, lowest first. They fix k."""
    criterion: Criterion | None = None
    """What chooses k: by default `bic` for likelihood methods, else `silhouette`."""
    min_share: float = Field(0.05, ge=0, le=0.5)
    """A choice among several k takes none whose smallest cluster is below this share."""
    silhouette: Literal["auto", "exact"] = "auto"
    """`auto` samples past 5,000 distinct items. `exact` never does, and gives each row its own."""

    assumes: ClassVar[str]
    """What the method takes a cluster to be, in plain words."""
    default_criterion: ClassVar[Criterion] = "silhouette"
    has_likelihood: ClassVar[bool] = False
    finds_k: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = True

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if self.labels and len(set(self.labels)) < len(self.labels):
            raise ValueError("labels must differ from each other")
        if self.labels and self.k not in ("auto", len(self.labels), [len(self.labels)]):
            raise ValueError(f"there are {len(self.labels)} labels but k is {self.k}; give one of the two")
        return self

    @property
    def ks(self) -> list[int]:
        if self.labels:
            return [len(self.labels)]
        if self.k == "auto":
            return AUTO_KS
        return [self.k] if isinstance(self.k, int) else sorted(set(self.k))

    @abstractmethod
    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        """One fit, or the reason for none, for each k. A k's fit does not depend on the other ks.

        No k exceeds len(space). A method that finds k itself ignores `ks` and gives one entry.
        """

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """Fit a resample of the data that gave `rule`. A method may spend fewer starts on it."""
        return next(iter(self.fit(space, [k], seed, Progress()).values()))

    def scoring_rule(self, space: Space, fit: Fit) -> Rule | None:
        """How to place new items, if the nearest medoid is not the way."""
        return fit.rule

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        """Raise LimitError, naming a method that would fit, if this one needs more than `memory` bytes."""
