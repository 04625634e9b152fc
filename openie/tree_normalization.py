"""Normalisation of dependency trees: fixes parser differences and conflicts with entity spans."""

from collections.abc import Sequence
from itertools import pairwise

from openie.idioms import regroup_idioms
from openie.lexicon import get_word_list
from openie.name_lists import regroup_name_lists
from openie.stance import classify_governor
from openie.tree import SUBJECT_DEPS, TITLE_DEP, EntitySpan, Token
from openie.tree_repairs import CLAUSE_TAKING_CATEGORIES, repair_token

HONORIFICS = get_word_list("honorifics")
_REPORT_NOUNS = get_word_list("reports", "event_words")
_ROLE_NOUNS = get_word_list("roles")
_PARTICLES = get_word_list("particles", "valency")
_ADJECTIVES = get_word_list("essential_modifiers") | get_word_list("unreal_modifiers")
_ADJECTIVES |= get_word_list("nonfactual_words", "event_words")
_PHRASE_LEVEL_DEPS = ("case", "cc", "mark", "cop", "nsubj", "aux")


def normalize_trees(tokens: Sequence[Token]) -> None:
    """Apply all repair rules to the dependency trees in `tokens`, in place."""
    for first_root, second_root in pairwise([token for token in tokens if token.head is None]):
        _merge_sentences([first_root, *first_root.iter_ancestors()][-1], second_root)
    regroup_name_lists(tokens)
    regroup_idioms(tokens)
    for previous, token in pairwise(tokens):
        if previous.end == token.start:
            _repair_hyphenated_preposition(previous, token)
        if previous.entity and not token.entity and token.dep == "compound":
            _extend_organisation(previous.entity, token, tokens)
        if token.lemma in _PARTICLES:
            _repair_particle(token, previous)
    for token in tokens:
        # The word lists have "alleged", not "allege".
        if token.tag == "VBN" and token.dep == "amod" and token.lower_text in _ADJECTIVES:
            token.pos, token.tag, token.lemma = "ADJ", "JJ", token.lower_text
        repair_token(token)
    for entity in dict.fromkeys([token.entity for token in tokens if token.entity]):
        if entity.first_index < entity.last_index:
            _merge_entity_subtrees(tokens[entity.first_index : entity.last_index + 1])
    for title, word in pairwise(tokens):
        if (
            word.entity
            and word.entity.type == "person"
            and _is_title(title)
            and not _is_title(word)
        ):
            _attach_title(title, tokens[word.i : word.entity.last_index + 1])


def _merge_sentences(first_root: Token, second_root: Token) -> None:
    """Merge the trees at `first_root` and `second_root` if the parser split one sentence in two."""
    words = first_root.get_subtree()
    if not second_root.is_predicate() or words[-1].text[-1] in ".!?":
        return
    if not first_root.is_predicate():  # "Mei Tanaka | defended it"
        lacks_subject = second_root.tag in ("VBD", "VBZ") and not second_root.find_child(
            *SUBJECT_DEPS
        )
        if lacks_subject and first_root.pos in ("NOUN", "PROPN") and words[-1].pos != "PUNCT":
            first_root.set_head(second_root, "nsubj")
        elif first_root.pos == "NOUN":  # "Dam collapse | rumour debunked"
            noun = second_root.find_child(*SUBJECT_DEPS)
            if noun and noun.i == first_root.i + 1 and noun.lemma in _REPORT_NOUNS:
                first_root.set_head(noun, "compound")
        return
    first_lacks_complement = not first_root.find_child(
        "obj", "ccomp", "xcomp", "obl"
    ) and first_root.find_child(*SUBJECT_DEPS)
    second_lacks_complement = not second_root.find_child(
        "obj", "ccomp", "xcomp", "obl"
    ) and second_root.find_child(*SUBJECT_DEPS)
    is_fragment = first_root.get_markers() or (
        first_root.tag in ("VBN", "VBG") and not first_root.find_child(*SUBJECT_DEPS)
    )
    if words[-1].text == "," and is_fragment:  # "Born in Lima, she left"
        first_root.set_head(second_root, "advcl")
    elif (
        second_lacks_complement and classify_governor(second_root) in CLAUSE_TAKING_CATEGORIES
    ):  # "it broke, police say"
        first_root.set_head(second_root, "ccomp")
    elif (
        first_lacks_complement and classify_governor(first_root) in CLAUSE_TAKING_CATEGORIES
    ):  # "police deny it broke"
        second_root.set_head(first_root, "ccomp")


