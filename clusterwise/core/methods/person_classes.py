"""What the methods share that put whole people in latent classes."""

from abc import abstractmethod
from typing import Any

from clusterwise.core.latent.estimates import Block, coefficient_block, share_block
from clusterwise.core.latent.membership import Membership
from clusterwise.core.latent.person_mixture import Courses, PersonMixture
from clusterwise.core.methods.base import Chosen
from clusterwise.core.methods.families import PanelMethod, PersonCovariates
from clusterwise.core.methods.latent import LatentMethod
from clusterwise.core.panel.panel import Panel
from clusterwise.core.rules import Rule
from clusterwise.core.space import Space, panel_of
from clusterwise.types import Array


class PersonClasses(LatentMethod, PanelMethod, PersonCovariates):
    stage = "trajectories"

    @abstractmethod
    def courses(self, panel: Panel, rule: Rule | None) -> Courses:
        """What a class says of a person. `rule` says which form of it, where a fit has chosen one."""

    @abstractmethod
    def course_blocks(self, courses: Any, chosen: Chosen, part: Array) -> list[Block]: ...

    def details(self) -> list[str]:
        predicted = [f"membership predicted by {', '.join(self.covariates)}"] if self.covariates else []
        return [*predicted, *super().details()]

    def latent_model(self, space: Space, rule: Rule | None = None) -> PersonMixture[Any]:
        panel = panel_of(space)
        return PersonMixture(Membership.of(panel.covariates, panel.weights), self.courses(panel, rule))

    def blocks(self, model: PersonMixture[Any], chosen: Chosen, theta: Array) -> list[Block]:
        k, membership = chosen.rule.k, model.membership
        priors, own = model.split(k, theta)
        blocks = [share_block(membership, k, priors, chosen.labels)]
        if chosen.covariates and k > 1:
            coefficients = membership.coefficients(k, priors)
            blocks.append(
                coefficient_block(coefficients, chosen.covariates.terms, membership.spread, chosen.labels)
            )
        return blocks + self.course_blocks(model.courses, chosen, own)
