"""A file that cannot be read raises an error with its name, line and cause."""

import gzip
import io
import random
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.common.errors import CrowdcredError
from pipeline.sources.files.excel import MAX_WORKBOOK_BYTES
from pipeline.sources.files.streams import MAX_LINE_BYTES
from pipeline.sources.limits import MAX_CATEGORIES_PER_ITEM

HEADER = "user_id,item_id,rating,text\n"
VALID_ROW = "a,m,4,fine\n"
RECORD = '{"user_id": "a", "item_id": "m", "rating": 4}\n'
ROW_COUNT = 40_000  # more than the reader samples
LONG_TEXT = "x" * MAX_LINE_BYTES
IDS = random.Random(1).sample(range(10**9), ROW_COUNT)
GZIPPED = {
    "csv": gzip.compress((HEADER + "".join(f"{user},m,4,fine\n" for user in IDS)).encode(), 1),
    "json": gzip.compress("".join(RECORD.replace('"a"', str(user)) for user in IDS).encode(), 1),
}


def build_zip(name, content):
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        archive.writestr(name, content)
    return sink.getvalue()


CSV_START = HEADER + VALID_ROW * ROW_COUNT
ARRAY_START = "[\n" + f"{RECORD}," * ROW_COUNT
LONG_RECORD = RECORD.replace('"m"', f'"{LONG_TEXT}"')
# name: (content, code, line)
CASES = {
    "no header": (VALID_ROW, "missing_column", None),
    "repeated column": ("user_id,item_id,rating,rating\n", "duplicate_column", 1),
    "unclosed quote": (HEADER + VALID_ROW + 'b,m,4,"oops\n' + VALID_ROW * 3, "unclosed_quote", 3),
    "unclosed quote, large file": (HEADER + 'b,m,4,"oops\n' + VALID_ROW * 10**6, "unclosed_quote", 2),
    "python dicts": ("{'user_id': 'a', 'item_id': 'm', 'rating': 4}\n", "python_literals", 1),
    "python list": ("[{'user_id': 'a', 'item_id': 'm', 'rating': 4}]\n", "python_literals", 1),
    "truncated array": (ARRAY_START + RECORD[:9], "malformed_json", ROW_COUNT + 2),
    "array truncated between records": (ARRAY_START + RECORD, "malformed_json", ROW_COUNT + 3),
    "truncated envelope": (f'{{"reviews": [\n{RECORD},{RECORD[:9]}', "malformed_json", 3),
    "late windows-1252": ((CSV_START + "é,m,1,\n").encode("cp1252"), "invalid_encoding", ROW_COUNT + 2),
    "long line": (f"{CSV_START}a,m,4,{LONG_TEXT}\n{VALID_ROW}", "line_too_long", ROW_COUNT + 2),
    "long last line": (f"{CSV_START}a,m,4,{LONG_TEXT}", "line_too_long", ROW_COUNT + 2),
    "last line longer than a buffer": (CSV_START + 3 * LONG_TEXT, "line_too_long", ROW_COUNT + 2),
    "long json line": (RECORD * ROW_COUNT + LONG_RECORD, "line_too_long", ROW_COUNT + 1),
    "long json record": (f"{ARRAY_START}{LONG_RECORD}]", "line_too_long", ROW_COUNT + 2),
    "truncated parquet": (b"PAR1" + bytes(100), "damaged_parquet", None),
    "zip": (build_zip("reviews.csv", HEADER), "damaged_workbook", None),
    "xls": (b"\xd0\xcf\x11\xe0" + bytes(100), "unsupported_format", None),
    "utf-16 without a bom": ((HEADER + VALID_ROW).encode("utf-16-le"), "not_text", None),
    **{
        f"{kind} gzip truncated at {end}": (content[:end], "damaged_gzip", None)
        for kind, content in GZIPPED.items()
        for end in (30, -20_000, -4)
    },
    **{
        f"{kind} gzip with a wrong checksum": (content[:-8] + bytes(4) + content[-4:], "damaged_gzip", None)
        for kind, content in GZIPPED.items()
    },
}


@pytest.fixture
def read_error(read):
    def capture_error(*arguments, **settings):
        with pytest.raises(CrowdcredError) as raised:
            read(*arguments, **settings)
        assert raised.value.path == "data.csv" and "data.csv" in str(raised.value)
        return raised.value

    return capture_error


@pytest.mark.parametrize(("content", "code", "line"), CASES.values(), ids=CASES)
def test_unreadable_file_raises_error(read_error, content, code, line):
    error = read_error("reviews", content)
    assert (error.code, error.line) == (code, line)


def test_random_bytes_raise_error(read_error):
    assert read_error("reviews", random.Random(1).randbytes(5000)).key == "encoding"


