"""Splits the reviews at the cutoff, and reruns the scoring stages on the earlier ones, so nothing leaks."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

from pipeline.calibration.stage import fit_ratings
from pipeline.config.panels import EvaluationSettings
from pipeline.engine.base import Engine
from pipeline.panels.evaluation.results import Cutoff
from pipeline.panels.population import Population
from pipeline.panels.profiles.derived import create_groups, load_population
from pipeline.scores.stage import build_sub_categories, compute_priors, score_all_reviewers
from pipeline.stages.context import StageContext

STAGES = (build_sub_categories, compute_priors, score_all_reviewers, fit_ratings)
MIN_ITEMS_FOR_DATE_CUTOFF = 50

type ProgressCallback = Callable[[float, str], None]  # the completed share, and the current step


@dataclass(frozen=True)
class HoldoutItem:
    item_key: int
    item_id: str
    title: str | None


@dataclass(frozen=True)
class Split:
    cutoff: Cutoff
    items: list[HoldoutItem]  # the largest pool first


def attach_source_tables(scratch: Engine, source: Engine) -> None:
    """Attach the date's tables to `scratch`, under names that the stages do not read."""
    for table in ("reviews", "users", "items", "item_labels", "user_attributes"):
        scratch.attach_table(f"all_{table}", source.files[table])
    for table in ("hierarchy", "account_weights", "review_weights"):
        scratch.attach_table(table, source.files[table])


def split_reviews(scratch: Engine, settings: EvaluationSettings) -> Split:
    """Write the table `split_reviews`. "auto" is the median date, unless too few people span it."""
    if settings.cutoff != "auto":
        return _split_at_cutoff(scratch, settings.cutoff, settings)
    median_date = scratch.fetch_rows("panels/median_date")[0]["median_date"]
    if median_date is None:
        return _split_at_cutoff(scratch, "undated", settings)
    dated = _split_at_cutoff(scratch, median_date, settings)
    if len(dated.items) >= min(MIN_ITEMS_FOR_DATE_CUTOFF, settings.items):
        return dated
    personal = _split_at_cutoff(scratch, "personal", settings)
    if len(personal.items) > len(dated.items):
        return personal
    return _split_at_cutoff(scratch, median_date, settings)


def split_for_item(scratch: Engine, settings: EvaluationSettings, item_id: str) -> tuple[Split, int]:
    """Write the table `split_reviews` for one reviewed item, and return the size of its pool too.

    "auto" is the first of the median date, "personal" and "undated" that gives twice the seats.
    """
    cutoffs: list[Cutoff] = ["undated"]
    if settings.cutoff != "auto":
        cutoffs = [settings.cutoff]
    elif median_date := scratch.fetch_rows("panels/median_date")[0]["median_date"]:
        cutoffs = [median_date, "personal", "undated"]
    for cutoff in cutoffs:
        _write_split(scratch, cutoff)
        [row] = scratch.fetch_rows("panels/holdout_item", item_id=item_id)
        if (pool_size := row.pop("pool_size")) >= 2 * settings.size:
            break
    return Split(cutoff, [HoldoutItem(**row)]), pool_size


def _write_split(scratch: Engine, cutoff: Cutoff) -> None:
    if isinstance(cutoff, dt.date):
        scratch.materialize_table("panels/split_by_date", into="split_reviews", cutoff=cutoff)
    else:
        scratch.materialize_table(f"panels/split_{cutoff}", into="split_reviews")


def _split_at_cutoff(scratch: Engine, cutoff: Cutoff, settings: EvaluationSettings) -> Split:
    _write_split(scratch, cutoff)
    rows = scratch.fetch_rows(
        "panels/holdout_candidates", min_pool=2 * settings.size, max_rows=settings.items
    )
    return Split(cutoff, [HoldoutItem(**row) for row in rows])


def write_holdout_items(engine: Engine, items: list[HoldoutItem]) -> None:
    engine.write_rows("holdout_items", "item_key int", [(item.item_key,) for item in items])


def build_earlier_population(
    scratch: StageContext, holdout_items: list[HoldoutItem], report_progress: ProgressCallback
) -> Population | None:
    """Compute groups and rater parameters from the earlier reviews of all items but `holdout_items`."""
    engine = scratch.engine
    write_holdout_items(engine, holdout_items)
    engine.materialize_table("panels/earlier_reviews", into="reviews")
    if not engine.count_rows("reviews"):
        return None
    for table in ("users", "items", "item_labels", "user_attributes"):
        engine.materialize_table(f"panels/earlier_{table}", into=table)
    engine.write_rows("reference", "item_key int, reference double")
    for index, run_stage in enumerate(STAGES):
        report_progress(0.2 + 0.6 * index / len(STAGES), "Scoring the reviewers without the item")
        run_stage(scratch)
    report_progress(0.8, "Selecting the panels")
    create_groups(engine, scratch.settings.reviews.scale, scratch.settings.panels.edges)
    return load_population(engine)
