"""The estimate of the crowd's rating, on ratings simulated from the rating model."""

import numpy as np
import pytest

from pipeline.common.errors import UsageError
from pipeline.panels.answers import read_answers
from pipeline.panels.estimation import QualityPrior, estimate_crowd_means
from pipeline.panels.selection.precision import compute_information
from pipeline.panels.selection.representative import RaterParameters

PRIOR = QualityPrior(
    (-99, 99), mean_rating=3, slope_unit=0.5, mean=3, variance=0.25, property_means={"good": 4}
)


@pytest.fixture(scope="module")
def simulation():
    """Sixty raters, and their ratings of 5,000 items."""
    rng = np.random.default_rng(0)
    bias, scale, variance = rng.normal(0.2, 0.6, 60), rng.normal(1, 0.3, 60), rng.lognormal(-1, 0.6, 60)
    quality = rng.normal(0, 0.5, (5000, 1))
    ratings = 3 + bias + scale * quality + rng.normal(size=(5000, 60)) * np.sqrt(variance)
    return RaterParameters(np.stack([bias, 0.5 * scale]), variance), ratings


def estimate_from_panels(simulation, panels):
    raters, ratings = simulation
    return estimate_crowd_means(raters, PRIOR, [], panels, np.take_along_axis(ratings, panels, axis=1))


def test_correction_beats_plain_mean_and_interval_has_its_level(simulation):
    raters, ratings = simulation
    truth, panels = ratings.mean(axis=1), np.random.default_rng(1).random((5000, 60)).argsort()[:, :8]
    estimate, low, high = estimate_from_panels(simulation, panels)
    plain_error = np.abs(np.take_along_axis(ratings, panels, axis=1).mean(axis=1) - truth).mean()
    assert np.abs(estimate - truth).mean() < 0.7 * plain_error
    assert ((low <= truth) & (truth <= high)).mean() == pytest.approx(0.9, abs=0.015)

    most_informative = np.tile(np.argsort(-compute_information(raters))[:8], (5000, 1))
    precise_estimate = estimate_from_panels(simulation, most_informative)[0]
    assert np.abs(precise_estimate - truth).mean() < 0.75 * np.abs(estimate - truth).mean()


def test_a_census_is_exact(simulation):
    actual = estimate_from_panels(simulation, np.tile(np.arange(60), (5000, 1)))
    assert np.abs(actual - simulation[1].mean(axis=1)).max() < 1e-6


def test_item_categories_move_the_estimate(simulation):
    arguments = np.array([[0]]), np.array([[3.0]])
    plain, good = (
        estimate_crowd_means(simulation[0], PRIOR, names, *arguments) for names in ([], ["good", "x"])
    )
    assert 0 < good[0, 0] - plain[0, 0] < 1.1


def test_answers_from_a_spreadsheet(tmp_path):
    (tmp_path / "a.csv").write_bytes(
        "user_id;adds;rating\r\nZoé;3;4,5\r\nabsent;1;\r\n007;0;2".encode("utf-8-sig")
    )
    assert read_answers(tmp_path / "a.csv") == {"Zoé": 4.5, "007": 2}


@pytest.mark.parametrize(
    ("content", "code", "line"),
    [
        (b"", "missing_column", None),
        (b"user_id,stars\na,3", "missing_column", None),
        (b"user_id,rating\na,3\nb,good", "invalid_rating", 3),
        (b"user_id,rating\na,3\na,4", "duplicate_answer", 3),
        (b"user_id,rating\n\xff,3", "unreadable_file", None),
    ],
)
def test_invalid_answers_raise_usage_error(tmp_path, content, code, line):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(UsageError) as raised:
        read_answers(tmp_path / "a.csv")
    assert (raised.value.code, raised.value.line) == (code, line)
