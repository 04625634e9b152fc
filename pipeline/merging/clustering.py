"""Leader clustering of one block of variants into claims.

The result depends only on the set of variants, so it is independent of ingest order.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from pipeline.merging.classifier import score_pair
from pipeline.merging.features import is_narrower
from pipeline.merging.places import are_place_keys_compatible, list_place_entities
from pipeline.merging.propositions import Proposition

MIN_PROBABILITY = 0.7
# A general leader such as `warning` must not unite `flood warning` and `tsunami warning`.
MIN_MEMBER_PROBABILITY = 0.3
# The longest silence within one occurrence, in days: of a named or unrepeatable event, of
# another event, and between two wordings with different arguments.
NAMED_GAP_DAYS, GENERIC_GAP_DAYS, PARAPHRASE_GAP_DAYS = 30, 7, 4
_MIN_LOCATED_FRACTION = 0.05
_MAX_LEADERS, _MAX_CHECKED_MEMBERS = 100, 12


class VariantRecord(NamedTuple):
    id: int
    proposition: Proposition
    # The other fields are those of the Variant model.
    wording_id: int
    day: int | None = None
    places: Sequence[str] = ()
    support: int = 1
    is_denied: bool = False
    is_other_time: bool = False
    is_separated: bool = False
    uncorrected_id: int | None = None
    is_provisional: bool = False
    first_timestamp: int | None = None
    last_timestamp: int | None = None

    @property
    def stable_id(self) -> int:
        """The variant id without corrections, which must not change other claims' ids."""
        return self.uncorrected_id or self.id


class Cluster(NamedTuple):
    claim_id: int
    variant_ids: list[int]


@dataclass(slots=True)
class _Group:
    """Variants about one occurrence. The first is the leader."""

    variants: list[VariantRecord]
    first_day: float
    last_day: float
    places: set[str]
    propositions: dict[int, Proposition]  # by wording id
    leader: VariantRecord
    max_gap_days: float  # the leader's; it is infinite for a timeless proposition

    @classmethod
    def from_variant(cls, variant: VariantRecord) -> _Group:
        days: tuple[float, float] = (
            (math.inf, -math.inf) if variant.day is None else (variant.day, variant.day)
        )
        propositions = {variant.wording_id: variant.proposition}
        max_gap_days = _get_max_gap_days(variant.proposition)
        return cls([variant], *days, {*variant.places}, propositions, variant, max_gap_days)

    @property
    def has_provisional_denial(self) -> bool:
        return any(variant.is_provisional for variant in self.variants)

    def get_gap_days(self, other: _Group) -> float:
        """Return the days between two groups. An undated group is near every other."""
        if math.inf in (self.first_day, other.first_day):
            return 0
        return max(self.first_day - other.last_day, other.first_day - self.last_day)

    def add_group(self, other: _Group) -> None:
        self.variants += other.variants
        self.first_day = min(self.first_day, other.first_day)
        self.last_day = max(self.last_day, other.last_day)
        # The first linked places stay, or posts that name two places would chain unrelated events.
        if not list_place_entities(self.places):
            self.places |= other.places
        self.propositions |= other.propositions


def _get_max_gap_days(proposition: Proposition) -> float:
    if proposition.is_timeless:
        return math.inf
    is_specific = proposition.has_name or proposition.is_unrepeatable
    return NAMED_GAP_DAYS if is_specific else GENERIC_GAP_DAYS


def _iter_occurrences(variants: Sequence[VariantRecord]) -> Iterator[_Group]:
    """Group the variants with one wording and the same places that are near in time."""
    variants_by_key = defaultdict(list)
    for variant in sorted(
        variants, key=lambda variant: (variant.day or 0, variant.stable_id, variant.id)
    ):
        flags = (variant.day is None, variant.is_other_time, variant.is_separated)
        variants_by_key[variant.wording_id, *flags, *variant.places].append(variant)
    for first_variant, *later_variants in variants_by_key.values():
        group = _Group.from_variant(first_variant)
        for next_group in map(_Group.from_variant, later_variants):
            if group.get_gap_days(next_group) <= group.max_gap_days:
                group.add_group(next_group)
            else:
                yield group
                group = next_group
        yield group


def _is_false_dispute(occurrence: _Group, cluster: _Group) -> bool:
    """Return whether one group only denies something narrower than the other affirms.

    `No flood warning was issued` does not dispute `a warning was issued`.
    """
    proposition = occurrence.leader.proposition
    if any(variant.is_denied for variant in occurrence.variants):
        return all(is_narrower(proposition, item) for item in cluster.propositions.values())
    is_cluster_denied = all(variant.is_denied for variant in cluster.variants)
    return is_cluster_denied and is_narrower(cluster.leader.proposition, proposition)


def _has_conflicting_member(occurrence: _Group, cluster: _Group) -> bool:
    propositions = [
        occurrence.leader.proposition,
        *islice(cluster.propositions.values(), 1, _MAX_CHECKED_MEMBERS),
    ]
    leader = cluster.leader.proposition
    has_denial = any(variant.is_denied for variant in (*occurrence.variants, *cluster.variants))
    # A leader without a location is true wherever the event is put, in a town or in its country.
    if leader == leader.remove_locations() and not has_denial:
        propositions = [proposition.remove_locations() for proposition in propositions]
    proposition, *members = propositions
    return any(score_pair(member, proposition) < MIN_MEMBER_PROBABILITY for member in members)


