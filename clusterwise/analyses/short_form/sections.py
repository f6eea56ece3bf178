"""What a `short_form` job shows."""

from functools import partial

import polars as pl

from clusterwise.analyses.short_form.result import ShortFormResult
from clusterwise.core.prepare.exclusions import counted
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, layer, number, plot
from clusterwise.report.colours import INK
from clusterwise.report.names import percent
from clusterwise.report.outline import Blocks, Bullets, Chart, Finding, Section, TextRow, TextTable, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, cells, named, prose, share, text_table


def findings(subject: Subject[ShortFormResult]) -> list[Finding]:
    form, labels = subject.result.short_form, subject.result.labels or []
    worst, label = min(
        (own, label) for own, label in zip(form.by_state, labels, strict=True) if own is not None
    )
    low, high = (min(max(form.accuracy + z * form.standard_error, 0), 1) for z in (-1.96, 1.96))
    paragraphs = [
        "For people who took no part in choosing the questions, the form gives the same segment as all "
        f"{form.n_questions} do {percent(form.accuracy)} of the time (95% interval: {percent(low)} to "
        f"{percent(high)}). Always guessing the largest segment would be right {percent(form.baseline)} of the time. "
        f"The hardest to find is “{label}”, of whose members the form finds {percent(worst)}."
    ]
    if tried := form.adaptive:
        paragraphs.append(
            f"A platform can instead ask the full model's next question until one segment is {percent(tried.stop_at)} "
            f"likely. For {tried.n:,} of the fitted respondents that took {tried.mean_questions:.1f} questions on "
            f"average, and was right {percent(tried.accuracy)} of the time."
        )
    length = len(form.variables)
    verb = "places" if length == 1 else "place"
    return [
        Finding(
            f"{counted(length, 'question')} {verb} {percent(form.accuracy)} of people rightly", paragraphs
        )
    ]


def sections(subject: Subject[ShortFormResult]) -> list[Section]:
    chart = Chart(
        "accuracy",
        "Accuracy by the number of questions",
        "The thick line is for everyone. A segment whose line lies far below it needs a longer form.",
        partial(_accuracy, subject),
    )
    blocks: Blocks = (_steps(subject), chart, _confusion(subject))
    return [section("short_form", "The short form", blocks)]


def for_client(subject: Subject[ShortFormResult]) -> tuple[list[Finding], list[Section]]:
    (found,) = findings(subject)
    questions = Bullets([subject.worded(name) for name in subject.result.short_form.variables])
    blocks: Blocks = (
        "These are its questions. The workbook has a tool that scores the answers.",
        questions,
        _steps(subject),
    )
    return [Finding(found.title, found.paragraphs[:1])], [section("short_form", "The short form", blocks)]


def methods(subject: Subject[ShortFormResult]) -> list[str]:
    form = subject.result.short_form
    return [
        f"From the {form.n_questions} questions behind the segments, {len(form.variables)} were chosen by forward "
        "selection on the deviance of a linear discriminant, and scored by multinomial logistic regression with a "
        "ridge penalty.",
        f"Agreement with the full model was estimated by {form.folds}-fold cross-validation over people "
        f"(n = {subject.result.n_used:,}), with the selection repeated inside each fold.",
    ]


def _steps(subject: Subject[ShortFormResult]) -> TextTable:
    form, colours = subject.result.short_form, subject.colours("states")
    length = len(form.variables)
    rows = [
        TextRow(
            cells(
                [
                    str(step.items),
                    prose(subject.worded(step.variable)),
                    *map(share, [step.accuracy, *step.by_state]),
                ]
            ),
            "chosen" if step.items == length else "passed" if step.items > length else None,
        )
        for step in form.steps
    ]
    heads: TextCells = [
        "Questions",
        prose("Adding"),
        "Everyone",
        *(named(label, colours) for label in colours),
    ]
    note = "Each form asks the questions down to its row. The figures are the shares of people that it places rightly."
    return text_table("Accuracy at each length", heads, rows, note, is_key=True)


def _confusion(subject: Subject[ShortFormResult]) -> TextTable:
    colours, table = subject.colours("states"), subject.table("confusion")
    rows: list[TextCells] = [
        [named(label, colours), *map(share, table.filter(state=label)["share"])] for label in colours
    ]
    heads: TextCells = ["Segment by all the questions", *(named(label, colours) for label in colours)]
    return text_table("Where the form puts each segment's members", heads, rows, "Each row adds up to 100%.")


def _accuracy(subject: Subject[ShortFormResult]) -> Drawing:
    form, table = subject.result.short_form, subject.table("steps").select("items", "state", "accuracy")
    lengths = [step.items for step in form.steps]
    x = number(
        "items",
        "Questions asked",
        {"nice": False, "padding": 14},
        values=lengths,
        tickCount=len(lengths),
        format="d",
        grid=False,
    )
    y = number("accuracy", "Placed rightly", {"domain": [0, 1]}, format="%", tickCount=5)
    colour, everyone = (
        vega.keyed("state", subject.colours("states"), symbolStrokeWidth=4),
        table.filter(pl.col("state").is_null()),
    )
    view = plot(
        vega.guide("x", len(form.variables)),
        layer({"type": "line", "strokeWidth": 1.5}, table.drop_nulls(), x=x, y=y, color=colour),
        layer({"type": "line", "strokeWidth": 3, "color": INK}, everyone, x=x, y=y),
        layer({"type": "circle", "size": 60, "color": INK, "opacity": 1}, everyone, x=x, y=y),
    )
    return Drawing(view, "Cross-validated. The dashed line is at the form that was stored.")
