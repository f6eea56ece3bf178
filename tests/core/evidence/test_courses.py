"""The verdict on trajectories."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import clusterwise
from benchmarks.course_calibration import judged
from benchmarks.course_designs import WITH_TYPES, WITHOUT_TYPES, job_for
from clusterwise.core.evidence.hidden_chain import MAX_MEMORY, HiddenChain


def evidence_on(frame, data, **options):
    spec = {"kind": "trajectories", "data": data, "trajectories": options}
    return clusterwise.analyze(frame, spec).result.trajectories.evidence


def drawn(design, n=400, length=12):
    return design(np.random.default_rng(0), n, length)


def test_courses_without_types_are_seldom_called_separated():
    verdicts = [
        judged(d, 400, 8, 1, np.random.default_rng(seed))[0] for seed, d in enumerate(WITHOUT_TYPES.values())
    ]
    assert verdicts.count("separated") <= 2


@pytest.mark.parametrize("name", WITH_TYPES)
def test_types_are_found_and_one_cluster_too_many_is_not_confirmed(name):
    design, k = WITH_TYPES[name]
    verdict, groups = judged(design, 1000, 12, k + 1, np.random.default_rng(0))
    assert verdict == "separated" and 2 <= groups <= k


def test_heaps_that_a_sticky_chain_makes_are_put_down_to_persistence():
    found = evidence_on(*job_for(drawn(WITHOUT_TYPES["a very sticky chain of five states"], 800, 8)), k=3)
    assert found.test.p_gap <= 0.05 < found.chain.p
    assert (found.verdict, found.groups, found.headline) == ("no_gap", 1, "No more than persistence")


def test_names_of_states_and_order_of_rows_change_nothing():
    codes = drawn(WITH_TYPES["rising, falling and high, cut, with drop-out"][0], 1000)
    renamed = np.array([1, 2, 0, -1])[codes][np.random.default_rng(1).permutation(len(codes))]
    first, second = (evidence_on(*job_for(each), k=3) for each in (codes, renamed))
    assert first.verdict == "separated" and (first.test, first.chain) == (second.test, second.chain)


def test_types_in_the_second_channel_are_found():
    types, noise = drawn(WITH_TYPES["rising and falling, cut"][0]), drawn(WITHOUT_TYPES["a loose chain"])
    frame = pl.DataFrame({"id": np.arange(400).repeat(12), "wave": np.tile(np.arange(12), 400)})
    frame = frame.with_columns(a=noise.ravel(), b=types.ravel())
    assert evidence_on(frame, {"state": ["a", "b"]}, k=2).verdict == "separated"


def test_the_four_routes_of_the_careers_example_are_confirmed():
    found = evidence_on(Path(__file__).parents[3] / "examples" / "careers.csv", {})
    assert (found.verdict, found.groups) == ("separated", 4)


def test_two_times_are_too_few():
    found = evidence_on(*job_for(drawn(WITHOUT_TYPES["a loose chain"], 100, 2)), k=2)
    assert (found.verdict, found.groups) == ("not_tested", None) and "3 times" in found.reason


def test_the_hidden_chain_sees_through_misread_states_but_keeps_no_types():
    chain = HiddenChain.of(drawn(WITHOUT_TYPES["a sticky chain, 20% redrawn"], 2000))
    assert chain.transitions.mean(axis=0).diagonal() == pytest.approx([0.85] * 3, abs=0.02)
    assert chain.emissions.diagonal() == pytest.approx([0.8 + 0.2 / 3] * 3, abs=0.02)
    lasting = drawn(WITH_TYPES["three lasting types, 30% redrawn"][0], 2000)
    memory = np.sort(np.abs(np.linalg.eigvals(np.linalg.multi_dot(HiddenChain.of(lasting).transitions))))[-2]
    assert memory == pytest.approx(MAX_MEMORY, abs=0.02)
