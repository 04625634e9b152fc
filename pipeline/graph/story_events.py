"""Events: groups of the leading stories that match a Selection, for an overview."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from typing import Any

from pipeline.graph.cache import QueryCache
from pipeline.graph.filters import Selection
from pipeline.graph.hidden_names import get_hidden_names
from pipeline.graph.stories import find_story, load_stories, select_stories, serialize_story
from pipeline.models import Story
from pipeline.schema.stance import STANCES
from pipeline.stories.events import EventPart, format_event_label, group_events
from pipeline.utils.hashing import to_public_id
from pipeline.utils.timestamps import format_timestamp

MAX_EVENT_STORIES = 2000


def _build_event_part(story: Story) -> EventPart:
    return EventPart(
        story.terms or {},
        story.support,
        story.label,
        story.first_seen.timestamp() if story.first_seen else None,
        story.last_seen.timestamp() if story.last_seen else None,
    )


@dataclass(frozen=True)
class Event:
    stories: list[Story]  # ranked
    # The event that it is a part of, and whose label it has.
    parent: Event | None = None

    @cached_property
    def label(self) -> str:
        if self.parent:
            return self.parent.label
        return format_event_label([*map(_build_event_part, self.stories)], get_hidden_names().terms)

    @property
    def id(self) -> int:
        return self.stories[0].id

    @property
    def first_seen(self) -> datetime | None:
        return min((story.first_seen for story in self.stories if story.first_seen), default=None)

    @property
    def last_seen(self) -> datetime | None:
        return max((story.last_seen for story in self.stories if story.last_seen), default=None)

    @property
    def counts(self) -> dict[str, int]:
        """The sums of its stories' counts, in which a post counts once for each of its stories."""
        return {
            stance: sum(story.counts[stance] for story in self.stories if story.counts)
            for stance in STANCES
        }

    @property
    def post_count(self) -> int:
        return sum(self.counts.values())


_event_cache: QueryCache[list[Event]] = QueryCache(8)
# Filtered requests must not evict these.
_unfiltered_event_cache: QueryCache[list[Event]] = QueryCache(1)


def _compute_events(selection: Selection) -> list[Event]:
    stories = list(select_stories(replace(selection, top=MAX_EVENT_STORIES)))
    groups = group_events([*map(_build_event_part, stories)])
    events = [Event([stories[row] for row in rows]) for rows in groups]
    if not selection.match:
        events.sort(key=lambda event: -sum(story.score for story in event.stories))
    return events


def list_events(selection: Selection, *, contested: bool = False) -> Sequence[Event]:
    """Return the ranked events of the first MAX_EVENT_STORIES stories. `top` does not apply.

    With `contested`, an event has only its contested stories.
    """
    selection = replace(selection, top=None)
    cache = _unfiltered_event_cache if selection == Selection() else _event_cache
    events = cache.get_or_compute(selection, lambda: _compute_events(selection))
    if not contested:
        return events
    return [
        Event(stories, event)
        for event in events
        if (stories := [story for story in event.stories if story.is_contested])
    ]


def find_event(public_id: str, selection: Selection) -> Event:
    """Return the event that includes the story `public_id`, or raise ClaimgraphError."""
    story = find_story(public_id, selection)
    events = (
        event for event in list_events(selection) for other in event.stories if other.id == story.id
    )
    return next(events, Event([story]))


def resolve_event_filter(public_id: str, selection: Selection) -> Event:
    """Return the event that the filter `event=public_id` selects under `selection`.

    It is the event as listed under the post filters. If no post of the story `public_id` passes
    them, it is the event over all posts, whose other stories may have some.
    """
    post_filters = selection.extract_post_filters()
    is_listed = load_stories([find_story(public_id).id], post_filters)
    return find_event(public_id, post_filters if is_listed else Selection())


def serialize_event(event: Event, story_count: int) -> dict[str, Any]:
    """Return `event` as JSON-serializable values, with its first `story_count` stories."""
    return {
        "id": to_public_id(event.id),
        "label": event.label,
        "first_seen": format_timestamp(event.first_seen),
        "last_seen": format_timestamp(event.last_seen),
        "counts": event.counts,
        "story_count": len(event.stories),
        "stories": [*map(serialize_story, event.stories[:story_count])],
    }
