"""Repairs of common misparses, each of which looks at one token and its neighbours in the tree."""

from openie.lexicon import get_word_list
from openie.phrases import is_nonrestrictive, is_time_expression
from openie.quantities import CHANGE_VERBS, is_amount
from openie.stance import classify_governor, is_emphatic_negation
from openie.tree import SUBJECT_DEPS, Token

_CONDITIONAL_MARKERS = get_word_list("conditions")
_STATE_ADJECTIVES = get_word_list("state_adjectives", "valency")
_STATE_PHRASES = get_word_list("state_phrases", "valency")
# The other verbs of change also have passive headlines: "Charges dropped".
_SCALAR_VERBS = CHANGE_VERBS - {"drop", "decline", "sink", "grow", "gain", "spike"}
CLAUSE_TAKING_CATEGORIES = ("reporting", "showing", "believing", "denying", "doubting")
# A leaf token is repaired only if it has one of these labels. Extend them for a new rule that
# applies to leaves.
_REPAIRABLE_LEAF_DEPS = ("nsubj:outer", "acl", "parataxis", "appos", "ccomp", "nmod", "advmod")


def _repair_relative_clause_label(verb: Token) -> None:
    """Relabel the `acl` clause of `verb` as relative if its subject is `who` or `which`."""
    subject = verb.find_child(*SUBJECT_DEPS) if verb.dep == "acl" else None
    if subject and subject.lemma in ("who", "which") and not verb.get_markers():
        verb.dep = "acl:relcl"


def _repair_transitive_word(word: Token) -> None:
    """Retag the adjective or noun `word` as a verb if it is transitive: "Fires close roads"."""
    is_transitive = word.tag in ("JJ", "NN") and word.find_child("nsubj") and word.find_child("obj")
    if is_transitive and not word.find_child("cop") and word.lemma not in ("worth", "like"):
        word.pos, word.tag = "VERB", "VBP"


def _repair_change_verb(verb: Token) -> None:
    """Make a change of quantity active, with its amount as the object: "Prices increased 4%"."""
    if verb.lemma not in CHANGE_VERBS or verb.pos != "VERB":
        return
    subject = verb.find_child("nsubj:pass")
    if subject and verb.lemma in _SCALAR_VERBS and not verb.find_child("aux:pass", "obl:agent"):
        subject.dep = "nsubj"
    for noun in verb.get_children("obl:unmarked"):
        if noun.i > verb.i and is_amount(noun) and not verb.find_child("obj"):
            noun.dep = "obj"


def _repair_comparison_standard(adjective: Token) -> None:
    """Attach the second `as` phrase of "uses as much power as cars" to `adjective`."""
    verb = adjective.head.head if adjective.dep == "amod" and adjective.head else None
    if verb and any(word.lemma == "as" for word in adjective.get_children("advmod")):
        for noun in verb.get_children("obl"):
            if noun.i > adjective.i and noun.get_marker_text() == "as":
                noun.set_head(adjective, "obl")


def _repair_verbless_headline(noun: Token) -> None:
    """Make the state that follows the root `noun` its predicate.

    Examples: "Suspect dead", "Mayor in custody", "13 hostages inside the shop".
    """
    if noun.dep not in ("root", "parataxis") or noun.pos not in ("NOUN", "PROPN", "NUM"):
        return
    is_counted = noun.pos == "NUM" or noun.find_child("nummod")
    for state in noun.get_children("amod", "nmod"):
        marker = state.get_marker_text()
        is_state = (
            f"{marker} {state.lemma}" in _STATE_PHRASES or (is_counted and marker == "inside")
            if marker
            else state.lemma in _STATE_ADJECTIVES or state.find_child("fixed")
        )
        if is_state and state.i > noun.i and not noun.is_predicate() and not noun.get_markers():
            state.set_head(noun.head, noun.dep)
            for child in [child for child in noun.children if child.i > state.i]:
                child.set_head(state, "obl" if child.dep == "nmod" else child.dep)
            noun.set_head(state, "nsubj")
            return


def _repair_multiple_subjects(verb: Token) -> None:
    if len(verb.children) > 1 and len(verb.get_children("nsubj")) > 1:
        _repair_appositive_subject(verb)
        _repair_duplicate_subjects(verb)


def _repair_appositive_subject(verb: Token) -> None:
    """Reattach a second subject of `verb`, between commas, as an appositive of the first.

    Example: "Kelvo, a cable maker, said so".
    """
    if len(subjects := verb.get_children("nsubj")) == 2:
        first_subject, second_subject = subjects
        comma_indices = {word.i for word in verb.get_subtree() if word.text == ","}
        words = [word for word in second_subject.get_subtree() if word.i not in comma_indices]
        is_enclosed = words and {words[0].i - 1, words[-1].i + 1} <= comma_indices
        if is_enclosed and second_subject.i < verb.i and first_subject.pos in ("NOUN", "PROPN"):
            second_subject.set_head(first_subject, "appos")


