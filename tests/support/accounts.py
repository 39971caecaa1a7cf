"""Synthetic sites for the account assessment, and an in-memory source over their reviews."""

import datetime as dt
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from pipeline.fraud.accounts.assessment import assess_risk
from pipeline.fraud.accounts.batches import AccountBatch
from pipeline.fraud.accounts.risk import IncidentMembers, Verdicts
from pipeline.fraud.accounts.signals import measure_accounts
from pipeline.fraud.accounts.texts import find_text_duplicates, sign_texts
from tests.support.workspaces import write_csv

SCALE = (1, 10)
FIRST_DAY, DAY_COUNT = 18_000, 1_000
NO_KEYS = np.empty(0, np.int32)


def generate_honest_reviews(seed=0, user_count=1500, item_count=400):
    """Independent reviewers with long-tailed activity. Columns: user_id, item_id, rating, day."""
    rng = np.random.default_rng(seed)
    users = np.repeat(np.arange(user_count), np.ceil(rng.lognormal(1.5, 1, user_count)).astype(int))
    popularity = rng.lognormal(0, 1, item_count)
    items = rng.choice(item_count, len(users), p=popularity / popularity.sum())
    noise = rng.normal(0, 1, len(users)) * rng.lognormal(0.3, 0.2, user_count)[users]
    ratings = rng.normal(6.5, 1.2, item_count)[items] + rng.normal(0, 0.5, user_count)[users] + noise
    first_days = rng.uniform(0, DAY_COUNT, user_count)[users]
    columns = {
        "user_id": [f"u{user}" for user in users],
        "item_id": [f"i{item}" for item in items],
        "rating": np.rint(ratings).clip(*SCALE),
        "day": FIRST_DAY + np.floor(rng.uniform(first_days, DAY_COUNT)),
    }
    return pd.DataFrame(columns).drop_duplicates(["user_id", "item_id"], ignore_index=True)


def add_account(reviews, user_id, ratings, day=None):
    """Append an account. `ratings` maps item ids to ratings; by default they span the whole period."""
    days = FIRST_DAY + np.linspace(0, DAY_COUNT - 1, len(ratings)).round() if day is None else day
    columns = {"user_id": user_id, "item_id": list(ratings), "rating": list(ratings.values()), "day": days}
    return pd.concat([reviews, pd.DataFrame(columns)], ignore_index=True)


def get_consensus_ratings(reviews, count):
    """The rounded means of the `count` most reviewed items: what a copier would give."""
    items = reviews.groupby("item_id").rating.agg(["size", "mean"]).nlargest(count, "size")
    return items["mean"].round().to_dict()


class FrameSource:
    """Keys follow the order of first appearance, as they follow the load order in a warehouse."""

    def __init__(self, reviews, batch_count=1):
        users, self.user_ids = pd.factorize(reviews.user_id)
        items, item_ids = pd.factorize(reviews.item_id)
        ratings = reviews.rating.to_numpy(float)
        order = np.argsort(users, kind="stable")
        scaled = (ratings - SCALE[0]) / (SCALE[1] - SCALE[0])
        columns = (users.astype(np.int32), items.astype(np.int32), scaled, reviews.day.to_numpy(float))
        edges = np.searchsorted(users[order], np.linspace(0, len(self.user_ids), batch_count + 1))
        self.batches = [
            AccountBatch.from_reviews(*(column[order[start:stop]] for column in columns))
            for start, stop in pairwise(edges)
        ]
        self.item_ranks = np.argsort(item_ids.argsort())
        self.is_anonymous = np.asarray(self.user_ids.str.startswith("anonymous:"))
        self.rating_step = 1 / (SCALE[1] - SCALE[0])

    def map_accounts(self, function):
        return map(function, self.batches)

    map_ratings = map_accounts


def assess_reviews(reviews, verdicts=None, batch_count=1):
    """Return a frame by `user_id`, and the summary. `verdicts` maps user ids to whether they are fraud."""
    source = FrameSource(reviews, batch_count)
    labels = pd.Series(verdicts or {}, dtype=bool).reindex(source.user_ids)
    keys = np.flatnonzero(labels.notna())
    zeros = np.zeros(len(keys), int)
    assessment = assess_risk(
        source,
        measure_accounts(source),
        find_text_duplicates(sign_texts(NO_KEYS, NO_KEYS, NO_KEYS, pa.array([], pa.large_string()))),
        IncidentMembers(NO_KEYS, np.empty(0, str), NO_KEYS, NO_KEYS, NO_KEYS),
        Verdicts(keys, labels.dropna().to_numpy(bool), zeros == 0, zeros, zeros),
    )
    sentences = assessment.reasons.sentences
    columns = {
        "risk": assessment.risk,
        "independence": assessment.independence,
        "reasons": ["; ".join(sentences[i] for i in row if i >= 0) for row in assessment.reasons.indices.T],
    }
    return pd.DataFrame(columns, source.user_ids).sort_index(), assessment.summary


COPIED_TEXT = (
    "Honestly the finest thing I have bought in a decade, every single detail was thought through "
    "and the seller even added a handwritten note"
)
RUN_DATE = dt.date(2024, 1, 1)
TEXT_AUTHORS, LATE_TEXT_AUTHORS = ["u10", "u11", "u12"], ["u20", "u21", "u22"]
RING, DISMISSED_RING = ([f"{name}{member}" for member in range(10)] for name in ("ring", "club"))


def write_attacked_site(directory, verdicts):
    """Write a workspace with a copier, two rings and copied texts. `verdicts` are (user, item, verdict)."""
    reviews = generate_honest_reviews()
    reviews = add_account(reviews, "copier", get_consensus_ratings(reviews, 40))
    for members, first_item in ((RING, 0), (DISMISSED_RING, 10)):
        for user_id in members:
            reviews = add_account(reviews, user_id, {f"i{first_item + item}": 1 for item in range(7)})
    reviews["timestamp"] = pd.to_datetime(reviews.pop("day"), unit="D").dt.strftime("%Y-%m-%d")
    reviews["text"] = "Great product"
    copies = [
        *((user, "blender", 9, "2022-01-01", COPIED_TEXT) for user in TEXT_AUTHORS),
        *((user, "toaster", 9, "2024-06-01", COPIED_TEXT[::-1]) for user in LATE_TEXT_AUTHORS),
    ]
    pd.concat([reviews, pd.DataFrame(copies, columns=reviews.columns)]).to_csv(
        directory / "reviews.csv", index=False
    )
    write_csv(directory / "verdicts.csv", ("user_id", "item_id", "verdict"), verdicts)
    settings = f'[reviews]\npath = "reviews.csv"\nscale = {list(SCALE)}\n[verdicts]\npath = "verdicts.csv"\n'
    (directory / "crowdcred.toml").write_text(settings)
    return directory
