"""What a clustering method is: its options, its description, what it needs, and `fit`."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, Self

import polars as pl
from pydantic import Field, StrictInt, StringConstraints, model_validator

from clusterwise.core.distances.between_rows import EUCLIDEAN, Euclidean, Gower, RowDistance
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.panel.channels import Channel
from clusterwise.core.prepare.choices import Needs
from clusterwise.core.prepare.covariates import Covariates
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.sample import Sample
from clusterwise.core.rules import NearestRule, Rule
from clusterwise.core.space import Space
from clusterwise.errors import FitError
from clusterwise.types import Array, Options, Stage

MAX_K = 100
_RESAMPLED_FOR_PAIRS, _RESAMPLED_FOR_CENTRES = 2000, 5000
_CELLS_FOR_CENTRES, _CELLS_FOR_SEQUENCES = 200_000, 50_000
InformationCriterion = Literal["bic", "aic", "sabic", "caic", "awe", "clc", "kic", "icl"]
Criterion = (
    InformationCriterion
    | Literal[
        "silhouette",
        "calinski_harabasz",
        "davies_bouldin",
        "elbow",
        "point_biserial",
        "hubert_gamma",
        "hubert_c",
        "merge_jump",
        "merit",
    ]
)
Expectation = Literal["uncorrelated", "equal_spread"]
ROUND: frozenset[Expectation] = frozenset({"uncorrelated", "equal_spread"})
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
    medoids: Array | None = None
    """(k,) the positions of the rule's prototypes, where those are items."""
    decisions: tuple[str, ...] = ()
    """Choices made for the caller, such as a sample or an automatic parameter."""
    settings: dict[str, float] = field(default_factory=dict)
    """The values of the options that can be automatic."""
    rationale: str | None = None
    """What was chosen and why, where the method chooses more than k."""
    method: "Method | None" = None
    """With those choices filled in, where options can state them."""


Fits = dict[int, Fit | FitError]


@dataclass(frozen=True)
class Chosen:
    """The fit that a job reports, for a method to make its own tables from."""

    space: Space
    item_of_member: Array
    """For each row or person in use, its item."""
    rule: Rule
    """With its clusters in the order of the labels."""
    labels: list[str]
    prepared: Prepared | None
    """None for sequences."""
    states: list[str]
    """What the codes of sequences stand for."""
    channels: tuple[Channel, ...] = ()
    """For sequences: the states of each channel of the panel."""
    covariates: Covariates | None = None
    """Those of a panel."""
    times: tuple[str, ...] = ()
    """A label for each step of a panel."""
    weights: Array = field(kw_only=True)
    """For each row or person in use."""


class Method(Options):
    """The class docstring is the method's entry in the catalogue."""

    method: str
    k: ClusterCount | Annotated[list[ClusterCount], Field(min_length=1)] | Literal["auto"] = "auto"
    """The number of clusters, a list to choose from, or `auto`: 2 to 6, or to 20 for the method `auto`."""
    labels: list[Label] | None = Field(None, min_length=1, max_length=MAX_K)
    """Names for the clusters, lowest first. They fix k."""
    criterion: Criterion | None = None
    """What chooses k: by default `merit` for `auto`, `bic` for likelihood methods, else `silhouette`."""
    min_share: float = Field(0.05, ge=0, le=0.5)
    """A choice among several k takes none whose smallest cluster is below this share."""
    silhouette: Literal["auto", "exact"] = "auto"
    """`auto` samples past 5,000 distinct items. `exact` never does, and gives each row its own."""

    title: ClassVar[str]
    """As it stands in a sentence."""
    assumes: ClassVar[str]
    """What the method takes a cluster to be, in plain words."""
    procedure: ClassVar[str] = ""
    """For a methods section, where the title does not tell a reader how to repeat it."""
    stage: ClassVar[Stage] = "states"
    rule_type: ClassVar[type[Rule]] = NearestRule
    """What its models hold."""
    default_criterion: ClassVar[Criterion] = "silhouette"
    auto_ks: ClassVar[range] = range(2, 7)
    has_likelihood: ClassVar[bool] = False
    finds_k: ClassVar[bool] = False
    takes_weights: ClassVar[bool] = True
    reads: ClassVar[Literal["measurements", "states"]] = "measurements"
    compares_pairs: ClassVar[bool] = True
    """Whether its time grows with the square of the rows."""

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
            return list(self.auto_ks)
        return [self.k] if isinstance(self.k, int) else sorted(set(self.k))

    @property
    def distance_name(self) -> str | None:
        """None for likelihood methods, which fit without one."""
        return None if self.has_likelihood else EUCLIDEAN.name

    @property
    def needs(self) -> Needs:
        return Needs(self.method, takes_missing=self.has_likelihood)

    def check(self, sample: Sample) -> None:
        """Raise InputError for options that do not suit these rows."""

    def ready(self, prepared: Prepared) -> Self:
        """With any options that are given in original units put on the scale of the space."""
        return self

    def row_distance(self, values: Array, n_levels: tuple[int, ...]) -> RowDistance:
        """Likelihood methods get one too, for their silhouettes and medoids."""
        return (Gower if any(n_levels) else Euclidean).learn(values, n_levels)

    def details(self) -> list[str]:
        """The settings that a methods section must state."""
        return []

    def shape(self) -> str:
        """A sentence on what these options take a cluster to be, beyond `assumes`."""
        return ""

    def expects(self) -> frozenset[Expectation]:
        """The assumptions that the fitted clusters are checked against."""
        return frozenset()

    @abstractmethod
    def fit(self, space: Space, ks: list[int], seed: int, progress: Progress) -> Fits:
        """One fit, or the reason for none, for each k. A k's fit does not depend on the other ks.

        No k exceeds len(space). Of `auto_ks`, those not worth trying may be left out. A method that finds k
        itself ignores `ks` and gives one entry.
        """

    def refit(self, space: Space, k: int, rule: Rule, seed: int) -> Fit | FitError:
        """Fit a resample of the data that gave `rule`. A method may spend fewer starts on it."""
        return next(iter(self.fit(space, [k], seed, Progress()).values()))

    def resample_size(self, space: Space) -> int:
        """How many rows it refits quickly."""
        width = space.items.shape[1]
        if not self.compares_pairs:
            return max(_RESAMPLED_FOR_PAIRS, min(_RESAMPLED_FOR_CENTRES, _CELLS_FOR_CENTRES // width))
        if space.items.dtype.kind == "i" and not space.has_matrix:
            return max(100, min(_RESAMPLED_FOR_PAIRS, _CELLS_FOR_SEQUENCES // width))
        return _RESAMPLED_FOR_PAIRS

    def resample_effort(self, rule: Rule) -> float:
        """The share of the usual number of refits that it can afford."""
        return 1.0

    def on_share(self, share: float) -> Self:
        """The method for a resample that holds this share of the rows."""
        return self

    def scoring_rule(self, space: Space, fit: Fit) -> Rule | None:
        """How to place new items, if the nearest medoid is not the way."""
        return fit.rule

    def tables(self, chosen: Chosen) -> dict[str, pl.DataFrame]:
        """Result tables of its own. Those of trajectories get `trajectory_` before their names."""
        return {}

    def check_size(self, n_items: int, n_variables: int, memory: int) -> None:
        """Raise LimitError, naming a method that would fit, if this one needs more than `memory` bytes."""
