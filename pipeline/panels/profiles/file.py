"""Profiles from JSON: `{"Alice": {"livesIn Tokyo": 1, "avgRating Mexican": 0.75}}`."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field, TypeAdapter, ValidationError
from scipy.sparse import csr_array

from pipeline.common.errors import UsageError
from pipeline.common.logging import log
from pipeline.config.panels import Edges
from pipeline.panels.buckets import Group, Property, find_unused_edges, split_property
from pipeline.panels.memberships import Memberships
from pipeline.panels.population import Population

MAX_BYTES = 500_000_000
Profiles = dict[str, dict[str, Annotated[float, Field(ge=0, le=1)] | None]]


@dataclass(frozen=True)
class FileSource:
    columns: dict[str, dict[int, float]]  # the score of each property, by ascending row
    person_count: int

    def list_item_properties(self, item_id: str) -> list[str]:
        raise UsageError(
            f"A profiles file has no items, so a panel cannot be for {item_id!r}. Use `diversify` instead.",
            code="profiles_without_items",
            key="item",
        )

    def read_scores(self, property_name: str) -> np.ndarray:
        return np.array(list(self.columns[property_name].values()), dtype=np.float64)

    def read_codes(self, column: str) -> np.ndarray:
        """The values of `column` are the properties that start with it, such as "household 17"."""
        codes = np.full(self.person_count, -1)
        for code, (name, scores) in enumerate(self.columns.items()):
            if name.startswith(f"{column} "):
                codes[[row for row, score in scores.items() if score]] = code
        if codes.max() < 0:
            message = (
                f"`one_per`: no profile has a property that starts with {column!r}, such as '{column} 17'."
            )
            raise UsageError(message, code="unknown_column", key="one_per", value=column)
        return codes


def read_profiles(path: Path, edges: Edges | None = None, erased_ids: Container[str] = ()) -> Population:
    try:
        if path.stat().st_size > MAX_BYTES:
            message = f"{path} exceeds {MAX_BYTES // 10**6} MB. Derive profiles in a workspace instead."
            raise UsageError(message, code="file_too_large", path=path)
        profiles = TypeAdapter(Profiles).validate_json(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        message = f"Cannot read the profiles in {path}: {error.strerror}. Check the path."
        raise UsageError(message, code="unreadable_file", path=path) from None
    except UnicodeDecodeError:
        message = f"{path} is not UTF-8 text. Save it as UTF-8 JSON."
        raise UsageError(message, code="invalid_encoding", path=path) from None
    except ValidationError as error:
        details = error.errors()[0]
        location = "".join(f", at {part!r}" for part in details["loc"])
        raise UsageError(
            f"{path}{location}: {details['msg']}. "
            'Profiles map people to scores from 0 to 1, as in {"Alice": {"livesIn Tokyo": 1}}.',
            code=details["type"],
            path=path,
            key=".".join(map(str, details["loc"])) or None,
        ) from None
    profiles = {user_id: profile for user_id, profile in profiles.items() if user_id not in erased_ids}
    if not profiles:
        raise UsageError(f"{path} has no profiles. Add at least one person.", code="no_profiles", path=path)
    population = build_population(profiles, edges)
    for key in find_unused_edges(edges, population.groups):
        log.warning("%s: The edges for %r apply to no property.", path, key)
    return population


def build_population(profiles: Profiles, edges: Edges | None = None) -> Population:
    """A null score means that the property is absent."""
    ids = sorted(profiles)
    columns: dict[str, dict[int, float]] = {}
    for row, user_id in enumerate(ids):
        for name, score in profiles[user_id].items():
            if score is not None:
                columns.setdefault(name, {})[row] = score
    source, properties = FileSource(columns, len(ids)), {name: Property(name) for name in columns}
    groups: list[Group] = []
    rows: list[int] = []
    group_indices: list[int] = []
    for name, column in sorted(columns.items()):
        scores = source.read_scores(name)
        buckets = split_property(properties[name], *np.unique(scores, return_counts=True), edges)
        rows.extend(column)
        group_indices += (len(groups) + np.searchsorted([group.high for group in buckets], scores)).tolist()
        groups += buckets
    matrix = csr_array((np.ones(len(rows), dtype=bool), (rows, group_indices)), shape=(len(ids), len(groups)))
    memberships = Memberships(matrix.indptr, matrix.indices, len(groups))
    return Population(pa.array(ids, pa.string()), groups, memberships, properties, source)
