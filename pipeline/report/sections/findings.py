"""The conclusions on the credibility paper's two hypotheses."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypedDict

from pipeline.common.formatting import format_correlation
from pipeline.stages.context import StageContext

STRENGTHS = ((0.1, "slightly "), (0.3, "somewhat "), (2, "clearly "))
REQUIRED_COUNTS = {
    "categories": "No item has a category.",
    "items_with_reference": "No item has a reference score.",
}


class Finding(TypedDict):
    """A rank correlation in summary.json. `value`, `low` and `high` are null without enough data."""

    value: float
    low: float
    high: float
    n: int
    verdict: str


@dataclass(frozen=True)
class Hypothesis:
    question: str
    raw_key: str
    raw_claim: str
    partial_key: str  # the correlation with quantity held fixed
    partial_claim: str
    quantity_key: str
    quantity_claim: str
    condition: str
    unit: str


@dataclass(frozen=True)
class Conclusion:
    question: str
    answer: str
    tone: str
    sentences: list[str]


HYPOTHESES = (
    Hypothesis(
        "Are reviewers of many and diverse items more accurate?",
        "credibility_rss",
        "more credible reviewers rate {comparison} the reference",
        "diversity_rss_fixed",
        "more diverse reviewers rate {comparison} the reference",
        "quantity_rss",
        "reviewers with more reviews rate {comparison} the reference",
        "Among reviewers with equally many reviews",
        "reviewers",
    ),
    Hypothesis(
        "Is the mean rating of a more diverse group more accurate?",
        "ediv_error",
        "more diverse groups (EDiv) have a mean rating {comparison} the reference",
        "ediv_error_fixed",
        "more diverse groups have a mean rating {comparison} the reference",
        "size_error",
        "larger groups have a mean rating {comparison} the reference",
        "Among groups of equal size",
        "groups",
    ),
)


def build_context(context: StageContext) -> list[Conclusion]:
    return draw_conclusions(
        {key: context.read_metadata(key) for key in ("findings", "counts", "reference_check")}
    )


def draw_conclusions(summary: Mapping[str, Any]) -> list[Conclusion]:
    """`summary` is the content of summary.json. Dates of format 1 have no `reference_check`."""
    conclusions = [_draw_conclusion(hypothesis, summary["findings"]) for hypothesis in HYPOTHESES]
    if reasons := [reason for key, reason in REQUIRED_COUNTS.items() if not summary["counts"][key]]:
        return [replace(c, answer="Cannot be tested", tone="unknown", sentences=reasons) for c in conclusions]
    if problem := summary.get("reference_check", {}).get("problem"):
        return [replace(c, answer="Withheld", tone="unknown", sentences=[problem]) for c in conclusions]
    return conclusions


def _draw_conclusion(hypothesis: Hypothesis, findings: dict[str, Finding]) -> Conclusion:
    raw, partial, quantity = (
        findings[key] for key in (hypothesis.raw_key, hypothesis.partial_key, hypothesis.quantity_key)
    )
    sentences = [
        f"Overall, {_describe_finding(raw, hypothesis.raw_claim, hypothesis.unit)}.",
        f"{hypothesis.condition}, {_describe_finding(partial, hypothesis.partial_claim, hypothesis.unit)}.",
    ]
    if raw["verdict"] == "yes" and partial["verdict"] != "yes":  # the headline then depends on quantity
        description = _describe_finding(quantity, hypothesis.quantity_claim, hypothesis.unit)
        sentences.append(f"As for quantity, {description}.")
    return Conclusion(hypothesis.question, *choose_headline(raw, partial, quantity), sentences)


def choose_headline(raw: Finding, partial: Finding, quantity: Finding) -> tuple[str, str]:
    """Return the short answer and its tone. It credits quantity only if quantity itself has the effect."""
    weakly = ", weakly" if raw["verdict"] == "yes" and abs(raw["value"]) < STRENGTHS[0][0] else ""
    match raw["verdict"], partial["verdict"], quantity["verdict"]:
        case "yes", "yes", _:
            return f"Yes{weakly}", "yes"
        case "yes", "too little data", "yes" | "too little data":
            return f"Yes{weakly}, but quantity may explain it", "partly"
        case "yes", "too little data", _:
            return f"Yes{weakly}, but unconfirmed at equal quantity", "partly"
        case "yes", _, "yes":
            return "Only through quantity", "partly"
        case "yes", _, _:
            return f"Yes{weakly}, but not at equal quantity", "partly"
        case _, "yes", _:
            return "Only at equal quantity", "partly"
        case "too little data", _, _:
            return "Too little data", "unknown"
        case "opposite", _, _:
            return "No, the opposite", "no"
        case _:
            return "No", "no"


def _describe_finding(finding: Finding, claim: str, unit: str) -> str:
    if finding["value"] is None:
        return f"there is too little data or variety to tell ({unit} to compare: {finding['n']:,})"
    value, low, high = (format_correlation(x) for x in (finding["value"], finding["low"], finding["high"]))
    evidence = f"rank correlation with the error {value}, 95% interval {low} to {high}"
    strength = next(word for limit, word in STRENGTHS if abs(finding["value"]) < limit)
    if finding["verdict"] == "too little data":
        return f"there is too little data to tell ({evidence})"
    comparisons = {"yes": f"{strength}closer to", "opposite": f"{strength}further from", "no": "no closer to"}
    return f"{claim.format(comparison=comparisons[finding['verdict']])} ({evidence})"
