"""Sends a message to an Apprise URL. A URL holds secrets, so no part of it reaches an error or a log."""

import hashlib
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pipeline.alerts.messages import Message
from pipeline.common.errors import RunError, UsageError
from pipeline.config.alerts import AlertSettings
from pipeline.config.environment import expand_variables

RETRY_DELAY_SECONDS = 1  # doubles after each attempt
HTTP_STATUS_PATTERN = re.compile(r"error=([45]\d\d)\b")
LOGGERS_THAT_PRINT_URLS = ("apprise", "urllib3", "requests", "oauthlib", "requests_oauthlib")


@dataclass(frozen=True)
class Destination:
    index: int
    url_template: str = field(repr=False)

    @property
    def label(self) -> str:
        return f"alerts.urls[{self.index}]"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.url_template.encode()).hexdigest()[:16]


def list_destinations(settings: AlertSettings) -> list[Destination]:
    return [Destination(settings.urls.index(url), url) for url in dict.fromkeys(settings.urls)]


def deliver_message(message: Message, destination: Destination, settings: AlertSettings) -> None:
    """Raise UsageError if the URL is invalid, and RunError if every attempt fails."""
    import apprise

    client = apprise.Apprise(asset=apprise.AppriseAsset(app_id="crowdcred", app_desc="crowdcred"))
    url = expand_variables(destination.url_template, key=destination.label)
    with _isolate_loggers():
        if not client.add(url):
            raise UsageError(
                f"{destination.label} is not a valid Apprise URL, or its service needs a package that is "
                "not installed. Check it with `apprise --dry-run`.",
                code="invalid_alert_url",
                key=destination.label,
            )
        for attempt in range(settings.attempts):
            if attempt:
                time.sleep(RETRY_DELAY_SECONDS * 2 ** (attempt - 1))
            with client.notify(
                message.body,
                message.title,
                notify_type=message.severity,
                body_format=apprise.NotifyFormat.TEXT,  # Apprise escapes it for HTML and Markdown services
                timeout=settings.timeout_seconds,
            ) as result:
                if result:
                    return
                status = HTTP_STATUS_PATTERN.search(" ".join(entry.message for entry in result.logs()))
    cause = f"HTTP status {status[1]}" if status else "no connection, a timeout, or a refusal"
    raise RunError(
        f"{destination.label} did not accept the alert in {settings.attempts} attempts ({cause}).",
        code="alert_not_delivered",
        key=destination.label,
        value=int(status[1]) if status else None,
    )


@contextmanager
def _isolate_loggers() -> Iterator[None]:
    """Keep the libraries' records from the root logger, which Airflow writes to the task's log."""
    loggers = {logger: logger.propagate for logger in map(logging.getLogger, LOGGERS_THAT_PRINT_URLS)}
    handler = logging.NullHandler()
    for logger in loggers:
        logger.propagate = False
        logger.addHandler(handler)
    try:
        yield
    finally:
        for logger, propagate in loggers.items():
            logger.propagate = propagate
            logger.removeHandler(handler)
