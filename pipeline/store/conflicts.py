"""Separation of posts that have the same inferred id in different files or documents."""

from collections import defaultdict
from collections.abc import Sequence

from pipeline.models import Post, SourcePost
from pipeline.sources.collisions import normalize_text_prefix
from pipeline.store.incoming_posts import IncomingPost
from pipeline.utils.hashing import compute_author_hash


def _is_different_post(
    incoming_post: IncomingPost, author: str | None, text: str, link_sources: dict[int, int]
) -> bool:
    """Return whether `incoming_post` is not a version of the post with `author` and `text`.

    `link_sources` maps the ids of that post's source links to their source ids.
    """
    post = incoming_post.post
    other_sources = [
        source for link, source in link_sources.items() if link != incoming_post.link_id
    ]
    if not (other_sources and author and post.author) or compute_author_hash(
        author
    ) == compute_author_hash(post.author):
        return False
    # Two sources may give one account different names, such as its handle and its number.
    is_same_text = normalize_text_prefix(text) == normalize_text_prefix(post.text)
    return incoming_post.source_id in other_sources or not is_same_text


def separate_conflicts(incoming_posts: Sequence[IncomingPost]) -> list[IncomingPost]:
    """Return `incoming_posts`, keyed by content if another author's post has their inferred id."""
    keys = [
        incoming_post.key
        for incoming_post in incoming_posts
        if incoming_post.post.literal_values is not None
    ]
    post_rows = Post.objects.filter(pk__among=keys).values_list("id", "author", "body")
    contents = {key: (author, text) for key, author, text in post_rows}
    link_sources: dict[int, dict[int, int]] = defaultdict(dict)
    links = SourcePost.objects.filter(post__among=list(contents))
    for key, link_id, source_id in links.values_list("post", "id", "source"):
        link_sources[key][link_id] = source_id
    separated_posts = []
    for incoming_post in incoming_posts:
        post, key = incoming_post.post, incoming_post.key
        author, text = contents.setdefault(key, (post.author, post.text))
        is_inferred = post.literal_values is not None
        if is_inferred and _is_different_post(incoming_post, author, text, link_sources[key]):
            separated_posts.append(IncomingPost(post.drop_inferred_id(), incoming_post.source_id))
        else:
            link_sources[key][incoming_post.link_id] = incoming_post.source_id
            separated_posts.append(incoming_post)
    return separated_posts
