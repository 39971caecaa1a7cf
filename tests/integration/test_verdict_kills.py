"""A process that records verdicts is killed."""

import subprocess
import sys

import pytest

from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Subject

pytestmark = pytest.mark.kill

SUBJECT_COUNT = 500
WRITER = f"""
import sys
from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Subject

log = VerdictLog(Workspace.open(sys.argv[1]))
subjects = [Subject.for_reviewer(str(index)) for index in range({SUBJECT_COUNT})]
while True:
    print(log.append_decision(subjects, "fraud", "dana").decision_id, flush=True)
"""


def test_kill_keeps_acknowledged_decisions_and_no_partial_one(example):
    with subprocess.Popen([sys.executable, "-c", WRITER, example], stdout=subprocess.PIPE) as writer:
        try:
            acknowledged_ids = {int(writer.stdout.readline()) for _ in range(5)}
        finally:
            writer.kill()
    log = VerdictLog(Workspace.open(example))
    decisions = log.list_decisions(limit=None)
    assert acknowledged_ids <= {decision.decision_id for decision in decisions}
    assert {len(decision.subjects) for decision in decisions} == {SUBJECT_COUNT}
    assert (
        log.append_decision([Subject.for_reviewer("1")], "genuine", "eve").decision_id == len(decisions) + 1
    )
