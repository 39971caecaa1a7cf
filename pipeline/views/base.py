"""The base class of every view."""

from pydantic import BaseModel, ConfigDict


class View(BaseModel):
    """Immutable. Its fields are the JSON of `--json` and of the API; other query columns are dropped."""

    model_config = ConfigDict(frozen=True, defer_build=True)
