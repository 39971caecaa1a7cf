"""Worker processes that each prepare one date of a backfill, because a single date leaves cores idle."""

import multiprocessing
import os
import shutil
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import replace
from typing import Self

import duckdb

from pipeline.common.errors import EmptySnapshotError, InsufficientMemoryError, RunError
from pipeline.common.logging import log
from pipeline.config.workspace import Workspace
from pipeline.engine.catalog import count_available_cores
from pipeline.engine.memory import limit_to_available_memory
from pipeline.stages.context import StageContext
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows.graph import PREPARATION
from pipeline.workflows.run import run_stages

# Starting a worker takes about as long as preparing a date.
MIN_DATES_PER_WORKER = 3
BATCH_DATES_PER_WORKER = 5
BYTES_PER_WORKER, BYTES_PER_REVIEW = 10**9, 100


class BackfillWorkerPool:
    """Has as many workers as the cores and `engine.memory` allow. A pool of one is this process."""

    def __init__(self, workspace: Workspace, date_count: int) -> None:
        with duckdb.connect() as connection:
            engine = limit_to_available_memory(workspace.settings.engine, connection)
            core_count = engine.threads or count_available_cores(connection)
        review_count = sum(load.accepted for load in read_manifest_cache(workspace.warehouse).loads)
        max_process_count = engine.memory // (BYTES_PER_WORKER + BYTES_PER_REVIEW * review_count)
        worker_count = min(core_count, max_process_count - 1, date_count // MIN_DATES_PER_WORKER)

        self._executor, self.dates_per_batch = None, 1
        if worker_count > 1 and engine.name == "duckdb":
            self._worker_workspace = workspace.override_engine(
                threads=core_count // worker_count, memory=engine.memory // (worker_count + 1)
            )
            spawn_context = multiprocessing.get_context("spawn")
            self._executor = ProcessPoolExecutor(worker_count, spawn_context, _exit_with_parent)
            self.dates_per_batch = worker_count * BATCH_DATES_PER_WORKER

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._executor:
            self._executor.shutdown(cancel_futures=True)

    def prepare_dates(self, contexts: Sequence[StageContext]) -> Iterator[bool]:
        """Yield the result of `prepare_date` for each context, in order."""
        pending_contexts = deque(contexts)
        if self._executor:
            worker_contexts = [replace(context, workspace=self._worker_workspace) for context in contexts]
            try:
                for has_reviews in self._executor.map(prepare_date, worker_contexts):
                    pending_contexts.popleft()
                    yield has_reviews
            except InsufficientMemoryError:  # for a worker's share; all of `engine.memory` may suffice
                self._executor.shutdown(cancel_futures=True)
                self._executor = None
            except BrokenExecutor:
                raise RunError(
                    "A worker process of the backfill was killed. Run the backfill again to resume it.",
                    code="worker_killed",
                ) from None
        yield from map(prepare_date, pending_contexts)


def prepare_date(context: StageContext) -> bool:
    """Run the stages that read no other date. Return False if the date has no reviews."""
    shutil.rmtree(context.directory, ignore_errors=True)
    try:
        run_stages(context, PREPARATION)
    except EmptySnapshotError:
        log.info("%s is before the first review.", context.date)
        return False
    return True


def _exit_with_parent() -> None:
    """The workers of a killed backfill must not go on writing to the staging directory."""

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=wait_for_parent, daemon=True).start()
