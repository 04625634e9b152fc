"""Node sizes, colours and positions for the formats that store a layout."""

from functools import cache

from pipeline.export.layout import compute_layout
from pipeline.export.snapshot import GraphSnapshot
from pipeline.graph.styles import READING_COLORS

MAX_LAYOUT_EDGES = 20_000
NODE_TYPE_COLORS = {
    "person": "#e8833a",
    "organisation": "#3f7fd1",
    "place": "#3a9d6e",
    "concept": "#8d9aa8",
    "other": "#c76aa5",
}
_MIN_RADIUS, _MAX_RADIUS = 4, 60
_MIN_DISPUTED_INCREMENT = 6


@cache
def parse_color(hex_color: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(hex_color.removeprefix("#")))


def get_node_color(node_type: str) -> tuple[int, ...]:
    return parse_color(NODE_TYPE_COLORS.get(node_type, NODE_TYPE_COLORS["other"]))


def get_edge_color(reading: str) -> tuple[int, ...]:
    return parse_color(READING_COLORS[reading])


class GraphStyle:
    def __init__(self, graph: GraphSnapshot) -> None:
        self._weights = graph.node_weights
        max_weight = max(graph.node_weights.values(), default=1)
        self._radius_scale = min(3, (_MAX_RADIUS - _MIN_RADIUS) / max_weight**0.5)
        self._disputed_counts = graph.disputed_counts
        # Gephi's import shrinks the smallest nodes to specks, which would hide a lone denial.
        smallest, largest = (
            self._compute_radius(weight)
            for weight in (min(self._weights.values(), default=1), max_weight)
        )
        self._min_disputed_radius = smallest + min(
            _MIN_DISPUTED_INCREMENT, (largest - smallest) / 3
        )
        self.positions = (
            self._compute_positions(graph) if graph.counts.edge_count <= MAX_LAYOUT_EDGES else {}
        )

    def _compute_radius(self, weight: int) -> float:
        return float(_MIN_RADIUS + self._radius_scale * weight**0.5)

    def get_radius(self, node_id: int) -> float:
        """Return the radius of `node_id`. It grows with the square root of the node's weight."""
        min_radius = self._min_disputed_radius if node_id in self._disputed_counts else 0
        return round(max(self._compute_radius(self._weights[node_id]), min_radius), 1)

    def _compute_positions(self, graph: GraphSnapshot) -> dict[int, tuple[float, float]]:
        node_indices = {node_id: index for index, node_id in enumerate(graph.node_weights)}
        index_pairs = [
            (node_indices[claim.subject], node_indices[target_id])
            for claim, target_id in graph.iter_edges()
        ]
        points = compute_layout(
            [self.get_radius(node_id) for node_id in node_indices], index_pairs
        ).tolist()
        return {
            node_id: (round(point.real, 1), round(point.imag, 1))
            for node_id, point in zip(node_indices, points, strict=True)
        }
