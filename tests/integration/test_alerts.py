"""Alerts of real runs, received by a webhook and an SMTP server on loopback."""

import datetime as dt
import logging
import shutil

import pytest

from pipeline.alerts import delivery
from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.workflows.alerts import send_pending_alerts
from pipeline.workflows.run import run_date
from tests.support.moderation import ATTACK_DATE, append_settings, write_burst, write_quiet_site
from tests.support.receivers import serve_smtp, serve_webhook
from tests.support.workspaces import read_published_tables

pytestmark = pytest.mark.server

SECRET = "s3cret-of-this-test"


@pytest.fixture(autouse=True)
def direct_connections(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(delivery, "RETRY_DELAY_SECONDS", 0)


@pytest.fixture
def webhook():
    with serve_webhook() as server:
        yield server


@pytest.fixture(scope="module")
def published_site(tmp_path_factory):
    directory = write_quiet_site(tmp_path_factory.mktemp("alerts"))
    write_burst(directory)
    run_date(Workspace.open(directory), ATTACK_DATE)
    return directory


@pytest.fixture
def directory(published_site, tmp_path):
    """A workspace with one open incident, and no [alerts] section yet."""
    return shutil.copytree(published_site, tmp_path / "site", symlinks=True)


def configure_alerts(directory, *urls, extra=""):
    settings = (directory / "crowdcred.toml").read_text().partition("[alerts]")[0]
    (directory / "crowdcred.toml").write_text(settings)
    append_settings(directory, f"[alerts]\nurls = {list(urls)}\n{extra}")
    return Workspace.open(directory)


def test_incident_is_sent_once_across_backfills_reruns_and_growth(cli, directory, webhook):
    workspace = configure_alerts(directory, webhook.url, extra='app_url = "https://reviews.example/"')
    assert send_pending_alerts(workspace) == []
    [incident_id] = read_published_tables(directory)["incidents"].incident_id
    for expected in (f"https://reviews.example/incident?id={incident_id}", "item i0", "Amélie"):
        assert expected in webhook.messages[0]["message"]
    assert "shill" not in str(webhook.messages)

    write_burst(directory, start=dt.datetime(2024, 4, 5, 1), prefix="later", account_count=10)
    write_burst(directory, "i1", prefix="second")
    write_burst(directory, "i2", dt.datetime(2024, 3, 20), prefix="third")
    assert cli("backfill", "--stale", "--workspace", directory).status == 0 and len(webhook.messages) == 1
    for _ in range(2):
        assert cli("run", "--as-of", ATTACK_DATE, "--workspace", directory).status == 0
    [_, second] = webhook.messages
    assert {item for item in ("i0", "i1", "i2") if f"item {item})" in second["message"]} == {"i1", "i2"}


def test_failed_delivery_is_retried_without_failing_run_or_leaking_secret(
    cli, directory, webhook, monkeypatch, caplog
):
    monkeypatch.setenv("HOOK_SECRET", SECRET)
    configure_alerts(directory, webhook.url + "${HOOK_SECRET}", webhook.url + f"literal-{SECRET}")
    webhook.next_statuses = [503, 503, 503, 500]
    with caplog.at_level(logging.DEBUG):
        result = cli("run", "--as-of", ATTACK_DATE, "--workspace", directory)
    assert result.status == 0 and "alerts.urls[0]" in result.err and "503" in result.err
    assert [message["path"] for message in webhook.messages] == [f"/literal-{SECRET}"]
    for _ in range(2):
        assert cli("alerts", "send", "--workspace", directory).status == 0
    assert [message["path"] for message in webhook.messages] == [f"/literal-{SECRET}", f"/{SECRET}"]

    assert SECRET not in result.out + result.err + caplog.text
    files = [path for path in directory.rglob("*") if path.is_file()]
    assert [path.name for path in files if SECRET.encode() in path.read_bytes()] == ["crowdcred.toml"]


def test_failed_run_is_sent_once_until_date_is_published(cli, example, webhook):
    configure_alerts(example, webhook.url)
    command, source = ("run", "--as-of", ATTACK_DATE, "--workspace", example), example / "items.csv"
    content = source.read_bytes()
    source.write_text("no,known,columns\n1,2,3\n")
    assert cli(*command).status and cli(*command).status
    [message] = webhook.messages
    assert message["type"] == "failure" and "items.csv" in message["message"]
    source.write_bytes(content)
    assert cli(*command).status == 0 and len(webhook.messages) == 1
    (example / "reports" / "latest" / "notes.txt").write_text("a user's file")
    assert cli(*command).status and len(webhook.messages) == 2


def test_email_keeps_title_as_text(directory):
    with serve_smtp() as (port, messages):
        url = f"mailto://127.0.0.1:{port}?from=crowdcred@example.com&to=trust@example.com"
        assert send_pending_alerts(configure_alerts(directory, url)) == []
    [message] = messages
    body = message.get_content()
    assert (message["to"], message["bcc"]) == ("trust@example.com", None)
    assert "1 new incident" in message["subject"] and "/incident?id=" in body
    assert message.get_content_type() == "text/plain" and "Amélie <b>" in body and "@everyone" not in body


def test_corrected_url_gets_pending_events_but_not_delivered_ones(directory, webhook):
    errors = send_pending_alerts(configure_alerts(directory, f"unknown://{SECRET}", "json://${UNSET_HOST}/"))
    assert [error.code for error in errors] == ["invalid_alert_url", "unset_variable"]
    assert SECRET not in str(errors)
    for path in ("corrected", "rotated"):
        assert send_pending_alerts(configure_alerts(directory, webhook.url + path)) == []
    assert [message["path"] for message in webhook.messages] == ["/corrected"]


def test_decided_incident_is_not_sent(cli, directory, webhook):
    [incident_id] = read_published_tables(directory)["incidents"].incident_id
    assert cli("verdict", "incident", incident_id, "fraud", "--workspace", directory).status == 0
    assert send_pending_alerts(configure_alerts(directory, webhook.url)) == webhook.messages == []


def test_test_command_reports_delivery(cli, example, webhook):
    command = ("alerts", "test", "--workspace", example)
    assert cli(*command).error.key == "alerts.urls"
    configure_alerts(example, webhook.url, extra="attempts = 1")
    webhook.next_statuses = [403]
    error = cli(*command).error
    assert isinstance(error, RunError) and (error.code, error.value) == ("alert_not_delivered", 403)
    assert cli(*command).status == 0 and len(webhook.messages) == 1
