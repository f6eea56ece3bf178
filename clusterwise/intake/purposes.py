"""Which columns are the id, the time and the weight: as declared, or by their names and cells."""

import polars as pl

from clusterwise.intake import signs
from clusterwise.intake.options import Declared
from clusterwise.table.cells import key
from clusterwise.table.table import Purpose


def find_purposes(cells: pl.DataFrame, declared: Declared) -> dict[Purpose, str]:
    def identifies(name: str, has_time: bool) -> bool:
        given = cells[name].drop_nulls()
        if given.dtype == pl.Boolean or key(given.first()) in ("yes", "no", "true", "false"):
            return False
        return given.n_unique() == len(given) or (has_time and given.n_unique() > 2)

    chosen = {name: options.role for name, options in declared.columns.items() if options.role}
    found = signs.purposes_by_name(
        (name for name in cells.columns if chosen.get(name) != "answer"), identifies
    )
    if "id" not in found and not declared.reads_columns_alone:
        keys = (name for name in cells.columns if name not in chosen and signs.is_key(name, cells[name]))
        found["id"] = next(keys, "")
    if chosen.get(found.get("id", "")) == "metadata":
        del found["id"]
    given: dict[Purpose, str | None] = {"id": declared.table.id, "time": declared.table.time}
    found = {purpose: name for purpose, name in found.items() if name not in given.values()}
    found |= {purpose: name for purpose, name in given.items() if name is not None}
    return {purpose: name for purpose, name in found.items() if name}
