"""Word segmentation of hashtags and handles. The store imports it, so it has no heavy imports."""

import re

_INNER_BOUNDARY = re.compile(r"_|(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})")


def segment_hashtag(word: str) -> str:
    """Split the hashtag or handle `word`: `#BostonMarathon` gives `Boston Marathon`.

    Return any other word unchanged.
    """
    if len(word) > 1 and word[0] in "#@":
        return " ".join(_INNER_BOUNDARY.sub(" ", word[1:]).split()) or word
    return word
