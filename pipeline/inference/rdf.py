"""RDF output of frame instances and commonsense facts, in the KNEWS and DeKO vocabularies."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pyoxigraph import Literal, NamedNode, RdfFormat, Triple, serialize

from pipeline.export.rdf_terms import SHARED_PREFIXES, expand_prefixed_name
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import compute_id, to_public_id

_FORMATS_BY_SUFFIX = {".nt": RdfFormat.N_TRIPLES, ".ttl": RdfFormat.TURTLE}
_PREFIXES = {
    **SHARED_PREFIXES,
    "fb": "http://framebase.org/ns/",
    "wn31": "http://wordnet-rdf.princeton.edu/wn31/",
    "deko": "http://ns.inria.fr/deko/ontology/deko.owl#",
    "inferred": "urn:claimgraph:inferred:",
}


def expand_curie(curie: str) -> NamedNode:
    """Expand a prefixed name such as `rdf:type` to its IRI."""
    return expand_prefixed_name(curie, _PREFIXES)


def build_inferred_triples(
    subject_uri: str, relation: str, object_uri: str, probability: float
) -> Iterator[Triple]:
    """Yield a triple, and an RDF reification that marks it as inferred with `probability`."""
    triple = Triple(NamedNode(subject_uri), expand_curie(f"deko:{relation}"), NamedNode(object_uri))
    statement = expand_curie(
        f"inferred:{to_public_id(compute_id(subject_uri, relation, object_uri))}"
    )
    yield triple
    yield Triple(statement, expand_curie("rdf:type"), expand_curie("rdf:Statement"))
    yield Triple(statement, expand_curie("rdf:subject"), triple.subject)
    yield Triple(statement, expand_curie("rdf:predicate"), triple.predicate)
    yield Triple(statement, expand_curie("rdf:object"), triple.object)
    yield Triple(statement, expand_curie("cg:inferred"), Literal(True))
    yield Triple(statement, expand_curie("cg:probability"), Literal(probability))


def validate_output_path(path: Path) -> None:
    """Raise ClaimgraphError if `path` has an unsupported extension or its directory does not exist.

    Commands call this before the computation, so that an invalid path fails early.
    """
    if path.suffix.lower() not in _FORMATS_BY_SUFFIX:
        raise ClaimgraphError(f"unknown RDF format of {path}: the extension must be .nt or .ttl")
    if not path.parent.is_dir():
        raise ClaimgraphError(f"cannot write {path}: directory {path.parent} does not exist")


def write_triples(triples: Iterable[Triple], path: Path) -> None:
    with open_atomic_writer(path, binary=True) as output_file:
        serialize(triples, output_file, _FORMATS_BY_SUFFIX[path.suffix.lower()], prefixes=_PREFIXES)
