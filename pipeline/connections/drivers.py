"""Drivers are optional dependencies."""

from importlib import import_module
from types import ModuleType

from pipeline.common.errors import UsageError


def import_driver(module: str, *, extra: str, key: str) -> ModuleType:
    """Import `module`, which the setting `key` needs and the package's `extra` installs."""
    try:
        return import_module(module)
    except ImportError:
        raise UsageError(
            f"`{key}` needs {module}, which is not installed. "
            f'In a checkout of crowdcred, run `pip install ".[{extra}]"`.',
            code="missing_driver",
            key=key,
            value=extra,
        ) from None
