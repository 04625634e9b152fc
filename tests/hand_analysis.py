"""A rule-based replacement for the analyzer, for tests that must not depend on trained models.

Use it in a whole module with `pytestmark = pytest.mark.usefixtures("hand_analyzer")`. It applies
only in the test's own process. A test that also requests `bundled_analyzer` uses the real models.

A sentence has one of these forms. Other sentences yield nothing.

    [Adverb,] [SPEAKER says] SUBJECT [did not | may] VERB [OBJECT] [ADJUNCT].
    Did SUBJECT VERB [OBJECT]?

An argument is a capitalised name, `I`, a plural in _NOUN_LEMMAS, or a determiner and one noun. An
object may also be a bare noun. The confidence is 0.9, or 0.6 after an adverb. Unless `--nre` is
off, two names that match _PAIR_PATTERNS also yield a scored pair.
"""

import re
from functools import cache

import numpy as np

from pipeline.analysis.relation_extraction import load_relation_metadata
from pipeline.schema.analysis import (
    Analysis,
    CanonicalTriple,
    ExtractedTriple,
    FrameElement,
    FrameInstance,
    PredictedRelation,
    ResolvedStance,
    ScoredPair,
    Statement,
)
from pipeline.schema.mentions import MentionSpan, create_linked_reference, create_unlinked_reference
from pipeline.utils.model_files import read_encoder_fingerprint

_NAME = r"\b(?!(?:The|That|This|It|A|Did)\b)[A-Z]\w*(?: [A-Z]\w*)*\b"
_DETERMINER = r"(?:[Tt]he|[Aa]n?|its)(?: old| new)? "
_SENTENCE = re.compile(
    rf"(?:^|(?<=[.!?] ))(?P<adverb>[A-Z][a-z]+, )?(?:(?P<speaker>{_NAME}) (?:says?|said) )?"
    rf"(?P<question>Did )?(?:{_DETERMINER})?(?P<subject>(?<= )[a-z]+|{_NAME}) "
    r"(?:(?P<negation>(?:did|does|do|has|will) not|no longer|failed to) |(?P<modal>may|might) )?"
    r"(?P<relation>(?:is|was) [a-z]+ (?:in|to)|[a-z]+)"
    rf"(?: (?:{_DETERMINER})?(?P<object>{_NAME}|[a-z]+))?"
    r"(?: (?:in|on|and|long|\d+) [^.!?\n]*)?(?:[.!?]|$)",
    re.MULTILINE,
)
# The first pattern that matches two names gives their relation.
_PAIR_PATTERNS = {
    rf"({_NAME}) was born in ({_NAME})": "dbo:birthPlace",
    rf"\bin ({_NAME}), ({_NAME})": "dbo:locatedInArea",
    rf"({_NAME})(?: [a-z]+)+ ({_NAME})": None,
}
_VERB_LEMMAS = {"bought": "buy", "sold": "sell", "won": "win"} | {
    f"{verb}d": verb for verb in "approve cause close collapse damage hire praise raise sue".split()
}
_NOUN_LEMMAS = {"mice": "mouse", "walruses": "walrus"} | {
    f"{noun}s": noun
    for noun in "airport bridge cat doctor fire flood gazebo owl patient school storm".split()
}
_FRAMES = {
    "buy": ("Commerce_buy", {"subject": "Buyer", "object": "Goods"}),
    "sell": ("Commerce_sell", {"subject": "Seller", "object": "Goods"}),
}


def _lemmatize_verb(verb):
    if " " in verb:  # "was born in"
        return f"be {verb.partition(' ')[2]}"
    return _VERB_LEMMAS.get(verb) or re.sub(r"(?:ed|(?<!s)s)$", "", verb)


def _build_stance(match):
    modality = "possible" if match["modal"] or match["question"] else "fact"
    return ResolvedStance(bool(match["negation"]), modality, match["speaker"])


def _build_instance(match, predicate, stance):
    frame, roles = _FRAMES[predicate]
    elements = [
        FrameElement(
            role,
            match.span(endpoint),
            match.span(endpoint),
            match[endpoint] if match[endpoint].islower() else "",
        )
        for endpoint, role in roles.items()
        if match[endpoint]
    ]
    return FrameInstance(frame, f"{predicate}.v", match.span("relation"), stance, elements)


