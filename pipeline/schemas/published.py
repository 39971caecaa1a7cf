"""The published tables. After a change, run `python -m pipeline.schemas.reference docs/tables.md`."""

from pipeline.schemas.spec import COUNT, NON_NEGATIVE, POSITIVE, REAL, SCALE, UNIT, Column, TableSpec

NO_CATEGORY = "none of the reviewer's items has a category"
NO_REFERENCE = "no reference score applies"
NO_TREND = "the ratings show no lasting change"
UNDATED = "the reviews are undated"

INCIDENT_ID = Column("incident_id", "The incident. It stays the same as the incident grows.")
USER_ID = Column("user_id", "The reviewer.")
ITEM_ID = Column("item_id", "The item.")
TITLE = Column("title", "The item's title.", null_when="the catalogue has none")
N_REVIEWERS = Column("n_reviewers", "The number of the item's reviewers.", COUNT)
MEAN_RATING = Column("mean_rating", "The plain mean of their ratings.", SCALE)

TABLES = (
    TableSpec(
        "reviewers",
        "The credibility paper's scores for each reviewer.",
        key=("user_id",),
        columns=(
            USER_ID,
            Column("n_reviews", "The number of items reviewed.", COUNT),
            Column("diversity", "Div: how closely their categories match the priors.", UNIT, NO_CATEGORY),
            Column("credibility", "α · `diversity` · `n_reviews`.", NON_NEGATIVE, NO_CATEGORY),
            Column("score_entropy", "The entropy of their ratings, in nats.", NON_NEGATIVE),
            Column("rss", "Their mean squared error against the reference.", NON_NEGATIVE, NO_REFERENCE),
            Column("n_referenced", "The number of items behind `rss`.", NON_NEGATIVE),
        ),
        checks=("score_entropy <= ln(n_reviews) + 1e-9", "(credibility is null) = (diversity is null)"),
    ),
    TableSpec(
        "expertise",
        "Each reviewer's expertise in each main category that they have reviewed.",
        key=("user_id", "category"),
        columns=(
            USER_ID,
            Column("category", "The main category."),
            Column("n_reviews", "Their reviews in the category.", COUNT),
            Column("expertise", "How closely their sub-categories match the priors.", UNIT),
        ),
        audit_key=False,
    ),
    TableSpec(
        "groups",
        "The scores of each reviewed item's reviewers, as a group.",
        key=("item_id",),
        columns=(
            ITEM_ID,
            N_REVIEWERS,
            MEAN_RATING,
            Column(
                "ediv",
                "EDiv: how closely the group's mean expertise matches that of all reviewers.",
                UNIT,
                "no member has reviewed an item with a category",
            ),
            Column("vdiv", "VDiv: the members' mean distance from that mean expertise.", NON_NEGATIVE),
            Column(
                "abs_error", "The distance of `mean_rating` from `reference`.", NON_NEGATIVE, NO_REFERENCE
            ),
            TITLE,
            Column("reference", "The reference score, on the reviews' scale.", SCALE, NO_REFERENCE),
        ),
        checks=("n_reviewers > 1 or vdiv = 0",),
    ),
    TableSpec(
        "categories",
        "The priors of the main categories, and of the sub-categories within each.",
        key=("category", "parent"),
        columns=(
            Column("category", "The name. `A⊕B` is the sub-category of the items in both A and B."),
            Column("parent", "The main category above it.", null_when="it is a main category"),
            Column("n_items", "The number of reviewed items in it.", COUNT),
            Column("prior", "Its share within the parent.", UNIT),
        ),
        checks=("prior > 0",),
        audit_key=False,  # two categories under different parents can share a name
    ),
    TableSpec(
        "calibrated_items",
        "The calibrated score of each reviewed item.",
        key=("item_id",),
        columns=(
            ITEM_ID,
            Column("score", "The rating that a typical reviewer would give. Ignores the reference.", SCALE),
            Column("score_low", "The lower bound of its 90% interval.", SCALE),
            Column("score_high", "The upper bound.", SCALE),
            Column("prior_score", "The score of similar items.", SCALE),
            N_REVIEWERS,
            MEAN_RATING,
            Column("brigade_accounts", "The number of its ratings that incidents discount.", NON_NEGATIVE),
            TITLE,
            Column("recent_score", "The score since a lasting change in its ratings.", SCALE, NO_TREND),
            Column("trend_since", "The date of that change.", null_when=NO_TREND),
        ),
        checks=("score between score_low and score_high",),
        audit_key=False,
    ),
    TableSpec(
        "calibrated_reviewers",
        "The rating model's parameters for each reviewer.",
        key=("user_id",),
        columns=(
            USER_ID,
            Column("bias", "Rating points above the typical reviewer, on an average item.", REAL),
            Column("noise", "The standard deviation of the residuals, in rating points.", POSITIVE),
            Column(
                "expected_rss",
                "The expected mean squared error on further items, against the reference if there is one.",
                NON_NEGATIVE,
            ),
            Column("scale", "1 is typical; 0.5 separates good from bad items by half as many points.", REAL),
            Column(
                "trust", "The reviewer's weight: 1, or less for an account that is not independent.", UNIT
            ),
        ),
        audit_key=False,
    ),
    TableSpec(
        "reviewer_risk",
        "How likely each reviewer is to be fraudulent, and why.",
        key=("user_id",),
        columns=(
            USER_ID,
            Column("risk", "Higher is more suspect. A verdict on the account sets it to 1 or 0.", UNIT),
            Column("reasons", "Up to three reasons with their numbers, joined by `; `."),
            Column("is_suspect", "Whether `risk` is at least 0.5, or the reviewer is in an incident."),
            Column("verdict", "`fraud` or `genuine`.", null_when="the account has no verdict"),
        ),
        checks=("is_suspect or risk < 0.5",),
        audit_key=False,
    ),
    TableSpec(
        "incidents",
        "Coordinated ratings: what each incident did to each of its items.",
        key=("incident_id", "item_id"),
        columns=(
            INCIDENT_ID,
            ITEM_ID,
            Column("kind", "`burst`, `ring` or `brigade`."),
            Column("start_time", "The time of its first review of the item, in UTC.", null_when=UNDATED),
            Column("end_time", "The time of its last.", null_when=UNDATED),
            Column("n_accounts", "The incident's rows in `incident_accounts`.", NON_NEGATIVE),
            Column("first_seen", "The date of the incident's fifth review.", null_when=UNDATED),
            Column("status", "`open`, or the verdict: `fraud` or `genuine`."),
            Column("direction", "`down` or `up`."),
            Column("n_reviews", "The number of its reviews of the item.", COUNT),
            Column("n_undecided", "Those without a verdict.", NON_NEGATIVE),
            Column("n_counted", "The number of independent reviews that they count as.", NON_NEGATIVE),
            Column("mean_rating", "Their mean.", SCALE),
            Column("other_mean_rating", "The mean of the item's other ratings.", REAL, "there are none"),
            Column("score_with_incident", "The estimated score if they counted in full.", SCALE),
            Column("score_without_incident", "The estimated score if they did not count.", SCALE),
            Column("score_effect", "`score_with_incident` − `score_without_incident`.", REAL),
            Column("evidence", "The test that found the incident, with its numbers."),
            TITLE,
        ),
        checks=("start_time <= end_time", "n_counted <= n_reviews + 1e-9"),
    ),
    TableSpec(
        "incident_accounts",
        "The accounts that each incident discounts. A `genuine` verdict removes an account.",
        key=("incident_id", "user_id"),
        columns=(
            INCIDENT_ID,
            USER_ID,
            Column("weight", "The weight that the incident gives their reviews.", UNIT),
        ),
    ),
    TableSpec(
        "panel_groups",
        "The groups that panels cover: one per bucket of a profile property.",
        key=("property", "bucket"),
        columns=(
            Column("name", "The name by which a panel request selects the group."),
            Column("property", "The profile property."),
            Column("bucket", "The bucket's label."),
            Column("low", "The bucket's lowest score.", REAL),
            Column("high", "Its highest score.", REAL),
            Column("range", "The same range in the property's own units."),
            Column("weight", "The number of members.", NON_NEGATIVE),
        ),
        audit_key=False,
    ),
)


def get_column_names(table: str) -> list[str]:
    return [column.name for spec in TABLES if spec.name == table for column in spec.columns]
