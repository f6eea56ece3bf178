"""k-means, PAM, trees, density methods and the silhouette, from rows to labels."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.data import rows
from benchmarks.harness import Measurement, Settings, peak_memory, timed
from benchmarks.peers import run_python, run_r
from clusterwise.core.distances.catalogue import ROW_DISTANCES
from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.indices.silhouette import silhouettes
from clusterwise.core.methods.base import Fit, Method
from clusterwise.core.methods.dbscan import Dbscan
from clusterwise.core.methods.divisive import Divisive
from clusterwise.core.methods.hdbscan import Hdbscan
from clusterwise.core.methods.hierarchical_kmeans import HierarchicalKMeans
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.methods.linkage import Linkage
from clusterwise.core.methods.mean_shift import MeanShift
from clusterwise.core.methods.pam import Pam
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.space import Space
from clusterwise.types import Array

K = 4
# What we and a peer found, as the words for the table and whether ours is as good.
Judge = Callable[[Fit, Array, Any], tuple[str, bool]]


def run(settings: Settings) -> Iterator[Measurement]:
    for part in (_kmeans, _pam, _trees, _density, _silhouette):
        yield from part(settings)


def _space(x: Array, distance: str = "euclidean") -> tuple[Space, Array]:
    return Space.of(x, np.ones(len(x)), ROW_DISTANCES[distance]())


def _python(imports: str, expression: str, **inputs: Any) -> dict[str, Any]:
    timing = f"seconds, value = timed(lambda: {expression}, budget=1.5)"
    return run_python(f"{imports}\n{timing}\nanswer(seconds=seconds, value=value)", k=K, **inputs)


def _r(expression: str, **inputs: Any) -> dict[str, Any]:
    script = (
        f"t <- timed(function() {expression}, budget = 1.5); answer(seconds = t$seconds, value = t$value)"
    )
    return run_r(script, k=K, **inputs)


def _compare(
    work: str,
    kind: str,
    x: Array,
    method: Method,
    peer: str,
    theirs: dict[str, Any],
    target: float,
    judge: Judge,
    distance: str = "euclidean",
) -> Measurement:
    """Both sides start from the rows, so finding duplicates and computing distances are in the time."""

    def ours() -> tuple[Fit, Array]:
        space, item = _space(x, distance)
        (fit,) = method.fit(space, [K], 0, SILENT).values()
        if not isinstance(fit, Fit):
            raise fit
        return fit, fit.labels[item]

    seconds, (fit, labels) = timed(ours, budget=1.5)
    with peak_memory() as peak:
        if seconds > 0.1:  # shorter runs slip between the samples of memory
            ours()
    quality, as_good = judge(fit, labels, theirs["value"])
    size = f"{len(x):,} × {x.shape[1]}, {kind}"
    return Measurement(
        work, size, seconds, "Python", peer, theirs["seconds"], target, quality, as_good, peak() or None
    )


def _objective(index: str, slack: float) -> Judge:
    """`slack` allows for two random searches that end in different local optima."""

    def judge(fit: Fit, labels: Array, theirs: float) -> tuple[str, bool]:
        excess = fit.indices[index] / theirs - 1
        return f"objective {excess:+.4%}", excess <= slack

    return judge


def _agreement(least: float) -> Judge:
    def judge(fit: Fit, labels: Array, theirs: list[int]) -> tuple[str, bool]:
        agreement = adjusted_rand(labels, np.array(theirs))
        return f"adjusted Rand {agreement:.3f}", agreement >= least

    return judge


def _kmeans(settings: Settings) -> Iterator[Measurement]:
    judge = _objective("total_withinss", 1e-4)
    for n in settings.sizes(1000, 20_000, large=1_000_000):
        for kind in ("continuous", "Likert", "wide") if n <= 20_000 else ("continuous",):
            x = rows(kind, n, settings.rng(0, n))
            theirs = _python(
                "from sklearn.cluster import KMeans", "KMeans(k, n_init=25).fit(x).inertia_", x=x
            )
            yield _compare(
                "k-means, 25 starts",
                kind,
                x,
                KMeans(),
                "scikit-learn",
                theirs,
                2 if n <= 20_000 else 1,
                judge,
            )
    for n in settings.sizes(1000, 20_000):
        x = rows("continuous", n, settings.rng(1, n))
        theirs = _r("suppressWarnings(kmeans(x, k, 100, 25))$tot.withinss", x=x)
        yield _compare("k-means, 25 starts", "continuous", x, KMeans(), "R kmeans", theirs, 1, judge)
        steps = """import fastcluster
