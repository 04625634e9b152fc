"""Corrections of stories. A description names a story by its id, since a label quotes a post."""

from pipeline.models import Correction, Story
from pipeline.store.correction_intents import HideStory, MergeStories, RenameStory, SplitStory
from pipeline.store.corrections import find_active_correction, record_correction
from pipeline.stories.descriptions import MAX_LABEL_LENGTH
from pipeline.stories.terms import extract_story_terms
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import to_public_id


def _name_visible_story(story: Story) -> str:
    name = f"story {to_public_id(story.id)}"
    if story.hidden:
        raise ClaimgraphError(f"{name} is hidden; undo the correction that hid it first")
    return name


def merge_stories(story: Story, into: Story) -> Correction:
    """Make the posts of `story`, present and future, part of `into`."""
    name, into_name = _name_visible_story(story), _name_visible_story(into)
    if story.id == into.id:
        raise ClaimgraphError(f"these are one story already: {to_public_id(into.id)}")
    intent = MergeStories(story.id, into.id)
    return record_correction("merge-story", f"merged {name} into {into_name}", intent)


def split_story(story: Story, words: str) -> Correction:
    """Move the posts of `story` that have all of `words`, in any inflection, to a new story."""
    name, words = _name_visible_story(story), " ".join(words.split())
    description = f"split the posts with {words!r} from {name}"
    if correction := find_active_correction(description):
        return correction
    if not (terms := extract_story_terms(words).keys()):
        raise ClaimgraphError(f"{words!r} has no content word by which to select posts")
    texts = story.members.filter(is_inherited=False).values_list(
        "post__text__cleaned", "post__body"
    )
    results = {terms <= extract_story_terms(*text).keys() for text in texts.iterator()}
    if results != {True, False}:
        raise ClaimgraphError(
            f"{'every' if True in results else 'no'} post of {name} has {words!r}"
        )
    return record_correction("split-story", description, SplitStory(story.id, words))


def rename_story(story: Story, label: str) -> Correction:
    name, label = _name_visible_story(story), " ".join(label.split())
    if not 0 < len(label) <= MAX_LABEL_LENGTH or not label.isprintable():
        raise ClaimgraphError(f"a label must have 1 to {MAX_LABEL_LENGTH} printable characters")
    description = f"renamed {name} to {label!r}"
    if story.label == label and (correction := find_active_correction(description)):
        return correction
    return record_correction("rename-story", description, RenameStory(story.id, label))


def hide_story(story: Story) -> Correction:
    """Exclude `story` from every list and export of stories. Its posts keep their claims."""
    description = f"hid story {to_public_id(story.id)}"
    return find_active_correction(description) or record_correction(
        "hide-story", description, HideStory(story.id)
    )
