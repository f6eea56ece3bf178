"""Whether answers to categorical items can fix a latent class model's parameters at all."""

import numpy as np

from clusterwise.core.latent.mixture.model import FiniteMixture
from clusterwise.types import generator

PATTERNS_PER_PARAMETER = 30


def identified_parameters(model: FiniteMixture, k: int) -> int:
    """The rank of the Jacobian of the patterns' probabilities (Goodman, 1974), which is at most `n_parameters`.

    It is the same at almost all parameters, so it is taken at arbitrary ones: a fit on a boundary would lower it.
    """
    data, p = model.emissions.data, model.n_parameters(k)
    if model.emissions.d or k == 1:  # a mixture of normal distributions is always identified
        return p
    answered, levels = data.categories >= 0, np.array(data.n_levels)
    fullest = int(np.argmax(answered @ np.log(levels)))
    if _meets_kruskals_condition(levels[answered[fullest]], k) and answered[fullest].all():
        return p

    rng, m = generator(0), PATTERNS_PER_PARAMETER * p
    like = rng.integers(len(answered), size=m)
    asked = np.where(np.arange(m)[:, None] % 2, answered[like], answered[fullest])
    design = model.membership.design[like] if model.membership else np.ones((m, 1))
    priors = np.exp(design.clip(-3, 3) @ rng.normal(0, 0.3, (design.shape[1], k)))
    priors /= priors.sum(axis=1, keepdims=True)
    posteriors, deviations = priors.copy(), []
    for n_categories, was_asked in zip(levels, asked.T, strict=True):
        probabilities, answers = rng.dirichlet(np.ones(n_categories), k), rng.integers(n_categories, size=m)
        posteriors[was_asked] *= probabilities.T[answers[was_asked]]
        posteriors /= posteriors.sum(axis=1, keepdims=True)
        is_given = answers[:, None, None] == np.arange(1, n_categories)
        deviations.append((is_given - probabilities[:, 1:]) * was_asked[:, None, None])
    # Each pattern's gradient of ln P in the logits: (z − π) x for the classes, z (answer − p) for the items.
    of_classes = (posteriors - priors)[:, 1:, None] * design[:, None]
    of_items = posteriors[:, :, None] * np.concatenate(deviations, axis=2)
    gradients = np.hstack([of_classes.reshape(m, -1), of_items.reshape(m, -1)])
    return int(np.linalg.matrix_rank(gradients, rtol=1e-11))


def _meets_kruskals_condition(levels: np.ndarray, k: int) -> bool:
    """Three groups of items with Σ min(k, their patterns) ≥ 2k + 2 suffice (Allman, Matias and Rhodes, 2009)."""
    patterns = [1, 1, 1]
    for n_categories in sorted(levels.tolist(), reverse=True):
        patterns.sort()
        patterns[0] = min(patterns[0] * n_categories, k)
    return sum(patterns) >= 2 * k + 2
