"""The detectors on synthetic ratings, with attacks and innocent events added."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import betabinom

from pipeline.fraud import rings
from pipeline.fraud.base import Kind
from pipeline.fraud.brigades import detect_brigades
from pipeline.fraud.bursts import detect_bursts
from pipeline.fraud.reviews import Reviews
from pipeline.fraud.statistics import compute_log_tail
from tests.support.attacks import ATTACKS, CAMOUFLAGED, Attack, AttackGenerator
from tests.support.fraud import DAY_COUNT, FIRST_DAY, SCALE, detect_incidents, generate_site

HONEST = generate_site(0)
LAST_DAY = FIRST_DAY + DAY_COUNT
NEW_USER, NEW_ITEM = HONEST.users.max() + 1, HONEST.items.max() + 1


@pytest.fixture
def generator():
    return AttackGenerator(HONEST, SCALE, seed=1)


def remove_dates(reviews):
    return replace(reviews, days=np.full(len(reviews), np.nan))


def build_reviews(item, ratings, days):
    """Return reviews of `item` by new accounts."""
    count = len(ratings)
    return Reviews(NEW_USER + np.arange(count), np.full(count, item), np.array(ratings, float), days)


@pytest.mark.parametrize("seed", range(3))
def test_honest_site_has_no_incident_or_trend(seed):
    detection = detect_incidents(generate_site(seed))
    assert not detection.incidents
    assert not len(detection.trends["item_key"])


@pytest.mark.parametrize("direction", [-1, 1], ids=["down", "up"])
@pytest.mark.parametrize("name", ATTACKS)
def test_attack_is_listed_and_discounted(generator, name, direction):
    # Near a mean of 4, half-way up rounds to an ordinary rating, which is no attack.
    targets = np.array([item for item in generator.choose_targets(20) if generator.means[item] < 3.6][:8])
    added = generator.generate_attack(ATTACKS[name], targets, direction)
    detection = detect_incidents(HONEST, added)
    plain_shift = np.abs(detection.source.site.item_means - generator.means)[targets].sum()
    assert np.abs(detection.weighted_means - generator.means)[targets].sum() <= 0.15 * plain_shift
    assert np.isin(np.unique(added.users), detection.flagged.users).mean() >= 0.9
    assert np.isin(detection.flagged.users, added.users).mean() >= 0.85


@pytest.mark.parametrize("duration_days", [1e-5, 2])
def test_burst_under_way_is_found_without_account_history(generator, duration_days):
    targets = generator.choose_targets(4)
    added = generator.generate_attack(Attack(duration_days, is_hijacked=True, is_under_way=True), targets, -1)
    detection = detect_incidents(HONEST, added)
    assert [incident.finding.kind for incident in detection.incidents.values()] == [Kind.BURST] * 4
    assert np.isin(added.keys, detection.flagged.keys).all()


def test_burst_is_found_when_timestamps_are_dates(generator):
    added = generator.generate_attack(Attack(1, is_hijacked=True), generator.choose_targets(4), -1)
    detection = detect_incidents(*(replace(r, days=np.floor(r.days)) for r in (HONEST, added)))
    assert np.isin(added.keys, detection.flagged.keys).all()


def test_repeated_and_rival_bursts_are_separate_incidents(generator):
    [target] = generator.choose_targets(1, min_reviews=100)
    days = FIRST_DAY + np.repeat([100, 250, 250], 30) + generator.rng.random(90)
    added = build_reviews(target, np.repeat([1, 1, 5], 30), days)
    detection = detect_incidents(HONEST, added, detectors=[detect_bursts])
    assert len(detection.incidents) == 3
    assert np.isin(added.keys, detection.flagged.keys).all()


@pytest.mark.parametrize("is_hijacked", [False, True])
def test_undated_ring_is_one_incident_on_all_its_targets(generator, is_hijacked):
    targets = generator.choose_targets(4, max_reviews=50)
    attack = Attack(camouflage=(0, 0) if is_hijacked else (5, 60), copies_real_reviews=True, ring_size=4)
    added = generator.generate_attack(replace(attack, is_hijacked=is_hijacked), targets, -1)
    [incident] = detect_incidents(remove_dates(HONEST), remove_dates(added)).incidents.values()
    assert incident.finding.kind == Kind.RING
    assert set(incident.reviews.items) == set(targets)
    assert np.isin(np.unique(added.users), incident.reviews.users).mean() >= 0.9


def test_ring_result_is_independent_of_the_pass_count(generator, monkeypatch):
    added = generator.generate_attack(Attack(60, ring_size=4), generator.choose_targets(8), 1)
    expected = detect_incidents(HONEST, added, detectors=[rings.detect_rings]).flagged
    monkeypatch.setattr(rings, "MIN_PAIRS_PER_PASS", 1)
    actual = detect_incidents(HONEST, added, detectors=[rings.detect_rings]).flagged
    assert len(expected) and np.array_equal(actual.keys, expected.keys)


def test_fans_of_a_series_are_no_ring(generator):
    users, items = np.repeat(NEW_USER + np.arange(80), 4), np.tile(NEW_ITEM + np.arange(4), 80)
    ratings = np.rint(generator.rng.normal(np.repeat(generator.rng.normal(4.2, 0.5, 80), 4), 0.5)).clip(1, 5)
    series = Reviews(users, items, ratings, FIRST_DAY + DAY_COUNT * generator.rng.random(len(users)))
    assert not detect_incidents(HONEST, series).incidents


@pytest.mark.parametrize(
    ("count", "attack", "direction"),
    [
        (10, Attack(), -1),
        (10, Attack(), 1),
        (10, Attack(rating_noise=0.6), -1),
        (10, Attack(camouflage=(2, 2)), -1),
        (10, CAMOUFLAGED, -1),
        (100, Attack(), -1),
    ],
    ids=["lowest", "highest", "varied", "two filler reviews", "ten filler reviews", "many at once"],
)
def test_undated_brigade_is_found(generator, count, attack, direction):
    targets = generator.choose_targets(count, min_reviews=30)
    added = generator.generate_attack(replace(attack, size=1), targets, direction)
    detection = detect_incidents(remove_dates(HONEST), remove_dates(added), detectors=[detect_brigades])
    assert set(detection.flagged.items) == set(targets)
    assert np.isin(added.keys[np.isin(added.items, targets)], detection.flagged.keys).mean() >= 0.9


@pytest.mark.parametrize("honest_days", [2, 100, np.nan], ids=["launch", "steady", "undated"])
@pytest.mark.parametrize("attacker_count", [40, 300])
def test_attack_that_outnumbers_honest_reviewers_does_not_accuse_them(generator, honest_days, attacker_count):
    rng = generator.rng
    users = np.repeat(np.arange(80), 8)
    items = np.concatenate([rng.choice(16, 8, replace=False) for _ in range(80)])
    honest = Reviews(users, items, rng.choice([3.0, 4, 5], 640), FIRST_DAY + honest_days * rng.random(640))
    days = FIRST_DAY + honest_days + 50 + rng.random(attacker_count) / 20
    added = build_reviews(0, [1] * attacker_count, days)
    assert set(detect_incidents(honest, added).flagged.users) == set(added.users)


def test_slow_brigade_is_found_when_later_reviewers_disagree(generator):
    [target] = generator.choose_targets(1, min_reviews=60)
    is_in_gap = (HONEST.items == target) & (np.abs(HONEST.days - FIRST_DAY - 175) < 75)
    added = build_reviews(target, [1] * 30, FIRST_DAY + np.linspace(100, 250, 30))
    assert np.isin(added.keys, detect_incidents(HONEST[~is_in_gap], added).flagged.keys).all()


def test_accounts_near_the_means_are_no_brigade_on_popular_items():
    """A rating near its item's mean helps to put its own account into that cohort."""
    rng, means = np.random.default_rng(0), np.linspace(0.6, 5.4, 60)
    users = np.repeat(np.arange(20_000), 5)
    items = (rng.integers(60, size=20_000)[:, None] + 7 * np.arange(5)).ravel() % 60
    ratings = np.rint(rng.normal(means[items] + rng.normal(0, 0.4, 20_000)[users], 0.8)).clip(1, 5)
    assert not detect_incidents(Reviews(users, items, ratings, np.full(len(users), np.nan))).incidents


