"""Turtle writer. Every claim is reified, and an asserted claim is also written as a triple."""

import json
from codecs import getincrementaldecoder
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import IO, Any, cast

from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

from pipeline.export.columns import COUNT_COLUMNS, SCALAR_COLUMNS, get_scalar_values
from pipeline.export.rdf_terms import SHARED_PREFIXES, expand_prefixed_name
from pipeline.export.records import ClaimRecord, EvidenceRecord, NodeRecord
from pipeline.export.snapshot import GraphSnapshot
from pipeline.kb import iris
from pipeline.utils.hashing import to_public_id

PREFIXES = {
    **SHARED_PREFIXES,
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
    "dbr": iris.RESOURCE_PREFIX,
    "dbo": iris.ONTOLOGY_PREFIX,
    "frame": "https://framenet2.icsi.berkeley.edu/fnReports/data/frame/",
    **{
        namespace: f"urn:claimgraph:{namespace}:"
        for namespace in ("node", "verb", "claim", "evidence")
    },
}


@lru_cache(maxsize=10_000)
def _get_named_node(prefixed_name: str) -> NamedNode:
    return expand_prefixed_name(prefixed_name, PREFIXES)


def _get_node_iri(node: NodeRecord) -> NamedNode:
    return (
        NamedNode(node.dbpedia_uri)
        if node.dbpedia_uri
        else _get_named_node(f"node:{to_public_id(node.id)}")
    )


def _build_datetime_literal(timestamp: str | None) -> Literal | None:
    return Literal(timestamp, datatype=_get_named_node("xsd:dateTime")) if timestamp else None


def _iter_property_triples(
    subject: NamedNode | BlankNode, properties: Mapping[str, Any]
) -> Iterator[Triple]:
    for name, values in properties.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                term = Literal(value) if isinstance(value, str | int | float) else value
                yield Triple(subject, _get_named_node(name), term)


def _iter_evidence_triples(claim_key: str, post: EvidenceRecord) -> Iterator[Triple]:
    post_iri = _get_named_node(f"post:{post.key}")
    evidence_properties = {
        "cg:claim": _get_named_node(f"claim:{claim_key}"),
        "cg:reading": post.reading,
        "cg:post": post_iri,
    }
    yield from _iter_property_triples(
        _get_named_node(f"evidence:{claim_key}-{post.key}-{post.reading}"), evidence_properties
    )
    post_properties = {
        "rdf:type": _get_named_node("prov:Entity"),
        "prov:generatedAtTime": _build_datetime_literal(post.created_at),
        **{
            f"cg:{name}": getattr(post, name)
            for name in ("platform", "id", "is_repost", "author", "url")
        },
        "cg:text": None if post.text_truncated else post.text,
    }
    yield from _iter_property_triples(post_iri, post_properties)


def _build_dbpedia_properties(name: str | None) -> dict[str, NamedNode | None]:
    if name and name.startswith("^"):
        return {
            "cg:dbpedia_property": None,
            "cg:inverse_dbpedia_property": _get_named_node(name[1:]),
        }
    return {"cg:dbpedia_property": _get_named_node(name) if name else None}


def _iter_claim_triples(
    subject_node: NodeRecord, claim: ClaimRecord, object_node: NodeRecord | None
) -> Iterator[Triple]:
    # A custom relation extractor can have relations that are not DBpedia properties.
    claim_key, is_property = to_public_id(claim.id), claim.predicate.startswith("dbo:")
    predicate = _get_named_node(claim.predicate if is_property else f"verb:{claim.predicate}")
    if object_node and claim.reading == "asserted":
        yield Triple(_get_node_iri(subject_node), predicate, _get_node_iri(object_node))
    columns = (*zip(SCALAR_COLUMNS, get_scalar_values(claim), strict=True),)
    columns += (*zip(COUNT_COLUMNS, claim.counts, strict=True),)
    metadata_rows = [
        (name, *count) for name, counts in claim.metadata_counts.items() for count in counts
    ]
    metadata_nodes = [BlankNode(f"f{claim_key}_{index}") for index in range(len(metadata_rows))]
    post_keys = dict.fromkeys(post.key for post in claim.posts)
    object_label = object_node.label if object_node else ""
    properties = {
        "rdf:type": [
            _get_named_node("cg:Claim"),
            _get_named_node("rdf:Statement") if object_node else None,
        ],
        "rdfs:label": f"{subject_node.label} {claim.label} {object_label}".strip(),
        "rdf:subject": _get_node_iri(subject_node),
        "rdf:predicate": predicate,
        "rdf:object": _get_node_iri(object_node) if object_node else None,
        "cg:weight": claim.weight,
        **{f"cg:{name}": value for name, value in columns},
        "cg:first_seen": _build_datetime_literal(claim.first_seen),
        "cg:last_seen": _build_datetime_literal(claim.last_seen),
        "cg:frame": claim.frame and _get_named_node(f"frame:{claim.frame}.xml"),
        **_build_dbpedia_properties(claim.dbpedia_property),
        "cg:field": metadata_nodes,
        "prov:wasDerivedFrom": [_get_named_node(f"post:{post}") for post in post_keys],
    }
    yield from _iter_property_triples(_get_named_node(f"claim:{claim_key}"), properties)
    for metadata_node, values in zip(metadata_nodes, metadata_rows, strict=True):
        yield from _iter_property_triples(
            metadata_node, dict(zip(("cg:name", "cg:value", "cg:posts"), values, strict=True))
        )
    for post in claim.posts:
        yield from _iter_evidence_triples(claim_key, post)


def _iter_graph_triples(graph: GraphSnapshot) -> Iterator[Triple]:
    provenance_properties = {
        "rdf:type": _get_named_node("prov:Bundle"),
        "cg:creator": graph.provenance["creator"],
        "cg:filters": json.dumps(graph.provenance["filters"]),
        "cg:source": graph.provenance.get("sources"),
    }
    yield from _iter_property_triples(BlankNode("export"), provenance_properties)
    for node in graph.iter_nodes():
        yield from _iter_property_triples(
            _get_node_iri(node), {"rdfs:label": node.label, "cg:type": node.type}
        )
    for claim in graph.iter_claims_with_nodes():
        yield from _iter_claim_triples(*claim)


class _BinaryStreamAdapter:
    """Binary file interface that decodes the serializer's UTF-8 output into a text stream."""

    def __init__(self, stream: IO[str]) -> None:
        self._stream = stream
        self._decoder = getincrementaldecoder("utf-8")()
        self.flush = stream.flush

    def write(self, data: bytes) -> int:
        self._stream.write(self._decoder.decode(data))
        return len(data)


def write_turtle(graph: GraphSnapshot, stream: IO[str]) -> None:
    serialize(
        _iter_graph_triples(graph),
        cast(IO[bytes], _BinaryStreamAdapter(stream)),
        RdfFormat.TURTLE,
        prefixes=PREFIXES,
    )
