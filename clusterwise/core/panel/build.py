"""From a table, and the states of its rows, to one sequence for each person."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from clusterwise.core.panel.alphabet import given_states, state_readings
from clusterwise.core.panel.channels import Channel, combinations, combined, with_gap_state
from clusterwise.core.panel.cohort import left_out, people, taking_part
from clusterwise.core.panel.gaps import EMPTY, find_gaps, mend_gaps
from clusterwise.core.panel.layout import PanelLayout
from clusterwise.core.panel.person_covariates import learn_covariates
from clusterwise.core.panel.person_times import PersonTimes, long_times, wide_times
from clusterwise.core.panel.sequences import Sequences, lengths_of
from clusterwise.core.panel.times import some_of
from clusterwise.core.prepare.exclusions import counted, select_rows
from clusterwise.core.prepare.options import DataOptions, GapRule
from clusterwise.core.prepare.variables import places_of
from clusterwise.errors import InputError, Mend, set_option
from clusterwise.table.cells import parse_number
from clusterwise.table.table import Reading, Table
from clusterwise.types import Array

_MANY_GAPS = 0.2
_GAP_DECISIONS = {
    "state": "They count as a state of their own, but not in the sequence indices.",
    "carry": "Each takes the state before it; those before a first state count as a state of their own.",
    "close": "They were closed up, so positions count each person's own states, not times.",
}

_WAYS_WITH_GAPS = [
    set_option("Treat a gap as a state of its own", "data.gaps", "state"),
    set_option("Carry the last state forward", "data.gaps", "carry"),
    set_option("Leave those people out", "data.gaps", "drop"),
]


def build_sequences(
    table: Table, data: DataOptions, states: pl.Series | None, covariate_names: Sequence[str] = ()
) -> Sequences:
    """`states` is an Enum with an entry for each row, where they were estimated."""
    _check_roles(data)
    rows, channels = select_rows(table, data), list[Channel]()
    option = "data.state" if data.state else "data.sequence_columns"
    columns = state_readings(table, data.sequence_columns or data.state_columns, option)
    if states is not None:
        alphabet = states.dtype.categories.to_list()  # type: ignore[attr-defined]
        codes = places_of(states, alphabet)[:, None]
    elif len(data.state_columns) > 1:
        channels, codes = _given_channels(table, columns, rows.kept, data.gaps)
        alphabet = combinations(channels)
    else:
        alphabet, codes = given_states(table, columns, rows.kept, option)
    found = (
        wide_times(table, data, rows, codes)
        if data.sequence_columns
        else long_times(table, data, rows, codes[:, 0])
    )
    n_gaps = _settle_gaps(found, data.gaps, len(alphabet))
    covariates, design = learn_covariates(table, list(covariate_names), found)
    cohort, used = taking_part(found, design), found.people.kept
    cells = found.cells if used.all() else found.cells[used]
    codes = np.ascontiguousarray(cells[:, : lengths_of(cells).max()])
    if states is None and not channels:
        alphabet, codes = _without_unused(alphabet, codes)
    if codes.shape[1] < 2:
        raise InputError(
            "Nobody has states at two times, so there are no sequences. Check data.id and data.time, or "
            "data.sequence_columns.",
            "data",
        )
    closed = data.gaps == "close" and n_gaps.any()
    layout = PanelLayout.of(table, data, columns, found.times, codes.shape[1], channels)
    return Sequences(
        **cohort,
        codes=codes,
        alphabet=with_gap_state(alphabet) if codes.max() == len(alphabet) else alphabet,
        n_states=len(alphabet),
        times=[str(p + 1) for p in range(codes.shape[1])] if closed else found.times[: codes.shape[1]],
        n_gaps=n_gaps[used],
        layout=layout.model_copy(update={"covariates": covariates}),
        decisions=_decisions(found, data, codes, n_gaps[used]),
        warnings=[*found.warnings, *_warnings(codes, len(alphabet))],
    )


def _given_channels(
    table: Table, columns: list[Reading], kept: Array, gaps: GapRule
) -> tuple[list[Channel], Array]:
    """Under any rule but `state`, a time at which one channel is empty is a gap in all."""
    alphabets, parts = zip(
        *(given_states(table, [column], kept, "data.state") for column in columns), strict=True
    )
    if not all(alphabets):
        raise InputError(f"{columns[alphabets.index([])].name!r} holds no states.", "data.state")
    codes = np.hstack(parts)
    empty = codes[kept] == EMPTY
    has_gaps = (empty & ~empty.all(axis=1, keepdims=True)).any(axis=0) & (gaps == "state")
    channels = [
        Channel(name=column.name, states=states, has_gaps=gappy)
        for column, states, gappy in zip(columns, alphabets, has_gaps.tolist(), strict=True)
    ]
    combinations(channels)  # refuses too many before they are coded
    return channels, combined(codes, channels)[:, None]


def _check_roles(data: DataOptions) -> None:
    if data.state and data.sequence_columns:
        raise InputError(
            "Give state for long data or sequence_columns for wide data, not both.", "data.state"
        )
    if data.sequence_columns and data.time_order:
        raise InputError(
            "In wide data the order of sequence_columns is the order of time.", "data.time_order"
        )
    roles = [name for name in (data.id, *(data.sequence_columns or (data.time, *data.state_columns))) if name]
    if twice := sorted({name for name in roles if roles.count(name) > 1}):
        raise InputError(f"{some_of(twice)} is named twice among the id, the time and the states.", "data")


def _settle_gaps(found: PersonTimes, rule: GapRule, gap_code: int) -> Array:
    """Mend the cells or leave people out, and give each person's number of gaps."""
    found.people.exclude((found.cells == EMPTY).all(axis=1), "no state at any time")
    if found.skipped is not None:
        return found.skipped
    gaps = find_gaps(found.cells)
    n_gaps = gaps.sum(axis=1)
    if rule == "error" and n_gaps.any():
        person, position = divmod(int(gaps.argmax()), gaps.shape[1])
        raise InputError(
            f"{found.ids[person]!r} has no state at {found.times[position]!r}, and there are gaps in the "
            f"sequences of {people((n_gaps > 0).sum())}. Fill them, or set gaps to state, carry, close or "
            "drop.",
            "data.gaps",
            Mend(f"The sequences of {people((n_gaps > 0).sum())} have gaps.", _WAYS_WITH_GAPS),
        )
    if rule == "drop":
        found.people.exclude(n_gaps > 0, "a gap in the sequence")
    else:
        mend_gaps(found.cells, gaps, rule, gap_code)
    return n_gaps


