"""The filtered and sorted list of reviewers.

Joining the tables of a million reviewers takes too long for each request, so a server keeps the joined
columns, and requests filter and sort them as arrays.
"""

from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.base import Engine
from pipeline.moderation.models import Subject, Verdict
from pipeline.views.base import View
from pipeline.views.categories import find_category_key
from pipeline.views.pagination import Listing, ListQuery
from pipeline.views.source import ViewSource, get_or_load

# The orders that put the most trustworthy reviewers first.
TRUST_ORDERS = {
    "credibility": "desc",
    "diversity": "desc",
    "noise": "asc",
    "rss": "asc",
    "expected_rss": "asc",
}
FLAG_COLUMNS = ("is_suspect", "is_dependent", "is_in_incident", "is_fraud", "is_genuine")


class ReviewerQuery(ListQuery):
    flag: Literal["suspect", "incident", "fraud", "genuine", "none"] | None = None
    sort: Literal[
        "user_id", "n_reviews", "risk", "expected_rss", "credibility", "diversity", "bias", "noise", "rss"
    ] = "credibility"


class ReviewerRow(View):
    user_id: str
    n_reviews: int
    risk: float | None
    is_suspect: bool
    verdict: Verdict | None
    expected_rss: float | None
    credibility: float | None
    diversity: float | None
    rss: float | None
    bias: float
    noise: float

    @property
    def subject(self) -> Subject:
        return Subject.for_reviewer(self.user_id)


def get_reviewer_columns(tables: Engine) -> pa.Table:
    def load_columns() -> pa.Table:
        table = tables.fetch_arrow("views/reviewers").combine_chunks()
        return table.append_column("lower_id", pc.utf8_lower(table["user_id"]))

    return get_or_load(tables, "reviewer_columns", load_columns)


def list_reviewers(source: ViewSource, query: ReviewerQuery) -> Listing[ReviewerRow]:
    """An exact id comes first. Where the order implies trust, suspect and dependent accounts come last."""
    table = get_reviewer_columns(source.tables)
    flags = _get_current_flags(source, table)
    indices = np.flatnonzero(_filter_reviewers(source.tables, table, flags, query))
    values = indices if query.sort == "user_id" else table[query.sort].to_numpy()[indices].round(7)
    values = np.where(np.isnan(values), np.inf, query.sign * values)
    tiers = np.ones(len(indices), np.int8)
    if TRUST_ORDERS.get(query.sort) == query.order:
        tiers += (flags["is_suspect"] | flags["is_dependent"])[indices]
    if text := query.q.strip():
        tiers[pc.equal(table["user_id"], text).to_numpy()[indices]] = 0

    def fetch_rows(limit: int | None, offset: int) -> pa.Table:
        page = indices[_sort_first(tiers, values, offset + limit if limit else len(indices))[offset:]]
        verdicts = np.select([flags["is_fraud"][page], flags["is_genuine"][page]], ["fraud", "genuine"], "")
        return (
            table.drop_columns(list(FLAG_COLUMNS))
            .take(page)
            .append_column("is_suspect", pa.array(flags["is_suspect"][page]))
            .append_column("verdict", pa.array(verdicts, mask=verdicts == ""))
            .append_column("total", pa.repeat(len(indices), len(page)))
        )

    return Listing(fetch_rows, ReviewerRow)


def _get_current_flags(source: ViewSource, table: pa.Table) -> dict[str, np.ndarray]:
    flags = {name: table[name].to_numpy() for name in FLAG_COLUMNS}
    pending_ids, pending_verdicts = source.bind_pending_verdicts("reviewer").values()
    if pending_ids:
        positions = pc.index_in(table["user_id"], pa.array(pending_ids)).fill_null(-1).to_numpy()
        for verdict in ("fraud", "genuine"):
            has_verdict = np.array([pending == verdict for pending in pending_verdicts])
            flags[f"is_{verdict}"] = np.where(positions < 0, flags[f"is_{verdict}"], has_verdict[positions])
    return flags | {"is_suspect": (flags["is_suspect"] | flags["is_fraud"]) & ~flags["is_genuine"]}


def _filter_reviewers(
    tables: Engine, table: pa.Table, flags: dict[str, np.ndarray], query: ReviewerQuery
) -> np.ndarray:
    mask = table["n_reviews"].to_numpy() >= query.min_reviews
    for word in pc.utf8_lower(pa.array(query.q.split(), pa.string())).to_pylist():
        mask &= pc.match_substring(table["lower_id"], word).to_numpy()
    if (category_key := find_category_key(tables, query.category, main_only=True)) is not None:
        user_keys = tables.fetch_arrow("views/category_reviewers", category_key=category_key)["user_key"]
        mask &= np.isin(table["user_key"].to_numpy(), user_keys.to_numpy())
    if query.flag == "none":
        mask &= ~(flags["is_suspect"] | flags["is_in_incident"])
    elif query.flag:
        mask &= flags["is_in_incident" if query.flag == "incident" else f"is_{query.flag}"]
    return mask


def _sort_first(tiers: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return the first `count` indices by tier, then value, then index, without sorting the others."""
    result = np.empty(0, np.intp)
    for tier in range(3):
        if (remaining := count - len(result)) <= 0:
            break
        members = np.flatnonzero(tiers == tier)
        tier_values = values[members]
        if remaining < len(members):
            members = members[tier_values <= np.partition(tier_values, remaining - 1)[remaining - 1]]
        result = np.r_[result, members[np.argsort(values[members], kind="stable")[:remaining]]]
    return result
