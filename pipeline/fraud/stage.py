"""The stage that detects incidents, applies verdicts, and writes the weights that calibration uses."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from pipeline.engine.base import Engine
from pipeline.fraud.accounts.stage import assess_accounts
from pipeline.fraud.base import MIN_ACCOUNTS, Site
from pipeline.fraud.detection import find_incidents
from pipeline.fraud.incidents import Incident, assign_incident_ids
from pipeline.fraud.inputs import open_review_source, read_weights
from pipeline.fraud.reviews import Reviews, convert_to_timestamps
from pipeline.fraud.trends import detect_trends
from pipeline.stages.context import StageContext


def detect_fraud(context: StageContext) -> None:
    engine = context.engine
    engine.enforce_memory_limit()
    low, high = context.settings.reviews.scale
    with open_review_source(engine, (low, high)) as source:
        _write_incidents(engine, find_incidents(source), source.site)
        assess_accounts(context, source.site)
        engine.materialize_table("fraud/account_weights")
        engine.materialize_table("fraud/review_weights")
        _write_trends(engine, detect_trends(source, read_weights(engine).drop_discounted))
    engine.materialize_table("fraud/incident_items", min_accounts=MIN_ACCOUNTS, midpoint=(low + high) / 2)
    context.export_table("fraud/incident_accounts")
    context.write_metadata("incidents", engine.fetch_rows("fraud/incident_counts")[0])


def _write_incidents(engine: Engine, incidents: Sequence[Incident], site: Site) -> None:
    """Write the tables findings, incident_reviews and incident_members."""
    flagged = Reviews.concatenate(incident.reviews for incident in incidents)
    rows = engine.fetch_rows("fraud/item_ids", item_keys=[-1, *np.unique(flagged.items).tolist()])
    ids = assign_incident_ids(incidents, {row["item_key"]: row["item_id"] for row in rows}, site)
    engine.write_rows(
        "findings",
        "incident_id varchar, kind varchar, evidence varchar",
        [(id_, i.finding.kind.value, i.finding.evidence) for id_, i in zip(ids, incidents, strict=True)],
    )
    indices = np.repeat(np.arange(len(ids)), [len(incident.reviews) for incident in incidents])
    columns = {
        "incident_id": pa.array(ids, pa.string()).take(indices),
        "item_key": flagged.items,
        "user_key": flagged.users,
        "rating": flagged.ratings,
        "reviewed_at": convert_to_timestamps(flagged.days),
        "weight": np.concatenate([np.empty(0), *(incident.weights for incident in incidents)]),
    }
    engine.write_table("flagged_reviews", pa.table(columns))
    engine.materialize_table("fraud/incident_reviews", min_accounts=MIN_ACCOUNTS)
    engine.drop_table("flagged_reviews")
    engine.materialize_table("fraud/incident_members")


def _write_trends(engine: Engine, trends: dict[str, np.ndarray]) -> None:
    since = convert_to_timestamps(trends.pop("day")).astype("datetime64[D]")
    engine.write_table("item_trends", pa.table(trends | {"trend_since": since}))
