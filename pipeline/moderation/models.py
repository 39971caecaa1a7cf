"""A moderator's decision, and what it applies to."""

import datetime as dt
import getpass
import os
from typing import Literal, Self

from pydantic import model_validator

from pipeline.config.base import StrictModel

Verdict = Literal["fraud", "genuine"]
SubjectKind = Literal["incident", "reviewer", "review"]

ID_FIELDS = {"incident": ("incident_id",), "reviewer": ("user_id",), "review": ("user_id", "item_id")}


class Subject(StrictModel):
    """An incident, an account, or one account's review of one item."""

    kind: SubjectKind
    incident_id: str | None = None
    user_id: str | None = None
    item_id: str | None = None

    @classmethod
    def for_incident(cls, incident_id: str) -> Self:
        return cls(kind="incident", incident_id=incident_id)

    @classmethod
    def for_reviewer(cls, user_id: str) -> Self:
        return cls(kind="reviewer", user_id=user_id)

    @classmethod
    def for_review(cls, user_id: str, item_id: str) -> Self:
        return cls(kind="review", user_id=user_id, item_id=item_id)

    @model_validator(mode="after")
    def _validate_ids(self) -> Self:
        if tuple(self.model_dump(exclude={"kind"}, exclude_none=True)) != ID_FIELDS[self.kind]:
            raise ValueError(f"kind {self.kind!r} takes exactly {' and '.join(ID_FIELDS[self.kind])}")
        return self

    def __str__(self) -> str:
        if self.kind == "review":
            return f"review of {self.item_id} by {self.user_id}"
        return f"{self.kind} {self.incident_id or self.user_id}"


class Decision(StrictModel):
    """One verdict on one or more subjects. `subjects` omits those that `forget` has erased."""

    decision_id: int
    verdict: Verdict
    subjects: tuple[Subject, ...]
    moderator: str
    note: str
    decided_at: dt.datetime
    undone_by: str | None = None
    undone_at: dt.datetime | None = None


def get_local_username() -> str:
    """Return the moderator's name where no token gives one."""
    try:
        return getpass.getuser()
    except OSError:  # a container's user may have no name
        return f"uid {os.getuid()}"
