"""What runs inside the compute subprocess. It never touches the database."""

import json
from collections.abc import Iterator
from typing import Any

from clusterwise.analyses import parse_spec, run_job
from clusterwise.compute import compiling
from clusterwise.compute.pool import Report
from clusterwise.core.numerics.progress import Progress
from clusterwise.store.inputs import StoredInputs
from clusterwise.store.results import PackedAnalysis
from clusterwise.store.transitions import FannedOut, PartFinished, Succeeded


def warm_up() -> Iterator[float]:
    return compiling.load_when_compiled()


def run(
    job_id: str, document: dict[str, Any], stored: StoredInputs, parts: list[str] | None, report: Report
) -> Succeeded | FannedOut:
    """The whole job, from its parts if they are given."""
    spec, inputs = parse_spec(document), stored.decode()
    if parts is None and (n_parts := spec.n_parts(inputs)):
        return FannedOut(n_parts)
    answers = None if parts is None else [json.loads(part) for part in parts]
    return Succeeded(PackedAnalysis.of(job_id, run_job(spec, inputs, Progress(report), answers)))


def run_part(document: dict[str, Any], stored: StoredInputs, index: int, report: Report) -> PartFinished:
    return PartFinished(json.dumps(parse_spec(document).run_part(stored.decode(), index, Progress(report))))
