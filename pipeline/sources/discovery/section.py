"""A proposed section of crowdcred.toml, and its TOML text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import wrap
from typing import Any

import tomlkit

from pipeline.config.sources import SOURCE_KINDS, Source
from pipeline.sources.files.presets import DEFAULT_SCHEMA, PresetSchema
from pipeline.sources.files.streams import SourceFile

_DESCRIPTIONS = {
    "reviews": "The ratings: user_id, item_id, rating, and optionally timestamp and text.",
    "items": "The catalogue: item_id, categories, and optionally title.",
    "reference": "Trusted scores to measure errors against: item_id, score.",
    "hierarchy": "The taxonomy of the categories: category, parent.",
    "users": "Attributes for panels: user_id, and any other columns.",
    "verdicts": "Moderators' decisions: user_id, verdict, and optionally item_id and timestamp.",
}


@dataclass
class Section:
    kind: str
    files: list[SourceFile]
    settings: dict[str, Any] = field(default_factory=dict)  # TOML values, validated by build_source
    schema: PresetSchema = DEFAULT_SCHEMA
    other_date_columns: list[str] = field(default_factory=list)  # tried if the mapped one is unusable
    summary: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # inferences that the user should check

    def build_source(self, **overrides: object) -> Source:
        return SOURCE_KINDS[self.kind].model_validate(self.settings | overrides)

    def map_column(self, canonical_name: str, source_name: str) -> None:
        self.settings["columns"] = self.settings.get("columns", {}) | {canonical_name: source_name}

    def extend_setting(self, key: str, values: Sequence[object]) -> None:
        if values:
            self.settings[key] = list(dict.fromkeys([*self.settings.get(key, ()), *values]))


def render_config(sections: Sequence[Section]) -> str:
    document = tomlkit.document()
    document.add(
        tomlkit.comment("Paths are relative to this file. Each is a file, a glob or a list of them.")
    )
    for section in sections:
        table = tomlkit.table().add(tomlkit.comment(_DESCRIPTIONS[section.kind]))
        for warning in section.warnings:
            printable = "".join(character if character.isprintable() else " " for character in warning)
            for line in wrap(printable, 108, initial_indent="CHECK: ", subsequent_indent="  "):
                table.add(tomlkit.comment(line))
        table.update({key: build_toml_item(value) for key, value in section.settings.items()})
        document[section.kind] = table
    if all(section.kind != "reference" for section in sections):
        document.add(tomlkit.nl())
        for line in ("[reference]", _DESCRIPTIONS["reference"], 'path = "critics.csv"', "scale = [0, 100]"):
            document.add(tomlkit.comment(line))
    return document.as_string()


def build_toml_item(value: Any) -> tomlkit.items.Item:
    """Convert a setting to TOML, with inline tables and without the fraction of a whole number."""
    if isinstance(value, Mapping):
        table = tomlkit.inline_table()
        table.update({key: build_toml_item(item) for key, item in value.items()})
        return table
    if isinstance(value, list | tuple):
        return tomlkit.item(list(map(build_toml_item, value)))
    return tomlkit.item(int(value) if isinstance(value, float) and value.is_integer() else value)


def format_setting(key: str, value: object) -> str:
    return f"{key} = {build_toml_item(value).as_string()}"
