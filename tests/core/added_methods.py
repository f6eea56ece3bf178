"""Methods that the product does not have, one of each kind. `test_additions.py` lists them."""

from dataclasses import replace
from typing import Literal

import numpy as np
from scipy.special import logsumexp

from clusterwise.core.indices.information import information_criteria
from clusterwise.core.methods.base import Fit, Method
from clusterwise.core.methods.families import PanelMethod, PersonCovariates
from clusterwise.core.rules import NearestRule, PanelRule, Prediction


def spread_over(values, k):
    return np.quantile(values, (np.arange(k) + 0.5) / k)


class Bands(Method):
    """Bands of the first variable."""

    method: Literal["bands"] = "bands"
    title = "banding"
    assumes = "Nothing at all."

    def fit(self, space, ks, seed, progress):
        places = {k: spread_over(np.arange(len(space)), k).astype(int) for k in ks}
        rules = {k: NearestRule.of(space.items[places[k]]) for k in ks}
        return {k: Fit(rule.predict_space(space).labels, rule) for k, rule in rules.items()}


class LevelRule(PanelRule):
    """A person's mean on the first channel is normal around their class's level."""

    rule: Literal["level"] = "level"
    levels: list[float]
    by_step: bool

    @property
    def k(self):
        return len(self.levels)

    def suits(self, n_levels):
        return True

    def renumbered(self, new_number):
        return self.model_copy(update={"levels": [self.levels[c] for c in np.argsort(new_number)]})

    def predict_panel(self, panel):
        assert self.by_step or (
            panel.covariates.shape == (len(panel), 1) and np.isfinite(panel.covariates).all()
        )
        gaps = np.abs(np.nanmean(panel.values[..., 0], axis=1)[:, None] - self.levels)
        gaps = gaps[np.nonzero(panel.observed)[0]] if self.by_step else gaps
        logs = -8 * gaps**2
        return Prediction(
            gaps.argmin(axis=1), gaps.min(axis=1), np.exp(logs - logsumexp(logs, 1, keepdims=True))
        )


class Levels(PanelMethod):
    title = "levelling"
    assumes = "People keep to one level."
    rule_type = LevelRule

    def fit(self, space, ks, seed, progress):
        panel = space.panel
        means, fits = np.nanmean(panel.values[..., 0], axis=1).repeat(panel.counts), {}
        for k in ks:
            rule = LevelRule(levels=spread_over(means, k).tolist(), by_step=self.stage == "states")
            found = rule.predict_panel(panel)
            indices = information_criteria(-8 * (found.distances**2).sum(), k, panel.n_people, 0.0)
            fits[k] = Fit(found.labels, rule, indices)
        return fits


class StateLevels(Levels):
    method: Literal["state_levels"] = "state_levels"

    @property
    def needs(self):
        return replace(super().needs, takes_categories=True)


class SequenceLevels(Levels, PersonCovariates):
    method: Literal["sequence_levels"] = "sequence_levels"
    stage = "trajectories"
    reads = "states"


class CurveLevels(Levels, PersonCovariates):
    method: Literal["curve_levels"] = "curve_levels"
    stage = "trajectories"
    own_times = True
