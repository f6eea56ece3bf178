"""The methods paragraph: what was done, in the words of a paper."""

from typing import Any

from clusterwise.core.evidence.wording import p_text
from clusterwise.core.evidence_results import Evidence
from clusterwise.core.fitting.clustering import one_is_best
from clusterwise.core.fitting.results import Solution
from clusterwise.core.methods.base import Method
from clusterwise.core.methods.catalogue import DISTANCES, parse_method
from clusterwise.core.methods.families import OnSequences
from clusterwise.core.panel.cohort import people
from clusterwise.core.prepare.exclusions import counted
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.report.names import figure, index_name, listed
from clusterwise.report.subject import Document, Subject
from clusterwise.table.cells import spelled
from clusterwise.types import Stage

MAX_NAMED = 12
_SCALING = {
    "global": "Variables were standardized to mean 0 and SD 1.",
    "range": "Variables were rescaled to run from 0 to 1.",
    "person": "Each row was standardized on its own answers.",
    "none": "Variables were not standardized.",
}
_MISSING = {
    "available": "Every observed value was used, with no imputation.",
    "drop": "Rows with missing values were left out.",
    "median": "Missing values were replaced by the median.",
    "error": "No values were missing.",
}
_GAPS = {
    "state": "treated as a state of their own",
    "carry": "filled with the state before",
    "close": "closed up",
}
_CONDITIONS = {"min": "at least", "max": "at most", "in": "equal to", "not_in": "other than"}
_VERDICTS = {
    "separated": "found a gap between groups",
    "no_gap": "found structure but no gap between groups, so the clusters are best read as segments of a continuum",
    "no_evidence": "found no evidence of clusters, so the partition is descriptive",
}


def stage_sentences(subject: Subject) -> list[str]:
    parts = []
    if subject.result.variables:
        parts += data_sentences(subject)
    if subject.result.states:
        parts += _clustering(subject, "states")
    if subject.result.trajectories:
        parts += [*_people(subject), *_clustering(subject, "trajectories")]
    return parts


def data_sentences(subject: Subject) -> list[str]:
    result, data = subject.result, subject.spec["data"]
    named = f" ({listed(result.variables)})" if len(result.variables) <= MAX_NAMED else ""
    of_all = f" of {result.n_rows:,}" if result.n_used != result.n_rows else ""
    scaling = data["standardize"]
    within = data["time"] if scaling == "time" else scaling["by"] if isinstance(scaling, dict) else None
    has_numbers = not result.states or any(v.measure == "eta_squared" for v in result.states.separation)
    return [
        f"We analysed {result.n_used:,}{of_all} rows on {counted(len(result.variables), 'variable')}{named}.",
        *_recoding(data),
        (f"Variables were standardized within {within}." if within else _SCALING.get(scaling, ""))
        * has_numbers,
        _MISSING.get(data["missing"], ""),
        weight_sentence(data),
    ]


def _recoding(data: Document) -> list[str]:
    sentences = [f"{listed(list(data['reverse']))} had been reverse-coded."] if data["reverse"] else []
    sentences += [
        f"{name} was the mean of {listed(items)}, where at least half were answered."
        for name, items in data["scales"].items()
    ]
    return sentences + [
        f"{name} came from {listed(columns)}, one for each time."
        for name, columns in data.get("repeated", {}).items()
    ]


def weight_sentence(data: Document) -> str:
    """Who counts, and how much."""
    kept = [_condition(name, wanted, name == data["id"]) for name, wanted in data["where"].items()]
    sentences = [f"Only rows with {listed(kept)} were used."] if kept else []
    if data.get("frequency"):
        sentences.append(f"Each row stood for as many cases as {data['frequency']} gives.")
    weighted = f"weighted by the variable {data['weight']}" if data["weight"] else "not weighted"
    return " ".join([*sentences, f"Cases were {weighted}."])


def _condition(name: str, wanted: Any, is_id: bool) -> str:
    if is_id:
        return f"a selected {name}"
    parts = wanted if isinstance(wanted, dict) else {"in": wanted}
    words = [
        f"{_CONDITIONS[part]} {' or '.join(map(spelled, value if isinstance(value, list) else [value]))}"
        for part, value in parts.items()
        if value is not None
    ]
    return f"{name} {' and '.join(words) or 'given'}"


def _people(subject: Subject) -> list[str]:
    found, data = subject.result.trajectories, subject.spec["data"]
    assert found
    n, times = sum(found.sizes), counted(len(found.times), "time point")
    if found.states:
        sentences = [
            f"The states of {n:,} people made sequences of up to {times} ({found.n_distinct:,} distinct)."
        ]
    else:
        sentences = [f"The rows came from {n:,} people, each seen at up to {times}."]
    if found.channels:
        sentences.append(
            f"Each state combined the channels {listed([channel.name for channel in found.channels])}."
        )
    if found.states and (found.gap_state or data["gaps"] in ("carry", "close")):
        as_missing = data["gaps"] == "state" and found.distance is None
        sentences.append(
            f"Gaps inside a sequence were {'treated as missing' if as_missing else _GAPS[data['gaps']]}."
        )
    if found.n_dropped_out:
        sentences.append(
            f"The sequences of {people(found.n_dropped_out)} ({found.n_dropped_out / n:.0%}) ended early, and were "
            "used as far as they went."
        )
    reasons = subject.table("subjects")["excluded"].drop_nulls().value_counts().sort("excluded")
    if reasons.height:
        sentences.append(
            f"We left out {listed([f'{people(count)} ({why})' for why, count in reasons.iter_rows()])}."
        )
    return sentences if subject.result.variables else [*sentences, weight_sentence(data)]


