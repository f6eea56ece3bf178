"""Take out of the answers what the questionnaire put there. A twin lacks it, so it would pass for groups."""

import numpy as np
from scipy.special import ndtr, ndtri

from clusterwise.core.evidence.margins import MAX_SCALE_POINTS
from clusterwise.types import Array

_MIN_HEAP = 0.03
_MIN_OBEYING = 0.9
_HEAP_ERRORS, _MIN_HEAPED = 3.0, 0.15
"""Heaps stand so many standard errors above the values beside them, and together hold this share."""
_RANKING_SWEEPS = 25


def without_constraints(
    raw: Array, values: Array, names: list[str], rng: np.random.Generator
) -> tuple[Array, list[str]]:
    """`values` (n, d) as the twins can copy them, and a note on each change. `raw` is the same in original units."""
    values, free = values.copy(), np.ones(len(names), bool)
    notes: list[str] = []

    def note(columns: Array, text: str) -> None:
        free[columns] = False
        notes.append(text.format(", ".join(names[j] for j in columns)))

    for block in constant_sums(raw):
        if is_ranking(raw[:, block]):
            values[:, block] = utilities(raw[:, block], rng)
            note(block, "Tested the rankings ({}) as preferences drawn to fit each row's order.")
        elif np.nanmin(raw[:, block]) >= 0:
            values[:, block] = amounts(raw[:, block], rng)
            note(block, "Tested the shares of a fixed total ({}) as amounts of a total drawn at random.")
    for block, rows in skip_patterns(np.where(free, raw, np.nan)):
        values[np.ix_(rows, block)] = np.nan
        note(
            block,
            "The same rows hold one end value in {}, as after a skipped question; it counted as no answer.",
        )
    if len(codes := np.array([j for j in np.flatnonzero(free) if is_jagged(raw[:, j])], np.int64)):
        for j in codes:
            values[:, j] = normal_scores(raw[:, j], rng)
        note(codes, "Used only the order of {}, whose values are heaped as codes or round numbers are.")
    return values, notes


def constant_sums(raw: Array) -> list[Array]:
    """The sets of columns that add up to one total. A blank counts as 0, as for an item that was not ranked."""
    blocks: dict[int, Array] = {}
    zeroed, answered = np.nan_to_num(raw), ~np.isnan(raw)
    for rows in (zeroed[answered.all(axis=1)], zeroed[answered.any(axis=1)])[: 1 + (not answered.all())]:
        if len(rows) <= 2 * raw.shape[1] or not (spread := rows.std(axis=0)).all():
            continue
        variances, vectors = np.linalg.eigh(np.atleast_2d(np.cov((rows / spread).T)))
        flat = vectors[:, variances < 0.02]
        if not flat.size:
            continue
        from scipy.sparse.csgraph import connected_components

        count, part = connected_components(np.abs(flat @ flat.T) > 0.2 / raw.shape[1])
        for block in (np.flatnonzero(part == number) for number in range(count)):
            sums = rows[:, block].sum(axis=1)
            obeying = np.abs(sums - np.median(sums)) <= 0.1 * spread[block].mean()
            if len(block) > 2 and obeying.mean() >= _MIN_OBEYING:
                blocks.setdefault(block[0], block)
    return list(blocks.values())


def is_ranking(block: Array) -> bool:
    """Whether nearly all who answered gave the same values in some order."""
    ordered = np.sort(np.nan_to_num(block[~np.isnan(block).all(axis=1)]), axis=1)
    return bool((ordered == np.median(ordered, axis=0)).all(axis=1).mean() >= _MIN_OBEYING)


