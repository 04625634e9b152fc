"""Escaping and formatting of values for XML 1.0, which cannot represent most control characters."""

import re
from collections.abc import Callable, Iterable
from operator import getitem

from pipeline.export.records import CellValue

XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_MAX_CACHE_SIZE = 1000
_UNSAFE_CHARACTERS = re.compile('[&<>"\x00-\x1f\ud800-\udfff\ufffe\uffff]')
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"} | {
    space: f"&#{ord(space)};" for space in "\t\n\r"
}


def _get_replacement(match: re.Match[str]) -> str:
    return _ESCAPES.get(match[0], "")


def escape_xml(text: str) -> str:
    """Escape `text` for an element or a double-quoted attribute, dropping invalid characters."""
    return text if text.isalnum() else _UNSAFE_CHARACTERS.sub(_get_replacement, text)


class _ElementCache(dict[CellValue, str]):
    """Cache of one column's XML elements by value. A lookup is ten times faster than formatting."""

    def __init__(self, prefix: str, suffix: str) -> None:
        self._prefix, self._suffix = prefix, suffix

    def __missing__(self, value: CellValue) -> str:
        if len(self) > _MAX_CACHE_SIZE:
            self.clear()
        text = escape_xml(value) if isinstance(value, str) else value
        element = self[value] = "" if value is None else f"{self._prefix}{text}{self._suffix}"
        return element


def build_element_formatter(
    prefix_template: str, columns: Iterable[str], suffix: str
) -> Callable[[Iterable[CellValue]], str]:
    """Return a function that formats one XML element for each value that is not None.

    `prefix_template` contains {} as the placeholder for the column name.
    """
    caches = [_ElementCache(prefix_template.format(name), suffix) for name in columns]
    return lambda values: "".join(map(getitem, caches, values, strict=True))
