"""Separation of sentences, questions and tags that the parser joined into one tree."""

from collections.abc import Sequence

from openie.lexicon import get_word_list
from openie.stance import QUESTION_WORDS, classify_governor, is_inverted
from openie.tree import AUXILIARY_DEPS, SUBJECT_DEPS, EntitySpan, Token

_SENTENCE_LEVEL_DEPS = ("parataxis", "ccomp", "list", "dep", "discourse", "appos")
_SUBJECT_DROP_VERBS = get_word_list("subject_drop_verbs")
_CLAUSE_SEPARATORS = (":", "-", "--", "–", "—", "|", ";", "...", "…")
_MAX_CREDIT_WORDS = 4


def detach_tokens(words: Sequence[Token]) -> None:
    """Remove every arc between `words` and the other tokens, except those of punctuation."""
    inside = set(words)
    for word in words:
        if word.head and word.head not in inside:
            word.set_head(None, "root")
        for child in [child for child in word.children if child not in inside]:
            if child.dep != "punct":
                child.set_head(None, "root")


def is_sentence_end(token: Token) -> bool:
    return token.text == "." or not token.text.strip("?!")


def repair_boundaries(
    tokens: Sequence[Token], text: str, quotes: Sequence[tuple[Token, Token]]
) -> None:
    """Split the trees in `tokens` at sentence boundaries, and detach tags and credits."""
    if len(tokens) < 3:
        return
    _split_at_sentence_ends(tokens, quotes)
    if "?" in text:
        for mark in tokens:
            if "?" in mark.text and is_sentence_end(mark):
                _split_final_question(mark, tokens)
    if "via" in text:
        _detach_credit(tokens, text)
    _detach_leading_tags(tokens)
    _detach_trailing_hashtags(tokens)
    if "@" in text:
        for token in tokens:
            if token.dep == "vocative" and token.text[0] == "@":
                _repair_handle_subject(token, tokens)
        if text[0] == "@":
            _repair_addressee(tokens)


def _split_at_sentence_ends(tokens: Sequence[Token], quotes: Sequence[tuple[Token, Token]]) -> None:
    """Make a clause a root if a sentence ends between it and its head, outside of a quotation."""
    quoted_indices = {i for opening, closing in quotes for i in range(opening.i, closing.i)}
    sentence_indices, sentence_index = [], 0
    for token in tokens:
        sentence_indices.append(sentence_index)
        if token.pos == "PUNCT" and is_sentence_end(token) and token.i not in quoted_indices:
            sentence_index += 1
    for token in tokens if sentence_indices[-1] else ():
        head = token.head
        if (
            head
            and token.dep in _SENTENCE_LEVEL_DEPS
            and sentence_indices[token.i] != sentence_indices[head.i]
            # In "It broke! police say", the second sentence needs the first as its complement.
            and not (token.i < head.i and _lacks_other_complement(head, token))
        ):
            token.set_head(None, "root")
            subtree = token.get_subtree()
            # The mark between the two sentences belongs to the first.
            mark_index, first = (
                (subtree[-1].i + 1, token) if token.i < head.i else (subtree[0].i, head)
            )
            if is_sentence_end(mark := tokens[mark_index]) and mark.head and not mark.children:
                mark.set_head(first, "punct")


def _lacks_other_complement(verb: Token, complement: Token) -> bool:
    return complement.dep == "ccomp" and verb.get_children("ccomp", "obj", "xcomp") == [complement]


def _is_tag_question(words: Sequence[Token]) -> bool:
    """Return whether `words` only ask for confirmation: `right`, `didn't it`."""
    return all(
        word.pos in ("AUX", "PRON", "PART", "PUNCT", "INTJ", "CCONJ")
        or word.lemma in ("do", "be", "have", "right", "true", "correct", "really")
        for word in words
    ) and not any(word.lemma in QUESTION_WORDS for word in words)


def _split_final_question(mark: Token, tokens: Sequence[Token]) -> None:
    """Detach the last clause before the question `mark` if it alone is the question.

    Example: "Kelvo closed the plant, but will it reopen?".
    """
    if not mark.i or mark.children:
        return
    clause = tokens[mark.i - 1]
    while clause.head and clause.head.head:
        clause = clause.head
    root = clause.head
    if not root or root.i > clause.i or clause.dep not in ("parataxis", "conj", "appos", "advcl"):
        return
    words = [word for word in clause.get_subtree() if word.dep not in ("punct", "cc")]
    if not words or not root.is_finite() or _is_tag_question(words):
        return
    if is_inverted(root) or root.get_subtree()[0].lemma in QUESTION_WORDS:
        return
    first_word = words[1] if words[0].lemma == "so" and len(words) > 1 else words[0]
    follows_separator = tokens[words[0].i - 1].text in _CLAUSE_SEPARATORS
    is_interrogative = first_word.dep in AUXILIARY_DEPS and is_inverted(clause)
    if first_word.lemma in QUESTION_WORDS:
        is_interrogative = clause.dep != "advcl" or is_inverted(clause)
    has_subject = clause.find_child(*SUBJECT_DEPS) or clause.dep != "conj"
    if (is_interrogative and has_subject) or (follows_separator and not clause.get_markers()):
        clause.set_head(None, "root")
        mark.set_head(clause, "punct")


