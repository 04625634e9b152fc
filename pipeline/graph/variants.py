"""The wordings and quantities with which the selected posts state a claim."""

from collections import defaultdict
from collections.abc import Collection

from django.db.models import Count, QuerySet

from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import apply_post_filters
from pipeline.models import Evidence, Variant


def query_statements(selection: Selection) -> QuerySet[Evidence]:
    """Return the selected posts' evidence, including a post's further wordings of one claim."""
    return apply_post_filters(Evidence.all_rows.all(), selection, correlated=True)


def find_merged_claims(claim_ids: Collection[int]) -> list[int]:
    """Return those of `claim_ids` that have more than one wording."""
    variants = Variant.objects.filter(claim__among=claim_ids).values("claim")
    counts = variants.annotate(wording_count=Count("wording_id", distinct=True))
    return list(counts.filter(wording_count__gt=1).values_list("claim", flat=True))


def count_quantities(
    claim_ids: Collection[int], statements: QuerySet[Evidence]
) -> dict[int, list[tuple[str, int]]]:
    """Return the (quantity, post count) pairs of each claim, the most frequent first.

    A denial is not counted: "12 people did not die" is no report of 12.
    """
    rows = (
        statements.filter(variant__claim__among=claim_ids, quantity__isnull=False)
        .exclude(reading="denied")
        .values_list("variant__claim", "quantity")
        .annotate(post_count=Count("post", distinct=True))
    )
    quantities = defaultdict(list)
    for claim_id, quantity, post_count in sorted(rows, key=lambda row: (-row[2], row[1])):
        quantities[claim_id].append((quantity, post_count))
    return dict(quantities)
