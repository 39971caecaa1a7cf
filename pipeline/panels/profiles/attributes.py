"""The properties that do not depend on a category: activity, credibility and the users file's columns."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.sparse import coo_array, csr_array, hstack, vstack

from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches
from pipeline.panels.buckets import Property
from pipeline.panels.profiles.levels import quantize_scores

# A column of names or postcodes would otherwise create a group for nearly every person.
MAX_VALUES_PER_ATTRIBUTE = 1_000
DERIVED_COLUMNS = {"activity": "n_reviews", "credibility": "credibility"}
REVIEWER_SCORES = Batches("reviewer_scores", "user_key", ["user_key", *DERIVED_COLUMNS.values()])


def read_attribute_levels(engine: Engine) -> tuple[list[Property], csr_array]:
    """Return one row per user, in key order. Counts are heavy-tailed, so their scale is logarithmic."""
    [ranges] = engine.fetch_rows("panels/derived_ranges")
    properties = [
        Property(
            name,
            float(f"{ranges[f'min_{name}']:.9g}"),
            float(f"{ranges[f'max_{name}']:.9g}"),
            logarithmic=True,
            is_quantized=True,
            is_demographic=name == "activity",
        )
        for name in DERIVED_COLUMNS
        if ranges[f"min_{name}"] is not None
    ]
    blocks = engine.map_batches(
        partial(_compute_derived_levels, properties=tuple(properties)), REVIEWER_SCORES
    )
    levels = vstack(list(blocks), format="csr")
    if engine.count_rows("user_attributes"):
        user_keys = convert_to_batch(engine.read_table("reviewer_scores", ["user_key"]))["user_key"]
        table = engine.fetch_arrow("panels/attribute_scores", max_values=MAX_VALUES_PER_ATTRIBUTE)
        entries = convert_to_batch(table.select(["user_key", "property_key", "score"]))
        rows = np.searchsorted(user_keys, entries["user_key"]).astype(np.int32)
        columns = entries["property_key"].astype(np.int32)
        _, first_rows = np.unique(columns, return_index=True)
        shape = (len(user_keys), len(first_rows))
        attributes = coo_array((quantize_scores(entries["score"]), (rows, columns)), shape).tocsr()
        levels = hstack([levels, attributes], format="csr")
        definitions = table.select(["name", "min_value", "max_value", "attribute", "value"]).take(first_rows)
        properties += [_build_attribute_property(**row) for row in definitions.to_pylist()]
    return properties, levels


def _compute_derived_levels(reviewers: Batch, properties: Sequence[Property]) -> csr_array:
    """A null value has no entry. A level of 0 is stored explicitly."""
    shape = (len(reviewers["user_key"]), len(properties))
    scores, offsets = np.empty(shape), np.zeros(shape[0] + 1, np.int32)
    for index, prop in enumerate(properties):
        values = reviewers[DERIVED_COLUMNS[prop.name]]
        scores[:, index] = np.log(values / prop.min_value) / (np.log(prop.max_value / prop.min_value) or 1)
        offsets[1:] += ~np.isnan(values)
    entries = np.flatnonzero(~np.isnan(scores)).astype(np.int32)
    return csr_array(
        (quantize_scores(scores.take(entries)), entries % shape[1], offsets.cumsum(out=offsets)), shape
    )


def _build_attribute_property(
    name: str, min_value: float, max_value: float, attribute: str, value: str | None
) -> Property:
    """A text column whose name a derived property has is called "NAME (users file)"."""
    column = f"{attribute} (users file)" if attribute in DERIVED_COLUMNS else attribute
    return Property(
        name,
        min_value,
        max_value,
        is_quantized=True,
        is_demographic=True,
        column=value and column,
        value=value,
    )
