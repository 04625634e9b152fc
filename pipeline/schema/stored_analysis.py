"""The stored form of a text's analysis, from which its nodes, claims and evidence are derived.

The structs are serialized as arrays, so new fields must be appended and must have defaults.
"""

from collections.abc import Iterator

from msgspec import Struct, msgpack

from pipeline.schema.analysis import Analysis, FrameInstance, ResolvedStance, Span
from pipeline.schema.mentions import MentionSpan, NodeReference
from pipeline.schema.stance import TextStance

_OPPOSITE_ARGUMENT = {"subject": "object", "object": "subject"}


class StoredStatement(Struct, frozen=True, array_like=True):
    """One occurrence of a claim in a text. `subject` and `object` are indices into its mentions."""

    subject: int
    predicate: str
    object: int | None
    extractor: str
    stance: ResolvedStance
    confidence: float
    # Offsets into the cleaned text, keyed by "subject", "relation" and "object".
    spans: dict[str, list[Span]]
    frame: str | None = None
    # Sentence identifier, shared by the OpenIE statements of one sentence.
    sentence: int | None = None
    # Frame element names, keyed by "subject" and "object".
    roles: dict[str, str] = {}
    # The count or amount that this text gives for the claim: "at least 12", "$5m".
    quantity: str | None = None
    # The offsets of the predicate's content word, for OpenIE statements.
    predicate_span: Span | None = None


class StoredAnalysis(Struct, frozen=True, array_like=True):
    """The mentions, statements and frame instances of one text."""

    mentions: list[MentionSpan] = []
    # The linker's result for each mention, before corrections. Only `relink` updates it.
    node_references: list[NodeReference] = []
    statements: list[StoredStatement] = []
    frame_instances: list[FrameInstance] = []
    stance: TextStance | None = None


encode_analysis = msgpack.Encoder().encode
decode_analysis = msgpack.Decoder(StoredAnalysis).decode


def _iter_statements(analysis: Analysis) -> Iterator[StoredStatement]:
    for triple in analysis.triples:
        if claim := triple.claim:
            spans, roles = triple.spans, triple.roles
            if claim.converted_to_active:
                spans = spans | {"subject": spans["object"], "object": spans["subject"]}
                roles = {_OPPOSITE_ARGUMENT[argument]: role for argument, role in roles.items()}
            elif claim.object is None:
                roles = {
                    argument: role for argument, role in roles.items() if argument == "subject"
                }
            yield StoredStatement(
                claim.subject,
                claim.predicate,
                claim.object,
                "openie",
                triple.statement.stance,
                triple.statement.confidence,
                spans,
                triple.frame,
                triple.sentence,
                roles,
                triple.quantity,
                triple.predicate_span,
            )
    for pair in analysis.pairs:
        if relation := pair.relation:
            head, tail = analysis.mentions[pair.head], analysis.mentions[pair.tail]
            yield StoredStatement(
                pair.head,
                relation.property,
                pair.tail,
                "nre",
                pair.stance,
                relation.probability,
                {"subject": [(head.start, head.end)], "object": [(tail.start, tail.end)]},
            )


def build_stored_analysis(analysis: Analysis) -> StoredAnalysis:
    statements = list(_iter_statements(analysis))
    return StoredAnalysis(
        analysis.mentions,
        analysis.node_references,
        statements,
        analysis.frame_instances,
        analysis.stance,
    )
