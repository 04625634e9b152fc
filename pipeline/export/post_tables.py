"""The `posts` and `evidence` tables. Both stream the selected posts in chronological order."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import batched
from typing import Any

from django.db.models import F

from pipeline.export.claims import iter_claim_records
from pipeline.export.columns import name_metadata_columns
from pipeline.export.evidence import (
    MAX_REPEATED_TEXT_LENGTH,
    TRUNCATED_TEXT_LENGTH,
    get_exported_post_id,
)
from pipeline.export.provenance import build_provenance
from pipeline.export.records import ExportOptions, Row, Table, format_timestamp
from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import query_posts
from pipeline.models import Evidence, Post, PostMetadata, Reply
from pipeline.schema.analysis import Span
from pipeline.schema.stored_analysis import StoredStatement, decode_analysis
from pipeline.store.story_stances import decide_thread_stances
from pipeline.text.cleaning import OffsetMap
from pipeline.utils.hashing import to_public_id

_BATCH_SIZE = 1000
_STATEMENT_COLUMNS = {
    **dict.fromkeys(("post_id", "claim_id", "subject", "predicate", "object", "reading"), str),
    "negated": bool,
    **dict.fromkeys(("modality", "speaker", "quantity", "extractor"), str),
    "confidence": float,
    **{
        f"{part}_{boundary}": int
        for part in ("subject", "predicate", "object")
        for boundary in ("start", "end")
    },
    **dict.fromkeys(("subject_id", "object_id", "frame"), str),
}
_THREAD_COLUMNS = {
    "reply_to": str,
    "is_quote": bool,
    "parent_key": str,
    "thread_key": str,
    "thread_stance": str,
}


class SelectedPosts:
    """The posts that pass the post filters and, under claim filters, state a selected claim."""

    def __init__(self, selection: Selection, options: ExportOptions) -> None:
        self._options, self._posts = options, query_posts(selection)
        self._claim_ids: Collection[int] | None = None
        if selection.has_claim_filters:
            self._claim_ids = {claim.id for claim in iter_claim_records(selection)}
            evidence = Evidence.objects.filter(claim__among=self._claim_ids)
            self._posts = self._posts.filter(pk__in=evidence.values("post"))
        metadata = PostMetadata.objects.values_list("name", flat=True).distinct()
        self._metadata_columns = name_metadata_columns(
            sorted(metadata) if options.include_metadata else ()
        )
        self.columns: dict[str, type] = {
            **{"post_id": str, "created_at": str, "is_repost": bool},
            **dict.fromkeys(("platform", "post_key", *self._metadata_columns.values()), str),
            **dict.fromkeys(("author", "url") if options.include_authors else (), str),
            **dict.fromkeys(("text",) if options.include_text else (), str),
        }

    def includes_claim(self, claim_id: int) -> bool:
        return self._claim_ids is None or claim_id in self._claim_ids

    def iter_batches(self) -> Iterator[dict[int, Row]]:
        """Yield batches of {post's primary key: its row}, oldest first."""
        ordered_posts = self._posts.order_by(F("created_at").asc(nulls_last=True), "id")
        post_ids = ordered_posts.values_list("id", flat=True).iterator()
        return map(self._load_rows, batched(post_ids, _BATCH_SIZE, strict=False))

    def _load_rows(self, post_ids: Sequence[int]) -> dict[int, Row]:
        rows: dict[int, Row] = {post_id: {} for post_id in post_ids}
        posts: Any = Post.objects.filter(pk__among=post_ids).values_list(
            *("id", "external_id", "created_at", "is_repost", "platform", "author", "url", "body"),
            named=True,
        )
        for post in posts:
            rows[post.id] = {
                "post_id": get_exported_post_id(post.external_id, self._options),
                "created_at": format_timestamp(post.created_at),
                "is_repost": post.is_repost,
                "platform": post.platform,
                "post_key": to_public_id(post.id),
            }
            if self._options.include_authors:
                rows[post.id] |= {"author": post.author, "url": post.url}
            if self._options.include_text:
                rows[post.id]["text"] = post.body
        if self._metadata_columns:
            metadata = PostMetadata.objects.filter(post__among=post_ids)
            for post_id, name, value in sorted(metadata.values_list("post", "name", "value")):
                row, column = rows[post_id], self._metadata_columns[name]
                row[column] = f"{row[column]}; {value}" if column in row else value
        return rows


def _add_thread_columns(rows: dict[int, Row], options: ExportOptions) -> Iterator[Row]:
    replies = list(Reply.objects.filter(pk__among=rows))
    parents = Post.objects.filter(pk__among={reply.parent_id for reply in replies} - {None})
    external_ids: dict[int | None, str | None] = dict(parents.values_list("id", "external_id"))
    for reply in replies:
        parent_id = external_ids.get(reply.parent_id) or reply.reply_to or None
        rows[reply.id] |= {
            "reply_to": get_exported_post_id(parent_id, options),
            "is_quote": reply.is_quote,
            "parent_key": reply.parent_id and to_public_id(reply.parent_id),
            "thread_key": to_public_id(reply.root_id),
        }
    for post_id, stance in decide_thread_stances(rows).items():
        rows[post_id]["thread_stance"] = stance.stance
    for row in rows.values():
        yield {"reply_to": None, "is_quote": False, "thread_key": row["post_key"]} | row


def build_posts_table(selection: Selection, options: ExportOptions) -> Table:
    posts = SelectedPosts(selection, options)
    rows = (row for batch in posts.iter_batches() for row in _add_thread_columns(batch, options))
    return Table(posts.columns | _THREAD_COLUMNS, rows, build_provenance(selection, options))


def _compute_offsets(statement: StoredStatement, offset_map: OffsetMap) -> Row:
    """Return the start and end in the original post of each part that `statement` has."""
    spans_by_part: dict[str, Sequence[Span]] = {
        "subject": statement.spans["subject"],
        "predicate": [statement.predicate_span] if statement.predicate_span else [],
        "object": [] if statement.object is None else statement.spans["object"],
    }
    offsets: Row = {}
    for part, spans in spans_by_part.items():
        if spans:
            start, end = min(span[0] for span in spans), max(span[1] for span in spans)
            offsets[f"{part}_start"], offsets[f"{part}_end"] = offset_map.to_original_span(
                start, end
            )
    return offsets


def _iter_evidence_rows(posts: SelectedPosts, post_rows: dict[int, Row]) -> Iterator[Row]:
    evidence_by_post = defaultdict(list)
    evidence: Any = Evidence.objects.filter(post__among=post_rows, claim__weight__gt=0)
    for row in evidence.order_by("statement_index").values(
        *("post", "claim", "statement_index", "reading", "confidence", "frame"),
        subject=F("variant__subject__label"),
        predicate=F("variant__predicate"),
        object=F("variant__object__label"),
        subject_id=F("variant__subject"),
        object_id=F("variant__object"),
    ):
        if posts.includes_claim(row["claim"]):
            evidence_by_post[row.pop("post")].append(row)
    analyses: Any = Post.objects.filter(pk__among=evidence_by_post).values_list(
        "id", "offsets", "text__serialized_analysis"
    )
    analyses_by_post = {post_id: columns for post_id, *columns in analyses}
    for post_id in filter(analyses_by_post.__contains__, post_rows):
        edits, serialized_analysis = analyses_by_post[post_id]
        post_row, offset_map = post_rows[post_id], OffsetMap(edits)
        statements = decode_analysis(serialized_analysis).statements
        for row in evidence_by_post[post_id]:
            statement = statements[row.pop("statement_index")]
            yield {
                **post_row,
                **row,
                "claim_id": to_public_id(row["claim"]),
                "subject_id": to_public_id(row["subject_id"]),
                "object_id": row["object_id"] and to_public_id(row["object_id"]),
                "negated": statement.stance.negated,
                "modality": statement.stance.modality,
                "speaker": statement.stance.speaker,
                "quantity": statement.quantity,
                "extractor": statement.extractor,
                **_compute_offsets(statement, offset_map),
            }
            # A post's row count grows with its length, so repeating its text is quadratic.
            if isinstance(text := post_row.get("text"), str) and (
                len(text) > MAX_REPEATED_TEXT_LENGTH
            ):
                post_row |= {"text": text[:TRUNCATED_TEXT_LENGTH], "text_truncated": True}


def build_evidence_table(selection: Selection, options: ExportOptions) -> Table:
    posts = SelectedPosts(selection, options)
    columns = _STATEMENT_COLUMNS | posts.columns
    if options.include_text:
        columns["text_truncated"] = bool
    rows = (row for batch in posts.iter_batches() for row in _iter_evidence_rows(posts, batch))
    return Table(columns, rows, build_provenance(selection, options))
