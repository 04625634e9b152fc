"""The text that describes a figure: counts, period, filters and sources."""

from datetime import datetime

from pipeline.export.figures.content import FigureContent, format_filters
from pipeline.utils.counts import format_count


def format_date(timestamp: datetime) -> str:
    return f"{timestamp.day} {timestamp:%b %Y}"


def _format_period(first_seen: datetime, last_seen: datetime) -> str:
    if first_seen.date() == last_seen.date():
        return f"{format_date(first_seen)}, {first_seen:%H:%M} to {last_seen:%H:%M} UTC"
    return f"{format_date(first_seen)} to {format_date(last_seen)}"


def format_subtitle(content: FigureContent) -> str:
    posts = content.posts
    subtitle = format_count(posts.post_count, "post")
    if posts.author_count:
        subtitle += f" by {format_count(posts.author_count, 'author')}"
    if posts.first_seen and posts.last_seen:
        subtitle += f", {_format_period(posts.first_seen, posts.last_seen)}"
    return subtitle


def format_caption(content: FigureContent) -> str:
    filters, sources = (
        format_filters(content.provenance["filters"]),
        content.provenance.get("sources"),
    )
    sentences = [
        "Counts are posts, including reposts, and times are UTC.",
        f"Claims and stances were extracted automatically by {content.provenance['creator']}.",
        "They show what was said, not what is true.",
        f"Filtered by {filters}." if filters else "",
        f"Sources: {', '.join(sources)}." if sources else "",
    ]
    return " ".join(filter(None, sentences))
