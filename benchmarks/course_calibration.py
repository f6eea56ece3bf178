"""How often the verdict on trajectories is right, on simulated courses. Prints Markdown tables."""

from collections.abc import Iterator
from itertools import product

from benchmarks.calibration import percent, print_tables, repeat
from benchmarks.course_designs import WITH_TYPES, WITHOUT_TYPES, Design, Rng, job_for
from clusterwise.analyses.pipeline import pose
from clusterwise.core.evidence.assess import EFFORT
from clusterwise.core.evidence.counting import confirmed_groups
from clusterwise.core.evidence.courses import judge_courses
from clusterwise.core.evidence.replicates import fresh_seed
from clusterwise.core.fitting.clustering import cluster
from clusterwise.core.methods.catalogue import parse_method
from clusterwise.core.numerics.progress import SILENT
from clusterwise.core.prepare.options import DataOptions
from clusterwise.core.stages.source import Source
from clusterwise.core.stages.trajectories.problem import PeopleProblem
from clusterwise.intake import table_from_frame

SIZES = list(product((300, 2000), (8, 24)))
HEADS = [f"{n:,} × {length}" for n, length in SIZES]


def judged(design: Design, n: int, length: int, k: int, rng: Rng) -> tuple[str, int]:
    """A default job's verdict, and the groups that it confirms among k clusters."""
    frame, data = job_for(design(rng, n, length))
    options = (
        {"method": "growth", "degree": 1, "random": "intercept"} if "repeated" in data else {"method": "pam"}
    )
    source = Source.of(table_from_frame(frame), DataOptions.model_validate(data), None)
    problem = pose(source, parse_method("trajectories", options | {"k": k}), None)
    assert isinstance(problem, PeopleProblem)
    effort, seed = EFFORT["standard"], fresh_seed(rng)
    found = judge_courses(problem.cohort, effort.tested_rows, effort.twins, effort.chains, seed, SILENT)
    if found.verdict != "separated" or k == 1:
        return found.verdict, 1
    labels = cluster(problem, seed, SILENT).labels[problem.item_of_member[found.tested.rows]]
    return found.verdict, len(groups) if (
        groups := confirmed_groups(found.tested, labels, seed, SILENT)
    ) else 2


def _runs(name: str, design: Design, k: int, count: int, seed: int) -> list[list[tuple[str, int]]]:
    return [
        repeat(f"{name} {size}", lambda rng, size=size: judged(design, *size, k, rng), count, seed)  # type: ignore[misc]
        for size in SIZES
    ]


def without_types(count: int, seed: int) -> Iterator[list[str]]:
    yield ["no types", *HEADS]
    for name, design in WITHOUT_TYPES.items():
        yield [
            name,
            *(percent([verdict for verdict, _ in runs]) for runs in _runs(name, design, 1, count, seed)),
        ]


def with_types(count: int, seed: int) -> Iterator[list[str]]:
    """Each is cut into one cluster too many."""
    yield ["types", *HEADS, "`groups` right", "too many"]
    for name, (design, k) in WITH_TYPES.items():
        found = _runs(name, design, k + 1, max(count // 4, 1), seed)
        counts = ["right" if n == k else "many" if n > k else "few" for runs in found for _, n in runs]
        rates = (percent([verdict for verdict, _ in runs]) for runs in found)
        yield [name, *rates, percent(counts, "right"), percent(counts, "many")]


if __name__ == "__main__":
    tables = {table.__name__: table for table in (without_types, with_types)}
    print_tables(
        "benchmarks.course_calibration", __doc__, tables, 40, "data sets for a cell; a quarter with types"
    )
