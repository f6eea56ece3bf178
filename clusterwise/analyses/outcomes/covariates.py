"""What predicts membership: a multinomial regression, by Bakk and Kuha's (2018) two-step estimator.

The classes stay as they were fitted, and only their shares depend on the covariates. A member's likelihood in
each class is their posterior over their prior; for a method without probabilities it is 1 in their own.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import ndtri

from clusterwise.analyses.outcomes.classification import Classification
from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.result import MembershipRegression, Term
from clusterwise.analyses.outcomes.significance import Association, rank, whitening
from clusterwise.analyses.ridge_logit import RidgeLogit
from clusterwise.core.evidence.wording import ALPHA, p_text
from clusterwise.core.fitting.clustering import label_series
from clusterwise.errors import InputError
from clusterwise.types import Array

INTERCEPT = "(intercept)"
_RIDGE = 1e-5  # keeps a coefficient finite where a covariate rules a cluster out
_UNBOUNDED_ERROR = 10.0


@dataclass(frozen=True)
class Predictors:
    rows: Array
    """The members who have every covariate."""
    design: Array
    """(terms, len(rows)): an intercept, z-scores, and indicators of all categories but the first."""
    to_units: Array
    """(terms, terms) takes coefficients of the design to those of the covariates as they were given."""
    terms: list[tuple[str, str | None, str | None]]
    """Covariate, category and reference category."""

    @classmethod
    def of(cls, measures: list[Measure], k: int) -> "Predictors":
        rows = np.flatnonzero(~np.isnan(sum(measure.values for measure in measures)))
        terms: list[tuple[str, str | None, str | None]] = [(INTERCEPT, None, None)]
        columns, centres, units = [np.ones(len(rows))], [0.0], [1.0]
        for measure in (measure.of_rows(rows) for measure in measures):
            values, categories = measure.values, measure.categories
            if not measure.varies:
                raise InputError(
                    f"{measure.name!r} does not vary among those who have every covariate.", "covariates"
                )
            for place, category in enumerate(categories[1:] if categories else [None], 1):
                centres.append(0.0 if categories else values.mean())
                units.append(1.0 if categories else values.std())
                columns.append(values == place if categories else (values - centres[-1]) / units[-1])
                terms.append((measure.name, category, categories[0] if categories else None))
        design = np.array(columns)
        if len(rows) < 2 * len(columns) * (k - 1):
            raise InputError(
                f"Only {len(rows)} members have every covariate, too few for so many.", "covariates"
            )
        if np.linalg.eigvalsh(design @ design.T)[0] < 1e-8 * len(rows):
            raise InputError("One of the covariates follows from the others. Leave it out.", "covariates")
        to_units = np.diag(1 / np.array(units))
        to_units[0] -= np.divide(centres, units)
        return cls(rows, design, to_units, terms)


def regress(predictors: Predictors, everyone: Classification, reference: int) -> MembershipRegression:
    """`reference` is a cluster's number, from 0."""
    rows, k, members = predictors.rows, everyone.k, everyone.of_rows(predictors.rows)
    order = np.append(reference, np.delete(np.arange(k), reference))
    weights = members.weights / members.weights.mean()
    model = RidgeLogit(predictors.design, members.assigned.T[order], weights, _RIDGE)
    naive = coefficients = model.fit(np.zeros((k - 1) * len(predictors.terms)))
    if everyone.is_corrected:
        model = replace(model, likelihoods=everyone.likelihoods[rows].T[order])
        coefficients = model.fit(naive)
    bread = np.linalg.pinv(model.curvature(coefficients), hermitian=True)
    meat = _score_covariance(model, coefficients, members)
    meat += _first_step_covariance(model, coefficients, rows, order, everyone)
    to_units = np.kron(np.eye(k - 1), predictors.to_units)
    # The sandwich is too small for a category of a few people, where the information is not.
    variances = np.maximum(
        *((to_units @ part @ to_units.T).diagonal() for part in (bread @ meat @ bread, bread))
    )
    unbounded = ~(np.abs(bread.diagonal()) < _UNBOUNDED_ERROR**2)

    def by_term(figures: Array, at_reference: float) -> Array:
        """(terms, k)"""
        return np.insert(
            np.where(unbounded, np.nan, figures).reshape(k - 1, -1), reference, at_reference, 0
        ).T

    intercept, *terms = (
        Term(
            covariate=name,
            category=category,
            reference=first,
            coefficients=logits.tolist(),
            standard_errors=errors.tolist(),
            odds_ratios=_odds(logits).tolist(),
            naive_coefficients=naive_logits.tolist(),
        )
        for (name, category, first), logits, errors, naive_logits in zip(
            predictors.terms,
            by_term(to_units @ coefficients, 0),
            by_term(np.sqrt(variances), np.nan),
            by_term(to_units @ naive, 0),
            strict=True,
        )
    )
    owners = np.array([None, *(term.covariate for term in terms)])
    p = {
        name: _score_test(model, coefficients, owners == name, members) for name in dict.fromkeys(owners[1:])
    }
    return MembershipRegression(
        summary=_summary(p, terms, reference),
        correction="two_step" if everyone.is_corrected else "none",
        n=len(rows),
        reference=reference + 1,
        intercept=intercept,
        terms=terms,
        p=p,
    )


