"""Evaluates single items in the background, one at a time."""

import threading
from dataclasses import dataclass

from pipeline.common.errors import CrowdcredError
from pipeline.common.logging import log
from pipeline.panels.evaluation.results import ItemEvaluation
from pipeline.publications.reader import Publication
from pipeline.workflows.evaluation import evaluate_published_item

# An evaluation refits the rating model, so concurrent ones would multiply the server's memory.
_worker_lock = threading.Lock()


@dataclass
class EvaluationJob:
    publication: Publication
    item_id: str
    is_started: bool = False
    progress: float = 0.0
    step: str = "Waiting for another evaluation to finish"
    result: ItemEvaluation | None = None
    error: str | None = None

    def try_start(self) -> None:
        """Start the job, unless it has started or another is running. Nothing is queued."""
        if not _worker_lock.acquire(blocking=False):
            return
        if self.is_started:
            _worker_lock.release()
            return
        self.is_started, self.step = True, "Starting"
        threading.Thread(target=self._run_evaluation, daemon=False).start()

    def _run_evaluation(self) -> None:
        try:
            self.result = evaluate_published_item(self.publication, self.item_id, self._record_progress)
        except CrowdcredError as error:
            self.error = str(error)
        except Exception:
            log.exception("The evaluation of %r failed.", self.item_id)
            self.error = "The evaluation failed. The server's log has the cause."
        finally:
            _worker_lock.release()

    def _record_progress(self, progress: float, step: str) -> None:
        self.progress, self.step = progress, step
