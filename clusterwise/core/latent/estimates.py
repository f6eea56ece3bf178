"""A latent model's estimates, with standard errors and 95% intervals, as a table."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import polars as pl
from scipy.special import stdtrit

from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.model import LatentModel
from clusterwise.core.latent.parameters import Parameters
from clusterwise.core.latent.sandwich import Members, Sandwich
from clusterwise.core.prepare.preparation import Preparation
from clusterwise.types import Array

Parameter = Literal[
    "share", "mean", "variance", "covariance", "probability", "coefficient", "transition", "curve"
]
PROPORTIONS = ("share", "probability", "transition")
INTERCEPT = "(intercept)"
BOUNDARY_COUNT = 0.01
"""A proportion is on its boundary where it would give fewer than this of all n."""
BOUNDARY_LOG_ODDS = 10.0
"""A coefficient has run off where a typical step in its covariate moves the log odds further than this."""
Names = Sequence[str | None] | None


class Block(NamedTuple):
    """Rows of the table."""

    parameter: Parameter
    values: Array
    state: Names
    variable: Names = None
    category: Names = None
    with_: Names = None
    on_boundary: Array | bool = False
    """Proportions are marked without this."""
    covariate_variance: Array | float = 0.0
    """For a mean over the sample's covariates: how much it varies between people, which theta does not show."""


def estimate_table(
    model: LatentModel,
    k: int,
    theta: Array,
    describe: Callable[[Array], list[Block]],
    labels: list[str],
    members: Members | None = None,
    identified: bool = True,
) -> pl.DataFrame:
    """`describe` gives a theta's blocks, in original units and in the order of the `labels`."""
    blocks = describe(theta)
    values = _values(blocks)
    kinds = np.repeat([block.parameter for block in blocks], [len(block.values) for block in blocks])
    is_proportion, errors, n_people = np.isin(kinds, PROPORTIONS), np.full(len(values), np.nan), 2
    if identified and (sandwich := Sandwich.of(model, k, theta, members)):
        errors, n_people = sandwich.errors(lambda point: _values(describe(point))), sandwich.n_people
    on_boundary = np.concatenate([np.broadcast_to(block.on_boundary, len(block.values)) for block in blocks])
    on_boundary |= is_proportion & (np.minimum(values, 1 - values) * model.weights.sum() < BOUNDARY_COUNT)
    between = np.concatenate(
        [np.broadcast_to(block.covariate_variance, len(block.values)) for block in blocks]
    )
    errors = np.sqrt(errors**2 + between / (members.effective_number if members else n_people))
    is_fixed = (kinds == "share") & (k == 1)
    errors[on_boundary] = np.nan

    quantile = stdtrit(max(n_people - 1, 1), 0.975)
    margins = np.outer([-1, 1], quantile * errors)
    states = [state for block in blocks for state in block.state or [None] * len(block.values)]
    share_of = {
        state: value for state, value, kind in zip(states, values, kinds, strict=True) if kind == "share"
    }
    bases = n_people * np.where(kinds == "share", 1, [share_of.get(state, 1 / k) for state in states])
    with np.errstate(all="ignore"):
        ends = np.where(kinds == "variance", values * np.exp(margins / values), values + margins)
        ends = np.where(is_proportion, _score_interval(values, errors, bases, quantile), ends)

    def names(field: str) -> list[str | None]:
        return [name for block in blocks for name in getattr(block, field) or [None] * len(block.values)]

    # Where transitions go is renamed with the clusters, so it is an Enum that starts with their labels.
    others = dict.fromkeys(name for name in names("with_") if name is not None and name not in labels)
    figures = {"estimate": values, "se": errors, "ci_low": ends[0], "ci_high": ends[1]}
    return pl.DataFrame(
        [
            pl.Series("state", states, pl.Enum(labels)),
            pl.Series("parameter", kinds, pl.String),
            pl.Series("variable", names("variable"), pl.String),
            pl.Series("category", names("category"), pl.String),
            pl.Series(
                "with", names("with_"), pl.Enum([*labels, *others]) if "transition" in kinds else pl.String
            ),
            *(
                pl.Series(name, np.where(np.isfinite(own), own, np.nan), nan_to_null=True)
                for name, own in figures.items()
            ),
            pl.Series("boundary", on_boundary & ~is_fixed),
        ]
    )


