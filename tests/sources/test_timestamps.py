from datetime import UTC, datetime

import pytest

from pipeline.sources.timestamps import parse_time
from pipeline.utils.errors import ClaimgraphError


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-25T12:00:00Z",
        "2024-03-25 12:00",
        "2024-03-25T13:00:00+01:00",
        "2024-03-25T12:00:00.000000000Z",
        "Mon Mar 25 12:00:00 +0000 2024",
        "25/03/2024 12:00",
        "3/25/24 12:00 PM",
        "25.03.2024, 12:00",
        "March 25, 2024 8:00 AM EDT",
        "12:00 PM · Mar 25, 2024",
        "Mon Mar 25 2024 14:00:00 GMT+0200 (EET)",
        "202403251200",
        "25/03/2024 12.00",
        "2024-03-25 12.00",
        "25 03 2024 12:00",
        "25.03.24 12:00",
        "2024-03-25 13:00:00 BST",
        "2024-03-25 21:00 JST",
        "2024-03-25 12.00.00",
        "1711368000.0",
        "1711368000000",
        "1711368000000000",
        "45376.5",
    ],
)
def test_parse_time_any_notation_gives_utc(text):
    assert parse_time(text) == datetime(2024, 3, 25, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2024", "--date-order dmy or mdy"),
        ("15-04-13", "--date-order dmy or ymd"),
        ("25 March 2024 12:00 IST", "time zone IST"),
        ("March", "is not a date"),
        ("31/31/2024", "is not a date"),
        ("1:" + "9" * 60, "is not a date"),
    ],
)
def test_parse_time_ambiguous_or_invalid_raises_error(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_time(text)


def build_dated_records(*dates):
    return [{"text": "x", "date": date_text} for date_text in dates]


@pytest.mark.parametrize(("last_date", "month"), [("13/02/2024", 2), ("02/13/2024", 1)])
def test_date_order_is_inferred_from_later_row(read_items, last_date, month):
    posts = read_items(build_dated_records("2024-05-05", "01/02/2024", last_date))
    assert [post.created_at.month for post in posts] == [5, month, 2]


@pytest.mark.parametrize(
    ("dates", "expected_date"),
    [
        (["04 03 2024", "25 03 2024"], "2024-03-04"),
        (["24/03/05 10:00", "24/03/06 10:00"], "2024-03-05"),
        (["24-03-05", "24-04-17"], "2024-03-05"),
        (["24/03/15", "25/03/15"], "2015-03-24"),
        (["04.03.2024"], "2024-03-04"),
        (["04.03.2024", "04.25.2024"], "2024-04-03"),
    ],
)
def test_date_order_fits_all_rows(read_items, dates, expected_date):
    assert str(read_items(build_dated_records(*dates))[0].created_at.date()) == expected_date


@pytest.mark.parametrize("date_text", ["24/03/15", "04 03 2024"])
def test_date_order_single_ambiguous_date_raises_error(read_items, date_text):
    with pytest.raises(ClaimgraphError, match="--date-order dmy or"):
        read_items(build_dated_records(date_text))


def test_time_zone_option_resolves_ambiguous_abbreviation(read_items):
    [post] = read_items(build_dated_records("2024-03-25 17:30 IST"), "--time-zone=Asia/Kolkata")
    assert post.created_at == datetime(2024, 3, 25, 12, tzinfo=UTC)


def test_date_order_conflicting_rows_rejects_ambiguous_date(read_items):
    _, rejection, _ = read_items(build_dated_records("13/02/2024", "01/02/2024", "02/13/2024"))
    assert "--date-order" in rejection.reason


def test_date_order_ambiguous_requires_option(read_items):
    records = build_dated_records("01/02/2024", "03/04/2024")
    with pytest.raises(ClaimgraphError, match=r"line 1: .*--date-order dmy or mdy"):
        read_items(records)
    assert [post.created_at.month for post in read_items(records, "--date-order=mdy")] == [1, 3]


def test_time_zone_applies_only_to_naive_times(read_items):
    records = build_dated_records("2024-07-01 12:00", "2024-07-01T12:00Z")
    assert [post.created_at.hour for post in read_items(records, "--time-zone=Europe/Paris")] == [
        10,
        12,
    ]
