"""Lets the report use the views on a date that is not yet published."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.engine.local import LocalEngine
from pipeline.publications.reader import Publication
from pipeline.stages.context import StageContext
from pipeline.views.source import ViewSource


@contextmanager
def open_staged_source(context: StageContext) -> Iterator[ViewSource]:
    """The views' SQL is written for DuckDB, whichever engine computed the tables."""
    summary = {"calibration": context.read_metadata("calibration")}
    with LocalEngine(context.engine.directory, context.settings.engine) as tables:
        yield ViewSource(tables, Publication(context.workspace, context.date), staged_summary=summary)
