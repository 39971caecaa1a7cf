"""Variants of a file must give the same rows as the clean file."""

import gzip
import io
import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

HEADER = "user_id,item_id,rating,timestamp\n"
CLEAN_CSV = HEADER + "zoë,m1,4,1704110400\nbob,m2,3.5,1704196800\n"
ROWS = [("zoë", "m1", 4, datetime(2024, 1, 1, 12), None), ("bob", "m2", 3.5, datetime(2024, 1, 2, 12), None)]
RECORDS = [
    {"user_id": "zoë", "item_id": "m1", "rating": 4, "timestamp": 1704110400},
    {"user_id": "bob", "item_id": "m2", "rating": 3.5, "timestamp": 1704196800},
]
JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def build_parquet(table):
    pq.write_table(table, buffer := io.BytesIO())
    return buffer.getvalue()


def build_workbook(**sheets):
    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(buffer := io.BytesIO())
    return buffer.getvalue()


SHEET = [["Export"], [], ["User ID", "Item ID", "Rating", "Timestamp"], *(row[:4] for row in ROWS)]
VARIANTS = {
    "clean": CLEAN_CSV,
    "semicolons": CLEAN_CSV.replace(",", ";"),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "pipes": CLEAN_CSV.replace(",", "|"),
    "double colons": CLEAN_CSV.replace(",", "::"),
    "crlf": CLEAN_CSV.replace("\n", "\r\n"),
    "cr": CLEAN_CSV.replace("\n", "\r"),
    "mixed line ends": CLEAN_CSV.replace("\n", "\r\n", 2),
    "no last line end": CLEAN_CSV.rstrip(),
    "bom": CLEAN_CSV.encode("utf-8-sig"),
    "utf-16": CLEAN_CSV.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN_CSV).encode("utf-16-be"),
    "windows-1252": CLEAN_CSV.encode("cp1252"),
    "header spelling": CLEAN_CSV.replace(HEADER, "User ID, itemId ,RATING,Time-Stamp\n"),
    "synonym for the date": CLEAN_CSV.replace("timestamp", "Review Date"),
    "order and extra columns": "x,rating,timestamp,item_id,user_id\n"
    ",4,1704110400,m1,zoë\n1,3.5,1704196800,m2,bob\n",
    "title": 'Reviews of "2024\n\n' + CLEAN_CSV,
    "padded title": "Reviews,,,\n,,,\n" + CLEAN_CSV,
    "sep line": "sep=;\n" + CLEAN_CSV.replace(",", ";"),
    "padded rows": CLEAN_CSV.replace("\n", ",,\n"),
    "blank rows": CLEAN_CSV.replace("\n", "\n\n,,,\n  \n , , ,\n"),
    "spaces": CLEAN_CSV.replace(",", " , ").replace("\n", " \n"),
    "no-break spaces": CLEAN_CSV.replace(",", "\xa0,\xa0").replace("\n", "\xa0\n"),
    "all quoted": "".join('"' + line.replace(",", '", "') + '"\n' for line in CLEAN_CSV.splitlines()),
    "decimal comma": CLEAN_CSV.replace(",", ";").replace("3.5", "3,5"),
    "quoted decimal comma": CLEAN_CSV.replace("3.5", '"3,5"'),
    "gzip": gzip.compress(CLEAN_CSV.encode()),
    "gzip in two members": gzip.compress(CLEAN_CSV.encode()[:40]) + gzip.compress(CLEAN_CSV.encode()[40:]),
    "gzipped utf-16": gzip.compress(CLEAN_CSV.encode("utf-16")),
    "json lines": JSON_LINES,
    "json lines, malformed": ("\n" + JSON_LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
    "json lines, gzipped": gzip.compress(JSON_LINES.encode()),
    "json array": json.dumps(RECORDS),
    "json array, utf-16": json.dumps(RECORDS, indent=2).encode("utf-16"),
    "json array, gzipped": gzip.compress(json.dumps(RECORDS).encode()),
    "parquet": build_parquet(pa.Table.from_pylist(RECORDS)),
    "parquet, gzipped": gzip.compress(build_parquet(pa.Table.from_pylist(RECORDS))),
    "parquet with reserved names": build_parquet(
        pa.Table.from_pylist([{"raw": 1, "line": 2, "a\"'": 3} | r for r in RECORDS])
    ),
    "xlsx": build_workbook(notes=[["Read me"]], data=SHEET),
}


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_variant(read, content):
    result = read("reviews", content)
    assert (result.rows, result.rejects, result.counts[0].read) == (ROWS, [], 2)


