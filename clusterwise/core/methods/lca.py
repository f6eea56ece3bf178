"""Latent class analysis."""

from dataclasses import replace
from typing import Literal

from clusterwise.core.latent.covariance import DiagonalModel
from clusterwise.core.methods.mixture import Mixture
from clusterwise.core.prepare.choices import Needs


class Lca(Mixture):
    """Latent class analysis, for categorical items or a mix of categorical and numeric ones."""

    method: Literal["lca"] = "lca"
    categorical: list[str] | None = None
    """Variables to treat as categories. By default: categories, ordinals, and whole numbers with at most 10 values."""
    model: DiagonalModel | None = None
    """The variances of the numeric variables, if there are any; by default EEI."""

    title = "latent class analysis"
    assumes = (
        "Inside a class the answers are unrelated to each other, so every association between items is put "
        "down to the classes."
    )

    @property
    def covariance_model(self) -> str:
        return self.model or "EEI"

    @property
    def needs(self) -> Needs:
        given = None if self.categorical is None else tuple(self.categorical)
        return replace(super().needs, takes_categories=True, numbers_as_categories=given)

    def details(self) -> list[str]:
        return [f"covariance model {self.model}", *super().details()] if self.model else super().details()