def test_anonymous_reviewers_are_no_brigade_but_can_be_a_burst(generator):
    added = generator.generate_attack(Attack(), generator.choose_targets(2), -1)
    assert not detect_incidents(HONEST, remove_dates(added), anonymous_users=added.users).incidents
    detection = detect_incidents(HONEST, added, anonymous_users=added.users)
    assert {incident.finding.kind for incident in detection.incidents.values()} == {Kind.BURST}


def test_new_accounts_that_are_extreme_everywhere_are_no_brigade(generator):
    is_extreme = (np.bincount(HONEST.users)[HONEST.users] == 1) & (generator.rng.random(len(HONEST)) < 0.3)
    assert not detect_incidents(replace(HONEST, ratings=np.where(is_extreme, 5, HONEST.ratings))).incidents


@pytest.mark.parametrize("is_hijacked", [False, True], ids=["new accounts", "existing accounts"])
def test_surge_of_ordinary_ratings_is_no_incident(generator, is_hijacked):
    surge = generator.generate_surge(generator.choose_targets(30), is_hijacked, size=2)
    assert not detect_incidents(HONEST, surge).incidents


@pytest.mark.parametrize("later_count", [0, 60])
def test_launch_with_enthusiastic_new_accounts_is_no_incident(generator, later_count):
    rng = generator.rng
    ratings = np.rint(np.r_[rng.normal(4.4, 0.7, 150), rng.normal(3.9, 0.8, later_count)]).clip(1, 5)
    days = LAST_DAY - 100 + np.r_[rng.exponential(1, 150), rng.uniform(5, 100, later_count)]
    assert not detect_incidents(HONEST, build_reviews(NEW_ITEM, ratings, days)).incidents


