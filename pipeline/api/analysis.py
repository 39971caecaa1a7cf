"""One published date, as data frames and methods."""

import datetime as dt
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd
import pyarrow.parquet as pq

from pipeline.api.inputs import read_loads, read_rejects
from pipeline.api.results import (
    EvaluationResult,
    GroupExplanation,
    ItemExplanation,
    PanelResult,
    ReviewerExplanation,
)
from pipeline.common.errors import NotFoundError, RunError, UsageError
from pipeline.config.panels import NamedPanel, Objective, Quota
from pipeline.panels import answers, requests
from pipeline.panels.choose import choose_panel
from pipeline.panels.estimation import RatingEstimate
from pipeline.panels.population import Population
from pipeline.panels.profiles.derived import load_population, read_quality_prior
from pipeline.panels.profiles.file import read_profiles
from pipeline.publications.paths import PUBLISHED_TABLES
from pipeline.publications.reader import Publication
from pipeline.publications.versions import PublicationVersion
from pipeline.report.rendering import render_template
from pipeline.report.sections.findings import Conclusion, draw_conclusions
from pipeline.views import group, item, reviewer
from pipeline.views.source import ViewSource
from pipeline.workflows.evaluation import compute_evaluation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

type Names = str | Sequence[str]  # one name, or several


