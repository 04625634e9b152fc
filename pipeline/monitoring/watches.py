"""Lists, adds and removes watches."""

from pipeline.models import Watch
from pipeline.sources.records import replace_invalid_characters
from pipeline.store.database import write_transaction
from pipeline.stories.terms import extract_story_terms
from pipeline.utils.errors import ClaimgraphError

_MAX_LENGTH = 500


def list_watches() -> list[Watch]:
    return list(Watch.objects.order_by("id"))


def add_watch(text: str) -> Watch:
    """Return the watch for `text`, which is created unless it exists."""
    text = " ".join(replace_invalid_characters(text).split())
    if len(text) > _MAX_LENGTH or not extract_story_terms(text):
        raise ClaimgraphError(f"a watch needs a content word, and at most {_MAX_LENGTH} characters")
    with write_transaction():
        return Watch.objects.get_or_create(text=text)[0]


def remove_watch(watch_id: int) -> Watch:
    with write_transaction():
        if not (watch := Watch.objects.filter(pk=watch_id).first()):
            raise ClaimgraphError(f"there is no watch {watch_id}; see `claimgraph watch list`")
        Watch.objects.filter(pk=watch_id).delete()
        return watch
