"""Simulated surveys with four overlapping segments, for short forms and tracking."""

import numpy as np
import polars as pl

CUTS = [-1.6, -0.5, 0.5, 1.6]


def survey(seed, n, *, items=20, apart=1.0, shares=None, shift=0.0, stranger=0.0, weighted=False):
    """Five-point ratings with a common factor.

    `apart` scales the segments' differences, `shift` is added to every second item, and `stranger` is the share of a
    fifth segment. Weights undo a sample that favours the first segment, and vary besides.
    """
    centres = np.random.default_rng(0).normal(size=(5, items)) * np.linspace(0.3, 1.1, items) * apart
    rng, chances = np.random.default_rng([1, seed]), np.append(shares or [0.25] * 4, 0) * (1 - stranger)
    chances[4], favour = stranger, np.array([2.0 if weighted else 1.0, 1, 1, 1, 1])
    segment = rng.choice(5, n, p=chances * favour / (chances @ favour))
    noise = np.sqrt(0.2) * rng.normal(size=(n, 1)) + np.sqrt(0.8) * rng.normal(size=(n, items))
    ratings = 1 + np.digitize(centres[segment] + noise + shift * (np.arange(items) % 2), CUTS)
    frame = pl.DataFrame(ratings, [f"q{j + 1}" for j in range(items)])
    return frame.with_columns(wt=rng.lognormal(0, 0.5, n) / favour[segment]) if weighted else frame
