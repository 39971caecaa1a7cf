"""The interface of a destination for published dates."""

from collections.abc import Sequence
from typing import Protocol

from pipeline.publications.reader import Publication


class Sink(Protocol):
    def sync_publications(self, publications: Sequence[Publication], *, prune: bool) -> None:
        """Bring the destination up to date with `publications`, which are oldest first. Idempotent.

        With `prune`, as after an erasure, also remove all that earlier calls wrote and `publications`
        lack. Without it, nothing replaces the data of a newer date.
        """
