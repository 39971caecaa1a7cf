"""The categories of items, and the two profile properties of each category."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.panels.buckets import Property
from pipeline.panels.profiles.levels import compute_category_levels, count_codes
from pipeline.scores.taxonomy import LEVEL_SEPARATOR


@dataclass(frozen=True)
class Categories:
    item_categories: csr_array  # items × categories, with all ancestors
    scale: tuple[float, float]
    properties: list[Property]  # avgRating of category c at index 2c, and visitFreq at 2c + 1

    @classmethod
    def from_engine(cls, engine: Engine) -> Self:
        [key_counts] = engine.fetch_rows("scores/key_counts")
        [(low, high)] = (row.values() for row in engine.read_table("rating_scale").to_pylist())
        names = engine.read_table("category_names")["category"].to_pylist()
        items, categories = convert_to_batch(engine.fetch_arrow("panels/item_lineage")).values()
        properties = [
            prop
            for name in names
            for prop in (
                Property(f"avgRating {name}", low, high, is_quantized=True),
                Property(f"visitFreq {name}", is_quantized=True),
            )
        ]
        shape = (key_counts["items"], len(names))
        item_categories = csr_array((np.ones(len(items), bool), (items, categories)), shape)
        return cls(item_categories, (low, high), deduplicate_names(properties))

    def compute_levels(self, reviews: Batch) -> csr_array:
        return compute_category_levels(reviews, self.item_categories, self.scale)

    def count_codes(self, reviews: Batch) -> tuple[np.ndarray, np.ndarray]:
        return count_codes(self.compute_levels(reviews))


def find_label_categories(engine: Engine, labels: set[str]) -> list[int]:
    """Return the keys of the categories above `labels`, which no reviewed item needs to have."""
    lineage = engine.fetch_rows("panels/label_categories", labels=list(labels)) if labels else []
    pending = [
        _fold_name(level)
        for label in labels - {row["label"] for row in lineage}
        for level in label.split(LEVEL_SEPARATOR)
    ]
    parents, names = defaultdict(list), set()
    for edge in engine.read_table("hierarchy").to_pylist() if pending else ():
        parents[_fold_name(edge["category"])].append(_fold_name(edge["parent"] or ""))
    while pending:
        names.add(name := pending.pop())
        pending += parents.pop(name, ())
    rows = engine.read_table("category_names").to_pylist()
    return sorted(
        {row["category_key"] for row in lineage}
        | {row["category_key"] for row in rows if _fold_name(row["category"]) in names}
    )


def _fold_name(name: str) -> str:
    return "".join(name.split()).casefold()


def deduplicate_names(properties: list[Property]) -> list[Property]:
    """Number repeated names: two branches of a hierarchy may both have an "Accessories"."""
    counts: Counter[str] = Counter()
    renamed = []
    for prop in properties:
        counts[prop.name] += 1
        count = counts[prop.name]
        renamed.append(prop if count == 1 else replace(prop, name=f"{prop.name} #{count}"))
    return renamed
