"""Parsers of counts, durations and timestamps, shared by command options and API parameters."""

import re
from argparse import ArgumentTypeError
from collections.abc import Collection
from datetime import datetime, timedelta

from pipeline.utils.durations import DAY, HOUR, MINUTE

_UNIT_SECONDS = {
    unit: seconds
    for units, seconds in {
        "s sec secs second seconds": 1,
        "m min mins minute minutes": MINUTE,
        "h hr hrs hour hours": HOUR,
        "d day days": DAY,
        "w week weeks": 7 * DAY,
        "mo month months": 31_557_600 // 12,
        "y yr yrs year years": 31_557_600,
    }.items()
    for unit in units.split()
}
_MAX_DURATION = timedelta(days=36_525)


def parse_positive_int(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**31:
        raise ArgumentTypeError(f"{text!r} is not a positive integer")
    return int(text)


def parse_duration(text: str, *, ambiguous_units: Collection[str] = ("M",)) -> timedelta:
    match = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([a-zA-Z]+)", text.strip())
    if not match or not float(match[1]) or match[2].lower() not in _UNIT_SECONDS:
        raise ArgumentTypeError(
            f"{text!r} is not a length of time such as 90s, 15min, 12h, 7d, 2w, 6mo or 1y"
        )
    number, unit = match.groups()
    if unit in ambiguous_units:
        raise ArgumentTypeError(
            f"{text!r} is ambiguous: write {number}mo for months or {number}min for minutes"
        )
    return min(timedelta(seconds=float(number) * _UNIT_SECONDS[unit.lower()]), _MAX_DURATION)


def parse_timestamp(text: str) -> datetime:
    from pipeline.sources.timestamps import parse_time

    try:
        return parse_time(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error).removeprefix('"created_at" ')) from error
