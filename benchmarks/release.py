"""Against release 0.1.0, which is unpacked from the repository's history and run beside this code"""

import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.data import frame, rows
from benchmarks.harness import Measurement, Settings, timed
from benchmarks.peers import HOME, rscript_of
from benchmarks.workflow import over_http
from tests.servers import CLUSTERWISE, Server, environment

ROOT, COMMIT, PEER = Path(__file__).parents[1], "ec0344f", "release 0.1.0"
LPA = {"kind": "states", "states": {"method": "lpa"}}
# The whole of what `clusterwise run` does has no counterpart: this reads, fits, writes the classes and draws.
IN_R = """
suppressMessages(library(mclust))
x <- read.csv(commandArgs(TRUE)[1])[strsplit(commandArgs(TRUE)[2], ",")[[1]]]
fit <- Mclust(scale(x), verbose = FALSE%s)
write.csv(cbind(x, class = fit$classification, fit$z), "classes.csv")
pdf("report.pdf"); plot(fit, "BIC"); matplot(fit$parameters$mean, type = "b"); invisible(dev.off())
"""


@cache
def _released() -> Path:
    folder = HOME / "release"
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
        with tarfile.open(fileobj=BytesIO(archive)) as files:
            files.extractall(folder, filter="data")
    subprocess.run([*CLUSTERWISE, "compile"], cwd=folder, check=True, capture_output=True)
    return folder.resolve()


def _server(code: Path, folder: Path, **settings: Any) -> Server:
    server = Server(folder, **settings)
    server.options["cwd"] = code
    server.options["env"]["PYTHONPATH"] = str(code)
    return server


@contextmanager
def _both() -> Iterator[list[Any]]:
    """A client of this code's server, and one of the release's."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = [_server(code, folder / code.name) for code in (ROOT, _released())]
        yield [stack.enter_context(stack.enter_context(server).api()) for server in servers]


def first_job(settings: Settings) -> Iterator[Measurement]:
    def wait(code: Path) -> float:
        with tempfile.TemporaryDirectory() as folder:
            server = _server(code, Path(folder), compile_ahead=True)
            server.options["env"]["NUMBA_CACHE_DIR"] = f"{folder}/kernels"
            with server, server.api() as api:
                began = time.perf_counter()
                over_http(
                    api, api.upload(frame(rows("continuous", 1000, settings.rng(1)))), {"kind": "states"}
                )
                return time.perf_counter() - began

    ours = wait(ROOT)
    yield Measurement(
        "the first upload and default job after installing",
        "1,000 × 8",
        ours,
        "HTTP",
        PEER,
        theirs := wait(_released()),
        theirs / 10,
        "the target is 10 s",
    )


def _command_seconds(*commands: tuple[list[Any], Path]) -> list[float]:
    """The least time of each, taking turns. Each runs in an empty folder, with its code on the path."""

    def once(command: list[Any], code: Path) -> float:
        with tempfile.TemporaryDirectory() as folder:
            began, env = time.perf_counter(), environment() | {"PYTHONPATH": str(code)}
            env.pop("PYTHONDONTWRITEBYTECODE", None)
            subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
            return time.perf_counter() - began

    return np.min([[once(*each) for each in commands] for _ in range(5)], axis=0).tolist()


def command_line(settings: Settings) -> Iterator[Measurement]:
    file = ROOT / "examples" / "engagement.csv"
    variables = ",".join(pl.read_csv(file).columns[2:])
    run, size = (
        [*CLUSTERWISE, "run", file, "--variables", variables, "--out", "out"],
        "examples/engagement.csv",
    )
    for work, options, in_r in (
        ("no options", [], ""),
        ("`lpa`", ["--method", "lpa"], ', G = 1:6, modelNames = "EEI"'),
    ):
        ours, theirs, r = _command_seconds(
            ([*run, *options], ROOT),
            ([*run, *options], _released()),
            ([rscript_of("r"), "-e", (IN_R % in_r).strip().replace("\n", "; "), file, variables], ROOT),
        )
        row = partial(Measurement, f"`clusterwise run` with its report, {work}", size, ours, "command line")
        yield row(PEER, theirs, 2)
        yield row("a new R process: Mclust and two plots", r, 1, "R has no evidence, errors or profile")


def _in_turn(apis: list[Any], work: Callable[[Any], Callable[[], dict]]) -> tuple[list[float], list[dict]]:
    found = [timed(work(api), repeats=7, budget=3) for api in apis]
    return [seconds for seconds, _ in found], [result for _, result in found]


def simulations(apis: list[Any], settings: Settings) -> Iterator[Measurement]:
    for d in settings.sizes(10, 30):
        table = frame(rows("Likert", 500, settings.rng(2, d), d))

        def work(api: Any, table: pl.DataFrame = table) -> Callable[[], dict]:
            job, _ = over_http(api, api.upload(table), LPA | {"evidence": "none"})
            return lambda: api.result(api.run({"kind": "simulation", "job_id": job["id"]}))["simulation"][
                "sizes"
            ][0]

        (ours, theirs), found = _in_turn(apis, work)
        rates = [[each[name]["value"] for each in found] for name in ("k_recovered", "adjusted_rand")]
        yield Measurement(
            "a simulation like an `lpa` fit, 100 replicates",
            f"500 × {d}, Likert",
            ours,
            "HTTP",
            PEER,
            theirs,
            4,
            "k recovered in {:.0%} against {:.0%}; adjusted Rand {:.2f} against {:.2f}".format(
                *rates[0], *rates[1]
            ),
            as_good=rates[1][0] > rates[1][1] - 0.02,
        )


def large_jobs(apis: list[Any], settings: Settings) -> Iterator[Measurement]:
    n = 2000 if settings.smoke else 20_000
    jobs = [
        ("`VVV` with evidence", "continuous", n, 30, {"states": {"method": "lpa", "model": "VVV"}}, 4),
        ("`lpa` with `thorough` evidence", "continuous", n, 30, {"evidence": "thorough"}, 4),
        ("`lpa` with evidence", "continuous", 1000, 8, {}, None),
    ]
    if settings.large:
        jobs += [
            ("`lca` with evidence", "Likert", 1_000_000, 10, {"states": {"method": "lca"}}, None),
            ("`lpa` with evidence", "incomplete", 1_000_000, 10, {}, None),
        ]
    for name, kind, size, d, options, target in jobs:
        content = frame(rows(kind, size, settings.rng(3, size), d)).write_csv()

        def work(api: Any, content: str = content, spec: dict = LPA | options) -> Callable[[], dict]:
            dataset = api.upload(content)
            return lambda: over_http(api, dataset, spec)[1]["states"]

        (ours, theirs), (new, old) = _in_turn(apis, work)
        gain = old["fit"]["bic"] - new["fit"]["bic"]
        yield Measurement(
            name,
            f"{size:,} × {d}, {kind}",
            ours,
            "HTTP",
            PEER,
            theirs,
            target,
            f"k = {new['k']} against {old['k']}, BIC {0 - round(gain, 1):+.1f}; the release has no standard errors",
            as_good=gain > -0.1,
        )


def run(settings: Settings) -> Iterator[Measurement]:
    yield from command_line(settings)
    with _both() as apis:
        yield from simulations(apis, settings)
        yield from large_jobs(apis, settings)
    if not settings.smoke:
        yield from first_job(settings)
