"""From prepared rows to a panel of measurements."""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.panel.cohort import Cohort, left_out, people, taking_part
from clusterwise.core.panel.gaps import EMPTY
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.panel import Panel, at_steps
from clusterwise.core.panel.person_covariates import learn_covariates
from clusterwise.core.panel.person_times import long_times
from clusterwise.core.prepare.exclusions import select_rows
from clusterwise.core.prepare.prepared import Prepared
from clusterwise.core.prepare.variables import TableCells
from clusterwise.errors import InputError
from clusterwise.types import Array


@dataclass(frozen=True, kw_only=True)
class Measurements(Cohort):
    panel: Panel
    item_of_person: Array
    """(n,) each person's place in the panel."""
    steps: Array
    """(n, T) the prepared row at each step, or EMPTY."""


def build_measurements(prepared: Prepared, own_times: bool, covariate_names: list[str]) -> Measurements:
    """Steps are the dataset's times, so an empty row is still one; or, with `own_times`, a person's visits."""
    table, closed = prepared.table, own_times or prepared.data.gaps == "close"
    data = prepared.data.model_copy(update={"gaps": "close" if closed else "state"})
    numbers = prepared.on_all_rows(np.arange(len(prepared.used), dtype=np.int32), EMPTY)
    found = long_times(table, data, select_rows(table, data), numbers)
    found.people.exclude(found.rows_of_person == 0, "no answers at any time")
    covariates, design = learn_covariates(table, covariate_names, found)
    cohort, steps = taking_part(found, design), found.cells[found.people.kept]
    if found.rows_of_person.max() < 2:
        raise InputError("Nobody has answers at two times. Check data.id and data.time.", "data")
    layout = PanelLayout.of(table, data, [], found.times, steps.shape[1])
    layout = layout.model_copy(update={"covariates": covariates})
    times = at_steps(steps, layout.time_values(TableCells(table))[prepared.used]) if own_times else None
    panel = Panel.of(at_steps(steps, prepared.values), prepared.preparation.n_levels, times, design)
    panel, item_of_person = panel.distinct(cohort["weights"])
    decisions = [f"Followed {people(len(steps))} over up to {steps.shape[1]:,} times each.", *left_out(found)]
    if own_times and layout.times:
        decisions.append("Numbered the times 0, 1, 2... in their order.")
    return Measurements(
        **cohort,
        times=[str(step + 1) for step in range(steps.shape[1])] if closed else found.times[: steps.shape[1]],
        layout=layout,
        decisions=decisions,
        warnings=list(found.warnings),
        panel=panel,
        item_of_person=item_of_person,
        steps=steps,
    )
