"""Where a respondent's row or sequence stands as an example, the nearest remaining member takes its place."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from clusterwise.analyses.erasure.respondent import Respondent
from clusterwise.analyses.finished import FinishedTrajectories
from clusterwise.core.distances.base import Distance
from clusterwise.core.latent.rule import MixtureRule
from clusterwise.core.panel.sequences import ENDED
from clusterwise.core.prepare.variables import TableCells
from clusterwise.core.rules import NOISE
from clusterwise.core.stages.models import Model
from clusterwise.core.stages.states.model import StatesModel
from clusterwise.core.stages.trajectories.model import TrajectoryModel
from clusterwise.result import Analysis, cluster_numbers
from clusterwise.types import Array

Document = dict[str, Any]
Tables = dict[str, pl.DataFrame]


def _equal(items: Array, item: Array) -> Array:
    """To within single precision, in which some methods keep their examples."""
    return np.asarray(np.isclose(items, item, rtol=1e-6, atol=1e-9, equal_nan=True).all(axis=1))


@dataclass(frozen=True)
class _Members:
    """The items of a stage, as its method saw them."""

    items: Array
    labels: Array
    is_theirs: Array
    distance: Distance

    def remaining(self, cluster: int | None = None) -> Array:
        is_member = self.labels != NOISE if cluster is None else self.labels == cluster
        return np.flatnonzero(is_member & ~self.is_theirs)

    def nearest(self, item: Array, among: Array) -> int:
        gaps = self.distance.between(self.items[among], item[None].astype(self.items.dtype))[:, 0]
        return int(among[np.nan_to_num(gaps, nan=np.inf).argmin()])

    def theirs_among(self, examples: list[Any]) -> list[int]:
        """The places of the examples that are a row of theirs, and of nobody else."""
        given, found = np.array(examples, np.float64), set[int]()
        for item in self.items[self.is_theirs]:
            if (is_same := _equal(given, item)).any() and not _equal(
                self.items[self.remaining()], item
            ).any():
                found.update(np.flatnonzero(is_same).tolist())
        return sorted(found)

    def stand_in(self, example: list[Any], cluster: int | None) -> list[Any]:
        among = own if len(own := self.remaining(cluster)) else self.remaining()
        if not len(among):
            return [0] * len(example)
        return self.items[self.nearest(np.array(example, np.float64), among)].tolist()

    @cached_property
    def emptied(self) -> list[int]:
        """The clusters that held nobody else, and whose figures are therefore their answers."""
        return [
            c
            for c in np.unique(self.labels[self.is_theirs]).tolist()
            if c != NOISE and not len(self.remaining(c))
        ]

    def replaced(self, rule: Any) -> Any:
        """A rule's JSON with other examples, wherever it holds a list of items."""
        if isinstance(rule, dict):
            if "prototypes" in rule and "clusters" in rule:
                return self._other_prototypes(rule)
            return {name: self.replaced(part) for name, part in rule.items()}
        if not isinstance(rule, list):
            return rule
        if not rule or not all(self._is_item(row) for row in rule):
            return [self.replaced(part) for part in rule]
        # Whole numbers may equal a row by chance, as a list of probabilities that are 0 or 1 can.
        theirs = [at for at in self.theirs_among(rule) if self.emptied or any(x % 1 for x in rule[at] if x)]
        return [self.stand_in(row, None) if place in theirs else row for place, row in enumerate(rule)]

    def _is_item(self, row: Any) -> bool:
        is_flat = isinstance(row, list) and all(isinstance(cell, int | float | None) for cell in row)
        return is_flat and len(row) == self.items.shape[1]

    def _other_prototypes(self, rule: Document) -> Document:
        theirs, kept, orphaned = self.theirs_among(rule["prototypes"]), [], []
        for place, (prototype, cluster) in enumerate(zip(rule["prototypes"], rule["clusters"], strict=True)):
            if place not in theirs:
                kept.append((prototype, cluster))
            elif len(self.remaining(cluster)):
                kept.append((self.stand_in(prototype, cluster), cluster))
            else:
                orphaned.append(cluster)
        # Of equally near prototypes the first wins, so a copy at the end gives an empty cluster no rows.
        kept += [(kept[0][0] if kept else [0] * self.items.shape[1], cluster) for cluster in orphaned]
        return rule | {"prototypes": [each for each, _ in kept], "clusters": [cluster for _, cluster in kept]}


