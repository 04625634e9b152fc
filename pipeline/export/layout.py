"""Deterministic graph layout.

Each leaf (a node of degree 1) is placed in a disc around its neighbour. A force simulation places
the discs of each connected component, and the components are packed in rings around the largest.
"""

import math
from collections.abc import Sequence

import numpy as np

from pipeline.export.force_layout import (
    FloatArray,
    IndexArray,
    Points,
    build_exact_repulsion,
    build_mesh_repulsion,
    remove_overlaps,
    simulate_forces,
)

_NODE_PADDING = 4.0
_LEAF_DISTANCE = 14.0  # between a hub and its leaves, so that their edges are visible
_MAX_EXACT_NODES = 200
_COMPONENT_OFFSET = 1e6  # separates the components during overlap removal


def _label_components(node_count: int, edges: IndexArray) -> IndexArray:
    import networkx

    component_ids = np.arange(node_count)
    for nodes in networkx.connected_components(networkx.from_edgelist(edges.tolist())):
        component_ids[list(nodes)] = min(nodes)
    return np.unique(component_ids, return_inverse=True)[1]


def pack_in_rings(inner_radius: float, radii: Sequence[float]) -> tuple[Points, float]:
    """Place discs with descending `radii` in concentric rings around a disc of `inner_radius`.

    Return their centres and the outer radius of the last ring.
    """
    centers: list[complex] = []
    while len(centers) < len(radii):
        ring_width, used_angle = 2 * radii[len(centers)], 0.0
        ring: list[tuple[float, float]] = []
        while (index := len(centers) + len(ring)) < len(radii):
            # Stack smaller discs radially across the ring.
            radius = radii[index]
            row_count = min(int(ring_width / (2 * radius)), len(radii) - index)
            half_angle = math.asin(min(radius / (inner_radius + ring_width / row_count / 2), 1))
            if ring and used_angle + 2 * half_angle > math.tau:
                break
            ring += [
                (inner_radius + ring_width * (row + 0.5) / row_count, used_angle + half_angle)
                for row in range(row_count)
            ]
            used_angle += 2 * half_angle
        # Avoid horizontal alignment, where adjacent labels overlap.
        rotation = 1 + len(centers)
        centers += [
            distance * np.exp(1j * (rotation + angle * math.tau / used_angle))
            for distance, angle in ring
        ]
        inner_radius += ring_width
    return np.array(centers, np.complex128), inner_radius


def _place_leaves(radii: FloatArray, hubs: IndexArray) -> tuple[Points, FloatArray]:
    """Return each leaf's offset from its hub, and each node's radius including its leaves."""
    offsets, outer_radii = np.zeros(len(radii), np.complex128), radii.copy()
    leaves = np.flatnonzero(hubs != np.arange(len(hubs)))
    leaves = leaves[np.lexsort((-radii[leaves], hubs[leaves]))]
    for hub_leaves in (
        np.split(leaves, np.flatnonzero(np.diff(hubs[leaves])) + 1) if len(leaves) else ()
    ):
        hub = hubs[hub_leaves[0]]
        offsets[hub_leaves], outer_radii[hub] = pack_in_rings(
            radii[hub] + _LEAF_DISTANCE, radii[hub_leaves].tolist()
        )
    return offsets, outer_radii


def _find_hubs(radii: FloatArray, edges: IndexArray) -> IndexArray:
    """Return each node's hub index: its neighbour for a leaf, otherwise its own index.

    In a component of two nodes, the larger node is the hub.
    """
    degree = np.bincount(edges.ravel(), minlength=len(radii))
    rank = np.lexsort((np.arange(len(radii)), radii, degree)).argsort()
    hubs = np.arange(len(radii))
    for leaf, hub in (edges.T, edges.T[::-1]):
        is_leaf = (degree[leaf] == 1) & (rank[leaf] < rank[hub])
        hubs[leaf[is_leaf]] = hub[is_leaf]
    return hubs


def _place_core_nodes(
    outer_radii: FloatArray, edges: IndexArray, component_ids: IndexArray
) -> Points:
    """Return the positions of the nodes in `edges`. All small components share one simulation."""
    points = np.zeros(len(outer_radii), np.complex128)
    members = np.unique(edges)
    members = members[np.argsort(component_ids[members], kind="stable")]
    is_large = (
        np.bincount(component_ids[members], minlength=len(outer_radii))[component_ids[members]]
        > _MAX_EXACT_NODES
    )
    batches = [
        members[component_ids[members] == component_id]
        for component_id in np.unique(component_ids[members[is_large]])
    ]
    small_component_nodes = members[~is_large]
    for nodes in (*batches, small_component_nodes) if len(small_component_nodes) else batches:
        local_indices = np.full(len(outer_radii), -1)
        local_indices[nodes] = np.arange(len(nodes))
        local_component_ids = np.unique(component_ids[nodes], return_inverse=True)[1]
        compute_repulsion = (
            build_exact_repulsion(local_component_ids)
            if nodes is small_component_nodes
            else build_mesh_repulsion()
        )
        positions = simulate_forces(
            outer_radii[nodes],
            local_indices[edges[local_indices[edges[:, 0]] >= 0]],
            local_component_ids,
            compute_repulsion,
        )
        points[nodes] = (
            remove_overlaps(positions + _COMPONENT_OFFSET * local_component_ids, outer_radii[nodes])
            - _COMPONENT_OFFSET * local_component_ids
        )
    return points


def _pack_components(points: Points, radii: FloatArray, component_ids: IndexArray) -> Points:
    component_count = component_ids.max() + 1
    bounds = np.full((4, component_count), -np.inf)
    for bound, direction in zip(bounds, (1, -1, 1j, -1j), strict=True):
        np.maximum.at(bound, component_ids, (points / direction).real + radii)
    points = points - ((bounds[0] - bounds[1] + 1j * (bounds[2] - bounds[3])) / 2)[component_ids]
    extent = np.zeros(component_count)
    np.maximum.at(extent, component_ids, np.abs(points) + radii)
    order = np.argsort(-extent, kind="stable")
    centers = np.zeros(component_count, np.complex128)
    centers[order[1:]] = pack_in_rings(
        extent[order[0]], (extent[order[1:]] + _NODE_PADDING).tolist()
    )[0]
    positions: Points = points + centers[component_ids]
    return positions


def compute_layout(sizes: Sequence[float], edges: Sequence[tuple[int, int]]) -> Points:
    """Return one point per node, given the node radii `sizes` and the index pairs `edges`."""
    if not sizes:
        return np.zeros(0, np.complex128)
    radii = np.array(sizes) + _NODE_PADDING
    unique_edges = np.unique(np.sort(np.array(edges, np.intp).reshape(-1, 2)), axis=0)
    component_ids = _label_components(len(radii), unique_edges)
    hubs = _find_hubs(radii, unique_edges)
    offsets, outer_radii = _place_leaves(radii, hubs)
    points = _place_core_nodes(
        outer_radii, unique_edges[(hubs[unique_edges] == unique_edges).all(axis=1)], component_ids
    )
    return _pack_components(points[hubs] + offsets, radii, component_ids)
