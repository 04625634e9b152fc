"""Rules that extract clauses from the dependents of a noun."""

from openie.clauses import RELATIVE_PRONOUNS, Clause, ClauseIterator
from openie.lexicon import get_word_list
from openie.phrases import is_nonrestrictive, is_time_expression
from openie.stance import (
    Stance,
    apply_clause_mood,
    classify_governor,
    compute_embedded_stance,
    is_negative_phrase,
)
from openie.tree import SUBJECT_DEPS, TITLE_DEP, Token
from openie.tree_normalization import HONORIFICS

_DEFINITE_DETERMINERS = get_word_list("definite")
_SOURCE_NOUNS = get_word_list("sources")
_HEADINGS = get_word_list("headings")
_INTENSIONAL_MODIFIERS = get_word_list("unreal_modifiers")
_PLAN_VERBS = get_word_list("plan_verbs", "valency")
_FOCUSING_ADVERBS = get_word_list("focusing_adverbs")
_JUXTAPOSED_DEPS = ("parataxis", "conj", "ccomp", "advcl", "appos", "list", "dep")
_DENYING_CATEGORIES = ("false", "denying")
# The object of a governor in these categories need not exist: it is planned, required or denied.
_OPAQUE_CATEGORIES = ("planning", "requiring", "requesting", "preventing", *_DENYING_CATEGORIES)


def extract_noun_clauses(noun: Token, stance: Stance, host_clause: Clause | None) -> ClauseIterator:
    """Yield the clauses among the dependents of `noun`.

    `host_clause` is the clause that contains `noun`, or None if `noun` is the root of its sentence.
    """
    for child in noun.children:
        if child.dep in _JUXTAPOSED_DEPS and child.is_predicate():
            yield build_clause_after_noun(noun, child, stance)
        else:
            yield from extract_modifier_clauses(noun, child, stance, host_clause)


def extract_modifier_clauses(
    noun: Token, child: Token, stance: Stance, host_clause: Clause | None
) -> ClauseIterator:
    """Yield the clauses in `child`, a modifier of `noun`, by the rule for its dependency label."""
    if child.dep == "acl:relcl" and not _is_content_clause(noun, child):
        yield build_relative_clause(noun, child, stance, host_clause)
    elif child.dep == "acl" and not child.get_markers() and not child.find_child(*SUBJECT_DEPS):
        yield build_participial_clause(noun, child, stance, host_clause)
    elif child.dep in ("acl", "acl:relcl"):
        yield build_content_clause(noun, child, stance, host_clause)
    elif child.children or child.dep in ("appos", TITLE_DEP, "nmod:poss"):
        independent_stance = Stance(speaker=stance.speaker)
        if child.dep == "appos":
            yield from extract_apposition(noun, child, independent_stance)
        elif child.dep == TITLE_DEP:
            yield from extract_title(noun, child, independent_stance)
        elif child.dep == "nmod:poss":
            yield from extract_possessive(noun, child, independent_stance)
        yield from extract_noun_clauses(child, stance, host_clause)


def _is_content_clause(noun: Token, verb: Token) -> bool:
    """Return whether `verb` heads a content clause of `noun`: `the rumour that Kelvo closed it`.

    A parser may label such a clause as a relative clause.
    """
    has_gap = not verb.find_child(*SUBJECT_DEPS) or any(
        word.lemma in RELATIVE_PRONOUNS and (word.lemma != "that" or word.dep in SUBJECT_DEPS)
        for word in verb.children
    )
    return not has_gap and classify_governor(noun) in (
        "believing",
        "reporting",
        "showing",
        *_DENYING_CATEGORIES,
    )


