"""Classification of a clause's dependents as verb group, objects, obliques and complement."""

from msgspec import Struct

from openie.clauses import RELATIVE_PRONOUNS, VERBLESS_CONSTRUCTIONS, Clause, get_verb_group
from openie.lexicon import get_word_list
from openie.phrases import PhrasePart, is_time_expression
from openie.tree import SUBJECT_DEPS, Token, sort_by_index

DIRECTIONS = get_word_list("directions")
_COMPLEX_PREPOSITIONS = get_word_list("complex_prepositions")
_CONNECTIVE_IDIOMS = get_word_list("connective_idioms")
_ADVERB_VERBS = get_word_list("adverb_verbs", "valency")
_NON_COMPLEMENT_ADVERBS = (
    get_word_list("idle_adverbs") | get_word_list("focusing_adverbs") - {"well"} | {"so", "then"}
)
_OBLIQUE_DEPS = ("obl", "obl:agent", "obl:unmarked", "obl:tmod", "obl:npmod")


class Oblique(Struct, frozen=True):
    """An oblique argument: a noun and the preposition, if any, that introduces it."""

    preposition: tuple[PhrasePart, ...]
    noun: Token


class ClauseArguments(Struct, frozen=True):
    """The verb group and the non-subject arguments of a clause."""

    verb: tuple[PhrasePart, ...]
    # The direct object or predicative complement, after any object that precedes it: `gave [Ana] [a
    # prize]`, `named [Ana] [director]`.
    objects: tuple[Token, ...] = ()
    obliques: tuple[Oblique, ...] = ()
    complement: Token | None = None


def collect_arguments(clause: Clause) -> ClauseArguments:
    """Return the verb group, objects, obliques and clausal complement of `clause`."""
    head = clause.head
    if clause.construction in VERBLESS_CONSTRUCTIONS:
        return ClauseArguments(("has" if clause.construction == "possessive" else "is",), (head,))
    verb = sort_by_index([*{*clause.relation_prefix, *get_verb_group(head)}])
    dependents = sort_by_index([*head.children, *clause.shared_arguments])
    nouns = [word for word in dependents if word.dep in _OBLIQUE_DEPS or _is_time_offset(word)]
    nouns = [noun for noun in nouns if noun not in verb]
    objects = [
        _resolve_relative_pronoun(word, clause)
        for word in dependents
        if word.dep in ("iobj", "obj") and word.lemma != "yet"
    ]
    complement = head.find_child("ccomp")
    for word in head.get_children("xcomp"):
        if word.is_predicate():
            complement = complement or word
        else:
            (nouns if word.get_markers() else objects).append(word)
    if clause.is_copular():
        has_copula = any(word.lemma == "be" for word in verb)
        is_plural = clause.subject is not None and clause.subject.tag in ("NNS", "NNPS")
        copula: list[PhrasePart] = [] if has_copula else ["are" if is_plural else "is"]
        if head.find_child("case"):  # "is in Lyon"
            locative = _build_oblique(head, clause)
            return ClauseArguments(
                (*copula, *verb), (), (locative, *_build_obliques(nouns, clause))
            )
        return ClauseArguments(
            (*copula, *verb), (head,), _build_obliques(nouns, clause), complement
        )
    if not objects and clause.antecedent and _has_object_gap(clause, clause.antecedent):
        objects.append(clause.antecedent)
    for adverb in head.get_children("advmod"):
        if adverb.lemma in DIRECTIONS and adverb.i > head.i and not objects:
            nouns += adverb.get_children("obl")
            (verb if nouns else objects).append(adverb)
        elif not objects and adverb not in verb and _is_adverbial_complement(adverb, head):
            nouns += adverb.get_children("obl")
            objects.append(adverb)
    if clause.antecedent in objects and any(noun.pos == "ADP" for noun in nouns):
        objects.remove(clause.antecedent)  # "the call that he lied about"
    obliques = _build_obliques(nouns, clause)
    if clause.antecedent and any(
        word.lemma == "where" for word in head.get_children("advmod", "mark")
    ):
        obliques += (Oblique(("in",), clause.antecedent),)
    return ClauseArguments(tuple(verb), tuple(objects[:2]), obliques, complement)


