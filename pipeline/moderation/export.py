"""The verdicts in force, as a CSV file that `[verdicts]` can load."""

import csv
import io

from pipeline.common.spreadsheets import escape_csv_formula
from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog

COLUMNS = ("user_id", "item_id", "verdict", "timestamp", "incident_id", "moderator", "note", "decision_id")


def format_verdicts_csv(workspace: Workspace) -> str:
    """Return one row per account and review, without the incidents' verdicts that these override."""
    rows = [row for row in VerdictLog(workspace).read_verdicts() if row.verdict]
    direct = {(row.user_id, row.item_id): row for row in rows if not row.incident_id}
    latest = {(row.user_id, row.item_id): row for row in rows if (row.user_id, None) not in direct} | direct
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(
        [escape_csv_formula(str(getattr(row, column) or "")) for column in COLUMNS]
        for row in sorted(latest.values(), key=lambda row: row.decision_id)
    )
    return output.getvalue()
