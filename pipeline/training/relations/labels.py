"""Mapping of corpus relation labels onto the entities that the text model predicts."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from nre.schema import COUNTRY_BY_DEMONYM, DEMONYM, NO_RELATION, RELATIONS
from nre.sentences import Entity
from pipeline.analysis.relation_extraction import list_candidate_pairs
from pipeline.text.normalization import normalize_name
from pipeline.training import corpora
from pipeline.training.relations.augmentation import LabeledText
from pipeline.training.relations.cache import EncodedText

ArgumentPair = tuple[Entity, Entity]
RelatedNamePairs = set[frozenset[str]]

_CLASS_BY_PROPERTY = {relation.property: index for index, relation in enumerate(RELATIONS)}
_COUNTRY_CLASS, _AREA_CLASS = (
    _CLASS_BY_PROPERTY["dbo:country"],
    _CLASS_BY_PROPERTY["dbo:locatedInArea"],
)
_GENERIC_CLASSES = {
    _AREA_CLASS,
    *(_CLASS_BY_PROPERTY[f"dbo:{name}"] for name in ("location", "residence", "affiliation")),
}
_COUNTRY_NAMES = {*map(normalize_name, COUNTRY_BY_DEMONYM.values()), "us", "usa", "uk", "ussr"}
_MAX_PHRASE_GAP = 3


def load_related_name_pairs(data_directory: Path) -> RelatedNamePairs:
    """Return the unordered pairs of name keys that any DBpedia property connects."""
    get_key = cache(lambda entity: normalize_name(entity.split("_(")[0].split(",_")[0]))
    paths = (data_directory / "dbpedia").glob("triples.*.tsv.gz")
    rows = (row.split("\t") for path in paths for row in corpora.read_gzip_lines(path))
    return {
        frozenset((get_key(subject), get_key(object_entity))) for subject, _, object_entity in rows
    }


def get_entity_key(text: EncodedText, entity: Entity) -> str:
    surface_form = text.get_surface_form(entity)
    return normalize_name(COUNTRY_BY_DEMONYM.get(surface_form, surface_form))


@cache
def _can_relate(head_type: str, tail_type: str) -> bool:
    return any(relation.accepts_types(head_type, tail_type) for relation in RELATIONS)


def find_candidate_pairs(text: EncodedText) -> list[ArgumentPair]:
    """Return the entity pairs in `text` that would be scored at inference time."""
    return [
        (head, tail)
        for head, tail in list_candidate_pairs(text.sentence)
        if _can_relate(head.type, tail.type)
    ]


def _add_transitive_locations(labels_by_pair: dict[ArgumentPair, set[int]]) -> None:
    """Add transitive area and country labels to `labels_by_pair`, since DocRED often omits them."""
    for _ in range(2):
        containments = [
            (pair, labels & {_AREA_CLASS, _COUNTRY_CLASS})
            for pair, labels in labels_by_pair.items()
        ]
        for (inner, middle), inner_labels in containments:
            for (outer_subject, outer), outer_labels in containments:
                if (
                    _AREA_CLASS in inner_labels
                    and middle == outer_subject
                    and inner != outer
                    and outer_labels
                ):
                    labels_by_pair[inner, outer] |= outer_labels


def assign_pair_labels(
    labeled_text: LabeledText,
    text: EncodedText,
    related_pairs: RelatedNamePairs,
    is_exhaustive: bool,
) -> Iterator[tuple[ArgumentPair, int]]:
    """Yield (entity pair, class) for `text`.

    `is_exhaustive` is whether the corpus's unlabelled pairs are negatives.
    """
    entity_by_span = {}
    for span in labeled_text.spans:
        words = text.align_span(span)
        entity_by_span[span] = text.find_overlapping_entity(words) or words
    labels_by_pair: dict[ArgumentPair, set[int]] = defaultdict(set)
    ambiguous_pairs, negative_pairs = set(), set()
    for head_span, tail_span, source_label in labeled_text.pairs:
        head, tail = entity_by_span[head_span], entity_by_span[tail_span]
        if head.start < tail.end and tail.start < head.end:
            continue
        if source_label in corpora.AMBIGUOUS_LABELS:
            ambiguous_pairs |= {(head, tail), (tail, head)}
        if source_label in corpora.NEGATIVE_LABELS:
            negative_pairs.add((head, tail))
        for label, swapped in corpora.map_relation_label(
            corpora.correct_formation_label(source_label, labeled_text.text)
        ):
            labels_by_pair[(tail, head) if swapped else (head, tail)].add(label)
    _add_transitive_locations(labels_by_pair)
    for (head, tail), labels in labels_by_pair.items():
        if _AREA_CLASS in labels and (
            tail.type == DEMONYM or get_entity_key(text, tail) in _COUNTRY_NAMES
        ):
            labels = labels - {_AREA_CLASS} | {_COUNTRY_CLASS}
        # Two labels would halve each other's probability, so drop the more generic one.
        yield from (((head, tail), label) for label in sorted(labels - _GENERIC_CLASSES or labels))
    for head, tail in find_candidate_pairs(text):
        if (head, tail) in labels_by_pair:
            continue
        is_annotated = is_exhaustive and not {head, tail}.isdisjoint(entity_by_span.values())
        # The corpora omit many true relations, especially in "Dallas, Texas" and "Polish poet Ana
        # Kot".
        may_be_related = (
            (head, tail) in ambiguous_pairs
            or frozenset((get_entity_key(text, head), get_entity_key(text, tail))) in related_pairs
            or _is_location_modifier(text, head, tail)
        )
        is_excluded = (tail, head) in labels_by_pair or (head, tail) in negative_pairs
        if is_excluded or (is_annotated and not may_be_related):
            yield (head, tail), NO_RELATION


def _is_location_modifier(text: EncodedText, head: Entity, tail: Entity) -> bool:
    head_path, tail_path = text.sentence.find_dependency_path(head, tail)
    deps = {text.sentence.words[index].dep for index in (*head_path[:-1], *tail_path[:-1])}
    if tail.type == DEMONYM:
        return len(head_path) + len(tail_path) <= 4 and deps <= {
            "amod",
            "compound",
            "nmod:desc",
            "nsubj",
            "appos",
        }
    return _is_place_apposition(text, head, tail) and "conj" not in deps


def _is_place_apposition(text: EncodedText, head: Entity, tail: Entity) -> bool:
    """Return whether `head` and `tail` are places joined as in `Dallas, Texas`, and not the start
    of a list.
    """
    following_lemmas = [word.lemma for word in text.sentence.words[head.end : tail.end + 1]]
    is_adjacent = (
        tail.start == head.end + 1
        and following_lemmas[0] == ","
        and following_lemmas[-1] not in ("and", "&", "or")
    )
    return head.type == tail.type == "place" and is_adjacent


def find_negative_pairs(text: EncodedText) -> Iterator[ArgumentPair]:
    """Yield the candidate pairs in `text` that are not in one noun phrase.

    Unlike in Wikipedia, such pairs in posts are rarely related.
    """
    words = text.sentence.words
    for head, tail in find_candidate_pairs(text):
        head_path, tail_path = text.sentence.find_dependency_path(head, tail)
        is_near = max(head.start - tail.end, tail.start - head.end) <= _MAX_PHRASE_GAP
        has_verb = any(words[index].pos == "VERB" for index in (*head_path, *tail_path))
        is_list = all(text.get_surface_form(entity)[0] in "#@$" for entity in (head, tail)) or any(
            words[index].dep in ("conj", "list", "parataxis", "vocative", "discourse")
            for index in (*head_path[:-1], *tail_path[:-1])
        )
        if (has_verb or is_list or not is_near) and not _is_place_apposition(text, head, tail):
            yield head, tail
