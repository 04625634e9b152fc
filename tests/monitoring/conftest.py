import pytest

from pipeline.monitoring import publishing
from tests.monitoring.posts import BACKGROUND


@pytest.fixture
def add_posts(ingest_posts, hand_analyzer):
    """Return a function that ingests more posts. The store starts with unrelated ones."""
    posts = []

    def ingest_more(*new_posts):
        posts.extend(new_posts)
        ingest_posts(list(posts), nre="off")

    ingest_more(*BACKGROUND)
    return ingest_more


@pytest.fixture
def publish(add_posts):
    """Return a function that publishes the next brief. The overview is already published."""

    def publish_brief(*destinations, **options):
        return publishing.publish_next_brief(publishing.Destinations(*destinations), **options)[0]

    publish_brief()
    return publish_brief
