"""Denial through a noun that has propositional content: "Reports that it broke are false"."""

from collections.abc import Sequence

from openie.lexicon import get_word_list
from openie.stance import (
    Verdict,
    classify_governor,
    find_negators,
    get_phrasal_lemma,
    is_negative_phrase,
)
from openie.tree import AUXILIARY_DEPS, SUBJECT_DEPS, Token
from openie.verdict_patterns import REFUTATION, normalize_words

CONTENT_NOUNS = get_word_list("content_nouns")
MEDIA_NOUNS = get_word_list("media_nouns")
_FALSITY_NOUNS = ("hoax", "myth", "lie", "falsehood", "misconception", "fiction", "fabrication")
_FALSITY_MODIFIERS = get_word_list("false_predicates") - {"lie", "fiction", "misinformation"}
_FALSITY_MODIFIERS |= {"fake", "doctored", "debunk", "fabricate"}
_NOUNS = CONTENT_NOUNS | MEDIA_NOUNS | set(_FALSITY_NOUNS)
_DEPICTING_VERBS = ("show", "claim", "say", "allege", "suggest", "state", "purport")
# These deny only if their object is one of the nouns above.
_REJECTING_VERBS = (
    "rebuff",
    "retract",
    "shoot down",
    "rubbish",
    "squash",
    "dispel",
    "scotch",
    "bust",
)
_MAX_CONTENT_WORDS = 30
_MAX_REFUTATION_WORDS = 8


def find_content_clause(noun: Token) -> Token | None:
    """Return the head of the clause that states the content of `noun`, or None."""
    for clause in noun.get_children("acl", "acl:relcl", "ccomp"):
        if clause.lemma in _DEPICTING_VERBS and (inner := clause.find_child("ccomp", "xcomp")):
            return inner  # "posts claiming that it broke"
        subject = clause.find_child(*SUBJECT_DEPS)
        # "the story that Holm wrote" is a relative clause, even if it has a subject.
        has_gap = clause.dep == "acl:relcl" and not (
            any(word.lemma == "that" and word.dep != "obj" for word in clause.children)
        )
        if subject and not subject.tag.startswith("W") and not has_gap:
            return clause
    return None


def _repair_complementizer(noun: Token) -> None:
    """Relabel `that` as a marker if it is an argument of a clause of `noun` that has an object."""
    for clause in noun.get_children("acl", "acl:relcl"):
        arguments = clause.get_children("obj", "obl", "obl:unmarked")
        is_bare = arguments and arguments[0].lemma == "that" and not arguments[0].get_markers()
        if is_bare and any(word.dep == "obj" for word in arguments[1:]):
            arguments[0].dep, clause.dep = "mark", "acl"


def _is_gerund(verb: Token) -> bool:
    return any(word.tag == "VBG" for word in (verb, *verb.get_children(*AUXILIARY_DEPS)))


def _find_gerund(noun: Token) -> tuple[Token, Token] | None:
    """Return the subject and the verb of `of X doing Y` after `noun`, or None."""
    for subject in noun.get_children("nmod"):
        if subject.get_marker_text() in ("of", "about"):
            for verb in (*subject.get_children("acl"), *noun.get_children("acl")):
                is_bare = not verb.get_markers() and not verb.find_child(*SUBJECT_DEPS)
                if is_bare and _is_gerund(verb) and verb.i > subject.i:
                    return subject, verb
    return None


def _attach_gerund(noun: Token, subject: Token, verb: Token) -> None:
    verb.set_head(noun, "acl")
    for marker in subject.get_children("case"):
        marker.set_head(verb, "mark")
    subject.set_head(verb, "nsubj:pass" if verb.find_child("aux:pass") else "nsubj")


def _find_refuted_clause(noun: Token, tokens: Sequence[Token]) -> Token | None:
    """Return the head of the clause between `noun` and a following `are false` or `debunked`.

    This uses the word order, since parsers often attach the refutation inside the clause.
    """
    following = tokens[noun.i + 1 : noun.i + _MAX_CONTENT_WORDS]
    if len(following) < 4:
        return None
    is_marked = following[0].lemma in ("that", "of", "about") and following[1].pos != "VERB"
    if not is_marked and not find_content_clause(noun):
        return None
    content: list[Token] = []
    for word in following:
        if word.text in (".", "!", "?", ":", ";", "but", "and", "because"):
            break
        candidates = tokens[word.i : word.i + _MAX_REFUTATION_WORDS]
        if len(content) > 2 and (match := REFUTATION.match(normalize_words(candidates))):
            predicate = candidates[min(match[0].count(" "), len(candidates) - 1)]
            is_attributive = predicate.dep in ("amod", "compound", "obj")
            verbs = [verb for verb in content if verb.is_predicate() and verb.pos != "AUX"]
            verb = min(verbs, key=lambda verb: len([*verb.iter_ancestors()]), default=None)
            if verb and not is_attributive and not predicate.find_child("obj", "ccomp"):
                return _resolve_refuted_clause(noun, verb, predicate, content)
        content.append(word)
    return None


