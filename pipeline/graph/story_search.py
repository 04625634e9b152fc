"""Search for stories by a sentence or keywords. The index is cached until the database changes."""

from typing import Any, NamedTuple

import numpy as np

from pipeline.graph.cache import QueryCache
from pipeline.models import Story, StoryAssignment, StoryGroupKey, StoryPost
from pipeline.stories.matching import MATCH_THRESHOLD, TermIndex, score_texts
from pipeline.stories.profiles import compute_pair_keys
from pipeline.stories.terms import extract_story_terms
from pipeline.stories.vectors import apply_term_weights

__all__ = ["MATCH_THRESHOLD", "StoryMatch", "match_stories", "score_texts"]

# Stories below this rank are found only if they share two of their main terms with the query.
_MAX_INDEXED_STORIES = 20_000
_MAX_KEY_MATCHES = 2000
# Of two similar matches the higher-ranked story leads: a score of 15 outweighs a third less.
_SCORE_EXPONENT = 0.15


class StoryMatch(NamedTuple):
    story_id: int
    similarity: float


class _StoryIndex:
    def __init__(self, rows: Any) -> None:
        self._rows = list(rows)
        self._terms = TermIndex([terms for _, _, terms in self._rows])

    def rank_matches(self, text: str) -> dict[StoryMatch, float]:
        similarities = self._terms.score_query(text)
        return {
            StoryMatch(story_id, round(similarity, 3)): similarity * (1 + score) ** _SCORE_EXPONENT
            for row in np.flatnonzero(similarities >= MATCH_THRESHOLD).tolist()
            for (story_id, score, _), similarity in [(self._rows[row], float(similarities[row]))]
        }


_STORY_ROWS = Story.objects.filter(hidden=False, post_count__gt=0).values_list(
    "id", "score", "terms"
)
_index_cache: QueryCache[_StoryIndex] = QueryCache(1)


def _find_stories_by_keys(text: str) -> set[int]:
    keys = compute_pair_keys(apply_term_weights(extract_story_terms(text)))
    entries = StoryGroupKey.objects.filter(key__among=keys).order_by("-last_timestamp")
    group_ids = set(entries.values_list("group_id", flat=True)[:_MAX_KEY_MATCHES])
    post_ids = StoryAssignment.objects.filter(group_id__among=group_ids).values("id")
    return set(StoryPost.objects.filter(post__in=post_ids).values_list("story", flat=True))


def match_stories(text: str, limit: int = 20) -> list[StoryMatch]:
    """Return up to `limit` stories that match `text` with at least MATCH_THRESHOLD, best first."""
    leading_stories = _index_cache.get_or_compute(
        None, lambda: _StoryIndex(_STORY_ROWS.order_by("-score", "id")[:_MAX_INDEXED_STORIES])
    )
    other_stories = _StoryIndex(_STORY_ROWS.filter(pk__among=_find_stories_by_keys(text)))
    ranks = other_stories.rank_matches(text) | leading_stories.rank_matches(text)
    matches = {match.story_id: match for match in ranks}.values()
    return sorted(matches, key=lambda match: (-ranks[match], match.story_id))[:limit]
