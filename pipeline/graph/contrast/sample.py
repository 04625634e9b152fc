"""The posts of a comparison as sparse matrices."""

from collections.abc import Iterable
from functools import cache

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray
from scipy import sparse

from pipeline.graph.contrast.items import Item, Occurrences
from pipeline.graph.contrast.statistics import GroupCounts
from pipeline.graph.sql_expressions import IntArray
from pipeline.models import Post
from pipeline.utils.hashing import compute_author_hash

PostMask = NDArray[np.bool_]


def _build_indicator_matrix(
    rows: IntArray, columns: IntArray, shape: tuple[int, int]
) -> sparse.csr_array:
    """Return a matrix with 1 at each pair of `rows` and `columns`, however often it is listed."""
    return sparse.csr_array((np.ones(len(rows), np.bool_), (rows, columns)), shape).astype(float)


class Sample:
    """Posts with their authors and texts.

    An author's copies of a text are one text. A text without an author is its own author.
    """

    def __init__(self, posts: QuerySet[Post]) -> None:
        get_author_hash = cache(compute_author_hash)
        rows = posts.order_by("id").values_list("id", "author", "text").iterator()
        columns = np.fromiter(
            (
                (post_id, get_author_hash(author) if author else text_id, text_id)
                for post_id, author, text_id in rows
            ),
            np.dtype((np.int64, 3)),
        )
        self._post_ids = columns[:, 0].copy()
        self.is_anonymous: PostMask = columns[:, 1] == columns[:, 2]
        texts, self._post_texts = np.unique(columns[:, 1:], axis=0, return_inverse=True)
        author_hashes, self._text_authors = np.unique(texts[:, 0], return_inverse=True)
        self._shape = len(author_hashes), len(texts)

    def _find_posts(self, post_ids: IntArray) -> tuple[IntArray, PostMask]:
        """Return the indices of those `post_ids` that are in the sample, and a mask of them."""
        indices = np.searchsorted(self._post_ids, post_ids)
        is_present = indices < len(self._post_ids)
        is_present[is_present] = self._post_ids[indices[is_present]] == post_ids[is_present]
        return indices[is_present], is_present

    def build_mask(self, post_ids: IntArray) -> PostMask:
        mask = np.zeros(len(self._post_ids), np.bool_)
        mask[self._find_posts(post_ids)[0]] = True
        return mask

    def count_authors(self, post_ids: IntArray) -> int:
        """Count the authors of `post_ids`, in a time that does not grow with the sample."""
        return len(np.unique(self._text_authors[self._post_texts[self._find_posts(post_ids)[0]]]))

    def find_authors(self, mask: PostMask) -> IntArray:
        return np.unique(self._text_authors[self._post_texts[mask]])

    def count_items(self, item_matrix: sparse.csr_array, mask: PostMask) -> GroupCounts:
        """Count the items of `item_matrix` by author, in the posts that `mask` selects."""
        texts = np.unique(self._post_texts[mask])
        author_matrix = _build_indicator_matrix(self._text_authors[texts], texts, self._shape)
        return GroupCounts(author_matrix @ item_matrix, author_matrix.sum(axis=1))

    def build_item_matrix(
        self, occurrence_sets: Iterable[Occurrences], mask: PostMask, min_authors: int
    ) -> tuple[list[Item], sparse.csr_array]:
        """Return the items that `min_authors` authors use in `mask`, and texts by those items."""
        items: list[Item] = []
        matrices = []
        for occurrences in occurrence_sets:
            post_indices, is_present = self._find_posts(occurrences.post_ids)
            item_ids, item_indices = np.unique(occurrences.item_ids, return_inverse=True)
            matrix = _build_indicator_matrix(
                self._post_texts[post_indices],
                item_indices[is_present],
                (self._shape[1], len(item_ids)),
            )
            author_counts = self.count_items(matrix, mask).item_counts.count_nonzero(axis=0)
            is_tested = author_counts >= min_authors
            matrices.append(matrix[:, is_tested])
            items += [
                Item(occurrences.kind, item_id, occurrences.is_denied)
                for item_id in item_ids[is_tested].tolist()
            ]
        return items, sparse.hstack(matrices, format="csr")
