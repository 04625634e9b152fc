"""Agglomerative clustering of frame patterns with SciPy. Each cluster's prototype is its medoid."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from pipeline.inference.prototypes.patterns import FramePattern
from pipeline.inference.prototypes.similarity import PatternSimilarity, are_frames_adjacent
from pipeline.pretrained.sense_embeddings import Vectors

# Linkage is quadratic, so only this many of a frame's most frequent patterns are clustered. The
# others are assigned to the nearest cluster.
MAX_LINKAGE_SIZE = 1500


@dataclass
class Cluster:
    prototype: FramePattern
    members: dict[FramePattern, float]  # pattern -> similarity to the prototype


def _cluster_indices(
    similarity_matrix: Vectors, min_similarity: float, method: str
) -> list[list[int]]:
    """Cluster the rows of `similarity_matrix` with the linkage `method`, cut at `min_similarity`.

    Return the row indices of each cluster.
    """
    if len(similarity_matrix) < 2:
        return [[0]] * len(similarity_matrix)
    dendrogram = linkage(squareform((1 - similarity_matrix).clip(0), checks=False), method)
    groups = defaultdict(list)
    for index, label in enumerate(fcluster(dendrogram, 1 - min_similarity + 1e-6, "distance")):
        groups[label].append(index)
    return list(groups.values())


def _cluster_within_frame(
    patterns: Sequence[FramePattern],
    counts: Counter[FramePattern],
    similarity: PatternSimilarity,
    min_similarity: float,
) -> Iterator[Cluster]:
    frequent_patterns, clusters = patterns[:MAX_LINKAGE_SIZE], []
    similarity_matrix = similarity(frequent_patterns, frequent_patterns)
    weights = np.array([counts[frequent_pattern] for frequent_pattern in frequent_patterns])
    for group in _cluster_indices(similarity_matrix, min_similarity, "average"):
        medoid_index = group[
            (similarity_matrix[np.ix_(group, group)] @ weights[group]).round(4).argmax()
        ]
        clusters.append(
            Cluster(
                frequent_patterns[medoid_index],
                {frequent_patterns[i]: float(similarity_matrix[medoid_index, i]) for i in group},
            )
        )
    for start in range(MAX_LINKAGE_SIZE, len(patterns), MAX_LINKAGE_SIZE):
        batch = patterns[start : start + MAX_LINKAGE_SIZE]
        similarity_matrix = similarity(batch, [cluster.prototype for cluster in clusters])
        for pattern, row in zip(batch, similarity_matrix, strict=True):
            if row.max() >= min_similarity:
                clusters[row.argmax()].members[pattern] = float(row.max())
            else:
                yield Cluster(pattern, {pattern: 1.0})
    yield from clusters


def _merge_across_frames(
    clusters: Sequence[Cluster], similarity: PatternSimilarity, min_similarity: float
) -> Iterator[Cluster]:
    """Merge similar `clusters` of a frame and its parent frame.

    Sibling frames are never merged, because they are often antonyms, such as Arriving and
    Departing.
    """
    prototypes = [cluster.prototype for cluster in clusters]
    frames, frame_indices = np.unique(
        [prototype.frame for prototype in prototypes], return_inverse=True
    )
    adjacency = np.array(
        [
            [are_frames_adjacent(row_frame, column_frame) for column_frame in frames]
            for row_frame in frames
        ]
    )
    similarity_matrix = (
        similarity(prototypes, prototypes) * adjacency[np.ix_(frame_indices, frame_indices)]
    )
    for largest_index, *other_indices in _cluster_indices(
        similarity_matrix, min_similarity, "complete"
    ):
        for other_index in other_indices:
            members = list(clusters[other_index].members)
            (row,) = similarity([prototypes[largest_index]], members).tolist()
            clusters[largest_index].members.update(zip(members, row, strict=True))
        yield clusters[largest_index]


def cluster_patterns(
    counts: Counter[FramePattern], similarity: PatternSimilarity, min_similarity: float
) -> list[Cluster]:
    """Cluster the patterns in `counts`, largest cluster first.

    Two clusters merge if their mean similarity is at least `min_similarity`.
    """

    def get_sort_key(pattern_cluster: Cluster) -> tuple[int, FramePattern]:
        return -sum(counts[member] for member in pattern_cluster.members), pattern_cluster.prototype

    patterns_by_frame = defaultdict(list)
    for pattern in sorted(counts, key=lambda pattern: (-counts[pattern], pattern)):
        patterns_by_frame[pattern.frame].append(pattern)
    blocks = (
        _cluster_within_frame(block, counts, similarity, min_similarity)
        for block in patterns_by_frame.values()
    )
    clusters = sorted(
        (pattern_cluster for block in blocks for pattern_cluster in block), key=get_sort_key
    )
    merged_clusters = (
        _merge_across_frames(clusters[:MAX_LINKAGE_SIZE], similarity, min_similarity)
        if clusters
        else ()
    )
    return sorted([*merged_clusters, *clusters[MAX_LINKAGE_SIZE:]], key=get_sort_key)
