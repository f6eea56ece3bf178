"""An outline as sheets that people read and print. Figures stay numbers."""

import io
import textwrap
from typing import Any

from clusterwise.report.charts.pictures import chart_file
from clusterwise.report.colours import FAINT, INK, MUTED, blend
from clusterwise.report.export.excel import write_text
from clusterwise.report.outline import Block, Bullets, Cell, Chart, Heading, Outline, TextTable

_TONES = {"high": "#dcebf7", "low": "#fce8d5"}
_LINE = 15
"""The height of a line of text, in points."""
_PAGE = 110
"""The width of a page of text, in letters."""
_MAX_CHARTS = 12
_ROWS_ON_A_PAGE = 54
_MOODS: dict[str | None, dict[str, Any]] = {
    "chosen": {"bold": True},
    "passed": {"font_color": MUTED},
    None: {},
}


class Pages:
    def __init__(self, book: Any, taken: set[str]) -> None:
        self._book, self._taken = book, {name.casefold() for name in taken}
        self._styles: dict[str, Any] = {}

    def style(self, **looks: Any) -> Any:
        if (key := repr(sorted(looks.items()))) not in self._styles:
            self._styles[key] = self._book.add_format({"font_color": INK, "valign": "top"} | looks)
        return self._styles[key]

    def head_style(self, colour: str | None = None, **looks: Any) -> Any:
        fill = blend(colour, "#ffffff", 0.65) if colour else FAINT
        return self.style(**{"bold": True, "text_wrap": True, "valign": "bottom", "bg_color": fill} | looks)

    def sheet(self, name: str) -> Any:
        name = f"{name} tables"[:31] if name.casefold() in self._taken else name[:31]
        self._taken.add(name.casefold())
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.set_paper(9)  # A4
        sheet.fit_to_pages(1, 0)
        return sheet

    def write(self, outline: Outline) -> None:
        self._overview(outline)
        for part in outline.sections:
            tables = [block for block in part.blocks if isinstance(block, TextTable)]
            if tables:
                self._tables(part.tab, part.title, tables)
        charts = [chart for _, chart in outline.charts() if chart.in_report]
        if charts:
            self._charts(charts[:_MAX_CHARTS])

    def _overview(self, outline: Outline) -> None:
        sheet = self.sheet("Overview")
        sheet.activate()
        sheet.set_first_sheet()
        sheet.set_column(0, 0, _PAGE)
        lines: list[tuple[str | None, dict[str, Any]]] = [
            (outline.title, {"bold": True, "font_size": 20}),
            (outline.subtitle, {"font_color": MUTED, "font_size": 12}),
            (outline.variables, {"font_color": MUTED}),
        ]
        heading = {"bold": True, "font_size": 13, "valign": "bottom"}
        for finding in outline.findings:
            lines += [(finding.title, heading), (finding.headline, {"bold": True})]
            lines += [(text, {}) for text in finding.paragraphs]
        for part in outline.sections:
            if texts := [(text, block) for block in part.blocks for text in _texts(block)]:
                lines.append((part.title, heading))
                lines += [
                    (text, {"bold": True} if isinstance(block, Heading) else {}) for text, block in texts
                ]
        for row, (text, looks) in enumerate((text, looks) for text, looks in lines if text):
            size = looks.get("font_size", 11) / 11
            sheet.set_row(row, size * _height(text, _PAGE / size) + (16 if looks is heading else 4))
            write_text(sheet, row, 0, text, self.style(text_wrap=True, **looks))

    def _tables(self, name: str, title: str, tables: list[TextTable]) -> None:
        """A sheet for each, as they need columns of different widths."""
        for number, table in enumerate(tables):
            own = (
                name
                if not number
                else table.title
                if _can_name_a_sheet(table.title)
                else f"{name} {number + 1}"
            )
            self._table(
                self.sheet(f"{name} {number + 1}" if number and own.casefold() in self._taken else own),
                table,
                title,
            )

    def _table(self, sheet: Any, table: TextTable, title: str) -> None:
        columns = [[row.cells[j] for row in table.rows] for j in range(len(table.columns))]
        has_asides = [any(cell.aside for cell in cells) for cells in columns]
        is_prose = [head.is_prose or j == 0 for j, head in enumerate(table.columns)]
        places, widths = [], list[float]()
        for head, cells, asides, wraps in zip(table.columns, columns, has_asides, is_prose, strict=True):
            longest = max(len(cell.text) for cell in cells) + 3
            places.append(len(widths))
            widths.append(
                max(min(longest, 48), min(len(head.text) + 4, 18 if wraps or not asides else 15), 9)
            )
            widths += [max(len(cell.aside) for cell in cells) + 2] if asides else []
        for place, width in enumerate(widths):
            sheet.set_column(place, place, width)
        sheet.set_row(0, 26)
        write_text(sheet, 0, 0, table.title or title, self.style(bold=True, font_size=14))
        heads = [f"{head.text} ({head.aside})" if head.aside else head.text for head in table.columns]
        sheet.set_row(
            1, 5 + max(_height(text, widths[place] - 2) for text, place in zip(heads, places, strict=True))
        )
        for j, head in enumerate(table.columns):
            align = {"align": "left", "indent": min(j, 1)} if is_prose[j] else {"align": "right"}
            style = self.head_style(head.colour, **align)
            write_text(sheet, 1, places[j], heads[j], style)
            if has_asides[j]:
                sheet.write_blank(1, places[j] + 1, None, style)
        sheet.freeze_panes(2, 0)
        sheet.repeat_rows(1)
        for number, row in enumerate(table.rows, start=2):
            sheet.set_row(
                number,
                2 + max(_height(cell.text, widths[at]) for cell, at in zip(row.cells, places, strict=True)),
            )
            line = _MOODS[row.mood] | ({"top": 1, "top_color": FAINT} if row.cells[0].text else {})
            for j, cell in enumerate(row.cells):
                self._cell(sheet, number, places[j], cell, line, is_prose[j], has_asides[j])
        for number, text in enumerate(
            textwrap.wrap(table.note, max(int(sum(widths)), 60)), start=len(table.rows) + 3
        ):
            write_text(sheet, number, 0, text, self.style(font_color=MUTED, font_size=10))

    def _cell(
        self, sheet: Any, row: int, place: int, cell: Cell, line: dict[str, Any], wraps: bool, has_aside: bool
    ) -> None:
        fill = (
            _TONES[cell.tone] if cell.tone else blend(cell.colour, "#ffffff", 0.65) if cell.colour else None
        )
        looks = line | ({"bg_color": fill} if fill else {})
        if cell.value is not None:
            sheet.write_number(row, place, cell.value, self.style(num_format=cell.format, **looks))
        else:
            align = (
                {"align": "left", "text_wrap": True, "indent": min(place, 1)} if wraps else {"align": "right"}
            )
            write_text(sheet, row, place, cell.text, self.style(**looks | align))
        if has_aside:
            write_text(sheet, row, place + 1, cell.aside, self.style(**looks | {"font_color": MUTED}))

    def _charts(self, charts: list[Chart]) -> None:
        sheet, row, breaks = self.sheet("Charts"), 0, [0]
        sheet.set_portrait()
        for chart in charts:
            picture = chart_file(chart, "png", "standardized")
            n_rows = (
                int.from_bytes(picture[20:24]) // 40 + 2
            )  # its height, at twice the size, in rows of 20 pixels
            if row + n_rows - breaks[-1] > _ROWS_ON_A_PAGE:
                breaks.append(row)
            scale = 0.5 * 72 / 96  # the PNG says 72 dots an inch
            options = {
                "image_data": io.BytesIO(picture),
                "x_scale": scale,
                "y_scale": scale,
                "description": chart.title,
            }
            sheet.insert_image(row, 0, f"{chart.name}.png", options)
            row += n_rows
        sheet.set_h_pagebreaks(breaks[1:])


def _can_name_a_sheet(title: str) -> bool:
    return 0 < len(title) <= 31 and title.replace(" ", "").isalnum() and title.casefold() != "history"


def _texts(block: Block) -> list[str]:
    if isinstance(block, TextTable | Chart):
        return []
    return block.items if isinstance(block, Bullets) else [block.text]


def _height(text: str, width: float) -> float:
    """Excel does not fit a row to wrapped text in every viewer, so its height is set."""
    return min(_LINE * max(len(textwrap.wrap(text, max(int(width), 4))), 1), 400)
