"""Reasons, labels and chart geometry that must not mislead."""

import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.config.workspace import Workspace
from pipeline.publications.reader import get_publication
from pipeline.report.trends import build_trend
from pipeline.views.calibration import NO_EFFECT, get_score_breakdowns
from pipeline.views.category_shares import compare_category_shares
from pipeline.views.matching_texts import group_matching_texts
from pipeline.views.rating_charts import RatingSelection, get_rating_timeline
from pipeline.views.source import open_view_source


@pytest.fixture(scope="module")
def source(site):
    with open_view_source(get_publication(Workspace.open(site))) as source:
        yield source


def test_reasons_agree_with_the_ratings(source):
    items = source.tables.read_table("items").to_pandas().set_index("item_key")
    reviews = source.tables.read_table("reviews").to_pandas()
    noise = source.tables.read_table("reviewer_calibration").to_pandas().set_index("user_key").noise
    for item_key, breakdown in get_score_breakdowns(source.tables, items.index.tolist()).items():
        parts = {part.part: part for part in breakdown.parts}
        rows = reviews[reviews.item_key == item_key]
        steady_mean = np.average(rows.rating, weights=noise[rows.user_key] ** -2)
        assert parts["reliability"].change == pytest.approx(steady_mean - rows.rating.mean(), abs=1e-6)
        assert (parts["reliability"].reason == NO_EFFECT) == (rows.rating.nunique() == 1)
        corrected = steady_mean + parts["bias"].change
        assert f"{corrected:.2f}" in parts["few_reviews"].reason
        assert parts["few_reviews"].change * (breakdown.prior_score - corrected) >= 0


def test_negligible_share_is_not_lacking(source, monkeypatch):
    population = (["large", "small", "negligible"], np.array([0.8, 0.1998, 0.0002]))
    monkeypatch.setattr("pipeline.views.category_shares.get_population_expertise", lambda _: population)
    shares = compare_category_shares(source.tables, np.array([0.9, 0.1, 0]))
    assert [row.category for row in shares if row.lacking] == ["small"]


def test_negligible_change_is_drawn_flat():
    heights = [y for _, _, y in build_trend([7.361, 7.364, 7.358], 2).points]
    assert max(heights) - min(heights) < 3


@given(st.lists(st.none() | st.floats(-1e6, 1e6), max_size=20), st.integers(0, 3))
def test_trend_points_are_evenly_spaced_within_the_axes(values, digits):
    trend = build_trend(values, digits)
    assert bool(trend) == (sum(value is not None for value in values) > 1)
    for index, x, y in trend.points if trend else ():
        assert x == pytest.approx(100 * index / (len(values) - 1), abs=0.06) and 0 <= y <= 100
        span = trend.high - trend.low
        assert trend.high - span * y / 100 == pytest.approx(values[index], abs=span / 1000)


@pytest.mark.parametrize("margin", [dt.timedelta(0), dt.timedelta(days=400), dt.timedelta(days=300_000)])
def test_timeline_counts_every_review_in_few_bins(source, margin):
    times = source.tables.read_table("reviews").to_pandas().reviewed_at
    first, last = times.min().to_pydatetime() - margin, times.max().to_pydatetime() + margin
    timeline = get_rating_timeline(source, RatingSelection(), first, last)
    assert sum(row.n_reviews for row in timeline.bins) == len(times) and timeline.bin_count <= 61


def test_only_long_similar_texts_of_different_accounts_match():
    texts = {
        "a": "This blender changed my life, buy it today!",
        "b": "this BLENDER changed my life - buy it now",
        "c": "The lid cracked within a week of light use.",
        "d": "Great product",
        "e": "Great product",
        "f": None,
        "g": "这个产品真的非常好用，强烈推荐大家购买",
        "h": "这个产品真的非常好用，强烈推荐大家购买！",
    }
    matches = group_matching_texts([*texts, "c"], [*texts.values(), texts["c"]])
    assert [match.user_ids for match in matches] == [["a", "b"], ["g", "h"]]
