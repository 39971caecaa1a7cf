"""The app while dates come, change and go."""

import datetime as dt
import itertools
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from pipeline.common.filesystem import swap_directories
from pipeline.config.workspace import Workspace
from pipeline.panels.profiles.derived import REVIEWS
from pipeline.publications.cache import PublicationCache
from pipeline.publications.versions import StaleReadError
from pipeline.views.item import find_item
from pipeline.workflows import erasure
from tests.support.web import EARLIER, EVALUATION, NEWEST, create_client, serve_workspace


@pytest.fixture
def replace_date(writable_site):
    """Replaces the newest date as a publish does, alternately with the other date's tables and its own."""
    reports = writable_site / "reports"
    versions = itertools.cycle(
        [shutil.copytree(reports / str(date), writable_site / str(date)) for date in (EARLIER, NEWEST)]
    )

    def swap_versions():
        staged = shutil.copytree(next(versions), reports / ".next", copy_function=shutil.copy)
        if not swap_directories(staged, reports / str(NEWEST)):
            pytest.skip("This file system cannot swap two directories atomically.")
        shutil.rmtree(staged)

    return swap_versions


def test_added_and_removed_dates_are_detected_without_a_warehouse(writable_site):
    shutil.rmtree(writable_site / "warehouse")
    shutil.rmtree(writable_site / ".crowdcred")
    reports, moved_directory, client = (
        writable_site / "reports",
        writable_site / "aside",
        create_client(writable_site),
    )
    reports.rename(moved_directory)
    assert client.get("/").status_code == 503 and "crowdcred run" in client.get("/").text
    reports.mkdir()
    for date in (EARLIER, NEWEST):
        (moved_directory / str(date)).rename(reports / str(date))
        assert client.get("/api/item?id=i1").json()["date"] == str(date)
    shutil.rmtree(reports / str(EARLIER))
    assert len(client.get("/api/item?id=i1").json()["history"]) == 1
    assert client.get(f"/item?id=i1&date={EARLIER}").status_code == 404
    assert not (writable_site / "warehouse").exists() and not (writable_site / ".crowdcred").exists()


def test_long_history_is_sampled_and_ends_at_the_requested_date(writable_site):
    days = [dt.date(2023, 1, 1) + dt.timedelta(day) for day in range(30)]
    for day in days:
        (writable_site / "reports" / str(day)).symlink_to(str(EARLIER))
    history = create_client(writable_site).get(f"/api/item?id=i1&date={days[22]}").json()["history"]
    assert [row["date"] for row in history] == [str(day) for day in days[:23:2]]


def test_read_is_retried_after_a_concurrent_publish(writable_site, replace_date):
    cache, attempts = PublicationCache(Workspace.open(writable_site)), []
    old, new = (
        cache.read_date(date, lambda read: find_item(read.tables, "i1")).n_reviewers
        for date in (NEWEST, EARLIER)
    )

    def count_reviewers(transaction):
        attempts.append(find_item(transaction.tables, "i1").n_reviewers)
        if len(attempts) == 1:
            replace_date()
        return attempts[-1]

    assert cache.read_date(None, count_reviewers) == new != old
    assert attempts == [old, new]


def test_stale_read_raises_before_rows_are_used(writable_site, replace_date):
    tables, responses = (
        PublicationCache(Workspace.open(writable_site)).read_date(
            None, lambda transaction: transaction.tables
        ),
        [],
    )
    replace_date()
    for read in (
        lambda: tables.read_table("users"),
        lambda: tables.fetch_rows("scores/key_counts"),
        lambda: tables.fetch_arrow("scores/key_counts"),
        lambda: list(tables.map_batches(responses.append, REVIEWS)),
    ):
        with pytest.raises(StaleReadError):
            read()
    assert not responses


def test_concurrent_clients_see_consistent_versions(writable_site, replace_date):
    urls = [
        "/api/reviewer?id=u1",
        "/api/panel.csv?size=2",
        "/api/reviewers",
        "/reports/latest/summary.json",
    ]
    responses, stop = [], threading.Event()

    def send_requests(path):
        while not stop.is_set():
            response = client.get(path)
            responses.append((path, response.status_code, response.text))

    with (
        serve_workspace(writable_site) as url,
        httpx.Client(base_url=url, timeout=120, trust_env=False) as client,
    ):
        expected = set()
        for _ in range(2):
            replace_date()
            expected |= {(path, 200, client.get(path).text) for path in urls}
        with ThreadPoolExecutor(20) as pool:
            clients = [pool.submit(send_requests, path) for path in urls * 5]
            try:
                for _ in range(3):
                    replace_date()
                    target_count = len(responses) + 60
                    while len(responses) < target_count and not any(future.done() for future in clients):
                        time.sleep(0.01)
            finally:
                stop.set()
        for future in clients:
            future.result()
    assert len(expected) == 2 * len(urls) and set(responses) <= expected


def test_erased_reviewer_is_hidden_before_dates_are_republished(writable_site, monkeypatch):
    settings = writable_site / "crowdcred.toml"
    settings.write_text(settings.read_text().removesuffix(EVALUATION))  # the slowest stage
    client, workspace = create_client(writable_site), Workspace.open(writable_site)
    user_id = next(
        member for member in client.get("/api/panel").json()["panel"]["members"] if member[1:].isdigit()
    )
    urls = ["/api/panel", "/api/reviewers?per_page=100", "/reports/latest/panels/everyone.json"]
    assert all(f'"{user_id}"' in client.get(path).text for path in urls)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(erasure, "rebuild_date", raise_interrupt)
        erasure.forget_reviewers(workspace, [user_id])
    for path in (*urls, f"/reviewer?id={user_id}&date={EARLIER}"):
        response = client.get(path)
        assert response.status_code == 503 and "being erased" in response.text

    erasure.forget_reviewers(workspace, [user_id])
    for path in urls:
        response = client.get(path)
        assert response.status_code == 200 and f'"{user_id}"' not in response.text
    for date in (EARLIER, NEWEST):
        assert client.get(f"/api/reviewer?id={user_id}&date={date}").status_code == 404
