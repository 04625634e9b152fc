"""Stored name counts, and the resolution of the names whose counts have changed."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import batched
from operator import attrgetter
from typing import NamedTuple

from django.db.models import Count, QuerySet
from msgspec import json

from pipeline.merging.names import WINDOW_DAYS, NameResolver, Spelling, find_short_name
from pipeline.merging.noun_phrases import Resolution
from pipeline.merging.version import compute_merging_version
from pipeline.models import Mention, NameCount, Text
from pipeline.models.names import IS_COUNT_CHANGED
from pipeline.store import bulk
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.durations import DAY
from pipeline.utils.hashing import compute_id

STALE_NAME_COUNTS = NameCount.objects.filter(IS_COUNT_CHANGED)
# Undated posts are near only to each other.
_UNDATED_DAY = -(10**7)
_MAX_STALE_ROWS = 30_000

_decode_spelling = lru_cache(maxsize=50_000)(json.Decoder(Spelling).decode)
_decode_resolution = lru_cache(maxsize=10_000)(json.Decoder(Resolution).decode)


class NameCountRows:
    """A buffer of the name counts for a batch of posts."""

    def __init__(self) -> None:
        self._ids: dict[tuple[int, Spelling], int] = {}
        self._counts: Counter[int] = Counter()

    def add_mention(self, spelling: Spelling, timestamp: int | None) -> int:
        """Count a mention of `spelling`, and return the id of its row."""
        key = (_UNDATED_DAY if timestamp is None else timestamp // DAY, spelling)
        if (row_id := self._ids.get(key)) is None:
            # Under other rules it is a new row, which is resolved again.
            row_id = self._ids[key] = compute_id(compute_merging_version(), *key)
        self._counts[row_id] += 1
        return row_id

    def write_rows(self) -> dict[int | None, Resolution]:
        """Store the counts, and return the resolutions that their rows already have, by id."""
        rows = (
            (
                *(row_id, day, json.encode(spelling).decode(), spelling.name),
                short_name.key if (short_name := find_short_name(spelling)) else None,
                self._counts[row_id],
            )
            for (day, spelling), row_id in self._ids.items()
        )
        columns = ("id", "day", "spelling", "name", "short_name", "mention_count")
        bulk.insert_rows(NameCount, columns, rows, increment_fields=["mention_count"])
        resolved_rows = NameCount.objects.filter(pk__among=self._counts).exclude(resolution=None)
        return {
            row_id: _decode_resolution(resolution)
            for row_id, resolution in resolved_rows.values_list("id", "resolution")
            if resolution
        }


def decrement_name_counts(mentions: QuerySet[Mention]) -> None:
    """Subtract `mentions` from their counts. `resolve_names` deletes the rows that reach 0."""
    counts = dict(mentions.exclude(name_count=None).values_list("name_count").annotate(Count("id")))
    stored_rows = NameCount.objects.filter(pk__among=counts).values_list("id", "mention_count")
    rows = [(count - counts[row_id], row_id) for row_id, count in stored_rows]
    bulk.update_rows(NameCount, ["mention_count"], rows)


class _Row(NamedTuple):
    id: int
    day: int
    spelling: str
    name: str
    short_name: str | None
    mention_count: int
    resolution: str | None


def _list_keys(rows: Iterable[_Row]) -> set[str]:
    return {key for row in rows for key in (row.name, row.short_name) if key}


def _load_related_rows(keys: Collection[str], days: Collection[int], radius: int) -> set[_Row]:
    """Return the rows with a name or short name in `keys`, from `radius` before `days` to after."""
    rows = NameCount.objects.filter(day__range=(min(days) - radius, max(days) + radius))
    return {
        _Row(*row)
        for batch in batched(keys, QUERY_BATCH_SIZE, strict=False)
        for column in ("name", "short_name")
        for row in rows.filter(**{f"{column}__in": batch}).values_list(*_Row._fields)
    }


def _filter_affected_rows(rows: Iterable[_Row], stale_rows: Collection[_Row]) -> Iterator[_Row]:
    """Yield the `rows` whose resolution may depend on the counts of `stale_rows`."""
    stale_days: dict[str | None, list[int]] = defaultdict(list)
    for row in sorted(stale_rows, key=attrgetter("day")):
        for key in filter(None, (row.name, row.short_name)):
            stale_days[key].append(row.day)
    for row in rows:
        for days in filter(None, map(stale_days.get, (row.name, row.short_name))):
            index = bisect_left(days, row.day - WINDOW_DAYS)
            if index < len(days) and days[index] <= row.day + WINDOW_DAYS:
                yield row
                break


def _load_stale_rows(row_ids: Collection[int]) -> list[_Row]:
    """Return all stale rows if they are few, or else some that have the names of `row_ids`."""
    rows = STALE_NAME_COUNTS.values_list(*_Row._fields)
    if STALE_NAME_COUNTS.values("id")[_MAX_STALE_ROWS:].exists():
        # Taking the stale days of a name together reads its history once.
        names = NameCount.objects.filter(pk__among=row_ids).values("name")
        rows = rows.filter(name__in=names).order_by("name", "day")[:_MAX_STALE_ROWS]
    return [*map(_Row._make, rows)]


def resolve_names(row_ids: list[int]) -> None:
    """Resolve the names related to the stale `row_ids`, and mark the texts that change as stale."""
    stale_rows = _load_stale_rows(row_ids)
    counts = [(row.mention_count, row.id) for row in stale_rows if row.mention_count]
    bulk.update_rows(NameCount, ["resolved_count"], counts)
    NameCount.objects.filter(pk__among=[row.id for row in stale_rows], mention_count=0).delete()
    # An affected row is within one window of a stale one, and depends on a second window.
    keys, days = _list_keys(stale_rows), {row.day for row in stale_rows}
    related_rows = _load_related_rows(keys, days, 2 * WINDOW_DAYS)
    rows = [
        row
        for row in _filter_affected_rows(related_rows, stale_rows)
        if not _decode_spelling(row.spelling).referent.entity and row.mention_count
    ]
    if not rows:
        return
    related_rows |= _load_related_rows(_list_keys(rows) - keys, days, 2 * WINDOW_DAYS)
    resolver = NameResolver(
        (row.day, _decode_spelling(row.spelling), row.mention_count)
        for row in related_rows
        if row.mention_count
    )
    changed_rows = []
    for row in rows:
        resolution = resolver.resolve_spelling(_decode_spelling(row.spelling), row.day)
        if (encoded := resolution and json.encode(resolution).decode()) != row.resolution:
            changed_rows.append((encoded, row.id))
    bulk.update_rows(NameCount, ["resolution"], changed_rows)
    mentions = Mention.objects.filter(name_count__among=[row_id for _, row_id in changed_rows])
    bulk.mark_rows_stale(Text, set(mentions.values_list("post__text", flat=True)))


def read_resolution(mention: Mention) -> Resolution | None:
    """Return the resolution that other posts give to the stored `mention`."""
    rows = NameCount.objects.filter(pk=mention.name_count or 0).values_list("resolution", flat=True)
    return _decode_resolution(resolution) if (resolution := rows.first()) else None
