"""Runs the evaluation on a date's tables."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from pipeline.common.errors import RunError
from pipeline.common.logging import track_progress
from pipeline.config.panels import EvaluationSettings
from pipeline.engine.base import Engine
from pipeline.panels.evaluation.history import (
    HoldoutItem,
    ProgressCallback,
    attach_source_tables,
    build_earlier_population,
    split_for_item,
    split_reviews,
    write_holdout_items,
)
from pipeline.panels.evaluation.results import Evaluation, HoldoutReview, ItemEvaluation, Trial
from pipeline.panels.evaluation.scoring import score_methods
from pipeline.panels.evaluation.trial import Pool, run_trial
from pipeline.panels.profiles.derived import DerivedSource, read_quality_prior
from pipeline.panels.profiles.items import Categories
from pipeline.stages.context import StageContext
from pipeline.warehouse.segments import open_warehouse

# Holding out all items at once would leave little history in a small data set.
FOLD_COUNT = 5
MIN_POOL_SIZE = 4
BACKGROUND_TEXT_COUNT = 1_000


class InsufficientHoldoutError(RunError):
    """Too few items have enough later reviewers."""


def run_evaluation(scratch: StageContext, source: Engine, settings: EvaluationSettings) -> Evaluation:
    """`source` has the date's tables. `scratch.directory` is used for temporary tables, and deleted."""
    with _open_scratch(scratch, source):
        split = split_reviews(scratch.engine, settings)
        _write_holdout_reviews(scratch, split.items)
        trials = sorted(
            track_progress(
                _run_trials(scratch, source, split.items, settings.size), len(split.items), "items"
            ),
            key=lambda trial: (-trial.pool, trial.item_id),
        )
    if len(trials) < FOLD_COUNT:
        raise InsufficientHoldoutError(
            f"The evaluation needs {FOLD_COUNT} items with {2 * settings.size} later reviewers who have "
            f"a profile, and there are {len(trials)}. Try a smaller size, or another cutoff.",
            code="too_few_items",
            value=len(trials),
        )
    return Evaluation(split.cutoff, settings.size, score_methods(trials), trials)


def run_item_evaluation(
    scratch: StageContext,
    source: Engine,
    settings: EvaluationSettings,
    item_id: str,
    report_progress: ProgressCallback,
) -> ItemEvaluation:
    """Evaluate one reviewed item. Its panels are smaller than `settings.size` if its pool requires that."""
    with _open_scratch(scratch, source):
        report_progress(0.05, "Splitting the reviews")
        split, pool_size = split_for_item(scratch.engine, settings, item_id)
        size = min(settings.size, pool_size // 2)
        if pool_size < min(MIN_POOL_SIZE, 2 * settings.size):
            raise InsufficientHoldoutError(
                f"An evaluation needs {MIN_POOL_SIZE} reviewers of the item who also reviewed other items "
                f"before the cutoff, and it has {pool_size}.",
                code="pool_too_small",
                value=pool_size,
            )
        _write_holdout_reviews(scratch, split.items)
        [trial] = _run_trials(scratch, source, split.items, size, report_progress)
    return ItemEvaluation(split.cutoff, size, trial)


@contextmanager
def _open_scratch(scratch: StageContext, source: Engine) -> Iterator[None]:
    shutil.rmtree(scratch.directory, ignore_errors=True)
    try:
        with scratch:
            attach_source_tables(scratch.engine, source)
            yield
    finally:
        shutil.rmtree(scratch.directory, ignore_errors=True)


def _write_holdout_reviews(scratch: StageContext, items: list[HoldoutItem]) -> None:
    """Review text is stored only in the warehouse."""
    write_holdout_items(scratch.engine, items)
    with open_warehouse(scratch.workspace) as warehouse:
        scratch.engine.attach_table("stored_texts", warehouse.get_segment_paths("stored_texts"))
        scratch.engine.materialize_locally("panels/holdout_reviews")


def _run_trials(
    scratch: StageContext,
    source: Engine,
    items: list[HoldoutItem],
    size: int,
    report_progress: ProgressCallback = lambda *_: None,
) -> Iterator[Trial]:
    item_source = DerivedSource(source, Categories.from_engine(source), {})
    texts = scratch.engine.fetch_rows("panels/background_texts", max_rows=BACKGROUND_TEXT_COUNT)
    for fold in range(min(FOLD_COUNT, len(items))):
        fold_items = items[fold::FOLD_COUNT]
        population = build_earlier_population(scratch, fold_items, report_progress)
        if population is None or population.raters is None:
            continue
        raters, prior = population.raters, read_quality_prior(scratch.engine)
        population = replace(population, source=item_source)
        pools = scratch.engine.fetch_arrow("panels/holdout_pools")
        pools = pools.append_column("index", population.find_rows(pools["user_id"]))
        for item in fold_items:
            rows = pools.filter(pc.field("item_key") == item.item_key).to_pylist()
            if len(rows) >= 2 * size:
                indices = np.array([row["index"] for row in rows])
                review_counts = np.array([row["n_reviews"] for row in rows])
                pool = Pool(
                    item.item_id,
                    population.take_rows(indices),
                    review_counts,
                    raters.take_rows(indices),
                    prior,
                )
                reviews = [HoldoutReview(row["user_id"], row["rating"], row["text"]) for row in rows]
                other_texts = [row["text"] for row in texts if row["item_key"] != item.item_key]
                yield run_trial(pool, size, item.title, reviews, other_texts)
