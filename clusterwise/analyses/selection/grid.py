"""Fit a grid of options, recommend within each method and distance, and say how far the recommendations agree."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from pydantic import ConfigDict

from clusterwise.analyses.selection.result import SelectionResult
from clusterwise.core.distances.catalogue import DissimilarityOptions
from clusterwise.core.fitting.results import Agreement, Candidate, Selection
from clusterwise.core.fitting.selection import (
    check_options,
    criterion_of,
    name_candidate,
    recommend,
    try_ks,
)
from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.base import Method
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.panel.build import build_sequences
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.prepare.notes import data_warnings, preparation_decisions, role_decisions
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.prepare.prepared import prepare
from clusterwise.core.space import Space
from clusterwise.core.stages.states.fit import (
    LEFT_OUT,
    check_states,
    fit_states,
    row_space,
)
from clusterwise.core.stages.trajectories.space import sequence_space
from clusterwise.errors import ClusterwiseError
from clusterwise.result import Analysis, candidate_table
from clusterwise.table.table import Table
from clusterwise.types import Array, Record, Stage


class GridRow(Record):
    """What one option gave, as JSON, so that options can be fitted on different workers."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    position: int
    candidates: list[Candidate]
    partitions: dict[str, bytes] = {}
    """The int16 labels of each row or person, for the candidates that could be recommended."""
    n_used: int = 0
    variables: list[str] = []
    decisions: list[str] = []
    warnings: list[str] = []


