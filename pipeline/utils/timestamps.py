"""The format of timestamps in JSON and tables."""

from datetime import datetime


def format_timestamp(timestamp: datetime | None) -> str | None:
    return timestamp.isoformat(timespec="seconds").replace("+00:00", "Z") if timestamp else None