def test_import_in_one_sitting_is_no_incident(generator):
    items = np.arange(NEW_ITEM)
    ratings = np.rint(generator.rng.normal(generator.means - 0.8, 1)).clip(1, 5)
    imported = Reviews(np.full(NEW_ITEM, NEW_USER), items, ratings, LAST_DAY - 9 + items / 86_400)
    assert not detect_incidents(HONEST, imported).incidents


@pytest.mark.parametrize("change", [-1.5, 1.5])
@pytest.mark.parametrize("days_ago", [80, 200])
def test_lasting_change_is_a_trend_and_no_incident(generator, change, days_ago):
    targets = generator.choose_targets(10, min_reviews=80)
    reviews = generator.apply_lasting_change(targets, LAST_DAY - days_ago, change)
    detection = detect_incidents(reviews)
    trends = detection.trends
    assert not detection.incidents
    assert set(trends["item_key"]) <= set(targets) and len(trends["item_key"]) >= 9
    assert np.median(np.abs(trends["day"] - (LAST_DAY - days_ago))) < 10
    is_later = np.isin(reviews.items, targets) & (reviews.days >= LAST_DAY - days_ago)
    applied = (reviews.ratings - HONEST.ratings)[is_later].mean()  # less than `change` at the scale's ends
    assert np.mean(trends["mean_after"] - trends["mean_before"]) == pytest.approx(applied, abs=0.2)


def test_lasting_change_with_a_new_audience_is_a_trend(generator):
    [target] = generator.choose_targets(1, min_reviews=80)
    later = build_reviews(target, generator.rng.choice([1, 1, 2, 2, 3], 80), LAST_DAY + np.arange(80) * 1.5)
    detection = detect_incidents(HONEST, later)
    assert not detection.incidents
    assert detection.trends["item_key"].tolist() == [target]


def test_burst_is_found_after_a_lasting_change(generator):
    targets = generator.choose_targets(4, min_reviews=80)
    reviews = generator.apply_lasting_change(targets, LAST_DAY - 200, -1)
    added = generator.generate_attack(Attack(is_hijacked=True, is_under_way=True), targets, -1)
    assert np.isin(added.keys, detect_incidents(reviews, added).flagged.keys).mean() >= 0.95


