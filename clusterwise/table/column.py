"""A column: how it is read, what it is for, and what stands in the way of using it."""

from typing import Literal

from clusterwise.table.reading import Reading
from clusterwise.types import Figure

Role = Literal["id", "answer", "descriptor", "metadata"]
Purpose = Literal["id", "time", "weight"]
Doubt = Literal["stray_cells", "decimal", "date_order", "percentages"]


class Column(Reading):
    """A column as the preview shows it."""

    label: str | None = None
    role: Role = "answer"
    """A `descriptor`, such as age or region, is profiled by default and clustered only if it is named."""
    purpose: Purpose | None = None
    """Marks the dataset's id, time and weight, which are found by their usual names."""
    suspect_codes: list[float] = []
    """Values that look like non-answer codes. A job cannot use the column until they are explained."""
    problem: str | None = None
    """Why else a job cannot use the column yet, and the mend."""
    doubt: Doubt | None = None
    """The kind of `problem`."""
    missing_labels: dict[str, str] = {}
    """The file's labels of missing codes, such as 99 for `Refused`."""
    n_valid: int = 0
    n_missing: int = 0
    mean: Figure = None

    @property
    def is_ambiguous(self) -> bool:
        """Whether the problem puts the whole column in doubt, and not just the rows that it points to."""
        return self.problem is not None and self.doubt != "stray_cells"

    @property
    def has_own_problem(self) -> bool:
        """Codes among words are a problem too, but are left to the suspicion of the whole table."""
        return bool(self.problem) and not (self.doubt == "stray_cells" and self.suspect_codes)

    def reading(self) -> Reading:
        return Reading(**{field: getattr(self, field) for field in Reading.model_fields})
