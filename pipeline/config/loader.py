"""Reads crowdcred.toml, and formats validation errors."""

import tomllib
from collections.abc import Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pipeline.common.errors import UsageError
from pipeline.config.settings import Settings


def load_settings(path: Path) -> Settings:
    try:
        return Settings.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except FileNotFoundError:
        raise UsageError(
            f"There is no {path.name} in {path.parent}. "
            "Write one with `crowdcred init FILE...`, or give --workspace.",
            code="config_not_found",
            path=path,
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UsageError(
            f"{path} is not valid TOML in UTF-8: {error}.",
            code="invalid_toml",
            path=path,
            line=getattr(error, "lineno", None),
        ) from None
    except ValidationError as error:
        details = error.errors()
        raise UsageError(
            f"{path}: {' '.join(map(_format_error, details))}",
            code=details[0]["type"],
            path=path,
            key=_format_key(details[0]),
        ) from None


def _format_key(details: ErrorDetails) -> str:
    return ".".join(map(str, details["loc"])) or "settings"


def _format_error(details: ErrorDetails) -> str:
    key = _format_key(details)
    if details["type"] == "missing":
        return f"`{key}` is required."
    if details["type"] != "extra_forbidden":
        return f"`{key}`: {details['msg'].removeprefix('Value error, ').rstrip('.')}."
    *section, unknown_key = details["loc"]
    allowed_keys = _list_allowed_keys(Settings, section)
    if matches := get_close_matches(str(unknown_key), allowed_keys, n=1, cutoff=0.5):
        return f"`{key}` is not a setting. Did you mean `{matches[0]}`?"
    return f"`{key}` is not a setting. The choices are {', '.join(allowed_keys)}."


def _list_allowed_keys(annotation: Any, section: Sequence[str | int]) -> list[str]:
    """List the keys of `section`, unwrapping optional, list and dict annotations."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for argument in get_args(annotation) for key in _list_allowed_keys(argument, section)]
    for depth, name in enumerate(section):
        if field := annotation.model_fields.get(str(name)):
            return _list_allowed_keys(field.annotation, section[depth + 1 :])
    return list(annotation.model_fields)