def _score_interval(p: Array, errors: Array, bases: Array, quantile: float) -> Array:
    """Wilson's (1927) interval, for a proportion of `bases` people that is uncertain for other reasons too.

    Its ends are the x at which (x − p)² = quantile² (se² + (x(1 − x) − p(1 − p)) / base). An interval in logits
    would reach across nearly all of (0, 1) for a proportion near its boundary.
    """
    pull = quantile**2 / np.fmax(bases, p * (1 - p) / errors**2)
    shift = pull * (0.5 - p)
    reach = np.sqrt(shift**2 + (1 + pull) * (quantile * errors) ** 2)
    return (p + (shift + np.outer([-1, 1], reach)) / (1 + pull)).clip(0, 1)


def _values(blocks: list[Block]) -> Array:
    return np.concatenate([block.values for block in blocks])


def each_class(
    parameter: Parameter,
    values: Array,
    labels: list[str],
    variable: Names = None,
    category: Names = None,
    with_: Names = None,
) -> Block:
    """From (classes, m) values, and the names of their m columns."""
    states = [label for label in labels for _ in range(values.shape[1])]
    repeated = [list(names) * len(labels) if names else None for names in (variable, category, with_)]
    return Block(parameter, values.ravel(), states, repeated[0], repeated[1], repeated[2])


def original_units(preparation: Preparation) -> tuple[Array, Array]:
    """Each variable's centre and spread; 0 and 1 where each group or row was standardized on its own."""
    if (scaling := preparation.scaling) and not scaling.groups:
        return np.array(scaling.centre[0]), np.array(scaling.spread[0])
    return np.zeros(len(preparation.variables)), np.ones(len(preparation.variables))


def emission_blocks(parameters: Parameters, preparation: Preparation, labels: list[str]) -> list[Block]:
    _, means, covariances, probabilities = parameters
    numeric = [j for j, levels in enumerate(preparation.n_levels) if not levels]
    blocks = []
    if numeric:
        names = [preparation.variables[j].name for j in numeric]
        centre, spread = (part[numeric] for part in original_units(preparation))
        full = covariances.shape[2] > 1
        variances = covariances.diagonal(axis1=1, axis2=2) if full else covariances[..., 0]
        blocks += [
            each_class("mean", means * spread + centre, labels, names),
            each_class("variance", variances * spread**2, labels, names),
        ]
        if full:
            a, b = np.triu_indices(len(names), 1)
            between = covariances[:, a, b] * spread[a] * spread[b]
            blocks.append(
                each_class("covariance", between, labels, [names[j] for j in a], None, [names[j] for j in b])
            )
    if probabilities.size:
        variables = [v.name for v in preparation.variables for _ in v.categories or ()]
        categories = [category for v in preparation.variables for category in v.categories or ()]
        blocks.append(each_class("probability", probabilities, labels, variables, categories))
    return blocks


def share_block(membership: Membership, k: int, part: Array, labels: list[str]) -> Block:
    """The classes' shares of a population whose covariates are like the sample's."""
    shares = membership.shares(k, part)
    squares = np.broadcast_to(
        (np.exp(membership.log_priors(k, part)) - shares) ** 2, (len(membership.weights), k)
    )
    spread = np.average(squares, axis=0, weights=membership.weights)
    return Block("share", shares, labels, covariate_variance=spread)


def coefficient_block(
    coefficients: Array, terms: list[tuple[str, str | None]], spreads: Array, labels: list[str]
) -> Block:
    """From (k, 1 + terms) log odds in the order of the labels, and each term's SD. The first class has no rows."""
    against_first = coefficients[1:] - coefficients[0]
    steps = np.where([category is None for _, category in terms], spreads, 1.0)
    run_off = np.abs(against_first) * np.append(1, steps) > BOUNDARY_LOG_ODDS
    run_off[:, 0] &= run_off[:, 1:].any(axis=1)
    variables, categories = zip((INTERCEPT, None), *terms, strict=True)
    block = each_class("coefficient", against_first, labels[1:], variables, categories)
    return block._replace(on_boundary=run_off.ravel())


def classification_table(
    posteriors: Array, assigned: Array, weights: Array, labels: list[str]
) -> pl.DataFrame:
    """`probability` is of the assigned class given the true `state`; `mean_posterior` is the other way round."""
    k = len(labels)
    joint = np.array([np.bincount(assigned, weights * own, k) for own in posteriors.T])
    with np.errstate(invalid="ignore"):
        given_true, given_assigned = joint / joint.sum(axis=1, keepdims=True), joint / joint.sum(axis=0)
    return pl.DataFrame(
        [
            pl.Series("state", [label for label in labels for _ in labels], pl.Enum(labels)),
            pl.Series("assigned", labels * k, pl.Enum(labels)),
            pl.Series("probability", given_true.ravel(), nan_to_null=True),
            pl.Series("mean_posterior", given_assigned.ravel(), nan_to_null=True),
        ]
    )