@dataclass(frozen=True)
class Grid:
    table: Table
    data: DataOptions
    states: Sequence[Method]
    trajectories: Sequence[Any]
    seed: int

    @property
    def options(self) -> Sequence[Method]:
        return self.trajectories or self.states

    @cached_property
    def groups(self) -> list[list[int]]:
        """Options that are fitted together, as they share a matrix of sequence distances."""
        groups: dict[str | int, list[int]] = {}
        for position in range(len(self.options)):
            key = (
                self.trajectories[position].model_dump_json(include=set(DissimilarityOptions.model_fields))
                if self.trajectories
                else position
            )
            groups.setdefault(key, []).append(position)
        return list(groups.values())

    def fit_all(self, progress: Progress) -> list[GridRow]:
        n = len(self.groups)
        steps = (progress.part(i / n, (i + 1) / n, "Fitting candidates") for i in range(n))
        return [row for index, step in enumerate(steps) for row in self.fit_group(index, step)]

    def fit_group(self, index: int, progress: Progress) -> list[GridRow]:
        positions = self.groups[index]
        sequences = self._sequences if self.trajectories else None
        try:
            if sequences:
                return self._fit_trajectories(sequences[0], positions, progress)
            return [self._fit_states(positions[0], progress)]
        except ClusterwiseError as error:
            return [self._failed(position, error) for position in positions]

    def _fit_states(self, position: int, progress: Progress) -> GridRow:
        method = self.states[position]
        check_states(self.table, self.data, method, sys.maxsize)
        prepared = prepare(self.table, self.data, method.needs)
        space, item_of_row = row_space(prepared, method)
        items = prepared.on_all_rows(item_of_row, len(space))
        row = self._try(position, space, method.ready(prepared), method.distance_name, items, progress)
        row.n_used, row.variables = len(prepared.used), prepared.preparation.names
        row.decisions = preparation_decisions(prepared, method.needs) + row.decisions
        row.warnings = data_warnings(prepared)
        return row

    @cached_property
    def _sequences(self) -> tuple[Sequences, list[str]]:
        """The sequences, and the variables that their states came from."""
        if not self.states:
            return build_sequences(self.table, self.data, None), []
        states = fit_states(self.table, self.data, self.states[0], self.seed, SILENT)
        sequences = build_sequences(self.table, self.data, states.column())
        before = preparation_decisions(states.prepared, self.states[0].needs) + states.clustering.decisions
        return replace(sequences, decisions=before + sequences.decisions), states.prepared.preparation.names

    def _fit_trajectories(
        self, sequences: Sequences, positions: list[int], progress: Progress
    ) -> list[GridRow]:
        found, rows = sequence_space(sequences, self.trajectories[positions[0]]), []
        for done, position in enumerate(positions):
            method, step = (
                self.trajectories[position],
                progress.part(done / len(positions), (done + 1) / len(positions)),
            )
            try:
                check_options(method, False, bool(self.data.weight))
                row = self._try(position, found.space, method, found.name, found.item_of_person, step)
            except ClusterwiseError as error:
                row = self._failed(position, error)
            row.n_used, row.variables = sequences.n_rows_used, self._sequences[1]
            row.decisions = sequences.decisions + found.decisions + row.decisions
            row.warnings = sequences.warnings + found.warnings
            rows.append(row)
        return rows

    def _try(
        self,
        position: int,
        space: Space,
        method: Method,
        distance: str | None,
        items: Array,
        progress: Progress,
    ) -> GridRow:
        """`items` gives each row's or person's item, or len(space) for one that was left out."""
        trials = try_ks(space, method, distance, self.seed, progress, in_grid=True)
        candidates = [trial.candidate for trial in trials]
        best = recommend(candidates, criterion_of(method))
        partitions = {
            trial.candidate.id: np.append(trial.fit.labels, LEFT_OUT).astype("<i2")[items].tobytes()
            for trial in trials
            if trial.fit and (trial.candidate is best or criterion_of(method) == "elbow")
        }
        decisions = [
            note for trial in trials if trial.fit and trial.candidate is best for note in trial.fit.decisions
        ]
        return GridRow(position=position, candidates=candidates, partitions=partitions, decisions=decisions)

    def _failed(self, position: int, error: ClusterwiseError) -> GridRow:
        method = self.options[position]
        distance = method.distance_name
        failure = {"eligible": False, "reason": error.message}
        ks: Sequence[int | None] = [None] if method.finds_k else method.ks
        candidates = [name_candidate(method, distance, k).model_copy(update=failure) for k in ks]
        return GridRow(position=position, candidates=candidates)

    def analysis(self, rows: list[GridRow]) -> Analysis:
        rows = sorted(rows, key=lambda row: row.position)
        families: dict[tuple[str, str | None, str], list[Candidate]] = {}
        partitions, times_seen = {}, Counter[str]()
        for row in rows:
            for candidate in row.candidates:
                name = candidate.id
                times_seen[name] += 1
                candidate.id += f"-{times_seen[name]}" if times_seen[name] > 1 else ""
                if name in row.partitions:
                    partitions[candidate.id] = np.frombuffer(row.partitions[name], "<i2")
                family = (candidate.method, candidate.distance, criterion_of(self.options[row.position]))
                families.setdefault(family, []).append(candidate)
        criteria = {}
        for (_, _, criterion), members in families.items():
            if best := recommend(members, criterion):  # type: ignore[arg-type]
                best.recommended, criteria[best.id] = True, criterion
        stage: Stage = "trajectories" if self.trajectories else "states"
        candidates = [candidate for row in rows for candidate in row.candidates]
        agreement = [
            Agreement(a=a, b=b, adjusted_rand=_agreement(partitions[a], partitions[b]))
            for a, b in combinations(criteria, 2)
        ]
        warnings = [note for row in rows for note in row.warnings]
        if len({(row.n_used, *row.variables) for row in rows if row.n_used}) > 1:
            warnings.append("The methods used different rows or variables, as each has its own defaults.")
        if not criteria:
            warnings.append("No candidate is eligible. Each has its reason in the candidates table.")
        result = SelectionResult(
            kind="selection",
            n_rows=self.table.n_rows,
            n_used=max(row.n_used for row in rows),
            variables=list(dict.fromkeys(name for row in rows for name in row.variables)),
            decisions=list(
                dict.fromkeys(role_decisions(self.data) + [note for row in rows for note in row.decisions])
            ),
            warnings=list(dict.fromkeys(warnings)),
            selection=Selection(
                stage=stage,
                candidates=candidates,
                recommended=list(criteria),
                criteria=criteria,
                agreement=agreement,
            ),
        )
        return Analysis(result, {"candidates": candidate_table({stage: candidates})})


def _agreement(a: Array, b: Array) -> float | None:
    """Noise counts as one more cluster."""
    both = (a != LEFT_OUT) & (b != LEFT_OUT)
    return adjusted_rand(a[both].astype(np.int64) + 1, b[both].astype(np.int64) + 1) if both.any() else None
