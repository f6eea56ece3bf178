"""Cluster sequences into trajectories, and describe them."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from clusterwise.core.fitting.clustering import Clustering, cluster
from clusterwise.core.methods.base import Method, OnSequences
from clusterwise.core.methods.kernels.merges import merge_table
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.sampling import priority_sample
from clusterwise.core.panel.sequences import Sequences
from clusterwise.core.panel.times import some_of
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.trajectories.describe import descriptions, within_is_sampled
from clusterwise.core.stages.trajectories.early import early_accuracy
from clusterwise.core.stages.trajectories.indices import sequence_indices
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.core.stages.trajectories.network import MAX_STATES_FOR_PATHS
from clusterwise.core.stages.trajectories.results import EarlyGuess, TrajectorySolution
from clusterwise.core.stages.trajectories.space import check_settings, sequence_space
from clusterwise.core.stages.trajectories.tables import Summaries, person_tables
from clusterwise.types import Array, generator

MAX_GUESSED_ITEMS = 10_000
_GUESS_STREAM = 72


@dataclass(frozen=True)
class Trajectories:
    sequences: Sequences
    clustering: Clustering
    item_of_person: Array
    """(n,) for each of the sequences, its item in `clustering.space`."""
    solution: TrajectorySolution
    tables: dict[str, pl.DataFrame]
    model: TrajectoryModel
    decisions: list[str]
    warnings: list[str]


def fit_trajectories(
    sequences: Sequences,
    method: Method,
    seed: int,
    progress: Progress,
    states_model: StatesModel | None,
) -> Trajectories:
    assert isinstance(method, OnSequences)
    check_settings(method, sequences.alphabet, sequences.n_states, len(sequences.times))
    found = sequence_space(sequences, method)
    space, item_of_person = found.space, found.item_of_person
    clustering = cluster(
        space,
        method,
        seed,
        progress.part(0, 0.85),
        level=found.level,
        distance=found.name,
        noun="Trajectory",
        name_items=lambda items: some_of(sequences.ids.filter(items[item_of_person]), 5),
    )
    progress.part(0.85, 1, "Describing the trajectories")
    summary, summaries = clustering.summary(), Summaries(sequences, clustering)
    states, medoids = sequences.alphabet[: sequences.n_states], space.items[clustering.medoids.items]
    indices = sequence_indices(space.items, states, method)
    solution = TrajectorySolution(
        **summary,
        n_people=len(item_of_person),
        n_distinct=len(space),
        states=sequences.alphabet,
        gap_state=sequences.gap_state,
        times=sequences.times,
        descriptions=descriptions(summaries, item_of_person, indices),
        early_guess=_early_guesses(sequences, clustering, medoids, np.array(summary["shares"])),
    )
    tables = person_tables(sequences, clustering, item_of_person, indices) | summaries.tables(
        method.self_loops
    )
    if clustering.fit.merges is not None:
        tables["merges"] = merge_table(space, clustering.fit.merges)
    model = TrajectoryModel(
        method=method.method,
        labels=clustering.names,
        shares=solution.shares,
        layout=sequences.layout,
        states=states,
        states_model=states_model,
        distance=space.distance,
        rule=clustering.rule,
        medoids=medoids.tolist(),
        unequal_lengths=sequences.is_ragged,
        early_accuracy={guess.position: guess.accuracy for guess in solution.early_guess},
    )
    decisions = (
        sequences.decisions + found.decisions + clustering.decisions + _decisions(sequences, clustering)
    )
    warnings = sequences.warnings + found.warnings + clustering.warnings
    return Trajectories(sequences, clustering, item_of_person, solution, tables, model, decisions, warnings)


def _early_guesses(
    sequences: Sequences, clustering: Clustering, medoids: Array, shares: Array
) -> list[EarlyGuess]:
    space, rng = clustering.space, generator(clustering.seed, _GUESS_STREAM)
    chosen, weights = priority_sample(space.weights, MAX_GUESSED_ITEMS, rng)
    sample = replace(space, items=space.items[chosen], weights=weights, counts=space.counts[chosen])
    return early_accuracy(
        sample, clustering.labels[chosen], medoids, shares, sequences.n_states, sequences.times
    )


def _decisions(sequences: Sequences, clustering: Clustering) -> list[str]:
    decisions = [
        "Trajectories run from the lowest mean state to the highest, with the states ranked as they are "
        "listed in trajectories.states."
    ]
    sampled = {
        "each medoid": clustering.medoids.sampled,
        "the mean within distances": within_is_sampled(clustering),
        "the accuracy of early guesses": len(clustering.space) > MAX_GUESSED_ITEMS,
    }
    decisions += [f"Found {what} from a sample of the sequences." for what, is_so in sampled.items() if is_so]
    if len(sequences.alphabet) > MAX_STATES_FOR_PATHS:
        decisions.append(
            f"Left betweenness and closeness out of networks of over {MAX_STATES_FOR_PATHS} states."
        )
    return decisions
