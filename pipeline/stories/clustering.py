"""Clustering of new texts with stored groups."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pipeline.stories import scores
from pipeline.stories.agglomeration import Agglomeration
from pipeline.stories.profiles import Profile, merge_profiles
from pipeline.stories.scores import Periods, build_periods, combine_products, compute_time_factors
from pipeline.stories.terms import is_verb
from pipeline.stories.vectors import Embedding, Matrix, embed_weights, get_term_weight
from pipeline.utils.durations import DAY

type Indexes = NDArray[np.intp]
# Rows, the hosts that may absorb them, and the strength of each link.
type _HostLinks = tuple[Indexes, Indexes, NDArray[np.floating]]

_MIN_SCORE = 0.4
# A cluster of fewer texts than this is a remnant, and joins a larger one at a lower score.
_MIN_CLUSTER_SIZE = 3
_MIN_REMNANT_SCORE = 0.24
_REMNANT_LEAD_SECONDS, _REMNANT_LAG_SECONDS = 3 * DAY, 7 * DAY
# Larger clusters are one story if their score is this fraction of their scores with themselves.
_MIN_CENTROID_COSINE = 0.55
# They also need this mean score, which stops a drift into one vague topic.
_MIN_DUPLICATE_SCORE = _MIN_REMNANT_SCORE / 2
# A correction may share little with its report but a rare main term, so it needs only this cosine.
_MIN_MAIN_TERM_COSINE, _MIN_MAIN_TERM_RARITY, _MAX_MAIN_TERM_GAP_SECONDS = 0.25, 0.75, DAY // 4
_MAX_REPORT_NEGATION, _MIN_CORRECTION_NEGATION = 0.2, 0.5
# A cluster is another stage of an event if its host has less than this fraction of a main verb.
_MIN_VERB_FRACTION = 0.2
_BLOCK_SIZE = 256


def _find_true_cells(matrix: NDArray[np.bool_]) -> tuple[Indexes, Indexes]:
    """Return the result of `np.nonzero`, which is much slower on two dimensions."""
    return np.divmod(np.flatnonzero(matrix), matrix.shape[1])


def _find_links(
    embeddings: Sequence[Embedding], periods: Periods, sizes: Matrix, new_count: int
) -> sparse.coo_array:
    """Return the scores of at least _MIN_SCORE between a new text and any later row."""
    blocks = []
    for start in range(0, new_count, _BLOCK_SIZE):
        block, later = slice(start, min(start + _BLOCK_SIZE, new_count)), slice(start, None)
        block_scores = combine_products(
            *(
                part.select_rows(block).compute_products(part.select_rows(later))
                for part in embeddings
            )
        )
        rows, columns = _find_true_cells(
            block_scores >= _MIN_SCORE / scores.MAX_TIME_FACTOR * sizes[later]
        )
        values = block_scores[rows, columns] / sizes[later][columns]
        rows, columns = rows + start, columns + start
        values = values * compute_time_factors(periods[:, rows], periods[:, columns])
        is_link = (values >= _MIN_SCORE) & (rows < columns)
        blocks.append((values[is_link], rows[is_link], columns[is_link]))
    values, rows, columns = map(np.concatenate, zip(*blocks, strict=True))
    return sparse.coo_array((values, (rows, columns)), (len(sizes), len(sizes)))


def _group_by_label(rows: Indexes, labels: Indexes) -> Iterator[list[int]]:
    rows_by_label = defaultdict(list)
    for row, label in zip(rows.tolist(), labels.tolist(), strict=True):
        rows_by_label[label].append(row)
    return iter(rows_by_label.values())


def _agglomerate(
    profiles: Sequence[Profile], new_count: int, is_pinned: NDArray[np.bool_]
) -> Iterator[list[int]]:
    """Yield the average-link clusters of each set of rows that links connect."""
    embeddings = embed_weights([profile.weights for profile in profiles])
    periods = build_periods(profiles)
    sizes = np.array([profile.text_count for profile in profiles], np.float32)
    links = _find_links(embeddings, periods, sizes, new_count)
    max_scores = np.maximum(links.max(axis=0).toarray(), links.max(axis=1).toarray())
    labels = connected_components(links, directed=False)[1]
    components = list(_group_by_label(np.arange(len(profiles)), labels))
    larger_components = [component for component in components if len(component) > 2]
    product_iterators = [part.iter_own_products(larger_components) for part in embeddings]
    for component in components:
        if len(component) <= 2:  # a pair has a link only if it merges
            yield component
            continue
        rows = np.array(component)
        agglomeration = Agglomeration(
            [*map(next, product_iterators)],
            *(periods[:, rows], sizes[rows], rows >= new_count, is_pinned[rows], _MIN_SCORE),
        )
        yield from _group_by_label(rows, agglomeration.compute_labels(max_scores[rows]))


def _list_main_terms(profile: Profile) -> list[str]:
    return heapq.nlargest(2, profile.weights, key=profile.weights.__getitem__)


def _is_same_story(profile: Profile, host: Profile, cosine: float) -> bool:
    """Return whether the cluster `profile` belongs to `host`, given their centroids' `cosine`."""
    terms = _list_main_terms(profile)
    if cosine >= _MIN_CENTROID_COSINE:
        return not any(
            is_verb(term)
            and host.weights.get(term, 0) / host.text_count
            < _MIN_VERB_FRACTION * profile.weights[term] / profile.text_count
            for term in terms
        )
    # A cluster that already has its own denials is another rumour, not the corrected report.
    low_fraction, high_fraction = sorted((profile.negated_fraction, host.negated_fraction))
    if low_fraction > _MAX_REPORT_NEGATION or high_fraction < _MIN_CORRECTION_NEGATION:
        return False
    if profile.mean_timestamp is None or host.mean_timestamp is None:
        return False
    return abs(profile.mean_timestamp - host.mean_timestamp) <= _MAX_MAIN_TERM_GAP_SECONDS and any(
        get_term_weight(term) >= _MIN_MAIN_TERM_RARITY
        for term in {*terms} & {*_list_main_terms(host)}
    )


