"""Frame-semantic parsing: the frame and frame elements of each verb and event noun in a post."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from openie.event_nouns import NOUN_ARGUMENT_DEPS, infer_noun_stance
from openie.extraction import Extraction
from openie.head_words import get_core_head, get_core_tokens
from openie.phrases import PhraseLength, get_noun_phrase_tokens, get_quantified_noun
from openie.stance import Stance, is_negative_phrase
from openie.tree import Token, sort_by_index
from openie.triples import Triple
from pipeline.frames.frame_classifier import (
    FrameClassifier,
    get_lexical_unit,
    resolve_predicate_frame,
)
from pipeline.frames.role_classifier import RoleClassifier, RoleQuery, find_first_conjunct
from pipeline.parsers.document import ParsedDocument
from pipeline.schema.analysis import FrameElement, FrameInstance, ResolvedStance

MIN_ROLE_PROBABILITY = 0.6
_MAX_ARGUMENTS = 12
_VERB_ARGUMENT_DEPS = ("nsubj", "nsubj:pass", "obj", "iobj", "obl", "obl:agent", "obl:unmarked")


class FrameAnnotations(Struct, frozen=True):
    frames: dict[Token, str | None]  # keyed by target word
    roles: dict[tuple[Token, Token], str]  # keyed by (target word, argument head)
    instances: list[FrameInstance]

    def get_triple_roles(self, triple: Triple) -> dict[str, str]:
        arguments = {"subject": triple.subject, "object": triple.object}
        keys = {
            slot: (triple.verb, argument.head) for slot, argument in arguments.items() if argument
        }
        return {slot: self.roles[key] for slot, key in keys.items() if key in self.roles}


def _iter_argument_heads(word: Token) -> Iterator[Token]:
    for child in word.get_children(
        *(_VERB_ARGUMENT_DEPS if word.pos == "VERB" else NOUN_ARGUMENT_DEPS)
    ):
        if not child.tag.startswith("W"):
            yield from (
                conjunct
                for conjunct in (child, *child.get_children("conj"))
                if not conjunct.is_predicate()
            )


def _iter_triple_arguments(triple: Triple) -> Iterator[Token]:
    """Yield the subject and object heads of `triple` that are arguments of its verb.

    In (firm; cut jobs at; plant), `plant` may modify `jobs`, in which case it is not an argument.
    """
    if triple.subject.head is not triple.verb:
        yield triple.subject.head
    if triple.object and triple.object.head is not triple.verb:
        object_head = find_first_conjunct(triple.object.head)
        if object_head.dep != "nmod" or (
            object_head.head is triple.verb or triple.verb not in object_head.iter_ancestors()
        ):
            yield triple.object.head


def _is_place_compound(event: Token, word: Token) -> bool:
    """Return whether `word` is a place name that modifies the noun `event`, as in `the Boston
    bombing`.

    FrameNet has few such examples, so the role classifier would label Boston as the attacker.
    """
    is_place = word.entity is not None and word.entity.type == "place"
    return is_place and word.dep == "compound" and word.head is event and event.pos == "NOUN"


def _build_frame_element(role: str, argument: Token) -> FrameElement | None:
    """Return the frame element for `argument`, or None if it is a pronoun, a number or a clause."""
    is_noun = get_quantified_noun(argument).pos in ("NOUN", "PROPN") or argument.entity
    if not is_noun or argument.dep in ("ccomp", "advcl"):
        return None
    phrase = get_noun_phrase_tokens(argument, PhraseLength.SHORT, exclude_conjuncts=True)
    head, words = get_core_head(argument, phrase), get_core_tokens(argument, phrase)
    noun = "" if head.is_entity_or_proper_noun() else head.lemma
    return FrameElement(role, (words[0].start, words[-1].end), (head.start, head.end), noun)


class _FrameParseState:
    """The state of one post between frame and role classification, each of which is batched over
    all posts.
    """

    def __init__(
        self, parsed: ParsedDocument, extraction: Extraction, frame_classifier: FrameClassifier
    ) -> None:
        self.vectors, self._extraction, self._frame_classifier = (
            parsed.vectors,
            extraction,
            frame_classifier,
        )
        self._evoking_words = [word for word in parsed.tokens if self._may_evoke_frame(word)]
        self.targets = list(
            dict.fromkeys([*self._evoking_words, *(triple.verb for triple in extraction.triples)])
        )
        self._frames: dict[Token, str | None] = {}
        self._stances: dict[Token, Stance] = {}
        # For each target, maps an argument's antecedent to the argument token in the text.
        self._arguments: dict[Token, dict[Token, Token]] = {}

    def _may_evoke_frame(self, word: Token) -> bool:
        if word.pos == "VERB":
            return word in self._extraction.stances and word.lemma != "be"
        is_noun = (
            word.pos == "NOUN"
            and not word.entity
            and word.find_child(*NOUN_ARGUMENT_DEPS) is not None
        )
        return is_noun and self._frame_classifier.may_be_event(word)

    def build_role_queries(
        self, predicted_frames: Mapping[Token, str | None]
    ) -> dict[tuple[Token, Token], RoleQuery]:
        """Record the targets' frames from `predicted_frames`, and return a role query for each
        (target, argument).
        """
        frames, extraction = self._frames, self._extraction
        for word in self._evoking_words:
            if word.pos == "VERB":
                frames[word] = resolve_predicate_frame(word, predicted_frames[word])
            elif self._frame_classifier.is_event(word, predicted_frames[word]):
                frames[word] = predicted_frames[word]
            if frames.get(word):
                is_verb = word.pos == "VERB"
                self._stances[word] = (
                    extraction.stances[word]
                    if is_verb
                    else infer_noun_stance(word, extraction.stances)
                )
                antecedent = extraction.antecedents
                self._arguments[word] = {
                    antecedent.get(w, w): w for w in _iter_argument_heads(word)
                }
        for triple in extraction.triples:
            verb = triple.verb
            frames[verb] = frames.get(verb) or resolve_predicate_frame(verb, predicted_frames[verb])
            for argument in _iter_triple_arguments(triple) if frames[verb] else ():
                self._arguments.setdefault(verb, {}).setdefault(argument, argument)
        return {
            (word, antecedent): (frames[word] or "", word, surface_token)
            for word, arguments in self._arguments.items()
            for antecedent, surface_token in list(arguments.items())[:_MAX_ARGUMENTS]
        }

    def build_annotations(self, roles: dict[tuple[Token, Token], str]) -> FrameAnnotations:
        instances = []
        for word, target_stance in self._stances.items():
            labeled_arguments = sort_by_index(
                [argument for argument in self._arguments[word] if (word, argument) in roles]
            )
            elements = [
                element
                for argument in labeled_arguments
                if (element := _build_frame_element(roles[word, argument], argument))
            ]
            if elements:
                # "arrested no protesters", but not "says that it did not rain"
                negated = target_stance.negated or any(
                    is_negative_phrase(argument) and not argument.is_predicate()
                    for argument in self._arguments[word]
                )
                stance = ResolvedStance(
                    negated,
                    target_stance.modality,
                    self._extraction.get_speaker_name(target_stance),
                )
                frame, span = self._frames[word] or "", (word.start, word.end)
                instances.append(
                    FrameInstance(frame, get_lexical_unit(word), span, stance, elements)
                )
        return FrameAnnotations(self._frames, roles, instances)


class FrameParser:
    def __init__(self, fingerprint: str) -> None:
        self._frame_classifier, self._role_classifier = (
            FrameClassifier(fingerprint),
            RoleClassifier(fingerprint),
        )

    def __call__(
        self, parses: Sequence[ParsedDocument], extractions: Sequence[Extraction]
    ) -> list[FrameAnnotations]:
        posts = [
            _FrameParseState(*post, self._frame_classifier)
            for post in zip(parses, extractions, strict=True)
        ]
        targets = [(word, post.vectors[word.i]) for post in posts for word in post.targets]
        predicted_frames = dict(
            zip(
                (w for w, _ in targets),
                self._frame_classifier.predict_confident_frames(targets),
                strict=True,
            )
        )
        queries_by_post = [post.build_role_queries(predicted_frames) for post in posts]
        role_predictions = iter(
            self._role_classifier(
                [
                    (query, post.vectors)
                    for post, queries in zip(posts, queries_by_post, strict=True)
                    for query in queries.values()
                ]
            )
        )
        annotations = []
        for post, queries in zip(posts, queries_by_post, strict=True):
            roles = {}
            for (key, (frame, _, _)), (role, probability) in zip(
                queries.items(), role_predictions, strict=False
            ):
                if _is_place_compound(*key) and self._role_classifier.has_role(frame, "Place"):
                    roles[key] = "Place"
                elif probability >= MIN_ROLE_PROBABILITY:
                    roles[key] = role
            annotations.append(post.build_annotations(roles))
        return annotations
