"""k-means, PAM and hierarchical k-means."""

from itertools import combinations

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import cluster

from clusterwise.core.methods import hierarchical_kmeans, pam
from clusterwise.core.methods.hierarchical_kmeans import HierarchicalKMeans
from clusterwise.core.methods.kmeans import KMeans
from clusterwise.core.methods.pam import Pam
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.numerics.sampling import priority_sample, relative_weights
from clusterwise.errors import FitError, LimitError
from tests.core.methods.spaces import blobs, fit, ratings, same_partition, space_of, triangle


def sum_of_squares(space, labels):
    parts = [(space.items[labels == c], space.weights[labels == c]) for c in np.unique(labels)]
    return sum(weights @ ((rows - np.average(rows, 0, weights)) ** 2).sum(1) for rows, weights in parts)


@pytest.mark.parametrize(("n", "d", "k"), [(300, 3, 3), (500, 2, 12), (4000, 5, 3), (13_000, 70, 3)])
def test_kmeans_is_as_good_as_scikit_learns(n, d, k):
    space, _ = space_of(blobs(n, d, groups=k, apart=3 / d**0.5))
    found = fit(KMeans(), space, k)
    assert found.indices["total_withinss"] == pytest.approx(sum_of_squares(space, found.labels))
    assert found.indices["total_withinss"] <= cluster.KMeans(k, n_init=10, random_state=0).fit(
        space.items
    ).inertia_ * (1 + 1e-9)
    assert ("sample_size" in found.indices) == bool(found.decisions) == (n > 10_000)


@pytest.mark.parametrize("seed", range(5))
def test_no_single_move_improves_a_kmeans_fit(seed):
    space, _ = space_of(blobs(40, seed=seed), weights=np.random.default_rng(seed).lognormal(size=40))
    labels = fit(KMeans(starts=1), space, 5).labels
    moved = [np.where(np.arange(40) == i, c, labels) for i in range(40) for c in range(5)]
    assert min(sum_of_squares(space, other) for other in moved) >= sum_of_squares(space, labels) * (1 - 1e-9)


def test_kmeans_on_a_sample_still_finds_three_far_rows():
    rows = blobs(13_000, 70, groups=2)
    rows[:3] += 40
    space, _ = space_of(rows)
    assert np.bincount(fit(KMeans(), space, 3).labels).min() == 3


def test_given_centres_are_the_only_start_and_none_stays_empty():
    space, _ = space_of(np.array([[0.0], [1], [10], [11], [30], [31]]))

    def labels_from(*centres):
        return fit(KMeans().starting_from(np.array(centres)[:, None]), space, 3).labels.tolist()

    assert labels_from(0, 10, 30) == [0, 0, 1, 1, 2, 2]
    assert labels_from(5, 30, 31) == [0, 0, 0, 0, 1, 2]
    assert set(labels_from(900, 900, 900)) == {0, 1, 2}


def test_centres_fix_k():
    assert KMeans(centres=[{"x": 1}, {"x": 2}]).ks == [2]
    with pytest.raises(ValidationError, match="2 centres"):
        KMeans(centres=[{"x": 1}, {"x": 2}], k=3)


def classic_pam(matrix, weights, k):
    def cost(medoids):
        return matrix[medoids].min(axis=0) @ weights

    medoids, everyone = [], range(len(matrix))
    for _ in range(k):
        medoids = min(([*medoids, i] for i in everyone), key=cost)
    while True:
        best = min(
            ([*medoids[:place], *medoids[place + 1 :], i] for place in range(k) for i in everyone), key=cost
        )
        if cost(best) >= cost(medoids) * (1 - 1e-12):
            return cost(medoids) / weights.sum()
        medoids = best


