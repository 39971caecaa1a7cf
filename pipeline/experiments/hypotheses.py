"""The paper's claims, each as a rank correlation with an expected sign, and what the data says of them."""

from dataclasses import asdict, dataclass
from functools import cache
from typing import Any, Literal

import numpy as np

from pipeline.engine.arrow import Batch
from pipeline.experiments.correlation import Correlation, compute_rank_correlation, compute_ranks

Verdict = Literal["yes", "no", "opposite", "too little data", "withheld"]
MIN_ROWS = 30
# An interval that holds 0 and reaches past this cannot tell "no" from "yes".
UNDECIDED = 0.2


@dataclass(frozen=True)
class Claim:
    name: str
    measure: str
    outcome: str
    sign: int
    fixed: str | None = None


REVIEWER_CLAIMS = (
    Claim("credibility_rss", "credibility", "rss", -1),
    Claim("quantity_rss", "n_reviews", "rss", -1),
    Claim("diversity_rss", "diversity", "rss", -1),
    Claim("diversity_rss_fixed", "diversity", "rss", -1, fixed="n_reviews"),
)
ENTROPY_CLAIMS = (
    Claim("credibility_entropy", "credibility", "score_entropy", +1),
    Claim("diversity_entropy_fixed", "diversity", "score_entropy", +1, fixed="n_reviews"),
)
GROUP_CLAIMS = (
    Claim("size_error", "n_reviewers", "abs_error", -1),
    Claim("ediv_error", "ediv", "abs_error", -1),
    Claim("ediv_error_fixed", "ediv", "abs_error", -1, fixed="n_reviewers"),
    Claim("vdiv_error", "vdiv", "abs_error", -1),
    Claim("vdiv_error_fixed", "vdiv", "abs_error", -1, fixed="n_reviewers"),
)


def evaluate_claims(claims: tuple[Claim, ...], sample: Batch) -> dict[str, dict[str, Any]]:
    """Each claim's correlation, interval and verdict, by name."""

    @cache
    def get_ranks(column: str) -> np.ndarray:
        return compute_ranks(sample[column])

    findings = {}
    for claim in claims:
        n, correlation = len(sample[claim.measure]), None
        if n >= MIN_ROWS:
            fixed = get_ranks(claim.fixed) if claim.fixed else None
            correlation = compute_rank_correlation(get_ranks(claim.measure), get_ranks(claim.outcome), fixed)
        numbers = asdict(correlation) if correlation else dict.fromkeys(("value", "low", "high"))
        findings[claim.name] = {
            **asdict(claim),
            **numbers,
            "n": n,
            "verdict": classify_correlation(correlation, claim.sign),
        }
    return findings


def withhold_reference_findings(findings: dict[str, dict[str, Any]]) -> None:
    """Remove the results of the claims whose outcome is an error against the reference."""
    for finding in findings.values():
        if finding["outcome"] in ("rss", "abs_error"):
            finding.update(value=None, low=None, high=None, verdict="withheld")


def classify_correlation(correlation: Correlation | None, sign: int) -> Verdict:
    if correlation is None:
        return "too little data"
    worst, best = sorted((sign * correlation.low, sign * correlation.high))
    if worst > 0:
        return "yes"
    if best < 0:
        return "opposite"
    return "too little data" if best > UNDECIDED else "no"
