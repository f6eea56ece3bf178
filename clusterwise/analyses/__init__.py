"""The kinds of job."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Field, TypeAdapter, create_model

from clusterwise.analyses.base import Inputs, Part, Spec
from clusterwise.analyses.clustering import StatesSpec, TrajectoriesSpec
from clusterwise.analyses.outcomes.spec import OutcomesSpec
from clusterwise.analyses.selection.spec import SelectionSpec
from clusterwise.analyses.simulation.spec import SimulationSpec
from clusterwise.core.numerics.progress import Progress
from clusterwise.result import Analysis, Result

KINDS: list[type[Spec]] = [
    StatesSpec,
    TrajectoriesSpec,
    SelectionSpec,
    SimulationSpec,
    OutcomesSpec,
]

if TYPE_CHECKING:
    JobSpec = Spec
    JobResult = Result
else:
    JobSpec = Annotated[Union[*KINDS], Field(discriminator="kind")]
    JobResult = create_model(
        "JobResult",
        __base__=Result,
        __module__=__name__,
        __doc__="The parts that a kind of job does not make are null.",
        **{
            name: (field.annotation | None, Field(None, description=field.description))
            for kind in KINDS
            for name, field in kind.result_type.model_fields.items()
            if name not in Result.model_fields
        },
    )


@cache
def _adapter() -> TypeAdapter[Spec]:
    return TypeAdapter(JobSpec)


def parse_spec(document: Mapping[str, Any]) -> Spec:
    """Raises pydantic's ValidationError."""
    return _adapter().validate_python(document)


def run_job(spec: Spec, inputs: Inputs, progress: Progress, parts: list[Part] | None = None) -> Analysis:
    """The one way in which a worker, the command line and Python run a resolved spec."""
    analysis = spec.run(inputs, progress, parts)
    return Analysis(JobResult(**dict(analysis.result)), analysis.tables, analysis.models)