def _is_adverbial_complement(adverb: Token, verb: Token) -> bool:
    """Return whether `adverb` completes `verb`: `goes public`, `grows faster`, `taken alive`."""
    return (
        adverb.i > verb.i
        and adverb.lemma not in _NON_COMPLEMENT_ADVERBS
        and (not is_time_expression(adverb) or (adverb.tag == "RBR" and verb.lemma == "come"))
        and not adverb.find_child("advcl")
        and (
            adverb.tag in ("JJ", "JJR", "RBR")
            or (adverb.tag == "RB" and verb.lemma in _ADVERB_VERBS)
        )
    )


def _is_time_offset(adverb: Token) -> bool:
    """Return whether `adverb` heads a relative time expression, such as `five years later`."""
    return (
        adverb.dep == "advmod"
        and is_time_expression(adverb)
        and adverb.find_child("obl:unmarked") is not None
    )


def _resolve_relative_pronoun(noun: Token, clause: Clause) -> Token:
    return clause.antecedent if clause.antecedent and noun.lemma in RELATIVE_PRONOUNS else noun


def _get_preposition(noun: Token) -> tuple[Token, ...]:
    return tuple(
        word for word in noun.get_markers() if word.dep != "mark" or not noun.find_child("case")
    )


def _build_oblique(noun: Token, clause: Clause) -> Oblique:
    """Build the oblique for `noun`. A phrase such as `in front of` is one preposition."""
    if noun.pos == "ADP" and clause.antecedent:  # "the thing I think about"
        return Oblique((noun,), clause.antecedent)
    inner_noun = next(
        (
            word
            for word in noun.get_children("nmod")
            if word.get_marker_text() in ("of", "to", "with")
        ),
        None,
    )
    if inner_noun and f"{noun.get_marker_text()} {noun.lemma}" in _COMPLEX_PREPOSITIONS:
        words = [*noun.get_markers(), *noun.get_children("det"), noun, *inner_noun.get_markers()]
        return Oblique(tuple(sort_by_index(words)), inner_noun)
    return Oblique(_get_preposition(noun), _resolve_relative_pronoun(noun, clause))


def _build_obliques(nouns: list[Token], clause: Clause) -> tuple[Oblique, ...]:
    """Build the obliques for `nouns`, with postverbal ones first and time expressions last."""
    if not nouns:
        return ()
    nouns = sorted(
        nouns, key=lambda noun: (is_time_expression(noun), noun.i < clause.head.i, noun.i)
    )
    return tuple(
        _build_oblique(noun, clause)
        for noun in nouns
        if noun is not clause.stance.speaker
        and noun.get_marker_text() != "including"
        and not _resolve_relative_pronoun(noun, clause).tag.startswith("W")
        and (noun.pos != "ADP" or clause.antecedent)
        and (
            f"{noun.get_marker_text()} {noun.lemma}" not in _CONNECTIVE_IDIOMS
            or noun.find_child("nmod")
        )
    )


def _has_object_gap(clause: Clause, antecedent: Token) -> bool:
    """Return whether `antecedent` is the omitted object of `clause`: `the plant Kelvo built`."""
    relative_head = next(
        (w for w in (clause.head, *clause.head.iter_ancestors()) if w.dep == "acl:relcl"), None
    )
    if (
        not relative_head
        or clause.subject is antecedent
        or clause.is_passive()
        or clause.head.find_child("ccomp")
    ):
        return False
    if any(word.pos == "ADP" for word in clause.head.get_children("obl")):
        return False
    is_adverbial = is_time_expression(antecedent) or antecedent.lemma in ("way", "reason", "place")
    has_pronoun = any(
        word.tag.startswith("W")
        for word in relative_head.get_subtree()
        if word.i < relative_head.i and word.dep != "mark"
    )
    return (
        relative_head.find_child(*SUBJECT_DEPS) is not None and not has_pronoun and not is_adverbial
    )
