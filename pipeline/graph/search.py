"""Word prefix search over nodes and claims: `ice` does not match `police`.

The index is cached in memory and rebuilt after the database changes.
"""

from array import array
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import Q, Value
from django.db.models.functions import Coalesce, Replace
from numpy.typing import NDArray

from pipeline.graph.cache import QueryCache
from pipeline.graph.search_terms import SearchTerm, parse_search_terms, split_phrases
from pipeline.graph.sql_expressions import IntArray, concatenate_column, parse_int_array
from pipeline.models import Alias, Node, Post, Variant
from pipeline.schema.mentions import compute_name_key

_SEPARATOR = "\x1e"
# A shorter lemma must be a whole word, or `went` would match `government` through `go`.
_MIN_LEMMA_PREFIX_LENGTH = 4
_IS_WORD_BYTE = np.array([byte > 127 or chr(byte).isalnum() for byte in range(256)])


class _PrefixIndex:
    def __init__(self, entries: str | None, entry_count: int) -> None:
        text = f"{_SEPARATOR}{entries or ''}{_SEPARATOR}".casefold()
        self._bytes, self._entry_count = np.frombuffer(text.encode(), np.uint8), entry_count
        self._separator_offsets = np.flatnonzero(self._bytes == ord(_SEPARATOR))
        self._word_offsets = np.flatnonzero(~_IS_WORD_BYTE[self._bytes[:-1]]) + 1
        self._first_bytes = self._bytes[self._word_offsets]

    def _match_prefix(self, prefix: str, *, is_whole_word: bool = False) -> NDArray[np.bool_]:
        first_byte, *remaining_bytes = prefix.encode(errors="replace")
        match_offsets = self._word_offsets[self._first_bytes == first_byte]
        for index, byte in enumerate(remaining_bytes, 1):
            match_offsets = match_offsets[self._bytes[match_offsets + index] == byte]
        if is_whole_word:
            next_bytes = self._bytes[match_offsets + len(remaining_bytes) + 1]
            match_offsets = match_offsets[~_IS_WORD_BYTE[next_bytes]]
        mask = np.zeros(self._entry_count, np.bool_)
        mask[np.searchsorted(self._separator_offsets, match_offsets) - 1] = True
        return mask

    def match_term(self, term: SearchTerm) -> NDArray[np.bool_]:
        """Return a mask of the entries with a word that starts with `term` or one of its lemmas."""
        mask = self._match_prefix(term.word.casefold())
        for lemma in term.lemmas:
            mask |= self._match_prefix(lemma, is_whole_word=len(lemma) < _MIN_LEMMA_PREFIX_LENGTH)
        return mask


@dataclass(frozen=True)
class _NodeIndex:
    ids: IntArray
    weights: IntArray
    names: _PrefixIndex


@dataclass(frozen=True)
class _ClaimIndex:
    """An index with one entry for each variant."""

    ids: IntArray  # claim ids
    subject_indices: IntArray  # indices into `nodes`
    object_indices: IntArray  # the subject's index if the claim has no object
    predicates: _PrefixIndex
    nodes: _NodeIndex


def _build_node_index() -> _NodeIndex:
    # A node without weight can be an endpoint of a variant.
    columns = Node.objects.filter(hidden=False).aggregate(
        ids=concatenate_column("id"),
        weights=concatenate_column("weight"),
        names=concatenate_column(
            Replace("folded_names", Value(_SEPARATOR), Value(" ")), _SEPARATOR
        ),
    )
    ids = parse_int_array(columns["ids"])
    return _NodeIndex(
        ids, parse_int_array(columns["weights"]), _PrefixIndex(columns["names"], len(ids))
    )