def _score_covariance(model: RidgeLogit, coefficients: Array, members: Classification) -> Array:
    before, after, _ = model.chances(coefficients)
    residuals, n_people = ((after - before)[1:] * model.weights).T, len(members.starts)
    products = members.covariance(
        lambda rows: (residuals[rows, :, None] * model.design.T[rows, None]).reshape(-1, len(coefficients))
    )
    return products * n_people / max(n_people - len(model.design), 1)


def _first_step_covariance(
    model: RidgeLogit, coefficients: Array, rows: Array, order: Array, everyone: Classification
) -> Array | float:
    """Of the score, as the classes move within their own sampling error."""
    if (step := everyone.first_step) is None:
        return 0.0
    _, own, theirs = np.intersect1d(rows, step.rows, return_indices=True)
    some = replace(
        model, design=model.design[:, own], weights=model.weights[own] * len(rows) / max(len(own), 1)
    )

    def score(posteriors: Array, priors: Array) -> Array:
        return replace(some, likelihoods=(posteriors / priors)[theirs].T[order]).loss(coefficients)[1]

    moves = step.deviations(score)
    return moves.T @ moves


def _score_test(
    model: RidgeLogit, coefficients: Array, tested: Array, members: Classification
) -> float | None:
    """Unlike Wald's test, it holds for a rare category, and keeps its power where one rules a cluster out."""
    without = replace(model, design=model.design[~tested])
    start = coefficients.reshape(-1, len(tested))[:, ~tested].ravel()
    before, after, _ = without.chances(without.fit(start.clip(-3, 3)))
    sizes = model.weights * (uncertainty := np.sqrt((before * (1 - before)).sum(axis=0)))
    weighted = without.design * (sizes * uncertainty)
    explained = np.linalg.lstsq(weighted @ without.design.T, weighted @ model.design[tested].T)[0]
    residuals, own = (after - before)[1:] * model.weights, model.design[tested] - explained.T @ without.design
    to_left, to_right = (
        whitening(residuals @ residuals.T),
        whitening((own * sizes**2) @ own.T / (sizes @ sizes)),
    )
    left, right = residuals.T @ to_left, own.T @ to_right
    own_left, own_right = np.vecdot(left, left), np.vecdot(right, right)
    p = (
        Association(
            n=np.array(len(sizes)),
            n_people=np.array(len(members.starts)),
            left_rank=rank(to_left),
            right_rank=rank(to_right),
            score=((left.T @ right) ** 2).sum(),
            alone=own_left @ own_right,
            by_person=members.scores_by_person(left, right),
            left_fourth=own_left @ own_left,
            right_fourth=np.average(own_right**2, weights=sizes**2),
        )
        .test()
        .p
    )
    return None if np.isnan(p) else float(p)


def _odds(logits: Array) -> Array:
    return np.exp(np.where(logits < 700, logits, np.nan))


def _summary(p: dict[str, float | None], terms: list[Term], reference: int) -> str:
    related = [
        f"{name} ({p_text(value)})" for name, value in p.items() if value is not None and value <= ALPHA
    ]
    others = [f"{name} ({p_text(value)})" for name, value in p.items() if value is not None and value > ALPHA]
    sentences = [f"Membership is related to {', '.join(related)}."] if related else []
    sentences += [f"No relation to membership was found for {', '.join(others)}."] if others else []
    if unbounded := dict.fromkeys(term.covariate for term in terms if None in term.coefficients):
        sentences.append(
            f"Some values of {', '.join(unbounded)} all but rule out a cluster, so those odds have no finite "
            "estimate."
        )
    against = f"cluster {reference + 1}" if reference else "the first cluster"
    return " ".join([*sentences, f"Odds are against {against}, with the other covariates held equal."])


def covariate_table(covariates: MembershipRegression, labels: list[str]) -> pl.DataFrame:
    terms = covariates.terms + ([covariates.intercept] if covariates.intercept else [])
    others = np.delete(np.arange(len(labels)), covariates.reference - 1)

    def flat(field: str) -> Array:
        return np.array([getattr(term, field) for term in terms], np.float64)[:, others].ravel()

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
            pl.Series("covariate", [term.covariate for term in terms for _ in others]),
            pl.Series("category", [term.category for term in terms for _ in others], pl.String),
            label_series("cluster", np.tile(others, len(terms)), labels),
            *(pl.Series(name, values, nan_to_null=True) for name, values in figures.items()),
        ]
    )
