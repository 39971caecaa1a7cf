"""A decision as a page confirms it."""

from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Decision
from pipeline.views.base import View


class DecisionNotice(View):
    decision: Decision
    replaced: Decision | None  # the opposite verdict that was in force on its only subject


def get_decision_notice(log: VerdictLog, decision_id: int) -> DecisionNotice:
    """Name the verdict that this replaces: another moderator may have decided since the page was loaded."""
    decision = log.get_decision(decision_id)
    history = log.list_decisions(decision.subjects[0]) if len(decision.subjects) == 1 else []
    previous = next(
        (other for other in history if other.decision_id < decision_id and not other.undone_at), None
    )
    return DecisionNotice(
        decision=decision, replaced=previous if previous and previous.verdict != decision.verdict else None
    )
