"""Pronoun resolution, for pronouns that have one unambiguous antecedent in the post."""

from collections.abc import Sequence

from openie.lexicon import get_word_list
from openie.stance import classify_governor
from openie.tree import SUBJECT_DEPS, Token

_GENDERED_PRONOUNS = {"he", "she", "him", "her"}
_ROLE_NOUNS = get_word_list("roles")
_ARGUMENT_DEPS = (
    *SUBJECT_DEPS,
    "obj",
    "iobj",
    "obl",
    "obl:agent",
    "nmod",
    "nmod:poss",
    "root",
    "conj",
)


def resolve_pronouns(tokens: Sequence[Token]) -> dict[Token, Token]:
    """Return a mapping from each resolvable pronoun in `tokens` to its antecedent."""
    antecedents = {}
    nouns: list[Token] = []
    for token in tokens:
        if token.pos in ("NOUN", "PROPN") and token.dep in _ARGUMENT_DEPS:
            if token.head or token.text[0] != "@":  # not the author of a manual repost
                nouns.append(token)
        elif (
            token.pos == "PRON"
            and token.dep != "nmod:poss"
            and (noun := _find_antecedent(token, nouns))
        ):
            antecedents[token] = noun
    return antecedents


def _is_person(noun: Token) -> bool:
    return noun.entity is not None and noun.entity.type == "person"


def _agrees_with_noun(pronoun_text: str, noun: Token) -> bool:
    is_plural = noun.tag in ("NNS", "NNPS") or noun.find_child("conj") is not None
    if pronoun_text in _GENDERED_PRONOUNS:
        return _is_person(noun) and not is_plural and noun.dep != "conj"
    if pronoun_text == "it":
        return not is_plural and not _is_person(noun)
    return pronoun_text in ("they", "them") and is_plural


def _find_antecedent(pronoun: Token, nouns: list[Token]) -> Token | None:
    pronoun_text, verb = pronoun.lower_text, pronoun.head
    if (
        not verb
        or pronoun.dep == "expl"
        or (pronoun_text == "it" and verb.find_child("csubj", "ccomp") and verb.pos != "VERB")
    ):
        return None
    # In "Kelvo says it will close", the speaker takes precedence over all other candidates.
    if pronoun.dep in SUBJECT_DEPS and verb.dep == "ccomp" and verb.head and verb.pos == "VERB":
        speaker = verb.head.find_child(*SUBJECT_DEPS)
        if (
            speaker in nouns
            and speaker
            and _agrees_with_noun(pronoun_text, speaker)
            and (pronoun_text != "it" or speaker.entity)
        ):
            return speaker
    if pronoun.dep in SUBJECT_DEPS and (complement := verb.find_child("ccomp")):
        # A speaker is not named in the speech: in '"Bo lied," she said', `she` is not Bo.
        quoted_words = set(complement.get_subtree())
        nouns = [noun for noun in nouns if noun not in quoted_words]
    subjects = [noun for noun in nouns if noun.dep in SUBJECT_DEPS and noun.head is not verb]
    candidates = [
        noun for noun in nouns if _agrees_with_noun(pronoun_text, noun) and noun.head is not verb
    ]
    is_speaker = pronoun.dep in SUBJECT_DEPS and classify_governor(verb) == "reporting"
    if is_speaker and pronoun_text in _GENDERED_PRONOUNS:  # 'The mayor spoke. "...," she said.'
        roles = [noun for noun in subjects if noun.lemma in _ROLE_NOUNS and noun.tag == "NN"]
        candidates = candidates or roles
    if len({noun.lemma for noun in candidates}) != 1:
        return None
    # An unnamed subject may be a person too: "A nurse met Ana. She ..."
    has_competing_subject = any(
        noun.entity is None and noun.tag == "NN" for noun in subjects if noun not in candidates
    )
    is_salient = pronoun_text in _GENDERED_PRONOUNS or (
        candidates[0] in subjects and (pronoun_text != "it" or candidates[0].entity)
    )
    return candidates[0] if is_salient and not has_competing_subject else None
