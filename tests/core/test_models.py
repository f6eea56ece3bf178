import json

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter, ValidationError
from scipy import stats

from clusterwise.core.stages.models import KnownCentres, Model
from clusterwise.errors import InputError
from clusterwise.intake import table_from_frame
from tests.core.samples import fit, frame_of, groups

VALUES, GROUP = groups(0, 200, separation=7)
FRAME = frame_of(VALUES, pet=np.array(["cat", "dog", "eel"])[GROUP])
TYPICAL = dict(zip(["x1", "x2", "x3"], VALUES[GROUP == 2].mean(axis=0), strict=True)) | {"pet": "eel"}


@pytest.mark.parametrize("options", [{"method": "lca"}, {"method": "pam", "distance": "gower"}])
def test_each_new_row_gets_its_own_outcome(options):
    model = fit(FRAME, {"variables": FRAME.columns}, k=3, **options).models["states"]
    rows = [
        TYPICAL,
        TYPICAL | {"x1": None, "pet": " EEL"},
        TYPICAL | {"x3": "900"},
        TYPICAL | {"pet": "fox"},
        TYPICAL | {"x2": "lots"},
        {"X": 1},
    ]
    typical, partial, far, *faulty = model.assign(rows)
    assert (typical.state, typical.far, typical.missing) == ("State 3", False, [])
    assert sum(typical.probabilities.values()) == pytest.approx(1)
    assert (partial.state, partial.missing) == ("State 3", ["x1"])
    assert far.far
    for outcome, word in zip(faulty, ["fox", "lots", "x1, x2"], strict=True):
        assert outcome.state is None and word in outcome.error
    cells = pl.DataFrame(
        [{name: None if row.get(name) is None else str(row[name]) for name in TYPICAL} for row in rows[:5]]
    )
    scored = model.score(table_from_frame(cells))
    assert scored["error"].to_list() == [outcome.error for outcome in model.assign(rows[:5])]


def test_known_centres_classify_on_the_given_scale():
    centres = {"centres": [{"age": 20, "score": 1}, {"age": 60, "score": 5}], "labels": ["young", "old"]}
    row = [{"age": 35, "score": 5}]
    assert KnownCentres(**centres).model().assign(row)[0].state == "young"
    assert KnownCentres(**centres, sd={"age": 20, "score": 1}).model().assign(row)[0].state == "old"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda model: model["labels"].pop(),
        lambda model: model["rule"]["means"][0].pop(),
        lambda model: model["rule"]["covariances"][0][0].__setitem__(0, -1),
        lambda model: model["preparation"]["variables"].pop(),
        lambda model: model["preparation"]["scaling"]["spread"][0].__setitem__(0, 0),
        lambda model: model.update(format=2),
    ],
)
@pytest.mark.parametrize("covariance", ["EEI", "VVV"])
def test_a_spoilt_model_is_refused(spoil, covariance):
    document = json.loads(fit(FRAME, k=2, model=covariance).models["states"].model_dump_json())
    spoil(document)
    with pytest.raises(ValidationError):
        TypeAdapter(Model).validate_python(document)


def test_renaming_reaches_the_result_the_tables_and_the_model():
    run = fit(FRAME, k=3)
    renamed = run.renamed(["State 3", "mid", "State 1"])
    assert renamed.result.states.labels == ["State 3", "mid", "State 1"]
    assert renamed.models["states"].assign([TYPICAL])[0].state == "State 1"
    for name in ("observations", "profiles"):
        assert (renamed.tables[name]["state"] == "mid").equals(run.tables[name]["state"] == "State 2")
    with pytest.raises(InputError, match="3 different labels"):
        run.renamed(["a", "a", "b"])


def test_profiles_equal_scipy():
    run = fit(FRAME, {"variables": FRAME.columns}, method="pam", distance="gower", k=3)
    states, profiles = run.tables["observations"]["state"], run.tables["profiles"]
    members = FRAME.filter(states == "State 2")
    row = profiles.filter(state="State 2", variable="x1").row(0, named=True)
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(
        stats.ttest_1samp(members["x1"], 0).confidence_interval()
    )
    assert row["z_mean"] == pytest.approx((members["x1"].mean() - FRAME["x1"].mean()) / FRAME["x1"].std())
    assert (
        row["medoid"]
        == FRAME.filter((states == "State 2") & run.tables["observations"]["is_medoid"])["x1"].item()
    )
    assert profiles.filter(state="State 2", variable="pet")["share"].to_list() == [0, 1, 0]
    effects = {entry.variable: entry.effect for entry in run.result.states.separation}
    f = stats.f_oneway(*(FRAME["x1"].filter(states == label) for label in run.result.states.labels)).statistic
    assert (effects["x1"], effects["pet"]) == pytest.approx((2 * f / (2 * f + 197), 1))
