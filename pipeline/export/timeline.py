"""GEXF spells of nodes and edges for Gephi's timeline. Gephi rejects overlapping intervals."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from pipeline.export.records import ClaimRecord, format_timestamp
from pipeline.export.snapshot import GraphSnapshot
from pipeline.graph.date_outliers import MAX_TIMESTAMP, MIN_TIMESTAMP
from pipeline.store.aggregation import timestamp_to_datetime


@lru_cache(maxsize=10_000)
def _format_clamped_timestamp(timestamp: int) -> str | None:
    return format_timestamp(
        timestamp_to_datetime(min(max(timestamp, MIN_TIMESTAMP), MAX_TIMESTAMP))
    )


class SpellFormatter:
    """Formatter of the GEXF spells and dynamic attribute values of one graph."""

    def __init__(self, graph: GraphSnapshot) -> None:
        self._step_seconds = graph.step_seconds
        self._steps_by_node: dict[int | None, list[int]] = defaultdict(list)
        # An undated claim is present at all times, so its nodes must be too.
        self._undated_node_ids: set[int | None] = set()
        for claim in graph.iter_claims():
            for node_id in (claim.subject, claim.object):
                self._steps_by_node[node_id] += (step for step, _ in claim.step_counts)
                if not claim.step_counts:
                    self._undated_node_ids.add(node_id)

    def _format_interval(self, first_step: int, last_step: int) -> str:
        start = _format_clamped_timestamp(first_step * self._step_seconds)
        end = _format_clamped_timestamp((last_step + 1) * self._step_seconds - 1)
        return f'start="{start}" end="{end}"'

    def _format_spells(self, steps: Iterable[int]) -> str:
        active_steps = set(steps)
        starts = sorted(step for step in active_steps if step - 1 not in active_steps)
        ends = sorted(step for step in active_steps if step + 1 not in active_steps)
        spells = (
            f"<spell {self._format_interval(*bounds)}/>"
            for bounds in zip(starts, ends, strict=True)
        )
        return f"<spells>{''.join(spells)}</spells>" if active_steps else ""

    def format_node_spells(self, node_id: int) -> str:
        return (
            ""
            if node_id in self._undated_node_ids
            else self._format_spells(self._steps_by_node[node_id])
        )

    def format_edge_spells(self, claim: ClaimRecord) -> str:
        return self._format_spells(step for step, _ in claim.step_counts)

    def format_step_counts(self, claim: ClaimRecord) -> str:
        return "".join(
            f'<attvalue for="posts_in_step" value="{post_count}"'
            f" {self._format_interval(step, step)}/>"
            for step, post_count in claim.step_counts
        )
