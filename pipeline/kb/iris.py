"""Conversion between DBpedia IRIs and percent-decoded resource names."""

import re
from urllib.parse import quote, unquote

RESOURCE_PREFIX = "http://dbpedia.org/resource/"
ONTOLOGY_PREFIX = "http://dbpedia.org/ontology/"
RDF_TYPE = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type"
RDFS_LABEL = "http://www.w3.org/2000/01/rdf-schema#label"
REDIRECTS = f"{ONTOLOGY_PREFIX}wikiPageRedirects"
DISAMBIGUATES = f"{ONTOLOGY_PREFIX}wikiPageDisambiguates"
WIKI_LINK = f"{ONTOLOGY_PREFIX}wikiPageWikiLink"

# The characters that DBpedia percent-encodes, including all that could terminate an IRI in a query,
# and the control, private-use and reserved characters that are invalid in an IRI.
_ESCAPED_CHARACTERS = re.compile(
    r'[\x00-\x20"#%<>?\[\\\]^`{|}\x7f-\x9f\ue000-\uf8ff\ufdd0-\ufdef\ufff0-\uffff'
    + "".join(chr(plane << 16 | last) for plane in range(1, 14) for last in (0xFFFE, 0xFFFF))
    + r"\U000e0000-\U0010ffff]"
)
_WHITESPACE = re.compile(r"\s")


def build_resource_iri(entity: str) -> str:
    return RESOURCE_PREFIX + _ESCAPED_CHARACTERS.sub(lambda match: quote(match[0], safe=""), entity)


def parse_resource_name(iri: str) -> str | None:
    """Return the resource name in `iri`, or None if it is not an English DBpedia resource."""
    if not iri.startswith(RESOURCE_PREFIX):
        return None
    name = iri[len(RESOURCE_PREFIX) :]
    return (_WHITESPACE.sub("_", unquote(name)) if "%" in name else name) or None


def parse_fact_property(iri: str) -> str | None:
    """Return `iri` as a dbo: name, or None if it is outside the ontology or a wikiPage property."""
    is_fact = iri.startswith(ONTOLOGY_PREFIX) and not iri.startswith(
        "wikiPage", len(ONTOLOGY_PREFIX)
    )
    return f"dbo:{iri[len(ONTOLOGY_PREFIX) :]}" if is_fact else None
