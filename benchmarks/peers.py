"""Install the peers apart from the product, and run them in their own processes. Some are GPL."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import venv
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

HOME = Path(os.environ.get("CLUSTERWISE_PEERS", Path(__file__).parent / ".peers"))
# Some packages are built only for an older R, so they have an environment of their own.
R_ENVIRONMENTS = {
    "r": ["r-base=4.5", "r-mclust", "r-cluster", "r-stringdist", "r-traminer", "r-fpc", "r-jsonlite"],
    "polca": ["r-base=4.3", "r-polca", "r-jsonlite"],
    "courses": ["r-base=4.4", "r-depmixs4", "r-flexmix", "r-jsonlite"],
}
PYTHON_PACKAGES = ["scikit-learn", "pandas", "kmedoids", "fastcluster", "stepmix", "sequenzo", "hmmlearn"]

# Both preludes define timed(): the least time of some repeats, with fewer repeats of what is slow.
R_PRELUDE = """
timed <- function(work, repeats = 3, budget = 4) {
  times <- c()
  while (length(times) < repeats && sum(times) < budget) {
    began <- Sys.time(); value <- work(); times <- c(times, as.numeric(Sys.time() - began, units = "secs"))
  }
  list(seconds = min(times), value = value)
}
answer <- function(...) jsonlite::write_json(list(...), "answer.json", auto_unbox = TRUE, digits = NA, na = "null")
"""
PYTHON_PRELUDE = """
import json, time, warnings
import numpy as np, pandas as pd
warnings.simplefilter("ignore")
def timed(work, repeats=3, budget=4):
    times = []
    while len(times) < repeats and sum(times) < budget:
        began = time.perf_counter(); value = work(); times.append(time.perf_counter() - began)
    return min(times), value
def answer(**figures):
    with open("answer.json", "w") as file:
        json.dump(figures, file, default=lambda array: array.tolist())
"""


@cache
def rscript_of(environment: str) -> Path:
    rscript = HOME / environment / "bin" / "Rscript"
    if not rscript.exists():
        if not shutil.which("micromamba"):
            sys.exit("The R peers are installed with micromamba, which is not on the PATH.")
        create = ["micromamba", "create", "-y", "-q", "-p", str(HOME / environment), "-c", "conda-forge"]
        subprocess.run([*create, *R_ENVIRONMENTS[environment]], check=True)
    return rscript


@cache
def _python() -> Path:
    python, done = HOME / "python" / "bin" / "python", HOME / "python" / "installed"
    if not done.exists():
        venv.create(HOME / "python", with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PYTHON_PACKAGES], check=True)
        done.touch()
    return python


def _run(interpreter: Path, script: str, folder: Path) -> dict[str, Any]:
    (folder / "script").write_text(script)
    finished = subprocess.run([interpreter, "script"], cwd=folder, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"The peer failed:\n{finished.stderr[-3000:]}")
    return json.loads((folder / "answer.json").read_text())


def run_r(script: str, environment: str = "r", **inputs: Any) -> dict[str, Any]:
    """Each input becomes an R variable: a frame as a data.frame, a 2-D array as a matrix, the rest by JSON.

    The script times with `timed(function() ...)`, which gives `$seconds` and `$value`, and ends with `answer(a = 1)`.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, lines = Path(name), [R_PRELUDE]
        for key, value in inputs.items():
            if isinstance(value, pl.DataFrame):
                value.write_csv(folder / key)
                lines.append(f'{key} <- read.csv("{key}", na.strings = "")')
            elif isinstance(value, np.ndarray) and value.ndim == 2:
                value.astype(np.float64).T.tofile(folder / key)
                lines.append(f'{key} <- matrix(readBin("{key}", "double", {value.size}), {len(value)})')
            else:
                (folder / key).write_text(json.dumps(value, default=np.ndarray.tolist))
                lines.append(f'{key} <- jsonlite::read_json("{key}", simplifyVector = TRUE)')
        return _run(rscript_of(environment), "\n".join([*lines, script]), folder)


def run_python(script: str, **inputs: Any) -> dict[str, Any]:
    """Each input becomes a variable: a frame as a pandas frame, an array as it is, the rest by JSON.

    The script times with `seconds, value = timed(lambda: ...)` and ends with `answer(a=1)`. It has np and pd.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, lines = Path(name), [PYTHON_PRELUDE]
        for key, value in inputs.items():
            if isinstance(value, pl.DataFrame):
                value.write_csv(folder / key)
                lines.append(f'{key} = pd.read_csv("{key}")')
            elif isinstance(value, np.ndarray):
                np.save(folder / key, value)
                lines.append(f'{key} = np.load("{key}.npy")')
            else:
                lines.append(f"{key} = json.loads({json.dumps(value)!r})")
        return _run(_python(), "\n".join([*lines, script]), folder)
