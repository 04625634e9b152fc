"""Queries for one claim's evidence: its posts, speakers and authors."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import Count, Min, QuerySet

from pipeline.graph.ordering import EVIDENCE_ORDERING
from pipeline.graph.ranking import IdfTable, TripleRank, rank_triples
from pipeline.kb.iris import build_resource_iri
from pipeline.models import AnalyzerVersion, Claim, Evidence, Node, Post
from pipeline.schema.stored_analysis import StoredStatement, decode_analysis
from pipeline.store.bag_pooling import pool_claim_bag
from pipeline.text.cleaning import OffsetMap

# Speakers are read from at most this many of a claim's posts.
MAX_SPEAKER_POSTS = 300


def get_resource_uri(node: Node) -> str | None:
    return build_resource_iri(node.entity) if node.entity else None


@dataclass(frozen=True)
class Citation:
    """One occurrence of a claim in a post."""

    post: Post
    statement: StoredStatement
    spans: dict[str, list[list[int]]]  # offsets into post.body
    attention: float | None
    rank: TripleRank


def list_citations(
    claim: Claim, offset: int, limit: int, evidence: QuerySet[Evidence] | None = None
) -> list[Citation]:
    """Return one page of `evidence` (default: all) of `claim`: originals first, then by time."""
    claim_evidence = Evidence.objects.filter(claim=claim) if evidence is None else evidence
    page_ids = claim_evidence.order_by(*EVIDENCE_ORDERING).values("id")[offset : offset + limit]
    rows = (
        Evidence.all_rows.filter(pk__in=page_ids)
        .select_related("post__text")
        .order_by(*EVIDENCE_ORDERING)
    )
    is_pooled = claim.extractor == "nre"
    attention = (
        pool_claim_bag(claim, AnalyzerVersion.objects.latest("id")).attention if is_pooled else {}
    )
    idf_table = IdfTable(row.post.text.cleaned for row in rows)
    citations = []
    for row in rows:
        post, text = row.post, row.post.text
        statements = decode_analysis(text.serialized_analysis).statements
        statement = statements[row.statement_index]
        spans = OffsetMap(post.offsets).to_original_spans(statement.spans)
        rank = rank_triples(text.cleaned, statements, idf_table)[row.statement_index]
        citations.append(Citation(post, statement, spans, attention.get(text.id), rank))
    return citations


def count_speakers(evidence: QuerySet[Evidence], limit: int) -> list[tuple[str, str, int]]:
    """Return (speaker, reading, post count) for the top `limit` attributions in `evidence`."""
    rows = evidence.exclude(reading="asserted").order_by("timestamp", "normalized_text_hash")
    columns = "post__text__serialized_analysis", "statement_index", "reading"
    surface_forms: dict[str, str] = {}
    post_counts = Counter(
        (surface_forms.setdefault(speaker.casefold(), speaker), reading)
        for serialized_analysis, index, reading in rows.values_list(*columns)[:MAX_SPEAKER_POSTS]
        if (speaker := decode_analysis(serialized_analysis).statements[index].stance.speaker)
    )
    return [
        (*attribution, post_count) for attribution, post_count in post_counts.most_common(limit)
    ]


def list_top_authors(evidence: QuerySet[Evidence], limit: int) -> dict[str, list[tuple[str, int]]]:
    """Return up to `limit` (author, original post count) pairs for each reading in `evidence`.

    Authors are ordered by descending count, then by their earliest post.
    """
    rows = (
        evidence.filter(is_repost=False, author_hash__isnull=False)
        .values_list("reading", "author_hash")
        .annotate(post_count=Count("*"), first_timestamp=Min("timestamp"), min_post_id=Min("post"))
        .order_by("-post_count", "first_timestamp", "author_hash")
    )
    top_authors: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for reading, _, post_count, _, post_id in rows:
        if len(top_authors[reading]) < limit:
            top_authors[reading].append((post_id, post_count))
    post_ids = [post_id for entries in top_authors.values() for post_id, _ in entries]
    authors_by_post = dict(Post.objects.filter(pk__among=post_ids).values_list("id", "author"))
    return {
        reading: [
            (name, post_count)
            for post_id, post_count in entries
            if (name := authors_by_post.get(post_id))
        ]
        for reading, entries in top_authors.items()
    }
