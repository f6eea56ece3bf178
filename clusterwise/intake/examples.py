"""Example datasets. They are simulated here, and describe no real person.

`python -m clusterwise.intake.examples FOLDER` writes them as CSV files.
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from clusterwise.types import Array, generator


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    spec: dict[str, Any]
    """A job that suits the data, without its `dataset_id`."""
    frame: Callable[[], pl.DataFrame]

    def csv(self) -> bytes:
        return self.frame().write_csv().encode()


def _pick(rng: np.random.Generator, chances: Array) -> Array:
    """One index for each row of chances."""
    return (rng.random(len(chances))[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _engagement() -> pl.DataFrame:
    rng, n_students, n_weeks = generator(1), 180, 8
    # The chances of a low, middling or high week, for students who stay high, stay middling or fade.
    fade = np.linspace([0.45, 0.5, 0.05], [1.0, 0.0, 0.0], 4)[np.minimum(np.arange(n_weeks), 3)]
    courses = np.array([[[0.02, 0.13, 0.85]] * n_weeks, [[0.08, 0.84, 0.08]] * n_weeks, 0.9 * fade + 0.1 / 3])
    kinds = rng.choice(3, n_students, p=[0.3, 0.42, 0.28])
    states = _pick(rng, courses[kinds].reshape(-1, 3))

    def indicator(means: list[float], spread: float, most: float = np.inf) -> Array:
        return rng.normal(np.array(means)[states], spread).clip(0, most).round().astype(int)

    return pl.DataFrame(
        {
            "student": np.repeat([f"S{number:03}" for number in range(1, n_students + 1)], n_weeks),
            "week": np.tile(np.arange(1, n_weeks + 1), n_students),
            "views": indicator([22, 48, 76], 9),
            "posts": indicator([3, 7, 12], 1.8),
            "sessions": indicator([6, 13, 20], 2.8),
            "minutes": indicator([95, 210, 330], 42),
            "active_days": indicator([1.8, 3.6, 5.4], 0.9, 7),
        }
    )


def _survey() -> pl.DataFrame:
    rng, n = generator(2), 400
    words = np.array(["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"])
    segments = rng.choice(3, n, p=[0.3, 0.4, 0.3])
    topics = {"price": [4.3, 2.0, 2.2], "quality": [2.2, 4.2, 2.4], "service": [2.0, 3.9, 4.3]}
    columns = [pl.Series("respondent_id", [f"R{number:04}" for number in range(1, n + 1)])]
    for topic, means in topics.items():
        for item in (1, 2, 3):
            points = rng.normal(np.array(means)[segments], 0.75).round().clip(1, 5).astype(int)
            answers = pl.Series(f"{topic}_{item}", words[points - 1])
            columns.append(answers.set(pl.Series(rng.random(n) < 0.015), None))
    spend = rng.normal(np.array([38, 71, 52])[segments], 14).clip(5).round(2)
    regions = rng.choice(["North", "East", "South", "West"], n)
    return pl.DataFrame([*columns, pl.Series("region", regions), pl.Series("monthly_spend", spend)])


def _careers() -> pl.DataFrame:
    rng, n, n_months = generator(3), 300, 24
    names = np.array(["school", "training", "university", "work", "jobless"])
    # Each path is three spells; people differ in when they move on, and in short interruptions.
    paths = np.array([[0, 2, 2], [0, 3, 3], [1, 1, 3], [1, 4, 4]])[rng.choice(4, n, p=[0.3, 0.3, 0.25, 0.15])]
    moves = np.column_stack([rng.integers(3, 9, n), rng.integers(13, 20, n)])
    months = np.arange(n_months)
    states = np.take_along_axis(paths, (months[:, None] >= moves[:, None, :]).sum(axis=2), axis=1)
    start, length = rng.integers(0, 2 * n_months, (n, 1)), rng.integers(1, 4, (n, 1))
    states = np.where((months >= start) & (months < start + length), rng.choice([3, 4], (n, 1)), states)
    sequences = {f"month_{month + 1}": names[states[:, month]] for month in months}
    return pl.DataFrame({"id": [f"P{number:03}" for number in range(1, n + 1)], **sequences})


EXAMPLES = {
    "engagement": Example(
        "Student engagement",
        "Simulated: 180 students over 8 weeks of an online course, one row for each student and week.",
        {
            "kind": "trajectories",
            "data": {"id": "student", "time": "week"},
            "states": {"labels": ["Disengaged", "Average", "Active"]},
        },
        _engagement,
    ),
    "survey": Example(
        "Customer survey",
        "Simulated: 400 customers rate nine statements in words, with their region and monthly spend.",
        {
            "kind": "states",
            "data": {
                "variables": [f"{topic}_{n}" for topic in ("price", "quality", "service") for n in (1, 2, 3)]
            },
            "states": {"k": 3},
        },
        _survey,
    ),
    "careers": Example(
        "From school to work",
        "Simulated: what 300 school leavers did in each of 24 months, one column for each month.",
        {
            "kind": "trajectories",
            "data": {"id": "id", "sequence_columns": [f"month_{month}" for month in range(1, 25)]},
            "trajectories": {"dissimilarity": "om"},
        },
        _careers,
    ),
}

if __name__ == "__main__":
    for name, example in EXAMPLES.items():
        (Path(sys.argv[1]) / f"{name}.csv").write_bytes(example.csv())
