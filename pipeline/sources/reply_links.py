"""Normalisation of the id of the post that a post replies to or quotes."""

import re

from pipeline.sources.field_paths import to_string
from pipeline.sources.platforms.base import Draft
from pipeline.sources.post_ids import TWEET_LINK
from pipeline.sources.records import ReplyLink, compute_unique_key, replace_invalid_characters

_MAX_ID_LENGTH = 500
# What tools write for a post without a parent, and columns that name accounts instead of posts.
_NOT_AN_ID = re.compile(r"|-1|false|true|root|[@\[{].*", re.IGNORECASE | re.DOTALL)
# pandas writes an integer column with missing values as floats.
_FLOAT_SUFFIX = re.compile(r"(?<=\d)\.0$")
_REDDIT_NAME = re.compile(r"t[13]_[0-9a-z]+")


def _parse_id(value: object, own_id: str) -> str | None:
    if value is None:
        return None
    text = replace_invalid_characters(to_string(value)[:_MAX_ID_LENGTH])
    text = text.removeprefix('="').strip("'\"")
    if (link := TWEET_LINK.match(text)) and not TWEET_LINK.match(own_id):
        return link[2]
    if own_id.isdecimal():
        text = _FLOAT_SUFFIX.sub("", text)
    return None if text == own_id or _NOT_AN_ID.fullmatch(text) else text


def build_reply_link(draft: Draft) -> ReplyLink | None:
    """Return the link to the parent of `draft`, or else to the post that it quotes."""
    own_id, platform = draft.get("id") or "", draft.get("platform") or ""
    replied_id, quoted_id = (
        _parse_id(draft.get(name), own_id) for name in ("reply_to", "quoted_id")
    )
    # Where ids are not row numbers, 0 stands for no parent.
    if replied_id == "0" and platform:
        replied_id = None
    if not (parent_id := replied_id or (quoted_id != "0" and quoted_id)):
        return None
    unique_id, chat_id = parent_id, draft.get("parent_chat_id")
    if chat_id:
        unique_id = replace_invalid_characters(f"{chat_id}/{parent_id}")
    elif _REDDIT_NAME.fullmatch(parent_id):
        platform = "reddit"
        parent_id = parent_id if _REDDIT_NAME.fullmatch(own_id) else parent_id[3:]
    elif platform == "mastodon":  # An archive gives a URI, which ends with the status id.
        parent_id = parent_id.rstrip("/").rpartition("/")[2]
    return ReplyLink(
        parent_id, compute_unique_key(platform, unique_id), not replied_id, bool(chat_id)
    )