def _repair_lone_indirect_object(verb: Token) -> None:
    """Relabel the indirect object of `verb` as direct if it has no other object or complement.

    Example: "accuse Kelvo of fraud".
    """
    if (noun := verb.find_child("iobj")) and not verb.find_child("obj", "ccomp", "xcomp"):
        noun.dep = "obj"


def _repair_prepositional_appositive(noun: Token) -> None:
    """Relabel the appositive `noun` as `nmod` if it has a preposition: "a school by a charity"."""
    if noun.dep == "appos" and noun.get_markers() and not is_nonrestrictive(noun):
        noun.dep = "nmod"


def _repair_conjunct_agreement(verb: Token) -> None:
    """Reattach the conjunct `verb` to the nearest preceding verb that it agrees with.

    In "We want a plan that works and pays", `pays` is coordinated with `works`.
    """
    main_verb = verb.head
    if verb.dep == "conj" and verb.tag == "VBZ" and main_verb and main_verb.tag == "VBP":
        agreeing_verbs = [
            word
            for word in main_verb.get_subtree()
            if word.tag == "VBZ" and main_verb.i < word.i < verb.i
        ]
        can_reattach = (
            agreeing_verbs
            and verb not in agreeing_verbs[-1].iter_ancestors()
            and not verb.find_child(*SUBJECT_DEPS)
        )
        if can_reattach and agreeing_verbs[-1].pos == "VERB":
            verb.set_head(agreeing_verbs[-1], "conj")


def _repair_duplicate_subjects(verb: Token) -> None:
    """Relabel all preverbal subjects of `verb` but the last as `discourse`.

    Example: "yooo tesla recalled it".
    """
    for word in [word for word in verb.get_children("nsubj") if word.i < verb.i][:-1]:
        word.dep = "discourse"


def _repair_finite_modifier(verb: Token) -> None:
    """Make the finite `verb` the root if it was parsed as a modifier of the preceding root noun.

    Example: "A nurse vaccinated children".
    """
    noun = verb.head
    if verb.tag not in ("VBD", "VBZ") or verb.dep not in ("acl", "parataxis", "appos"):
        return
    if (
        not verb.get_markers()
        and not verb.find_child(*SUBJECT_DEPS)
        and not is_nonrestrictive(verb)
        and noun
        and not noun.head
        and noun.i < verb.i
        and not noun.is_predicate()
    ):
        verb.set_head(None, "root")
        noun.set_head(verb, "nsubj")


def _repair_predicate_under_subject(word: Token) -> None:
    """Make the subjectless copular predicate `word` the root, with its head noun as the subject.

    Example: "Claims that it broke are false".
    """
    noun, copula = word.head, word.find_child("cop") if word.dep == "ccomp" else None
    if copula and noun and not noun.head and noun.pos == "NOUN":
        lacks_subject = not word.get_markers() and not word.find_child(
            *SUBJECT_DEPS, "expl", "csubj"
        )
        if lacks_subject and noun.i < copula.i and word.is_finite() and not noun.is_predicate():
            word.set_head(None, "root")
            noun.set_head(word, "nsubj")


def _repair_passive_copula(verb: Token) -> None:
    """Relabel the copula of the past participle `verb` as `aux:pass`: "The dam is finished"."""
    copula = verb.find_child("cop") if verb.tag == "VBN" else None
    if (
        copula
        and copula is verb.get_children("aux", "cop")[-1]
        and not verb.find_child("case", "det")
    ):
        copula.dep = "aux:pass"
        for noun in verb.get_children("nmod"):
            noun.dep = "obl"


def _repair_compound_subject(verb: Token) -> None:
    """Relabel an entity compound of the root `verb` as its subject: "Arden designed it"."""
    if verb.pos == "VERB" and not verb.head and not verb.find_child(*SUBJECT_DEPS):
        for word in verb.get_children("compound")[-1:]:
            if word.entity:
                word.set_head(verb, "nsubj")


def _repair_parenthetical_attachment(parenthetical: Token) -> None:
    """Reattach the reporting clause `parenthetical` from a noun to the enclosing predicate.

    Example: "The tanker, the navy said, turned".
    """
    if (
        parenthetical.dep not in ("parataxis", "appos", "acl", "acl:relcl")
        or not parenthetical.head
    ):
        return
    has_pronoun = any(word.tag.startswith("W") for word in parenthetical.children)
    lacks_complement = parenthetical.find_child(*SUBJECT_DEPS) and not parenthetical.find_child(
        "obj", "ccomp", "xcomp", "obl"
    )
    if (
        lacks_complement
        and not has_pronoun
        and classify_governor(parenthetical) in CLAUSE_TAKING_CATEGORIES
        and is_nonrestrictive(parenthetical)
    ):
        verb = next((word for word in parenthetical.iter_ancestors() if word.is_predicate()), None)
        if verb and verb is not parenthetical.head:
            parenthetical.set_head(verb, "parataxis")


