"""One outcome, compared between the clusters."""

from dataclasses import dataclass

from clusterwise.analyses.outcomes.differences import interaction_test, overall_test, pairwise_tests
from clusterwise.analyses.outcomes.means import Cells, cell_means
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.membership import Membership
from clusterwise.analyses.outcomes.significance import Significance
from clusterwise.types import Array


@dataclass(frozen=True)
class Line:
    """A mean or a share in each cluster: one line of the profile table."""

    statistic: str
    category: str | None
    total: float
    estimates: Array
    differences: Array
    """This and the rest are for each pair of clusters."""
    errors: Array
    p: Array


@dataclass(frozen=True)
class Comparison:
    cells: Cells
    test: Significance
    lines: list[Line]
    grouped: Cells | None
    interaction: Significance | None

    @classmethod
    def of(cls, outcome: Measure, by: Measure | None, members: Membership) -> "Comparison":
        cells = cell_means(outcome, None, members)
        is_tick = outcome.is_two_valued and outcome.ends == (0, 1)
        statistic = "share" if outcome.categories or is_tick else "mean"
        lines = _lines(cells, statistic, outcome.answers)
        if top := outcome.top_two():
            lines += _lines(cell_means(top[1], None, members), "top_two", [top[0]])
        grouped = cell_means(outcome, by, members) if by else None
        interaction = interaction_test(grouped) if grouped else None
        return cls(cells, overall_test(cells, members), lines, grouped, interaction)

    @property
    def name(self) -> str:
        return self.cells.outcome.name

    @property
    def effect(self) -> float:
        """Between the clusters as assigned: η² for a number, and Cramér's V² for categories."""
        cells = self.cells
        filled = cells.sizes[0] > 0
        between = cells.sizes[0, filled] / cells.sizes.sum() @ (cells.naive[0, filled] - cells.total) ** 2
        if cells.outcome.categories:
            seen = cells.total > 0
            return float(
                (between[seen] / cells.total[seen]).sum() / max(min(filled.sum(), seen.sum()) - 1, 1)
            )
        return float(between[0] / cells.total_variance[0])


def _lines(cells: Cells, statistic: str, categories: list[str | None]) -> list[Line]:
    pairs = pairwise_tests(cells)
    totals, estimates = cells.outcome.in_units(cells.total), cells.outcome.in_units(cells.estimates[0].T)
    parts = zip(categories, totals.tolist(), estimates, pairs.differences, pairs.errors, pairs.p, strict=True)
    return [Line(statistic, *part) for part in parts]
