"""Synthetic files in the shapes of real exports: what `init` writes, and what those settings then read."""

import csv
import io
import json
import logging
import os
import shlex
import subprocess
import sys
import tomllib
from datetime import datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.common.errors import CrowdcredError
from pipeline.config.sources import ANONYMOUS_PREFIX
from pipeline.sources.discovery.paths import has_item_names
from pipeline.sources.discovery.scales import find_unrated_codes

HEADER = "user_id,item_id,rating"
ROWS = [(f"u{user}", f"m{item}", (user + item) % 5 + 1) for user in range(4) for item in range(3)]
DATES = [datetime(2024, 1, 13 + index) for index in range(len(ROWS))]


def build_csv(header, rows, delimiter=","):
    csv.writer(buffer := io.StringIO(), delimiter=delimiter).writerows([header.split(","), *rows])
    return buffer.getvalue()


def build_dated_csv(format_date):
    return build_csv(
        f"{HEADER},date", [(*row, format_date(date)) for row, date in zip(ROWS, DATES, strict=True)]
    )


@pytest.fixture
def load(init, read, tmp_path):
    """Run `init` on one file of reviews, and return its section and the rows that the section reads."""

    def load_content(content, *options, name="reviews.csv"):
        section = init({name: content}, *options)[0]["reviews"]
        result = read("reviews", tmp_path / name, **{key: section[key] for key in section.keys() - {"path"}})
        return section, result.rows

    return load_content


# Placeholder reviewers


@pytest.mark.parametrize("placeholder", ["Amazon Customer", "[deleted]", "\\N", "0", "", "Shopper (web)"])
def test_each_placeholder_row_is_its_own_reviewer(load, placeholder):
    guests = [(placeholder, f"m{index % 2}", index % 5 + 1) for index in range(14)]
    section, rows = load(build_csv(HEADER, ROWS + guests))
    assert section["anonymous"] == [placeholder]
    assert [row[:3] for row in rows[:12]] == ROWS
    assert len({row[0] for row in rows[12:] if row[0].startswith(ANONYMOUS_PREFIX)}) == 14


@pytest.mark.parametrize(
    "extra_rows",
    [[("0", f"m{item}", 3, 0) for item in range(3)], [("spammer", f"m{n % 2}", 5, n) for n in range(20)]],
    ids=["user 0", "spammer"],
)
def test_real_reviewer_is_not_a_placeholder(load, extra_rows):
    rows = [(*row[:3], 1_700_000_000 + sum(row[3:])) for row in ROWS + extra_rows]
    assert "anonymous" not in load(build_csv(f"{HEADER},timestamp", rows))[0]


def test_anonymous_ids_are_stable_across_exports(read):
    def read_ids(header, rows):
        return read("reviews", build_csv(header, rows), anonymous=["guest"]).get_column(0)

    guests = [("guest", "m", 5), ("guest", "m", 5), ("guest", "n", 1)]
    assert set(read_ids(HEADER, guests)) < set(read_ids(HEADER, [("guest", "m", 2), *reversed(guests)]))
    before, edited = (read_ids(f"{HEADER},review_id", [("guest", "m", rating, "r1")]) for rating in (1, 5))
    assert before == edited


def test_appended_anonymous_row_gets_a_new_id(read):
    start = f"{HEADER}\nguest,m,5\n"
    result = read("reviews", start + "guest,m,5\n", anonymous=["guest"], skip_bytes=len(start))
    assert len(set(result.get_column(0))) == 2


def test_load_warns_about_unconfigured_placeholder_and_formula(read, caplog):
    content = build_csv(
        HEADER, ROWS + [("Shopper", '="007"', index % 5 + 1) for index in range(14)] + [("Guest", "m", 1)]
    )
    with caplog.at_level(logging.WARNING, "crowdcred"):
        assert read("reviews", content).get_column(0).count("Shopper") == 14
        assert [record.args[0] for record in caplog.records] == ['="007"', "Shopper", "Guest"]
        caplog.clear()
        read("reviews", content, anonymous=[], unwrap_formulas=True)
        assert caplog.records == []


