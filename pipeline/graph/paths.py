"""Shortest paths between two nodes, by bidirectional search over undirected claim edges."""

from dataclasses import replace

from django.db.models import F, Q

from pipeline.graph.filters import Selection
from pipeline.graph.querysets import (
    ClaimSummary,
    build_endpoint_filter,
    query_candidate_claims,
    summarize_claims,
)

MAX_PATH_LENGTH = 6
MAX_PATHS = 6
# Each step follows at most this many claims, in descending order of support.
MAX_EDGES_PER_STEP = 5000


class _SearchState:
    """Frontier and predecessors of the breadth-first search from one endpoint."""

    def __init__(self, node_id: int) -> None:
        self.frontier = {node_id}
        self._predecessors: dict[int, tuple[int, int] | None] = {node_id: None}

    def orient_edge(self, edge: ClaimSummary) -> tuple[int, ...]:
        """Return the endpoints of `edge`, starting with the one in the frontier."""
        return edge.endpoint_ids if edge.subject_id in self.frontier else edge.endpoint_ids[::-1]

    def advance_frontier(self, edges: list[ClaimSummary]) -> None:
        new_predecessors: dict[int, tuple[int, int]] = {}
        for claim in edges:
            source_id, target_id = self.orient_edge(claim)
            if target_id not in self._predecessors:
                new_predecessors.setdefault(target_id, (claim.id, source_id))
        self._predecessors |= new_predecessors
        self.frontier = set(new_predecessors)

    def trace_path(self, node_id: int) -> list[int]:
        """Return the claim ids on the path from `node_id` back to the start node."""
        predecessor = self._predecessors[node_id]
        return [predecessor[0], *self.trace_path(predecessor[1])] if predecessor else []


def find_shortest_paths(selection: Selection, source_id: int, target_id: int) -> list[list[int]]:
    """Return the shortest paths from `source_id` to `target_id`, each as a list of claim ids.

    Every claim on a path matches `selection`.
    """
    forward, backward = _SearchState(source_id), _SearchState(target_id)
    for _ in range(MAX_PATH_LENGTH if source_id != target_id else 0):
        smaller, larger = sorted((forward, backward), key=lambda state: len(state.frontier))
        frontier_claims = query_candidate_claims(selection).filter(
            build_endpoint_filter(smaller.frontier), object__isnull=False
        )
        # `+ 0` stops SQLite from probing its index with every pair of nodes from the two frontiers.
        joining_claims = frontier_claims.alias(head=F("subject") + 0, tail=F("object") + 0).filter(
            Q(head__among=larger.frontier) | Q(tail__among=larger.frontier)
        )
        if joining_edges := summarize_claims(
            replace(selection, top=MAX_PATHS), joining_claims, correlated=True
        ):
            return [
                [
                    *reversed(forward.trace_path(forward_id)),
                    claim.id,
                    *backward.trace_path(backward_id),
                ]
                for claim in joining_edges
                for forward_id, backward_id in [forward.orient_edge(claim)]
            ]
        smaller.advance_frontier(
            summarize_claims(
                replace(selection, top=MAX_EDGES_PER_STEP), frontier_claims, correlated=True
            )
        )
        if not smaller.frontier:
            break
    return []
