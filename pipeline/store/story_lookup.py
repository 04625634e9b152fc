"""Lookup of a story by the id that a user gives."""

from pipeline.models import Story, StoryRedirect
from pipeline.store.lookup import PUBLIC_ID_PATTERN
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import from_public_id


def resolve_story(public_id: str) -> Story:
    """Return the story that has `public_id`, or that has absorbed it. It may be hidden."""
    if not PUBLIC_ID_PATTERN.fullmatch(public_id):
        raise ClaimgraphError(f"{public_id!r} is not a story's id; `stories` lists the ids")
    story_id: int | None = from_public_id(public_id)
    visited_ids = set()
    while story_id is not None and story_id not in visited_ids:
        if story := Story.objects.filter(pk=story_id, post_count__gt=0).first():
            return story
        visited_ids.add(story_id)
        redirects = StoryRedirect.objects.filter(pk=story_id)
        story_id = redirects.values_list("target_id", flat=True).first()
    raise ClaimgraphError(f"no story has the id {public_id}")
