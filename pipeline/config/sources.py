"""The sections of crowdcred.toml that describe a source."""

import re
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, model_validator

from pipeline.config.base import StrictModel

# Each row of a placeholder reviewer gets its own user_id: this prefix and 16 hex digits.
ANONYMOUS_PREFIX = "anonymous:"
# In `columns`, the name of the file without its extensions.
FILENAME_COLUMN = "{filename}"
# As `date_format`, days since 1899-12-30.
SPREADSHEET_DATE_FORMAT = "spreadsheet"

Format = Literal["movielens", "movietweetings", "hetrec", "amazon", "yelp"]
DateOrder = Literal["day-first", "month-first", "year-first"]


def _convert_to_strings(value: object) -> object:
    """Accept `"a"` for `["a"]`, `0` for `"0"` and `true` for `"true"`."""
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(str(item).lower() if isinstance(item, int | float) else item for item in values)


def _validate_scale(scale: tuple[float, float]) -> tuple[float, float]:
    if scale[0] >= scale[1]:
        raise ValueError("give the lowest value and then the highest, such as 1 and 5")
    return scale


def _validate_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f'"{name}" is not an encoding; try "utf-8", "utf-16" or "cp1252"') from None
    return name


def _validate_date_format(pattern: str) -> str:
    is_valid = re.fullmatch(r"([^%]|%[YymdjbBaAHIMSfpz%])+", pattern) and "%y" in pattern.lower()
    if not is_valid and pattern != SPREADSHEET_DATE_FORMAT:
        raise ValueError(
            f'give a strptime format with a year, such as "%y%m%d", or "{SPREADSHEET_DATE_FORMAT}"'
        )
    return pattern


Texts = Annotated[tuple[str, ...], BeforeValidator(_convert_to_strings)]
Scale = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_validate_scale)]
Encoding = Annotated[str, AfterValidator(_validate_encoding)]
DateFormat = Annotated[str, AfterValidator(_validate_date_format)]
Separator = Annotated[str, Field(min_length=1, max_length=4)]


class Source(StrictModel):
    """The location of a data set and its parser settings. Unset values come from the preset or the file."""

    kind: ClassVar[str]
    required: ClassVar[tuple[str, ...]]
    optional: ClassVar[tuple[str, ...]] = ("deleted",)

    path: Texts = ()
    url: str | None = Field(None, min_length=1, repr=False)  # of a database, instead of `path`
    table: str | None = Field(None, min_length=1)
    query: str | None = Field(None, min_length=1)
    cursor: str | None = Field(None, min_length=1)  # a column that increases with every change to a row
    mode: Literal["append", "snapshot"] | None = None
    format: Format | None = None
    columns: dict[str, str] = {}  # canonical name: source name, or "" to read no such column
    filter: dict[str, Texts] = {}  # source column: the values of the rows that count
    header: Texts = ()  # column names, for files that have none
    missing: Texts = ()
    delimiter: Separator | None = None
    quoted: bool | None = None
    encoding: Encoding | None = None
    sheet: str | None = None
    records: str | None = None  # the dotted path of the array of records in a JSON envelope
    unwrap_formulas: bool = False  # read ="007" as 007
    max_rejected: float = Field(0.01, ge=0, le=1)
    max_deleted: float = Field(0.3, ge=0, le=1)

    @property
    def all_columns(self) -> tuple[str, ...]:
        return self.required + self.optional

    @property
    def required_columns(self) -> tuple[str, ...]:
        """The columns that every file must have under these settings."""
        return self.required

    @property
    def has_location(self) -> bool:
        return bool(self.path or self.url)

    @model_validator(mode="after")
    def _validate_location(self) -> Self:
        if self.path and self.url:
            raise ValueError("give either path or url")
        if self.url and bool(self.table) == bool(self.query):
            raise ValueError("url needs either table or query")
        if not self.url and (self.table or self.query or self.cursor):
            raise ValueError("table, query and cursor need url")
        if not self.has_location and self.kind != "reference":
            raise ValueError("path is required, or url for a database")
        return self

    @model_validator(mode="after")
    def _validate_column_names(self) -> Self:
        for name in self.columns.keys() - self.all_columns:
            raise ValueError(
                f'the keys of columns are {", ".join(self.all_columns)}, and "{name}" is not one'
            )
        return self


class DatedSource(Source):
    """A source with a `timestamp` column."""

    date_order: DateOrder | None = None
    date_format: DateFormat | None = None


class ItemLookupSource(Source):
    """A source whose item ids must equal those of the reviews. The rewrites apply in this order."""

    remove_id_prefix: str = ""
    id_width: int | None = Field(None, ge=1, le=64)  # pads numeric ids with zeros; 1 strips leading zeros
    add_id_prefix: str = ""


class ReviewsSource(DatedSource):
    kind = "reviews"
    required = ("user_id", "item_id", "rating")
    optional = ("timestamp", "text", "deleted", "review_id")

    scale: Scale
    anonymous: Texts | None = None  # placeholder ids; [] declares that there are none
    rating_values: dict[str, FiniteFloat] = {}


class ItemsSource(ItemLookupSource):
    kind = "items"
    required = ("item_id", "categories")
    optional = ("title", "deleted")

    separator: Separator | None = None  # between the categories of one field
    path_separator: Separator | None = None  # between the levels of one category
    list_is_path: bool = False  # a list is one category, from its root down
    unsplit: Texts = ()  # categories that contain the separator

    @property
    def required_columns(self) -> tuple[str, ...]:
        return ("item_id", "title") if self.columns.get("categories") == "" else self.required


class ReferenceSource(ItemLookupSource):
    """Trusted scores: files with their own scale, or the ratings of named reviewers."""

    kind = "reference"
    required = ("item_id", "score")
    optional = ("title", "year", "deleted")

    scale: Scale | None = None
    reviewers: Texts = ()
    match: Literal["id", "title"] = "id"

    @property
    def required_columns(self) -> tuple[str, ...]:
        return ("title", "score") if self.match == "title" else self.required

    @model_validator(mode="after")
    def _validate_origin(self) -> Self:
        if self.has_location == bool(self.reviewers):
            raise ValueError("give either path and scale, or reviewers")
        if self.has_location and not self.scale:
            raise ValueError("scale is missing; write the lowest and highest score, such as scale = [0, 100]")
        if self.reviewers and self.scale:
            raise ValueError("named reviewers rate on the scale of [reviews]; remove scale")
        return self


class HierarchySource(Source):
    kind = "hierarchy"
    required = ("category", "parent")
    optional = ("alias", "deleted")  # other rows may refer to their parent by its alias


class UsersSource(Source):
    kind = "users"
    required = ("user_id",)

    ignore: Texts = ()  # columns that are not attributes
    categorical: Texts = ()  # columns whose numbers are codes, not quantities


class VerdictsSource(DatedSource):
    kind = "verdicts"
    required = ("user_id", "verdict")
    optional = ("item_id", "timestamp")


SOURCE_KINDS: dict[str, type[Source]] = {
    source.kind: source
    for source in (ReviewsSource, ItemsSource, ReferenceSource, HierarchySource, UsersSource, VerdictsSource)
}
