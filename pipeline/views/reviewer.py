"""A reviewer's assessment and scores, and the category shares behind them."""

from pydantic import Field

from pipeline.common.errors import NotFoundError
from pipeline.engine.base import Engine
from pipeline.moderation.models import Subject
from pipeline.views.assessment import Assessment, assess_reviewer
from pipeline.views.base import View
from pipeline.views.calibration import ReviewerCalibration, get_reviewer_calibration
from pipeline.views.source import ViewSource


class ReviewerScores(View):
    user_id: str
    n_reviews: int
    diversity: float | None
    credibility: float | None
    score_entropy: float | None
    rss: float | None
    n_referenced: int


class ReviewerCategory(View):
    category: str
    n_reviews: int
    share: float
    prior: float
    expertise: float


class Reviewer(ReviewerScores):
    user_key: int = Field(exclude=True)

    @property
    def subject(self) -> Subject:
        return Subject.for_reviewer(self.user_id)


class ReviewerView(Reviewer):
    assessment: Assessment
    rank: int
    n_reviewers: int
    categories: list[ReviewerCategory]
    calibration: ReviewerCalibration


def explain_reviewer(source: ViewSource, user_id: str) -> ReviewerView:
    tables = source.tables
    reviewer = find_reviewer(tables, user_id)
    [rank] = tables.fetch_rows("views/credibility_rank", credibility=reviewer.credibility or 0.0)
    categories = tables.fetch_rows("views/reviewer_categories", user_key=reviewer.user_key)
    calibration = get_reviewer_calibration(tables, reviewer.user_key)
    return ReviewerView(
        **dict(reviewer),
        **rank,
        assessment=assess_reviewer(source, reviewer.user_key, user_id, calibration),
        categories=[ReviewerCategory(**row) for row in categories],
        calibration=calibration,
    )


def find_reviewer(tables: Engine, user_id: str) -> Reviewer:
    if rows := tables.fetch_rows("views/reviewer", user_id=user_id):
        return Reviewer(**rows[0])
    raise NotFoundError(
        f"No reviewer {user_id!r} has a review by this date. Ids are text: 007 is not 7.",
        code="reviewer_not_found",
        value=user_id,
    )