def _detach_credit(tokens: Sequence[Token], text: str) -> None:
    """Detach a final `via NAME` that credits a publisher. A place is a route, and is kept."""
    for via in tokens[-_MAX_CREDIT_WORDS - 3 : -1]:
        if via.text == "via":
            words = [word for word in tokens[via.i + 1 :] if word.pos not in ("PUNCT", "DET")]
            is_name = all(word.text[0] == "@" or not word.text.islower() for word in words)
            is_route = any(word.entity and word.entity.type == "place" for word in words)
            is_set_off = text[via.start - 1] == "\n" or tokens[via.i - 1].pos == "PUNCT"
            if via.i and words and (is_set_off or (is_name and not is_route)):
                detach_tokens(tokens[via.i :])


def _is_tag(token: Token, prefixes: str) -> bool:
    return token.text[0] in prefixes and token.text[1:2].isalpha()


def _detach_tags(tags: Sequence[Token], neighbor: Token, tokens: Sequence[Token]) -> None:
    """Detach `tags`, and move their arcs and their entity's remaining tokens to other words."""
    for tag in tags:
        if neighbor.head is tag and neighbor.dep in ("flat", "appos", "compound"):
            neighbor.set_head(tag.head, tag.dep)
            for child in [child for child in tag.children if child not in tags]:
                child.set_head(neighbor, child.dep)
    if any(child not in tags and child.dep != "punct" for tag in tags for child in tag.children):
        return
    detach_tokens(tags)
    if (entity := neighbor.entity) and any(tag.entity == entity for tag in tags):
        words = tokens[entity.first_index : entity.last_index + 1]
        for is_tag in (True, False):
            part = [word for word in words if (word in tags) == is_tag]
            for word in part:
                word.entity = EntitySpan(entity.type, part[0].i, part[-1].i)


def _detach_leading_tags(tokens: Sequence[Token]) -> None:
    """Detach topic tags before a sentence: "#tech Storm cuts power", "$ORV Orvik buys Talmer"."""
    first_word = next((token for token in tokens if not _is_tag(token, "#$")), tokens[0])
    if not first_word.i or not first_word.text[0].isupper():
        return
    last_tag = tokens[first_word.i - 1]
    if last_tag.dep in SUBJECT_DEPS and first_word.head is not last_tag:
        return
    is_name = first_word.entity is not None and first_word.pos == "PROPN"
    if first_word.pos == "DET" or (is_name if last_tag.text[0] == "$" else last_tag.text.islower()):
        _detach_tags(tokens[: first_word.i], first_word, tokens)


def _detach_trailing_hashtags(tokens: Sequence[Token]) -> None:
    """Detach topic tags after a complete noun phrase: "Storm closes schools #weather"."""
    last_word = next((token for token in reversed(tokens) if not _is_tag(token, "#$")), tokens[-1])
    tags = tokens[last_word.i + 1 :]
    # A singular common noun may be a modifier of the tag, as in "a new flu #vaccine".
    is_complete = last_word.tag in ("NNS", "NNPS") or (
        last_word.pos == "PROPN"
        and last_word.entity is not None
        and (not last_word.is_in_same_entity(tokens[-1]) or tokens[-1].text.islower())
    )
    if tags and is_complete and tags[0].pos != "VERB":
        _detach_tags(tags, last_word, tokens)


def _repair_addressee(tokens: Sequence[Token]) -> None:
    """Relabel the leading handle as a vocative if the clause omits its subject.

    Examples: "@zoo received your note", "@zoo saw it from my window".
    """
    handle, verb, following = tokens[:3]
    is_subject = handle.dep == "nsubj" and handle.head is verb
    omits_subject = following.lower_text in ("your", "ur") or (
        verb.lemma in _SUBJECT_DROP_VERBS and any(w.lower_text == "my" for w in verb.get_subtree())
    )
    if is_subject and verb.tag == "VBD" and omits_subject:
        handle.dep = "vocative"


def _repair_handle_subject(handle: Token, tokens: Sequence[Token]) -> None:
    """Relabel the vocative `handle` as the subject of the subjectless predicate that follows it.

    Example: "@zoo has welcomed two pandas". A reply omits its subject instead: "@zoo loved it".
    """
    predicate = handle.head
    if not predicate or predicate.i < handle.i or predicate.find_child("expl", *SUBJECT_DEPS):
        return
    if handle.i and tokens[handle.i - 1].text[0] == "@":
        return
    verb = next(word for word in tokens[handle.i + 1 :] if word.pos != "ADV" or word is predicate)
    if verb is not predicate and verb.head is not predicate:
        return
    if any("?" in word.text for word in predicate.get_children("punct")):
        return
    is_third_person = verb.tag == "VBZ" and verb.pos == "AUX"
    # A capital letter starts a new sentence after the handle.
    if verb.text.istitle():
        return
    is_inflected = verb.text != verb.lemma or predicate.find_child("obj") is not None
    is_finite = (verb.tag in ("VBZ", "VBD") and is_inflected) or verb.lemma == "will"
    is_finite = is_finite or (verb.tag == "VBN" and verb.find_child("obj") is not None)
    has_complement = any(
        word.pos != "PRON" for word in predicate.get_children("obj", "obl", "ccomp", "xcomp")
    )
    is_announcement = classify_governor(predicate) in ("reporting", "denying") and has_complement
    if (
        is_third_person
        or (is_finite and is_announcement)
        or (is_finite and has_complement and predicate.lemma not in _SUBJECT_DROP_VERBS)
    ):
        handle.set_head(predicate, "nsubj:pass" if predicate.find_child("aux:pass") else "nsubj")
