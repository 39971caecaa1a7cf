"""A small synthetic workspace with awkward names, and ways to serve one."""

import csv
import datetime as dt
import shutil
import threading
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path

import uvicorn
from fastapi.testclient import TestClient

from pipeline.config.workspace import Workspace
from pipeline.publications.cache import PublicationCache
from pipeline.web.app import create_app
from pipeline.web.security.policy import AccessPolicy
from pipeline.web.server import build_server_config, create_listener
from pipeline.workflows.run import run_date
from tests.support.workspaces import generate_random_data, make_workspace, write_csv

EARLIER, NEWEST = dt.date(2024, 1, 5), dt.date(2024, 1, 10)
ODD_USER, ODD_ITEM = '=1+1<b id="injected">/../é&x #%', "../a b/?c=<i>"
ODD_TITLE, ODD_CATEGORY = "Amélie <b id=injected>100%_</b>", "<b id=injected>F"
PANELS = """
[panels.named.everyone]
description = "The whole crowd."

[panels.named.travellers]
description = "Table 1 of the PODIUM paper."
profiles = "podium_profiles.json"
edges = [0.5]

[panels.named.fans]
size = 4
must = ["avgRating A"]
quotas = [{ group = "avgRating B", min = 1 }]
"""
EVALUATION = "[panels.evaluation]\nsize = 2\nitems = 5\n"


def write_site(directory):
    rows, catalogue, reference = generate_random_data(seed=7)
    special_names = {"u0": ODD_USER, "i0": ODD_ITEM, "F": ODD_CATEGORY}
    rows = [
        (special_names.get(user, user), special_names.get(item, item), *rest) for user, item, *rest in rows
    ]
    make_workspace(directory, rows, catalogue, reference, extra=PANELS)
    nouns = cycle(["plot", "music", "ending", "acting", "dialogue", "scenery", "costume"])
    subjects = {special_names.get(item, item): next(nouns) for item in catalogue}
    adjectives = ["awful", "dull", "decent", "lovely", "superb"]
    write_csv(
        directory / "incoming" / "reviews.csv",
        ("user_id", "item_id", "rating", "timestamp", "text"),
        [(*row, f"The {subjects[row[1]]} is {adjectives[row[2] - 1]}. <b id=injected>") for row in rows],
    )
    write_csv(
        directory / "items.csv",
        ("item_id", "title", "categories"),
        [
            (
                special_names.get(item, item),
                ODD_TITLE if item in special_names else f"Film {item}",
                "|".join(special_names.get(c, c) for c in categories),
            )
            for item, categories in catalogue.items()
        ],
    )
    shutil.copy(Path(__file__).parents[1] / "example" / "podium_profiles.json", directory)
    publish_date(directory, EARLIER)
    with (directory / "crowdcred.toml").open("a") as settings:
        settings.write(EVALUATION)
    publish_date(directory, NEWEST)
    return directory


def publish_date(directory, date):
    run_date(Workspace.open(directory), date)


def create_client(directory, **policy):
    """Calls the application in this process, without a socket."""
    app = create_app(PublicationCache(Workspace.open(directory)), AccessPolicy(**policy))
    return TestClient(app, base_url="http://localhost")


@contextmanager
def serve_workspace(directory, **policy):
    """Uvicorn on a free loopback port."""
    server = uvicorn.Server(
        build_server_config(PublicationCache(Workspace.open(directory)), AccessPolicy(**policy))
    )
    with create_listener("127.0.0.1", 0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


def parse_csv(text):
    return list(csv.DictReader(text.removeprefix("\ufeff").splitlines()))
