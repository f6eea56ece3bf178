"""Every method that clusters rows. A new method is one file and one line here."""

import inspect
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field

from clusterwise.core.distances.rows import RowDistanceName, RowDistanceOptions
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.dbscan import Dbscan
from clusterwise.core.methods.divisive import Divisive
from clusterwise.core.methods.hdbscan import Hdbscan
from clusterwise.core.methods.hierarchical_kmeans import HierarchicalKMeans
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.methods.lca import Lca
from clusterwise.core.methods.linkage import Linkage
from clusterwise.core.methods.lpa import Lpa
from clusterwise.core.methods.mean_shift import MeanShift
from clusterwise.core.methods.pam import Pam
from clusterwise.core.stages.trajectories.options import TrajectoryMethod
from clusterwise.types import Record, Stage


class RowPam(Pam, RowDistanceOptions):
    __doc__ = Pam.__doc__


class RowLinkage(Linkage, RowDistanceOptions):
    __doc__ = Linkage.__doc__


class RowDivisive(Divisive, RowDistanceOptions):
    __doc__ = Divisive.__doc__


StatesMethod = (
    Lpa | Lca | KMeans | RowPam | RowLinkage | RowDivisive | HierarchicalKMeans | Dbscan | Hdbscan | MeanShift
)


def _by_default(method: str) -> BeforeValidator:
    return BeforeValidator(lambda given: {"method": method} | given if isinstance(given, dict) else given)


StatesOptions = Annotated[StatesMethod, Field(discriminator="method"), _by_default("lpa")]
TrajectoryOptions = Annotated[TrajectoryMethod, Field(discriminator="method"), _by_default("pam")]


class MethodEntry(Record):
    name: str
    stage: Stage
    description: str
    assumes: str
    has_likelihood: bool
    finds_k: bool
    takes_weights: bool
    distances: list[str]
    """The distances or dissimilarities that can be asked for."""
    options: dict[str, Any]
    """The JSON Schema of its options."""


def _entries(stage: Stage, method: type[Method]) -> list[MethodEntry]:
    schema = method.model_json_schema()
    distances = get_args(RowDistanceName) if "distance" in method.model_fields else ()
    if choice := schema["properties"].get("dissimilarity"):
        distances = next(option["enum"] for option in choice.get("anyOf", [choice]) if "enum" in option)
    return [
        MethodEntry(
            name=name,
            stage=stage,
            description=inspect.getdoc(method) or "",
            assumes=method.assumes,
            has_likelihood=method.has_likelihood,
            finds_k=method.finds_k,
            takes_weights=method.takes_weights,
            distances=list(distances),
            options=schema,
        )
        for name in get_args(method.model_fields["method"].annotation)
    ]


def catalogue() -> list[MethodEntry]:
    unions: dict[Stage, Any] = {"states": StatesMethod, "trajectories": TrajectoryMethod}
    return [
        entry
        for stage, union in unions.items()
        for method in get_args(union)
        for entry in _entries(stage, method)
    ]
