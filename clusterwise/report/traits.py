"""What sets each state apart, and a name for it."""

import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from clusterwise.core.fitting.results import Solution
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.report.labels import without_shared
from clusterwise.report.variables import labelled_points, short_wording
from clusterwise.result import Analysis

MIN_LIFT = 0.35
_MAX_ALIKE = 0.95
_MAX_TOPIC = 34
_MAX_TRAITS_IN_NAME = 3
_YES, _NO = ("yes", "true"), ("no", "false")


@dataclass(frozen=True)
class Trait:
    variable: str
    category: str | None
    lift: float
    """From the mean of all, in SDs. For a category, twice the excess of its share."""
    lifts: list[float]
    """The same for every state."""
    answer: str | None = None
    """On a scale of words, whose 1 may be either end: the word that the state's mean is at, or tends to."""
    is_tick: bool = False
    """A number that is 0 or 1."""

    @property
    def strength(self) -> float:
        """An answer that a state gives rarely is no trait of it."""
        return abs(self.lift) if self.category is None else self.lift

    def repeats(self, other: "Trait") -> bool:
        """Whether the two rise and fall together over the states, as "cheap" and "not expensive" do."""
        product = sum(a * b for a, b in zip(self.lifts, other.lifts, strict=True))
        return abs(product) > _MAX_ALIKE * math.hypot(*self.lifts) * math.hypot(*other.lifts)

    def phrase(self, topic: str) -> str:
        if self.answer:
            return f"{topic}: {self.answer}"
        if self.is_tick:
            return topic if self.lift > 0 else f"not {topic}"
        if self.category is None:
            return f"{'high' if self.lift > 0 else 'low'} {topic}"
        if self.category.lower() in _YES + _NO:
            return topic if self.category.lower() in _YES else f"not {topic}"
        return f"{topic}: {self.category}"


def with_totals(profiles: pl.DataFrame, solution: Solution) -> pl.DataFrame:
    """Adds each line's `total` over the states, and each state's `lift` from it."""

    def of_state(figures: list[float] | list[int]) -> pl.Expr:
        return pl.col("state").to_physical().replace_strict(dict(enumerate(figures)), return_dtype=pl.Float64)

    value = pl.coalesce("mean", "share")
    answered = pl.col("n") / of_state(solution.sizes).clip(1) if "n" in profiles else 1
    weight = pl.when(value.is_not_null()).then(of_state(solution.shares) * answered)
    total = ((value * weight).sum() / weight.sum()).over("variable", "category")
    return profiles.with_columns(total=total, lift=pl.coalesce("z_mean", 2 * (pl.col("share") - total)))


def without_negatives(profiles: pl.DataFrame) -> pl.DataFrame:
    """Of yes and no, one line says it all."""
    is_pair = pl.col("category").n_unique().over("variable") == 2
    return profiles.filter(~(is_pair & pl.col("category").str.to_lowercase().is_in(_NO).fill_null(False)))


def _ticks(profiles: pl.DataFrame) -> set[str]:
    """The numbers that are all 0 or 1. Of those between 0 and 1, only these have the variance m(1 − m)."""
    mean, n = pl.col("mean"), pl.col("n") if "n" in profiles else pl.lit(math.inf)
    is_binomial = (pl.col("sd").fill_null(0) ** 2 * (1 - 1 / n) - mean * (1 - mean)).abs() < 1e-9
    found = profiles.drop_nulls("mean").group_by("variable").agg(is_tick=is_binomial.all())
    return set(found.filter("is_tick")["variable"])


def traits(analysis: Analysis, profiles: pl.DataFrame | None = None) -> list[list[Trait]]:
    """For each state, the most telling first, and one for a variable at most. `profiles` replaces the job's own."""
    solution, model, ticks = (
        analysis.result.states,
        analysis.models["states"],
        _ticks(analysis.tables["profiles"]),
    )
    assert solution and isinstance(model, StatesModel)
    lines: dict[tuple[str, str | None], list[float]] = defaultdict(lambda: [0.0] * solution.k)
    table = with_totals(analysis.tables["profiles"] if profiles is None else profiles, solution)
    for state, variable, category, lift in zip(
        table["state"].to_physical(), table["variable"], table["category"], table["lift"], strict=True
    ):
        lines[variable, category][state] = lift if lift is not None and math.isfinite(lift) else 0.0
    scales = {variable.name: labelled_points(variable) for variable in model.preparation.variables}
    means = dict(
        zip(
            zip(table["state"].to_physical(), table["variable"], strict=True),
            table.select("mean", "total").rows(),
            strict=True,
        )
    )

    def in_words(trait: Trait, state: int) -> Trait:
        points = scales.get(trait.variable)
        if points:
            return replace(trait, answer=_answer(points, *means[state, trait.variable]))
        return replace(trait, is_tick=True) if trait.variable in ticks else trait

    found = []
    for state in range(solution.k):
        own = (Trait(*line, lifts[state], lifts) for line, lifts in lines.items())
        best: dict[str, Trait] = {}
        for trait in sorted(own, key=lambda trait: -trait.strength):
            if trait.strength >= MIN_LIFT:
                best.setdefault(trait.variable, trait)
        found.append([in_words(trait, state) for trait in best.values()])
    return found


def _answer(points: Mapping[float, str], mean: float, total: float) -> str:
    own, usual = (min(points, key=lambda code: abs(code - value)) for value in (mean, total))
    return points[own] if own != usual else f"towards {points[max(points) if mean > total else min(points)]}"


def topics(variables: list[str], wording: Mapping[str, str]) -> dict[str, str]:
    """Each variable in a few words: its question, without the words that all the questions share."""
    wording = {name: text for name, text in short_wording(variables, wording).items() if text != name}
    worded = list(wording)
    own = without_shared([wording[name] for name in worded])
    short = {
        name: textwrap.shorten(text.strip(" -–:?.[]"), _MAX_TOPIC, placeholder="…")
        for name, text in zip(worded, own, strict=True)
    }
    times = Counter(short.values())
    return {
        name: short[name]
        if times[short.get(name, "")] == 1 and short[name].strip("…")
        else min(name, wording.get(name, name), key=len)
        for name in variables
    }


def sketch(own: list[Trait], words: Mapping[str, str], length: int = 3) -> str:
    return (
        ", ".join(trait.phrase(words[trait.variable]) for trait in own[:length])
        or "near the average throughout"
    )


def suggested_labels(analysis: Analysis) -> list[str]:
    """For its states: all different, and short enough to be labels."""
    result, model = analysis.result, analysis.models["states"]
    assert isinstance(model, StatesModel)
    variables, every = model.preparation.names, traits(analysis)
    words = topics(variables, result.wording or {})
    every = [[own[0], *sorted(own[1:], key=own[0].repeats)] if own else [] for own in every]

    def name(own: list[Trait], length: int) -> str:
        signs = Counter(trait.lift > 0 for trait in own if trait.category is None and not trait.answer)
        if len(signs) == 1 and signs.total() >= max(3, 0.8 * len(variables)) and length < _MAX_TRAITS_IN_NAME:
            return "High throughout" if True in signs else "Low throughout"
        text = sketch(own, words, length)[:110].strip() if own else "near the average"
        return text[:1].upper() + text[1:]

    times = Counter(short := [name(own, 2) for own in every])
    names = [
        text if times[text] == 1 else name(own, _MAX_TRAITS_IN_NAME)
        for text, own in zip(short, every, strict=True)
    ]
    return [text if names.count(text) == 1 else f"{text} ({place})" for place, text in enumerate(names, 1)]