def _build_claim_index() -> _ClaimIndex:
    nodes = _node_index_cache.get_or_compute(None, _build_node_index)
    columns = Variant.objects.filter(claim__isnull=False).aggregate(
        ids=concatenate_column("claim"),
        subjects=concatenate_column("subject"),
        objects=concatenate_column(Coalesce("object", "subject")),
        predicates=concatenate_column("predicate", _SEPARATOR),
    )
    sort_order = np.argsort(nodes.ids)

    def find_node_indices(node_ids: IntArray) -> IntArray:
        """Return the indices of `node_ids` in `nodes`.

        A node that a running ingest has just added gets the index `len(nodes.ids)`.
        """
        sorted_ids = np.append(nodes.ids[sort_order], 0)
        insertion_points = np.searchsorted(sorted_ids[:-1], node_ids)
        indices: IntArray = np.append(sort_order, len(sort_order))[insertion_points]
        return np.where(sorted_ids[insertion_points] == node_ids, indices, len(sort_order))

    ids, subject_ids, object_ids = (
        parse_int_array(columns[name]) for name in ("ids", "subjects", "objects")
    )
    predicates = _PrefixIndex(columns["predicates"], len(ids))
    return _ClaimIndex(
        ids, find_node_indices(subject_ids), find_node_indices(object_ids), predicates, nodes
    )


_node_index_cache: QueryCache[_NodeIndex] = QueryCache(1)
_claim_index_cache: QueryCache[_ClaimIndex] = QueryCache(1)
_post_id_cache: QueryCache[IntArray] = QueryCache(8)


def _match_nodes(nodes: _NodeIndex, query: str) -> Iterator[tuple[SearchTerm, NDArray[np.bool_]]]:
    """Yield each term of `query` with the mask of the `nodes` that match it."""
    for term in parse_search_terms(query):
        # The name key equates `#SierraLeone` with `Sierra Leone`, and `U.S.` with `US`.
        aliases = Alias.objects.filter(name=compute_name_key(term.word))
        node_types = dict(aliases.values_list("node", "node__type"))
        is_name = not term.word.islower() and set(node_types.values()) - {"concept"}
        if is_name:  # `Manning` is not a form of `man`.
            term = term._replace(lemmas=())
        yield term, nodes.names.match_term(term) | np.isin(nodes.ids, list(node_types))


def search_nodes(query: str, limit: int) -> list[int]:
    """Return the ids of the top `limit` nodes by weight whose names match every word of `query`."""
    nodes = _node_index_cache.get_or_compute(None, _build_node_index)
    term_masks = (term_mask for _, term_mask in _match_nodes(nodes, query))
    mask = np.logical_and.reduce([nodes.weights > 0, *term_masks])
    top_indices = np.argsort(-nodes.weights[mask], kind="stable")[:limit]
    return list(map(int, nodes.ids[mask][top_indices]))


def _sort_ids(ids: IntArray) -> array[int]:
    """Return `ids` as a sorted array. Django would resolve a list's items one by one."""
    return array("q", np.sort(ids).tobytes())


def search_claims(query: str) -> array[int]:
    """Return the ids of the claims that have a wording which matches every word of `query`."""
    claims = _claim_index_cache.get_or_compute(None, _build_claim_index)
    mask = np.ones(len(claims.ids), np.bool_)
    for term, term_mask in _match_nodes(claims.nodes, query):
        node_mask = np.append(term_mask, False)
        mask &= (
            node_mask[claims.subject_indices]
            | node_mask[claims.object_indices]
            | claims.predicates.match_term(term)
        )
    return _sort_ids(np.unique(claims.ids[mask]))


def find_claims_at_nodes(node_ids: Collection[int]) -> IntArray:
    """Return the ids, with duplicates, of the claims that have a wording at one of `node_ids`."""
    claims = _claim_index_cache.get_or_compute(None, _build_claim_index)
    node_mask = np.append(np.isin(claims.nodes.ids, [*node_ids]), False)
    rows = np.flatnonzero(node_mask[claims.subject_indices] | node_mask[claims.object_indices])
    return claims.ids[rows]


def build_body_filter(query: str) -> Q:
    """Return a substring filter for every word and quoted phrase of `query`.

    Posts are too large to index in RAM.
    """
    return Q(*(Q(body__icontains=phrase) for phrase in split_phrases(query)))


def search_posts(query: str) -> array[int]:
    def fetch_post_ids() -> IntArray:
        posts = Post.objects.filter(build_body_filter(query))
        return parse_int_array(posts.aggregate(ids=concatenate_column("id"))["ids"])

    return _sort_ids(_post_id_cache.get_or_compute(query, fetch_post_ids))
