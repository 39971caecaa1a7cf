"""Names and values that the readers recognize without configuration. This module contains only data."""

# In order of preference. Without them, a `date` column would be ignored and its reviews would be undated.
COLUMN_SYNONYMS = {
    "categories": ("category",),
    "parent": ("parents",),
    "timestamp": (
        *("reviewed_at", "rated_at", "review_date", "rating_date", "date", "datetime", "time", "ts"),
        *("created_at", "created", "review_time", "submitted_at"),
    ),
    "text": ("review_text", "review", "review_body", "comment", "comments", "body"),
    "title": ("name", "item_name", "product_name", "product_title", "movie_title", "book_title"),
    "year": ("release_year",),
}
# All of these are read if present, because a table may have both a time and a flag.
DELETION_COLUMNS = ("deleted_at", "deleted", "is_deleted")

# The following values are lowercase.
TRUE_VALUES = ("true", "t", "yes", "y", "1", "1.0")
FALSE_VALUES = ("false", "f", "no", "n", "0", "0.0")
NULL_MARKERS = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n", "-", "?")
NULL_DATES = (*NULL_MARKERS, "0", "0.0", "0000-00-00", "0000-00-00 00:00:00")
VERDICT_VALUES = {"fraud": ("fraud", *TRUE_VALUES), "genuine": ("genuine", *FALSE_VALUES)}

# Exact values that are never a title, a category or an attribute. "NA" and "None" can be.
NULL_LABELS = ("\\N", "NULL", "#N/A", "#REF!", "#VALUE!", "#FORMULA!")
# The empty string, or the error value of a spreadsheet.
INVALID_ID_PATTERN = r"(#(N/A|NAME\?|(REF|VALUE|DIV/0|NUM|NULL|SPILL|ERROR|FORMULA)!))?"

# German, French, Spanish, Italian, Portuguese and Dutch.
MONTH_NAMES = {
    "jan": ("januar", "janvier", "enero", "gennaio", "janeiro", "januari"),
    "feb": ("februar", "février", "febrero", "febbraio", "fevereiro", "februari"),
    "mar": ("märz", "mars", "marzo", "março", "maart"),
    "apr": ("avril", "abril", "aprile"),
    "may": ("mai", "mayo", "maggio", "maio", "mei"),
    "jun": ("juni", "juin", "junio", "giugno", "junho"),
    "jul": ("juli", "juillet", "julio", "luglio", "julho"),
    "aug": ("août", "agosto", "augustus"),
    "sep": ("sept", "septembre", "septiembre", "settembre", "setembro"),
    "oct": ("oktober", "octobre", "octubre", "ottobre", "outubro"),
    "nov": ("novembre", "noviembre", "novembro"),
    "dec": ("dezember", "décembre", "diciembre", "dicembre", "dezembro"),
}

# Ids that sites assign to every reviewer without an account. Lowercase.
PLACEHOLDER_IDS = (
    *("a google user", "google user", "amazon customer", "kindle customer", "a customer", "customer"),
    *("anonymous", "anonymous user", "anonym", "anonyme", "anónimo", "anônimo", "anonimo", "anoniem"),
    *("guest", "gast", "unknown", "[deleted]", "deleted user", "verified buyer", "verified customer"),
    *("a tripadvisor member", "facebook user", "etsy buyer", "flipkart customer", "amazon kunde"),
    *("client d'amazon", "cliente amazon", "cliente de amazon", "ein google-nutzer", "un usuario de google"),
    *("un utilisateur de google", "um usuário do google", "pengguna google", "пользователь google"),
    *("аноним", "匿名", "匿名用户", "[已注销]", "null", "\\n", "n/a", "none", "<na>", "undefined"),
)
# These are also real names and ids, so they are placeholders only if they have unusually many ratings.
POSSIBLE_PLACEHOLDER_IDS = ("0", "-1", "na", "nan", "-", "?", "user", "anon")
