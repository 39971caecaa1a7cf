"""Finds reviewers' ids in the files that the user maintains, which crowdcred never edits."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import JsonValue

from pipeline.common.redaction import compile_id_pattern
from pipeline.config.loader import load_settings
from pipeline.config.workspace import SETTINGS_FILE, Workspace

ID_KEY_PATTERN = re.compile(r"reference\.reviewers|panels\.named\.[^.]+\.(seated|declined)")
COMMENT_PATTERN = re.compile(r"""^(?:[^#"']|"(?:[^"\\]|\\.)*"|'[^']*')*+#(.*)""")


class Mention(NamedTuple):
    user_id: str
    path: Path
    location: str  # a dotted key, or a description
    is_reference: bool  # crowdcred reads the value as a reviewer's id; otherwise the id is in free text


def find_mentions(workspace: Workspace, user_ids: Collection[str]) -> list[Mention]:
    """Search the values and the comments of crowdcred.toml, and the profiles files of the named panels."""
    path, pattern, mentions = workspace.root / SETTINGS_FILE, compile_id_pattern(user_ids), []
    settings = load_settings(path)  # the workspace's own settings omit the ids that are already erased
    for key, text in _iterate_strings(settings.model_dump(mode="json", exclude_unset=True)):
        if not ID_KEY_PATTERN.fullmatch(key):
            mentions += [Mention(user_id, path, key, False) for user_id in pattern.findall(text)]
        elif text in user_ids:
            mentions.append(Mention(text, path, key, True))
    for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
        for comment in COMMENT_PATTERN.findall(line):
            location = f"the comment on line {number}"
            mentions += [Mention(user_id, path, location, False) for user_id in pattern.findall(comment)]
    for profiles_path in {workspace.root / p.profiles for p in settings.panels.named.values() if p.profiles}:
        with suppress(OSError, ValueError, TypeError):  # the panel's section of the report shows the error
            profiles = json.loads(profiles_path.read_bytes())
            mentions += [
                Mention(id_, profiles_path, "their profile", True) for id_ in user_ids if id_ in profiles
            ]
    return list(dict.fromkeys(mentions))


def _iterate_strings(value: JsonValue, key: str = "") -> Iterator[tuple[str, str]]:
    match value:
        case str():
            yield key, value
        case list():
            for element in value:
                yield from _iterate_strings(element, key)
        case dict():
            for name, element in value.items():
                yield from _iterate_strings(element, f"{key}.{name}" if key else name)
