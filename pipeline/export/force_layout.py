"""Force-directed layout of discs, with points represented as complex numbers.

Discs repel each other like two-dimensional charges proportional to their areas, and gravity pulls
them to the origin. These forces fill a circle uniformly; edge attraction then forms clusters.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex128]
FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]
RepulsionFunction = Callable[[Points, FloatArray], Points]

_SIMULATION_STEPS = 300
_OVERLAP_REMOVAL_STEPS = 60
_GRAVITY = 0.5  # also the fraction of a component's circle that its discs cover
_ATTRACTION = 9.0
_MOMENTUM = 0.8
_GRID_SIZE = 128


def _sum_by_index(indices: IndexArray, vectors: Points, length: int) -> Points:
    return np.bincount(indices, vectors.real, length) + 1j * np.bincount(
        indices, vectors.imag, length
    )


def _expand_ranges(starts: IndexArray, ends: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Return the index arrays (i, j) of all pairs with starts[i] <= j < ends[i]."""
    counts = ends - starts
    range_indices = np.repeat(np.arange(len(starts)), counts)
    return range_indices, np.arange(len(range_indices)) - np.repeat(
        np.cumsum(counts) - ends, counts
    )


def build_exact_repulsion(component_ids: IndexArray) -> RepulsionFunction:
    """Return a function that computes all-pairs repulsion within each of many small components.

    `component_ids` must be sorted.
    """
    sources, targets = _expand_ranges(
        np.arange(len(component_ids)) + 1, np.searchsorted(component_ids, component_ids, "right")
    )

    def compute_repulsion(points: Points, mass: FloatArray) -> Points:
        displacements = points[sources] - points[targets]
        forces = displacements / (displacements.real**2 + displacements.imag**2 + 1)
        point_count = len(points)
        return _sum_by_index(sources, forces * mass[targets], point_count) - _sum_by_index(
            targets, forces * mass[sources], point_count
        )

    return compute_repulsion


def build_mesh_repulsion() -> RepulsionFunction:
    """Return a function that approximates repulsion in one large component by FFT on a grid."""
    offsets = np.fft.fftfreq(2 * _GRID_SIZE, 1 / (2 * _GRID_SIZE))
    displacements = offsets[:, None] + 1j * offsets
    kernel = np.fft.fft2(displacements / (np.abs(displacements) ** 2 + 0.25))

    def compute_repulsion(points: Points, mass: FloatArray) -> Points:
        cell_size = max(np.ptp(points.real), np.ptp(points.imag)) / (_GRID_SIZE - 2)
        x, row = np.modf((points.real - points.real.min()) / cell_size)
        y, column = np.modf((points.imag - points.imag.min()) / cell_size)
        corners = (row * _GRID_SIZE + column).astype(np.intp) + np.c_[
            [0, 1, _GRID_SIZE, _GRID_SIZE + 1]
        ]
        bilinear_weights = np.array([(1 - x) * (1 - y), (1 - x) * y, x * (1 - y), x * y])
        density = np.bincount(corners.ravel(), (bilinear_weights * mass).ravel(), _GRID_SIZE**2)
        spectrum = np.fft.fft2(density.reshape(_GRID_SIZE, _GRID_SIZE), kernel.shape)
        field = np.fft.ifft2(spectrum * kernel)[:_GRID_SIZE, :_GRID_SIZE].ravel()
        forces: Points = (field[corners] * bilinear_weights).sum(axis=0) / cell_size
        return forces

    return compute_repulsion


