"""Tests proposed windows: a burst has an unusual rate and unusual ratings, and is no lasting change."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from math import log

import numpy as np

from pipeline.fraud.base import MIN_ACCOUNTS, Finding, Kind, ReviewSource
from pipeline.fraud.bursts.history import CONTEXT_DAYS, Band, ItemHistory, Rate
from pipeline.fraud.bursts.scan import propose_windows
from pipeline.fraud.distribution import Distribution
from pipeline.fraud.evidence import describe_duration, describe_ratings
from pipeline.fraud.reviews import Reviews
from pipeline.fraud.statistics import Proportion, is_uniform
from pipeline.fraud.timelines import MAX_ATTACK_DAYS, MIN_TREND_DAYS, Timelines

MAX_ROUNDS = 8  # of scanning again without the flagged reviews
MIN_SEED_GAIN, MIN_CORE_GAIN = 2.0, 6.0  # a lower log-likelihood ratio ends the search early
MIN_RATE_RATIO, MAX_RATE_P_VALUE = 1.5, 0.05
# A spike is identified by its timestamps alone, so its ratings need less correction for multiple testing.
SPIKE_RATE_RATIO, SPIKE_RATE_P_VALUE = 5.0, 1e-7
MAX_P_VALUE_PER_REVIEW, MAX_SPIKE_P_VALUE = 5e-5, 2e-4
MIN_ODDS_RATIO, MIN_LAUNCH_ODDS_RATIO = 8.0, 25.0  # an item's first reviewers are often its fans
MIN_GAP = 0.2  # between the flagged and the other ratings' means, in standard deviations of all ratings
MAX_BAND_SHARE, MAX_RARE_SHARE = 0.5, 0.03  # of all ratings on the site
MIN_ONE_SIDED_RATE_RATIO = 3.0  # of a window that may be one side of a lasting change
SHORT_SPIKE_DAYS = 3  # a spike this short is never one side of a lasting change


def detect_bursts(source: ReviewSource) -> Iterator[Finding]:
    if source.site.distribution.dated_count:
        yield from chain.from_iterable(
            source.map_items(partial(_scan_batch, distribution=source.site.distribution))
        )


def _scan_batch(reviews: Reviews, distribution: Distribution) -> list[Finding]:
    """Repeat the scan without the flagged reviews, since one burst can mask another."""
    findings: list[Finding] = []
    for _ in range(MAX_ROUNDS):
        timelines = Timelines(reviews)
        tested = (
            _test_candidate(timelines, distribution, *window)
            for window in propose_windows(timelines, distribution)
        )
        new_findings = [finding for finding in tested if finding]
        if not new_findings:
            break
        findings += new_findings
        flagged = Reviews.concatenate(finding.reviews for finding in new_findings)
        reviews = reviews[np.isin(reviews.items, flagged.items)].exclude(flagged)
    return findings


def _test_candidate(
    timelines: Timelines, distribution: Distribution, item: int, start: int, stop: int, direction: int
) -> Finding | None:
    first, last = timelines.bounds[item : item + 2]
    history = ItemHistory(
        timelines.reviews[first:last], np.flatnonzero(timelines.is_cut[first : last + 1]), distribution
    )
    seed = slice(start - first, stop - first)
    seed_band, gain = history.fit_band(seed, direction)
    if gain < MIN_SEED_GAIN:
        return None
    core = history.fit_window(
        seed, seed_band, max(4 * history.get_duration(seed), SHORT_SPIKE_DAYS), prefer_dense=True
    )
    band, gain = history.fit_band(core, direction)
    if gain < MIN_CORE_GAIN:
        return None
    # Extend the dense core a little, and then as far as the ratings allow: an attack may fade slowly.
    for margin_days in (history.get_duration(core) / 4 + distribution.time_resolution, MAX_ATTACK_DAYS):
        if finding := _test_window(history, history.fit_window(core, band, margin_days), band, direction):
            return finding
    return None


def _test_window(history: ItemHistory, window: slice, band: Band, direction: int) -> Finding | None:
    ratings, is_hit = history.reviews.ratings, history.match_band(band)
    inside = Proportion.from_mask(is_hit[window])
    if inside.hits < MIN_ACCOUNTS or inside.total == len(ratings):
        return None
    others = _select_baseline(is_hit, window)
    site_share = history.distribution.get_share(*band)
    baseline = others.add_prior(site_share)
    log_p_value = inside.test_excess(baseline)
    min_odds_ratio = MIN_LAUNCH_ODDS_RATIO if window.start < MIN_ACCOUNTS else MIN_ODDS_RATIO
    if log_p_value > log(MAX_SPIKE_P_VALUE) or inside.odds < min_odds_ratio * baseline.odds:
        return None

    flagged = history.reviews[window][is_hit[window]]
    other_mean = (ratings.sum() - ratings[window].sum()) / (len(ratings) - inside.total)
    if direction * (flagged.ratings.mean() - other_mean) < MIN_GAP * history.distribution.deviation:
        return None
    duration = history.get_duration(window)
    rate = history.compare_rate(window, max(2 * duration, CONTEXT_DAYS))
    is_frequent = rate.ratio >= MIN_RATE_RATIO and rate.p_value <= MAX_RATE_P_VALUE
    is_varied = not is_uniform(ratings[window][direction * (ratings[window] - other_mean) > 0])
    is_unusual = site_share <= MAX_BAND_SHARE or band[0] == band[1]
    is_significant = log_p_value <= log(MAX_P_VALUE_PER_REVIEW / len(ratings))
    is_spike = _is_spike(history, window, rate)
    if not is_spike and not (is_significant and is_frequent and is_unusual):
        return None
    if not (is_spike and duration <= SHORT_SPIKE_DAYS) and history.fits_change_point(is_hit, window):
        # After a real change, the former ratings do not continue beside one rare rating.
        is_polarized = site_share <= MAX_RARE_SHARE and inside.misses >= inside.total / 5
        if is_varied or not (is_polarized or rate.ratio >= MIN_ONE_SIDED_RATE_RATIO):
            return None

    honest_count = min((inside.misses + 0.5) * baseline.odds, inside.hits / MIN_ODDS_RATIO)
    evidence = (
        f"{inside.hits:,} of {inside.total:,} ratings within {describe_duration(duration)} were "
        f"{describe_ratings(flagged.ratings)}, against {others.hits:,} of {others.total:,} at other "
        f"times. The item usually gets {inside.total / rate.ratio:,.1f} ratings in such a period."
    )
    return Finding(Kind.BURST, flagged, honest_count / inside.hits, log_p_value, evidence)


def _is_spike(history: ItemHistory, window: slice, rate: Rate) -> bool:
    """Return whether the window is a whole spike, and not a part that was selected for its ratings."""
    duration = history.get_duration(window)
    return (
        duration <= MIN_TREND_DAYS
        and rate.ratio >= SPIKE_RATE_RATIO
        and rate.p_value <= SPIKE_RATE_P_VALUE
        and history.compare_rate(window, duration).ratio >= SPIKE_RATE_RATIO
    )


def _select_baseline(is_hit: np.ndarray, window: slice) -> Proportion:
    """Return all other ratings, or the adjacent ones if the change extends beyond `window`."""
    outside = Proportion.from_mask(is_hit).exclude(Proportion.from_mask(is_hit[window]))
    size = max((window.stop - window.start) // 2, 2 * MIN_ACCOUNTS)
    before, after = is_hit[: window.start][-size:], is_hit[window.stop :][:size]
    adjacent = [Proportion.from_mask(before), Proportion.from_mask(after)]
    elevated = [
        p for p in adjacent if p.total >= MIN_ACCOUNTS and p.test_excess(outside.exclude(p)) < log(0.003)
    ]
    return max([outside, *elevated], key=lambda proportion: proportion.odds)
