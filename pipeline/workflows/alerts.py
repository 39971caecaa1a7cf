"""Sends each destination one message with the events that it has not received."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pipeline.alerts.delivery import deliver_message, list_destinations
from pipeline.alerts.events import FailureEvent, IncidentEvent, read_open_incidents
from pipeline.alerts.history import ALL_DESTINATIONS, AlertHistory
from pipeline.alerts.messages import build_message, build_test_message
from pipeline.common.errors import CrowdcredError
from pipeline.common.logging import log
from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Subject
from pipeline.publications.reader import get_publication


def send_success_alert(workspace: Workspace, date: dt.date) -> None:
    """Call after a run has published `date`. Never raises."""
    if workspace.settings.alerts.urls:
        with _log_errors():
            AlertHistory(workspace).resolve_failure(date)
            _log_undelivered(send_pending_alerts(workspace))


def send_failure_alert(workspace: Workspace, date: dt.date, error: Exception) -> None:
    """Call after the run for `date` has failed. Never raises."""
    if workspace.settings.alerts.urls:
        with _log_errors():
            AlertHistory(workspace).record_failure(date, _describe_error(error))
            _log_undelivered(send_pending_alerts(workspace))


def send_pending_alerts(workspace: Workspace) -> list[CrowdcredError]:
    """Return an error for each destination that failed. Its events stay pending."""
    settings, history, errors = workspace.settings, AlertHistory(workspace), []
    with workspace.lock("alerts"):
        all_failures, all_incidents = history.list_failures(), _list_undecided_incidents(workspace)
        completed_keys = _collect_keys(*all_failures, *all_incidents)
        for destination in list_destinations(settings.alerts):
            delivered_keys = history.get_delivered_keys(destination.digest)
            failures = [event for event in all_failures if event.key not in delivered_keys]
            incidents = [event for event in all_incidents if event.key not in delivered_keys]
            if not (keys := _collect_keys(*failures, *incidents)):
                continue
            try:
                deliver_message(build_message(settings, failures, incidents), destination, settings.alerts)
            except CrowdcredError as error:
                errors.append(error)
                completed_keys -= keys
            else:
                history.record_delivery(destination.digest, keys)
                log.info("Sent an alert to %s.", destination.label)
        history.record_delivery(ALL_DESTINATIONS, completed_keys)
    return errors


def send_test_alert(workspace: Workspace) -> list[CrowdcredError]:
    """Return an error for each destination that failed."""
    errors = []
    for destination in list_destinations(workspace.settings.alerts):
        try:
            deliver_message(build_test_message(workspace.settings), destination, workspace.settings.alerts)
        except CrowdcredError as error:
            errors.append(error)
        else:
            log.info("Sent a test alert to %s.", destination.label)
    return errors


def _collect_keys(*events: FailureEvent | IncidentEvent) -> set[str]:
    return {event.key for event in events}


def _list_undecided_incidents(workspace: Workspace) -> list[IncidentEvent]:
    with suppress(CrowdcredError):  # a failure is reported also if nothing readable is published
        incidents = read_open_incidents(get_publication(workspace))
        subjects = {Subject.for_incident(event.incident_id): event for event in incidents}
        decisions = VerdictLog(workspace).get_current_decisions(subjects)
        return [event for subject, event in subjects.items() if subject not in decisions]
    return []


def _log_undelivered(errors: list[CrowdcredError]) -> None:
    for error in errors:
        log.warning("Warning: %s The next run sends it again, as does `crowdcred alerts send`.", error)


@contextmanager
def _log_errors() -> Iterator[None]:
    """An alert must neither fail a run that has published, nor hide the error of one that has not."""
    try:
        yield
    except Exception as error:
        log.warning("Warning: no alert was sent: %s", _describe_error(error))


def _describe_error(error: Exception) -> str:
    """The message of a library's exception may hold a secret, so only its type is given."""
    return str(error) if isinstance(error, CrowdcredError | OSError) else f"unexpected {type(error).__name__}"
