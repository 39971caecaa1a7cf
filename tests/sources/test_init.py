"""`crowdcred init`, on synthetic files."""

import json

import openpyxl
import pyarrow.parquet as pq
import pytest

from pipeline.sources.discovery.scales import infer_scale

REVIEWS = "user_id,item_id,rating,timestamp\na,m,1,2024-01-01\nb,m,5,2024-01-02\n"


def build_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def test_inferred_settings_reproduce_the_example_tables(cli, example, tmp_path):
    assert cli("score", "--workspace", example, "--out", tmp_path / "before").status == 0
    failure = cli("init", example, "--workspace", example)
    assert failure.error.code == "config_exists"

    result = cli("init", *example.glob("*.*"), "--workspace", tmp_path / "new")
    assert "scale = [0, 100] is a guess" in result.out and "podium_profiles.json" in result.out
    assert cli("score", "--workspace", tmp_path / "new", "--out", tmp_path / "after").status == 0
    for table in (tmp_path / "before").iterdir():
        before, after = (pq.read_table(path) for path in (table, tmp_path / "after" / table.name))
        order = [(name, "ascending") for name in before.column_names[:2]]
        assert before.sort_by(order) == after.sort_by(order)


HETREC_DATE = "\tdate_day\tdate_month\tdate_year\tdate_hour\tdate_minute\tdate_second"
PRESETS = {
    "movielens": (
        ("movielens", [0.5, 5]),
        {
            "reviews": "userId,movieId,rating,timestamp\n1,2,3.5,978300000\n",
            "items": "movieId,title,genres\n2,T,War\n",
        },
    ),
    "movielens 1M": (
        ("movielens", [1, 5]),
        {"reviews": "1::2::5::978300000\n", "items": "2::T::War\n", "users": "1::F::25::10::01234\n"},
    ),
    "movielens 100K": (
        ("movielens", [1, 5]),
        {
            "reviews": "1\t2\t5\t978300000\n",
            "items": "2|T||||0|1" + "|0" * 17,
            "users": "1|24|M|writer|T8H1N\n",
        },
    ),
    "movietweetings": (
        ("movietweetings", [0, 10]),
        {"reviews": "1::0000002::7::978300000\n", "items": "0000002::T::War\n"},
    ),
    "hetrec": (
        ("hetrec", [0.5, 5]),
        {
            "reviews": f"userID\tmovieID\trating{HETREC_DATE}\n1\t2\t4.5\t1\t1\t2006\t0\t0\t0\n",
            "items": "movieID\tgenre\n2\tWar\n",
            "reference": "id\ttitle\trtAllCriticsRating\n2\tT\t7\n",
        },
    ),
    "amazon 2018": (
        ("amazon", [1, 5]),
        {
            "reviews": build_json_lines(
                {"reviewerID": "u", "asin": "p", "overall": 4, "unixReviewTime": 978300000}
            ),
            "items": build_json_lines({"asin": "p", "category": ["A", "B"]}),
        },
    ),
    "amazon 2023": (
        ("amazon", [1, 5]),
        {
            "reviews": build_json_lines({"user_id": "u", "asin": "c", "parent_asin": "p", "rating": 4}),
            "items": build_json_lines({"parent_asin": "p", "categories": ["A", "B"]}),
        },
    ),
    "yelp": (
        ("yelp", [1, 5]),
        {
            "reviews": build_json_lines(
                {"user_id": "u", "business_id": "b", "stars": 4, "date": "2018-07-07 22:09:11"}
            ),
            "items": build_json_lines(
                {"business_id": "b", "name": "B", "stars": 4, "categories": "Tea, Coffee & Cake"}
            ),
            "hierarchy": json.dumps([{"alias": "tea", "title": "Tea, Coffee & Cake", "parents": []}]),
        },
    ),
}


@pytest.mark.parametrize(("expected", "contents"), PRESETS.values(), ids=PRESETS)
def test_preset_is_detected_from_content(init, expected, contents):
    names = {kind: f"file{number}" for number, kind in enumerate(contents)}
    settings, _ = init({names[kind]: content for kind, content in contents.items()})
    if expected[0] == "hetrec":  # the file of the reference also has the titles
        names["items"] = [names["items"], names["reference"]]
    assert {kind: (section["path"], section["format"]) for kind, section in settings.items()} == {
        kind: (name, expected[0]) for kind, name in names.items()
    }
    assert settings["reviews"]["scale"] == expected[1]
    assert settings["items"].get("unsplit") == (["Tea, Coffee & Cake"] if "hierarchy" in contents else None)


