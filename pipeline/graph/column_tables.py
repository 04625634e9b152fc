"""Filtered reads of whole columns, from a preloaded copy if it is current, or else by SQL.

Only a server preloads, so a command reads no more rows than it selects. The copy holds no text.
"""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Case, F, Max, Min, QuerySet, Value, When
from django.db.models.functions import Coalesce
from numpy.typing import NDArray

from pipeline.graph.cache import get_database_version
from pipeline.graph.filters import Selection
from pipeline.graph.occurrences import (
    UNDATED,
    CodeArray,
    OccurrenceColumns,
    build_mask,
    encode_ids,
    find_indices,
)
from pipeline.graph.post_filters import apply_post_filters, iter_required_relations
from pipeline.graph.search import search_posts
from pipeline.graph.sql_expressions import IntArray, fetch_int_columns
from pipeline.models import Claim, Evidence, Mention, Post, Story, StoryPost
from pipeline.schema.stance import STANCES
from pipeline.store.readings import READINGS
from pipeline.utils.hashing import compute_author_hash

type Columns = dict[str, NDArray[Any]]
type ItemIds = Collection[int] | IntArray

# The copy takes about 250 bytes per post.
MAX_PRELOADED_POSTS = 5_000_000
_PRELOAD_BATCH_SIZE = 200_000
_MAX_CACHED_POST_MASKS = 32


def _get_period(selection: Selection, period: range | None) -> range:
    """Return the timestamps of `selection` within `period`. Any bound excludes UNDATED."""
    since, until = selection.since, selection.until
    start = math.ceil(since.timestamp()) if since else UNDATED + bool(until)
    stop = math.ceil(until.timestamp()) if until else -UNDATED
    if period is not None:
        start, stop = max(start, period.start), min(stop, period.stop)
    return range(start, stop)


def _to_list(ids: ItemIds) -> Collection[int]:
    return ids.tolist() if isinstance(ids, np.ndarray) else ids


def encode_choices(field_name: str, choices: Sequence[str]) -> Case:
    """Return an expression for the index in `choices` of the value of `field_name`."""
    cases = (When(**{field_name: name}, then=code) for code, name in enumerate(choices))
    return Case(*cases, default=len(choices))


@dataclass(frozen=True, eq=False)
class OccurrenceTable:
    rows: QuerySet[Any]  # of a PostOccurrence model
    item_field: str
    value: Any  # an integer expression for OccurrenceColumns.values
    value_type: type[np.integer] = np.int8

    def _fetch_columns(self, rows: QuerySet[Any], *extra_fields: str) -> list[IntArray]:
        return fetch_int_columns(
            rows,
            self.item_field,
            Coalesce("timestamp", Value(UNDATED)),
            Coalesce("author_hash", Value(0)),
            "normalized_text_hash",
            self.value,
            *extra_fields,
        )

    def _query_rows(
        self, selection: Selection, item_ids: ItemIds | None, period: range | None
    ) -> QuerySet[Any]:
        rows = self.rows
        if item_ids is not None:
            rows = rows.filter(**{f"{self.item_field}__among": _to_list(item_ids)})
        if period is not None:
            rows = rows.filter(timestamp__gte=period.start, timestamp__lt=period.stop)
        # Correlated subqueries suit a period, but a text filter is faster with cached post ids.
        is_correlated = item_ids is not None or (period is not None and not selection.text)
        return apply_post_filters(rows, selection, correlated=is_correlated)

    def select(
        self, selection: Selection, item_ids: ItemIds | None = None, period: range | None = None
    ) -> OccurrenceColumns:
        """Return the rows that match the post filters, and `item_ids` and `period` if given."""
        if store := get_preloaded_store():
            rows = store.occurrences[self].rows
            return rows.select_rows(store.find_rows(self, selection, item_ids, period))
        columns = self._fetch_columns(self._query_rows(selection, item_ids, period))
        return OccurrenceColumns.from_columns(*columns)[0]

    def find_timestamp(self, selection: Selection, period: range, index: int) -> int | None:
        """Return the timestamp at `index` among the selected rows, or None if there are too few.

        A negative `index` counts from the latest row.
        """
        if store := get_preloaded_store():
            all_timestamps = store.occurrences[self].rows.timestamps
            timestamps = all_timestamps[store.find_rows(self, selection, None, period)]
            return int(timestamps[index]) if -len(timestamps) <= index < len(timestamps) else None
        ordering, offset = ("timestamp", index) if index >= 0 else ("-timestamp", -1 - index)
        rows = self._query_rows(selection, None, period).order_by(ordering)
        timestamp: int | None = rows.values_list("timestamp", flat=True)[offset:].first()
        return timestamp

    def preload(self, post_ids: IntArray) -> _PreloadedOccurrences:
        all_rows = self.rows.model._base_manager
        first_id, last_id = (
            all_rows.aggregate(bound=function("id", default=0))["bound"] for function in (Min, Max)
        )
        id_ranges = (
            (start, start + _PRELOAD_BATCH_SIZE - 1)
            for start in range(first_id, last_id + 1, _PRELOAD_BATCH_SIZE)
        )
        batches = (
            self._fetch_columns(self.rows.filter(id__range=id_range), "post")
            for id_range in id_ranges
        )
        *columns, values, row_post_ids = map(np.concatenate, zip(*batches, strict=True))
        columns.append(values.astype(self.value_type))
        rows, order = OccurrenceColumns.from_columns(*columns)
        distinct_post_ids, post_codes = encode_ids(row_post_ids[order])
        post_indices = np.searchsorted(post_ids, distinct_post_ids).astype(np.int32)
        return _PreloadedOccurrences(rows, post_indices[post_codes])