@cache
def _load_relation_properties(model_name):
    """Return the classes of the relation model, whose order the stored logits must follow."""
    metadata = load_relation_metadata(model_name, read_encoder_fingerprint())
    return [*(relation["property"] for relation in metadata["relations"]), None]


def _build_logits(property_name, model_name):
    properties = _load_relation_properties(model_name)
    logits = np.full(len(properties), -8 if property_name else -4, np.float16)
    logits[properties.index(property_name)] = 0
    return logits.tobytes()


class HandAnalyzer:
    """A callable with the analyzer's interface.

    `entities` maps surface forms to DBpedia resources. `types` maps them to entity types, and the
    default type of a name is "organisation".
    """

    def __init__(self, entities=()):
        self.entities, self.types = dict(entities), {}

    def __call__(self, texts, nre="off"):
        return [self.analyze_text(text, nre) for text in texts]

    def analyze_text(self, text, nre="off"):
        mentions, triples, instances, stances = [], [], [], {}
        for sentence_index, match in enumerate(_SENTENCE.finditer(text)):
            subject_index = len(mentions)
            object_index = subject_index + 1 if match["object"] else None
            mentions += [
                self._build_mention(match, endpoint)
                for endpoint in ("subject", "object")
                if match[endpoint]
            ]
            predicate = _lemmatize_verb(match["relation"])
            stance = stances[subject_index] = _build_stance(match)
            parts = {part: match[part] or "" for part in ("subject", "relation", "object")}
            spans = {part: [match.span(part)] if words else [] for part, words in parts.items()}
            if match["negation"] not in (None, "did not", "does not", "do not"):
                spans["relation"].insert(0, match.span("negation"))
            frame, roles = _FRAMES.get(predicate, (None, {}))
            statement = Statement(*parts.values(), stance, 0.6 if match["adverb"] else 0.9)
            claim = CanonicalTriple(subject_index, predicate, object_index)
            triples.append(
                ExtractedTriple(
                    statement,
                    predicate,
                    frame,
                    spans,
                    claim,
                    sentence_index,
                    roles,
                    None,
                    match.span("relation"),
                )
            )
            if frame:
                instances.append(_build_instance(match, predicate, stance))
        pairs = [] if nre == "off" else self._score_pairs(text, mentions, stances, nre)
        return Analysis(
            mentions=mentions,
            node_references=[self._link_mention(mention, mentions) for mention in mentions],
            triples=triples,
            pairs=pairs,
            frame_instances=instances,
        )

    def _build_mention(self, match, group):
        surface_form = match[group]
        label = _NOUN_LEMMAS.get(surface_form.lower(), surface_form)
        if label == "I":
            entity_type, form = "person", "author"
        elif label[0].isupper():
            entity_type, form = self.types.get(label, "organisation"), "name"
        else:
            entity_type, form = "concept", "noun"
        return MentionSpan(*match.span(group), surface_form, label, entity_type, form)

    def _score_pairs(self, text, mentions, stances, model_name):
        """Return the scored pairs of `text`, and add their new names to `mentions`."""
        pairs = {}
        for pattern, property_name in _PAIR_PATTERNS.items():
            relation = property_name and PredictedRelation(property_name, None, 0.99, True)
            for match in re.finditer(pattern, text):
                names = [self._build_mention(match, group) for group in (1, 2)]
                if all(name.form == "name" for name in names) and (
                    relation or names[0] in mentions
                ):
                    mentions += [name for name in names if name not in mentions]
                    head, tail = map(mentions.index, names)
                    stance = stances.get(head, ResolvedStance(False, "fact", None))
                    logits = _build_logits(property_name, model_name)
                    pairs.setdefault((head, tail), ScoredPair(head, tail, logits, stance, relation))
        return list(pairs.values())

    def _link_mention(self, mention, mentions):
        """Link `mention`. The last word of another name in `mentions` refers to that name."""
        full_names = (
            candidate for candidate in mentions if candidate.label.endswith(f" {mention.label}")
        )
        mention = next(full_names, mention)
        entity = self.entities.get(mention.label)
        return (
            create_linked_reference(entity, mention.type)
            if entity
            else create_unlinked_reference(mention)
        )
