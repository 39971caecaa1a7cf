"""The query parameters that several routes share. A page and its JSON route take the same ones."""

import datetime as dt

from pydantic import BaseModel, ConfigDict, Field

from pipeline.views.pagination import SearchText


class DateParameters(BaseModel):
    """Pages ignore unknown parameters. The API rejects them, in `responses.read_date`."""

    model_config = ConfigDict(frozen=True)

    date: dt.date | None = Field(None, description="A published date. By default the newest.")


class SearchParameters(DateParameters):
    q: SearchText = ""


class LookupParameters(DateParameters):
    id: str
