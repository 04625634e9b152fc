"""The API answers alike with and without the preloaded store, on both databases."""

from itertools import count, product
from random import Random

import pytest
from django.conf import settings
from django.db import connection
from django.test import Client

from pipeline.graph import column_tables, stories
from pipeline.graph.column_tables import get_preloaded_store, preload_store
from pipeline.graph.filters import Selection
from pipeline.models import Story
from pipeline.sources.options import ReadingOptions
from pipeline.store.database import open_store
from tests.graph.test_against_brute_force import generate_posts
from webviz.preloading import preload_caches

pytestmark = pytest.mark.usefixtures("hand_analyzer")

ROUTES = ("graph", "claims", "claims/count", "timeline", "emerging", "stories", "contested")
FILTERS = (
    "",
    "until=2024-09-19",
    "since=2024-09-20&until=2024-09-27&support=2&start=2&count=5",
    "author=user1&author=user2&author=user3&contested=1",
    "source=second.jsonl&around=Aveiro&depth=2",
    "field=side=left&text=the&match=buy&category=news",
)
NONCES = count()


def ingest_varied_posts(ingest_posts):
    """Ingest two sources with a kept field, undated posts and a date outlier."""
    rng, posts = Random(0), list(generate_posts(240))
    for post in posts:
        post["side"] = rng.choice(["left", "right"])
        post["created_at"] = None if rng.random() < 0.1 else post["created_at"]
    posts[0]["created_at"] = "1999-01-01T00:00:00Z"
    reading = ReadingOptions(keep_field=("side",))
    ingest_posts(posts[:150], nre="off", reading=reading)
    ingest_posts(posts[100:], "second.jsonl", nre="off", reading=reading)


def fetch_json(route, query=""):
    response = Client(headers={"host": "localhost"}).get(
        f"/api/{route}?{query}&nonce={next(NONCES)}"
    )
    assert response.status_code == 200, response.content
    return response.json()


@pytest.mark.parametrize("vendor", ["sqlite", "postgresql"])
def test_api_with_preloaded_store_equals_api_without(
    vendor, ingest_posts, run_command, monkeypatch, request
):
    if vendor == "postgresql":
        monkeypatch.setattr(settings, "DATABASE_URL", request.getfixturevalue("postgresql"))
        open_store(create=True)
        request.addfinalizer(connection.close)
    ingest_varied_posts(ingest_posts)
    first_story, second_story = fetch_json("stories", "count=2")["stories"]
    run_command("correct", "hide-story", first_story["id"])
    requests = [*product(ROUTES, [*FILTERS, f"story={second_story['id']}&since=2024-09-03"])]
    expected = {request: fetch_json(*request) for request in requests}
    assert expected["stories", FILTERS[1]]["stories"]
    assert expected["timeline", ""]["timeline"]["strays"]
    assert get_preloaded_store() is None
    monkeypatch.setattr(column_tables, "_PRELOAD_BATCH_SIZE", 100)
    preload_caches()
    assert get_preloaded_store()
    assert {request: fetch_json(*request) for request in requests} == expected
    run_command("forget", "--author", "user1", "--yes")
    assert get_preloaded_store() is None


def test_load_stories_under_filter_that_all_posts_pass_equals_stored_aggregates(ingest_posts):
    ingest_varied_posts(ingest_posts)
    stored = Story.objects.filter(post_count__gt=0).in_bulk()
    assert any(story.is_contested for story in stored.values())
    filtered = stories.load_stories(stored, Selection(source=("posts.jsonl", "second.jsonl")))
    fields = [field.name for field in Story._meta.fields]
    for story_id, name in product(stored, fields):
        assert getattr(filtered[story_id], name) == getattr(stored[story_id], name)


def test_preload_store_empty_or_changing_store_keeps_only_current_copy(ingest_posts, monkeypatch):
    preload_store()
    assert get_preloaded_store()
    assert fetch_json("stories", "since=2024-01-01")["stories"] == []
    ingest_posts(["Zentra bought Kelvo."], nre="off")
    preload_table = column_tables.ItemTable.preload

    def preload_during_write(table):
        Story.objects.update(label=str(next(NONCES)))
        return preload_table(table)

    monkeypatch.setattr(column_tables.ItemTable, "preload", preload_during_write)
    preload_store()
    assert get_preloaded_store() is None
