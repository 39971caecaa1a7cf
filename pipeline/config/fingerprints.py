"""The parts of the settings that decide when files are reloaded and when dates are stale.

Both are stored. They omit default values, so adding a setting invalidates neither.
"""

import hashlib
import json

from pydantic import JsonValue

from pipeline.config.settings import SOURCES, Settings
from pipeline.config.sources import Source

# Keys that affect neither the parsed rows nor the published tables. Every key that can hold a credential
# belongs here, because the other keys are written to summary.json.
OPERATIONAL_SOURCE_KEYS = {"path", "url", "table", "query", "cursor", "mode", "max_deleted", "max_rejected"}
OPERATIONAL_KEYS = {
    "engine": True,
    "airflow": True,
    "alerts": True,
    "sinks": True,
    "privacy": True,
    "nightly": True,
    "report": {"folder", "keep_dates", "keep_weeks", "keep_months"},
}


def hash_parser_config(source: Source) -> str:
    """Hash the settings that determine how a source's bytes are parsed into rows."""
    config = source.model_dump(mode="json", exclude=OPERATIONAL_SOURCE_KEYS, exclude_defaults=True)
    return hashlib.sha256(json.dumps(config, sort_keys=True).encode()).hexdigest()[:16]


def get_result_settings(settings: Settings) -> dict[str, JsonValue]:
    """Return the non-default settings on which a published date depends."""
    excluded: dict = dict.fromkeys(SOURCES, OPERATIONAL_SOURCE_KEYS) | OPERATIONAL_KEYS
    sections = settings.model_dump(mode="json", exclude=excluded, exclude_defaults=True)
    return {name: section for name, section in sections.items() if section or name in SOURCES}
