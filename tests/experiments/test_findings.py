import numpy as np
import pytest
from scipy.stats import spearmanr

from pipeline.common.formatting import format_correlation
from pipeline.experiments.correlation import compute_rank_correlation, compute_ranks
from pipeline.experiments.hypotheses import GROUP_CLAIMS, evaluate_claims
from pipeline.report.sections.findings import choose_headline


def test_correlations_equal_scipys_and_the_partial_formula():
    z, noise_x, noise_y = np.random.default_rng(0).integers(0, 6, (3, 1234))
    x, y = z + noise_x, z + noise_y + noise_x // 3
    xy, xz, yz = spearmanr(x, y)[0], spearmanr(x, z)[0], spearmanr(y, z)[0]
    assert compute_rank_correlation(compute_ranks(x), compute_ranks(y)).value == pytest.approx(xy)
    partial = (xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2))
    assert compute_rank_correlation(
        compute_ranks(x), compute_ranks(y), compute_ranks(z)
    ).value == pytest.approx(partial)


@pytest.mark.parametrize("rows", [100, 2000])
def test_intervals_cover_a_true_zero_about_95_times_in_100(rows):
    rng = np.random.default_rng(1)
    actual = [
        compute_rank_correlation(compute_ranks(rng.random(rows)), compute_ranks(rng.random(rows)))
        for _ in range(300)
    ]
    assert 0.91 <= np.mean([each.low <= 0 <= each.high for each in actual]) <= 0.98


@pytest.mark.parametrize(
    ("rows", "by_size", "by_diversity", "expected"),
    [
        (3000, 1, 1, "Yes"),
        (3000, 1, 0, "Only through quantity"),
        (3000, 0, 0, "No"),
        (3000, 0, -1, "No, the opposite"),
        (20, 1, 1, "Too little data"),
    ],
)
def test_planted_effects_get_their_answer(rows, by_size, by_diversity, expected):
    size, own, noise = np.random.default_rng(2).normal(size=(3, rows))
    sample = {
        "n_reviewers": size,
        "ediv": size + own,
        "vdiv": own,
        "abs_error": noise - by_size * size - by_diversity * own,
    }
    actual = evaluate_claims(GROUP_CLAIMS, sample)
    assert (
        choose_headline(actual["ediv_error"], actual["ediv_error_fixed"], actual["size_error"])[0] == expected
    )


def test_a_measure_that_never_varies_is_too_little_data():
    same, error = np.ones(100), np.arange(100.0)
    actual = evaluate_claims(
        GROUP_CLAIMS, {"n_reviewers": same, "ediv": same, "vdiv": -error, "abs_error": error}
    )
    assert actual["ediv_error"]["verdict"] == "too little data"
    assert actual["vdiv_error_fixed"]["value"] == pytest.approx(-1)


@pytest.mark.parametrize("quantity_verdict", ["no", "opposite"])
@pytest.mark.parametrize("partial_verdict", ["no", "opposite", "too little data"])
def test_headline_does_not_credit_quantity_without_its_effect(partial_verdict, quantity_verdict):
    verdicts = ("yes", partial_verdict, quantity_verdict)
    headline, _ = choose_headline(*({"verdict": verdict, "value": -0.2} for verdict in verdicts))
    assert headline.startswith("Yes, but") and headline.endswith("at equal quantity")


def test_small_correlation_keeps_its_sign():
    assert list(map(format_correlation, (-0.003, 0.0004, -0.25, 0))) == [
        "−0.003",
        "+0.0004",
        "−0.25",
        "+0.00",
    ]
