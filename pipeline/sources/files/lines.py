"""Reading of numbered lines with a length limit."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO

from pipeline.sources.reader import RawRecord, RecordOrRejection
from pipeline.sources.records import SourceWideError, build_rejection

MAX_LINE_LENGTH = 10_000_000
_UNDECODED = re.compile("[\udc80-\udcff]")


def read_line(stream: IO[str]) -> str:
    """Return the next line, truncated to one character more than the length limit."""
    return stream.readline(MAX_LINE_LENGTH + 1)


def enumerate_lines(head: Iterable[str], stream: IO[str]) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of `head`, then of `stream`.

    The remainder of a truncated line is dropped.
    """
    line_number, is_truncated = 0, False
    for line in chain(head, iter(lambda: read_line(stream), "")):
        if not is_truncated:
            line_number += 1
            yield line_number, line
        is_truncated = len(line) > MAX_LINE_LENGTH and line[-1] not in "\r\n"


def validate_line(text: str) -> None:
    if len(text) > MAX_LINE_LENGTH:
        raise ValueError(f"the line is over the limit of {MAX_LINE_LENGTH:,} characters")
    if not text.isascii() and _UNDECODED.search(text):
        raise SourceWideError(
            "wrong encoding: save the file as UTF-8, or name its encoding with --encoding"
        )


def parse_plain_text(lines: Iterable[tuple[int, str]], name: str) -> Iterator[RecordOrRejection]:
    for line_number, line in lines:
        try:
            validate_line(line)
        except ValueError as error:
            yield build_rejection(f"{name} line {line_number}", error, line)
        else:
            if text := line.strip():
                yield RawRecord(f"{name} line {line_number}", {"text": text})
