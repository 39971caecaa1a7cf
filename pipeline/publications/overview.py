"""The fields of summary.json that staleness checks and the index read for every date."""

import datetime as dt
from dataclasses import dataclass
from typing import Any, Self

from pydantic import JsonValue

type Counts = dict[str, float | None]


@dataclass(frozen=True)
class Comparison:
    """How a date compares with the date `since`, which then had `previous_counts`."""

    since: dt.date
    previous_counts: Counts | None  # format 1 lacks them
    new_review_count: int
    burst_count: int | None


@dataclass(frozen=True)
class Overview:
    warehouse_identity: str
    revision: int
    settings: dict[str, JsonValue]
    skipped_files: list[str]
    counts: Counts
    correlations: dict[str, float | None]
    open_incident_count: int | None  # format 1 has no incidents
    comparison: Comparison | None

    @classmethod
    def from_summary(cls, summary: dict[str, Any]) -> Self:
        inputs, changes = summary["inputs"], summary["changes"]
        return cls(
            inputs["warehouse"],
            inputs["revision"],
            inputs["settings"],
            [file["path"] for file in inputs.get("skipped_files", ())],
            summary["counts"],
            {name: finding["value"] for name, finding in summary["findings"].items()},
            summary.get("incidents", {}).get("n_open"),
            changes
            and Comparison(
                dt.date.fromisoformat(changes["since"]),
                changes.get("previous_counts"),
                changes["fresh_reviews"],
                changes.get("n_bursts"),
            ),
        )
