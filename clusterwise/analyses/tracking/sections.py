"""What a `tracking` job shows."""

from functools import partial

import polars as pl

from clusterwise.analyses.tracking.compare import MAX_SHIFT, MAX_SPREAD
from clusterwise.analyses.tracking.result import TrackingResult, Wave
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.report.charts import vega
from clusterwise.report.charts.vega import Drawing, at, category, layer, number, plot
from clusterwise.report.colours import INK
from clusterwise.report.names import figure, listed, percent
from clusterwise.report.outline import Blocks, Chart, Finding, Section, TextRow, TextTable, section
from clusterwise.report.subject import Subject
from clusterwise.report.text_tables import TextCells, amount, cells, named, prose, share, text_table

_MAX_NAMED = 8


def findings(subject: Subject[TrackingResult]) -> list[Finding]:
    found = subject.result.tracking
    if found.p_shares is None:
        return [Finding(f"{found.n:,} rows were scored", []), *_fit_finding(found)]
    has_changed = found.p_shares <= ALPHA
    changes = [
        f"{label} went from {percent(own.fitted)} to {percent(own.share)}"
        for label, own in zip(subject.result.labels or [], found.shares, strict=True)
        if has_changed and own.p is not None and own.p <= ALPHA
    ]
    text = f"The shares among these {found.n:,} rows were compared with those in the fit ({p_text(found.p_shares)})."
    title = "The sizes have changed" if has_changed else "The sizes have not clearly changed"
    return [Finding(title, [f"{text} {listed(changes)}." if changes else text]), *_fit_finding(found)]


def _fit_finding(found: Wave) -> list[Finding]:
    if found.still_fits is None:
        return []
    paragraphs = []
    if found.shift is not None and found.spread is not None:
        paragraphs.append(
            f"Inside the segments, the mean answers have shifted by {found.shift:.2f} SD, and people's scatter round "
            f"the fitted means is {found.spread:.2f} times what it was. A refit is due once either is clearly past its "
            f"limit, {MAX_SHIFT} or {MAX_SPREAD}."
        )
    if found.moved:
        paragraphs.append(f"These variables moved: {listed(found.moved, _MAX_NAMED)}.")
    if found.still_fits:
        return [Finding("The segments still describe people", paragraphs)]
    advice = (
        "The shares may mislead. Check that the questions and their codes are as they were; if so, fit again."
    )
    return [Finding("The segments no longer describe people", [*paragraphs, advice], "It is time to refit")]


def sections(subject: Subject[TrackingResult]) -> list[Section]:
    chart = Chart(
        "shares",
        "Shares now and in the fit",
        "The fitted shares have sampling error too, so a tick just outside an interval need not be a change.",
        partial(_share_chart, subject),
    )
    blocks: Blocks = (_shares(subject), chart, _groups(subject), _movements(subject))
    return [section("tracking", "The wave beside the fit", blocks)]


def methods(subject: Subject[TrackingResult]) -> list[str]:
    weighted = f", weighted by {subject.spec['weight']}" if subject.spec["weight"] else ""
    scored = f"We scored {subject.result.tracking.n:,} rows with the stored model{weighted}."
    if subject.result.tracking.p_shares is None:
        return [scored]
    return [
        scored,
        "The segments' shares were compared with the fitted ones by a two-sample chi-square test with the Rao–Scott "
        "correction.",
        f"The shift of the means within the segments was tested against {MAX_SHIFT} SD, overall and for each variable, "
        f"and the ratio of the mean squared distances from the fitted means against {MAX_SPREAD}, "
        "each one-sided at the 5% level.",
    ]


def _shares(subject: Subject[TrackingResult]) -> TextTable:
    colours = subject.colours("states")
    rows: list[TextCells] = [
        [
            named(label, colours),
            amount(own.size, 0),
            share(own.fitted, 1),
            share(own.share, 1),
            f"{percent(own.ci_low, 1)} to {percent(own.ci_high, 1)}",
            "" if own.p is None else "< 0.001" if own.p < 0.001 else amount(own.p, 3),
        ]
        for label, own in zip(colours, subject.result.tracking.shares, strict=True)
    ]
    return text_table(
        "Sizes", ["Segment", "Rows", "In the fit", "Now", "95% interval", "p"], rows, is_key=True
    )


def _groups(subject: Subject[TrackingResult]) -> TextTable:
    colours, answers = subject.colours("states"), {True: "yes", False: "no", None: "–"}
    rows: list[TextCells] = [
        [
            name,
            amount(wave.n, 0),
            *(share(own.share) for own in wave.shares),
            answers[None if wave.p_shares is None else wave.p_shares <= ALPHA],
            answers[wave.still_fits],
        ]
        for name, wave in subject.result.tracking.groups.items()
    ]
    by = subject.spec["by"] or ""
    heads: TextCells = [
        by,
        "Rows",
        *(named(label, colours) for label in colours),
        "Sizes changed",
        "Still fits",
    ]
    return text_table(
        f"By {by}", heads, rows, "Each is compared with the whole of the fit, at the 5% level.", is_key=True
    )


def _movements(subject: Subject[TrackingResult]) -> TextTable:
    rows = [
        TextRow(
            cells(
                [
                    subject.worded(one.variable),
                    amount(one.shift, 2),
                    amount(one.mean_change, 2),
                    prose("moved" if one.moved else ""),
                ]
            ),
            "chosen" if one.moved else None,
        )
        for one in subject.result.tracking.variables
    ]
    note = (
        f"In SDs of the fitted data. A variable has moved if its shift is clearly above {figure(MAX_SHIFT)}."
    )
    return text_table(
        "Changes inside the segments", ["Variable", "Shift", "Mean change", prose("Remark")], rows, note
    )


def _share_chart(subject: Subject[TrackingResult]) -> Drawing:
    colours = subject.colours("states")
    rows = subject.table("shares").filter(pl.col("group").is_null()).drop("group", "p", "size")
    y, colour = category("state", list(colours), grid=True), vega.colour("state", colours, legend=False)
    x = number("share", "Share", {"zero": True}, format="%")
    layers = vega.dots_with_intervals(x, y, colour)
    note = "Dots are this wave, with 95% intervals."
    if rows["fitted"].count():
        layers.append(layer({"type": "tick", "color": INK, "size": 18, "thickness": 2}, x=at("fitted"), y=y))
        note += " Ticks are the fit."
    width = vega.WIDTH - vega.room_for(colours)
    return Drawing(plot(*layers, rows=rows, width=width, height=30 * len(colours)), note)
