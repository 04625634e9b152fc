"""Replay of the story corrections over the automatic groups."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from msgspec import convert

from pipeline.models import Correction
from pipeline.store.correction_intents import (
    STORY_CORRECTION_TYPES,
    HideStory,
    MergeStories,
    RenameStory,
    SplitStory,
    StoryIntent,
)
from pipeline.stories.terms import extract_story_terms
from pipeline.utils.hashing import compute_id


def compute_split_id(correction_id: int) -> int:
    """Return the id of the story that the SplitStory correction `correction_id` creates."""
    return compute_id("split story", correction_id)


class StoryRules:
    def __init__(self, corrections: Iterable[Correction]) -> None:
        self._moves: list[tuple[int, int, Collection[str]]] = []
        self.labels: dict[int, str] = {}
        self.hidden_ids: set[int] = set()
        # The stories that a correction names or creates. Undone ones count, for `redo`.
        self.pinned_ids: set[int] = set()
        for correction in corrections:
            intent: StoryIntent = convert(correction.intent, StoryIntent)
            self.pinned_ids.add(intent.story)
            if isinstance(intent, MergeStories):
                self.pinned_ids.add(intent.into)
            elif isinstance(intent, SplitStory):
                self.pinned_ids.add(compute_split_id(correction.id))
            if correction.undone_at:
                continue
            match intent:
                case MergeStories(story_id, into_id):
                    self._moves.append((story_id, into_id, ()))
                case SplitStory(story_id, words):
                    terms = extract_story_terms(words)
                    self._moves.append((story_id, compute_split_id(correction.id), terms))
                case RenameStory(story_id, label):
                    self.labels[story_id] = label
                case HideStory(story_id):
                    self.hidden_ids.add(story_id)

    def resolve_story(self, story_id: int, get_terms: Callable[[], Collection[str]]) -> int:
        """Return the story of a post that grouping put in `story_id`."""
        get_terms = cache(get_terms) if self._moves else get_terms
        for source_id, target_id, terms in self._moves:
            if source_id == story_id and all(term in get_terms() for term in terms):
                story_id = target_id
        return story_id


def load_story_rules() -> StoryRules:
    return StoryRules(Correction.objects.filter(kind__in=STORY_CORRECTION_TYPES).order_by("id"))
