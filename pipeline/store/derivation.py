"""Creation and deletion of the Mention and Evidence rows derived from stored analyses.

Both operations mark the affected claims and nodes as stale in the same transaction.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache, lru_cache
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Count
from msgspec.structs import replace

from pipeline import models
from pipeline.kb.paths import find_custom_index
from pipeline.linking.linker import Linker
from pipeline.merging.names import get_spelling
from pipeline.merging.noun_phrases import Resolution, simplify_mention
from pipeline.schema import mentions
from pipeline.schema.analysis import Analysis
from pipeline.schema.stored_analysis import StoredAnalysis, decode_analysis
from pipeline.store import bulk, pair_scores, story_queue
from pipeline.store.correction_intents import LinkedMention
from pipeline.store.correction_rules import is_hidden, load_rules, pair_mentions
from pipeline.store.database import get_setting, set_setting, write_transaction
from pipeline.store.node_resolution import NameCountRows, decrement_name_counts, read_resolution
from pipeline.store.pair_scores import NodeIds
from pipeline.store.variants import (
    OCCURRENCE_COLUMNS,
    VariantRows,
    build_occurrence,
    delete_evidence,
)
from pipeline.utils.batching import QUERY_BATCH_SIZE
from pipeline.utils.hashing import compute_id, compute_node_id

FIRST_PERSON = "first_person"
_BATCH_SIZE = 2000
_ALIAS_COLUMNS = (
    *("id", "node", "name", "surface_form", "label", "type"),
    *("linker_key", "original_node_id", "resolved_name", "mention_count"),
)

_get_linker = cache(Linker)


@lru_cache(maxsize=10_000)
def _resolve_account(
    author: str, index_directory: Path | None
) -> tuple[mentions.MentionSpan, mentions.NodeReference]:
    """Return the mention and the referent of the handle `author`."""
    name = author.lstrip("@")
    surface_form = name if " " in name else f"@{name}"
    mention = mentions.MentionSpan(0, len(surface_form), surface_form, name, "person", "name")
    return mention, _get_linker(index_directory).resolve_mentions(surface_form, [mention])[0]


def read_linked_mention(row: models.Mention) -> LinkedMention:
    """Return the stored mention `row` as it was before corrections."""
    post = row.post
    analysis = decode_analysis(post.text.serialized_analysis)
    speaker = post.original_author if post.is_repost else post.author
    if analysis.mentions[row.mention_index].form == "author" and speaker:
        mention, referent = _resolve_account(speaker, find_custom_index(settings.DATA_HOME))
        linked_mention = pair_mentions([mention], [referent])[0]
    else:
        linked_mention = pair_mentions(analysis.mentions, analysis.node_references)[
            row.mention_index
        ]
    return replace(linked_mention, resolution=read_resolution(row) or linked_mention.resolution)


class _StoredMention(NamedTuple):
    """A mention that gets a row, before other posts and corrections are considered."""

    span: mentions.MentionSpan
    referent: mentions.NodeReference  # the linker's
    resolution: Resolution | None
    name_count_id: int | None


class _Post(NamedTuple):
    occurrence: bulk.Row
    text_id: int
    text: str
    analysis: StoredAnalysis
    mentions: dict[int, _StoredMention]  # by index


class _DerivedRows:
    """A buffer of the node, alias, mention and evidence rows for a batch of posts."""

    def __init__(self) -> None:
        self._rules, self._resolves_first_person = load_rules(), get_setting(FIRST_PERSON)
        self._index_directory = (
            find_custom_index(settings.DATA_HOME) if self._resolves_first_person else None
        )
        self._posts: list[_Post] = []
        self._name_counts = NameCountRows()
        self._nodes: dict[int, bulk.Row] = {}
        self._alias_ids: dict[tuple[Any, ...], int] = {}
        self._mentions: list[bulk.Row] = []
        self._variants = VariantRows(self._rules)

    def add_post(self, post: AnalyzedPost) -> None:
        timestamp = int(post.created_at.timestamp()) if post.created_at else None
        occurrence = build_occurrence(post.id, timestamp, post.author, post.text, post.is_repost)
        speaker, analysis = post.original_author if post.is_repost else post.author, post.analysis
        stored_mentions = {}
        mention_pairs = zip(analysis.mentions, analysis.node_references, strict=True)
        for index, (mention, referent) in enumerate(mention_pairs):
            if mention.form == "author":
                if not (self._resolves_first_person and speaker):
                    continue
                mention, referent = _resolve_account(speaker, self._index_directory)
            resolution = simplify_mention(mention, referent)
            spelling = get_spelling(mention, resolution.referent if resolution else referent)
            count_id = self._name_counts.add_mention(spelling, timestamp) if spelling else None
            stored_mentions[index] = _StoredMention(mention, referent, resolution, count_id)
        self._posts.append(_Post(occurrence, post.text_id, post.text, analysis, stored_mentions))

    def _add_mention(
        self,
        mention: _StoredMention,
        resolution: Resolution | None,
        referent: mentions.NodeReference,
    ) -> tuple[int, int]:
        """Add `mention` to its final node `referent`. Return the ids of its node and alias."""
        node_id = compute_node_id(referent.key)
        node_columns = (referent.key, referent.entity, referent.label, referent.type)
        self._nodes[node_id] = (node_id, *node_columns, is_hidden(referent))
        linker_key = mention.referent.key
        uncorrected_key = resolution.referent.key if resolution else linker_key
        alias = (
            *(node_id, mention.span.name_key, mention.span.label, referent.label, referent.type),
            uncorrected_key if uncorrected_key != referent.key else None,
            compute_node_id(linker_key) if linker_key != referent.key else None,
            resolution.name if resolution else None,
        )
        if (alias_id := self._alias_ids.get(alias)) is None:
            alias_id = self._alias_ids[alias] = compute_id(*alias)
        return node_id, alias_id

    def _resolve_post(
        self, post: _Post, stored_resolutions: Mapping[int | None, Resolution]
    ) -> NodeIds:
        analysis, referents = post.analysis, dict[int, mentions.NodeReference]()
        linked_mentions = (
            pair_mentions(analysis.mentions, analysis.node_references) if self._rules else []
        )
        node_ids: list[int | None] = [None] * len(analysis.mentions)
        for index, mention in post.mentions.items():
            resolution = stored_resolutions.get(mention.name_count_id, mention.resolution)
            referent = resolution.referent if resolution else mention.referent
            if self._rules:
                if analysis.mentions[index].form == "author":
                    (linked_mentions[index],) = pair_mentions([mention.span], [mention.referent])
                linked_mentions[index] = replace(linked_mentions[index], resolution=resolution)
                referent = self._rules.resolve_mention(linked_mentions[index])
            node_id, alias_id = self._add_mention(mention, resolution, referent)
            referents[index], node_ids[index] = referent, node_id
            self._mentions.append(
                (*post.occurrence, index, node_id, alias_id, mention.name_count_id)
            )
        self._variants.add_post(post.occurrence, post.text, analysis, referents, linked_mentions)
        return tuple(node_ids)

    def write_rows(self) -> set[tuple[int, NodeIds]]:
        """Store the rows, and return each post's text id with the nodes of its mentions."""
        resolutions = self._name_counts.write_rows()
        results = {(post.text_id, self._resolve_post(post, resolutions)) for post in self._posts}
        columns: tuple[str, ...] = ("id", "key", "entity", "label", "type", "hidden")
        bulk.insert_rows(
            models.Node, columns, self._nodes.values(), replace_fields=["hidden", "is_stale"]
        )
        counts = Counter([mention[-2] for mention in self._mentions])
        aliases = ((key, *alias, counts[key]) for alias, key in self._alias_ids.items())
        bulk.insert_rows(models.Alias, _ALIAS_COLUMNS, aliases, increment_fields=["mention_count"])
        columns = (*OCCURRENCE_COLUMNS, "mention_index", "node", "alias", "name_count")
        bulk.insert_rows(models.Mention, columns, self._mentions)
        self._variants.write_rows()
        return results


