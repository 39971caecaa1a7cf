"""Names and values that `init` recognizes. It writes each match to crowdcred.toml."""

# In order of preference: ids, then e-mail addresses, then display names, which are not unique.
COLUMN_NAMES = {
    "user_id": (
        *("reviewer_id", "customer_id", "rater_id", "member_id", "profile_id", "author_id", "account_id"),
        *("uid", "author.steamid", "steamid", "user.user_id", "reviewer.user_id", "customer_number"),
        *("user", "reviewer", "customer", "rater", "username", "member", "user_profile", "author.uri"),
        *("reviewer_email", "customer_email", "author_email", "user_email", "email"),
        *("reviewer_name", "author", "author_name", "customer_name", "profile_name", "user.username"),
        *("author.username", "nickname", "user_nickname", "display_name", "user_display_name", "screen_name"),
        *(
            "critic",
            "critic_name",
            "benutzer",
            "kunde",
            "utilisateur",
            "usuario",
            "autor",
            "auteur",
            "用户",
            "用户id",
        ),
    ),
    "item_id": (
        *("movie_id", "product_id", "business_id", "place_id", "book_id", "film_id", "restaurant_id"),
        *("game_id", "anime_id", "hotel_id", "listing_id", "recipe_id", "app_id", "beer_id", "beer_beerid"),
        *("product_productid", "product_external_id", "comment_post_id", "location_id", "offering_id"),
        *("gmap_id", "course_id", "podcast_id", "song_id", "track_id", "album_id", "show_id", "venue_id"),
        *("wine_id", "shop_id", "store_id", "company_id", "article_id", "imdb_id", "tconst", "parent_asin"),
        *("asin", "asins", "isbn", "isbn13", "sku", "product_sku", "iid", "package_name", "product_handle"),
        *(
            "item",
            "movie",
            "product",
            "business",
            "place",
            "book",
            "film",
            "restaurant",
            "app",
            "game",
            "hotel",
        ),
        *(
            "item_name",
            "product_name",
            "restaurant_name",
            "hotel_name",
            "app_name",
            "game_name",
            "place_name",
        ),
        *("business_name", "beer_name", "company_name", "location_name", "airline_name", "movie_name"),
        *(
            "product_title",
            "movie_title",
            "book_title",
            "produkt",
            "artikel",
            "produit",
            "producto",
            "商品id",
        ),
    ),
    "rating": (
        *(
            "stars",
            "star_rating",
            "overall",
            "overall_rating",
            "rating_overall",
            "ratings.overall",
            "book_rating",
        ),
        *(
            "user_rating",
            "my_rating",
            "rating_value",
            "rating_review",
            "score",
            "user_score",
            "overall_score",
        ),
        *("my_score", "star", "rate", "grade", "is_recommended", "voted_up", "recommended", "recommend"),
        *("recommendation", "liked", "thumbs", "vote", "bewertung", "sterne", "puntuación", "评分", "評価"),
    ),
    "timestamp": (
        *(
            "at",
            "date_created_gmt",
            "date_gmt",
            "date_created",
            "timestamp_created",
            "created_date",
            "created_on",
        ),
        *(
            "published_at",
            "published_date",
            "date_published",
            "published_at_date",
            "posted_at",
            "date_posted",
        ),
        *(
            "posted",
            "posted_on",
            "submission_time",
            "date_added",
            "unix_time",
            "time_unix",
            "updated",
            "date_read",
        ),
        *("updated_at", "datum", "fecha", "时间"),
    ),
    "text": ("content", "review_full", "review_comment", "message", "feedback", "review_content"),
    "title": (
        "primary_title",
        "app_name",
        "game_name",
        "restaurant_name",
        "hotel_name",
        "beer_name",
        "movie_name",
    ),
    "categories": (
        *("genres", "genre", "cuisines", "cuisine", "rcuisine", "category_path", "product_category"),
        *("product_type", "category_name", "main_category", "beer_style", "class", "tags", "topics"),
    ),
    "score": (
        *("critic_score", "critics_score", "expert_score", "reference_score", "metascore", "reference"),
        *("critic_rating", "expert_rating", "tomatometer", "tomatometer_rating"),
    ),
    "year": ("start_year", "release_date", "released"),
    "category": ("child", "subcategory", "name", "title"),
    "parent": ("parent_category", "parent_name", "broader"),
    "review_id": ("recommendationid", "comment_id", "id"),
}
# Exports qualify their column names, as in review_rating and comment_author.
COLUMN_PREFIXES = ("review", "reviews", "comment", "attributes")
# In a catalogue, these are not reviewers.
AUTHOR_COLUMNS = ("author", "author_id", "author_name", "autor", "auteur")
STATUS_COLUMNS = ("status", "review_status", "moderation_status", "comment_approved", "approved", "curated")
DATE_PARTITION_KEYS = ("dt", "date", "ds", "day")

# Lowercase words, from the worst rating to the best. The first word of a scale has the value of its key.
RATING_SCALES = (
    *((0, words) for words in (
        ("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y"), ("not recommended", "recommended"),
        ("down", "up"), ("thumbs down", "thumbs up"), ("dislike", "like"), ("negative", "positive"),
        ("rotten", "fresh"), ("👎", "👍"),
    )),
    *((1, words) for words in (
        ("negative", "neutral", "positive"),
        ("one", "two", "three", "four", "five"),
        ("terrible", "poor", "average", "very good", "excellent"),
        ("poor", "fair", "good", "very good", "excellent"),
        ("bad", "poor", "average", "great", "excellent"),
        ("did not like it", "it was ok", "liked it", "really liked it", "it was amazing"),
        ("很差", "较差", "还行", "推荐", "力荐"),
    )),
)  # fmt: skip
UNRATED_CODES = (-1, -9, -99, -999, -9999, 99, 999, 9999)

# Tried in this order on dates that the reader cannot parse by itself.
DATE_FORMATS = ("%y%m%d", "%d%m%y", "%m%d%y", "%Y%m", "%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%b %Y", "%Y")

# Patterns for the snake_case names of user columns.
IDENTIFYING_COLUMN = (
    r"((user|first|last|full|nick|display|screen|real|sur|reviewer|customer|profile)_?)?name"
    r"|(.*_)?(e_?mail|phone|password|token|ip|url|avatar|friends|street|address)(_.*)?"
)
CODE_COLUMN = (
    r"(.*_)?(id|code|zip|zipcode|postcode|occupation|region|country|state|city|gender|sex|type|segment)"
)
