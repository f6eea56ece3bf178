"""Variables in the questionnaire's own words: short enough for an axis, and with the words behind their numbers."""

from collections import Counter
from collections.abc import Mapping

from clusterwise.core.prepare.variables import Variable
from clusterwise.report.names import GRID_ITEM
from clusterwise.report.subject import Subject
from clusterwise.table.cells import numeral, parse_number

_MAX_SCALES = 3


def titles(subject: Subject) -> dict[str, str]:
    return short_wording(subject.result.variables, subject.result.wording or {})


def short_wording(variables: list[str], wording: Mapping[str, str]) -> dict[str, str]:
    """By name, each different from the others. The items of a grid go without the question that they share."""
    worded = {name: wording.get(name, name) for name in variables}
    parts = {name: (m[1], m[2] or m[3]) for name, text in worded.items() if (m := GRID_ITEM.fullmatch(text))}
    questions, items = (
        Counter(part[0] for part in parts.values()),
        Counter(part[1] for part in parts.values()),
    )
    short = worded | {
        name: item for name, (asked, item) in parts.items() if questions[asked] > 1 == items[item]
    }
    counts = Counter(short.values())
    return {
        name: text if counts[text] == 1 or text == name else f"{text} ({name})"
        for name, text in short.items()
    }


def labelled_points(variable: Variable) -> dict[float, str]:
    """The word behind each value of a scale, in rising order. None for categories, plain numbers and means of items."""
    item, column = variable.items[0], variable.items[0].column
    words = column.levels or []
    if variable.categories or len(variable.items) > 1 or column.type != "ordinal":
        return {}
    codes = [code if item.reversed_from is None else item.reversed_from - code for code in column.codes or []]
    has_words = any(parse_number(word) is None for word in words)
    return dict(sorted(zip(codes, words, strict=True))) if has_words else {}


def scale_key(subject: Subject, in_codes: bool = True) -> str:
    """What the ends of the variables' scales mean. Their codes are for figures in original units."""
    names, by_ends = titles(subject), dict[str, list[str]]()
    variables = subject.states_model.preparation.variables
    for variable in variables:
        if points := labelled_points(variable):
            low, high = (
                f"{numeral(code)} ({points[code]})" if in_codes else f"“{points[code]}”"
                for code in (min(points), max(points))
            )
            key = (
                f"Answers run from {low} to {high}"
                if in_codes
                else f"Lower is towards {low} and higher towards {high}"
            )
            by_ends.setdefault(key, []).append(names.get(variable.name, variable.name))
    if len(by_ends) == 1 and sum(map(len, by_ends.values())) == len(variables):
        return f"{next(iter(by_ends))}."
    return " ".join(
        f"{key} in {own[0]!r}{f' and {len(own) - 1} more' if own[1:] else ''}."
        for key, own in list(by_ends.items())[:_MAX_SCALES]
    )
