import io

import polars as pl
import pytest

from clusterwise.analyses import parse_spec
from clusterwise.analyses.base import Inputs, Limits
from clusterwise.intake import table_from_frame


@pytest.fixture
def as_table():
    def read(source):
        frame = pl.read_csv(io.StringIO(source), infer_schema=False) if isinstance(source, str) else source
        return table_from_frame(frame)

    return read


@pytest.fixture
def submit(as_table):
    """Resolves a trajectories job on CSV text or a frame, as the gateway would, and gives what runs it."""

    def resolve(source, data, states=None, **options):
        spec = {"kind": "trajectories", "dataset_id": "d", "evidence": "none", "data": data, "states": states}
        inputs = Inputs(as_table(source))
        resolved = parse_spec(spec | {"trajectories": {"k": 2} | options}).resolve(inputs, Limits())
        return lambda: resolved.run(inputs)

    return resolve


@pytest.fixture
def fit(submit):
    return lambda *arguments, **options: submit(*arguments, **options)()


@pytest.fixture
def wide():
    """Words such as "AB.B", with a dot for an empty cell, as a frame and the `data` that reads it."""

    def lay_out(words, **data):
        width = max(map(len, words))
        columns = {
            f"t{t + 1}": [word.ljust(width, ".")[t].strip(".") or None for word in words]
            for t in range(width)
        }
        frame = pl.DataFrame({"id": [f"p{n + 1}" for n in range(len(words))], **columns})
        return frame.cast(pl.String), {"sequence_columns": list(columns), **data}

    return lay_out
