"""Selection and scoring of a post's entity pairs with the neural relation extractor."""

from collections.abc import Iterator, Sequence
from itertools import permutations, takewhile
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, InvalidProtobuf

from nre.extractor import RelationClassifier
from nre.onnx_model import OnnxModel
from nre.schema import DEMONYM
from nre.scoring import predict_top_relations
from nre.sentences import Entity, Sentence
from openie.extraction import Extraction
from openie.lexicon import get_word_list
from openie.phrases import is_time_expression
from openie.tree import Token
from pipeline.analysis.relation_inputs import convert_tokens, extract_entities, get_demonym_country
from pipeline.linking.mention_detection import PostMentions
from pipeline.parsers.document import ParsedDocument
from pipeline.schema.analysis import PredictedRelation, ResolvedStance, ScoredPair
from pipeline.schema.mentions import MentionSpan, NodeReference
from pipeline.utils import model_files
from pipeline.utils.errors import ClaimgraphError

BUNDLED_MODELS = {
    "cnn": model_files.MODEL_DIRECTORY / "relations.onnx",
    "rnn": model_files.MODEL_DIRECTORY / "relations_rnn.onnx",
}
MODEL_FILE = "model.onnx"  # in the output directory of `nre train`

_MAX_ENTITIES = 12  # per sentence; more indicates a list, and the pair count is quadratic
_QUALIFIERS = get_word_list("unreal_modifiers") | {"former", "ex"}
_ROLE_NOUNS, _SOURCE_NOUNS = get_word_list("roles"), get_word_list("sources")
_DEFAULT_STANCE = ResolvedStance(False, "fact", None)  # for a pair with no predicted relation
_COUNTRY_PROPERTIES = ("P17", "P27", "P495")  # country, citizenship, country of origin
_RELIABLE_ENTITY_TYPES = ("person", "place", "organisation")


def load_extractor(model_name: str, encoder_fingerprint: str) -> RelationClassifier:
    """Load the relation extractor `model_name`: "cnn", "rnn", or a path written by `nre train`.

    Raise ClaimgraphError if it is invalid or was not trained for `encoder_fingerprint`.
    """
    if model_name in BUNDLED_MODELS:
        return RelationClassifier(
            model_files.load_head_model(BUNDLED_MODELS[model_name], encoder_fingerprint)
        )
    path = Path(model_name, MODEL_FILE) if Path(model_name).is_dir() else Path(model_name)
    if not path.is_file():
        raise ClaimgraphError(
            f"there is no relation extractor {path}: give cnn, rnn or what `nre train` wrote"
        )
    try:
        model = RelationClassifier(OnnxModel(path))
    except (Fail, InvalidArgument, InvalidProtobuf, KeyError, msgspec.ValidationError) as error:
        raise ClaimgraphError(f"{path} is not a model that `nre train` wrote") from error
    if model.metadata.encoder != encoder_fingerprint:
        raise ClaimgraphError(
            f"{path} was trained on another version of the text model; run `nre train` again,"
            " or change a store to the bundled extractor with `claimgraph reprocess --nre cnn`"
        )
    return model


def load_optional_extractor(model_name: str, encoder_fingerprint: str) -> RelationClassifier | None:
    """Load the extractor for the `--nre` value `model_name`, or return None if it is "off"."""
    return None if model_name == "off" else load_extractor(model_name, encoder_fingerprint)


def load_relation_metadata(model_name: str, encoder_fingerprint: str) -> dict[str, Any]:
    """Return the model metadata that is stored for bag pooling.

    It differs between distinct models.
    """
    model = load_optional_extractor(model_name, encoder_fingerprint)
    return dict(msgspec.json.decode(msgspec.json.encode(model.metadata))) if model else {}


def _build_predicted_relation(
    model: RelationClassifier, index: int, probability: float
) -> PredictedRelation:
    relation = model.metadata.relations[index]
    meets_threshold = probability >= relation.threshold
    return PredictedRelation(
        relation.property, relation.wikidata, round(probability, 3), meets_threshold
    )


def _has_qualifier(token: Token) -> bool:
    """Return whether `token` or an adjacent node has a modifier in _QUALIFIERS.

    `former Kelvo boss Ida Brandt` does not assert that she is its boss.
    """
    related_tokens = [
        token,
        *token.children,
        *([token.head] if token.head and token.head.pos != "VERB" else []),
    ]
    return any(
        child.lower_text in _QUALIFIERS for noun in related_tokens for child in noun.children
    )


