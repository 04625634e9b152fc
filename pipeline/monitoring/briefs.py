"""The content of a brief. It is built from the posts that are in the store when it is delivered."""

import heapq
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from xml.sax.saxutils import unescape

from pipeline.graph.date_outliers import MAX_TIMESTAMP
from pipeline.graph.story_search import score_texts
from pipeline.graph.trends.summaries import compute_labels_at
from pipeline.models import Post, Watch
from pipeline.monitoring.findings import (
    OVERVIEW_SECTIONS,
    SECTION_TITLES,
    Finding,
    build_reply_filter,
)
from pipeline.schema.stance import STANCES
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.store.story_aggregation import is_contested
from pipeline.stories.descriptions import SampleText, compute_story_terms, select_label
from pipeline.stories.terms import extract_story_terms
from pipeline.stories.vectors import apply_term_weights
from pipeline.utils.counts import format_count
from pipeline.utils.hashing import compute_author_hash
from pipeline.utils.terminal import strip_unprintable
from pipeline.utils.urls import is_web_link

EMPTY_REMARK = "Nothing to report."
_MAX_QUOTE_LENGTH = 500
_MAX_SAMPLE_SIZE = 200
_MAX_WATCH_QUOTES = 3
_STANCE_VERBS = {"support": "support", "deny": "deny", "query": "question"}


# The field names of these classes are keys in the webhook's JSON.
@dataclass(frozen=True)
class Quote:
    text: str
    attribution: str
    url: str | None
    post_id: str | None
    is_denial: bool


@dataclass(frozen=True)
class Entry:
    heading: str  # the text of a watch or the name of an entity; "" for a story
    description: str
    post_count: int
    counts: dict[str, int]  # posts by stance
    quotes: list[Quote]


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    entries: list[Entry]
    omitted_count: int


@dataclass(frozen=True)
class Brief:
    title: str
    summary: str
    sections: list[Section]


def _format_time(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d %H:%M}" if time else ""


def _format_text(text: str) -> str:
    line = strip_unprintable(" ".join(text.split()))
    return line if len(line) <= _MAX_QUOTE_LENGTH else f"{line[: _MAX_QUOTE_LENGTH - 1]}…"


def _build_quote(post: Post, *, is_denial: bool) -> Quote:
    url = strip_unprintable(post.url or "") if is_web_link(post.url) else None
    post_id = f"id {post.external_id}" if post.external_id and not url else None
    attribution = " · ".join(filter(None, (post.author, _format_time(post.created_at), post_id)))
    return Quote(
        _format_text(unescape(post.body)),
        _format_text(attribution),
        url,
        post.external_id,
        is_denial,
    )


def _load_posts(post_ids: Collection[int], limit: int | None) -> dict[int, Post]:
    """Return the first `limit` posts, less copies of a text. Originals precede reposts."""
    posts = Post.objects.filter(pk__among=post_ids).select_related("text")
    by_text: dict[int, Post] = {}
    for post in posts.defer("text__serialized_analysis").order_by("is_repost", "id")[:limit]:
        by_text.setdefault(post.text_id, post)
    return {post.id: post for post in by_text.values()}


def _select_typical_posts(sides: Sequence[Collection[int]], finding: Finding) -> list[list[Post]]:
    """Return for each of `sides` its post that is most typical of the whole finding."""
    side_posts = [_load_posts(post_ids, _MAX_SAMPLE_SIZE) for post_ids in sides]
    side_texts = [
        [
            SampleText(key, text, extract_story_terms(text), finding.stances[key] or "support")
            for key, post in posts.items()
            for text in [post.text.cleaned]
        ]
        for posts in side_posts
    ]
    terms = compute_story_terms([text.terms for texts in side_texts for text in texts])
    return [
        [posts[select_label(texts, apply_term_weights(terms))[1].post_id]] if texts else []
        for posts, texts in zip(side_posts, side_texts, strict=True)
    ]


def _select_best_matches(post_ids: Collection[int], watch_text: str, count: int) -> list[Post]:
    posts = list(_load_posts(post_ids, None).values())
    scores = score_texts(watch_text, [post.text.cleaned for post in posts])
    return [posts[index] for index in heapq.nlargest(count, range(len(posts)), scores.__getitem__)]


