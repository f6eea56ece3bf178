"""Where EM starts from: parameters with a first axis over the starts, and means about the centre."""

import numpy as np

from clusterwise.core.latent.observations import Observations
from clusterwise.core.latent.parameters import Parameters
from clusterwise.core.numerics.kernels import kernel
from clusterwise.core.numerics.lloyd import seed_centres
from clusterwise.types import Array


@kernel("void(f8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1])")
def _seed_all(columns: Array, weights: Array, uniforms: Array, centres: Array) -> None:
    for start in range(len(centres)):
        seed_centres(columns, weights, uniforms[start], centres[start])


def seeds_of(columns: Array, weights: Array, k: int, count: int, rng: np.random.Generator) -> Array:
    """(count, k, d) k-means++ seeds among the points in (d, n) `columns`."""
    seeds = np.empty((count, k, len(columns)))
    _seed_all(columns, weights, rng.random((count, k, 1)), seeds)
    return seeds


def random_starts(data: Observations, full: bool, k: int, count: int, rng: np.random.Generator) -> Parameters:
    """Starts around k-means++ seeds.

    Sharp starts all but give each row to its nearest seed, and find well-parted classes. Soft ones begin near
    the one-class fit, with its correlations, and let the likelihood choose the direction of the split.
    """
    d, n = len(data.variances), data.weights.sum()
    seeds = seeds_of(data.columns, data.weights, k, count, rng)
    kind = np.arange(count)[:, None, None] % 4
    pull = np.array([1.0, 0.5, 1.0, 0.25])[kind]
    spread = np.array([0.1, 1.0, 0.5, 1.0])[kind][..., None]
    sd = np.sqrt(data.variances)
    covariances = data.variances[:, None] * spread
    if full:
        correlations = np.einsum("ai,bi->ab", data.columns[:d] * (data.weights / n), data.columns[:d])
        shape = np.where(kind[..., None] == 0, np.eye(d), 0.99 * correlations + 0.01 * np.eye(d))
        covariances = shape * np.outer(sd, sd) * spread
    overall = np.einsum("ai,i->a", data.columns[d:], data.weights / n)
    probabilities = overall + 0.8 * pull * (seeds[..., d:] - overall)
    covariances = np.broadcast_to(covariances, (count, k, *covariances.shape[2:]))
    return Parameters(np.full((count, k), 1 / k), seeds[..., :d] * sd * pull, covariances, probabilities)


def moved_starts(
    data: Observations, parameters: Parameters, count: int, rng: np.random.Generator
) -> Parameters:
    """Starts that are an optimum with one class taken away and put where it splits another.

    Random starts seldom find a small class, or share the classes out rightly between distant regions. Two in
    three moves split a class towards one of its rows; the third goes to a row that fits badly.
    """
    shares, means, covariances, probabilities = (np.repeat(part[None], count, axis=0) for part in parameters)
    (k, d), sd = means.shape[1:], np.sqrt(np.maximum(data.variances, 1e-300))
    centres = np.hstack([means[0] / sd, probabilities[0]])
    squared = ((data.columns[None] - centres[:, :, None]) ** 2).sum(axis=1)
    nearest, start = squared.argmin(axis=0), np.arange(count)
    moved = (start + rng.integers(k)) % k
    outlying = start // k % 3 == 1
    to_split = nearest == (moved + rng.integers(1, k, count))[:, None] % k
    chances = np.cumsum(
        np.where(outlying[:, None], squared.min(axis=0) ** 3, to_split) * data.weights, axis=1
    )
    row = (chances < rng.random((count, 1)) * chances[:, -1:]).sum(axis=1)
    host = nearest[row]
    placed = centres[host] + np.where(outlying, 0.8, 0.5)[:, None] * (data.columns.T[row] - centres[host])
    means[start, moved], probabilities[start, moved] = placed[:, :d] * sd, placed[:, d:]
    covariances[start, moved], shares[start, moved] = covariances[start, host], 0.3 * shares[start, host]
    shares /= shares.sum(axis=1, keepdims=True)
    return Parameters(shares, means, covariances, probabilities)
