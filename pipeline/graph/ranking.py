"""TF-IDF ranking of the triples in a sentence, and TF-IDF scores of claims."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Protocol

from django.db.models import OuterRef, Subquery

from pipeline.graph.cache import QueryCache
from pipeline.models import Claim, Evidence, Term
from pipeline.schema.analysis import Span
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.store.texts import extract_terms
from pipeline.utils.batching import QUERY_BATCH_SIZE

_score_cache: QueryCache[dict[int, float]] = QueryCache(1)
_document_count_cache: QueryCache[dict[str, int]] = QueryCache(1)


class RankableTriple(Protocol):
    @property
    def spans(self) -> Mapping[str, Sequence[Span]]: ...

    @property
    def sentence(self) -> int | None: ...


@dataclass(frozen=True)
class TripleRank:
    tfidf: float
    rank: int  # 1-based, among the triples of the same sentence


class IdfTable:
    """Inverse document frequencies of the words in `texts`, from the current database counts."""

    def __init__(self, texts: Iterable[str]) -> None:
        words = {word for text in texts for word in extract_terms(text)} | {""}
        self._document_counts = _document_count_cache.get_or_compute(None, dict)
        missing_words = [word for word in words if word not in self._document_counts]
        for batch in batched(missing_words, QUERY_BATCH_SIZE, strict=False):
            self._document_counts.update(
                Term.objects.filter(pk__in=batch).values_list("word", "document_count")
            )

    def compute_idf(self, word: str) -> float:
        return 1 + math.log(
            (1 + self._document_counts.get("", 0)) / (1 + self._document_counts.get(word, 0))
        )


def rank_triples(
    text: str, triples: Sequence[RankableTriple], idf_table: IdfTable
) -> list[TripleRank]:
    """Score each of `triples` and rank it within its sentence.

    The score is the harmonic mean, over subject, relation and object, of their words' mean TF-IDF.
    """
    term_counts = Counter(extract_terms(text))

    def compute_score(triple: RankableTriple) -> float:
        phrases = (
            " ".join(text[start:end] for start, end in spans) for spans in triple.spans.values()
        )
        means = [
            sum(
                (1 + math.log(term_counts[word] or 1)) * idf_table.compute_idf(word)
                for word in words
            )
            / len(words)
            for words in map(extract_terms, phrases)
            if words
        ]
        return len(means) / sum(1 / mean for mean in means) if means else 0

    scores = [compute_score(triple) for triple in triples]
    scores_by_sentence: dict[int | None, list[float]] = defaultdict(list)
    for triple, tfidf in zip(triples, scores, strict=True):
        if triple.sentence is not None:
            scores_by_sentence[triple.sentence].append(tfidf)
    return [
        TripleRank(
            tfidf,
            1
            + sum(
                competing_score > tfidf
                for competing_score in scores_by_sentence.get(triple.sentence, ())
            ),
        )
        for triple, tfidf in zip(triples, scores, strict=True)
    ]


def get_informativeness_scores(claim_ids: Sequence[int]) -> dict[int, float]:
    """Return each claim's TF-IDF in its earliest post, discounted by its rank in the sentence."""
    cached_scores = _score_cache.get_or_compute(None, dict)
    if missing_ids := [claim_id for claim_id in claim_ids if claim_id not in cached_scores]:
        cached_scores |= _compute_informativeness(missing_ids)
    return {
        claim_id: cached_scores[claim_id] for claim_id in claim_ids if claim_id in cached_scores
    }


def _compute_informativeness(claim_ids: Iterable[int]) -> dict[int, float]:
    ordered_evidence = Evidence.objects.filter(claim=OuterRef("pk")).order_by(
        "timestamp", "normalized_text_hash", "statement_index"
    )
    earliest_ids = Claim.objects.filter(pk__among=claim_ids).values(
        evidence_id=Subquery(ordered_evidence.values("id")[:1])
    )
    rows = Evidence.objects.filter(pk__in=earliest_ids).values_list(
        "claim", "statement_index", "post__text__cleaned", "post__text__serialized_analysis"
    )
    idf_table = IdfTable(row[2] for row in rows)
    ranks = {
        claim_id: rank_triples(text, decode_analysis(serialized_analysis).statements, idf_table)[
            statement_index
        ]
        for claim_id, statement_index, text, serialized_analysis in rows
    }
    return {claim_id: rank.tfidf / math.sqrt(rank.rank) for claim_id, rank in ranks.items()}