class AnalyzedPost(NamedTuple):
    """A stored post, as far as its derived rows depend on it."""

    id: int
    created_at: datetime | None
    author: str | None
    is_repost: bool
    original_author: str | None
    text_id: int
    text: str  # cleaned
    analysis: StoredAnalysis


def load_analyzed_posts(post_ids: Collection[int]) -> Iterator[AnalyzedPost]:
    for batch in batched(post_ids, QUERY_BATCH_SIZE, strict=False):
        rows = models.Post.objects.filter(pk__among=batch).values_list(
            *AnalyzedPost._fields[:-2], "text__cleaned", "text__serialized_analysis"
        )
        for *values, analysis in rows:
            yield AnalyzedPost._make((*values, decode_analysis(analysis)))


def _derive_posts(posts: Iterable[AnalyzedPost]) -> dict[int, set[NodeIds]]:
    """Create the rows of `posts`. Return the distinct resolutions of each text, by its id."""
    node_ids_by_text = defaultdict(set)
    for batch in batched(posts, _BATCH_SIZE, strict=False):
        rows = _DerivedRows()
        for post in batch:
            rows.add_post(post)
        for text_id, node_ids in rows.write_rows():
            node_ids_by_text[text_id].add(node_ids)
    return node_ids_by_text


def create_derived_rows(posts: Sequence[AnalyzedPost]) -> None:
    """Create mentions and evidence for `posts`, which must have none."""
    story_queue.queue_posts({post.id: post.created_at for post in posts})
    bulk.mark_rows_stale(models.Text, pair_scores.find_unscored_texts(_derive_posts(posts)))


