"""Serialization of a post's analysis for `extract`, with offsets into the original text."""

from typing import Any

from pipeline.schema.analysis import (
    Analysis,
    CanonicalTriple,
    ExtractedTriple,
    FrameInstance,
    ResolvedStance,
    Span,
    Statement,
)
from pipeline.schema.mentions import MentionSpan, NodeReference
from pipeline.sources.records import PostRecord
from pipeline.text.cleaning import OffsetMap
from pipeline.utils.hashing import to_public_id

OutputRecord = dict[str, Any]


def _serialize_stance(stance: ResolvedStance) -> OutputRecord:
    return {
        "negated": stance.negated,
        "modality": stance.modality,
        "speaker": stance.speaker,
        "reading": stance.reading,
    }


def _serialize_statement(statement: Statement) -> OutputRecord:
    phrases = {
        "subject": statement.subject,
        "relation": statement.relation,
        "object": statement.object,
    }
    return phrases | _serialize_stance(statement.stance) | {"confidence": statement.confidence}


def _serialize_claim(claim: CanonicalTriple, analysis: Analysis) -> OutputRecord | None:
    mention_indices = [index for index in (claim.subject, claim.object) if index is not None]
    labels_by_key = {
        analysis.node_references[index].key: analysis.node_references[index].label
        for index in mention_indices
    }
    if len(labels_by_key) < len(mention_indices) or any(
        analysis.mentions[index].form == "author" for index in mention_indices
    ):
        return None
    subject_label, object_label, *_ = *labels_by_key.values(), None
    return {"subject": subject_label, "predicate": claim.predicate, "object": object_label}


def _serialize_triple(
    triple: ExtractedTriple, analysis: Analysis, offsets: OffsetMap
) -> OutputRecord:
    return _serialize_statement(triple.statement) | {
        "predicate": triple.predicate,
        "quantity": triple.quantity,
        "frame": triple.frame,
        "roles": triple.roles,
        "spans": offsets.to_original_spans(triple.spans),
        "predicate_span": [*offsets.to_original_span(*triple.predicate_span)],
        "claim": triple.claim and _serialize_claim(triple.claim, analysis),
    }


def _select_output_mentions(analysis: Analysis) -> list[tuple[MentionSpan, NodeReference]]:
    """Return the name mentions and the linked phrases that overlap no name, sorted by offset."""
    name_mentions = [mention for mention in analysis.mentions if mention.form == "name"]
    return sorted(
        (
            (mention, node_reference)
            for mention, node_reference in zip(
                analysis.mentions, analysis.node_references, strict=True
            )
            if mention.form == "name"
            or (node_reference.entity and not any(map(mention.overlaps, name_mentions)))
        ),
        key=lambda pair: (pair[0].start, pair[0].end),
    )


def _serialize_span(span: Span, offsets: OffsetMap) -> OutputRecord:
    return dict(zip(("start", "end"), offsets.to_original_span(*span), strict=True))


def _serialize_mention_span(mention: MentionSpan, offsets: OffsetMap) -> OutputRecord:
    return _serialize_span((mention.start, mention.end), offsets)


def _serialize_frame_instance(instance: FrameInstance, offsets: OffsetMap) -> OutputRecord:
    return {
        "frame": instance.frame,
        "unit": instance.lexical_unit,
        **_serialize_span(instance.span, offsets),
        **_serialize_stance(instance.stance),
        "elements": [
            {"role": element.role} | _serialize_span(element.span, offsets)
            for element in instance.elements
        ],
    }


def serialize_analysis(post: PostRecord, offsets: OffsetMap, analysis: Analysis) -> OutputRecord:
    """Return the JSON-serializable record of `post`, with spans mapped through `offsets`."""
    return {
        "id": post.id or to_public_id(post.key),
        "text": post.text,
        "english": analysis.is_english,
        "error": analysis.error,
        "mentions": [
            _serialize_mention_span(mention, offsets)
            | {"type": node_reference.type, "entity": node_reference.entity}
            for mention, node_reference in _select_output_mentions(analysis)
        ],
        "clauses": [_serialize_statement(clause) for clause in analysis.clauses],
        "triples": [_serialize_triple(triple, analysis, offsets) for triple in analysis.triples],
        "frames": [
            _serialize_frame_instance(instance, offsets) for instance in analysis.frame_instances
        ],
        # Without a store, a pair's bag contains only this sentence.
        "relations": [
            {
                "head": _serialize_mention_span(analysis.mentions[pair.head], offsets),
                "tail": _serialize_mention_span(analysis.mentions[pair.tail], offsets),
                "property": pair.relation.property,
                "wikidata": pair.relation.wikidata,
                "confidence": pair.relation.probability,
                **_serialize_stance(pair.stance),
            }
            for pair in analysis.pairs
            if pair.relation
            and pair.relation.meets_threshold
            and analysis.node_references[pair.head].key != analysis.node_references[pair.tail].key
        ],
    }
