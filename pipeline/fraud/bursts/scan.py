"""A vectorised scan for windows that may be bursts. It favours recall; the detector decides."""

import numpy as np

from pipeline.fraud.base import MIN_ACCOUNTS
from pipeline.fraud.bursts.history import CONTEXT_DAYS
from pipeline.fraud.distribution import Distribution
from pipeline.fraud.timelines import MAX_ATTACK_DAYS, Timelines, select_best_per_group

MIN_SCAN_SCORE = 3.5
DENSE_RATE_RATIO = 5.0  # over the item's lifetime average
TIME_SCALES = (0.1, 3)  # upper bounds in days; a launch or a trend must not mask a shorter burst


def propose_windows(timelines: Timelines, distribution: Distribution) -> list[list[int]]:
    """Return (item index, start, stop, direction) of the best window per item, direction and time scale.

    Window widths double and windows overlap by half, so their number is linear in the reviews.
    """
    days, bounds = timelines.reviews.days, timelines.bounds
    lifetimes = distribution.last_day - days.take(bounds[:-1])
    rates = timelines.counts / np.maximum(lifetimes, CONTEXT_DAYS)
    first_cuts, width = np.flatnonzero((timelines.counts > MIN_ACCOUNTS + 1)[timelines.cut_items]), 2
    proposals, scores = [np.empty((0, 5), np.intp)], [np.empty(0)]
    while len(first_cuts):
        items = timelines.cut_items[first_cuts]
        last_cuts = timelines.cut_bounds[items + 1] - 1
        starts, stops = timelines.cuts[first_cuts], timelines.cuts[np.minimum(first_cuts + width, last_cuts)]
        durations = days[stops - 1] - days[np.minimum(starts, stops - 1)] + distribution.time_resolution
        rows = np.flatnonzero((stops - starts >= MIN_ACCOUNTS) & (durations <= MAX_ATTACK_DAYS))
        is_kept = (timelines.cut_offsets[first_cuts] & (width - 1) == 0) & (first_cuts + width < last_cuts)
        first_cuts, width = first_cuts[is_kept], 2 * width

        items, starts, stops = items[rows], starts[rows], stops[rows]
        sizes, durations = stops - starts, durations[rows]
        gaps, z_scores = timelines.compare_windows(items, starts, stops)
        rate_ratios = sizes / (durations * rates[items])
        means = (timelines.sums[stops] - timelines.sums[starts]) / sizes
        variances = (timelines.squares[stops] - timelines.squares[starts]) / sizes - means**2
        is_constant = variances < 0.1 * timelines.variances[items]
        # A high rate and constant ratings are evidence too, so they lower the z-score that is required.
        is_dense = rate_ratios >= DENSE_RATE_RATIO
        score = np.abs(z_scores) + 0.6 * (rate_ratios >= 2) + is_dense * (0.4 + 1.5 * is_constant)
        min_gaps = np.where(is_dense, 0.05, 0.4) * distribution.deviation
        rows = np.flatnonzero((score >= MIN_SCAN_SCORE) & (np.abs(gaps) >= min_gaps))
        columns = [column[rows] for column in (items, starts, stops)]
        directions, time_scales = (
            np.where(gaps[rows] > 0, 1, -1),
            np.searchsorted(TIME_SCALES, durations[rows]),
        )
        proposals.append(np.column_stack([*columns, directions, time_scales]))
        scores.append(score[rows])
    windows = np.concatenate(proposals)
    groups = (2 * windows[:, 0] + (windows[:, 3] > 0)) * (len(TIME_SCALES) + 1) + windows[:, 4]
    return windows[select_best_per_group(groups, np.concatenate(scores)), :4].tolist()
