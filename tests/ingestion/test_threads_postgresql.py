from django.conf import settings
from django.db import connection

from pipeline.models import Post, Reply
from pipeline.store.database import open_store
from pipeline.store.erasure import forget_posts


def test_threads_on_postgresql_resolve_chains_and_cycles(
    ingest_posts, hand_analyzer, postgresql, monkeypatch, request
):
    def get_roots():
        ids = dict(Post.objects.values_list("id", "external_id"))
        return {ids[reply.id]: ids[reply.root_id] for reply in Reply.objects.all()}

    monkeypatch.setattr(settings, "DATABASE_URL", postgresql)
    open_store(create=True)
    request.addfinalizer(connection.close)
    assert connection.vendor == "postgresql"
    parent_ids = {"c": "b", "b": "a", "a": None, "x": "y", "y": "x"}
    ingest_posts([{"id": key, "text": key, "reply_to": value} for key, value in parent_ids.items()])
    roots = get_roots()
    assert (roots["b"], roots["c"], roots["x"]) == ("a", "a", roots["y"])
    forget_posts(ids=["a"])
    assert get_roots()["c"] == "b"
