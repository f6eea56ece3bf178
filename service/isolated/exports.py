"""Builds tables and files from stored bytes. These functions may run in a subprocess."""

from collections.abc import Callable

import polars as pl

from clusterwise.intake.snapshot import Snapshot
from clusterwise.report.export import once_for_each_time, with_own_columns
from clusterwise.result import Analysis
from clusterwise.store import models
from clusterwise.store.results import PackedAnalysis
from clusterwise.table.table import Table
from clusterwise.types import Stage
from service.isolated.tables import TableView


def stored_table(view: TableView, parquet: bytes, dataset: Snapshot | None, id_column: str | None) -> bytes:
    """With a dataset, its own columns are added."""
    if dataset is None:
        return view.render(pl.scan_parquet(parquet))
    frame = pl.read_parquet(parquet)
    table = once_for_each_time(dataset.table(), frame)
    whole = with_own_columns(frame, table, id_column)
    return view.render(whole.lazy(), table, table.ids(id_column or table.usual("id")))


def computed_table(
    view: TableView,
    compute: Callable[[Analysis, Table], pl.DataFrame],
    packed: PackedAnalysis,
    dataset: Snapshot,
) -> bytes:
    return view.render(compute(packed.analysis(), dataset.table()).lazy())


def renamed(job_id: str, packed: PackedAnalysis, labels: dict[Stage, list[str]]) -> PackedAnalysis:
    analysis = packed.analysis()
    for stage, names in labels.items():
        analysis = analysis.renamed(stage, names)
    return PackedAnalysis.of(job_id, analysis)


def scores(view: TableView, model: str, dataset: Snapshot, own_columns: bool) -> bytes:
    table = dataset.table()
    frame = models.parse(model).score(table)
    return view.render((with_own_columns(frame, table) if own_columns else frame).lazy(), table, frame["id"])