# Encodings


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1250", ["Świetny produkt, gorąco polecam", "Łukasz Wiśniewski"]),
        ("cp1251", ["Отличный товар", "Иван Петров"]),
        ("cp1252", ["José", "it’s 5 €"]),
        ("cp1253", ["Πολύ καλό προϊόν", "Γιώργος"]),
        ("gbk", ["这部电影非常好看", "质量一般"]),
        ("shift_jis", ["とても良い商品です", "田中さん"]),
        ("euc_kr", ["정말 좋은 제품입니다", "배송이 빨라요"]),
        ("mac_roman", ["Très bien, café délicieux", "José Müller"]),
    ],
)
def test_code_page_is_detected(read, encoding, texts):
    texts = ["fine"] * 200 + texts
    content = build_csv(f"{HEADER},text", [("u", "m", 1, text) for text in texts])
    assert read("reviews", content.encode(encoding)).get_column(4) == texts


def test_stray_byte_in_utf8_is_reported_with_its_line(read):
    content = f"{HEADER},text\nJosé,m,1,très bien\nZoë,m,2,déjà vu\n".encode() + b"Ann,m,3,it\x92s fine\n"
    with pytest.raises(CrowdcredError) as raised:
        read("reviews", content)
    assert (raised.value.code, raised.value.line) == ("mixed_encodings", 4)


def test_encoding_option_applies_to_one_file(init):
    files = {"r.csv": f"{HEADER}\nZoë,m,1\n", "i.csv": "item_id,genre\nm,Комедия\n".encode("cp866")}
    settings, _ = init(files, "--encoding", "i.csv=cp866")
    assert (settings["reviews"].get("encoding"), settings["items"]["encoding"]) == (None, "cp866")


# Dates


@pytest.mark.parametrize(
    ("pattern", "settings"),
    [
        ("%m%d%Y", {"date_order": "month-first"}),
        ("%y/%m/%d", {"date_order": "year-first"}),
        ("%d.%m.%y", {"date_order": "day-first"}),
        ("%y%m%d", {"date_format": "%y%m%d"}),
        ("%d%m%y", {"date_format": "%d%m%y"}),
    ],
)
def test_compact_dates(load, pattern, settings):
    section, rows = load(build_dated_csv(lambda date: date.strftime(pattern)))
    assert settings.items() <= section.items()
    assert [row[3] for row in rows] == DATES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("202401", datetime(2024, 1, 1)),
        ("March 2024", datetime(2024, 3, 1)),
        ("45322", datetime(2024, 1, 31)),
    ],
)
def test_months_and_day_numbers(load, text, expected):
    assert {row[3] for row in load(build_dated_csv(lambda _: text))[1]} == {expected}


@pytest.mark.parametrize("text", ["3 weeks ago", "1.7e+09"])
def test_unusable_date_column_is_left_out(load, text):
    section, rows = load(build_dated_csv(lambda _: text))
    assert section["columns"] == {"timestamp": ""}
    assert [row[:4] for row in rows] == [(*row, None) for row in ROWS]


def test_usable_date_column_replaces_an_unusable_one(load):
    rows = [(*row, "a week ago", "2024-01-01 01:00", date) for row, date in zip(ROWS, DATES, strict=True)]
    assert [row[3] for row in load(build_csv(f"{HEADER},date,created_at,created_at_gmt", rows))[1]] == DATES


# Ratings


@pytest.mark.parametrize(
    ("spellings", "values", "scale"),
    [
        (["1/10", "４／１０", "5 / 10"], [1, 4, 5], [1, 10]),
        (["Rated 2 out of 5", "4,5 von 5 Sternen", "5つ星のうち3.0"], [2, 4.5, 3], [1, 5]),
        (["★☆☆☆☆", "★★★½", "⭐️⭐️⭐️⭐️⭐️"], [1, 3.5, 5], [1, 5]),
        (["1 star", "3 stars", "5 Stars"], [1, 3, 5], [1, 5]),
        (["20%", "85%", "100%"], [20, 85, 100], [0, 100]),
        (["TRUE", "false", "True"], [1, 0, 1], [0, 1]),
        (["Recommended", "Not Recommended", "Recommended"], [1, 0, 1], [0, 1]),
        (["Terrible", "Very good", "Excellent"], [1, 4, 5], [1, 5]),
    ],
)
def test_rating_notations(load, spellings, values, scale):
    section, rows = load(
        build_csv(HEADER, [(f"u{index}", "m", text) for index, text in enumerate(spellings)])
    )
    assert ([row[2] for row in rows], section["scale"]) == (values, scale)


