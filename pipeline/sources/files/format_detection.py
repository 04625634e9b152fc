"""Detection of a stream's format from its first lines and its name, and dispatch to its parser."""

import io
import re
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO

from pipeline.sources.files import (
    csv_parser,
    csv_reader,
    data_frames,
    json_reader,
    lines,
    whatsapp_reader,
)
from pipeline.sources.files.decoding import decode_stream
from pipeline.sources.options import ReadingOptions
from pipeline.sources.reader import RecordOrRejection
from pipeline.utils import decompression
from pipeline.utils.errors import ClaimgraphError

_JSON_LINES_SUFFIXES = (".jsonl", ".ndjson", ".jsonlines")
FORMATS = dict.fromkeys((".json", *_JSON_LINES_SUFFIXES), "json")
FORMATS |= dict.fromkeys((".csv", ".tsv", ".tab"), "csv")
_PLAIN_SUFFIXES = ("", ".txt", ".text")
_ROTATION_SUFFIX = re.compile(r"[._-]\d[\d_-]*$")
_UNSUPPORTED_SIGNATURES = {
    rb"PK\x03\x04": "a zip file or workbook, which cannot be read from a stream",
    rb"PAR1": "a Parquet file, which cannot be read from a stream",
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Excel workbook; save it as .xlsx or CSV",
    rb"ARROW1|SQLite format|%PDF-": "not JSON, CSV, .xlsx or text; export it as one of those",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar": "an archive other than zip; extract it first",
    rb"version https://git-lfs": "a Git LFS pointer; run `git lfs pull`",
    rb"(?i)\s*<(!doctype|html|\?xml)": "HTML or XML; export it as JSON or CSV",
}
_JSON_LOOKAHEAD = 1000
_JSON_START = re.compile(r"\s*(\{|\[\s*([{\]]|$)|window\.YTD\.)")
_COLUMN_NAME = re.compile(r"[\w.@#]*( [\w.]+){0,3}")


def get_format_suffix(name: str) -> str:
    """Return the format's suffix: ".csv" for "posts.CSV.gz" and for the rotated "posts.csv.1"."""
    path = PurePath(name.lower())
    path = path.with_suffix("") if path.suffix in decompression.SUFFIXES else path
    rotated_suffix = PurePath(_ROTATION_SUFFIX.sub("", path.name)).suffix
    return rotated_suffix if rotated_suffix in FORMATS else path.suffix


def _read_head(stream: IO[str]) -> list[str]:
    """Return the first lines of `stream`: only two for JSON, which a pipe may deliver slowly."""
    head: list[str] = []
    while len(head) < csv_parser.HEAD_LINES and (line := lines.read_line(stream)):
        head.append(line)
        if sum(map(len, head)) > lines.MAX_LINE_LENGTH or (
            len(head) == 2 and _JSON_START.match(head[0])
        ):
            break
    return head


def _is_table(head: list[str], options: ReadingOptions) -> bool:
    """Return whether `head` has a header.

    That is a row of short names that includes a text column or precedes two rows of equal width.
    """
    rows = [
        candidate
        for candidate in csv_reader.list_header_candidates(head)
        if all(map(_COLUMN_NAME.fullmatch, candidate.names))
    ]
    if header := csv_reader.find_header(rows, options):
        is_prose = f"{header.separator} " in head[header.line - 1]
        return header.line == 1 or (header.width > 1 and not is_prose)
    return any(
        row.line == 1
        and len(row.names) > 1
        and f"{row.separator} " not in head[0]
        and [line.count(row.separator) >= len(row.names) - 1 for line in head[1:3]] == [True] * 2
        for row in rows
    )


def _detect_format(
    head: list[str], non_blank_lines: list[str], name: str, options: ReadingOptions
) -> str:
    suffix = get_format_suffix(name)
    if _JSON_START.match(non_blank_lines[0]):
        return "json"
    if suffix in FORMATS:
        return FORMATS[suffix]
    if whatsapp_reader.is_chat(non_blank_lines):
        return "whatsapp"
    if any(line.startswith('{"') for line in non_blank_lines):
        return "json"
    if _is_table(head, options):
        return "csv"
    if suffix in _PLAIN_SUFFIXES:
        return "text"
    raise ClaimgraphError(f"cannot detect the format of {name}; pass --format json, csv or text")


def parse_stream(
    binary: io.BufferedReader[decompression.ByteCountingReader], name: str, options: ReadingOptions
) -> Iterator[RecordOrRejection]:
    for signature, description in _UNSUPPORTED_SIGNATURES.items():
        if re.match(signature, binary.peek(512)[:512]):
            raise ClaimgraphError(f"{name} is {description}")
    stream = decode_stream(binary, name, options.encoding)
    head = _read_head(stream)
    while head and not "".join(head).strip():
        head = _read_head(stream)
    if not (non_blank_lines := [line for line in head if line.strip()]):
        return iter(())
    format_name = options.format or _detect_format(head, non_blank_lines, name, options)
    numbered_lines = lines.enumerate_lines(head, stream)
    if format_name == "text":
        return lines.parse_plain_text(numbered_lines, name)
    if format_name == "whatsapp":
        return whatsapp_reader.parse_chat(numbered_lines, name)
    if format_name == "csv":
        return csv_reader.parse_table(head, numbered_lines, name, options)
    has_lines_suffix = get_format_suffix(name) in _JSON_LINES_SUFFIXES
    if not json_reader.is_document(non_blank_lines, has_lines_suffix=has_lines_suffix):
        records = json_reader.parse_json_lines(numbered_lines, name)
    else:
        # Indented JSON has the first value on its third line.
        text = "".join(head) + stream.read(_JSON_LOOKAHEAD)
        if data_frames.DOCUMENT_START.match(text):
            return data_frames.parse_document(text, stream, name, options.text_field)
        records = json_reader.JsonDocumentParser(text, stream, name).parse_records()
    return data_frames.split_data_frames(records, options.text_field)
