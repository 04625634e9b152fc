"""Routes for events, story lists, one story, and its posts and threads."""

from collections.abc import Iterable
from dataclasses import replace

from pipeline.graph import story_details
from pipeline.graph.filters import Selection
from pipeline.graph.stories import load_stories, select_stories, serialize_story
from pipeline.graph.story_citations import (
    CITATION_ORDERINGS,
    StoryCitation,
    list_origin_citations,
    list_story_citations,
    list_thread_citations,
)
from pipeline.graph.story_events import Event, find_event, list_events, serialize_event
from pipeline.models import Story
from pipeline.schema.stance import STANCES
from pipeline.utils.hashing import to_public_id
from webviz.api import serializers
from webviz.api.base import (
    Json,
    NotFoundError,
    QueryParameters,
    define_cached_route,
    get_visible_story,
    parse_id,
)

_STORIES_PER_EVENT, _MAX_AUTHORS, _MAX_CLAIMS = 3, 8, 12
SPARKLINE_BINS, _MAX_CURVE_BINS = 30, 100


def _serialize_story_rows(stories: Iterable[Story], selection: Selection) -> list[Json]:
    stories_by_id = {story.id: story for story in stories}
    curves = story_details.build_story_curves(stories_by_id, selection, SPARKLINE_BINS)
    return [
        serialize_story(story) | {"curve": curves.get(story.id)} for story in stories_by_id.values()
    ]


def _serialize_citation(citation: StoryCitation) -> Json:
    return serializers.serialize_post(citation.post, citation.spans) | {
        "key": to_public_id(citation.post.id),
        "stance": citation.stance,
    }


def _serialize_story_post(citation: StoryCitation) -> Json:
    return _serialize_citation(citation) | {
        "copies": citation.copy_count,
        "replies": citation.reply_count,
        "parent": citation.parent and serializers.serialize_post(citation.parent, {}),
    }


@define_cached_route
def list_event_rows(query: QueryParameters) -> Json:
    page, selection = query.get_page(8), query.get_selection()

    def serialize_row(event: Event) -> Json:
        rows = _serialize_story_rows(event.stories[:_STORIES_PER_EVENT], selection)
        return serialize_event(event, 0) | {"stories": rows}

    events = list_events(selection)[page.start : page.start + page.fetch_count]
    return page.build_response("events", map(serialize_row, events))


@define_cached_route
def get_event_detail(query: QueryParameters, story_id: str) -> Json:
    page, selection = query.get_page(), query.get_selection()
    event = find_event(to_public_id(get_visible_story(story_id).id), selection)
    stories = event.stories[page.start : page.start + page.fetch_count]
    rows = _serialize_story_rows(stories, selection)
    return serialize_event(event, 0) | page.build_response("stories", rows)


@define_cached_route
def list_stories(query: QueryParameters) -> Json:
    page = query.get_page()
    selection = replace(query.get_selection(), top=page.start + page.fetch_count)
    is_contested = bool(query.get_integer("contested", 0, 0, 1))
    stories = select_stories(selection, contested=is_contested, offset=page.start)
    return page.build_response("stories", _serialize_story_rows(stories, selection))


@define_cached_route
def get_story_detail(query: QueryParameters, story_id: str) -> Json:
    overall, selection = get_visible_story(story_id), query.get_selection().extract_post_filters()
    story = load_stories([overall.id], selection).get(overall.id)
    bin_count = min(max((story or overall).post_count, SPARKLINE_BINS), _MAX_CURVE_BINS)
    claims = story_details.list_story_claims(overall.id, selection, _MAX_CLAIMS)
    return {
        "story": story and serialize_story(story),
        "overall": serialize_story(overall),
        "curve": story_details.build_story_curve(overall.id, selection, bin_count),
        "first_posts": [*map(_serialize_story_post, list_origin_citations(overall.id, selection))],
        "authors": {
            stance: [
                {"name": name, "posts": posts, "reposts": reposts, "responses": responses}
                for name, posts, reposts, responses, _ in story_details.list_story_authors(
                    overall.id, selection, stance, _MAX_AUTHORS
                )
            ]
            for stance in ("support", "deny")
        },
        "claims": [*map(serializers.serialize_claim, claims)],
        "quantities": [
            {
                "claim_id": to_public_id(row.claim_id),
                "claim": row.claim,
                "quantity": row.quantity,
                "posts": row.post_count,
                "first_seen": row.first_seen,
                "last_seen": row.last_seen,
            }
            for row in story_details.list_story_quantities(overall.id, selection)
        ],
    }


@define_cached_route
def list_story_posts(query: QueryParameters, story_id: str) -> Json:
    page = query.get_page()
    citations = list_story_citations(
        get_visible_story(story_id).id,
        query.get_selection(),
        query.get_choice("stance", STANCES),
        query.get_choice("order", CITATION_ORDERINGS) or "typical",
        page.start,
        page.fetch_count,
    )
    return page.build_response("posts", map(_serialize_story_post, citations))


@define_cached_route
def list_thread_posts(query: QueryParameters, story_id: str, post_key: str) -> Json:
    page = query.get_page(50)
    citations = list_thread_citations(
        get_visible_story(story_id).id, parse_id(post_key), page.start, page.fetch_count
    )
    if not citations and not page.start:
        raise NotFoundError("there is no such post")
    rows = (_serialize_citation(citation) | {"depth": citation.depth} for citation in citations)
    return page.build_response("posts", rows)
