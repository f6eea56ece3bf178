"""The report's tables, as text that is ready to show."""

from dataclasses import dataclass
from itertools import groupby

import polars as pl

from clusterwise.core.evidence.results import Estimate, LikelihoodRatio
from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.fitting.results import Candidate, Selection
from clusterwise.report.colours import Palette
from clusterwise.report.names import candidate_name, decimals_for, figure, index_name, percent
from clusterwise.report.subject import Subject
from clusterwise.types import Stage

_MOST_ROWS = 120
_MOST_COLUMNS = 7
_MOST_SPELLS = 8


@dataclass(frozen=True)
class Cell:
    text: str
    aside: str = ""
    """Set paler, after the text."""
    colour: str | None = None
    is_prose: bool = False


@dataclass(frozen=True)
class Row:
    cells: list[Cell | str]
    mood: str = ""
    """`chosen` or `passed`."""


@dataclass(frozen=True)
class Grid:
    title: str
    columns: list[Cell | str]
    rows: list[Row]
    note: str = ""


def _grid(title: str, columns: list[Cell | str], rows: list[Row], note: str = "") -> Grid:
    """Without the columns that hold nothing, and cut to a length that can be read."""
    shown = rows[:_MOST_ROWS]
    filled = [j for j in range(len(columns)) if any(row.cells[j] not in ("–", "") for row in shown)]
    cut = f" The first {len(shown)} of {len(rows):,} rows; the job's tables hold them all." * (shown != rows)
    kept = [Row([row.cells[j] for j in filled], row.mood) for row in shown]
    return Grid(title, [columns[j] for j in filled], kept, (note + cut).strip())


def _named(label: str, colours: Palette) -> Cell:
    return Cell(label, colour=colours[label])


def _prose(text: str | None) -> Cell | str:
    return Cell(text, is_prose=True) if text else ""


def clusters(subject: Subject, stage: Stage) -> Grid:
    solution, colours = subject.solution(stage), subject.colours(stage)
    stability = solution.evidence.stability if solution.evidence else None
    sketches = _state_sketches(subject) if stage == "states" else _trajectory_sketches(subject)
    rows = [
        Row(
            [
                _named(label, colours),
                f"{solution.sizes[place]:,}",
                percent(solution.shares[place], 1),
                Cell(stability.ratings[place] or "", figure(stability.jaccard[place], 2))
                if stability
                else "",
                _prose(sketches[place]),
            ]
        )
        for place, label in enumerate(solution.labels)
    ]
    if solution.n_noise:
        share = percent(1 - sum(solution.shares), 1)
        rows.append(Row([_named(NOISE_LABEL, colours), f"{solution.n_noise:,}", share, "", ""]))
    names = (
        ("State", "Rows", "What stands out")
        if stage == "states"
        else ("Trajectory", "People", "Typical course")
    )
    share = "Weighted share" if subject.spec["data"]["weight"] else "Share"
    return _grid("", [names[0], names[1], share, "Stability", _prose(names[2])], rows)


def _state_sketches(subject: Subject) -> list[str]:
    """The three variables on which each state is farthest from the rest."""
    solution = subject.solution("states")
    weight = pl.col("state").to_physical().replace_strict(dict(enumerate(solution.shares)))
    usual = (pl.col("share") * weight).sum().over("variable", "category") / sum(solution.shares)
    table = subject.table("profiles").with_columns(
        lift=pl.coalesce(pl.col("z_mean").abs(), 2 * (pl.col("share") - usual))
    )
    sketches = []
    for label in solution.labels:
        own = table.filter(pl.col("lift") >= 0.35, state=label).sort(
            "lift", descending=True, maintain_order=True
        )
        traits = [
            f"{row['variable']}: {row['category']}"
            if row["category"] is not None
            else f"{'high' if row['z_mean'] > 0 else 'low'} {row['variable']}"
            for row in own.head(3).to_dicts()
        ]
        sketches.append(", ".join(traits) or "near the average throughout")
    return sketches


def _trajectory_sketches(subject: Subject) -> list[str]:
    assert subject.result.trajectories
    sketches = []
    for description in subject.result.trajectories.descriptions:
        spells = [f"{state}\u00a0×{len(list(run))}" for state, run in groupby(description.medoid)]
        sketches.append(" → ".join(spells[:_MOST_SPELLS] + ["…"] * (len(spells) > _MOST_SPELLS)))
    return sketches


def profiles(subject: Subject) -> list[Grid]:
    """As many tables as it takes to fit the states across a page."""
    states = subject.result.states
    assert states
    effects, colours = (
        {entry.variable: entry.effect for entry in states.separation},
        subject.colours("states"),
    )
    table = subject.table("profiles").select("variable", "category", "mean", "sd", "share")
    lines = table.partition_by("variable", "category", as_dict=True)
    note = (
        f"Means with SDs, or shares. Separation is η² or Cramér's V², from 0 to 1. {states.separation_note}"
    )
    grids = []
    for first in range(0, states.k, _MOST_COLUMNS):
        rows = []
        for (variable, answer), line in lines.items():
            places = decimals_for([*line["mean"], *line["sd"]])
            own = line.slice(first, _MOST_COLUMNS).select("mean", "sd", "share").iter_rows()
            cells = [
                percent(share) if answer else Cell(figure(mean, places), f"({figure(sd, places)})")
                for mean, sd, share in own
            ]
            name = f"{variable}: {answer}" if answer else str(variable)
            rows.append(Row([name, *cells, figure(effects[str(variable)], 2)]))
        heads = [_named(label, colours) for label in states.labels[first : first + _MOST_COLUMNS]]
        grids.append(_grid("The states in original units", ["Variable", *heads, "Separation"], rows, note))
    return grids


