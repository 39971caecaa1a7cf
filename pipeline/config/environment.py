"""Substitutes environment variables in settings, so that crowdcred.toml needs no secret."""

import os
import re

from pipeline.common.errors import UsageError

VARIABLE_PATTERN = re.compile(r"\$\{(\w+)\}")


def expand_variables(text: str, *, key: str) -> str:
    """Replace each ${NAME} in the setting `key`. The result must not be logged or stored."""
    for name in VARIABLE_PATTERN.findall(text):
        if not os.environ.get(name):
            raise UsageError(
                f"`{key}` refers to the environment variable {name}, which is unset or empty. Set it.",
                code="unset_variable",
                key=key,
                value=name,
            )
    return VARIABLE_PATTERN.sub(lambda match: os.environ[match[1]], text)
