"""Reads the named panels and the evaluation of a published date."""

from pathlib import Path

from pipeline.panels.evaluation.results import Evaluation
from pipeline.panels.models import Panel
from pipeline.panels.serialization import EVALUATION, PANEL


def read_stored_panel(date_directory: Path, name: str) -> Panel:
    return PANEL.validate_json((date_directory / "panels" / f"{name}.json").read_bytes())


def read_stored_evaluation(date_directory: Path) -> Evaluation | None:
    path = date_directory / "evaluation" / "evaluation.json"
    return EVALUATION.validate_json(path.read_bytes()) if path.exists() else None
