"""Application of the active corrections, in order of id, to the resolved mentions."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from django.db.models import TextField
from django.db.models.functions import Cast
from msgspec import json
from msgspec.structs import replace

from pipeline.merging.noun_phrases import Resolution, simplify_mention
from pipeline.models import Correction
from pipeline.schema.analysis import Analysis
from pipeline.schema.mentions import MentionSpan, NodeReference, create_linked_reference
from pipeline.schema.stored_analysis import StoredAnalysis
from pipeline.store.correction_intents import (
    STORY_CORRECTION_TYPES,
    ClaimIntent,
    HideClaim,
    HideNode,
    Intent,
    JoinClaims,
    Link,
    LinkedMention,
    Merge,
    NodeSelector,
    SeparateWording,
    Split,
    Unlink,
    WordingSelector,
)

# Hidden mentions get nodes of their own, so that no merge mixes them with visible mentions.
HIDDEN_PREFIX = "hidden:"
_ENTITY_PREFIX = create_linked_reference("", "").key
_get_correction_id = attrgetter("correction_id")
_decode_intent = json.Decoder(Intent).decode


def is_hidden(referent: NodeReference) -> bool:
    return referent.key.startswith(HIDDEN_PREFIX)


def pair_mentions(
    mentions: Sequence[MentionSpan],
    referents: Sequence[NodeReference],
    resolutions: Sequence[Resolution | None] | None = None,
) -> list[LinkedMention]:
    """Pair one post's `mentions` with the linker's `referents`.

    The default `resolutions` are those that need no other post.
    """
    pairs = list(zip(mentions, referents, strict=True))
    if resolutions is None:
        resolutions = [simplify_mention(*pair) for pair in pairs]
    full_names = {
        referent.key: mention.name_key
        for mention, referent in sorted(pairs, key=lambda pair: len(pair[0].name_key))
    }
    return [
        LinkedMention(mention.label, mention.type, full_names[referent.key], referent, resolution)
        for (mention, referent), resolution in zip(pairs, resolutions, strict=True)
    ]


class _State(NamedTuple):
    """A mention's state after the correction `correction_id`, or before all of them for 0."""

    correction_id: int
    referent: NodeReference
    full_name: str
    is_hidden: bool = False


def _get_unresolved_keys(mention: LinkedMention) -> set[str]:
    """Return the keys of the nodes that resolution has moved `mention` from."""
    return {mention.referent.key, mention.resolution.name} if mention.resolution else set()


def _is_relinked(selector: NodeSelector, mention: LinkedMention, state: _State) -> bool:
    """Return whether only a changed link or resolution keeps `mention` out of `selector`."""
    if state.referent.key != mention.node.key or mention.node.key in selector.excluded_keys:
        return False
    unresolved_keys = _get_unresolved_keys(mention)
    return selector.key in unresolved_keys or selector.name in {state.full_name, *unresolved_keys}


def _is_selected(selector: NodeSelector, mention: LinkedMention, state: _State) -> bool:
    return (
        state.referent.key == selector.key
        or selector.matches_sample(mention)
        or _is_relinked(selector, mention, state)
    )


def _get_selector_keys(selector: NodeSelector) -> set[str]:
    """Return the node keys and names, one of which every mention selected by `selector` has."""
    sample_name = selector.sample.name if selector.sample else None
    return {key for key in (selector.key, selector.name, sample_name) if key}


@dataclass(frozen=True)
class _Rule:
    correction_id: int
    intent: Intent
    target: NodeReference | None = None  # of a merge, as the earlier corrections resolve it

    def get_input_keys(self) -> set[str]:
        """Return the node keys and names, one of which every mention that it changes has."""
        match self.intent:
            case Merge(node, into):
                # Resolution moves no linked mention.
                unlinked_key = None if into.key.startswith(_ENTITY_PREFIX) else into.key
                return _get_selector_keys(node) | {key for key in (into.name, unlinked_key) if key}
            case Split(_, key) | Unlink(key):
                return {key}
            case Link(_, nodes, names):
                return set(names).union(*map(_get_selector_keys, nodes))
            case HideNode(node):
                return _get_selector_keys(node)
            case HideClaim() | SeparateWording() | JoinClaims():
                subjects = (wording.subject for wording in self.intent.wordings)
                return set().union(*map(_get_selector_keys, subjects))

    def get_output_key(self) -> str | None:
        if isinstance(self.intent, Link):
            return create_linked_reference(self.intent.entity, "").key
        return self.target.key if self.target else None

    def apply_to_state(self, mention: LinkedMention, state: _State) -> _State:
        referent = state.referent
        match self.intent:
            case Merge(node, into) if self.target and self.target.key != referent.key:
                if _is_selected(node, mention, state) or _is_relinked(into, mention, state):
                    return state._replace(referent=self.target)
            case Split(node, name) if mention.name == name and _is_selected(node, mention, state):
                referent = NodeReference(name, mention.label, mention.type)
                return state._replace(referent=referent, full_name=name)
            case Link(entity, nodes, names):
                if state.full_name in names or any(
                    _is_selected(selector, mention, state) for selector in nodes
                ):
                    return state._replace(referent=create_linked_reference(entity, referent.type))
            case Unlink(key) if referent.key == key:
                return state._replace(
                    referent=NodeReference(mention.name, mention.label, mention.type)
                )
            case HideNode(node) if _is_selected(node, mention, state):
                return state._replace(is_hidden=True)
        return state


