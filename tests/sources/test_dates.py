import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from pipeline.common.errors import UsageError

DAY, TIME = datetime(2024, 1, 31), datetime(2024, 1, 31, 14, 30)


def build_dated_csv(*dates):
    return "user_id,item_id,rating,timestamp\n" + "".join(f'a,m,1,"{date}"\n' for date in dates)


SPELLINGS = {
    DAY: [
        *("2024-01-31", "2024-1-31", "2024/01/31", "2024.01.31", "20240131", "31/01/2024", "1/31/24"),
        *("31.01.2024", "31-01-24", "31 January 2024", "31-Jan-24", "Jan 31, 2024", "January 31st, 2024"),
        *("Wednesday, 31 Jan 2024", "31 JAN. 2024", "01 31, 2024", "1/31/2024 12:00:00 AM", "2024-Jan-31"),
        *(
            "31012024",
            "01312024",
            "２０２４年１月３１日",
            "Reviewed in India on 31 January 2024",
            "Posted: 2024-01-31",
        ),
        *("Rezension aus Deutschland vom 31. Januar 2024", "Calificado en España el 31 de enero de 2024"),
    ],
    TIME: [
        *("1706711400", "1706711400.0", "1706711400000", "1706711400000000", "1706711400000000000"),
        *("2024-01-31 14:30", "2024-01-31T14:30:00.000", "2024-01-31T14:30:00Z", "2024-01-31 14:30:00 UTC"),
        *("2024-01-31T23:30:00+09:00", "2024-02-01T01:30+11", "2024-01-31 09:30:00 -0500", "20240131143000"),
        *("2024-01-31 2:30 PM", "2024/01/31 14:30:00", "31/01/2024 14:30", "1/31/2024 2:30:00\u202fPM"),
        *("Jan 31, 2024 at 2:30pm", "Wed, 31 Jan 2024 15:30:00 +0100", "Wed Jan 31 14:30:00 +0000 2024"),
        *("31-Jan-2024 14:30:00 GMT", "20240131T143000Z", "2024-01-31 9:30:00 -05:00"),
        *("Wed Jan 31 2024 15:30:00 GMT+0100 (Central European Standard Time)", "1.7067114e+09"),
    ],
    datetime(2024, 8, 21): ["August 21st 2024"],
    datetime(2024, 9, 3): ["Sept. 3, 2024", "3 September 2024"],
    datetime(1969, 12, 31): ["-86400", "12/31/69"],
    None: ["", " ", "NA", "\\N", "0", "0000-00-00 00:00:00"],
}


@pytest.mark.parametrize("expected", SPELLINGS, ids=str)
def test_date_formats(read, expected):
    result = read("reviews", *(build_dated_csv(spelling, "1706711400") for spelling in SPELLINGS[expected]))
    assert result.rejects == []
    assert dict(zip(SPELLINGS[expected], result.get_column(3)[::2], strict=True)) == dict.fromkeys(
        SPELLINGS[expected], expected
    )


@pytest.mark.parametrize(
    "date_format", ["%m/%d/%Y %H:%M:%S", "%d.%m.%Y %-H:%M:%S", "%b %d, %Y at %-I:%M:%S %p", "%d/%m/%Y %X %z"]
)
def test_each_row_keeps_its_own_day_and_clock(read, date_format):
    rng, zone = random.Random(1), timezone(timedelta(hours=5.5) if "%z" in date_format else timedelta())
    expected = [DAY + timedelta(rng.randrange(20), 3_607 * rng.randrange(23)) for _ in range(200)]
    texts = [time.replace(tzinfo=UTC).astimezone(zone).strftime(date_format) for time in expected]
    assert read("reviews", build_dated_csv(*texts)).get_column(3) == expected


def test_invalid_dates_are_rejected(read):
    invalid_values = [
        *("soon", "2024-02-30", "13/13/2024", "2024-01-31 25:00", "14:30", "Jan 2024", "infinity", "1.7e+09"),
        *("1.70671E+09", "45322", "2024", "0024-01-31", "9999-12-31", "1e400", "31 Jan 2024 14:30 Mars"),
        *("240131", "202401", "3 weeks ago"),
    ]
    result = read("reviews", *(build_dated_csv(date, "2024-01-31") for date in invalid_values))
    assert result.get_column(3) == [DAY] * len(invalid_values)
    assert {reason for _, reason, _ in result.rejects} == {"unreadable date"}


def test_one_unambiguous_date_determines_the_order(read):
    result = read(
        "reviews", build_dated_csv("01/02/2024", "13/02/2024"), build_dated_csv("01/02/2024", "01/13/2024")
    )
    assert [(when.month, when.day) for when in result.get_column(3)] == [(2, 1), (2, 13), (1, 2), (1, 13)]


@pytest.mark.parametrize(
    ("dates", "code"),
    [
        (["01/02/2024", "3/4/2024"], "ambiguous_date_order"),
        (["13/02/2024", "02/13/2024"], "mixed_date_orders"),
    ],
)
def test_ambiguous_date_order_raises_error(read, dates, code):
    with pytest.raises(UsageError) as raised:
        read("reviews", build_dated_csv(*dates))
    assert (raised.value.code, raised.value.path, raised.value.key) == (code, "data.csv", "date_order")


def test_configured_date_order_has_priority(read):
    content = build_dated_csv("01/02/2024", "13/02/2024")
    assert read("reviews", content, date_order="day-first").get_column(3) == [
        datetime(2024, 2, 1),
        datetime(2024, 2, 13),
    ]
    other = read("reviews", content, date_order="month-first")
    assert (other.get_column(3), other.rejects[0][:2]) == ([datetime(2024, 1, 2)], (3, "unreadable date"))


def test_missing_date_leaves_review_undated(read):
    result = read("reviews", build_dated_csv("0", "n/a", "31/01/2024"), missing=[0, "n/a"])
    assert (result.get_column(3), result.rejects) == ([None, None, DAY], [])