@pytest.mark.parametrize(("k", "seed"), [(1, 0), (2, 1), (5, 2), (12, 3)])
def test_pam_is_build_and_swap_and_random_starts_only_improve_on_it(k, seed):
    space, _ = space_of(blobs(120, seed=seed), "manhattan", np.random.default_rng(seed).uniform(1, 4, 120))
    expected = classic_pam(cdist(space.items, space.items, "cityblock"), space.weights, k)
    assert fit(Pam(starts=0), space, k).indices["mean_medoid_distance"] == pytest.approx(expected)
    assert fit(Pam(), space, k).indices["mean_medoid_distance"] <= expected * (1 + 1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_pam_finds_the_best_medoids_of_a_small_tied_problem(seed):
    space, _ = space_of(ratings(25, seed=seed), "matching")
    best = min(
        space.matrix[list(trio)].min(axis=0) @ space.weights for trio in combinations(range(len(space)), 3)
    )
    assert fit(Pam(), space, 3).indices["mean_medoid_distance"] == pytest.approx(best / 25)


def test_sampled_pam_says_so_holds_no_matrix_and_comes_close(monkeypatch):
    rows = blobs(2500, 5, groups=4)
    whole = fit(Pam(), space_of(rows)[0], 4)
    monkeypatch.setattr(pam, "MAX_MATRIX_ITEMS", 1000)
    monkeypatch.setattr(pam, "SAMPLE_ITEMS", 200)
    space, _ = space_of(rows)
    sampled = fit(Pam(), space, 4)
    assert (
        sampled.indices["sample_size"] == 200 and "samples" in sampled.decisions[0] and not space.has_matrix
    )
    assert sampled.indices["mean_medoid_distance"] <= whole.indices["mean_medoid_distance"] * 1.002


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "gower", "pearson"])
def test_pams_medoids_place_tied_items_from_the_matrix_as_its_rule_does(name):
    space, _ = space_of(ratings(300), name)
    found = fit(Pam(), space, 5)
    assert np.array_equal(space.items[found.medoids], found.rule.points)
    assert np.array_equal(space.matrix[found.medoids].argmin(axis=0), found.rule.predict_space(space).labels)


def test_pam_fails_where_too_few_items_differ_under_the_distance():
    space, _ = space_of(np.array([[1.0, 0], [2, 0], [0, 1], [0, 4]]), "cosine")
    fits = Pam().fit(space, [2, 3], 0, SILENT)
    assert same_partition(fits[2].labels, [0, 0, 1, 1]) and isinstance(fits[3], FitError)


def test_pam_is_refused_only_where_its_matrix_would_not_fit():
    Pam().check_size(1_000_000, 10, 2**28)
    with pytest.raises(LimitError, match="kmeans"):
        Pam().check_size(10_000, 10, 2**28)


@pytest.mark.parametrize("method", [KMeans(), Pam(), HierarchicalKMeans()], ids=lambda method: method.method)
def test_a_fit_is_the_same_alone_as_among_other_ks_and_its_rule_gives_it_back(method):
    space, _ = space_of(ratings(900, d=5))
    for k, together in method.fit(space, [1, 2, 4, 7], 0, SILENT).items():
        assert np.array_equal(together.labels, fit(method, space, k).labels)
        assert np.array_equal(together.rule.predict(space.items, space.distance).labels, together.labels)


@pytest.mark.parametrize("method", [KMeans(), Pam(), HierarchicalKMeans()], ids=lambda method: method.method)
def test_each_item_can_be_its_own_cluster_whatever_the_weights(method):
    space, _ = space_of(blobs(6), weights=10.0 ** np.arange(-9, 9, 3))
    assert len(set(fit(method, space, 6).labels)) == 6


def test_wards_tree_suggests_k_and_the_centres():
    rows, groups = triangle(300)
    space, item = space_of(rows)
    fits = HierarchicalKMeans().fit(space, [2, 3, 4, 5], 0, SILENT)
    heights = hierarchy.ward(rows)[:, 2]
    assert max(fits, key=lambda k: fits[k].indices["merge_jump"]) == 3
    assert fits[3].indices["merge_jump"] == pytest.approx(heights[-2] / heights[-3])
    assert same_partition(fits[3].labels[item], groups)
    cut = hierarchy.fcluster(hierarchy.ward(space.items), 5, "maxclust")
    assert fits[5].indices["total_withinss"] < sum_of_squares(space, cut)


def test_a_tree_of_a_sample_still_assigns_everyone(monkeypatch):
    monkeypatch.setattr(hierarchical_kmeans, "TREE_ITEMS", 100)
    rows, groups = triangle(1000)
    space, item = space_of(rows)
    found = fit(HierarchicalKMeans(), space, 3)
    assert same_partition(found.labels[item], groups)
    assert found.indices["sample_size"] == 100 and found.merges is None


def test_multiplying_weights_leaves_their_relative_values_bit_for_bit():
    weights = np.array([3.0, 4, 7, 10])
    assert np.array_equal(relative_weights(weights * 0.7311), relative_weights(weights))


def test_sums_over_a_priority_sample_are_unbiased():
    rng = np.random.default_rng(0)
    weights = rng.lognormal(size=200)
    totals = [priority_sample(weights, 20, rng)[1].sum() for _ in range(1000)]
    assert np.mean(totals) == pytest.approx(weights.sum(), rel=0.02)
