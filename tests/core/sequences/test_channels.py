"""Several states at a time."""

import numpy as np
import polars as pl
import pytest

import clusterwise
from clusterwise.core.stages.trajectories.model import sequence_distances
from clusterwise.errors import InputError

_rng = np.random.default_rng(0)
FRAME = pl.DataFrame(
    {
        "id": np.arange(40).repeat(5),
        "wave": np.tile(np.arange(5), 40),
        "work": _rng.choice(["job", "none at all", "school"], 200),
        "home": _rng.choice(["alone", "shared"], 200),
    }
)
BOTH = {"state": ["work", "home"]}


def distances(frame, data, **options):
    run = clusterwise.analyze(
        frame, {"kind": "trajectories", "evidence": "none", "data": data, "trajectories": options}
    )
    return sequence_distances(run.tables, run.models["trajectories"])[1]


@pytest.mark.parametrize(
    "options",
    [{}, {"dissimilarity": "dhd"}, {"dissimilarity": "om", "costs": "transition_rate", "indel": 100}],
    ids=["hamming", "dhd", "om without indels"],
)
def test_position_by_position_the_channels_add_up(options):
    gappy = FRAME.with_columns(home=pl.when((pl.col("id") % 7 > 0) | (pl.col("wave") != 2)).then("home"))
    alone = [distances(gappy, {"state": name}, **options) for name in BOTH["state"]]
    np.testing.assert_allclose(distances(gappy, BOTH, **options), sum(alone), rtol=1e-5)


def test_a_channel_given_twice_doubles_costs_and_indels():
    twice, options = FRAME.with_columns(home="work"), {"dissimilarity": "om", "costs": "transition_rate"}
    np.testing.assert_allclose(
        distances(twice, BOTH, **options), 2 * distances(twice, {"state": "work"}, **options), rtol=1e-5
    )


def test_a_combination_that_nobody_had_is_scored(fit):
    apart = FRAME.with_columns(
        home=pl.when(pl.col("work") == "job").then(pl.lit("alone")).otherwise(pl.lit("shared"))
    )
    model = fit(apart, BOTH).models["trajectories"]
    rows = [{"wave": wave, "work": "job", "home": "shared"} for wave in range(5)]
    found = type(model).model_validate_json(model.model_dump_json()).assign(rows)[-1]
    assert (found.state, found.finished, found.error) == ("job + shared", True, None)


def test_each_channel_has_its_own_charts():
    run = clusterwise.analyze(FRAME, {"kind": "trajectories", "evidence": "none", "data": BOTH})
    for chart in ("state_distribution_2", "sequence_index_2", "flows_2"):
        drawn = str(run.chart(chart))
        assert "shared" in drawn and "school" not in drawn


def test_costs_by_name_are_refused(submit):
    with pytest.raises(InputError, match="Several channels"):
        submit(FRAME, BOTH, dissimilarity="om", costs={"job": {"school": 1}})