def _repair_hyphenated_preposition(first: Token, second: Token) -> None:
    """Relabel a preposition next to a hyphen as part of its compound: "a morning-after pill"."""
    for word, hyphen in ((first, second), (second, first)):
        if hyphen.tag == "HYPH" and word.dep == "case" and word.pos == "ADP":
            word.dep = "compound"


def _extend_organisation(entity: EntitySpan, word: Token, tokens: Sequence[Token]) -> None:
    """Add the capitalised `word` to `entity` if a lower-case role follows: "Kelvo Rail chief"."""
    precedes_role = word.head and word.head.i == word.i + 1 and word.head.text in _ROLE_NOUNS
    if entity.type == "organisation" and word.text.istitle() and precedes_role:
        word.pos, word.tag, word.lemma = "PROPN", "NNP", word.text
        for token in tokens[entity.first_index : word.i + 1]:
            token.entity = EntitySpan(entity.type, entity.first_index, word.i)


def _repair_particle(word: Token, previous: Token) -> None:
    """Relabel the adverb or stranded preposition `word` as the particle of its verb.

    Examples: "pushes back the vote", "keeps the pounds away", "years go by".
    """
    verb = word.head
    if not verb or verb.pos != "VERB" or word.i < verb.i:
        return
    is_stranded = word.dep == "obl" and word.pos == "ADP" and previous is verb
    is_in_relative_clause = any(
        token.dep in ("acl", "acl:relcl") for token in (verb, *verb.iter_ancestors())
    )
    is_adverb = word.dep == "advmod" and (previous is verb or previous.dep == "obj")
    if (is_adverb or (is_stranded and not is_in_relative_clause)) and not word.children:
        word.dep = "compound:prt"


def _merge_entity_subtrees(words: Sequence[Token]) -> None:
    """Attach the entity tokens `words` under the one nearest the root: "flies to Port Sudan"."""
    subtree_roots = [word for word in words if word.head not in words]
    if all(word.pos in ("PROPN", "NOUN") for word in (words[0], words[-1], *subtree_roots)):
        entity_head = min(subtree_roots, key=lambda word: (len([*word.iter_ancestors()]), -word.i))
        for word in subtree_roots:
            if word is not entity_head and word.head:
                word.set_head(entity_head, "compound" if word.i < entity_head.i else "flat")


def _is_title(word: Token) -> bool:
    text = word.lower_text
    return text in _ROLE_NOUNS or text in HONORIFICS or (word.pos == "NOUN" and word.entity is None)


def _attach_title(title: Token, entity_tokens: Sequence[Token]) -> None:
    """Make `title` a dependent of the head of `entity_tokens`: "Kelvo founder Ida Brandt"."""
    entity_head = next(word for word in entity_tokens if word.head not in entity_tokens)
    if entity_head.head is title and entity_head.dep in ("appos", "flat", "dep"):
        entity_head.set_head(title.head, title.dep)
        for child in list(title.children):
            if child.i > title.i or child.dep in _PHRASE_LEVEL_DEPS:
                child.set_head(entity_head, child.dep)
        title.set_head(entity_head, TITLE_DEP)
    elif title.head in entity_tokens and title.dep in ("compound", TITLE_DEP):
        title.set_head(entity_head, TITLE_DEP)
        for child in entity_head.get_children("compound", "amod", "nmod:poss", "det"):
            if child.i < title.i:
                child.set_head(title, child.dep)
