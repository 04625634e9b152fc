"""Removal of control characters from untrusted text before it is written to a terminal."""

import logging
from collections.abc import Iterable


def strip_unprintable(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def join_printable_lines(lines: Iterable[str]) -> str:
    return "\n".join(map(strip_unprintable, lines))


class PrintableFormatter(logging.Formatter):
    """Removes control characters from log messages, which may quote a file's name."""

    def formatMessage(self, record: logging.LogRecord) -> str:
        return join_printable_lines(super().formatMessage(record).split("\n"))
