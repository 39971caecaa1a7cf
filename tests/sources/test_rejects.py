"""Rejected rows keep their line and reason, and their neighbours are loaded."""

import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.common.errors import RunError
from pipeline.sources.files.integrity import CSV_BUFFER_BYTES
from pipeline.sources.files.reader import RowCounts

HEADER = "user_id,item_id,rating,timestamp\n"
VALID_ROW = "a,m,4,1704110400\n"
RECORD = '{"user_id": "a", "item_id": "m", "rating": 4}'


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (",m,4,1704110400", "missing user id"),
        ("a,,4,1704110400", "missing item id"),
        ("a,m,,1704110400", "missing rating"),
        ("a,m,good,1704110400", "unreadable rating"),
        ("a,m,NaN,1704110400", "unreadable rating"),
        ("a,m,5.5,1704110400", "rating off the scale"),
        ("a,m,0,1704110400", "rating off the scale"),
        ("a,m,4,soon", "unreadable date"),
        ("a,m,4", "wrong number of fields"),
        ("a,m,3,5,1704110400", "wrong number of fields"),
        ('a,"m,4,1704110400', "unclosed quote"),
        (HEADER.strip(), "unreadable rating"),
    ],
)
def test_invalid_row_is_rejected(read, row, reason):
    result = read("reviews", f'Title\n{HEADER}"two\nlines",m,1,\n\n{row}\n{VALID_ROW}"z",m,2,\n')
    assert result.rejects == [(6, reason, row)]
    assert result.get_column(0) == ["two\nlines", "a", "z"]
    assert result.counts == [RowCounts(read=4, rejected=1)]
    assert read("reviews", f"{HEADER}{VALID_ROW}{row}").rejects == [(3, reason, row)]


def test_truncated_last_line_across_buffer_boundary(read):
    header, row = "user_id,item_id,rating,note\n", "a,m,4," + "x" * 993 + "\n"
    start = header + row * (CSV_BUFFER_BYTES // len(row) - 1)
    result = read("reviews", start + "b" * len(row))
    assert [reject[:2] for reject in result.rejects] == [(start.count("\n") + 1, "wrong number of fields")]


def test_truncated_json_line_is_rejected(read):
    result = read("reviews", f"{RECORD[:20]}\n{RECORD}\n\n{RECORD[:-1]}\n[1]\n{RECORD}\n{RECORD[:9]}")
    malformed = "truncated or malformed JSON"
    assert [reject[:2] for reject in result.rejects] == [
        (1, malformed),
        (4, malformed),
        (5, "missing user id"),
        (7, malformed),
    ]
    assert (result.rejects[0][2], len(result.rows)) == (RECORD[:20], 2)


def test_line_numbers_in_other_formats(read):
    records = [{"user_id": "a", "item_id": "m", "rating": rating} for rating in (4, 9, 3)]
    assert read("reviews", json.dumps(records, indent=1)).rejects[0][:2] == (7, "rating off the scale")

    pq.write_table(pa.Table.from_pylist(records), stored := io.BytesIO())
    [(line, _, raw)] = read("reviews", stored.getvalue()).rejects
    assert (line, json.loads(raw)) == (2, records[1])

    workbook = openpyxl.Workbook()
    for row in [[], list(records[0]), [], *(list(record.values()) for record in records)]:
        workbook.active.append(row)
    workbook.save(saved := io.BytesIO())
    assert read("reviews", saved.getvalue()).rejects == [(5, "rating off the scale", "a,m,9")]


def test_line_numbers_across_blocks_and_files(read):
    long = HEADER.replace("timestamp", "text") + 'a,m,4,"one\ntwo"\n' * 40_000 + "b,m,9,\n"
    result = read("reviews", long, HEADER + VALID_ROW * 3, HEADER + VALID_ROW * 30_000 + "c,m,9,\n")
    assert [reject[::2] for reject in result.rejects] == [(80_002, "b,m,9,"), (30_002, "c,m,9,")]
    assert [reading.read for reading in result.counts] == [40_001, 3, 30_001]


@pytest.mark.parametrize(
    ("kind", "content", "reasons"),
    [
        (
            "items",
            "item_id,categories\nm,SF\n,SF\nitem_id,categories\n",
            ["missing item id", "repeated header"],
        ),
        ("reference", "item_id,score\nm,3\nn,high\no,6\n", ["unreadable score", "score off the scale"]),
        (
            "hierarchy",
            "category,parent\nSF,Film\n,Film\ncategory,parent\n",
            ["missing category", "repeated header"],
        ),
        ("users", "user_id,age\na,3\n,4\nuser_id,age\n", ["missing user id", "repeated header"]),
    ],
)
def test_rejects_in_lookup_sources(read, kind, content, reasons):
    result = read(kind, content)
    assert (len(result.rows), [reject[:2] for reject in result.rejects]) == (1, list(enumerate(reasons, 3)))


def test_ambiguous_thousands_separator_is_rejected(read):
    result = read("reference", "item_id;score\na;1,250\nb;1,25\n", scale=(0, 5000))
    assert (result.rows, result.rejects[0][1]) == ([("b", 1.25)], "unreadable score")


def test_missing_applies_to_ratings_but_not_to_ids(read):
    result = read("reviews", HEADER + "0,0,4,\n" + "a,m,0,\na,m,0.0,\na,m, - ,\n" * 10, missing=[0, "-"])
    assert (result.get_column(0), result.counts) == (["0"], [RowCounts(read=31, unrated=30)])


@pytest.mark.parametrize(("good", "bad", "share"), [(1, 5, 0.01), (990, 10, 0.01), (10, 10, 0.5)])
def test_load_succeeds_when_rejects_are_below_limit(read, good, bad, share):
    assert len(read("reviews", HEADER + VALID_ROW * good + "a,m,9,\n" * bad, max_rejected=share).rows) == good


def test_load_fails_with_most_frequent_reason(read):
    with pytest.raises(RunError) as raised:
        read("reviews", HEADER + VALID_ROW * 989 + ",m,1,\n" + "a,m,9,\n" * 10)
    error = raised.value
    assert (error.code, error.value, error.line) == ("too_many_rejects", "rating off the scale", 992)


def test_load_fails_when_every_row_of_a_file_is_rejected(read):
    with pytest.raises(RunError) as raised:
        read("reviews", HEADER + VALID_ROW, HEADER + "a,m,9,\n", max_rejected=1)
    assert raised.value.code == "too_many_rejects"


@pytest.mark.parametrize(
    ("start", "rest"),
    [(HEADER + VALID_ROW, "b,m,2,\nc,m,9,\n"), (f"{RECORD}\n" * 2, RECORD.replace('"a"', '"b"') + "\n{\n")],
)
def test_appended_file_resumes_at_offset(read, start, rest):
    result = read("reviews", start + rest, skip_bytes=len(start))
    assert (result.get_column(0), result.rejects[0][0]) == (["b"], 4)
    assert result.counts == [RowCounts(read=2, rejected=1, skipped_bytes=len(start))]


def test_appended_file_is_reread_if_offset_is_unusable(read):
    start = HEADER + "a,m,4,13/01/2024\n"
    result = read("reviews", start + "b,m,4,01/02/2024\n", skip_bytes=len(start))
    assert ([when.month for when in result.get_column(3)], result.counts) == ([1, 2], [RowCounts(read=2)])
    assert read("reviews", (HEADER + VALID_ROW * 2).encode("utf-16"), skip_bytes=70).counts == [
        RowCounts(read=2)
    ]