class _WordingRule(NamedTuple):
    correction_id: int
    wording_index: int
    intent: ClaimIntent


class Rules:
    """Compiled corrections. Each applies to the result of the earlier ones, so none can loop."""

    def __init__(self, intents: Iterable[tuple[int, Intent]]) -> None:
        self._rules: list[_Rule] = []
        self._rules_by_key: dict[str, list[_Rule]] = defaultdict(list)
        # By predicate, and by a key of the subject.
        self._claim_rules: dict[str, dict[str, list[_WordingRule]]] = {}
        self.hidden_claims: list[WordingSelector] = []
        self._merge_targets: set[tuple[NodeSelector, NodeReference | None]] = set()
        # Thousands of merges may share one target, whose trace is then resumed, not repeated.
        sample_states: dict[LinkedMention, _State] = {}
        for correction_id, intent in intents:
            target = None
            if isinstance(intent, Merge):
                target = intent.target
                if sample := intent.into.sample:
                    state = self._trace_mention(sample, sample_states.get(sample))[-1]
                    sample_states[sample] = state._replace(correction_id=correction_id - 1)
                    target = state.referent
            self._add_rule(_Rule(correction_id, intent, target))
        self._get_trace = lru_cache(maxsize=50_000)(self._trace_mention)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def _add_rule(self, rule: _Rule) -> None:
        self._rules.append(rule)
        if isinstance(intent := rule.intent, ClaimIntent):
            if isinstance(intent, HideClaim):
                self.hidden_claims += intent.wordings
            for index, wording in enumerate(intent.wordings):
                by_subject = self._claim_rules.setdefault(wording.predicate, {})
                for key in _get_selector_keys(wording.subject):
                    wording_rule = _WordingRule(rule.correction_id, index, intent)
                    by_subject.setdefault(key, []).append(wording_rule)
            return
        keys = rule.get_input_keys()
        if isinstance(intent, Merge):
            # The first merge into a node collects its relinked mentions for all later ones.
            if (intent.into, rule.target) in self._merge_targets:
                keys = _get_selector_keys(intent.node)
            self._merge_targets.add((intent.into, rule.target))
        for key in keys:
            self._rules_by_key[key].append(rule)

    def _trace_mention(self, mention: LinkedMention, start: _State | None = None) -> list[_State]:
        """Return the states of `mention` from `start`: one for each correction that changes it."""
        states = [start or _State(0, mention.node, mention.full_name)]
        last_id, keys = states[0].correction_id, {mention.name, *_get_unresolved_keys(mention)}
        while True:
            state, candidates = states[-1], list[_Rule]()
            for key in {*keys, state.full_name, state.referent.key}:
                rules = self._rules_by_key.get(key, ())
                index = bisect_right(rules, last_id, key=_get_correction_id)
                candidates += rules[index : index + 1]
            if not candidates:
                return states
            rule = min(candidates, key=_get_correction_id)
            last_id = rule.correction_id
            if (next_state := rule.apply_to_state(mention, state)) != state:
                states.append(next_state._replace(correction_id=last_id))

    def resolve_mention(self, mention: LinkedMention) -> NodeReference:
        """Return the corrected referent of `mention`. Its key has HIDDEN_PREFIX if it is hidden."""
        state = self._get_trace(mention)[-1]
        if state.is_hidden:
            return replace(state.referent, key=HIDDEN_PREFIX + state.referent.key)
        return state.referent

    def resolve_referents(self, analysis: StoredAnalysis | Analysis) -> list[NodeReference]:
        """Return the corrected referents of `analysis`, without regard to other posts."""
        return [
            *map(self.resolve_mention, pair_mentions(analysis.mentions, analysis.node_references))
        ]

    def _is_selected_at(
        self, correction_id: int, selector: NodeSelector | None, mention: LinkedMention | None
    ) -> bool:
        if not (selector and mention):
            return not (selector or mention)
        states = self._get_trace(mention)
        state = states[bisect_left(states, correction_id, key=_get_correction_id) - 1]
        return _is_selected(selector, mention, state)

    def is_statement_hidden(
        self,
        mentions: Sequence[LinkedMention],
        subject_index: int,
        predicate: str,
        object_index: int | None,
    ) -> bool:
        """Return whether the statement's claim or one of its endpoints is hidden."""
        indexes = (index for index in (subject_index, object_index) if index is not None)
        if any(self._get_trace(mentions[index])[-1].is_hidden for index in indexes):
            return True
        return self.is_claim_hidden(mentions, subject_index, predicate, object_index)

    def _find_wording_rules(
        self,
        mentions: Sequence[LinkedMention],
        subject_index: int,
        predicate: str,
        object_index: int | None,
    ) -> list[_WordingRule]:
        """Return the rules that select this statement, given the corrections before each."""
        if not (by_subject := self._claim_rules.get(predicate)):
            return []
        subject = mentions[subject_index]
        object_ = None if object_index is None else mentions[object_index]
        keys = {subject.name, subject.full_name, *_get_unresolved_keys(subject)}
        keys.update(state.referent.key for state in self._get_trace(subject))
        return [
            rule
            for rule in sorted({rule for key in keys for rule in by_subject.get(key, ())})
            for wording in [rule.intent.wordings[rule.wording_index]]
            if self._is_selected_at(rule.correction_id, wording.object, object_)
            and self._is_selected_at(rule.correction_id, wording.subject, subject)
        ]

    def is_claim_hidden(
        self,
        mentions: Sequence[LinkedMention],
        subject_index: int,
        predicate: str,
        object_index: int | None,
    ) -> bool:
        """Return whether a HideClaim intent selects this statement."""
        rules = self._find_wording_rules(mentions, subject_index, predicate, object_index)
        return any(isinstance(rule.intent, HideClaim) for rule in rules)

    def find_merge_rules(
        self,
        mentions: Sequence[LinkedMention],
        subject_index: int,
        predicate: str,
        object_index: int | None,
        day: int | None,
    ) -> tuple[bool, list[tuple[int, int, int]]]:
        """Return whether a statement on `day` is separated, and the joins since its separation.

        A join is (correction id, wording index, days from the selected occurrence).
        """
        is_separated, joins = False, list[tuple[int, int, int]]()
        for correction_id, index, intent in self._find_wording_rules(
            mentions, subject_index, predicate, object_index
        ):
            if isinstance(intent, SeparateWording):
                is_separated, joins = True, []
            elif isinstance(intent, JoinClaims):
                distance = abs((day or 0) - (intent.wordings[index].day or 0))
                joins.append((correction_id, index, distance))
        return is_separated, joins

    def correct_analysis(self, analysis: Analysis) -> Analysis:
        """Return `analysis` with corrected referents, and without hidden claims and relations."""
        mentions = pair_mentions(analysis.mentions, analysis.node_references)
        triples = [
            replace(triple, claim=None)
            if (claim := triple.claim)
            and self.is_statement_hidden(mentions, claim.subject, claim.predicate, claim.object)
            else triple
            for triple in analysis.triples
        ]
        pairs = [
            replace(pair, relation=None)
            if pair.relation
            and self.is_statement_hidden(mentions, pair.head, pair.relation.property, pair.tail)
            else pair
            for pair in analysis.pairs
        ]
        referents = self.resolve_referents(analysis)
        return replace(analysis, node_references=referents, triples=triples, pairs=pairs)

    def find_changed_keys(self, previous: Rules) -> set[str]:
        """Return linker keys and names covering the mentions that differ under `previous`."""
        rules, previous_rules = set(self._rules), set(previous._rules)
        inputs_by_output: dict[str | None, set[str]] = defaultdict(set)
        for rule in rules | previous_rules:
            inputs_by_output[rule.get_output_key()] |= rule.get_input_keys()
        pending = [key for rule in rules ^ previous_rules for key in rule.get_input_keys()]
        keys = set()
        while pending:
            keys.add(key := pending.pop())
            pending += inputs_by_output.pop(key, ())
        return keys


@lru_cache(maxsize=2)
def _compile_rules(rows: tuple[tuple[int, str], ...]) -> Rules:
    return Rules((correction_id, _decode_intent(intent)) for correction_id, intent in rows)


def load_rules() -> Rules:
    """Return the store's active corrections. They are compiled again only after they change."""
    corrections = Correction.objects.filter(undone_at=None).order_by("id")
    corrections = corrections.exclude(kind__in=STORY_CORRECTION_TYPES)
    return _compile_rules(tuple(corrections.values_list("id", Cast("intent", TextField()))))
