"""Comparison of two propositions: rules that forbid a merge, and features for the classifier."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import permutations, product

from pipeline.merging.lexicon import (
    CANONICAL_NOUNS,
    CANONICAL_VERBS,
    WordClass,
    WordRelation,
    get_word_groups,
    get_word_set,
    load_lexicon,
)
from pipeline.merging.places import are_place_words_compatible
from pipeline.merging.propositions import (
    LOCATIVE_MARKERS,
    Argument,
    Complement,
    Proposition,
    is_incident_noun,
)

type Features = dict[str, float]

_ESSENTIAL_MODIFIERS = get_word_set("essential_modifiers")
_DESCRIPTIVE_MODIFIERS = get_word_set("descriptive_modifiers")
_ATTRIBUTIVE_VERBS = get_word_set("attributive_verbs")
_SCENE_VERBS = get_word_set("scene_verbs")
_OPPOSITE_VERBS = set(map(frozenset, get_word_groups("opposites", " / ")))
_SIMILAR_MARKERS = {
    pair for group in get_word_groups("marker_groups") for pair in permutations(group, 2)
}
_MIN_HEAD_SIMILARITY, _MIN_SPELLING_SIMILARITY = 0.6, 0.88


def _are_synonyms(first: str, second: str) -> bool:
    """Return whether two nouns are listed as synonyms, or one is a misspelling of the other."""
    if CANONICAL_NOUNS.get(first, first) == CANONICAL_NOUNS.get(second, second):
        return True
    is_unknown = not all(map(load_lexicon().get_classes, (first, second)))
    if not is_unknown or first[:3] != second[:3] or not (first + second).isalpha():
        return False
    matcher = SequenceMatcher(None, min(first, second), max(first, second))
    return matcher.ratio() >= _MIN_SPELLING_SIMILARITY


def _compute_word_similarity(first: str, second: str) -> float:
    return load_lexicon().compute_similarity(frozenset([first]), frozenset([second]))


def _compare_verbs(first: Proposition, second: Proposition) -> Features | None:
    if first.verb == second.verb:
        return {}
    similarity = _compute_word_similarity(first.verb, second.verb)
    if first.canonical_verb == second.canonical_verb:
        return {"verb listed synonym": 1.0, "verb listed distance": 1 - similarity}
    relations = load_lexicon().get_relations(first.verb, second.verb, True)
    if (
        relations & WordRelation.ANTONYM
        or not relations & WordRelation.SYNONYM
        or {first.canonical_verb, second.canonical_verb} in _OPPOSITE_VERBS
        or {first.verb, second.verb} <= CANONICAL_VERBS.keys()
    ):
        return None
    return {"verb other synonym": 1.0, "verb other distance": 1 - similarity}


def _compare_heads(first: Argument, second: Argument) -> Features | None:
    if first.head == second.head:
        return {}
    if first.is_name or second.is_name:
        return None
    is_contained = first.head in second.words or second.head in first.words
    return _compare_nouns(first.head, second.head, is_contained)


@lru_cache(maxsize=100_000)
def _compare_nouns(first: str, second: str, is_contained: bool) -> Features | None:
    """Compare two different heads. `is_contained` means that one modifies the other's phrase."""
    distance = 1 - _compute_word_similarity(first, second)
    if _are_synonyms(first, second):
        return {"head listed synonym": 1.0, "head listed distance": distance}
    relations = load_lexicon().get_relations(first, second)
    if relations & WordRelation.ANTONYM or not (
        is_contained
        or relations & (WordRelation.SYNONYM | WordRelation.HYPERNYM)
        or (1 - distance >= _MIN_HEAD_SIMILARITY and not relations & WordRelation.SIBLING)
    ):
        return None
    features = {"head differs": 1.0, "head distance": distance, "head contained": is_contained}
    return features | {f"head {relation.name}".lower(): 1.0 for relation in relations}