@dataclass(frozen=True, eq=False)
class ItemTable:
    rows: QuerySet[Any]
    fields: Mapping[str, tuple[Any, type[np.number]]]  # an expression and a type by column name

    def _fetch_columns(self, rows: QuerySet[Any]) -> Columns:
        fields = {"id": (F("id"), np.int64), **self.fields}
        values = rows.values_list(*(expression for expression, _ in fields.values()))
        records = np.fromiter(values.iterator(), [(name, fields[name][1]) for name in fields])
        order = np.argsort(records["id"])
        return {name: records[name][order] for name in fields}

    def select(self, ids: ItemIds) -> Columns:
        """Return the `id` column and the `fields` of the rows with `ids`, by ascending id."""
        if store := get_preloaded_store():
            indices = find_indices(store.items[self]["id"], ids)
            return {name: column[indices] for name, column in store.items[self].items()}
        return self._fetch_columns(self.rows.filter(pk__among=_to_list(ids)))

    def preload(self) -> Columns:
        return self._fetch_columns(self.rows)


CLAIMS = ItemTable(
    Claim.objects.filter(weight__gt=0),
    {
        "subject": (F("subject"), np.int64),
        "object": (Coalesce("object", Value(0), output_field=Claim._meta.pk), np.int64),
        "category": (F("category"), np.int8),
        **{name: (F(name), np.int32) for name in ("support", "distinct_texts", "weight")},
    },
)
STORIES = ItemTable(
    Story.objects.filter(hidden=False, post_count__gt=0), {"salience": (F("salience"), np.float64)}
)
MENTIONS = OccurrenceTable(Mention.objects.all(), "node", F("alias"), np.int64)
EVIDENCE = OccurrenceTable(
    Evidence.objects.filter(claim__weight__gt=0), "claim", encode_choices("reading", READINGS)
)
# Trends exclude NRE claims: their existence depends on the whole bag, including later posts.
OPENIE_EVIDENCE = OccurrenceTable(
    EVIDENCE.rows.filter(claim__extractor="openie"), "claim", F("category")
)
# It includes the rows of hidden stories, which STORIES lacks.
STORY_POSTS = OccurrenceTable(StoryPost.objects.all(), "story", encode_choices("stance", STANCES))


class _PreloadedOccurrences(NamedTuple):
    rows: OccurrenceColumns
    post_indices: CodeArray  # into the store's sorted post ids


def _build_post_mask(post_ids: IntArray, selection: Selection) -> NDArray[np.bool_]:
    id_arrays = [fetch_int_columns(rows, "post")[0] for rows in iter_required_relations(selection)]
    if selection.text:
        id_arrays.append(np.array(search_posts(selection.text), np.int64))
    return np.all([build_mask(post_ids, ids) for ids in id_arrays], axis=0)


class PreloadedStore:
    """The columns of every table at one database version."""

    def __init__(self) -> None:
        self._post_ids = np.sort(fetch_int_columns(Post.objects.all(), "id")[0])
        self.items: dict[ItemTable, Columns] = {}
        self.occurrences: dict[OccurrenceTable, _PreloadedOccurrences] = {}
        self.post_timestamps = np.zeros(0)  # sorted, of the dated posts
        self._get_post_mask = lru_cache(_MAX_CACHED_POST_MASKS)(
            partial(_build_post_mask, self._post_ids)
        )

    def iter_load_steps(self) -> Iterator[None]:
        """Load the tables, and yield after each so that the caller can abandon an outdated copy."""
        for item_table in (CLAIMS, STORIES):
            self.items[item_table] = item_table.preload()
            yield
        for table in (STORY_POSTS, EVIDENCE, OPENIE_EVIDENCE, MENTIONS):
            self.occurrences[table] = table.preload(self._post_ids)
            yield
        datetimes = Post.objects.values_list("created_at", flat=True).iterator()
        timestamps = np.fromiter((value.timestamp() for value in datetimes if value), np.float64)
        self.post_timestamps = np.sort(timestamps)
        yield

    def find_rows(
        self,
        table: OccurrenceTable,
        selection: Selection,
        item_ids: ItemIds | None,
        period: range | None,
    ) -> IntArray | slice:
        """Return the indices of the rows that `OccurrenceTable.select` returns."""
        rows, post_indices = self.occurrences[table]
        span = rows.find_period(_get_period(selection, period))
        masks = []
        if item_ids is not None:
            masks.append(build_mask(rows.distinct_item_ids, item_ids).take(rows.item_codes[span]))
        if selection.author:
            author_hashes = [*map(compute_author_hash, selection.author)]
            is_author = build_mask(rows.distinct_author_keys, author_hashes)
            masks += is_author.take(rows.author_codes[span]), rows.has_author[span]
        other_filters = replace(selection.extract_post_filters(), since=None, until=None, author=())
        if other_filters.has_post_filters:
            masks.append(self._get_post_mask(other_filters).take(post_indices[span]))
        return np.flatnonzero(np.all(masks, axis=0)) + span.start if masks else span


_stores_by_version: dict[Hashable, PreloadedStore] = {}  # at most one


def get_preloaded_store() -> PreloadedStore | None:
    """Return the preloaded copy, or None if there is none or the database has changed since."""
    return _stores_by_version.get(get_database_version()) if _stores_by_version else None


def preload_store() -> None:
    """Copy the columns into memory, unless the store is too large or changes in the meantime."""
    _stores_by_version.clear()
    version = get_database_version()
    if not Post.objects.all()[MAX_PRELOADED_POSTS:].exists():
        store = PreloadedStore()
        if all(get_database_version() == version for _ in store.iter_load_steps()):
            _stores_by_version[version] = store
