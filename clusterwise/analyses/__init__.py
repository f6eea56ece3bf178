"""The kinds of job."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

from pydantic import Field, TypeAdapter

from clusterwise.analyses.clustering import StatesSpec, TrajectoriesSpec
from clusterwise.analyses.outcomes.spec import OutcomesSpec
from clusterwise.analyses.selection.spec import SelectionSpec
from clusterwise.analyses.simulation.spec import SimulationSpec

JobSpec = Annotated[
    StatesSpec | TrajectoriesSpec | SelectionSpec | SimulationSpec | OutcomesSpec, Field(discriminator="kind")
]


@cache
def _adapter() -> TypeAdapter[JobSpec]:
    return TypeAdapter(JobSpec)


def parse_spec(document: Mapping[str, Any]) -> JobSpec:
    """Raises pydantic's ValidationError."""
    return _adapter().validate_python(document)
