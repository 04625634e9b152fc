"""The stances of a set of posts, in their threads and in their stories."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from pipeline.schema.stance import PostStance
from pipeline.schema.stored_analysis import decode_analysis
from pipeline.stance.stories import StoryContext
from pipeline.stance.texts import ScoredText
from pipeline.stance.threads import ReplyContext, decide_reply_stance, decide_root_stance


class PostSet(NamedTuple):
    """Stored posts with their parents and thread roots, in a form that can be sent to a worker."""

    contents: Mapping[int, tuple[str, bytes, str]]  # cleaned text, serialized analysis and body
    links: Mapping[int, tuple[int | None, int]]  # each reply's parent and root


class PostStances:
    def __init__(self, posts: PostSet) -> None:
        self._links = posts.links
        scored_texts = {
            (text, analysis): ScoredText.from_analysis(text, decode_analysis(analysis))
            for text, analysis in {content[:2] for content in posts.contents.values()}
        }
        self.texts = {key: scored_texts[content[:2]] for key, content in posts.contents.items()}

    def _decide_reply(self, post_id: int, root_stance: str | None = None) -> PostStance:
        """Return the stance of the reply `post_id`. `root_stance` defaults to the root's own."""
        parent_id, root_id = self._links[post_id]
        root = self.texts.get(root_id) if root_id != post_id else None
        parent = self.texts.get(parent_id) if parent_id is not None else None
        root_stance = root_stance or (decide_root_stance(root).stance if root else "support")
        context = ReplyContext(self.texts[post_id], parent, root, parent_id == root_id)
        return decide_reply_stance(context, root_stance)

    def decide_in_thread(self, post_id: int) -> PostStance:
        """Return the stance of `post_id` to the rumour of its thread."""
        if post_id in self._links:
            return self._decide_reply(post_id)
        return decide_root_stance(self.texts[post_id])

    def decide_in_story(
        self, post_ids: Collection[int], root_ids: Collection[int]
    ) -> dict[int, PostStance]:
        """Return the stances of `post_ids`, in a story that also has the roots `root_ids`."""
        member_ids = set(post_ids)
        # A reply's stance to its thread says nothing of a story that only its own words put it in.
        reply_roots = {
            post_id: root_id
            for post_id in self._links.keys() & member_ids
            if (root_id := self._links[post_id][1]) != post_id
            and (root_id in member_ids or root_id in root_ids)
        }
        texts = {key: self.texts[key] for key in post_ids if key not in reply_roots}
        context = StoryContext(texts.values())
        stances = {key: context.decide_stance(text) for key, text in texts.items()}
        for post_id, root_id in reply_roots.items():
            root_stance = stances[root_id].stance if root_id in member_ids else None
            stances[post_id] = self._decide_reply(post_id, root_stance)
        return stances
