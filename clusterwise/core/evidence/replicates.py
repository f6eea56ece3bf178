"""The one loop behind every check: draw, rerun, measure."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from itertools import count
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from clusterwise.core.evidence_results import Estimate
from clusterwise.core.numerics.blas import single_threaded_blas
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.types import generator

Answer = TypeVar("Answer")


class Stream(IntEnum):
    """What random numbers are for. The values stay clear of those that methods use, which are ks."""

    SAMPLE = 1001
    TWINS = 1002
    STABILITY = 1003
    CHOICE = 1004
    RATIO = 1005
    MARKOV = 1006
    SIMULATION = 1007
    OUTCOMES = 1008
    FOLDS = 1009


def replicate(
    task: Callable[[np.random.Generator], Answer],
    numbers: Iterable[int],
    seed: int,
    stream: tuple[int, ...],
    progress: Progress,
) -> list[Answer]:
    """Run a task once for each replicate number, on all threads.

    A replicate's random numbers depend on its number alone, so any split over workers gives the same
    answers. Progress is reported after each, and a listener that raises ends the loop.
    """
    work, done = list(numbers), count(1)

    def run(number: int) -> Answer:
        answer = task(generator(seed, *stream, number))
        progress(next(done) / len(work))
        return answer

    with single_threaded_blas():
        return parallel_map(run, work)


def fresh_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**32))


def monte_carlo_p(observed: float, simulated: ArrayLike) -> float:
    """(b + 1)/(B + 1), where b of the B simulated values reach the observed one."""
    values = np.asarray(simulated)
    return (np.count_nonzero(values >= observed) + 1) / (len(values) + 1)


def mean_estimate(values: ArrayLike) -> Estimate:
    known = np.asarray(values, np.float64)
    known = known[~np.isnan(known)]
    return Estimate(
        value=known.mean() if len(known) else None,
        error=known.std(ddof=1) / np.sqrt(len(known)) if len(known) > 1 else None,
    )


def rate_estimate(happened: ArrayLike) -> Estimate:
    """The error is Agresti and Coull's, which does not vanish at a rate of 0 or 1."""
    flags = np.asarray(happened, bool)
    padded = (flags.sum() + 2) / (len(flags) + 4)
    return Estimate(value=flags.mean(), error=np.sqrt(padded * (1 - padded) / (len(flags) + 4)))


def shares_of(numbers: list[int], total: int) -> dict[int, float]:
    return {number: numbers.count(number) / total for number in sorted(set(numbers))}
