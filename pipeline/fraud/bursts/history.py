"""Fits a window and a band of ratings to one item's history, and measures the window's rate."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import bdtrc, xlogy

from pipeline.fraud.distribution import Distribution
from pipeline.fraud.reviews import Reviews, compute_cumulative_sum
from pipeline.fraud.statistics import Proportion, compute_log_likelihood_ratio
from pipeline.fraud.timelines import MAX_ATTACK_DAYS, MIN_TREND_DAYS

CONTEXT_DAYS = 30  # the usual rate is measured over at least this period
MIN_GAIN_OVER_CHANGE_POINT = 4.0  # in log-likelihood

type Band = tuple[float, float]  # the lowest and the highest flagged rating


class Rate(NamedTuple):
    ratio: float
    p_value: float


@dataclass(frozen=True)
class ItemHistory:
    """One item's dated reviews in time order. A window is a slice between two `cuts`."""

    reviews: Reviews
    cuts: np.ndarray
    distribution: Distribution

    @cached_property
    def sorted_ratings(self) -> np.ndarray:
        return np.sort(self.reviews.ratings)

    def select_cuts(self, first: int, last: int) -> np.ndarray:
        return self.cuts[self.cuts.searchsorted(first) : self.cuts.searchsorted(last, "right")]

    def match_band(self, band: Band) -> np.ndarray:
        return (self.reviews.ratings >= band[0]) & (self.reviews.ratings <= band[1])

    def fit_band(self, window: slice, direction: int) -> tuple[Band, float]:
        """Return the ratings that best separate `window`, and the log-likelihood ratio.

        The band is all ratings beyond a threshold, or a single value.
        """
        inside, overall = np.sort(self.reviews.ratings[window]), self.sorted_ratings
        values = np.unique(inside)
        lows, highs = np.tile(values, 2), np.tile(values, 2)
        (highs if direction > 0 else lows)[: len(values)] = self.distribution.scale[direction > 0]
        hits, totals = (r.searchsorted(highs, "right") - r.searchsorted(lows) for r in (inside, overall))
        gains = compute_log_likelihood_ratio(hits, totals, Proportion(len(inside), len(overall)))
        best = gains.round(6).argmax()
        return (lows[best], highs[best]), gains[best]

    def fit_window(self, window: slice, band: Band, margin_days: float, prefer_dense: bool = False) -> slice:
        """Maximise the likelihood of the band's share (and rate, if `prefer_dense`), one end at a time.

        Each end of `window` moves outwards by at most `margin_days`, and inwards only if `prefer_dense`.
        """
        days = self.reviews.days
        hit_counts = compute_cumulative_sum(self.match_band(band))
        overall = Proportion(hit_counts[-1], len(days))
        lifetime = max(self.distribution.last_day - days[0], CONTEXT_DAYS) + 1

        def find_best(starts: np.ndarray, stops: np.ndarray) -> int:
            hits = hit_counts[stops] - hit_counts[starts]
            durations = days[stops - 1] - days[starts] + self.distribution.time_resolution
            gains = compute_log_likelihood_ratio(hits, stops - starts, overall)
            if prefer_dense:
                gains += 0.5 * xlogy(hits, np.maximum(hits * lifetime / (durations * overall.hits), 1))
                gains += 0.5 * xlogy(
                    overall.hits - hits,
                    (1 - hits / overall.hits) / np.maximum(1 - durations / lifetime, 1 / lifetime),
                )
            return int(gains.round(6).argmax())

        first_day, last_day = days[window.start], days[window.stop - 1]
        earliest = min(
            days.searchsorted(max(first_day - margin_days, last_day - MAX_ATTACK_DAYS)), window.start
        )
        starts = self.select_cuts(earliest, window.stop - 1 if prefer_dense else window.start)
        start = starts[find_best(starts, np.array([window.stop]))]
        latest = days.searchsorted(min(last_day + margin_days, days[start] + MAX_ATTACK_DAYS), "right")
        stops = self.select_cuts(start + 1 if prefer_dense else window.stop, max(latest, window.stop))
        return slice(start, stops[find_best(np.array([start]), stops)])

    def get_duration(self, window: slice) -> float:
        days = self.reviews.days
        return float(days[window.stop - 1] - days[window.start] + self.distribution.time_resolution)

    def compare_rate(self, window: slice, margin_days: float) -> Rate:
        """Compare the window's reviews per day with those of `margin_days` on each side of it."""
        days, size, duration = self.reviews.days, window.stop - window.start, self.get_duration(window)
        first_day, last_day = days[window.start], days[window.stop - 1]
        since, until = (
            max(first_day - margin_days, days[0]),
            min(last_day + margin_days, self.distribution.last_day),
        )
        context_count = days.searchsorted(until, "right") - days.searchsorted(since) - size
        context_duration = max(first_day - since + until - last_day, self.distribution.time_resolution)
        p_value = bdtrc(size - 1, size + context_count, duration / (duration + context_duration))
        return Rate(size / duration * context_duration / (context_count + 0.5), p_value)

    def fits_change_point(self, is_hit: np.ndarray, window: slice) -> bool:
        """Return whether one lasting change explains the ratings about as well as the window does."""
        days, cuts, overall = self.reviews.days, self.cuts[:-1], Proportion.from_mask(is_hit)
        hits_before, is_lasting = compute_cumulative_sum(is_hit)[cuts], days[-1] - days[cuts] > MIN_TREND_DAYS
        hits = np.concatenate([hits_before, overall.hits - hits_before[is_lasting], [is_hit[window].sum()]])
        totals = np.concatenate([cuts, len(days) - cuts[is_lasting], [window.stop - window.start]])
        gains = compute_log_likelihood_ratio(hits, totals, overall)
        return bool(gains[:-1].max(initial=0) >= gains[-1] - MIN_GAIN_OVER_CHANGE_POINT)
