"""The shape of a clustering result."""

from typing import Any, Literal

from clusterwise.core.evidence_results import Evidence
from clusterwise.types import Figure, Record, Stage


class FitIndices(Record):
    """What does not apply to the method is null."""

    silhouette: Figure = None
    silhouette_error: Figure = None
    """The standard error, where the silhouette comes from a sample."""
    min_size: int | None = None
    max_size: int | None = None
    min_share: Figure = None
    size_ratio: Figure = None
    calinski_harabasz: Figure = None
    davies_bouldin: Figure = None
    total_withinss: Figure = None
    mean_medoid_distance: Figure = None
    point_biserial: Figure = None
    """For sequences: the correlation, over pairs, between their distance and being in different clusters."""
    hubert_gamma: Figure = None
    """From −1 to 1: how much more often a pair inside a cluster is closer than a pair across two, than not."""
    hubert_c: Figure = None
    """The distances inside the clusters, from 0 if they are the smallest there are to 1 if the largest."""
    merge_jump: Figure = None
    """For hierarchical_kmeans: the height of the next Ward merge over that of the last."""
    merit: Figure = None
    """For auto: how much the partition looks like groups or, for a cut, how stable it is. Higher is better."""
    min_separation: Figure = None
    """For auto: how many SDs apart the closest two classes are. A cut has none."""
    log_likelihood: Figure = None
    n_parameters: int | None = None
    aic: Figure = None
    bic: Figure = None
    sabic: Figure = None
    caic: Figure = None
    awe: Figure = None
    clc: Figure = None
    kic: Figure = None
    icl: Figure = None
    entropy: Figure = None
    prob_min: Figure = None
    prob_max: Figure = None
    g_squared: Figure = None
    chi_squared: Figure = None
    df: int | None = None
    """With `g_squared` and `chi_squared`, where all variables are categorical: over the rows that answer them all."""
    identified: bool | None = None
    """False where no answers to these variables could fix so many parameters."""
    ratio_p: Figure = None
    """Of the bootstrap test of k classes against k − 1, where it was run."""
    converged: bool | None = None
    starts: int | None = None
    starts_at_best: int | None = None
    sample_size: int | None = None
    """How many items the method saw at a time, where it used samples."""


class Candidate(Record):
    """One fit that was compared."""

    id: str
    method: str
    model: str | None = None
    distance: str | None = None
    k: int | None
    fit: FitIndices | None = None
    eligible: bool = True
    reason: str | None = None
    """Why it failed or could not be chosen."""
    recommended: bool = False
    options: dict[str, Any] = {}
    """The `states` or `trajectories` options that fit this candidate alone."""


class Solution(Record):
    method: str
    model: str | None = None
    distance: str | None = None
    k: int
    criterion: str | None = None
    """What chose k; null if k was given."""
    rationale: str | None = None
    """For auto: what was chosen and why."""
    labels: list[str]
    settings: dict[str, float] = {}
    """Those that the method may have chosen for itself, such as `eps`."""
    weight: str | None = None
    """The column that the fit and the shares are weighted by; null if they are unweighted."""
    sizes: list[int]
    """Plain counts, whatever the weights."""
    shares: list[float]
    n_noise: int = 0
    fit: FitIndices
    candidates: list[Candidate]
    scoring_agreement: Figure = None
    """The share of fitted rows that the model's rule puts in their own cluster."""
    model_id: str | None = None
    evidence: Evidence | None = None


class Separation(Record):
    variable: str
    measure: Literal["eta_squared", "cramers_v_squared"]
    effect: Figure
    """From 0 to 1: how much of the variable the clusters account for."""


class StatesSolution(Solution):
    suggested_labels: list[str] | None = None
    """Names from what sets each state apart, ready for `PATCH /v1/jobs/{id}/labels`."""
    separation: list[Separation] = []
    """The variables, from the one that differs most between clusters."""
    separation_note: str = (
        "Descriptive only: the clusters were made from these variables, so no test applies."
    )

    @property
    def is_unnamed(self) -> bool:
        return self.labels == [f"State {number + 1}" for number in range(self.k)]


class Agreement(Record):
    a: str
    b: str
    adjusted_rand: Figure


class Selection(Record):
    """A grid of candidates. It recommends one for each method and distance, and picks none."""

    stage: Stage
    candidates: list[Candidate]
    recommended: list[str]
    criteria: dict[str, str]
    """For each recommended candidate, what chose it."""
    agreement: list[Agreement]
    """Between each pair of recommended candidates, on the rows or people that both used."""