@pytest.mark.parametrize("memory_limit", [10**12, 0], ids=["in memory", "spilled"])
def test_mixed_formats_preserve_file_order(read, memory_limit):
    result = read("reviews", *VARIANTS.values(), memory_limit=memory_limit)
    assert result.rows == ROWS * len(VARIANTS)
    assert result.file_numbers == sorted(2 * list(range(len(VARIANTS))))


def test_configured_parser_settings(read):
    assert read("reviews", CLEAN_CSV.replace(",", "¦"), delimiter="¦").rows == ROWS
    assert read("reviews", CLEAN_CSV.encode("mac-roman"), encoding="mac-roman").rows == ROWS
    assert read("reviews", CLEAN_CSV.removeprefix(HEADER), header=HEADER.strip().split(",")).rows == ROWS
    assert read("reviews", CLEAN_CSV.replace("rating", "Sterne"), columns={"rating": "sterne"}).rows == ROWS
    assert read("reviews", build_workbook(old=SHEET[:4], new=SHEET), sheet="new").rows == ROWS
    assert read("reviews", CLEAN_CSV, columns={"timestamp": ""}).get_column(3) == [None, None]


@pytest.mark.parametrize("content", ["", "\n\n", HEADER, HEADER.strip(), "[]", build_workbook()])
@pytest.mark.parametrize("kind", ["reviews", "users"])
def test_empty_file_has_no_rows(read, kind, content):
    result = read(kind, content)
    assert (result.rows, result.counts[0].read) == ([], 0)


def test_late_values_are_not_forced_into_the_type_of_earlier_ones(read):
    late = ["007,7,3.5", "7,007,1", "12345678901234567890,12345678901234567891,2", "NA,null,5"]
    rows = read("reviews", "user_id,item_id,rating\n" + "1,2,3\n" * 50_000 + "\n".join(late)).rows
    assert [f"{user},{item},{rating:g}" for user, item, rating, *_ in rows[50_000:]] == late


def test_twenty_digit_json_ids_keep_precision(read):
    assert read("reviews", '{"user_id": 98765432109876543211, "item_id": 7, "rating": "4"}').rows == [
        ("98765432109876543211", "7", 4, None, None)
    ]


@pytest.mark.parametrize("title", ["", "Title\n"], ids=["direct", "normalized"])
def test_quoted_text_with_line_breaks(read, title):
    content = title + 'user_id,item_id,rating,text\na,m,4,"One,\r\n\r\n""two"""\nb,m,2,\nc,m,1,a 5" disk\n'
    assert read("reviews", content).get_column(4) == ['One,\n\n"two"', "", 'a 5" disk']


@pytest.mark.parametrize(
    "name", ["my reviews.csv", 'it\'s "new".csv', "r[1]*?.csv", "rating=1.gz", "日本.csv"]
)
def test_special_characters_in_file_names(read, name, tmp_path):
    (tmp_path / name).write_text(CLEAN_CSV, encoding="utf-8")
    (tmp_path / "r1xx.csv").write_text(CLEAN_CSV, encoding="utf-8")
    assert read("reviews", tmp_path / name).rows == ROWS


@pytest.mark.parametrize(
    "ids", [pa.array([7, 42]), pa.array([7.0, 42.0]), pa.array(["7", "42"]).dictionary_encode()]
)
def test_parquet_ids_match_csv_ids(read, ids):
    table = pa.table({"user_id": ids, "item_id": ids, "rating": pa.array([3.3, 4], pa.float32())})
    reviews = read("reviews", build_parquet(table))
    assert reviews.get_column(1) == read("items", "item_id,categories\n7,a\n42,b\n").get_column(0)
    assert reviews.get_column(2) == [3.3, 4]


@pytest.mark.parametrize(
    "when",
    [
        pa.array([datetime(2024, 1, 2)], pa.timestamp("ns")),
        pa.array([datetime(2024, 1, 2, tzinfo=UTC)], pa.timestamp("ms", "Asia/Tokyo")),
        pa.array([date(2024, 1, 2)]),
        pa.array([1704153600.0]),
    ],
)
def test_parquet_dates(read, when):
    table = pa.table({"user_id": ["a"], "item_id": ["m"], "rating": [1], "timestamp": when})
    assert read("reviews", build_parquet(table)).get_column(3) == [datetime(2024, 1, 2)]


