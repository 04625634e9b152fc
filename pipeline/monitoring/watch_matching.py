"""Finds the posts that match a watch."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from pipeline.graph.filters import Selection
from pipeline.graph.stories import load_stories, query_story_posts
from pipeline.graph.story_search import MATCH_THRESHOLD, match_stories, score_texts
from pipeline.models import Watch
from pipeline.monitoring.findings import Finding

_MAX_STORIES = 1000
_BATCH_SIZE = 5000


def _iter_matches(text: str, rows: Iterable[tuple[int, str, str]]) -> Iterator[tuple[int, str]]:
    for batch in batched(rows, _BATCH_SIZE, strict=False):
        scores = score_texts(text, [post_text for _, _, post_text in batch])
        for (post_id, stance, _), score in zip(batch, scores, strict=True):
            if score >= MATCH_THRESHOLD:
                yield post_id, stance


def match_posts(text: str, selection: Selection, scan_after: int | None = None) -> dict[int, str]:
    """Return the stance of each post that matches `text`, or disputes a story that does.

    With the timestamp `scan_after`, an earlier or undated post is compared only if its story
    matches, so that a scheduled run does not read the whole store.
    """
    story_ids = [match.story_id for match in match_stories(text, _MAX_STORIES)]
    members = query_story_posts(selection)
    if scan_after is not None:
        members = members.filter(timestamp__gt=scan_after)
    stances: dict[int, str] = {}
    # A post's stance to a matching story replaces its stance to any other.
    for rows in (members, query_story_posts(selection, story_ids)):
        texts = rows.values_list("post", "stance", "post__text__cleaned").iterator()
        stances.update(_iter_matches(text, texts))
    # A denial such as "fake!" has none of the claim's words.
    stories = load_stories(story_ids, selection).values()
    denials = query_story_posts(selection, [story.id for story in stories if story.is_contested])
    return stances | dict(denials.filter(stance="deny").values_list("post", "stance"))


def find_watch_matches(
    watches: Iterable[Watch],
    selection: Selection,
    listed: Sequence[Finding] = (),
    scan_after: int | None = None,
) -> list[Finding]:
    """Return a finding for each watch that matches a post which `listed` does not have for it."""
    findings = []
    for watch in watches:
        listed_ids = {key for item in listed if item.watch_id == watch.id for key in item.stances}
        matches = match_posts(watch.text, selection, scan_after)
        if stances := {key: stance for key, stance in matches.items() if key not in listed_ids}:
            findings.append(Finding("watch", stances, watch_id=watch.id))
    return findings
