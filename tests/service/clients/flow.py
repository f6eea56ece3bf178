"""A platform's whole flow, on the client that openapi-python-client generates from /openapi.json."""

import json
import math
import sys
from typing import TypeVar

from clusterwise_client import AuthenticatedClient, Client, models
from clusterwise_client.api.charts_and_report import get_chart
from clusterwise_client.api.datasets import upload_dataset
from clusterwise_client.api.jobs import follow_job, get_job, sign_links, submit_job
from clusterwise_client.api.keys_and_workspaces import create_key
from clusterwise_client.api.models import assign_rows, point_alias
from clusterwise_client.api.results import get_result, get_table

Answer = TypeVar("Answer")
Spec = models.StatesSpec | models.SelectionSpec | models.OutcomesSpec

url, key = sys.argv[1:]
api = AuthenticatedClient(url, key, httpx_args={"trust_env": False})


def ok(kind: type[Answer], answer: object) -> Answer:
    assert isinstance(answer, kind), answer
    return answer


def run(spec: Spec, kind: type[Answer]) -> tuple[models.Job, Answer]:
    job = ok(models.Job, submit_job.sync(client=api, body=spec))
    while not job.finished_at:
        job = ok(models.Job, get_job.sync(job.id, client=api, prefer="wait=30"))
    return job, ok(kind, get_result.sync(job.id, client=api))


rows = [
    models.Row.from_dict(
        {
            "id": f"p{i}",
            "a": 6 * (i % 3) + math.sin(i),
            "b": 6 * (i % 3) + math.cos(2 * i),
            "spend": 10 * (i % 3) + math.sin(3 * i),
        }
    )
    for i in range(90)
]
dataset = ok(
    models.Dataset, upload_dataset.sync(client=api, body=models.UploadDatasetJsonBody(rows), name="Python")
)

data = models.DataOptions(variables=["a", "b"])
spec = models.StatesSpec(
    "states", dataset.id, data=data, states=models.Lpa(k=3), evidence=models.StatesSpecEvidence.NONE
)
job, fit = run(spec, models.StatesJobResult)
grid = models.StatesGrid.from_dict({"method": ["kmeans", "ward.D2"], "k": [2, 3]})
_, selection = run(
    models.SelectionSpec("selection", dataset.id, data=data, states=grid), models.SelectionJobResult
)
_, outcomes = run(models.OutcomesSpec("outcomes", job.id, outcomes=["spend"]), models.OutcomesJobResult)
table = ok(models.TablePage, get_table.sync(job.id, "observations", client=api))

token = ok(models.Links, sign_links.sync(job.id, client=api)).token
browser = Client(url, httpx_args={"trust_env": False})
stream = ok(str, follow_job.sync(job.id, client=browser, token=token))  # type: ignore[arg-type]
chart = ok(models.VegaLite, get_chart.sync(job.id, "profiles", client=api))

ok(models.Alias, point_alias.sync("py", client=api, body=models.AliasTarget(ok(str, fit.states.model_id))))
wanted = models.KeyRequest(models.KeyRequestScope.PUBLISHABLE, model_id="py")
page = AuthenticatedClient(
    url, ok(models.NewKey, create_key.sync(client=api, body=wanted)).secret, httpx_args={"trust_env": False}
)
respondents = [models.Row.from_dict({"a": 12, "b": 12})]
scored = ok(models.Assignments, assign_rows.sync("py", client=page, body=respondents))

no_clusters = models.StatesSpec("states", dataset.id, states=models.Lpa(k=0))
problem = ok(models.Problem, submit_job.sync(client=api, body=no_clusters))

found = {
    "sizes": fit.states.sizes,
    "variables": ok(models.DataOptions, ok(models.StatesSpec, job.spec).data).variables,
    "candidates": len(selection.selection.candidates),
    "compared": outcomes.outcomes.additional_keys if outcomes.outcomes else [],
    "firstId": table.rows[0]["id"],
    "status": models.Job.from_dict(json.loads(stream.split("data: ")[1])).status,
    "isVegaLite": "vega-lite" in chart.schema,
    "state": ok(models.Assignment, scored.assignments[0]).state,
    "mends": [action.target for action in ok(models.Mend, problem.mend).actions],
}
print(json.dumps(found))
