"""What a job has to show, ready to be rendered: the report, the command line and the console all read this."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass
from pydantic.json_schema import SkipJsonSchema

from clusterwise.errors import NotFoundError
from clusterwise.report.charts.vega import Drawing, Units
from clusterwise.report.colours import Palette
from clusterwise.starting import schema_config
from clusterwise.types import Stage

MAX_ROWS = 120

_CONFIG = ConfigDict(json_schema_serialization_defaults_required=True, **schema_config())


@dataclass(frozen=True, config=_CONFIG)
class Paragraph:
    text: str
    type: Literal["paragraph"] = "paragraph"


@dataclass(frozen=True, config=_CONFIG)
class Heading:
    text: str
    type: Literal["heading"] = "heading"


@dataclass(frozen=True, config=_CONFIG)
class Code:
    text: str
    type: Literal["code"] = "code"


@dataclass(frozen=True, config=_CONFIG)
class Bullets:
    items: list[str]
    type: Literal["bullets"] = "bullets"


@dataclass(frozen=True, config=_CONFIG)
class Cell:
    text: str
    aside: str = ""
    """Set paler, after the text."""
    colour: str | None = None
    """Of the cluster that it names."""
    is_prose: bool = False
    """Words that may wrap, not a figure."""
    value: float | None = None
    """The figure itself."""
    format: str | None = None
    """How a spreadsheet should show it, such as `0.0%`."""
    tone: Literal["high", "low"] | None = None
    """Set if it stands out from the rest of its row."""


@dataclass(frozen=True, config=_CONFIG)
class TextRow:
    cells: list[Cell]
    mood: Literal["chosen", "passed"] | None = None
    candidate: str | None = None
    """The candidate in this row, if it can be fitted as a job of its own."""


@dataclass(frozen=True, config=_CONFIG)
class TextTable:
    title: str
    columns: list[Cell]
    rows: list[TextRow]
    note: str = ""
    is_key: bool = False
    """It belongs in the briefest summary too."""
    stage: Stage | None = None
    """Whose clusters or candidates the rows are, if they are those of this job."""
    type: Literal["table"] = "table"

    def abridged(self) -> "TextTable":
        """Cut to a length that can be read on a page."""
        if len(self.rows) <= MAX_ROWS:
            return self
        note = f"{self.note} The first {MAX_ROWS} of {len(self.rows):,} rows; the workbook holds them all."
        return replace(self, rows=self.rows[:MAX_ROWS], note=note.strip())


@dataclass(frozen=True, config=_CONFIG)
class Chart:
    name: str
    title: str
    caption: str
    """How to read it."""
    draw: Annotated[SkipJsonSchema[Callable[..., Drawing] | None], Field(exclude=True)] = None
    has_units: bool = False
    """Whether `units` changes it."""
    in_report: bool = True
    type: Literal["chart"] = "chart"

    def drawing(self, units: Units = "standardized") -> Drawing:
        assert self.draw, "a chart that was read back from JSON cannot draw"
        return self.draw(units) if self.has_units else self.draw()


Block = Paragraph | Heading | Code | Bullets | TextTable | Chart
Blocks = Iterable[Block | str | None]
"""As they are written: a string is a paragraph, and None is nothing."""


@dataclass(frozen=True, config=_CONFIG)
class Section:
    name: str
    title: str
    tab: str
    """The title in a word."""
    blocks: list[Annotated[Block, Field(discriminator="type")]]


def section(name: str, title: str, blocks: Blocks, tab: str | None = None) -> Section:
    """Without what is empty."""
    given = (Paragraph(block) if isinstance(block, str) else block for block in blocks if block)
    kept = [block for block in given if not isinstance(block, TextTable) or block.rows]
    return Section(name, title, tab or name.replace("_", " ").capitalize(), kept)


@dataclass(frozen=True, config=_CONFIG)
class Finding:
    title: str
    paragraphs: list[str]
    headline: str | None = None
    """How far to trust it."""
    verdict: str | None = None


@dataclass(frozen=True, config=_CONFIG)
class Outline:
    title: str
    variables: str | None
    """A sentence that names the variables used. It is shown before the findings."""
    findings: list[Finding]
    warnings: list[str]
    sections: list[Section]
    colours: dict[Stage, Palette]
    """Each cluster's colour in every chart, by its label."""
    subtitle: str | None = None
    """In a report: the dataset's name and the date."""

    def abridged(self) -> "Outline":
        def blocks(part: Section) -> list[Block]:
            return [block.abridged() if isinstance(block, TextTable) else block for block in part.blocks]

        return replace(self, sections=[replace(part, blocks=blocks(part)) for part in self.sections])

    def charts(self) -> list[tuple[Section, Chart]]:
        return [(part, block) for part in self.sections for block in part.blocks if isinstance(block, Chart)]

    def tables(self) -> list[TextTable]:
        return [block for part in self.sections for block in part.blocks if isinstance(block, TextTable)]

    def chart(self, name: str) -> Chart:
        charts = {chart.name: chart for _, chart in self.charts()}
        if name not in charts:
            raise NotFoundError(f"This job has no chart {name!r}. It has: {', '.join(charts) or 'none'}.")
        return charts[name]
