"""The candidates for a panel with their groups, and lookups by id and by selector."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import batched
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.common.errors import UsageError
from pipeline.panels.buckets import Group, Property
from pipeline.panels.memberships import Memberships
from pipeline.panels.selection.representative import RaterParameters

NUMBER = r"-?[0-9]{1,300}(?:\.[0-9]+)?"
RANGE_SELECTOR = re.compile(rf"(.+): ({NUMBER})(?: to ({NUMBER}))?")
MASKS_PER_PASS = 52  # the bits of a float64


class ProfileSource(Protocol):
    """The data that few requests need, and that a population therefore does not hold."""

    def list_item_properties(self, item_id: str) -> list[str]:
        """Return the property names of the item's categories."""

    def read_scores(self, property_name: str) -> np.ndarray:
        """Return the scores of the people who have the property, in the storage order of the memberships."""

    def read_codes(self, column: str) -> np.ndarray:
        """Return a code for each person's value in `column`, or -1, in storage order."""


@dataclass(frozen=True)
class Population:
    """Rows are sorted by id, so ids break ties. Thread-safe."""

    ids: pa.Array
    groups: list[Group]
    memberships: Memberships
    properties: Mapping[str, Property]
    source: ProfileSource
    raters: RaterParameters | None = None
    excluded_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))  # never selected

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def group_sizes(self) -> np.ndarray:
        return np.array([group.size for group in self.groups], dtype=np.float64)

    @cached_property
    def property_groups(self) -> dict[str, list[int]]:
        """The indices of each property's groups, from low to high."""
        indices = defaultdict(list)
        for index, group in enumerate(self.groups):
            indices[group.property].append(index)
        return dict(indices)

    def get_id(self, row: int) -> str:
        return self.ids[row].as_py()

    def find_row(self, user_id: str) -> int | None:
        row = bisect_left(range(len(self)), user_id, key=self.get_id)
        return row if row < len(self) and self.get_id(row) == user_id else None

    def find_rows(self, user_ids: pa.ChunkedArray) -> pa.ChunkedArray:
        """Return the rows of many ids in one pass, with null for an unknown id."""
        rows = pc.indices_nonzero(pc.is_in(self.ids, user_ids))
        return rows.take(pc.index_in(user_ids, self.ids.take(rows)))

    def find_groups(self, selector: str) -> list[int]:
        """Resolve a property, else a group's name, else a range of values, else the first words of names.

        A range selects the groups that lie within it, and may select none.
        """
        if (indices := self._match_groups(selector)) is None:
            raise self.create_unknown_group_error(selector)
        return indices

    def has_groups(self, selector: str) -> bool:
        return self._match_groups(selector) is not None

    def _match_groups(self, selector: str) -> list[int] | None:
        names = [group.name for group in self.groups]
        if indices := self.property_groups.get(selector) or [i for i, x in enumerate(names) if x == selector]:
            return indices
        if parsed := self.parse_range(selector):
            name, low, high = parsed
            indices = self.property_groups[name]
            return [i for i in indices if low <= self.groups[i].low and self.groups[i].high <= high]
        return [index for index, name in enumerate(names) if name.startswith(f"{selector} ")] or None

    def parse_range(self, selector: str) -> tuple[str, float, float] | None:
        """Return the property, the lowest score and the highest score of "PROPERTY: LOW to HIGH"."""
        match = RANGE_SELECTOR.fullmatch(selector)
        if not match or match[1] not in self.property_groups or (prop := self.properties[match[1]]).column:
            return None
        low, high = sorted(prop.compute_score(float(bound)) for bound in (match[2], match[3] or match[2]))
        return prop.name, low, high

    def create_unknown_group_error(self, selector: str) -> UsageError:
        message = f"No group or property is named {selector!r}. {self._suggest_names(selector)}"
        return UsageError(message, code="unknown_group", value=selector)

    def read_households(self, column: str) -> np.ndarray:
        """Return a code for each person's value in `column`. Each person without a value has their own."""
        codes, storage_indices = self.source.read_codes(column), self.memberships.storage_indices
        codes = codes if storage_indices is None else codes[storage_indices]
        return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)

    def build_masks(self, groups: list[int]) -> list[np.ndarray]:
        """Return a mask of the people in each of `groups`."""
        masks = []
        for chunk in batched(groups, MASKS_PER_PASS, strict=False):
            weights = np.zeros(len(self.groups))
            weights[list(chunk)] = 2.0 ** np.arange(len(chunk))
            bits = self.memberships.sum_weights(weights).astype(np.int64)
            masks += [(bits & (1 << index)) > 0 for index in range(len(chunk))]
        return masks

    def build_mask(self, groups: list[int]) -> np.ndarray:
        """Return a mask of the people in at least one of `groups`."""
        return self.memberships.sum_weights(np.isin(np.arange(len(self.groups)), groups) * 1.0) > 0

    def take_rows(self, rows: np.ndarray) -> Population:
        """Restrict the population to the ascending `rows`. Groups keep their weights."""
        matrix = self.memberships.take_rows(rows)
        return replace(
            self,
            ids=self.ids.take(rows),
            memberships=Memberships(matrix.indptr, matrix.indices, len(self.groups)),
            raters=self.raters and self.raters.take_rows(rows),
            excluded_rows=np.flatnonzero(np.isin(rows, self.excluded_rows)),
        )

    def _suggest_names(self, selector: str) -> str:
        if indices := self.property_groups.get(selector.rpartition(":")[0]):
            return f"That property has: {', '.join(self.groups[index].bucket for index in indices[:20])}."
        prefixes = (name.partition(" ")[0] for name in self.property_groups)
        values = (group.name for group in self.groups if self.properties[group.property].column)
        names = list(dict.fromkeys([*prefixes, *self.property_groups, *values]))
        if matches := get_close_matches(selector, names, n=3):
            return f"Did you mean {' or '.join(map(repr, matches))}?"
        return f"Names start like {', '.join(map(repr, names[:5]))}."
