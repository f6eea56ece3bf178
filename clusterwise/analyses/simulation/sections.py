"""What a `simulation` job shows."""

from functools import partial

import polars as pl

from clusterwise.analyses.simulation.result import Simulation, SimulationResult
from clusterwise.core.evidence_results import Estimate
from clusterwise.core.methods.catalogue import parse_method
from clusterwise.core.prepare.exclusions import counted
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, at, layer, number, plot
from clusterwise.report.colours import palette
from clusterwise.report.methods_text import method_phrase
from clusterwise.report.names import figure, listed
from clusterwise.report.outline import Cell, Chart, Finding, Section, TextTable, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, text_table

_MEASURES = {
    "With clusters": {
        "k_recovered": "Right number of clusters",
        "adjusted_rand": "Agreement with the truth (ARI)",
        "separated": "Verdict: separated",
    },
    "Without clusters": {
        "false_alarm": "False verdict: separated",
        "criterion_false_alarm": "Criterion alone is misled",
    },
}


def findings(subject: Subject[SimulationResult]) -> list[Finding]:
    found = subject.result.simulation
    return [Finding(f"Recovering {counted(found.k, 'cluster')} in simulated data", [found.summary])]


def sections(subject: Subject[SimulationResult]) -> list[Section]:
    chart = Chart(
        "recovery",
        "Recovery against sample size",
        "A sample is large enough where the left lines are high and false verdicts stay near or under 5%.",
        partial(_recovery, subject),
    )
    return [section("simulation", "The simulation", [chart, _by_size(subject.result.simulation)])]


def methods(subject: Subject[SimulationResult]) -> list[str]:
    found = subject.result.simulation
    source = "like the fitted states" if subject.spec["job_id"] else "from the design given below"
    return [
        f"At n = {listed([f'{size.n:,}' for size in found.sizes])}, we simulated {found.replicates:,} data sets with "
        f"{counted(found.k, 'cluster')}, {source}, and as many with none.",
        f"Each was analysed by {method_phrase(parse_method('states', subject.spec['states']))}.",
        "We recorded how often the number of clusters was recovered, the adjusted Rand index with the true "
        "memberships, and how often a test against cluster-free data found separated groups.",
    ]


def _by_size(found: Simulation) -> TextTable:
    def cell(estimate: Estimate | None) -> Cell | str:
        return Cell(figure(estimate.value, 2), f"({figure(estimate.error, 2)})") if estimate else "–"

    rows: list[TextCells] = [
        [
            f"{size.n:,}",
            *map(cell, (size.k_recovered, size.adjusted_rand, size.separated)),
            *map(cell, (size.false_alarm, size.criterion_false_alarm)),
            str(size.failed + size.null_failed or "–"),
        ]
        for size in found.sizes
    ]
    heads = ["n", "Right k", "Adjusted Rand", "Separated", "False verdict", "Criterion misled", "Failed runs"]
    note = f"Shares of {found.replicates:,} replicates, and the mean adjusted Rand, with Monte Carlo standard errors."
    return text_table("At each sample size", heads, rows, note)


def _recovery(subject: Subject) -> Drawing:
    table = subject.table("simulation").drop_nulls("value").with_columns(pl.col("measure").cast(pl.String))
    names = {measure: name for group in _MEASURES.values() for measure, name in group.items()}
    names = {measure: name for measure, name in names.items() if measure in table["measure"]}
    colour = vega.colour("measure", palette(list(names.values()), "trajectories"))
    sizes, margin = table["n"].unique().sort().to_list(), 1.96 * pl.col("error").fill_null(0)
    x = number(
        "n",
        "Sample size",
        {"type": "log", "nice": False, "padding": 20},
        values=sizes,
        tickCount=len(sizes),
        format=",d",
        grid=False,
    )
    y = number("value", None, {"domain": [0, 1]}, format="%", tickCount=5)
    views = []
    for (title, measures), target in zip(_MEASURES.items(), (0.8, 0.05), strict=True):
        rows = table.filter(pl.col("measure").is_in(list(measures))).select(
            "n",
            pl.col("value").clip(0, 1),
            pl.col("measure").replace(names),
            low=(pl.col("value") - margin).clip(0, 1),
            high=(pl.col("value") + margin).clip(0, 1),
        )
        layers = [
            vega.guide("y", target),
            layer({"type": "rule", "opacity": 0.5}, x=x, y=at("low"), y2={"field": "high"}, color=colour),
            layer({"type": "line", "strokeWidth": 2}, x=x, y=y, color=colour),
            layer({"type": "circle", "size": 60, "opacity": 1, "tooltip": True}, x=x, y=y, color=colour),
        ]
        views += [plot(*layers, rows=rows, width=vega.panel_width(2), height=230, title=title)] * bool(
            rows.height
        )
    return Drawing(
        vega.panels(views, 2), "Whiskers are 95% Monte Carlo intervals. The dashed lines are at 80% and 5%."
    )