def _classify_modifier(word: str, argument: Argument) -> str:
    classes = load_lexicon().get_classes(word)
    if word in _DESCRIPTIVE_MODIFIERS:
        return "descriptive"
    if any(map(str.isdigit, word)):
        return "number"
    if classes & WordClass.PLACE:
        return "place"
    if not classes or classes & WordClass.NAME:
        return "name"
    if word in argument.postmodifiers:
        return "postmodifier"
    return "noun" if classes & WordClass.NOUN and not classes & WordClass.ADJECTIVE else "adjective"


def _find_extra_words(argument: Argument, other_words: frozenset[str]) -> dict[str, str]:
    """Return the class of each modifier of `argument` that has no synonym in `other_words`."""
    return {
        word: _classify_modifier(word, argument)
        for word in sorted(argument.words - {argument.head})
        if not any(_are_synonyms(word, other_word) for other_word in other_words)
    }


def _compare_modifiers(
    first: Argument, second: Argument, extra_words: Sequence[dict[str, str]]
) -> Features | None:
    lexicon, features = load_lexicon(), dict[str, float]()
    for word, word_class in (*extra_words[0].items(), *extra_words[1].items()):
        features[f"extra {word_class}"] = features.get(f"extra {word_class}", 0) + 1
        if word_class in ("noun", "adjective", "postmodifier"):
            features["extra weight"] = features.get("extra weight", 0) + lexicon.get_weight(word)
    first_words, second_words = (
        frozenset(word for word, word_class in words.items() if word_class != "descriptive")
        for words in extra_words
    )
    for pair in product(*extra_words):
        relations = lexicon.get_relations(*pair)
        if relations & WordRelation.ANTONYM or all(map(is_incident_noun, pair)):
            return None
        features |= {f"extras {relation.name}".lower(): 1.0 for relation in relations}
    if first_words and second_words:
        shared_classes = {*extra_words[0].values()} & {*extra_words[1].values()}
        if (
            first.is_name
            or second.is_name
            or ("number" in shared_classes and not first.is_incident)
        ):
            return None
        place_words = [[word for word in words if words[word] == "place"] for words in extra_words]
        if "name" in shared_classes or (
            "place" in shared_classes and not are_place_words_compatible(*place_words)
        ):
            return None
        features["both have extras"] = 1.0
        features["both replace modifier"] = bool(
            first_words & first.modifiers and second_words & second.modifiers
        )
        features["extras distance"] = 1 - lexicon.compute_similarity(first_words, second_words)
        features |= {f"both have {name}": 1.0 for name in shared_classes - {"descriptive"}}
    if first_words or second_words:
        category = "name" if first.is_name or second.is_name else lexicon.get_category(first.head)
        features[f"extras on category {category}"] = 1.0
        features["extras on incident"] = first.is_incident
        features["extras on bare noun"] = min(len(first.words), len(second.words)) == 1
        features["extras on vague head"] = 1 - lexicon.get_weight(first.head)
        features["phrase distance"] = 1 - lexicon.compute_similarity(first.words, second.words)
    return features


def _are_different_names(first: Argument, second: Argument) -> bool:
    if not (first.node and second.node and first.is_name and second.is_name):
        return False
    # Node resolution and corrections decide which names of people and organisations are one.
    return (
        first.words == second.words
        or bool(first.node.entity and second.node.entity)
        or not {first.type, second.type}.isdisjoint(("person", "organisation"))
    )


@lru_cache(maxsize=100_000)
def _compare_arguments(
    first: Argument, second: Argument, first_places: frozenset[str], second_places: frozenset[str]
) -> Features | None:
    """Compare two fillers of one role. The places are the words of each one's locations."""
    if first.node and first.node == second.node:
        return {}
    if _are_different_names(first, second) or (features := _compare_heads(first, second)) is None:
        return None
    if (first.words ^ second.words) & _ESSENTIAL_MODIFIERS:
        return None
    extra_words = (
        _find_extra_words(first, second.words | second_places),
        _find_extra_words(second, first.words | first_places),
    )
    modifier_features = _compare_modifiers(first, second, extra_words)
    return None if modifier_features is None else features | modifier_features


