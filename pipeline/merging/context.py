"""The context of a statement, which tells one occurrence of an event from another."""

import re
from collections.abc import Collection

from pipeline.merging.lexicon import get_word_set
from pipeline.schema.mentions import NodeReference
from pipeline.schema.stored_analysis import StoredStatement
from pipeline.utils.durations import DAY

_MAX_DAY = 36_525  # in 2070
_MAX_PLACES = 4
# Negated, these imply "yet": "the victim has not been identified".
_DISCLOSURE_PREDICATES = get_word_set("disclosure_predicates")
_OTHER_TIME_ADVERB = re.compile(r"\b(?:no longer|any ?longer|any ?more|yet)\b", re.IGNORECASE)
# The perfect, the progressive, the future, and failures or refusals to act.
_PROVISIONAL_RELATION = re.compile(
    r"\b(?:ha(?:s|ve)|wo(?=n)|will|still|fail\w*|refus\w*)(?:n['’]?t)?\b|(?:not|n['’]?t) \w+ing\b",
    re.IGNORECASE,
)


def compute_day(timestamp: int | None) -> int | None:
    """Return the days since 1970, or None if `timestamp` is missing or from an unset clock."""
    day = (timestamp or 0) // DAY
    return day if abs(day) > 1 and day < _MAX_DAY else None


def list_places(
    subject: NodeReference, object_: NodeReference | None, referents: Collection[NodeReference]
) -> list[str]:
    """Return the keys of the places that identify the event, unless a name does."""
    if subject.type != "concept" or (object_ and object_.type not in ("concept", "place")):
        return []
    if object_ and object_.type == "place":
        return [object_.key]
    keys = (item.key for item in referents if item.type == "place")
    return sorted(list(dict.fromkeys(keys))[:_MAX_PLACES])


def _get_relation(statement: StoredStatement, text: str) -> str:
    return " ".join(text[start:end] for start, end in statement.spans.get("relation", ()))


def is_provisional_denial(statement: StoredStatement, text: str) -> bool:
    """Return whether `statement` denies an event only up to its own time: `has not resigned`."""
    return statement.stance.negated and bool(
        _PROVISIONAL_RELATION.search(_get_relation(statement, text))
    )


def is_other_time(statement: StoredStatement, text: str) -> bool:
    """Return whether `statement` negates a state only for now: `no longer`, `not yet`."""
    if not statement.stance.negated:
        return False
    is_pending = statement.object is None and statement.predicate in _DISCLOSURE_PREDICATES
    return is_pending or bool(_OTHER_TIME_ADVERB.search(_get_relation(statement, text)))
