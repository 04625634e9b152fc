"""Every reader of stories gives the same result on PostgreSQL as on SQLite."""

import json

from django.conf import settings
from django.db import connection

from pipeline.store.database import open_store
from tests.stories.invented_stories import POSTS, format_time


def test_stories_on_postgresql_equal_those_on_sqlite(
    ingest_posts, hand_analyzer, run_command, postgresql, monkeypatch, request, tmp_path
):
    def read_stories(*arguments):
        return json.loads(run_command("stories", "--json", *arguments))

    def read_export(name, *arguments):
        run_command("export", tmp_path / name, *arguments)
        return (tmp_path / name).read_text()

    def ingest_and_read():
        ingest_posts([*POSTS, {"id": "r", "text": "wow", "reply_to": "k2", "author": "author_r"}])
        (story,) = read_stories("--match", "Kelvo buys Orvik")
        results = {
            "stories": read_stories(),
            "filtered": read_stories("--until", format_time(minutes=30)),
            "events": read_stories("--events"),
            "details": read_stories(story["id"]),
            "members": read_export("members.csv", "--table", "story_posts"),
            "emerging": run_command("emerging", "--stories", "--json"),
        }
        assert "Orvik" in read_export("figure.svg", "--story", story["id"])
        assert "author_k2" in read_export("authors.gexf", "--graph", "authors", "--with-authors")
        ingest_posts([post for post in POSTS if not post["id"].startswith("k")], prune=True)
        assert read_stories("--match", "Kelvo buys Orvik") == []
        return results | {"pruned": read_stories()}

    expected = ingest_and_read()
    assert len(expected["pruned"]) == len(expected["stories"]) - 1
    monkeypatch.setattr(settings, "DATABASE_URL", postgresql)
    open_store(create=True)
    request.addfinalizer(connection.close)
    assert connection.vendor == "postgresql"
    assert ingest_and_read() == expected
    assert connection.vendor == "postgresql"
