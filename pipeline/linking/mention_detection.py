"""Mention detection: the names and noun phrases of a post that can become graph nodes."""

from collections.abc import Sequence

from nre.schema import COUNTRY_BY_DEMONYM
from openie.head_words import get_core_head, get_core_tokens, is_cashtag
from openie.phrases import Phrase, build_phrase
from openie.quantities import is_amount
from openie.tree import EntitySpan, Token
from pipeline.kb.name_index import is_demonym
from pipeline.linking.mention_rules import complete_shared_surname, detect_names
from pipeline.linking.name_coreference import COURTESY_TITLES
from pipeline.schema.mentions import MentionForm, MentionSpan
from pipeline.text.hashtags import segment_hashtag
from pipeline.text.lexicon import GENERIC_WORDS

MAX_NODE_WORDS = 8
FIRST_PERSON = frozenset(("i", "me", "we", "us"))


class PostMentions:
    """A collector of one post's mentions.

    Other records refer to a mention by its index in `spans`.
    """

    def __init__(self, tokens: Sequence[Token], text: str) -> None:
        self._indices: dict[MentionSpan, int] = {}
        # The mention index of each tagged entity, after boundary correction.
        self.entity_indices: dict[EntitySpan, int] = {}
        # Maps a token index to the entity that contains it and that entity's mention index.
        self._entity_by_token: dict[int, tuple[EntitySpan, int]] = {}
        for name in detect_names(tokens, text):
            words = tokens[name.first_index : name.last_index + 1]
            start, end = words[0].start, words[-1].end
            is_tagged = any(word.entity for word in words)
            if len(words) == 1 and not is_tagged and words[0].pos not in ("PROPN", "ADJ"):
                self.add_mention(_build_noun_mention(words[0], words))
                continue
            surface_form, label = text[start:end], _build_name_label(name, tokens, text)
            form: MentionForm = "name" if is_tagged else "proper"
            if len(words) == 1 and words[0].pos == "ADJ":
                label = COUNTRY_BY_DEMONYM.get(surface_form, label)
            elif len(words) == 1:
                label = complete_shared_surname(words[0], tokens) or label
            index = self.add_mention(MentionSpan(start, end, surface_form, label, name.type, form))
            self._entity_by_token |= dict.fromkeys(
                range(name.first_index, name.last_index + 1), (name, index)
            )
            if is_tagged:
                self.entity_indices[name] = index

    @property
    def spans(self) -> list[MentionSpan]:
        return list(self._indices)

    def add_mention(self, mention: MentionSpan) -> int:
        """Add `mention` if it is new, and return its index."""
        return self._indices.setdefault(mention, len(self._indices))

    def add_argument_mention(self, argument: Phrase) -> int | None:
        """Return the mention index for `argument`, or None for a pronoun, a generic word or a
        phrase too long to recur.
        """
        head = get_core_head(argument.head, argument.tokens)
        words = get_core_tokens(argument.head, argument.tokens)
        if len(words) == 1 and is_demonym(head.text):  # "Liberian dies" is not about the country
            return self.add_mention(_build_noun_mention(head, words))
        if head.i in self._entity_by_token:
            name, index = self._entity_by_token[head.i]
            if all(
                name.first_index <= w.i <= name.last_index or w.is_in_same_entity(head)
                for w in words
            ):
                return index
        elif (
            head.entity and head.entity.last_index in self._entity_by_token
        ):  # the title of "Dr Brandt"
            return self._entity_by_token[head.entity.last_index][1]
        if not _can_be_node(head, words):
            return None
        if all(word.pos == "PROPN" for word in words):
            surface_form = build_phrase(head, words).text
            span = words[0].start, words[-1].end
            return self.add_mention(
                MentionSpan(*span, surface_form, _normalize_label(surface_form), "other", "proper")
            )
        return self.add_mention(_build_noun_mention(head, words))

    def add_implicit_mention(self, argument: Phrase, noun: str) -> int:
        """Return the index of a mention of the generic `noun` that `argument` refers to."""
        head = get_core_head(argument.head, argument.tokens)
        return self.add_mention(MentionSpan(head.start, head.end, noun, noun, "concept", "noun"))

    def add_author_mention(self, argument: Phrase) -> int | None:
        """Return the mention index if `argument` is `I` or `we`, which the store resolves to the
        post's author, otherwise None.
        """
        word = argument.head
        if len(argument.tokens) > 1 or word.pos != "PRON" or word.lower_text not in FIRST_PERSON:
            return None
        return self.add_mention(
            MentionSpan(word.start, word.end, word.text, word.text, "account", "author")
        )


def _normalize_label(surface_form: str) -> str:
    return " ".join(surface_form.lstrip("#@").split())


def _build_name_label(name: EntitySpan, tokens: Sequence[Token], text: str) -> str:
    """Return the node label for `name`.

    A bare surname keeps its courtesy title, since Mr and Mrs Brandt are different people.
    """
    label = _normalize_label(text[tokens[name.first_index].start : tokens[name.last_index].end])
    preceding_words = [
        word.text
        for word in tokens[max(name.first_index - 2, 0) : name.first_index]
        if word.text != "."
    ]
    if (
        name.first_index == name.last_index
        and preceding_words
        and preceding_words[-1].lower().rstrip(".") in COURTESY_TITLES
    ):
        return (
            f"{preceding_words[-1].rstrip('.').title()} {label}"
            if preceding_words[-1] != "miss"
            else label
        )
    return label


def _build_noun_mention(head: Token, words: Sequence[Token]) -> MentionSpan:
    surface_form, label = build_phrase(head, words).text, _build_noun_label(head, words)
    return MentionSpan(words[0].start, words[-1].end, surface_form, label, "concept", "noun")


def _can_be_node(head: Token, words: Sequence[Token]) -> bool:
    is_generic = not GENERIC_WORDS.isdisjoint((head.lemma, head.lower_text))
    is_number = head.pos in ("NUM", "SYM") or is_amount(head)
    word_count = sum(word.text != "," for word in words)
    if (is_generic and word_count == 1) or is_number or word_count > MAX_NODE_WORDS:
        return False
    is_noun = head.pos in ("NOUN", "PROPN", "X", "ADJ") or (
        head.tag == "VBG" and head.dep == "csubj"
    )
    # "an app for that" and "the same thing" refer to something outside the phrase.
    is_anaphoric = any(
        word.tag == "PRP"
        or (word.tag == "DT" and word.dep == "nmod")
        or (is_generic and word.lemma == "same")
        for word in words
    )
    return is_noun and not is_anaphoric


def _build_noun_label(head: Token, words: Sequence[Token]) -> str:
    """Return `words` with a singular `head` and in lower case, except for names and acronyms:
    `Ebola patient`.
    """
    label, end = "", -1
    has_plural_quantifier = any(
        word.lemma in ("all", "many", "than")
        or (word.dep == "nummod" and word.head is head and word.i < head.i)
        for word in words
    )
    for word in words:
        text = segment_hashtag(word.text)
        is_acronym = word.pos in ("NOUN", "PROPN") and text.isupper() and len(text) <= 4
        if word is head and word.tag == "NNS" and not has_plural_quantifier:
            text = segment_hashtag(word.lemma)
        elif not (word.entity or is_acronym or is_cashtag(word)):
            text = text.lower()
        label, end = label + ("" if word.start == end else " ") + text, word.end
    return label.strip()
