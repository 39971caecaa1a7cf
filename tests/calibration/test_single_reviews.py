from dataclasses import replace

import numpy as np
import pytest

from pipeline.calibration.model.fit import fit_model
from pipeline.calibration.model.single_reviews import merge_single_review_accounts
from pipeline.engine.cache import CachedBatches
from pipeline.scores.ratings import RatingDataset, ReviewerBatch


@pytest.mark.parametrize("seed", range(4))
def test_merging_changes_no_estimate(seed):
    rng = np.random.default_rng(seed)
    users = np.sort(np.r_[np.arange(3000), rng.integers(0, 3000, 400 * (seed % 2))])
    items = (np.arange(len(users)) + rng.integers(0, 40, 3000)[users]) % 40
    ratings = np.rint(rng.normal(3.5, 0.5, 40)[items] + rng.normal(size=len(users))).clip(1, 5)
    ratings[::50] = 3.3
    features = np.bincount(users, rng.normal(size=40)[items])[None]
    batches = []
    for rows in (users < 1000, users >= 1000):
        batch = ReviewerBatch.from_sorted_reviews(users[rows], items[rows], ratings[rows], features)
        discounted_rows = np.arange(0, rows.sum(), 7)
        trust, weights = rng.choice([0, 0.3, 1], len(batch.keys)), rng.choice([0, 0.5], len(discounted_rows))
        batches.append(
            replace(batch, trust=trust, discounted_rows=discounted_rows, discounted_weights=weights)
        )
    dataset = RatingDataset(CachedBatches(batches), 40)

    merged = merge_single_review_accounts(dataset, (1, 5), threads=3)
    assert merged.sum_batches(lambda batch: [np.array([len(batch.keys)])])[0] < 700
    actual, expected = (fit_model(data, (1, 5)).get_item_columns() for data in (merged, dataset))
    for name, values in expected.items():
        np.testing.assert_allclose(actual[name], values, rtol=0, atol=1e-9, err_msg=name)
