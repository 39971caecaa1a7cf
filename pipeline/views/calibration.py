"""Why an item's calibrated score differs from its mean, and how a reviewer's ratings are corrected."""

from collections.abc import Sequence

from pipeline.common.formatting import format_number
from pipeline.engine.base import Engine
from pipeline.views.base import View
from pipeline.views.pagination import QueryRow

# Each step from the mean to the score, with its reason when it lowers the score and when it raises it.
STEP_REASONS = {
    "brigades": (
        "high ratings in incidents or by suspect accounts count less",
        "low ratings in incidents or by suspect accounts count less",
    ),
    "reliability": ("the steadier reviewers rated it lower", "the steadier reviewers rated it higher"),
    "bias": ("generous reviewers", "harsh reviewers"),
    "few_reviews": ("limited evidence: pulled from {corrected} towards similar items' {prior}",) * 2,
    "scale": ("how widely its reviewers use the scale",) * 2,
}
MIN_CHANGE, NO_EFFECT = 1e-9, "no effect"
SIGNIFICANT_BIAS_ERRORS = 2


class ScorePart(View):
    part: str
    change: float
    reason: str


class Brigade(View):
    side: int
    edge: float
    history: int
    accounts: int
    counted: float


class ScoreBreakdown(View):
    score: float
    score_low: float
    score_high: float
    prior_score: float
    parts: list[ScorePart]  # their changes add up to score − mean


class ItemCalibration(ScoreBreakdown):
    brigades: list[Brigade]


class ReviewerCalibration(View):
    bias: float
    bias_error: float
    scale: float
    noise: float
    trust: float
    expected_rss: float | None

    @property
    def bias_margin(self) -> float:
        return SIGNIFICANT_BIAS_ERRORS * self.bias_error

    @property
    def bias_label(self) -> str:
        if abs(self.bias) < self.bias_margin:
            return "not clearly harsh or generous"
        return "generous" if self.bias > 0 else "harsh"


def get_item_calibration(tables: Engine, item_key: int) -> ItemCalibration:
    brigades = tables.fetch_rows("calibration/item_brigades", item_key=item_key, most=2)
    breakdown = get_score_breakdowns(tables, [item_key])[item_key]
    return ItemCalibration(**dict(breakdown), brigades=[Brigade(**row) for row in brigades])


def get_reviewer_calibration(tables: Engine, user_key: int) -> ReviewerCalibration:
    return ReviewerCalibration(**tables.fetch_rows("calibration/reviewer", user_key=user_key)[0])


def get_score_breakdowns(tables: Engine, item_keys: Sequence[int]) -> dict[int, ScoreBreakdown]:
    if not item_keys:
        return {}
    # The bounds tell the query planner that few reviews are selected.
    rows = tables.fetch_rows(
        "calibration/score_parts", item_keys=list(item_keys), min_key=min(item_keys), max_key=max(item_keys)
    )
    return {row["item_key"]: ScoreBreakdown(**row, parts=_build_parts(row)) for row in rows}


def _build_parts(row: QueryRow) -> list[ScorePart]:
    """The pull starts from the mean after the earlier steps, which may lie on the other side of the prior."""
    values = {
        "corrected": format_number(row["score"] - row["scale"] - row["few_reviews"], 2),
        "prior": format_number(row["prior_score"], 2),
    }
    return [
        ScorePart(
            part=step,
            change=row[step],
            reason=reasons[row[step] > 0].format(**values) if abs(row[step]) > MIN_CHANGE else NO_EFFECT,
        )
        for step, reasons in STEP_REASONS.items()
    ]
