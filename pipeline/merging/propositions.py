"""Parsing of a claim's wording into a verb and roles, independent of voice and light verbs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from pipeline.merging.lexicon import (
    CANONICAL_NOUNS,
    CANONICAL_VERBS,
    WordClass,
    get_word_set,
    get_word_table,
    load_lexicon,
)
from pipeline.utils.hashing import compute_id

_WORD = re.compile(r"\d+(?:[.,]\d+)+|\w+[+#]*")
_QUALIFIER = re.compile(r" \(.*\)$")
_MARKERS, _PARTICLES = get_word_set("markers"), get_word_set("particles")
_POSTMODIFIER_STARTS = _MARKERS | get_word_set("relative_pronouns")
_IGNORED_WORDS, _CAUSE_MARKERS = get_word_set("ignored_words"), get_word_set("cause_markers")
_ERGATIVE_VERBS, _SYMMETRIC_VERBS = get_word_set("ergative_verbs"), get_word_set("symmetric_verbs")
_STATIVE_VERBS, _LAW_VERBS = get_word_set("stative_verbs"), get_word_set("law_verbs")
_UNREPEATABLE_VERBS = get_word_set("unrepeatable_verbs")
_IMPACT_VERBS, _OCCURRENCE_VERBS = get_word_set("impact_verbs"), get_word_set("occurrence_verbs")
_INCIDENT_NOUNS, _EVENT_VERBS = get_word_set("incident_nouns"), get_word_table("event_verbs")
_PLACE_NOUNS = get_word_set("place_nouns")
_IDIOMS = get_word_table("idioms")
_MAX_IDIOM_WORDS = 4
_IDIOM_VERBS = frozenset(idiom.partition(" ")[0] for idiom in _IDIOMS)
# The nouns of two parts, by those parts. A spelling with a space has priority.
_COMPOUNDS = {
    (noun[:index], noun[index + 1 :]): noun
    for separator in "- "
    for noun in CANONICAL_NOUNS
    for index, character in enumerate(noun)
    if character == separator
}
LOCATIVE_MARKERS = get_word_set("locative_markers")
_NAMED_TYPES = ("person", "organisation", "place")

_hash_words = lru_cache(maxsize=50_000)(compute_id)


def is_incident_noun(noun: str) -> bool:
    return CANONICAL_NOUNS.get(noun, noun) in _INCIDENT_NOUNS


class Endpoint(NamedTuple):
    """A node, as the subject or object of a wording."""

    id: int
    label: str
    type: str
    entity: str | None = None


class Argument(NamedTuple):
    """A noun phrase: an endpoint, or words within a predicate."""

    head: str
    modifiers: frozenset[str] = frozenset()
    postmodifiers: frozenset[str] = frozenset()
    node: Endpoint | None = None
    # "concept", or the entity type of a name
    type: str = "concept"

    @property
    def words(self) -> frozenset[str]:
        return self.modifiers | self.postmodifiers | {self.head}

    @property
    def is_name(self) -> bool:
        return self.type != "concept"

    @property
    def is_incident(self) -> bool:
        return is_incident_noun(self.head)


class Complement(NamedTuple):
    marker: str  # a preposition, or empty
    argument: Argument

    @property
    def is_location(self) -> bool:
        lexicon, argument = load_lexicon(), self.argument
        is_place = argument.type == "place" or (
            argument.head in _PLACE_NOUNS
            and any(lexicon.get_classes(word) & WordClass.PLACE for word in argument.modifiers)
        )
        return self.marker in LOCATIVE_MARKERS and is_place


class Proposition(NamedTuple):
    verb: str
    agent: Argument | None
    patient: Argument | None
    complements: tuple[Complement, ...]

    @property
    def canonical_verb(self) -> str:
        return CANONICAL_VERBS.get(self.verb, self.verb)

    @property
    def core(self) -> Argument:
        """The argument that the active and the passive wording both have."""
        core = self.patient or self.agent
        assert core
        return core

    @property
    def arguments(self) -> list[Argument]:
        roles = filter(None, (self.agent, self.patient))
        return [*roles, *(complement.argument for complement in self.complements)]

    @property
    def has_name(self) -> bool:
        return self.has_named_participant or any(item.argument.is_name for item in self.complements)

    @property
    def has_named_participant(self) -> bool:
        agent, patient = self.agent, self.patient
        return bool((agent and agent.is_name) or (patient and patient.is_name))

    def remove_locations(self) -> Proposition:
        if not self.complements:
            return self
        complements = tuple(item for item in self.complements if not item.is_location)
        return self._replace(complements=complements)

    @property
    def is_unrepeatable(self) -> bool:
        return self.canonical_verb in _UNREPEATABLE_VERBS

    @property
    def is_timeless(self) -> bool:
        """Whether statements at any two dates are about the same fact."""
        subject, verb = self.agent or self.core, self.canonical_verb
        if verb in ("die", "kill", "murder") and self.core.type == "person":
            return True
        if subject.is_incident or subject.type == "place":
            return False
        if subject.is_name:
            is_whereabouts = verb == "be" and any(item.marker for item in self.complements[:1])
            return self.is_unrepeatable or (verb in _STATIVE_VERBS and not is_whereabouts)
        return verb in _LAW_VERBS and load_lexicon().get_category(subject.head) != "person"


def _split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _join_compounds(words: Sequence[str]) -> list[str]:
    """Lemmatize the nouns in `words`, and join the pairs that are one noun: `death toll`."""
    lemmas: list[str] = []
    for word in map(load_lexicon().get_noun_lemma, words):
        if lemmas and (compound := _COMPOUNDS.get((lemmas[-1], word))):
            lemmas[-1] = compound
        else:
            lemmas.append(word)
    return lemmas


def _parse_argument(words: Sequence[str], node: Endpoint | None = None) -> Argument:
    words = [word for word in words if word not in _IGNORED_WORDS] or words
    end = 1
    while end < len(words) and words[end] not in _POSTMODIFIER_STARTS:
        end += 1
    # "plane forced to land": a participle before the preposition starts the postmodifier.
    if 1 < end < len(words) and _is_participle(words[end - 1]):
        end -= 1
    *modifiers, head = _join_compounds(words[:end])
    postmodifiers = _join_compounds([word for word in words[end:] if word not in _MARKERS])
    classes = load_lexicon().get_classes(head)
    if classes & WordClass.PLACE and not (node and node.type != "concept"):
        argument_type = "place"
    elif node and (node.type in _NAMED_TYPES or node.entity or not classes & WordClass.NOUN):
        argument_type = node.type
    else:  # The name tagger also marks common nouns in headlines and hashtags.
        argument_type = "concept"
    return Argument(head, frozenset(modifiers), frozenset(postmodifiers), node, argument_type)


@lru_cache(maxsize=50_000)
def _parse_endpoint(node: Endpoint) -> Argument:
    label = _QUALIFIER.sub("", node.label)
    name, _, region = label.partition(", ") if node.type == "place" else (label, "", "")
    argument = _parse_argument(_split_words(name) or [label], node)
    if not region:
        return argument
    return argument._replace(postmodifiers=argument.postmodifiers | set(_split_words(region)))


def _is_participle(word: str) -> bool:
    is_inflected = load_lexicon().get_verb_lemma(word) != word and not word.endswith(("s", "ing"))
    return is_inflected or word in ("hit", "hurt", "cut", "shut", "put", "set", "spread")


def _replace_idiom(words: list[str]) -> list[str] | None:
    if words[0].partition(" ")[0] not in _IDIOM_VERBS:
        return None
    lexicon = load_lexicon()
    for length in range(min(_MAX_IDIOM_WORDS, len(words)), 1, -1):
        for form in (words[1:length], map(lexicon.get_noun_lemma, words[1:length])):
            if paraphrase := _IDIOMS.get(" ".join([words[0], *form])):
                return [*paraphrase.split(), *words[length:]]
    return None


def _parse_verb(words: list[str], object_: Argument | None) -> tuple[str, bool, list[str], bool]:
    """Return the verb, whether it is passive, the words after it, and whether an idiom includes
    `object_`.
    """
    is_passive = len(words) > 1 and words[0] in ("be", "get") and _is_participle(words[1])
    if is_passive:
        words = [load_lexicon().get_verb_lemma(words[1]), *words[2:]]
    paraphrase, is_object_used = _replace_idiom(words), False
    if not paraphrase and object_ and len(object_.words) == 1 and not object_.is_name:
        paraphrase = _replace_idiom([*words, object_.head])
        is_object_used = paraphrase is not None
    if paraphrase:
        is_passive |= paraphrase[0] == "be"
        words = paraphrase[paraphrase[0] == "be" :]
    verb, *rest = words
    has_complement = len(rest) > 1 or (object_ is not None and not is_object_used)
    if rest and (
        rest[0] in _PARTICLES
        or (rest[0] in _MARKERS and not has_complement)
        or (f"{verb} {rest[0]}" in CANONICAL_VERBS and rest[0] != "on")
    ):
        verb = f"{verb} {rest.pop(0)}"
    return verb, is_passive, rest, is_object_used


def _attach_genitives(complements: Sequence[Complement]) -> list[Complement]:
    """Make `hit the coast of | Chile` equal to `hit | the coast of Chile`."""
    results: list[Complement] = []
    for marker, argument in complements:
        if marker == "of" and results and argument.type in ("concept", "place"):
            owner = results[-1].argument
            owner = owner._replace(postmodifiers=owner.postmodifiers | argument.words)
            results[-1] = results[-1]._replace(argument=owner)
        else:
            results.append(Complement(marker, argument))
    return results


def _parse_complements(words: Sequence[str], object_: Argument | None) -> list[Complement]:
    segments: list[tuple[list[str], list[str]]] = [([], [])]
    for word in words:
        if word in _MARKERS and segments[-1][1]:
            segments.append(([], []))
        segments[-1][word not in _MARKERS].append(word)
    if object_ and segments[-1][1]:
        segments.append(([], []))
    complements = [
        Complement(" ".join(markers), _parse_argument(phrase or markers))
        for markers, phrase in (segments[:-1] if object_ else segments)
        if markers or phrase
    ]
    if object_:
        complements.append(Complement(" ".join(segments[-1][0]), object_))
    return _attach_genitives(complements)


def _normalize_incident(proposition: Proposition) -> Proposition:
    """Give one form to `a quake hits Lyon` and `a quake happens in Lyon`, and to `a tanker
    explosion happens` and `a tanker explodes`.
    """
    verb, agent, patient, complements = proposition
    if not agent:
        return proposition
    is_impact = agent.is_incident and {verb, proposition.canonical_verb} & _IMPACT_VERBS
    if is_impact and patient and patient.type == "place":
        return Proposition("happen", agent, None, (Complement("in", patient), *complements))
    if is_impact and not patient and all(complement.is_location for complement in complements):
        return proposition._replace(verb="happen")
    if verb not in _OCCURRENCE_VERBS or patient:
        return proposition
    if agent.head in _EVENT_VERBS and agent.node:
        words = _split_words(agent.node.label)[:-1]
        if words and load_lexicon().get_category(words[-1]) == "artifact":
            return _assign_roles(_EVENT_VERBS[agent.head], _parse_argument(words), complements)
    return proposition._replace(verb="happen")


def _assign_roles(
    verb: str, subject: Argument, complements: Sequence[Complement], is_passive: bool = False
) -> Proposition:
    remaining = list(complements)

    def pop_argument(index: int | None) -> Argument | None:
        return None if index is None else remaining.pop(index).argument

    direct_object = None
    if not is_passive and verb != "be" and remaining and not remaining[0].marker:
        direct_object = pop_argument(0)
    # That a named person was not killed does not deny that they died.
    if verb == "die" and not direct_object and subject.type != "person":
        verb, is_passive = "kill", True
    canonical_verb = CANONICAL_VERBS.get(verb, verb)
    if direct_object and canonical_verb in _SYMMETRIC_VERBS and subject.head > direct_object.head:
        subject, direct_object = direct_object, subject
    if direct_object or not (is_passive or canonical_verb in _ERGATIVE_VERBS):
        return Proposition(verb, subject, direct_object, tuple(remaining))
    is_harm = canonical_verb in ("kill", "injure", "destroy", "damage")
    agent_indexes = (
        index
        for index, (marker, argument) in enumerate(remaining)
        if (is_passive and marker == "by")
        or (is_harm and marker in _CAUSE_MARKERS and argument.is_incident)
    )
    agent = pop_argument(next(agent_indexes, None))
    return Proposition(verb, agent, subject, tuple(remaining))


@lru_cache(maxsize=50_000)
def parse_proposition(subject: Endpoint, predicate: str, object_: Endpoint | None) -> Proposition:
    """Return the proposition of a wording. `people die in quake` gives `quake kill people`."""
    object_argument = object_ and _parse_endpoint(object_)
    words = [word for word in _split_words(predicate) if word not in _IGNORED_WORDS]
    verb, is_passive, words, is_object_used = _parse_verb(words or [predicate], object_argument)
    complements = _parse_complements(words, None if is_object_used else object_argument)
    proposition = _assign_roles(verb, _parse_endpoint(subject), complements, is_passive)
    return _normalize_incident(proposition)


def compute_blocking_keys(proposition: Proposition) -> tuple[int, int, int]:
    """Return three hashes, from coarse to fine. Paraphrases share the first, and mostly all."""
    lexicon, head = load_lexicon(), _get_canonical_head(proposition.core)
    category = None if proposition.core.is_name else lexicon.get_category(head)
    other_arguments = [proposition.agent] if proposition.agent and proposition.patient else []
    other_arguments += [item.argument for item in proposition.complements if not item.is_location]
    return (
        _hash_words(lexicon.get_verb_class(proposition.canonical_verb), category or head),
        _hash_words(head),
        _hash_words(tuple(map(_get_canonical_head, other_arguments[:1]))),
    )


def _get_canonical_head(argument: Argument) -> str:
    return CANONICAL_NOUNS.get(argument.head, argument.head)