def _select_quotes(finding: Finding, watch_text: str | None, *, with_denial: bool) -> list[Quote]:
    denial_ids = {key for key, stance in finding.stances.items() if stance == "deny"}
    other_ids = finding.stances.keys() - denial_ids
    if watch_text:
        posts = _select_best_matches(other_ids, watch_text, _MAX_WATCH_QUOTES)
        denials = _select_best_matches(denial_ids, watch_text, 1)
    else:
        reports = Post.objects.filter(~build_reply_filter(), pk__among=other_ids)
        other_ids = set(reports.values_list("id", flat=True)) or other_ids
        posts, denials = _select_typical_posts((other_ids, denial_ids), finding)
    return [
        *(_build_quote(post, is_denial=False) for post in posts),
        *(_build_quote(post, is_denial=True) for post in denials if with_denial or not posts),
    ]


def _describe_finding(finding: Finding, counts: dict[str, int]) -> str:
    rows = list(Post.objects.filter(pk__among=finding.stances).values_list("author", "created_at"))
    author_count = len({compute_author_hash(author) for author, _ in rows if author})
    size = format_count(len(rows), "post")
    parts = [f"{size} by {format_count(author_count, 'author')}" if author_count else size]
    if times := [time for _, time in rows if time]:
        parts.append(" to ".join(dict.fromkeys(map(_format_time, (min(times), max(times))))))
    if counts.keys() & {"deny", "query"}:
        verbs = ((counts.get(stance), verb) for stance, verb in _STANCE_VERBS.items())
        parts.append(", ".join(f"{verb}: {count:,}" for count, verb in verbs if count))
    if finding.expected_count is not None:
        parts.append(f"{finding.expected_count:,.1f} expected")
    elif finding.section == "rising":
        parts.append("all since it was last listed")
    if previous_time := timestamp_to_datetime(finding.previous_timestamp):
        parts.append(f"quiet since {previous_time:%Y-%m-%d}")
    return " · ".join(parts)


def _build_entry(finding: Finding, end_timestamp: int | None) -> Entry:
    watches = Watch.objects.filter(pk=finding.watch_id or 0)
    watch_text = watches.values_list("text", flat=True).first()
    heading = watch_text or ""
    if finding.node_id:
        labels = compute_labels_at([finding.node_id], end_timestamp or MAX_TIMESTAMP)
        heading = labels.get(finding.node_id, "")
    stance_counts = Counter(finding.stances.values())
    counts = {stance: stance_counts[stance] for stance in STANCES if stance_counts[stance]}
    # A few stray denials in a large story are mostly errors, so none of them is quoted.
    is_disputed = finding.section in ("watch", "denied", "disputed")
    with_denial = is_disputed or is_contested(counts, len(finding.stances))
    return Entry(
        _format_text(heading),
        _describe_finding(finding, counts),
        len(finding.stances),
        counts,
        _select_quotes(finding, watch_text, with_denial=with_denial),
    )


def build_brief(
    findings: Sequence[Finding],
    omitted: Sequence[Finding],
    start_timestamp: int | None,
    end_timestamp: int | None,
) -> Brief:
    """Return the brief of `findings`, or an overview if `start_timestamp` is None.

    Watches and an overview's sections come first, and the others in the order of their first item.
    """
    names = dict.fromkeys(("watch", *OVERVIEW_SECTIONS, *(item.section for item in findings)))
    sections = []
    for name in names:
        entries = (_build_entry(item, end_timestamp) for item in findings if item.section == name)
        if quoted_entries := [entry for entry in entries if entry.quotes]:
            omitted_count = sum(item.section == name for item in omitted)
            sections.append(Section(name, SECTION_TITLES[name], quoted_entries, omitted_count))
    end_time = timestamp_to_datetime(end_timestamp)
    if start_timestamp is None:
        title = "Overview"
        period = f"Posts up to {_format_time(end_time)}" if end_time else "All posts"
    else:
        start = _format_time(timestamp_to_datetime(start_timestamp + 1))
        title = f"Brief for {end_time:%Y-%m-%d}"
        period = f"Posts from {start} to {_format_time(end_time)}"
    remark = "Stories and stances are detected automatically." if sections else EMPTY_REMARK
    return Brief(title, f"{period}; times are UTC. {remark}", sections)
