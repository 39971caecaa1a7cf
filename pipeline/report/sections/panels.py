"""Writes a page for each named panel and for the evaluation, and builds the section that links to them."""

import datetime as dt
from dataclasses import dataclass
from pathlib import Path

from pipeline.panels.evaluation.results import Evaluation
from pipeline.panels.models import Panel
from pipeline.panels.published import read_stored_evaluation, read_stored_panel
from pipeline.report.rendering import render_template
from pipeline.stages.context import StageContext


@dataclass(frozen=True)
class PanelsSection:
    named: dict[str, Panel | None]  # None if the panel was infeasible
    evaluation: Evaluation | None


def build_context(context: StageContext) -> PanelsSection:
    panels = {
        name: None if outcome["problem"] else read_stored_panel(context.directory, name)
        for name, outcome in context.read_metadata("panels").items()
    }
    for name, panel in panels.items():
        if panel:
            request = context.settings.panels.all_named[name]
            page = render_template(
                "panels/panel.html", name=name, request=request, panel=panel, date=context.date
            )
            (context.directory / "panels" / f"{name}.html").write_text(page, encoding="utf-8")
    if evaluation := read_stored_evaluation(context.directory):
        write_evaluation_page(evaluation, context.date, context.directory / "evaluation")
    return PanelsSection(panels, evaluation)


def write_evaluation_page(evaluation: Evaluation, date: dt.date, directory: Path) -> Path:
    """The page links to the index.html in the parent of `directory`."""
    path = directory / "index.html"
    path.write_text(render_template("panels/evaluation.html", evaluation=evaluation, date=date), "utf-8")
    return path
