"""Measures how often `contrast` finds a difference between random groups of authors.

usage: python benchmarks/contrast.py DATA_DIRECTORY [SHUFFLES]

Any finding is false, so the fraction of shuffles with one is the false discovery rate. For
comparison, the same splits are tested by post, with a z-test and the same correction.
"""

import os
import sys
from pathlib import Path

import django
import numpy as np
from scipy import stats

os.environ["DJANGO_SETTINGS_MODULE"] = "pipeline.settings"
django.setup()

from pipeline.graph.contrast import comparison, items  # noqa: E402
from pipeline.graph.contrast.sample import Sample  # noqa: E402
from pipeline.graph.contrast.statistics import GroupCounts  # noqa: E402
from pipeline.graph.filters import Selection  # noqa: E402
from pipeline.models import Post  # noqa: E402
from pipeline.store.database import open_store  # noqa: E402
from pipeline.store.refresh import refresh_stale_rows  # noqa: E402

FDR = 0.05
GROUP_PROPORTIONS = ((1, 1), (1, 9), (1, 1, 1, 1))


def count_findings_by_post(groups: tuple[GroupCounts, ...]) -> int:
    counts = np.array([group.item_counts.sum(axis=0) for group in groups])
    sizes = np.array([[group.text_counts.sum()] for group in groups])
    pooled_rates = counts.sum(axis=0) / sizes.sum()
    variances = pooled_rates * (1 - pooled_rates) * (1 / sizes).sum()
    scores = np.diff(counts / sizes, axis=0)[0] / np.sqrt(variances)
    return int(np.sum(stats.false_discovery_control(2 * stats.norm.sf(abs(scores))) <= FDR))


def main(data_directory: str, shuffle_count: str = "200") -> None:
    open_store(Path(data_directory))
    refresh_stale_rows()
    posts = Post.objects.filter(text__is_english=True, author__isnull=False)
    post_ids, authors = map(np.array, zip(*posts.values_list("id", "author"), strict=True))
    names, post_authors = np.unique(authors, return_inverse=True)
    sample = Sample(posts)
    tested_items, item_matrix = sample.build_item_matrix(
        items.iter_occurrences(Selection(), items.ITEM_KINDS),
        sample.build_mask(post_ids),
        comparison.MIN_ITEM_AUTHORS,
    )
    print(f"{len(names):,} authors, {len(tested_items):,} items")
    generator = np.random.default_rng(0)
    for proportions in GROUP_PROPORTIONS:
        labels = np.resize(np.repeat(range(len(proportions)), proportions), len(names))
        if np.bincount(labels).min() < comparison.MIN_GROUP_AUTHORS:
            continue
        by_author, by_post = [], []
        for _ in range(int(shuffle_count)):
            post_labels = generator.permutation(labels)[post_authors]
            masks = [sample.build_mask(post_ids[post_labels == label]) for label in set(labels)]
            mask_pairs = [(mask, ~mask) for mask in masks]
            columns = comparison.run_group_tests(sample, item_matrix, mask_pairs, FDR)
            by_author.append(columns["significant"].sum())
            groups = tuple(sample.count_items(item_matrix, mask) for mask in mask_pairs[0])
            by_post.append(count_findings_by_post(groups))
        print(
            f"groups of {np.bincount(labels).tolist()} authors: a finding in"
            f" {np.count_nonzero(by_author)} of {shuffle_count} shuffles; by post, in"
            f" {np.count_nonzero(by_post)}, with a median of {np.median(by_post):g} findings"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
