"""The verdict log: ordering, undo, concurrency, corruption and erasure."""

import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pydantic import ValidationError

from pipeline.common.errors import NotFoundError, RunError, UsageError
from pipeline.config.workspace import Workspace
from pipeline.moderation.log import IncidentReview, VerdictLog
from pipeline.moderation.models import Subject

ACCOUNT, REVIEW = Subject.for_reviewer("ann-7f3"), Subject.for_review("ann-7f3", "film")
INCIDENT, OTHER_ACCOUNT = Subject.for_incident("burst-1"), Subject.for_reviewer("bob")


@pytest.fixture
def log(example):
    return VerdictLog(Workspace.open(example))


def test_reading_creates_no_file(log):
    assert (log.list_decisions(), log.read_verdicts(), log.get_pending_verdicts(0)) == ([], [], {})
    assert log.erase_reviewers(["bob"]) == 0
    assert not log.store.path.parent.exists()


def test_random_decisions_and_undos_match_reference_model(log):
    rng, subjects = random.Random(1), [ACCOUNT, REVIEW, INCIDENT, OTHER_ACCOUNT]
    active = {}
    for revision in range(60):
        if active and rng.random() < 0.45:
            changed = log.append_undo(active.pop(rng.choice(list(active))).decision_id, "eve")
        else:
            verdict = rng.choice(["fraud", "genuine"])
            changed = log.append_decision(rng.sample(subjects, rng.randint(1, 2)), verdict, "dana")
            active[changed.decision_id] = changed
        expected = {subject: decision for decision in active.values() for subject in decision.subjects}
        assert log.get_current_decisions(subjects) == expected
        assert log.get_pending_verdicts(revision) == {
            subject: expected[subject].verdict if subject in expected else None
            for subject in changed.subjects
        }


def test_undone_decision_stays_in_log(log):
    decision = log.append_decision([ACCOUNT], "fraud", "dana", "paid reviews")
    log.append_decision([OTHER_ACCOUNT], "genuine", "dana")
    log.append_undo(decision.decision_id, "eve")
    [listed] = log.list_decisions(ACCOUNT)
    assert (listed.moderator, listed.note, listed.undone_by) == ("dana", "paid reviews", "eve")
    assert listed.decided_at <= listed.undone_at
    assert log.list_decisions(limit=1, offset=1) == [listed]
    with pytest.raises(UsageError) as raised:
        log.append_undo(decision.decision_id, "eve")
    assert raised.value.code == "already_undone"


@pytest.mark.parametrize("decision_id", [0, 2, 3, 10**30])
def test_only_decisions_can_be_undone(log, decision_id):
    log.append_undo(log.append_decision([ACCOUNT], "fraud", "dana").decision_id, "dana")
    with pytest.raises(NotFoundError):
        log.append_undo(decision_id, "dana")


def test_concurrent_moderators_lose_no_decision(log):
    subjects = [Subject.for_reviewer(str(index)) for index in range(24)]
    with ThreadPoolExecutor(8) as executor:
        list(executor.map(lambda subject: log.append_decision([subject], "fraud", "dana"), subjects))
    assert log.get_current_decisions(subjects).keys() == set(subjects)


def test_interrupted_decision_leaves_no_entry(log):
    def generate_reviews():
        yield IncidentReview("burst-1", "bob", "film")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        log.append_decision([INCIDENT], "fraud", "dana", incident_reviews=generate_reviews())
    assert (log.list_decisions(), log.read_verdicts()) == ([], [])


def test_erasure_removes_every_byte_of_id_and_keeps_other_verdicts(log):
    reviews = [IncidentReview("burst-1", user_id, "film") for user_id in ("ann-7f3", "bob")]
    log.append_decision([ACCOUNT, REVIEW], "fraud", "dana", "the owner's sister")
    log.append_decision([INCIDENT], "fraud", "dana", "led by ann-7f3.", reviews)
    assert log.erase_reviewers(["ann-7f3"]) == 3
    assert [(row.user_id, row.note) for row in log.read_verdicts()] == [("bob", "led by [erased].")]
    content = b"".join(path.read_bytes() for path in log.store.path.parent.iterdir())
    assert b"ann-7f3" not in content and b"sister" not in content


def test_corrupt_or_newer_file_is_refused_and_unchanged(log):
    log.append_decision([ACCOUNT], "fraud", "dana")
    with closing(sqlite3.connect(log.store.path)) as connection:
        connection.execute("pragma user_version = 99")
    for content, code in [
        (log.store.path.read_bytes(), "unsupported_format"),
        (b"x" * 999, "corrupt_database"),
    ]:
        log.store.path.write_bytes(content)
        with pytest.raises(RunError) as raised:
            log.append_decision([ACCOUNT], "genuine", "dana")
        assert (raised.value.code, raised.value.path) == (code, log.store.path)
        assert log.store.path.read_bytes() == content


def test_subject_requires_ids_of_its_kind():
    with pytest.raises(ValidationError):
        Subject(kind="reviewer", user_id="ann", item_id="film")
