"""What fitted trajectories of states add to a result."""

from dataclasses import replace

import numpy as np

from clusterwise.core.fitting.clustering import Clustering
from clusterwise.core.indices.pairs import MAX_PAIRED
from clusterwise.core.methods.base import Chosen
from clusterwise.core.methods.families import IndexOptions
from clusterwise.core.numerics.sampling import priority_sample
from clusterwise.core.panel.sequences import ENDED, Sequences
from clusterwise.core.stages.stage import FittedStage, StageOutput
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.trajectories.descriptions import descriptions, within_is_sampled
from clusterwise.core.stages.trajectories.early import early_accuracy
from clusterwise.core.stages.trajectories.indices import sequence_indices
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.core.stages.trajectories.network import MAX_STATES_FOR_PATHS
from clusterwise.core.stages.trajectories.problem import SequenceProblem
from clusterwise.core.stages.trajectories.results import EarlyGuess, TrajectorySolution
from clusterwise.core.stages.trajectories.tables import Summaries, sequence_table, subject_table
from clusterwise.types import Array, generator

MAX_GUESSED_ITEMS = 10_000
_GUESS_STREAM = 72


def describe_trajectories(
    fitted: FittedStage[SequenceProblem], states_model: StatesModel | None
) -> StageOutput:
    clustering, sequences = fitted.clustering, fitted.problem.cohort
    item_of_person = fitted.problem.item_of_member
    space, method = clustering.space, clustering.method
    options = method if isinstance(method, IndexOptions) else IndexOptions()
    summary, summaries = clustering.summary(), Summaries(sequences, clustering)
    states, medoids = sequences.alphabet[: sequences.n_states], space.items[clustering.medoids.items]
    indices = sequence_indices(space.items, states, options)
    solution = TrajectorySolution(
        **summary,
        n_people=len(item_of_person),
        n_distinct=sequences.n_different if sequences.layout.covariates else len(space),
        n_dropped_out=int(np.count_nonzero(sequences.codes[:, -1] == ENDED)),
        channels=sequences.layout.channels,
        states=sequences.alphabet,
        gap_state=sequences.gap_state,
        times=sequences.times,
        descriptions=descriptions(summaries, item_of_person, indices),
        early_guess=_early_guesses(sequences, clustering, medoids, np.array(summary["shares"])),
    )
    chosen = Chosen(
        space,
        item_of_person,
        clustering.rule,
        clustering.names,
        None,
        states,
        tuple(sequences.channels),
        sequences.layout.covariates,
        tuple(sequences.times),
        weights=sequences.weights,
    )
    tables = {
        "sequences": sequence_table(sequences, fitted.labels, clustering.names),
        **summaries.tables(options.self_loops),
        **{f"trajectory_{name}": table for name, table in method.tables(chosen).items()},
    }
    of_person = {name: index[item_of_person] for name, index in indices.items()}
    of_person = {
        "n_observed": of_person.pop("n_observed"),
        "n_gaps": sequences.n_gaps.astype(np.int32),
        **of_person,
    }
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
    return StageOutput(
        solution, subject_table(fitted, of_person), tables, model, _decisions(sequences, clustering)
    )


def _early_guesses(
    sequences: Sequences, clustering: Clustering, medoids: Array, shares: Array
) -> list[EarlyGuess]:
    space, rng = clustering.space, generator(clustering.seed, _GUESS_STREAM)
    chosen, weights = priority_sample(space.weights, MAX_GUESSED_ITEMS, rng)
    sample = replace(space).subset(chosen, weights)  # without the matrix
    return early_accuracy(sample, clustering.labels[chosen], clustering.rule, medoids, shares, sequences)


def _decisions(sequences: Sequences, clustering: Clustering) -> list[str]:
    decisions = [
        "Trajectories run from the lowest mean state to the highest, with the states ranked as they are "
        "listed in trajectories.states."
    ]
    sampled = {
        "each medoid": clustering.medoids.sampled,
        "the point-biserial, Hubert's gamma and C indices": len(clustering.space) > MAX_PAIRED
        and bool(clustering.chosen.distance),
        "the mean within distances": within_is_sampled(clustering),
        "the accuracy of early guesses": len(clustering.space) > MAX_GUESSED_ITEMS,
    }
    decisions += [f"Found {what} from a sample of the sequences." for what, is_so in sampled.items() if is_so]
    if len(sequences.alphabet) > MAX_STATES_FOR_PATHS:
        decisions.append(
            f"Left betweenness and closeness out of networks of over {MAX_STATES_FOR_PATHS} states."
        )
    return decisions
