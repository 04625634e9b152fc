"""The stored posts and threads from which stances are decided. Nothing is written."""

from collections import defaultdict
from collections.abc import Collection

from pipeline.models import Post, Reply, StoryPost
from pipeline.schema.stance import PostStance
from pipeline.stance.posts import PostSet, PostStances


def load_post_set(post_ids: Collection[int]) -> PostSet:
    replies = Reply.objects.filter(pk__among=post_ids).values_list("id", "parent_id", "root_id")
    links = {post_id: (parent_id, root_id) for post_id, parent_id, root_id in replies}
    context_ids = {key for link in links.values() for key in link if key is not None}
    rows = Post.objects.filter(pk__among={*post_ids, *context_ids}).values_list(
        "id", "text__cleaned", "text__serialized_analysis", "body"
    )
    return PostSet(
        {key: (text, bytes(analysis), body) for key, text, analysis, body in rows}, links
    )


def load_story_roots(posts: PostSet) -> dict[int, set[int]]:
    """Return the thread roots of `posts` that each story has, by its id."""
    members = StoryPost.objects.filter(post__among={link[1] for link in posts.links.values()})
    root_ids: dict[int, set[int]] = defaultdict(set)
    for story_id, root_id in members.values_list("story", "post"):
        root_ids[story_id].add(root_id)
    return root_ids


def decide_thread_stances(post_ids: Collection[int]) -> dict[int, PostStance]:
    """Return the stance of each of `post_ids` to the rumour of its thread."""
    stances = PostStances(load_post_set(post_ids))
    return {key: stances.decide_in_thread(key) for key in post_ids if key in stances.texts}
