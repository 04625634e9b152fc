"""Comparison of the edges extracted by OpenIE and by the neural relation extractor."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

from openie.extraction import extract_triples
from pipeline.analysis.relation_extraction import load_extractor, score_entity_pairs
from pipeline.graph.evidence import list_citations
from pipeline.graph.querysets import SUPPORT_ORDERING
from pipeline.graph.styles import format_edge_label
from pipeline.kb.facts import load_facts
from pipeline.linking.mention_detection import PostMentions
from pipeline.models import AnalyzerVersion, Claim, Text
from pipeline.parsers.factory import DependencyParser
from pipeline.utils.batching import iter_text_batches

EXTRACTORS = ("openie", "nre")
_NON_AFFIRMING_READINGS = ("denied", "hedged")

NodePair = tuple[int, int]  # node ids in ascending order


class _Edge(NamedTuple):
    id: int
    subject: str | None  # a DBpedia resource
    predicate: str
    object: str | None
    dbpedia_property: str | None  # the property that the predicate maps to
    reading: str

    @property
    def fact_triple(self) -> tuple[str | None, ...]:
        property_name = self.dbpedia_property or self.predicate
        if property_name.startswith("^"):
            return self.object, property_name[1:], self.subject
        return self.subject, property_name, self.object


def _load_edges(extractor: str) -> tuple[dict[NodePair, list[_Edge]], set[NodePair]]:
    """Return the edges of `extractor` by node pair, and the pairs of two named entities.

    Each pair's edges are in descending order of support.
    """
    claims = Claim.objects.filter(extractor=extractor, weight__gt=0, object__isnull=False)
    rows = claims.order_by(*SUPPORT_ORDERING).values_list(
        *("subject", "object", "subject__type", "object__type"),
        *("id", "subject__entity", "predicate", "object__entity", "dbpedia_property", "reading"),
    )
    edges, entity_pairs = defaultdict[NodePair, list[_Edge]](list), set()
    for subject_id, object_id, subject_type, object_type, *fields in rows.iterator():
        pair = min(subject_id, object_id), max(subject_id, object_id)
        edges[pair].append(_Edge(*fields))
        if "concept" not in (subject_type, object_type):
            entity_pairs.add(pair)
    return edges, entity_pairs


def _measure_dbpedia_agreement(
    edges: dict[NodePair, list[_Edge]], data_directory: Path
) -> dict[str, int]:
    """Count the affirmed node pairs that DBpedia connects, and those with the same property.

    A pair is checked only if both nodes are linked and the facts of at least one are stored
    locally.
    """
    linked_groups = [
        affirmed_edges
        for group in edges.values()
        if (
            affirmed_edges := [
                e
                for e in group
                if e.subject and e.object and e.reading not in _NON_AFFIRMING_READINGS
            ]
        )
    ]
    entities = {
        entity for edge, *_ in linked_groups for entity in (edge.subject, edge.object) if entity
    }
    facts_by_entity = load_facts(entities, data_directory)
    facts: set[tuple[str | None, ...]] = {
        fact for group in facts_by_entity.values() for fact in group
    }
    connected_pairs = {frozenset((subject, object_entity)) for subject, _, object_entity in facts}
    checked_groups = [
        group
        for group in linked_groups
        if {group[0].subject, group[0].object} & facts_by_entity.keys()
    ]
    return {
        "checked": len(checked_groups),
        "connected": sum(
            frozenset((e.subject, e.object)) in connected_pairs for e, *_ in checked_groups
        ),
        "same_property": sum(
            any(edge.fact_triple in facts for edge in group) for group in checked_groups
        ),
    }


def _build_example(edges: Collection[_Edge]) -> dict[str, Any]:
    claims = [Claim.objects.select_related("subject", "object").get(pk=edge.id) for edge in edges]
    return {
        "claims": [
            {
                "extractor": claim.extractor,
                "subject": claim.subject.label,
                "predicate": format_edge_label(claim),
                "object": claim.object and claim.object.label,
                "posts": claim.weight,
            }
            for claim in claims
        ],
        "post": next((citation.post.body for citation in list_citations(claims[0], 0, 1)), ""),
    }


def _measure_cpu_time(analyzer_version: AnalyzerVersion, sample_size: int) -> dict[str, float]:
    """Measure each stage's CPU milliseconds per post on `sample_size` stored texts."""
    english_texts = Text.objects.filter(is_english=True).exclude(cleaned="").order_by("id")
    texts = [
        text
        for text in english_texts.values_list("cleaned", flat=True)[:sample_size]
        if text.strip()
    ]
    parser = DependencyParser(analyzer_version.parser)
    model = load_extractor(analyzer_version.nre, parser.fingerprint)
    parser(["Warming up."])
    cpu_seconds = dict.fromkeys(("parse", *EXTRACTORS), 0.0)
    for batch in iter_text_batches(texts):
        start_time = process_time()
        documents = parser(batch)
        parse_end_time = process_time()
        extractions = [extract_triples(document.tokens, document.text) for document in documents]
        openie_end_time = process_time()
        mentions = [PostMentions(document.tokens, document.text) for document in documents]
        score_entity_pairs(model, documents, mentions, extractions)
        cpu_seconds["nre"] += process_time() - openie_end_time
        cpu_seconds["openie"] += openie_end_time - parse_end_time
        cpu_seconds["parse"] += parse_end_time - start_time
    return {
        stage: round(1000 * seconds / max(len(texts), 1), 2)
        for stage, seconds in cpu_seconds.items()
    }


def compare_extractors(
    analyzer_version: AnalyzerVersion, data_directory: Path, *, example_count: int, sample_size: int
) -> dict[str, Any]:
    """Return a report on both extractors.

    A pair is two nodes joined by an edge in either direction.
    """
    report: dict[str, Any] = {}
    edges_by_extractor = {}
    for name in EXTRACTORS:
        edges_by_extractor[name], entity_pairs = _load_edges(name)
        report[name] = {
            "edges": sum(map(len, edges_by_extractor[name].values())),
            "predicates": len(
                {e.predicate for edges in edges_by_extractor[name].values() for e in edges}
            ),
            "pairs": len(edges_by_extractor[name]),
            "pairs_of_names": len(entity_pairs),
            **_measure_dbpedia_agreement(edges_by_extractor[name], data_directory),
        }
    openie_edges, nre_edges = edges_by_extractor.values()
    groups: dict[str, list[Collection[_Edge]]] = {
        "both": [
            (edges[0], openie_edges[pair][0])
            for pair, edges in nre_edges.items()
            if pair in openie_edges
        ],
        "only_openie": [edges[:1] for pair, edges in openie_edges.items() if pair not in nre_edges],
        "only_nre": [edges[:1] for pair, edges in nre_edges.items() if pair not in openie_edges],
    }
    return report | {
        "pairs": {name: len(group) for name, group in groups.items()},
        "examples": {
            name: list(map(_build_example, group[:example_count])) for name, group in groups.items()
        },
        "cpu_ms_a_post": _measure_cpu_time(analyzer_version, sample_size),
    }
