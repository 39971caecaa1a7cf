"""Learns a site's fraud from its verdicts, and tests by cross-validation whether that helps."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.preprocessing import StandardScaler

from pipeline.fraud.accounts.batches import AccountBatch, AccountSource
from pipeline.fraud.accounts.features import (
    Cohorts,
    VerdictTotals,
    compute_review_features,
    count_cohorts,
    fingerprint_accounts,
    get_account_features,
)
from pipeline.fraud.accounts.risk import SUSPECT_RISK, Verdicts
from pipeline.fraud.accounts.signals import Measurements
from pipeline.fraud.accounts.summary import ModelEvaluation

FOLD_COUNT = 10
PENALTY = 10.0
MAX_Z_SCORE = 4.0
BEHAVIOUR_SCALE = 10.0  # scaling a feature up exempts it from the penalty
# The prior: a sample of all accounts, with soft labels from the behaviour score alone. It
# keeps the model close to the baseline when verdicts are few, or cover only the top of the ranking.
PRIOR_ACCOUNTS, PRIOR_WEIGHT, PRIOR_SLOPE = 500, 100.0, 1.5
# Above chance, so that arbitrary verdicts train no model. A cross-validated AUC varies about 1.6 times as
# much as that of a fixed score, so this is about 2.5 of its own standard errors.
MIN_AUC_Z_SCORE = 4.0
MAX_ACCOUNTS_PER_FRAUD_VERDICT = 5
MAX_TRAINING_ACCOUNTS = 50_000


@dataclass(frozen=True)
class VerdictModel:
    totals: VerdictTotals
    scaler: StandardScaler
    classifier: LogisticRegression

    def predict_log_odds(self, features: np.ndarray, behaviour_score: np.ndarray) -> np.ndarray:
        return self.classifier.decision_function(_build_design(self.scaler, features, behaviour_score))


@dataclass(frozen=True)
class Trainer:
    measurements: Measurements
    cohorts: Cohorts
    prior_accounts: AccountBatch

    def fit_model(self, accounts: AccountBatch, is_fraud: np.ndarray) -> VerdictModel:
        totals = VerdictTotals.from_accounts(accounts, is_fraud - is_fraud.mean(), self.cohorts)
        features, scores = self.join_features(_compute_features(accounts, self.cohorts, totals))
        prior_features, prior_scores = self.join_features(
            _compute_features(self.prior_accounts, self.cohorts, totals)
        )
        intercept = _solve_shift(PRIOR_SLOPE * scores, is_fraud.sum())
        soft_labels = expit(intercept + PRIOR_SLOPE * prior_scores)
        prior_weights = np.concatenate([soft_labels, 1 - soft_labels]) * PRIOR_WEIGHT / len(soft_labels)

        features = np.vstack([features, prior_features, prior_features])
        scaler = StandardScaler().fit(features)
        design = _build_design(scaler, features, np.concatenate([scores, prior_scores, prior_scores]))
        labels = np.concatenate([is_fraud, np.repeat([True, False], len(soft_labels))])
        classifier = LogisticRegression(alpha=PENALTY, solver="newton-cholesky", tol=1e-8)
        classifier.fit(design, labels, np.concatenate([np.ones(len(is_fraud)), prior_weights]))
        return VerdictModel(totals, scaler, classifier)

    def join_features(self, computed: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Add the measured features to those from the reviews. Also return the behaviour scores."""
        keys, review_features = computed
        indices = self.measurements.find_indices(keys)
        features = np.vstack([review_features, get_account_features(self.measurements, indices)], dtype=float)
        return features.T, self.measurements.behaviour_score[indices].astype(float)

    def cross_validate(
        self, accounts: AccountBatch, is_fraud: np.ndarray, fingerprints: np.ndarray
    ) -> np.ndarray:
        """Return out-of-fold log-odds. A fold's verdicts are hidden from the features as well."""
        folds, log_odds = np.empty(len(is_fraud), int), np.empty(len(is_fraud))
        folds[np.lexsort((fingerprints, is_fraud))] = np.arange(len(folds)) % FOLD_COUNT
        for fold in range(FOLD_COUNT):
            is_held_out = folds == fold
            model = self.fit_model(accounts.select_accounts(~is_held_out), is_fraud[~is_held_out])
            computed = _compute_features(accounts.select_accounts(is_held_out), self.cohorts, model.totals)
            log_odds[is_held_out] = model.predict_log_odds(*self.join_features(computed))
        return log_odds


