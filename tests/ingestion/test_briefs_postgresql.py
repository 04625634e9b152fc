from django.conf import settings
from django.db import connection

from pipeline.store.database import open_store
from tests.monitoring.posts import BACKGROUND, LAWSUIT, PURCHASE, PURCHASE_DENIAL, build_story


def test_briefs_and_contrast_on_postgresql_match_sqlite(
    ingest_posts, hand_analyzer, run_command, postgresql, monkeypatch
):
    first_posts = [*BACKGROUND, *build_story(PURCHASE, 2, 6)]
    later_posts = [*build_story(PURCHASE_DENIAL, 4, 3, 6), *build_story(LAWSUIT, 4, 8)]

    def run_study():
        ingest_posts(first_posts, nre="off")
        outputs = [run_command("watch", "add", LAWSUIT), run_command("report")]
        ingest_posts(first_posts + later_posts, nre="off")
        return outputs + [
            run_command(*command.split())
            for command in (
                "report",
                "forget --author user_Today --yes",
                "report --date 2024-03-04",
                "watch remove 1",
                "contrast --by day --all",
            )
        ]

    expected = run_study()
    assert all(f"## {title}" in expected[2] for title in ("Watched", "New", "Newly denied"))
    monkeypatch.setattr(settings, "DATABASE_URL", postgresql)
    open_store(create=True)
    try:
        assert run_study() == expected
    finally:
        connection.close()