def _without_unused(alphabet: list[str], codes: Array) -> tuple[list[str], Array]:
    """States that only people who were left out had would change everyone's entropy."""
    occurs = np.zeros(len(alphabet) + 2, bool)  # then the gap state, and EMPTY
    occurs[codes] = True
    if occurs[:-2].all():
        return alphabet, codes
    new_code = np.concatenate([[0], np.cumsum(occurs[:-2]), [EMPTY]]).astype(np.int32)
    return [state for state, used in zip(alphabet, occurs, strict=False) if used], new_code[codes]


def _decisions(found: PersonTimes, data: DataOptions, codes: Array, n_gaps: Array) -> list[str]:
    lengths = lengths_of(codes)
    span = (
        f"{lengths.max():,}" if lengths.min() == lengths.max() else f"{lengths.min():,} to {lengths.max():,}"
    )
    decisions = [
        f"Built sequences of length {span} for {people(len(codes))}, over the times {some_of(found.times, 6)}.",
        *left_out(found),
    ]
    if n_left := int((lengths < lengths.max()).sum()):
        decisions.append(
            f"The sequences of {people(n_left)} ({n_left / len(codes):.0%}) end before the last position. They count "
            "up to there, and are listed in the dropouts table."
        )
    if n_gaps.any():
        decisions.append(
            f"The sequences of {people((n_gaps > 0).sum())} have gaps or start late "
            f"({counted(n_gaps.sum(), 'empty cell')}). {_GAP_DECISIONS[data.gaps]}"
        )
    if not data.sequence_columns and data.gaps != "close":
        steps = np.diff(np.array([parse_number(time) for time in found.times], np.float64))
        if len(steps) and np.isfinite(steps).all() and not np.allclose(steps, steps[0]):
            decisions.append(
                "The times are unevenly spaced; each is one position, however far from the last."
            )
    return decisions


def _warnings(codes: Array, n_states: int) -> list[str]:
    n_cells, warnings = np.count_nonzero(codes != EMPTY), []
    if (share := np.count_nonzero(codes == n_states) / n_cells) > _MANY_GAPS:
        warnings.append(
            f"{share:.0%} of the positions are gaps, so trajectories may reflect when people were observed. "
            "If people start at different times, set gaps to close."
        )
    if n_states > max(n_cells / 2, 20):
        warnings.append(
            f"Most of the {n_states:,} states occur only once. Check that the columns hold states."
        )
    return warnings
