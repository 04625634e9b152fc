"""Rules that extract the subordinate and coordinated clauses of a clause."""

from msgspec.structs import replace

from openie.clauses import Clause, ClauseIterator, get_verb_group
from openie.lexicon import get_word_list
from openie.noun_rules import extract_modifier_clauses, extract_noun_clauses
from openie.phrases import (
    PhraseLength,
    get_noun_phrase_tokens,
    is_nonrestrictive,
    is_time_expression,
)
from openie.stance import (
    QUESTION_WORDS,
    Stance,
    apply_clause_mood,
    classify_governor,
    compute_embedded_stance,
    find_negators,
    is_conditional_clause,
    is_negative_phrase,
)
from openie.tree import AUXILIARY_DEPS, SUBJECT_DEPS, Token, sort_by_index
from openie.valency import is_comparative_clause

_FACTUAL_MARKERS = get_word_list("factual_markers")
_DENYING_MARKERS = get_word_list("denying_markers")
_PRESUPPOSING_MARKERS = get_word_list("presupposing_markers")
_GOVERNED_MARKERS = get_word_list("governed_markers")
_NON_AGENTIVE_VERBS = get_word_list("non_agentive_verbs", "valency")
_INSTRUMENT_VERBS = _NON_AGENTIVE_VERBS - {"require", "take"}
_GERUND_CONTROL_VERBS = get_word_list("gerund_control_verbs", "valency")
_IMPERSONAL_GERUND_VERBS = get_word_list("impersonal_gerund_verbs", "valency")
_INTRODUCING_CATEGORIES = ("reporting", "showing", "denying", "believing", "false", "asking")


def extract_dependent_clauses(clause: Clause, inherited_stance: Stance) -> ClauseIterator:
    """Yield the clauses among the dependents of `clause`.

    `inherited_stance` is the stance of `clause` before its own negators and modals were applied.
    """
    head = clause.head
    for child in head.children:
        is_clause = child.is_predicate()
        # In "Pray for them, many are struggling", the second clause is not a request.
        is_statement = inherited_stance.modality == "request" and child.find_child(*SUBJECT_DEPS)
        sibling_stance = (
            replace(inherited_stance, modality="fact")
            if is_statement and head.dep == "root"
            else inherited_stance
        )
        if is_subject_control(head, child):
            yield build_subject_control_clause(clause, child)
        elif child.dep == "xcomp" and is_clause:
            yield build_object_control_clause(clause, child)
        elif child.dep in ("ccomp", "csubj", "csubj:pass") or _is_mislabeled_complement(
            head, child
        ):
            yield from extract_complement_clauses(clause, child)
        elif child.dep in ("advcl", "advcl:relcl") and is_clause:
            yield build_adverbial_clause(clause, child)
        elif child.dep == "conj" and (is_clause or (head.pos == "VERB" and child.pos == "ADJ")):
            yield build_coordinated_clause(clause, child, sibling_stance)
        elif child.dep in ("parataxis", "list", "dep") and is_clause:
            yield build_paratactic_clause(clause, child, sibling_stance)
        else:
            yield from extract_modifier_clauses(head, child, clause.stance, clause)


def _is_mislabeled_complement(head: Token, child: Token) -> bool:
    """Return whether `child` is a complement of `head` labelled `advcl`: `glad that it closed`."""
    return (
        child.dep == "advcl"
        and child.get_marker_text() == "that"
        and classify_governor(head) != "unknown"
    )


def is_subject_control(verb: Token, child: Token) -> bool:
    """Return whether `child` is a complement with the subject of `verb`: `failed to pass`."""
    if not child.is_predicate() or child.find_child(*SUBJECT_DEPS):
        return False
    if child.dep == "advcl":  # "agreed in principle to sell", "is accused of hiding"
        if verb.find_child("obj", "ccomp", "xcomp") or child.i < verb.i:
            return False
        category = classify_governor(verb, child)
        if child.tag == "VBG" and not child.get_markers():  # "rules out buying"
            return category != "unknown" and not is_nonrestrictive(child)
        return child.get_marker_text() in ("to", "of") and category in (
            "planning",
            "failing",
            "believing",
            "requiring",
        )
    return child.dep == "xcomp" and _find_object_controller(verb, child) is None


