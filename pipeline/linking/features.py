"""Entity linking features of a candidate, computed from the mention and from its context in the
post.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from pipeline.kb.index_writer import strip_title_qualifier
from pipeline.kb.name_index import (
    Candidate,
    NameEvidence,
    extract_context_words,
    get_word_stats,
    hash_entity,
    hash_term,
)
from pipeline.schema.mentions import MentionSpan
from pipeline.text.hashtags import segment_hashtag
from pipeline.text.labels import ENTITY_TYPES
from pipeline.text.normalization import normalize_name

Features = dict[str, float]

_PRIMARY_NAME_EVIDENCE = (
    NameEvidence.TITLE | NameEvidence.REDIRECT | NameEvidence.DEFINED | NameEvidence.HANDLE
)
_PLACE_PREPOSITION = re.compile(r"\b(?:in|at|to|from|near) #?$", re.IGNORECASE)
_ARTICLE = re.compile(r"\bthe #?$", re.IGNORECASE)
_COMPETITOR_MARGIN, _MIN_RETYPING_POPULARITY = 4.0, 4.0


def compare_entity_types(resource_type: str, tagged_type: str) -> str:
    """Return the category of agreement between `resource_type` and `tagged_type`, such as "same",
    "near" or "wrong".
    """
    if resource_type in ("unknown", "topic", "concept"):
        return resource_type
    if tagged_type in (resource_type, "untagged"):
        return "same" if resource_type == tagged_type else f"{resource_type} untagged"
    # Unions of states, teams and airports can be organisations or places; websites and shows can be
    # organisations or "other".
    is_compatible = "organisation" in (resource_type, tagged_type) and "person" not in (
        resource_type,
        tagged_type,
    )
    return "near" if is_compatible else "wrong"


def _classify_name_shape(name: str) -> str:
    words = segment_hashtag(name).split()
    if name.startswith("@"):
        return "handle"
    if name.isupper() and len(normalize_name(name)) <= 5:
        return "acronym"
    return "word" if len(words) == 1 else "phrase"


def _compute_surface_features(name: str, entity_type: str, shape: str, affix_type: str) -> Features:
    words = segment_hashtag(name).split()
    word_stats = get_word_stats(name)
    features = {
        "bias": 1.0,
        f"shape {shape}": 1.0,
        f"tagged {entity_type}": 1.0,
        "hashtag": name.startswith("#"),
        "small letters": name.islower(),
        "trimmed": bool(affix_type),
        "length": math.log(min(len(normalize_name(name)), 16)),
    }
    if shape == "phrase":
        features["common words"] = all(get_word_stats(word).is_common for word in words)
        namesake_count = (
            get_word_stats(words[0]).given_name_count * get_word_stats(words[-1]).surname_count
        )
        features["likely namesakes"] = (
            math.log1p(namesake_count / 1000) / 3 * (entity_type == "person")
        )
    elif shape == "acronym":
        features["acronym is a word"] = word_stats.is_common
    else:
        features["common word"] = word_stats.lowercase_count / (
            word_stats.lowercase_count + word_stats.capitalized_count + 1
        )
        features["given name"] = (
            math.log1p(word_stats.given_name_count) / 3 * (entity_type != "place")
        )
        features["word for a person"] = entity_type == "person" and shape == "word"
    return features


def _correct_entity_type(name: str, tagged_type: str, candidates: Sequence[Candidate]) -> str:
    """Return the type of the top candidate if it is popular and `name` is unambiguous, otherwise
    `tagged_type`.
    """
    strong_evidence = _PRIMARY_NAME_EVIDENCE | NameEvidence.SHORT_TITLE | NameEvidence.SURNAME
    strong_matches = sorted(
        (candidate for candidate in candidates if candidate.evidence & strong_evidence),
        key=lambda c: -c.popularity,
    )
    if not strong_matches:
        return tagged_type
    (top_candidate, *competitors), word_stats = strong_matches, get_word_stats(name)
    is_ambiguous = (
        any(
            candidate.entity_type == tagged_type
            and candidate.popularity > top_candidate.popularity - _COMPETITOR_MARGIN
            for candidate in competitors
        )
        or (tagged_type == "person" and word_stats.is_person_name)
        or (
            top_candidate.entity_type == "person"
            and not top_candidate.evidence & _PRIMARY_NAME_EVIDENCE
            and word_stats.surname_count > 20
        )
        or (tagged_type == "untagged" and word_stats.is_common)
    )
    is_popular = (
        top_candidate.entity_type in ENTITY_TYPES
        and top_candidate.popularity >= _MIN_RETYPING_POPULARITY
    )
    return top_candidate.entity_type if is_popular and not is_ambiguous else tagged_type


@cache
def _compute_evidence_features(evidence: int) -> Features:
    return {f"evidence {flag.name}": 1.0 for flag in NameEvidence if evidence & flag}


def compute_name_features(
    name: str, entity_type: str, affix_type: str, candidates: Sequence[Candidate]
) -> Iterator[Features]:
    """Yield the context-independent features of each of `candidates`.

    `entity_type` is the tagger's type, or "untagged".
    """
    shape, word_stats = _classify_name_shape(name), get_word_stats(name)
    entity_type = _correct_entity_type(name, entity_type, candidates)
    surface_features = _compute_surface_features(name, entity_type, shape, affix_type)
    total_anchor_count = sum(candidate.anchor_count for candidate in candidates)
    for candidate in candidates:
        entity, evidence, anchor_count, popularity, resource_type = candidate
        competitors = [competitor for competitor in candidates if competitor is not candidate]
        max_competitor_popularity = max(
            (competitor.popularity for competitor in competitors), default=0.0
        )
        compatible_popularities = [
            competitor.popularity
            for competitor in competitors
            if competitor.evidence != NameEvidence.LISTED
            and compare_entity_types(competitor.entity_type, entity_type) not in ("wrong", "topic")
        ]
        is_partial_name = not evidence & (_PRIMARY_NAME_EVIDENCE | NameEvidence.SHORT_TITLE)
        features = surface_features | _compute_evidence_features(evidence)
        features |= {
            f"kind {compare_entity_types(resource_type, entity_type)}": 1.0,
            "popularity": popularity / 5,
            f"popularity for {shape}": popularity / 5,
            "popularity for common words": surface_features.get("common words", 0) * popularity / 5,
            "behind a rival": max(max_competitor_popularity - popularity, 0) / 5,
            "rivals": math.log1p(
                sum(
                    competitor_popularity > popularity - _COMPETITOR_MARGIN
                    for competitor_popularity in compatible_popularities
                )
            ),
            "ahead of all that fit": min(
                max(popularity - max(compatible_popularities, default=0), 0), 6
            )
            / 5,
            "a rival has the title": any(r.evidence & NameEvidence.TITLE for r in competitors),
            "anchors": math.log1p(min(anchor_count, 20)),
            "share of anchors": anchor_count / (total_anchor_count + 1),
            "only listed": evidence == NameEvidence.LISTED,
            "spelled as the title": name.lstrip("#@")
            == strip_title_qualifier(entity).replace("_", " "),
            "initials not in capitals": bool(evidence & NameEvidence.INITIALS)
            and shape != "acronym",
            "initials attested": bool(evidence & NameEvidence.INITIALS)
            and bool(anchor_count or evidence != NameEvidence.INITIALS),
            "a phrase's own name": shape == "phrase" and not is_partial_name,
            "shared surname": math.log1p(word_stats.surname_count)
            / 3
            * (resource_type == "person"),
        }
        yield features


def _describe_preceding_word(preceding_text: str, entity_type: str) -> str | None:
    if _PLACE_PREPOSITION.search(preceding_text):
        return "a place after in" if entity_type == "place" else "another after in"
    if entity_type in ("person", "organisation") and _ARTICLE.search(preceding_text):
        return f"{entity_type} after the"
    return None


class NeighborMention(NamedTuple):
    """A mention with its top candidate before context is considered, and that entity's context
    terms.
    """

    mention: MentionSpan
    entity: str
    context: frozenset[int]


class LinkContext:
    def __init__(self, text: str, neighbors: Sequence[NeighborMention]) -> None:
        self._text, self._neighbors = text, neighbors

    @cached_property
    def _word_hashes(self) -> set[int]:
        return set(map(hash_term, extract_context_words(self._text)))

    def compute_features(
        self, mention: MentionSpan, candidate: Candidate, context: frozenset[int]
    ) -> Features:
        if shared_terms := context & self._word_hashes:
            shared_terms -= {
                hash_term(word) for word in extract_context_words(mention.surface_form)
            }
        preceding_text = self._text[max(mention.start - 8, 0) : mention.start]
        features: Features = {"words in common": math.sqrt(len(shared_terms))}
        if feature := _describe_preceding_word(preceding_text, candidate.entity_type):
            features[feature] = 1.0
        candidate_hash = hash_entity(candidate.entity)
        for neighbor, entity, neighbor_context in self._neighbors:
            if neighbor.label == mention.label or neighbor.overlaps(mention):
                continue
            if entity == candidate.entity:
                features["named again"] = 1.0
            elif candidate_hash in neighbor_context or hash_entity(entity) in context:
                features["related"] = 1.0
                distance = max(neighbor.start - mention.end, mention.start - neighbor.end)
                if distance <= 3 and candidate.entity_type == "place":  # "Paris, Texas"
                    features["related and beside"] = 1.0
            elif len(context & neighbor_context) > 1:
                features["same subject"] = 1.0
        return features
