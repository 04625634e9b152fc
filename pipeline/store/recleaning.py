"""Applies changed cleaning rules to stored posts."""

from collections.abc import Collection, Iterator, Mapping
from itertools import batched

from django.db.models import QuerySet
from msgspec import json

from pipeline.models import Attribute, Post
from pipeline.schema.analysis import Analysis
from pipeline.store import bulk
from pipeline.store.derivation import create_derived_rows, delete_derived_rows, load_analyzed_posts
from pipeline.store.texts import NON_ENGLISH_TEXT_ID, add_texts, delete_orphaned_texts
from pipeline.text.cleaning import CleanedText, clean
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.hashing import compute_id


def find_changed_posts(posts: QuerySet[Post]) -> Iterator[tuple[int, int, CleanedText]]:
    """Yield (post id, stored text id, new cleaning) for the `posts` that now clean differently."""
    for post_id, text_id, body, offsets in posts.values_list(
        "id", "text", "body", "offsets"
    ).iterator():
        cleaned = clean(body)
        is_same_mapping = json.encode(cleaned.offsets.edits) == json.encode(offsets)
        if compute_id(cleaned.text) != text_id or not is_same_mapping:
            yield post_id, text_id, cleaned


def reclean_posts(
    post_ids: Collection[int], analyses: Mapping[int, Analysis], version_id: int
) -> None:
    """Move posts to their newly cleaned texts. The caller holds the transaction.

    The posts are read again, because one may have been edited or erased during the analysis.
    """
    for batch in batched(post_ids, QUERY_BATCH_SIZE, strict=False):
        posts = Post.objects.filter(pk__among=batch).exclude(text=NON_ENGLISH_TEXT_ID)
        rows, texts, previous_text_ids = [], {}, {}
        for post_id, previous_text_id, cleaned in find_changed_posts(posts):
            text_id = compute_id(cleaned.text)
            texts[text_id] = cleaned.text
            rows.append((text_id, cleaned.offsets.edits, post_id))
            if text_id != previous_text_id:
                previous_text_ids[post_id] = previous_text_id
        add_texts(texts, analyses, version_id)
        delete_derived_rows(previous_text_ids)
        # An attribute's mention index and span refer to the previous text.
        Attribute.objects.filter(post__among=previous_text_ids).delete()
        bulk.update_rows(Post, ("text", "offsets"), rows)
        create_derived_rows([*load_analyzed_posts(previous_text_ids)])
        delete_orphaned_texts(set(previous_text_ids.values()))
