"""The size and the safety of an alert's text."""

import datetime as dt

from pipeline.alerts.events import AffectedItem, FailureEvent, IncidentEvent
from pipeline.alerts.messages import MAX_INCIDENTS, MAX_ITEMS, build_message
from pipeline.config.settings import Settings

SETTINGS = Settings(reviews={"path": "reviews.csv", "scale": [1, 5]})


def test_many_long_events_give_bounded_message():
    items = [AffectedItem("i" * 500, "t" * 500, 3.0, None)] * 50
    incidents = [IncidentEvent(f"id {index}&", "ring", 40, items) for index in range(200)]
    failures = [FailureEvent(str(index), dt.date(2024, 1, 1), "x" * 9_000, False) for index in range(50)]
    message = build_message(SETTINGS, failures, incidents)
    assert "50" in message.title and "200" in message.title and len(message.body) < 11_000
    assert message.body.count("/incident?id=id+") == MAX_INCIDENTS
    assert message.body.count("(item ") == MAX_INCIDENTS * MAX_ITEMS


def test_title_cannot_add_lines_or_mentions():
    item = AffectedItem("i1", "a\r\n\x1b[2J<!channel> @here <@U1>", 3.0, 4.0)
    body = build_message(SETTINGS, [], [IncidentEvent("x", "burst", 9, [item])]).body
    assert len(body.splitlines()) == 2
    assert not any(text in body for text in ("\x1b", "<!channel", "@here", "<@"))
