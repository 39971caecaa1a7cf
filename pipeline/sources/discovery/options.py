"""The settings that the user gave to `init`, which take priority over every inference."""

from pathlib import Path

from pydantic import FiniteFloat, field_validator

from pipeline.config.base import StrictModel
from pipeline.config.sources import SOURCE_KINDS, DateFormat, DateOrder, Encoding, Scale


class InitOptions(StrictModel):
    """Each field has the name of its command-line option."""

    scale: Scale | None = None
    reference_scale: Scale | None = None
    column: dict[str, list[str]] = {}  # canonical name: its names in the different files
    header: list[list[str]] = []
    date_order: DateOrder | None = None
    date_format: DateFormat | None = None
    encoding: dict[str, Encoding] = {}  # by file name; "" applies to the other files
    rating_value: dict[str, FiniteFloat] = {}
    anonymous: list[str] = []

    @field_validator("column")
    @classmethod
    def _validate_columns(cls, columns: dict[str, list[str]]) -> dict[str, list[str]]:
        known = dict.fromkeys(
            name for kind in SOURCE_KINDS.values() for name in kind.required + kind.optional
        )
        if not columns.keys() <= known.keys():
            raise ValueError(f"give NAME=COLUMN, where NAME is one of {', '.join(known)}")
        return columns

    def get_encoding(self, path: Path) -> str | None:
        matches = (
            encoding for name, encoding in self.encoding.items() if name and Path(name).name == path.name
        )
        return next(matches, self.encoding.get(""))

    def get_settings(self, kind: str) -> dict[str, object]:
        """Return the given settings of one section of crowdcred.toml."""
        settings: dict[str, dict[str, object]] = {
            "reviews": {
                "scale": self.scale,
                "date_order": self.date_order,
                "date_format": self.date_format,
                "rating_values": self.rating_value,
                "anonymous": self.anonymous,
            },
            "reference": {"scale": self.reference_scale},
        }
        return {key: value for key, value in settings.get(kind, {}).items() if value}
