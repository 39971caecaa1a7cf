"""Profiles derived from a date's reviews, hierarchy and users file.

Only the groups are stored. Memberships are recomputed on loading, which takes about as long as reading them.
"""

from dataclasses import dataclass, fields
from itertools import chain

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, hstack

from pipeline.common.errors import UsageError
from pipeline.config.panels import Edges
from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches
from pipeline.panels.buckets import Group, assign_to_column, split_property
from pipeline.panels.estimation import QualityPrior
from pipeline.panels.exclusions import read_excluded_keys
from pipeline.panels.memberships import Memberships
from pipeline.panels.population import Population
from pipeline.panels.profiles.attributes import read_attribute_levels
from pipeline.panels.profiles.items import Categories, deduplicate_names, find_label_categories
from pipeline.panels.profiles.levels import (
    LEVEL_COUNT,
    MAX_LEVEL,
    count_codes,
    encode_levels,
    merge_histograms,
    quantize_scores,
)
from pipeline.panels.selection.representative import RaterParameters

REVIEWS = Batches("reviews", "user_key", ["user_key", "item_key", "rating"])
SCORE_INTERVAL_WIDTH = 3.29  # of a calibrated score's 90% interval, in standard errors
CATEGORY_PRIOR_COUNT = 200
GROUP_COLUMNS = (
    "property_key int, name varchar, property varchar, bucket varchar, "
    "low double, high double, range varchar, size bigint"
)


@dataclass(frozen=True)
class DerivedSource:
    """Queries the date's tables on demand."""

    engine: Engine
    categories: Categories
    property_keys: dict[str, int]

    def list_item_properties(self, item_id: str) -> list[str]:
        if not (rows := self.engine.fetch_rows("panels/labels_of_item", item_id=item_id)):
            message = f"No item has the id {item_id!r}. Search for it with `crowdcred serve`."
            raise UsageError(message, code="unknown_item", key="item", value=item_id)
        keys = find_label_categories(self.engine, {row["label"] for row in rows if row["label"]})
        return [prop.name for key in keys for prop in self.categories.properties[2 * key : 2 * key + 2]]

    def read_scores(self, property_name: str) -> np.ndarray:
        key, attribute_offset = self.property_keys[property_name], len(self.categories.properties)
        if key < attribute_offset:
            matrices = self.engine.map_batches(self.categories.compute_levels, REVIEWS)
        else:
            matrices, key = iter([read_attribute_levels(self.engine)[1]]), key - attribute_offset
        return np.concatenate([levels.data[levels.indices == key] for levels in matrices]) / MAX_LEVEL

    def read_codes(self, column: str) -> np.ndarray:
        entries = convert_to_batch(self.engine.fetch_arrow("panels/attribute_codes", attribute=column))
        if not len(entries["code"]):
            names = [row["attribute"] for row in self.engine.fetch_rows("panels/attribute_names")]
            hint = f"Its columns are: {', '.join(names)}." if names else "Add one under [users]."
            message = f"`one_per`: the users file has no column {column!r}. {hint}"
            raise UsageError(message, code="unknown_column", key="one_per", value=column)
        user_keys = np.sort(convert_to_batch(self.engine.read_table("users", ["user_key"]))["user_key"])
        codes = np.full(len(user_keys), -1)
        codes[np.searchsorted(user_keys, entries["user_key"])] = entries["code"]
        return codes


def create_groups(engine: Engine, scale: tuple[float, float], edges: Edges | None) -> list[Group]:
    """Bucket every property, and store the groups as the table `panel_groups`."""
    engine.write_rows("rating_scale", "low double, high double", [scale])
    categories, (attributes, levels) = Categories.from_engine(engine), read_attribute_levels(engine)
    properties = deduplicate_names(categories.properties + attributes)
    code_counts = chain(
        [count_codes(levels, len(categories.properties))], engine.map_batches(categories.count_codes, REVIEWS)
    )
    keyed_groups = [
        (key, group)
        for key, scores, counts in merge_histograms(code_counts, len(properties))
        for group in split_property(properties[key], scores, counts, edges)
    ]
    rows = [(key, *vars(group).values()) for key, group in keyed_groups]
    engine.write_rows("panel_groups", GROUP_COLUMNS, rows)
    return [group for _, group in keyed_groups]


