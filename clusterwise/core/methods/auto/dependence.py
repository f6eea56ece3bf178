"""Many tick boxes that are related inside a group, as when they share a trait.

Latent classes then slice each group into levels. On their principal components the boxes may be correlated, but no
likelihood compares the two fits, and that one can sit on a single rare answer. So it has to be plainly better.
"""

from dataclasses import replace

from clusterwise.core.methods.auto.embedding import Embedding
from clusterwise.core.methods.auto.merit import CLEAR_SEPARATION, GroupMoments
from clusterwise.core.methods.auto.search import PartitionSearch, Proposal, top_of
from clusterwise.core.methods.auto.views import View, Views, WeightedRows
from clusterwise.core.numerics.moments import moments

_FLOOR = 0.8
"""For a 0/1 column: enough that a class for each answer fits no better than one for both."""
_MIN_GAIN, _MIN_LEAD, _MIN_SLICES = 0.05, 0.3, 3
_MAX_EFFECT = 0.8
"""The share of any one column's variance that the classes may account for."""


def with_correlations(
    search: PartitionSearch, top: Proposal, whole: WeightedRows
) -> tuple[PartitionSearch, dict[int, Proposal]] | None:
    """The search that takes categories as numbers, if it has fewer groups and further apart, or far fewer."""
    numeric = search.views.numeric
    if (
        top.view.embedding.columns
        or not numeric.embedding.is_wide
        or top.k < 3
        or top.separation >= CLEAR_SEPARATION
    ):
        return None
    columns = [column.model_copy(update={"floor": _FLOOR}) for column in numeric.embedding.columns]
    embedding = Embedding(n_levels=whole.n_levels, columns=columns).narrowed(whole.items, whole.weights)
    view = View.of(embedding, whole.items, whole.weights)
    other = replace(search, views=Views([view], view))
    best = top_of(proposals := other.run())
    if best is None or not best.shows_groups or best.k >= top.k or best.fit - proposals[1].fit < _MIN_GAIN:
        return None
    scores = embedding.scores(whole.items)
    within = moments(scores, whole.weights, best.classes.labels, best.k).squares.sum(axis=0)
    rests_on_one = (within < (1 - _MAX_EFFECT) * moments(scores, whole.weights).squares[0]).any()
    separation = GroupMoments.of(numeric.points, best.classes.posteriors).separations().min()
    is_better = separation >= top.separation + _MIN_LEAD or top.k >= _MIN_SLICES * best.k
    return (other, proposals) if is_better and not rests_on_one else None