def learn_from_verdicts(
    source: AccountSource,
    measurements: Measurements,
    verdicts: Verdicts,
    baseline_risk: np.ndarray,
    minimum_risk: np.ndarray,
) -> tuple[np.ndarray, ModelEvaluation]:
    """Return the model's risk for every account, or `baseline_risk` if the model ranks no better."""
    labelled = measurements.find_indices(verdicts.user_keys)
    fingerprints = fingerprint_accounts(source)
    sample = _sample_accounts(fingerprints[labelled], MAX_TRAINING_ACCOUNTS)
    indices, is_fraud = labelled[sample], verdicts.is_fraud[sample]
    keys = verdicts.user_keys[sample]
    prior_keys = measurements.activity.keys[_sample_accounts(fingerprints, PRIOR_ACCOUNTS)]
    cohorts, selected = count_cohorts(source, measurements, np.union1d(keys, prior_keys))
    trainer = Trainer(measurements, cohorts, selected.select_accounts(np.isin(selected.keys, prior_keys)))
    accounts = selected.select_accounts(np.isin(selected.keys, keys))
    log_odds = trainer.cross_validate(accounts, is_fraud, fingerprints[indices])
    evaluate = partial(_evaluate_model, is_fraud, baseline_risk[indices], minimum_risk[indices])
    evaluation = evaluate(log_odds)
    if not evaluation.is_used:
        return baseline_risk, evaluation

    model = trainer.fit_model(accounts, is_fraud)
    batches = source.map_accounts(partial(_compute_features, cohorts=cohorts, totals=model.totals))
    site_log_odds = np.concatenate([model.predict_log_odds(*trainer.join_features(b)) for b in batches])
    # Moderators judge suspects, so fraud is far more common among verdicts than among accounts.
    limit = (
        np.delete(baseline_risk, labelled).sum() + MAX_ACCOUNTS_PER_FRAUD_VERDICT * verdicts.is_fraud.sum()
    )
    unlabelled = np.delete(site_log_odds, labelled)
    shift = _solve_shift(unlabelled, limit) if expit(unlabelled).sum() > limit else 0.0
    shifted = evaluate(log_odds + shift)
    return expit(site_log_odds + shift), evaluation.model_copy(
        update={"precision": shifted.precision, "recall": shifted.recall}
    )


def _compute_features(
    batch: AccountBatch, cohorts: Cohorts, totals: VerdictTotals
) -> tuple[np.ndarray, np.ndarray]:
    return batch.keys, compute_review_features(batch, cohorts, totals)


def _build_design(scaler: StandardScaler, features: np.ndarray, behaviour_score: np.ndarray) -> np.ndarray:
    z_scores = np.clip(scaler.transform(features), -MAX_Z_SCORE, MAX_Z_SCORE)
    return np.column_stack([z_scores, BEHAVIOUR_SCALE * behaviour_score])


def _evaluate_model(
    is_fraud: np.ndarray, baseline_risk: np.ndarray, minimum_risk: np.ndarray, log_odds: np.ndarray
) -> ModelEvaluation:
    risk, baseline = np.maximum(expit(log_odds), minimum_risk), np.maximum(baseline_risk, minimum_risk)
    auc, baseline_auc = roc_auc_score(is_fraud, risk), roc_auc_score(is_fraud, baseline)
    average_precision = average_precision_score(is_fraud, risk)
    baseline_average_precision = average_precision_score(is_fraud, baseline)
    chance_error = np.sqrt((len(risk) + 1) / (12 * is_fraud.sum() * (~is_fraud).sum()))  # Mann-Whitney
    gain = auc + average_precision - baseline_auc - baseline_average_precision
    is_suspect = risk >= SUSPECT_RISK
    return ModelEvaluation(
        is_used=bool(gain > 0 and auc - 0.5 > MIN_AUC_Z_SCORE * chance_error),
        auc=auc,
        average_precision=average_precision,
        baseline_auc=baseline_auc,
        baseline_average_precision=baseline_average_precision,
        precision=is_fraud[is_suspect].mean() if is_suspect.any() else None,
        recall=is_suspect[is_fraud].mean(),
    )


def _sample_accounts(fingerprints: np.ndarray, max_count: int) -> np.ndarray:
    """Return sorted indices at evenly spaced ranks of `fingerprints`."""
    ranks = np.linspace(0, len(fingerprints) - 1, min(max_count, len(fingerprints))).round().astype(int)
    return np.sort(np.argsort(fingerprints)[ranks])


def _solve_shift(log_odds: np.ndarray, total: float) -> float:
    """Return the shift of `log_odds` at which the probabilities add up to `total`."""
    return brentq(lambda shift: expit(log_odds + shift).sum() - total, -200, 200)
