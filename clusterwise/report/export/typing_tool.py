"""A short form as live formulas: type a person's answers in a row, and read their segment."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from clusterwise.core.linear_rule import LinearRule
from clusterwise.core.numerics.indicators import variable_of_column
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.report.colours import FAINT, MUTED, palette
from clusterwise.report.export.excel import write_text
from clusterwise.report.export.pages import Pages
from clusterwise.table.cells import parse_number
from clusterwise.types import Array

PEOPLE = 200
_FIRST_ROW = 3
_CONSTANT_ROW = 2


@dataclass(frozen=True)
class _Question:
    text: str
    answers: list[str | float] | None
    """Those that it takes; None for any number."""
    points: Array
    """(answers, k); for any number, (1, k) for each unit."""
    non_answers: list[tuple[float, float]]
    first_row: int
    """On the sheet of points."""


def _questions(model: StatesModel, rule: LinearRule, wording: Mapping[str, str]) -> list[_Question]:
    slopes, owners = np.array(rule.slopes).T, variable_of_column(rule.n_levels)
    questions, row = [], _CONSTANT_ROW + 1
    for j, variable in enumerate(model.preparation.variables):
        reading, own = variable.items[0].column, slopes[owners == j]
        words = dict(zip(reading.levels or [], reading.codes or [], strict=False))
        options: dict[str | float, Array] = {}
        if variable.categories and not variable.codes:
            options.update(zip(variable.categories, own, strict=True))
        elif variable.codes:
            options.update(zip(variable.codes, own, strict=True))
        elif reading.codes and reading.type != "number":
            options.update({code: code * own[0] for code in reading.codes})
        # A scale takes its words too, and they come first.
        worded = {
            word: options[code]
            for word, code in words.items()
            if code in options and parse_number(word) is None
        }
        options = worded | options
        codes = [code for value in reading.missing_values if (code := parse_number(value)) is not None]
        points = np.array(list(options.values())) if options else own
        spans = [*reading.missing_ranges, *((code, code) for code in codes)]
        questions.append(
            _Question(wording.get(variable.name, variable.name), list(options) or None, points, spans, row)
        )
        row += len(points)
    return questions


def write_typing_tool(pages: Pages, model: StatesModel, wording: Mapping[str, str]) -> None:
    from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

    rule = model.rule
    assert isinstance(rule, LinearRule)
    questions, k, colours = _questions(model, rule, wording), rule.k, palette(model.labels, "states")
    sheet, points = pages.sheet("Typing tool"), pages.sheet("Points")
    _write_points(pages, points, model, rule, questions)

    def on_points(question: _Question, place: int) -> str:
        last = question.first_row + len(question.points) - 1
        return f"'{points.name}'!{xl_range_abs(question.first_row, place, last, place)}"

    segment = 1 + len(questions)
    chances, scores, is_complete = segment + 1, segment + 1 + k, segment + 1 + 2 * k
    sheet.set_column(0, 0, 12)
    sheet.set_column(1, segment - 1, 18)
    sheet.set_column(segment, segment, 32)
    sheet.set_column(chances, scores - 1, 16)
    sheet.set_column(scores, is_complete, 12, None, {"hidden": True})
    sheet.set_row(0, 26)
    write_text(sheet, 0, 0, "Typing tool", pages.style(bold=True, font_size=14))
    advice = "Enter or paste each person's answers in a row. The segment and its chances appear once all are answered."
    write_text(sheet, 1, 0, advice, pages.style(font_color=MUTED))
    heads = ["Person", *(question.text for question in questions), "Segment", *model.labels]
    sheet.set_row(2, min(15 * (max(map(len, heads)) // 14 + 1) + 5, 200))
    for place, head in enumerate([*heads, *(f"Points: {label}" for label in model.labels), "Complete"]):
        is_chance = chances <= place < scores
        write_text(
            sheet,
            2,
            place,
            head,
            pages.head_style(colours[head], align="right") if is_chance else pages.head_style(),
        )
    sheet.freeze_panes(_FIRST_ROW, 1)
    sheet.print_area(0, 0, _FIRST_ROW + 24, scores - 1)
    for place, question in enumerate(questions, start=1):
        if question.answers:
            choices = {"validate": "list", "source": f"={on_points(question, 1)}"}
            sheet.data_validation(_FIRST_ROW, place, _FIRST_ROW + PEOPLE - 1, place, choices)

    entry = pages.style(bg_color="#fffdf2", border=1, border_color=FAINT, align="left")
    names = f"'{points.name}'!{xl_range_abs(1, 2, 1, 1 + k)}"
    for row in range(_FIRST_ROW, _FIRST_ROW + PEOPLE):
        given = [xl_rowcol_to_cell(row, place) for place in range(1, segment)]
        # Compared as text, so that 3 and "3" are one answer. MATCH would take * and ? for wildcards.
        matches = [
            f"(TRIM({on_points(q, 1)})=TRIM({cell}))" for q, cell in zip(questions, given, strict=True)
        ]
        checks = [
            f"SUMPRODUCT(1*{match})=1"
            if q.answers
            else ",".join([f"ISNUMBER({cell})", *(_outside(cell, span) for span in q.non_answers)])
            for q, cell, match in zip(questions, given, matches, strict=True)
        ]
        complete, totals = xl_rowcol_to_cell(row, is_complete), xl_range(row, scores, row, scores + k - 1)
        answers = xl_range(row, 1, row, segment - 1)
        for place in range(segment):
            sheet.write_blank(row, place, None, entry)

        def write(
            place: int,
            formula: str,
            otherwise: str = '""',
            row: int = row,
            complete: str = complete,
            **looks: Any,
        ) -> None:
            sheet.write_formula(
                row, place, f"=IF({complete},{formula},{otherwise})", pages.style(**looks), ""
            )

        best = f"INDEX({names},MATCH(MAX({totals}),{totals},0))"
        write(segment, best, f'IF(COUNTA({answers})=0,"","Check the answers")', bold=True, indent=1)
        for c in range(k):
            terms = [
                f"SUMPRODUCT({match}*{on_points(q, 2 + c)})" if q.answers else f"{cell}*{on_points(q, 2 + c)}"
                for q, cell, match in zip(questions, given, matches, strict=True)
            ]
            own = xl_rowcol_to_cell(row, scores + c)
            write(
                chances + c,
                f"EXP({own}-MAX({totals}))/SUMPRODUCT(EXP({totals}-MAX({totals})))",
                num_format="0%",
            )
            write(
                scores + c,
                "+".join([f"'{points.name}'!{xl_rowcol_to_cell(_CONSTANT_ROW, 2 + c, True, True)}", *terms]),
            )
        sheet.write_formula(row, is_complete, f"=AND({','.join(checks)})", None, "")


def _outside(cell: str, span: tuple[float, float]) -> str:
    return f"OR({cell}<{max(span[0], -1e300)!r},{cell}>{min(span[1], 1e300)!r})".upper()


def _write_points(
    pages: Pages, sheet: Any, model: StatesModel, rule: LinearRule, questions: list[_Question]
) -> None:
    colours, figure = palette(model.labels, "states"), pages.style(num_format="0.000")
    sheet.set_column(0, 0, min(max(len(question.text) for question in questions) + 12, 70))
    sheet.set_column(1, 1 + rule.k, 20)
    sheet.set_row(0, 26)
    title = "The typing tool adds up these points. The segment with the most is the likeliest."
    write_text(sheet, 0, 0, title, pages.style(bold=True, font_size=12))
    sheet.set_row(1, 15 * (max(map(len, model.labels)) // 18 + 1) + 5)
    for place, head in enumerate(["Question", "Answer"]):
        write_text(sheet, 1, place, head, pages.head_style())
    for place, label in enumerate(model.labels, start=2):
        write_text(sheet, 1, place, label, pages.head_style(colours[label], align="right"))
    write_text(sheet, _CONSTANT_ROW, 0, "Everyone starts with", pages.style())
    sheet.write_row(_CONSTANT_ROW, 2, rule.intercepts, figure)
    for question in questions:
        write_text(sheet, question.first_row, 0, question.text, pages.style())
        for row, answer in enumerate(question.answers or ["for each unit"], start=question.first_row):
            if isinstance(answer, str):
                write_text(sheet, row, 1, answer, pages.style())
            else:
                sheet.write_number(row, 1, answer, pages.style(align="left"))
            sheet.write_row(row, 2, question.points[row - question.first_row].tolist(), figure)
