"""Turn a job's rows into what the twin test needs: a bounded, complete, unweighted sample."""

from dataclasses import dataclass, field

import numpy as np

from clusterwise.core.evidence.constraints import without_constraints
from clusterwise.core.evidence.filling import filled
from clusterwise.core.evidence.margins import Margin
from clusterwise.core.evidence.people import People
from clusterwise.core.evidence.replicates import Stream
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.variables import TableCells
from clusterwise.types import Array, generator

MIN_PEOPLE = 30
MAX_VARIABLES = 200
MAX_ROWS_EACH = 10
MAX_MISSING = 0.5


class NotTestable(Exception):
    """No calibrated test exists for this data. The message is the reason."""


@dataclass(frozen=True)
class TestedRows:
    __test__ = False  # for pytest, which goes by the name

    rows: Array
    """(n,) positions among the prepared rows."""
    columns: Array
    """The variables that vary in them."""
    values: Array
    """(n, len(columns)) on the method's scale."""
    persons: Array | None
    notes: list[str]
    recoded: list[int] = field(default_factory=list)
    """The variables whose values are not on that scale, as when preferences stand in for ranks."""
    parts: Array | None = None
    """(n, len(columns), times) where the values are means of states over periods: those states, or NaN."""


def rows_to_test(prepared: Prepared, max_rows: int, seed: int) -> TestedRows:
    names, nominal = np.array(prepared.preparation.names), _check_variables(prepared)
    rng = generator(seed, Stream.SAMPLE)
    people = People.of(len(prepared.raw), prepared.persons)
    rows, persons = people.representative(rng, prepared.weights, max_rows, MAX_ROWS_EACH)
    raw = prepared.raw[rows]
    answered = (~np.isnan(raw)).sum(axis=0)
    varies = np.fmin.reduce(raw, initial=np.inf) < np.fmax.reduce(raw, initial=-np.inf)
    usable = varies & (answered >= min(MIN_PEOPLE, len(rows)) / 2)
    columns, n_people = np.flatnonzero(usable & ~nominal), len(np.unique(persons))
    _check_size(prepared, n_people, len(people), len(columns))

    notes = _sampling_notes(prepared, len(rows), n_people)
    if nominal.any():
        notes.append(
            f"Left out the unordered categories, which have no calibrated test: {', '.join(names[nominal])}."
        )
    if (flat := ~usable & ~nominal).any():
        notes.append(f"Left out what hardly varies or was hardly answered there: {', '.join(names[flat])}.")
    raw, within_row = raw[:, columns], prepared.preparation.within_row
    given = _spread(raw, rng) if within_row else _scaled(prepared, rows, rng)[:, columns]
    values, changes = without_constraints(raw, given, names[columns].tolist(), rng)
    notes += changes
    recoded = (~np.isnan(values) & (values != given)).any(axis=0)
    if (missing := np.isnan(values).mean()) > MAX_MISSING:
        raise NotTestable(f"{missing:.0%} of the cells are missing or skipped; the test takes up to half.")
    if missing > 0:
        notes.append(
            f"Filled the missing cells ({missing:.1%}) from each row's other answers, which blurs any gap."
        )
    values = filled(_tamed(values), rng)
    if within_row:
        # Dividing by each row's SD as well puts the rows on a sphere, where a continuum has two poles.
        values -= values.mean(axis=1, keepdims=True)
        notes.append("Removed each row's own mean, but did not divide by its SD, which can make false gaps.")
    if not (np.ptp(values, axis=0) > 0).all():
        raise NotTestable("A variable no longer varies once it is standardized.")
    return TestedRows(
        rows, columns, values, persons if n_people < len(rows) else None, notes, columns[recoded].tolist()
    )


def _check_variables(prepared: Prepared) -> Array:
    """Gives the mask of those that are unordered. Two categories are in order, whichever is first."""
    variables = prepared.sample.variables
    nominal = np.array([v.is_nominal and len(v.categories or []) > 2 for v in variables])
    if nominal.all():
        names = ", ".join(variable.name for variable in variables[:5])
        raise NotTestable(f"No calibrated test exists for unordered categories ({names}).")
    if (~nominal).sum() > MAX_VARIABLES:
        raise NotTestable(f"The test takes up to {MAX_VARIABLES} variables.")
    return nominal


def _check_size(prepared: Prepared, n_people: int, n_before: int, n_variables: int) -> None:
    needed = max(MIN_PEOPLE, 2 * n_variables)
    if n_people < needed:
        unit = "rows" if prepared.persons is None else "people"
        have = (
            f"the weights leave the worth of {n_people}" if n_people < n_before else f"there are {n_people}"
        )
        raise NotTestable(f"The test needs at least {needed} {unit} for these variables, and {have}.")
    if not n_variables:
        raise NotTestable("No variable that can be tested varies among the tested rows.")


def _tamed(values: Array) -> Array:
    """Wild values drawn in, in their order, so that one of them cannot hide what its variable shows."""
    first, last = (np.nanquantile if np.isnan(values).any() else np.quantile)(values, [0.02, 0.98], axis=0)
    span = np.where(last > first, last - first, np.nanmax(values, axis=0) - np.nanmin(values, axis=0) + 1)
    within = values.clip(first - span, last + span)
    beyond = (values - within) / span
    return within + np.sign(beyond) * span / 4 * np.log1p(4 * np.abs(beyond))


def _sampling_notes(prepared: Prepared, n_rows: int, n_people: int) -> list[str]:
    notes = []
    if n_rows < len(prepared.raw):
        how = ", drawn in proportion to their weights" if np.ptp(prepared.weights) else ""
        notes.append(f"Tested a sample of {n_rows:,} of the {len(prepared.raw):,} rows{how}.")
    if n_people < n_rows:
        notes.append(
            f"The rows come from {n_people:,} people. To be safe, the twins repeat each person's rows."
        )
    return notes


def _spread(raw: Array, rng: np.random.Generator) -> Array:
    """Fill the gaps of each lattice, before a step that would shift its points out of line."""
    return raw + (rng.random(raw.shape) - 0.5) * [Margin.of(column).step for column in raw.T]


def _scaled(prepared: Prepared, rows: Array, rng: np.random.Generator) -> Array:
    """Cells filled with a median count as missing, since a heap of medians looks like a cluster."""
    raw, scaling = prepared.raw[rows], prepared.preparation.scaling
    if scaling is None or scaling.groups is None:
        return scaling.apply(raw, 0) if scaling else raw
    groups = TableCells(prepared.table).positions(scaling.groups.column, scaling.groups.names, required=False)
    numeric = np.equal(prepared.preparation.n_levels, 0)
    values = scaling.apply(np.where(numeric, _spread(raw, rng), raw), groups[prepared.used[rows]])
    for j in np.flatnonzero(
        numeric & ~np.isnan(raw).all(axis=0)
    ):  # make each floor and ceiling one heap again
        floor, ceiling = Margin.of(raw[:, j]).end_masses
        ordered = Margin.of(values[:, j]).ordered
        if floor + ceiling < len(ordered):
            values[:, j] = values[:, j].clip(ordered[max(floor - 1, 0)], ordered[-max(ceiling, 1)])
    return values
