"""Takes one respondent out of a finished job, with no refit.

It goes by shape, not by kind of job, so a new table or model is covered if it keeps to these:

- A table with one row for each of the dataset's has the column `row`; any other names people in `id` or `*_id`.
- Text names a person, or a category, by its `repr`. Fields and columns that hold categories are in `categories.py`.
- A model keeps what it learnt for each value of a column beside `groups`, and example rows in a list, as the
  method saw them.
- A follow-up describes the clusters of its source, and is deleted when only the erased stand behind a figure.
"""

import polars as pl

from clusterwise.analyses.erasure.categories import with_other_categories
from clusterwise.analyses.erasure.examples import with_other_examples
from clusterwise.analyses.erasure.respondent import Respondent
from clusterwise.result import Analysis

__all__ = ["Respondent", "without"]


def without(analysis: Analysis, respondent: Respondent) -> Analysis:
    """A table that does not change is returned as the same object."""
    if stacking := next((model.stacking for model in analysis.models.values() if model.stacking), None):
        respondent = respondent.stacked(stacking)
    analysis = with_other_categories(with_other_examples(analysis, respondent), respondent)
    tables = {name: _without_rows(table, respondent) for name, table in analysis.tables.items()}
    paths = analysis.result.trajectories
    # Text quotes these too, and an id such as 1 must not take a time with it.
    respondent = respondent.apart_from([*paths.times, *paths.states] if paths else [])
    result = type(analysis.result).model_validate(respondent.unnamed(analysis.result.model_dump(mode="json")))
    models = {
        part: type(model).model_validate(respondent.ungrouped(model.model_dump(mode="json")))
        for part, model in analysis.models.items()
    }
    return Analysis(result, {name: _unnamed(table, respondent) for name, table in tables.items()}, models)


def _without_rows(table: pl.DataFrame, respondent: Respondent) -> pl.DataFrame:
    if "row" in table and table.height == respondent.table.n_rows:
        theirs = pl.Series(respondent.is_theirs)
    elif ids := [c for c in table if c.dtype == pl.String and (c.name == "id" or c.name.endswith("_id"))]:
        named = (column.is_in(list(respondent.ids)).fill_null(False) for column in ids)
        theirs = pl.select(pl.any_horizontal(named)).to_series()
    else:
        return table
    return table.filter(~theirs) if theirs.any() else table


def _unnamed(table: pl.DataFrame, respondent: Respondent) -> pl.DataFrame:
    """Such as the reason why a candidate was passed over."""
    for column in table.select(pl.col(pl.String)) if respondent.quoted else ():
        if column.str.contains_any(respondent.quoted).any():
            table = table.with_columns(
                pl.Series(column.name, respondent.unnamed(column.to_list()), pl.String)
            )
    return table
