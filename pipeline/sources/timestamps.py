"""Timestamp parsing that rejects ambiguous dates."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from pipeline.sources.records import SourceWideError

# Abbreviations that the time zone database uses for one offset only, and CST for the Americas.
_ZONE_NAMES = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "MST PDT", -6: "CST MDT", -5: "EST CDT",
    -4: "EDT AST", -3: "ADT", 0: "UTC GMT Z WET", 1: "CET BST WEST WAT", 2: "CEST EET SAST CAT",
    3: "EEST MSK EAT", 5: "PKT", 7: "WIB", 8: "HKT SGT AWST", 9: "JST KST", 9.5: "ACST",
    10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONE_SECONDS = {
    name: int(hours * 3600) for hours, names in _ZONE_NAMES.items() for name in names.split()
}
_NUMERIC_DATE = re.compile(
    r"(?<![\d:./-])(\d{1,2})([/.-]|(?<!\s\d)(?<!\s\d\d) ) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?![\d:])"
)
_DOTTED_TIME = re.compile(r"(?<=[\d,]) (\d\d?)[.h](\d\d)(?:\.(\d\d))?(?= ?[AaPp][Mm]$|$)")
# From 2001 to 2033, in seconds down to nanoseconds. That rules out 201504091030, which is a date.
_EPOCH = re.compile(r"(1\d{9})(?:\d{3}){0,3}(?:[.,]\d+)?")
# A spreadsheet's count of days, from 1995 to 2036.
_SERIAL_DAY = re.compile(r"(?:3[5-9]|4\d)\d{3}(?:[.,]\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_TWITTER_TIMESTAMP = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
# JavaScript's "GMT+0200 (CEST)", whose sign dateutil would invert.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?")
_DATE_ORDERS = ("dmy", "mdy", "ymd")
_EARLIEST_YEAR = 2004
_MIN_DECISIVE_SPAN = timedelta(days=360)


class AmbiguousDateError(SourceWideError):
    """A date that is valid in more than one day, month and year order."""


class TimestampParser:
    """A parser for the timestamps of one source, which infers their date order."""

    def __init__(self, order: str | None = None, zone: str | None = None) -> None:
        self._explicit_order, self._zone = order, ZoneInfo(zone) if zone else UTC
        self._possible_orders = set(_DATE_ORDERS)
        # The earliest and the latest date in each order.
        self._date_ranges: dict[str, tuple[date, date]] = {}
        # The zone's own abbreviations, such as IST, are not ambiguous.
        seasons = [datetime(2024, month, 1, tzinfo=self._zone) for month in (1, 7)]
        self._zone_seconds = _ZONE_SECONDS | {
            str(season.tzname()): int((season.utcoffset() or timedelta()).total_seconds())
            for season in seasons
        }
        # What release 0.1.0 gave for the last timestamp, if it took another date order.
        self.legacy_time: datetime | None = None
        self._legacy_order: str | None = None
        # While False, a later row may show that the source mixes two date orders.
        self.has_seen_all = False

    def parse_timestamp(self, raw_text: str) -> datetime:
        """Return `raw_text` as a UTC datetime."""
        text = raw_text.strip()[:100]
        try:
            self.legacy_time = self._legacy_order = None
            timestamp = self._parse_known_formats(text)
            if self._legacy_order:
                legacy_parser = TimestampParser(
                    self._legacy_order, getattr(self._zone, "key", None)
                )
                self.legacy_time = legacy_parser.parse_timestamp(text)
            return timestamp.replace(tzinfo=timestamp.tzinfo or self._zone).astimezone(UTC)
        except SourceWideError as error:
            raise type(error)(f'"created_at" {text!r} {error}') from None
        except (ValueError, ArithmeticError) as error:
            hint = "write it like 2024-03-25T12:00:00Z"
            raise SourceWideError(f'"created_at" {text!r} is not a date; {hint}') from error

    def _parse_known_formats(self, text: str) -> datetime:
        if epoch := _EPOCH.fullmatch(text):
            return datetime.fromtimestamp(int(epoch[1]), UTC)
        if text.isdecimal() and len(text) > 8:
            return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S")
        if "." in text or "h" in text:
            text = _DOTTED_TIME.sub(
                lambda match: f" {match[1]}:{match[2]}:{match[3] or '00'}", text
            )
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if _SERIAL_DAY.fullmatch(text):
            return _SPREADSHEET_EPOCH + timedelta(
                seconds=round(float(text.replace(",", ".")) * 86_400)
            )
        if _TWITTER_TIMESTAMP.fullmatch(text):
            return datetime.strptime(text, "%a %b %d %H:%M:%S %z %Y")
        text = _NUMERIC_DATE.sub(self._resolve_date, text, count=1)
        return _parse_free_form(text, self._get_utc_offset)

    def _resolve_date(self, match: re.Match[str]) -> str:
        separator, dates_by_order = match[2], _list_valid_dates(match[1], match[3], match[4])
        if self._explicit_order:
            if self._explicit_order not in dates_by_order:
                raise SourceWideError(f"is not a date in --date-order {self._explicit_order}")
            return dates_by_order[self._explicit_order].isoformat()
        # A year-first reading in the future, or before social media, is not a real alternative.
        year = dates_by_order.get("ymd", date.min).year
        if len(dates_by_order) > 1 and not _EARLIEST_YEAR <= year <= date.today().year:
            dates_by_order.pop("ymd", None)
        if not dates_by_order:
            raise ValueError("no such day")
        self._possible_orders.intersection_update(dates_by_order)
        for order, day in dates_by_order.items():
            earliest, latest = self._date_ranges.get(order, (day, day))
            self._date_ranges[order] = min(earliest, day), max(latest, day)
        orders = (self.has_seen_all and self._select_orders(separator)) or set(dates_by_order)
        day, *other_days = {dates_by_order[order] for order in orders}
        if other_days:
            raise AmbiguousDateError(
                "is valid in several date orders, and no other date resolves it;"
                f" pass --date-order {' or '.join(sorted(orders))}"
            )
        legacy_orders = ("mdy", "dmy") if separator == " " else ("dmy", "mdy")
        if separator == " " or (separator != "-" and orders == {"ymd"}):
            legacy_order = next((order for order in legacy_orders if order in dates_by_order), None)
            self._legacy_order = legacy_order
        return day.isoformat()

    def _select_orders(self, separator: str) -> set[str]:
        """Return the orders that fit all dates of the source."""
        orders = set(self._possible_orders)
        if "ymd" in orders and len(orders) > 1:
            # Swapping days and two-digit years spreads the dates over many more years.
            spans = {order: last - first for order, (first, last) in self._date_ranges.items()}
            other_span = min(spans[order] for order in orders - {"ymd"})
            if 2 * spans["ymd"] < other_span > _MIN_DECISIVE_SPAN:
                return {"ymd"}
            if 2 * other_span < spans["ymd"]:
                orders.remove("ymd")
        # Dates with dots have the day first in every locale that uses them.
        return {"dmy"} if separator == "." and "dmy" in orders else orders

    def _get_utc_offset(self, zone: str | None, seconds: int | None) -> int | None:
        if seconds is not None or not zone:
            return seconds
        if zone not in self._zone_seconds:
            raise SourceWideError(
                f"has the unknown or ambiguous time zone {zone}; pass its --time-zone"
            )
        return self._zone_seconds[zone]


def _list_valid_dates(*parts: str) -> dict[str, date]:
    dates_by_order = {}
    for order in _DATE_ORDERS:
        year, month, day = (int(parts[order.index(letter)]) for letter in "ymd")
        century = 0 if year > 99 else 1900 if year > 68 else 2000
        with suppress(ValueError):
            dates_by_order[order] = date(century + year, month, day)
    return dates_by_order


def _parse_free_form(text: str, get_utc_offset: Any) -> datetime:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    text = _NAMED_OFFSET.sub(r"\1", text).replace("·", " ")
    # dateutil fills missing parts from `default`, so two defaults must give equal results.
    first_result, second_result = (
        parser.parse(text, default=datetime(2000 + number, number, number), tzinfos=get_utc_offset)
        for number in (1, 3)
    )
    if first_result != second_result:
        raise ValueError("incomplete")
    return first_result


def parse_time(text: str) -> datetime:
    """Return `text` as a UTC datetime. A time without a zone is interpreted as UTC."""
    timestamp_parser = TimestampParser()
    timestamp_parser.has_seen_all = True
    return timestamp_parser.parse_timestamp(text)
