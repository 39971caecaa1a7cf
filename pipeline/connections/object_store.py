"""Connects to S3 and compatible stores. The endpoint and credentials come from AWS's usual sources."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pipeline.common.errors import RunError, TransientError
from pipeline.connections.drivers import import_driver

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

SCHEME = "s3://"


@contextmanager
def open_object_store(url: str, *, key: str) -> Iterator[AbstractFileSystem]:
    """Yield an uncached fsspec file system for `url`, with errors translated."""
    s3fs = import_driver("s3fs", extra="s3", key=key)
    from botocore import exceptions

    try:
        yield s3fs.S3FileSystem(skip_instance_cache=True, use_listings_cache=False)
    except (OSError, exceptions.BotoCoreError) as error:
        is_transient = isinstance(
            error, exceptions.ConnectionError | exceptions.HTTPClientError | ConnectionError | TimeoutError
        )
        hint = " Check the AWS_* environment variables." if _is_access_error(error) else ""
        message = f"{url}: {type(error).__name__}: {str(error).rstrip('.')}.{hint}"
        raise (TransientError if is_transient else RunError)(
            message, code="object_store_error", key=key
        ) from None


def _is_access_error(error: Exception) -> bool:
    from botocore.exceptions import NoCredentialsError

    return isinstance(error, PermissionError | NoCredentialsError)
