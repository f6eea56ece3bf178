"""What predicts membership: Vermunt's three-step multinomial regression, with the errors held fixed."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.special import ndtri, softmax

from clusterwise.analyses.outcomes.members import Measure
from clusterwise.analyses.outcomes.membership import Membership, Refit, widening
from clusterwise.analyses.outcomes.wald import wald
from clusterwise.core.evidence.results import Covariates, Term
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.fitting.clustering import label_series
from clusterwise.errors import InputError
from clusterwise.types import Array

_RIDGE = 1e-5  # keeps a coefficient finite where a covariate rules a cluster out
_UNBOUNDED_ERROR = 10.0


@dataclass(frozen=True)
class Predictors:
    measures: list[Measure]
    rows: Array
    """The members who have every covariate."""
    matrix: Array
    """(len(rows), 1 + terms): an intercept, z-scores, and indicators of all categories but the first."""
    units: Array
    """(terms,) what each was divided by."""
    terms: list[tuple[str, str | None, str | None]]
    """Covariate, category and reference category."""

    @classmethod
    def of(cls, measures: list[Measure], k: int) -> "Predictors":
        rows = np.flatnonzero(~np.isnan(sum(measure.values for measure in measures)))
        measures, columns = [measure.of_rows(rows) for measure in measures], [np.ones(len(rows))]
        terms: list[tuple[str, str | None, str | None]] = []
        units = []
        for measure in measures:
            values, categories = measure.values, measure.categories
            if not len(values) or values.min() == values.max():
                raise InputError(
                    f"{measure.name!r} does not vary among those who have every covariate.", "covariates"
                )
            for place, category in enumerate(categories[1:] if categories else [None], 1):
                units.append(1.0 if categories else values.std())
                columns.append(values == place if categories else (values - values.mean()) / units[-1])
                terms.append((measure.name, category, categories[0] if categories else None))
        matrix = np.column_stack(columns)
        if len(rows) < 2 * len(columns) * (k - 1):
            raise InputError(
                f"Only {len(rows)} members have every covariate, too few for so many.", "covariates"
            )
        if np.linalg.eigvalsh(matrix.T @ matrix)[0] < 1e-8 * len(rows):
            raise InputError("One of the covariates follows from the others. Leave it out.", "covariates")
        return cls(measures, rows, matrix, np.array(units), terms)


def _chances(coefficients: Array, matrix: Array, membership: Membership) -> tuple[Array, Array, Array]:
    """Each later cluster's chance before and after seeing the assignment; and the assignment's chance."""
    logits = matrix @ coefficients.reshape(membership.k - 1, -1).T
    before = softmax(np.column_stack([np.zeros(len(matrix)), logits]), axis=1)
    joint = before * membership.errors.T[membership.labels]
    chance = np.maximum(joint.sum(axis=1), 1e-300)
    return before[:, 1:], joint[:, 1:] / chance[:, None], chance


def _loss(coefficients: Array, matrix: Array, membership: Membership) -> tuple[float, Array]:
    before, after, chance = _chances(coefficients, matrix, membership)
    gradient = (((before - after).T * membership.weights) @ matrix).ravel()
    loss = _RIDGE * coefficients @ coefficients / 2 - membership.weights @ np.log(chance)
    return loss, gradient + _RIDGE * coefficients


def _curvature(coefficients: Array, matrix: Array, membership: Membership) -> Array:
    before, after, _ = _chances(coefficients, matrix, membership)

    def block(a: int, b: int) -> Array:
        weights = before[:, a] * ((a == b) - before[:, b]) - after[:, a] * ((a == b) - after[:, b])
        return (matrix.T * (weights * membership.weights)) @ matrix

    later = range(membership.k - 1)
    return np.block([[block(a, b) for b in later] for a in later]) + _RIDGE * np.eye(len(coefficients))


def _fit(start: Array, matrix: Array, membership: Membership) -> Array:
    from scipy.optimize import minimize

    arguments = (matrix, membership)
    return minimize(
        _loss, start, arguments, "trust-exact", jac=True, hess=_curvature, options={"gtol": 1e-6}
    ).x


def regress(predictors: Predictors, everyone: Membership, found: list[Refit]) -> Covariates:
    matrix, membership, k = predictors.matrix, everyone.of_rows(predictors.rows), everyone.k
    naive = _fit(np.zeros((k - 1) * matrix.shape[1]), matrix, membership.naive)
    coefficients = _fit(naive, matrix, membership) if membership.is_corrected else naive
    bread = np.linalg.pinv(_curvature(coefficients, matrix, membership), hermitian=True)
    before, after, _ = _chances(coefficients, matrix, membership)
    residuals = (after - before) * membership.weights[:, None]

    def scores(part: slice) -> Array:
        return (residuals[part, :, None] * matrix[part, None]).reshape(-1, len(coefficients))

    place = np.full(len(everyone.labels), -1)
    place[predictors.rows] = np.arange(len(matrix))

    def newton_step(rows: Array, resample: Membership) -> Array:
        complete = np.flatnonzero(place[rows] >= 0)
        return bread @ _loss(coefficients, matrix[place[rows[complete]]], resample.of_rows(complete))[1]

    n_people = len(np.unique(membership.persons))
    covariance = bread @ membership.covariance(scores) @ bread * n_people / max(n_people - 1, 1)
    factors = widening(found, newton_step)
    covariance *= np.outer(factors, factors)
    errors = np.sqrt(covariance.diagonal())
    unbounded = ~(np.abs(bread.diagonal()) < _UNBOUNDED_ERROR**2)

    def by_term(figures: Array) -> Array:
        """(terms, k) in the covariates' own units, the first cluster being the reference."""
        later = np.where(unbounded, np.nan, figures).reshape(k - 1, -1)[:, 1:] / predictors.units
        return np.column_stack([np.zeros(len(predictors.terms)), later.T])

    terms = [
        Term(
            covariate=name,
            category=category,
            reference=reference,
            coefficients=logits.tolist(),
            standard_errors=[None, *own_errors[1:]],
            odds_ratios=_odds(logits).tolist(),
            naive_coefficients=naive_logits.tolist(),
        )
        for (name, category, reference), logits, own_errors, naive_logits in zip(
            predictors.terms, by_term(coefficients), by_term(errors), by_term(naive), strict=True
        )
    ]
    owners = np.tile([None, *(name for name, _, _ in predictors.terms)], k - 1)
    p = {}
    for measure in predictors.measures:
        own = (owners == measure.name) & ~unbounded
        p[measure.name] = wald(
            coefficients[own], covariance[np.ix_(own, own)], n_people - len(coefficients)
        ).p
    return Covariates(
        summary=_summary(p, terms),
        correction="three_step" if membership.is_corrected else "none",
        n=len(matrix),
        terms=terms,
        p=p,
    )


