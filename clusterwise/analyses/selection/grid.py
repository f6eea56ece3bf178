"""Fit a grid of options, recommend within each method and distance, and say how far the recommendations agree."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from pydantic import ConfigDict

from clusterwise.analyses.pipeline import pose
from clusterwise.analyses.selection.result import SelectionResult
from clusterwise.core.distances.catalogue import DissimilarityOptions
from clusterwise.core.fitting.clustering import ONE_IS_BEST, choice_warnings, one_is_best
from clusterwise.core.fitting.problem import Problem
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
from clusterwise.core.methods.families import OnSequences
from clusterwise.core.numerics.progress import SILENT, Progress
from clusterwise.core.prepare.notes import role_decisions, role_warnings
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.source import Source
from clusterwise.core.stages.states.fit import (
    LEFT_OUT,
    States,
    check_states,
    fit_states,
)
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
    trajectories: Sequence[Method]
    seed: int

    @property
    def options(self) -> Sequence[Method]:
        return self.trajectories or self.states

    @cached_property
    def groups(self) -> list[list[int]]:
        """Options that are fitted together, as they share a matrix of sequence distances."""
        groups: dict[str | int, list[int]] = {}
        for position, method in enumerate(self.options):
            shared = set(DissimilarityOptions.model_fields)
            key = method.model_dump_json(include=shared) if isinstance(method, OnSequences) else position
            groups.setdefault(key, []).append(position)
        return list(groups.values())

    def fit_all(self, progress: Progress) -> list[GridRow]:
        n = len(self.groups)
        steps = (progress.part(i / n, (i + 1) / n, "Fitting candidates") for i in range(n))
        return [row for index, step in enumerate(steps) for row in self.fit_group(index, step)]

    def fit_group(self, index: int, progress: Progress) -> list[GridRow]:
        positions, rows, like = self.groups[index], [], None
        for done, position in enumerate(positions):
            method = self.options[position]
            source, states = self._input(method)
            try:
                if method.reads == "measurements":
                    check_states(source.table, source.data, method, sys.maxsize)
                else:
                    check_options(method, False, bool(self.data.weight))
                like = pose(source, method, states, like)
                step = progress.part(done / len(positions), (done + 1) / len(positions))
                rows.append(self._row(position, source, like, states, step))
            except ClusterwiseError as error:
                rows.append(self._failed(position, error))
        return rows

    def _input(self, method: Method) -> tuple[Source, States | None]:
        if method.reads == "states":
            return self._states
        return Source.of(self.table, self.data, method if method.stage == "states" else None), None

    @cached_property
    def _states(self) -> tuple[Source, States | None]:
        """What all the sequences are made from."""
        method = self.states[0] if self.states else None
        source = Source.of(self.table, self.data, method)
        return source, fit_states(source.table, source.data, method, self.seed, SILENT) if method else None

    def _row(
        self, position: int, source: Source, problem: Problem, states: States | None, progress: Progress
    ) -> GridRow:
        method = problem.method
        trials = try_ks(problem.space, method, problem.distance, self.seed, progress, in_grid=True)
        row = GridRow(position=position, candidates=[trial.candidate for trial in trials])
        row.n_used, row.variables = problem.n_rows_used, (states.problem if states else problem).variables
        if states:
            row.decisions += states.problem.decisions() + states.clustering.decisions
            row.warnings += states.problem.warnings() + states.clustering.warnings
        row.decisions += problem.decisions()
        row.warnings += problem.warnings()
        best = recommend(row.candidates, criterion_of(method))
        for trial in trials:
            if trial.fit and (trial.candidate is best or criterion_of(method) == "elbow"):
                labels = problem.on_all_members(trial.fit.labels.astype("<i2"), LEFT_OUT)
                row.partitions[trial.candidate.id] = source.counted(labels).tobytes()
                row.decisions += trial.fit.decisions if trial.candidate is best else ()
        return row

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
        partitions, methods, times_seen = {}, {}, Counter[str]()
        for row in rows:
            for candidate in row.candidates:
                name = candidate.id
                times_seen[name] += 1
                candidate.id += f"-{times_seen[name]}" if times_seen[name] > 1 else ""
                if name in row.partitions:
                    partitions[candidate.id] = np.frombuffer(row.partitions[name], "<i2")
                methods[candidate.id] = self.options[row.position]
                family = (candidate.method, candidate.distance, criterion_of(self.options[row.position]))
                families.setdefault(family, []).append(candidate)
        criteria, warnings = {}, [note for row in rows for note in row.warnings]
        for (name, _, criterion), members in families.items():
            if best := recommend(members, criterion):  # type: ignore[arg-type]
                best.recommended, criteria[best.id] = True, criterion
                warnings += [
                    f"{best.id}: {note}" for note in choice_warnings(methods[best.id], best, members)
                ]
            elif one_is_best(members):
                warnings.append(f"{name}: {ONE_IS_BEST}")
        stage: Stage = "trajectories" if self.trajectories else "states"
        candidates = [candidate for row in rows for candidate in row.candidates]
        agreement = [
            Agreement(a=a, b=b, adjusted_rand=_agreement(partitions[a], partitions[b]))
            for a, b in combinations(criteria, 2)
        ]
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
            warnings=list(dict.fromkeys(role_warnings(self.table, self.data) + warnings)),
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
