"""Every action that a problem offers gets past it, applied as any frontend would."""

import io
import re
import zipfile

import numpy as np
import polars as pl
import pytest

from tests.service.samples import blobs

KMEANS = {"method": "kmeans", "k": 3}
PEOPLE = blobs().with_columns(
    colour=pl.Series(["red", "green", "blue"] * 30),
    weight=pl.Series([0.5, 1.5] * 45),
    x3=pl.when(pl.col("id") != "p4").then("x3"),
)
ONE_OUTLIER = pl.DataFrame({"x": [*np.linspace(0, 1, 59), 500.5], "y": [*np.sin(np.arange(59)), 900.5]})
LIKERT = pl.DataFrame(np.random.default_rng(0).integers(1, 6, (80, 3)), schema=["q1", "q2", "q3"])
MOODS = pl.DataFrame(
    [(f"p{p}", week, "ABC"[(p * week + p // 4) % 3]) for p in range(12) for week in (1, 2, 3, 4)],
    schema=["id", "week", "mood"],
    orient="row",
)
SEQUENCES = {"kind": "trajectories", "trajectories": {"k": 2}}
CASES = {
    "words for a method of numbers": (PEOPLE, {"data": {"variables": ["x1", "colour"]}, "states": KMEANS}),
    "no numbers at all": (
        PEOPLE.select("colour", shade=pl.Series(list("xyzzy") * 18)),
        {"states": KMEANS},
    ),
    "gaps that are forbidden": (PEOPLE, {"data": {"missing": "error"}, "states": KMEANS}),
    "gaps that cannot be used": (PEOPLE, {"data": {"missing": "available"}, "states": KMEANS}),
    "a filter that leaves nobody": (PEOPLE, {"data": {"where": {"colour": "mauve"}}, "states": KMEANS}),
    "a weight of words": (PEOPLE, {"data": {"weight": "colour"}, "states": KMEANS}),
    "a cluster of one": (ONE_OUTLIER, {"states": {"method": "kmeans", "k": [2, 3]}}),
    "a code for no answer": (
        pl.concat([LIKERT, LIKERT.head(2).with_columns(q1=pl.lit(99, pl.Int64))]),
        {"states": KMEANS},
    ),
    "an option out of range": (PEOPLE, {"states": {"method": "kmeans", "k": 3, "starts": 0}}),
    "times of their own": (
        MOODS.with_columns(week=pl.int_range(48)),
        SEQUENCES | {"data": {"state": "mood"}},
    ),
    "a skipped week": (
        MOODS.remove(id="p1", week=2),
        SEQUENCES | {"data": {"state": "mood", "gaps": "error"}},
    ),
    "weights that cannot be used": (PEOPLE, {"data": {"weight": "weight"}, "states": {"method": "hdbscan"}}),
    "a criterion that cannot be used": (PEOPLE, {"states": KMEANS | {"criterion": "bic"}}),
    "more clusters than rows": (blobs(9), {"states": {"method": "kmeans", "k": 12}}),
    "a misspelt option": (PEOPLE, {"states": KMEANS, "data": {"varables": ["x1"]}}),
}


def merged(document, patch):
    """RFC 7396."""
    if not isinstance(patch, dict):
        return patch
    document = document if isinstance(document, dict) else {}
    changes = {name: merged(document.get(name), part) for name, part in patch.items()}
    return {name: part for name, part in (document | changes).items() if part is not None}


def problem_of(api, spec):
    answer = api.post("/v1/jobs", json=spec)
    return api.wait(answer.json())["error"] if answer.is_success else answer.json()


@pytest.mark.parametrize("name", CASES)
def test_each_action_mends_the_job(api, name):
    frame, options = CASES[name]

    def new_spec():
        return {"kind": "states", "evidence": "none", "dataset_id": api.upload(frame)["id"], **options}

    mend = problem_of(api, new_spec())["mend"]
    assert mend["actions"]
    for action in mend["actions"]:
        assert not re.search(r"PATCH|`|\w_\w|data\.\w", mend["cause"] + " " + action["label"])
        spec = new_spec()
        if action["target"] == "dataset":
            api.patch(f"/v1/datasets/{spec['dataset_id']}", json=action["patch"]).raise_for_status()
        else:
            spec = merged(spec, action["patch"])
        assert problem_of(api, spec) is None, action


def test_each_action_mends_the_upload(api):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for name in ("spring.csv", "autumn.csv"):
            files.writestr(name, "a,b\n1,2\n")
    for content, query, n_actions in (
        (archive.getvalue(), {}, 2),
        (b"a,b\n1,2\n", {"separator": "comma"}, 1),
    ):
        problem = api.post("/v1/datasets", params=query, content=content).json()
        assert len(problem["mend"]["actions"]) == n_actions and "[" not in problem["detail"]
        for action in problem["mend"]["actions"]:
            assert action["target"] == "upload"
            assert api.post("/v1/datasets", params=merged(query, action["patch"]), content=content).is_success
