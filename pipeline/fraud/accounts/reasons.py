"""The reasons for each account's risk, in plain words with numbers. No reason names another account."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.common.formatting import format_count
from pipeline.fraud.accounts.hashing import mix_bits
from pipeline.fraud.accounts.risk import ASSOCIATION_RANGE, NEGLIGIBLE_RISK, Evidence
from pipeline.fraud.accounts.signals import WEIGHTS, Measurements, Signal

MAX_REASONS = 3
CHUNK_ACCOUNTS = 262_144
NOTABLE_SCORE = 1.0  # a lower behaviour score is not explained, unless the risk has an effect
NOTABLE_Z_SCORE = 1.0
NOTABLE_COORDINATION = 0.1


@dataclass(frozen=True)
class Reason:
    """One sentence for some accounts. `describe` takes an integer from each array of `numbers`."""

    indices: np.ndarray
    describe: Callable[..., str]
    numbers: tuple[np.ndarray, ...]

    def format_sentences(self, is_selected: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Return a sentence for each distinct combination of numbers, and each account's index into them."""
        numbers = [np.rint(column[is_selected]).astype(np.int64) for column in self.numbers]
        hashes = np.zeros(len(numbers[0]), np.uint64)
        for column in numbers:
            hashes = mix_bits(hashes + column.view(np.uint64))
        distinct = np.unique(hashes)
        sentence_indices = np.searchsorted(distinct, hashes)
        examples = np.empty(len(distinct), np.intp)
        examples[sentence_indices] = np.arange(len(hashes))
        rows = zip(*(column[examples].tolist() for column in numbers), strict=True)
        return [self.describe(*row) for row in rows], sentence_indices


@dataclass(frozen=True)
class ReasonTable:
    sentences: list[str]
    indices: np.ndarray  # MAX_REASONS × accounts, into `sentences`; -1 for none


def list_reasons(
    measurements: Measurements, evidence: Evidence, risk: np.ndarray, model_risk: np.ndarray | None
) -> ReasonTable:
    """Return each account's main reasons, the strongest kind of evidence first."""
    table, counts = (
        ReasonTable([], np.full((MAX_REASONS, len(risk)), -1, np.int32)),
        np.zeros(len(risk), np.int8),
    )

    def append_reason(reason: Reason) -> None:
        has_capacity = counts[reason.indices] < MAX_REASONS
        indices = reason.indices[has_capacity]
        sentences, sentence_indices = reason.format_sentences(has_capacity)
        table.indices[counts[indices], indices] = len(table.sentences) + sentence_indices
        table.sentences.extend(sentences)
        counts[indices] += 1

    is_notable = (measurements.behaviour_score >= NOTABLE_SCORE) | (risk > NEGLIGIBLE_RISK)
    for reason in _list_verdict_reasons(measurements, evidence):
        append_reason(reason)
    is_genuine = evidence.verdicts.is_on_account & ~evidence.verdicts.is_fraud
    counts[measurements.find_indices(evidence.verdicts.user_keys[is_genuine])] = MAX_REASONS
    for reason in _list_direct_reasons(measurements, evidence):
        append_reason(reason)
    if model_risk is not None:
        indices = np.flatnonzero((model_risk > NEGLIGIBLE_RISK) & (risk < 1))
        append_reason(Reason(indices, _describe_model, (100 * model_risk[indices],)))
    for reason in _list_behaviour_reasons(measurements, np.flatnonzero(is_notable)):
        append_reason(reason)
    for start in range(0, len(counts), CHUNK_ACCOUNTS):
        indices = start + np.flatnonzero(counts[start : start + CHUNK_ACCOUNTS] == 0)
        append_reason(Reason(indices, _describe_ordinary, (measurements.activity.review_count[indices],)))
    return table


def _list_verdict_reasons(measurements: Measurements, evidence: Evidence) -> Iterator[Reason]:
    verdicts = evidence.verdicts
    indices = measurements.find_indices(verdicts.user_keys)
    review_counts = measurements.activity.review_count[indices]
    rows = verdicts.is_on_account
    yield Reason(indices[rows], _describe_account_verdict, (verdicts.is_fraud[rows], review_counts[rows]))
    rows = ~verdicts.is_on_account
    judged_counts = np.where(verdicts.is_fraud, verdicts.fraud_review_count, verdicts.genuine_review_count)
    numbers = (verdicts.is_fraud[rows], judged_counts[rows], review_counts[rows])
    yield Reason(indices[rows], _describe_review_verdicts, numbers)


