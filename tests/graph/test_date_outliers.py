from datetime import UTC, datetime, timedelta

import pytest
from lxml import etree

from pipeline.graph.date_outliers import MAX_TIMESTAMP, MIN_TIMESTAMP, get_inlier_range
from pipeline.graph.filters import Selection
from pipeline.graph.timeline import build_timeline
from pipeline.graph.trends.emerging import detect_trends

pytestmark = pytest.mark.usefixtures("hand_analyzer")


END_TIME = datetime(2024, 6, 1, microsecond=500, tzinfo=UTC)
OUTLIER_POSTS = [
    {"text": "The council opened a library.", "created_at": time, "author": "clock"}
    for time in ("1970-01-01T00:00:00Z", "2099-01-01T00:00:00Z")
]


def build_posts(ages_in_days, end_time=END_TIME, text="The council opened a library."):
    return [
        {"text": text, "created_at": (end_time - timedelta(age)).isoformat()}
        for age in ages_in_days
    ]


@pytest.fixture
def ingest_after_baseline(ingest_posts):
    """Ingest five days of posts. Return a function that ingests further posts."""
    ingest_posts(build_posts(i / 8 for i in range(40)), nre="off")
    return lambda new_posts: ingest_posts(new_posts, "more.jsonl", nre="off")


def test_timeline_counts_and_excludes_date_outliers(ingest_after_baseline):
    original_timeline = build_timeline(Selection(), 200)
    ingest_after_baseline(OUTLIER_POSTS)
    assert vars(build_timeline(Selection(), 200)) == vars(original_timeline) | {"strays": 2}
    extended_timeline = build_timeline(Selection(since=datetime(1960, 1, 1, tzinfo=UTC)), 200)
    assert (extended_timeline.start, extended_timeline.strays) == (0, 1)
    assert sum(build_timeline(Selection(author=("clock",)), 200).counts["asserted"]) == 2


def test_emerging_date_outliers_do_not_change_window_or_baseline(ingest_after_baseline):
    selections = Selection(), Selection(text="council"), Selection(since=END_TIME - timedelta(1))
    original_reports = [detect_trends(selection) for selection in selections]
    ingest_after_baseline(OUTLIER_POSTS)
    assert [detect_trends(selection) for selection in selections] == original_reports
    assert detect_trends(at=datetime(2099, 1, 1, tzinfo=UTC)).window_texts == 1
    assert detect_trends(Selection(since=END_TIME + timedelta(1))).at.year == 2099


def test_emerging_default_window_ignores_future_posts(ingest_posts):
    now = datetime.now(UTC).replace(microsecond=0)
    ingest_posts(build_posts([-20, 0, 1, 2], now), nre="off")
    assert detect_trends().at == now


def test_export_dynamic_date_outliers_do_not_change_spells(
    ingest_after_baseline, run_command, tmp_path, capsys
):
    def export_spells():
        run_command("export", tmp_path / "graph.gexf", "--dynamic")
        return [spell.values() for spell in etree.parse(tmp_path / "graph.gexf").iter("{*}spell")]

    original_spells = export_spells()
    ingest_after_baseline(OUTLIER_POSTS)
    assert export_spells() == original_spells
    assert "outlier dates: 2." in capsys.readouterr().err


@pytest.mark.parametrize(
    "days",
    [
        [0, 400, 401, 402, 900],  # a few posts, far apart
        [*range(0, 400, 20), 700],  # a gap shorter than the span of the other posts
        [*(i / 10 for i in range(30)), 400, 401, 402],  # a second, small cluster
        [*(i / 100 for i in range(400)), -20, -40, -60],  # sparse later posts
    ],
)
def test_inlier_range_ordinary_gaps_produce_no_outliers(ingest_posts, days):
    ingest_posts(build_posts(days), nre="off")
    assert get_inlier_range() == (MIN_TIMESTAMP, MAX_TIMESTAMP)


def test_inlier_range_small_store_excludes_outliers(ingest_posts):
    ingest_posts([*build_posts([0, 1]), *OUTLIER_POSTS], nre="off")
    assert get_inlier_range() == (int(END_TIME.timestamp()) - 86_400, int(END_TIME.timestamp()))