def with_other_examples(analysis: Analysis, respondent: Respondent) -> Analysis:
    if not respondent.is_theirs.any():
        return analysis
    result, tables = analysis.result.model_dump(mode="json"), dict(analysis.tables)
    models = dict[str, Model]()
    for part, model in sorted(analysis.models.items(), key=lambda pair: pair[0] != "states"):
        document = model.model_dump(mode="json")
        if isinstance(model, StatesModel) and part == "states":
            raw, members = _states(model, respondent, tables["observations"])
            document |= {name: members.replaced(document[name]) for name in document.keys() - {"preparation"}}
            if means := (document.get("answers") or {}).get("means"):
                others = [own for cluster, own in enumerate(means) if cluster not in members.emptied]
                for cluster in members.emptied:
                    means[cluster] = np.mean(others or np.zeros_like(means), axis=0).tolist()
            _in_state_tables(tables, model, raw, members, respondent)
            _without_lone_answers(document, tables, model, raw, members)
        if isinstance(model, TrajectoryModel):
            if model.states_model:
                inner = models["states"].model_copy(update={"stacking": model.states_model.stacking})
                document["states_model"] = inner.model_dump(mode="json")
            _in_trajectories(document, result["trajectories"], tables, model.distance, respondent)
        models[part] = type(model).model_validate(document)
    return Analysis(type(analysis.result).model_validate(result), tables, models)


def _states(model: StatesModel, respondent: Respondent, observations: pl.DataFrame) -> tuple[Array, _Members]:
    """The rows in original units, and as members."""
    raw, values = model.preparation.read(TableCells(respondent.table))
    labels = cluster_numbers(observations["state"], len(model.labels))
    return raw, _Members(np.ascontiguousarray(values), labels, respondent.is_theirs, model.distance)


def _in_state_tables(
    tables: Tables, model: StatesModel, raw: Array, members: _Members, respondent: Respondent
) -> None:
    if "is_medoid" in tables["observations"]:
        were_medoids = tables["observations"]["is_medoid"].fill_null(False).to_numpy() & members.is_theirs
        for cluster in set(members.labels[were_medoids].tolist()) - set(members.emptied):
            _next_medoid(
                tables, model, raw, members, int(np.argmax(were_medoids & (members.labels == cluster)))
            )
    for name in ("profiles", "estimates") if members.emptied else ():
        if name in tables:
            is_emptied = pl.col("state").to_physical().is_in(members.emptied).fill_null(False)
            tables[name] = tables[name].with_columns(pl.when(~is_emptied).then(pl.col(pl.Float64)))
    _unplotted(tables, raw, respondent)


def _without_lone_answers(
    document: Document, tables: Tables, model: StatesModel, raw: Array, members: _Members
) -> None:
    """Where nobody else in a cluster answered a number, its mean is theirs. The model takes the other clusters'."""
    n_levels, answered = model.preparation.n_levels, ~np.isnan(raw)
    has_mixture = isinstance(getattr(model.rule, "emissions", model.rule), MixtureRule)
    for cluster in set(members.labels[members.is_theirs].tolist()) - {NOISE, *members.emptied}:
        by_them = answered[members.is_theirs & (members.labels == cluster)].any(axis=0)
        is_lone = by_them & ~answered[members.remaining(cluster)].any(axis=0) & np.equal(n_levels, 0)
        for j in np.flatnonzero(is_lone).tolist():
            is_theirs = (pl.col("state").to_physical() == cluster) & (
                pl.col("variable") == model.preparation.names[j]
            )
            for name in {"profiles", "estimates"} & tables.keys():
                tables[name] = tables[name].with_columns(
                    pl.when(~is_theirs.fill_null(False)).then(pl.col(pl.Float64))
                )
            mixture = document["rule"].get("emissions", document["rule"]) if has_mixture else None
            with_indicators = sum(max(n, 1) for n in n_levels[:j])
            for part, place in ((document.get("answers"), with_indicators), (mixture, n_levels[:j].count(0))):
                if part:
                    others = [own[place] for number, own in enumerate(part["means"]) if number != cluster]
                    part["means"][cluster][place] = float(np.mean(others or 0))


