"""The text of an alert. It names items, and never a reviewer."""

import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple
from urllib.parse import urlencode

from pipeline.alerts.events import AffectedItem, FailureEvent, IncidentEvent
from pipeline.common.formatting import format_count, format_number
from pipeline.config.settings import Settings

MAX_FAILURES, MAX_INCIDENTS, MAX_ITEMS = 3, 10, 3
MAX_LABEL_LENGTH, MAX_CAUSE_LENGTH = 120, 500
# Chat services turn these into mentions: @everyone, <@user>, <!channel>, <#channel>.
MENTION_PATTERN = re.compile(r"(?<!\w)@(?=\w)|<(?=[!@#])")
CONTROL_PATTERN = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
ZERO_WIDTH_SPACE = "\u200b"


class Message(NamedTuple):
    title: str
    body: str
    severity: Literal["info", "warning", "failure"]


def build_message(
    settings: Settings, failures: Sequence[FailureEvent], incidents: Sequence[IncidentEvent]
) -> Message:
    app_url = settings.alerts.app_url.rstrip("/")
    topics: list[str] = []
    paragraphs: list[str] = []
    if failures:
        topics.append(format_count(len(failures), "failed run"))
        paragraphs += map(_format_failure, failures[:MAX_FAILURES])
    if omitted := failures[MAX_FAILURES:]:
        paragraphs.append(f"And {format_count(len(omitted), 'earlier failed run')}.")
    if incidents:
        topics.append(format_count(len(incidents), "new incident"))
        paragraphs += ("\n".join(_format_incident(event, app_url)) for event in incidents[:MAX_INCIDENTS])
    if omitted_count := len(incidents[MAX_INCIDENTS:]):
        paragraphs.append(f"And {format_count(omitted_count, 'smaller incident')}: {app_url}/")
    title = f"{_sanitize_text(settings.report.title)}: {' and '.join(topics)}"
    return Message(title, "\n\n".join(paragraphs), "failure" if failures else "warning")


def build_test_message(settings: Settings) -> Message:
    body = (
        f"Alerts on new incidents and failed runs will arrive here, with links to {settings.alerts.app_url}"
    )
    return Message(f"{_sanitize_text(settings.report.title)}: test alert", body, "info")


def _format_failure(failure: FailureEvent) -> str:
    resolution = "\nA later run has published that date." if failure.is_resolved else ""
    return f"The run for {failure.date} failed: {_sanitize_text(failure.cause, MAX_CAUSE_LENGTH)}{resolution}"


def _format_incident(incident: IncidentEvent, app_url: str) -> Iterator[str]:
    accounts = format_count(incident.account_count, "account")
    query = urlencode({"id": incident.incident_id})
    yield f"{incident.kind.capitalize()} of {accounts}: {app_url}/incident?{query}"
    yield from map(_format_item, incident.items[:MAX_ITEMS])
    if omitted := incident.items[MAX_ITEMS:]:
        yield f"- and {format_count(len(omitted), 'other item')}"


def _format_item(item: AffectedItem) -> str:
    label = f"item {_sanitize_text(item.item_id)}"
    if item.title:
        label = f"{_sanitize_text(item.title)} ({label})"
    if item.score_with_incident is None or item.score_without_incident is None:
        return f"- {label}"
    return (
        f"- {label}: score {format_number(item.score_with_incident, 2)} with these reviews, "
        f"{format_number(item.score_without_incident, 2)} without"
    )


def _sanitize_text(text: str, max_length: int = MAX_LABEL_LENGTH) -> str:
    """Keep users' text on one line, within `max_length`, and unable to mention anyone in a chat."""
    text = CONTROL_PATTERN.sub(" ", text).strip()
    if len(text) > max_length:
        text = text[: max_length - 1] + "…"
    return MENTION_PATTERN.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text)
