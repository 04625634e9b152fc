"""Coreference between a bare surname or first name and a full name in the same post."""

import re
from collections import defaultdict
from collections.abc import Sequence

from pipeline.kb.name_index import get_word_stats
from pipeline.schema.mentions import MentionSpan, NodeReference, create_unlinked_reference
from pipeline.text.hashtags import segment_hashtag
from pipeline.text.normalization import normalize_name

COURTESY_TITLES = frozenset(("mr", "mrs", "ms", "miss"))
_SENTENCE_END = re.compile(r"[.!?:;|–—]\s|\n| - ")
# "the Hilton" and "in Washington" are not people, even if the post names a person with that
# surname.
_NON_PERSON_PREFIX = re.compile(r"\b(?:the|in|at|near) $", re.IGNORECASE)
_KINSHIP_PHRASE = re.compile(
    r"\W{0,3}(?:['’]s|and (?:his|her)) (?:\w+ )?"
    r"(?:wife|husband|son|daughter|brother|sister|father|mother|widow|cousin|uncle|aunt),? ",
    re.IGNORECASE,
)


def get_courtesy_title(mention: MentionSpan) -> str | None:
    title, _, surname = mention.label.lower().partition(" ")
    return title if title in COURTESY_TITLES and surname == mention.surface_form.lower() else None


def _is_full_name(mention: MentionSpan, reference: NodeReference) -> bool:
    if reference.type not in ("person", "place"):
        return False
    words = segment_hashtag(mention.surface_form).split()
    if len(words) < 2 or reference.type == "person":
        return len(words) > 1
    # The tagger takes "Florence Varnesco" for a place, but its last word is at most a surname.
    stats = get_word_stats(words[-1])
    is_surname = not stats.lowercase_count and stats.capitalized_count <= stats.surname_count
    is_unknown_place = reference.type == "place" and not reference.entity and len(words) == 2
    return is_unknown_place and is_surname and words[-1].istitle()


def _is_different_entity(
    text: str,
    short_mention: MentionSpan,
    short_reference: NodeReference,
    full_name_mention: MentionSpan,
) -> bool:
    text_between = text[
        min(short_mention.end, full_name_mention.end) : max(
            short_mention.start, full_name_mention.start
        )
    ]
    if _KINSHIP_PHRASE.fullmatch(text_between):  # "Brandt's son Tom Brandt"
        return True
    is_first_name = full_name_mention.surface_form.startswith(f"{short_mention.surface_form} ")
    if is_first_name and short_mention.start < full_name_mention.start:
        return True  # A first name stands for the person only after the full name.
    if short_mention.type != "person" and _NON_PERSON_PREFIX.search(
        text[max(short_mention.start - 6, 0) : short_mention.start]
    ):
        return True
    # Within a sentence, a pronoun would be used for the same person: "Ivanka Trump defends Trump".
    return short_reference.entity is not None and not _SENTENCE_END.search(text_between)


def resolve_short_names(
    text: str, mentions: Sequence[MentionSpan], references: list[NodeReference]
) -> None:
    """Update `references` in place, so that an unambiguous surname or first name refers to the node
    of the full name.
    """
    people_by_name: dict[str, dict[str, int]] = defaultdict(dict)
    titles_by_surname: dict[str, set[str]] = defaultdict(set)
    for index, (mention, reference) in enumerate(zip(mentions, references, strict=True)):
        if title := get_courtesy_title(mention):
            titles_by_surname[normalize_name(mention.surface_form)].add(title)
        elif _is_full_name(mention, reference):
            words = segment_hashtag(mention.surface_form).split()
            for word in (words[0], words[-1]):
                people_by_name[normalize_name(word)].setdefault(reference.key, index)
    for index, mention in enumerate(mentions if people_by_name else ()):
        name = normalize_name(mention.surface_form)
        if mention.form not in ("name", "proper") or name not in people_by_name:
            continue
        full_name_index, *other_indices = people_by_name[name].values()
        if other_indices or len(titles_by_surname[name]) > 1:
            if references[index].type == "person" or mention.type == "person":
                references[index] = create_unlinked_reference(mention)
        elif not _is_different_entity(text, mention, references[index], mentions[full_name_index]):
            references[index] = references[full_name_index]
