"""Removal of erased authors' text from rejected records and the run history."""

import re
from collections.abc import Collection, Iterator

from pipeline.models import RejectedRecord, Run
from pipeline.utils.hashing import compute_author_hash, compute_id

_MAX_NAME_WORDS = 5
_QUOTED_VALUE = re.compile(r'"((?:[^"\\]|\\.)*+)"?')
_DELIMITED_VALUES = tuple(re.compile(rf"[^{delimiter}\r\n]+") for delimiter in ",;\t|")
_WORD = re.compile(r"[\w-]+(?:[.@'\u2019][\w-]+)*")
_TOKEN = re.compile(r"[\w.-]{3,200}")
# A byte that could not be decoded, a JSON surrogate pair, or another JSON escape.
_ESCAPE = re.compile(r'((?:\\udc[89a-f]\w)+)|(?:\\u[0-9a-fA-F]{4})+|\\["/nt]')
# The parts of an error that quote a file's first row, or one of its records, maybe truncated.
_QUOTED_INPUT = re.compile(r"(\. Its header has| has two columns named|no post could be read:) .*")
_REDACTED = "(removed by forget)"


def compute_id_hash(post_id: str) -> int:
    return compute_id("post", post_id)


def _decode_escape(match: re.Match[str]) -> str:
    if match[1]:  # Windows-1252 is by far the most common encoding besides UTF-8.
        return bytes.fromhex(match[1].replace("\\udc", "")).decode("cp1252", "replace")
    text = match[0].replace("\\/", "/").encode().decode("unicode_escape")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _find_values(record: str) -> set[str]:
    """Return every substring of `record` that could be a field, in JSON or in delimited text."""
    text = _ESCAPE.sub(_decode_escape, record)
    values = {_ESCAPE.sub(_decode_escape, value) for value in _QUOTED_VALUE.findall(record)}
    for pattern in (*_DELIMITED_VALUES, _TOKEN):
        values.update(value.strip(' "') for value in pattern.findall(text))
    return values


def find_hashes(record: str) -> Iterator[int]:
    """Yield the hash of each author name and post id that the unparsed `record` may contain."""
    for value in _find_values(record):
        yield from (compute_author_hash(value), compute_id_hash(value))
    text = _ESCAPE.sub(_decode_escape, record)
    spans = [word.span() for word in _WORD.finditer(text)]
    phrases = {
        text[start:end]
        for index, (start, _) in enumerate(spans)
        for _, end in spans[index : index + _MAX_NAME_WORDS]
    }
    yield from (compute_author_hash(phrase) for phrase in phrases if len(phrase) > 2)


def find_rejected_records(hashes: set[int], texts: Collection[str]) -> list[int]:
    """Return the ids of the records with a name or id in `hashes`, or a field in `texts`."""
    return [
        key
        for key, record in RejectedRecord.objects.values_list("id", "record").iterator()
        if not hashes.isdisjoint(find_hashes(record))
        or any(value in texts for value in _find_values(record))
    ]


def delete_rejected_records(record_ids: Collection[int]) -> None:
    RejectedRecord.objects.filter(pk__among=record_ids).delete()


def redact_run_errors(hashes: set[int]) -> None:
    """Remove quoted input from every stored error, and whole errors that match `hashes`."""
    errors = Run.objects.filter(error__isnull=False).values_list("error", flat=True).distinct()
    for error in list(errors):
        redacted = _QUOTED_INPUT.sub(rf"\1 {_REDACTED}", str(error))
        if not hashes.isdisjoint(find_hashes(redacted)):
            redacted = _REDACTED
        if redacted != error:
            Run.objects.filter(error=error).update(error=redacted)
