"""Makes this folder's files with the released commit: database schema 0001 and model format 1.

They are frozen. To see how they were made, unpack commit ec0344f, and from that folder run
`python -m tests.released.make` with this file copied in. All the data is simulated.
"""

import json
import lzma
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl

from tests.servers import Postgres, Server, postgres_programs

HERE = Path(__file__).parent
SCALE = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
NUMBERS = ["a", "b", "c"]
ITEMS = ["q1", "q2", "q3", "q4"]


def survey(rng, n, first=0):
    group = rng.integers(0, 3, n)
    numbers = rng.normal(np.eye(3)[group] * 5 + 10, 1).round(2)
    items = np.clip(rng.normal(group[:, None] * 1.7 + 0.3, 0.6, (n, 4)).round(), 0, 4).astype(int)
    return pl.DataFrame(
        {
            "id": [f"R{first + row:03}" for row in range(n)],
            **dict(zip(NUMBERS, numbers.T, strict=True)),
            **{name: [SCALE[code] for code in codes] for name, codes in zip(ITEMS, items.T, strict=True)},
            "region": rng.choice(["North", "South"], n).tolist(),
            "spend": rng.normal(40 + 8 * group, 6).round(1),
            "weight": rng.uniform(0.5, 2, n).round(2),
        }
    )


def panel(rng, n, weeks=5):
    high = rng.random((n, weeks)) < np.where(np.arange(n) % 2, 0.85, 0.15)[:, None]
    return pl.DataFrame(
        {
            "id": [f"P{person:02}" for person in range(n) for _ in range(weeks)],
            "week": list(range(1, weeks + 1)) * n,
            "views": rng.normal(20 + 12 * high.ravel(), 2).round(1),
            "posts": rng.normal(5 + 6 * high.ravel(), 1).round(1),
            "mood": np.where(high.ravel(), "up", "down"),
            "grade": np.repeat(rng.normal(60 + 10 * high.mean(axis=1), 4).round(), weeks),
        }
    )


def answer(api, method, path, **options):
    return api.request(method, path, **options).raise_for_status().json()


def store_datasets(api, rng):
    people, weeks = survey(rng, 120), panel(rng, 40)
    ids = {
        "survey": api.upload(people)["id"],
        "panel": api.upload(weeks)["id"],
        "posted": answer(api, "POST", "/v1/datasets?name=posted")["id"],
        "hooked": answer(api, "POST", "/v1/datasets?name=hooked")["id"],
    }
    later = [*survey(rng, 5, 120).to_dicts(), {"id": "R003", "spend": 99.5, "b": None}]
    answer(api, "POST", f"/v1/datasets/{ids['survey']}/rows", json=later)
    answer(api, "DELETE", f"/v1/datasets/{ids['survey']}/respondents/R010")
    answer(api, "POST", f"/v1/datasets/{ids['survey']}/rows", json=survey(rng, 1, 125).to_dicts())
    for part in panel(rng, 4).iter_slices(7):
        answer(api, "POST", f"/v1/datasets/{ids['posted']}/rows", json=part.to_dicts())
    token = answer(api, "POST", f"/v1/datasets/{ids['hooked']}/hook-token")["token"]
    for number in range(3):
        hook = f"/v1/datasets/{ids['hooked']}/hooks/kobotoolbox"
        answer(api, "POST", hook, auth=("kobo", token), json={"_uuid": f"u{number}", "age": str(30 + number)})
    return ids, token


def run_jobs(api, datasets):
    def states(options, variables=NUMBERS, evidence="none", **data):
        spec = {"kind": "states", "dataset_id": datasets["survey"], "evidence": evidence}
        return spec | {"data": {"variables": variables, **data}, "states": options}

    courses = {"kind": "trajectories", "dataset_id": datasets["panel"], "evidence": "none"}
    specs = {
        "lpa": states({"method": "lpa", "k": [1, 2, 3, 4]}, evidence="standard"),
        "lca": states({"method": "lca", "k": 3}, ITEMS),
        "kmeans": states({"method": "kmeans", "k": 3}, evidence="standard", weight="weight"),
        "pam": states({"method": "pam", "k": 3, "distance": "gower"}, [*NUMBERS, "q1", "region"]),
        "ward": states({"method": "ward.D2", "k": 3}),
        "average": states({"method": "average", "k": 3}),
        "dbscan": states({"method": "dbscan"}),
        "trajectories": courses
        | {
            "evidence": "standard",
            "data": {"variables": ["views", "posts"]},
            "states": {"k": 2},
            "trajectories": {"k": 2},
        },
        "given_states": courses
        | {"data": {"state": "mood"}, "trajectories": {"method": "ward.D2", "dissimilarity": "lcs", "k": 2}},
        "by_person": courses
        | {
            "kind": "states",
            "data": {"variables": ["views", "posts"], "standardize": {"by": "id"}},
            "states": {"method": "kmeans", "k": 2},
        },
        "selection": states({"method": ["lpa", "kmeans"], "k": [2, 3]}) | {"kind": "selection"},
        "simulation": {
            "kind": "simulation",
            "n": 60,
            "replicates": 3,
            "states": {"method": "kmeans", "k": 3},
        },
    }
    jobs = {name: api.run(spec)["id"] for name, spec in specs.items()}
    asked = {"outcomes": ["spend", "q1"], "covariates": ["region"]}
    jobs["outcomes"] = api.run({"kind": "outcomes", "job_id": jobs["lpa"], **asked})["id"]
    answer(api, "PATCH", f"/v1/jobs/{jobs['kmeans']}/labels", json={"states": ["Ash", "Elm", "Oak"]})
    return jobs