def test_short_burst_is_not_masked_by_a_large_trend(generator):
    rng, count = generator.rng, 3000
    days = np.sort(FIRST_DAY + DAY_COUNT * rng.random(count))
    ratings = np.rint(rng.normal(np.where(days < LAST_DAY - 85, 4.3, 2.8), 0.8)).clip(1, 5)
    reviews = build_reviews(NEW_ITEM, [*ratings, *[1] * 12], np.r_[days, np.full(12, FIRST_DAY + 100.5)])
    flagged = detect_incidents(HONEST, reviews, detectors=[detect_bursts]).flagged
    assert set(flagged.users) == set(reviews.users[count:])


def test_slow_attack_is_no_trend(generator):
    attack = replace(CAMOUFLAGED, duration_days=60, is_under_way=True)
    detection = detect_incidents(HONEST, generator.generate_attack(attack, generator.choose_targets(8), -1))
    assert not len(detection.trends["item_key"])


@pytest.mark.parametrize("attack", [Attack(6, size=1), Attack(6, size=1, is_hijacked=True, ring_size=4)])
def test_incident_keeps_its_id_as_it_grows(generator, attack):
    targets = generator.choose_targets(attack.ring_size, min_reviews=60, max_reviews=90)
    added = generator.generate_attack(attack, targets, -1)
    reviews = Reviews.concatenate([HONEST, added])
    nights = [reviews[reviews.days < added.days.min() + days] for days in (2, 4, 6, 30, 400)]
    ids = [list(detect_incidents(night).incidents) for night in nights]
    assert len(ids[1]) == 1 and ids[2:] == [ids[1]] * 3
    assert ids[1][0] in ids[0]  # a ring starts as a burst per item, and keeps one of those ids


def test_ring_keeps_its_id_when_it_adds_targets():
    items = np.flatnonzero(np.isin(np.bincount(HONEST.items), range(30, 60)))[::-1]
    waves = [
        build_reviews(item, [1] * 20, LAST_DAY - 50 + 3 * n + np.arange(20) / 20)
        for n, item in enumerate(items[:5])
    ]
    ids = [list(detect_incidents(HONEST, *waves[:count]).incidents) for count in (1, 2, 5)]
    assert len(ids[0]) == 1 and ids[0] == ids[1] == ids[2]


def test_result_is_independent_of_user_keys_and_row_order(generator):
    added = generator.generate_attack(ATTACKS["ring with 4 targets, 60 days"], generator.choose_targets(8), 1)
    reviews = Reviews.concatenate([HONEST, added])
    reviews = replace(reviews, days=np.floor(reviews.days))
    new_keys = generator.rng.permutation(reviews.users.max() + 1)
    shuffled = replace(reviews, users=new_keys[reviews.users])[generator.rng.permutation(len(reviews))]
    expected, actual = detect_incidents(reviews), detect_incidents(shuffled)
    assert list(actual.incidents) == list(expected.incidents)
    assert set(actual.flagged.users) == set(new_keys[expected.flagged.users])
    np.testing.assert_allclose(actual.weighted_means, expected.weighted_means)


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 30), st.integers(0, 20), st.integers(0, 2), st.sampled_from([1.0, 2.5, 5.0])
        ).flatmap(lambda group: st.tuples(st.just(group), st.sampled_from([np.nan, -9e4, 0, 0.5, 40, 400]))),
        min_size=1,
        max_size=8,
    )
)
@pytest.mark.filterwarnings("error")
def test_weights_are_valid_and_reviews_are_flagged_once(groups):
    reviews = Reviews.concatenate(
        Reviews(first_user + np.arange(size), *(np.full(size, value) for value in (item, rating, day)))
        for (size, first_user, item, rating), day in groups
    )
    detection = detect_incidents(reviews[np.unique(reviews.keys, return_index=True)[1]])
    assert (detection.trends["n_after"] > 0).all()
    assert len(np.unique(detection.flagged.keys)) == len(detection.flagged)
    assert all(((i.weights > 0) & (i.weights < 1)).all() for i in detection.incidents.values())


@pytest.mark.parametrize("table", [(20, 0, 2, 15), (21, 5, 2, 13), (300, 100, 40, 200)])
def test_log_tail_matches_scipy(table):
    hits, misses, alpha, beta = table
    expected = betabinom.pmf(np.arange(hits, hits + misses + 1), hits + misses, alpha, beta).sum()
    assert compute_log_tail(*table) == pytest.approx(np.log(expected), abs=0.15)
