"""What `auto` chose, and how, in words."""

from clusterwise.core.methods.auto.embedding import MAX_COMPONENTS, MAX_PLAIN_DIMENSIONS, Embedding
from clusterwise.core.methods.auto.rule import StudentRule
from clusterwise.core.prepare.exclusions import counted

PROCEDURE = (
    "That method fits mixtures of t distributions with regularized scale matrices, and latent classes for categories "
    "and two-valued items, to the variables with and without a Yeo–Johnson transformation, or past "
    f"{MAX_PLAIN_DIMENSIONS} numeric variables to their first {MAX_COMPONENTS} principal components. A partition's "
    "merit weighs its penalized likelihood, the separation of its closest classes, its silhouette and its balance. "
    "Where no mixture of separate classes fits better than one class, it gives the most stable k-means partition."
)


def for_mixture(rule: StudentRule, separation: float, best_k: int) -> str:
    if rule.k == 1:
        return "All rows are in one cluster, as asked."
    kind = "latent classes"
    if rule.embedding.columns:
        kind = (
            f"heavy-tailed classes with {'one shape' if rule.shapes == 'common' else 'shapes of their own'}"
        )
    why = (
        "which best combine fit, separation and balance"
        if rule.k == best_k
        else f"the best mixture of that many (left to choose, the method takes {best_k})"
    )
    apart = f"the closest two are {separation:.1f} SDs apart"
    return f"The clusters are {rule.k} {kind}{_seen(rule.embedding)}, {why}; {apart}."


def for_cut(rule: StudentRule, has_groups: bool) -> str:
    why = (
        f"No mixture has {rule.k} classes that are large enough"
        if has_groups
        else "No mixture of separate classes fits better than one class"
    )
    how = f"{rule.k} compact parts, by k-means{_seen(rule.embedding)}"
    return f"{why}, so the clusters are a cut and not groups: {how}."


def _seen(embedding: Embedding) -> str:
    how = [f"on {len(embedding.axes)} principal components"] if embedding.axes else []
    if embedding.n_unskewed:
        how.append(f"after taking the skew out of {counted(embedding.n_unskewed, 'variable')}")
    return f" ({', '.join(how)})" if how else ""
