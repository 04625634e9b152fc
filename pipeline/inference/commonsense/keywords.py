"""Linking of keywords to DBpedia by string, synonym or head, with other keywords as context."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.inference.commonsense.concepts import (
    Concept,
    ConceptResolver,
    list_phrase_suffixes,
    normalize_keyword,
    singularize_phrase,
    split_phrase,
)
from pipeline.kb.name_index import Candidate, NameEvidence, NameIndex
from pipeline.pretrained.sense_embeddings import l2_normalize
from pipeline.text.normalization import normalize_name

_NAMED_ENTITY_TYPES = ("person", "place", "organisation", "other")
_NAME_MATCH_FLAGS = (
    NameEvidence.TITLE | NameEvidence.SHORT_TITLE | NameEvidence.REDIRECT | NameEvidence.ALIAS
)
# Minimum cosine similarity to the keyword's gloss, for a title and for its "(qualifier)".
_MIN_TITLE_SIMILARITY, _MIN_QUALIFIER_SIMILARITY = 0.3, 0.3
_TITLE_BONUS, _POPULARITY_WEIGHT = 0.2, 0.01


@dataclass(frozen=True)
class KeywordLink:
    concept: Concept
    entity: str | None
    # "string" (the whole keyword), "synonym" (from WordNet) or "tokens" (of its head phrase).
    match_type: str | None
    # Entities of the phrases after the head: Banana for `basket of banana`.
    modifier_entities: tuple[str, ...]


def _format_title(entity: str) -> str:
    return entity.replace("_", " ")


class KeywordLinker:
    def __init__(self, resolver: ConceptResolver, index: NameIndex) -> None:
        self._resolver, self._embeddings, self._index = resolver, resolver.embeddings, index

    def _compute_similarity(self, text: str, concept: Concept) -> float:
        gloss = self._embeddings.get_gloss(concept.synset) if concept.synset else concept.phrase
        return float(self._embeddings.embed_text(text) @ self._embeddings.embed_text(gloss))

    def _is_plausible_candidate(self, candidate: Candidate, concept: Concept) -> bool:
        synset = concept.synset and self._embeddings.wordnet.get_synset(concept.synset)
        if candidate.entity_type in _NAMED_ENTITY_TYPES and not (synset and synset.is_named_entity):
            return not synset and bool(candidate.evidence & NameEvidence.TITLE)
        title, _, qualifier = _format_title(candidate.entity).partition(" (")
        # A disambiguation page also lists titles that only share a prefix, such as Mugello under
        # `mug`.
        is_listed = (
            candidate.evidence & NameEvidence.LISTED
            and singularize_phrase(concept.noun) in title.lower().split()
        )
        return (
            bool(candidate.evidence & _NAME_MATCH_FLAGS or is_listed)
            and self._compute_similarity(title, concept) >= _MIN_TITLE_SIMILARITY
            and (
                not qualifier
                or self._compute_similarity(qualifier.rstrip(")"), concept)
                >= _MIN_QUALIFIER_SIMILARITY
            )
        )

    def _find_candidates(self, names: Sequence[str], concept: Concept) -> list[Candidate]:
        """Return the plausible candidates of the first of `names` that has any."""
        for name in names:
            candidates = [
                candidate
                for candidate in self._index.find_candidates(normalize_name(name))
                if self._is_plausible_candidate(candidate, concept)
            ]
            if candidates:
                return [
                    candidate
                    for candidate in candidates
                    if not candidate.evidence & NameEvidence.DOUBTFUL
                ] or candidates
        return []

    def _match_concept(self, concept: Concept) -> tuple[str, list[Candidate]]:
        """Return the match type and candidates of `concept`, by string, then synonym, then head."""
        if candidates := self._find_candidates(
            [singularize_phrase(concept.phrase), concept.phrase], concept
        ):
            return "string", candidates
        if concept.synset and concept.noun in (concept.phrase, singularize_phrase(concept.phrase)):
            synonyms = self._embeddings.wordnet.get_synset(concept.synset).lemmas
            if candidates := self._find_candidates(synonyms, concept):
                return "synonym", candidates
        head_suffixes = list_phrase_suffixes((split_phrase(concept.phrase) or [concept.phrase])[0])
        return "tokens", self._find_candidates(head_suffixes, concept)

    def _select_entity(
        self, candidates: Sequence[Candidate], concept: Concept, context_entities: Sequence[str]
    ) -> str | None:
        context_vector = l2_normalize(
            self._embeddings.embed_texts(map(_format_title, context_entities)).sum(0)
        )
        wordnet = self._embeddings.wordnet
        lemmas = wordnet.get_synset(concept.synset).lemmas if concept.synset else ()
        is_first_sense = all(
            sense.synset == concept.synset
            for sense in wordnet.get_senses(singularize_phrase(concept.noun))[:1]
        )

        def score_candidate(candidate: Candidate) -> float:
            title = _format_title(candidate.entity)
            # An exact title (`Mouse`) denotes the most frequent sense. Another title (`Computer
            # mouse`) must be a lemma of the selected sense.
            is_exact_title = bool(candidate.evidence & NameEvidence.TITLE)
            matches_sense = is_first_sense if is_exact_title else title.lower() in lemmas
            return (
                self._compute_similarity(title, concept)
                + float(self._embeddings.embed_text(title) @ context_vector)
                + _TITLE_BONUS * matches_sense
                + _POPULARITY_WEIGHT * candidate.popularity
            )

        return max(candidates, key=score_candidate).entity if candidates else None

    def __call__(self, keywords: Sequence[str]) -> list[KeywordLink]:
        context = sorted({normalize_keyword(keyword) for keyword in keywords})
        concepts = [self._resolver(keyword, context) for keyword in keywords]
        matches = [self._match_concept(concept) for concept in concepts]
        # Only unambiguous keywords serve as context, so the result does not depend on keyword
        # order.
        context_entities = sorted(
            {candidates[0].entity for _, candidates in matches if len(candidates) == 1}
        )
        links = []
        for concept, (match_type, candidates) in zip(concepts, matches, strict=True):
            modifier_phrases = [] if match_type == "string" else split_phrase(concept.phrase)[1:]
            modifier_concepts = [self._resolver(phrase, context) for phrase in modifier_phrases]
            modifier_entities = [
                self._select_entity(self._match_concept(modifier)[1], modifier, context_entities)
                for modifier in modifier_concepts
            ]
            entity = self._select_entity(candidates, concept, context_entities)
            links.append(
                KeywordLink(
                    concept, entity, entity and match_type, tuple(filter(None, modifier_entities))
                )
            )
        return links
