"""The effect of incidents and trends on item scores, by one update of the fitted item posterior."""

import numpy as np

from pipeline.engine.arrow import Batch

# An open incident may be genuine. The interval takes this share of its effect as an independent error.
OPEN_INCIDENT_SHARE = 0.25


def estimate_effects(incidents: Batch, prior_count: float, scale: tuple[float, float]) -> Batch:
    """Return each item's score if its incident's reviews had weight 1, and if they had weight 0.

    The score is treated as a weighted mean of the counted reviews and `prior_count` typical ones.
    """
    count = incidents["item_n_counted"] + prior_count
    other_sum = count * incidents["score"] - incidents["counted_sum"]
    other_count = np.maximum(count - incidents["n_counted"], prior_count)
    size = incidents["n_reviews"]
    included = np.clip((other_sum + size * incidents["mean_rating"]) / (other_count + size), *scale)
    excluded = np.clip(other_sum / other_count, *scale)
    return {
        "score_with_incident": included,
        "score_without_incident": excluded,
        "score_effect": included - excluded,
    }


def widen_intervals(
    items: Batch, item_keys: np.ndarray, effects: np.ndarray, scale: tuple[float, float]
) -> Batch:
    """Extend the interval of each of `item_keys` towards the score that its open incident implies."""
    scores, bounds = items["score"], {}
    for name, sign in (("score_low", -1), ("score_high", 1)):
        pull = np.bincount(item_keys, np.maximum(sign * effects, 0), items["item_key"].max() + 1)
        pull = pull[items["item_key"]]
        widened = scores + sign * np.hypot(items[name] - scores, OPEN_INCIDENT_SHARE * pull)
        bounds[name] = np.where(pull > 0, np.clip(widened, *scale), items[name])
    return items | bounds
