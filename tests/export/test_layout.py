import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.export.layout import compute_layout


def count_overlaps(points, sizes):
    distances = np.abs(points[:, None] - points)
    return np.triu(distances < np.add.outer(sizes, sizes), 1).sum()


@settings(max_examples=30)
@given(st.lists(st.floats(4, 40), min_size=1, max_size=25), st.data())
def test_layout_small_graph_has_no_overlaps(sizes, data):
    node_strategy = st.integers(0, len(sizes) - 1)
    edges = [
        (a, b)
        for a, b in data.draw(st.lists(st.tuples(node_strategy, node_strategy), max_size=40))
        if a != b
    ]
    points = compute_layout(sizes, edges)
    assert np.isfinite(points).all()
    assert count_overlaps(points, sizes) == 0


@pytest.mark.parametrize("community_size", [20, 80])
def test_layout_separates_communities(community_size):
    graph = nx.planted_partition_graph(
        4, community_size, 8 / community_size, 0.1 / community_size, seed=0
    )
    sizes = [5.0] * len(graph)
    points = compute_layout(sizes, list(graph.edges))
    nearest = (np.abs(points[:, None] - points) + np.diag([np.inf] * len(graph))).argmin(axis=1)
    assert np.mean(nearest // community_size == np.arange(len(graph)) // community_size) > 0.9
    assert count_overlaps(points, sizes) == 0


def test_layout_many_small_components_are_packed_densely():
    sizes = [5.0] * 1000
    points = compute_layout(sizes, [(node, node + 1) for node in range(0, 600, 2)])
    assert count_overlaps(points, sizes) == 0
    assert sum(size**2 for size in sizes) / np.abs(points).max() ** 2 > 0.05