class _HostSearch:
    """The search for the hosts that absorb clusters. `profiles` is sorted largest first.

    The hosts are the clusters of at least _MIN_CLUSTER_SIZE texts, and the others are remnants.
    """

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self._profiles, self._periods = profiles, build_periods(profiles)
        self._embeddings = embed_weights([profile.weights for profile in profiles])
        self._sizes = np.array([profile.text_count for profile in profiles], np.float32)
        self.host_count = int((self._sizes >= _MIN_CLUSTER_SIZE).sum())
        self._host_parts = [part.select_rows(slice(self.host_count)) for part in self._embeddings]

    def _compute_scores(self, rows: Indexes) -> tuple[Matrix, Matrix]:
        """Return the summed scores of `rows` with each host, and those scores per pair of texts."""
        summed_scores = combine_products(
            *(
                part.select_rows(rows).compute_products(host_part)
                for part, host_part in zip(self._embeddings, self._host_parts, strict=True)
            )
        )
        pair_counts = np.outer(self._sizes[rows], self._sizes[: self.host_count])
        return summed_scores, summed_scores / pair_counts

    def _compute_time_factors(self, rows: Indexes, hosts: Indexes) -> NDArray[np.float64]:
        periods, host_periods = self._periods[:, rows], self._periods[:, hosts]
        # A remnant from days before its host would become the story's first post.
        lead_times = np.nan_to_num(host_periods[0] - periods[1]).clip(0)
        lag_times = np.nan_to_num(periods[0] - host_periods[1]).clip(0)
        delays = lead_times / _REMNANT_LEAD_SECONDS + lag_times / _REMNANT_LAG_SECONDS
        return np.asarray(compute_time_factors(periods, host_periods) / (1 + delays))

    def link_remnants(self, rows: Indexes) -> _HostLinks:
        """Return the hosts with which the remnants at `rows` score enough, with those scores."""
        mean_scores = self._compute_scores(rows)[1]
        indexes, hosts = _find_true_cells(
            mean_scores >= _MIN_REMNANT_SCORE / scores.MAX_TIME_FACTOR
        )
        values = mean_scores[indexes, hosts] * self._compute_time_factors(rows[indexes], hosts)
        is_link = values >= _MIN_REMNANT_SCORE
        return rows[indexes][is_link], hosts[is_link], values[is_link]

    def link_clusters(self, rows: Indexes) -> _HostLinks:
        """Return the larger hosts that tell the story of the hosts at `rows`, with the cosines.

        Such clusters are parts of a story whose main terms are so frequent that side remarks
        outweigh them.
        """
        summed_scores, mean_scores = self._compute_scores(rows)
        squared_norms = (part.compute_squared_norms() for part in self._host_parts)
        lengths = np.sqrt(combine_products(*squared_norms) + 1e-9)
        indexes, hosts = _find_true_cells(
            (mean_scores >= _MIN_DUPLICATE_SCORE) & (np.arange(self.host_count) < rows[:, None])
        )
        rows = rows[indexes]
        factors = np.minimum(self._compute_time_factors(rows, hosts) / scores.MIN_TIME_FACTOR, 1)
        cosines = summed_scores[indexes, hosts] / (lengths[rows] * lengths[hosts]) * factors
        links = [
            link
            for link in np.flatnonzero(cosines >= _MIN_MAIN_TERM_COSINE).tolist()
            if _is_same_story(
                self._profiles[rows[link]], self._profiles[hosts[link]], cosines[link]
            )
        ]
        return rows[links], hosts[links], cosines[links]