def _score_membership(occurrence: _Group, cluster: _Group) -> float:
    """Return the probability that `occurrence` belongs to `cluster`, or 0 if it is too low."""
    gap_days = occurrence.get_gap_days(cluster)
    if gap_days > occurrence.max_gap_days:
        return 0.0
    proposition, leader = occurrence.leader.proposition, cluster.leader.proposition
    if occurrence.leader.is_other_time != cluster.leader.is_other_time:
        return 0.0
    is_timeless = occurrence.max_gap_days == math.inf
    if not (is_timeless or are_place_keys_compatible(occurrence.places, cluster.places)):
        return 0.0
    if occurrence.leader.wording_id in cluster.propositions:
        return 2.0  # A wording stays with itself rather than with a perfect paraphrase.
    if occurrence.leader.is_separated or cluster.leader.is_separated:
        return 0.0
    if gap_days > PARAPHRASE_GAP_DAYS and proposition.arguments != leader.arguments:
        return 0.0
    probability = score_pair(leader, proposition)
    if probability < MIN_PROBABILITY or _is_false_dispute(occurrence, cluster):
        return 0.0
    return 0.0 if _has_conflicting_member(occurrence, cluster) else probability


def _rank_occurrences(variants: Sequence[VariantRecord]) -> list[_Group]:
    """Order the occurrences by the support of their wording, then by their own, then by id."""
    wording_support: Counter[int] = Counter()
    for variant in variants:
        wording_support[variant.wording_id] += variant.support

    def get_rank(group: _Group) -> tuple[int, ...]:
        # The leader names the claim, and a name tells readers which event is meant.
        has_name = group.leader.proposition.has_name
        return (
            -wording_support[group.leader.wording_id] * (1 + has_name),
            group.leader.wording_id,
            -sum(variant.support for variant in group.variants),
            group.leader.stable_id,
        )

    return sorted(_iter_occurrences(variants), key=get_rank)


def _select_representative(group: _Group) -> VariantRecord:
    """Return the leader, or a frequent variant that adds the location of a generic event.

    `train derails in Lyon` identifies its event and is an edge, unlike `train derails`.
    """
    leader = group.leader
    if len(group.propositions) == 1 or leader.proposition.has_name:
        return leader
    support: Counter[int] = Counter()
    for variant in group.variants:
        support[variant.wording_id] += variant.support
    located_variants = (
        variant
        for variant in group.variants
        if variant.proposition.remove_locations() != variant.proposition
        and support[variant.wording_id] >= _MIN_LOCATED_FRACTION * support[leader.wording_id]
    )
    return max(located_variants, key=lambda variant: support[variant.wording_id], default=leader)


def _split_earlier_state(group: _Group) -> list[_Group]:
    """Separate the provisional denials that precede every affirmation in `group`.

    `has not been captured` disputes an earlier report of a capture, but not a later one.
    """
    start = min(
        (
            (variant.first_timestamp or math.inf) if variant.day else -math.inf
            for variant in group.variants
            if not variant.is_denied
        ),
        default=-math.inf,
    )
    parts: dict[bool, _Group] = {}
    for variant in group.variants:
        is_earlier = (
            variant.is_provisional
            and bool(variant.day)
            and (variant.last_timestamp or 0) < start < math.inf
        )
        if is_earlier in parts:
            parts[is_earlier].add_group(_Group.from_variant(variant))
        else:
            parts[is_earlier] = _Group.from_variant(variant)
    return list(parts.values())


def cluster_variants(
    variants: Sequence[VariantRecord], *, is_complete: bool = True
) -> list[Cluster]:
    """Assign each occurrence to the best of the stronger leaders, or make it a leader.

    The earliest claim that a wording represents has the wording's id. Unless `is_complete`, other
    blocks may have the same wordings at other dates, so only timeless claims get those ids.
    """
    groups: list[_Group] = []
    for occurrence in _rank_occurrences(variants):
        wording_id = occurrence.leader.wording_id
        best_score, best_group = 0.0, None
        for index, group in enumerate(groups):
            is_candidate = index < _MAX_LEADERS or wording_id in group.propositions
            if is_candidate and (score := _score_membership(occurrence, group)) > best_score:
                best_score, best_group = score, group
        if best_group:
            best_group.add_group(occurrence)
        else:
            groups.append(occurrence)
    groups = [
        part
        for group in groups
        for part in (_split_earlier_state(group) if group.has_provisional_denial else [group])
    ]
    clusters, used_ids = [], set()
    for group in sorted(groups, key=lambda group: (group.first_day, group.leader.stable_id)):
        leader = _select_representative(group)
        has_wording_id = is_complete or leader.proposition.is_timeless
        claim_id = leader.wording_id
        if not has_wording_id or claim_id in used_ids:
            claim_id = leader.stable_id
        used_ids.add(claim_id)
        clusters.append(Cluster(claim_id, [variant.id for variant in group.variants]))
    return clusters
