"""pydantic's errors in the caller's terms."""

from collections.abc import Mapping, Sequence
from typing import Any

_NO_MEMBER = ("union_tag_invalid", "union_tag_not_found")


def _written_steps(location: Sequence[Any], document: Any, missing: bool) -> list[Any]:
    """The path as the caller wrote it, without the names that pydantic gives to members of unions."""
    steps = []
    if location and isinstance(document, Mapping) and location[0] == document.get("kind"):
        location = location[1:]  # the kind `states` is not the option `states`
    for position, step in enumerate(location, 1):
        keys = range(len(document)) if isinstance(document, list) else document
        if isinstance(keys, Mapping | range) and step in keys:
            document = document[step]
            steps.append(step)
        elif missing and position == len(location):
            steps.append(step)
    return steps


def field_path(error: Mapping[str, Any], document: Any) -> str:
    steps = _written_steps(error["loc"], document, error["type"] == "missing")
    if error["type"] in _NO_MEMBER and (name := error["ctx"]["discriminator"].strip("'")).isidentifier():
        steps.append(name)
    return ".".join(map(str, steps))


def complaint(error: Mapping[str, Any]) -> str:
    if error["type"] == "extra_forbidden":
        return "There is no such option here; check its spelling and its place"
    if error["type"] == "union_tag_invalid":
        return f"Use one of {error['ctx']['expected_tags']}"
    if error["type"] == "union_tag_not_found":
        return "Field required"
    if error["type"] == "string_pattern_mismatch":
        return f"{str(error['input'])[:80]!r} does not have the form that this option takes"
    return error["msg"].removeprefix("Value error, ")