def _compare_markers(first: Complement, second: Complement) -> Features | None:
    if first.marker == second.marker:
        return {}
    if (first.marker, second.marker) in _SIMILAR_MARKERS:
        return {"similar marker": 1.0}
    if {first.marker, second.marker} <= LOCATIVE_MARKERS:
        return {"other place marker" if first.is_location else "other locative marker": 1.0}
    return None


def _is_scene(complement: Complement, proposition: Proposition) -> bool:
    return (
        proposition.canonical_verb in _SCENE_VERBS
        and (proposition.patient is not None or proposition.canonical_verb != "shoot")
        and complement.marker in LOCATIVE_MARKERS
        and load_lexicon().get_category(complement.argument.head) == "artifact"
    )


def _get_place_words(proposition: Proposition) -> frozenset[str]:
    if not proposition.complements:
        return frozenset()
    locations = (item.argument for item in proposition.complements if item.is_location)
    return frozenset(word for location in locations for word in location.words)


def is_narrower(proposition: Proposition, other: Proposition) -> bool:
    """Return whether `proposition` adds a restriction, so that its denial leaves `other` open."""
    other_words = frozenset(word for argument in other.arguments for word in argument.words)
    return len(proposition.complements) > len(other.complements) or any(
        word_class not in ("descriptive", "name")
        for argument in proposition.arguments
        for word_class in _find_extra_words(argument, other_words).values()
    )


def _get_attribute_words(proposition: Proposition) -> set[str]:
    """Return the words of `nurse` in `Voss is a nurse`, or nothing for other verbs."""
    if proposition.canonical_verb not in _ATTRIBUTIVE_VERBS:
        return set()
    unmarked_arguments = (item.argument for item in proposition.complements if not item.marker)
    attribute = proposition.patient or next(unmarked_arguments, None)
    words = attribute.words - _DESCRIPTIVE_MODIFIERS if attribute else ()
    return {CANONICAL_NOUNS.get(word, word) for word in words}


def compare_propositions(first: Proposition, second: Proposition) -> Features | None:
    """Return the differences between two propositions, or None if they cannot be one claim.

    Every role must be filled in both, except that one may add a location to a generic event.
    """
    if bool(first.agent) != bool(second.agent) or bool(first.patient) != bool(second.patient):
        return None
    if len(first.complements) > len(second.complements):
        first, second = second, first
    if (verb_features := _compare_verbs(first, second)) is None:
        return None
    parts: list[Features | None] = [verb_features]
    places = _get_place_words(first), _get_place_words(second)
    for roles in ((first.agent, second.agent), (first.patient, second.patient)):
        if roles[0] and roles[1] and parts[-1] is not None:
            parts.append(_compare_arguments(roles[0], roles[1], *places))
    if None in parts or _get_attribute_words(first) != _get_attribute_words(second):
        return None
    for pair in zip(first.complements, second.complements, strict=False):
        parts += [
            _compare_markers(*pair),
            _compare_arguments(pair[0].argument, pair[1].argument, *places),
        ]
    for complement in second.complements[len(first.complements) :]:
        is_location = complement.is_location or _is_scene(complement, second)
        if not is_location or first.has_named_participant or second.has_named_participant:
            return None
        is_stated = any(complement.argument.head in item.words for item in first.arguments)
        parts.append({} if is_stated else {"extra location": 1.0})
    features: Features = {}
    for part in parts:
        if part is None:
            return None
        for name, value in part.items():
            features[name] = features.get(name, 0.0) + value
    if features:
        features["has name"] = first.has_name
        features["one argument"] = len(first.arguments) == 1
    return features
