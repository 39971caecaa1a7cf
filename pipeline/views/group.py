"""Any list of reviewers, scored as a group."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from pipeline.common.errors import NotFoundError
from pipeline.engine.arrow import convert_to_batch
from pipeline.engine.base import Engine
from pipeline.scores.groups import score_groups
from pipeline.views.base import View
from pipeline.views.category_shares import CategoryShare, compare_category_shares, get_population_expertise
from pipeline.views.reviewer import ReviewerScores


class GroupView(View):
    n_reviewers: int
    ediv: float | None
    vdiv: float | None
    members: list[ReviewerScores]
    categories: list[CategoryShare]


def explain_group(tables: Engine, user_ids: Sequence[str]) -> GroupView:
    members = tables.fetch_rows("views/members", user_ids=list(user_ids))
    if unknown_ids := sorted(set(user_ids) - {member["user_id"] for member in members}):
        raise NotFoundError(
            f"These reviewers have no review by this date: {', '.join(map(repr, unknown_ids[:10]))}.",
            code="reviewer_not_found",
            value=unknown_ids,
        )
    user_keys = [member["user_key"] for member in members]
    _, mean_expertise = get_population_expertise(tables)
    entries = convert_to_batch(tables.fetch_arrow("views/member_vectors", user_keys=user_keys))
    indices = (np.searchsorted(user_keys, entries["user_key"]), entries["category_key"])
    vectors = csr_array((entries["expertise"], indices), (len(user_keys), len(mean_expertise)))
    [scores] = score_groups({"item_key": np.zeros(len(user_keys), np.int32)}, vectors, mean_expertise)
    return GroupView(
        n_reviewers=len(members),
        ediv=scores["ediv"].tolist()[0],
        vdiv=scores["vdiv"].tolist()[0],
        members=[ReviewerScores(**row) for row in sorted(members, key=lambda row: row["user_id"])],
        categories=compare_category_shares(tables, vectors.sum(axis=0)),
    )
