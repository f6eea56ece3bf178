"""Every method. A new one is one class and one entry in METHODS; everything else here follows from those."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from clusterwise.core.distances.base import Distance
from clusterwise.core.distances.catalogue import ROW_DISTANCES, SEQUENCE_DISTANCES, SETTING_USERS
from clusterwise.core.linear_rule import LinearRule
from clusterwise.core.methods.auto.method import Auto
from clusterwise.core.methods.base import InformationCriterion, Method
from clusterwise.core.methods.dbscan import Dbscan
from clusterwise.core.methods.divisive import RowDivisive, TrajectoryDivisive
from clusterwise.core.methods.families import PanelMethod
from clusterwise.core.methods.growth import Growth
from clusterwise.core.methods.hdbscan import Hdbscan
from clusterwise.core.methods.hierarchical_kmeans import HierarchicalKMeans
from clusterwise.core.methods.hmm import Hmm
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.methods.lca import Lca
from clusterwise.core.methods.linkage import RowLinkage, TrajectoryLinkage
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.methods.markov import Markov
from clusterwise.core.methods.mean_shift import MeanShift
from clusterwise.core.methods.pam import RowPam, TrajectoryPam
from clusterwise.core.rules import NearestRule, Rule
from clusterwise.types import Record, Stage, by_tag, union_of

METHODS: list[type[Method]] = [
    Auto,
    Lpa,
    Lca,
    Hmm,
    KMeans,
    RowPam,
    RowLinkage,
    RowDivisive,
    HierarchicalKMeans,
    Dbscan,
    Hdbscan,
    MeanShift,
    TrajectoryPam,
    TrajectoryLinkage,
    TrajectoryDivisive,
    Markov,
    Growth,
]
DEFAULT_GRIDS: dict[Stage, list[dict[str, Any]]] = {
    "states": [{"method": "lpa", "model": ["EEI", "VVI", "EEE", "VVV"]}, {"method": ["kmeans", "ward.D2"]}],
    "trajectories": [{"method": ["pam", "ward.D2"], "dissimilarity": ["hamming", "lcs", "om_spell"]}],
}
"""What a selection compares if it is given no options."""
DISTANCES: dict[Stage, Mapping[str, type[Distance]]] = {
    "states": ROW_DISTANCES,
    "trajectories": SEQUENCE_DISTANCES,
}
_DISTANCE_OPTIONS: dict[Stage, str] = {"states": "distance", "trajectories": "dissimilarity"}


@cache
def methods_of(stage: Stage) -> dict[str, type[Method]]:
    return by_tag("method", *(method for method in METHODS if method.stage == stage))


def parse_method(stage: Stage, options: Mapping[str, Any]) -> Method:
    return methods_of(stage)[options["method"]].model_validate(options)


def title_of(stage: Stage, name: str) -> str:
    return parse_method(stage, {"method": name}).title


def methods_that(stage: Stage, holds: Callable[[type[Method]], bool]) -> str:
    """For a message that says what to use instead."""
    return ", ".join(name for name, method in methods_of(stage).items() if holds(method))


def default_states_method(options: Mapping[str, Any]) -> str:
    """`auto`, unless an option belongs to a mixture."""
    if "categorical" in options:
        return "lca"
    has_likelihood = options.get("criterion") in get_args(InformationCriterion)
    return (
        "lpa"
        if has_likelihood or options.keys() & {"model", "starts", "covariates", "ratio_test"}
        else "auto"
    )


def _options(stage: Stage, default: Callable[[Mapping[str, Any]], str]) -> Any:
    by_default = BeforeValidator(
        lambda given: {"method": default(given)} | given if isinstance(given, dict) else given
    )
    return Annotated[union_of(methods_of(stage).values()), Field(discriminator="method"), by_default]


def _rules(stage: Stage) -> Any:
    own = [LinearRule] if stage == "states" else []  # of a short form, which no method fits
    kinds = [NearestRule, *own, *(method.rule_type for method in methods_of(stage).values())]
    return Annotated[union_of(kinds), Field(discriminator="rule")]


if TYPE_CHECKING:
    StatesOptions = Method
    LpaByDefault = Method
    TrajectoryOptions = Method
    StatesRule = Rule
    TrajectoryRule = Rule
else:
    StatesOptions = _options("states", default_states_method)
    LpaByDefault = _options("states", lambda _: "lpa")
    TrajectoryOptions = _options("trajectories", lambda _: "pam")
    StatesRule, TrajectoryRule = _rules("states"), _rules("trajectories")


class MethodEntry(Record):
    name: str
    stage: Stage
    title: str
    description: str
    assumes: str
    has_likelihood: bool
    finds_k: bool
    takes_weights: bool
    reads: Literal["measurements", "states"]
    follows_people: bool
    """Whether it takes each person's rows together, and so needs their ids and times."""
    distances: list[str]
    """The distances or dissimilarities that can be asked for."""
    options: dict[str, Any]
    """The JSON Schema of its options."""


class DistanceEntry(Record):
    name: str
    stage: Stage
    option: str
    """The option that names it."""
    title: str
    alike: str
    """Two rows, or sequences, are alike if this holds."""
    settings: list[str]
    """The options that it takes, of those that only some distances do."""


def catalogue() -> list[MethodEntry]:
    return [
        MethodEntry(
            name=name,
            stage=method.stage,
            title=title_of(method.stage, name),
            description=inspect.getdoc(method) or "",
            assumes=method.assumes,
            has_likelihood=method.has_likelihood,
            finds_k=method.finds_k,
            takes_weights=method.takes_weights,
            reads=method.reads,
            follows_people=method.stage == "trajectories" or issubclass(method, PanelMethod),
            distances=list(DISTANCES[method.stage])
            if _DISTANCE_OPTIONS[method.stage] in method.model_fields
            else [],
            options=schema,
        )
        for method, schema in ((method, method.model_json_schema()) for method in METHODS)
        for name in get_args(method.model_fields["method"].annotation)
    ]


def distance_catalogue() -> list[DistanceEntry]:
    return [
        DistanceEntry(
            name=name,
            stage=stage,
            option=_DISTANCE_OPTIONS[stage],
            title=kind.title,
            alike=kind.alike,
            settings=[own for own, users in SETTING_USERS[_DISTANCE_OPTIONS[stage]].items() if name in users],
        )
        for stage, kinds in DISTANCES.items()
        for name, kind in kinds.items()
    ]
