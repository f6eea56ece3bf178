"""A latent model's own tables: its estimates, how well it classifies and fits, and the choice of its classes."""

import math

import polars as pl
from scipy.special import ndtr

from clusterwise.core.fitting.results import Candidate, Solution
from clusterwise.core.latent.estimates import INTERCEPT, PROPORTIONS
from clusterwise.report.names import decimals_for, figure, index_name, p_figure
from clusterwise.report.outline import Blocks, Cell, TextRow, TextTable
from clusterwise.report.subject import Subject, staged
from clusterwise.report.text_tables import amount, cells, named, prose, share, text_table
from clusterwise.types import Stage

_MAX_CLASSES_ACROSS = 4
_MAX_PAIRS = 10
_NOTABLE_RESIDUAL = 3.84
_TITLES = {
    "share": "shares",
    "mean": "means",
    "probability": "chances of each answer",
    "curve": "curves",
    "transition": "chances of each move",
    "variance": "variances",
    "covariance": "covariances",
}
_KEYS = ("variable", "category", "with")


def estimates_of(subject: Subject, stage: Stage, parameter: str) -> pl.DataFrame | None:
    table = subject.analysis.tables.get(staged(stage, "estimates"))
    rows = None if table is None else table.filter(parameter=parameter)
    return rows if rows is not None and rows.height else None


def model_shares(subject: Subject, stage: Stage) -> list[float] | None:
    """In the order of the labels, where the model has one for each cluster."""
    rows = estimates_of(subject, stage, "share")
    if rows is None or _are_first_shares(subject, stage):
        return None
    return rows["estimate"].fill_null(0).to_list()


def _are_first_shares(subject: Subject, stage: Stage) -> bool:
    """Where rows move between states, the model's shares are those that people start in."""
    return stage == "states" and estimates_of(subject, stage, "transition") is not None


def has_estimated_profiles(subject: Subject) -> bool:
    return "estimates" in subject.analysis.tables


def _in_original_units(subject: Subject) -> bool:
    return subject.spec["data"].get("standardize") in (None, "global", "range", "none")


def best_profiles(subject: Subject) -> pl.DataFrame:
    """The `profiles` table, with the model's means, intervals and shares in place of the assigned rows'."""
    table = subject.table("profiles")
    if not has_estimated_profiles(subject):
        return table
    ends = {"mean": "estimate", "ci_low": "low", "ci_high": "high"}
    own = subject.table("estimates").filter(pl.col("parameter").is_in(["mean", "probability"]))
    own = own.select("state", "variable", "category", "estimate", low="ci_low", high="ci_high")
    table = table.join(
        own, on=["state", "variable", "category"], how="left", nulls_equal=True, maintain_order="left"
    )
    is_number = pl.col("category").is_null()
    changes: dict[str, pl.Expr] = {
        f"z_{name}": pl.when(is_number).then(source) for name, source in ends.items()
    }
    if _in_original_units(subject):  # z-scores are a line in the original units, which the assigned rows give
        slope = (pl.col("z_sd").sum() / pl.col("sd").sum()).over("variable").fill_nan(1)
        offset = (pl.col("z_mean") - slope * pl.col("mean")).mean().over("variable")
        changes = {name: offset + slope * value for name, value in changes.items()}
    is_modelled = ~is_number | _in_original_units(subject)
    changes |= {name: pl.when(is_modelled).then(source).otherwise(name) for name, source in ends.items()}
    changes["mean"] = pl.when(is_number).then(changes["mean"])
    return table.with_columns(**changes, share=pl.when(~is_number).then("estimate")).drop(ends.values())


def estimate_tables(subject: Subject, stage: Stage) -> Blocks:
    table = subject.analysis.tables.get(staged(stage, "estimates"))
    if table is None:
        return
    notes = [
        "Each estimate is followed by its standard error and 95% interval, which allow for uncertain membership."
    ]
    if table.filter(~pl.col("boundary"))["se"].null_count():
        notes.append(
            "Those without are not identified by this data, or the model is too large to give errors."
        )
    if table["boundary"].any():
        notes.append("One that is on its boundary has neither.")
    if not _in_original_units(subject) and table["parameter"].is_in(["mean", "curve"]).any():
        notes.append("Numbers are on the standardized scale, which differs between groups or rows.")
    yield " ".join(notes)
    first = {"share": "shares at the first time"} if _are_first_shares(subject, stage) else {}
    if stage == "trajectories":
        first["probability"] = "chances of each first state"
    for parameter, title in (_TITLES | first).items():
        if (rows := estimates_of(subject, stage, parameter)) is not None:
            yield from _across_classes(subject, stage, f"The model's {title}", rows, parameter in PROPORTIONS)
    if (rows := estimates_of(subject, stage, "coefficient")) is not None:
        yield _coefficients(subject, stage, rows)


def _estimate_cell(row: dict, places: int) -> Cell:
    if row["se"] is None:
        return amount(row["estimate"], places, "boundary" if row["boundary"] else "")
    se, low, high = (figure(row[name], places) for name in ("se", "ci_low", "ci_high"))
    return amount(row["estimate"], places, f"({se}) [{low}, {high}]")