def _find_object_controller(verb: Token, complement: Token) -> Token | None:
    """Return the object of `verb` that is the subject of `complement`: `urged Kelvo to pay`."""
    if verb.lemma in ("promise", "vow", "threaten", "offer", "spend"):
        return None
    candidates = [noun for noun in verb.get_children("iobj", "obj") if noun.pos != "ADV"]
    if classify_governor(verb) == "requesting":
        candidates += [
            noun
            for noun in verb.get_children("obl")
            if noun.get_marker_text() in ("on", "for", "upon", "to")
        ]
    return next(
        (noun for noun in candidates if noun.i < complement.i and not is_time_expression(noun)),
        None,
    )


def _infer_implicit_subject(outer_clause: Clause, verb: Token) -> Token | None:
    """Return the subject of `outer_clause` if it also performs `verb`, or None if that is unclear.

    It does not in `skills needed to be mayor`, `teeth hurt from chewing` or `more than thought`.
    """
    head, marker = outer_clause.head, verb.get_marker_text()
    follows_noun = any(head.i < noun.i < verb.i for noun in head.get_children("obj", "obl"))
    if is_comparative_clause(verb):
        return None
    if verb.is_finite() or (verb.tag == "VBN" and not marker and verb.find_child("aux")):
        is_unclear = False
    elif marker.endswith("to"):
        is_reduced = outer_clause.construction == "reduced" and outer_clause.is_passive()
        is_unclear = head.lemma in _NON_AGENTIVE_VERBS and (
            follows_noun or (is_reduced and head.lemma == "need")
        )
        is_unclear |= verb.i < head.i and outer_clause.is_passive()  # "To cut costs, staff fired"
    elif verb.tag == "VBN":
        is_unclear = verb.find_child("obj") is not None or (follows_noun and not marker)
    elif marker == "against" or (marker == "by" and outer_clause.is_passive()):
        # "warns against closing it", "is reduced by adding salt"
        is_unclear = True
    elif marker:
        is_unclear = classify_governor(head, verb) == "unknown" and (
            (marker == "for" and follows_noun and not outer_clause.is_passive())
            or (marker == "from" and not follows_noun and not outer_clause.is_passive())
        )
    elif verb.dep == "xcomp":
        is_unclear = head.lemma in _IMPERSONAL_GERUND_VERBS
    else:
        is_unclear = verb.dep == "advcl" and outer_clause.is_copular() and verb.i > head.i
    return None if is_unclear else outer_clause.subject


def _select_controller(head: Token, verb: Token) -> Token | None:
    """Return the object of `head` if it performs `verb`, unlike in `needs help moving`."""
    controller = _find_object_controller(head, verb)
    if verb.tag != "VBG":
        is_instrument = (  # "needs a licence to drive"
            head.lemma in _INSTRUMENT_VERBS and controller and controller.pos == "NOUN"
        )
        return None if is_instrument else controller
    is_controlling = head.lemma in _GERUND_CONTROL_VERBS or (
        verb.get_marker_text() != "for"
        and classify_governor(head, verb) not in ("unknown", "planning", "requiring")
    )
    return controller if is_controlling else None


