"""The incidents and accounts that await a verdict, and the quality of the model learned from verdicts."""

from dataclasses import dataclass

from pipeline.fraud.accounts.summary import MIN_VERDICTS_PER_CLASS, RiskSummary
from pipeline.report.sections.source import open_staged_source
from pipeline.stages.context import StageContext
from pipeline.views.queue import Queue, get_queue

MAX_ROWS = 10


@dataclass(frozen=True)
class AttentionSection:
    queue: Queue
    risk: RiskSummary
    min_verdicts: int = MIN_VERDICTS_PER_CLASS


def build_context(context: StageContext) -> AttentionSection:
    with open_staged_source(context) as source:
        queue = get_queue(source, MAX_ROWS)
    return AttentionSection(queue, RiskSummary.model_validate(context.read_metadata("account_risk")))
