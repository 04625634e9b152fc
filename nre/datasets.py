"""Reader for labelled entity pairs: JSON Lines in the format of OpenNRE or of `nre prepare`."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

NO_LABEL = "NA"
MAX_CHARACTERS = 10_000
_NO_RELATION_ALIASES = {"na", "n/a", "none", "no_relation", "other"}

Span = tuple[int, int]


class DatasetError(ValueError):
    """An unreadable or invalid data set. The message names the file and any invalid line."""


@dataclass(frozen=True, slots=True)
class RelationExample:
    """One text with the spans of an entity pair and the label of their relation."""

    text: str
    head: Span  # character offsets
    tail: Span
    pair: tuple[str, str]  # the entities' ids, or else their names
    label: str


def _parse_span(entity: dict[str, Any], max_offset: int) -> Span:
    start, stop = entity["pos"] if "pos" in entity else (entity["start"], entity["end"])
    if not (isinstance(start, int) and isinstance(stop, int) and 0 <= start < stop <= max_offset):
        raise ValueError(f"the span {start}, {stop} is not within the text")
    return start, stop


def _parse_example(record: dict[str, Any]) -> RelationExample:
    entities = [record[key] for key in (("h", "t") if "h" in record else ("head", "tail"))]
    if tokens := record.get("token"):
        text = " ".join(tokens)
        spans = [
            (len(" ".join([*tokens[:start], ""])), len(" ".join(tokens[:stop])))
            for start, stop in (_parse_span(entity, len(tokens)) for entity in entities)
        ]
    else:
        text = record["text"]
        spans = [_parse_span(entity, len(text)) for entity in entities]
    if len(text.encode().decode()) > MAX_CHARACTERS:
        raise ValueError(f"the text is longer than {MAX_CHARACTERS:,} characters")
    names = [text[start:stop].strip().casefold() for start, stop in spans]
    if not all(names) or not (label := record["relation"].strip()):
        raise ValueError("an entity or the relation is blank")
    head, tail = (
        str(entity.get("id") or name) for entity, name in zip(entities, names, strict=True)
    )
    label = NO_LABEL if label.lower() in _NO_RELATION_ALIASES else label
    return RelationExample(text, spans[0], spans[1], (head, tail), label)


def _iter_examples(lines: Iterable[bytes], path: Path) -> Iterator[RelationExample]:
    for line_number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield _parse_example(json.loads(line))
        except KeyError as error:
            raise DatasetError(f"{path}, line {line_number}: missing key {error}") from error
        except (json.JSONDecodeError, TypeError, AttributeError) as error:
            raise DatasetError(
                f"{path}, line {line_number}: expected one JSON object per line, with"
                ' "text" or "token", "h", "t" and "relation"'
            ) from error
        except ValueError as error:
            raise DatasetError(f"{path}, line {line_number}: {error}") from error


def read_examples(lines: Iterable[bytes], path: Path) -> list[RelationExample]:
    """Parse `lines`, the JSON Lines of the file at `path`. Raise DatasetError if invalid."""
    if not (examples := list(_iter_examples(lines, path))):
        raise DatasetError(f"{path} has no rows")
    return examples


def compute_split_key(pair: tuple[str, str], seed: int) -> float:
    """Hash `pair` and `seed` to a value in [0, 1), for splitting a data set by entity pair.

    A pair and its reverse have the same value.
    """
    return int(hashlib.sha256(ascii((seed, sorted(pair))).encode()).hexdigest()[:8], 16) / 16**8