def numbers_in(data):
    """Every number in a piece of JSON, to five significant digits."""
    if isinstance(data, dict | list):
        return set().union(*map(numbers_in, data.values() if isinstance(data, dict) else data))
    return {float(f"{data:.5g}")} if type(data) in (int, float) else set()


def chart_figures(spec):
    """The numbers in a Vega-Lite spec's data, wherever it holds them."""
    if isinstance(spec, list):
        return set().union(*map(chart_figures, spec))
    if not isinstance(spec, dict):
        return set()
    drawn = [
        numbers_in(part) if name in ("data", "datasets") else chart_figures(part)
        for name, part in spec.items()
    ]
    return set().union(*drawn)


def report_figures(html):
    """The numbers in a report's table cells, as printed."""
    cells = " ".join(re.sub(r"<[^>]*>", " ", cell) for cell in re.findall(r"(?s)<td\b[^>]*>(.*?)</td>", html))
    return set(re.findall(r"\d[\d,]*\.\d+", cells))


def job_answers(api, job_id):
    path = f"/v1/jobs/{job_id}"
    charts = [chart["name"] for chart in answer(api, "GET", f"{path}/charts")["charts"]]
    tables = [name for name in answer(api, "GET", f"{path}/tables")["tables"] if name != "distances"]
    return {
        "job": answer(api, "GET", path),
        "result": answer(api, "GET", f"{path}/result"),
        "tables": {name: answer(api, "GET", f"{path}/tables/{name}")["rows"] for name in tables},
        "charts": {
            name: sorted(chart_figures(answer(api, "GET", f"{path}/charts/{name}"))) for name in charts
        },
        "report": sorted(report_figures(api.get(f"{path}/report").raise_for_status().text)),
    }


def model_answers(api, model_id, rows, dataset_id):
    path = f"/v1/models/{model_id}"
    return {
        "id": model_id,
        "exported": answer(api, "GET", path),
        "rows": rows,
        "assignments": answer(api, "POST", f"{path}/assign", json={"rows": rows})["assignments"],
        "dataset_id": dataset_id,
        "scores": answer(api, "GET", f"{path}/scores/{dataset_id}?limit=30")["rows"],
    }


def all_models(api, rng, datasets, jobs, centres):
    newcomers = {"survey": survey(rng, 6, 500).to_dicts(), "panel": panel(rng, 3).to_dicts()}
    newcomers["survey"][0] |= {"a": None, "q2": None}
    models = {"centres": model_answers(api, centres, newcomers["survey"], datasets["survey"])}
    for name, job in jobs.items():
        source = "panel" if job["job"]["dataset_id"] == datasets["panel"] else "survey"
        for stage in ("states", "trajectories"):
            if model_id := (job["result"].get(stage) or {}).get("model_id"):
                models[f"{name}.{stage}"] = model_answers(api, model_id, newcomers[source], datasets[source])
    return models


def postgres_schema(folder):
    with Postgres(folder) as postgres:
        url = postgres.new_database()
        with Server(folder / "on-postgres", database_url=url):
            pass
        dump = [postgres_programs() / "pg_dump", "--schema-only", "--no-owner", "--no-privileges", url]
        lines = subprocess.run(dump, check=True, capture_output=True, text=True).stdout.splitlines()
    return "".join(
        f"{line}\n" for line in lines if line and not line.startswith(("--", "\\", "SET ", "SELECT "))
    )


def main(folder):
    rng = np.random.default_rng(1)
    with Server(folder) as server, server.api() as api:
        datasets, token = store_datasets(api, rng)
        job_ids = run_jobs(api, datasets)
        known = {"centres": [{"a": 15, "b": 10}, {"a": 10, "b": 15}], "labels": ["Left", "Right"]}
        centres = answer(api, "POST", "/v1/models", json=known)["id"]
        model_id = api.result({"id": job_ids["lpa"]})["states"]["model_id"]
        key = server.new_key(scope="publishable", dataset=datasets["survey"], model=model_id)
        # Copied before any chart is drawn, so that a later release must draw its own.
        with closing(sqlite3.connect(folder / "data" / "clusterwise.db")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "copy.db")])
        jobs = {name: job_answers(api, job_id) for name, job_id in job_ids.items()}
        answers = {
            "hook_token": token,
            "publishable_key": key,
            "datasets": {
                name: {
                    "dataset": answer(api, "GET", f"/v1/datasets/{dataset_id}"),
                    "rows": answer(api, "GET", f"/v1/datasets/{dataset_id}/rows")["rows"],
                }
                for name, dataset_id in datasets.items()
            },
            "jobs": jobs,
            "models": all_models(api, rng, datasets, jobs, centres),
        }
    (HERE / "clusterwise.db.xz").write_bytes(lzma.compress((folder / "copy.db").read_bytes()))
    (HERE / "answers.json.xz").write_bytes(lzma.compress(json.dumps(answers).encode()))
    (HERE / "postgresql.sql").write_text(postgres_schema(folder))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
