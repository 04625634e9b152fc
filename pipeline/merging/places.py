"""Whether two places can locate one event, according to the bundled name index."""

from collections.abc import Iterable, Set
from functools import lru_cache
from itertools import product

from pipeline.kb.name_index import hash_entity, load_bundled_index
from pipeline.schema.mentions import create_linked_reference

_RESOURCE_PREFIX = create_linked_reference("", "").key


@lru_cache(maxsize=100_000)
def _are_associated(first: str, second: str) -> bool:
    get_context = load_bundled_index().get_context
    return hash_entity(first) in get_context(second) or hash_entity(second) in get_context(first)


def _has_associated_pair(first: Iterable[str], second: Iterable[str]) -> bool:
    """Return whether the index associates a pair of entities, such as a town and its country."""
    return any(_are_associated(*pair) for pair in product(first, second))


@lru_cache(maxsize=10_000)
def _find_place_entity(word: str) -> str:
    return load_bundled_index().resolve_redirect(word.title().replace(" ", "_"))


def are_place_words_compatible(first: Iterable[str], second: Iterable[str]) -> bool:
    return _has_associated_pair(map(_find_place_entity, first), map(_find_place_entity, second))


def list_place_entities(keys: Iterable[str]) -> list[str]:
    return [key.removeprefix(_RESOURCE_PREFIX) for key in keys if key.startswith(_RESOURCE_PREFIX)]


def are_place_keys_compatible(first: Set[str], second: Set[str]) -> bool:
    """Return whether posts with these sets of place node keys may be about one event."""
    if not first or not second or not first.isdisjoint(second):
        return True
    first_entities, second_entities = list_place_entities(first), list_place_entities(second)
    # An unlinked place may be a street or a misspelling in the linked one.
    if bool(first_entities) != bool(second_entities):
        return True
    return _has_associated_pair(first_entities, second_entities)
