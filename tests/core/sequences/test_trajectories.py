"""Costs, clustering and descriptions, against figures worked out by hand and against laws."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from clusterwise.core.stages.trajectories.model import sequence_distances
from clusterwise.core.stages.trajectories.network import centralities
from clusterwise.errors import InputError
from clusterwise.intake import table_from_frame

TWO_GROUPS = ["CCCC", "CCCB", "CBCC", "AAAA", "AAAA", "AABA", "ABBA"]
METHODS = [
    "pam",
    "ward.D2",
    "ward.D",
    "complete",
    "average",
    "single",
    "mcquitty",
    "median",
    "centroid",
    "divisive",
]


def distances(analysis):
    return sequence_distances(analysis.tables, analysis.models["trajectories"])[1]


def random_words(n, length, seed=0):
    rng = np.random.default_rng(seed)
    chances = np.array([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]])
    return ["".join(rng.choice(list("ABC"), length, p=chances[person % 2])) for person in range(n)]


def test_transition_rate_costs(fit, wide):
    # P(A→B) = 2/3 and P(B→A) = 1/3, so a substitution costs 1.
    found = distances(fit(*wide(["AAB", "ABB", "BBA"]), dissimilarity="om", costs="transition_rate", indel=5))
    assert found[0].tolist() == pytest.approx([0, 1, 3])


def test_dhd_counts_the_one_step_twice_at_either_end(fit, wide):
    # Moves between A and B, both ways: 1/2 + 0 over the first step, and 1 + 1/2 over the second.
    found = distances(fit(*wide(["AAB", "ABB", "BBA"]), dissimilarity="dhd"))
    assert found[0].tolist() == pytest.approx([0, 4 - 2, (4 - 1) + (4 - 2) + (4 - 3)])


@pytest.mark.parametrize(
    "costs", [[[0, 1, 3], [1, 0, 0.5], [3, 0.5, 0]], {"A": {"B": 1, "c": 3}, "C": {"B": 0.5}}]
)
def test_given_costs_and_a_gap_at_the_dearest(fit, wide, costs):
    found = distances(fit(*wide(["AA", "BA", "CB", ".A"]), dissimilarity="om", costs=costs, indel=9))
    assert found[0].tolist() == [0, 1, 4, 3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"costs": [[0, 1], [1, 0]]}, "3 rows of 3"),
        ({"costs": {"A": {"B": 1, "C": 1}}}, "no cost between 'B' and 'C'"),
        ({"costs": [[0, 1, 1], [2, 0, 1], [1, 1, 0]]}, "the other way"),
        ({"costs": [[1, 1, 1]] * 3}, "itself"),
        ({"positive_states": ["D"]}, "no state 'D'"),
        ({"dissimilarity": "qgram", "q": 5}, "Lower q"),
        ({"dissimilarity": "hamming", "costs": "transition_rate"}, "applies only"),
    ],
)
def test_options_that_do_not_suit_are_refused(submit, wide, options, message):
    with pytest.raises((InputError, ValueError), match=message):
        submit(*wide(TWO_GROUPS), **{"dissimilarity": "om"} | options)


def test_unequal_lengths_change_only_the_default(fit, wide):
    ragged = wide(["AABB", "AB", "BBBB"])
    assert [distances(fit(*ragged, dissimilarity=name))[0, 1] for name in (None, "lcs", "hamming")] == [
        0.5,
        2,
        3,
    ]


def test_indices_pass_over_gaps(fit, wide):
    analysis = fit(*wide(["AA.BA", "C", "CCCCC"]), positive_states=["A"], omega=2)
    first, second, _ = analysis.tables["subjects"].to_dicts()
    entropy = -(0.75 * math.log(0.75) + 0.25 * math.log(0.25)) / math.log(3)
    expected = {
        "n_observed": 4,
        "unique_states": 2,
        "transitions": 2,
        "entropy": entropy,
        "complexity": math.sqrt(entropy * 2 / 3),
        "volatility": 2 / 3,
        "integrative_potential": (1 + 4 + 16) / 30,
        "negative_exposure": None,
    }
    assert {name: first[name] for name in expected} == pytest.approx(expected)
    assert (second["complexity"], second["volatility"]) == (0, 1 / 6)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_groups_and_lists_the_lowest_first(fit, wide, method):
    analysis = fit(*wide(TWO_GROUPS), method=method, labels=["Low", "High"])
    assert analysis.tables["subjects"]["trajectory"].to_list() == ["High"] * 3 + ["Low"] * 4
    assert ("merges" in analysis.tables) == (method != "pam")
    if method != "pam":
        assert analysis.tables["subjects"]["item"].to_list() == [6, 5, 4, 1, 1, 2, 3]


def test_descriptions(fit, wide):
    analysis = fit(*wide(TWO_GROUPS), labels=["Low", "High"])
    low = analysis.result.trajectories.descriptions[0]
    assert (low.size, "".join(low.medoid), "".join(low.modal)) == (4, "AAAA", "AAAA")
    assert (low.mean_within_distance, low.indices["transitions"]) == pytest.approx((7 / 6, 1))

    def of_low(name, *columns, **where):
        return analysis.tables[name].filter(trajectory="Low", **where).select(columns).rows()

    assert of_low("mean_time", "state", "mean_time") == [("A", 3.25), ("B", 0.75), ("C", 0)]
    assert of_low("distribution", "state", "count", "share", time="t3") == [("A", 2, 0.5), ("B", 2, 0.5)]
    assert of_low("flows", "from", "to", "count", next_time="t3") == [
        ("A", "A", 2),
        ("A", "B", 1),
        ("B", "B", 1),
    ]
    assert of_low("transitions", "count") == [(7,), (2,), (2,), (1,)]
    assert np.ravel(of_low("transitions", "probability")) == pytest.approx([7 / 9, 2 / 9, 2 / 3, 1 / 3])
    assert np.ravel(of_low("centrality", "in_strength")) == pytest.approx([2 / 3, 2 / 9])
    pooled = analysis.tables["transitions"].filter(pl.col("trajectory").is_null())
    assert pooled["count"].sum() == 7 * 3
    looped = fit(*wide(TWO_GROUPS), self_loops=True).tables["centrality"]
    assert looped["out_strength"].to_list() == pytest.approx([1] * len(looped))


@pytest.mark.parametrize("seed", range(5))
def test_path_centralities_equal_a_search_of_all_paths(seed):
    rng, n = np.random.default_rng(seed), 6
    chances = rng.choice([0, 0, 0.25, 0.5], (n, n))
    found = centralities(*np.nonzero(chances), chances[np.nonzero(chances)], n, self_loops=False)

    def shortest(edges, source, target):
        others = set(range(n)) - {source, target}
        routes = [
            (source, *via, target) for size in range(n - 1) for via in itertools.permutations(others, size)
        ]
        steps = {route: [edges[step] for step in itertools.pairwise(route)] for route in routes}
        lengths = {route: sum(1 / p for p in ps) for route, ps in steps.items() if all(ps)}
        best = min(lengths.values(), default=0)
        return best, [route for route, length in lengths.items() if length == best]

    betweenness, farness = np.zeros(n), np.zeros(n)
    for source, target in itertools.permutations(range(n), 2):
        farness[source] += shortest(np.maximum(chances, chances.T), source, target)[0]
        for route in (routes := shortest(chances, source, target)[1]):
            betweenness[list(route[1:-1])] += 1 / len(routes)
    assert found["betweenness"] == pytest.approx(betweenness)
    assert found["closeness"] == pytest.approx(1 / farness)


@pytest.mark.parametrize("method", ["pam", "ward.D2", "average"])
@pytest.mark.parametrize(
    "options", [{}, {"dissimilarity": "om", "costs": "transition_rate"}, {"dissimilarity": "dhd"}]
)
def test_order_threads_and_repeats_change_nothing(fit, wide, monkeypatch, method, options):
    frame, data = wide(random_words(150, 6))
    frame = frame.with_columns(w=np.random.default_rng(1).integers(1, 4, len(frame)))
    options = {"method": method, "k": 3, **options}
    weighted = fit(frame, data | {"weight": "w"}, **options)
    monkeypatch.setenv("CLUSTERWISE_THREADS", "1")
    shuffled = fit(frame.sample(fraction=1, shuffle=True, seed=1), data | {"weight": "w"}, **options)
    assert shuffled.result == weighted.result
    assert_frame_equal(shuffled.tables["subjects"], weighted.tables["subjects"], check_row_order=False)

    copies = np.repeat(np.arange(len(frame)), frame["w"])
    repeated = fit(frame[copies].drop("id"), data, **options)
    assert repeated.tables["subjects"]["trajectory"].equals(weighted.tables["subjects"]["trajectory"][copies])
    for name in ("distribution", "transitions", "mean_time", "centrality"):
        assert_frame_equal(*(one.tables[name].drop("count", strict=False) for one in (repeated, weighted)))


def test_a_method_that_cannot_honour_weights_is_refused(submit, wide):
    frame, data = wide(TWO_GROUPS, weight="w")
    with pytest.raises(InputError, match="cannot honour weights"):
        submit(frame.with_columns(w=2), data, method="divisive")


def test_many_sequences_are_sampled_and_the_result_says_so(fit, wide):
    result = fit(*wide(random_words(12_000, 24))).result
    solution = result.trajectories
    assert solution.sizes == pytest.approx([6000, 6000], abs=50)
    assert solution.fit.sample_size < solution.n_distinct and 0 < solution.fit.silhouette_error < 0.01
    # Two draws from one group differ at a position with a chance of 1 − 0.7² − 0.2² − 0.1².
    assert solution.descriptions[0].mean_within_distance == pytest.approx(24 * 0.46, rel=0.02)
    assert "Found the mean within distances from a sample of the sequences." in result.decisions


def test_those_who_leave_are_counted(fit):
    analysis = fit(
        "a,b,c\nx,x,x\nx,x,\nx,,\ny,y,y\ny,x,\n", {"sequence_columns": ["a", "b", "c"]}, min_share=0
    )
    found, everyone = analysis.result.trajectories, pl.col("trajectory").is_null()
    assert found.n_dropped_out == 3 == sum(d.dropout_share * d.size for d in found.descriptions)
    dropouts = (
        analysis.tables["dropouts"].filter(everyone).select("time", "state", "count", "share", "probability")
    )
    assert dropouts.rows() == [("a", "x", 1, 1 / 5, 1 / 3), ("b", "x", 2, 2 / 4, 2 / 3)]
    stays = analysis.tables["transitions"].filter(everyone, pl.col("from") == "x")
    assert stays.select("probability", "share").rows() == [(1, 3 / 6)]


def test_the_indices_over_pairs_equal_their_definitions(fit):
    codes = np.random.default_rng(0).integers(2, size=(30, 5))
    frame = pl.DataFrame(codes, list("abcde"))
    analysis = fit(frame, {"sequence_columns": frame.columns}, k=3)
    labels, (a, b) = analysis.tables["subjects"]["trajectory"].to_numpy(), np.triu_indices(30, 1)
    gaps, across = (codes[a] != codes[b]).sum(axis=1), labels[a] != labels[b]
    signs, ordered = np.sign(gaps[across][:, None] - gaps[~across]), np.sort(gaps)
    least, most = ordered[: (~across).sum()].sum(), ordered[across.sum() :].sum()
    found = analysis.result.trajectories.fit
    assert (found.point_biserial, found.hubert_gamma, found.hubert_c) == pytest.approx(
        (
            np.corrcoef(gaps, across)[0, 1],
            signs.sum() / np.abs(signs).sum(),
            (gaps[~across].sum() - least) / (most - least),
        )
    )


def test_waves_side_by_side_equal_the_same_rows_stacked(fit):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(40, 3, 2)) + 5 * rng.integers(2, size=(40, 3, 1))).round(2)
    values[0, 2] = values[1, 1, 0] = np.nan
    years, names = [2018, 2020, 2023], ["joy", "calm"]
    repeated = {name: [f"{name}_{year}" for year in years] for name in names}
    wide = pl.DataFrame(values.reshape(40, 6), [f"{n}_{y}" for y in years for n in names], nan_to_null=True)
    long = pl.DataFrame(values.reshape(120, 2), names, nan_to_null=True)
    long = long.with_columns(id=np.arange(1, 41).repeat(3), year=np.tile(years, 40))
    stacked, plain = fit(wide, {"repeated": repeated}, {"k": 2}), fit(long, {"time": "year"}, {"k": 2})
    assert stacked.result.trajectories == plain.result.trajectories
    assert stacked.tables["subjects"].equals(plain.tables["subjects"])
    assert stacked.tables["observations"]["row"].max() == 40
    model, expected = stacked.models["trajectories"], stacked.tables["subjects"]["trajectory"].to_list()
    assert model.score(table_from_frame(wide))["trajectory"].to_list() == expected
    assert [found.trajectory for found in model.assign(wide.to_dicts())] == expected
    assert "joy" in model.assign([wide.row(3, named=True) | {"joy_2018": "lots"}])[0].error
