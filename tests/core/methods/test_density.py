import numpy as np
import pytest
from sklearn import cluster, datasets

from clusterwise.core.indices.agreement import adjusted_rand
from clusterwise.core.methods.dbscan import Dbscan
from clusterwise.core.methods.hdbscan import Hdbscan
from clusterwise.core.methods.mean_shift import MeanShift
from clusterwise.core.rules import NOISE
from clusterwise.errors import FitError
from tests.core.methods.spaces import blobs, fit, same_partition, space_of, triangle, with_repeats

AUTOMATIC = pytest.mark.parametrize(
    "method", [Dbscan(), Hdbscan(), MeanShift()], ids=lambda method: method.method
)


def rows_in_order(space):
    return np.repeat(space.items, space.counts, axis=0)


@pytest.mark.parametrize(
    ("n", "d", "eps", "min_samples", "name"),
    [
        (500, 2, 0.3, 9, "euclidean"),
        (500, 5, 2.0, 12, "manhattan"),
        (90, 2, 0.4, 1, "euclidean"),
        (11_000, 2, 0.12, 30, "euclidean"),
        (3500, 3, 0.16, 25, "sqeuclidean"),
        (3500, 3, 0.3, 20, "chebyshev"),
        (3500, 4, 0.004, 20, "cosine"),
    ],
)
def test_dbscan_equals_scikit_learns_on_the_repeated_rows(n, d, eps, min_samples, name):
    space, _ = space_of(with_repeats(blobs(n, d)), name)
    expected = cluster.DBSCAN(eps, min_samples=min_samples, metric=name).fit_predict(rows_in_order(space))
    assert expected.max() > 0
    assert np.array_equal(
        fit(Dbscan(eps=eps, min_samples=min_samples), space).labels.repeat(space.counts), expected
    )


@pytest.mark.parametrize(("name", "eps"), [("gower", 0.03), ("euclidean", 1.0), ("manhattan", 1.0)])
def test_dbscan_counts_missing_cells_and_ties_at_eps_as_the_matrix_does(name, eps):
    rows = (3 * blobs(4000, 3, apart=3)).round()
    if name == "gower":
        rows[::7, 1] = np.nan
    space, _ = space_of(rows, name)
    theirs = cluster.DBSCAN(eps, min_samples=25, metric="precomputed")
    expected = theirs.fit_predict(space.matrix, sample_weight=space.counts)
    assert expected.max() > 0 and expected.min() == NOISE
    assert np.array_equal(fit(Dbscan(eps=eps, min_samples=25), space).labels, expected)


def test_dbscan_takes_a_radius_that_holds_most_of_very_many_rows():
    rows, groups = triangle(210_000)
    rows[groups == 0] -= 40
    space, item = space_of(rows)
    assert same_partition(fit(Dbscan(eps=12, min_samples=5), space).labels[item], groups == 0)


@pytest.mark.parametrize("seed", range(3))
def test_hdbscan_gives_one_of_scikit_learns_answers(seed):
    """Reachabilities tie often, so its own answer changes with the order of the rows."""
    space, _ = space_of(with_repeats(blobs(400, 2, groups=4, apart=4, seed=seed)))
    found = fit(Hdbscan(min_cluster_size=30, min_samples=8), space).labels.repeat(space.counts)
    theirs, rows = cluster.HDBSCAN(30, min_samples=8, copy=True), rows_in_order(space)
    orders = [np.random.default_rng(turn).permutation(len(rows)) for turn in range(8)]
    assert max(adjusted_rand(found[order], theirs.fit_predict(rows[order])) for order in orders) > 0.995


def test_mean_shift_with_weights_equals_scikit_learns_on_repeated_rows():
    rows, counts = blobs(120, 2, groups=4, apart=3), np.random.default_rng(0).integers(1, 4, 120)
    expected = cluster.MeanShift(bandwidth=1.4).fit(rows.repeat(counts, axis=0))
    space, item = space_of(rows, weights=counts * 0.3)
    found = fit(MeanShift(bandwidth=1.4, noise_share=0), space)
    assert same_partition(found.labels[item].repeat(counts), expected.labels_)
    np.testing.assert_allclose(found.rule.points, expected.cluster_centers_)


@AUTOMATIC
@pytest.mark.parametrize("n", [90, 4000])
def test_automatic_parameters_find_plain_groups_and_call_outliers_noise(method, n):
    rows, groups = triangle(n + 30)
    space, item = space_of(np.vstack([rows, [80, 80]]))
    found = fit(method, space)
    assert found.labels.max() == 2 and found.labels[item[-1]] == NOISE and "Set " in found.decisions[0]
    assert adjusted_rand(found.labels[item[:-1]], groups) > 0.9
    rule = method.scoring_rule(space, found)
    assert np.mean(rule.predict(space.items, space.distance).labels == found.labels) > 0.97
    assert rule.predict(np.array([[-70.0, 0]]), space.distance).labels[0] == NOISE


@pytest.mark.parametrize("method", [Dbscan(), Hdbscan()], ids=lambda method: method.method)
def test_automatic_parameters_follow_rings(method):
    rows, rings = datasets.make_circles(600, noise=0.05, factor=0.4, random_state=0)
    space, item = space_of(rows)
    assert adjusted_rand(fit(method, space).labels[item], rings) > 0.95


@AUTOMATIC
def test_answer_patterns_on_rating_scales_are_not_each_a_cluster(method):
    rng = np.random.default_rng(0)
    groups = rng.integers(2, size=2000)
    space, item = space_of(
        np.clip((1.7 + 2.6 * groups[:, None] + 0.6 * rng.normal(size=(2000, 6))).round(), 1, 5)
    )
    assert adjusted_rand(fit(method, space).labels[item], groups) > 0.9


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (Dbscan(eps=1e-6), "Raise eps"),
        (Dbscan(eps=1e-6, min_samples=1), "at most 100"),
        (Dbscan(min_samples=999), "only 300 rows"),
        (Hdbscan(min_cluster_size=200), "too few"),
        (Hdbscan(min_cluster_size=120), "Every row is noise"),
        (MeanShift(bandwidth=1e-6), "Raise bandwidth"),
    ],
)
def test_parameters_that_give_no_clusters_are_named(method, words):
    error = fit(method, space_of(blobs(300, groups=1))[0])
    assert isinstance(error, FitError) and words in error.message
