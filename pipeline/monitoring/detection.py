"""Finds the stories and entities that a brief lists."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from pipeline.graph.filters import Selection
from pipeline.graph.post_filters import query_evidence
from pipeline.graph.stories import query_story_posts, select_stories
from pipeline.graph.story_events import list_events
from pipeline.graph.trends.burst_statistics import compute_negative_log_p_value
from pipeline.graph.trends.emerging import TrendReport, detect_trends
from pipeline.graph.trends.window_counts import MIN_SCORE, MIN_TEXTS, query_mentions
from pipeline.models import Evidence, Post
from pipeline.monitoring.findings import Finding, build_reply_filter
from pipeline.store.aggregation import AUTHOR_KEY, DISTINCT_TEXTS, timestamp_to_datetime
from pipeline.store.categories import Category
from pipeline.store.story_aggregation import is_contested
from pipeline.stories.descriptions import compute_salience, compute_story_terms
from pipeline.stories.terms import extract_story_terms
from pipeline.utils.durations import DAY
from pipeline.utils.hashing import from_public_id

MIN_QUIET_SECONDS = 7 * DAY
# A listed item is listed again once it has this many new posts for each one that was listed.
GROWTH_FACTOR = 3
_MIN_ENTITY_POSTS = 5  # Fewer unrelated posts that share a name or noun are mostly chance.
_MAX_RISING_ITEMS = 50
_MAX_SAMPLE_SIZE = 200
# Support times salience. Below this, a few posts share a topic or a thread, but not a report.
_MIN_STORY_SCORE = 0.75


class _Member(NamedTuple):
    post_id: int
    stance: str
    timestamp: int | None
    author_key: int
    text_hash: int


def restrict_period(selection: Selection, start: int | None, end: int | None) -> Selection:
    """Return `selection` for the posts after the timestamp `start`, up to and including `end`."""
    since, until = (timestamp_to_datetime(None if t is None else t + 1) for t in (start, end))
    return replace(selection, since=since, until=until)


def _load_members(selection: Selection, story_ids: Collection[int]) -> dict[int, list[_Member]]:
    rows = query_story_posts(selection, story_ids).values_list(
        "story", "post", "stance", "timestamp", AUTHOR_KEY, "normalized_text_hash"
    )
    members = defaultdict(list)
    for story_id, *row in rows.iterator():
        members[story_id].append(_Member(*row))
    return members


def _get_stances(members: Collection[_Member]) -> dict[int, str]:
    return {member.post_id: member.stance for member in members}


def _count_texts(members: Collection[_Member]) -> int:
    return len({member.text_hash for member in members})


def _compute_support(members: Collection[_Member]) -> int:
    return min(_count_texts(members), len({member.author_key for member in members}))


def _is_contested(members: Collection[_Member]) -> bool:
    supports = {
        stance: _compute_support([member for member in members if member.stance == stance])
        for stance in ("support", "deny")
    }
    # Against all texts, one misread post does not contest a story that few authors repeat.
    return is_contested(supports, _count_texts(members))


@dataclass(frozen=True)
class _StoryClassifier:
    """Decides the section of a story, for the window that starts after `start_timestamp`."""

    start_timestamp: int
    baseline_timestamp: float
    expected_fraction: float  # of the texts of the window and baseline that are in the window
    has_single_author: bool
    listed_ids: Collection[int]

    def compute_support(self, members: Collection[_Member]) -> int:
        return _count_texts(members) if self.has_single_author else _compute_support(members)

    def classify_story(self, members: Sequence[_Member]) -> Finding | None:
        earlier = [member for member in members if (member.timestamp or 0) <= self.start_timestamp]
        listed = [member for member in members if member.post_id in self.listed_ids]
        known = {*earlier, *listed}
        recent = [member for member in members if member not in known]
        stances, support = _get_stances(recent), self.compute_support(recent)
        if self.compute_support(known) < MIN_TEXTS:
            is_new = support > 1 and self.compute_support(members) >= MIN_TEXTS
            return Finding("new", _get_stances(members)) if is_new else None
        if "deny" in stances.values() and _is_contested(members) and not _is_contested(known):
            return Finding("denied", _get_stances(members))
        if support < MIN_TEXTS:
            return None
        previous_timestamp = max(member.timestamp or 0 for member in known)
        first_timestamp = min(member.timestamp or 0 for member in recent)
        if first_timestamp - previous_timestamp >= MIN_QUIET_SECONDS:
            return Finding("returning", stances, previous_timestamp=previous_timestamp)
        if self.compute_support(listed) >= MIN_TEXTS:
            has_grown = len(recent) >= GROWTH_FACTOR * len(listed)
            return Finding("rising", stances) if has_grown else None
        baseline = [member for member in known if (member.timestamp or 0) > self.baseline_timestamp]
        baseline_count, fraction = self.compute_support(baseline), self.expected_fraction
        if compute_negative_log_p_value(support, baseline_count, fraction) < MIN_SCORE:
            return None
        return Finding("rising", stances, expected_count=baseline_count * fraction / (1 - fraction))


def _compute_salience(finding: Finding) -> float:
    """Return the salience of the finding's own posts. That of its story depends on later ones."""
    post_ids = sorted(finding.stances)[:_MAX_SAMPLE_SIZE]
    texts = Post.objects.filter(pk__among=post_ids).values_list("text__cleaned", flat=True)
    news = Evidence.objects.filter(post__among=post_ids, category=Category.NEWS.value)
    terms = compute_story_terms([*map(extract_story_terms, set(texts))])
    return compute_salience(terms, news.values("post").distinct().count() / len(post_ids))


