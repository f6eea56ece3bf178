"""The models that can be stored, imported and scored with."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.methods.base import MAX_K, Label
from clusterwise.core.prepare.preparation import Preparation, Scaling
from clusterwise.core.prepare.variables import Item, Variable
from clusterwise.core.rules import NearestRule
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.trajectories.curves_model import CurvesModel
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.table.table import Reading
from clusterwise.types import Options

Model = Annotated[StatesModel | TrajectoryModel | CurvesModel, Field(discriminator="kind")]


class KnownCentres(Options):
    """Cluster centres from elsewhere. A row joins the nearest, by Euclidean distance (SPSS's "classify only")."""

    centres: list[Annotated[dict[str, float], Field(min_length=1)]] = Field(min_length=1, max_length=MAX_K)
    """For each cluster, a value for each variable, in original units."""
    labels: list[Label] | None = None
    sd: dict[str, Annotated[float, Field(ge=1e-100)]] | None = None
    """Each variable's SD, if the centres were found on standardized variables."""

    @model_validator(mode="after")
    def _check_variables(self) -> Self:
        if any(
            values.keys() != self.centres[0].keys() for values in [*self.centres, self.sd or self.centres[0]]
        ):
            raise ValueError("every centre, and sd, must name the same variables")
        if self.labels is not None and not len(set(self.labels)) == len(self.labels) == len(self.centres):
            raise ValueError("give one label for each centre, all different")
        return self

    def model(self) -> StatesModel:
        names = list(self.centres[0])
        spread = [self.sd[name] if self.sd else 1.0 for name in names]
        return StatesModel(
            method="centres",
            labels=self.labels or [f"State {number + 1}" for number in range(len(self.centres))],
            preparation=Preparation(
                variables=[
                    Variable(name=name, items=[Item(column=Reading(name=name, type="number"))])
                    for name in names
                ],
                scaling=Scaling(centre=[[0.0] * len(names)], spread=[spread]),
            ),
            distance=EUCLIDEAN,
            rule=NearestRule.of(
                np.array([[centre[name] for name in names] for centre in self.centres]) / spread
            ),
        )
