"""Detection of rising entities, claims and stories, and of contested claims."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import islice, permutations
from typing import Any

import numpy as np
from django.db.models import Max

from pipeline.graph.column_tables import CLAIMS, MENTIONS
from pipeline.graph.contested import get_contested_ids, rank_by_weaker_side
from pipeline.graph.date_outliers import (
    MAX_TIMESTAMP,
    MIN_TIMESTAMP,
    get_end_of_second,
    get_inlier_range,
)
from pipeline.graph.filters import Selection
from pipeline.graph.occurrences import OccurrenceColumns
from pipeline.graph.post_filters import query_evidence
from pipeline.graph.trends.emerging_stories import build_story_rows
from pipeline.graph.trends.summaries import (
    TrendRow,
    build_claim_rows,
    build_entity_row,
    compute_labels_at,
)
from pipeline.graph.trends.window_counts import (
    Burst,
    WindowCounter,
    query_trend_claims,
)
from pipeline.models import Claim, Post
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.utils.durations import HOUR

MAX_CLAIMS_PER_ENTITY = 3
_MIN_TEXT_OVERLAP = 0.8
# A local time that was parsed as UTC can be this far in the future.
_MAX_UTC_OFFSET_SECONDS = 14 * HOUR


@dataclass(frozen=True)
class TrendReport:
    """Rising and contested items as JSON-serializable rows.

    The times are None if no post is dated.
    """

    at: datetime | None
    window_start: datetime | None
    baseline_start: datetime | None
    window_texts: int
    baseline_texts: int
    rising: list[TrendRow]
    contested: list[TrendRow]
    stories: list[TrendRow]

    @property
    def empty_reason(self) -> str | None:
        """The message that explains why `rising` is empty, or None if it is not."""
        if self.at is None:
            return "The selection has no dated posts, so nothing can rise."
        if not self.window_texts:
            return "The window holds no posts that name anything: try a longer or another one."
        if not self.baseline_texts:
            return "No posts come before the window to compare it with: try a shorter one."
        return None if self.rising else "Nothing rose by more than chance would explain."


def _exclude_partial_names(
    node_bursts: Mapping[int, Burst], counter: WindowCounter
) -> dict[int, Burst]:
    """Exclude nodes that rise only as part of a longer rising name, as Sierra in Sierra Leone."""
    labels = compute_labels_at(node_bursts, counter.bounds.end)
    words_by_node = {node_id: set(label.casefold().split()) for node_id, label in labels.items()}
    nodes_by_word = defaultdict(list)
    for node_id, label_words in words_by_node.items():
        for word in label_words:
            nodes_by_word[word].append(node_id)
    get_text_codes = cache(counter.window_mentions.get_text_codes)
    return {
        node_id: node_bursts[node_id]
        for node_id, label_words in words_by_node.items()
        if not any(
            label_words < words_by_node[candidate_id]
            and len(get_text_codes(node_id) & get_text_codes(candidate_id))
            >= _MIN_TEXT_OVERLAP * len(get_text_codes(node_id))
            for candidate_id in nodes_by_word[min(label_words, default="")]
        )
    }


def _exclude_explained_nodes(
    node_bursts: Mapping[int, Burst], claim_bursts: Mapping[int, Burst]
) -> dict[int, Burst]:
    """Exclude nodes whose burst is mostly due to one rising claim, which is more informative."""
    rows = Claim.objects.filter(pk__among=claim_bursts).values_list("id", "subject", "object")
    explained_ids = {
        node_id
        for item_id, *endpoint_ids in rows
        for node_id in endpoint_ids
        if node_id in node_bursts
        and 2 * claim_bursts[item_id].texts
        > node_bursts[node_id].texts - node_bursts[node_id].expected
    }
    return {
        item_id: burst for item_id, burst in node_bursts.items() if item_id not in explained_ids
    }


def _find_top_claims(node_ids: Collection[int], counter: WindowCounter) -> dict[int, list[int]]:
    sort_keys_by_node: dict[int, list[tuple[Any, ...]]] = defaultdict(list)
    claims = CLAIMS.select(counter.claim_counts.item_ids)
    is_incident = np.isin(claims["subject"], [*node_ids]) | np.isin(claims["object"], [*node_ids])
    columns = (claims[name][is_incident].tolist() for name in ("id", "subject", "object"))
    endpoints_by_claim = {row[0]: row[1:] for row in zip(*columns, strict=True)}
    evidence = counter.candidate_evidence.filter(claim__among=endpoints_by_claim)
    for claim_id, confidence in evidence.values_list("claim").annotate(Max("confidence")):
        counts = counter.claim_counts.get_counts(claim_id)
        for endpoint_id, neighbor_id in permutations(endpoints_by_claim[claim_id]):
            if endpoint_id in node_ids:
                # Most claims occur once, so break ties by the other endpoint's author count.
                centrality = counter.node_counts.get_counts(neighbor_id).author_count
                sort_keys_by_node[endpoint_id].append(
                    (-counts.author_count, -counts.text_count, -centrality, -confidence, claim_id)
                )
    return {
        node_id: list(
            islice(
                _deduplicate_by_text(sorted(sort_keys_by_node[node_id]), counter.claim_occurrences),
                MAX_CLAIMS_PER_ENTITY,
            )
        )
        for node_id in node_ids
    }


def _deduplicate_by_text(
    sort_keys: list[tuple[Any, ...]], occurrences: OccurrenceColumns
) -> Iterator[int]:
    """Yield the claim ids in `sort_keys` that occur in a text that no earlier claim occurs in.

    One sentence often produces several claims, and only the first of them is yielded.
    """
    seen_codes: set[int] = set()
    for *_, claim_id in sort_keys:
        if not (text_codes := occurrences.get_text_codes(claim_id)) <= seen_codes:
            seen_codes |= text_codes
            yield claim_id


def _build_rising_rows(counter: WindowCounter, limit: int) -> list[TrendRow]:
    claim_bursts, end_timestamp = counter.detect_claim_bursts(), counter.bounds.end
    node_bursts = _exclude_explained_nodes(
        _exclude_partial_names(counter.detect_node_bursts(), counter), claim_bursts
    )
    bursts = claim_bursts | node_bursts
    ranked_ids = sorted(
        bursts, key=lambda item_id: (-bursts[item_id].score, item_id in node_bursts, item_id)
    )[:limit]
    top_claims = _find_top_claims(
        [item_id for item_id in ranked_ids if item_id in node_bursts], counter
    )
    claim_ids = {item_id for item_id in ranked_ids if item_id in claim_bursts}.union(
        *top_claims.values()
    )
    rows = build_claim_rows(claim_ids, counter.window_evidence, end_timestamp)
    labels = compute_labels_at(top_claims, end_timestamp)
    # A concurrent run can delete rows between these queries.
    rows |= {
        node_id: build_entity_row(
            node_id, label, [rows[item_id] for item_id in top_claims[node_id] if item_id in rows]
        )
        for node_id, label in labels.items()
    }
    return [rows[item_id] | vars(bursts[item_id]) for item_id in ranked_ids if item_id in rows]


def _build_contested_rows(counter: WindowCounter, limit: int) -> list[TrendRow]:
    """Return rows for claims that occur in the window and are both affirmed and denied by its end.

    The score is the minimum of the affirming support and the denying support.
    """
    contested_ids = np.intersect1d(counter.window_claim_ids, get_contested_ids()).tolist()
    evidence = counter.evidence.filter(claim__among=contested_ids)
    support_rows = rank_by_weaker_side(evidence)[:limit]
    rows = build_claim_rows(
        [claim_id for claim_id, _, _ in support_rows], counter.evidence, counter.bounds.end
    )
    return [
        rows[claim_id]
        | {
            "score": min(affirming_support, denying_support),
            "affirming": affirming_support,
            "denying": denying_support,
        }
        for claim_id, affirming_support, denying_support in support_rows
        if claim_id in rows
    ]


def _find_latest_timestamp(selection: Selection, max_timestamp: int) -> int | None:
    if (claims := query_trend_claims(selection)) is not None:
        evidence = query_evidence(selection).filter(
            claim__in=claims.values("id"), timestamp__lte=max_timestamp
        )
        return evidence.order_by("-timestamp").values_list("timestamp", flat=True).first()
    if selection.has_post_filters:
        return MENTIONS.find_timestamp(selection, range(MIN_TIMESTAMP, max_timestamp + 1), -1)
    posts = Post.objects.filter(created_at__lte=get_end_of_second(max_timestamp))
    created_at = posts.aggregate(latest=Max("created_at"))["latest"]
    return int(created_at.timestamp()) if created_at else None


def find_default_window_end(selection: Selection, since: datetime | None) -> int | None:
    """Return the latest post timestamp. Outliers and future dates count only as a fallback."""
    latest_timestamp = _find_latest_timestamp(
        selection, min(get_inlier_range()[1], int(time.time()) + _MAX_UTC_OFFSET_SECONDS)
    )
    if latest_timestamp is None or (since and latest_timestamp < since.timestamp()):
        return _find_latest_timestamp(selection, MAX_TIMESTAMP)
    return latest_timestamp


def detect_trends(
    selection: Selection | None = None,
    *,
    at: datetime | None = None,
    window: timedelta | None = None,
    top: int = 20,
) -> TrendReport:
    """Return the `top` rising items and contested claims, using no post later than `at`.

    `at` defaults to the time of the latest selected post. The claim filters of `selection` limit
    the rows but not the baseline, and its `category` (default: news) applies to rising claims. Its
    `since` and `until` are the defaults for `window` and `at`, so the baseline can precede them.
    """
    selection = selection or Selection()
    since, until = selection.since, selection.until
    selection = replace(selection, since=None, until=None)
    if at:
        end_timestamp: int | None = int(at.timestamp())
    else:  # The window's end is inclusive, but `until` is exclusive.
        end_timestamp = (
            math.ceil(until.timestamp()) - 1 if until else find_default_window_end(selection, since)
        )
    if end_timestamp is None:
        return TrendReport(None, None, None, 0, 0, [], [], [])
    if since:
        start_timestamp = math.ceil(since.timestamp())
        end_timestamp = max(end_timestamp, start_timestamp)
        window = window or timedelta(seconds=end_timestamp - start_timestamp + 1)
    counter = WindowCounter(selection, end_timestamp, window)
    bounds = counter.bounds
    return TrendReport(
        timestamp_to_datetime(bounds.end),
        timestamp_to_datetime(bounds.start),
        timestamp_to_datetime(bounds.baseline_start),
        counter.window_volume,
        counter.baseline_volume,
        _build_rising_rows(counter, top),
        _build_contested_rows(counter, top),
        build_story_rows(selection, counter, top),
    )
