"""What an alert reports. An event's key identifies it across runs, so that it is reported once."""

import datetime as dt
from dataclasses import dataclass

from pipeline.publications.reader import Publication


@dataclass(frozen=True)
class AffectedItem:
    item_id: str
    title: str | None
    score_with_incident: float | None
    score_without_incident: float | None


@dataclass(frozen=True)
class IncidentEvent:
    incident_id: str
    kind: str
    account_count: int
    items: list[AffectedItem]

    @property
    def key(self) -> str:
        return f"incident {self.incident_id}"


@dataclass(frozen=True)
class FailureEvent:
    key: str
    date: dt.date
    cause: str
    is_resolved: bool  # a later run has published the date


def read_open_incidents(publication: Publication) -> list[IncidentEvent]:
    """Return the incidents without a verdict, ordered by their largest effect on a score."""
    if not publication.has_table("incidents"):
        return []
    with publication.open() as engine:
        engine.attach_table("published_incidents", [publication.get_table_path("incidents")])
        rows = engine.fetch_rows("alerts/open_incidents")
    incidents: dict[str, IncidentEvent] = {}
    for row in rows:
        incident = IncidentEvent(row.pop("incident_id"), row.pop("kind"), row.pop("account_count"), [])
        incidents.setdefault(incident.incident_id, incident).items.append(AffectedItem(**row))
    return list(incidents.values())
