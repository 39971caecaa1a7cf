"""The accounts that are never selected or recommended: anonymous reviewers and fraud suspects."""

import numpy as np

from pipeline.config.sources import ANONYMOUS_PREFIX
from pipeline.engine.base import Engine


def read_excluded_keys(engine: Engine) -> np.ndarray:
    """Return the sorted user keys. The evaluation's tables, and older dates, have no risk scores."""
    tables = [engine.fetch_arrow("panels/anonymous_users", prefix=ANONYMOUS_PREFIX)]
    if "account_risk" in engine.files:
        tables.append(engine.fetch_arrow("panels/suspect_users"))
    return np.unique(np.concatenate([table["user_key"].to_numpy() for table in tables]))