def _propagate_stance(outer_clause: Clause, category: str) -> Stance:
    """Return the stance of a clause embedded in `outer_clause`, whose governor has `category`."""
    head, stance = outer_clause.head, outer_clause.stance
    # "told nobody that", "is no sign that"
    if any(
        map(is_negative_phrase, [*head.get_children("obj", "iobj"), *[head] * (head.pos == "NOUN")])
    ):
        stance = replace(stance, negated=True)
    if any(adverb.lemma in ("falsely", "wrongly") for adverb in head.get_children("advmod")):
        stance, category = replace(stance, negated=False), "false"
    # The subject of "was told that" is not the speaker.
    is_impersonal = outer_clause.is_passive() or head.find_child("expl", "csubj")
    return compute_embedded_stance(
        stance, category, head.find_child("obl:agent") if is_impersonal else outer_clause.subject
    )


def _cancel_subject_negation(subject: Token | None, stance: Stance) -> Stance:
    """Flip `stance` if the shared `subject` is negative, since each clause applies it again."""
    return (
        stance.flip_polarity()
        if subject and not subject.find_child("conj") and is_negative_phrase(subject)
        else stance
    )


def _build_relation_prefix(outer_clause: Clause, verb: Token) -> tuple[Token, ...]:
    """Return the tokens of `outer_clause` that start the relation of the embedded `verb`."""
    head = outer_clause.head
    words = [*outer_clause.relation_prefix, *get_verb_group(head), *verb.get_markers()]
    for noun in [head] if outer_clause.is_copular() else head.get_children("obj"):
        words += [
            word for word in get_noun_phrase_tokens(noun, PhraseLength.SHORT) if word.i < verb.i
        ]
    return tuple(sort_by_index([*{*words}]))


def build_subject_control_clause(outer_clause: Clause, verb: Token) -> Clause:
    """Build the clause of `verb`, which shares the subject of `outer_clause`.

    Example: "The senate failed to pass the budget".
    """
    stance = _cancel_subject_negation(
        outer_clause.subject,
        _propagate_stance(outer_clause, classify_governor(outer_clause.head, verb)),
    )
    shared_arguments = (
        *outer_clause.shared_arguments,
        *outer_clause.head.get_children("obl", "obl:unmarked"),
    )
    return replace(
        outer_clause,
        head=verb,
        subject=_infer_implicit_subject(outer_clause, verb),
        stance=stance,
        relation_prefix=_build_relation_prefix(outer_clause, verb),
        shared_arguments=shared_arguments,
    )


def build_object_control_clause(outer_clause: Clause, verb: Token) -> Clause:
    """Build the clause of `verb`, whose subject is the object of `outer_clause`.

    Example: "The court ordered Kelvo to pay its drivers".
    """
    subject = _select_controller(outer_clause.head, verb)
    stance = _cancel_subject_negation(
        subject, _propagate_stance(outer_clause, classify_governor(outer_clause.head, verb))
    )
    return Clause(verb, subject, stance, "control", verb.get_infinitive_marker())


def extract_complement_clauses(outer_clause: Clause, verb: Token) -> ClauseIterator:
    """Yield the clauses of `verb`, the clausal complement or subject of `outer_clause`.

    Examples: "Police say the driver fled", "It is false that the dam broke".
    """
    category = classify_governor(outer_clause.head, verb)
    if verb.get_subtree()[0].lemma in QUESTION_WORDS and category not in (
        "reporting",
        "showing",
        "factive",
    ):
        category = "asking"
    if verb.is_finite():
        outer_clause = replace(outer_clause, stance=outer_clause.stance.remove_intention())
    stance = _propagate_stance(outer_clause, category)
    if verb.is_predicate():
        yield Clause(verb, None, apply_clause_mood(verb, stance), "complement")
    else:
        yield from extract_noun_clauses(verb, stance, None)