def _compute_modifier_stance(
    noun: Token, clause: Token, stance: Stance, host_clause: Clause | None
) -> Stance:
    """Return the stance of `clause`, a modifier of `noun`.

    It is presupposed if `noun` is definite or named. Otherwise it is a fact only if `host_clause`
    entails that the referent exists.
    """
    independent_stance = Stance(speaker=stance.speaker)
    if any(word.lower_text in _INTENSIONAL_MODIFIERS for word in noun.get_children("amod")):
        return independent_stance.apply_modality("possible")
    if host_clause is None:
        # The title "Drugs that work" defines a class.
        is_class = (
            noun.tag == "NNS"
            and clause.tag in ("VBP", "VB")
            and any(subject.tag == "WDT" for subject in clause.get_children("nsubj"))
        )
        return stance.apply_modality("possible") if is_class else stance
    if is_negative_phrase(noun):
        # "There is no drug that cures it" means "no drug cures it", so the subject carries the
        # negation.
        return (
            independent_stance
            if host_clause.head.find_child("expl")
            else independent_stance.apply_modality("possible")
        )
    host_category = (
        classify_governor(host_clause.head) if noun is not host_clause.subject else "unknown"
    )
    is_definite = noun.find_child("nmod:poss") or any(
        determiner.lemma in _DEFINITE_DETERMINERS for determiner in noun.get_children("det")
    )
    if (
        is_nonrestrictive(clause)
        or noun.is_entity_or_proper_noun()
        or (is_definite and host_category not in _DENYING_CATEGORIES)
    ):
        return independent_stance
    # "Drivers who text cause crashes" defines a class and does not say that drivers text.
    is_generic_subject = (
        noun is host_clause.subject
        and not noun.find_child("nummod")
        and host_clause.head.tag != "VBD"
    )
    if is_generic_subject and clause.dep == "acl:relcl" and clause.tag in ("VBP", "VBZ"):
        return independent_stance.apply_modality("possible")
    referent_exists = (
        not stance.negated and stance.modality == "fact" and host_category not in _OPAQUE_CATEGORIES
    )
    return independent_stance if referent_exists else independent_stance.apply_modality("possible")


def _resolve_referent(noun: Token, host_clause: Clause | None) -> Token:
    """Return the named entity that `noun` describes, or `noun` itself if there is none.

    `firm` resolves to Kelvo in `Kelvo is a firm based in Lyon` and `Kelvo, a firm based in Lyon`.
    """
    if (
        host_clause
        and host_clause.head is noun
        and host_clause.subject
        and host_clause.subject.is_entity_or_proper_noun()
    ):
        return (
            host_clause.subject
            if host_clause.stance == Stance() and not noun.get_markers()
            else noun
        )
    if (
        noun.dep == "appos"
        and noun.head
        and noun.head.is_entity_or_proper_noun()
        and not noun.is_entity_or_proper_noun()
    ):
        return noun.head
    return noun


def build_relative_clause(
    noun: Token, verb: Token, stance: Stance, host_clause: Clause | None
) -> Clause:
    """Build the relative clause that `verb` heads, with `noun` as its antecedent.

    Example: "Police questioned a pilot who flies for Aerona".
    """
    referent = _resolve_referent(noun, host_clause)
    return Clause(
        verb,
        referent,
        _compute_modifier_stance(noun, verb, stance, host_clause),
        "relative",
        antecedent=referent,
    )


def build_participial_clause(
    noun: Token, verb: Token, stance: Stance, host_clause: Clause | None
) -> Clause:
    """Build the clause of the participle `verb`, with `noun` as its subject.

    Examples: "Kelvo recalled a drug approved in May", "Two miners trapped after blast".
    """
    construction = "reduced" if host_clause else "main"
    return Clause(
        verb,
        _resolve_referent(noun, host_clause),
        _compute_modifier_stance(noun, verb, stance, host_clause),
        construction,
    )


def build_content_clause(
    noun: Token, verb: Token, stance: Stance, host_clause: Clause | None
) -> Clause:
    """Build the clause that `verb` heads, which states the content of `noun`.

    Examples: "Officials dismissed rumours that the dam broke", "Kelvo has no plans to cut jobs".
    """
    category, possessor = classify_governor(noun, verb), noun.find_child("nmod:poss")
    if possessor and (possessor.pos == "PRON" or noun.pos == "ADJ"):  # "the world's first to fly"
        possessor = None
    modifier_categories = {classify_governor(word) for word in noun.get_children("amod")}
    host_category = (
        classify_governor(host_clause.head)
        if host_clause and host_clause.head is not noun
        else "unknown"
    )
    negated = stance.negated or is_negative_phrase(noun)
    if "false" in modifier_categories or (host_category, negated) in (
        ("false", False),
        ("denying", False),
        ("true", True),
    ):
        embedded_stance = Stance(True, stance.modality, stance.speaker)
        embedded_stance = (
            embedded_stance.apply_modality("planned") if category == "planning" else embedded_stance
        )
    else:
        embedded_stance = compute_embedded_stance(
            Stance(negated, stance.modality, stance.speaker), category, possessor
        )
    if verb.get_marker_text() != "to":
        return Clause(verb, None, embedded_stance, "content", verb.get_infinitive_marker())
    is_agent = noun.is_entity_or_proper_noun() or noun.lemma in _SOURCE_NOUNS
    if (
        not host_clause and not possessor and category == "unknown" and is_agent
    ):  # "Kelvo to cut jobs"
        return Clause(
            verb, noun, stance.apply_modality("planned"), "main", tuple(verb.get_markers())
        )
    is_subject_controlled = host_category not in ("requiring", "requesting", "preventing")
    if (
        host_clause
        and not possessor
        and category in ("planning", "failing")
        and is_subject_controlled
    ):
        is_owned = noun.dep == "obl" or (
            noun.dep == "obj" and host_clause.head.lemma in _PLAN_VERBS
        )
        possessor = host_clause.subject if is_owned or noun is host_clause.head else None
    # "Kelvo plans to cut jobs", with "plans" mistagged as a noun
    possessor = possessor or next(
        (
            compound
            for compound in noun.get_children("compound")
            if compound.entity and not host_clause
        ),
        None,
    )
    return Clause(verb, possessor, embedded_stance, "content", tuple(verb.get_markers()))


