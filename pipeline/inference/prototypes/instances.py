"""Loading of asserted frame instances, with elements resolved to entities or WordNet senses."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched

from pyoxigraph import NamedNode, Triple

from pipeline.inference.prototypes.patterns import FramePattern, RoleFiller
from pipeline.inference.rdf import expand_curie
from pipeline.models import Post, Text
from pipeline.pretrained.sense_embeddings import SenseEmbeddings
from pipeline.schema.analysis import FrameElement, FrameInstance, Span
from pipeline.schema.mentions import MentionSpan, NodeReference
from pipeline.schema.stored_analysis import StoredAnalysis, decode_analysis
from pipeline.store.correction_rules import Rules, is_hidden, load_rules, pair_mentions
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.hashing import compute_id, to_public_id

# A name that is not in DBpedia is represented by the WordNet sense of its entity type.
_SENSES_BY_ENTITY_TYPE = {
    "person": "person.1",
    "organisation": "organization.1",
    "place": "location.1",
}


@dataclass(frozen=True, slots=True)
class PatternOccurrence:
    text_id: int
    instance: FrameInstance
    pattern: FramePattern


def iter_asserted_instances() -> Iterator[tuple[int, str, StoredAnalysis, list[FrameInstance]]]:
    """Yield (id, cleaned text, analysis, asserted instances) for each text that asserts any."""
    texts = Text.objects.order_by("id").values_list("id", "cleaned", "serialized_analysis")
    for text_id, text, serialized_analysis in texts.iterator():
        analysis = decode_analysis(serialized_analysis)
        if instances := [
            instance
            for instance in analysis.frame_instances
            if instance.stance.reading == "asserted"
        ]:
            yield text_id, text, analysis, instances


def list_head_nouns(element: FrameElement, text: str) -> list[str]:
    """Return the WordNet lookup forms of `element`'s head: `police officer`, then `officer`."""
    preceding_words = text[element.span[0] : element.head[0]].lower().split()[-1:]
    return (
        [*(f"{word} {element.noun}" for word in preceding_words), element.noun]
        if element.noun
        else []
    )


def _find_mention_index(
    element: FrameElement, mentions: Sequence[MentionSpan], references: Sequence[NodeReference]
) -> int | None:
    """Return the index of the narrowest mention around `element.head`, preferring linked ones."""
    start, end = element.head
    return min(
        (i for i, mention in enumerate(mentions) if mention.start <= start and end <= mention.end),
        key=lambda i: (not references[i].entity, mentions[i].end - mentions[i].start),
        default=None,
    )


def _resolve_filler(
    candidate_nouns: list[str],
    reference: NodeReference | None,
    text: str,
    embeddings: SenseEmbeddings,
) -> RoleFiller | None:
    if reference and reference.entity:
        return RoleFiller(reference.label, entity=reference.entity)
    for noun in candidate_nouns:
        if senses := embeddings.get_noun_senses(noun):
            context = embeddings.extract_content_words(text) if len(senses) > 1 else []
            return RoleFiller(noun, synset=embeddings.disambiguate_noun(noun, context) or "")
    if reference and reference.type in _SENSES_BY_ENTITY_TYPE:
        return RoleFiller(
            reference.type,
            synset=embeddings.wordnet.resolve_sense_name(_SENSES_BY_ENTITY_TYPE[reference.type]),
        )
    return None


def _get_label_nouns(reference: NodeReference) -> list[str]:
    """Return the WordNet lookup forms of the label of `reference`, as `list_head_nouns` does."""
    words = [] if reference.type in _SENSES_BY_ENTITY_TYPE else reference.label.lower().split()
    return [" ".join(words[-2:]), *words[-1:]] if words else []


def _has_overlap(span: Span, spans: Iterable[Span]) -> bool:
    return any(span[0] < end and start < span[1] for start, end in spans)


def _get_visible_elements(
    instance: FrameInstance, analysis: StoredAnalysis, rules: Rules
) -> list[FrameElement]:
    """Return the elements of `instance` without those that only hidden claims state."""
    if not rules.hidden_claims:
        return instance.elements
    mentions = pair_mentions(analysis.mentions, analysis.node_references)
    hidden_spans: list[Span] = []
    visible_spans: list[Span] = []
    for statement in analysis.statements:
        if _has_overlap(instance.span, statement.spans.get("relation", ())):
            claim = statement.subject, statement.predicate, statement.object
            spans = hidden_spans if rules.is_claim_hidden(mentions, *claim) else visible_spans
            spans += statement.spans["subject"] + statement.spans["object"]
    if hidden_spans and not visible_spans:
        return []
    return [
        element
        for element in instance.elements
        if _has_overlap(element.head, visible_spans) or not _has_overlap(element.head, hidden_spans)
    ]


def iter_occurrences(embeddings: SenseEmbeddings) -> Iterator[PatternOccurrence]:
    """Yield each asserted frame instance that has a resolved element.

    Correction rules are applied, and hidden nodes fill no role.
    """
    rules, interned_fillers = load_rules(), dict[RoleFiller, RoleFiller]()
    for text_id, text, analysis, instances in iter_asserted_instances():
        references = rules.resolve_referents(analysis)
        for instance in instances:
            elements = set()
            for element in _get_visible_elements(instance, analysis, rules):
                reference, candidate_nouns = None, list_head_nouns(element, text)
                index = _find_mention_index(element, analysis.mentions, references)
                if index is not None:
                    reference = references[index]
                    if is_hidden(reference):
                        continue
                    uncorrected_keys = (
                        analysis.node_references[index].key,
                        analysis.mentions[index].name_key,
                    )
                    if reference.key not in uncorrected_keys:  # merged into another node
                        candidate_nouns = _get_label_nouns(reference)
                if filler := _resolve_filler(candidate_nouns, reference, text, embeddings):
                    elements.add((element.role, interned_fillers.setdefault(filler, filler)))
            if elements:
                yield PatternOccurrence(
                    text_id, instance, FramePattern(instance.frame, tuple(sorted(elements)))
                )


def build_instance_triples(occurrences: Iterable[PatternOccurrence]) -> Iterator[Triple]:
    """Yield RDF for `occurrences`: the frame types, elements and source posts of each instance."""
    for batch in batched(occurrences, QUERY_BATCH_SIZE, strict=False):
        post_ids_by_text: dict[int, list[int]] = {occurrence.text_id: [] for occurrence in batch}
        posts = Post.objects.filter(text__in=post_ids_by_text).order_by("id")
        for text_id, post_id in posts.values_list("text", "id"):
            post_ids_by_text[text_id].append(post_id)
        for occurrence in batch:
            frame = occurrence.pattern.frame
            instance_id = to_public_id(compute_id(occurrence.text_id, *occurrence.instance.span))
            node = expand_curie(f"fb:fi-{frame}_{instance_id}")
            for frame_class in (frame, f"{frame}-{occurrence.instance.lexical_unit}"):
                yield Triple(
                    node, expand_curie("rdf:type"), expand_curie(f"fb:frame-{frame_class}")
                )
            for role, filler in occurrence.pattern.elements:
                yield Triple(node, expand_curie(f"fb:fe-{role}"), NamedNode(filler.uri))
            for post_id in post_ids_by_text[occurrence.text_id]:
                yield Triple(
                    node,
                    expand_curie("prov:wasDerivedFrom"),
                    expand_curie(f"post:{to_public_id(post_id)}"),
                )
