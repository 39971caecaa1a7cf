"""Phrases for the evidence sentences of findings."""

import numpy as np


def describe_ratings(ratings: np.ndarray) -> str:
    low, high = ratings.min(), ratings.max()
    return f"{low:g}" if low == high else f"between {low:g} and {high:g}"


def describe_duration(days: float) -> str:
    for unit, value in (("days", days), ("hours", 24 * days), ("minutes", 1440 * days)):
        if value >= 1.5:
            return f"{value:.0f} {unit}"
    return "1 minute"
