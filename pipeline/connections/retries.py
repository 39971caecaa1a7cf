"""Retries operations that fail with a transient error."""

from collections.abc import Callable

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from pipeline.common.errors import TransientError
from pipeline.common.logging import log

MAX_ATTEMPTS = 4
FIRST_DELAY_SECONDS = 1.0


def retry_transient_errors[T](operation: Callable[[], T]) -> T:
    """Call `operation`, which must be idempotent, with exponential backoff between attempts."""
    return Retrying(
        retry=retry_if_exception_type(TransientError),
        stop=stop_after_attempt(MAX_ATTEMPTS),
        wait=wait_exponential(FIRST_DELAY_SECONDS),
        before_sleep=lambda state: log.warning("%s Retrying.", state.outcome and state.outcome.exception()),
        reraise=True,
    )(operation)