def _across_classes(
    subject: Subject, stage: Stage, title: str, rows: pl.DataFrame, is_proportion: bool
) -> Blocks:
    """A column for each class, or one for what they all share."""
    lines: dict[tuple, dict[str | None, dict]] = {}
    for row in rows.to_dicts():
        lines.setdefault(tuple(row[key] for key in _KEYS), {})[row["state"]] = row
    for line in lines.values():
        values = [row["estimate"] or 0 for row in line.values()]
        if (
            rows["parameter"][0] in ("variance", "covariance")
            and len(line) > 1
            and math.isclose(min(values), max(values))
        ):
            shared = next(iter(line.values()))
            line.clear()
            line[None] = shared
    joint, colours = " → " if rows["parameter"][0] == "transition" else " with ", subject.colours(stage)
    columns = [
        c for c in (*subject.solution(stage).labels, None) if any(c in line for line in lines.values())
    ]
    for first in range(0, len(columns), _MAX_CLASSES_ACROSS):
        shown, written = columns[first : first + _MAX_CLASSES_ACROSS], []
        for (variable, category, other), line in lines.items():
            name = ": ".join(filter(None, [variable and subject.worded(variable), category]))
            name += f"{joint}{subject.worded(other)}" if other and other != variable else ""
            places = 3 if is_proportion else decimals_for(row["estimate"] for row in line.values())
            figures = [_estimate_cell(line[c], places) if c in line else "" for c in shown]
            written.append([prose(name.strip()), *figures])
        yield text_table(title, [prose(""), *(named(c, colours) if c else "All" for c in shown)], written)


def _coefficients(subject: Subject, stage: Stage, rows: pl.DataFrame) -> TextTable:
    def written(row: dict) -> list[Cell | str]:
        name = ": ".join(filter(None, [row["variable"] and subject.worded(row["variable"]), row["category"]]))
        ratio, p = Cell(""), ""
        if row["se"]:
            p = p_figure(2 * ndtr(-abs(row["estimate"] / row["se"])))
            odds = [figure(math.exp(min(row[end], 700))) for end in ("estimate", "ci_low", "ci_high")]
            ratio = ratio if row["variable"] == INTERCEPT else Cell(odds[0], f"[{odds[1]}, {odds[2]}]")
        estimate = _estimate_cell(row, decimals_for([row["estimate"], row["se"]]))
        return [named(row["state"], subject.colours(stage)), prose(name), estimate, ratio, p]

    return text_table(
        "What predicts membership",
        ["Class", prose("Covariate"), "Log odds", "Odds ratio", "p"],
        map(written, rows.to_dicts()),
        f"Against {subject.solution(stage).labels[0]}, and estimated together with the classes.",
    )


def classification(subject: Subject, stage: Stage, table: pl.DataFrame) -> Blocks:
    labels, colours = subject.solution(stage).labels, subject.colours(stage)
    chances = table["probability"].to_numpy().reshape(len(labels), -1)
    yield text_table(
        "How often each class is recognised",
        ["True class", *(named(label, colours) for label in labels)],
        (
            [named(label, colours), *(amount(p, 3) for p in own)]
            for label, own in zip(labels, chances, strict=True)
        ),
        "The chance, by the model, that a member of the row's class is assigned to the column's.",
    )


def residuals(subject: Subject, stage: Stage, table: pl.DataFrame) -> Blocks:
    notable = int((table["residual"] > _NOTABLE_RESIDUAL).sum())
    yield text_table(
        "Pairs that are most related within the classes",
        [prose("Variable"), prose("With"), "Residual"],
        ([prose(a), prose(b), amount(residual, 2)] for a, b, residual in table.head(_MAX_PAIRS).rows()),
        f"The model takes them to be unrelated. A residual above {_NOTABLE_RESIDUAL} is worth a look, and that holds "
        f"for {notable:,} of {table.height:,}. It is a guide and no test.",
    )


def class_choice(stage: Stage, solution: Solution) -> TextTable:
    criteria = dict.fromkeys(["aic", "bic", "sabic", "caic", solution.criterion or "bic"], 1)
    decimals = {
        "log_likelihood": 1,
        "n_parameters": 0,
        **criteria,
        "entropy": 2,
        "g_squared": 1,
        "chi_squared": 1,
        "df": 0,
    }
    decimals |= {"ratio_p": 3, "silhouette": 3}

    def row(c: Candidate) -> TextRow:
        fields = ["total_withinss" if name == "elbow" else name for name in decimals]
        indices = [
            amount(getattr(c.fit, name, None), n) for name, n in zip(fields, decimals.values(), strict=True)
        ]
        is_chosen = c.recommended and bool(solution.criterion)
        remark = "Chosen" if is_chosen else "" if c.eligible else "Passed over"
        return TextRow(
            cells([str(c.k), share(c.fit.min_share if c.fit else None, 1), *indices, prose(remark)]),
            "chosen" if is_chosen else None if c.eligible else "passed",
            c.id if c.fit and not c.recommended else None,
        )

    heads = [
        name[0].upper() + name[1:] if name.isascii() and name != "df" else name
        for name in map(index_name, decimals)
    ]
    return text_table(
        f"Fit of the {stage}",
        ["k", "Smallest", *heads, prose("Remark")],
        map(row, solution.candidates),
        " ".join(f"k = {c.k}: {c.reason}" for c in solution.candidates if c.reason),
        stage=stage,
    )
