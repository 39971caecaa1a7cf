"""What awaits a verdict: open incidents and suspect accounts, ordered by their effect on scores."""

from pipeline.common.formatting import format_count
from pipeline.moderation.models import Subject
from pipeline.views.base import View
from pipeline.views.incidents import Incident, IncidentQuery, list_incidents
from pipeline.views.pagination import Listing, bind_query
from pipeline.views.source import ViewSource


class Suspect(View):
    user_id: str
    risk: float
    score_effect: float  # in rating points, summed over their items
    n_reviews: int
    incident_id: str | None
    reasons: str

    @property
    def subject(self) -> Subject:
        return Subject.for_reviewer(self.user_id)


class Queue(View):
    is_assessed: bool  # False for a date that was published without fraud detection
    n_incidents: int
    n_new_incidents: int
    n_growing_incidents: int
    n_reviewers: int
    incidents: list[Incident]
    reviewers: list[Suspect]

    @property
    def headline(self) -> str:
        if not self.is_assessed:
            return "This date was published without fraud detection. `crowdcred backfill --stale` adds it."
        if not (self.n_incidents or self.n_reviewers):
            return "No incident or account awaits a verdict."
        changes = {"new": self.n_new_incidents, "growing": self.n_growing_incidents}
        detail = ", ".join(f"{count:,} {change}" for change, count in changes.items() if count)
        return (
            f"{format_count(self.n_incidents, 'open incident')}{f' ({detail})' if detail else ''} and "
            f"{format_count(self.n_reviewers, 'suspect account')} await a verdict."
        )


def list_suspects(source: ViewSource) -> Listing[Suspect]:
    incident_ids, incident_verdicts = source.bind_pending_verdicts("incident").values()
    params = {
        **source.bind_pending_verdicts("reviewer"),
        "incident_ids": incident_ids,
        "incident_verdicts": incident_verdicts,
    }
    return Listing(bind_query(source.tables, "views/suspects", params), Suspect)


def get_queue(source: ViewSource, limit: int | None = None) -> Queue:
    """`limit` applies to each of the two lists, and not to the counts."""
    incidents = list_incidents(source, IncidentQuery(status="open")).get_page().rows
    suspects = list_suspects(source).get_page(1, limit)
    return Queue(
        is_assessed=bool(source.staged_summary) or source.publication.has_table("incidents"),
        n_incidents=len(incidents),
        n_new_incidents=sum(incident.change == "new" for incident in incidents),
        n_growing_incidents=sum(incident.change == "growing" for incident in incidents),
        n_reviewers=suspects.total,
        incidents=incidents[:limit],
        reviewers=suspects.rows,
    )
