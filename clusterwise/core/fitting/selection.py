"""The candidate table, and the rules that choose from it."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from clusterwise.core.fitting.results import Candidate, FitIndices
from clusterwise.core.indices.medoids import medoids
from clusterwise.core.indices.pairs import PAIR_INDICES, pair_indices
from clusterwise.core.indices.scatter import scatter_indices
from clusterwise.core.indices.silhouette import Silhouette, silhouettes
from clusterwise.core.methods.base import Criterion, Fit, InformationCriterion, Method
from clusterwise.core.methods.catalogue import methods_that
from clusterwise.core.methods.families import OnSequences
from clusterwise.core.numerics.progress import Progress
from clusterwise.core.numerics.threads import parallel_map
from clusterwise.core.prepare.mends import UNWEIGHTED
from clusterwise.core.space import Space
from clusterwise.errors import FitError, InputError, Mend, set_option
from clusterwise.types import Array

HIGHER_IS_BETTER = (
    "point_biserial",
    "hubert_gamma",
    "silhouette",
    "calinski_harabasz",
    "merge_jump",
    "merit",
)
FROM_THE_FIT = (*get_args(InformationCriterion), "merit")
NEEDS_MEANS = ("elbow", "calinski_harabasz", "davies_bouldin")


@dataclass(frozen=True)
class Trial:
    """A candidate, with what is too large to list. A failed one has no fit."""

    candidate: Candidate
    fit: Fit | None = None
    silhouette: Silhouette | None = None


def criterion_of(method: Method) -> Criterion:
    return method.criterion or method.default_criterion


def check_options(method: Method, has_means: bool, is_weighted: bool) -> None:
    stage, criterion = method.stage, criterion_of(method)
    if is_weighted and not method.takes_weights:
        others = methods_that(stage, lambda other: other.takes_weights)
        raise InputError(
            f"{method.method} cannot honour weights. Leave data.weight out, or use one of {others}.",
            "data.weight",
            Mend("This method cannot use weights.", [UNWEIGHTED]),
        )
    if criterion in get_args(InformationCriterion) and not method.has_likelihood:
        needs = f"a likelihood, which {method.method} does not have"
    elif criterion == "merge_jump" != method.default_criterion:
        needs = methods_that("states", lambda other: other.default_criterion == criterion)
    elif criterion == "merit" != method.default_criterion:
        needs = "the method auto"
    elif criterion in PAIR_INDICES and not isinstance(method, OnSequences):
        needs = "a distance between sequences"
    elif criterion in NEEDS_MEANS and not has_means:
        needs = "cluster means, which categories and sequences lack"
    else:
        return
    field = f"{stage}.criterion"
    mend = Mend(
        "This method cannot choose the number of clusters that way.",
        [set_option("Choose in its usual way", field, None)],
    )
    raise InputError(f"{criterion} needs {needs}. Leave criterion out.", field, mend)


def cluster_totals(labels: Array, amounts: Array, k: int) -> Array:
    """(k,) sums for each cluster, without the noise."""
    return np.bincount(labels + 1, amounts, k + 1)[1:]


def try_ks(
    space: Space,
    method: Method,
    distance: str | None,
    seed: int,
    progress: Progress,
    *,
    in_grid: bool = False,
    only_choice: bool = False,
) -> list[Trial]:
    """One trial for each k, failures included. `only_choice` leaves out the indices that play no part in it."""
    is_choice = len(method.ks) > 1 and not method.finds_k
    baseline = is_choice and 1 not in method.ks and (method.has_likelihood or criterion_of(method) == "elbow")
    ks = [1] if method.finds_k else [1] * baseline + method.ks
    possible = [k for k in ks if k <= len(space)]
    fits = method.fit(space, possible, seed, progress.part(0, 0.9)) if possible else {}
    if not method.finds_k:
        too_many = FitError(f"There are only {len(space)} distinct items.")
        listed = Method.auto_ks[-1] if method.k == "auto" and is_choice else ks[-1]
        fits = {k: fits.get(k, too_many) for k in ks if k in fits or len(space) < k <= listed}
    found = {k: fit for k, fit in fits.items() if isinstance(fit, Fit)}
    partitions = [fit.labels for fit in found.values()]
    if found and isinstance(method, OnSequences):
        for k, figures in zip(found, pair_indices(space, partitions, seed), strict=True):
            fits[k] = replace(found[k], indices=figures | found[k].indices)
    widths: dict[int, Silhouette] = {}
    if found and not (only_choice and criterion_of(method) in FROM_THE_FIT):
        widths = dict(
            zip(found, silhouettes(space, partitions, seed, method.silhouette == "exact"), strict=True)
        )

    def trial(k: int) -> Trial:
        fit = fits[k]
        candidate = name_candidate(fit.method if isinstance(fit, Fit) and fit.method else method, distance, k)
        if isinstance(fit, FitError):
            return Trial(candidate.model_copy(update={"eligible": False, "reason": fit.message}))
        indices, reason = _indices(space, fit, k, widths.get(k), seed), None
        if k == 1 and baseline:
            reason = "One cluster is listed only for comparison."
        elif indices.identified is False and (is_choice or in_grid):
            reason = (
                f"It is not identified: these variables cannot fix its {indices.n_parameters} parameters."
            )
        elif (is_choice or (in_grid and not method.finds_k)) and (
            share := indices.min_share or 0
        ) < method.min_share * (1 - 1e-9):
            reason = f"Its smallest cluster holds {share:.1%}, under min_share ({method.min_share:.1%})."
        update = {"fit": indices, "eligible": reason is None, "reason": reason}
        return Trial(candidate.model_copy(update=update), fit, widths.get(k))

    return parallel_map(trial, fits, small=len(space) <= 5000)


def name_candidate(method: Method, distance: str | None, k: int | None) -> Candidate:
    model = getattr(method, "model", None)
    options = method.model_dump(mode="json", exclude_defaults=True) | {"method": method.method}
    name = "-".join(filter(None, [method.method, model, distance, f"k{k}" if k else None]))
    alone = options if method.finds_k or k is None else options | {"k": k}
    return Candidate(id=name, method=method.method, model=model, distance=distance, k=k, options=alone)


def _indices(space: Space, fit: Fit, k: int, silhouette: Silhouette | None, seed: int) -> FitIndices:
    sizes = cluster_totals(fit.labels, space.counts, k)
    figures = {
        "min_size": int(sizes.min()),
        "max_size": int(sizes.max()),
        "min_share": cluster_totals(fit.labels, space.weights, k).min() / space.weights.sum(),
        "size_ratio": sizes.max() / sizes.min() if sizes.min() else None,
    }
    if silhouette is None:
        return FitIndices(**figures | fit.indices)
    figures |= {"silhouette": silhouette.mean, "silhouette_error": silhouette.error}
    if space.has_means:
        figures |= scatter_indices(space, fit.labels)
    if fit.merges is not None and not space.has_means:
        figures["mean_medoid_distance"] = np.average(
            medoids(space, fit.labels, seed).distances, weights=space.weights
        )
    return FitIndices(**figures | fit.indices)


def recommend(candidates: list[Candidate], criterion: Criterion) -> Candidate | None:
    """The best eligible candidate; of equally good ones, the first."""
    eligible = [index for index, candidate in enumerate(candidates) if candidate.eligible]
    if len(eligible) < 2:
        return candidates[eligible[0]] if eligible else None
    merit = np.nan_to_num(_merits(candidates, criterion), nan=-np.inf)
    return candidates[max(eligible, key=lambda index: merit[index])]


def _merits(candidates: list[Candidate], criterion: Criterion) -> Array:
    field = "total_withinss" if criterion == "elbow" else criterion
    figures = np.array([getattr(candidate.fit, field, None) for candidate in candidates], dtype=np.float64)
    if criterion != "elbow":
        return figures if criterion in HIGHER_IS_BETTER else -figures
    # The elbow is the point farthest below the chord between the two ends of the curve.
    ks = np.array([candidate.k for candidate in candidates], dtype=np.float64)
    known = np.flatnonzero(~np.isnan(figures))
    ends = known[[ks[known].argmin(), ks[known].argmax()]]
    return np.interp(ks, ks[ends], figures[ends]) - figures