def test_unknown_words_need_rating_values(try_init, load):
    content = f"{HEADER}\na,m,meh\nb,m,Wow\n"
    assert try_init({"reviews.csv": content}).error.key == "rating_values"
    section, rows = load(content, "--rating-value", "meh=1", "--rating-value", "wow=3")
    assert ([row[2] for row in rows], section["scale"]) == ([1, 3], [1, 3])


@pytest.mark.parametrize("marker", ["NA", "\\N", "99", "0"])
def test_unrated_markers_are_not_ratings(load, marker):
    section, rows = load(build_csv(HEADER, ROWS + [(f"v{index}", "m0", marker) for index in range(8)]))
    assert ([row[:3] for row in rows], section["scale"]) == (ROWS, [1, 5])


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({-1: 5, 0: 5, 1: 5}, []),
        ({-10: 5, -1: 5, 3: 5, 10: 5}, []),
        ({0: 30, 1: 10, 5: 20, 10: 90}, []),
        ({0: 90, 1: 2, 5: 20, 10: 30}, [0]),
        ({12: 5, 99: 5, 100: 5}, []),
        ({-999: 1, 1: 5, 7: 5}, [-999]),
    ],
)
def test_find_unrated_codes(counts, expected):
    assert find_unrated_codes(counts, None) == expected


# Column names and file structure


@pytest.mark.parametrize(
    "header",
    [
        "userName,app_id,rating,date,review",
        "author.steamid,app_id,review_score,timestamp_created,review",
        "comment_author_email,comment_post_ID,rating,comment_date_gmt,comment_content",
        "review/profileName,beer/beerId,review/overall,review/time,review/text",
        "reviews.username,asins,reviews.rating,reviews.date,reviews.text",
        "author_id,hotel_name,rating_review,publishedDate,review_full",
    ],
    ids=["App Store", "Steam", "WooCommerce", "BeerAdvocate", "Datafiniti", "TripAdvisor"],
)
def test_common_column_names(load, header):
    expected = [(*row, date, "Fine") for row, date in zip(ROWS, DATES, strict=True)]
    assert load(build_csv(header, expected))[1] == expected


NESTED = [
    {"reviewer": {"id": user, "name": "N"}, "product": {"id": item}, "rating": rating}
    for user, item, rating in ROWS
]


def build_parquet(records):
    pq.write_table(pa.Table.from_pylist(records), buffer := io.BytesIO())
    return buffer.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(["# export", *map(json.dumps, NESTED)]),
        "\n".join(json.dumps(record, indent=1) for record in NESTED),
        json.dumps({"meta": {"links": [{"rel": "next"}]}, "data": {"reviews": NESTED}}, indent=1),
        "\n".join(json.dumps({"page": 1, "results": page}) for page in (NESTED[:5], NESTED[5:])),
        json.dumps([{"results": NESTED[:5]}, {"results": NESTED[5:]}]),
        json.dumps(
            {"reviews": [record | {"votes": float("nan"), "note": "x" * 30_000} for record in NESTED]}
        ),
        build_parquet(NESTED),
    ],
    ids=[
        "lines",
        "indented",
        "envelope",
        "page per line",
        "array of pages",
        "long envelope with NaN",
        "parquet",
    ],
)
def test_nested_fields_and_envelopes(load, content):
    assert [row[:3] for row in load(content)[1]] == ROWS


@pytest.mark.parametrize("template", ["{} {} {}", "  {}   {}  {} ", "{};{};{}"])
def test_headerless_file_loads_with_the_suggested_command(try_init, load, template):
    content = "".join(template.format(*row) + "\n" for row in ROWS)
    error = try_init({"reviews.csv": content}).error
    assert error.code == "missing_header"
    assert [row[:3] for row in load(content, *shlex.split(str(error).splitlines()[-1])[-2:])[1]] == ROWS


@pytest.mark.parametrize(
    "titles", [['"Open', "Plain", 'Closed"'], ['"Salt" and Rope', '"Open', "Last"], ["First", '"Open']]
)
def test_quotes_in_unquoted_tsv_are_text(read, titles):
    content = "item_id\ttitle\tgenres\n" + "".join(f"{n}\t{title}\t\\N\n" for n, title in enumerate(titles))
    result = read("items", content, columns={"categories": "genres"})
    assert result.rows == [(str(index), title, None) for index, title in enumerate(titles)]


