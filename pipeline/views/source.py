"""What views read: one date's tables, and the verdicts that were recorded after it was computed."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pipeline.engine.base import Engine
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.models import Subject, SubjectKind, Verdict
from pipeline.publications.reader import Publication
from pipeline.publications.versions import PublicationReader


@dataclass(frozen=True)
class ViewSource:
    tables: Engine
    publication: Publication
    staged_summary: Mapping[str, Any] | None = None  # while a run writes the date's report

    @property
    def summary(self) -> Mapping[str, Any]:
        return self.staged_summary or self.publication.summary

    @cached_property
    def pending_verdicts(self) -> Mapping[Subject, Verdict | None]:
        """None means that the subject's last decision was undone."""
        if self.staged_summary:
            return {}
        revision = self.summary.get("verdicts", {}).get("revision", 0)
        return VerdictLog(self.publication.workspace).get_pending_verdicts(revision)

    @property
    def scale(self) -> tuple[float, float]:
        [row] = get_or_load(self.tables, "scale", lambda: self.tables.read_table("rating_scale").to_pylist())
        return row["low"], row["high"]

    def get_verdict(self, subject: Subject, published_verdict: Verdict | None) -> Verdict | None:
        return self.pending_verdicts.get(subject, published_verdict)

    def bind_pending_verdicts(self, kind: SubjectKind) -> dict[str, list[str | None]]:
        """Return the SQL parameters $pending_ids and $pending_verdicts for incidents or reviewers."""
        entries = {
            subject: verdict for subject, verdict in self.pending_verdicts.items() if subject.kind == kind
        }
        return {
            "pending_ids": [subject.incident_id or subject.user_id for subject in entries],
            "pending_verdicts": list(entries.values()),
        }


def get_or_load[T](tables: Engine, key: str, load_value: Callable[[], T]) -> T:
    """A server keeps the value for as long as it keeps the date open."""
    return tables.get_or_load(key, load_value) if isinstance(tables, PublicationReader) else load_value()


@contextmanager
def open_view_source(publication: Publication) -> Iterator[ViewSource]:
    with publication.open() as tables:
        yield ViewSource(tables, publication)