@pytest.mark.parametrize(
    ("content", "settings", "key", "columns"),
    [
        ("Title\nwho;item_id;rating\na;m;4\n", {}, "user_id", ["who", "item_id", "rating"]),
        ('{"item_id": "m", "stars": 4}', {}, "user_id", ["item_id", "stars"]),
        (HEADER + VALID_ROW, {"columns": {"timestamp": "posted"}}, "posted", HEADER.strip().split(",")),
        (HEADER + VALID_ROW, {"filter": {"status": "ok"}}, "status", HEADER.strip().split(",")),
        (
            '{"reviewer": {"id": 7}, "item_id": "m", "rating": 4}',
            {"columns": {"user_id": "reviewer"}},
            "reviewer",
            ["reviewer.id", "item_id", "rating"],
        ),
    ],
)
def test_missing_column_error_lists_columns(read_error, content, settings, key, columns):
    error = read_error("reviews", content, **settings)
    assert (error.code, error.key, error.value) == ("missing_column", key, columns)


def test_damaged_parquet_page_raises_error(read_error):
    pq.write_table(pa.table({"user_id": ["a"], "item_id": ["m"], "rating": [4]}), buffer := io.BytesIO())
    assert read_error("reviews", b"PAR1" + b"\xff" * 8 + buffer.getvalue()[12:]).code == "damaged_parquet"


def test_oversized_workbook_raises_error(read_error):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.infolist()[0].file_size = MAX_WORKBOOK_BYTES + 1
    assert read_error("reviews", buffer.getvalue()).code == "workbook_too_large"


def test_ambiguous_or_unknown_sheet_raises_error(read_error):
    workbook = openpyxl.Workbook()
    for month in ("Jan", "Feb"):
        workbook.create_sheet(month).append(HEADER.split(","))
    workbook.save(buffer := io.BytesIO())
    assert read_error("reviews", buffer.getvalue()).code == "ambiguous_sheet"
    assert read_error("reviews", buffer.getvalue(), sheet="Mar").code == "sheet_not_found"


def test_wrong_preset_raises_error(read_error):
    assert read_error("reviews", HEADER + VALID_ROW, format="movietweetings").code == "header_mismatch"


@pytest.mark.parametrize("separator", ["|", "\nm,"], ids=["one field", "one row each"])
def test_category_limit(read, read_error, separator):
    def build_catalogue(count):
        return "item_id,categories\nm," + separator.join(f"c{n % count}" for n in range(2 * count))

    assert len(read("items", build_catalogue(MAX_CATEGORIES_PER_ITEM)).rows) == 200
    error = read_error("items", build_catalogue(MAX_CATEGORIES_PER_ITEM + 1))
    assert (error.code, error.value) == ("too_many_categories", "m")


@pytest.mark.parametrize(
    ("rating", "date", "key"),
    [
        ("-1", "", "missing"),
        ("NULL", "", "missing"),
        ("", "", "missing"),
        ("7", "", "scale"),
        ("8/10", "", "scale"),
        ("Superb", "", "rating_values"),
        ("4", "45322", "date_format"),
        ("4", "240131", "date_format"),
        ("4", "3 weeks ago", "columns"),
        ("4", "1.7E+09", "columns"),
        ("4", "31/31/2024", "date_order"),
    ],
)
def test_hint_names_the_setting_that_fits_the_value(read_error, rating, date, key):
    error = read_error("reviews", f"user_id,item_id,rating,date\na,m,{rating},{date}\n")
    assert (error.code, error.line, error.key) == ("too_many_rejects", 2, key)


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("reviews", None, "file_not_found"),
        ("reviews", HEADER + "a,m1,9,\n", "too_many_rejects"),
        ("items", "item_id,categories\n001,SF\n", "disjoint_ids"),
        ("reference", "item_id,score\n001,50\n", "disjoint_ids"),
    ],
)
def test_failed_load_stores_nothing(cli, example, name, content, code):
    path = example / f"{name}.csv"
    original = path.read_text()
    path.write_text(content) if content else path.unlink()
    assert cli("load", "--workspace", example).error.code == code

    path.write_text(original)
    assert "15 rows read = 15 accepted + 0 duplicate" in cli("load", "--workspace", example).err


def test_empty_first_load_fails(cli, example):
    (example / "reviews.csv").write_text(HEADER)
    assert cli("load", "--workspace", example).status == 1


def test_hierarchy_depth_limit(cli, example):
    levels = "".join(f"{level + 1},{level}\n" for level in range(40))
    (example / "tree.csv").write_text(f"category,parent\nSF,40\n{levels}")
    with (example / "crowdcred.toml").open("a") as config_file:
        config_file.write('\n[hierarchy]\npath = "tree.csv"\n')
    result = cli("score", "--workspace", example, "--out", example / "out")
    assert (result.status, "32" in result.err) == (1, True)
