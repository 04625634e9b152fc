"""The stories, claims and entities that distinguish groups of posts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, stats

from pipeline.graph.contrast.groups import group_posts
from pipeline.graph.contrast.items import (
    ITEM_KINDS,
    Item,
    get_item_labels,
    iter_keyword_occurrences,
    iter_occurrences,
)
from pipeline.graph.contrast.sample import PostMask, Sample
from pipeline.graph.contrast.statistics import compare_rates
from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import query_posts
from pipeline.graph.sql_expressions import IntArray
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import to_public_id

MIN_GROUP_AUTHORS = 3
MIN_ITEM_AUTHORS = 5
MAX_GROUPS = 100
CONTRAST_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("kind", "id", "label", "summary"), str),
    "denied": bool,
    "group": str,
    **dict.fromkeys(("rate", "other_rate", "difference"), float),
    **dict.fromkeys(("difference_low", "difference_high", "p_value", "q_value"), float),
    "significant": bool,
    **dict.fromkeys(("authors", "other_authors", "posts", "other_posts"), int),
}

# Each array has one value for each pair of a group and an item, in that order.
_Columns = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class GroupSize:
    name: str
    authors: int
    posts: int


@dataclass(frozen=True)
class Contrast:
    """The result of a comparison. The field names are keys in the JSON output."""

    by: str
    fdr: float
    groups: list[GroupSize]
    item_count: int
    significant_count: int  # before `top` applies
    notes: list[str]
    rows: list[dict[str, Any]]  # with the keys of CONTRAST_COLUMNS

    @property
    def summary(self) -> str:
        return (
            f"Items tested: {self.item_count:,}. Significant differences:"
            f" {self.significant_count:,}, at a false discovery rate of {100 * self.fdr:g}%."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def _format_names(names: Collection[str]) -> str:
    return (", ".join(list(names)[:10]) or "none") + ", …" * (len(names) > 10)


def _select_groups(
    post_ids_by_group: Mapping[str, IntArray], requested_names: Collection[str], sample: Sample
) -> tuple[dict[str, PostMask], list[str]]:
    """Return the post mask of each group that can be tested, and the names of the smaller ones."""
    if unknown_names := set(requested_names) - post_ids_by_group.keys():
        raise ClaimgraphError(
            f"no group is called {min(unknown_names)!r}; the groups are:"
            f" {_format_names(post_ids_by_group)}"
        )
    masks, small_groups = {}, []
    for name in requested_names or post_ids_by_group:
        if sample.count_authors(post_ids_by_group[name]) < MIN_GROUP_AUTHORS:
            small_groups.append(name)
            continue
        masks[name] = sample.build_mask(post_ids_by_group[name])
        if len(masks) > MAX_GROUPS:
            raise ClaimgraphError(
                f"there are over {MAX_GROUPS} groups: choose some, or add a filter"
            )
    if len(masks) < 2:
        raise ClaimgraphError(
            f"a comparison needs two groups of at least {MIN_GROUP_AUTHORS} authors each."
            f" Large enough: {_format_names(masks)}. Too small: {_format_names(small_groups)}"
        )
    return masks, small_groups


def _test_group(
    sample: Sample, item_matrix: sparse.csr_array, mask: PostMask, other_mask: PostMask
) -> _Columns:
    group, other = (sample.count_items(item_matrix, posts) for posts in (mask, other_mask))
    result = compare_rates(group, other)
    differences = result.rates - result.other_rates
    return {
        "rate": result.rates,
        "other_rate": result.other_rates,
        "difference": differences,
        "difference_low": np.maximum(differences - result.margins, -1),
        "difference_high": np.minimum(differences + result.margins, 1),
        "p_value": result.p_values,
        "authors": group.item_counts.count_nonzero(axis=0),
        "other_authors": other.item_counts.count_nonzero(axis=0),
        "posts": group.item_counts.sum(axis=0),
        "other_posts": other.item_counts.sum(axis=0),
    }


def run_group_tests(
    sample: Sample,
    item_matrix: sparse.csr_array,
    mask_pairs: Iterable[tuple[PostMask, PostMask]],
    fdr: float,
) -> _Columns:
    """Test each group against its others, and correct all the one-sided p-values together."""
    tests = [_test_group(sample, item_matrix, *masks) for masks in mask_pairs]
    columns = {name: np.concatenate([test[name] for test in tests]) for name in tests[0]}
    p_values = columns["p_value"]
    q_values = stats.false_discovery_control(p_values) if len(p_values) else p_values
    return columns | {
        "p_value": 2 * np.minimum(p_values, 1 - p_values),
        "q_value": q_values,
        "significant": (q_values <= fdr) & (columns["difference"] > 0),
    }


def _rank_tests(columns: _Columns, item_count: int, *, significant_only: bool) -> list[int]:
    """Return the indices of the tests to list, so that each group is among the first of them."""
    is_significant = columns["significant"]
    is_listed = is_significant if significant_only else columns["difference"] >= 0
    order = np.lexsort((-columns["difference_low"], ~is_significant))
    counters: dict[int, Iterator[int]] = defaultdict(count)
    ranks = {
        index: next(counters[index // item_count]) for index in order[is_listed[order]].tolist()
    }
    return sorted(ranks, key=lambda index: (not is_significant[index], ranks[index]))


def _build_rows(
    columns: _Columns,
    indices: Iterable[int],
    group_names: Sequence[str],
    items: Sequence[Item],
    keywords: Sequence[str],
) -> list[dict[str, Any]]:
    items_by_index = {index: items[index % len(items)] for index in indices}
    labels = get_item_labels(set(items_by_index.values()), keywords)
    rows = (
        {
            "kind": item.kind,
            "id": None if keywords else to_public_id(item.id),
            "label": labels[item][0],
            "summary": labels[item][1],
            "denied": item.is_denied,
            "group": group_names[index // len(items)],
            **{name: CONTRAST_COLUMNS[name](column[index]) for name, column in columns.items()},
        }
        for index, item in items_by_index.items()
        if item in labels
    )
    return [{name: row[name] for name in CONTRAST_COLUMNS} for row in rows]


def _list_notes(
    sample: Sample, masks: Collection[PostMask], is_grouped: PostMask, small_groups: Sequence[str]
) -> list[str]:
    group_counts = np.bincount(np.concatenate([sample.find_authors(mask) for mask in masks]))
    counts = {
        "Posts in no compared group, which are left out": np.sum(~is_grouped),
        "Posts without an author, each counted as one author": np.sum(
            sample.is_anonymous & is_grouped
        ),
        "Authors in several groups, each compared with themselves": np.sum(group_counts > 1),
    }
    notes = [f"{description}: {total:,}." for description, total in counts.items() if total]
    if small_groups:
        notes.append(
            f"Groups of under {MIN_GROUP_AUTHORS} authors, which are left out:"
            f" {_format_names(small_groups)}."
        )
    return notes


def _check_arguments(
    selection: Selection, kinds: Collection[str], keywords: Collection[str], fdr: float
) -> None:
    if selection.has_claim_filters:
        raise ClaimgraphError("a comparison takes only filters on posts")
    if unknown_kinds := set(kinds).difference(ITEM_KINDS):
        raise ClaimgraphError(f"kind: {min(unknown_kinds)!r} is not one of {', '.join(ITEM_KINDS)}")
    if kinds and keywords:
        raise ClaimgraphError("give either kinds or keywords")
    if not 0 < fdr < 1:
        raise ClaimgraphError(f"fdr: {fdr} is not between 0 and 1")
    for keyword in keywords:
        if not keyword.strip() or not query_posts(Selection(text=keyword)).exists():
            raise ClaimgraphError(f"no post contains the keyword {keyword!r}")


def compare_groups(
    by: str,
    selection: Selection | None = None,
    *,
    groups: Sequence[str] = (),
    kinds: Collection[str] = (),
    keywords: Sequence[str] = (),
    fdr: float = 0.05,
    significant_only: bool = True,
    top: int | None = None,
) -> Contrast:
    """Test whether each group's authors use each item more than those of the other groups do.

    `by` is a kept field, one of BUILT_IN_GROUPINGS, or times separated by commas. `keywords`
    replace the items, and their rows are returned even if they are not significant. The groups
    take turns, each in descending order of the difference's lower bound.
    """
    selection, keywords = selection or Selection(), list(dict.fromkeys(keywords))
    _check_arguments(selection, kinds, keywords, fdr)
    # A post in another language has no items, and would only lower its author's rates.
    posts = query_posts(selection).filter(text__is_english=True)
    post_ids_by_group, sample = group_posts(by, posts), Sample(posts)
    masks, small_groups = _select_groups(post_ids_by_group, dict.fromkeys(groups), sample)
    is_grouped = np.logical_or.reduce(list(masks.values()))
    other_masks = {
        name: other_mask
        for name, mask in masks.items()
        if len(sample.find_authors(other_mask := is_grouped & ~mask)) >= MIN_GROUP_AUTHORS
    }
    if not other_masks:
        raise ClaimgraphError(f"the groups by {by!r} have nearly the same posts")
    items, item_matrix = (
        sample.build_item_matrix(iter_keyword_occurrences(keywords), is_grouped, 0)
        if keywords
        else sample.build_item_matrix(
            iter_occurrences(selection, kinds or ITEM_KINDS), is_grouped, MIN_ITEM_AUTHORS
        )
    )
    mask_pairs = ((masks[name], other_mask) for name, other_mask in other_masks.items())
    columns = run_group_tests(sample, item_matrix, mask_pairs, fdr)
    indices = _rank_tests(columns, len(items), significant_only=significant_only and not keywords)
    notes = _list_notes(sample, masks.values(), is_grouped, small_groups)
    if untested_names := sorted(masks.keys() - other_masks.keys()):
        notes.append(f"Groups with too few authors outside them: {_format_names(untested_names)}.")
    return Contrast(
        by,
        fdr,
        [
            GroupSize(name, len(sample.find_authors(mask)), int(mask.sum()))
            for name, mask in masks.items()
        ],
        len(items),
        int(columns["significant"].sum()),
        notes,
        _build_rows(columns, indices[:top], list(other_masks), items, keywords),
    )