def _list_direct_reasons(measurements: Measurements, evidence: Evidence) -> Iterator[Reason]:
    incidents, texts, similarity = evidence.incidents, evidence.texts, measurements.similarity
    kinds, kind_indices = np.unique(incidents.kinds, return_inverse=True)
    yield Reason(
        measurements.find_indices(incidents.user_keys),
        lambda kind, accounts, items: (
            f"In a {kinds[kind]} of {format_count(accounts, 'account')} on {format_count(items, 'item')}"
        ),
        (kind_indices, incidents.account_count, incidents.item_count),
    )
    indices = measurements.find_indices(texts.user_keys)
    yield Reason(indices, _describe_texts, (texts.text_count, texts.other_account_count))

    comparison, indices = measurements.comparison, np.flatnonzero(evidence.copying)
    errors, expected_errors = comparison.squared_error[indices], comparison.expected_squared_error[indices]
    ratios = np.sqrt(errors / expected_errors)
    yield Reason(indices, _describe_copying, (comparison.compared_count[indices], 100 * ratios))

    indices = np.flatnonzero(similarity.coordination >= NOTABLE_COORDINATION)
    review_counts = measurements.activity.review_count[indices]
    yield Reason(indices, _describe_overlap, (similarity.shared_count[indices], review_counts))
    indices = np.flatnonzero(similarity.association > ASSOCIATION_RANGE[0])
    yield Reason(indices, _describe_association, (100 * similarity.association[indices],))


def _list_behaviour_reasons(measurements: Measurements, indices: np.ndarray) -> Iterator[Reason]:
    """Yield the signals that are unusual for these accounts, and always the one that contributes most."""
    activity, comparison = measurements.activity, measurements.comparison
    counts = activity.review_count[indices]
    lifetimes = activity.last_day[indices] - activity.first_day[indices] + 1
    site_extremeness = round(100 * float(comparison.coreviewer_extremeness.mean(dtype=float)))
    site_cosine = round(100 * float(measurements.similarity.coreviewer_cosine.mean(dtype=float)))
    templates: dict[Signal, tuple[Callable[..., str], tuple[np.ndarray, ...]]] = {
        Signal.ABANDONMENT: (_describe_abandonment, (lifetimes, measurements.idle_days[indices] / 30.44)),
        Signal.COREVIEWER_EXTREMENESS: (
            lambda percent: (
                f"Other reviewers of its items give extreme ratings {percent}% of the time "
                f"(site: {site_extremeness}%)"
            ),
            (100 * comparison.coreviewer_extremeness[indices],),
        ),
        Signal.PACE: (_describe_pace, (counts, lifetimes)),
        Signal.COREVIEWER_COSINE: (
            lambda percent: (
                f"Accounts that rate like it are {percent}% similar to their nearest account "
                f"(site: {site_cosine}%)"
            ),
            (100 * measurements.similarity.coreviewer_cosine[indices],),
        ),
        Signal.EXTREMENESS: (_describe_extremes, (activity.extreme_count[indices], counts)),
    }
    contributions = [WEIGHTS[signal] * measurements.z_scores[signal][indices] for signal in templates]
    strongest = np.argmax(contributions, axis=0)
    for position, (signal, (describe, numbers)) in enumerate(templates.items()):
        z_scores = measurements.z_scores[signal][indices]
        is_unusual = (z_scores >= NOTABLE_Z_SCORE) | (strongest == position) & (z_scores > 0)
        yield Reason(indices[is_unusual], describe, tuple(column[is_unusual] for column in numbers))


def _describe_account_verdict(is_fraud: int, review_count: int) -> str:
    verdict = "fraud" if is_fraud else "genuine"
    return f"Verdict on the account and its {format_count(review_count, 'review')}: {verdict}"


def _describe_review_verdicts(is_fraud: int, judged_count: int, review_count: int) -> str:
    verdict = "fraud" if is_fraud else "genuine"
    return f"Verdict on {judged_count:,} of its {format_count(review_count, 'review')}: {verdict}"


def _describe_texts(text_count: int, other_account_count: int) -> str:
    others = format_count(other_account_count, "other account")
    if text_count == 1:
        return f"1 text nearly identical to that of {others}"
    return f"{text_count:,} texts nearly identical to those of other accounts, one shared with {others}"


def _describe_copying(review_count: int, percent: int) -> str:
    return f"{review_count:,} ratings follow the item means, at {percent}% of the usual distance"


def _describe_overlap(shared_count: int, review_count: int) -> str:
    return (
        f"Rated {shared_count} of its {review_count:,} items the same way as one other account, beyond chance"
    )


def _describe_association(percent: int) -> str:
    return f"About {percent}% of those who rate its items the same way are coordinated accounts"


def _describe_model(percent: int) -> str:
    return f"The model trained on this site's verdicts estimates a {percent}% chance of fraud"


def _describe_abandonment(lifetime_days: int, idle_months: int) -> str:
    idle = format_count(idle_months, "month") if idle_months else "under 1 month"
    return f"Active for {format_count(lifetime_days, 'day')}, then idle for {idle}"


def _describe_pace(review_count: int, lifetime_days: int) -> str:
    return f"{format_count(review_count, 'review')} within {format_count(lifetime_days, 'day')}"


def _describe_extremes(extreme_count: int, review_count: int) -> str:
    return f"{extreme_count:,} of {format_count(review_count, 'rating')} at an end of the scale"


def _describe_ordinary(review_count: int) -> str:
    return f"Nothing unusual in {format_count(review_count, 'review')}"
