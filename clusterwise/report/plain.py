"""An outline as a screenful of text: its findings, its key tables and its warnings."""

import textwrap

from clusterwise.report.outline import Outline, TextTable

_WIDTH = 100
_MAX_CELL = 70


def plain_summary(outline: Outline) -> str:
    blocks = [_wrapped(outline.variables, "")] if outline.variables else []
    for finding in outline.findings:
        title = f"{finding.title}. {finding.headline}." if finding.headline else f"{finding.title}."
        blocks.append("\n".join([title, *map(_wrapped, finding.paragraphs)]))
    blocks += [_aligned(table.abridged()) for table in outline.tables() if table.is_key]
    if outline.warnings:
        blocks.append("\n".join(_wrapped(f"Warning: {warning}", "") for warning in outline.warnings))
    return "\n\n".join(blocks)


def _wrapped(paragraph: str, indent: str = "  ") -> str:
    return textwrap.fill(paragraph, _WIDTH, initial_indent=indent, subsequent_indent="  ")


def _shortened(text: str) -> str:
    """After a whole word, unless that would lose half of the room."""
    if len(text) <= _MAX_CELL:
        return text
    end = space if (space := text.rfind(" ", 0, _MAX_CELL)) > _MAX_CELL // 2 else _MAX_CELL - 1
    return f"{text[:end].rstrip(',:;')}…"


def _aligned(table: TextTable) -> str:
    columns = []
    for place, head in enumerate(table.columns):
        texts = [cell.text for cell in (head, *(row.cells[place] for row in table.rows))]
        texts = list(map(_shortened, texts))
        align = "<" if head.is_prose or place == 0 else ">"
        columns.append([f"{text:{align}{max(map(len, texts))}}" for text in texts])
    lines = [f"  {'  '.join(line)}".rstrip() for line in zip(*columns, strict=True)]
    return "\n".join(filter(None, [table.title, *lines, _wrapped(table.note)]))