def build_adverbial_clause(outer_clause: Clause, verb: Token) -> Clause:
    """Build the adverbial clause that `verb` heads, with the stance that its marker implies.

    Examples: "Born in a small town, she left", "If it rains, the dam will fail".
    """
    marker, outer_stance = verb.get_marker_text(), outer_clause.stance
    independent_stance = Stance(speaker=outer_stance.speaker)
    if is_conditional_clause(verb):
        return Clause(
            verb,
            _infer_implicit_subject(outer_clause, verb),
            independent_stance.apply_modality("conditional"),
            "condition",
        )
    if marker.endswith("to") or marker in ("so that", "so"):
        return build_purpose_clause(outer_clause, verb)
    if marker in _GOVERNED_MARKERS and not verb.is_finite():
        return build_prepositional_clause(outer_clause, verb)
    relation_prefix = tuple(verb.get_markers()) if marker in _DENYING_MARKERS else ()
    is_past = (verb.tag == "VBN" and not marker) or any(
        word.tag == "VBD" for word in (verb, *verb.get_children(*AUXILIARY_DEPS))
    )
    if relation_prefix:
        stance = (
            outer_stance.flip_polarity().apply_modality("possible")
            if outer_stance.negated
            else outer_stance.flip_polarity()
        )
    elif marker in ("before", "until"):
        is_completed = is_past or (verb.tag == "VBG" and outer_clause.head.tag == "VBD")
        is_factual = is_completed and not outer_stance.negated and outer_stance.modality == "fact"
        stance = independent_stance if is_factual else independent_stance.apply_modality("possible")
    elif marker and marker not in _FACTUAL_MARKERS:
        stance = independent_stance.apply_modality("possible")
    elif is_past or marker in _PRESUPPOSING_MARKERS:
        stance = independent_stance
    elif verb.get_subtree()[0].lemma in ("when", "once"):
        stance = independent_stance.apply_modality("conditional")
    else:
        stance = independent_stance.apply_modality(
            "possible" if outer_stance.negated else outer_stance.remove_intention().modality
        )
    if (
        outer_clause.subject
        and is_negative_phrase(outer_clause.subject)
        and not verb.find_child(*SUBJECT_DEPS)
    ):
        stance = stance.apply_modality("possible")
    return Clause(
        verb,
        _infer_implicit_subject(outer_clause, verb),
        stance,
        "adverbial" if verb.is_finite() else "participle",
        relation_prefix,
    )


def build_purpose_clause(outer_clause: Clause, verb: Token) -> Clause:
    """Build the clause of `verb`, which states the purpose of `outer_clause`.

    Example: "Kelvo sold the plant to pay its debts".
    """
    category = classify_governor(outer_clause.head, verb)
    if category in ("requesting", "requiring", "causing") and _find_object_controller(
        outer_clause.head, verb
    ):
        return build_object_control_clause(outer_clause, verb)
    if category in ("failing", "requesting") or outer_clause.stance.negated:
        stance = _propagate_stance(
            outer_clause, category if category in ("failing", "requesting") else "unknown"
        )
    else:
        stance = outer_clause.stance.apply_modality("planned")
    is_independent = (
        verb.find_child(*SUBJECT_DEPS)
        or verb.i < outer_clause.head.i
        or outer_clause.stance.negated
    )
    is_nested = outer_clause.construction == "purpose"
    relation_prefix = (
        verb.get_infinitive_marker()
        if is_independent or is_nested
        else _build_relation_prefix(outer_clause, verb)
    )
    subject = _infer_implicit_subject(outer_clause, verb)
    return Clause(verb, subject, stance, "purpose", relation_prefix)


def build_prepositional_clause(outer_clause: Clause, verb: Token) -> Clause:
    """Build the clause of the non-finite `verb`, a prepositional complement of `outer_clause`.

    Examples: "Drivers accuse Kelvo of hiding the fault", "The court barred Kelvo from selling it".
    """
    category = classify_governor(outer_clause.head, verb)
    stance = _propagate_stance(outer_clause, "unknown" if category == "causing" else category)
    if _find_object_controller(outer_clause.head, verb):
        subject = _select_controller(outer_clause.head, verb)
        return Clause(verb, subject, stance, "control", tuple(verb.get_markers()))
    subject = _infer_implicit_subject(outer_clause, verb)
    return Clause(verb, subject, stance, "purpose", _build_relation_prefix(outer_clause, verb))


