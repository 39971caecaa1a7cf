"""Saves a named panel in crowdcred.toml."""

import stat

import tomlkit
from pydantic import TypeAdapter, ValidationError
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from pipeline.common.errors import RunError, UsageError
from pipeline.common.filesystem import write_atomically
from pipeline.config.panels import NamedPanel, PanelName
from pipeline.config.workspace import SETTINGS_FILE, Workspace
from pipeline.panels.serialization import dump_request, format_toml


def save_named_panel(workspace: Workspace, name: str, panel: NamedPanel, *, overwrite: bool = False) -> None:
    """Write `[panels.named.NAME]`, and keep the rest of the file, including its comments."""
    try:
        TypeAdapter(PanelName).validate_python(name)
    except ValidationError:
        raise UsageError(
            f"The name {name[:80]!r} is invalid. Use up to 64 lowercase letters, digits, - and _.",
            code="invalid_panel_name",
            key="name",
            value=name,
        ) from None
    path = (workspace.root / SETTINGS_FILE).resolve()
    try:
        with workspace.lock("settings"):
            if name in Workspace.open(workspace.root).settings.panels.all_named and not overwrite:
                message = f"A panel is already named {name!r}. Choose another name, or replace it."
                raise UsageError(message, code="panel_exists", key="name", value=name)
            text = _insert_panel(path.read_bytes().decode("utf-8-sig"), name, panel)
            with write_atomically(path, durable=True) as temporary_path:
                temporary_path.touch(mode=0o600)  # the file can hold credentials
                temporary_path.write_bytes(text.encode())
                temporary_path.chmod(stat.S_IMODE(path.stat().st_mode))
    except OSError as error:
        message = f"Cannot write {path}: {error.strerror}. Download the TOML snippet, and add it by hand."
        raise RunError(message, code="unwritable_file", path=path) from None


def _insert_panel(text: str, name: str, panel: NamedPanel) -> str:
    """Return the first edit of `text` that changes the panel `name` and nothing else."""
    expected = tomlkit.parse(text).unwrap()
    expected.setdefault("panels", {}).setdefault("named", {})[name] = dump_request(panel)
    for edit_text in (_append_section, _assign_table):
        try:
            if tomlkit.parse(edited := edit_text(text, name, panel)).unwrap() == expected:
                return edited
        except TOMLKitError, ValueError, KeyError:
            continue
    raise UsageError(
        f"[panels] in {SETTINGS_FILE} has a layout that cannot be edited safely. "
        "Download the TOML snippet, and add it by hand.",
        code="unsupported_layout",
    )


def _append_section(text: str, name: str, panel: NamedPanel) -> str:
    return f"{text.rstrip()}\n\n{format_toml(name, panel)}"


def _assign_table(text: str, name: str, panel: NamedPanel) -> str:
    """Handle an existing panel, and an inline table `named`."""
    document = tomlkit.parse(text)
    named, values = document["panels"]["named"], dump_request(panel)
    if isinstance(named, InlineTable):
        named[name] = tomlkit.inline_table()
        named[name].update(values)
    else:
        named[name] = values
    return tomlkit.dumps(document)
