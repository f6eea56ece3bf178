"""The result of a `selection` job."""

from clusterwise.core.fitting.results import Selection
from clusterwise.result import Result


class SelectionResult(Result):
    selection: Selection
