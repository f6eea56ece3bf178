from typing import get_args

import numpy as np
import pytest
from scipy.cluster import hierarchy

from clusterwise.core.methods.divisive import Divisive
from clusterwise.core.methods.kernels.merges import merge_table
from clusterwise.core.methods.linkage import Linkage, RowLinkage
from clusterwise.core.numerics.progress import SILENT
from clusterwise.errors import LimitError
from tests.core.methods.spaces import blobs, fit, ratings, same_partition, space_of, with_repeats

LINKAGES = get_args(Linkage.model_fields["method"].annotation)


def naive_linkage(matrix, method):
    """The heights, and the labels after each merge, always joining the first of the closest pairs."""
    gaps = matrix ** (2 if method == "ward.D2" else 1) + np.diag(np.full(len(matrix), np.inf))
    sizes, labels, heights, history = np.ones(len(gaps)), np.arange(len(gaps)), [], []
    for _ in range(len(gaps) - 1):
        a, b = np.unravel_index(gaps.argmin(), gaps.shape)
        x, y, z, i, j = gaps[a], gaps[b], gaps[a, b], sizes[a], sizes[b]
        gaps[a] = gaps[:, a] = {
            "ward": ((i + sizes) * x + (j + sizes) * y - sizes * z) / (i + j + sizes),
            "complete": np.maximum(x, y),
            "single": np.minimum(x, y),
            "average": (i * x + j * y) / (i + j),
            "mcquitty": (x + y) / 2,
            "median": (x + y) / 2 - z / 4,
            "centroid": (i * x + j * y - i * j * z / (i + j)) / (i + j),
        }[method.split(".")[0]]
        gaps[b] = gaps[:, b] = gaps[a, a] = np.inf
        sizes[a], labels = i + j, np.where(labels == b, a, labels)
        heights.append(z**0.5 if method == "ward.D2" else z)
        history.append(labels)
    return heights, history


@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize("method", LINKAGES)
def test_trees_are_those_of_the_repeated_rows(method, name):
    rows = with_repeats(blobs(170))
    space, item = space_of(rows, name)
    heights, history = naive_linkage(space.distance.matrix(rows), method)
    for k, found in Linkage(method=method).fit(space, [1, 2, 3, 9, 60, 170], 0, SILENT).items():
        assert same_partition(found.labels[item], history[-k])
    np.testing.assert_allclose(found.merges[:, 2], heights[-169:])


@pytest.mark.parametrize("method", ["complete", "mcquitty", "median"])
def test_ties_go_to_the_first_pair_in_the_canonical_order(method):
    space, _ = space_of(ratings(200), "manhattan")
    heights, history = naive_linkage(space.matrix, method)
    found = fit(Linkage(method=method), space, 7)
    assert found.merges[:, 2].tolist() == heights and same_partition(found.labels, history[-7])


@pytest.mark.parametrize(
    ("method", "name", "theirs"),
    [("ward.D2", "euclidean", "ward"), ("single", "euclidean", "single"), ("average", "euclidean", "average"),
     ("centroid", "sqeuclidean", "centroid"), ("median", "sqeuclidean", "median")],
)  # fmt: skip
def test_larger_trees_equal_scipys_and_hold_no_square_matrix(method, name, theirs):
    space, _ = space_of(blobs(2200, d=6), name)
    expected = hierarchy.linkage(space.items, theirs)
    expected[:, 2] **= 2 if name == "sqeuclidean" else 1
    np.testing.assert_allclose(Linkage(method=method).tree(space), expected)
    assert not space.has_matrix


def naive_diana(matrix, k):
    clusters = [list(range(len(matrix)))]
    while len(clusters) < k:
        rest = clusters.pop(np.argmax([matrix[np.ix_(c, c)].max() for c in clusters]))
        splinter = [rest.pop(matrix[np.ix_(rest, rest)].sum(axis=1).argmax())]
        while len(rest) > 1:
            pull = matrix[np.ix_(rest, rest)].sum(axis=1) / (len(rest) - 1) - matrix[
                np.ix_(rest, splinter)
            ].mean(axis=1)
            if pull.max() <= 0:
                break
            splinter.append(rest.pop(pull.argmax()))
        clusters += [rest, splinter]
    return [next(number for number, c in enumerate(clusters) if i in c) for i in range(len(matrix))]


@pytest.mark.parametrize(("k", "seed"), [(2, 0), (4, 1), (15, 2)])
def test_divisive_is_diana_on_the_repeated_rows(k, seed):
    rows = with_repeats(blobs(80, seed=seed))
    space, item = space_of(rows)
    found = fit(Divisive(), space, k)
    assert same_partition(found.labels[item], naive_diana(space.distance.matrix(rows), k))
    assert hierarchy.is_valid_linkage(found.merges) and found.merges[-1, 2] == space.matrix.max()


@pytest.mark.parametrize(
    "method", [Divisive(), *(Linkage(method=name) for name in LINKAGES)], ids=lambda m: m.method
)
@pytest.mark.parametrize("m", [1, 2])
def test_the_smallest_trees(method, m):
    space, _ = space_of(blobs(m))
    found = fit(method, space, m)
    assert found.labels.tolist() in ([0], [0, 1]) and len(merge_table(space, found.merges)) == m - 1


def test_the_schedule_is_in_rs_terms():
    space, _ = space_of(np.array([[0.0], [1], [1], [5], [7]]))
    schedule = merge_table(space, Linkage(method="complete").tree(space))
    assert schedule.rows() == [(1, -1, -2, 1, 3), (2, -3, -4, 2, 2), (3, 1, 2, 7, 5)]


def test_a_cut_between_tied_merges_is_pointed_out():
    space, _ = space_of(np.array([[0.0], [1], [2], [9]]))
    fits = Linkage(method="single").fit(space, [2, 3], 0, SILENT)
    assert not fits[2].decisions and "equal height" in fits[3].decisions[0]


def test_only_trees_that_need_a_matrix_are_refused_for_memory():
    for method in ("ward.D2", "single", "centroid"):
        RowLinkage(method=method).check_size(100_000, 8, 2**30)
    for method in (
        RowLinkage(method="average"),
        RowLinkage(method="ward.D2", distance="gower"),
        Linkage(method="ward.D2"),
        Divisive(),
    ):
        with pytest.raises(LimitError, match="pam"):
            method.check_size(100_000, 8, 2**30)
    with pytest.raises(LimitError, match="hierarchical_kmeans"):
        RowLinkage(method="ward.D2").check_size(1_000_000, 8, 2**40)
