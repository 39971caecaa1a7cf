"""A group's shares of expertise beside the population's: the two distributions that EDiv compares."""

import numpy as np

from pipeline.engine.base import Engine
from pipeline.views.base import View

# A category is underrepresented when the group has less than this fraction of the population's share,
# and the difference is large enough to matter.
UNDERREPRESENTED_RATIO, MIN_SHARE_DIFFERENCE = 0.8, 0.005


class CategoryShare(View):
    category: str
    share: float
    crowd_share: float
    lacking: bool


def get_population_expertise(tables: Engine) -> tuple[list[str], np.ndarray]:
    """Return the names of the main categories and the mean expertise in each, in key order."""
    rows = tables.fetch_rows("views/population_expertise")
    return [row["category"] for row in rows], np.array([row["mean_expertise"] for row in rows])


def compare_category_shares(tables: Engine, expertise: np.ndarray) -> list[CategoryShare]:
    """Return a row per main category, the most underrepresented first, or none if `expertise` is zero."""
    if not expertise.any():
        return []
    categories, population = get_population_expertise(tables)
    shares = zip(categories, expertise / expertise.sum(), population / population.sum(), strict=True)
    rows = [
        CategoryShare(
            category=category,
            share=share,
            crowd_share=expected_share,
            lacking=bool(
                share < min(UNDERREPRESENTED_RATIO * expected_share, expected_share - MIN_SHARE_DIFFERENCE)
            ),
        )
        for category, share, expected_share in shares
    ]
    return sorted(rows, key=lambda row: (round(row.share - row.crowd_share, 12), row.category))
