"""A panel request in a URL: parsed from the query, changed by a control, and written to the next URL."""

import hashlib
import re
from dataclasses import dataclass, replace
from typing import Self

from pipeline.common.errors import NotFoundError, UsageError
from pipeline.config.panels import NamedPanel, PanelRequest, PanelSettings, Quota
from pipeline.panels import requests
from pipeline.web.panel_parameters import MAX_SEATS, PanelParameters

OPPOSITES = {"must": "must_not", "must_not": "must", "diversify": "ignore", "ignore": "diversify"}


@dataclass(frozen=True)
class Refinement:
    name: str | None
    start: NamedPanel
    request: NamedPanel

    @classmethod
    def from_parameters(cls, parameters: PanelParameters, settings: PanelSettings) -> Self:
        try:
            start = requests.get_named_panel(settings, parameters.name) if parameters.name else NamedPanel()
        except UsageError as error:
            raise NotFoundError(str(error), code=error.code, value=error.value) from None
        overrides = parameters.model_dump(include=set(PanelRequest.model_fields), exclude_none=True)
        for key, value in overrides.items():
            if isinstance(value, list):
                entries = dict.fromkeys(filter(None, value))
                overrides[key] = [_parse_quota(entry) if key == "quotas" else entry for entry in entries]
            elif value == "":
                overrides[key] = None
        refinement = cls(
            parameters.name, start, requests.merge_request(None, None, start.model_dump() | overrides)
        )
        if refinement.request.size > refinement.max_size:
            raise UsageError(
                f"The web app fills at most {refinement.max_size} seats. `crowdcred panel` fills more.",
                code="less_than_equal",
                key="size",
            )
        return refinement

    @property
    def max_size(self) -> int:
        return max(MAX_SEATS, self.start.size)

    @property
    def parameters(self) -> dict[str, object]:
        """The query parameters: only the settings that differ from `start`."""
        changes: dict[str, object] = {"name": self.name}
        for key in PanelRequest.model_fields:
            if (value := getattr(self.request, key)) != getattr(self.start, key):
                text = [*map(_format_quota, value)] if key == "quotas" else value
                changes[key] = "" if value in (None, ()) else text
        return changes

    @property
    def suggested_name(self) -> str:
        """A valid panel name that differs between requests, so that snippets can be pasted side by side."""
        stem = self.name or re.sub(r"[^a-z0-9]+", "-", f"panel {self.request.item or ''}".lower())
        digest = hashlib.sha256(self.request.model_dump_json().encode()).hexdigest()
        return f"{stem[:50].rstrip('-')}-{digest[:6]}"

    def apply_changes(self, **changes: object) -> Self:
        """A change frees the seats that a replacement kept, because it could not move anyone otherwise."""
        if self.request.model_copy(update=changes) == self.request:
            return self
        return replace(self, request=self.request.model_copy(update={"seated": self.start.seated} | changes))

    def change_size(self, size: int) -> Self:
        """Keep as many of the kept members as fit."""
        changes = {"size": size, "seated": self.request.seated[:size]}
        return replace(self, request=self.request.model_copy(update=changes))

    def reset_request(self) -> Self:
        """Return to `start`, for the same item."""
        return replace(self, request=self.start.model_copy(update={"item": self.request.item}))

    def remove_entry(self, key: str, entry: str | Quota) -> Self:
        return self.apply_changes(**{key: tuple(x for x in getattr(self.request, key) if x != entry)})

    def toggle_selector(self, key: str, selector: str) -> Self:
        if selector in (selectors := getattr(self.request, key)):
            return self.remove_entry(key, selector)
        refinement = self.remove_entry(OPPOSITES[key], selector) if key in OPPOSITES else self
        return refinement.apply_changes(**{key: (*selectors, selector)})

    def set_quota(self, group: str, minimum: str, maximum: str) -> Self:
        """Replace the quotas on `group`. Without limits, remove them."""
        quotas = [quota for quota in self.request.quotas if quota.group != group]
        if minimum or maximum:
            options = {"quotas": [{"group": group, "min": minimum or 0, "max": maximum or None}]}
            quotas += requests.merge_request(None, None, options).quotas
        return self.apply_changes(quotas=tuple(quotas))

    def replace_member(self, member: str, members: list[str]) -> Self:
        others = tuple(other for other in members if other != member)
        return self.apply_changes(seated=others, declined=(*self.request.declined, member))


def _parse_quota(text: str) -> dict[str, object]:
    if len(parts := text.split(":", 2)) < 3:
        message = f"The quota {text!r} is not MIN:MAX:GROUP. For example: 1:3:livesIn Tokyo."
        raise UsageError(message, code="invalid_quota", value=text)
    return {"min": parts[0] or 0, "max": parts[1] or None, "group": parts[2]}


def _format_quota(quota: Quota) -> str:
    return f"{quota.min}:{'' if quota.max is None else quota.max}:{quota.group}"