def _odds(logits: Array) -> Array:
    return np.exp(np.where(logits < 700, logits, np.nan))


def _summary(p: dict[str, float | None], terms: list[Term]) -> str:
    related = [
        f"{name} ({p_text(value)})" for name, value in p.items() if value is not None and value <= ALPHA
    ]
    others = [f"{name} ({p_text(value)})" for name, value in p.items() if value is not None and value > ALPHA]
    sentences = [f"Membership is related to {', '.join(related)}."] if related else []
    sentences += [f"No relation to membership was found for {', '.join(others)}."] if others else []
    if unbounded := dict.fromkeys(term.covariate for term in terms if None in term.coefficients):
        sentences.append(
            f"Some values of {', '.join(unbounded)} all but rule out a cluster, so those odds have no finite "
            "estimate and are left out of the test."
        )
    return " ".join([*sentences, "Odds are against the first cluster, with the other covariates held equal."])


def covariate_table(covariates: Covariates, labels: list[str]) -> pl.DataFrame:
    terms, later = covariates.terms, np.arange(1, len(labels))

    def flat(field: str) -> Array:
        return np.array([getattr(term, field)[1:] for term in terms], np.float64).ravel()

    logits, errors = flat("coefficients"), flat("standard_errors")
    figures = {
        "coefficient": logits,
        "standard_error": errors,
        "odds_ratio": _odds(logits),
        "ci_low": _odds(logits - ndtri(0.975) * errors),
        "ci_high": _odds(logits + ndtri(0.975) * errors),
        "naive_coefficient": flat("naive_coefficients"),
    }
    return pl.DataFrame(
        [
            pl.Series("covariate", [term.covariate for term in terms for _ in later]),
            pl.Series("category", [term.category for term in terms for _ in later], pl.String),
            label_series("cluster", np.tile(later, len(terms)), labels),
            *(pl.Series(name, values, nan_to_null=True) for name, values in figures.items()),
        ]
    )
