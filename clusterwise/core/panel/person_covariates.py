"""A person's covariates are those of their earliest row that has them all."""

import numpy as np

from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.person_times import PersonTimes
from clusterwise.core.prepare.covariates import Covariates, lacking
from clusterwise.core.prepare.variables import TableCells
from clusterwise.table.table import Table
from clusterwise.types import Array

_FIELD = "trajectories.covariates"


def earliest_rows(person: Array, position: Array, usable: Array, n_people: int) -> Array:
    """(n_people,) the first of each person's `usable` rows, or EMPTY."""
    rows = np.flatnonzero(usable & (person != EMPTY) & (position != EMPTY))
    rows = rows[np.argsort(position[rows], kind="stable")]
    people, first = np.unique(person[rows], return_index=True)
    earliest = np.full(n_people, EMPTY)
    earliest[people] = rows[first]
    return earliest


def learn_covariates(table: Table, names: list[str], found: PersonTimes) -> tuple[Covariates | None, Array]:
    """Leaves out the people who lack one, and gives the (n, q) design of the others."""
    if not names:
        return None, np.empty((found.people.kept.sum(), 0))
    names = table.expand(names)
    usable = ~lacking(table, names, _FIELD)
    rows = earliest_rows(found.person_of_row, found.position_of_row, usable, len(found.ids))
    found.people.exclude(rows == EMPTY, "no value for a covariate")
    rows = rows[found.people.kept]
    covariates = Covariates.of(table, names, np.bincount(rows, minlength=table.n_rows) > 0, _FIELD)
    return covariates, covariates.design(TableCells(table))[rows]
