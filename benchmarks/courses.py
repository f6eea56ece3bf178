"""Hidden Markov models, mixtures of chains and growth mixtures"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import polars as pl

import clusterwise
from benchmarks.harness import Measurement, Settings, peak_memory, serving, timed
from benchmarks.panels import hidden_states, two_chains, two_lines
from benchmarks.peers import run_python, run_r

SAME_LIKELIHOOD = 0.05
MEASURES = ["x1", "x2", "x3", "x4"]

DEPMIX = """
suppressMessages(library(depmixS4))
model <- depmix(lapply(measures, function(name) as.formula(paste(name, "~ 1"))), data = x, nstates = 3,
                family = rep(list(gaussian()), length(measures)), ntimes = as.vector(table(x$id)))
set.seed(1)
run <- timed(function() max(replicate(starts, { capture.output(found <- fit(model, verbose = FALSE)); logLik(found) })))
answer(seconds = run$seconds, log_likelihood = run$value)
"""
HMMLEARN = """
from hmmlearn.hmm import CategoricalHMM
codes, lengths = pd.factorize(x["answer"])[0][:, None], x.groupby("id").size().to_numpy()
def best():
    models = (CategoricalHMM(3, n_iter=1000, random_state=seed, implementation="scaling") for seed in range(starts))
    return max(model.fit(codes, lengths).score(codes, lengths) for model in models)
seconds, log_likelihood = timed(best)
answer(seconds=seconds, log_likelihood=log_likelihood)
"""
FLEXMIX = """
suppressMessages(library(flexmix))
set.seed(1)
run <- timed(function() stepFlexmix(score ~ 0 | id, data = x, k = 3, nrep = starts, verbose = FALSE,
  model = FLXMRglmfix(~ time + I(time^2), varFix = TRUE), control = list(minprior = 0)))
answer(seconds = run$seconds, log_likelihood = as.numeric(logLik(run$value)))
"""


def beside(
    peer: str, theirs: dict[str, Any], target: float, work: str, rows: pl.DataFrame, spec: dict
) -> Measurement:
    """Ours is the whole job without evidence, estimates and standard errors included."""
    seconds, found = timed(partial(clusterwise.analyze, rows, spec | {"evidence": "none"}))
    gain = found.result.solutions[spec["kind"]].fit.log_likelihood - theirs["log_likelihood"]
    return Measurement(
        work,
        f"{rows['id'].n_unique():,} people × {rows['time'].n_unique()}",
        seconds,
        peer=peer,
        peer_seconds=theirs["seconds"],
        target=target,
        quality=f"log-likelihood {gain:+.2f}",
        as_good=gain > -SAME_LIKELIHOOD,
    )


def against_peers(settings: Settings, n: int) -> Iterator[Measurement]:
    rows, hmm = hidden_states(settings.rng(n), n, 12), {"method": "hmm", "k": 3}
    data = {"variables": MEASURES, "standardize": "none"}
    theirs = run_r(DEPMIX, environment="courses", x=rows, measures=MEASURES, starts=10)
    spec = {"kind": "states", "data": data, "states": hmm | {"model": "VVI", "starts": 10}}
    yield beside("depmixS4", theirs, 50, "`hmm`, 4 measures, 10 starts", rows, spec)

    spec = {"kind": "states", "data": {"variables": ["answer"]}, "states": hmm | {"starts": 5}}
    yield beside(
        "hmmlearn", run_python(HMMLEARN, x=rows, starts=5), 20, "`hmm`, one item, 5 starts", rows, spec
    )

    rows, growth = (
        two_lines(settings.rng(n), n, 8),
        {"method": "growth", "k": 3, "degree": 2, "random": "none"},
    )
    data = {"variables": ["score"], "standardize": "none"}
    spec = {"kind": "trajectories", "data": data, "trajectories": growth | {"starts": 10}}
    theirs = run_r(FLEXMIX, environment="courses", x=rows, starts=10)
    yield beside("flexmix", theirs, 30, "`growth`, no random effects, 10 starts", rows, spec)


def default_jobs(settings: Settings, n: int) -> Iterator[Measurement]:
    rng = settings.rng(n)
    jobs = {
        "hmm": (hidden_states(rng, n, 12), "states", {"variables": MEASURES}),
        "markov": (two_chains(rng, n, 12), "trajectories", {"state": "answer"}),
        "growth": (two_lines(rng, n, 12, own_times=True), "trajectories", {"variables": ["score"]}),
    }
    with serving() as (server, api):
        for method, (rows, stage, data) in jobs.items():
            spec = {
                "kind": stage,
                "dataset_id": api.upload(rows)["id"],
                "data": data,
                stage: {"method": method},
            }
            with peak_memory(server.process.pid) as peak:
                seconds, job = timed(partial(api.run, spec), budget=0)
            k, true_k = api.result(job)[stage]["k"], rows["truth"].n_unique()
            yield Measurement(
                f"`{method}` with no options",
                f"{n:,} people × 12",
                seconds,
                "HTTP",
                quality=f"k = {k} of {true_k}",
                as_good=k == true_k and seconds < 60 and peak() < 2048,
                peak_mb=peak(),
            )


def run(settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(200, 2000):
        yield from against_peers(settings, n)
    for n in settings.sizes(1000, 10_000, large=100_000):
        yield from default_jobs(settings, n)
