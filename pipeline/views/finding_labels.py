"""Labels of the measures that the hypotheses correlate."""

from collections.abc import Mapping

MEASURE_LABELS = {
    "n_reviews": "Number of reviews",
    "diversity": "Diversity",
    "credibility": "Credibility",
    "n_reviewers": "Group size",
    "ediv": "EDiv",
    "vdiv": "VDiv",
    "rss": "reviewer's error (RSS)",
    "abs_error": "group's error (AE)",
    "score_entropy": "score entropy",
}


def label_finding(finding: Mapping[str, str]) -> str:
    condition = f", at equal {MEASURE_LABELS[finding['fixed']].lower()}" if finding["fixed"] else ""
    return f"{MEASURE_LABELS[finding['measure']]} against {MEASURE_LABELS[finding['outcome']]}{condition}"
