"""Loading of variants, metadata, time steps and posts into a batch of claim records."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from django.db.models import Count, QuerySet

from pipeline.export.records import (
    ClaimRecord,
    EvidenceRecord,
    ExportOptions,
    VariantRecord,
    format_timestamp,
)
from pipeline.graph.ordering import EVIDENCE_ORDERING
from pipeline.graph.variants import count_quantities, find_merged_claims
from pipeline.models import Evidence, Post
from pipeline.store.variants import list_wordings
from pipeline.utils.hashing import from_public_id, to_public_id

ClaimsById = Mapping[int, ClaimRecord]

MAX_REPEATED_TEXT_LENGTH = 5000
TRUNCATED_TEXT_LENGTH = 200


def get_exported_post_id(external_id: str | None, options: ExportOptions) -> str | None:
    """Return `external_id`, unless it is a URL or path, which identifies a withheld author."""
    return external_id if options.include_authors or "/" not in (external_id or "") else None


def add_metadata_counts(claims: ClaimsById, evidence: QuerySet[Evidence]) -> None:
    rows = (
        evidence.filter(claim__among=claims, post__metadata__isnull=False)
        .values_list("claim", "post__metadata__name", "post__metadata__value")
        .annotate(posts=Count("post", distinct=True))
    )
    for claim_id, name, value, post_count in sorted(
        rows, key=lambda row: (row[1], -row[3], row[2])
    ):
        claims[claim_id].metadata_counts.setdefault(name, []).append((value, post_count))


def add_step_counts(
    claims: ClaimsById, evidence: QuerySet[Evidence], step_seconds: int, time_range: tuple[int, int]
) -> int:
    """Set each claim's evidence count per interval of `step_seconds`.

    Return the number of evidence rows outside `time_range`, which are treated as undated.
    """
    counts_by_claim: dict[int, Counter[int]] = defaultdict(Counter)
    outlier_count = 0
    for claim_id, timestamp in evidence.filter(claim__among=claims).values_list(
        "claim", "timestamp"
    ):
        if timestamp is None:
            continue
        if time_range[0] <= timestamp <= time_range[1]:
            counts_by_claim[claim_id][timestamp // step_seconds] += 1
        else:
            outlier_count += 1
    for claim_id, counts in counts_by_claim.items():
        claims[claim_id].step_counts = sorted(counts.items())
    return outlier_count


def add_variants(claims: ClaimsById, statements: QuerySet[Evidence]) -> None:
    for claim_id, wordings in list_wordings(find_merged_claims(claims), statements).items():
        claims[claim_id].variants = [
            VariantRecord(
                item.subject.label,
                item.predicate,
                item.object.label if item.object else None,
                item.post_count,
            )
            for item in wordings
        ]
    for claim_id, quantities in count_quantities(claims, statements).items():
        claims[claim_id].quantities = quantities


def add_posts(claims: ClaimsById, evidence: QuerySet[Evidence], options: ExportOptions) -> None:
    columns = ("id", "external_id", "platform", "created_at", "is_repost", "author", "url")
    evidence = evidence.filter(claim__among=claims)
    rows = evidence.order_by(*EVIDENCE_ORDERING).values_list(
        "claim", "reading", "quantity", *(f"post__{name}" for name in columns)
    )
    for claim_id, reading, quantity, *post_values in rows.iterator():
        post_id, external_id, platform, created_at, is_repost, author, url = post_values
        if not options.include_authors:
            author = url = None  # A post's URL identifies its author.
        claims[claim_id].posts.append(
            EvidenceRecord(
                to_public_id(post_id),
                get_exported_post_id(external_id, options),
                platform,
                format_timestamp(created_at),
                is_repost,
                reading,
                author,
                url,
                quantity,
            )
        )


def add_post_texts(claims: ClaimsById) -> None:
    """Set the text of the posts that `add_posts` added, loading each distinct post once."""
    posts = [post for claim in claims.values() for post in claim.posts]
    post_ids = {from_public_id(post.key) for post in posts}
    bodies = dict(Post.objects.filter(pk__among=post_ids).values_list("id", "body"))
    for post in posts:
        post.text = bodies[from_public_id(post.key)]


def truncate_repeated_texts(claims: ClaimsById, seen_post_keys: set[str]) -> None:
    """Truncate each long text whose post is in `seen_post_keys`, and add the other long posts.

    A post's claim count grows with its length, so repeating its text would take quadratic space.
    """
    for post in (post for claim in claims.values() for post in claim.posts):
        if post.text and len(post.text) > MAX_REPEATED_TEXT_LENGTH:
            if post.key in seen_post_keys:
                post.text, post.text_truncated = post.text[:TRUNCATED_TEXT_LENGTH], True
            seen_post_keys.add(post.key)
