"""Result types of the analysis of one cleaned text, which are passed between processes."""

from msgspec import Struct

from pipeline.schema.mentions import MentionSpan, NodeReference
from pipeline.schema.stance import TextStance

Span = tuple[int, int]


class ResolvedStance(Struct, frozen=True, array_like=True):
    """Negation, modality and speaker of a statement, with the speaker resolved to a string."""

    negated: bool
    modality: str
    speaker: str | None

    @property
    def reading(self) -> str:
        if self.modality != "fact":
            return "hedged"
        if self.negated:
            return "denied"
        return "reported" if self.speaker else "asserted"


class FrameElement(Struct, frozen=True, array_like=True):
    """The filler of one frame role. Stored as an array: append new fields, with defaults."""

    role: str
    span: Span  # without numbers and determiners
    head: Span
    noun: str  # the head's lemma; empty for a name


class FrameInstance(Struct, frozen=True, array_like=True):
    """An evoked frame and its elements. Stored as an array: append new fields, with defaults."""

    frame: str
    lexical_unit: str  # "arrest.v"
    span: Span
    stance: ResolvedStance
    elements: list[FrameElement]


class Statement(Struct, frozen=True):
    """The surface text, stance and confidence of a clause or a triple."""

    subject: str
    relation: str
    object: str
    stance: ResolvedStance
    confidence: float


class CanonicalTriple(Struct, frozen=True):
    """A canonicalised triple. `subject` and `object` are indices into the post's mentions."""

    subject: int
    predicate: str
    object: int | None
    converted_to_active: bool = False


class ExtractedTriple(Struct, frozen=True):
    """An OpenIE triple with its spans, frame and canonical form."""

    statement: Statement
    predicate: str
    frame: str | None
    spans: dict[str, list[Span]]  # keyed by "subject", "relation" and "object"
    claim: CanonicalTriple | None
    sentence: int  # identifier shared by the triples of one sentence
    roles: dict[str, str]  # frame element names, keyed by "subject" and "object"
    quantity: str | None
    predicate_span: Span  # of the content word: a verb, an event noun or a copula's complement


class PredictedRelation(Struct, frozen=True):
    property: str
    wikidata: str | None
    probability: float
    # Whether this sentence alone is sufficient to create an edge.
    meets_threshold: bool


class ScoredPair(Struct, frozen=True):
    """An ordered pair of mentions with the relation extractor's output."""

    head: int  # index into Analysis.mentions
    tail: int
    logits: bytes  # float16, one for each class of the relation extractor
    stance: ResolvedStance
    # The relation that this sentence is evidence for.
    relation: PredictedRelation | None


class Analysis(Struct, frozen=True):
    is_english: bool = True
    # The message of an internal error in analysing this text, which must not abort the run.
    error: str | None = None
    mentions: list[MentionSpan] = []
    node_references: list[NodeReference] = []  # one for each mention
    clauses: list[Statement] = []
    triples: list[ExtractedTriple] = []
    pairs: list[ScoredPair] = []
    frame_instances: list[FrameInstance] = []
    stance: TextStance | None = None
