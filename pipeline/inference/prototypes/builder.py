"""Clustering of the stored frame instances into prototypes, and storage of the prototypes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.inference.prototypes.clustering import cluster_patterns
from pipeline.inference.prototypes.instances import PatternOccurrence
from pipeline.inference.prototypes.patterns import FramePattern
from pipeline.inference.prototypes.similarity import PatternSimilarity, SimilarityWeights
from pipeline.models import Post, Prototype, PrototypeMember, Text
from pipeline.pretrained.sense_embeddings import SenseEmbeddings
from pipeline.schema.analysis import FrameInstance, Span
from pipeline.store import bulk
from pipeline.store.database import write_transaction
from pipeline.utils.hashing import compute_id, to_public_id

# Roles of time and manner do not change the event type, so clustering ignores them.
_ADJUNCT_ROLES = frozenset(("Time", "Duration", "Frequency", "Manner", "Degree", "Depictive"))
_MAX_EXAMPLES, _MAX_TRIGGER_WORDS = 3, 3
# The key in `PrototypeMember.spans` of the word that evokes the frame.
TRIGGER_SPAN_KEY = ""


@dataclass(frozen=True)
class PrototypeCluster:
    prototype: FramePattern
    members: list[tuple[float, PatternOccurrence]]  # one per text, most similar first

    @property
    def id(self) -> int:
        """A hash of the pattern, short enough to be exact as a JSON number."""
        return compute_id(self.prototype.frame, self.elements) % 10**15

    @property
    def elements(self) -> list[dict[str, str]]:
        return [
            {"role": role, "label": filler.label, "uri": filler.uri}
            for role, filler in self.prototype.elements
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON summary, with the most frequent trigger words and example posts."""
        trigger_counts = Counter(
            occurrence.instance.lexical_unit.rpartition(".")[0] for _, occurrence in self.members
        )
        post_querysets = (
            Post.objects.filter(text=occurrence.text_id)
            for _, occurrence in self.members[:_MAX_EXAMPLES]
        )
        posts = filter(
            None, (queryset.order_by("is_repost", "id").first() for queryset in post_querysets)
        )
        return {
            "prototype": str(self.prototype),
            "frame": self.prototype.frame,
            "elements": self.elements,
            "size": len(self.members),
            "words": dict(trigger_counts.most_common(_MAX_TRIGGER_WORDS)),
            "examples": [
                {"id": post.external_id or to_public_id(post.id), "text": post.body}
                for post in posts
            ],
        }


def find_prototypes(
    occurrences: Iterable[PatternOccurrence],
    embeddings: SenseEmbeddings,
    *,
    min_similarity: float,
    min_size: int,
) -> list[PrototypeCluster]:
    """Return the clusters of `occurrences` with at least `min_size` texts, largest first."""
    occurrences_by_pattern: dict[FramePattern, dict[int, PatternOccurrence]] = defaultdict(dict)
    for occurrence in occurrences:
        if core_elements := tuple(
            pair for pair in occurrence.pattern.elements if pair[0] not in _ADJUNCT_ROLES
        ):
            occurrences_by_pattern[
                FramePattern(occurrence.pattern.frame, core_elements)
            ].setdefault(occurrence.text_id, occurrence)
    counts = Counter(
        {pattern: len(occurrences_by_pattern[pattern]) for pattern in occurrences_by_pattern}
    )
    prototypes = []
    for pattern_cluster in cluster_patterns(
        counts, PatternSimilarity(embeddings, SimilarityWeights()), min_similarity
    ):
        members: dict[int, tuple[float, PatternOccurrence]] = {}
        for pattern, similarity in sorted(
            pattern_cluster.members.items(), key=lambda pair: -pair[1]
        ):
            for text_id, occurrence in occurrences_by_pattern[pattern].items():
                members.setdefault(text_id, (round(min(similarity, 1), 3), occurrence))
        if len(members) >= min_size:
            prototypes.append(PrototypeCluster(pattern_cluster.prototype, list(members.values())))
    return sorted(prototypes, key=lambda cluster: -len(cluster.members))


def _group_spans_by_role(instance: FrameInstance) -> dict[str, list[Span]]:
    spans = {TRIGGER_SPAN_KEY: [instance.span]}
    for element in instance.elements:
        spans.setdefault(element.role, []).append(element.span)
    return spans


def replace_prototypes(clusters: Sequence[PrototypeCluster]) -> None:
    """Replace all Prototype and PrototypeMember rows with `clusters`."""
    with write_transaction():
        PrototypeMember.objects.all().delete()
        Prototype.objects.all().delete()
        # A post may have been deleted while the clustering ran.
        existing_text_ids = bulk.find_stored_ids(
            Text, {occurrence.text_id for cluster in clusters for _, occurrence in cluster.members}
        )

        def build_member_rows(prototype_id: int, cluster: PrototypeCluster) -> Iterator[bulk.Row]:
            for similarity, occurrence in cluster.members:
                if occurrence.text_id in existing_text_ids:
                    yield (
                        prototype_id,
                        occurrence.text_id,
                        _group_spans_by_role(occurrence.instance),
                        similarity,
                    )

        for cluster in clusters:
            if rows := list(build_member_rows(cluster.id, cluster)):
                row = cluster.id, cluster.prototype.frame, cluster.elements, len(rows)
                bulk.insert_rows(Prototype, ("id", "frame", "elements", "size"), [row])
                bulk.insert_rows(
                    PrototypeMember, ("prototype", "text", "spans", "similarity"), rows
                )