def _modifies_other_noun(country: Entity, head: Token, tokens: list[Token]) -> bool:
    """Return whether `country` is a modifier of a noun that does not describe the entity at `head`.

    In "shots in Ottawa, U.S. officials say", `U.S.` is the country of the officials only.
    """
    phrase = [*takewhile(_can_continue_noun_phrase, tokens[country.end :])]
    nouns = [word for word in phrase if word.pos != "ADJ"]
    if not nouns:
        return False
    if head in phrase:
        # "the Russian meteor Obama's plot" has two phrases, "Russian leader Putin's plot" one.
        is_possessor = head.dep == "nmod:poss" and head.entity and head.entity.type == "person"
        descriptions = [word for word in nouns if word.i < head.i and not word.entity]
        return bool(is_possessor and descriptions and descriptions[-1].lemma not in _ROLE_NOUNS)
    is_place = head.entity is not None and head.entity.type == "place"
    if is_place and nouns[-1].lemma in _SOURCE_NOUNS and nouns[-1].tag in ("NNS", "NNPS"):
        return True
    return not any(_describes_entity(noun, head) for noun in nouns)


def _can_continue_noun_phrase(word: Token) -> bool:
    is_tag = word.text[0] in "#@$"
    return word.pos in ("NOUN", "PROPN", "ADJ") and not is_tag and not is_time_expression(word)


def _describes_entity(noun: Token, head: Token) -> bool:
    """Return whether `noun` is an apposition, title or predicate of the entity at `head`."""
    while noun.head and noun.dep in ("conj", "compound") and noun.head is not head:
        noun = noun.head
    while head.head and head.dep in ("conj", "flat") and head.head is not noun:
        head = head.head
    if head.head is noun:  # "the Canadian city of Ottawa", but not "Canadian troops in Kabul"
        return head.get_marker_text() in ("", "of", "such as", "including", "like", "as")
    if noun.head is head:
        return not noun.get_markers()
    # "Holm became a Danish citizen", "Holm was born in Lima and is a Peruvian actor"
    is_predicative = noun.dep == "xcomp" or noun.find_child("cop") or noun.get_marker_text() == "as"
    return bool(is_predicative) or noun.dep == "appos"


def _spans_coordinated_verbs(sentence: Sentence, head: Entity, tail: Entity) -> bool:
    """Return whether `head` and `tail` depend on two coordinated verbs, and neither is the subject.

    "Kelvo is based in Oslo and owns Brandt Foods" does not relate `Oslo` to `Brandt Foods`.
    """
    paths = sentence.find_dependency_path(head, tail)
    if min(map(len, paths)) < 2:
        return False
    branches = [sentence.words[path[-2]] for path in paths]
    has_subject = any(word.dep.startswith("nsubj") for word in branches)
    return not has_subject and any(word.dep == "conj" and word.pos == "VERB" for word in branches)


def _compute_pair_stance(head: Token, tail: Token, extraction: Extraction) -> ResolvedStance:
    path_stance = extraction.get_stance_between(head, tail)
    if _has_qualifier(head) or _has_qualifier(tail):
        path_stance = path_stance.apply_modality("possible")
    return ResolvedStance(
        path_stance.negated, path_stance.modality, extraction.get_speaker_name(path_stance)
    )


def _map_entities_to_mentions(sentence: Sentence, mentions: PostMentions) -> dict[Entity, int]:
    """Return the mention index of each entity in `sentence`, except demonyms.

    A mention that spans several entities is assigned to the one closest to the root of the tree.
    """
    mention_indices = {}
    for name_span, index in mentions.entity_indices.items():
        overlapping = [
            candidate
            for candidate in sentence.entities
            if candidate.start <= name_span.last_index and name_span.first_index < candidate.end
        ]
        if overlapping:
            mention_indices[
                min(overlapping, key=lambda entity: len(sentence.get_root_path(entity)))
            ] = index
    return {entity: index for entity, index in mention_indices.items() if entity.type != DEMONYM}


def _get_or_add_country_mention(tokens: list[Token], mentions: PostMentions) -> int:
    surface_form = " ".join(token.text for token in tokens)
    span = tokens[0].start, tokens[-1].end
    for index, mention in enumerate(mentions.spans):
        if (mention.start, mention.end, mention.type) == (*span, "place"):
            return index
    return mentions.add_mention(
        MentionSpan(
            *span, surface_form, get_demonym_country(tokens) or surface_form, "place", "proper"
        )
    )


