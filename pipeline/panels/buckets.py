"""Splits a property's scores into named buckets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, floor, log, log10

import numpy as np

from pipeline.config.panels import Edges

MAX_CUTS = 200
BUCKET_LABELS = ("low", "medium", "high")


@dataclass(frozen=True)
class Property:
    """A dimension of profiles. Scores of 0 and 1 correspond to `min_value` and `max_value`."""

    name: str
    min_value: float = 0.0
    max_value: float = 1.0
    logarithmic: bool = False
    is_quantized: bool = False  # scores have three decimals
    is_demographic: bool = False  # it describes the person, and appears in the balance table
    column: str | None = None  # for one value of a text column: the property that all its values share
    value: str | None = None

    def compute_value(self, score: float) -> float:
        if self.logarithmic:
            return self.min_value * (self.max_value / self.min_value) ** score
        return self.min_value + (self.max_value - self.min_value) * score

    def compute_score(self, value: float) -> float:
        """Invert `compute_value`. The result is outside [0, 1] if `value` is outside the property's range."""
        if self.min_value == self.max_value:
            return float(not self.logarithmic) + 2 * float(np.sign(value - self.min_value))
        if self.logarithmic:
            score = log(max(value, 1e-300) / self.min_value) / log(self.max_value / self.min_value)
        else:
            score = (value - self.min_value) / (self.max_value - self.min_value)
        return floor(min(max(score, -1), 2) * 1000 + 0.500001) / 1000 if self.is_quantized else score

    def format_range_selector(self, low: float, high: float) -> str:
        """Return the selector of exactly the scores from `low` to `high`, with the fewest digits."""
        bounds = []
        for score in dict.fromkeys([low, high]):
            roundings = (float(f"{self.compute_value(score):.{digits}g}") for digits in range(1, 18))
            value = next((x for x in roundings if self.compute_score(x) == score), self.compute_value(score))
            bounds.append(np.format_float_positional(value, trim="-"))
        return f"{self.name}: {' to '.join(bounds)}"

    def format_score(self, score: float) -> str:
        """Format `score` in the property's units, with about the precision of three decimals of score."""
        value = self.compute_value(score)
        if self.logarithmic:
            return f"{float(f'{value:.2g}'):.10g}"
        return f"{round(value, floor(3 - log10(self.max_value - self.min_value or 1))):.10g}"


@dataclass(frozen=True)
class Group:
    """The people whose score of one property is in one bucket."""

    name: str
    property: str
    bucket: str
    low: float  # the minimum and maximum score
    high: float
    range: str  # the same in the property's units
    size: int  # in the whole population; this is the group's weight


def split_property(
    prop: Property, scores: np.ndarray, counts: np.ndarray, edges: Edges | None = None
) -> list[Group]:
    """Return the non-empty groups, given the ascending distinct `scores` and their `counts`."""
    cuts = _get_configured_cuts(prop.name, edges)
    if cuts is None:
        starts = cluster_scores(scores, counts, min(max(1, ceil(log(counts.sum()))), len(scores)))
    else:
        starts = np.searchsorted(scores, [0, *sorted(set(cuts))]).tolist()
    is_boolean = (prop.min_value, prop.max_value) == (0, 1) and set(scores[:3]) <= {0, 1}
    groups = []
    for bucket, (start, stop) in zip(
        name_buckets(len(starts)), pairwise([*starts, len(scores)]), strict=True
    ):
        if start == stop:
            continue
        low, high = float(scores[start]), float(scores[stop - 1])
        range_text = " to ".join(dict.fromkeys([prop.format_score(low), prop.format_score(high)]))
        if is_boolean and low == high:
            bucket, range_text = "yes" if low else "no", ""
        name = prop.name if bucket == "yes" and len(scores) == 1 else f"{prop.name}: {bucket}"
        group = Group(name, prop.name, bucket, low, high, range_text, int(counts[start:stop].sum()))
        groups.append(assign_to_column(group, prop))
    return groups


def assign_to_column(group: Group, prop: Property) -> Group:
    """Make the values of a text column the buckets of one property. The group's name does not change."""
    return replace(group, property=prop.column, bucket=prop.value) if prop.column and prop.value else group


def cluster_scores(scores: np.ndarray, counts: np.ndarray, cluster_count: int) -> list[int]:
    """Return the start index of each cluster of one-dimensional k-means, by dynamic programming.

    It is exact for up to MAX_CUTS distinct scores. Above that it cuts only at evenly spaced ranks and scores.
    """
    if cluster_count == 1:
        return [0]
    cuts = np.arange(len(scores) + 1)
    if len(scores) > MAX_CUTS:
        by_rank = np.linspace(0, len(scores), MAX_CUTS // 2).astype(int)
        cuts = np.union1d(by_rank, np.searchsorted(scores, np.linspace(scores[0], scores[-1], MAX_CUTS // 2)))
    count_sums, score_sums = np.r_[0, np.cumsum(counts)][cuts], np.r_[0, np.cumsum(counts * scores)][cuts]
    # The squared error is a constant minus Σ sum² / size over the clusters. gains[stop, start] is one term.
    sizes = count_sums[:, None] - count_sums
    gains = np.where(sizes > 0, (score_sums[:, None] - score_sums) ** 2 / np.maximum(sizes, 1), -np.inf)
    best, choices = gains[:, 0], []
    for _ in range(cluster_count - 1):
        extended = gains + best
        choices.append(extended.argmax(axis=1))
        best = extended[np.arange(len(cuts)), choices[-1]]
    starts = [len(cuts) - 1]
    for choice in reversed(choices):
        starts.append(choice[starts[-1]])
    return [0, *cuts[starts[:0:-1]].tolist()]


def name_buckets(count: int) -> list[str]:
    """Label the buckets low, medium and high by thirds, and number the labels that repeat."""
    if count == 1:
        return ["any"]
    labels = [BUCKET_LABELS[(6 * index + 3) // (2 * count)] for index in range(count)]
    return [
        f"{label} {index - labels.index(label) + 1}" if labels.count(label) > 1 else label
        for index, label in enumerate(labels)
    ]


def find_unused_edges(edges: Edges | None, groups: list[Group]) -> list[str]:
    """Return the keys of `edges` that are neither the name nor a prefix of any property."""
    keys = edges if isinstance(edges, dict) else ()
    return [key for key in keys if not any(_is_word_prefix(key, group.property) for group in groups)]


def _get_configured_cuts(name: str, edges: Edges | None) -> Sequence[float] | None:
    if not isinstance(edges, dict):
        return edges
    keys = [key for key in edges if _is_word_prefix(key, name)]
    return edges[max(keys, key=len)] if keys else None


def _is_word_prefix(prefix: str, name: str) -> bool:
    return f"{name} ".startswith(f"{prefix} ")
