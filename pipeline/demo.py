"""Writes a seeded, long-tailed, synthetic workspace: `python -m pipeline.demo DIRECTORY`."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

GENRES = [
    "Drama",
    "Comedy",
    "Action",
    "Thriller",
    "Romance",
    "SF",
    "Horror",
    "Crime",
    "Family",
    "Documentary",
]
ADJECTIVES = [
    "Silent",
    "Last",
    "Crimson",
    "Hidden",
    "Distant",
    "Broken",
    "Golden",
    "Winter",
    "Electric",
    "Paper",
]
NOUNS = [
    "Harbour",
    "Orbit",
    "Garden",
    "Witness",
    "River",
    "Signal",
    "Summer",
    "Cellar",
    "Frontier",
    "Promise",
]
USERS, ITEMS, REVIEWS, BRIGADE = 12_000, 1_500, 70_000, 40
LAST_DAY, DAYS, DAILY_FILES = pd.Timestamp("2024-01-15"), 120, 3

SETTINGS = """\
[reviews]
path = "incoming/*.csv"
scale = [1, 5]

[items]
path = "items.csv"

[reference]
path = "critics.csv"
scale = [0, 100]

[report]
folder = "../reports"
title = "crowdcred demo"
note = "Synthetic data: every reviewer, film and rating is generated. None of it is about real people."

[panels.named.everyone]
description = "Eight people who cover as much of the audience as possible."

[panels.named.jury]
description = "Twelve people whose mean rating should track the crowd's."
size = 12
objective = "representative"

[panels.evaluation]
items = 30
"""


def write_demo(directory: Path, seed: int = 1) -> None:
    rng = np.random.default_rng(seed)
    order = np.argsort(np.log(np.arange(1, len(GENRES) + 1)) - rng.gumbel(size=(ITEMS, len(GENRES))))
    genre_counts = rng.choice([1, 2, 3], ITEMS, p=[0.4, 0.4, 0.2])
    genres = [order[item, :count] for item, count in enumerate(genre_counts)]
    quality = rng.normal(3.3, 0.6, ITEMS)
    reviews = _generate_reviews(rng, order[:, 0], quality)

    (directory / "incoming").mkdir(parents=True, exist_ok=True)
    day = reviews.timestamp.dt.strftime("%Y-%m-%d")
    recent = reviews.timestamp >= LAST_DAY - pd.Timedelta(days=DAILY_FILES - 1)
    for name, rows in reviews.groupby(day.where(recent, "history")):
        rows.to_csv(directory / "incoming" / f"{name}.csv", index=False)

    ids = [f"film{item}" for item in range(ITEMS)]
    titles = [f"The {rng.choice(ADJECTIVES)} {rng.choice(NOUNS)} ({rng.integers(1970, 2024)})" for _ in ids]
    categories = ["|".join(GENRES[genre] for genre in own) for own in genres]
    pd.DataFrame({"item_id": ids, "title": titles, "categories": categories}).to_csv(
        directory / "items.csv", index=False
    )
    critics = pd.DataFrame({"item_id": ids, "score": np.rint(rng.normal(25 * (quality - 1), 6)).clip(0, 100)})
    critics[::2].to_csv(directory / "critics.csv", index=False)
    (directory / "crowdcred.toml").write_text(SETTINGS, encoding="utf-8")


def _generate_reviews(rng: np.random.Generator, genre: np.ndarray, quality: np.ndarray) -> pd.DataFrame:
    """Fans stay with one genre and overrate it. On the last day, new accounts vote one film down."""
    activity, popularity = rng.lognormal(0, 1.5, USERS), rng.lognormal(0, 1.5, ITEMS)
    favourite, loyalty = rng.choice(genre, USERS), rng.beta(0.7, 1.2, USERS)
    user = rng.choice(USERS, REVIEWS, p=activity / activity.sum())
    item = rng.choice(ITEMS, REVIEWS, p=popularity / popularity.sum())
    loyal = rng.random(REVIEWS) < loyalty[user]
    for own in range(len(GENRES)):
        chosen, weights = loyal & (favourite[user] == own), popularity * (genre == own)
        item[chosen] = rng.choice(ITEMS, chosen.sum(), p=weights / weights.sum())

    bias, noise = rng.normal(0.1, 0.4, USERS), rng.uniform(0.4, 1, USERS)
    fondness = loyalty[user] * (favourite[user] == genre[item])
    honest = pd.DataFrame(
        {
            "user_id": user,
            "item_id": item,
            "rating": np.rint(rng.normal(quality[item] + bias[user] + fondness, noise[user])).clip(1, 5),
            "timestamp": rng.integers(-(DAYS - 1) * 86_400, 86_400, REVIEWS),
        }
    )
    target = np.argmin(np.abs(np.bincount(item, minlength=ITEMS) - BRIGADE) - quality)
    votes = {"item_id": target, "rating": 1, "timestamp": rng.integers(0, 86_400, BRIGADE)}
    reviews = pd.concat([honest, pd.DataFrame({"user_id": USERS + np.arange(BRIGADE), **votes})])
    return reviews.assign(
        user_id="user" + reviews.user_id.astype(str),
        item_id="film" + reviews.item_id.astype(str),
        timestamp=LAST_DAY + pd.to_timedelta(reviews.timestamp, unit="s"),
    )


if __name__ == "__main__":
    write_demo(Path(sys.argv[1]))
