"""What predicts membership: a multinomial regression, by Bakk and Kuha's (2018) two-step estimator.

The classes stay as they were fitted, and only their shares depend on the covariates. A member's likelihood in
each class is their posterior over their prior; for a method without probabilities it is 1 in their own.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import ndtri, softmax

from clusterwise.analyses.outcomes.measures import Measure
from clusterwise.analyses.outcomes.membership import Membership
from clusterwise.analyses.outcomes.result import MembershipRegression, Term
from clusterwise.analyses.outcomes.significance import association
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
    matrix: Array
    """(len(rows), terms): an intercept, z-scores, and indicators of all categories but the first."""
    to_units: Array
    """(terms, terms) takes coefficients of the matrix to those of the covariates as they were given."""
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
        matrix = np.column_stack(columns)
        if len(rows) < 2 * len(columns) * (k - 1):
            raise InputError(
                f"Only {len(rows)} members have every covariate, too few for so many.", "covariates"
            )
        if np.linalg.eigvalsh(matrix.T @ matrix)[0] < 1e-8 * len(rows):
            raise InputError("One of the covariates follows from the others. Leave it out.", "covariates")
        to_units = np.diag(1 / np.array(units))
        to_units[0] -= np.divide(centres, units)
        return cls(rows, matrix, to_units, terms)


@dataclass(frozen=True)
class _Regression:
    """Coefficients are (k − 1) × terms, flattened, against the first column of `likelihoods`."""

    matrix: Array
    likelihoods: Array
    weights: Array

    def chances(self, coefficients: Array) -> tuple[Array, Array, Array]:
        """Each class's chance before and after seeing the member's answers; and the answers' chance."""
        logits = self.matrix @ coefficients.reshape(-1, self.matrix.shape[1]).T
        before = softmax(np.column_stack([np.zeros(len(logits)), logits]), axis=1)
        joint = before * self.likelihoods
        chance = np.maximum(joint.sum(axis=1), 1e-300)
        return before, joint / chance[:, None], chance

    def loss(self, coefficients: Array) -> tuple[float, Array]:
        before, after, chance = self.chances(coefficients)
        gradient = (((before - after).T[1:] * self.weights) @ self.matrix).ravel()
        loss = _RIDGE * coefficients @ coefficients / 2 - self.weights @ np.log(chance)
        return loss, gradient + _RIDGE * coefficients

    def curvature(self, coefficients: Array) -> Array:
        before, after, _ = self.chances(coefficients)

        def block(a: int, b: int) -> Array:
            weights = before[:, a] * ((a == b) - before[:, b]) - after[:, a] * ((a == b) - after[:, b])
            return (self.matrix.T * (weights * self.weights)) @ self.matrix

        later = range(1, before.shape[1])
        return np.block([[block(a, b) for b in later] for a in later]) + _RIDGE * np.eye(len(coefficients))

    def fit(self, start: Array) -> Array:
        from scipy.optimize import minimize

        options = {"gtol": 1e-8 * len(self.matrix)}
        return minimize(self.loss, start, (), "trust-exact", True, self.curvature, options=options).x


def regress(predictors: Predictors, everyone: Membership, reference: int) -> MembershipRegression:
    """`reference` is a cluster's number, from 0."""
    rows, k, members = predictors.rows, everyone.k, everyone.of_rows(predictors.rows)
    order = np.append(reference, np.delete(np.arange(k), reference))
    weights = members.weights / members.weights.mean()
    model = _Regression(predictors.matrix, members.assigned[:, order], weights)
    naive = coefficients = model.fit(np.zeros((k - 1) * len(predictors.terms)))
    if everyone.is_corrected:
        model = replace(model, likelihoods=everyone.likelihoods[rows][:, order])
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


def _score_covariance(model: _Regression, coefficients: Array, members: Membership) -> Array:
    before, after, _ = model.chances(coefficients)
    residuals, n_people = (after - before)[:, 1:] * model.weights[:, None], len(members.starts)
    products = members.covariance(
        lambda rows: (residuals[rows, :, None] * model.matrix[rows, None]).reshape(-1, len(coefficients))
    )
    return products * n_people / max(n_people - model.matrix.shape[1], 1)


def _first_step_covariance(
    model: _Regression, coefficients: Array, rows: Array, order: Array, everyone: Membership
) -> Array | float:
    """Of the score, as the classes move within their own sampling error."""
    if (step := everyone.first_step) is None:
        return 0.0
    _, own, theirs = np.intersect1d(rows, step.rows, return_indices=True)
    weights = model.weights[own] * len(rows) / max(len(own), 1)

    def score(posteriors: Array, priors: Array) -> Array:
        likelihoods = (posteriors / priors)[theirs][:, order]
        return _Regression(model.matrix[own], likelihoods, weights).loss(coefficients)[1]

    moves = step.deviations(score)
    return moves.T @ moves


def _score_test(model: _Regression, coefficients: Array, tested: Array, members: Membership) -> float | None:
    """Unlike Wald's test, it holds for a rare category, and keeps its power where one rules a cluster out."""
    without = replace(model, matrix=model.matrix[:, ~tested])
    start = coefficients.reshape(-1, len(tested))[:, ~tested].ravel()
    before, after, _ = without.chances(without.fit(start.clip(-3, 3)))
    uncertainty = np.sqrt((before * (1 - before)).sum(axis=1))
    root = (np.sqrt(model.weights) * uncertainty)[:, None]
    explained = np.linalg.lstsq(without.matrix * root, model.matrix[:, tested] * root, rcond=None)[0]
    residuals = (after - before)[:, 1:] * model.weights[:, None]
    own = model.matrix[:, tested] - without.matrix @ explained
    return association(residuals, own, model.weights * uncertainty, members).p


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
