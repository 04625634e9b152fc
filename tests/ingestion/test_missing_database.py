import pytest
from django.conf import settings
from django.db import connection

from pipeline.store.database import open_store
from pipeline.utils.errors import ClaimgraphError


def test_open_store_other_postgresql_database_fails_and_creates_no_tables(
    postgresql, ingest_posts, run_command, monkeypatch, tmp_path
):
    monkeypatch.setattr(settings, "DATABASE_URL", postgresql)
    with pytest.raises(ClaimgraphError, match="no store in the database postgres; check DATABASE"):
        run_command("export", tmp_path / "graph.gexf")
    assert connection.introspection.table_names() == []
    open_store(create=True)
    ingest_posts(
        [{"tweet_id": "1785640000000000001", "text": "The dam collapsed.", "author": "ana"}]
    )
    url = "https://x.com/ana/status/1785640000000000001"
    assert run_command("forget", "--post", url, "--author", "anna") == "Forgot 1 posts.\n"
    connection.close()