def test_infers_columns_separators_and_null_markers(init):
    settings, out = init(
        {
            'it\'s "new".csv': "Export\nCustomer;Product ID;Stars;Review Date\n"
            "a;m;1;13/01/2024\nb;m;5;14/01/2024\n",
            "shop.csv": 'id,name,genres,critic_score\nm,M,"A > B, C",80\n',
            "people.csv": "customer_id,age\na,?\nb,30\n",
            "notes.txt": "Nothing here.\n",
        }
    )
    columns = {"user_id": "Customer", "item_id": "Product ID", "rating": "Stars", "timestamp": "Review Date"}
    assert settings["reviews"] == {
        "path": 'it\'s "new".csv',
        "columns": columns,
        "scale": [1, 5],
        "date_order": "day-first",
    }
    assert (settings["items"]["separator"], settings["items"]["path_separator"]) == (",", ">")
    assert settings["reference"]["columns"] == {"item_id": "id", "score": "critic_score", "title": "name"}
    assert settings["users"]["missing"] == ["?"]
    assert "dated 2024-01-13 to 2024-01-14" in out and "notes.txt is no known source" in out


def test_one_file_can_be_reviews_and_catalogue(init):
    settings, _ = init({"all.csv": "user,item,rating,genre\na,m,1,SF\nb,m,5,SF\n"})
    assert settings["items"]["path"] == settings["reviews"]["path"] == "all.csv"


def test_sheets_of_one_workbook(init, tmp_path):
    workbook = openpyxl.Workbook()
    for name, text in {"Ratings": REVIEWS, "Films": "item_id,categories\nm,SF"}.items():
        sheet = workbook.create_sheet(name)
        for line in text.splitlines():
            sheet.append(line.split(","))
    workbook.save(tmp_path / "all.xlsx")
    settings, _ = init({"all.xlsx": None})
    assert (settings["reviews"]["sheet"], settings["items"]["sheet"]) == ("Ratings", "Films")


def test_daily_files_become_a_glob_and_share_their_date_order(init):
    days = {
        f"in/day-2024-02-{day}.csv": f"user_id,item_id,rating,date\na,m,4,{day}/02/2024\n" for day in (11, 13)
    }
    settings, _ = init(days)
    assert (settings["reviews"]["path"], settings["reviews"]["date_order"]) == ("in/day*.csv", "day-first")


def test_ambiguous_date_order_fails_until_it_is_given(init, try_init, tmp_path):
    files = {"r.csv": REVIEWS.replace("2024-01-01", "01/02/2024")}
    assert try_init(files).error.code == "ambiguous_date_order"
    assert not (tmp_path / "crowdcred.toml").exists()
    assert init(files, "--date-order", "month-first")[0]["reviews"]["date_order"] == "month-first"


def test_given_columns_and_scale(init, try_init):
    error = try_init({"r.csv": "Wer,Was,Note\na,m,2\nb,m,7\n"}).error
    assert (error.code, error.key, error.value) == ("unmapped_column", "user_id", ["Wer", "Was", "Note"])

    columns = ["--column=user_id=Wer", "--column=item_id=Was", "--column=rating=Note"]
    settings, out = init({"r.csv": None}, *columns, "--scale", 1, 6)
    assert settings["reviews"]["scale"] == [1, 6] and "1 row will be rejected: rating off the scale" in out


@pytest.mark.parametrize(
    "options",
    [
        ("--scale", 5, 1),
        ("--scale", 1, "nan"),
        ("--encoding", "klingon"),
        ("--column", "stars"),
        ("--date-format", "%q"),
    ],
)
def test_invalid_option_is_named(cli, example, options):
    result = cli("init", example, "--workspace", example, "--force", *options)
    assert (result.status, result.error.key) == (2, options[0])


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({1: 9, 5: 9}, ((1, 5), True)),
        ({0: 1, 1: 500, 10: 500}, ((0, 10), True)),
        ({3: 9, 4: 9}, ((1, 5), False)),
        ({1: 500, 5: 500, 99: 1}, ((1, 5), False)),
        ({0: 99, 1: 99, 2: 99}, ((0, 2), False)),
        ({1: 99, 4: 99, 7: 99}, ((1, 7), False)),
        ({1.2: 9, 9.6: 9}, ((0, 10), False)),
        ({-10: 9, 10: 9}, ((-10, 10), False)),
    ],
)
def test_infer_scale(counts, expected):
    assert infer_scale(counts, None) == expected


def test_movietweetings_catalogue_with_short_ids_is_loaded(init, cli, tmp_path):
    settings, _ = init(
        {
            "ratings.dat": "1::0120338::2::1380000001\n1::25::10::1380000022\n2::0443::0::1380000016\n",
            "movies.dat": "0120338::Tide::Drama\n25::Moon::Short\n0443::Salt &amp; Rope::Short\n",
        }
    )
    assert settings["items"]["format"] == settings["reviews"]["format"] == "movietweetings"
    assert cli("score", "--workspace", tmp_path, "--out", tmp_path / "out").status == 0
    titles = pq.read_table(tmp_path / "out" / "groups.parquet")["title"].to_pylist()
    assert sorted(titles) == ["Moon", "Salt & Rope", "Tide"]