def sequence_indices(subject: Subject) -> Grid:
    found = subject.result.trajectories
    assert found
    names = [
        "unique_states",
        "transitions",
        "entropy",
        "complexity",
        "integrative_potential",
        "negative_exposure",
    ]
    rows = [
        Row([_named(label, subject.colours("trajectories")), *(figure(own.indices.get(n), 2) for n in names)])
        for label, own in zip(found.labels, found.descriptions, strict=True)
    ]
    heads = [name.replace("_", " ").capitalize() for name in names]
    return _grid(
        "How varied the sequences are", ["Trajectory", *heads], rows, "Means over each trajectory's people."
    )


def candidates(title: str, compared: list[Candidate], criteria: set[str], best: str) -> Grid:
    """`best` is the remark on a recommended one."""
    decimals = {"log_likelihood": 1, "bic": 1, "entropy": 2, "silhouette": 3, "min_size": 0}
    more = {"total_withinss" if criterion == "elbow" else criterion for criterion in criteria}
    decimals |= dict.fromkeys(sorted(more - decimals.keys()), 2)
    is_mixed = len(set(map(candidate_name, compared))) > 1
    if len(compared) > _MOST_ROWS:
        compared = sorted(compared, key=lambda candidate: not candidate.recommended)
    rows = [
        Row(
            [
                candidate_name(c) if is_mixed else "",
                str(c.k or "–"),
                *(figure(getattr(c.fit, index, None), places) for index, places in decimals.items()),
                _prose(best if c.recommended else c.reason),
            ],
            "chosen" if c.recommended and best else "" if c.eligible else "passed",
        )
        for c in compared
    ]
    heads = [name[0].upper() + name[1:] for name in map(index_name, decimals)]
    return _grid(title, ["Method", "k", *heads, _prose("Remark")], rows)


def agreement(selection: Selection) -> Grid:
    rows = [Row([pair.a, _prose(pair.b), figure(pair.adjusted_rand, 2)]) for pair in selection.agreement]
    note = "1 is the same partition, and 0 is no more alike than by chance."
    return _grid(
        "Do the recommended candidates agree?", ["Candidate", _prose("With"), "Adjusted Rand"], rows, note
    )


def likelihood_ratios(found: LikelihoodRatio) -> Grid:
    rows = [
        Row(
            [
                f"{t.k} against {t.k - 1}",
                figure(t.statistic, 1),
                "≤ " * t.at_floor + figure(t.p, 3),
                str(t.replicates),
            ]
        )
        for t in found.tests
    ]
    return _grid("Bootstrap likelihood-ratio tests", ["Classes", "Statistic", "p", "Replicates"], rows)


def outcome(subject: Subject, name: str) -> Grid:
    rows = []
    for row in subject.table("outcomes").filter(outcome=name).to_dicts():
        write = figure if row["category"] is None else lambda share: percent(share, 1)
        estimates = [
            write(row[column]) for column in ("estimate", "standard_error", "ci_low", "ci_high", "naive")
        ]
        is_corrected = (subject.result.outcomes or {})[name].correction != "none"
        group = row["group"] or "Everyone" * bool(subject.spec["by"])
        labels = [_named(row["cluster"], subject.outcome_colours), _prose(group), _prose(row["category"])]
        rows.append(Row([*labels, *estimates[:2], " to ".join(estimates[2:4]), estimates[4] * is_corrected]))
    heads = [
        "Cluster",
        _prose(subject.spec["by"]),
        _prose("Answer"),
        "Estimate",
        "SE",
        "95% interval",
        "Uncorrected",
    ]
    return _grid(name, heads, rows, (subject.result.outcomes or {})[name].uncertainty)


def covariates(subject: Subject) -> Grid:
    rows = [
        Row(
            [
                row["covariate"] + (f": {row['category']}" if row["category"] else ""),
                _named(row["cluster"], subject.outcome_colours),
                Cell(figure(row["coefficient"], 2), f"({figure(row['standard_error'], 2)})"),
                figure(row["odds_ratio"]),
                f"{figure(row['ci_low'])} to {figure(row['ci_high'])}",
            ]
        )
        for row in subject.table("covariates").to_dicts()
    ]
    heads = ["Covariate", _prose("Cluster"), "Log odds (SE)", "Odds ratio", "95% interval"]
    return _grid("Covariates", heads, rows, f"Against {(subject.result.labels or [''])[0]}.")


def simulation(subject: Subject) -> Grid:
    found = subject.result.simulation
    assert found

    def cell(estimate: Estimate | None) -> Cell | str:
        return Cell(figure(estimate.value, 2), f"({figure(estimate.error, 2)})") if estimate else "–"

    rows = [
        Row(
            [
                f"{size.n:,}",
                *map(cell, (size.k_recovered, size.adjusted_rand, size.separated)),
                *map(cell, (size.false_alarm, size.criterion_false_alarm)),
                str(size.failed + size.null_failed or "–"),
            ]
        )
        for size in found.sizes
    ]
    heads = ["n", "Right k", "Adjusted Rand", "Separated", "False verdict", "Criterion misled", "Failed runs"]
    note = f"Shares of {found.replicates:,} replicates, and the mean adjusted Rand, with Monte Carlo standard errors."
    return _grid("At each sample size", [*heads], rows, note)
