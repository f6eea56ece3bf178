"""A dataset's reading says what a cell means; a model's says how that word or number is coded."""

from typing import Any

import polars as pl

from clusterwise.table.cells import iso, key, numeral, parse_number, spelled
from clusterwise.table.reading import Reading, by_distinct
from clusterwise.table.table import Column


def restated(cell: Any, own: Reading, model: Reading) -> str | None:
    """What the cell means in its `own` dataset, spelled so that `model` cannot take it for anything else."""
    text = own.text(cell)
    if text is None:
        # "NA" or "None" is missing only by custom, which gives way to a model that has it as an answer.
        is_declared = key(cell) in map(key, own.missing_values) or parse_number(cell) is not None
        return spelled(cell) if not is_declared and model.level(cell) else None
    if word := own.level(cell):
        return _word_or_code(cell, word, own, model)
    if own.type == model.type == "datetime":
        return text if isinstance(cell, str) else iso(own.number(cell))
    is_number = own.type in ("number", "ordinal") and model.type in ("number", "ordinal")
    if (is_number or isinstance(cell, float)) and (value := parse_number(cell, own.decimal)) is not None:
        return _numeral(value, model)
    return cell if isinstance(cell, str) else spelled(cell)


def _word_or_code(cell: Any, word: str, own: Reading, model: Reading) -> str:
    if (value := parse_number(word)) is not None and model.type == "number":
        return _numeral(value, model)
    is_non_answer = own.type == "category" and key(word) != "none" and model.text(word) is None
    if key(word) == key(cell) or model.level(word) or is_non_answer:
        return word
    code = (
        _numeral(own.number(cell), model) if own.codes and parse_number(cell) is not None else spelled(cell)
    )
    # A code that stands for another word in the model would be a wrong answer, where the word is a fault.
    taken_for = model.level(code)
    return code if model.type == "number" or taken_for is None or key(taken_for) == key(code) else word


def _numeral(value: float, model: Reading) -> str:
    return numeral(value).replace(".", ",") if model.decimal == "," else numeral(value)


def restated_column(cells: pl.Series, own: Column, model: Reading) -> pl.Series:
    """`restated` for a whole column."""
    if own.reading() == model:
        return cells
    is_plain = own.type == model.type == "number" and not (own.levels or model.levels)
    if is_plain and not (values := own.values(cells)).has_nulls():
        return values.fill_nan(None)
    return by_distinct(cells, lambda cell: restated(cell, own, model), pl.String)


def unexplained_codes(own: Column, model: Reading) -> list[float]:
    """The column's suspect codes that the model knows neither as missing nor as answers."""
    valid = set(map(key, model.valid_values))
    return [
        code
        for code in own.suspect_codes
        if model.text(code) is not None and numeral(code) not in valid and not model.level(code)
    ]
