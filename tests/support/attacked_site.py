"""A small synthetic site with two injected attacks, published on two dates."""

import datetime as dt
import random

from pipeline.config.workspace import Workspace
from pipeline.workflows.run import run_date
from tests.support.workspaces import REVIEW_COLUMNS, make_workspace, write_csv

START = dt.datetime(2024, 1, 1)
FIRST_DATE, SECOND_DATE = dt.date(2024, 3, 28), dt.date(2024, 3, 30)
# The first attack starts on FIRST_DATE and grows. The second is new on SECOND_DATE.
GROWING_TARGET, NEW_TARGET = "i0", "i1"
SOCK_IDS = [f"sock{index}" for index in range(40)]
SHILL_IDS = [f"shill{index}" for index in range(24)]
SOCK_COUNT_ON_FIRST_DATE = 28
CAMOUFLAGE_ITEMS = ("i10", "i11")
COPIED_TEXT = "Worst film ever made, do not waste your money on this <b id=injected>rubbish</b>"
TITLES = {
    "i0": "Harbour Lights (2021)",
    "i1": "Paper Orbit (2022)",
    "i2": "WALL·E (2008)",
    "i3": "Wall Street (1987)",
    "i4": "Spider-Man (2002)",
    "i5": "Ocean's Eleven (2001)",
    "i6": "Gran Torino (2008)",
    "i7": "The Man Who Ran (1950)",
    "i8": "Matrix Reloaded, The (2003)",
    "i30": "Ran (1985)",
    "i31": "Matrix, The (1999)",
    "i32": "Smørrebrød og Straße (2010)",
}
WORDS = [
    "plot",
    "music",
    "ending",
    "acting",
    "dialogue",
    "scenery",
    "costume",
    "pace",
    "humour",
    "camera",
    "script",
    "cast",
    "finale",
    "villain",
]


def write_attacked_site(directory):
    rng = random.Random(3)
    qualities = [4.3, 1.9, *(rng.uniform(2, 4.4) for _ in range(38))]
    weights = [1 / (index + 6) for index in range(len(qualities))]
    rows = []

    def add_review(user_id, item_index, time, rating=None, text=None):
        rating = rating or min(5, max(1, round(rng.gauss(qualities[item_index], 0.7))))
        text = text or " ".join(rng.sample(WORDS, 6)).capitalize()
        rows.append((user_id, f"i{item_index}", rating, time.isoformat(timespec="seconds"), text))

    for user_index in range(300):
        for item_index in sorted(set(rng.choices(range(len(qualities)), weights, k=rng.randint(2, 16)))):
            add_review(f"u{user_index}", item_index, START + dt.timedelta(days=rng.uniform(0, 90)))
    for item_index in range(2, 22):
        add_review("cheerleader", item_index, START + dt.timedelta(days=4 * item_index), rating=5)
    add_review("u0", 39, START, text="A long review. " * 40)
    rows.append(("u1", "one-vote", 5, "2024-03-30T10:00:00", ""))
    for index, user_id in enumerate(SOCK_IDS):
        time = dt.datetime(2024, 3, 28, 22, 37) + dt.timedelta(minutes=3 * index)
        add_review(user_id, 0, time, 1, f"{COPIED_TEXT}{'!' * (index % 3)}" if index < 30 else None)
    for index, user_id in enumerate(SHILL_IDS):
        for item_id in CAMOUFLAGE_ITEMS:
            add_review(user_id, int(item_id[1:]), START + dt.timedelta(days=rng.uniform(0, 80)))
        add_review(user_id, 1, dt.datetime(2024, 3, 30, 9) + dt.timedelta(minutes=index), 5)

    item_ids = [*(f"i{index}" for index in range(len(qualities))), "one-vote"]
    categories = {
        item_id: [("Drama", "Comedy", "Horror")[index % 3]] for index, item_id in enumerate(item_ids)
    }
    make_workspace(directory, [], categories)
    write_csv(directory / "incoming" / "reviews.csv", (*REVIEW_COLUMNS, "text"), rows)
    write_csv(
        directory / "items.csv",
        ("item_id", "title", "categories"),
        [(item_id, TITLES.get(item_id, f"Film {item_id}"), categories[item_id][0]) for item_id in item_ids]
        + [("upcoming", "Coming Soon (2025)", "Drama")],
    )
    for date in (FIRST_DATE, SECOND_DATE):
        run_date(Workspace.open(directory), date)
    return directory


def find_incident_id(client, item_id):
    [incident] = client.get("/api/item", params={"id": item_id}).json()["incidents"]
    return incident["incident_id"]
