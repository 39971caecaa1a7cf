"""The query parameters of the panel and evaluation routes."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pipeline.config.panels import Objective
from pipeline.views.pagination import PageNumber, SearchText
from pipeline.web.parameters import DateParameters, SearchParameters

MAX_SEATS = 100
Selectors = Annotated[
    list[str] | None, Field(description="A group, a property or their first words. May be repeated.")
]
Ids = Annotated[list[str] | None, Field(description="A person's id. May be repeated.")]


class PanelParameters(DateParameters):
    """A parameter replaces that setting of the named panel, and an empty one clears it."""

    name: str | None = Field(None, description="Start from this panel of crowdcred.toml.")
    size: int | None = Field(None, ge=1, description=f"At most {MAX_SEATS}, or the named panel's size.")
    objective: Objective | None = None
    seed: int | None = Field(None, description="The seed of the lottery.")
    item: str | None = Field(None, description="The item; it needs no reviews.")
    must: Selectors = None
    must_not: Selectors = None
    diversify: Selectors = None
    ignore: Selectors = None
    tie_break: Selectors = None
    quotas: list[str] | None = Field(
        None, description="MIN:MAX:GROUP, where MIN or MAX may be empty or a percentage."
    )
    match: Selectors = None
    one_per: str | None = Field(None, description="A column of the users file, such as household.")
    seated: Ids = None
    declined: Ids = None


class PanelPageParameters(PanelParameters):
    """A panel request, and the state of the page."""

    group: str | None = None
    q: SearchText = ""
    show: Literal["all", "covered", "uncovered"] = "all"
    page: PageNumber = 1
    saved: bool = False
    # The quota form. The page redirects to the URL that has this quota in `quotas`.
    quota_group: str | None = None
    quota_min: str = ""
    quota_max: str = ""


class SavePanelForm(BaseModel):
    save_as: str = ""
    description: str = Field("", max_length=200)
    overwrite: bool = False


class EvaluationParameters(SearchParameters):
    item: str | None = None
    method: Literal["coverage", "representative", "precision", "most_active"] = "coverage"
    attempt: int = 0  # makes each reload a new URL, which a browser requests even with a fragment
    page: PageNumber = 1
