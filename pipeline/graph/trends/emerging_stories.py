"""Rows for the stories that are rising, with their values at the end of the window."""

from dataclasses import replace

from pipeline.graph.filters import Selection
from pipeline.graph.stories import load_stories, query_story_posts, select_stories, serialize_story
from pipeline.graph.trends.summaries import TrendRow
from pipeline.graph.trends.window_counts import WindowCounter
from pipeline.models import Post, Story
from pipeline.store.aggregation import timestamp_to_datetime
from pipeline.store.story_rules import load_story_rules
from pipeline.stories.descriptions import SampleText, select_label
from pipeline.stories.terms import extract_story_terms
from pipeline.stories.vectors import apply_term_weights

_MAX_LABEL_CANDIDATES = 20


def _select_earlier_label(story: Story, selection: Selection) -> str:
    """Return a label for `story` from the posts of `selection`."""
    members = query_story_posts(selection, [story.id]).order_by("-similarity", "post_id")
    rows = members.values_list("post", "post__text__cleaned", "stance")[:_MAX_LABEL_CANDIDATES]
    texts = [SampleText(key, text, extract_story_terms(text), stance) for key, text, stance in rows]
    return select_label(texts, apply_term_weights(story.terms or {}))[0] if texts else story.label


def build_story_rows(selection: Selection, counter: WindowCounter, limit: int) -> list[TrendRow]:
    """Return the `limit` stories with the highest burst scores, counted up to the window's end."""
    story_filters, selection = (
        replace(selection, category=(), top=None),
        selection.extract_post_filters(),
    )
    story_ids = None
    if story_filters.has_claim_filters:
        story_ids = [story.id for story in select_stories(story_filters)]
    bursts = counter.detect_story_bursts(story_ids)
    ranked_ids = sorted(bursts, key=lambda story_id: (-bursts[story_id].score, story_id))[:limit]
    selection = replace(selection, until=timestamp_to_datetime(counter.bounds.end + 1))
    stories = load_stories(ranked_ids, selection)
    label_post_ids = [story.label_post_id or 0 for story in stories.values()]
    later_posts = Post.objects.filter(pk__among=label_post_ids, created_at__gte=selection.until)
    later_post_ids, renamed_ids = (
        {*later_posts.values_list("id", flat=True)},
        load_story_rules().labels,
    )
    for story in stories.values():
        if story.label_post_id in later_post_ids and story.id not in renamed_ids:
            story.label = _select_earlier_label(story, selection)
    return [
        {"kind": "story", **serialize_story(story), **vars(bursts[story.id])}
        for story in filter(None, map(stories.get, ranked_ids))
    ]