def build_clause_after_noun(noun: Token, verb: Token, stance: Stance) -> Clause:
    """Build the main clause that `verb` heads, which the parser attached to `noun`.

    Examples: "Good news, the dam held", "Total myth, vaccines cause autism".
    """
    category = classify_governor(noun)
    if verb.dep == "advcl":
        stance = stance.apply_modality(
            "conditional" if verb.get_marker_text() == "if" else "possible"
        )
    elif verb.dep == "ccomp" or category in ("believing", *_DENYING_CATEGORIES):
        stance = compute_embedded_stance(stance, category, None)
    return Clause(verb, None, apply_clause_mood(verb, stance), "main")


def extract_apposition(noun: Token, appositive: Token, stance: Stance) -> ClauseIterator:
    """Yield an implicit "is" clause if `noun` and `appositive` are a name and its description.

    Example: "Ida Brandt, the founder of Kelvo, resigned".
    """
    name, description = (
        (noun, appositive) if noun.is_entity_or_proper_noun() else (appositive, noun)
    )
    is_description = (
        description.pos == "NOUN" and not description.entity and not is_time_expression(description)
    )
    is_description = is_description and description.lemma not in _HEADINGS  # "Photo: Ana Holm"
    if (
        name.is_entity_or_proper_noun()
        and is_description
        and is_nonrestrictive(appositive)
        and not is_time_expression(name)
        and not _is_false_apposition(name, description, appositive)
    ):
        yield Clause(description, name, stance, "apposition")


def _is_false_apposition(name: Token, description: Token, appositive: Token) -> bool:
    """Return whether `name` and `description` are adjacent without denoting the same thing.

    Examples: `new poll: Holm 33`, `the panel, especially Holm`, `the Lyon, France flood`.
    """
    first_token = appositive.get_subtree()[0]
    if first_token.pos == "PUNCT" and first_token.text not in (",", "(") and name is appositive:
        return True
    # Brackets after a description hold its abbreviation, or else a mere note: "a chip (Orvik)".
    if first_token.text == "(" and name is appositive and not _is_abbreviation(name, description):
        return True
    if any(word.lemma in _FOCUSING_ADVERBS for word in appositive.get_children("advmod")):
        return True
    is_place = name.entity is not None and name.entity.type == "place"
    return is_place and not description.find_child("det", "nmod", "nmod:poss")


def _is_abbreviation(name: Token, description: Token) -> bool:
    initials = {word.lower_text[0] for word in description.get_subtree() if word.i < name.i}
    return name.text.isupper() and name.lower_text[0] in initials


def extract_title(name: Token, role: Token, stance: Stance) -> ClauseIterator:
    """Yield an implicit "is" clause if `role` precedes the person's `name`.

    Example: "Kelvo founder Ida Brandt resigned".
    """
    is_person = name.entity is not None and name.entity.type == "person"
    is_role = role.lower_text not in HONORIFICS and role.lemma not in _HEADINGS | {"name"}
    if is_person and role.i < name.i and is_role:
        yield Clause(role, name, stance, "title")


def extract_possessive(noun: Token, possessor: Token, stance: Stance) -> ClauseIterator:
    """Yield an implicit "has" clause if `possessor` is a named entity that possesses `noun`.

    Example: "Kelvo's factory burned down".
    """
    is_role = noun.dep in ("appos", TITLE_DEP) or noun.find_child("appos", "cop")
    if (
        possessor.entity
        and possessor.entity.type != "other"
        and not possessor.is_in_same_entity(noun)
        and not is_role
    ):
        yield Clause(noun, possessor, stance, "possessive")