def simulate_forces(
    radii: FloatArray,
    edges: IndexArray,
    component_ids: IndexArray,
    compute_repulsion: RepulsionFunction,
) -> Points:
    """Return the simulated positions, with each component centred on the origin.

    `edges` has one row of two node indices for each connected pair.
    """
    node_count, mass, (sources, targets) = len(radii), radii**2, edges.T
    extent = np.sqrt(np.bincount(component_ids, mass) / _GRAVITY)[component_ids]
    random_values = np.random.default_rng(0).random((2, node_count))
    points: Points = extent * np.sqrt(random_values[0]) * np.exp(2j * np.pi * random_values[1])
    velocity = np.zeros_like(points)
    degree = np.bincount(edges.ravel(), minlength=node_count)
    # Weaken edges between high-degree nodes, which would pull all clusters to the centre.
    strength = _ATTRACTION / np.sqrt(np.minimum(degree[sources], degree[targets]))
    strength *= np.sqrt(np.minimum(mass[sources], mass[targets])) * np.median(mass) ** 0.5
    contact_distance = radii[sources] + radii[targets]
    for temperature in np.linspace(1, 0.02, _SIMULATION_STEPS):
        displacements = points[targets] - points[sources]
        distances = np.abs(displacements) + 1e-9
        # Attraction that is sublinear in the distance lets clusters form, as in LinLog.
        attraction = (
            displacements
            / distances
            * strength
            * np.sqrt(np.maximum(distances - contact_distance, 0))
        )
        acceleration = (
            _sum_by_index(sources, attraction, node_count)
            - _sum_by_index(targets, attraction, node_count)
        ) / mass
        force = compute_repulsion(points, mass) - _GRAVITY * points + acceleration
        velocity = _MOMENTUM * velocity + temperature * force / (1 + np.sqrt(degree) / 4)
        velocity /= np.maximum(np.abs(velocity) / (0.1 * temperature * extent), 1)
        points = points + velocity
    # Rescale components that dense edges compress more than `remove_overlaps` can correct.
    mean_squared_radius = np.bincount(component_ids, mass * np.abs(points) ** 2) / np.bincount(
        component_ids, mass
    )
    return points * np.maximum(extent / np.sqrt(2 * mean_squared_radius)[component_ids], 1)


def _find_overlap_candidates(points: Points, radii: FloatArray) -> tuple[IndexArray, IndexArray]:
    """Return the index pairs of discs that may overlap, with the larger disc first.

    Discs are bucketed into rows of equal height, and each disc searches the rows near it.
    """
    row_height = 2 * np.median(radii)
    x = points.real - points.real.min()
    width = x.max() + 4 * radii.max() + 1
    min_rows, center_rows, max_rows = (
        ((points.imag + shift * radii) // row_height).astype(np.intp) for shift in (-2, 0, 2)
    )
    order = np.argsort(center_rows * width + x, kind="stable")
    keys = (center_rows * width + x)[order]
    disc, row = _expand_ranges(min_rows, max_rows + 1)
    bounds = (
        np.searchsorted(keys, row * width + (x + direction * radii)[disc]) for direction in (-2, 2)
    )
    query_indices, sorted_indices = _expand_ranges(*bounds)
    sources, targets = disc[query_indices], order[sorted_indices]
    is_larger = (radii[sources] > radii[targets]) | (
        (radii[sources] == radii[targets]) & (sources < targets)
    )
    return sources[is_larger], targets[is_larger]


def remove_overlaps(points: Points, radii: FloatArray) -> Points:
    """Return `points` with overlapping discs moved apart.

    The smaller disc of a pair moves further.
    """
    point_count, mass = len(points), radii**2
    for _ in range(_OVERLAP_REMOVAL_STEPS):
        sources, targets = _find_overlap_candidates(points, radii)
        displacements = points[sources] - points[targets] + 1e-6
        corrections = displacements * np.maximum(
            (radii[sources] + radii[targets]) / np.abs(displacements) - 1, 0
        )
        mass_fraction = mass[targets] / (mass[sources] + mass[targets])
        moves = _sum_by_index(sources, corrections * mass_fraction, point_count) - _sum_by_index(
            targets, corrections * (1 - mass_fraction), point_count
        )
        points = points + moves / np.maximum(np.abs(moves) / radii, 1)
    return points
