"""The `account_risk` entry of summary.json."""

from typing import Literal

from pydantic import BaseModel, computed_field

type ModelStatus = Literal["no_verdicts", "too_few_verdicts", "not_better", "used"]

MIN_VERDICTS_PER_CLASS = 15


class ModelEvaluation(BaseModel, frozen=True):
    """Cross-validated on the accounts with a verdict. The baseline is the risk without verdicts."""

    is_used: bool
    auc: float
    average_precision: float
    baseline_auc: float
    baseline_average_precision: float
    precision: float | None  # among the accounts that the model makes suspects; None if there are none
    recall: float


class RiskSummary(BaseModel, frozen=True):
    n_suspects: int
    n_fraud_verdicts: int  # accounts, including those with a verdict on one review
    n_genuine_verdicts: int
    model: ModelEvaluation | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def model_status(self) -> ModelStatus:
        if self.model:
            return "used" if self.model.is_used else "not_better"
        return "too_few_verdicts" if self.n_fraud_verdicts + self.n_genuine_verdicts else "no_verdicts"
