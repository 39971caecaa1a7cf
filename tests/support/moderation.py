"""A small synthetic site, and bursts of one-star ratings to add to it."""

import datetime as dt
import random

from tests.support.workspaces import make_workspace, write_csv, write_reviews

TARGET_TITLE = "Amélie <b>@everyone</b>\nBcc: nobody"
QUIET_DATE, ATTACK_DATE = dt.date(2024, 3, 1), dt.date(2024, 4, 15)


def write_quiet_site(directory, extra=""):
    """Write reviews of items i0 to i11 by accounts u0 to u79, in the 100 days from 2024-01-01."""
    rng, start = random.Random(3), dt.datetime(2024, 1, 1)
    reviews = [
        (f"u{user}", f"i{item}", rng.choice([3, 4, 4, 5, 5]), start + dt.timedelta(days=100 * rng.random()))
        for user in range(80)
        for item in rng.sample(range(12), 8)
    ]
    make_workspace(directory, reviews, {"i0": "A"}, extra=extra)
    items = [(f"i{item}", f"Film {item}" if item else TARGET_TITLE, "AB"[item % 2]) for item in range(12)]
    write_csv(directory / "items.csv", ("item_id", "title", "categories"), items)
    return directory


def write_burst(directory, item_id="i0", start=dt.datetime(2024, 4, 5), prefix="shill", account_count=30):
    """Add a file in which new accounts rate one item within an hour. Return their ids."""
    user_ids = [f"{prefix}-{index:02}" for index in range(account_count)]
    reviews = [
        (user_id, item_id, 1, start + dt.timedelta(minutes=index)) for index, user_id in enumerate(user_ids)
    ]
    write_reviews(directory, f"{prefix}.csv", reviews)
    return user_ids


def append_settings(directory, text):
    with (directory / "crowdcred.toml").open("a", encoding="utf-8") as file:
        file.write(f"\n{text}\n")
