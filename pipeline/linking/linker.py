"""Entity linking: selects a DBpedia resource for a mention, or abstains, since a wrong link is
worse than none.
"""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from pipeline.kb.candidates import CandidateGenerator, is_spurious_match
from pipeline.kb.name_index import (
    BUNDLED_INDEX_DIRECTORY,
    Candidate,
    NameEvidence,
    get_word_stats,
    is_demonym,
)
from pipeline.linking.concepts import select_concept
from pipeline.linking.features import (
    Features,
    LinkContext,
    NeighborMention,
    compare_entity_types,
    compute_name_features,
)
from pipeline.linking.name_coreference import get_courtesy_title, resolve_short_names
from pipeline.linking.place_names import resolve_town_region_pairs
from pipeline.schema.mentions import (
    MentionSpan,
    NodeReference,
    compute_name_key,
    create_linked_reference,
    create_unlinked_reference,
)
from pipeline.text.hashtags import segment_hashtag
from pipeline.text.normalization import normalize_name

LINK_WEIGHTS_PATH = BUNDLED_INDEX_DIRECTORY / "link_weights.json"
MIN_PROBABILITY = 0.45
_MAX_NEIGHBORS = 12
_SUPPORTING_FEATURES = frozenset(("named again", "related"))
# Below these popularities, an unlisted person with the same surname is more probable.
_MIN_SURNAME_POPULARITY, _MIN_NAMESAKE_PLACE_POPULARITY = 7.0, 1.0
_TITLE_OR_REDIRECT = NameEvidence.TITLE | NameEvidence.REDIRECT


class ScoredCandidate(NamedTuple):
    candidate: Candidate
    score: float
    # Whether another name in the post is this entity or is related to it.
    has_support: bool = False


def compute_link_probabilities(scores: Sequence[float]) -> list[float]:
    """Return the softmax of `scores`, with an implicit "no link" option whose score is zero."""
    odds = [math.exp(score) for score in scores]
    total = 1 + sum(odds)
    return [candidate_odds / total for candidate_odds in odds]


def build_link_query(mention: MentionSpan) -> tuple[str, str] | None:
    """Return the (name, entity type) to look up for `mention`, or None if it cannot be a name."""
    surface_form = mention.surface_form
    if mention.form == "author" or get_courtesy_title(mention) not in (None, "mr"):
        return None
    if mention.form == "noun":
        is_tag_or_capitalized = (
            surface_form[0] in "#@" or surface_form[0].isupper()
        ) and " " not in surface_form
        is_name = (
            is_tag_or_capitalized
            and get_word_stats(surface_form).is_proper_noun
            and not is_demonym(surface_form)
        )
        return (surface_form, "untagged") if is_name else None
    if compute_name_key(surface_form) != mention.name_key and not get_courtesy_title(
        mention
    ):  # "Russian" as Russia
        surface_form = mention.label
    is_untagged = mention.form == "proper" and mention.type == "other"
    return surface_form, "untagged" if is_untagged else mention.type


def is_reliable_title_match(name: str, entity_type: str, candidate: Candidate) -> bool:
    """Return whether an exact title match suffices to link `name` to a `candidate` from a source
    without reliable popularity.
    """
    agreement = compare_entity_types(candidate.entity_type, entity_type)
    if not candidate.evidence & _TITLE_OR_REDIRECT or agreement == "topic":
        return False
    words = segment_hashtag(name).split()
    if len(words) > 1:
        # The tagger often assigns the wrong type to an unseen name.
        has_only_common_words = all(get_word_stats(word).is_common for word in words)
        return not has_only_common_words or (entity_type != "untagged" and agreement != "wrong")
    word_stats = get_word_stats(name)
    is_rare = (
        not word_stats.is_common and not word_stats.is_person_name and len(normalize_name(name)) > 2
    )
    is_short = len(normalize_name(name)) < 5 or name.startswith("@")
    is_non_person_or_handle = "person" not in (
        entity_type,
        candidate.entity_type,
    ) or name.startswith("@")
    return is_rare and is_non_person_or_handle and (agreement == "same" or not is_short)


