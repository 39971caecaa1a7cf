"""The geometry of a small line chart over published dates."""

from collections.abc import Sequence
from dataclasses import dataclass

# The y axis spans at least this share of the values' magnitude, and this many units of the last shown
# digit, so that a negligible change is drawn as one.
MIN_RELATIVE_SPAN, MIN_DIGIT_SPAN = 0.04, 10


@dataclass(frozen=True)
class Trend:
    low: float
    high: float
    points: list[tuple[int, float, float]]  # the value's index, then percentages from the left and the top


def build_trend(values: Sequence[float | None], digits: int) -> Trend | None:
    """Space the dates evenly, so that a long gap cannot compress the others. None below two values."""
    known = {index: value for index, value in enumerate(values) if value is not None}
    if len(known) < 2:
        return None
    low, high = min(known.values()), max(known.values())
    span = max(high - low, MIN_RELATIVE_SPAN * max(abs(low), abs(high)), MIN_DIGIT_SPAN * 10.0**-digits)
    centered_low = (low + high - span) / 2
    low = max(centered_low, 0) if low >= 0 else centered_low
    points = [
        (index, round(100 * index / (len(values) - 1), 1), round(100 - 100 * (value - low) / span, 1))
        for index, value in known.items()
    ]
    return Trend(low, low + span, points)
