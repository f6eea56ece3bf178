"""The kinds of job."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Field, TypeAdapter, create_model

from clusterwise.analyses.base import Inputs, Part, Spec
from clusterwise.analyses.clustering import StatesSpec, TrajectoriesSpec
from clusterwise.analyses.comparison.spec import ComparisonSpec
from clusterwise.analyses.outcomes.spec import OutcomesSpec
from clusterwise.analyses.selection.spec import SelectionSpec
from clusterwise.analyses.short_form.spec import ShortFormSpec
from clusterwise.analyses.simulation.spec import SimulationSpec
from clusterwise.analyses.tracking.spec import TrackingSpec
from clusterwise.core.numerics.progress import Progress
from clusterwise.report.traits import suggested_labels
from clusterwise.result import Analysis, Result
from clusterwise.table.table import Table

KINDS: list[type[Spec]] = [
    StatesSpec,
    TrajectoriesSpec,
    SelectionSpec,
    SimulationSpec,
    OutcomesSpec,
    ComparisonSpec,
    ShortFormSpec,
    TrackingSpec,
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
    parts_of_result = dict(analysis.result) | {
        "wording": _wording(analysis, inputs.later_table or inputs.table)
    }
    result = JobResult(**parts_of_result)
    if result.states:
        names = suggested_labels(Analysis(result, analysis.tables, analysis.models))
        result.states = result.states.model_copy(update={"suggested_labels": names})
    return Analysis(result, analysis.tables, analysis.models)


def _wording(analysis: Analysis, table: Table | None) -> dict[str, str]:
    """Of the columns that the result or its tables speak of."""
    names = set(analysis.result.variables)
    for frame in analysis.tables.values():
        names.update(frame["variable"].unique() if "variable" in frame else [])
    columns = [column for column in (table.columns if table else []) if column.name in names]
    return {column.name: column.label for column in columns if column.label} | (analysis.result.wording or {})