class Analysis:
    """Every published table is an attribute, which is read on first use."""

    reviewers: pd.DataFrame
    expertise: pd.DataFrame
    groups: pd.DataFrame
    categories: pd.DataFrame
    calibrated_items: pd.DataFrame
    calibrated_reviewers: pd.DataFrame
    reviewer_risk: pd.DataFrame
    incidents: pd.DataFrame
    incident_accounts: pd.DataFrame
    panel_groups: pd.DataFrame

    def __init__(self, publication: Publication, resources: ExitStack) -> None:
        """`resources` are released by `close`, or when this object is garbage-collected."""
        self._version, self._resources = PublicationVersion.from_publication(publication), resources
        self._finalizer = weakref.finalize(self, resources.close)
        self.date: dt.date = publication.date
        self.summary: Mapping[str, Any] = publication.summary  # summary.json
        self.table_names = sorted(
            path.stem for path in publication.directory.glob(f"{PUBLISHED_TABLES}/*.parquet")
        )
        self.figure_names = sorted(path.stem for path in publication.directory.glob("figures/*.csv"))

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name not in vars(self).get("table_names", ()):
            raise AttributeError(f"The analysis has no table or attribute {name!r}.", name=name, obj=self)
        return vars(self).setdefault(name, pd.read_parquet(self._publication.get_table_path(name)))

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self.table_names})

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in self.table_names}

    @property
    def findings(self) -> pd.DataFrame:
        """A row per rank correlation, with its 95% interval and verdict."""
        return pd.DataFrame(self.summary["findings"].values())

    @property
    def conclusions(self) -> list[Conclusion]:
        """The report's answers to the two hypotheses."""
        return draw_conclusions(self.summary)

    @property
    def scoreboard(self) -> pd.DataFrame:
        """The calibrated score beside simpler methods: a row per test, group size and method."""
        return pd.DataFrame(self.summary["scoreboard"]["rows"])

    @cached_property
    def loads(self) -> pd.DataFrame:
        return read_loads(self._publication.workspace)

    @cached_property
    def rejects(self) -> pd.DataFrame:
        return read_rejects(self._publication.workspace)

    def explain_reviewer(self, user_id: str | int) -> ReviewerExplanation:
        return ReviewerExplanation.from_view(reviewer.explain_reviewer(self._source, str(user_id)))

    def explain_item(self, item_id: str | int) -> ItemExplanation:
        return ItemExplanation.from_view(item.explain_item(self._source, str(item_id)))

    def explain_group(self, user_ids: Sequence[str | int]) -> GroupExplanation:
        return GroupExplanation.from_view(group.explain_group(self._source.tables, _list_names(user_ids)))

    def select_panel(
        self,
        size: int | None = None,
        *,
        objective: Objective | None = None,
        seed: int | None = None,
        item: str | int | None = None,
        must: Names = (),
        must_not: Names = (),
        diversify: Names = (),
        tie_break: Names = (),
        ignore: Names = (),
        quotas: Sequence[Quota | Mapping[str, str | int]] = (),
        match: Names = (),
        one_per: str | None = None,
        seated: Names = (),
        declined: Names = (),
        name: str | None = None,
        exact_seconds: float | None = None,
    ) -> PanelResult:
        """Select a panel, as `crowdcred panel` does. A quota is `{"group": "gender F", "min": "50%"}`."""
        lists = {"must": must, "must_not": must_not, "diversify": diversify, "tie_break": tie_break}
        lists |= {"ignore": ignore, "match": match, "seated": seated, "declined": declined}
        options = {"size": size, "objective": objective, "seed": seed, "quotas": quotas, "one_per": one_per}
        named = self._merge_request(name, item, lists, options)
        workspace = self._publication.workspace
        if named.profiles:
            population = read_profiles(
                workspace.root / named.profiles, named.edges, workspace.read_erased_ids()
            )
        else:
            population = self._population
        return PanelResult.from_panel(choose_panel(population, named.request, exact_seconds))

    def estimate_rating(
        self,
        ratings: Mapping[str, float] | pd.Series,
        *,
        item: str | int | None = None,
        must: Names = (),
        must_not: Names = (),
    ) -> RatingEstimate:
        """Estimate the crowd's rating from members' `ratings`, by user id, as `crowdcred estimate` does."""
        request = self._merge_request(None, item, {"must": must, "must_not": must_not}, {})
        given = {str(user_id): float(rating) for user_id, rating in ratings.items() if pd.notna(rating)}
        return answers.estimate_rating(
            self._population, read_quality_prior(self._source.tables), request, given
        )

    def evaluate_panels(
        self, size: int | None = None, items: int | None = None, cutoff: dt.date | str | None = None
    ) -> EvaluationResult:
        """Test panels on later reviews, as `crowdcred evaluate` does, without writing to the workspace."""
        options = {"size": size, "items": items, "cutoff": cutoff}
        settings = requests.merge_evaluation_settings(self._publication.workspace.settings.panels, options)
        return EvaluationResult(**vars(compute_evaluation(self._publication, settings)))

    def plot(self, stem: str) -> Figure:
        """Draw one of `figure_names`. A notebook displays the result without pyplot."""
        from pipeline.report.figures.redraw import redraw_figure

        if stem not in self.figure_names:
            raise NotFoundError(
                f"There is no figure {stem!r}. This data has: {', '.join(self.figure_names) or 'none'}. "
                "The figures of accuracy need `reference`.",
                code="figure_not_found",
                value=stem,
            )
        return redraw_figure(self._publication.directory / "figures", stem)

    def close(self) -> None:
        """Close the engine, and delete the temporary workspace of `analyze`. Frames stay valid."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        review_count = self.summary["counts"]["reviews"]
        return f"Analysis({self.date}: {review_count:,} reviews; {', '.join(self.table_names)})"

    def _repr_html_(self) -> str:
        paths = {name: self._publication.get_table_path(name) for name in self.table_names}
        tables = {name: pq.read_metadata(path) for name, path in paths.items()}
        return render_template("notebook/analysis.html", analysis=self, tables=tables)

    @property
    def _publication(self) -> Publication:
        """Tables of two versions of a date must not be mixed."""
        if not self._finalizer.alive:
            raise UsageError("The analysis is closed. Create it again.", code="analysis_closed")
        if not self._version.is_current:
            raise RunError(f"{self.date} was republished or removed. Open it again.", code="stale_read")
        return self._version.publication

    @property
    def _source(self) -> ViewSource:
        publication = self._publication
        if "_engine" not in vars(self):
            self._engine = self._resources.enter_context(publication.open())
        return ViewSource(self._engine, publication)

    @cached_property
    def _population(self) -> Population:
        return load_population(self._source.tables)

    def _merge_request(
        self,
        name: str | None,
        item_id: str | int | None,
        lists: Mapping[str, Names],
        options: Mapping[str, object],
    ) -> NamedPanel:
        named = requests.get_named_panel(self._publication.workspace.settings.panels, name) if name else None
        overrides = {key: _list_names(names) for key, names in lists.items()}
        item_option = {"item": None if item_id is None else str(item_id)}
        return requests.merge_request(named, None, {**overrides, **options, **item_option})


def _list_names(names: str | Sequence[str | int]) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names))
