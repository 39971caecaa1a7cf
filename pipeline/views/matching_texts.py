"""Groups the near-identical texts among a few hundred reviews, for display."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from pipeline.views.base import View
from pipeline.views.text_search import normalize_texts

SHINGLE_LENGTH, MAX_COMPARED_LENGTH = 6, 400  # characters
MIN_TEXT_LENGTH = 20  # independent reviewers often write the same shorter text
MIN_JACCARD_SIMILARITY = 0.5


class TextMatch(View):
    user_ids: list[str]
    texts: list[str]  # the distinct variants


def group_matching_texts(user_ids: Sequence[str], texts: Sequence[str | None]) -> list[TextMatch]:
    """Return the groups that two or more accounts wrote, the largest first."""
    normalized = normalize_texts(
        pa.array([(text or "")[:MAX_COMPARED_LENGTH] for text in texts], pa.string())
    )
    shingle_ids: dict[str, int] = {}
    shingles = {
        index: {
            shingle_ids.setdefault(text[start : start + SHINGLE_LENGTH], len(shingle_ids))
            for start in range(max(len(text) - SHINGLE_LENGTH, 0) + 1)
        }
        for index, text in enumerate(normalized.to_pylist())
        if len(text.encode()) >= MIN_TEXT_LENGTH
    }
    if not shingles:
        return []
    sizes = np.array([len(ids) for ids in shingles.values()])
    columns = [shingle for ids in shingles.values() for shingle in ids]
    matrix = csr_array((np.ones(len(columns)), columns, np.r_[0, sizes.cumsum()]))
    shared = (matrix @ matrix.T).toarray()
    is_similar = shared >= MIN_JACCARD_SIMILARITY * (sizes[:, None] + sizes - shared)
    groups: dict[int, list[int]] = {}
    for index, label in zip(shingles, connected_components(is_similar, directed=False)[1], strict=True):
        groups.setdefault(label, []).append(index)
    matches = [
        TextMatch(
            user_ids=list(dict.fromkeys(user_ids[index] for index in indices)),
            texts=list(dict.fromkeys(texts[index] or "" for index in indices)),
        )
        for indices in groups.values()
    ]
    return sorted((match for match in matches if match.user_ids[1:]), key=lambda match: -len(match.user_ids))
