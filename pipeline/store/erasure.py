"""Permanent deletion of posts. Only tombstone hashes remain, so that later runs skip the posts."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import batched

from django.conf import settings

from pipeline.models import (
    Alias,
    Correction,
    Post,
    Prototype,
    Setting,
    Source,
    Suggestion,
    Tombstone,
)
from pipeline.sources import records
from pipeline.store import bulk, post_lookup, redaction, repost_tombstones
from pipeline.store.corrections import delete_undone_corrections
from pipeline.store.database import (
    get_setting,
    set_setting,
    truncate_write_ahead_log,
    write_transaction,
)
from pipeline.store.deletion import delete_posts
from pipeline.store.incoming_posts import IncomingPost
from pipeline.store.kb_enrichment import enrich_from_dbpedia, prune_sparql_cache
from pipeline.store.redaction import compute_id_hash
from pipeline.store.refresh import refresh_stale_rows
from pipeline.store.threads import erase_parent_ids
from pipeline.utils.atomic_write import delete_abandoned_partial_files
from pipeline.utils.hashing import compute_author_hash
from pipeline.utils.paths import COMPLETION_MODEL

_CUTOFF_SETTING = "forgotten_before"
_DELETE_BATCH_SIZE = 5000
# The search for near matches is a table scan for each value.
_MAX_REPORTED_VALUES = 5
_WORD = re.compile(r"\w+")
_log = logging.getLogger(__name__)


def _compute_post_hashes(
    post: records.PostRecord | Post, external_id: str | None, key: int
) -> list[int]:
    """Return the hashes of `post`.

    A tombstone for any of them erases it. A repost also has its original's hashes.
    """
    hashes = [
        key,
        *(compute_id_hash(post_id) for post_id in (external_id, post.original_id) if post_id),
    ]
    hashes += [compute_author_hash(name) for name in (post.author, post.original_author) if name]
    if post.is_repost:
        body = post.body if isinstance(post, Post) else post.text
        hashes += repost_tombstones.compute_repost_hashes(post, body)
    return hashes


def get_cutoff() -> datetime | None:
    return (
        datetime.fromisoformat(timestamp) if (timestamp := get_setting(_CUTOFF_SETTING)) else None
    )


def clear_cutoff() -> None:
    """Delete the cutoff, and the checkpoints that would keep `ingest` from rereading sources."""
    with write_transaction():
        if Setting.objects.filter(name=_CUTOFF_SETTING).delete()[0]:
            Source.objects.update(checkpoint=None)


def exclude_erased_posts(incoming_posts: Sequence[IncomingPost]) -> list[IncomingPost]:
    """Return the `incoming_posts` that match no tombstone and are not older than the cutoff."""
    if cutoff := get_cutoff():
        incoming_posts = [
            incoming
            for incoming in incoming_posts
            if (incoming.post.created_at or cutoff) >= cutoff
        ]
    if not Tombstone.objects.exists():
        return list(incoming_posts)
    hashes_per_post = [
        [
            candidate.link_id,
            *_compute_post_hashes(candidate.post, candidate.post.id, candidate.key),
            *repost_tombstones.compute_truncated_repost_hashes(candidate.post),
        ]
        for candidate in incoming_posts
    ]
    tombstones = bulk.find_stored_ids(
        Tombstone, {post_hash for hashes in hashes_per_post for post_hash in hashes}
    )
    return [
        incoming
        for incoming, hashes in zip(incoming_posts, hashes_per_post, strict=True)
        if tombstones.isdisjoint(hashes)
    ]


def matches_tombstone(record: str) -> bool:
    """Return whether the unparsed `record` contains an erased author name or post id."""
    return Tombstone.objects.exists() and bool(
        bulk.find_stored_ids(Tombstone, redaction.find_hashes(record))
    )


def _compute_tombstones_for_ids(ids: Sequence[str], source: str | None) -> Iterator[int]:
    ids_by_post: dict[Post, set[str]] = defaultdict(set)
    for match in post_lookup.match_posts(ids, source):
        if match.is_global:
            yield from post_lookup.compute_platform_keys(match.post_id)
            if len(match.post_id) >= repost_tombstones.MIN_UNIQUE_ID_LENGTH:
                yield compute_id_hash(match.post_id)
        for post in match.posts:
            yield post.id
            yield from post.source_links.values_list("id", flat=True)
            is_id = not post_lookup.is_url(match.post_id)
            ids_by_post[post] |= {post.external_id or match.post_id, *[match.post_id] * is_id}
    yield from repost_tombstones.compute_original_hashes(ids_by_post)


def _describe_values(
    values: Sequence[str],
    noun: str,
    compute_hash: Callable[[str], int],
    format_suggestions: Callable[[str], str],
) -> Iterator[str]:
    for value in values[:_MAX_REPORTED_VALUES]:
        if Tombstone.objects.filter(pk=compute_hash(value)).exists():
            yield f"The {noun} {value!r} was forgotten before."
        else:
            yield f"No stored post has the {noun} {value!r}{format_suggestions(value)}."
    if (remaining_count := len(values) - _MAX_REPORTED_VALUES) > 0:
        yield f"{remaining_count:,} more {noun}s match no stored post."


def describe_unmatched(ids: Sequence[str], source: str | None, authors: Sequence[str]) -> list[str]:
    """Return a message for each of the `ids` and `authors` that matches no stored post."""
    unmatched = [match.post_id for match in post_lookup.match_posts(ids, source) if not match.posts]
    urls = [value for value in unmatched if post_lookup.is_url(value)]
    post_ids = [value for value in unmatched if not post_lookup.is_url(value)]
    names = {compute_author_hash(name): name for name in authors}
    for column in ("author", "original_author") if names else ():
        for name in Post.objects.values_list(column, flat=True).distinct().iterator():
            if name:
                names.pop(compute_author_hash(name), None)
    messages = [
        *_describe_values(post_ids, "id", compute_id_hash, post_lookup.suggest_post_ids),
        *_describe_values(urls, "URL", compute_id_hash, post_lookup.suggest_post_ids),
        *_describe_values(
            [*names.values()], "author", compute_author_hash, post_lookup.suggest_authors
        ),
    ]
    if post_ids or names:
        messages.append("Later runs still skip the posts of a forgotten id or author.")
    return messages


def _find_posts_by_hashes(hashes: set[int]) -> set[int]:
    deferred_fields = "url", "offsets", "images", "created_at", "edited_at"
    posts = Post.objects.defer(*deferred_fields) if hashes else Post.objects.none()
    post_keys = {
        post.id
        for post in posts.iterator()
        if not hashes.isdisjoint(_compute_post_hashes(post, post.external_id, post.id))
    }
    # A repost may contain only its original's id, and not the author.
    repost_rows = posts.exclude(original_id=None).values_list("id", "platform", "original_id")
    return post_keys | {
        key
        for key, platform, original_id in repost_rows.iterator()
        if repost_tombstones.compute_original_key(platform, original_id) in post_keys
    }


def _find_posts_before(before: datetime | None) -> set[int]:
    posts = Post.objects.filter(created_at__lt=before) if before else Post.objects.none()
    return set(posts.values_list("id", flat=True))


def _add_tombstones(hashes: Iterable[int]) -> None:
    bulk.insert_rows(Tombstone, ["id"], ([tombstone_hash] for tombstone_hash in hashes))


def _delete_unparsed_copies(tombstones: set[int], post_keys: Collection[int]) -> None:
    """Delete the rejected records and run errors that quote the forgotten authors or posts."""
    hashes, texts = set(tombstones), set[str]()
    rows = Post.objects.filter(pk__among=post_keys).values_list("external_id", "body")
    for post_id, text in rows.iterator():
        if " " in text.strip():  # A single word may be any record's value, such as "true".
            texts.add(text.strip())
        if post_id and len(post_id) >= repost_tombstones.MIN_UNIQUE_ID_LENGTH:
            hashes.add(compute_id_hash(post_id))
    if record_ids := redaction.find_rejected_records(hashes, texts):
        redaction.delete_rejected_records(record_ids)
        _log.info("Deleted %s rejected records.", f"{len(record_ids):,}")
    redaction.redact_run_errors(hashes)


def _pad_words(text: str) -> str:
    """Return the words of `text` between spaces. A story's label has quotes and punctuation."""
    return f" {' '.join(_WORD.findall(text)) or text} "


