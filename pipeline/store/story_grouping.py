"""The refresh stages that keep StoryGroup rows: repair after deletions, and grouping of a batch."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, count, filterfalse
from typing import NamedTuple

from django.db.models import QuerySet
from msgspec import msgpack
from msgspec.structs import replace

from pipeline.models import Post, StoryAssignment, StoryGroup, StoryGroupKey
from pipeline.store import bulk
from pipeline.store.story_queue import UNDATED, delete_groups, dissolve_groups
from pipeline.store.story_rules import load_story_rules
from pipeline.stories.cores import Core, find_cores, has_core
from pipeline.stories.profiles import (
    Profile,
    compute_index_keys,
    compute_pair_keys,
    merge_profiles,
)
from pipeline.stories.scores import MAX_GAP_SECONDS
from pipeline.stories.terms import Terms, extract_story_terms, has_negation, is_name
from pipeline.stories.weighting import compute_unit_weights
from pipeline.utils.durations import DAY
from pipeline.utils.hashing import compute_id

# The posts of one clustering. A store that has no more is always grouped as a whole.
BATCH_SIZE = 2500
# A reply's own group is a story from this many texts on.
MIN_REPLY_GROUP_SIZE = 5
_MAX_CANDIDATES = 4000
_MAX_REPAIR_SAMPLE = 500
# Within a core, a smaller group is a side remark and a larger one is the main report.
_MIN_SUBSTORY_FRACTION, _MAX_SUBSTORY_FRACTION = 0.02, 0.2
_MIN_SUBSTORY_SIZE = 5

STALE_GROUPS = StoryGroup.objects.filter(is_stale=True)
# `is_queued=True` compiles to a bare column, for which SQLite uses no index.
QUEUED_POSTS = StoryAssignment.objects.filter(is_queued__in=[True]).order_by("timestamp", "id")
_GROUPED_POSTS = StoryAssignment.objects.filter(is_queued__in=[False])

decode_profile = msgpack.Decoder(Profile).decode


class _Assignment(NamedTuple):
    """Fields of the StoryAssignment model."""

    timestamp: int
    id: int
    group_id: int | None
    core_group_id: int | None


def _load_assignments(assignments: QuerySet[StoryAssignment]) -> list[_Assignment]:
    return [*map(_Assignment._make, assignments.values_list(*_Assignment._fields))]


@dataclass
class _Text:
    """The posts of one day that have the same terms."""

    terms: Terms
    is_negated: bool
    assignments: list[_Assignment] = field(default_factory=list)  # oldest first

    def build_profile(self, weights: dict[str, float]) -> Profile:
        first, last = self.assignments[0].timestamp, self.assignments[-1].timestamp
        if first == UNDATED:
            return Profile(weights, negated_count=int(self.is_negated))
        return Profile(weights, 1, first, last, first, int(self.is_negated))


class _Group(NamedTuple):
    id: int
    profile: Profile
    core: Core | None = None
    parent_id: int | None = None


def _load_texts(assignments: Collection[_Assignment]) -> list[_Text]:
    """Return the distinct texts of `assignments`, oldest first. An empty text is omitted."""
    posts = Post.objects.filter(pk__among=[item.id for item in assignments])
    rows = posts.filter(text__is_english=True).values_list("id", "text__cleaned", "body")
    contents = {post_id: content for post_id, *content in rows if content[0]}
    texts: dict[object, _Text] = {}
    for assignment in sorted(assignments):
        if content := contents.get(assignment.id):
            terms = extract_story_terms(*content)
            key = (frozenset(terms) or content[0], assignment.timestamp // DAY)
            if key not in texts:
                texts[key] = _Text(terms, has_negation(content[0]))
            texts[key].assignments.append(assignment)
    return list(texts.values())


@lru_cache(maxsize=100_000)
def _compute_core_key(name: str) -> int:
    return compute_id("core", "name", name)


def _write_groups(groups: Collection[_Group]) -> None:
    StoryGroupKey.objects.filter(group_id__among=[group.id for group in groups]).delete()
    columns = ("id", "profile", "core", "parent_id")
    rows = ((group.id, msgpack.encode(group.profile), *group[2:]) for group in groups)
    bulk.insert_rows(StoryGroup, columns, rows, replace_fields=(*columns[1:], "is_stale"))
    keys = (
        (key, UNDATED if profile.last_timestamp is None else profile.last_timestamp, group_id)
        for group_id, profile, core, _ in groups
        for key in ([_compute_core_key(core[0])] if core else compute_index_keys(profile))
    )
    bulk.insert_rows(StoryGroupKey, ("key", "last_timestamp", "group_id"), keys)


def _load_groups(group_ids: Iterable[int]) -> list[_Group]:
    rows = StoryGroup.objects.filter(pk__among=group_ids).order_by("id")
    return [
        _Group(group_id, decode_profile(profile), core and tuple(core), parent_id)
        for group_id, profile, core, parent_id in rows.values_list(*_Group._fields)
    ]


def _is_small_store() -> bool:
    return not StoryAssignment.objects.all()[BATCH_SIZE:].exists()


def repair_groups(group_ids: list[int]) -> None:
    """Compute the profiles of `group_ids` from their remaining posts, or delete the groups."""
    if _is_small_store():
        dissolve_groups()
    groups = []
    for group in _load_groups(group_ids):
        column = "core_group_id" if group.core else "group_id"
        members = StoryAssignment.objects.filter(**{column: group.id}, is_queued=False)
        if texts := _load_texts(_load_assignments(members.order_by("id")[:_MAX_REPAIR_SAMPLE])):
            weights = compute_unit_weights([text.terms for text in texts])
            profile = merge_profiles([*map(_Text.build_profile, texts, weights, strict=True)])
            if members[_MAX_REPAIR_SAMPLE:].exists():
                scale = group.profile.text_count / profile.text_count
                scaled = {term: weight * scale for term, weight in profile.weights.items()}
                profile = replace(group.profile, weights=scaled)
            groups.append(group._replace(profile=profile))
    _write_groups(groups)
    delete_groups(set(group_ids) - {group.id for group in groups})


def _load_context(batch: Sequence[_Assignment]) -> list[Terms]:
    """Return the texts before `batch` that fill it up to BATCH_SIZE, for term frequencies."""
    earlier_posts = _GROUPED_POSTS.filter(timestamp__lte=batch[-1].timestamp)
    assignments = earlier_posts.order_by("-timestamp", "-id")[: BATCH_SIZE - len(batch)]
    return [text.terms for text in _load_texts(_load_assignments(assignments))]


def _find_groups(keys: Counter[int], batch: Sequence[_Assignment]) -> list[_Group]:
    """Return the groups that are indexed under the most of `keys`, and recent for `batch`."""
    entries = StoryGroupKey.objects.filter(key__among=keys)
    if batch[-1].timestamp != UNDATED:
        entries = entries.filter(last_timestamp__gte=batch[0].timestamp - MAX_GAP_SECONDS)
    hit_counts: Counter[int] = Counter()
    for key, group_id in entries.values_list("key", "group_id"):
        hit_counts[group_id] += keys[key]
    ranked_ids = sorted(hit_counts, key=lambda group_id: (-hit_counts[group_id], group_id))
    return _load_groups(ranked_ids[:_MAX_CANDIDATES])


class _IdAllocator:
    """Gives a new group the id that most of its posts had, if no other group has it."""

    def __init__(self, batch: Sequence[_Assignment]) -> None:
        self._previous_ids = {
            group_id for item in batch for group_id in (item.group_id, item.core_group_id)
        }
        self._first_choices = {item.id: compute_id("story", item.id, 0) for item in batch}
        self._used_ids = bulk.find_stored_ids(
            StoryGroup, filter(None, chain(self._previous_ids, self._first_choices.values()))
        )

    def _iter_candidates(self, first_post_id: int, previous_ids: Sequence[int]) -> Iterator[int]:
        if previous_ids:
            yield from dict(Counter(previous_ids).most_common())
        if (new_id := self._first_choices[first_post_id]) not in self._previous_ids:
            yield new_id
        for attempt in count(1):
            new_id = compute_id("story", first_post_id, attempt)
            if not (new_id in self._previous_ids or StoryGroup.objects.filter(pk=new_id).exists()):
                yield new_id

    def allocate_id(self, first_post_id: int, previous_ids: Iterable[int | None]) -> int:
        candidates = self._iter_candidates(first_post_id, [*filter(None, previous_ids)])
        group_id = next(filterfalse(self._used_ids.__contains__, candidates))
        self._used_ids.add(group_id)
        return group_id


def _is_near(profile: Profile, other: Profile) -> bool:
    return not any(
        start is not None and end is not None and start - end > MAX_GAP_SECONDS
        for start, end in (
            (profile.first_timestamp, other.last_timestamp),
            (other.first_timestamp, profile.last_timestamp),
        )
    )


class _BatchGrouping:
    """The grouping of one batch of queued posts."""

    def __init__(self, batch: Sequence[_Assignment]) -> None:
        self._batch, self._texts, self._context = batch, _load_texts(batch), _load_context(batch)
        weights = compute_unit_weights([text.terms for text in self._texts], self._context)
        self._profiles = [*map(_Text.build_profile, self._texts, weights, strict=True)]
        self._pinned_ids, self._ids = load_story_rules().pinned_ids, _IdAllocator(batch)
        self._changed_groups: dict[int, _Group] = {}
        self._core_ids: dict[int, int] = {}  # by text index
        # The group and the core group of each post.
        self._rows: dict[int, bulk.Row] = {item.id: (None, None) for item in batch}
        self._moves: list[tuple[int, bool, int]] = []  # updates of stored groups' assignments

    def _list_assignments(self, indexes: Iterable[int]) -> list[_Assignment]:
        return [item for index in indexes for item in self._texts[index].assignments]

    def _assign_cores(self) -> None:
        all_terms = [text.terms for text in self._texts]
        keys = Counter(map(_compute_core_key, filter(is_name, set(chain.from_iterable(all_terms)))))
        stored_groups = [group for group in _find_groups(keys, self._batch) if group.core]
        stored_groups.sort(key=lambda group: -group.profile.text_count)
        known_cores = [group.core for group in stored_groups if group.core]
        new_cores = find_cores([*all_terms, *self._context], known_cores)
        groups: list[_Group | None] = [*stored_groups, *[None] * len(new_cores)]
        for core, group in zip([*known_cores, *new_cores], groups, strict=True):
            indexes = [
                index
                for index, terms in enumerate(all_terms)
                if has_core(terms, core)
                and index not in self._core_ids
                and (not group or _is_near(group.profile, self._profiles[index]))
            ]
            if not indexes:
                continue
            assignments = self._list_assignments(indexes)
            previous_ids = (item.core_group_id for item in assignments)
            group_id = group.id if group else self._ids.allocate_id(assignments[0].id, previous_ids)
            profiles = [self._profiles[index] for index in indexes]
            profile = merge_profiles([*profiles, *([group.profile] if group else [])])
            self._changed_groups[group_id] = _Group(group_id, profile, core)
            self._core_ids.update(dict.fromkeys(indexes, group_id))

    def _find_parent_id(self, indexes: Sequence[int], text_count: int) -> int | None:
        """Return the core of most texts at `indexes`, unless they are a story of their own."""
        if not self._core_ids:
            return None
        core_id, core_count = Counter(map(self._core_ids.get, indexes)).most_common(1)[0]
        if core_id is None or 2 * core_count < len(indexes):
            return None
        fraction = text_count / self._changed_groups[core_id].profile.text_count
        is_substory = _MIN_SUBSTORY_FRACTION <= fraction <= _MAX_SUBSTORY_FRACTION
        return None if is_substory and text_count >= _MIN_SUBSTORY_SIZE else core_id

    def _add_cluster(self, indexes: Sequence[int], stored_groups: Sequence[_Group]) -> None:
        """Join the texts at `indexes` and `stored_groups`, under the id of the largest group."""
        assignments = self._list_assignments(indexes)
        profiles = [self._profiles[index] for index in indexes]
        profile = merge_profiles([*profiles, *(group.profile for group in stored_groups)])
        main_group = max(stored_groups, key=lambda group: group.profile.text_count, default=None)
        if main_group:
            group_id, parent_id = main_group.id, main_group.parent_id
        else:
            previous_ids = (item.group_id for item in assignments)
            group_id, parent_id = self._ids.allocate_id(assignments[0].id, previous_ids), None
        if indexes and group_id not in self._pinned_ids:
            parent_id = self._find_parent_id(indexes, profile.text_count)
        self._changed_groups[group_id] = _Group(group_id, profile, None, parent_id)
        for index in indexes:
            for item in self._texts[index].assignments:
                self._rows[item.id] = (group_id, self._core_ids.get(index))
        for group in stored_groups:
            if (
                group.id != group_id
                or group.parent_id != parent_id
                or group.profile.text_count < MIN_REPLY_GROUP_SIZE <= profile.text_count
            ):
                self._moves.append((group_id, True, group.id))

    def write_groups(self) -> None:
        from pipeline.stories.clustering import cluster_profiles  # SciPy is slow to import.

        self._assign_cores()
        keys = Counter(
            chain.from_iterable(compute_pair_keys(item.weights) for item in self._profiles)
        )
        candidates = [group for group in _find_groups(keys, self._batch) if not group.core]
        new_count = len(self._profiles)
        clusters = cluster_profiles(
            self._profiles,
            [group.profile for group in candidates],
            [i for i, group in enumerate(candidates, new_count) if group.id in self._pinned_ids],
        )
        # A larger cluster has the first claim to a previous id.
        for cluster in sorted(clusters, key=len, reverse=True):
            if len(cluster) > 1 or cluster[0] < new_count:
                self._add_cluster(
                    [index for index in cluster if index < new_count],
                    [candidates[index - new_count] for index in cluster if index >= new_count],
                )
        bulk.update_rows(StoryAssignment, ("group_id", "is_stale"), self._moves, where=["group_id"])
        delete_groups({old_id for new_id, _, old_id in self._moves if old_id != new_id})
        _write_groups(self._changed_groups.values())
        bulk.update_rows(
            StoryAssignment,
            ("group_id", "core_group_id", "is_queued", "is_stale"),
            ((*group_ids, False, True, post_id) for post_id, group_ids in self._rows.items()),
        )


def group_queued_posts(_post_ids: list[int]) -> None:
    """Group the oldest queued posts. The batch is larger than that of the other stages."""
    if _is_small_store():
        dissolve_groups()
    _BatchGrouping(_load_assignments(QUEUED_POSTS[:BATCH_SIZE])).write_groups()