def load_population(engine: Engine) -> Population:
    """Load the population of a date on which `create_groups` has run. `engine` must stay open for its use."""
    stored, categories = engine.read_table("panel_groups"), Categories.from_engine(engine)
    attributes, attribute_levels = read_attribute_levels(engine)
    properties = deduplicate_names(categories.properties + attributes)
    columns = stored.select(["property_key", *(field.name for field in fields(Group))]).to_pydict()
    groups, group_properties = [], {}
    for key, *values in zip(*columns.values(), strict=True):
        # Dates of format 1 store each value of a text column as a property.
        groups.append(group := assign_to_column(Group(*values), properties[key]))
        group_properties[group.property] = properties[key]
    ids, storage_indices, excluded_rows = _read_users(engine)
    raters = _read_rater_parameters(engine).take_rows(storage_indices)
    # The largest allocation comes last, when the temporary arrays of the other steps are freed.
    offsets, group_indices = _compute_memberships(
        engine, categories, attribute_levels, convert_to_batch(stored.select(["property_key", "low", "size"]))
    )
    memberships = Memberships(offsets, group_indices, len(groups), storage_indices)
    property_keys = {prop.name: key for key, prop in enumerate(properties)}
    source = DerivedSource(engine, categories, property_keys)
    return Population(ids, groups, memberships, group_properties, source, raters, excluded_rows)


def _read_users(engine: Engine) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Return the sorted ids, the index of each in key order, and the rows of the excluded accounts."""
    users = engine.fetch_arrow("panels/users_by_id")
    keys = convert_to_batch(users.select(["user_key"]))["user_key"]
    present = np.zeros(keys.max() + 1, bool)
    present[keys] = True
    storage_indices = (np.cumsum(present, dtype=np.int32) - 1)[keys]
    excluded_rows = np.flatnonzero(np.isin(keys, read_excluded_keys(engine)))
    return users["user_id"].combine_chunks(), storage_indices, excluded_rows


def _compute_memberships(
    engine: Engine, categories: Categories, attribute_levels: csr_array, groups: Batch
) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and the group indices, with the users in key order."""
    start_codes = groups["property_key"] * LEVEL_COUNT + quantize_scores(groups["low"])
    code_count = (len(categories.properties) + attribute_levels.shape[1]) * LEVEL_COUNT
    indices = np.arange(len(start_codes), dtype=np.min_scalar_type(len(start_codes)))
    group_by_code = np.repeat(indices, np.diff([0, *start_codes[1:], code_count]))

    offsets = np.zeros(attribute_levels.shape[0] + 1, np.int64)
    entries = np.empty(groups["size"].sum(), indices.dtype)
    start = 0
    for levels in engine.map_batches(categories.compute_levels, REVIEWS):
        stop = start + levels.shape[0]
        profiles = hstack([levels, attribute_levels[start:stop]], format="csr")
        offsets[start : stop + 1] = offsets[start] + profiles.indptr
        entries[offsets[start] : offsets[stop]] = group_by_code.take(encode_levels(profiles))
        start = stop
    return offsets, entries


def _read_rater_parameters(engine: Engine) -> RaterParameters:
    [quality] = engine.fetch_rows("panels/quality_spread")
    bias, slope, variance = convert_to_batch(
        engine.fetch_arrow("panels/rater_parameters", **quality)
    ).values()
    return RaterParameters(np.stack([bias, slope]), variance)


def read_quality_prior(engine: Engine) -> QualityPrior:
    """Describe the quality of a new item by that of the reviewed items."""
    categories = Categories.from_engine(engine)
    [quality] = engine.fetch_rows("panels/quality_spread")
    [prior] = engine.fetch_rows("panels/quality_prior", interval_width=SCORE_INTERVAL_WIDTH)
    rows = engine.fetch_rows("panels/category_quality", mean=prior["mean"], prior_count=CATEGORY_PRIOR_COUNT)
    return QualityPrior(
        categories.scale,
        prior["mean_rating"],
        quality["spread"],
        prior["mean"],
        max(prior["variance"], 1e-12),
        {categories.properties[2 * row["category_key"]].name: row["mean"] for row in rows},
    )
