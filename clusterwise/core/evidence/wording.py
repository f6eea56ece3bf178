"""The verdict in plain words. No sentence holds a cluster's label, as labels can be changed."""

from collections.abc import Sequence
from typing import Any

from clusterwise.core.evidence_results import Evidence, EvidenceLevel, SeparationTest, Verdict

ALPHA = 0.05
_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_AS_SEGMENTS = (
    "The partition is still a fair way to summarise people or to share out work, as age bands are. Do not "
    "present its clusters as distinct types: people on either side of a boundary are much alike."
)


def p_text(p: float | None) -> str:
    if p is None:
        return "no p-value"
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def untested(level: EvidenceLevel, reason: str, **parts: Any) -> Evidence:
    return Evidence(
        level=level,
        verdict="not_tested",
        headline="Not tested for real clusters",
        summary=f"{reason} A clustering method returns clusters whether or not the data has any.",
        good_for="Use the partition as a summary. Nothing here shows that its clusters are distinct types.",
        reason=reason,
        **parts,
    )


def in_words(count: int) -> str:
    return _NUMBERS[count] if count < len(_NUMBERS) else str(count)


def tested(
    level: EvidenceLevel,
    verdict: Verdict,
    test: SeparationTest,
    labels: list[str],
    groups: Sequence[Sequence[int]] | None,
    **parts: Any,
) -> Evidence:
    """`groups` is what `confirmed_groups` gave, if the verdict is `separated`."""
    twins = f"{test.twins} simulated data sets that have the same correlations and no clusters"
    gap, k = f"depth {test.gap:.1f}, {p_text(test.p_gap)}", len(labels)
    cut = f" Read the {in_words(k)} clusters as a cut through one population." if k > 1 else ""
    if verdict == "separated":
        headline, count, good_for = _counted(k, groups)
        how = f"a thinly populated gap between groups, deeper than in {twins} ({gap})"
        if test.p_gap > ALPHA:
            how = f"a gap between groups with next to nobody in it (depth {test.gap:.1f})"
        summary = f"The data has {how}. {count}"
    elif verdict == "no_gap":
        headline = "Some structure, but no gap between groups"
        summary = (
            f"The data is shaped differently from {twins} ({p_text(test.p)}), but no clear gap was found "
            f"({gap}). A flat, curved or very skewed continuum does this, and so do groups that overlap."
        )
        good_for = _AS_SEGMENTS
    else:
        headline = "No evidence of clusters"
        how = "no better" if test.p > ALPHA else f"only slightly better ({test.excess:.1%} of the variance)"
        summary = (
            f"The data divides into groups {how} than {twins} ({p_text(test.p)}). That is no proof that "
            f"there are none: with {test.n_tested:,} rows tested, small or overlapping groups can be missed."
        ) + cut
        good_for = _AS_SEGMENTS
    found = groups if verdict == "separated" else [range(k)]
    return Evidence(
        level=level,
        verdict=verdict,
        groups=len(found) if found else 2,
        confirmed=found and [[labels[cluster] for cluster in group] for group in found],
        headline=headline,
        summary=summary,
        good_for=good_for,
        test=test,
        **parts,
    )


def _counted(k: int, groups: Sequence[Sequence[int]] | None) -> tuple[str, str, str]:
    """The headline of a verdict `separated`, what the count found, and what the partition is good for."""
    if groups is None:
        how = "though this result has one cluster" if k == 1 else "but these clusters do not follow the gap"
        return (
            f"At least two separated groups, {how}",
            "No boundary between this result's clusters lies in it.",
            "The data has distinct groups, but these clusters are not they. Try the method auto, or a larger k.",
        )
    count = in_words(len(groups))
    if len(groups) == k:
        return (
            f"{count.capitalize()} separated groups",
            "The boundary between the two clusters lies in such a gap."
            if k == 2
            else "Each pair of neighbouring clusters has one too, when tested on its own rows.",
            "You can speak of these clusters as distinct groups. One of them may still hold smaller groups.",
        )
    return (
        f"{in_words(k).capitalize()} clusters, which form {count} separated groups",
        f"Neighbouring clusters were tested on their own rows, and joined where no gap was found: that leaves {count}.",
        f"You can speak of {count} distinct groups. Clusters inside one of them overlap, or are too small to tell "
        "apart: treat them as parts of that group, not as types of their own.",
    )
