"""Accelerate any EM map F by squared extrapolation (Varadhan and Roland, 2008), for many starts at once.

With r = F(θ) − θ and v = F(F(θ)) − F(θ) − r, a cycle goes to F(θ + 2αr + α²v), where α = |r| / |v|.
"""

from collections.abc import Callable

import numpy as np

from clusterwise.types import Array

STEPS_PER_CYCLE = 3


def squarem(
    em_steps: Callable[[Array], tuple[Array, Array]],
    thetas: Array,
    positive: Array | None,
    plain: int,
    limit: int,
    tolerance: float,
) -> tuple[Array, Array, Array]:
    """See `LatentModel.run_em`. A start that collapses gets a log-likelihood of −inf."""

    def step(points: Array) -> tuple[Array, Array]:
        usable = np.isfinite(points).all(axis=1)
        found, stepped = np.full(len(points), -np.inf), points.copy()
        if usable.any():
            with np.errstate(all="ignore"):
                found[usable], stepped[usable] = em_steps(points[usable])
        collapsed = ~(np.isfinite(found) & np.isfinite(stepped).all(axis=1))
        found[collapsed], stepped[collapsed] = -np.inf, np.nan
        return found, stepped

    here = thetas.copy()
    for _ in range(plain):
        here = step(here)[1]
    log_likelihoods, once = step(here)
    steps, longest = np.ones(len(here), np.int64), np.full(len(here), 4.0)
    going = np.flatnonzero(np.isfinite(log_likelihoods) & (steps < limit))
    while len(going):
        after_one, twice = step(once[going])
        r = once[going] - here[going]
        v = twice - once[going] - r
        ratio = np.linalg.norm(r, axis=1) / np.maximum(np.linalg.norm(v, axis=1), 1e-300)
        alpha = ratio.clip(1, longest[going])[:, None]
        leap = here[going] + 2 * alpha * r + alpha**2 * v
        if positive is not None:  # from 0 a probability could never come back
            leap[:, positive] = np.maximum(leap[:, positive], 0.1 * twice[:, positive])
        landed = step(leap)[1]
        reached, onward = step(landed)
        worse = reached < after_one
        landed[worse] = twice[worse]
        reached[worse], onward[worse] = step(twice[worse])
        grown = np.where(ratio >= longest[going], 4 * longest[going], longest[going])
        longest[going] = np.where(worse, np.maximum(alpha[:, 0] / 4, 1), grown)
        gain = reached - log_likelihoods[going]
        here[going], once[going], log_likelihoods[going] = landed, onward, reached
        steps[going] += STEPS_PER_CYCLE
        going = going[(gain >= tolerance) & (steps[going] < limit)]
    return once, log_likelihoods, steps