def _drop_overlaps(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Skip a finding if earlier ones have half its posts. A post can be in several stories."""
    covered_ids: set[int] = set()
    for finding in findings:
        if 2 * len(finding.stances.keys() - covered_ids) > len(finding.stances):
            covered_ids.update(finding.stances)
            yield finding


def _compute_expected_fraction(trends: TrendReport) -> float:
    assert trends.at
    assert trends.window_start
    assert trends.baseline_start
    return max(
        (trends.at - trends.window_start) / (trends.at - trends.baseline_start),
        trends.window_texts / max(trends.window_texts + trends.baseline_texts, 1),
    )


def _find_story_changes(
    selection: Selection, start: int, end: int, trends: TrendReport, listed: Sequence[Finding]
) -> list[Finding]:
    assert trends.baseline_start
    period, past = restrict_period(selection, start, end), restrict_period(selection, None, end)
    authors = query_story_posts(past).values_list(AUTHOR_KEY).distinct()
    classifier = _StoryClassifier(
        start,
        trends.baseline_start.timestamp(),
        _compute_expected_fraction(trends),
        len(authors[:2]) == 1,
        {post_id for finding in listed if not finding.node_id for post_id in finding.stances},
    )
    counts = query_story_posts(period).values("story").annotate(text_count=DISTINCT_TEXTS)
    story_ids = {
        *counts.filter(text_count__gt=1).values_list("story", flat=True),
        *query_story_posts(period).filter(stance="deny").values_list("story", flat=True),
    }
    ranked_findings = []
    for members in _load_members(past, story_ids).values():
        if finding := classifier.classify_story(members):
            recent = [member for member in members if (member.timestamp or 0) > start]
            score = _compute_salience(finding) * classifier.compute_support(recent)
            if score >= _MIN_STORY_SCORE or finding.section == "denied":
                ranked_findings.append(((-score, min(finding.stances)), finding))
    ranked_findings.sort(key=lambda pair: pair[0])
    return list(_drop_overlaps(finding for _, finding in ranked_findings))


def _iter_rising_items(
    selection: Selection, period: Selection, trends: TrendReport, listed: Sequence[Finding]
) -> Iterator[Finding]:
    """Yield the rising entities and claims whose posts are mostly not in a listed item."""
    covered_ids = {post_id for finding in listed for post_id in finding.stances}
    for row in trends.rising:
        item_id, is_entity = from_public_id(row["id"]), row["kind"] == "entity"
        occurrences, window_occurrences = (
            query_mentions(posts).filter(node=item_id)
            if is_entity
            else query_evidence(posts).filter(claim=item_id)
            for posts in (selection, period)
        )
        post_ids = set(window_occurrences.values_list("post", flat=True))
        listed_count = occurrences.filter(post__among=covered_ids).values("post").distinct().count()
        # The handles that replies address rise with every long thread.
        new_posts = Post.objects.filter(~build_reply_filter(), pk__among=post_ids - covered_ids)
        min_count = _MIN_ENTITY_POSTS if is_entity else MIN_TEXTS
        if new_posts.count() >= max(
            len(post_ids) // 2 + 1, GROWTH_FACTOR * listed_count, min_count
        ):
            covered_ids |= post_ids
            node_id = item_id if is_entity else None
            stances = dict.fromkeys(post_ids, "")
            yield Finding("rising", stances, node_id=node_id, expected_count=row["expected"])


def find_changes(
    selection: Selection, start: int, end: int, listed: Sequence[Finding]
) -> list[Finding]:
    """Return what changed after the timestamp `start`, up to `end`, and is not among `listed`.

    Stories come first, in descending order of support times salience.
    """
    listed = [finding for finding in listed if not finding.watch_id]
    trends = detect_trends(
        selection,
        at=timestamp_to_datetime(end),
        window=timedelta(seconds=end - start),
        top=_MAX_RISING_ITEMS,
    )
    findings = _find_story_changes(selection, start, end, trends, listed)
    period = restrict_period(selection, start, end)
    return [*findings, *_iter_rising_items(selection, period, trends, [*listed, *findings])]


def find_overview(selection: Selection, end: int | None, limit: int) -> list[Finding]:
    """Return the main stories, taking the events in turn, and then the other disputed ones."""
    selection = restrict_period(selection, None, end)
    events = list_events(selection)[:limit]
    # The lead story of a minor event must not displace far larger ones.
    min_support = max(2, math.sqrt(max((event.stories[0].support for event in events), default=0)))
    ranked_stories = chain.from_iterable(zip_longest(*(event.stories for event in events)))
    stories_by_section = {
        "main": (story for story in ranked_stories if story and story.support >= min_support),
        "disputed": select_stories(selection, contested=True),
    }
    findings: list[Finding] = []
    for section, stories in stories_by_section.items():
        candidates = (
            Finding(section, _get_stances(members))
            for story in stories
            for members in _load_members(selection, [story.id]).values()
            if section == "main" or _is_contested(members)
        )
        findings = list(islice(_drop_overlaps(chain(findings, candidates)), len(findings) + limit))
    return findings
