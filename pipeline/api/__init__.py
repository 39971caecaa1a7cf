"""crowdcred from Python: data frames in and out, through the same reader and stages as the commands."""

import datetime as dt
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from pipeline.api.analysis import Analysis
from pipeline.api.inputs import (
    Sections,
    Table,
    create_workspace,
    parse_date,
    read_loads,
    read_rejects,
    warn_of_rejects,
)
from pipeline.api.results import EvaluationResult, PanelResult
from pipeline.config.schedule import get_utc_date
from pipeline.config.workspace import Workspace
from pipeline.publications.reader import get_publication
from pipeline.workflows.run import run_date, score_date

__all__ = [
    "Analysis",
    "EvaluationResult",
    "PanelResult",
    "Scores",
    "analyze",
    "open_analysis",
    "published_tables",
    "score",
]


@dataclass(frozen=True, repr=False)
class Scores:
    """The tables of `crowdcred score`, and the outcome of loading the inputs."""

    reviewers: pd.DataFrame
    expertise: pd.DataFrame
    groups: pd.DataFrame
    categories: pd.DataFrame
    loads: pd.DataFrame  # source, read, accepted, duplicate, rejected, unrated, superseded, deleted
    rejects: pd.DataFrame  # path, line (a frame's first row is 1), reason, raw

    def __repr__(self) -> str:
        return f"Scores({', '.join(f'{name}: {len(table):,} rows' for name, table in vars(self).items())})"


def score(
    reviews: Table,
    items: Table | None = None,
    *,
    scale: Sequence[float],
    reference: Table | None = None,
    reference_scale: Sequence[float] | None = None,
    hierarchy: Table | None = None,
    as_of: dt.date | str | None = None,
    settings: Sections | None = None,
) -> Scores:
    """Score the reviews made up to the end of `as_of` in UTC, by default today.

    Each table is a frame or a file, with the columns of that source. `settings` takes any section
    of crowdcred.toml, such as `{"reviews": {"columns": {"rating": "stars"}}}`.
    """
    date = parse_date(as_of) or get_utc_date()
    tables = {"reviews": reviews, "items": items, "reference": reference, "hierarchy": hierarchy}
    with tempfile.TemporaryDirectory(prefix="crowdcred-") as root:
        workspace = create_workspace(
            Path(root), tables, {"reviews": scale, "reference": reference_scale}, settings
        )
        paths = score_date(workspace, date, Path(root, "scores"))
        frames = {path.stem: pd.read_parquet(path) for path in paths}
        scores = Scores(**frames, loads=read_loads(workspace), rejects=read_rejects(workspace))
    warn_of_rejects(scores.rejects)
    return scores


def analyze(
    reviews: Table,
    items: Table | None = None,
    *,
    scale: Sequence[float],
    reference: Table | None = None,
    reference_scale: Sequence[float] | None = None,
    hierarchy: Table | None = None,
    users: Table | None = None,
    verdicts: Table | None = None,
    as_of: dt.date | str | None = None,
    settings: Sections | None = None,
) -> Analysis:
    """Run the whole pipeline, as `crowdcred run` does. The arguments are those of `score`, and two sources.

    The result keeps a temporary workspace until it is closed or garbage-collected.
    """
    date = parse_date(as_of) or get_utc_date()
    tables = {"reviews": reviews, "items": items, "reference": reference, "hierarchy": hierarchy}
    tables |= {"users": users, "verdicts": verdicts}
    with ExitStack() as resources:
        root = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="crowdcred-")))
        workspace = create_workspace(root, tables, {"reviews": scale, "reference": reference_scale}, settings)
        run_date(workspace, date)
        analysis = Analysis(get_publication(workspace, date), resources.pop_all())
    warn_of_rejects(analysis.rejects)
    return analysis


def open_analysis(workspace: Path | str = ".", as_of: dt.date | str | None = None) -> Analysis:
    """Open a date that `crowdcred run` published, by default the newest."""
    return Analysis(get_publication(Workspace.open(workspace), parse_date(as_of)), ExitStack())


def published_tables(
    workspace: Path | str = ".", as_of: dt.date | str | None = None
) -> dict[str, pd.DataFrame]:
    """Return every table of a date that `crowdcred run` published, by default the newest."""
    with open_analysis(workspace, as_of) as analysis:
        return analysis.tables