@pytest.mark.parametrize(
    "content",
    [
        "item_id,categories\nm, Film  Noir | SF |\n",
        "item_id\tcategories\nm\t'Film Noir', 'SF'\n",
        "item_id,category\nm,Film Noir\nm,SF\n",
        'item_id,categories\nm,"[""Film Noir"", ""SF""]"\n',
        "item_id,categories\nm,\"['Film Noir', 'SF']\"\n",
        '{"item_id": "m", "categories": ["Film Noir", null, "SF"]}',
        build_parquet(pa.table({"item_id": ["m"], "categories": [["Film Noir", "SF"]]})),
    ],
)
def test_category_list_formats(read, content):
    assert read("items", content).rows == [("m", None, ["Film Noir"]), ("m", None, ["SF"])]


def test_accents_are_composed_in_categories(read):
    assert read("items", "item_id,categories\nm,Cafe\u0301\n").get_column(2) == [["Café"]]
    assert read("hierarchy", "category,parent\nCafe\u0301,Cafe\u0301s\n").rows == [("Café", "Cafés")]


def test_categories_that_differ_in_case_or_spacing_are_one(cli, example, tmp_path):
    def score_categories(out):
        assert cli("score", "--workspace", example, "--out", tmp_path / out).status == 0
        rows = pq.read_table(tmp_path / out / "categories.parquet").to_pylist()
        return sorted((row["category"].lower(), row["n_items"], row["prior"]) for row in rows)

    clean, items = score_categories("clean"), example / "items.csv"
    items.write_text(items.read_text().replace("SF|Horror\n", " sf|HORROR |SF|Horror\n"))
    assert score_categories("malformed") == clean


def test_the_host_time_zone_and_locale_change_nothing(example):
    (example / "reviews.csv").write_text(
        HEADER + "a,m1,4,2024-01-31 23:30\nb,m1,4,1 Feb 2024 00:30\nc,m1,4,1706743800\n"
    )
    command = [sys.executable, "-m", "pipeline", "score", "--as-of", "2024-01-31", "--out", "out"]
    for zone, locale in [("Asia/Tokyo", "de_DE.UTF-8"), ("America/Los_Angeles", "C")]:
        shutil.rmtree(example / "warehouse", ignore_errors=True)
        subprocess.run(command, cwd=example, env=os.environ | {"TZ": zone, "LC_ALL": locale}, check=True)
        assert sorted(pq.read_table(example / "out" / "reviewers.parquet")["user_id"].to_pylist()) == [
            "a",
            "c",
        ]


def test_category_paths(read):
    paths = [["Books", "SF"], ["Film"]]
    assert (
        read(
            "items", "item_id,categories\nm,Books > SF; Film\n", separator=";", path_separator=">"
        ).get_column(2)
        == paths
    )
    assert read("items", json.dumps({"item_id": "m", "categories": paths})).get_column(2) == paths
    assert (
        read("items", json.dumps({"item_id": "m", "categories": paths[0]}), list_is_path=True).get_column(2)
        == paths[:1]
    )
    assert read("items", "item_id,categories\nm,[new]|SF\n").get_column(2) == [["[new]"], ["SF"]]


def test_hierarchy_and_users(read):
    assert set(read("hierarchy", "category,parent\nSF, Film\nFilm,\n").rows) == {
        ("SF", "Film"),
        ("Film", None),
    }
    users = read("users", "Age;User ID;Town\n30;a;?\n;b; Oslo\n", missing="?")
    assert users.rows == [("a", "Age", "30"), ("b", "Town", "Oslo")]
    late = '{"user_id": "a"}\n' * 2000 + '{"user_id": "b", "a/b": true}'
    assert read("users", late).rows == [("a", None, None)] * 2000 + [("b", "a/b", "true")]


@pytest.mark.parametrize("title", ["", "Title\n"], ids=["direct", "normalized"])
@pytest.mark.parametrize(
    "text", ["<script>", "$5 or $10", "=1+1", "'); --", "../x", "日本語", "&amp;", "{0}%s\\n"]
)
def test_special_characters_are_preserved(read, text, title):
    assert read("reviews", f"{title}user_id,item_id,rating,text\n{text},{text},1,{text}\n").rows == [
        (text, text, 1, None, text)
    ]
    assert read("items", f"{title}item_id,title,categories\n{text},{text},{text}\n").rows == [
        (text, text, [text])
    ]
    assert read("users", f"{title}user_id,{text}\n{text},{text}\n").rows == [(text, text, text)]
