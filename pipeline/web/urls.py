"""URLs for a page's links and forms. All of a page's state is in its URL."""

from dataclasses import dataclass
from urllib.parse import urlencode

from pipeline.web.parameters import DateParameters


@dataclass(frozen=True)
class UrlBuilder:
    path: str
    parameters: DateParameters

    def build_url(self, path: str, /, **parameters: object) -> str:
        """Return the URL of another page, for the requested date."""
        query = urlencode(self.list_fields(**parameters))
        return f"{path}?{query}" if query else path

    def build_current_url(self, **changes: object) -> str:
        return self.build_url(self.path, **self.get_parameters(**changes))

    def get_parameters(self, **changes: object) -> dict[str, object]:
        """Return this page's parameters. A change to None removes one."""
        return self.parameters.model_dump(exclude_defaults=True) | changes

    def list_fields(self, **parameters: object) -> list[tuple[str, object]]:
        return [
            (name, entry)
            for name, value in ({"date": self.parameters.date} | parameters).items()
            for entry in (value if isinstance(value, list | tuple) else [value])
            if entry is not None
        ]
