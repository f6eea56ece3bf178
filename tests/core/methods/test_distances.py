import numpy as np
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy.spatial.distance import cdist
from scipy.stats import chi2_contingency

from clusterwise.core.distances.between_rows import EUCLIDEAN
from clusterwise.core.distances.catalogue import ROW_DISTANCES, AnyRowDistance, RowDistanceOptions
from clusterwise.errors import InputError
from tests.core.methods.spaces import blobs

NAN = np.nan


def suitable_rows(name, n=150, d=5):
    rows = blobs(n, d)
    if name in ("jaccard", "matching"):
        return (rows > 0).astype(float)
    return np.abs(rows * 3).round() + np.eye(d)[0] if name == "chisq" else rows


@pytest.mark.parametrize(
    ("name", "p", "theirs"),
    [
        ("euclidean", None, "euclidean"), ("sqeuclidean", None, "sqeuclidean"), ("manhattan", None, "cityblock"),
        ("chebyshev", None, "chebyshev"), ("minkowski", 1, "minkowski"), ("minkowski", 3, "minkowski"),
        ("minkowski", 1.5, "minkowski"), ("cosine", None, "cosine"), ("pearson", None, "correlation"),
        ("matching", None, "hamming"), ("jaccard", None, "jaccard"),
        ("minkowski", 0.5, "minkowski"), ("minkowski", 1.7, "minkowski"), ("minkowski", 4, "minkowski"),
    ],
)  # fmt: skip
@pytest.mark.parametrize("d", [5, 40])
def test_distances_equal_scipys(name, p, theirs, d):
    rows = suitable_rows(name, d=d)
    expected = cdist(rows, rows, theirs, **{"p": p} if p else {})
    np.testing.assert_allclose(ROW_DISTANCES[name].learn(rows, p=p).matrix(rows), expected, atol=1e-12)


@pytest.mark.parametrize("name", ROW_DISTANCES)
def test_a_pair_has_the_same_bits_wherever_it_is_computed(name):
    rows = suitable_rows(name)
    distance = ROW_DISTANCES[name].learn(rows, p=3)
    matrix = distance.matrix(rows)
    restored = TypeAdapter(AnyRowDistance).validate_json(distance.model_dump_json())
    beside_a_gap = np.vstack([rows, [NAN, *rows[0, 1:]]])
    assert np.array_equal(matrix, matrix.T)
    assert np.array_equal(restored.block(rows, rows[70:73]), matrix[:, 70:73])
    assert np.array_equal(restored.block(rows[5:6], rows[70:73]), matrix[5:6, 70:73])
    assert np.array_equal(restored.block(beside_a_gap, rows[70:73])[:-1], matrix[:, 70:73])


def test_chisq_is_the_root_of_the_statistic_for_the_two_rows():
    rows = np.array([[4.0, 0, 1, 0], [2, 5, 9, 0]])
    statistic = chi2_contingency(rows[:, :3], correction=False).statistic
    assert ROW_DISTANCES["chisq"].learn(rows, ()).matrix(rows)[0, 1] == pytest.approx(statistic**0.5)


def test_gower_averages_over_what_both_rows_answered():
    rows = np.array([[0, -2, 4], [NAN, -1, 4], [2, -3, 4], [1, NAN, 4]])
    matrix = ROW_DISTANCES["gower"].learn(rows, (3, 0, 0)).matrix(rows)
    np.testing.assert_allclose(matrix[np.triu_indices(4, 1)], [0.5, 0.75, 1, 1, 1, 1])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("euclidean", (14 * 4 / 3) ** 0.5), ("manhattan", 8), ("chebyshev", 3), ("matching", 1),
        ("cosine", 0), ("pearson", 0), ("chisq", 0),
    ],
)  # fmt: skip
def test_missing_cells_are_skipped_and_the_rest_scaled_up(name, expected):
    new, known = np.array([[1, NAN, 2, 3]]), np.array([[2.0, 50, 4, 6]])
    assert ROW_DISTANCES[name]().block(new, known)[0, 0] == pytest.approx(expected, abs=1e-12)


def test_someone_who_gives_one_answer_to_everything_is_uncorrelated_with_the_others():
    rows = np.array([[0.1, 0.1, 0.1], [5, 5, 5], [1, 2, 4]])
    np.testing.assert_allclose(ROW_DISTANCES["pearson"]().matrix(rows)[0], [0, 0, 1])


def test_nearest_takes_the_first_of_equally_near_prototypes():
    positions, gaps = EUCLIDEAN.nearest(np.array([[1.0], [1.5]]), np.array([[0.0], [2], [2]]))
    assert (positions.tolist(), gaps.tolist()) == ([0, 1], [1, 0.5])


@pytest.mark.parametrize(
    ("name", "rows", "n_levels", "words"),
    [
        ("jaccard", [[0, 1], [2, 1]], (), "0 and 1"),
        ("chisq", [[1, -1], [2, 1]], (), "counts"),
        ("chisq", [[0, 0], [2, 1]], (), "all 0"),
        ("pearson", [[1], [2]], (), "two variables"),
        ("manhattan", [[0, 1], [1, 1]], (2, 0), "gower"),
        ("euclidean", [[1e200], [0]], (), "standardize"),
    ],
)
def test_unsuitable_data_are_refused(name, rows, n_levels, words):
    with pytest.raises(InputError, match=words):
        ROW_DISTANCES[name].learn(np.array(rows, float), n_levels)


def test_a_power_is_never_ignored():
    with pytest.raises(ValidationError, match="minkowski"):
        RowDistanceOptions(distance="manhattan", p=3)
