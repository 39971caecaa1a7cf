"""Seeded, synthetic attacks and innocent events, added to any set of reviews."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.fraud.reviews import Reviews

POPULAR_ITEM_COUNT = 200


@dataclass(frozen=True)
class Attack:
    """Each target gets `size` times as many ratings as it has."""

    duration_days: float = 2
    camouflage: tuple[int, int] = (0, 0)  # range of the number of earlier ratings per new account
    strength: float = 1.0  # share of the distance from the item's mean to the end of the scale
    ring_size: int = 1  # targets that share their accounts
    is_hijacked: bool = False  # existing accounts instead of new ones
    size: float = 0.5
    rating_noise: float = 0.0  # in standard deviations of all ratings
    copies_real_reviews: bool = False  # camouflage is drawn from all reviews, not from popular items' means
    is_under_way: bool = False  # ends with the data


CAMOUFLAGED = Attack(camouflage=(10, 10))
ATTACKS = {
    "one-review accounts, 2 days": Attack(),
    "camouflaged, 2 days": CAMOUFLAGED,
    "camouflaged, half-way, 2 days": replace(CAMOUFLAGED, strength=0.5),
    "camouflaged, 60 days": replace(CAMOUFLAGED, duration_days=60),
    "ring with 4 targets, 60 days": replace(CAMOUFLAGED, duration_days=60, ring_size=4),
    "hijacked accounts, 2 days": Attack(is_hijacked=True),
}


class AttackGenerator:
    def __init__(self, reviews: Reviews, scale: tuple[float, float], seed: int) -> None:
        self.reviews, self.scale, self.rng = reviews, scale, np.random.default_rng(seed)
        self.counts = np.bincount(reviews.items)
        self.means = np.bincount(reviews.items, reviews.ratings) / np.maximum(self.counts, 1)
        self.rating_values = np.unique(reviews.ratings)
        self.next_user = int(reviews.users.max()) + 1

    def choose_targets(self, count: int, min_reviews: int = 40, max_reviews: int = 200) -> np.ndarray:
        eligible = np.flatnonzero((self.counts >= min_reviews) & (self.counts <= max_reviews))
        return self.rng.choice(eligible, count, replace=False)

    def generate_attack(self, attack: Attack, targets: np.ndarray, direction: int) -> Reviews:
        """Return the added reviews: those of `targets`, and the camouflage."""
        parts = []
        for ring in targets.reshape(-1, attack.ring_size):
            sizes = np.ceil(attack.size * self.counts[ring]).astype(int)
            users = self._get_accounts(sizes.max(), ring, attack.is_hijacked)
            start_day = self._choose_start_day(attack, ring)
            for item, size in zip(ring, sizes, strict=True):
                rating = self.means[item] + attack.strength * (self.scale[direction > 0] - self.means[item])
                ratings = self._draw_ratings(np.full(size, rating), attack.rating_noise)
                days = start_day + attack.duration_days * self.rng.random(size)
                parts.append(Reviews(self.rng.choice(users, size, False), np.full(size, item), ratings, days))
            parts += [self._generate_camouflage(attack, user, targets, start_day) for user in users]
        return Reviews.concatenate(parts)

    def generate_surge(self, targets: np.ndarray, is_hijacked: bool, size: float = 1.0) -> Reviews:
        """Return a sale or a viral moment: many ratings in 2 days, drawn from each target's own."""
        surge = self.generate_attack(Attack(is_hijacked=is_hijacked, size=size), targets, 1)
        for item in targets:
            rows = surge.items == item
            surge.ratings[rows] = self.rng.choice(
                self.reviews.ratings[self.reviews.items == item], rows.sum()
            )
        return surge

    def apply_lasting_change(self, targets: np.ndarray, since_day: float, change: float) -> Reviews:
        """Return all reviews, with the ratings of `targets` from `since_day` on shifted by `change`."""
        ratings = self.reviews.ratings.copy()
        rows = np.isin(self.reviews.items, targets) & (self.reviews.days >= since_day)
        ratings[rows] = self._draw_ratings(ratings[rows] + change, 0.01)
        return replace(self.reviews, ratings=ratings)

    def _get_accounts(self, count: int, targets: np.ndarray, is_hijacked: bool) -> np.ndarray:
        if is_hijacked:
            established = np.flatnonzero(np.bincount(self.reviews.users) >= 5)
            raters = self.reviews.users[np.isin(self.reviews.items, targets)]
            return self.rng.choice(np.setdiff1d(established, raters), count, replace=False)
        self.next_user += count
        return np.arange(self.next_user - count, self.next_user)

    def _choose_start_day(self, attack: Attack, targets: np.ndarray) -> float:
        latest = self.reviews.days.max() - attack.duration_days
        earliest = max(self.reviews.days[self.reviews.items == item].min() for item in targets)
        return latest if attack.is_under_way else latest - max(latest - earliest, 0) * self.rng.random()

    def _draw_ratings(self, means: np.ndarray, noise: float) -> np.ndarray:
        ratings = self.rng.normal(means, noise * self.reviews.ratings.std() if noise else 0)
        return self.rating_values[np.abs(ratings[:, None] - self.rating_values).argmin(axis=1)]

    def _generate_camouflage(
        self, attack: Attack, user: int, targets: np.ndarray, start_day: float
    ) -> Reviews:
        count = self.rng.integers(*attack.camouflage, endpoint=True)
        if not count:
            return self.reviews[:0]
        if attack.copies_real_reviews:
            copied = self.reviews[self.rng.integers(len(self.reviews), size=count)]
            copied = copied[np.unique(copied.items, return_index=True)[1]]
            copied = copied[~np.isin(copied.items, targets)]
            items, ratings = copied.items, copied.ratings
        else:
            popular = np.setdiff1d(np.argsort(-self.counts, kind="stable")[:POPULAR_ITEM_COUNT], targets)
            items = self.rng.choice(popular, count, replace=False)
            ratings = self._draw_ratings(self.means[items], 0.4)
        return Reviews(
            np.full(len(items), user), items, ratings, start_day - self.rng.uniform(1, 60, len(items))
        )
