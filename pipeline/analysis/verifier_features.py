"""The verifier's input for one triple: named features of its tree and nodes, and word vectors."""

import math
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from openie.phrases import Phrase
from openie.tree import Token, sort_by_index
from openie.triples import Triple
from pipeline.parsers.document import ParsedDocument
from pipeline.schema.analysis import Analysis, ExtractedTriple
from pipeline.schema.mentions import MentionSpan, NodeReference

Features = dict[str, float]
ThresholdType = Literal["default", "lenient", "none"]
_COMPLEMENT_DEPS = ("obl", "nmod", "advmod", "advcl", "xcomp", "acl")


class VerifierInput(Struct, frozen=True):
    features: Features
    # The concatenated vectors of the subject's head, the verb and the object's head.
    vectors: NDArray[np.float32]
    threshold_type: ThresholdType = "default"


def _get_surprisal(probability: float) -> float:
    return -math.log(probability if probability > 0.02 else 0.02)


def _get_word_shape(text: str) -> str:
    if not text[0].isalpha():
        return text[0] if text[0] in "#@$" else "other"
    return "upper" if text.isupper() else "title" if text[0].isupper() else "lower"


def _add_phrase_features(
    features: Features, slot: str, phrase: Phrase, included_tokens: set[Token]
) -> None:
    head = phrase.head
    features[f"{slot} length"] = math.log1p(len(phrase.tokens))
    features[f"{slot} head surprisal"] = _get_surprisal(head.confidence)
    features[f"{slot} max surprisal"] = _get_surprisal(
        min([word.confidence for word in phrase.tokens], default=1.0)
    )
    features[f"{slot} tag {head.tag}"] = features[f"{slot} dep {head.dep}"] = 1.0
    features[f"{slot} shape {_get_word_shape(head.text)}"] = 1.0
    for child in head.children:
        if child in included_tokens:
            features[f"{slot} keeps {child.dep}"] = 1.0
        else:
            features[f"{slot} omits {child.dep}"] = 1.0
            if child.i > head.i and child.dep in _COMPLEMENT_DEPS:
                features[f"omits word {child.get_marker_text() or child.lemma}"] = 1.0


def _add_node_features(
    features: Features, slot: str, mention: MentionSpan, node: NodeReference
) -> None:
    features[f"{slot} form {mention.form}"] = features[f"{slot} type {node.type}"] = 1.0
    features[f"{slot} label length"] = math.log1p(mention.label.count(" "))
    if node.entity:
        is_renamed = node.label.lower() != mention.label.lower()
        features[f"link {'renames' if is_renamed else 'matches'} {mention.form}"] = 1.0
        features[f"link {'renames' if is_renamed else 'matches'} {node.type}"] = 1.0


def _has_punctuation_gap(tokens: list[Token], words: list[Token]) -> bool:
    """Return whether an omitted punctuation mark lies between `words`, sorted by index."""
    for index in range(words[0].i, words[-1].i):
        if tokens[index].pos == "PUNCT" and tokens[index] not in words:
            return True
    return False


def _select_threshold_type(triple: Triple) -> ThresholdType:
    """Protect denials, without which a contested claim would look settled, and plain clauses.

    The parser doubts "Fires close schools" as much as a real misparse, so no score separates them.
    """
    subject = triple.subject.head
    if subject.head is triple.verb and subject.dep == "nsubj" and " " not in triple.predicate:
        if triple.object is None:
            return "lenient"
        if triple.object.head.dep == "obj":
            return "none"
    return "lenient" if triple.stance.negated else "default"


def build_verifier_input(
    document: ParsedDocument, triple: Triple, extracted: ExtractedTriple, analysis: Analysis
) -> VerifierInput:
    """Return the input for `triple`, whose form in the unverified `analysis` is `extracted`."""
    claim = extracted.claim
    tokens, verb, subject = document.tokens, triple.verb, triple.subject.head
    phrases = {"subject": triple.subject, "verb": triple.relation}
    if triple.object:
        phrases["object"] = triple.object
    included_tokens = {
        word for phrase in phrases.values() for word in (phrase.head, *phrase.tokens)
    }
    words = sort_by_index([*included_tokens])
    predicate_words = (claim or triple).predicate.split()
    context = [word.confidence for word in tokens[max(words[0].i - 2, 0) : words[-1].i + 3]]
    initials = "".join([word.text[0] for word in words])
    features = {
        f"construction {triple.construction}": 1.0,
        f"object role {triple.object_role}": 1.0,
        f"modality {triple.stance.modality}": 1.0,
        f"predicate start {predicate_words[0]}": 1.0,
        f"predicate end {predicate_words[-1]}": 1.0,
        f"predicate words {min(len(predicate_words), 5)}": 1.0,
        "negated": float(triple.stance.negated),
        "has speaker": float(triple.stance.speaker is not None),
        "has quantity": float(triple.quantity is not None),
        "has object node": float(claim is not None and claim.object is not None),
        "has frame": float(extracted.frame is not None),
        "frame roles": float(len(extracted.roles)),
        "subject depends on verb": float(subject.head is verb),
        "subject follows verb": float(subject.i > verb.i),
        "subject distance": math.log1p(abs(subject.i - verb.i)),
        "verb depth": math.log1p(len([*verb.iter_ancestors()])),
        "total surprisal": _get_surprisal(math.prod([word.confidence for word in words]) ** 0.5),
        "context surprisal": _get_surprisal(math.prod(context) ** (1 / len(context))),
        "gap length": math.log1p(words[-1].i - words[0].i + 1 - len(words)),
        "gap punctuation": float(_has_punctuation_gap(tokens, words)),
        "inner punctuation": float("PUNCT" in [word.pos for word in words]),
        "inner tag": float("#" in initials or "@" in initials or "$" in initials),
        "capitalized fraction": sum(map(str.isupper, initials)) / len(words),
        "start offset": math.log1p(words[0].i),
        "end offset": math.log1p(len(tokens) - words[-1].i - 1),
    }
    if verb.head:
        features["governor surprisal"] = _get_surprisal(verb.head.confidence)
    if words[0].i:
        features[f"previous {tokens[words[0].i - 1].pos}"] = 1.0
    if words[-1].i + 1 < len(tokens):
        following = tokens[words[-1].i + 1]
        features[f"next {following.pos}"] = 1.0
        features["next surprisal"] = _get_surprisal(following.confidence)
    for slot, phrase in phrases.items():
        _add_phrase_features(features, slot, phrase, included_tokens)
    if triple.object:
        features["object distance"] = math.log1p(abs(triple.object.head.i - verb.i))
    if claim:
        for slot, index in (("subject", claim.subject), ("object", claim.object)):
            if index is not None:
                _add_node_features(
                    features, slot, analysis.mentions[index], analysis.node_references[index]
                )
    heads = [subject.i, verb.i, triple.object.head.i if triple.object else verb.i]
    vectors = document.vectors.take(heads, 0).ravel()
    return VerifierInput(features, vectors, _select_threshold_type(triple))
