"""Panel requests and settings, from crowdcred.toml, a feedback file, options or a URL."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from pipeline.config.base import StrictModel

MAX_SEATS = 1_000
MAX_QUOTAS = 64
PERCENTAGE = r"^(100(\.0{1,6})?|[0-9]{1,2}(\.[0-9]{1,6})?)%$"
SELECTOR_KEYS = ("must", "must_not", "diversify", "tie_break", "ignore", "match")

# A group ("avgRating Drama: high 2"), a property ("avgRating Drama") or their first words ("livesIn");
# a range of values ("avgRating Drama: 4 to 5"); or several of these, joined by "&".
Selector = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Selectors = Annotated[tuple[Selector, ...], Field(max_length=50)]
UserIds = Annotated[tuple[str, ...], Field(max_length=10 * MAX_SEATS)]
Seats = Annotated[int, Field(ge=1, le=MAX_SEATS)]
# A number of seats, or a percentage of the panel's size, such as "50%".
SeatLimit = Annotated[int, Field(ge=0, le=MAX_SEATS)] | Annotated[str, Field(pattern=PERCENTAGE)]
Objective = Literal["coverage", "representative", "precision", "lottery"]
Cuts = Annotated[tuple[Annotated[float, Field(gt=0, le=1)], ...], Field(max_length=50)]
# One list for every property, or a list by property or its first words.
Edges = Cuts | dict[Selector, Cuts]
# Also the name of the panel's page.
PanelName = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]


class Quota(StrictModel):
    """Limits on the number of members who are in any of the groups that `group` names."""

    group: Selector
    min: SeatLimit = 0
    max: SeatLimit | None = None


class PanelRequest(StrictModel):
    """Everything that decides a panel, given a population."""

    size: Seats = 8
    objective: Objective = "coverage"
    seed: int = Field(default=0, ge=0, lt=2**63)  # of the lottery
    item: str | None = None  # coverage diversifies on its categories; the rest represent their reviewers
    must: Selectors = ()
    must_not: Selectors = ()
    diversify: Selectors = ()
    tie_break: Selectors = ()  # by default all the groups that are not diversified
    ignore: Selectors = ()  # "do not diversify": these groups have no weight
    quotas: tuple[Quota, ...] = Field(default=(), max_length=MAX_QUOTAS)
    match: Selectors = ()  # each of their groups gets its share of the population
    one_per: Selector | None = None  # a column of the users file, such as "household"
    seated: UserIds = ()
    declined: UserIds = ()


class NamedPanel(PanelRequest):
    """A panel that is selected for every date: `[panels.named.NAME]`."""

    description: str = ""
    profiles: str | None = None  # a JSON file to use instead of the derived profiles
    edges: Edges | None = None  # for that file

    @model_validator(mode="after")
    def _validate_edges(self) -> Self:
        if self.edges is not None and self.profiles is None:
            raise ValueError(
                "edges apply here to a profiles file; those of derived profiles go under [panels]"
            )
        return self

    @property
    def request(self) -> PanelRequest:
        return PanelRequest(**self.model_dump(include=set(PanelRequest.model_fields)))


class EvaluationSettings(StrictModel):
    """How panels are tested against real later reviews: `[panels.evaluation]`."""

    size: int = Field(default=8, ge=1, le=100)
    items: int = Field(default=100, ge=5, le=5_000)
    cutoff: date | Literal["auto", "personal"] = "auto"


DEFAULT_PANEL_NAME = "everyone"
DEFAULT_PANEL = NamedPanel(description="Eight people who cover as much of the whole crowd as possible.")


class PanelSettings(StrictModel):
    """The `[panels]` table."""

    edges: Edges | None = None
    named: dict[PanelName, NamedPanel] = {DEFAULT_PANEL_NAME: DEFAULT_PANEL}
    everyone: bool = True  # keep the default panel beside the named ones
    evaluation: EvaluationSettings | None = None  # when present, every report has the evaluation

    @property
    def all_named(self) -> dict[str, NamedPanel]:
        """The panels of each date. `named = {}` selects none."""
        if self.named and self.everyone:
            return {DEFAULT_PANEL_NAME: DEFAULT_PANEL} | self.named
        return self.named if "named" in self.model_fields_set else {}
