"""A kind of job that the product does not have. `test_new_analysis.py` adds it to a copy of the source."""

from typing import Literal

import numpy as np
import polars as pl

from clusterwise.analyses.source import FollowUp, source_states
from clusterwise.core.fitting.clustering import label_series
from clusterwise.report.charts import vega
from clusterwise.report.outline import Chart, Finding, section
from clusterwise.report.text_tables import text_table
from clusterwise.result import Analysis, Result


class LargestSpec(FollowUp):
    class LargestResult(Result):
        largest: int

    title = "The largest cluster"
    result_type = LargestResult

    kind: Literal["largest"]

    def resolve(self, inputs, limits):
        source_states(inputs)
        return self

    def run(self, inputs, progress=None, parts=None):
        counts, labels = np.bincount(source_states(inputs).labels), inputs.source.result.states.labels
        table = pl.DataFrame({"cluster": label_series("", np.arange(len(labels)), labels), "rows": counts})
        return Analysis(
            self.result_type(kind=self.kind, labels=labels, largest=counts.max()), {"counts": table}
        )

    def findings(self, subject):
        return [Finding(f"The largest has {subject.result.largest} rows", [])]

    def sections(self, subject):
        counts = subject.table("counts")
        bars = vega.layer(
            "bar", counts, x=vega.number("rows"), y=vega.category("cluster", subject.result.labels)
        )
        chart = Chart("counts", "Rows in each", "Longer is larger.", lambda: vega.Drawing(vega.plot(bars)))
        return [
            section(
                "counts",
                "The counts",
                [text_table("Rows by cluster", counts.columns, counts.cast(pl.String).rows()), chart],
            )
        ]

    def methods(self, subject):
        return ["We counted the rows."]
