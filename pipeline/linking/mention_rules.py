"""Rules that correct the boundaries of tagged entities and detect entities that the tagger missed.

They use only the bundled index, so a post's mentions do not depend on a custom index.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from openie.lexicon import get_word_list
from openie.tree import SUBJECT_DEPS, EntitySpan, Token
from pipeline.kb.name_index import NameEvidence, get_word_stats, is_demonym, load_bundled_index
from pipeline.text.normalization import normalize_name

_MAX_WORDS = 8
_HONORIFICS = get_word_list("honorifics") - {"lady", "lord"}
_PERSON_TITLES = get_word_list("honorifics") | get_word_list("roles")
_NON_NAME_WORDS = _PERSON_TITLES | get_word_list("times")
_NAME_CONNECTORS = frozenset(("-", "–", "&", "'s", "’s", "'", "’"))
_TITLE_EVIDENCE = NameEvidence.TITLE | NameEvidence.SHORT_TITLE


def _is_capitalized(word: Token) -> bool:
    return word.entity is not None or word.text[0].isupper()


def _is_hashtag_or_handle(word: Token) -> bool:
    return word.text[0] in "#@" and len(word.text) > 1


@lru_cache(maxsize=100_000)
def _lookup_name_key(key: str) -> tuple[bool, int, str]:
    """Return whether `key` is a prefix of an indexed name, and the evidence flags and entity type
    of its top candidate.
    """
    index = load_bundled_index()
    if not index.has_key_prefix(key):
        return False, 0, "other"
    candidates = [
        candidate
        for candidate in index.find_candidates(key)
        if candidate.entity_type not in ("topic", "concept")
    ]
    title_matches = [
        candidate
        for candidate in candidates
        if candidate.evidence & (_TITLE_EVIDENCE | NameEvidence.REDIRECT)
    ]
    if not title_matches:
        return True, 0, "other"
    top_candidate = max(
        title_matches,
        key=lambda candidate: (bool(candidate.evidence & _TITLE_EVIDENCE), candidate.popularity),
    )
    return (
        True,
        top_candidate.evidence,
        "other" if top_candidate.entity_type == "unknown" else top_candidate.entity_type,
    )


def _can_be_name(words: Sequence[Token], evidence: int, is_headline: bool) -> bool:
    first_word, last_word = words[0], words[-1]
    if not _is_capitalized(last_word) or (
        last_word.entity and last_word.entity.last_index > last_word.i
    ):
        return False
    if first_word.entity and first_word.entity == last_word.entity:
        return False
    if (
        last_word.lemma in _PERSON_TITLES and not last_word.entity
    ):  # "Russian President" belongs to the name after it
        return False
    if any(word.find_child(*SUBJECT_DEPS) and word.pos in ("VERB", "AUX") for word in words):
        return False
    if any(word.entity for word in words):
        # "President Obama" is a redirect, but only "Obama" is the name.
        is_valid_extension = evidence & _TITLE_EVIDENCE or (
            first_word.entity and last_word.entity and last_word.entity.type != "place"
        )
        return bool(
            is_valid_extension or (first_word.entity and not last_word.entity and not is_headline)
        ) and (
            first_word.lemma != "the" or not words[1].entity or words[1].entity != last_word.entity
        )
    return bool(evidence & _TITLE_EVIDENCE) and not is_headline


def _find_longest_title_match(
    tokens: Sequence[Token], start_index: int, is_headline: bool
) -> EntitySpan | None:
    """Return the longest indexed title at `start_index`, such as `Council Bluffs` where only
    `Council` was tagged.
    """
    longest_match, key = None, ""
    for word in tokens[start_index : start_index + _MAX_WORDS]:
        if _is_hashtag_or_handle(word) or not (
            (word_key := normalize_name(word.text)) or word.text in _NAME_CONNECTORS
        ):
            break
        key += word_key
        if word.i == start_index:  # A match has at least two words.
            continue
        is_prefix, evidence, entity_type = _lookup_name_key(key)
        if not is_prefix:
            break
        if evidence and _can_be_name(tokens[start_index : word.i + 1], evidence, is_headline):
            longest_match = EntitySpan(entity_type, start_index, word.i)
    return longest_match


def _match_institution_name(tokens: Sequence[Token], start_index: int) -> EntitySpan | None:
    """Return an `X of Y` name at `start_index`, such as `Ministry of Rivers`, which the tagger
    splits into two entities.
    """
    head, next_tokens = tokens[start_index], tokens[start_index + 1 : start_index + 3]
    if (
        len(next_tokens) < 2
        or next_tokens[0].text != "of"
        or not (head.entity and next_tokens[1].entity)
    ):
        return None
    is_generic = head.entity.last_index == start_index and get_word_stats(head.text).is_common
    is_institution = (
        is_generic and head.entity.type == "organisation" and head.entity != next_tokens[1].entity
    )
    return (
        EntitySpan(head.entity.type, start_index, next_tokens[1].entity.last_index)
        if is_institution
        else None
    )


def _extend_to_head_noun(name: EntitySpan, tokens: Sequence[Token]) -> EntitySpan:
    """Extend `name` over a capitalised common noun that the tagger excluded: `Norvane Water`."""
    if name.last_index + 1 == len(tokens):
        return name
    last_word, next_word = tokens[name.last_index], tokens[name.last_index + 1]
    is_head = (
        last_word.head is next_word
        and last_word.dep == "compound"
        and not _is_hashtag_or_handle(last_word)
    )
    is_untagged_title_case = (
        not next_word.entity and next_word.text.istitle() and next_word.text.isalpha()
    )
    if is_head and is_untagged_title_case and next_word.lemma not in _NON_NAME_WORDS:
        return EntitySpan(
            "organisation" if name.type == "organisation" else "other",
            name.first_index,
            next_word.i,
        )
    return name


def _strip_titles_and_possessive(name: EntitySpan, tokens: Sequence[Token]) -> EntitySpan:
    """Return `name` without leading personal titles or a trailing possessive, unless they are part
    of the name.
    """
    first, last = name.first_index, name.last_index
    while name.type == "person" and first < last and tokens[first].lower_text in _PERSON_TITLES:
        first += 1
    if first < last and tokens[last].tag == "POS" and name.type in ("person", "place"):
        last -= 1
    is_indexed_title = (
        first > name.first_index
        and _lookup_name_key(_compute_span_key(tokens, name))[1] & _TITLE_EVIDENCE
    )  # "Lady Gaga"
    return name if is_indexed_title else EntitySpan(name.type, first, last)


def _compute_span_key(tokens: Sequence[Token], name: EntitySpan) -> str:
    return normalize_name(
        "".join(word.text for word in tokens[name.first_index : name.last_index + 1])
    )


def _is_single_word_name(word: Token) -> bool:
    if _is_hashtag_or_handle(word):
        return True
    if not word.text[0].isupper() or len(word.text) < 2 or word.lemma in _NON_NAME_WORDS:
        return False
    if word.pos == "PROPN":
        return True
    is_noun = word.pos in ("NOUN", "X") and get_word_stats(word.text).is_proper_noun
    return is_noun and bool(_lookup_name_key(normalize_name(word.text))[1])


def _detect_untagged_name(
    tokens: Sequence[Token], start_index: int, text: str
) -> EntitySpan | None:
    """Return the hashtag, handle, demonym, proper noun sequence or rare capitalised word at
    `start_index`, or None.
    """
    word, last_index = tokens[start_index], start_index
    if word.pos == "ADJ" and is_demonym(word.text):
        return EntitySpan("place", start_index, start_index)
    if not _is_single_word_name(word):
        return None
    for next_word in tokens[start_index + 1 : start_index + _MAX_WORDS]:
        is_joined = next_word.pos == word.pos == "PROPN" and text[next_word.start - 1] == " "
        if (
            not is_joined
            or next_word.entity
            or _is_hashtag_or_handle(next_word)
            or _is_hashtag_or_handle(word)
        ):
            break
        if not _is_single_word_name(next_word):
            break
        last_index = next_word.i
    return EntitySpan("other", start_index, last_index)


def complete_shared_surname(word: Token, tokens: Sequence[Token]) -> str | None:
    """Return the full name of `word` if it shares the next person's surname: `Ida and Tom Brandt`.

    The index must list that name, since the two may be unrelated people.
    """
    following = tokens[word.i + 1 : word.i + 4]
    if len(following) < 3 or following[0].lemma not in ("and", "&"):
        return None
    _, given_name, surname = following
    full_name = f"{word.text} {surname.text}"
    _, evidence, entity_type = _lookup_name_key(normalize_name(full_name))
    is_person = bool(evidence) and entity_type == "person"
    return full_name if is_person and given_name.is_in_same_entity(surname) else None


def detect_names(tokens: Sequence[Token], text: str) -> Iterator[EntitySpan]:
    """Yield the non-overlapping named entities in `tokens`, in text order."""
    capitalization_flags = [
        word.text[0].isupper() for word in tokens if word.text[0].isalpha() and not word.entity
    ]
    is_headline = len(capitalization_flags) > 3 and sum(capitalization_flags) > 0.6 * len(
        capitalization_flags
    )
    index = 0
    while index < len(tokens):
        word = tokens[index]
        if not word.entity and word.text[0].islower():
            index += 1
            continue
        name = (
            _find_longest_title_match(tokens, index, is_headline) if _is_capitalized(word) else None
        )
        if word.entity and not name:
            name = _match_institution_name(tokens, index) or (
                word.entity if is_headline else _extend_to_head_noun(word.entity, tokens)
            )
        name = name or _detect_untagged_name(tokens, index, text)
        if name and not (name.first_index == name.last_index and word.lower_text in _HONORIFICS):
            yield _strip_titles_and_possessive(name, tokens)
        index = name.last_index + 1 if name else index + 1
