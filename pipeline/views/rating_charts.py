"""The distribution and the timeline of one item's or one reviewer's ratings."""

import datetime as dt
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from pipeline.views.base import View
from pipeline.views.pagination import QueryRow
from pipeline.views.source import ViewSource

MAX_DISCRETE_RATINGS, RATING_BIN_COUNT = 21, 10
MAX_TIME_BINS = 60
HOUR, DAY = 3600, 86_400
BIN_LABELS = {
    60: "minute",
    600: "10 minutes",
    HOUR: "hour",
    6 * HOUR: "6 hours",
    DAY: "day",
    3 * DAY: "3 days",
    7 * DAY: "week",
    14 * DAY: "2 weeks",
    30 * DAY: "30 days",
    90 * DAY: "90 days",
    180 * DAY: "180 days",
    365 * DAY: "year",
}


@dataclass(frozen=True)
class RatingSelection:
    """Reviews count as flagged if they are in `incident_id`, by default in any incident."""

    item_key: int | None = None
    user_key: int | None = None
    incident_id: str | None = None


class RatingBin(View):
    low: float
    high: float  # equals `low` on a discrete scale
    n_reviews: int
    n_flagged: int


class RatingDistribution(View):
    bins: list[RatingBin]
    first_review_at: dt.datetime | None
    last_review_at: dt.datetime | None
    n_undated: int


class TimeBin(View):
    start: dt.datetime
    n_reviews: int
    n_flagged: int
    other_mean_rating: float | None
    flagged_mean_rating: float | None


class RatingTimeline(View):
    start: dt.datetime
    end: dt.datetime
    bin_seconds: int
    bins: list[TimeBin]  # without the empty ones

    @property
    def bin_label(self) -> str:
        return BIN_LABELS.get(self.bin_seconds, f"{self.bin_seconds // DAY:,} days")

    @property
    def bin_count(self) -> int:
        return int((self.end - self.start).total_seconds()) // self.bin_seconds

    @property
    def end_label(self) -> str:
        """`end` is exclusive, so a label without a time shows the day before."""
        return self.format_time(self.end - dt.timedelta(days=self.bin_seconds >= DAY))

    def get_bin_index(self, time: dt.datetime) -> int:
        return min(max(int((time - self.start).total_seconds()) // self.bin_seconds, 0), self.bin_count - 1)

    def format_time(self, time: dt.datetime) -> str:
        return f"{time:%Y-%m-%d}" if self.bin_seconds >= DAY else f"{time:%Y-%m-%d %H:%M}"


def get_rating_distribution(source: ViewSource, selection: RatingSelection) -> RatingDistribution:
    low, high = source.scale
    rows = source.tables.fetch_rows("views/rating_counts", low=low, high=high, **asdict(selection))
    ranges = _choose_rating_ranges(rows, low, high)
    members: list[list[QueryRow]] = [[] for _ in ranges]
    for row in rows:
        index = sum(start <= row["min_rating"] for start, _ in ranges[1:])
        members[index].append(row)
    return RatingDistribution(
        bins=[
            RatingBin(
                low=start,
                high=end,
                n_reviews=sum(row["n_reviews"] for row in group),
                n_flagged=sum(row["n_flagged"] for row in group),
            )
            for (start, end), group in zip(ranges, members, strict=True)
        ],
        first_review_at=min(filter(None, (row["first_review_at"] for row in rows)), default=None),
        last_review_at=max(filter(None, (row["last_review_at"] for row in rows)), default=None),
        n_undated=sum(row["n_undated"] for row in rows),
    )


def _choose_rating_ranges(rows: Sequence[QueryRow], low: float, high: float) -> list[tuple[float, float]]:
    """Return every whole or half point of the scale if the ratings use only those, else equal ranges."""
    ratings = {row[key] for row in rows for key in ("min_rating", "max_rating")}
    for step in (1, 0.5):
        if (count := math.floor((high - low) / step) + 1) <= MAX_DISCRETE_RATINGS:
            values = [low + step * index for index in range(count)]
            if ratings <= set(values):
                return [(value, value) for value in values]
    edges = [low + (high - low) * index / RATING_BIN_COUNT for index in range(RATING_BIN_COUNT + 1)]
    return [(round(edges[index], 9), round(edges[index + 1], 9)) for index in range(RATING_BIN_COUNT)]


def get_rating_timeline(
    source: ViewSource, selection: RatingSelection, first: dt.datetime | None, last: dt.datetime | None
) -> RatingTimeline | None:
    """Cover the times from `first` to `last`, both included. Return None if the reviews are undated."""
    if not (first and last):
        return None
    min_seconds = (last - first).total_seconds() / (MAX_TIME_BINS - 1)
    if first.time() == last.time() == dt.time():  # the source has dates without times
        min_seconds = max(min_seconds, DAY)
    seconds = next((size for size in BIN_LABELS if size >= min_seconds), DAY * math.ceil(min_seconds / DAY))
    width = dt.timedelta(seconds=seconds)
    midnight = dt.datetime.combine(first, dt.time())
    start = midnight + (first - midnight) // width * width
    end = start + ((last - start) // width + 1) * width
    rows = source.tables.fetch_rows(
        "views/rating_timeline", start_time=start, end_time=end, bin_seconds=seconds, **asdict(selection)
    )
    bins = [TimeBin(start=start + row["bin_index"] * width, **row) for row in rows]
    return RatingTimeline(start=start, end=end, bin_seconds=seconds, bins=bins)
