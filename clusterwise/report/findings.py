"""What a job found, in a few sentences. The report and the command line both open with these."""

from dataclasses import dataclass, field

from clusterwise.analyses.analysis import Result
from clusterwise.core.fitting.results import Candidate, Solution
from clusterwise.core.prepare.rows import counted
from clusterwise.report.names import candidate_name, index_name
from clusterwise.types import Stage


@dataclass(frozen=True)
class Finding:
    title: str
    headline: str | None = None
    """How far to trust it."""
    verdict: str | None = None
    paragraphs: list[str] = field(default_factory=list)
    stage: Stage | None = None


def solutions(result: Result) -> dict[Stage, Solution]:
    stages: dict[Stage, Solution | None] = {"states": result.states, "trajectories": result.trajectories}
    return {stage: solution for stage, solution in stages.items() if solution}


def findings(result: Result) -> list[Finding]:
    found = [_clusters(result, stage, solution) for stage, solution in solutions(result).items()]
    if selection := result.selection:
        best = [candidate for candidate in selection.candidates if candidate.recommended]
        advice = (
            "Each is the best of its own method and distance. Fit one to learn whether its clusters are real."
        )
        found.append(
            Finding(
                f"{counted(len(selection.candidates), 'candidate')} compared, {len(best)} recommended",
                paragraphs=[_recommended(c, selection.criteria[c.id]) for c in best] + [advice] * bool(best),
            )
        )
    if simulation := result.simulation:
        title = f"Recovering {counted(simulation.k, 'cluster')} in simulated data"
        found.append(Finding(title, paragraphs=[simulation.summary]))
    for name, outcome in (result.outcomes or {}).items():
        parts = (outcome, outcome.by, outcome.worth_it)
        found.append(Finding(f"{name} by cluster", paragraphs=[part.summary for part in parts if part]))
    if result.covariates:
        found.append(Finding("What predicts membership", paragraphs=[result.covariates.summary]))
    return found


def _clusters(result: Result, stage: Stage, solution: Solution) -> Finding:
    if stage == "states":
        title = f"{counted(solution.k, 'state')} in {result.n_used or 0:,} rows"
    else:
        noun = "trajectory" if solution.k == 1 else "trajectories"
        title = f"{solution.k} {noun} among {sum(solution.sizes):,} people"
    if not (evidence := solution.evidence):
        return Finding(title, stage=stage)
    paragraphs = [evidence.summary, evidence.good_for]
    return Finding(title, evidence.headline, evidence.verdict, paragraphs, stage)


def _recommended(candidate: Candidate, criterion: str) -> str:
    return f"{candidate_name(candidate)}: k = {candidate.k}, by {index_name(criterion)} ({candidate.id})."
