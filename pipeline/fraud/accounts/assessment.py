"""Assesses every account: measures, learns from verdicts where that helps, and gives the reasons."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pipeline.fraud.accounts.batches import AccountSource
from pipeline.fraud.accounts.copying import measure_copying
from pipeline.fraud.accounts.reasons import ReasonTable, list_reasons
from pipeline.fraud.accounts.risk import (
    SUSPECT_RISK,
    Evidence,
    IncidentMembers,
    Verdicts,
    apply_verdicts,
    compute_independence,
    compute_minimum_risks,
    estimate_log_odds,
)
from pipeline.fraud.accounts.signals import Measurements
from pipeline.fraud.accounts.summary import MIN_VERDICTS_PER_CLASS, ModelEvaluation, RiskSummary
from pipeline.fraud.accounts.texts import TextDuplicates

RISK_DECIMALS = 8  # the order of summation, which differs between engines, affects the last digits


@dataclass(frozen=True)
class Assessment:
    """The arrays are by account index."""

    risk: np.ndarray
    is_suspect: np.ndarray
    independence: np.ndarray
    reasons: ReasonTable
    summary: RiskSummary


def assess_risk(
    source: AccountSource,
    measurements: Measurements,
    texts: TextDuplicates,
    incidents: IncidentMembers,
    verdicts: Verdicts,
) -> Assessment:
    copying = measure_copying(measurements.comparison, source.rating_step)
    evidence = Evidence(copying, texts, incidents, verdicts)
    account_minimum, incident_risk = compute_minimum_risks(measurements, evidence)
    estimate = baseline = expit(estimate_log_odds(measurements))

    fraud_count = int(verdicts.is_fraud.sum())
    genuine_count = len(verdicts.is_fraud) - fraud_count
    evaluation: ModelEvaluation | None = None
    if min(fraud_count, genuine_count) >= MIN_VERDICTS_PER_CLASS:
        from pipeline.fraud.accounts.learning import learn_from_verdicts  # scikit-learn is slow to import

        minimum = np.maximum(account_minimum, incident_risk)
        estimate, evaluation = learn_from_verdicts(source, measurements, verdicts, baseline, minimum)

    risk, account_risk = apply_verdicts(
        measurements, verdicts, np.maximum(estimate, account_minimum), incident_risk
    )
    risk, independence = risk.astype(float), compute_independence(account_risk)
    for values in (risk, independence):
        values.round(RISK_DECIMALS, out=values)
    is_suspect = risk >= SUSPECT_RISK
    members = measurements.find_indices(incidents.user_keys)
    is_suspect[members] = risk[members] > 0  # a `genuine` verdict sets the risk to 0
    summary = RiskSummary(
        n_suspects=int(np.count_nonzero(is_suspect)),
        n_fraud_verdicts=fraud_count,
        n_genuine_verdicts=genuine_count,
        model=evaluation,
    )
    model_risk = estimate if summary.model_status == "used" else None
    reasons = list_reasons(measurements, evidence, risk, model_risk)
    return Assessment(risk, is_suspect, independence, reasons, summary)
