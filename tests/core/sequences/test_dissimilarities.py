"""Every kernel against its definition, written out naively."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from pydantic import TypeAdapter

from clusterwise.core.distances.catalogue import AnySequenceDistance

make = TypeAdapter(AnySequenceDistance).validate_python


def align(a, b, substitute, drop, swaps=False):
    d = [list(itertools.accumulate([0, *map(drop, b)]))]
    for i, x in enumerate(a, 1):
        d.append([d[-1][0] + drop(x)])
        for j, y in enumerate(b, 1):
            best = min(d[i - 1][j] + drop(x), d[i][j - 1] + drop(y), d[i - 1][j - 1] + substitute(x, y))
            if swaps and i > 1 and j > 1 and x == b[j - 2] and y == a[i - 2]:
                best = min(best, d[i - 2][j - 2] + 1)
            d[i].append(best)
    return d[-1][-1]


def damerau(a, b):
    d = [list(range(len(b) + 1))]
    last_row = {}
    for i, x in enumerate(a, 1):
        d.append([i])
        column = 0
        for j, y in enumerate(b, 1):
            best = min(d[i - 1][j] + 1, d[i][j - 1] + 1, d[i - 1][j - 1] + (x != y))
            if (row := last_row.get(y)) and column:
                best = min(best, d[row - 1][column - 1] + (i - row) + (j - column) - 1)
            d[i].append(best)
            column = j if x == y else column
        last_row[x] = i
    return d[-1][-1]


def common_prefix(a, b):
    return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], zip(a, b, strict=False))))


def jaro_winkler(a, b, p):
    reach = max(max(len(a), len(b)) // 2 - 1, 0)
    ours, taken = [], set()
    for i, x in enumerate(a):
        free = [j for j, y in enumerate(b) if y == x and abs(i - j) <= reach and j not in taken]
        if free:
            ours.append(x)
            taken.add(free[0])
    if not (m := len(ours)):
        return 1
    halves = sum(x != b[j] for x, j in zip(ours, sorted(taken), strict=True))
    return (1 - (m / len(a) + m / len(b) + (m - halves / 2) / m) / 3) * (1 - p * min(common_prefix(a, b), 4))


def by_grams(a, b, measure, q):
    x, y = (Counter(tuple(s[i : i + q]) for i in range(len(s) - q + 1)) for s in (a, b))
    if measure == "qgram" or not (x or y):
        return sum(abs(x[gram] - y[gram]) for gram in x | y)
    if measure == "jaccard":
        return 1 - len(x & y) / len(x | y)
    return 1 - sum(x[gram] * y[gram] for gram in x) / (math.hypot(*x.values()) * math.hypot(*y.values()) or 1)


def by_spells(a, b, costs):
    def substitute(x, y):
        return 0.3 * abs(x[1] - y[1]) if x[0] == y[0] else costs[x[0]][y[0]] + 0.3 * (x[1] + y[1] - 2)

    a, b = ([(state, len(list(run))) for state, run in itertools.groupby(s)] for s in (a, b))
    return align(a, b, substitute, lambda spell: 0.8 + 0.3 * (spell[1] - 1))


def definitions(n_states, longest, rng):
    """For each name: the options, and the distance by its definition."""
    timed = rng.uniform(0.2, 1.2, (longest, n_states + 1, n_states + 1)) * (1 - np.eye(n_states + 1))
    timed = (timed + timed.transpose(0, 2, 1)).tolist()
    costs = [row[1:] for row in timed[0][1:]]

    def side_by_side(a, b):
        return itertools.zip_longest(a, b, fillvalue=-1)

    def one(_):
        return 1

    return {
        "hamming": ({}, lambda a, b: sum(x != y for x, y in side_by_side(a, b))),
        "dhd": (
            {"costs": timed},
            lambda a, b: sum(timed[t][x + 1][y + 1] for t, (x, y) in enumerate(side_by_side(a, b))),
        ),
        "lcp": ({}, lambda a, b: len(a) + len(b) - 2 * common_prefix(a, b)),
        "lcs": ({}, lambda a, b: align(a, b, lambda x, y: 2 * (x != y), one)),
        "lv": ({}, lambda a, b: align(a, b, lambda x, y: x != y, one)),
        "osa": ({}, lambda a, b: align(a, b, lambda x, y: x != y, one, swaps=True)),
        "dl": ({}, damerau),
        "jw": ({"p": 0.15}, lambda a, b: jaro_winkler(a, b, 0.15)),
        "qgram": ({"q": 3}, lambda a, b: by_grams(a, b, "qgram", 3)),
        "cosine": ({"q": 2}, lambda a, b: by_grams(a, b, "cosine", 2)),
        "jaccard": ({"q": 4}, lambda a, b: by_grams(a, b, "jaccard", 4)),
        "om": (
            {"costs": costs, "indel": 0.8},
            lambda a, b: align(a, b, lambda x, y: costs[x][y], lambda _: 0.8),
        ),
        "om_spell": ({"costs": costs, "indel": 0.8, "expansion": 0.3}, lambda a, b: by_spells(a, b, costs)),
    }


NAMES = list(definitions(1, 1, np.random.default_rng(0)))


def ragged(n, n_states, longest, rng):
    sequences = []
    for length in [longest, 1, *rng.integers(1, longest + 1, n - 2)]:
        durations = rng.geometric(rng.choice([0.3, 0.95]), length)
        sequences.append(np.repeat(rng.integers(0, n_states, length), durations)[:length].tolist())
    codes = np.array([sequence + [-1] * (longest - len(sequence)) for sequence in sequences], np.int32)
    return sequences, codes


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(("n_states", "longest", "n_pairs"), [(3, 7, 600), (4, 140, 25), (70, 33, 80)])
def test_kernel_equals_definition(name, n_states, longest, n_pairs):
    rng = np.random.default_rng(longest)
    options, naive = definitions(n_states, longest, rng)[name]
    sequences, codes = ragged(150, n_states, longest, rng)
    distance = make({"dissimilarity": name, **options})
    matrix = distance.matrix(codes)
    for i, j in [(0, 1), (0, 149), *rng.integers(0, 150, (n_pairs, 2))]:
        assert matrix[i, j] == pytest.approx(naive(sequences[i], sequences[j]), rel=2e-6, abs=1e-7)
    # Scoring takes rectangles, and must settle ties as the fit did.
    np.testing.assert_array_equal(distance.block(codes, codes), matrix)
    np.testing.assert_array_equal(distance.between(codes, codes[:3]), matrix[:, :3])


def test_normalising_divides_by_the_longer_length_whatever_the_padding():
    distance = make({"dissimilarity": "lcs", "normalize": True})
    a, b = np.array([[0, 1]], np.int32), np.array([[0, 2, 1, 1, -1], [2, -1, -1, -1, -1]], np.int32)
    assert distance.block(a, b).tolist() == [[2 / 4, 3 / 2]]


@pytest.mark.parametrize("name", ["lcs", "lv", "osa", "dl", "om", "hamming"])
def test_a_huge_alphabet_keeps_its_states_apart(name):
    codes = np.array([[0, 255, 55_295, 70_000], [256, 511, 55_296, 4_464]], np.int32)
    assert make({"dissimilarity": name}).matrix(codes)[0, 1] == (8 if name in ("lcs", "om") else 4)


def test_states_and_times_beyond_the_costs_get_the_ceiling():
    a, b = np.array([[0, 5]], np.int32), np.array([[1, 0]], np.int32)
    om = make({"dissimilarity": "om", "costs": [[0, 1], [1, 0]], "other_cost": 3, "indel": 9})
    dhd = make({"dissimilarity": "dhd", "costs": [[[0, 1, 1], [1, 0, 2], [1, 2, 0]]]})
    assert (om.block(a, b).item(), dhd.block(a, b).item()) == (1 + 3, 2 + 4)


@pytest.mark.parametrize("indel", [1e-3, 1e6])
def test_optimal_matching_stays_precise_at_any_indel(indel):
    sequences, codes = ragged(12, 3, 9, np.random.default_rng(0))
    costs = [[0, 0.1, 1.7], [0.1, 0, 1 / 3], [1.7, 1 / 3, 0]]
    expected = [
        [align(a, b, lambda x, y: costs[x][y], lambda _: indel) for b in sequences] for a in sequences
    ]
    matrix = make({"dissimilarity": "om", "costs": costs, "indel": indel}).matrix(codes)
    np.testing.assert_allclose(matrix, expected, rtol=5e-6)
