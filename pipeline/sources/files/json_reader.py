"""Parsers for JSON Lines and for JSON documents of any size."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import IO, Any

from pipeline.sources.envelopes import LIST_KEYS, SECONDARY_LIST_KEYS, WRAPPER_KEYS
from pipeline.sources.files import lines
from pipeline.sources.platforms import telegram
from pipeline.sources.reader import RawRecord, RecordOrRejection
from pipeline.sources.records import Rejection, SourceWideError, build_rejection
from pipeline.utils.errors import ClaimgraphError

MAX_DEPTH = 100
_DEPTH_ERROR = f"nested too deeply; the limit is {MAX_DEPTH} levels"
_DECODER = json.JSONDecoder(strict=False)
_SPACE = re.compile(r"[\s\ufeff]*")
_SCRIPT_PREFIX = re.compile(r"\s*window\.[\w.]+\s*=")
_LIST = re.compile(rf'"({"|".join(sorted(LIST_KEYS))})":\s*\[')
_MULTILINE_START = re.compile(r'\[\s*(\{|$)|\{\s*$|\{\s*".*([\[{]\s*$|,\r?\n\s*")', re.MULTILINE)


def _check_depth(value: Any, text: str) -> None:
    if len(text) <= MAX_DEPTH or text.count("{") + text.count("[") <= MAX_DEPTH:
        return
    level = [value]
    for _ in range(MAX_DEPTH):
        children = (node.values() if isinstance(node, dict) else node for node in level)
        level = [node for items in children for node in items if isinstance(node, dict | list)]
        if not level:
            return
    raise ValueError(_DEPTH_ERROR)


def _decode_line(line: str) -> Any:
    lines.validate_line(line)
    try:
        value = _DECODER.decode(line)
    except json.JSONDecodeError as error:
        raise SourceWideError(f"not a line of JSON ({error.msg}, column {error.colno})") from error
    except RecursionError as error:
        raise ValueError(_DEPTH_ERROR) from error
    if isinstance(value, dict | list):
        _check_depth(value, line)
    return value


def parse_json_lines(
    numbered_lines: Iterable[tuple[int, str]], name: str
) -> Iterator[RecordOrRejection]:
    for line_number, line in numbered_lines:
        # Concatenated files have a byte-order mark at each boundary.
        if text := line.strip(" \t\r\n\ufeff\x1a\x1e"):
            try:
                yield RawRecord(
                    f"{name} line {line_number}",
                    _decode_line(line if len(line) > lines.MAX_LINE_LENGTH else text),
                )
            except ValueError as error:
                yield build_rejection(f"{name} line {line_number}", error, text)


def is_document(head: list[str], *, has_lines_suffix: bool) -> bool:
    """Return whether the first JSON value in `head` is multi-line or over the line length limit."""
    start = "".join(head[:2]).lstrip()
    if len(head[0]) > lines.MAX_LINE_LENGTH:
        return start.startswith(("[", "window.")) or not has_lines_suffix
    try:
        _DECODER.decode(head[0])
    except ValueError, RecursionError:
        is_truncated_envelope = len(head) == 1 and not has_lines_suffix and _LIST.search(start)
        return bool(
            is_truncated_envelope or _SCRIPT_PREFIX.match(start) or _MULTILINE_START.match(start)
        )
    return False


class JsonDocumentParser:
    """A streaming parser that buffers at most two maximum-size records.

    Items of a larger array are yielded one by one, each in a copy of its envelope.
    """

    def __init__(self, head: str, stream: IO[str], name: str) -> None:
        prefix = _SCRIPT_PREFIX.match(head)
        self._text, self._offset = head, prefix.end() if prefix else 0
        self._stream, self._name, self._is_exhausted = stream, name, False
        self._line_number, self._counted_offset = 1, 0

    def parse_records(self) -> Iterator[RecordOrRejection]:
        while self._peek_character():
            if self._peek_character() in ",;":
                self._offset += 1
            else:
                yield from self._parse_values(0)

    def _get_location(self) -> str:
        self._line_number += self._text.count("\n", self._counted_offset, self._offset)
        self._counted_offset = self._offset
        return f"{self._name} line {self._line_number}"

    def _peek_character(self) -> str:
        """Return the next non-whitespace character, after buffering enough text for one record."""
        while True:
            self._offset += len(_SPACE.match(self._text, self._offset)[0])  # type: ignore[index]
            if self._is_exhausted or len(self._text) - self._offset > lines.MAX_LINE_LENGTH:
                return self._text[self._offset : self._offset + 1]
            self._get_location()
            chunk = self._stream.read(lines.MAX_LINE_LENGTH)
            self._text = self._text[self._offset :] + chunk
            self._offset = self._counted_offset = 0
            self._is_exhausted = not chunk

    def _build_error(self, cause: str) -> ClaimgraphError:
        return ClaimgraphError(f"cannot read past {self._get_location()}: {cause}")

    def _consume_character(self, expected: str) -> None:
        if self._peek_character() != expected:
            cause = (
                f"not JSON (expected {expected!r})"
                if self._peek_character()
                else "the file is truncated"
            )
            raise self._build_error(cause)
        self._offset += 1

    def _decode_value(self) -> tuple[Any, str] | str:
        """Return the next value and its text, or an error message if it cannot be decoded."""
        self._peek_character()
        try:
            value, end = _DECODER.raw_decode(self._text, self._offset)
        except RecursionError as error:
            raise self._build_error(_DEPTH_ERROR) from error
        except ValueError as error:
            cause = f"not JSON ({getattr(error, 'msg', error)})"
            return cause + f", or a record of over {lines.MAX_LINE_LENGTH:,} characters" * (
                not self._is_exhausted
            )
        if end - self._offset > lines.MAX_LINE_LENGTH and isinstance(value, dict | list):
            return f"a record is over the limit of {lines.MAX_LINE_LENGTH:,} characters"
        text, self._offset = self._text[self._offset : end], end
        return value, text

    def _iterate_members(self, opening: str, closing: str) -> Iterator[None]:
        self._consume_character(opening)
        while self._peek_character() != closing:
            if not self._peek_character():
                raise self._build_error("the file is truncated")
            yield
            if self._peek_character() != closing:
                self._consume_character(",")
        self._offset += 1

    def _parse_values(self, depth: int) -> Iterator[RecordOrRejection]:
        if depth > MAX_DEPTH:
            raise self._build_error(_DEPTH_ERROR)
        if self._peek_character() == "[":
            for _ in self._iterate_members("[", "]"):
                yield from self._parse_values(depth + 1)
            return
        location, decoded = self._get_location(), self._decode_value()
        if isinstance(decoded, str):
            if self._peek_character() != "{":
                raise self._build_error(decoded)
            yield from self._parse_envelope(depth)
            return
        try:
            lines.validate_line(decoded[1])
            if isinstance(decoded[0], dict):
                _check_depth(*decoded)
        except ValueError as error:
            # Reject only the invalid record, not its siblings.
            if self._is_envelope(decoded[0]):
                self._offset -= len(decoded[1])
                yield from self._parse_envelope(depth)
            else:
                yield build_rejection(location, error, decoded[1])
        else:
            yield RawRecord(location, decoded[0])

    @staticmethod
    def _is_envelope(value: Any) -> bool:
        if not isinstance(value, dict):
            return False
        return telegram.is_account(value) or any(
            isinstance(value.get(key), list) for key in LIST_KEYS
        )

    def _parse_envelope(self, depth: int) -> Iterator[RecordOrRejection]:
        header: dict[str, Any] = {}
        location, has_records = self._get_location(), False
        for _ in self._iterate_members("{", "}"):
            key = self._decode_value()
            if isinstance(key, str) or not isinstance(name := key[0], str):
                raise self._build_error("not JSON (expected a name in double quotes)")
            self._consume_character(":")
            is_list = self._peek_character() == "[" and name in LIST_KEYS | SECONDARY_LIST_KEYS
            if not is_list and not (self._peek_character() == "{" and name in WRAPPER_KEYS):
                if isinstance(member := self._decode_value(), str):
                    raise self._build_error(member)
                header[name] = member[0]
                continue
            has_records = True
            is_private = depth > 0 and telegram.is_private_chat(header | {name: []})
            for record in self._parse_values(depth + 1):
                if isinstance(record, RawRecord):
                    record.value = header | {name: [record.value] if is_list else record.value}
                if is_private and isinstance(record, Rejection):
                    yield replace(record, is_private=True)
                else:
                    yield record
        if not has_records:
            size_error = ValueError(
                f"the record is over the limit of {lines.MAX_LINE_LENGTH:,} characters"
            )
            yield build_rejection(location, size_error, json.dumps(header))
