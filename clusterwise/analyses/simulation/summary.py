"""What a simulation's runs add up to."""

from collections.abc import Callable

import polars as pl

from clusterwise.analyses.simulation.result import SimulatedSize, Simulation
from clusterwise.analyses.simulation.runs import SimulatedRun
from clusterwise.core.evidence.replicates import mean_estimate, rate_estimate, shares_of
from clusterwise.core.evidence_results import Estimate

ENOUGH = 0.8
_MEASURES = ("k_recovered", "adjusted_rand", "separated", "false_alarm", "criterion_false_alarm")


def summarize(runs: list[SimulatedRun], k: int, chooses_k: bool) -> Simulation:
    sizes = [_at_size([run for run in runs if run.n == n], k) for n in sorted({run.n for run in runs})]
    simulation = Simulation(
        summary="",
        k=k,
        replicates=len(runs) // (2 * len(sizes)),
        sizes=sizes,
        n_for_k=_enough_from(sizes, lambda size: size.k_recovered) if chooses_k else None,
        n_for_verdict=_enough_from(sizes, lambda size: size.separated),
    )
    simulation.summary = " ".join(_sentences(simulation, chooses_k))
    return simulation


def simulation_tables(simulation: Simulation, runs: list[SimulatedRun]) -> dict[str, pl.DataFrame]:
    figures = [
        (size.n, measure, estimate.value, estimate.error)
        for size in simulation.sizes
        for measure in _MEASURES
        if (estimate := getattr(size, measure))
    ]
    types = [pl.Int64, pl.Int64, pl.Boolean, pl.Int64, pl.Float64, pl.String, pl.Boolean, pl.String]
    return {
        "simulation": pl.DataFrame(
            figures,
            {"n": pl.Int64, "measure": pl.String, "value": pl.Float64, "error": pl.Float64},
            orient="row",
        ),
        "replicates": pl.DataFrame(
            [run.model_dump() for run in runs], dict(zip(SimulatedRun.model_fields, types, strict=True))
        ),
    }


def _at_size(runs: list[SimulatedRun], k: int) -> SimulatedSize:
    real, null = [run for run in runs if run.clusters], [run for run in runs if not run.clusters]
    was_tested = any(run.verdict != "not_tested" for run in runs)
    was_weighed = any(run.prefers_several is not None for run in runs)
    return SimulatedSize(
        n=runs[0].n,
        k_recovered=rate_estimate([run.k == k for run in real]),
        adjusted_rand=mean_estimate([run.adjusted_rand or 0.0 for run in real]),
        separated=rate_estimate([run.verdict == "separated" for run in real]) if was_tested else None,
        false_alarm=rate_estimate([run.verdict == "separated" for run in null]) if was_tested else None,
        criterion_false_alarm=rate_estimate([bool(run.prefers_several) for run in null])
        if was_weighed
        else None,
        k_shares=shares_of([run.k for run in real if run.k], len(real)),
        null_k_shares=shares_of([run.k for run in null if run.k], len(null)),
        failed=sum(run.error is not None for run in real),
        null_failed=sum(run.error is not None for run in null),
    )


def _enough_from(sizes: list[SimulatedSize], rate: Callable[[SimulatedSize], Estimate | None]) -> int | None:
    """BIC can do worse with more rows, so every larger size must pass too."""
    enough = None
    for size in reversed(sizes):
        if not (estimate := rate(size)) or (estimate.value or 0) < ENOUGH:
            break
        enough = size.n
    return enough


def _percent(estimate: Estimate) -> str:
    return f"{estimate.value:.0%} (±{100 * (estimate.error or 0):.0f})"


def _sentences(simulation: Simulation, chooses_k: bool) -> list[str]:
    size, k = simulation.sizes[-1], simulation.k
    found = f"found that number in {_percent(size.k_recovered)} of {simulation.replicates} runs"
    sentences = [
        f"With {size.n:,} respondents and {k} true clusters, the pipeline "
        f"{found if chooses_k else 'was told how many to find'}. Its clusters agreed with the true ones at "
        f"{size.adjusted_rand.value:.2f} (adjusted Rand index: 1 is perfect, 0 is chance)."
    ]
    if size.separated and size.false_alarm:
        sentences.append(
            f"The verdict was 'separated', which shows at least two groups, for "
            f"{_percent(size.separated)} of those data sets, and falsely for {_percent(size.false_alarm)} of "
            "matching ones with no clusters."
        )
    if size.criterion_false_alarm:
        sentences.append(
            f"The method alone preferred several clusters to one in {_percent(size.criterion_false_alarm)} of "
            "the data sets with none."
        )
    elif size.null_failed < simulation.replicates:
        sentences.append(
            "The method alone cannot answer 'no clusters': it divides data that has none as well."
        )
    if size.failed or size.null_failed:
        sentences.append(
            f"{size.failed} runs with clusters, and {size.null_failed} without, had no solution."
        )
    if len(simulation.sizes) > 1:
        aims = {"recover k": simulation.n_for_k} if chooses_k else {}
        aims |= {"show a gap": simulation.n_for_verdict} if size.separated else {}
        for aim, n in aims.items():
            enough = f"{n:,} respondents are enough" if n else "none of these sizes can be relied on"
            sentences.append(f"To {aim} {ENOUGH:.0%} of the time, {enough}.")
    return sentences