def _find_hosts(profiles: Sequence[Profile], is_fixed: NDArray[np.bool_]) -> Indexes:
    """Return for each of `profiles`, which are sorted largest first, the one that absorbs it.

    A row that `is_fixed`, or that has no host, is its own.
    """
    search, hosts = _HostSearch(profiles), np.arange(len(profiles))
    if not search.host_count:
        return hosts
    free_rows = np.flatnonzero(~is_fixed)
    for find_links, step_rows in (
        (search.link_clusters, free_rows[free_rows < search.host_count]),
        (search.link_remnants, free_rows[free_rows >= search.host_count]),
    ):
        for start in range(0, len(step_rows), _BLOCK_SIZE):
            rows, candidates, values = find_links(step_rows[start : start + _BLOCK_SIZE])
            order = np.argsort(values, kind="stable")
            hosts[rows[order]] = candidates[order]  # the best is assigned last
    for row in range(len(profiles)):
        hosts[row] = hosts[hosts[row]]
    return hosts


def cluster_profiles(
    new_profiles: Sequence[Profile],
    stored_profiles: Sequence[Profile] = (),
    pinned_indexes: Collection[int] = (),
) -> list[list[int]]:
    """Return clusters of indexes into `new_profiles`, which have one text, and `stored_profiles`.

    The indexes of `stored_profiles` follow those of `new_profiles`. A stored profile at one of
    `pinned_indexes` can gain new texts, but does not merge with another stored profile.
    """
    profiles, new_count = [*new_profiles, *stored_profiles], len(new_profiles)
    if not new_count:
        return [[index] for index in range(len(profiles))]
    is_pinned = np.isin(np.arange(len(profiles)), list(pinned_indexes))
    clusters = list(_agglomerate(profiles, new_count, is_pinned))
    merged = [merge_profiles([profiles[index] for index in cluster]) for cluster in clusters]
    order = sorted(range(len(clusters)), key=lambda index: -merged[index].text_count)
    clusters, merged = [clusters[index] for index in order], [merged[index] for index in order]
    has_pinned = np.array([is_pinned[cluster].any() for cluster in clusters])
    has_stored = np.array([max(cluster) >= new_count for cluster in clusters])
    rows = np.arange(len(clusters))
    hosts = _find_hosts(merged, has_pinned)
    hosts = np.where(has_stored & has_pinned[hosts], rows, hosts)
    return [
        sorted(chain.from_iterable(clusters[row] for row in group))
        for group in _group_by_label(rows, hosts)
    ]
