"""Records and undoes verdicts, for the command line, the pages and the API. The next load applies them."""

import datetime as dt
from collections.abc import Iterable, Sequence

from pipeline.common.errors import NotFoundError, UsageError
from pipeline.config.workspace import Workspace
from pipeline.moderation.log import IncidentReview, VerdictLog
from pipeline.moderation.models import Decision, Subject, Verdict
from pipeline.publications.reader import Publication, get_publication

MAX_SUBJECTS = 10_000


def record_verdict(
    workspace: Workspace,
    subjects: Iterable[Subject],
    verdict: Verdict,
    *,
    moderator: str,
    note: str = "",
    date: dt.date | None = None,
) -> Decision:
    """Record one decision on all `subjects`, which must exist in the publication of `date`.

    A verdict on an incident covers the reviews that it has in that publication, and no later ones.
    """
    subjects = list(dict.fromkeys(subjects))
    if not 0 < len(subjects) <= MAX_SUBJECTS:
        raise UsageError(
            f"A decision takes 1 to {MAX_SUBJECTS:,} subjects, not {len(subjects):,}. "
            "Load longer lists as a [verdicts] source.",
            code="invalid_subject_count",
            value=len(subjects),
        )
    incident_reviews = _resolve_subjects(get_publication(workspace, date), subjects)
    return VerdictLog(workspace).append_decision(subjects, verdict, moderator, note.strip(), incident_reviews)


def undo_decision(workspace: Workspace, decision_id: int, *, moderator: str) -> Decision:
    return VerdictLog(workspace).append_undo(decision_id, moderator)


def _resolve_subjects(publication: Publication, subjects: Sequence[Subject]) -> list[IncidentReview]:
    """Return the reviews of the incidents among `subjects`. Raise NotFoundError for an unknown subject."""
    incident_ids = [subject.incident_id for subject in subjects if subject.kind == "incident"]
    others = [subject for subject in subjects if subject.kind != "incident"]
    reviews = []
    with publication.open() as engine:
        unknown = [
            Subject(kind="reviewer" if row["item_id"] is None else "review", **row)
            for row in engine.fetch_rows(
                "workflows/unknown_subjects",
                user_ids=[subject.user_id for subject in others],
                item_ids=[subject.item_id for subject in others],
            )
        ]
        if incident_ids and "incident_reviews" in engine.files:
            rows = engine.fetch_rows("workflows/incident_reviews", incident_ids=incident_ids)
            reviews = [IncidentReview(**row) for row in rows]
    known_ids = {review.incident_id for review in reviews}
    unknown += [s for s in subjects if s.kind == "incident" and s.incident_id not in known_ids]
    if unknown:
        raise NotFoundError(
            f"The publication of {publication.date} has no {unknown[0]}, so nothing was recorded. "
            "Ids are text: 007 is not 7. `crowdcred queue` lists what awaits a verdict.",
            code=f"{unknown[0].kind}_not_found",
            value=unknown[0],
        )
    return reviews
