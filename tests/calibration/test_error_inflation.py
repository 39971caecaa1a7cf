import numpy as np
import pytest

from pipeline.calibration.error_inflation import inflate_errors


@pytest.mark.parametrize(("discounted_share", "expected"), [(0.07, [1, 1, 3]), (0.6, [1, 2, 3])])
def test_a_slight_discount_counts_only_where_fraud_is_widespread(discounted_share, expected):
    reviewers = {"trust": np.array([1, 0.9, 0.1]), "noise": np.ones(3), "expected_rss": np.ones(3)}
    actual = inflate_errors(reviewers, 1.0, discounted_share)
    assert actual["expected_rss"] == pytest.approx(expected)
    assert actual["noise"] ** 2 == pytest.approx(expected)
