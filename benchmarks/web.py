"""Response times of `crowdcred serve` on synthetic data, and whether a publish disturbs 20 clients.

The data has one item with about a tenth of all reviews, each with a text, and attacks on it and on other
items. One date is published and linked under 11 earlier ones, so each history has its maximum length.
The server caches no page, but it precomputes the large item's charts and score breakdown at startup.
"""

import argparse
import datetime as dt
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import httpx
import numpy as np
import pandas as pd
import psutil

from benchmarks.measure import PAPER_REVIEW_COUNT, generate_workspace, measure_command

DATE = dt.date(2024, 1, 20)
CLIENT_COUNT = 20
LARGE_ITEM_ID, LARGE_ITEM_SHARE = "large", 0.1
ATTACK_COUNT, ATTACK_SIZE = 200, 50
FIRST_TIMESTAMP, LAST_TIMESTAMP = 1_100_000_000, 1_400_000_000
type UrlGenerators = dict[str, Callable[[], str]]


def add_large_item_and_attacks(workspace: Path, review_count: int) -> None:
    rng, count = np.random.default_rng(1), int(LARGE_ITEM_SHARE * review_count)
    words = np.array([f"word{index}" for index in range(5_000)], object)
    large_item = {
        "user_id": [f"u{index}" for index in rng.choice(review_count // 5, count, replace=False)],
        "item_id": LARGE_ITEM_ID,
        "rating": np.rint(rng.normal(3.9, 0.8, count)).clip(1, 5).astype(int),
        "timestamp": rng.integers(FIRST_TIMESTAMP, LAST_TIMESTAMP, count),
        "text": [" ".join(row) for row in rng.choice(words, (count, 20))],
    }
    sizes = {LARGE_ITEM_ID: count // 200} | {f"i{index}": ATTACK_SIZE for index in range(ATTACK_COUNT)}
    attacks = [
        {
            "user_id": [f"{item_id}-attacker{index}" for index in range(size)],
            "item_id": item_id,
            "rating": 1,
            "timestamp": rng.integers(FIRST_TIMESTAMP, LAST_TIMESTAMP) + rng.integers(0, 86_400, size),
            "text": f"Do not waste any of your money on {item_id}",
        }
        for item_id, size in sizes.items()
    ]
    pd.concat(map(pd.DataFrame, [large_item, *attacks])).to_csv(workspace / "reviews-2.csv", index=False)
    settings = workspace / "crowdcred.toml"
    settings.write_text(settings.read_text().replace("reviews.csv", "reviews*.csv"))


def prepare_workspace(workspace: Path, review_count: int) -> None:
    shutil.copytree(generate_workspace(review_count), workspace)
    add_large_item_and_attacks(workspace, review_count)
    measure_command("run", workspace, "--as-of", DATE)
    for days in range(1, 12):
        earlier = workspace / "reports" / str(DATE - dt.timedelta(days))
        shutil.copytree(workspace / "reports" / str(DATE), earlier, copy_function=os.link)


@contextmanager
def start_server(workspace: Path) -> Iterator[tuple[httpx.Client, psutil.Process]]:
    command = [sys.executable, "-m", "pipeline", "serve", "--port", "0", "--workspace", workspace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip()
            with httpx.Client(base_url=url, timeout=300, trust_env=False) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def build_url(path: str, **parameters: object) -> str:
    return f"{path}?{urlencode(parameters, doseq=True)}"


def list_largest(client: httpx.Client, resource: str, key: str, sort: str) -> list[str]:
    return [
        row[key] for row in client.get(f"/api/{resource}?per_page=200&sort={sort}").json()[resource]["rows"]
    ]


def build_moderation_urls(client: httpx.Client) -> UrlGenerators:
    """Items, reviewers and incidents are drawn from the 200 largest, which take longest."""
    rng = random.Random(1)
    _, *items = list_largest(client, "items", "item_id", "n_reviewers")
    users = list_largest(client, "reviewers", "user_id", "n_reviews")
    largest_incident, *incidents = list_largest(client, "incidents", "incident_id", "n_accounts")

    def build_list_url(path: str, *sorts: str, **parameters: object) -> str:
        return build_url(path, sort=rng.choice(sorts), page=rng.randint(1, 4), **parameters)

    return {
        "queue": lambda: "/",
        "suspects": lambda: build_url("/suspects", page=rng.randint(1, 20)),
        "incidents": lambda: build_list_url("/incidents", "priority", "n_accounts", per_page=25),
        "incident": lambda: build_url("/incident", id=rng.choice(incidents)),
        "incident on the large item": lambda: build_list_url("/incident", "risk", id=largest_incident),
        "item": lambda: build_url("/item", id=rng.choice(items)),
        "large item": lambda: build_list_url("/item", "reviewed_at", "rating", "weight", id=LARGE_ITEM_ID),
        "large item by risk": lambda: build_list_url("/item", "risk", id=LARGE_ITEM_ID),
        "item with its audience": lambda: build_url("/item", id=rng.choice(items), audience=True),
        "reviewer": lambda: build_url("/reviewer", id=rng.choice(users)),
        "search": lambda: build_url("/search", q=rng.choice(users + items)[:5]),
        "reviewers": lambda: build_list_url("/reviewers", "risk", "expected_rss", "credibility"),
        "reviewers, filtered": lambda: build_list_url("/reviewers", "risk", category="c1", min_reviews=5),
        "items": lambda: build_list_url("/items", "score", "incident_effect", "n_reviewers"),
        "top": lambda: build_url("/top", category=f"c{rng.randint(0, 9)}"),
    }


def build_panel_urls(client: httpx.Client) -> UrlGenerators:
    """Each URL differs, because the server caches the latest panels."""
    rng = random.Random(1)
    items, panel = (
        list_largest(client, "items", "item_id", "n_reviewers"),
        client.get("/api/panel").json()["panel"],
    )
    groups = panel["groups"][:200]

    def draw_feedback() -> dict[str, str]:
        must, must_not, diversify = rng.sample(groups, 3)
        return {"must": must["property"], "must_not": must_not["name"], "diversify": diversify["property"]}

    def draw_replacement() -> str:
        declined, *seated = rng.sample(panel["members"], len(panel["members"]))
        return build_url("/panel", seated=seated, declined=declined)

    return {
        "panel: must not": lambda: build_url("/panel", must_not=rng.choice(groups)["name"]),
        "panel: must, must not, diversify": lambda: build_url("/panel", **draw_feedback()),
        "panel: the same with 20 seats": lambda: build_url("/panel", size=20, **draw_feedback()),
        "panel: representative": lambda: build_url("/panel", objective="representative", **draw_feedback()),
        "panel: for an item": lambda: build_url("/panel", item=rng.choice(items)),
        "panel: replace a member": draw_replacement,
    }


def time_responses(client: httpx.Client, server: psutil.Process, urls: UrlGenerators, count: int) -> None:
    print("| Page | Minimum | Median | Maximum | Server CPU, mean |\n|---|--:|--:|--:|--:|")
    for name, generate_url in urls.items():
        seconds, cpu_before = [], sum(server.cpu_times()[:2])
        for _ in range(count):
            start = time.perf_counter()
            client.get(generate_url()).raise_for_status()
            seconds.append(time.perf_counter() - start)
        cpu_seconds = (sum(server.cpu_times()[:2]) - cpu_before) / count
        cells = [
            f"{1000 * value:.0f} ms" for value in (min(seconds), median(seconds), max(seconds), cpu_seconds)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def publish_under_load(client: httpx.Client, urls: UrlGenerators, workspace: Path) -> bool:
    """Publish the date in use again, then a new one. Return whether every request succeeded."""
    generators = [*urls.values(), lambda: "/reports/latest/index.html"]

    def publish_twice() -> None:
        for date in (DATE, DATE + dt.timedelta(1)):
            measure_command("run", workspace, "--as-of", date)
        time.sleep(3)

    def send_requests(seed: int) -> Counter[int]:
        rng, statuses = random.Random(seed), Counter[int]()
        while not publishing.done():
            statuses[client.get(rng.choice(generators)()).status_code] += 1
        return statuses

    with ThreadPoolExecutor(CLIENT_COUNT + 1) as pool:
        publishing = pool.submit(publish_twice)
        statuses = sum(pool.map(send_requests, range(CLIENT_COUNT)), Counter())
    publishing.result()
    error_count, newest = statuses.total() - statuses[200], client.get("/api/dates").json()["date"]
    print(f"\n{CLIENT_COUNT} clients, two publishes: {error_count} errors in {statuses.total():,} requests")
    return not error_count and newest == str(DATE + dt.timedelta(1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--reviews", type=int, default=PAPER_REVIEW_COUNT, help="before the large item and the attacks"
    )
    parser.add_argument("--requests", type=int, default=15, help="per page")
    parser.add_argument("--no-panels", action="store_true", help="omit the panel pages")
    parser.add_argument("--no-publish", action="store_true", help="only time the responses")
    parser.add_argument("--workspace", type=Path, help="keep the workspace here, and reuse it if it exists")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        workspace = options.workspace or Path(temporary_directory) / "workspace"
        if not workspace.exists():
            prepare_workspace(workspace, options.reviews)
        with start_server(workspace) as (client, server):
            counts = client.get("/api/dates").json()["counts"]
            print(f"{counts['reviews']:,} synthetic reviews by {counts['reviewers']:,} reviewers\n")
            urls = build_moderation_urls(client) | ({} if options.no_panels else build_panel_urls(client))
            time_responses(client, server, urls, options.requests)
            has_succeeded = options.no_publish or publish_under_load(client, urls, workspace)
            print(f"The server's resident memory is {server.memory_info().rss / 1e9:.2f} GB.")
    sys.exit(not has_succeeded)


if __name__ == "__main__":
    main()
