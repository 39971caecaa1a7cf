"""The layouts of public data sets. This module contains only data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial


@dataclass(frozen=True, eq=False)
class PresetSchema:
    """One published layout of one kind of file. The first schema that matches a file reads it."""

    columns: Mapping[str, str] = field(default_factory=dict)  # canonical name: source name, or "" for none
    header: tuple[str, ...] = ()  # column names, for files that have none
    delimiter: str | None = None
    quoted: bool = True
    encoding: str | None = None
    missing: tuple[str, ...] = ()
    time_parts: tuple[str, ...] = ()  # the columns from year to second
    utc_offset: str = ""  # of time_parts
    flags: tuple[str, ...] = ()  # 0/1 columns, each named after a category
    flag_names_file: str | None = None  # a file in the same directory that names the flags
    separator: str = "|"
    unsplit: tuple[str, ...] = ()  # categories that contain the separator
    list_is_path: bool = False
    has_html: bool = False
    non_category_column: str | None = None  # a list of values that also occur among the categories
    max_category_length: int | None = None  # longer values are descriptions
    ignore: tuple[str, ...] = ()  # columns that are not user attributes
    code_labels: Mapping[str, str] = field(default_factory=dict)  # "attribute=code": label
    # Only `init` uses the following fields.
    scale: tuple[float, float] | None = None
    file_formats: tuple[str, ...] = ("delimited",)
    distinctive_columns: tuple[str, ...] = ()
    item_id_pattern: str = r"[1-9]\d{0,5}"  # distinguishes files that have no header


DEFAULT_SCHEMA = PresetSchema()

_RATING = ("user_id", "item_id", "rating", "timestamp")
_MOVIE = ("item_id", "title", "categories")
_GENRES_100K = (
    *("unknown", "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama"),
    *("Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War"),
    "Western",
)
_OCCUPATIONS_1M = (
    *("other", "academic/educator", "artist", "clerical/admin", "college/grad student", "customer service"),
    *("doctor/health care", "executive/managerial", "farmer", "homemaker", "K-12 student", "lawyer"),
    *("programmer", "retired", "sales/marketing", "scientist", "self-employed", "technician/engineer"),
    *("tradesman/craftsman", "unemployed", "writer"),
)
_NO_GENRE = ("(no genres listed)", "unknown")
_YELP_TITLES_WITH_COMMAS = (
    "Beer, Wine & Spirits",
    "Books, Mags, Music & Video",
    "Used, Vintage & Consignment",
    "Wills, Trusts, & Probates",
)

_colon_schema = partial(PresetSchema, delimiter="::", quoted=False)
_pipe_schema = partial(PresetSchema, delimiter="|", quoted=False)
_hetrec_schema = partial(PresetSchema, delimiter="\t", quoted=False, encoding="latin-1")
_json_schema = partial(PresetSchema, file_formats=("json_lines", "json_array", "json_objects", "parquet"))
_SCRAPED_TITLE = '<span class="a-size-medium a-color-secondary"'  # replaces most titles in some files
_amazon_items = partial(
    _json_schema, list_is_path=True, has_html=True, missing=(_SCRAPED_TITLE,), max_category_length=80
)

# `init` tries them in this order.
PRESETS: dict[str, dict[str, list[PresetSchema]]] = {
    "movielens": {
        "reviews": [
            PresetSchema(
                {"user_id": "userId", "item_id": "movieId"}, distinctive_columns=("rating",), scale=(0.5, 5)
            ),
            _colon_schema(header=_RATING),
            PresetSchema(header=_RATING, delimiter="\t", quoted=False, scale=(1, 5)),
        ],
        "items": [
            PresetSchema({"item_id": "movieId", "categories": "genres"}, missing=_NO_GENRE),
            _colon_schema(header=_MOVIE, missing=_NO_GENRE),
            _pipe_schema(
                header=("item_id", "title", "released", "video_released", "url", *_GENRES_100K),
                missing=_NO_GENRE,
                flags=_GENRES_100K,
                flag_names_file="u.genre",
            ),
        ],
        "users": [
            _colon_schema(
                header=("user_id", "gender", "age", "occupation", "zip"),
                code_labels={f"occupation={code}": label for code, label in enumerate(_OCCUPATIONS_1M)},
            ),
            _pipe_schema(header=("user_id", "age", "gender", "occupation", "zip")),
        ],
    },
    # Most of its IMDb ids have seven digits, so the stricter MovieLens pattern does not match the file.
    "movietweetings": {
        "reviews": [_colon_schema(header=_RATING, scale=(0, 10), item_id_pattern=r"\d+")],
        "items": [_colon_schema(header=_MOVIE, item_id_pattern=r"\d+", has_html=True)],
    },
    "hetrec": {
        "reviews": [
            _hetrec_schema(
                {"user_id": "userID", "item_id": "movieID"},
                time_parts=("date_year", "date_month", "date_day", "date_hour", "date_minute", "date_second"),
                utc_offset="+01",
                distinctive_columns=("rating",),
                scale=(0.5, 5),
            ),
        ],
        "items": [
            _hetrec_schema({"item_id": "movieID", "categories": "genre"}),
            _hetrec_schema(
                {"item_id": "id", "title": "title", "categories": ""},
                distinctive_columns=("rtAllCriticsRating",),
            ),
        ],
        "reference": [
            _hetrec_schema(
                {"item_id": "id", "score": "rtAllCriticsRating"}, missing=("0", "\\N"), scale=(0, 10)
            )
        ],
    },
    "amazon": {
        "reviews": [
            # 2023 comes first, because it has an `asin` too.
            _json_schema({"item_id": "parent_asin"}, distinctive_columns=("user_id", "rating"), scale=(1, 5)),
            _json_schema(
                {"user_id": "reviewerID", "item_id": "asin", "rating": "overall"}
                | {"timestamp": "unixReviewTime", "text": "reviewText"},
                scale=(1, 5),
            ),
        ],
        "items": [
            _amazon_items({"item_id": "parent_asin", "categories": "categories"}),
            _amazon_items({"item_id": "asin", "categories": "category"}, non_category_column="feature"),
        ],
    },
    "yelp": {
        "reviews": [
            _json_schema({"item_id": "business_id", "rating": "stars", "timestamp": "date"}, scale=(1, 5))
        ],
        "items": [
            _json_schema(
                {"item_id": "business_id", "title": "name", "categories": "categories"},
                separator=",",
                unsplit=_YELP_TITLES_WITH_COMMAS,
            ),
        ],
        "users": [
            _json_schema(
                {"user_id": "user_id"},
                distinctive_columns=("yelping_since",),
                ignore=("name", "friends", "elite", "yelping_since", "type"),
            )
        ],
        "hierarchy": [
            _json_schema({"category": "title", "parent": "parents", "alias": "alias"}),
            _json_schema({"category": "title", "parent": "parent_aliases", "alias": "alias"}),
        ],
    },
}
