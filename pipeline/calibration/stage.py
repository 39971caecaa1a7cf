"""The stage that fits the rating model to a date's reviews."""

from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.calibration.baselines.methods import compute_baseline_means
from pipeline.calibration.error_inflation import inflate_errors
from pipeline.calibration.incidents import estimate_effects, widen_intervals
from pipeline.calibration.inputs import (
    REVIEWS,
    build_reviewer_batch,
    read_categories,
    read_ratings,
    read_reviewer_features,
)
from pipeline.calibration.model.expected_rss import ReferenceTarget, compute_expected_rss
from pipeline.calibration.model.fit import RatingModel, fit_model
from pipeline.calibration.model.single_reviews import merge_single_review_accounts
from pipeline.engine.arrow import Batch, convert_to_arrow, convert_to_batch, convert_to_table
from pipeline.fraud.inputs import read_weights
from pipeline.fraud.weights import Weights
from pipeline.scores.ratings import BLOCK_SIZE
from pipeline.stages.context import StageContext

EFFECT_INPUTS = (
    "item_key",
    "score",
    "item_n_counted",
    "n_reviews",
    "n_counted",
    "counted_sum",
    "mean_rating",
)
REVIEWER_COLUMNS = (
    "user_key int, bias double, bias_error double, scale double, noise double, trust double, "
    "expected_rss double"
)


def calibrate_scores(context: StageContext) -> None:
    context.engine.enforce_memory_limit()
    fit_ratings(context)
    context.engine.run_concurrently(
        partial(_publish_items, context),
        partial(context.export_user_table, "reviewer_calibration", "calibrated_reviewers"),
    )


def fit_ratings(context: StageContext) -> None:
    """Write the tables item_calibration and reviewer_calibration."""
    engine = context.engine
    features = read_reviewer_features(engine)
    dataset = read_ratings(engine, features)
    weighted_means = compute_baseline_means(dataset).weighted
    dataset = merge_single_review_accounts(dataset, context.settings.reviews.scale, engine.threads)
    model = fit_model(dataset, context.settings.reviews.scale, read_categories(engine))
    columns = model.get_item_columns() | {"weighted_mean": weighted_means}
    del dataset

    keys, references = convert_to_batch(engine.read_table("items", ["item_key", "reference"])).values()
    engine.write_table(
        "item_calibration", convert_to_table({"item_key": keys} | {n: c[keys] for n, c in columns.items()})
    )

    # The reference enters only here, after the items' scores are written.
    reference = np.full(len(model.counts), np.nan)
    reference[keys] = references
    reference_target = ReferenceTarget.from_model(model, reference)
    compute_columns = partial(
        _compute_reviewer_columns,
        features=features,
        weights=read_weights(engine),
        model=model,
        reference_target=reference_target,
        reviewer_count=engine.count_rows("users"),
    )
    engine.transform_batches(
        compute_columns,
        replace(REVIEWS, rows=2 * BLOCK_SIZE),
        into={"reviewer_calibration": REVIEWER_COLUMNS},
    )
    context.write_metadata("calibration", model.summarize_fit())


def _publish_items(context: StageContext) -> None:
    _apply_incidents(context)
    context.export_table("calibration/incidents")
    context.export_table("calibration/calibrated_items")


def _apply_incidents(context: StageContext) -> None:
    """Write the tables incidents, brigades and recent_scores, and widen the intervals of open incidents."""
    engine, (low, high) = context.engine, context.settings.reviews.scale
    fit = context.read_metadata("calibration")
    prior_count = (fit["typical_noise"] / fit["quality_deviation"]) ** 2
    incidents = engine.fetch_arrow("calibration/incident_scores")
    columns = convert_to_batch(incidents.select(EFFECT_INPUTS))
    effects = estimate_effects(columns, prior_count, (low, high))
    for name, values in effects.items():
        incidents = incidents.append_column(name, convert_to_arrow(values))
    engine.write_table("incidents", incidents.drop_columns(["score", "item_n_counted", "counted_sum"]))

    is_open = np.array([status == "open" for status in incidents["status"].to_pylist()], bool)
    if is_open.any():
        items = convert_to_batch(engine.read_table("item_calibration"))
        items = widen_intervals(items, columns["item_key"], is_open * effects["score_effect"], (low, high))
        engine.write_table("item_calibration", convert_to_table(items))
    engine.materialize_table("calibration/recent_scores", prior_count=prior_count, low=low, high=high)
    engine.materialize_table("calibration/brigades")
    context.write_metadata(
        "calibration", fit | {"brigades": engine.fetch_rows("calibration/brigade_counts")[0]}
    )


def _compute_reviewer_columns(
    reviews: Batch,
    features: np.ndarray,
    weights: Weights,
    model: RatingModel,
    reference_target: ReferenceTarget,
    reviewer_count: int,
) -> list[Batch]:
    posterior = model.compute_posterior(build_reviewer_batch(reviews, features, weights))
    columns = model.get_reviewer_columns(posterior)
    columns["expected_rss"] = compute_expected_rss(model, posterior, reference_target)
    return [inflate_errors(columns, model.standardizer.deviation**2, len(weights.users) / reviewer_count)]
