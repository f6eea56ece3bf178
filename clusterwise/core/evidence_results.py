"""The shape of the evidence in a result. Lists by cluster follow the order of the labels."""

from typing import Literal

from clusterwise.types import Figure, Record

EvidenceLevel = Literal["none", "standard", "thorough"]
Verdict = Literal["separated", "no_gap", "no_evidence", "not_tested"]


class SeparationTest(Record):
    """The data beside cluster-free twins that have its correlations and single-peaked margins."""

    p: float
    """For any structure beyond the twins'."""
    p_gap: float
    gap: float
    """The depth of the deepest valley between neighbouring groups. A gap needs 2.75 or more."""
    twin_gap: float
    """The depth that 95% of the twins stay under."""
    excess: float
    """The largest share of the variance that 2 to 4 groups explain beyond what they do in the twins."""
    twins: int
    n_tested: int
    notes: list[str]
    """How the tested rows were drawn or completed."""


class Assumption(Record):
    name: Literal["uncorrelated", "equal_spread"]
    holds: bool
    figure: float
    """The strongest correlation left inside the clusters, or the largest ratio of two clusters' SDs."""
    variables: list[str]
    summary: str


class Definition(Record):
    """What counts as a cluster here."""

    summary: str
    assumptions: list[Assumption] = []
    level_only: bool | None = None
    """Whether the clusters are only low to high on one common factor."""
    common_factor_share: Figure = None
    """How much of the difference between the clusters lies along the first principal component."""
    level_summary: str | None = None


class Stability(Record):
    summary: str
    jaccard: list[Figure]
    """Each cluster's mean overlap with its best match in a resample, from 0 to 1."""
    jaccard_errors: list[Figure]
    """Monte Carlo standard errors."""
    dissolved: list[Figure]
    """The share of resamples in which the overlap was 0.5 or less."""
    ratings: list[Literal["stable", "doubtful", "unstable"] | None]
    """By `jaccard`: from 0.75, from 0.6, and below."""
    stay_rate: Figure
    """The mean of the `stay_rate` column."""
    resamples: int
    failed: int
    sample_size: int | None = None
    """About how many rows or sequences a resample held, if fewer than there are."""
    k_shares: dict[int, float] | None = None
    """With `thorough`: how often a resample chose each k."""


class RatioTest(Record):
    """k classes against k − 1."""

    k: int
    statistic: Figure = None
    p: Figure = None
    """(b + 1)/(B + 1), over the replicates that did not fail. From 0.15 up it is a lower bound."""
    at_floor: bool = False
    """No replicate reached the statistic, so p is only an upper bound."""
    replicates: int = 0
    failed: int = 0


class LikelihoodRatio(Record):
    summary: str
    tests: list[RatioTest]
    n_tested: int


class MarkovComparison(Record):
    """The sequences beside ones in which each state depends only on the one before."""

    summary: str
    p: float
    beyond_markov: bool
    k: int
    """Where the sequences stand out most; the silhouettes are for this many groups."""
    silhouette: float
    chain_silhouette: float
    chains: int
    n_tested: int


class ChainTest(Record):
    """The data beside sequences from one Markov chain, whose states may be misread."""

    p: float
    """For the data dividing more clearly than they do. The verdict `separated` needs 0.05 or less."""
    chain_gap: float
    """The depth that 95% of the simulated sets stay under."""
    chains: int


class Evidence(Record):
    level: EvidenceLevel
    verdict: Verdict
    groups: int | None = None
    """How many separated groups the test confirms: 1 unless the verdict is `separated`, null if nothing was tested."""
    confirmed: list[list[str]] | None = None
    """The labels of the clusters that make up each of those groups. Null if no boundary follows the gap."""
    headline: str
    summary: str
    good_for: str
    """What the partition can be used for, given the verdict."""
    reason: str | None = None
    """Why the verdict is `not_tested`."""
    test: SeparationTest | None = None
    chain: ChainTest | None = None
    """For sequences in which `test` found a gap."""
    definition: Definition | None = None
    stability: Stability | None = None
    likelihood_ratio: LikelihoodRatio | None = None
    markov: MarkovComparison | None = None

    def renamed(self, new_label: dict[str, str]) -> "Evidence":
        confirmed = self.confirmed and [[new_label[label] for label in group] for group in self.confirmed]
        return self.model_copy(update={"confirmed": confirmed})


class Estimate(Record):
    value: Figure
    error: Figure
    """The Monte Carlo standard error."""
