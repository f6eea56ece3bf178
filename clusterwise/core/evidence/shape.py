"""What is measured alike on the data and on each twin: the fit of k-means, and the deepest valley.

Data is float32 and (d, n), so that every inner loop runs along the rows in vector lanes.
"""

from dataclasses import dataclass

import numpy as np

from clusterwise.core.numerics.kernels import kernel, subroutine
from clusterwise.types import Array

KS = (2, 3, 4)
_STARTS = 5
_JITTERS = 8
_MAX_COMPONENTS = 15
_BANDWIDTH = 0.27
_SAG_FOR_DIP = 1.6


@dataclass(frozen=True)
class Gauge:
    """The random choices of a measurement. All data sets share them, so only the data differs."""

    starts: Array
    """(len(KS), starts, max(KS)) the rows from which k-means sets out."""
    jitters: Array
    """(jitters, d, n) noise that fills the gaps of lattices, which are no gaps between groups."""
    n_components: int
    """How many principal components are searched for a valley."""

    @classmethod
    def of(cls, scores: Array, steps: Array, rng: np.random.Generator) -> "Gauge":
        d, n = scores.shape
        starts = np.array([[rng.choice(n, max(KS), replace=False) for _ in range(_STARTS)] for _ in KS])
        jitters = ((rng.random((_JITTERS if steps.any() else 1, d, n)) - 0.5) * steps).astype(np.float32)
        eigenvalues = np.linalg.eigvalsh(np.atleast_2d(np.cov(scores + jitters[0])))
        # With few rows for each dimension, any split shows a valley and a real one is lost among them.
        return cls(starts, jitters, min(int((eigenvalues > 1e-4).sum()), _MAX_COMPONENTS, max(6, n // 10)))

    def measure(self, sets: Array) -> Array:
        """For data sets (count, d, n): R² of k-means at each of KS, then the depth of the deepest valley."""
        count, d, n = sets.shape
        figures, partitions = np.empty((count, len(KS) + 1)), np.empty((count, len(KS) + 1, n), np.int32)
        scores = _standardized(sets)
        jittered = _standardized(sets + self.jitters[0]) if len(self.jitters) > 1 else scores
        eigenvalues, vectors = np.linalg.eigh((jittered @ jittered.mT).astype(np.float64) / n)
        lengths = np.sqrt(eigenvalues[:, None, -self.n_components :].clip(1e-6))
        whitening = (vectors[:, :, -self.n_components :] / lengths).mT.astype(np.float32)
        white = whitening @ jittered
        columns = np.linspace(0, d - 1, min(d, _MAX_COMPONENTS)).astype(np.int64)
        splits = np.concatenate([jittered[:, columns], white], axis=1)
        _partition(scores, white, np.ascontiguousarray(splits), self.starts, figures, partitions)
        depths = _valleys(white, partitions)
        for jitter in self.jitters[1:]:
            depths += _valleys(whitening @ _standardized(sets + jitter), partitions)
        figures[:, -1] = depths.max(axis=1) / len(self.jitters)
        return figures


def boundary_depth(values: Array, in_second: Array) -> float:
    """The depth of the valley between two given groups of the (n, d) rows."""
    if not values.shape[1]:
        return 0.0
    scores = np.ascontiguousarray(((values - values.mean(axis=0)) / values.std(axis=0)).T[None], np.float32)
    return float(_valleys(scores, in_second.astype(np.int32)[None, None])[0, 0])


@kernel("f4[:, :, ::1](f4[:, :, ::1])", vector_math=True)
def _standardized(sets: Array) -> Array:
    count, d, n = sets.shape
    scores = np.empty((count, d, n), np.float32)
    for b in range(count):
        for j in range(d):
            total, squares = np.float32(0), np.float32(0)
            for i in range(n):
                total += sets[b, j, i]
            mean = np.float32(total / n)
            for i in range(n):
                squares += (sets[b, j, i] - mean) * (sets[b, j, i] - mean)
            scale = np.float32(np.sqrt(n / squares) if squares > 1e-6 else 0.0)
            for i in range(n):
                scores[b, j, i] = (sets[b, j, i] - mean) * scale
    return scores


@subroutine(vector_math=True)
def _project(direction: Array, offset: float, x: Array, out: Array) -> None:
    """out = direction · x + offset, four variables to a pass."""
    d, n = x.shape
    start = np.float32(offset)
    for i in range(n):
        out[i] = start
    for j in range(0, d - 3, 4):
        a, b, c, e = direction[j], direction[j + 1], direction[j + 2], direction[j + 3]
        xa, xb, xc, xe = x[j], x[j + 1], x[j + 2], x[j + 3]
        for i in range(n):
            out[i] += a * xa[i] + b * xb[i] + c * xc[i] + e * xe[i]
    for j in range(d - d % 4, d):
        a, xa = direction[j], x[j]
        for i in range(n):
            out[i] += a * xa[i]


@subroutine(vector_math=True)
def _centres(x: Array, labels: Array, k: int, centres: Array, sizes: Array) -> float:
    """Fill in the means and sizes of up to four groups of centred data; gives the sum of squares between."""
    d, n = x.shape
    zero, n1, n2, n3 = np.float32(0), 0, 0, 0
    for i in range(n):
        n1 += labels[i] == 1
        n2 += labels[i] == 2
        n3 += labels[i] == 3
    sizes[0], sizes[1], sizes[2], sizes[3] = n - n1 - n2 - n3, n1, n2, n3
    for j in range(d):
        row, s1, s2, s3 = x[j], zero, zero, zero
        if k == 2:
            for i in range(n):
                value = row[i]
                s1 += value if labels[i] == 1 else zero
        else:
            for i in range(n):
                value = row[i]
                s1 += value if labels[i] == 1 else zero
                s2 += value if labels[i] == 2 else zero
                s3 += value if labels[i] == 3 else zero
        centres[0, j], centres[1, j], centres[2, j], centres[3, j] = -(s1 + s2 + s3), s1, s2, s3
    between = 0.0
    for c in range(k):
        for j in range(d):
            centres[c, j] /= max(sizes[c], 1)
            between += sizes[c] * centres[c, j] * centres[c, j]
    return between


@subroutine(vector_math=True)
def _lloyd(x: Array, k: int, centres: Array, labels: Array, iterations: int, work: Array) -> float:
    """Improve `centres` and `labels` in place; gives the sum of squares between the groups."""
    d, n = x.shape
    lead, best, direction, sizes, between = work[0], work[1], work[2], np.empty(4, np.int64), -1.0
    for _ in range(iterations):
        for i in range(n):
            best[i], labels[i] = 0, 0
        for c in range(1, k):  # how much nearer each row is to centre c than to centre 0
            offset, label = 0.0, np.int32(c)
            for j in range(d):
                direction[j] = centres[c, j] - centres[0, j]
                offset -= direction[j] * (centres[c, j] + centres[0, j]) / 2
            _project(direction, offset, x, lead)
            for i in range(n):
                ahead, most, held = lead[i], best[i], labels[i]
                labels[i] = label if ahead > most else held
                best[i] = ahead if ahead > most else most
        before, between = between, _centres(x, labels, k, centres, sizes)
        if between == before:
            break
    return between


@subroutine()
def _best_of(x: Array, k: int, starts: Array, screening: int, finishing: int, labels: Array) -> float:
    work = np.empty((3, max(x.shape[0], x.shape[1])), np.float32)
    best, most = 0, -1.0
    for start in range(len(starts)):
        between = _lloyd(x, k, starts[start], labels, screening, work)
        if between > most:
            best, most = start, between
    return _lloyd(x, k, starts[best], labels, finishing, work)


@kernel("void(f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], i8[:, :, ::1], f8[:, ::1], i4[:, :, ::1])")
def _partition(
    scores: Array, white: Array, splits: Array, rows: Array, fits: Array, partitions: Array
) -> None:
    """k-means on the z-scores, then 2-means on whitened data, which finds groups under a general factor."""
    count, d, n = scores.shape
    sizes = np.empty(4, np.int64)
    for b in range(count):
        starts = np.empty((rows.shape[1], 4, d), np.float32)
        for place in range(len(rows)):
            for start in range(len(starts)):
                for c in range(4):
                    for j in range(d):
                        starts[start, c, j] = scores[b, j, rows[place, start, c]]
            between = _best_of(scores[b], place + 2, starts, np.int64(5), np.int64(20), partitions[b, place])
            fits[b, place] = between / (n * d)
        labels, two = partitions[b, len(rows)], np.int64(2)  # a literal would compile its callees again
        starts = np.empty((splits.shape[1], 4, white.shape[1]), np.float32)
        for start in range(len(starts)):
            for i in range(n):
                labels[i] = splits[b, start, i] > 0
            _centres(white[b], labels, two, starts[start], sizes)
        _best_of(white[b], two, starts, np.int64(3), np.int64(15), labels)


@subroutine(vector_math=True)
def _discriminants(total: Array, centres: Array, sizes: Array, n: int) -> Array:
    """W⁻¹μ for each centre, with W the covariance within the groups, by Gauss–Jordan elimination."""
    q = len(total)
    system = np.empty((q, q + 4))
    for j in range(q):
        for m in range(q):
            system[j, m] = 1.001 * total[j, m]
            for c in range(4):
                system[j, m] -= sizes[c] / n * centres[c, j] * centres[c, m]
        system[j, j] += 1e-6
        for c in range(4):
            system[j, q + c] = centres[c, j]
    for pivot in range(q):
        for j in range(q):
            if j != pivot:
                factor = system[j, pivot] / system[pivot, pivot]
                for m in range(pivot, q + 4):
                    system[j, m] -= factor * system[pivot, m]
    solved = np.empty((4, q))
    for c in range(4):
        for j in range(q):
            solved[c, j] = system[j, q + c] / system[j, j]
    return solved


@subroutine(vector_math=True)
def _density(along: Array, at: float) -> float:
    """Σ Epanechnikov weights. Its variance is 0.8 times itself."""
    zero, one, sharpness, point = np.float32(0), np.float32(1), np.float32(1 / _BANDWIDTH**2), np.float32(at)
    total = zero
    for i in range(len(along)):
        height = one - (along[i] - point) * (along[i] - point) * sharpness
        total += height if height > zero else zero
    return np.float64(total) + 0.5


@subroutine()  # reordered, its last bit would differ between a fresh compile and the cache
def _depth(along: Array, labels: Array, a: int, b: int) -> float:
    """How far the density of groups a and b, centred at 0 and 1 on a line, sags between them, in SEs.

    The sag is that of the log density below its chord, which a large group beside a small one cannot hide. A long
    tail sags too, so it counts only up to _SAG_FOR_DIP times the dip below the lower of the two centres.
    """
    for i in range(len(along)):
        place = along[i]
        along[i] = place if (labels[i] == a) | (labels[i] == b) else np.float32(9)
    first, second = _density(along, np.float64(0)), _density(along, np.float64(1))
    peak, sag, dip = min(first, second), -np.inf, -np.inf
    for t in (0.3, 0.4, 0.5, 0.6, 0.7):
        valley = _density(along, t)
        variance = 0.8 * ((1 - t) ** 2 / first + t**2 / second + 1 / np.sqrt(valley * peak))
        sag = max(sag, ((1 - t) * np.log(first) + t * np.log(second) - np.log(valley)) / np.sqrt(variance))
        dip = max(dip, (peak - valley) / np.sqrt(0.8 * (peak + valley)))
    return min(sag, _SAG_FOR_DIP * dip)


@kernel("f8[:, ::1](f4[:, :, ::1], i4[:, :, ::1])", vector_math=True)
def _valleys(sets: Array, partitions: Array) -> Array:
    """For each partition, the deepest valley along the minimum spanning tree of its groups' centres."""
    count, q, n = sets.shape
    depths, total = np.zeros((count, partitions.shape[1])), np.empty((q, q))
    centres, sizes = np.empty((4, q), np.float32), np.empty(4, np.int64)
    direction, along = np.empty(q, np.float32), np.empty(n, np.float32)
    for s in range(count):
        y = sets[s]
        for j in range(q):
            for m in range(j + 1):
                product = np.float32(0)
                for i in range(n):
                    product += y[j, i] * y[m, i]
                total[j, m] = total[m, j] = product / n
        for p in range(partitions.shape[1]):
            labels = partitions[s, p]
            _centres(y, labels, np.int64(4), centres, sizes)
            solved = _discriminants(total, centres, sizes, n)
            joined, deepest = 1 << labels[0], -np.inf  # Prim's algorithm, with a bit for each group
            while True:
                a, b, nearest = -1, -1, np.inf
                for u in range(4):
                    for v in range(4):
                        if joined >> u & 1 and not joined >> v & 1 and sizes[v]:
                            squared = 0.0
                            for j in range(q):
                                squared += (solved[v, j] - solved[u, j]) * (centres[v, j] - centres[u, j])
                            if squared < nearest:
                                a, b, nearest = u, v, squared
                if a < 0:
                    break
                joined |= 1 << b
                offset = 0.0
                for j in range(q):
                    direction[j] = (solved[b, j] - solved[a, j]) / max(nearest, 1e-12)
                    offset -= direction[j] * centres[a, j]
                _project(direction, offset, y, along)
                deepest = max(deepest, _depth(along, labels, a, b))
                depths[s, p] = deepest
    return depths
