"""The `data` part of a spec."""

from typing import Annotated, Literal

from pydantic import Field

from clusterwise.types import Options

Cell = bool | float | str
Names = Annotated[list[str], Field(min_length=1)]
GapRule = Literal["state", "carry", "close", "drop", "error"]
MissingRule = Literal["available", "drop", "median", "error"]


class ByColumn(Options):
    by: str


class Condition(Options):
    """Every part that is given must hold. A missing cell meets none."""

    min: float | str | None = None
    max: float | str | None = None
    is_in: list[Cell] | None = Field(None, validation_alias="in", serialization_alias="in")
    not_in: list[Cell] | None = None

    model_config = Options.model_config | {"serialize_by_alias": True}


Standardize = Literal["global", "time", "range", "person", "none"] | ByColumn


class DataOptions(Options):
    variables: Names | None = None
    """Columns, questions or scales. By default the batteries; failing those, tick boxes, or else numeric answers."""
    id: str | None = None
    time: str | None = None
    time_order: list[Cell] | None = None
    """The times from first to last, where they have no evident order."""
    state: str | Annotated[list[str], Field(min_length=1, max_length=10)] | None = None
    """A column of states that are already known, in long data; or a list of them, one for each channel."""
    sequence_columns: Names | None = None
    """Columns of states that are already known, in wide data."""
    state_labels: dict[str, Annotated[str, Field(min_length=1, max_length=120)]] = {}
    """Names to show for states that are already known, by what their cells say."""
    repeated: dict[str, Names] = {}
    """For wide data: each variable's columns, one for each time."""
    gaps: GapRule = "state"
    """What becomes of empty cells inside a sequence."""
    standardize: Standardize | None = None
    """By default `global`. `person` standardizes each row on its own answers, to remove response style."""
    missing: MissingRule | None = None
    """By default `available` for lpa, lca and gower, else `drop`."""
    weight: str | None = None
    frequency: str | None = None
    """A column that counts identical rows. Unlike `weight`, it sets n."""
    where: dict[str, Cell | list[Cell] | Condition] = {}
    """Keeps the rows whose columns equal a value, are in a list, or meet a condition."""
    reverse: list[str] | dict[str, tuple[float, float]] = []
    """Items to reverse-code; or, for each, the lowest and highest points of its scale."""
    scales: dict[str, Names] = {}
    """New variables, each the mean of its items where at least half of them are answered."""

    @property
    def state_columns(self) -> list[str]:
        return [self.state] if isinstance(self.state, str) else self.state or []

    @property
    def has_states(self) -> bool:
        return bool(self.state or self.sequence_columns)
