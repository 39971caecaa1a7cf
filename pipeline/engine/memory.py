"""Divides `engine.memory`. DuckDB spills above its share; arrays cannot, so their size is checked first."""

import math
from dataclasses import dataclass

import duckdb

from pipeline.common.errors import InsufficientMemoryError
from pipeline.config.settings import EngineSettings

LIBRARY_BYTES = 4 * 10**8
# Shares of the memory beyond LIBRARY_BYTES. Little else is in memory during a load.
DUCKDB_SHARE, DUCKDB_SHARE_WHEN_LOADING = 0.45, 0.75
# What a thread needs to make progress, in DuckDB or in a batch.
BYTES_PER_THREAD = 3 * 10**8
MEASURED_THREADS = 2
STAGE_BYTES = MEASURED_THREADS * BYTES_PER_THREAD  # beside its arrays
MAX_PARALLEL_STAGES = 3  # the width of the graph


@dataclass(frozen=True)
class DatasetSizes:
    reviews: int
    reviewers: int
    id_bytes: int
    expertise_rows: int
    attribute_rows: int

    @property
    def array_bytes(self) -> dict[str, int]:
        """For each stage with large arrays. The factors are bounds measured with benchmarks/shapes.py."""
        calibration = 18 * self.reviews + 90 * self.reviewers
        profile_rows = self.expertise_rows + self.attribute_rows
        panels = 2 * 10**8 + 75 * self.reviewers + 2 * self.id_bytes + 8 * profile_rows
        return {
            "groups": 25 * 10**7 + 12 * self.expertise_rows + 4 * self.reviewers,
            "fraud": max(200 * self.reviewers, 110 * self.reviewers + 17 * self.reviews),
            "calibration": calibration,
            "scoreboard": 30 * self.reviewers,
            "profiles": 40 * self.reviewers + 40 * self.attribute_rows,
            "panels": panels,
            "evaluation": max(calibration, panels),
        }

    @property
    def peak_bytes(self) -> int:
        return LIBRARY_BYTES + max(self.array_bytes.values())


def limit_to_available_memory(
    settings: EngineSettings, connection: duckdb.DuckDBPyConnection
) -> EngineSettings:
    """Lower `memory` to the cgroup's limit or the machine's memory, if that is smaller.

    `connection` must have DuckDB's default memory limit, which is 80% of the smaller of the two.
    """
    [(limit,)] = connection.execute(
        "select parse_formatted_bytes(current_setting('memory_limit'))"
    ).fetchall()
    available_bytes = max(int(limit / 0.8), LIBRARY_BYTES + BYTES_PER_THREAD)
    return settings.model_copy(update={"memory": min(settings.memory, available_bytes)})


def get_duckdb_memory_limit(settings: EngineSettings, share: float) -> int:
    return int((settings.memory - LIBRARY_BYTES) * share)


def get_thread_limit(settings: EngineSettings) -> int:
    return max(1, (settings.memory - LIBRARY_BYTES) // BYTES_PER_THREAD)


def get_max_thread_count(settings: EngineSettings, sizes: DatasetSizes) -> int:
    """Return how many threads fit beside a date's arrays, or raise InsufficientMemoryError."""
    require_memory(settings, sizes.peak_bytes, f"{sizes.reviews:,} reviews by {sizes.reviewers:,} reviewers")
    return MEASURED_THREADS + (settings.memory - sizes.peak_bytes) // BYTES_PER_THREAD


def get_max_stage_count(settings: EngineSettings, sizes: DatasetSizes) -> int:
    """Return how many stages fit at the same time, if one has the largest arrays and the others have none."""
    return max(1, min((settings.memory - sizes.peak_bytes) // STAGE_BYTES, MAX_PARALLEL_STAGES))


def get_stage_memory_share(settings: EngineSettings, sizes: DatasetSizes, stage_name: str) -> float:
    return (sizes.array_bytes.get(stage_name, 0) + STAGE_BYTES) / (settings.memory - LIBRARY_BYTES)


def require_memory(settings: EngineSettings, peak_bytes: int, subject: str) -> None:
    """Raise InsufficientMemoryError if `peak_bytes` exceeds the limit. `subject` is a plural noun phrase."""
    if peak_bytes > settings.memory:
        gigabytes = math.ceil(1.15 * peak_bytes / 1e9)
        raise InsufficientMemoryError(
            f"{subject} need more than the "
            f"{settings.memory / 1e9:.1f} GB that `engine.memory` and the machine or container allow. "
            f'Set memory = "{gigabytes}GB" under [engine] and provide that much, or use Spark.',
            key="engine.memory",
            value=f"{gigabytes}GB",
        )
