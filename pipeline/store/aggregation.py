"""Aggregation of evidence into claim fields, over all posts or over a filtered subset."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, Max, Min, Q, QuerySet
from django.db.models.functions import Coalesce, Least

from pipeline.models import Claim, Evidence
from pipeline.store.readings import aggregate_readings

FRAME_FIELDS = ("frame", "subject_role", "object_role")
# Each distinct text without an author counts as a separate author.
AUTHOR_KEY = Coalesce("author_hash", "normalized_text_hash")
DISTINCT_TEXTS = Count("normalized_text_hash", distinct=True)
SUPPORT = Least(DISTINCT_TEXTS, Count(AUTHOR_KEY, distinct=True))
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class ClaimAggregates(NamedTuple):
    """Fields of the Claim model."""

    frame: str | None
    subject_role: str | None
    object_role: str | None
    confidence: float  # An NRE claim's comes from its bag instead.
    weight: int
    distinct_texts: int
    support: int
    counts: dict[str, dict[str, int]]
    reading: str
    first_seen: datetime | None
    last_seen: datetime | None


def timestamp_to_datetime(timestamp: int | None) -> datetime | None:
    return None if timestamp is None else _EPOCH + timedelta(0, timestamp)


def find_most_common(counts: Mapping[str, int]) -> str:
    """Return the key with the highest value in `counts`, breaking ties alphabetically."""
    if len(counts) == 1:
        return next(iter(counts))
    return min(counts, key=lambda value: (-counts[value], value))


def _select_frame_fields(rows: Sequence[tuple[Any, ...]]) -> list[str | None]:
    """Return the most common frame, and the most common subject and object roles in that frame.

    Each of `rows` contains the FRAME_FIELDS values followed by a count.
    """
    if len(rows) < 2:
        return [*rows[0][:-1]] if rows else [None] * len(FRAME_FIELDS)
    values: list[str | None] = []
    for column in range(len(FRAME_FIELDS)):
        counts: Counter[str] = Counter()
        for row in rows:
            if row[column] and (not values or row[0] == values[0]):
                counts[row[column]] += row[-1]
        values.append(find_most_common(counts) if counts else None)
    return values


def compute_claim_aggregates(
    claim_ids: Collection[int], evidence: QuerySet[Evidence]
) -> dict[int, ClaimAggregates]:
    """Return the aggregates over `evidence` of those `claim_ids` that have at least one row."""
    totals = {
        "max_confidence": Max("confidence"),
        "weight": Count("id"),
        "distinct_texts": DISTINCT_TEXTS,
        "support": SUPPORT,
        "first_timestamp": Min("timestamp"),
        "last_timestamp": Max("timestamp"),
    }
    claim_evidence, is_original = (
        evidence.filter(claim__among=claim_ids).order_by(),
        Q(is_repost=False),
    )
    reading_rows = claim_evidence.values_list("claim", "reading").annotate(
        original_count=Count("id", filter=is_original),
        author_count=Count("author_hash", filter=is_original, distinct=True),
        **totals,
    )
    counts: dict[int, dict[str, Any]] = defaultdict(dict)
    totals_by_claim = {}
    for claim_id, reading, original_count, author_count, *values in sorted(reading_rows):
        counts[claim_id][reading] = {
            "posts": original_count,
            "reposts": values[1] - original_count,
            "authors": author_count,
        }
        totals_by_claim[claim_id] = values
    # Distinct counts cannot be summed over readings.
    mixed_ids = [claim_id for claim_id, readings in counts.items() if len(readings) > 1]
    mixed_rows = evidence.filter(claim__among=mixed_ids).order_by().values_list("claim")
    totals_by_claim |= {claim_id: values for claim_id, *values in mixed_rows.annotate(**totals)}
    frame_rows: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    framed_evidence = claim_evidence.exclude(frame=None)
    for row in framed_evidence.values_list("claim", *FRAME_FIELDS).annotate(Count("id")):
        frame_rows[row[0]].append(row[1:])
    return {
        claim_id: ClaimAggregates._make(
            (
                *_select_frame_fields(frame_rows[claim_id]),
                *values,
                counts[claim_id],
                aggregate_readings(counts[claim_id]),
                timestamp_to_datetime(first_timestamp),
                timestamp_to_datetime(last_timestamp),
            )
        )
        for claim_id, (*values, first_timestamp, last_timestamp) in totals_by_claim.items()
    }


def aggregate_claims(claims: Sequence[Claim], evidence: QuerySet[Evidence]) -> list[Claim]:
    """Set the ClaimAggregates fields of `claims` from `evidence`, without saving.

    Return the claims that have at least one evidence row.
    """
    aggregates = compute_claim_aggregates([claim.id for claim in claims], evidence)
    aggregated_claims = [claim for claim in claims if claim.id in aggregates]
    for claim in aggregated_claims:
        values = aggregates[claim.id]._asdict()
        if claim.extractor == "nre":
            del values["confidence"]
        vars(claim).update(values)
    return aggregated_claims