def test_quoted_tsv_keeps_tabs_and_line_breaks(read):
    rows = [("a", "m", 1, "one\ttwo\n\nthree"), ("b", "m", 2, 'say "hi"')]
    assert read("reviews", build_csv(f"{HEADER},text", rows, "\t")).get_column(4) == [row[3] for row in rows]


def test_backslash_escaped_quotes(read):
    titles = ['The "Best", really', 'A 5", wide', 'Ends with "', 'Two\n"lines"', "Plain"]
    content = "item_id,title,categories\n" + "".join(
        f'm,"{title.replace('"', '\\"')}",SF\n' for title in titles
    )
    assert read("items", content).get_column(1) == [title.replace("\n", " ") for title in titles]


def test_formula_wrappers_are_removed(load):
    section, rows = load(f'{HEADER}\n="007",="0012",1\n="8",="0013",5\n')
    assert (section["unwrap_formulas"], [row[:2] for row in rows]) == (True, [("007", "0012"), ("8", "0013")])


def test_spreadsheet_errors_and_uncached_formulas_are_rejected(read):
    workbook = openpyxl.Workbook()
    for row in [
        f"{HEADER},date".split(","),
        ["#N/A", "m", 1],
        ["a", "#REF!", 1],
        ["a", "m", 1, "=DATE(2024,1,2)"],
        ["#1", "m", 1],
    ]:
        workbook.active.append(row)
    workbook.save(buffer := io.BytesIO())
    result = read("reviews", buffer.getvalue())
    assert [reason for _, reason, _ in result.rejects] == [
        "missing user id",
        "missing item id",
        "unreadable date",
    ]
    assert result.get_column(0) == ["#1"]


@pytest.mark.parametrize(
    ("header", "key"), [("Reviewer,Stars,Note", "item_id"), ("Product,Stars,Note", "user_id")]
)
def test_unmapped_file_error_lists_columns_and_values(try_init, header, key):
    error = try_init({"scrape.csv": f"{header}\nAnsa,5,Lovely\n"}).error
    assert (error.path, error.key, error.value) == ("scrape.csv", key, header.split(","))
    assert "Lovely" in str(error) and str(error).endswith(f"--column {key}=COLUMN")


def test_init_asks_for_a_column_on_a_terminal(tmp_path):
    (tmp_path / "r.csv").write_text("Wer,item_id,rating\na,m,1\nb,m,5\n")
    controller, terminal = os.openpty()
    os.write(controller, b"Wer\n")
    command = [sys.executable, "-m", "pipeline", "init", "r.csv"]
    subprocess.run(command, cwd=tmp_path, stdin=terminal, stderr=terminal, check=True, timeout=120)
    for descriptor in (controller, terminal):
        os.close(descriptor)
    assert tomllib.loads((tmp_path / "crowdcred.toml").read_text())["reviews"]["columns"] == {
        "user_id": "Wer"
    }


def test_file_per_item_takes_the_id_from_its_name(init, read, tmp_path):
    settings, _ = init({f"places/{name}.csv": f"user,stars\na,{len(name)}\n" for name in ("inn", "cafe")})
    assert (settings["reviews"]["path"], settings["reviews"]["columns"]["item_id"]) == (
        "places/*.csv",
        "{filename}",
    )
    result = read(
        "reviews", tmp_path / "places/inn.csv", name="places/inn.csv", columns=settings["reviews"]["columns"]
    )
    assert result.rows == [("a", "inn", 3, None, None)]


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        ("440100 570", False),
        ("440100 730200", True),
        ("B01X B02Y", True),
        ("r-2024-01 r-2024-02", False),
        ("page1 page2", False),
        ("inn", False),
    ],
)
def test_has_item_names(stems, expected):
    assert has_item_names([f"{stem}.csv" for stem in stems.split()]) is expected


def test_partitioned_directory_becomes_a_glob_with_dates(cli, tmp_path):
    def write_partition(day, part):
        (directory := tmp_path / f"exports/dt=2024-01-{day}").mkdir(parents=True, exist_ok=True)
        (directory / "_SUCCESS").touch()
        record = {"user_id": f"u{part}", "item_id": f"m{day}", "rating": 1 + 4 * part}
        (directory / f"part-{part}.parquet").write_bytes(build_parquet([record]))

    write_partition(11, 0)
    write_partition(12, 0)
    assert cli("init", tmp_path / "exports", "--scale", 1, 5, "--workspace", tmp_path).status == 0
    write_partition(12, 1)
    write_partition(13, 1)
    assert (
        cli("score", "--as-of", "2024-01-12", "--workspace", tmp_path, "--out", tmp_path / "out").status == 0
    )
    groups = pq.read_table(tmp_path / "out/groups.parquet").to_pylist()
    assert {group["item_id"]: group["mean_rating"] for group in groups} == {"m11": 1, "m12": 3}