def _repair_emphatic_negation(phrase: Token) -> None:
    """Reattach the emphatic negation `phrase` from the subject to the predicate.

    Example: "The minister in no way supports it".
    """
    noun = phrase.head
    if phrase.dep == "nmod" and noun and noun.dep in SUBJECT_DEPS and is_emphatic_negation(phrase):
        phrase.set_head(noun.head, "obl")


def _repair_subjectless_complement(verb: Token) -> None:
    """Relabel the subjectless gerund `verb` as `xcomp`, so that it inherits the main subject.

    Example: "denies ever meeting him".
    """
    if verb.dep == "ccomp" and verb.tag == "VBG" and not verb.find_child(*SUBJECT_DEPS, "aux"):
        verb.dep = "xcomp"


def _repair_existential_location(verb: Token) -> None:
    """Move a location from the subject to the existential `verb`: "There is a fire in Leeds"."""
    if verb.lemma == "be" and verb.find_child("expl") and (subject := verb.find_child("nsubj")):
        for location in subject.get_children("nmod"):
            if location.entity and location.get_marker_text() in ("in", "on", "at", "near"):
                location.set_head(verb, "obl")


def _repair_adjective_obliques(word: Token) -> None:
    """Reattach the obliques of the adjectival complement `word` to its verb.

    "tests positive for Ebola" then has the same argument as "is positive for Ebola".
    """
    if word.dep == "xcomp" and word.pos == "ADJ" and not word.find_child("cop"):
        for noun in word.get_children("obl"):
            noun.set_head(word.head, "obl")


def _repair_object_after_particle(verb: Token) -> None:
    """Relabel an unmarked oblique directly after the particle of `verb` as its object.

    Example: "called off the parade".
    """
    particle = verb.find_child("compound:prt")
    if particle and not verb.find_child("obj", "aux:pass"):
        for noun in verb.get_children("obl"):
            if (
                noun.get_subtree()[0].i == particle.i + 1
                and not noun.get_markers()
                and not is_time_expression(noun)
            ):
                noun.dep = "obj"


def _repair_vocative_subject(verb: Token) -> None:
    """Relabel a vocative directly before the subjectless `verb` as its subject.

    Example: "@zoo welcomes pandas".
    """
    if verb.tag == "VBZ" and verb.find_child("obj") and not verb.find_child(*SUBJECT_DEPS):
        for word in verb.get_children("vocative"):
            if word.i == verb.i - 1:
                word.dep = "nsubj"


def _repair_multiword_conjunction(word: Token) -> None:
    """Attach `word` as a clause marker if it starts a multiword conjunction.

    Examples: "provided that it rains", "instead of paying".
    """
    if word.dep == "advcl" and word.lower_text in _CONDITIONAL_MARKERS:
        that_clauses = (child for child in word.children if child.get_marker_text() == "that")
        if clause := next(that_clauses, word.find_child("ccomp")):
            clause.set_head(word.head, "advcl")
            word.set_head(clause, "mark")
    elif word.dep == "advmod" and word.lemma in ("instead", "rather") and word.head:
        precedes_marker = any(mark.i == word.i + 1 for mark in word.head.get_markers())
        word.dep = "mark" if precedes_marker else word.dep


def _repair_outer_subject(subject: Token) -> None:
    """Make the copula of the outer `subject` the head of a clause that embeds the inner clause.

    In "The problem is that firms cheat", `is` heads one clause and `cheat` another.
    """
    inner_predicate = subject.head if subject.dep == "nsubj:outer" else None
    copula = (
        next((word for word in inner_predicate.get_children("cop") if word.i > subject.i), None)
        if inner_predicate
        else None
    )
    if not inner_predicate or not copula:
        return
    copula.set_head(inner_predicate.head, inner_predicate.dep)
    inner_start_index = min(
        (mark.i for mark in inner_predicate.get_children("mark") if mark.i > copula.i),
        default=copula.i,
    )
    for child in [child for child in inner_predicate.children if child.i < inner_start_index]:
        child.set_head(copula, "nsubj" if child is subject else child.dep)
    inner_predicate.set_head(
        copula, "xcomp" if inner_predicate.get_marker_text() == "to" else "ccomp"
    )


_REPAIR_RULES = (
    _repair_outer_subject,
    _repair_multiple_subjects,
    _repair_lone_indirect_object,
    _repair_prepositional_appositive,
    _repair_conjunct_agreement,
    _repair_finite_modifier,
    _repair_predicate_under_subject,
    _repair_passive_copula,
    _repair_compound_subject,
    _repair_parenthetical_attachment,
    _repair_emphatic_negation,
    _repair_subjectless_complement,
    _repair_existential_location,
    _repair_adjective_obliques,
    _repair_object_after_particle,
    _repair_vocative_subject,
    _repair_multiword_conjunction,
    _repair_relative_clause_label,
    _repair_transitive_word,
    _repair_change_verb,
    _repair_comparison_standard,
    _repair_verbless_headline,
)


def repair_token(token: Token) -> None:
    if token.children or token.dep in _REPAIRABLE_LEAF_DEPS:
        for repair_rule in _REPAIR_RULES:
            repair_rule(token)
