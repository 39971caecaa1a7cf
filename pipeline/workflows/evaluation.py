"""Runs the holdout evaluation of panels on a published date."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.config.panels import EvaluationSettings
from pipeline.panels.evaluation.evaluate import run_evaluation, run_item_evaluation
from pipeline.panels.evaluation.history import ProgressCallback
from pipeline.panels.evaluation.results import Evaluation, ItemEvaluation
from pipeline.panels.serialization import write_evaluation
from pipeline.publications.reader import Publication
from pipeline.report.sections.panels import write_evaluation_page
from pipeline.sinks.filesystem import validate_evaluation_ownership
from pipeline.stages.context import StageContext
from pipeline.workflows.run import acquire_run_lock, translate_errors


def evaluate_publication(publication: Publication, settings: EvaluationSettings) -> tuple[Evaluation, Path]:
    """Write the evaluation to reports/evaluation/, and return it with the path of its page."""
    workspace = publication.workspace
    validate_evaluation_ownership(workspace)
    directory = workspace.reports / "evaluation"
    with acquire_run_lock(workspace) as scratch_directory, publication.open() as engine:
        scratch = StageContext(workspace, publication.date, scratch_directory)
        evaluation = run_evaluation(scratch, engine, settings)
        write_evaluation(evaluation, directory)
        return evaluation, write_evaluation_page(evaluation, publication.date, directory)


def compute_evaluation(publication: Publication, settings: EvaluationSettings) -> Evaluation:
    """Like `evaluate_publication`, but store nothing."""
    with _open_temporary_context(publication) as scratch, publication.open() as engine:
        return run_evaluation(scratch, engine, settings)


def evaluate_published_item(
    publication: Publication, item_id: str, report_progress: ProgressCallback
) -> ItemEvaluation:
    """Evaluate one reviewed item, and store nothing."""
    settings = publication.workspace.settings.panels.evaluation or EvaluationSettings()
    with _open_temporary_context(publication) as scratch, publication.open() as engine:
        return run_item_evaluation(scratch, engine, settings, item_id, report_progress)


@contextmanager
def _open_temporary_context(publication: Publication) -> Iterator[StageContext]:
    """It runs on this machine and outside the workspace, so it needs no run lock."""
    workspace = publication.workspace.override_engine(name="duckdb")
    with translate_errors(), tempfile.TemporaryDirectory(prefix="crowdcred-") as root:
        yield StageContext(workspace, publication.date, Path(root, "history"))
