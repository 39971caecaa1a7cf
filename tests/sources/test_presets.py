"""Each public layout, on synthetic rows."""

import json
from datetime import datetime

import pytest

TIME = datetime(2000, 12, 31, 22, 0)  # 978300000


def build_json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "content",
    [
        "userId,movieId,rating,timestamp\n7,42,5.0,978300000\n",
        "7::42::5::978300000\n",
        "7\t42\t5\t978300000\n",
    ],
    ids=["current", "1M and 10M", "100K"],
)
def test_movielens_ratings(read, content):
    assert read("reviews", content, format="movielens").rows == [("7", "42", 5, TIME, None)]


def test_movielens_no_genres_listed_is_no_category(read):
    content = 'movieId,title,genres\n1,"Kite, The (1999)",Drama|War\n2,Blank (2001),(no genres listed)\n'
    assert read("items", content, format="movielens").rows == [
        ("1", "Kite, The (1999)", ["Drama"]),
        ("1", "Kite, The (1999)", ["War"]),
        ("2", "Blank (2001)", None),
    ]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"], ids=["1M", "10M"])
def test_movielens_movies_with_colons(read, encoding):
    content = '42::Cité: Part 2 (1999)::Drama|War\n43::"Odd" One (2000)::Drama\n'.encode(encoding)
    assert read("items", content, format="movielens").rows == [
        ("42", "Cité: Part 2 (1999)", ["Drama"]),
        ("42", "Cité: Part 2 (1999)", ["War"]),
        ("43", '"Odd" One (2000)', ["Drama"]),
    ]


def test_movielens_100k_genre_flags(read, tmp_path):
    rows = ["1|Cité (1995)|01-Jan-1995||url|0|1|0|0|0|1" + "|0" * 13, "2|Odd (1996)||||1" + "|0" * 18]
    (tmp_path / "u.item").write_text("\n".join(rows) + "\n", encoding="latin-1")
    assert read("items", tmp_path / "u.item", format="movielens").rows == [
        ("1", "Cité (1995)", ["Action"]),
        ("1", "Cité (1995)", ["Comedy"]),
        ("2", "Odd (1996)", None),
    ]
    (tmp_path / "u.genre").write_text("unknown|0\n" + "".join(f"G{n}|{n}\n" for n in range(1, 19)) + "\n")
    assert read("items", tmp_path / "u.item", format="movielens").get_column(2) == [["G1"], ["G5"], None]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("7::F::25::10::01234\n", {"gender": "F", "age": "25", "occupation": "K-12 student", "zip": "01234"}),
        ("7|24|M|writer|T8H1N\n", {"gender": "M", "age": "24", "occupation": "writer", "zip": "T8H1N"}),
    ],
)
def test_movielens_users(read, content, expected):
    rows = read("users", content, format="movielens").rows
    assert set(rows) == {("7", *pair) for pair in expected.items()}


def test_movietweetings_keeps_padded_ids_and_ratings_of_zero(read):
    reviews = read("reviews", "1::0004936::0::978300000\n", format="movietweetings", scale=(0, 10))
    assert reviews.rows == [("1", "0004936", 0, TIME, None)]
    items = read("items", "0004936::À bout (1915)::\n", format="movietweetings")
    assert items.rows == [("0004936", "À bout (1915)", None)]


def test_hetrec(read):
    def build_tsv(*rows):
        return "".join("\t".join(row.split(",")) + "\r\n" for row in rows).encode("latin-1")

    ratings = build_tsv(
        "userID,movieID,rating,date_day,date_month,date_year,date_hour,date_minute,date_second",
        "75,3,4.5,2,1,2006,3,7,6",
    )
    assert read("reviews", ratings, format="hetrec").rows == [
        ("75", "3", 4.5, datetime(2006, 1, 2, 2, 7, 6), None)
    ]
    genres = read("items", build_tsv("movieID,genre", "3,Comedy", "3,Romance"), format="hetrec")
    assert genres.rows == [("3", None, ["Comedy"]), ("3", None, ["Romance"])]
    movies = build_tsv("id,title,rtAllCriticsRating", '1,"Cité,7.5', "2,B,0", '3,C",\\N', "4,D,0.0", "5,E,9")
    reference = read("reference", movies, format="hetrec", scale=(0, 10))
    assert reference.rows == [("1", 7.5), ("2", None), ("3", None), ("4", None), ("5", 9)]
    assert (reference.counts[0].unrated, reference.rejects) == (3, [])


def test_amazon_2018(read):
    review = {"reviewerID": "A1", "asin": "B01", "overall": 4.0, "unixReviewTime": 978300000}
    content = build_json_lines(*[review] * 2000, review | {"reviewText": "Fine\nread"})
    rows = read("reviews", content, format="amazon").rows
    assert (rows[0], rows[-1]) == (("A1", "B01", 4, TIME, None), ("A1", "B01", 4, TIME, "Fine\nread"))

    metadata = build_json_lines(
        {"asin": "B01", "title": "Q &amp; A", "category": ["Magazines", "Arts &amp; Music"]},
        {"asin": "B01", "title": "Q & A", "category": ["Magazines", "Arts & Music"]},
        {"asin": "B02", "title": '<span class="a-size-medium a-color-secondary"', "category": []},
    )
    same = ("B01", "Q & A", ["Magazines", "Arts & Music"])
    assert read("items", metadata, format="amazon").rows == [same, same, ("B02", None, None)]


def test_amazon_2023_uses_the_parent_product(read):
    review = {"user_id": "U", "asin": "child", "parent_asin": "P", "rating": 5.0, "text": "Good"}
    content = build_json_lines(review | {"timestamp": 978300000000})
    assert read("reviews", content, format="amazon").rows == [("U", "P", 5, TIME, "Good")]
    metadata = build_json_lines({"parent_asin": "P", "title": "Pan", "categories": ["Home", "Kitchen"]})
    assert read("items", metadata, format="amazon").rows == [("P", "Pan", ["Home", "Kitchen"])]


def test_yelp(read):
    review = {"user_id": "u", "business_id": "b", "stars": 3.0, "date": "2018-07-07 22:09:11", "text": "Ok"}
    assert read("reviews", build_json_lines(review), format="yelp").rows == [
        ("u", "b", 3, datetime(2018, 7, 7, 22, 9, 11), "Ok")
    ]
    businesses = build_json_lines(
        {"business_id": "a", "name": "A", "categories": "Food, Beer, Wine & Spirits, Bars"},
        {"business_id": "b", "name": "B", "categories": ["Food", "Beer, Wine & Spirits"]},
        {"business_id": "c", "name": "C", "categories": None},
    )
    drinks = ["Beer, Wine & Spirits"]
    assert read("items", businesses, format="yelp").get_column(2) == [
        ["Food"],
        drinks,
        ["Bars"],
        ["Food"],
        drinks,
        None,
    ]


def test_yelp_taxonomy_aliases_become_titles(read):
    taxonomy = [
        {"alias": "beer_and_wine", "title": "Beer, Wine & Spirits", "parents": ["food", "shopping"]},
        {"alias": "food", "title": "Food", "parents": []},
        {"alias": "shopping", "title": "Shopping", "parents": []},
    ]
    assert set(read("hierarchy", json.dumps(taxonomy, indent=2), format="yelp").rows) == {
        ("Beer, Wine & Spirits", "Food"),
        ("Beer, Wine & Spirits", "Shopping"),
        ("Food", None),
        ("Shopping", None),
    }
