import pytest


@pytest.fixture
def get_stories():
    """Return a function that maps each story's id to the external ids of its posts."""
    from pipeline.graph.filters import Selection
    from pipeline.graph.stories import query_story_posts

    def map_story_posts():
        posts = {}
        rows = query_story_posts(Selection()).values_list("story", "post__external_id")
        for story_id, post_id in rows:
            posts.setdefault(story_id, set()).add(post_id)
        return posts

    return map_story_posts
