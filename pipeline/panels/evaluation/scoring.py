"""Aggregates each method's measures over the trials."""

from collections.abc import Callable

import numpy as np

from pipeline.panels.evaluation.results import Estimate, MethodScore, Trial

RESAMPLE_COUNT = 2_000


def score_methods(trials: list[Trial]) -> dict[str, MethodScore]:
    random_errors = np.array([trial.hearings["random"].measures.miss for trial in trials])
    scores = {}
    for method in trials[0].hearings:
        measures = [trial.hearings[method].measures for trial in trials]
        errors = np.array([measure.miss for measure in measures])
        topics = [measure.topic_coverage for measure in measures if measure.topic_coverage is not None]
        corrected_errors = np.array([measure.corrected_miss for measure in measures])
        is_comparable = method != "random" and random_errors.any()
        scores[method] = MethodScore(
            miss=_bootstrap_means(errors),
            miss_cut=_bootstrap_means(errors, random_errors, statistic=_compute_reduction)
            if is_comparable
            else None,
            rating_coverage=_bootstrap_means(np.array([measure.rating_coverage for measure in measures])),
            topic_coverage=_bootstrap_means(np.array(topics)) if topics else None,
            corrected_miss=_bootstrap_means(corrected_errors),
            corrected_miss_cut=_bootstrap_means(corrected_errors, random_errors, statistic=_compute_reduction)
            if random_errors.any()
            else None,
            interval_coverage=_bootstrap_means(np.array([measure.interval_coverage for measure in measures])),
        )
    return scores


def _compute_reduction(error: np.ndarray, random_error: np.ndarray) -> np.ndarray:
    return (random_error - error) / np.maximum(random_error, 1e-12)


def _bootstrap_means(*columns: np.ndarray, statistic: Callable[..., np.ndarray] = np.asarray) -> Estimate:
    """Estimate a `statistic` of the columns' means. Rows are resampled, so comparisons stay paired."""
    count = len(columns[0])
    indices = np.random.default_rng(0).integers(count, size=(RESAMPLE_COUNT, count))
    low, high = np.quantile(statistic(*(column[indices].mean(axis=1) for column in columns)), [0.025, 0.975])
    return Estimate(float(statistic(*(column.mean() for column in columns))), float(low), float(high))
