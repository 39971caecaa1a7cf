"""Keeps colluders and copiers from looking accurate: their small errors on record are not independent."""

import numpy as np

from pipeline.engine.arrow import Batch

# The expected squared difference between two unrelated ratings, in rating variances.
VARIANCE_MULTIPLE = 2.0
# Inflation starts below a trust of 0.8 where few reviewers are discounted, because a slight discount is then
# usually a false positive. Where many are, it starts at any discount.
DISCOUNTED_SHARES, ONSET_TRUSTS = (0.15, 0.4), (0.8, 1.0)
RAMP_WIDTH = 0.2  # this far below the onset, a reviewer's record counts for nothing


def inflate_errors(reviewers: Batch, rating_variance: float, discounted_share: float) -> Batch:
    """Raise `expected_rss` and `noise` for a low `trust`. `discounted_share` is of all reviewers."""
    onset = np.interp(discounted_share, DISCOUNTED_SHARES, ONSET_TRUSTS)
    strength = np.interp(reviewers["trust"], (onset - RAMP_WIDTH, onset), (1, 0))
    added_variance = VARIANCE_MULTIPLE * rating_variance * strength
    return reviewers | {
        "noise": np.hypot(reviewers["noise"], np.sqrt(added_variance)),
        "expected_rss": reviewers["expected_rss"] + added_variance,
    }
