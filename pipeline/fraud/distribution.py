"""The site-wide distribution of ratings and timestamps, which detectors use as a prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pipeline.fraud.reviews import Reviews

BIN_COUNT = 1000


@dataclass(frozen=True)
class Distribution:
    scale: tuple[float, float]
    histogram: np.ndarray  # ratings, rounded to BIN_COUNT steps of the scale
    last_day: float  # of the newest review; NaN if none is dated
    dated_count: int
    midnight_count: int

    @classmethod
    def from_reviews(cls, reviews: Reviews, scale: tuple[float, float]) -> Self:
        histogram = np.bincount(_find_bins(reviews.ratings, scale), minlength=BIN_COUNT + 1)
        days = reviews.days
        counts = (int(np.count_nonzero(mask)) for mask in (~np.isnan(days), days == np.floor(days)))
        return cls(scale, histogram, np.fmax.reduce(days), *counts)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        return cls(
            parts[0].scale,
            np.sum([part.histogram for part in parts], axis=0),
            float(np.fmax.reduce([part.last_day for part in parts])),
            sum(part.dated_count for part in parts),
            sum(part.midnight_count for part in parts),
        )

    @cached_property
    def deviation(self) -> float:
        """The standard deviation of all ratings; positive."""
        variance = np.cov(np.linspace(*self.scale, BIN_COUNT + 1), fweights=self.histogram, ddof=0)
        return max(float(variance) ** 0.5, 1e-6)

    @property
    def time_resolution(self) -> float:
        """In days: one day if most timestamps have no time of day, and otherwise one minute."""
        return 1 if 2 * self.midnight_count >= self.dated_count else 1 / 1440

    def get_share(self, low: float, high: float) -> float:
        """Return the share of all ratings in [low, high]."""
        first, last = _find_bins(np.array([low, high]), self.scale)
        return float(self.histogram[first : last + 1].sum() / self.histogram.sum())

    def get_tail_share(self, edge: float, direction: int) -> float:
        """Return the share of all ratings at or beyond `edge`; `direction` is -1 or 1."""
        return self.get_share(edge, self.scale[1]) if direction > 0 else self.get_share(self.scale[0], edge)


def _find_bins(ratings: np.ndarray, scale: tuple[float, float]) -> np.ndarray:
    return ((ratings - scale[0]) * (BIN_COUNT / (scale[1] - scale[0])) + 0.5).astype(np.intp)
