"""The stored evaluation of panels, and the evaluation of any item on request."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from pipeline.common.errors import NotFoundError
from pipeline.panels.evaluation.results import Evaluation, ItemEvaluation
from pipeline.panels.published import read_stored_evaluation
from pipeline.publications.cache import ReadTransaction
from pipeline.views.catalogue import CatalogueItem, find_catalogue_item
from pipeline.views.pagination import contains_words, paginate_rows
from pipeline.views.text_search import get_item_index
from pipeline.web.evaluation_jobs import EvaluationJob
from pipeline.web.panel_parameters import EvaluationParameters
from pipeline.web.parameters import DateParameters
from pipeline.web.responses import DatedResponse, TemplateContext, read_date, render_page

ITEMS_PER_PAGE = 15
router = APIRouter()


class EvaluationResponse(DatedResponse):
    of_this_date: bool
    evaluation: Evaluation


@router.get("/api/evaluation")
def get_evaluation(request: Request, parameters: Annotated[DateParameters, Query()]) -> EvaluationResponse:
    """Panels on real later reviews: the date's own test, else that of the last `crowdcred evaluate`."""
    if response := read_date(request, parameters, _find_evaluation):
        return response
    raise NotFoundError("There is no evaluation yet. `crowdcred evaluate` makes one.", code="no_evaluation")


@router.get("/evaluation", include_in_schema=False)
def show_evaluation(request: Request, parameters: Annotated[EvaluationParameters, Query()]) -> HTMLResponse:
    def build_context(transaction: ReadTransaction) -> TemplateContext:
        tables, stored = transaction.tables, _find_evaluation(transaction)
        trials = {trial.item_id: trial for trial in stored.evaluation.trials} if stored else {}
        matches = [x for x in trials.values() if contains_words(parameters.q, x.item_id, x.title)]
        item_id = parameters.item or (matches[0].item_id if matches else None)
        item, job, result = item_id and find_catalogue_item(tables, item_id), None, None
        if stored and item_id in trials:
            result = ItemEvaluation(stored.evaluation.cutoff, stored.evaluation.size, trials[item_id])
        elif item and item.n_reviewers:
            job = _get_job(transaction, item)
            result = job.result
        elif item_id and not item:
            raise NotFoundError(f"No item has the id {item_id!r}.", code="item_not_found", value=item_id)
        text = parameters.q.strip()
        other_items = [
            match
            for unreviewed in ((False, True) if text else ())
            for match in get_item_index(tables, unreviewed=unreviewed).find_best_names(text, ITEMS_PER_PAGE)
            if match.item_id not in trials
        ]
        return {
            "stored": stored,
            "stored_problem": transaction.publication.summary["panel_evaluation"]["problem"],
            "trials": paginate_rows(matches, parameters.page, ITEMS_PER_PAGE),
            "other_items": other_items[:ITEMS_PER_PAGE],
            "item": item,
            "job": job,
            "is_running": bool(job and not result and not job.error),
            "result": result,
        }

    return render_page(request, parameters, "evaluation", build_context)


def _get_job(transaction: ReadTransaction, item: CatalogueItem) -> EvaluationJob:
    """A job belongs to one version of the date, so a new publication or an erasure discards its result."""
    job = transaction.tables.get_or_load(
        ("evaluation", item.item_id), lambda: EvaluationJob(transaction.publication, item.item_id)
    )
    job.try_start()
    return job


def _find_evaluation(transaction: ReadTransaction) -> EvaluationResponse | None:
    of_date = read_stored_evaluation(transaction.publication.directory)
    if evaluation := of_date or read_stored_evaluation(transaction.workspace.reports):
        return EvaluationResponse(date=transaction.date, of_this_date=bool(of_date), evaluation=evaluation)
    return None
