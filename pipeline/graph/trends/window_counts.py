"""Occurrence counts of a time window and its baseline, and burst scores of their items."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
from django.db.models import QuerySet

from pipeline.graph.column_tables import CLAIMS, MENTIONS, OPENIE_EVIDENCE, STORIES
from pipeline.graph.filters import Selection
from pipeline.graph.occurrences import OccurrenceColumns
from pipeline.graph.post_filters import apply_post_filters
from pipeline.graph.querysets import find_filtered_claim_ids, query_filtered_claims
from pipeline.graph.stories import select_story_posts
from pipeline.graph.trends.burst_statistics import (
    CountColumns,
    compute_negative_log_p_value,
    count_occurrences,
)
from pipeline.graph.trends.windows import compute_window_bounds
from pipeline.models import Claim, Mention, Node
from pipeline.store.categories import Category

DAILY_ITEM_CAP = 3  # texts per author about one node or claim
DAILY_VOLUME_CAP = 25  # texts per author in the total volume
MIN_TEXTS = 3
MIN_SCORE = 2.0  # p = 0.01


@dataclass(frozen=True)
class Burst:
    """Burst score and counts of one node or claim. The field names are keys in the JSON output."""

    score: float
    texts: int
    authors: int
    baseline: int
    expected: float


def query_mentions(selection: Selection) -> QuerySet[Mention]:
    # Correlated subqueries suit a short window, but a text filter is faster with cached post ids.
    return apply_post_filters(Mention.objects.all(), selection, correlated=not selection.text)


def query_trend_claims(selection: Selection) -> QuerySet[Claim] | None:
    """Return the claims that trends are limited to. `category` applies to statements instead."""
    return query_filtered_claims(replace(selection, category=()))


class WindowCounter:
    """Node and claim counts of one window and its baseline."""

    def __init__(self, selection: Selection, end_timestamp: int, window: timedelta | None) -> None:
        bounds = self.bounds = compute_window_bounds(selection, end_timestamp, window)
        self._selection = selection
        mentions = MENTIONS.select(
            selection, period=range(bounds.baseline.start, bounds.window.stop)
        )
        window_rows = mentions.find_period(bounds.window)
        self.window_mentions = mentions.select_rows(window_rows)
        self._baseline_mentions = mentions.select_rows(slice(window_rows.start))
        self.window_volume, self.baseline_volume = (
            self._count_occurrences(rows.merge_items(), DAILY_VOLUME_CAP).get_counts(0).text_count
            for rows in (self.window_mentions, self._baseline_mentions)
        )
        self._has_single_author = bool(np.all(mentions.author_codes == mentions.author_codes[:1]))
        # These querysets lack the claim filters, so callers must filter them by claim.
        self.evidence = apply_post_filters(
            OPENIE_EVIDENCE.rows.filter(timestamp__lte=end_timestamp), selection, correlated=True
        )
        self.window_evidence = self.evidence.filter(timestamp__gt=bounds.start)
        # A claim's own category depends on later posts, so each statement's category is used.
        self._categories = selection.category_values or [Category.NEWS.value]
        self.candidate_evidence = self.window_evidence.filter(category__in=self._categories)
        statements = OPENIE_EVIDENCE.select(selection, period=bounds.window)
        claim_ids = find_filtered_claim_ids(replace(selection, category=()))
        self._has_claim_filters = claim_ids is not None
        statements = statements if claim_ids is None else statements.select_items(claim_ids)
        self.window_claim_ids = statements.list_item_ids()
        self.claim_occurrences = self._select_categories(statements)
        self.node_counts = self._count_occurrences(self.window_mentions, DAILY_ITEM_CAP)
        self.claim_counts = self._count_occurrences(self.claim_occurrences, DAILY_ITEM_CAP)

    def _select_categories(self, statements: OccurrenceColumns) -> OccurrenceColumns:
        return statements.select_rows(np.isin(statements.values, self._categories))

    def _count_occurrences(self, occurrences: OccurrenceColumns, author_cap: int) -> CountColumns:
        return count_occurrences(
            occurrences,
            end_timestamp=self.bounds.end,
            cap_interval=self.bounds.cap_interval,
            author_cap=author_cap,
        )

    def _find_candidates(self, counts: CountColumns) -> dict[int, int]:
        """Return the text count of each item that has at least MIN_TEXTS.

        The top author's count is capped at the second author's, so that one account cannot cause a
        burst.
        """
        text_counts = counts.text_counts - (
            0 if self._has_single_author else counts.top_author_margins
        )
        rows = np.flatnonzero(text_counts >= MIN_TEXTS)
        return dict(zip(counts.item_ids[rows].tolist(), text_counts[rows].tolist(), strict=True))

    def _detect_bursts(
        self,
        counts: CountColumns,
        select_baseline: Callable[[Collection[int]], OccurrenceColumns],
    ) -> dict[int, Burst]:
        """Return the bursts among `counts`. `select_baseline` gives the baseline rows of ids."""
        if not self.baseline_volume or not (window_counts := self._find_candidates(counts)):
            return {}
        baseline_counts = self._count_occurrences(select_baseline(window_counts), DAILY_ITEM_CAP)
        # A burst requires an increase both in texts per day and in the fraction of all texts.
        expected_fraction = max(
            self.bounds.window_fraction,
            self.window_volume / (self.window_volume + self.baseline_volume),
        )
        bursts = {}
        for item_id, text_count in window_counts.items():
            baseline_count = baseline_counts.get_counts(item_id).text_count
            if (
                score := compute_negative_log_p_value(text_count, baseline_count, expected_fraction)
            ) >= MIN_SCORE:
                expected_count = round(
                    baseline_count * expected_fraction / (1 - expected_fraction), 1
                )
                bursts[item_id] = Burst(
                    round(score, 2),
                    text_count,
                    counts.get_counts(item_id).author_count,
                    baseline_count,
                    expected_count,
                )
        return bursts

    def detect_node_bursts(self) -> dict[int, Burst]:
        bursts = self._detect_bursts(self.node_counts, self._baseline_mentions.select_items)
        if self._has_claim_filters:
            claims = CLAIMS.select(self.window_claim_ids)
            endpoint_ids = {*claims["subject"].tolist(), *claims["object"].tolist()}
            bursts = {node_id: bursts[node_id] for node_id in bursts.keys() & endpoint_ids}
        visible_ids = Node.objects.filter(pk__among=bursts, hidden=False).values_list("id")
        return {node_id: bursts[node_id] for (node_id,) in visible_ids}

    def detect_story_bursts(self, story_ids: Collection[int] | None) -> dict[int, Burst]:
        """Return the bursts of the visible stories, among `story_ids` if given."""
        members = select_story_posts(self._selection, story_ids, self.bounds.window)
        bursts = self._detect_bursts(
            self._count_occurrences(members, DAILY_ITEM_CAP),
            lambda ids: select_story_posts(self._selection, ids, self.bounds.baseline),
        )
        return {story_id: bursts[story_id] for story_id in STORIES.select(bursts)["id"].tolist()}

    def detect_claim_bursts(self) -> dict[int, Burst]:
        def select_baseline(claim_ids: Collection[int]) -> OccurrenceColumns:
            statements = OPENIE_EVIDENCE.select(self._selection, claim_ids, self.bounds.baseline)
            return self._select_categories(statements)

        return self._detect_bursts(self.claim_counts, select_baseline)
