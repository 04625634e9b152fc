import pytest

from pipeline.models import StoryPost
from tests.webviz.story_posts import STORY_POSTS


@pytest.fixture
def rumor_path(ingest_posts, hand_analyzer, get_json):
    ingest_posts(STORY_POSTS, nre="off")
    (story,) = get_json("stories", contested=1)["stories"]
    return f"stories/{story['id']}"


def test_story_posts_show_each_text_once_with_copies_and_parent(get_json, rumor_path):
    posts = get_json(f"{rumor_path}/posts", order="time")["posts"]
    assert [(post["author"], post["copies"], post["replies"]) for post in posts[:3]] == [
        ("ann", 2, 2),
        ("cy", 1, 0),
        ("dee", 1, 1),
    ]
    assert posts[2]["parent"]["author"] == "ann"
    assert sum(post["copies"] for post in posts) == get_json(rumor_path)["story"]["posts"]


def test_story_thread_from_any_post_is_in_reading_order(get_json, rumor_path):
    (post,) = get_json(f"{rumor_path}/posts", author="gus")["posts"]
    path = f"{rumor_path}/threads/{post['key']}"
    rows = get_json(path, count=3)["posts"] + get_json(path, start=3)["posts"]
    assert [(row["author"], row["depth"]) for row in rows] == [
        ("ann", 0),
        ("dee", 1),
        ("gus", 2),
        ("fay", 1),
    ]


def test_story_origin_skips_loosely_related_first_post(get_json, rumor_path):
    StoryPost.objects.filter(is_inherited=False).update(similarity=0.9)
    StoryPost.objects.filter(post__author="ann").update(similarity=0.1)
    StoryPost.objects.filter(post__author="bob").update(stance="comment")
    first_posts = get_json(rumor_path)["first_posts"]
    assert [(post["stance"], post["author"]) for post in first_posts[:2]] == [
        ("support", "cy"),
        ("deny", "eve"),
    ]


def test_story_curve_omits_distant_post_unless_time_filter_is_set(
    ingest_posts, hand_analyzer, get_json
):
    times = [*(f"01T12:{minute:02}" for minute in range(24)), "03T12:00"]
    records = [
        {"id": time, "text": "Zentra bought Kelvo.", "created_at": f"2024-03-{time}:00Z"}
        for time in times
    ]
    ingest_posts(records, nre="off")
    (story,) = get_json("stories")["stories"]
    assert (story["curve"]["width"], story["curve"]["strays"]) == (60, 1)
    assert get_json(f"stories/{story['id']}", since="2024-03-01")["curve"]["strays"] == 0


def test_story_and_event_filters_select_their_posts(get_json, rumor_path):
    story_id = rumor_path.removeprefix("stories/")
    for name in ("story", "event"):
        claims = get_json("claims", **{name: story_id})["claims"]
        assert {claim["predicate"] for claim in claims} == {"buy"}
    assert [event["story_count"] for event in get_json("events")["events"]] == [1, 1]
    detail = get_json(rumor_path, author="lea")
    assert (detail["story"], detail["overall"]["id"]) == (None, story_id)


def test_story_routes_invalid_request_returns_status_and_cause(client, rumor_path):
    unknown_id = "0" * 16
    for path, status, cause in [
        (f"stories/{unknown_id}", 404, "no story has"),
        (f"events/{unknown_id}", 404, "no story has"),
        ("graph?story=flood", 404, "not a story's id"),
        (f"{rumor_path}/threads/{unknown_id}", 404, "no such post"),
        (f"{rumor_path}/posts?stance=denied", 400, "support, deny"),
    ]:
        response = client.get(f"/api/{path}")
        assert (response.status_code, cause in response.json()["error"]) == (status, True), path