def test_force_does_not_mix_data_sets(init, try_init, cli, tmp_path):
    init({"old.csv": build_csv(HEADER, ROWS)})
    assert (
        "no reviewed item has a category"
        in cli("score", "--workspace", tmp_path, "--out", tmp_path / "out").err
    )
    init({"old.csv": None}, "--force")
    error = try_init({"new.csv": build_csv(HEADER, ROWS[:5])}, "--force").error
    assert (error.code, error.value) == ("warehouse_has_other_data", [1])
    assert "old.csv" in (tmp_path / "crowdcred.toml").read_text()
    init({"new.csv": None}, "--force", "--keep-loaded")
    assert cli("unload", 1, "--workspace", tmp_path).status == 0
    init({"new.csv": None}, "--force")


# Attributes and categories


def test_identifying_columns_are_ignored_and_codes_are_categorical(init, read, tmp_path):
    users = "user_id,firstName,E-Mail,age,occupation\nu0,Ann,a@example.com,30,4\nu1,Bob,b@example.com,41,17\n"
    section = init({"r.csv": build_csv(HEADER, ROWS), "users.csv": users})[0]["users"]
    del section["path"]
    assert read("users", users, **section).rows[:2] == [("u0", "age", "30"), ("u0", "occupation", "#4")]


def test_amazon_feature_bullets_and_html_are_removed(read):
    record = {
        "asin": "B1",
        "title": 'Caf&eacute; <b>Mug</b> &#8211; 5 &lt; 6 &amp;amp; &bogus; <span class="cut',
        "category": ["Home", "Mugs", "Dishwasher safe", "Holds a lot of coffee. " * 5],
        "feature": ["Dishwasher safe"],
    }
    expected = ("B1", "Café Mug – 5 < 6 &amp; &bogus;", ["Home", "Mugs"])
    assert read("items", json.dumps(record), format="amazon").rows == [expected]


@pytest.mark.parametrize("columns", ["genre,rating", "year,average"])
def test_catalogue_with_authors_is_not_reviews(init, columns):
    books = f"book_id,title,author,{columns}\n" + "".join(f"m{n},A long title,Ann,SF,4\n" for n in range(30))
    settings, _ = init({"r.csv": build_csv(HEADER, ROWS), "books.csv": books})
    assert (settings["reviews"]["path"], settings["items"]["path"]) == ("r.csv", "books.csv")


def test_movielens_tags_are_not_reviews(init):
    tags = "".join(f"1::{item}::a long tag::978300000\n" for item in range(1, 9))
    assert (
        init({"ratings.dat": "1::2::5::978300000\n", "tags.dat": tags})[0]["reviews"]["path"] == "ratings.dat"
    )


# Deletions and verdicts


def test_deleted_column_and_filter(read):
    content = f"""{HEADER},status,deleted_at,is_deleted
a,m,1,Published,,0
b,m,,published,2024-01-02 03:00:00+01,1
c,m,3,published,,true
d,m,4,spam,NULL,
,m,5,draft,,
e,m,5,published,,perhaps
"""
    columns = "user_id, rating, is_deleted, deleted_at, is_filtered"
    result = read("reviews", content, filter={"status": "published"}, select=columns)
    assert result.rows == [
        ("a", 1, False, None, False),
        ("b", None, True, datetime(2024, 1, 2, 2), False),
        ("c", 3, True, None, False),
        ("d", 4, True, None, True),
    ]
    assert [reject[:2] for reject in result.rejects] == [(7, "unreadable deleted flag")]


def test_verdicts(read):
    result = read("verdicts", "user_id,item_id,verdict,date\na,,Fraud,\nb,m,0,31 Jan 2024\nc,,unsure,\n")
    assert result.rows == [("a", None, "fraud", None), ("b", "m", "genuine", datetime(2024, 1, 31))]
    assert [reject[:2] for reject in result.rejects] == [(4, "unreadable verdict")]