def build_coordinated_clause(first_clause: Clause, verb: Token, inherited_stance: Stance) -> Clause:
    """Build the clause of `verb`, with the subject and auxiliaries that it shares with
    `first_clause`.

    Examples: "The storm flooded roads and cut power", "Kelvo will not sell or close the plant".
    """
    head, explicit_subject = first_clause.head, verb.find_child(*SUBJECT_DEPS)
    conjunctions = {
        word.lemma for conjunct in head.get_children("conj") for word in conjunct.get_children("cc")
    }
    is_contrastive = any(word.lemma in ("but", "yet") for word in verb.get_children("cc"))
    is_independent = bool(explicit_subject or verb.find_child(*AUXILIARY_DEPS))
    stance = replace(inherited_stance, speaker=first_clause.stance.speaker)
    relation_prefix = () if is_independent else first_clause.relation_prefix
    if not is_independent and (not verb.is_finite() or verb.tag == head.tag):
        auxiliaries = [word for word in get_verb_group(head) if word.i < head.i]
        stance = stance.apply_modality(first_clause.stance.modality)
        # "never lied and paid up" negates only the first verb; "did not lie or pay" negates both.
        is_in_negation_scope = head.find_child(*AUXILIARY_DEPS) or conjunctions & {"or", "nor"}
        if (
            find_negators(head)
            and is_in_negation_scope
            and not is_contrastive
            and not find_negators(verb)
        ):
            stance = stance.flip_polarity()
        else:
            auxiliaries = [
                word
                for word in auxiliaries
                if word not in find_negators(head) and word.lemma != "do"
            ]
        relation_prefix = (*relation_prefix, *auxiliaries)
    elif any(map(is_conditional_clause, head.get_children("advcl"))):
        stance = stance.apply_modality("conditional")
    elif is_contrastive and inherited_stance.negated:
        # The scope of the negation is ambiguous in "denies that it lied but it paid up".
        stance = stance.apply_modality("possible")
    if "or" in conjunctions and not stance.negated:
        stance = stance.apply_modality("possible")
    shared_arguments = [
        noun
        for noun in head.get_children("obj", "obl")
        if noun.i > verb.i and not verb.find_child("obj")
    ]
    if first_clause.subject and not explicit_subject:
        shared_arguments += [
            noun
            for noun in head.get_children("obl", "obl:unmarked")
            if noun.i < first_clause.subject.i
        ]
    construction = (
        "coordinated" if first_clause.construction == "main" else first_clause.construction
    )
    return Clause(
        verb,
        first_clause.subject,
        stance,
        construction,
        relation_prefix,
        tuple(shared_arguments),
        first_clause.antecedent,
    )


def build_paratactic_clause(outer_clause: Clause, verb: Token, inherited_stance: Stance) -> Clause:
    """Build the clause of `verb`, which is joined to `outer_clause` without a conjunction.

    Examples: "Rao wrote: the dam is unsafe", "Kelvo closes plant, cuts jobs".
    """
    head, category = outer_clause.head, classify_governor(outer_clause.head, verb)
    # The object of "Nobody believes this: ..." stands for the following clause.
    has_complement = head.find_child("ccomp", "xcomp") or (
        category != "reporting" and any(noun.lemma != "this" for noun in head.get_children("obj"))
    )
    if category in _INTRODUCING_CATEGORIES and verb.i > head.i and not has_complement:
        return Clause(
            verb,
            None,
            apply_clause_mood(verb, _propagate_stance(outer_clause, category)),
            "complement",
        )
    subject = outer_clause.subject if verb.tag == head.tag == "VBZ" else None
    stance = apply_clause_mood(verb, replace(inherited_stance, speaker=outer_clause.stance.speaker))
    return Clause(verb, subject, stance, "coordinated")
