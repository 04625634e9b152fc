"""Terminal output of `stories`, from the values that its JSON output has."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pipeline.schema.stance import STANCES

type _Record = Mapping[str, Any]

_HEADER = "id                first seen        " + " ".join(f"{name:>7}" for name in STANCES)
_BARS = " ▁▂▃▄▅▆▇█"
_MAX_POST_LENGTH = 200


def _format_time(timestamp: str | None) -> str:
    return f"{(timestamp or 'undated')[:16].replace('T', ' '):<16}"


def _format_row(story: _Record) -> str:
    counts = " ".join(f"{story['counts'][stance]:>7}" for stance in STANCES)
    label = story["label"] + " [contested]" * story["contested"]
    return f"{story['id']}  {_format_time(story['first_seen'])}  {counts}  {label}"


def format_stories(stories: Sequence[_Record]) -> Iterator[str]:
    yield _HEADER
    yield from map(_format_row, stories)


def format_events(events: Sequence[_Record]) -> Iterator[str]:
    yield _HEADER
    for event in events:
        yield ""
        yield f"{event['label']} ({event['story_count']:,} stories)"
        yield from map(_format_row, event["stories"])


def _format_curve(curve: _Record) -> Iterator[str]:
    peak = max(map(max, curve["counts"].values()))
    minutes = curve["width"] // 60
    units = (("d", 1440), ("h", 60), ("min", 1))
    step = next(f"{minutes // size} {unit}" for unit, size in units if minutes % size == 0)
    yield f"Posts per {step}, up to {peak:,}"
    for stance, counts in curve["counts"].items():
        bars = "".join(_BARS[-(-count * (len(_BARS) - 1) // peak)] for count in counts)
        yield f"  {stance:<8}{bars}".rstrip()


def _format_post(post: _Record) -> str:
    text = textwrap.shorten(post["text"], _MAX_POST_LENGTH, placeholder="…")
    author = f"{post['author']}: " if post["author"] else ""
    return f"{_format_time(post['created_at'])}  {post['stance']:<8} {author}{text}"


def _format_author(author: _Record) -> str:
    counts = ", ".join(
        f"{name}s {author[f'{name}_count']:,}"
        for name in ("post", "repost", "response")
        if author[f"{name}_count"]
    )
    return f"{_format_time(author['first_seen'])}  {author['name']} ({counts})"


def _format_claim(claim: _Record) -> str:
    return f"{claim['posts']:>5}  {claim['label']} ({claim['reading']})"


def _format_quantity(row: _Record) -> str:
    first_seen = _format_time(row["first_seen"])
    return f"{first_seen}{row['post_count']:>6}  {row['claim']}: {row['quantity']}"


def format_story(story: _Record) -> Iterator[str]:
    yield from format_stories([story])
    yield ""
    yield f"{story['posts']:,} posts by {story['authors']:,} named authors"
    if story["curve"]:
        yield from _format_curve(story["curve"])
    for heading, records, format_record in (
        ("First posts", story["first_posts"], _format_post),
        ("Typical denials", story["typical_posts"]["deny"], _format_post),
        ("Amplified by", story["amplified_by"], _format_author),
        ("Rebutted by", story["rebutted_by"], _format_author),
        ("Claims", story["claims"], _format_claim),
        ("Quantities", story["quantities"], _format_quantity),
    ):
        if records:
            yield from ("", heading, *(f"  {format_record(record)}" for record in records))
