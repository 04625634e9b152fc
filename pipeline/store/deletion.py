"""Deletion of posts and of the rows that depend only on them."""

from collections.abc import Collection, Iterable
from itertools import batched

import numpy as np

from pipeline.models import Post, SourcePost
from pipeline.store.database import write_transaction
from pipeline.store.derivation import delete_derived_rows
from pipeline.store.story_queue import remove_posts
from pipeline.store.texts import delete_orphaned_texts
from pipeline.store.threads import mark_replies_stale
from pipeline.utils.batching import QUERY_BATCH_SIZE


def delete_posts(post_ids: Collection[int]) -> None:
    for batch in batched(post_ids, QUERY_BATCH_SIZE, strict=False):
        posts = Post.objects.filter(pk__among=batch)
        text_ids = set(posts.values_list("text", flat=True))
        delete_derived_rows(batch)
        remove_posts(batch)
        mark_replies_stale(batch)
        posts.only("id").delete()
        delete_orphaned_texts(text_ids)


def delete_orphaned_posts(post_ids: Collection[int]) -> int:
    """Delete the posts in `post_ids` that have no source link. Return their count."""
    mark_replies_stale(post_ids)
    orphaned_ids = list(
        Post.objects.filter(pk__among=post_ids, source_links=None).values_list("id", flat=True)
    )
    delete_posts(orphaned_ids)
    return len(orphaned_ids)


def delete_source_links(link_ids: Collection[int]) -> int:
    """Delete the SourcePost rows in `link_ids`. Return the number of orphaned posts deleted."""
    links = SourcePost.objects.filter(pk__among=link_ids)
    post_ids = set(links.values_list("post", flat=True))
    links.delete()
    return delete_orphaned_posts(post_ids)


def find_missing_link_ids(source_id: int, current_link_ids: Iterable[int]) -> list[int]:
    """Return the ids of the stored links of `source_id` that are not in `current_link_ids`."""
    link_ids = SourcePost.objects.filter(source=source_id).values_list("id", flat=True)
    # Read `stored_ids` first, so that a concurrently added post is not deleted.
    stored_ids = np.fromiter(link_ids.iterator(), np.int64)
    return list(stored_ids[~np.isin(stored_ids, np.fromiter(current_link_ids, np.int64))].tolist())


def delete_source_links_in_batches(link_ids: Iterable[int]) -> int:
    deleted_count = 0
    for batch in batched(link_ids, QUERY_BATCH_SIZE, strict=False):
        with write_transaction():
            deleted_count += delete_source_links(batch)
    return deleted_count
