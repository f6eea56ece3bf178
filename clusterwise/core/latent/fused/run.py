"""Call the fused EM kernel, on all threads."""

import numpy as np

from clusterwise.core.latent.fused.chain import n_score_rows
from clusterwise.core.latent.fused.e_step import Packed
from clusterwise.core.latent.fused.em import N_POINTS, Starts, Work, run_fused_em
from clusterwise.core.latent.fused.sweep import Room
from clusterwise.core.latent.m_step import Family, new_estimated
from clusterwise.core.latent.model import Budget
from clusterwise.core.numerics.blocks import BLOCK
from clusterwise.core.numerics.threads import parallel_map, spans
from clusterwise.core.numerics.tiles import aligned
from clusterwise.types import Array

WORK_PER_BATCH = 40_000_000


def new_room(packed: Packed, family: Family, k: int) -> Room:
    shape, scores = (k, len(packed.blocks.totals)), (n_score_rows(packed.blocks.chain, k), BLOCK)
    return Room(
        np.zeros(shape),
        np.empty(shape),
        aligned(scores, np.float64),
        np.empty(shape, np.float32),
        aligned(scores, np.float32),
        np.empty((k, family.n_chain)),
        np.empty((k, family.n_chain)),
    )


def advance(
    packed: Packed,
    family: Family,
    statistics: Array,
    axes: Array,
    coefficients: Array,
    budget: Budget,
    room: Room | None = None,
) -> tuple[Array, Array]:
    """The three arrays have a first axis over the starts, and change in place. Gives log-likelihoods and steps.

    A `room` is left as the last pass had it, so it suits only one start.
    """
    (count, k, width), outcomes = statistics.shape, np.empty((len(statistics), 2))

    def run(part: slice) -> None:
        model = new_estimated(family, k, axes[0].copy(), coefficients[0].copy())
        work = Work(model, room or new_room(packed, family, k), np.empty((N_POINTS, 4, k, width)))
        run_fused_em(
            packed,
            family,
            work,
            Starts(statistics[part], axes[part], coefficients[part], outcomes[part]),
            budget,
        )

    n_blocks = 1 if len(packed.tangent.slopes) else len(packed.blocks.features)
    each = (
        (n_blocks * BLOCK + 10 * len(packed.loose.weights)) * k * width * min(budget.plain + budget.limit, 50)
    )
    parallel_map(run, spans(count, 1 + WORK_PER_BATCH // each))
    return outcomes[:, 0], outcomes[:, 1]