class Linker:
    def __init__(
        self,
        index_directory: Path | None = None,
        lookup_cached_label: Callable[[str], Candidate | None] = lambda _: None,
    ) -> None:
        """Use the bundled name index, plus the custom index in `index_directory` if given.

        `lookup_cached_label` returns the cached SPARQL result for a label, and is used only as a
        last fallback.
        """
        self._candidate_generator, self._lookup_cached_label = (
            CandidateGenerator(index_directory),
            lookup_cached_label,
        )
        self.weights: Features = json.loads(LINK_WEIGHTS_PATH.read_text(encoding="utf-8"))
        self.rank_candidates = lru_cache(maxsize=100_000)(self._rank_candidates)
        self.link_concept = lru_cache(maxsize=100_000)(self._link_concept)
        self._find_custom_match = lru_cache(maxsize=100_000)(self._find_unique_custom_candidate)

    def resolve_mentions(self, text: str, mentions: Sequence[MentionSpan]) -> list[NodeReference]:
        """Return the node reference for each of `mentions`.

        No parse is required, so stored posts can be relinked.
        """
        scored_candidates = [
            [
                ScoredCandidate(
                    scored.candidate,
                    scored.score + self._score_features(context_features),
                    not _SUPPORTING_FEATURES.isdisjoint(context_features),
                )
                for scored, context_features in rows
            ]
            for rows in self.compute_context_features(text, mentions)
        ]
        references = [
            self._resolve_mention(*pair) for pair in zip(mentions, scored_candidates, strict=True)
        ]
        for index, candidate in resolve_town_region_pairs(
            text,
            mentions,
            [[scored.candidate for scored in rows] for rows in scored_candidates],
        ):
            references[index] = create_linked_reference(candidate.entity, "place")
        resolve_short_names(text, mentions, references)
        return references

    def link_name(self, name: str, entity_type: str) -> str | None:
        """Return the DBpedia resource for `name` without context, or None."""
        return self.resolve_mentions(
            name, [MentionSpan(0, len(name), name, name.lstrip("#@"), entity_type, "name")]
        )[0].entity

    def compute_candidate_features(
        self, name: str, entity_type: str
    ) -> list[tuple[Candidate, Features]]:
        affix_type, candidates = self._candidate_generator.find_candidates(name)
        if entity_type == "person" and get_word_stats(name).is_person_name:  # a person named Paris
            candidates = [candidate for candidate in candidates if candidate.entity_type != "place"]
        # Only `link_concept` may link a common word to its article.
        if get_word_stats(name).is_common:
            candidates = [candidate for candidate in candidates if candidate.entity_type != "topic"]
        return (
            list(
                zip(
                    candidates,
                    compute_name_features(name, entity_type, affix_type, candidates),
                    strict=True,
                )
            )
            if candidates
            else []
        )

    def compute_context_features(
        self, text: str, mentions: Sequence[MentionSpan]
    ) -> Iterator[list[tuple[ScoredCandidate, Features]]]:
        """Yield, for each of `mentions`, its scored candidates paired with their context features
        from `text`.
        """
        ranked_candidates = [
            self.rank_candidates(*link_query) if (link_query := build_link_query(mention)) else []
            for mention in mentions
        ]
        get_context = self._candidate_generator.get_context
        neighbors = [
            NeighborMention(
                mention, candidates[0].candidate.entity, get_context(candidates[0].candidate.entity)
            )
            for mention, candidates in zip(mentions, ranked_candidates, strict=True)
            if candidates and candidates[0].score > -2.5
        ]
        link_context = LinkContext(text, neighbors[:_MAX_NEIGHBORS])
        for mention, candidates in zip(mentions, ranked_candidates, strict=True):
            yield [
                (
                    scored,
                    link_context.compute_features(
                        mention, scored.candidate, get_context(scored.candidate.entity)
                    ),
                )
                for scored in candidates
            ]

    def _score_features(self, features: Features) -> float:
        weights = self.weights
        return math.fsum(
            [weights.get(name, 0.0) * value for name, value in features.items() if value]
        )

    def _rank_candidates(self, name: str, entity_type: str) -> list[ScoredCandidate]:
        """Return the candidates for `name` in descending order of context-independent score."""
        scored_candidates = (
            ScoredCandidate(candidate, self._score_features(features))
            for candidate, features in self.compute_candidate_features(name, entity_type)
        )
        return sorted(scored_candidates, key=lambda scored: -scored.score)

    def _resolve_mention(
        self, mention: MentionSpan, scored_candidates: list[ScoredCandidate]
    ) -> NodeReference:
        if mention.form == "author":
            return create_unlinked_reference(mention)
        if concept := self.link_concept(mention.surface_form) or self.link_concept(mention.label):
            return create_linked_reference(concept, "concept")
        link_query = build_link_query(mention)
        candidate = link_query and (
            _select_confident_candidate(mention, scored_candidates)
            or self._find_title_match(*link_query, mention.label)
        )
        if not candidate:
            return create_unlinked_reference(mention)
        entity_type = {"unknown": mention.type, "topic": "concept"}.get(
            candidate.entity_type, candidate.entity_type
        )
        return create_linked_reference(candidate.entity, entity_type)

    def _find_title_match(self, name: str, entity_type: str, label: str) -> Candidate | None:
        candidate = self._find_custom_match(name) or self._lookup_cached_label(label)
        return (
            candidate
            if candidate
            and is_reliable_title_match(name, entity_type, candidate)
            and not is_spurious_match(name, candidate)
            else None
        )

    def _find_unique_custom_candidate(self, name: str) -> Candidate | None:
        custom_index = self._candidate_generator.custom_index
        candidates = custom_index.find_candidates(normalize_name(name)) if custom_index else []
        return candidates[0] if len(candidates) == 1 else None

    def _link_concept(self, noun_phrase: str) -> str | None:
        return select_concept(
            noun_phrase, self._candidate_generator.find_exact_matches(noun_phrase)
        )


def _is_doubtful_namesake(mention: MentionSpan, candidate: Candidate) -> bool:
    """Return whether `mention` is a common surname and `candidate` is a little-known bearer."""
    if " " in mention.surface_form or not get_word_stats(mention.surface_form).is_person_name:
        return False
    if candidate.entity_type == "place":
        return candidate.popularity < _MIN_NAMESAKE_PLACE_POPULARITY
    is_surname = (
        candidate.evidence & NameEvidence.SURNAME and not candidate.evidence & _TITLE_OR_REDIRECT
    )
    return bool(is_surname) and candidate.popularity < _MIN_SURNAME_POPULARITY


def _select_confident_candidate(
    mention: MentionSpan, scored_candidates: Sequence[ScoredCandidate]
) -> Candidate | None:
    link_probabilities = compute_link_probabilities([scored.score for scored in scored_candidates])
    max_probability = max(link_probabilities, default=0.0)
    if max_probability < MIN_PROBABILITY:
        return None
    candidate, _, has_support = scored_candidates[link_probabilities.index(max_probability)]
    return candidate if has_support or not _is_doubtful_namesake(mention, candidate) else None
