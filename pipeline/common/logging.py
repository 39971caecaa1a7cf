"""Progress on long work, as log lines, which suit a terminal and an Airflow task alike."""

import logging
import time
from collections.abc import Iterable, Iterator

LOG_INTERVAL_SECONDS = 5

log = logging.getLogger("crowdcred")


def track_progress[T](steps: Iterable[T], total: int, label: str) -> Iterator[T]:
    """Yield `steps`, and log the percentage done at most every LOG_INTERVAL_SECONDS."""
    last_line = time.monotonic()
    for done, step in enumerate(steps, 1):
        yield step
        if time.monotonic() - last_line > LOG_INTERVAL_SECONDS:
            log.info("  %s: %d%%", label, 100 * done // total)
            last_line = time.monotonic()
