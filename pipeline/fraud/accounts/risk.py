"""From measurements and evidence to a risk, and from the risk to its effects."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from pipeline.fraud.accounts.signals import Measurements
from pipeline.fraud.accounts.texts import TextDuplicates

SUSPECT_RISK = 0.5
NEGLIGIBLE_RISK = 0.1  # a lower risk has no effect on any score
MIN_INDEPENDENCE = 0.02

# With these, behaviour alone stays below NEGLIGIBLE_RISK on a site without widespread coordination.
MIN_PREVALENCE, MAX_PREVALENCE = 0.002, 0.5
MAX_BEHAVIOUR_LOG_ODDS = 4.0
COORDINATED_LEVEL = 0.3
INNOCENT_COORDINATED_SHARE = 0.03  # couples, and fans of one series
ASSOCIATION_RANGE, ASSOCIATION_LOG_ODDS = (0.02, 0.06), 2.0

# The minimum risk that each kind of direct evidence implies.
NEAR_DUPLICATE_RISK, NEAR_DUPLICATE_RANGE, MIN_DUPLICATE_RATINGS = 0.6, (0.6, 0.85), 6
COPIER_RISK = 0.9
COPIED_TEXT_RISK, INCONCLUSIVE_TEXT_RISK = 0.8, 0.08
BURST_RISK, GROUP_RISK = 0.6, 0.8
# Established accounts react to the same events. Membership counts in full once any of these is reached.
INCIDENT_SHARE_RANGE, INCIDENT_SCORE_RANGE, INCIDENT_SIZE_RANGE = (0.1, 0.2), (-1.0, 0.0), (10, 20)
BYSTANDER_FACTOR = 1e-3
FRAUD_REVIEW_RISK = 0.6
MIN_CLEARING_REVIEWS = 3


@dataclass(frozen=True)
class IncidentMembers:
    """Per account in an incident, with its largest incident."""

    user_keys: np.ndarray
    kinds: np.ndarray
    account_count: np.ndarray
    item_count: np.ndarray
    review_count: np.ndarray  # in all of its incidents


@dataclass(frozen=True)
class Verdicts:
    """Per account with a verdict on itself or on one of its reviews, sorted by key."""

    user_keys: np.ndarray
    is_fraud: np.ndarray  # the account's verdict; without one, whether any review is fraud
    is_on_account: np.ndarray
    fraud_review_count: np.ndarray
    genuine_review_count: np.ndarray


@dataclass(frozen=True)
class Evidence:
    """What is known about accounts besides their measurements."""

    copying: np.ndarray  # by account index
    texts: TextDuplicates
    incidents: IncidentMembers
    verdicts: Verdicts


def estimate_log_odds(measurements: Measurements) -> np.ndarray:
    """Estimate each account's log-odds of fraud without verdicts or direct evidence."""
    similarity = measurements.similarity
    coordinated_share = np.mean(similarity.coordination > COORDINATED_LEVEL)
    prevalence = np.clip(coordinated_share - INNOCENT_COORDINATED_SHARE, MIN_PREVALENCE, MAX_PREVALENCE)
    behaviour = MAX_BEHAVIOUR_LOG_ODDS * np.tanh(measurements.behaviour_score / 2)
    return (
        float(logit(prevalence))
        + behaviour
        + ASSOCIATION_LOG_ODDS * _rescale_values(similarity.association, ASSOCIATION_RANGE)
    )


def measure_duplication(measurements: Measurements) -> np.ndarray:
    """Return from 0 to 1 how nearly each account duplicates another."""
    similarity = measurements.similarity
    is_long_enough = similarity.shared_count >= MIN_DUPLICATE_RATINGS
    return _rescale_values(similarity.coordination * is_long_enough, NEAR_DUPLICATE_RANGE)


def compute_minimum_risks(measurements: Measurements, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
    """Return the minimum risk from evidence about the account itself, and that from its incidents."""
    texts, incidents = evidence.texts, evidence.incidents
    account = np.maximum(
        NEAR_DUPLICATE_RISK * measure_duplication(measurements), COPIER_RISK * evidence.copying
    )
    text_risks = np.where(texts.is_conclusive, COPIED_TEXT_RISK, INCONCLUSIVE_TEXT_RISK)
    np.maximum.at(account, measurements.find_indices(texts.user_keys), text_risks)
    incident = np.zeros_like(account)
    incident[measurements.find_indices(incidents.user_keys)] = _compute_member_risks(measurements, incidents)
    # Behaviour orders the accounts that have the same evidence.
    tie_break = 1 + np.tanh(measurements.behaviour_score / 2) / 10
    return account * tie_break, incident * tie_break


def _compute_member_risks(measurements: Measurements, incidents: IncidentMembers) -> np.ndarray:
    indices = measurements.find_indices(incidents.user_keys)
    shares = incidents.review_count / measurements.activity.review_count[indices]
    involvement = np.maximum.reduce(
        [
            _rescale_values(shares, INCIDENT_SHARE_RANGE),
            _rescale_values(measurements.behaviour_score[indices], INCIDENT_SCORE_RANGE),
            _rescale_values(incidents.account_count, INCIDENT_SIZE_RANGE) * (incidents.kinds != "ring"),
        ]
    )
    return np.where(incidents.kinds == "burst", BURST_RISK, GROUP_RISK) * BYSTANDER_FACTOR ** (
        1 - involvement
    )


def apply_verdicts(
    measurements: Measurements, verdicts: Verdicts, account_risk: np.ndarray, incident_risk: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the published risk, and the part of it that discounts all of an account's reviews.

    An incident, or a verdict on a review, discounts only the reviews concerned.
    """
    indices = measurements.find_indices(verdicts.user_keys)
    account_risk = account_risk.copy()
    # A dismissed incident becomes `genuine` verdicts on its reviews, which also explain the similarity.
    required_count = np.minimum(measurements.activity.review_count[indices], MIN_CLEARING_REVIEWS)
    is_cleared = ~verdicts.is_fraud & (verdicts.genuine_review_count >= required_count)
    account_risk[indices[is_cleared]] *= NEGLIGIBLE_RISK
    risk = np.maximum(account_risk, incident_risk)
    np.maximum.at(risk, indices[verdicts.fraud_review_count > 0], FRAUD_REVIEW_RISK)
    for values in (risk, account_risk):
        values[indices[verdicts.is_on_account]] = verdicts.is_fraud[verdicts.is_on_account]
    return risk, account_risk


def compute_independence(risk: np.ndarray) -> np.ndarray:
    """The weight of an account's ratings: 1 up to NEGLIGIBLE_RISK, then falling with the risk."""
    independence, rows = np.ones(len(risk)), np.flatnonzero(risk > NEGLIGIBLE_RISK)
    independence[rows] = np.interp(risk[rows], (NEGLIGIBLE_RISK, 1), (1, MIN_INDEPENDENCE))
    return independence


def _rescale_values(values: np.ndarray, bounds: tuple[float, float]) -> np.ndarray:
    """Map `bounds` to 0 and 1, and clip. `np.interp` would make two copies in double precision."""
    shares = (values - bounds[0]) / (bounds[1] - bounds[0])
    return shares.clip(0, 1, out=shares)