def list_candidate_pairs(sentence: Sentence) -> list[tuple[Entity, Entity]]:
    """Return the ordered pairs of entities in `sentence` that are in the same dependency tree."""
    entities_by_root: dict[int, list[Entity]] = {}
    for entity in sentence.entities:
        path_to_root = sentence.get_root_path(entity)
        if sentence.words[path_to_root[0]].dep not in ("vocative", "discourse"):
            entities_by_root.setdefault(path_to_root[-1], []).append(entity)
    return [
        pair
        for entities in entities_by_root.values()
        if len(entities) <= _MAX_ENTITIES
        for pair in permutations(entities, 2)
    ]


class _PostPairs:
    """The entity pairs of one post that `model` could relate."""

    def __init__(
        self, model: RelationClassifier, document: ParsedDocument, mentions: PostMentions
    ) -> None:
        self._tokens, self._mentions = document.tokens, mentions
        self._pairs: list[tuple[Entity, Entity]] = []
        if len(entities := extract_entities(self._tokens)) > 1:
            self._sentence = Sentence(convert_tokens(self._tokens), entities, document.vectors)
            self._mention_indices = _map_entities_to_mentions(self._sentence, mentions)
            self._pairs = [
                (head, tail)
                for head, tail in list_candidate_pairs(self._sentence)
                if model.has_relation_for_types(head.type, tail.type)
                and self._can_be_node(head)
                and self._can_be_node(tail)
                and not _spans_coordinated_verbs(self._sentence, head, tail)
            ]
        window_size = model.metadata.settings.window
        self.windows = [self._sentence.build_window(*pair, window_size) for pair in self._pairs]

    def _can_be_node(self, entity: Entity) -> bool:
        return entity in self._mention_indices or entity.type == DEMONYM

    def _get_or_add_mention(self, entity: Entity) -> int:
        if entity in self._mention_indices:
            return self._mention_indices[entity]
        return _get_or_add_country_mention(self._tokens[entity.start : entity.end], self._mentions)

    def iter_scored_pairs(
        self, predictions: Iterator[tuple[bytes, PredictedRelation | None]], extraction: Extraction
    ) -> Iterator[ScoredPair]:
        """Consume one (serialised logits, relation) from `predictions` for each window."""
        for pair, (logits, relation) in zip(self._pairs, predictions, strict=False):
            stance = _DEFAULT_STANCE
            if relation:
                head, tail = (self._tokens[self._sentence.get_root_path(end)[0]] for end in pair)
                is_country = relation.wikidata in _COUNTRY_PROPERTIES
                # Skip the whole pair, since its logits would otherwise be pooled into an edge.
                if is_country and _modifies_other_noun(pair[1], head, self._tokens):
                    continue
                stance = _compute_pair_stance(head, tail, extraction)
            elif DEMONYM in (pair[0].type, pair[1].type):
                continue
            head_index, tail_index = map(self._get_or_add_mention, pair)
            yield ScoredPair(head_index, tail_index, logits, stance, relation)


def score_entity_pairs(
    model: RelationClassifier,
    documents: Sequence[ParsedDocument],
    mentions: Sequence[PostMentions],
    extractions: Sequence[Extraction],
) -> list[list[ScoredPair]]:
    """Score the candidate entity pairs of each of `documents` with `model`.

    A demonym that is an argument of a predicted relation is added to its post's `mentions`.
    """
    posts = [_PostPairs(model, *post) for post in zip(documents, mentions, strict=True)]
    if not any(post.windows for post in posts):
        return [[] for _ in posts]
    logits = model.score_groups([post.windows for post in posts])
    relations = predict_top_relations(logits, model.metadata.relations)
    predictions = (
        (row.tobytes(), _build_predicted_relation(model, *relation) if relation else None)
        for row, relation in zip(logits.astype(np.float16), relations, strict=True)
    )
    return [
        [*post.iter_scored_pairs(predictions, extraction)]
        for post, extraction in zip(posts, extractions, strict=True)
    ]


def filter_by_entity_type(
    model: RelationClassifier, pairs: list[ScoredPair], node_references: list[NodeReference]
) -> list[ScoredPair]:
    """Return `pairs` with `relation` cleared where a linked entity's type contradicts it.

    If the tagger labels a magazine as a person, for example, its DBpedia type excludes
    `nationality`.
    """

    def has_valid_types(pair: ScoredPair) -> bool:
        property_name = pair.relation and pair.relation.property
        relation = next(
            candidate
            for candidate in model.metadata.relations
            if candidate.property == property_name
        )
        arguments = (
            (node_references[pair.head], relation.head_types),
            (node_references[pair.tail], relation.tail_types),
        )
        return not any(
            reference.entity
            and reference.type in _RELIABLE_ENTITY_TYPES
            and reference.type not in allowed_types
            for reference, allowed_types in arguments
        )

    return [p if not p.relation or has_valid_types(p) else replace(p, relation=None) for p in pairs]