def _next_medoid(tables: Tables, model: StatesModel, raw: Array, members: _Members, old: int) -> None:
    cluster = int(members.labels[old])
    among = members.remaining(cluster)
    new, observations = members.nearest(members.items[old], among), tables["observations"]
    changed = [observations["is_medoid"].scatter(among, _equal(members.items[among], members.items[new]))]
    if (
        own := observations["distance"][old]
    ) is not None and own < 1e-6:  # the others' would give the row away
        gaps = members.distance.between(members.items[among], members.items[new : new + 1])[:, 0]
        changed.append(observations["distance"].scatter(among, gaps.astype(np.float64)))
    tables["observations"] = observations.with_columns(changed)
    answers = [
        np.arange(n_levels) == answer if n_levels else [answer]
        for answer, n_levels in zip(raw[new], model.preparation.n_levels, strict=True)
    ]
    profiles = tables["profiles"]
    rows = (profiles["state"].to_physical() == cluster).arg_true()
    medoid = pl.Series(np.concatenate(answers).astype(np.float64), nan_to_null=True)
    tables["profiles"] = profiles.with_columns(profiles["medoid"].scatter(rows, medoid))


def _unplotted(tables: Tables, raw: Array, respondent: Respondent) -> None:
    """Their points in the charts' samples, where their id is blank or shared and so does not find them."""
    observed = tables["observations"]
    for row in np.flatnonzero(respondent.is_theirs).tolist():
        if (own := observed["id"][row]) in respondent.ids or (state := observed["state"][row]) is None:
            continue
        is_alike = pl.col("id").eq_missing(own) & (pl.col("state") == state)
        if (sample := tables.get("chart_rows")) is not None:
            has_answers = _equal(sample.select(pl.col(r"^value_\d+$")).to_numpy(), raw[row])
            tables["chart_rows"] = sample.filter(~(is_alike & pl.Series(has_answers)))
        if "twin_sample" in tables:  # which holds no answers to tell such points apart by
            tables["twin_sample"] = tables["twin_sample"].filter(~(is_alike & (pl.col("source") == "data")))


def _in_trajectories(
    model: Document, solution: Document, tables: Tables, distance: Distance, respondent: Respondent
) -> None:
    people = FinishedTrajectories.of(tables, solution["k"])
    is_theirs = people.ids.is_in(list(respondent.ids)).to_numpy()
    if people.paths is None or not is_theirs.any():
        return
    members = _Members(np.ascontiguousarray(people.paths, np.int32), people.labels, is_theirs, distance)
    model["rule"] = members.replaced(model["rule"])
    for cluster, description in enumerate(solution["descriptions"]):
        codes = [solution["states"].index(state) for state in description["medoid"]]
        medoid = codes + [ENDED] * (members.items.shape[1] - len(codes))
        if cluster in members.emptied:
            description |= {"medoid": [], "modal": [], "indices": dict.fromkeys(description["indices"])}
        elif not members.theirs_among([medoid]):
            continue
        medoid = members.stand_in(medoid, cluster)
        if model.get("medoids"):
            model["medoids"][cluster] = medoid
        if cluster not in members.emptied:
            description["medoid"] = [solution["states"][code] for code in medoid if code != ENDED]
            _measure_from(np.array([medoid], np.int32), cluster, people.ids, members, tables)
    for name, table in tables.items() if members.emptied else ():
        if isinstance(table.schema.get("trajectory"), pl.Enum) and "id" not in table:
            tables[name] = table.filter(
                ~pl.col("trajectory").to_physical().is_in(members.emptied).fill_null(False)
            )


def _measure_from(medoid: Array, cluster: int, ids: pl.Series, members: _Members, tables: Tables) -> None:
    among = members.remaining(cluster)
    gaps = members.distance.between(members.items[among], medoid)[:, 0]
    distance = pl.col("id").replace_strict(
        ids.gather(among), gaps.astype(np.float64), default=pl.col("distance")
    )
    if "probability_1" not in tables["subjects"]:  # a likelihood method's distance is not to the medoid
        tables["subjects"] = tables["subjects"].with_columns(
            distance.cast(tables["subjects"]["distance"].dtype).alias("distance")
        )
