"""One holdout item: each method selects a panel without the item's reviews, and is measured on them."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from pipeline.config.panels import PanelRequest
from pipeline.panels.choose import choose_panel
from pipeline.panels.estimation import QualityPrior, estimate_crowd_means
from pipeline.panels.evaluation.results import Estimate, HoldoutReview, Measures, MethodResult, Trial
from pipeline.panels.evaluation.topics import find_topics
from pipeline.panels.population import Population
from pipeline.panels.selection.representative import RaterParameters

RANDOM_PANEL_COUNT = 500
MAX_TEXT_LENGTH = 600


@dataclass(frozen=True)
class Pool:
    """An item's later reviewers, with their earlier profiles."""

    item_id: str
    population: Population
    review_counts: np.ndarray
    raters: RaterParameters
    prior: QualityPrior

    def select_panels(self, size: int) -> dict[str, np.ndarray]:
        """Return each method's panels as a panels × seats matrix of rows."""
        panels = {}
        for objective in ("coverage", "representative", "precision"):
            # The pool is already the item's audience, so the other objectives do not need the item.
            item_id = self.item_id if objective == "coverage" else None
            request = PanelRequest(size=size, objective=objective, item=item_id)
            members = choose_panel(self.population, request).members
            panels[str(objective)] = np.array([list(map(self.population.find_row, members))])
        rng, person_count = np.random.default_rng(zlib.crc32(self.item_id.encode())), len(self.population)
        shuffled = rng.permutation(person_count)
        return panels | {
            "most_active": shuffled[np.argsort(-self.review_counts[shuffled], kind="stable")[None, :size]],
            "random": np.array(
                [rng.choice(person_count, size, replace=False) for _ in range(RANDOM_PANEL_COUNT)]
            ),
        }


def run_trial(
    pool: Pool, size: int, title: str | None, reviews: list[HoldoutReview], other_texts: list[str]
) -> Trial:
    """`reviews` are in the row order of `pool.population`."""
    ratings = np.array([review.rating for review in reviews])
    topics, occurrences = find_topics([review.text for review in reviews], other_texts)
    results, item_properties = {}, pool.population.source.list_item_properties(pool.item_id)
    for method, panels in pool.select_panels(size).items():
        panel_ratings, covered = np.sort(ratings[panels], axis=1), occurrences[panels].any(axis=1)
        distinct_counts = 1 + (np.diff(panel_ratings) > 0).sum(axis=1)
        estimates, lows, highs = estimate_crowd_means(
            pool.raters, pool.prior, item_properties, panels, ratings[panels]
        ).round(9)
        measures = Measures(
            miss=float(np.abs(panel_ratings.mean(axis=1) - ratings.mean()).mean()),
            rating_coverage=float(distinct_counts.mean() / len(np.unique(ratings))),
            topic_coverage=float(covered.mean()) if topics else None,
            corrected_miss=float(np.abs(estimates - ratings.mean()).mean()),
            interval_coverage=float(((lows <= ratings.mean()) & (ratings.mean() <= highs)).mean()),
        )
        results[method] = MethodResult(
            [_truncate_text(reviews[row]) for row in panels[0]],
            float(panel_ratings[0].mean()),
            [topic for topic, is_covered in zip(topics, covered[0], strict=True) if is_covered],
            measures,
            Estimate(float(estimates[0]), float(lows[0]), float(highs[0])),
        )
    return Trial(pool.item_id, title, len(reviews), float(ratings.mean()), topics, results)


def _truncate_text(review: HoldoutReview) -> HoldoutReview:
    if len(review.text) <= MAX_TEXT_LENGTH:
        return review
    return replace(review, text=review.text[:MAX_TEXT_LENGTH] + "…")
