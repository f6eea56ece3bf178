"""The laws that every method obeys."""

import numpy as np
import polars as pl
import pytest
from pydantic import TypeAdapter

from clusterwise.core.methods.catalogue import catalogue, methods_of
from clusterwise.core.methods.families import PanelMethod
from clusterwise.core.stages.models import Model
from clusterwise.errors import InputError
from clusterwise.intake import table_from_frame
from tests.core.samples import MODELS, fit, frame_of, groups, states_of

ENTRIES = {entry.name: entry for entry in catalogue() if entry.stage == "states"}
OPTIONS = [{"method": name} | ({} if entry.finds_k else {"k": 3}) for name, entry in ENTRIES.items()]
OPTIONS = [options | ({"model": "EEI"} if options["method"] == "hmm" else {}) for options in OPTIONS]
OPTIONS += [{"method": "lpa", "k": 3, "model": model} for model in MODELS if model != "EEI"]
OPTIONS += [{"method": "pam", "k": 3, "distance": distance} for distance in ("gower", "manhattan")]
every_method = pytest.mark.parametrize(
    "options", OPTIONS, ids=lambda options: "-".join(map(str, options.values()))
)
SELF_SCORING = ("auto", "lpa", "lca", "kmeans", "pam", "hierarchical_kmeans", "hmm")


def rows_each(options):
    """A method that follows people gets three rows for each."""
    return 3 if issubclass(methods_of("states")[options["method"]], PanelMethod) else 1


def frame_for(options, values, **columns):
    people, times = np.divmod(np.arange(len(values)), rows_each(options))
    return frame_of(values, **columns, **({"id": people, "wave": times} if times.any() else {}))


def tied_rows(seed, n=150):
    """Rounded, so that rows repeat and distances tie."""
    return groups(seed, n)[0].round() + 20


@every_method
@pytest.mark.parametrize("seed", [1, 2])
def test_row_order_and_thread_count_change_nothing(options, seed, monkeypatch):
    frame, order = frame_for(options, tied_rows(seed)), np.random.default_rng(seed).permutation(150)
    monkeypatch.setenv("CLUSTERWISE_THREADS", "1")
    plain = fit(frame, **options)
    monkeypatch.setenv("CLUSTERWISE_THREADS", "3")
    shuffled = fit(frame[order], **options)
    assert shuffled.result == plain.result
    assert states_of(shuffled) == [states_of(plain)[row] for row in order]
    assert shuffled.tables["profiles"].equals(plain.tables["profiles"])


@pytest.mark.parametrize("method", ["auto", "lpa", "kmeans", "pam"])
def test_order_and_threads_change_nothing_where_samples_are_drawn(method, monkeypatch):
    frame, order = frame_of(groups(3, 12_000)[0]), np.random.default_rng(0).permutation(12_000)
    monkeypatch.setenv("CLUSTERWISE_THREADS", "1")
    plain = fit(frame, method=method, k=[2, 3])
    monkeypatch.setenv("CLUSTERWISE_THREADS", "3")
    assert fit(frame[order], method=method, k=[2, 3]).result == plain.result
    assert plain.result.states.fit.silhouette_error > 0


@every_method
def test_whole_weights_give_the_partition_of_repeated_rows(options):
    values, each = groups(4, 90, separation=3)[0], rows_each(options)
    copies = np.random.default_rng(4).integers(1, 4, 90 // each)
    weights, copied = copies.repeat(each), np.arange(90).reshape(-1, each).repeat(copies, axis=0).ravel()
    data = {"standardize": "none", "weight": "w"}
    if not ENTRIES[options["method"]].takes_weights:
        with pytest.raises(InputError, match="cannot honour weights"):
            fit(frame_for(options, values, w=weights), data, **options)
        return
    weighted = fit(frame_for(options, values, w=weights), data, **options)
    repeated = fit(frame_for(options, values[copied]), {"standardize": "none"}, **options)
    assert np.array(states_of(weighted))[copied].tolist() == states_of(repeated)
    assert weighted.result.states.shares == pytest.approx(repeated.result.states.shares)
    assert states_of(fit(frame_for(options, values, w=weights * 1e-3), data, **options)) == states_of(
        weighted
    )


@every_method
def test_sizes_means_and_order_follow_from_the_assignments(options):
    frame = frame_for(options, tied_rows(5))
    run = fit(frame, **options)
    solution, states = run.result.states, np.array(states_of(run))
    assert solution.sizes == [(states == label).sum() for label in solution.labels]
    assert sum(solution.sizes) + solution.n_noise == run.result.n_used == 150
    values = frame.select("x1", "x2", "x3").to_numpy()
    scores = (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)
    levels = [scores[states == label].mean() for label in solution.labels]
    assert levels == sorted(levels)
    for row in run.tables["profiles"].filter(pl.col("category").is_null()).iter_rows(named=True):
        members = frame[row["variable"]].filter(states == row["state"])
        assert (row["n"], row["mean"], row["sd"]) == pytest.approx(
            (len(members), members.mean(), members.std())
        )


@every_method
def test_an_exported_model_gives_the_training_rows_their_labels(options):
    frame = frame_for(options, tied_rows(6))
    run = fit(frame, **options)
    model = TypeAdapter(Model).validate_json(run.models["states"].model_dump_json())
    assigned = [assignment.state for assignment in model.assign(frame.to_dicts())]
    assert model.score(table_from_frame(frame))["state"].cast(pl.String).to_list() == assigned
    agreement = np.mean(np.array(assigned) == np.array(states_of(run)))
    assert agreement == pytest.approx(run.result.states.scoring_agreement)
    assert agreement == 1 or options["method"] not in SELF_SCORING
