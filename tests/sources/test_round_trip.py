"""Random tables, format_table in random dialects, are read back as they were."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime, timedelta, timezone

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = ["user_id", "item_id", "rating", "timestamp", "text"]
DATES = [
    lambda when: int(when.replace(tzinfo=UTC).timestamp()),
    lambda when: int(when.replace(tzinfo=UTC).timestamp()) * 1000,
    lambda when: when.isoformat(),
    lambda when: when.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=-9.5))).isoformat(),
    lambda when: when.strftime("%d/%m/%Y %H:%M:%S"),
    lambda when: when.strftime("%B %d, %Y %I:%M:%S %p"),
]

texts = st.text("ab07 ,;|:\t\n\"'\\{[#$é€", min_size=1, max_size=8).map(str.strip).filter(bool)
timestamps = st.datetimes(datetime(1980, 1, 1), datetime(2060, 1, 1)).map(
    lambda when: when.replace(microsecond=0)
)
ratings = st.integers(10, 50).map(lambda tenths: tenths / 10)
tables = st.lists(
    st.tuples(texts, texts, ratings, st.none() | timestamps, st.just("") | texts), min_size=1, max_size=8
)
memory_limits = st.sampled_from([10**12, 0])  # 0 spills the rows to Parquet
seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def format_table(draw, table):
    """A header and rows of cells, with the columns in any order and spelling."""
    format_date = draw(st.sampled_from(DATES))
    format_name = draw(st.sampled_from([str, str.upper, lambda name: name.replace("_", " ").title()]))
    format_rating = draw(st.sampled_from([float, lambda rating: f"{rating:g}".replace(".", ",")]))
    rows = [[*map(format_name, NAMES), "extra"]]
    rows += [
        [user, item, format_rating(rating), when and format_date(when), text, "x"]
        for user, item, rating, when, text in table
    ]
    order = draw(st.permutations(range(6)))
    return [[row[index] for index in order] for row in rows]


def encode_text(draw, text):
    content = text.encode(draw(st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"])))
    return gzip.compress(content) if draw(st.booleans()) else content


@seeded
@given(tables, st.data())
def test_delimited(read, table, data):
    draw = data.draw
    invalid_indices = draw(st.sets(st.integers(1, len(table)), max_size=min(3, len(table) - 1)))
    table = [(*row[:2], 9, *row[3:]) if n in invalid_indices else row for n, row in enumerate(table, 1)]
    end = draw(st.sampled_from(["\n", "\r\n"]))
    out = io.StringIO(draw(st.sampled_from(["", "", "Title\n", "Title,,,\r\n\n"])), newline="")
    out.seek(0, io.SEEK_END)
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer = csv.writer(out, delimiter=draw(st.sampled_from(",;\t|")), quoting=quoting, lineterminator=end)
    lines = []
    for row in format_table(draw, table):
        lines.append(out.getvalue().count("\n") + 1)
        writer.writerow(row)
        out.write(end * draw(st.integers(0, 1)))

    result = read(
        "reviews", encode_text(draw, out.getvalue()), date_order="day-first", memory_limit=draw(memory_limits)
    )
    assert result.rows == [row for n, row in enumerate(table, 1) if n not in invalid_indices]
    assert [line for line, *_ in result.rejects] == [lines[n] for n in sorted(invalid_indices)]


@settings(seeded, max_examples=30)
@given(tables, st.data())
def test_other_formats(read, table, data):
    header, *rows = format_table(data.draw, table)
    records = [dict(zip(header, row, strict=True)) for row in rows]
    container, buffer = data.draw(st.sampled_from(["lines", "array", "parquet", "xlsx"])), io.BytesIO()
    if container == "lines":
        buffer.write(
            encode_text(data.draw, "\n".join(json.dumps(record, ensure_ascii=False) for record in records))
        )
    elif container == "array":
        buffer.write(
            encode_text(data.draw, json.dumps(records, indent=data.draw(st.sampled_from([None, 2]))))
        )
    elif container == "parquet":
        pq.write_table(pa.Table.from_pylist(records), buffer)
    else:
        workbook = openpyxl.Workbook()
        for row in [header, *rows]:
            workbook.active.append(row)
        workbook.save(buffer)
    assert (
        read("reviews", buffer.getvalue(), date_order="day-first", memory_limit=data.draw(memory_limits)).rows
        == table
    )
