"""Parsing of WhatsApp's chat export, from Android or iOS."""

import re
from collections.abc import Iterable, Iterator, Sequence

from pipeline.sources.files import lines
from pipeline.sources.reader import RawRecord, RecordOrRejection
from pipeline.sources.records import build_rejection

# "3/14/24, 7:05 PM - " on Android and "[14.03.24, 19:05:11] " on iOS, in the phone's locale.
_MESSAGE_START = re.compile(
    r"""[\ufeff\u200e\u200f]* (?P<bracket>\[)?
    (?P<date> \d{1,4} [/.-] \s? \d{1,2} [/.-] \s? \d{1,4} ) \.? ,? \s
    (?P<time> \d\d? [:.] \d\d (?:[:.]\d\d)? ) (?: \s? (?P<half_day>[ap]) \.? \s? m \.? )?
    (?(bracket) \]\s | \s[-–]\s )
    # A system notice has no sender, though a quotation in it may have a colon.
    (?: (?P<sender> [^:"“\n]{1,100} ) : (?:[ ]|$) )?""",
    re.VERBOSE | re.IGNORECASE,
)


def is_chat(head: Sequence[str]) -> bool:
    matches = [_MESSAGE_START.match(line) for line in head]
    return bool(matches[0]) and any(match and match["sender"] for match in matches)


def _build_record(location: str, message_lines: list[str]) -> RecordOrRejection:
    text = "".join(message_lines)
    try:
        lines.validate_line(text)
        if not (start := _MESSAGE_START.match(text)):
            raise ValueError("the line is not part of a WhatsApp message")
    except ValueError as error:
        return build_rejection(location, error, text)
    half_day = f" {start['half_day']}m" if start["half_day"] else ""
    message = {
        "whatsapp_time": f"{start['date']} {start['time'].replace('.', ':')}{half_day}",
        "sender": (start["sender"] or "").strip("~ \u202f\u202a\u202c\u200e"),
        "text": text[start.end() :].replace("\r\n", "\n").rstrip(),
    }
    # Release 0.1.0 read the export as plain text.
    line_records = [{"text": line.strip()} for line in message_lines]
    return RawRecord(location, message, legacy_values=line_records)


def parse_chat(numbered_lines: Iterable[tuple[int, str]], name: str) -> Iterator[RecordOrRejection]:
    """Yield one record per message. A line without a timestamp continues the last message."""
    message_lines: list[str] = []
    location, length = name, 0
    for line_number, line in numbered_lines:
        if message_lines and (_MESSAGE_START.match(line) or length > lines.MAX_LINE_LENGTH):
            yield _build_record(location, message_lines)
            message_lines, length = [], 0
        if message_lines or line.strip():
            location = location if message_lines else f"{name} line {line_number}"
            message_lines.append(line)
            length += len(line)
    if message_lines:
        yield _build_record(location, message_lines)