def _find_names_in_corrections() -> set[str]:
    """Return the node names that occur both in stored posts and in a correction's description."""
    descriptions = " \n ".join(Correction.objects.values_list("description", flat=True))
    if not descriptions:
        return set()
    padded_text = _pad_words(descriptions)
    words = set(padded_text.split())
    names = Alias.objects.values_list("surface_form", "label").iterator()
    return {
        name
        for pair in names
        for name in pair
        if words.issuperset((padded_name := _pad_words(name)).split())
        and padded_name in padded_text
    }


def _report_corrections(deleted_names: Collection[str]) -> None:
    corrections = Correction.objects.order_by("id").values_list("id", "description")
    correction_ids = [
        str(correction_id)
        for correction_id, description in corrections
        if any(name in description for name in deleted_names)
    ]
    if correction_ids:
        _log.warning(
            "These corrections hold a name that only the forgotten posts had: %s."
            " To erase one, run `claimgraph correct undo N` and then `forget` again.",
            ", ".join(correction_ids),
        )


def forget_posts(
    *,
    ids: Sequence[str] = (),
    source: str | None = None,
    authors: Iterable[str] = (),
    before: datetime | None = None,
    dry_run: bool = False,
) -> int:
    """Delete the selected posts and their derived data, add tombstones, and return the post count.

    With `dry_run`, only count.
    """
    tombstones = {*map(compute_author_hash, authors), *_compute_tombstones_for_ids(ids, source)}
    if dry_run:
        return len(_find_posts_by_hashes(tombstones) | _find_posts_before(before))
    # Write `tombstones` first, so that a concurrent run cannot add the posts again.
    with write_transaction():
        _add_tombstones(tombstones)
        if before:
            set_setting(_CUTOFF_SETTING, max(before, get_cutoff() or before).isoformat())
    matched_keys = _find_posts_by_hashes(tombstones)
    if tombstones:
        _delete_unparsed_copies(tombstones, matched_keys)
        refresh_stale_rows()
        with write_transaction():
            erase_parent_ids(matched_keys, tombstones)
    keys_to_delete = sorted(matched_keys | _find_posts_before(before))
    if tombstones or keys_to_delete:
        delete_undone_corrections()  # They are kept for redo, and may quote these posts.
    previous_names = _find_names_in_corrections()
    if keys_to_delete:
        # Inferred data may depend on these posts. Delete it first, in case this run is interrupted.
        (settings.DATA_HOME / COMPLETION_MODEL).unlink(missing_ok=True)
        with write_transaction():
            _add_tombstones(matched_keys)  # Another copy of a post may lack its author.
            Suggestion.objects.all().delete()
            Prototype.objects.all().delete()
    for keys in batched(keys_to_delete, _DELETE_BATCH_SIZE, strict=False):
        with write_transaction():
            delete_posts(keys)
    refresh_stale_rows()
    enrich_from_dbpedia(None)  # A claim whose leader is deleted has a new wording.
    prune_sparql_cache()
    delete_abandoned_partial_files(settings.DATA_HOME)
    _report_corrections(previous_names - _find_names_in_corrections())
    truncate_write_ahead_log()
    return len(keys_to_delete)
