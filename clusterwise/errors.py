"""Faults that a user can mend. Their messages name the cause and the mend."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class MendAction:
    """One change that would get past a fault. A frontend shows `label` on a button, and then applies `patch`.

    For `spec`, merge it into the job's spec (RFC 7396) and submit that. For `dataset`, send it as the body of
    the dataset's PATCH, and try again. For `upload`, merge it into the query, and send the file again.
    """

    label: str
    target: Literal["spec", "dataset", "upload"]
    patch: dict[str, Any]


@dataclass(frozen=True)
class Mend:
    """A fault for someone who does not write requests: its cause with no option's name, and the ways out."""

    cause: str
    actions: list[MendAction]


def set_option(label: str, path: str, value: Any) -> MendAction:
    """The action that sets the spec's option at a dotted path. None leaves the option out."""
    for name in reversed(path.split(".")):
        value = {name: value}
    return MendAction(label, "spec", value)


class ClusterwiseError(Exception):
    """`field` is the dotted path of the option at fault, such as `data.variables`."""

    def __init__(self, message: str, field: str | None = None, mend: Mend | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.field = field
        self.mend = mend


class InputError(ClusterwiseError):
    """A file, row or spec that cannot be used as it is."""


class LimitError(InputError):
    """Input past a stated limit."""


class FitError(ClusterwiseError):
    """A method found no usable solution for this data."""


class NotFoundError(ClusterwiseError):
    """No such dataset, job, table, chart or model."""


class ConflictError(ClusterwiseError):
    """The request does not fit the present state of what it names."""