def _resolve_refuted_clause(
    noun: Token, verb: Token, predicate: Token, content: Sequence[Token]
) -> Token | None:
    if noun.head is verb and noun.dep in SUBJECT_DEPS and verb is content[-1]:
        return None  # "reports of a leak confirmed as false"
    if verb.lemma in _DEPICTING_VERBS and verb.i == noun.i + 1:
        return verb.find_child("ccomp", "xcomp")
    # In "reports that police said the photo is fake", the refutation is part of the content.
    has_own_subject = any(word in content for word in predicate.get_children(*SUBJECT_DEPS))
    if has_own_subject and classify_governor(verb) != "unknown":
        return None
    if predicate.head in content and predicate not in noun.iter_ancestors():
        predicate.set_head(None, "root")
    if verb.dep in SUBJECT_DEPS and verb not in noun.iter_ancestors():
        verb.set_head(noun, "acl")
    elif verb.dep == "acl" and content[0].lemma == "that":
        _repair_reduced_relative(noun, verb, content)
    return verb


def _repair_reduced_relative(noun: Token, verb: Token, content: Sequence[Token]) -> None:
    """Make the word that `verb` modifies its subject, if `content` has no other verb.

    In "reports that the dam collapsed are false", `collapsed` does not modify `dam`.
    """
    subject = verb.head
    is_only_verb = all(word is verb or word.pos not in ("VERB", "AUX") for word in content)
    if subject and subject in content and is_only_verb and not verb.find_child(*SUBJECT_DEPS):
        verb.set_head(noun, "acl")
        subject.set_head(verb, "nsubj")
        content[0].set_head(verb, "mark")
        verb.tag = "VBD" if verb.tag == "VBN" else verb.tag


def _find_refutation(noun: Token) -> Verdict | None:
    """Return a verdict if a modifier or the governor of `noun` calls it false."""
    governor = noun.head
    is_false = noun.lemma in _FALSITY_NOUNS or any(
        word.lemma in _FALSITY_MODIFIERS
        for modifier in noun.get_children("amod", "compound")
        for word in (modifier, *modifier.get_children("amod", "compound"))
    )
    if is_false and not is_negative_phrase(noun) and not find_negators(noun):
        return Verdict(negated=True, is_embedded=True)
    if not governor:
        return None
    if governor.lemma in ("truth", "basis", "substance") and is_negative_phrase(governor):
        return Verdict(negated=True, is_embedded=True)
    subject = governor.find_child("nsubj")
    is_negated = find_negators(governor) or (subject and is_negative_phrase(subject))
    denies = (
        classify_governor(governor) == "denying" or get_phrasal_lemma(governor) in _REJECTING_VERBS
    )
    if noun.dep == "obj" and denies and not is_negated:
        return Verdict(negated=True, speaker=subject, is_embedded=True)
    return None


def _find_misidentified_clause(negator: Token, tokens: Sequence[Token]) -> Token | None:
    """Return the participle in "That is not Ana Holm opening the dam", given its `negator`."""
    if negator.i < 2 or tokens[negator.i - 1].lemma != "be":
        return None
    if tokens[negator.i - 2].lemma not in ("this", "that", "it"):
        return None
    for word in tokens[negator.i + 1 : negator.i + 7]:
        if word.tag == "VBG" and tokens[word.i - 1].pos in ("NOUN", "PROPN"):
            return None if find_negators(word) else word
        if word.pos not in ("NOUN", "PROPN", "DET", "ADJ", "ADV"):
            break
    return None


def _find_stated_clause(noun: Token) -> Token | None:
    """Return the content clause of `noun`, or the complement of its verb: "report claims ..."."""
    verb = noun.head
    is_source = verb and noun.dep == "nsubj" and verb.lemma in _DEPICTING_VERBS
    return find_content_clause(noun) or (verb.find_child("ccomp") if verb and is_source else None)


def find_noun_verdicts(tokens: Sequence[Token]) -> dict[Token, Verdict]:
    """Return the verdict on each clause that is the content of a refuted noun, by clause head.

    A gerund such as `reports of Holm resigning` is reattached as a content clause, in place.
    """
    verdicts = {}
    for token in tokens:
        if token.lemma == "not":
            if participle := _find_misidentified_clause(token, tokens):
                verdicts[participle] = Verdict(negated=True, is_embedded=True)
        elif token.lemma in _NOUNS and token.pos != "VERB":
            _repair_complementizer(token)
            verdict, gerund = _find_refutation(token), _find_gerund(token)
            if refuted_clause := _find_refuted_clause(token, tokens):
                verdict = Verdict(negated=True, is_embedded=True)
                # "Claims about the man who runs Kelvo are false" need not deny that he runs it.
                is_topic = tokens[token.i + 1].lemma in ("of", "about")
                if is_topic and (
                    refuted_clause.dep == "acl:relcl" or not _is_gerund(refuted_clause)
                ):
                    verdict = Verdict(modality="possible")
            # A genuine "video of Holm resigning" does not hedge its content.
            if gerund and (verdict or token.lemma in CONTENT_NOUNS):
                _attach_gerund(token, *gerund)
            if verdict and (clause := refuted_clause or _find_stated_clause(token)):
                verdicts[clause] = verdict
                # In "of Holm resigning", the parser doubts only which of two equal trees to use.
                if _is_gerund(clause) and (subject := clause.find_child(*SUBJECT_DEPS)):
                    subject.confidence = 1.0
    return verdicts
