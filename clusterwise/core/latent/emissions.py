"""What a class says of a row: normal numbers under one of 14 covariance models, and independent categories."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from clusterwise.core.latent import starts
from clusterwise.core.latent.covariance import (
    VARYING,
    n_axis_sets,
    n_covariance_parameters,
    new_axes,
    structure_of,
)
from clusterwise.core.latent.densities import NONE, Density, Findings, RowData, visit
from clusterwise.core.latent.logit import Patterns
from clusterwise.core.latent.m_step import Estimated, Family, estimate, new_estimated
from clusterwise.core.latent.observations import Observations
from clusterwise.core.latent.parameters import Parameters, draw_values
from clusterwise.types import Array


@dataclass(frozen=True)
class Emissions:
    """Its part of a theta is the classes' statistics (see `m_step`) for one unit of weight, then any axes."""

    data: Observations
    covariance_model: str

    @classmethod
    def of(
        cls, values: Array, weights: Array, n_levels: tuple[int, ...], covariance_model: str
    ) -> "Emissions":
        return cls(Observations.of(values, weights, n_levels), covariance_model)

    @cached_property
    def family(self) -> Family:
        structure = structure_of(self.covariance_model, self.d)
        return Family(structure, self.data.offsets, self.data.variances, Patterns(NONE, np.empty(0)))

    @property
    def d(self) -> int:
        return len(self.data.variances)

    @property
    def full(self) -> bool:
        return bool(self.family.structure.orientation)

    @cached_property
    def second(self) -> int:
        """Where Σxx' begins among a class's statistics."""
        return 1 + self.d + int(self.data.offsets[-1])

    def n_statistics(self, k: int) -> int:
        return k * (self.second + self.d * (self.d if self.full else 1))

    def size(self, k: int) -> int:
        return self.n_statistics(k) + n_axis_sets(self.family.structure, k) * self.d**2

    def n_parameters(self, k: int) -> int:
        """Without the classes' shares."""
        for_each_class = sum(levels - 1 if levels else 1 for levels in self.data.n_levels)
        return k * for_each_class + n_covariance_parameters(self.covariance_model, self.d, k)

    def positive(self, k: int) -> Array:
        marks = np.zeros(self.size(k), bool)
        of_statistics = marks[: self.n_statistics(k)].reshape(k, -1)
        of_statistics[:, 0] = of_statistics[:, 1 + self.d : self.second] = True
        return marks

    def split(self, k: int, parts: Array) -> tuple[Array, Array]:
        """Copies of the (..., k, statistics) and the (..., sets, d, d) axes."""
        lead, end, sets = parts.shape[:-1], self.n_statistics(k), n_axis_sets(self.family.structure, k)
        axes = parts[..., end : self.size(k)].reshape(*lead, sets, self.d, self.d)
        return parts[..., :end].reshape(*lead, k, -1).copy(), axes.copy()

    def joined(self, statistics: Array, axes: Array) -> Array:
        lead = statistics.shape[:-2]
        return np.concatenate([statistics.reshape(*lead, -1), axes.reshape(*lead, -1)], axis=-1)

    def _part_at(self, centred: Parameters) -> Array:
        shares, means, covariances, probabilities = centred
        if covariances.shape[-1] == 1:
            second = covariances[..., 0] + means**2
        else:
            second = np.tril(covariances + means[..., :, None] * means[..., None, :]).reshape(
                *shares.shape, -1
            )
        each = np.concatenate([np.ones((*shares.shape, 1)), means, probabilities, second], axis=-1)
        return self.joined(each * shares[..., None], new_axes(covariances, self.family.structure))

    def theta_of(self, parameters: Parameters) -> Array:
        """The inverse of `parameters`. Those of another covariance model give a start for this one."""
        shares, means, covariances, probabilities = parameters
        if self.full and covariances.shape[-1] == 1:
            covariances = covariances * np.eye(self.d)
        elif not self.full and covariances.shape[-1] > 1:
            covariances = covariances.diagonal(axis1=1, axis2=2)[..., None]
        return self._part_at(Parameters(shares, means - self.data.centre, covariances, probabilities))

    def straightened(self, k: int, parts: Array) -> Array:
        """With the nearest orthonormal axes, as extrapolation bends them."""
        statistics, axes = self.split(k, parts)
        if not axes.size:
            return parts
        left, _, right = np.linalg.svd(axes)
        return self.joined(statistics, left @ right)

    def _estimated(self, k: int, part: Array) -> tuple[bool, Estimated]:
        if len(part) > self.n_statistics(k):
            part = self.straightened(k, part)
        statistics, axes = self.split(k, part)
        model = new_estimated(self.family, k, axes, np.empty((k, 0)))
        return estimate(self.family, statistics, model), model

    def parameters(self, k: int, part: Array) -> Parameters:
        model = self._estimated(k, part)[1]
        return Parameters(
            model.shares, model.means + self.data.centre, model.covariances, model.probabilities
        )

    def tightness(self, k: int, part: Array) -> float:
        model = self._estimated(k, part)[1]
        variances = model.covariances.diagonal(axis1=1, axis2=2) if self.full else model.covariances[..., 0]
        squares = model.means**2 if VARYING in self.family.structure else model.shares @ model.means**2
        return float((model.pivots / (variances + squares)).min(initial=1))

    def random_starts(self, k: int, count: int, rng: np.random.Generator) -> Array:
        return self._part_at(starts.random_starts(self.data, self.full, k, count, rng))

    def moved_starts(self, k: int, part: Array, count: int, rng: np.random.Generator) -> Array:
        holds, model = self._estimated(k, part)
        if not holds:  # it was one step short of collapsing
            return self.random_starts(k, count, rng)
        return self._part_at(starts.moved_starts(self.data, Parameters(*model[:4]), count, rng))

    def _visit(self, k: int, part: Array, responsibilities: Array, found: Findings) -> bool:
        holds, model = self._estimated(k, part)
        if holds:
            log_dets, logs = np.log(model.pivots).sum(axis=1), np.log(model.probabilities)
            density = Density(np.zeros(k), NONE, model.means, model.precision, log_dets, logs, NONE)
            data = self.data
            visit(
                RowData(data.numbers, data.categories, NONE, data.weights, responsibilities), density, found
            )
        return holds

    def log_densities(self, k: int, part: Array) -> Array | None:
        """(rows, k), or None if a class has collapsed."""
        found = Findings.wanting(log_densities=np.empty((len(self.data), k)))
        return found.log_densities if self._visit(k, part, NONE, found) else None

    def statistics(self, k: int, part: Array, responsibilities: Array, owners: Array | None = None) -> Array:
        """(1 or owners, S) from (rows, k) weighted posteriors. `owners` gives each row's unit."""
        totals = np.zeros((1 if owners is None else owners.max() + 1, k, self.n_statistics(1)))
        found = Findings.wanting(
            statistics=totals, owners=np.empty(0, np.int64) if owners is None else owners
        )
        self._visit(k, part, np.ascontiguousarray(responsibilities), found)
        return self.pooled(totals).reshape(len(totals), -1)

    def pooled(self, statistics: Array) -> Array:
        """(..., k, statistics), in place. Equal covariances need only one Σxx', which leaves less to differentiate."""
        if VARYING not in self.family.structure:
            statistics[..., 0, self.second :] += statistics[..., 1:, self.second :].sum(axis=-2)
            statistics[..., 1:, self.second :] = 0
        return statistics

    def m_step(self, k: int, statistics: Array, part: Array) -> Array:
        end = self.n_statistics(k)
        stepped = np.concatenate([statistics / statistics[:: end // k].sum(), part[end:]])
        if len(part) > end:
            stepped[end:] = self._estimated(k, stepped)[1].axes.ravel()
        return stepped

    def subset(self, chosen: Array, weights: Array) -> "Emissions":
        return replace(self, data=self.data.subset(chosen, weights))

    def draw(self, k: int, part: Array, classes: Array, rng: np.random.Generator) -> "Emissions":
        """New values for rows of these classes, with the same gaps."""
        values = draw_values(self.parameters(k, part), self.data.n_levels, classes, rng)
        return replace(self, data=self.data.answered(values))
