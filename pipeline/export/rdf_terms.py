"""RDF prefixes shared by exports and inference output, so that their triples can be joined."""

from collections.abc import Mapping
from urllib.parse import quote

from pyoxigraph import NamedNode

SHARED_PREFIXES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "prov": "http://www.w3.org/ns/prov#",
    "cg": "urn:claimgraph:vocabulary:",
    "post": "urn:claimgraph:post:",
}


def expand_prefixed_name(prefixed_name: str, prefixes: Mapping[str, str]) -> NamedNode:
    prefix, _, local_name = prefixed_name.partition(":")
    return NamedNode(prefixes[prefix] + quote(local_name.replace(" ", "_"), safe=""))
