"""A source with the options and filters that one run applies to it."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path

from pipeline.sources.base import Checkpoint, Item, PostSource, Skipped
from pipeline.sources.options import DEFAULTS, ReadingOptions, serialize_options
from pipeline.sources.records import PostRecord, Rejection
from pipeline.utils.hashing import compute_id

_LOW_BITS_MASK = 2**32 - 1


def compute_sample_key(post: PostRecord) -> float:
    """Return a fixed number in [0, 1) for `post`, so that larger samples contain smaller ones."""
    return compute_id("sample", post.key) % 2**53 / 2**53


@dataclass(frozen=True)
class SourceJob:
    source: PostSource
    reading_options: ReadingOptions = DEFAULTS
    since: datetime | None = None
    until: datetime | None = None
    sample_fraction: float = 1.0
    prune: bool = False
    directory: Path | None = None  # the directory argument that contains this file
    # The items selected by `sample_posts`, used instead of reading the source again.
    sampled_items: Sequence[Item] | None = None

    @property
    def id(self) -> int:
        return compute_id("source", self.source.uri)

    @property
    def options_hash(self) -> int:
        """The hash of the options for which a checkpoint is valid.

        The high 32 bits hash only the field mapping and time zone.
        """
        paths = self.reading_options.get_explicit_paths()
        paths.pop("reply_to", None)  # It does not change a post's key.
        mapping_hash = compute_id(paths, self.reading_options.time_zone)
        full_hash = compute_id(
            serialize_options(self.reading_options), self.since, self.until, self.sample_fraction
        )
        return mapping_hash & ~_LOW_BITS_MASK | full_hash & _LOW_BITS_MASK

    def has_same_mapping(self, options_hash: int) -> bool:
        return not (options_hash ^ self.options_hash) & ~_LOW_BITS_MASK

    def filter_item(self, item: Item) -> Item:
        """Apply the period and the sample.

        A filtered post or a rejection is returned without its document, so a stored copy stays.
        """
        if isinstance(item, Rejection):
            return replace(item, document=None)
        if not isinstance(item, PostRecord):
            return item
        created_at = item.created_at
        if (self.since or self.until) and not created_at:
            return Skipped("without a time")
        if created_at and (
            (self.since and created_at < self.since) or (self.until and created_at >= self.until)
        ):
            return Skipped("outside the period")
        return (
            item
            if self.sample_fraction == 1 or compute_sample_key(item) < self.sample_fraction
            else Skipped("not in the sample")
        )

    def includes_post(self, post: PostRecord) -> bool:
        """Return whether `post` is in the period and the sample."""
        if self.sampled_items is not None:
            return post.key in self._sample_keys
        return self.filter_item(post) is post

    @cached_property
    def _sample_keys(self) -> set[int]:
        return {item.key for item in self.sampled_items or () if isinstance(item, PostRecord)}

    def read_items(self, checkpoint: object = None) -> Iterable[Item]:
        if self.prune and not self.source.has_current_keys(checkpoint):
            # Pruning would delete the posts under their old keys, so store the new ones first.
            checkpoint = None
        return (
            self.source.read_records(checkpoint)
            if self.sampled_items is None
            else self.sampled_items
        )


def sample_posts(jobs: Sequence[SourceJob], sample_size: int) -> list[SourceJob]:
    """Return `jobs` restricted to a random sample of `sample_size` posts across all of them."""
    items_by_job: list[list[Item]] = [[] for _ in jobs]
    sequence_numbers = count()

    def iterate_keyed_posts() -> Iterator[tuple[float, int, int, PostRecord]]:
        for job_index, job in enumerate(jobs):
            for item in map(job.filter_item, job.read_items()):
                if isinstance(item, PostRecord):
                    yield compute_sample_key(item), next(sequence_numbers), job_index, item
                elif (
                    not isinstance(item, Checkpoint | Skipped)
                    and len(items_by_job[job_index]) < sample_size
                ):
                    items_by_job[job_index].append(item)

    for _, _, job_index, post in heapq.nsmallest(sample_size, iterate_keyed_posts()):
        items_by_job[job_index].append(post)
    return [
        replace(job, sampled_items=items) for job, items in zip(jobs, items_by_job, strict=True)
    ]
