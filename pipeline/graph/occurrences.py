"""Mention, evidence or story rows as column arrays, and their distinct counts by item."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.graph.sql_expressions import IntArray

type CodeArray = NDArray[np.int32]

UNDATED = -(2**62)  # the timestamp of a post without a date


def find_group_starts(*sorted_columns: NDArray[Any]) -> IntArray:
    """Return the first index of each run of equal rows in `sorted_columns`."""
    is_start = np.zeros(len(sorted_columns[0]), np.bool_)
    is_start[:1] = True
    for column in sorted_columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def pack_pairs(high_codes: NDArray[Any], low_codes: NDArray[Any]) -> IntArray:
    """Return one sort key for each pair of codes from 0 to 2**31."""
    keys: IntArray = high_codes.astype(np.int64) << 32 | low_codes
    return keys


def find_indices(sorted_ids: IntArray, ids: Collection[int] | IntArray) -> IntArray:
    """Return the ascending indices in `sorted_ids` of those distinct `ids` that it contains."""
    keys = np.sort(ids if isinstance(ids, np.ndarray) else np.fromiter(ids, np.int64))
    indices: IntArray = np.searchsorted(sorted_ids, keys)
    indices = indices[indices < len(sorted_ids)]
    indices = indices[sorted_ids[indices] == keys[: len(indices)]]
    distinct_indices: IntArray = indices[find_group_starts(indices)]
    return distinct_indices


def build_mask(sorted_ids: IntArray, ids: Collection[int] | IntArray) -> NDArray[np.bool_]:
    """Return a mask of the `sorted_ids` that are in `ids`."""
    mask = np.zeros(len(sorted_ids), np.bool_)
    mask[find_indices(sorted_ids, ids)] = True
    return mask


def encode_ids(ids: IntArray) -> tuple[IntArray, CodeArray]:
    """Return the sorted distinct `ids`, and the index of each of `ids` in them."""
    distinct_ids, codes = np.unique(ids, return_inverse=True)
    return distinct_ids, codes.astype(np.int32)


def count_distinct(group_codes: NDArray[Any], value_codes: CodeArray) -> IntArray:
    """Return the number of distinct `value_codes` of each group that has rows, by group code."""
    pairs = np.sort(pack_pairs(group_codes, value_codes))
    groups = pairs[find_group_starts(pairs)] >> 32
    return np.diff(find_group_starts(groups), append=len(groups))


class ItemSupport(NamedTuple):
    """The aggregates of pipeline/store/aggregation.py for each item with rows, by ascending id."""

    item_ids: IntArray
    support: IntArray
    distinct_texts: IntArray
    row_counts: IntArray


@dataclass(frozen=True)
class OccurrenceColumns:
    """Rows in order of timestamp, then author. An item is a node, a claim or a story.

    A code is an index into the sorted distinct values of its column. Codes are comparable only
    among the selections of one `from_columns` result.
    """

    distinct_item_ids: IntArray
    distinct_author_keys: IntArray  # an author's hash, or the text's if the post has no author
    item_codes: CodeArray
    author_codes: CodeArray
    text_codes: CodeArray
    timestamps: IntArray
    has_author: NDArray[np.bool_]
    values: NDArray[Any]  # see OccurrenceTable.value

    @classmethod
    def from_columns(
        cls,
        item_ids: IntArray,
        timestamps: IntArray,
        author_hashes: IntArray,
        text_hashes: IntArray,
        values: NDArray[Any],
    ) -> tuple[OccurrenceColumns, IntArray]:
        """Return the sorted rows and their original indices. A missing author has the hash 0."""
        has_author = author_hashes != 0
        distinct_item_ids, item_codes = encode_ids(item_ids)
        author_keys, author_codes = encode_ids(np.where(has_author, author_hashes, text_hashes))
        columns = item_codes, author_codes, encode_ids(text_hashes)[1], timestamps, has_author
        order = np.argsort(pack_pairs(encode_ids(timestamps)[1], author_codes))
        return cls(distinct_item_ids, author_keys, *columns, values).select_rows(order), order

    def __len__(self) -> int:
        return len(self.timestamps)

    def select_rows(self, selector: NDArray[Any] | slice) -> OccurrenceColumns:
        """Return the rows chosen by `selector`: a boolean mask, an index array or a slice."""
        if isinstance(selector, np.ndarray) and selector.dtype == np.bool_:
            selector = np.flatnonzero(selector)
        return OccurrenceColumns(
            self.distinct_item_ids,
            self.distinct_author_keys,
            self.item_codes[selector],
            self.author_codes[selector],
            self.text_codes[selector],
            self.timestamps[selector],
            self.has_author[selector],
            self.values[selector],
        )

    def find_period(self, period: range) -> slice:
        """Return the slice of the rows with a timestamp in `period`."""
        return slice(*np.searchsorted(self.timestamps, [period.start, period.stop]).tolist())

    def select_items(self, item_ids: Collection[int] | IntArray) -> OccurrenceColumns:
        return self.select_rows(build_mask(self.distinct_item_ids, item_ids).take(self.item_codes))

    def list_item_ids(self) -> IntArray:
        """Return the sorted ids of the items that have rows."""
        codes = np.sort(self.item_codes)
        return self.distinct_item_ids[codes[find_group_starts(codes)]]

    def get_text_codes(self, item_id: int) -> set[int]:
        item_code = np.searchsorted(self.distinct_item_ids, item_id)
        if item_id not in self.distinct_item_ids[item_code : item_code + 1]:
            return set()
        return set(self.text_codes[self.item_codes == int(item_code)].tolist())

    def sort_by_item(self) -> tuple[OccurrenceColumns, dict[int, slice]]:
        """Return the rows in order of item, then timestamp, and the slice of each item id."""
        keys = np.sort(pack_pairs(self.item_codes, np.arange(len(self))))
        rows = self.select_rows(keys & 0xFFFFFFFF)
        starts = find_group_starts(rows.item_codes)
        item_ids = rows.distinct_item_ids[rows.item_codes[starts]].tolist()
        slices = starmap(slice, pairwise([*starts.tolist(), len(rows)]))
        return rows, dict(zip(item_ids, slices, strict=True))

    def merge_items(self) -> OccurrenceColumns:
        """Return the rows as occurrences of one item with id 0, for counting the total volume."""
        # Dropping the adjacent duplicates of a post makes the later sorts faster.
        posts = self.select_rows(
            find_group_starts(self.timestamps, self.author_codes, self.text_codes)
        )
        return replace(
            posts,
            distinct_item_ids=np.zeros(1, np.int64),
            item_codes=np.zeros_like(posts.item_codes),
        )

    def compute_support(self) -> ItemSupport:
        codes = np.sort(self.item_codes)
        starts = find_group_starts(codes)
        distinct_texts = count_distinct(self.item_codes, self.text_codes)
        return ItemSupport(
            self.distinct_item_ids[codes[starts]],
            np.minimum(distinct_texts, count_distinct(self.item_codes, self.author_codes)),
            distinct_texts,
            np.diff(starts, append=len(codes)),
        )
