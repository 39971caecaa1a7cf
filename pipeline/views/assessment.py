"""Whether to trust a reviewer, and why, against a typical reviewer."""

from typing import Literal

from pipeline.common.formatting import MISSING, format_count, format_number, format_percent, format_signed
from pipeline.engine.base import Engine
from pipeline.moderation.models import Subject, Verdict
from pipeline.views.base import View
from pipeline.views.calibration import ReviewerCalibration
from pipeline.views.incidents import Incident, IncidentQuery, list_incidents
from pipeline.views.source import ViewSource, get_or_load

MIN_REVIEWS = 5  # to assess a reviewer's ratings, and to count as typical
SAMPLE_SIZE = 20_000
# Ratings are uninformative if this many of them are nearly all the same, and more so than is typical.
MIN_UNIFORM_REVIEWS, UNIFORM_SHARE = 10, 0.85
ERRATIC_NOISE_RATIO = 1.5
MAX_INCIDENTS = 20

Level = Literal[
    "fraud", "suspect", "incident", "dependent", "uninformative", "erratic", "unknown", "reliable"
]
HEADLINES: dict[Level, str] = {
    "fraud": "Do not trust: marked as fraud",
    "suspect": "Do not trust yet: this account is suspect",
    "incident": "Check first: part of an incident",
    "dependent": "Give little weight: their ratings may not be their own",
    "uninformative": "Give little weight: their ratings hardly vary",
    "erratic": "Give little weight: their ratings are erratic",
    "unknown": "Too few reviews to tell",
    "reliable": "No reason to distrust",
}


class RatingProfile(View):
    n_reviews: float
    mean_rating: float
    mode_rating: float
    mode_share: float  # of their ratings, the share that equals `mode_rating`
    bias: float
    noise: float
    expected_rss: float | None
    risk: float | None


class Assessment(View):
    level: Level
    headline: str
    reasons: list[str]
    risk: float | None  # None on a date that was published without fraud detection
    is_suspect: bool
    verdict: Verdict | None
    incidents: list[Incident]
    profile: RatingProfile
    typical: RatingProfile | None  # the medians over unsuspected reviewers with MIN_REVIEWS or more

    @property
    def comparison(self) -> list[tuple[str, str, str]]:
        """Each measure's label, the reviewer's value and the typical value, formatted."""
        values = _format_profile(self.profile)
        typical_values = _format_profile(self.typical) if self.typical else {}
        return [(label, value, typical_values.get(label, MISSING)) for label, value in values.items()]


def assess_reviewer(
    source: ViewSource, user_key: int, user_id: str, calibration: ReviewerCalibration
) -> Assessment:
    tables = source.tables
    [account] = tables.fetch_rows("views/reviewer_risk", user_key=user_key)
    verdict = source.get_verdict(Subject.for_reviewer(user_id), account["verdict"])
    incidents = list_incidents(source, IncidentQuery(), user_key=user_key).get_page(1, MAX_INCIDENTS).rows
    [row] = tables.fetch_rows("views/rating_profile", user_key=user_key, min_reviews=0, sample_step=1)
    profile, typical = RatingProfile(**row), get_typical_profile(tables)

    level, reasons = _assess_ratings(profile, typical, calibration)
    risk_reasons = [reason[:1].upper() + reason[1:] for reason in account["reasons"].split("; ") if reason]
    if verdict == "genuine":
        reasons = ["Marked as genuine", *reasons]
    elif verdict == "fraud" or account["is_suspect"]:
        level, reasons = "fraud" if verdict else "suspect", risk_reasons
    elif flagged_count := sum(incident.status != "genuine" for incident in incidents):
        level = "incident"
        reasons = risk_reasons or [f"Their reviews are in {format_count(flagged_count, 'incident')}"]
    elif account["independence"] < 1:
        level, reasons = "dependent", risk_reasons
    return Assessment(
        level=level,
        headline=HEADLINES[level],
        reasons=reasons,
        risk=account["risk"],
        is_suspect=account["is_suspect"],
        verdict=verdict,
        incidents=incidents,
        profile=profile,
        typical=typical,
    )


def get_typical_profile(tables: Engine) -> RatingProfile | None:
    def load_profile() -> RatingProfile | None:
        step = 1 + tables.count_rows("users") // SAMPLE_SIZE
        rows = tables.fetch_rows(
            "views/rating_profile", user_key=None, min_reviews=MIN_REVIEWS, sample_step=step
        )
        return RatingProfile(**rows[0]) if rows else None

    return get_or_load(tables, "typical_profile", load_profile)


def _assess_ratings(
    profile: RatingProfile, typical: RatingProfile | None, calibration: ReviewerCalibration
) -> tuple[Level, list[str]]:
    review_count = int(profile.n_reviews)
    if review_count < MIN_REVIEWS:
        return "unknown", [f"{format_count(review_count, 'review')} cannot show how they rate"]
    if not typical:
        return "unknown", [f"No unsuspected reviewer has {MIN_REVIEWS} reviews to compare with"]
    if review_count >= MIN_UNIFORM_REVIEWS and profile.mode_share >= max(
        UNIFORM_SHARE, (1 + typical.mode_share) / 2
    ):
        return "uninformative", [
            f"They gave {profile.mode_rating:g} to {round(profile.mode_share * review_count):,} of "
            f"{review_count:,} items. A typical reviewer gives their most common rating to "
            f"{format_percent(typical.mode_share)}"
        ]
    reasons = [
        f"Their ratings scatter by {format_number(profile.noise, 2)} points around the items' scores, "
        f"against {format_number(typical.noise, 2)} for a typical reviewer"
    ]
    if abs(calibration.bias) >= calibration.bias_margin:
        bias = format_signed(calibration.bias, 2)
        reasons.append(f"They are {calibration.bias_label} ({bias} points), and the scores correct for it")
    return "erratic" if profile.noise >= ERRATIC_NOISE_RATIO * typical.noise else "reliable", reasons


def _format_profile(profile: RatingProfile) -> dict[str, str]:
    return {
        "Fraud risk, 0 to 1": format_number(profile.risk, 2),
        "Reviews": format_number(profile.n_reviews),
        "Mean rating": format_number(profile.mean_rating, 2),
        "Share of their most common rating": format_percent(profile.mode_share),
        "Bias, in points": format_signed(profile.bias, 2),
        "Noise, in points": format_number(profile.noise, 2),
        "Expected squared error": format_number(profile.expected_rss, 2),
    }
