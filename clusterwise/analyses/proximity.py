"""The proximity matrix as a table. It grows with the square of the rows, so it is computed on request."""

import numpy as np
import polars as pl

from clusterwise.core.prepare.variables import TableCells
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.trajectories.model import TrajectoryModel, sequence_distances
from clusterwise.errors import LimitError, NotFoundError
from clusterwise.result import Analysis
from clusterwise.table.table import Table

MAX_ITEMS = 2000


def distance_table(analysis: Analysis, table: Table) -> pl.DataFrame:
    """Each pair of clustered people, or of rows in a states job, with the one first in the input as `a`."""
    model = analysis.models.get("trajectories") or analysis.models.get("states")
    if isinstance(model, TrajectoryModel):
        _check_size(analysis.tables["subjects"]["trajectory"].count())
        ids, matrix = sequence_distances(analysis.tables, model)
    elif isinstance(model, StatesModel):
        observations = analysis.tables["observations"]
        table = model.stacking.table(table) if model.stacking else table
        used = observations["state"].is_not_null()
        _check_size(int(used.sum()))
        ids = observations["id"].filter(used)
        _, values = model.preparation.read(TableCells(Table(table.cells.filter(used), table.columns)))
        matrix = model.distance.matrix(values)
    else:
        raise NotFoundError("This job has no distances: only states and sequences of states do.")
    a, b = np.triu_indices(len(ids), 1)
    names = pl.Series(ids)
    distances = pl.Series(matrix[a, b].astype(np.float64), nan_to_null=True)
    return pl.DataFrame({"a": names.gather(a), "b": names.gather(b), "distance": distances})


def _check_size(n_items: int) -> None:
    if n_items > MAX_ITEMS:
        raise LimitError(
            f"The distances table is limited to {MAX_ITEMS:,} items, and this job has {n_items:,}."
        )