from scipy.cluster.hierarchy import fcluster
from sklearn.cluster import KMeans
def two_steps():
    labels = fcluster(fastcluster.linkage_vector(x, "ward"), k, "maxclust")
    return KMeans(k, init=pd.DataFrame(x).groupby(labels).mean().to_numpy()).fit(x).inertia_"""
        theirs = _python(steps, "two_steps()", x=x)
        yield _compare(
            "Ward, then k-means",
            "continuous",
            x,
            HierarchicalKMeans(),
            "fastcluster, scikit-learn",
            theirs,
            1,
            judge,
        )


def _pam(settings: Settings) -> Iterator[Measurement]:
    imports = "from kmedoids import fasterpam\nfrom sklearn.metrics import pairwise_distances"
    for n in settings.sizes(1000, 5000, large=20_000):
        for kind in ("continuous", "Likert") if n <= 5000 else ("continuous",):
            x = rows(kind, n, settings.rng(2, n))
            theirs = _python(imports, "fasterpam(pairwise_distances(x), k).loss / len(x)", x=x)
            yield _compare(
                "PAM",
                kind,
                x,
                Pam(),
                "kmedoids.fasterpam",
                theirs,
                2,
                _objective("mean_medoid_distance", 1e-3),
            )
    for n in settings.sizes(1000, 4000):
        x = rows("continuous", n, settings.rng(3, n))
        theirs = _r("cluster::pam(x, k)$objective[[2]]", x=x)
        yield _compare(
            "PAM",
            "continuous",
            x,
            Pam(),
            "cluster::pam",
            theirs,
            20,
            _objective("mean_medoid_distance", 1e-9),
        )


def _same_heights(power: int) -> Judge:
    def judge(fit: Fit, labels: Array, theirs: list[float]) -> tuple[str, bool]:
        assert fit.merges is not None
        same = np.allclose(fit.merges[:, 2], np.array(theirs) ** power)
        return "the same heights" if same else "other heights", same

    return judge


def _trees(settings: Settings) -> Iterator[Measurement]:
    for ours, call, size in [
        ("ward.D2", "linkage_vector(x, 'ward')", 20_000),
        ("single", "linkage_vector(x, 'single')", 20_000),
        ("centroid", "linkage_vector(x, 'centroid')", 10_000),
        ("median", "linkage_vector(x, 'median')", 10_000),
        ("average", "linkage(x, 'average')", 8000),
        ("complete", "linkage(x, 'complete')", 8000),
        ("mcquitty", "linkage(x, 'weighted')", 8000),
    ]:
        method, squared = Linkage.model_validate({"method": ours}), ours in ("centroid", "median")
        for n in settings.sizes(1000, size):
            x = rows("continuous", n, settings.rng(4, n))
            theirs = _python("import fastcluster", f"fastcluster.{call}[:, 2]", x=x)
            target, judge = 2 if ours == "ward.D2" else 1, _same_heights(1 + squared)
            distance: str = "sqeuclidean" if squared else "euclidean"
            yield _compare(
                f"{ours} linkage", "continuous", x, method, "fastcluster", theirs, target, judge, distance
            )
    x = rows("continuous", 1000, settings.rng(5))
    theirs = _r("sort(cluster::diana(x)$height)", x=x)
    yield _compare("divisive", "continuous", x, Divisive(), "cluster::diana", theirs, 10, _same_heights(1))


def _density(settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(1000, 20_000):
        for d, eps in ((2, 0.5 * (1000 / n) ** 0.5), (8, 2.4 * (1000 / n) ** 0.125)):
            rng = settings.rng(6, n, d)
            x = rng.standard_normal((n, d))
            x[:, :2] += 7 * rng.integers(2, size=(n, 2))
            x = x[np.argsort(x[:, 0])]  # in DBSCAN, the order settles rows within reach of two clusters
            for method, call, least in [
                (Dbscan(eps=eps, min_samples=16), f"DBSCAN({eps}, min_samples=16, n_jobs=-1)", 1),
                (
                    Hdbscan(min_cluster_size=n // 20, min_samples=16),
                    f"HDBSCAN({n // 20}, min_samples=16, n_jobs=-1)",
                    0.98,
                ),
                (
                    MeanShift(bandwidth=2 + d / 4),
                    f"MeanShift(bandwidth={2 + d / 4}, bin_seeding=True, n_jobs=-1)",
                    0.98,
                ),
            ]:
                theirs = _python("from sklearn import cluster", f"cluster.{call}.fit_predict(x)", x=x)
                yield _compare(
                    method.method, "continuous", x, method, "scikit-learn", theirs, 1, _agreement(least)
                )


def _silhouette(settings: Settings) -> Iterator[Measurement]:
    for kind, n in [("continuous", n) for n in settings.sizes(1000, 20_000)] + [
        ("wide", *settings.sizes(10_000))
    ]:
        space, _ = _space(rows(kind, n, settings.rng(7, n)))
        labels = np.arange(n) * K // n
        seconds, (found,) = timed(lambda: silhouettes(space, [labels], 0, exact=True), budget=1.5)  # noqa: B023
        imports = "from sklearn.metrics import silhouette_score"
        theirs = _python(imports, "silhouette_score(x, labels)", x=space.items, labels=labels)
        gap, size = abs(found.mean - theirs["value"]), f"{n:,} × {space.items.shape[1]}, {kind}"
        yield Measurement(
            "exact silhouette",
            size,
            seconds,
            "Python",
            "scikit-learn",
            theirs["seconds"],
            15,
            f"differs by {gap:.0e}",
            gap < 1e-6,
        )
