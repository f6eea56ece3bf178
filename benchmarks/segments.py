"""Short forms, tracking, reports and exports

`python -m benchmarks.segments [REPLICATES]` prints how far tracking, short forms and partial answers can be trusted.
"""

import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import clusterwise
from benchmarks.harness import Measurement, Settings, timed
from benchmarks.segment_designs import survey
from clusterwise.report.export import table_file

REGROWN = [0.45, 0.25, 0.2, 0.1]
# The method, the rows in each of the fit and the wave, the design of both, and what is different in the wave.
WAVES = {
    "No change": ("kmeans", 1000, {}, {}),
    "No change, 150 people": ("kmeans", 150, {}, {}),
    "No change, weighted": ("kmeans", 1000, {"weighted": True}, {}),
    "No change, and no real segments": ("kmeans", 400, {"apart": 0}, {}),
    "No change, `lpa`": ("lpa", 500, {}, {}),
    "No change, `ward.D2`": ("ward.D2", 500, {}, {}),
    "Sizes 45, 25, 20 and 10%": ("kmeans", 1000, {}, {"shares": REGROWN}),
    "The same, 5,000 people": ("kmeans", 5000, {}, {"shares": REGROWN}),
    "Half the items up by 0.4 SD": ("kmeans", 1000, {}, {"shift": 0.4}),
    "Half the items up by 0.8 SD": ("kmeans", 1000, {}, {"shift": 0.8}),
    "A fifth segment of 20%": ("kmeans", 1000, {}, {"stranger": 0.2}),
    "The segments dissolve": ("kmeans", 1000, {}, {"apart": 0}),
}


def segmented(rows: pl.DataFrame, method: str = "kmeans") -> clusterwise.Run:
    data = {
        "variables": [name for name in rows.columns if name != "wt"],
        "weight": "wt" if "wt" in rows else None,
    }
    states = {"method": method, "k": 4} | ({"starts": 4} if method != "ward.D2" else {})
    return clusterwise.analyze(rows, {"data": data, "states": states, "evidence": "none"})


def states_of(model, rows: pl.DataFrame) -> np.ndarray:
    return np.array([one.state for one in model.assign(rows.to_dicts())])


def short_forms(settings: Settings) -> Iterator[Measurement]:
    for n in settings.sizes(1200, 10_000):
        rows, later = survey(settings.seed, n), survey(settings.seed + 1, 5000)
        fit = segmented(rows)
        truth = states_of(fit.models["states"], later)
        seconds, short = timed(lambda fit=fit: fit.follow({"kind": "short_form", "items": 5}))
        ours = (states_of(short.models["short_form"], later) == truth).mean()

        def peer(x=rows.to_numpy(), y=fit.tables["observations"]["state"].to_numpy()):  # noqa: B008
            chooser = SequentialFeatureSelector(LinearDiscriminantAnalysis(), n_features_to_select=5)
            form = make_pipeline(chooser, LinearDiscriminantAnalysis())
            cross_val_score(form, x, y, cv=10)
            return form.fit(x, y)

        peer_seconds, form = timed(peer, repeats=1)
        theirs = form.score(later.to_numpy(), truth)
        yield Measurement(
            "Choose 5 questions, with a cross-validated accuracy",
            f"{n:,} × 20",
            seconds,
            peer="scikit-learn's stepwise discriminant analysis",
            peer_seconds=peer_seconds,
            target=10,
            quality=f"{ours:.1%} right, against {theirs:.1%}",
            as_good=ours >= theirs - 0.01,
        )


def after_a_fit(settings: Settings) -> Iterator[Measurement]:
    """The waits that follow the default job. None has a peer."""
    for n in settings.sizes(1000, 100_000):
        rng, rows = settings.rng(1), survey(settings.seed, n)
        others = {"age": rng.integers(18, 80, n), "region": rng.choice(["north", "south", "east", "west"], n)}
        fit, later = clusterwise.analyze(rows.with_columns(**others)), survey(settings.seed + 1, n)
        model, observations = fit.models["states"], fit.tables["observations"]
        works = {
            "Compare three solutions": partial(fit.follow, {"kind": "comparison"}),
            "Track a later wave": partial(clusterwise.analyze, later, model=model),
            "One chart, as PNG": partial(fit.chart, "profiles", "png"),
            "The report": fit.report,
            "The client's report": partial(fit.report, audience="client"),
            "The client's workbook": partial(fit.workbook, audience="client"),
            "The analyst's workbook, which holds every table": fit.workbook,
            **{
                f"`observations` as {format}": partial(table_file, observations, format)
                for format in ("csv", "sav", "xlsx")
            },
        }
        for name, work in works.items():
            yield Measurement(name, f"{n:,} × 20", timed(work, repeats=2, budget=2)[0])


def run(settings: Settings) -> Iterator[Measurement]:
    yield from short_forms(settings)
    yield from after_a_fit(settings)


def tracking_rates(replicates: int) -> None:
    print("| The wave | `p_shares` ≤ 0.05 | `still_fits` false | Any variable moved |\n|---|---|---|---|")
    for name, (method, n, design, change) in WAVES.items():
        alarms = []
        for seed in range(replicates // 6 if change else replicates):  # a false-alarm rate needs more
            model = segmented(survey(2 * seed, n, **design), method).models["states"]
            spec = {"weight": "wt"} if design.get("weighted") else {}
            found = clusterwise.analyze(
                survey(2 * seed + 1, n, **design | change), spec, model=model
            ).result.tracking
            alarms.append((found.p_shares <= 0.05, not found.still_fits, bool(found.moved)))
        print(f"| {name} | {' | '.join(f'{rate:.1%}' for rate in np.mean(alarms, axis=0))} |", flush=True)


def short_form_accuracy(replicates: int) -> None:
    """Every figure but the stated ones is on new people, who are asked through `assign`."""
    figures = []
    for seed in range(replicates):
        fit, later, rng = (
            segmented(survey(2 * seed, 1200)),
            survey(2 * seed + 1, 1000),
            np.random.default_rng(seed),
        )
        model, people = fit.models["states"], later.to_dicts()
        truth, short = states_of(model, later), fit.follow({"kind": "short_form", "items": 5})
        form = short.result.short_form
        own = {
            "5 questions: stated": form.accuracy,
            "5 questions: right": (states_of(short.models["short_form"], later) == truth).mean(),
        }
        for n in (1, 3, 10):
            found = model.assign([{q: row[q] for q in rng.choice(later.columns, n, False)} for row in people])
            own[f"{n} random answers: stated"] = np.mean([one.probabilities[one.state] for one in found])
            own[f"{n} random answers: right"] = np.mean([one.state for one in found] == truth)
        given, going, final = [{} for _ in people], list(range(len(people))), truth.copy()
        while going:
            found, asked = model.assign([given[i] for i in going], next_question=True), []
            for i, one in zip(going, found, strict=True):
                final[i] = one.state
                if one.next_question and max(one.probabilities.values(), default=0) < 0.9:
                    given[i][one.next_question] = people[i][one.next_question]
                    asked.append(i)
            going = asked
        own["next question: asked"], own["next question: right"] = (
            np.mean([*map(len, given)]),
            np.mean(final == truth),
        )
        matching = [step.items for step in form.steps if step.accuracy >= own["next question: right"]]
        figures.append(
            own | {"fixed form as accurate: asked, at least": min(matching, default=len(form.steps) + 1)}
        )
    for name, mean in pl.DataFrame(figures).mean().row(0, named=True).items():
        print(f"{name}: {mean:.3f}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    short_form_accuracy(max(count // 20, 1))
    tracking_rates(count)
