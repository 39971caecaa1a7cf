"""Merges a request from its layers: a named panel, then a feedback file, then options."""

import json
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from pydantic import BaseModel, ValidationError

from pipeline.common.errors import UsageError
from pipeline.config.panels import EvaluationSettings, NamedPanel, PanelRequest, PanelSettings

MAX_FEEDBACK_BYTES = 1_000_000


def get_named_panel(settings: PanelSettings, name: str) -> NamedPanel:
    if name not in settings.all_named:
        raise UsageError(
            f"crowdcred.toml has no [panels.named.{name}]. "
            f"Its panels are: {', '.join(settings.all_named) or 'none'}.",
            code="unknown_panel",
            value=name,
        )
    return settings.all_named[name]


def parse_quotas(limit: str, arguments: list[str] | None) -> list[dict[str, str]]:
    """Parse the GROUP=N arguments of --min or --max, which `limit` names."""
    quotas = []
    for argument in arguments or ():
        group, _, seats = argument.rpartition("=")
        if not (group and re.fullmatch(r"[0-9]+|[0-9.]+%", seats := seats.strip())):
            raise UsageError(
                f"--{limit} {argument!r} is not GROUP=N or GROUP=N%, such as 'livesIn Tokyo=2'.",
                code="invalid_quota",
                value=argument,
            )
        quotas.append({"group": group, limit: seats})
    return quotas


def merge_request(
    named: NamedPanel | None, feedback_path: Path | None, options: Mapping[str, object]
) -> NamedPanel:
    """A later layer appends to the lists of groups and people, and replaces other values."""
    request = named.model_dump() if named else {}
    feedback = read_feedback(feedback_path).model_dump(exclude_unset=True) if feedback_path else {}
    for key, value in [*feedback.items(), *options.items()]:
        if isinstance(value, list | tuple) and key != "edges":
            request[key] = (*request.get(key, ()), *value)
        elif value is not None:
            request[key] = value
    return _validate_model(NamedPanel, request)


def read_feedback(path: Path) -> PanelRequest:
    """Parse `path` as JSON if its suffix is .json, else as TOML."""
    try:
        if path.stat().st_size > MAX_FEEDBACK_BYTES:
            raise UsageError(
                f"{path} exceeds the limit of 1 MB for --feedback. Was it meant for --profiles?",
                code="file_too_large",
                path=path,
            )
        text = path.read_text(encoding="utf-8-sig")
        content = json.loads(text) if path.suffix.lower() == ".json" else tomllib.loads(text)
    except OSError as error:
        raise UsageError(
            f"Cannot read the feedback in {path}: {error.strerror}. Check the path.",
            code="unreadable_file",
            path=path,
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(
            f"{path}: {error}. Feedback is TOML, or JSON in a .json file, in UTF-8.",
            code="invalid_feedback",
            path=path,
        ) from None
    return _validate_model(PanelRequest, content, path)


def merge_evaluation_settings(settings: PanelSettings, options: Mapping[str, object]) -> EvaluationSettings:
    configured = settings.evaluation.model_dump() if settings.evaluation else {}
    overrides = {key: value for key, value in options.items() if value is not None}
    return _validate_model(EvaluationSettings, configured | overrides)


def _validate_model[Model: BaseModel](model: type[Model], content: object, path: Path | None = None) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        details = error.errors()[0]
        key = ".".join(str(part) for part in details["loc"] if str(part).isidentifier() and part != "date")
        cause = details["msg"].removeprefix("Value error, ")
        if details["type"] == "extra_forbidden" and len(details["loc"]) == 1:
            cause = f"not a key. The keys are {', '.join(model.model_fields)}"
        raise UsageError(
            f"{path or 'The options'}: {f'`{key}`: ' if key else ''}{cause}.",
            code=details["type"],
            path=path,
            key=key,
        ) from None
