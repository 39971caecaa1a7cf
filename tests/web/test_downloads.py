import csv
import datetime as dt
import io

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.common.spreadsheets import escape_csv_formula
from pipeline.web.downloads import encode_csv_rows
from tests.support.attacked_site import GROWING_TARGET, SOCK_IDS, find_incident_id
from tests.support.web import parse_csv


def parse_rows(columns):
    return list(csv.reader(io.StringIO(encode_csv_rows(pa.record_batch(columns)).decode(), newline="")))


@given(st.lists(st.none() | st.text('=+-@;,\t\r\n "aé', max_size=6), min_size=1))
def test_exported_text_is_escaped_as_in_other_csv_files(texts):
    rows = parse_rows({"text": pa.array(texts, pa.string()), "number": [-1.5] * len(texts)})
    assert rows == [[escape_csv_formula(text or ""), "-1.5"] for text in texts]


def test_lists_times_and_nulls_are_exported_as_single_cells():
    columns = {
        "categories": [["=a", "b"], [], None],
        "reviewed_at": [dt.datetime(2024, 1, 2), dt.datetime(2024, 1, 2, 3, 4, 5, 600), None],
        "verdict": [None, None, None],
    }
    assert parse_rows(columns) == [
        ["'=a|b", "2024-01-02 00:00:00", ""],
        ["", "2024-01-02 03:04:05.000600", ""],
        ["", "", ""],
    ]


def parse_cell(cell, json_value):
    """Convert a CSV cell to the type of `json_value`."""
    match json_value:
        case bool():
            return {"true": True, "false": False}[cell]
        case int() | float():
            return pytest.approx(type(json_value)(cell))
        case list():
            return cell.split("|") if cell else []
        case str() if cell[:4].isdigit() and json_value[10:11] == "T":
            return cell.replace(" ", "T")
        case _:
            return None if json_value is None and not cell else cell


@pytest.mark.parametrize(
    ("path", "key"),
    [
        *((name, name) for name in ("items", "reviewers", "incidents")),
        *(("top", "items"), ("suspects", "reviewers"), ("incident", "accounts")),
        *(("item/reviews", "reviews"), ("reviewer/reviews", "reviews")),
    ],
)
def test_csv_has_the_values_of_the_json_list(attacked_client, path, key):
    ids = {
        "incident": find_incident_id(attacked_client, GROWING_TARGET),
        "item/reviews": GROWING_TARGET,
        "reviewer/reviews": SOCK_IDS[0],
    }
    parameters = {"id": ids[path]} if path in ids else {}
    page = attacked_client.get(f"/api/{path}", params=parameters).json()[key]
    rows = parse_csv(attacked_client.get(f"/api/{path}.csv", params=parameters).text)
    assert len(rows) == page["total"] > 0
    for row, expected in zip(rows, page["rows"], strict=False):
        assert {name: parse_cell(cell, expected[name]) for name, cell in row.items()} == expected
