"""The names of the files in the reports directory, and in a published date."""

LATEST_LINK = "latest"
INDEX_PAGE = "index.html"
EVALUATION_FILES = ("evaluation/index.html", "evaluation/evaluation.json")
DATE_DIRECTORY_PATTERN = "[0-9][0-9][0-9][0-9]-[0-9][0-9]-[0-9][0-9]"

SUMMARY_FILE = "summary.json"
MANIFEST_FILE = "manifest.json"
ERASURE_MARKER = "withheld"
PUBLISHED_TABLES = "tables"
INTERNAL_TABLES = "keyed"

# The files of a date that may be served over HTTP. Internal tables hold review text and attributes.
PUBLIC_FILE_PATTERN = (
    r"index\.html|summary\.json|(figures|tables|panels|evaluation)/[\w-]{1,100}\.[a-z]{1,10}"
)
