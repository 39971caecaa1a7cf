"""The result of an evaluation. The field names are the keys of the stored JSON and of the web API."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

# The last day of history, the midpoint of each person's reviews, or no split because there are no dates.
Cutoff = dt.date | Literal["personal", "undated"]


@dataclass(frozen=True)
class HoldoutReview:
    user_id: str
    rating: float
    text: str  # truncated


@dataclass(frozen=True)
class Measures:
    miss: float  # the absolute error of the panel's mean rating against the pool's
    rating_coverage: float  # the share of the pool's distinct ratings that a member gave
    topic_coverage: float | None  # the share of the item's topics that a member mentions
    corrected_miss: float | None = None  # the same error, of the estimate from the members' corrected ratings
    interval_coverage: float | None = (
        None  # the share of the estimate's intervals that contain the pool's mean
    )


@dataclass(frozen=True)
class MethodResult:
    """One method's panel for one item. For random panels, only `measures` averages all of them."""

    opinions: list[HoldoutReview]
    mean: float
    topics: list[str]  # those covered
    measures: Measures
    estimate: Estimate | None = None  # of the pool's mean, with a 90% interval


@dataclass(frozen=True)
class Trial:
    item_id: str
    title: str | None
    pool: int  # the number of later reviewers who have a profile
    pool_mean: float
    topics: list[str]
    hearings: dict[str, MethodResult]  # by method


@dataclass(frozen=True)
class Estimate:
    """A value with its interval. Those of a MethodScore are 95% bootstrap intervals over the items."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class MethodScore:
    miss: Estimate
    miss_cut: Estimate | None  # the error reduction: 1 − miss / the random panels' miss
    rating_coverage: Estimate
    topic_coverage: Estimate | None
    corrected_miss: Estimate | None = None
    corrected_miss_cut: Estimate | None = None  # 1 − corrected_miss / the random panels' uncorrected miss
    interval_coverage: Estimate | None = None


@dataclass(frozen=True)
class Evaluation:
    cutoff: Cutoff
    size: int
    scores: dict[str, MethodScore]  # by method
    trials: list[Trial]  # the largest pool first


@dataclass(frozen=True)
class ItemEvaluation:
    """One item, evaluated on request."""

    cutoff: Cutoff
    size: int
    trial: Trial
