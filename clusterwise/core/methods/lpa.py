"""Latent profile analysis."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from clusterwise.core.latent.covariance import CovarianceModel
from clusterwise.core.methods.mixture import Mixture

TIDYLPA_MODELS = {"1": "EEI", "2": "VVI", "3": "EEE", "6": "VVV"}
_SHAPES = {
    "II": "classes are round, with no correlations inside them",
    "I": "variables are uncorrelated inside each class",
    "": "variables may be correlated inside each class",
}


def _model_code(given: Any) -> Any:
    return TIDYLPA_MODELS.get(str(given), str(given).upper())


ModelCode = Annotated[
    CovarianceModel,
    BeforeValidator(_model_code, json_schema_input_type=CovarianceModel | Literal[1, 2, 3, 6]),
]


class Lpa(Mixture):
    """Latent profile analysis: a mixture of normal distributions, fitted on every observed cell."""

    method: Literal["lpa"] = "lpa"
    model: ModelCode = "EEI"
    """mclust's code for the classes' volume, shape and orientation; or tidyLPA's 1, 2, 3 or 6. EEI has equal
    variances and VVI varying ones; EEE has equal covariances and VVV varying ones."""

    title = "latent profile analysis"
    assumes = (
        "A cluster is one bell-shaped (normal) cloud. Models ending in I also take the variables to be "
        "uncorrelated inside a cluster, so they use extra clusters to account for any correlation."
    )

    @property
    def covariance_model(self) -> str:
        return self.model

    def details(self) -> list[str]:
        return [f"covariance model {self.model}", *super().details()]

    def shape(self) -> str:
        words = next(words for ending, words in _SHAPES.items() if self.model.endswith(ending))
        return f"Model {self.model}: {words}."