def _distance_sentences(subject: Subject, stage: Stage) -> list[str]:
    model = subject.analysis.models.get(stage)
    if not isinstance(model, TrajectoryModel) or subject.solution(stage).distance is None:
        return []
    sentences = []
    if model.layout.channels and model.distance.adds_channels:
        sentences.append("The channels' costs were added up.")
    if model.distance.normalize:
        sentences.append("Each distance was divided by the length of the longer sequence.")
    return sentences


def method_phrase(method: Method, solution: Solution | None = None) -> str:
    distance = solution.distance if solution else method.distance_name
    on = f" on {DISTANCES[method.stage][distance].title} distances" if distance else ""
    if isinstance(method, OnSequences):
        method = method.model_copy(update={"dissimilarity": distance})
    details = [f"{name} = {value:g}" for name, value in (solution.settings if solution else {}).items()]
    details += method.details()
    if solution and solution.fit.sample_size:
        details.append(f"searched on samples of {solution.fit.sample_size:,}")
    return f"{method.title}{on}" + (f" ({', '.join(details)})" if details else "")


def _clustering(subject: Subject, stage: Stage) -> list[str]:
    solution = subject.solution(stage)
    method = parse_method(stage, subject.spec[stage])
    ks = sorted({candidate.k or 0 for candidate in solution.candidates})
    if solution.criterion:
        tried = f"{ks[0]} to {ks[-1]}" if ks == list(range(ks[0], ks[-1] + 1)) else listed([*map(str, ks)])
        floor = method.min_share
        choice = (
            f"Solutions with {tried} clusters were compared by {index_name(solution.criterion)}"
            + (f", requiring each cluster to hold at least {100 * floor:g}% of the cases" if floor else "")
            + f", and the one with {solution.k} was retained"
            + (
                ", although a single cluster had the lowest BIC"
                if solution.k > 1 and one_is_best(solution.candidates)
                else ""
            )
        )
    elif method.finds_k:
        choice = (
            f"It found {counted(solution.k, 'cluster')} and left {counted(solution.n_noise, 'row')} as noise"
        )
    else:
        choice = f"The number of clusters was fixed at {solution.k}"
    things = "Rows were grouped into states" if stage == "states" else "People were grouped into trajectories"
    return [
        f"{things} by {method_phrase(method, solution)}.",
        method.procedure,
        *_distance_sentences(subject, stage),
        f"{choice}{_fit(solution)}.",
        solution.rationale or "",
        *_evidence(solution.evidence, stage),
    ]


def _fit(solution: Solution) -> str:
    fit = solution.fit
    silhouette = "mean silhouette" if fit.silhouette_error is None else "mean silhouette, from a sample,"
    figures = (("BIC", fit.bic, 1), ("entropy", fit.entropy, 2), (silhouette, fit.silhouette, 2))
    shown = [f"{name} = {figure(value, places)}" for name, value, places in figures if value is not None]
    return f" ({'; '.join(shown)})" if shown else ""


def _evidence(evidence: Evidence | None, stage: Stage) -> list[str]:
    if evidence is None:
        return []
    parts = []
    if (test := evidence.test) and evidence.verdict in _VERDICTS:
        tested = "rows" if stage == "states" else "people's means in up to four periods"
        verdict = "separated" if evidence.chain else evidence.verdict
        parts.append(
            f"A comparison of {test.n_tested:,} {tested} with {test.twins} simulated cluster-free data sets that have "
            f"the same correlations {_VERDICTS[verdict]} (structure {p_text(test.p)}; gap {p_text(test.p_gap)})."
        )
    if chain := evidence.chain:
        outcome = (
            "did not explain it" if evidence.verdict == "separated" else "explained it, so we claim no types"
        )
        parts.append(
            f"Persistence, as simulated in {chain.chains} sets from one Markov chain with misclassified states, "
            f"{outcome} ({p_text(chain.p)})."
        )
    if evidence.verdict == "separated" and evidence.confirmed:
        parts.append(
            f"Repeating the test for a gap on each pair of neighbouring clusters, and joining those with no gap "
            f"between them, confirmed {evidence.groups} groups."
        )
    if markov := evidence.markov:
        parts.append(
            f"The sequences grouped {'more' if markov.beyond_markov else 'no more'} clearly than {markov.chains} "
            f"sets simulated from a first-order Markov chain ({p_text(markov.p)})."
        )
    if (stability := evidence.stability) and (overlaps := [j for j in stability.jaccard if j is not None]):
        parts.append(
            f"Over {stability.resamples} resamples, the clusters' mean Jaccard overlaps ranged from "
            f"{min(overlaps):.2f} to {max(overlaps):.2f}."
        )
    if ratios := evidence.likelihood_ratio:
        tests = [f"{t.k} against {t.k - 1} classes, {p_text(t.p)}" for t in ratios.tests]
        parts.append(f"Bootstrap likelihood-ratio tests gave: {'; '.join(tests)}.")
    return parts