def delete_derived_rows(post_ids: Collection[int]) -> None:
    """Delete the mentions and evidence of `post_ids`, and decrement their aliases' counts."""
    for batch in batched(post_ids, QUERY_BATCH_SIZE, strict=False):
        delete_evidence(batch)
        bulk.mark_rows_stale(models.Text, pair_scores.find_ambiguous_texts(batch))
        mentions = models.Mention.objects.filter(post__among=batch)
        models.Node.objects.filter(pk__in=mentions.values("node")).update(is_stale=True)
        alias_counts = dict(mentions.values_list("alias").annotate(Count("id")))
        aliases = models.Alias.objects.filter(pk__among=alias_counts)
        rows = [
            (count - alias_counts[alias_id], alias_id)
            for alias_id, count in aliases.values_list("id", "mention_count")
        ]
        bulk.update_rows(models.Alias, ["mention_count"], rows)
        aliases.filter(mention_count=0).delete()
        decrement_name_counts(mentions)
        mentions.delete()


def set_first_person_resolution(is_enabled: bool) -> None:
    """Set whether "I" and "we" resolve to the author, and mark the affected texts as stale."""
    with write_transaction():
        if bool(get_setting(FIRST_PERSON)) != is_enabled:
            set_setting(FIRST_PERSON, is_enabled)
            texts = models.Text.objects.values_list("id", "serialized_analysis").iterator()
            first_person_text_ids = [
                text_id
                for text_id, serialized_analysis in texts
                if any(
                    mention.form == "author"
                    for mention in decode_analysis(serialized_analysis).mentions
                )
            ]
            bulk.mark_rows_stale(models.Text, first_person_text_ids)


def resolve_mention_node_ids(analyses: Mapping[int, Analysis]) -> dict[int, list[int]]:
    """Return the node id of each mention in `analyses`, by text id, ignoring other posts."""
    rules = load_rules()
    return {
        text_id: [compute_node_id(referent.key) for referent in rules.resolve_referents(analysis)]
        for text_id, analysis in analyses.items()
    }


def rebuild_derived_rows(text_ids: Collection[int]) -> None:
    """Rebuild the derived rows of `text_ids`, after a change of analysis, resolution or rules."""
    post_ids = list(models.Post.objects.filter(text__among=text_ids).values_list("id", flat=True))
    delete_derived_rows(post_ids)
    pair_scores.move_pair_scores(_derive_posts(load_analyzed_posts(post_ids)))
    story_queue.mark_posts_stale(post_ids)
    models.Text.objects.filter(pk__among=text_ids).update(is_stale=False)
