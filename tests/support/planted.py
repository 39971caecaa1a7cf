"""Synthetic ratings from known qualities, biases, scales and noises, to test the calibration on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr

SCALE = (-10, 20)  # wide enough that no rating is cut off
SIZES = {"1-2": (1, 2), "3-9": (3, 9), "10-49": (10, 49), "50-199": (50, 199), "200+": (200, np.inf)}


@dataclass(frozen=True)
class SyntheticRatings:
    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    quality: np.ndarray
    category: np.ndarray
    bias: np.ndarray
    scale: np.ndarray
    noise: np.ndarray

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.items)

    def write_workspace(self, directory: Path) -> Path:
        """As a workspace whose ids are the places in these arrays."""
        reviews = pd.DataFrame({"user_id": self.users, "item_id": self.items, "rating": self.ratings})
        items = pd.DataFrame({"item_id": range(len(self.quality)), "categories": self.category})
        return write_workspace(directory, SCALE, reviews=reviews, items=items)


def generate_ratings(
    seed: int, reviews: int = 60_000, per_user: int = 10, per_item: int = 40
) -> SyntheticRatings:
    """Activity and popularity are log-normal, so most reviewers and items have few reviews."""
    rng = np.random.default_rng(seed)

    def draw_keys(count: int) -> np.ndarray:
        weights = rng.lognormal(0, 1.4, count)
        return rng.permutation(np.repeat(np.arange(count), rng.multinomial(reviews, weights / weights.sum())))

    pairs = np.unique(draw_keys(reviews // per_user) * reviews + draw_keys(reviews // per_item))
    users, items = (np.unique(keys, return_inverse=True)[1] for keys in np.divmod(pairs, reviews))
    n_users, n_items = users.max() + 1, items.max() + 1
    category = rng.integers(0, 12, n_items)
    quality = rng.normal(0, 0.3, 12)[category] + rng.normal(0, 0.85, n_items)
    bias, scale = rng.normal(0, 0.6, n_users), rng.normal(1, 0.2, n_users)
    noise = rng.lognormal(0, 0.35, n_users)
    ratings = 5 + bias[users] + scale[users] * quality[items] + noise[users] * rng.normal(size=len(users))
    return SyntheticRatings(users, items, ratings.clip(*SCALE), 5 + quality, category, bias, scale, noise)


def compute_population_mean(truth, shift):
    """The expected 1-to-5 rating of each item from a random reviewer."""
    grid = np.linspace(truth.quality.min(), truth.quality.max(), 40)
    latent = 5 + shift + truth.bias[:1500] + truth.scale[:1500] * (grid[:, None] - 5)
    expected = 1 + sum(ndtr((latent - star - 0.5) / truth.noise[:1500]) for star in range(1, 5))
    return np.interp(truth.quality, grid, expected.mean(axis=1))


def compute_coverage(sizes: np.ndarray, covered: np.ndarray) -> dict[str, float]:
    """The share of covered items, by group size."""
    return {name: covered[(sizes >= low) & (sizes <= high)].mean() for name, (low, high) in SIZES.items()}


def write_workspace(directory: Path, scale: tuple[float, float], **sources: pd.DataFrame) -> Path:
    """A Parquet file and a section for each source with rows. A reference is on the reviews' scale."""
    directory.mkdir(parents=True, exist_ok=True)
    settings = ""
    for name, rows in sources.items():
        if len(rows):
            rows.to_parquet(directory / f"{name}.parquet")
            settings += f'[{name}]\npath = "{name}.parquet"\n'
            settings += "" if name == "items" else f"scale = {list(scale)}\n"
    (directory / "crowdcred.toml").write_text(settings)
    return directory