def utilities(ranks: Array, rng: np.random.Generator) -> Array:
    """One draw of the normal preferences behind the ranks (Thurstone's model), by Gibbs sampling.

    In one population they are a normal cloud, where the ranks themselves lie on a hollow sphere.
    """
    skipped = np.isnan(ranks).all(axis=1)
    last = np.isnan(ranks) | (ranks == 0) & ((ranks == 0).sum(axis=1, keepdims=True) > 1)
    order = np.where(last, np.inf, ranks)[~skipped].T
    d, n = order.shape
    places = (
        (order + rng.random((d, n)) * 1e-6).clip(max=1e9 + rng.random((d, n))).argsort(axis=0).argsort(axis=0)
    )
    latent = np.take_along_axis(np.sort(rng.standard_normal((d, n)), axis=0), places, axis=0)
    before, after = order[None] < order[:, None], order[None] > order[:, None]
    for _ in range(_RANKING_SWEEPS):
        # Ranks say nothing of a row's level or of the scale, so those are set.
        latent -= latent.mean(axis=0)
        latent = latent / latent.std(axis=1).mean() + rng.standard_normal(n) / np.sqrt(d)
        means, precision = (
            latent.mean(axis=1, keepdims=True),
            np.linalg.inv(np.cov(latent) + 1e-3 * np.eye(d)),
        )
        for j in range(d):
            mean, spread = (
                latent[j] - precision[j] @ (latent - means) / precision[j, j],
                precision[j, j] ** -0.5,
            )
            low = np.where(before[j], latent, -np.inf).max(axis=0)
            high = np.where(after[j], latent, np.inf).min(axis=0)
            below, upto = ndtr((low - mean) / spread), ndtr((high - mean) / spread)
            shares = (below + rng.random(n) * (upto - below)).clip(1e-12, 1 - 1e-12)
            latent[j] = (mean + spread * ndtri(shares)).clip(low, high)
    found = np.full(ranks.shape, np.nan)
    found[~skipped] = latent.T
    return found


def amounts(block: Array, rng: np.random.Generator) -> Array:
    """Shares times a gamma total. A Dirichlet population then has independent columns, and no corners."""
    totals = np.nansum(block, axis=1, keepdims=True)
    shares = np.nan_to_num(block) / np.where(totals > 0, totals, np.nan)
    means = np.nanmean(shares, axis=0)
    concentration = max((means * (1 - means)).sum() / np.nanvar(shares, axis=0).sum() - 1, 0.1)
    return np.cbrt(
        shares * rng.gamma(concentration, size=totals.shape)
    )  # nearly normal (Wilson and Hilferty)


def skip_patterns(raw: Array) -> list[tuple[Array, Array]]:
    """Columns, and the rows that hold the lowest or highest value in every one of them while no other row does."""
    ends: dict[bytes, list[int]] = {}
    for j, column in enumerate(raw.T):
        distinct = np.unique(column[~np.isnan(column)])
        for end in distinct[[0, -1]] if len(distinct) > 2 else ():
            heap = column == end
            if heap.sum() >= max(_MIN_HEAP * len(raw), 10) and (~heap & ~np.isnan(column)).sum() >= 10:
                ends.setdefault(heap.tobytes(), []).append(j)
    found = [(np.array(block), np.frombuffer(heap, bool)) for heap, block in ends.items() if len(block) > 1]
    # A column and its copy share their ends too, and all else.
    return [(block, rows) for block, rows in found if not _are_copies(raw[~rows][:, block])]


def _are_copies(block: Array) -> bool:
    whole = block[~np.isnan(block).any(axis=1)]
    if len(whole) < 3 or not np.ptp(whole, axis=0).all():
        return True
    return bool(np.abs(np.corrcoef(whole.T)).min() > 0.99)


def is_jagged(column: Array) -> bool:
    """Whether whole numbers have heaps or sheer edges inside their range, which no measurement has."""
    distinct, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if len(distinct) <= MAX_SCALE_POINTS or (distinct != distinct.round()).any():
        return False
    gaps, usual = np.diff(distinct), np.median(counts)
    edges = np.minimum(counts[:-1], counts[1:])[gaps > 3 * np.median(gaps)]
    if usual >= 4 and (edges >= max(3, usual / 2)).any():
        return True
    inner, beside = counts[1:-1], (counts[:-2] + counts[2:]) / 2
    heaped = inner - beside > _HEAP_ERRORS * np.sqrt(0.75 * (inner + beside))
    return bool((inner - beside)[heaped].sum() > _MIN_HEAPED * counts.sum())


def normal_scores(column: Array, rng: np.random.Generator) -> Array:
    """With ties in a random order."""
    known = np.flatnonzero(~np.isnan(column))
    scores = np.full(len(column), np.nan)
    scores[known[np.lexsort((rng.random(len(known)), column[known]))]] = ndtri(
        (np.arange(len(known)) + 0.5) / len(known)
    )
    return scores
