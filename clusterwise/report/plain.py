"""A result as a screenful of text."""

import textwrap

from clusterwise.analyses.analysis import Result
from clusterwise.core.fitting.clustering import NOISE_LABEL
from clusterwise.core.fitting.results import Solution
from clusterwise.report.findings import findings, solutions

_WIDTH = 100


def plain_summary(result: Result) -> str:
    blocks = []
    for finding in findings(result):
        lines = [f"{finding.title}. {finding.headline}." if finding.headline else f"{finding.title}."]
        lines += [_wrapped(paragraph) for paragraph in finding.paragraphs]
        if finding.stage:
            lines += ["", *_cluster_lines(solutions(result)[finding.stage])]
        blocks.append("\n".join(lines))
    if result.warnings:
        blocks.append("\n".join(_wrapped(f"Warning: {warning}", "") for warning in result.warnings))
    return "\n\n".join(blocks)


def _wrapped(paragraph: str, indent: str = "  ") -> str:
    return textwrap.fill(paragraph, _WIDTH, initial_indent=indent, subsequent_indent="  ")


def _cluster_lines(solution: Solution) -> list[str]:
    stability = solution.evidence.stability if solution.evidence else None
    ratings = stability.ratings if stability else [None] * solution.k
    rows = list(zip(solution.labels, solution.sizes, solution.shares, ratings, strict=True))
    if solution.n_noise:
        rows.append((NOISE_LABEL, solution.n_noise, 1 - sum(solution.shares), None))
    width = max(len(label) for label, *_ in rows)
    return [
        f"  {label:<{width}} {size:>10,} {share:>7.1%}  {rating or ''}".rstrip()
        for label, size, share, rating in rows
    ]
