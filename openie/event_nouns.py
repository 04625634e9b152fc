"""Triples for the events that nouns name: `the arrest of Holm`, `a shooting in Lyon`."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from openie.lexicon import get_table, get_word_list
from openie.phrases import (
    Phrase,
    PhraseLength,
    build_noun_phrase,
    build_phrase,
    is_time_expression,
    split_conjuncts,
)
from openie.quantities import find_quantity
from openie.stance import (
    Modality,
    Stance,
    classify_governor,
    compute_embedded_stance,
    is_negative_phrase,
)
from openie.tree import SUBJECT_DEPS, Token, sort_by_index
from openie.triples import Triple

NOUN_ARGUMENT_DEPS = ("nmod", "nmod:poss", "compound")
_PATIENT_EVENTS, _AGENT_EVENTS, _SUBJECT_EVENTS = (
    get_table("events")[name] for name in ("patient", "agent", "subject")
)
_INCIDENTS = get_word_list("incidents", "event_words")
_PREPOSITIONAL_INCIDENTS = get_word_list("prepositional_incidents", "event_words")
_STRUCTURES = get_word_list("structures", "event_words")
_CONSEQUENCES = get_word_list("consequences", "event_words")
_REPORTS = get_word_list("reports", "event_words")
_NONFACTUAL_MARKERS = get_word_list("nonfactual_markers", "event_words")
_NONFACTUAL_WORDS = get_word_list("nonfactual_words", "event_words")
_ROLES = get_word_list("roles")
_EVENT_NOUNS = {
    *_PATIENT_EVENTS,
    *_SUBJECT_EVENTS,
    *(phrase.split()[0] for phrase in _AGENT_EVENTS),
    *_INCIDENTS,
    *_PREPOSITIONAL_INCIDENTS,
}
_LOCATIVE_MARKERS = ("in", "at", "near")
_PRESUPPOSING_MARKERS = ("after", "since", "following")
_NONFACTUAL_GOVERNOR_TYPES = ("false", "failing", "doubting", "asking")
_FACTUAL_GOVERNOR_TYPES = (
    "reporting",
    "showing",
    "true",
    "factive",
    "achieving",
    "causing",
    "unknown",
)


def extract_event_triples(
    tokens: Sequence[Token], stances: Mapping[Token, Stance]
) -> Iterator[Triple]:
    """Yield the triples of the event nouns in `tokens`. `stances` is keyed by clause head."""
    for noun in tokens:
        if noun.lemma in _EVENT_NOUNS and _refers_to_event(noun):
            stance = _compute_event_stance(noun, stances)
            for subject, predicate, object_phrase in (*_iter_roles(noun), *_iter_locations(noun)):
                counted_phrase = object_phrase or subject
                yield Triple(
                    subject,
                    build_phrase(noun, [noun]),
                    object_phrase,
                    predicate,
                    stance,
                    "thing" if object_phrase else "none",
                    None,
                    False,
                    "event",
                    quantity=find_quantity(counted_phrase.head, counted_phrase.tokens),
                )


def _refers_to_event(noun: Token) -> bool:
    """Return whether `noun` refers to an event, unlike in `a crash test` or `is a disaster`."""
    if noun.pos not in ("NOUN", "PROPN") or noun.is_predicate() or noun.entity:
        return False
    if noun.dep == "compound" and noun.head:
        return noun.head.lemma in _CONSEQUENCES or noun.head.lemma in _REPORTS
    return noun.dep not in ("amod", "xcomp") and noun.get_marker_text() not in ("like", "as")


def _get_premodifiers(noun: Token) -> list[Token]:
    """Return the compounds and the possessor before `noun`, which may depend on its head."""
    modifiers = noun.get_children("compound", "nmod:poss")
    if noun.dep == "compound" and noun.head:  # "Voss divorce rumour"
        modifiers += noun.head.get_children("compound", "nmod:poss")
    return sort_by_index([word for word in modifiers if word.i < noun.i and word.pos != "PRON"])


def _find_modifier(noun: Token, marker: str) -> Token | None:
    for modifier in noun.get_children("nmod"):
        if modifier.get_marker_text() == marker and not is_time_expression(modifier):
            return modifier
    return None


def _has_entity_type(word: Token, *entity_types: str) -> bool:
    return word.entity is not None and word.entity.type in entity_types


def _is_person(word: Token) -> bool:
    return _has_entity_type(word, "person") or (word.lemma in _ROLES and not word.entity)


def _build_argument_phrases(noun: Token) -> list[Phrase]:
    conjuncts = split_conjuncts(noun, negated=False)
    return [
        build_noun_phrase(conjunct, PhraseLength.SHORT, exclude_conjuncts=bool(conjuncts))
        for conjunct in conjuncts or [noun]
        if not is_negative_phrase(conjunct)
    ]


def _iter_roles(noun: Token) -> Iterator[tuple[Phrase, str, Phrase | None]]:
    """Yield (subject, predicate, object) for the participants of the event `noun`."""
    premodifiers = _get_premodifiers(noun)
    premodifier = premodifiers[-1] if premodifiers else None
    participant, agent = _find_modifier(noun, "of"), _find_modifier(noun, "by")
    verb_forms = _SUBJECT_EVENTS.get(noun.lemma) or _PATIENT_EVENTS.get(noun.lemma)
    for marker in ("of", "on"):
        if f"{noun.lemma} {marker}" in _AGENT_EVENTS:
            verb_forms = _AGENT_EVENTS[f"{noun.lemma} {marker}"]
            participant = _find_modifier(noun, marker)
            if not participant:
                return
    if not verb_forms:
        return
    verb, _, participle = verb_forms.partition(" ")
    is_accident = noun.lemma in _INCIDENTS or noun.lemma in ("collapse", "sinking")
    if participant and premodifier and not agent:
        is_agent = premodifier.dep == "nmod:poss" or _has_entity_type(
            premodifier, "person", "organisation"
        )
        agent = premodifier if is_agent and not is_time_expression(premodifier) else None
    elif premodifier and not participant:
        is_participant = (
            premodifier.lemma in _STRUCTURES if is_accident else _is_person(premodifier)
        )
        participant = premodifier if is_participant else None
    # "an explosion of colour" and "the deaths of smokers" name no single event.
    if not participant or (
        not participant.is_entity_or_proper_noun()
        and (noun.tag == "NNS" if not is_accident else participant.lemma not in _STRUCTURES)
        and not agent
    ):
        return
    names = [word for word in participant.get_children("appos") if _has_entity_type(word, "person")]
    for phrase in _build_argument_phrases(names[0] if names else participant):
        if not participle:
            yield _remove_locations(phrase), verb, None
        elif agent:
            yield from ((subject, verb, phrase) for subject in _build_argument_phrases(agent))
        else:
            yield phrase, f"be {participle}", None


def _remove_locations(phrase: Phrase) -> Phrase:
    """Return `phrase` without the place before it, which locates the event: `Lyon bus crash`."""
    if phrase.head.entity:
        return phrase
    words = [word for word in phrase.tokens if not _has_entity_type(word, "place")]
    return build_phrase(phrase.head, words)


def _iter_locations(noun: Token) -> Iterator[tuple[Phrase, str, Phrase]]:
    """Yield (event, predicate, location) for each location of the incident `noun`."""
    if noun.lemma not in _INCIDENTS and noun.lemma not in _PREPOSITIONAL_INCIDENTS:
        return
    modifiers = [
        word
        for child in noun.get_children("compound", "amod")
        for word in child.get_subtree()
        if word.i < noun.i
    ]
    event = _remove_locations(build_phrase(noun, [*sort_by_index(modifiers), noun]))
    for location in noun.get_children("nmod"):
        marker = location.get_marker_text()
        is_named = any(_has_entity_type(word, "place") for word in location.get_subtree())
        if marker in _LOCATIVE_MARKERS and is_named and not is_time_expression(location):
            for phrase in _build_argument_phrases(location):
                yield event, f"happen {marker}", phrase
            return
    if noun.lemma in _INCIDENTS and not _find_modifier(noun, "of"):
        for word in dict.fromkeys([*_get_premodifiers(noun), *modifiers]):
            is_name_head = word.head is not None and not word.is_in_same_entity(word.head)
            if word.pos == "PROPN" and is_name_head and _has_entity_type(word, "place"):
                name = [token for token in word.get_subtree() if token.is_in_same_entity(word)]
                if name[-1].lemma not in _INCIDENTS:
                    yield event, "happen in", build_phrase(word, name)


def _is_refuted(noun: Token, stances: Mapping[Token, Stance]) -> bool:
    """Return whether the post calls `noun` false: `was a hoax`, `rumour debunked`."""
    governor = noun.head if noun.dep in (*SUBJECT_DEPS, "obj") else noun.find_child("acl")
    stance = stances.get(governor) if governor else None
    if not governor or not stance or stance.negated or stance.modality != "fact":
        return False
    # "The attack was wrong" and "denies the murder" leave the event itself standing.
    if noun.lemma not in _REPORTS:
        return noun.dep != "obj" and governor.lemma in ("hoax", "myth", "fake")
    return classify_governor(governor) == ("false" if governor.find_child("cop") else "denying")


def _compute_event_stance(noun: Token, stances: Mapping[Token, Stance]) -> Stance:
    if noun in stances and stances[noun].negated:  # "Explosion in Lyon. False."
        return stances[noun]
    stance = infer_noun_stance(noun, stances)
    is_content = noun.dep in NOUN_ARGUMENT_DEPS and noun.head and noun.head.lemma in _REPORTS
    if not stance.negated and _is_refuted(noun.head if is_content and noun.head else noun, stances):
        return Stance(True, "fact", stance.speaker)
    if is_content:
        return replace(stance, modality="possible")
    if stance.modality == "fact":
        return stance
    modality: Modality = "fact" if _is_presupposed(noun, stances) else "possible"
    return Stance(stance.negated and modality != "fact", modality, stance.speaker)


def _get_enclosing_stance(noun: Token, stances: Mapping[Token, Stance]) -> Stance:
    enclosing_stances = (stances.get(word) for word in (noun, *noun.iter_ancestors()))
    return next(filter(None, enclosing_stances), Stance())


def _is_presupposed(noun: Token, stances: Mapping[Token, Stance]) -> bool:
    """Return whether the event `noun` is taken for granted, whatever governs its phrase.

    Examples: `pray for the victims of the Lyon flood`, `aid rejected after the Lyon flood`.
    """
    if noun.head and noun.head.lemma in _CONSEQUENCES and noun.dep in NOUN_ARGUMENT_DEPS:
        words = [noun, noun.head]
    elif noun.get_marker_text() in _PRESUPPOSING_MARKERS:
        words = [noun]
    else:
        return False
    enclosing_stance = _get_enclosing_stance(noun, stances)
    modifiers = (child for word in words for child in word.get_children("amod", "det", "compound"))
    return (
        not enclosing_stance.negated
        and enclosing_stance.modality in ("fact", "request", "required", "planned")
        and not any(map(is_negative_phrase, words))
        and _NONFACTUAL_WORDS.isdisjoint(modifier.lemma for modifier in modifiers)
    )


def infer_noun_stance(noun: Token, stances: Mapping[Token, Stance]) -> Stance:
    """Return the stance of the event `noun`: `no explosion` is negated; `fears of an attack` and `a
    possible attack` are hedged.
    """
    stance = _get_enclosing_stance(noun, stances)
    if is_negative_phrase(noun):
        return replace(stance, negated=True)
    if stance.negated:  # "the attack never happened", but also "the attack hurt nobody"
        return replace(stance, negated=False).apply_modality("possible")
    is_adjunct = False  # "denies involvement in the blast" does not deny the blast
    for word in (noun, *noun.iter_ancestors()):
        is_adjunct |= (word.get_marker_text() or "of") != "of"
        governor_type = (
            classify_governor(word.head) if word.head and word.dep != "conj" else "unknown"
        )
        related_words = (*word.get_children("amod", "det", "compound", "acl"), word.head or word)
        is_subject = word.dep in SUBJECT_DEPS
        if governor_type in _NONFACTUAL_GOVERNOR_TYPES or (
            governor_type not in _FACTUAL_GOVERNOR_TYPES and not is_subject
        ):
            return (
                stance.apply_modality("possible")
                if is_subject or is_adjunct
                else compute_embedded_stance(stance, governor_type, None)
            )
        # "Fears grow of an attack": the phrase is the content of the subject, not a participant.
        is_extraposed = word.dep == "obl" and word.get_marker_text() == "of"
        if (
            is_extraposed
            or word.get_marker_text() in _NONFACTUAL_MARKERS
            or any(related_word.lemma in _NONFACTUAL_WORDS for related_word in related_words)
        ):
            return stance.apply_modality("possible")
        if word.dep not in (*NOUN_ARGUMENT_DEPS, "conj", "appos"):
            break
        if word.head and (
            is_negative_phrase(word.head) or governor_type == "reporting"
        ):  # "no sign of an attack"
            return stance.apply_modality("possible")
    return stance
