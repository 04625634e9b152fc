"""Parser of DBpedia dumps into staging rows, classified by predicate and not by file name."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from pyoxigraph import Literal, Quad, RdfFormat, parse

from pipeline.kb import iris
from pipeline.kb.iris import ONTOLOGY_PREFIX, parse_resource_name
from pipeline.kb.name_index import RESOURCE_TYPES, NameEvidence, load_class_types
from pipeline.text.normalization import normalize_name
from pipeline.utils import decompression
from pipeline.utils.errors import ClaimgraphError

# (staging table name, column values)
StagingRow = tuple[str, tuple[str | int | None, ...]]

_BLOCK_SIZE = 1 << 20
_ANCHOR_PREDICATE = f"{ONTOLOGY_PREFIX}wikiPageWikiLinkText"
_ALIAS_PREDICATES = frozenset(
    (
        iris.RDFS_LABEL,
        "http://xmlns.com/foaf/0.1/name",
        "http://xmlns.com/foaf/0.1/nick",
        *(ONTOLOGY_PREFIX + name for name in ("alias", "abbreviation", "birthName", "formerName")),
    )
)
_ABSTRACT_PREDICATES = (
    "http://www.w3.org/2000/01/rdf-schema#comment",
    f"{ONTOLOGY_PREFIX}abstract",
)
_MAX_ABSTRACT_LENGTH = 250
# Among this many links, some anchor text is certain to repeat.
_MIN_ANCHOR_SAMPLE = 5000


def _convert_literal(subject: str, predicate: str, text: str) -> StagingRow | None:
    if predicate == _ANCHOR_PREDICATE:
        return "names", (subject, normalize_name(text), 0, 1)
    if predicate in _ALIAS_PREDICATES:
        if text == subject.replace("_", " "):
            return "entity_rows", (subject, 0, None)
        return "names", (subject, normalize_name(text), NameEvidence.ALIAS.value, 0)
    return (
        ("abstracts", (subject, text[:_MAX_ABSTRACT_LENGTH]))
        if predicate in _ABSTRACT_PREDICATES
        else None
    )


def _convert_triple(triple: Quad) -> StagingRow | None:
    predicate, object_term = triple.predicate.value, triple.object
    if not (subject := parse_resource_name(getattr(triple.subject, "value", ""))):
        return None
    if isinstance(object_term, Literal):
        return (
            _convert_literal(subject, predicate, object_term.value)
            if object_term.language in ("en", None)
            else None
        )
    iri = getattr(object_term, "value", "")
    if predicate == iris.RDF_TYPE:
        entity_type = load_class_types().get(iri.removeprefix(ONTOLOGY_PREFIX))
        return (
            ("entity_rows", (subject, 0, RESOURCE_TYPES.index(entity_type)))
            if entity_type
            else None
        )
    if not (object_entity := parse_resource_name(iri)):
        return None
    if predicate == iris.REDIRECTS:
        return "redirects", (subject, object_entity)
    if predicate == iris.DISAMBIGUATES:
        return "disambiguations", (subject, object_entity)
    if predicate == iris.WIKI_LINK:
        return "entity_rows", (object_entity, 1, None)
    relation = iris.parse_fact_property(predicate)
    return ("statements", (subject, relation, object_entity)) if relation else None


def _parse_pair_count(line: bytes) -> StagingRow | None:
    """Parse a `line` of Spotlight's pairCounts file: anchor text, resource and count."""
    name, resource, count = line.decode().split("\t")
    iri = resource if "://" in resource else iris.RESOURCE_PREFIX + resource
    if not (entity := parse_resource_name(iri)):
        raise ValueError(resource)
    if entity.lstrip("-").isdecimal():  # sfAndTotalCounts, which has three columns too
        return None
    return "names", (entity, normalize_name(name), 0, min(int(count), 2**31))


class DumpReader:
    """Iterable over the staging rows of one dump file, which may be compressed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.line_count = self.invalid_line_count = 0
        self._anchor_line_count, self._has_repeated_anchor = 0, False

    @property
    def lacks_anchor_counts(self) -> bool:
        """Whether the lines read so far are anchor texts that have been deduplicated."""
        return self._anchor_line_count >= _MIN_ANCHOR_SAMPLE and not self._has_repeated_anchor

    def _count_anchors(self, lines: list[bytes]) -> None:
        anchor_lines = [line for line in lines if b"/wikiPageWikiLinkText>" in line]
        self._anchor_line_count += len(anchor_lines)
        self._has_repeated_anchor |= len(set(anchor_lines)) < len(anchor_lines)

    def _iter_line_blocks(self) -> Iterator[list[bytes]]:
        try:
            with decompression.open_decompressed(self.path) as stream:
                partial_line = b""
                while block := stream.read(_BLOCK_SIZE):
                    *lines, partial_line = (partial_line + block).split(b"\n")
                    if len(partial_line) > _BLOCK_SIZE:
                        raise ClaimgraphError(
                            f"{self.path} is not a dump file: a line is over 1 MB long"
                        )
                    yield lines
                yield [partial_line] if partial_line else []
        except decompression.ERRORS as error:
            cause = getattr(error, "strerror", None) or f"it is corrupt or truncated ({error})"
            raise ClaimgraphError(f"cannot read {self.path}: {cause}") from error

    def _parse_lines_individually(self, lines: list[bytes]) -> Iterator[StagingRow | None]:
        for line in lines:
            line = line.removeprefix(b"\xef\xbb\xbf").strip()
            try:
                if line.count(b"\t") == 2 and line[-1:].isdigit():
                    yield _parse_pair_count(line)
                else:
                    yield from map(
                        _convert_triple, list(parse(line, RdfFormat.N_QUADS, lenient=True))
                    )
            except SyntaxError, ValueError:
                self.invalid_line_count += 1

    def __iter__(self) -> Iterator[list[StagingRow]]:
        """Yield the rows of each 1 MB block of the file."""
        for lines in self._iter_line_blocks():
            self.line_count += len(lines)
            self._count_anchors(lines)
            # Lenient, since the official dumps have IRIs that the standard forbids.
            triples = parse(b"\n".join(chain(lines, [b""])), RdfFormat.N_QUADS, lenient=True)
            try:
                rows = [*filter(None, map(_convert_triple, triples))]
            except SyntaxError:
                rows = [*filter(None, self._parse_lines_individually(lines))]
            if 2 * self.invalid_line_count > self.line_count:
                raise ClaimgraphError(
                    f"{self.path} is neither N-Triples, with one complete triple per line,"
                    " nor Spotlight's pairCounts"
                )
            yield rows
