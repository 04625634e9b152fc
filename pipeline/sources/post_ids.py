"""Inference of a post's platform-wide id from its id, URL and time."""

import re
from datetime import UTC, datetime
from decimal import Decimal

from pipeline.sources.field_paths import normalize_name
from pipeline.sources.platforms.base import Draft
from pipeline.sources.records import compute_unique_key
from pipeline.utils.hashing import compute_id

_SNOWFLAKE = re.compile(r"[1-9][0-9]{14,18}")
_SNOWFLAKE_EPOCH_MS = 1_288_834_974_657
# A shorter number may be a row number.
_TWEET_ID = re.compile(r"[1-9][0-9]{8,18}")
TWEET_LINK = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/([\w@/]+)/status(?:es)?/([0-9]+)")
_HANDLE = re.compile(r"(?!\d+$)[a-z0-9_]{2,15}")
_REDDIT_SUBMISSION = re.compile(r"t3_([1-9a-z][0-9a-z]{3,7})")
_FLOAT_NOTATION = re.compile(r"\d(?:[.,]\d+)?[eE]\+?\d\d|\d{16,}[.,]0+")
# Allows for a date without its hour, in any zone.
_SAME_DAY_SECONDS = 2 * 86_400


def is_rounded(post_id: str) -> bool:
    """Return whether a spreadsheet (15 digits) or JavaScript (about 17) rounded `post_id`."""
    if len(post_id) < 16 or not _SNOWFLAKE.fullmatch(post_id):
        return bool(_FLOAT_NOTATION.fullmatch(post_id))
    # The low 12 bits are a per-millisecond sequence number, which is small in real ids.
    number, sequence_number = int(post_id), int(post_id) % 4096
    if not int(post_id[15:]):
        return sequence_number > 0
    return sequence_number >= 16 and number > 2**53 and Decimal(repr(float(number))) == number


def decode_tweet_time(tweet_id: str) -> datetime | None:
    if not _SNOWFLAKE.fullmatch(tweet_id):
        return None
    return datetime.fromtimestamp(((int(tweet_id) >> 22) + _SNOWFLAKE_EPOCH_MS) // 1000, UTC)


def _compute_time_difference(tweet_id: str, created_at: datetime | None) -> float:
    decoded_time = decode_tweet_time(tweet_id)
    return (
        abs((decoded_time - created_at).total_seconds())
        if decoded_time and created_at
        else float("inf")
    )


def _infer_tweet_id(draft: Draft, exact_id: str, id_field_name: str) -> str | None:
    created_at = draft.get("created_at")
    if _compute_time_difference(exact_id, created_at) < _SAME_DAY_SECONDS:
        return exact_id
    if (
        draft.get("platform") or normalize_name(id_field_name) == "tweetid"
    ) and _TWEET_ID.fullmatch(exact_id):
        return exact_id
    if link := TWEET_LINK.match(draft.get("url") or ""):
        # The link may be to a tweet that the post is about, unless the minute is the same.
        handle, linked_id = link[1].lstrip("@").casefold(), link[2]
        difference_seconds = _compute_time_difference(linked_id, created_at)
        if linked_id == exact_id:
            return linked_id
        if difference_seconds < 15 * 3600 and (difference_seconds + 60) % 1800 < 120:
            # An offset of whole half hours is a time zone, unless another account wrote the row.
            author = (draft.get("author") or handle).lstrip("@").casefold()
            is_comparable = _HANDLE.fullmatch(author) and _HANDLE.fullmatch(handle)
            if difference_seconds < 120 or author == handle or not is_comparable:
                return linked_id
            draft["shared_key"] = compute_unique_key("twitter", linked_id)
    return None


def infer_identity(draft: Draft, id_field_name: str) -> None:
    """Add to `draft` the platform, unique id, URL and time that its other values imply."""
    post_id, platform = draft.get("id") or "", draft.get("platform")
    if not draft.get("unique_id"):
        has_lost_digits = is_rounded(post_id)
        may_be_tweet = not platform or platform == "twitter"
        if may_be_tweet and (
            tweet_id := _infer_tweet_id(draft, "" if has_lost_digits else post_id, id_field_name)
        ):
            draft.update(
                platform="twitter", unique_id=tweet_id, tweet_id=tweet_id, is_id_inferred=True
            )
        elif has_lost_digits:
            parts = post_id, draft.get("created_at"), draft["text"], draft.get("author")
            draft["unique_id"] = f"rounded {compute_id(*parts)}"
        elif platform in (None, "reddit") and (match := _REDDIT_SUBMISSION.fullmatch(post_id)):
            draft.update(platform="reddit", unique_id=post_id, url=f"https://redd.it/{match[1]}")
            draft["is_id_inferred"] = True
    if tweet_id := draft.get("tweet_id"):
        draft["id"] = post_id if post_id and id_field_name != "_id" else tweet_id
        draft["created_at"] = draft.get("created_at") or decode_tweet_time(tweet_id)
        if tweet_id not in (draft.get("url") or ""):
            draft["url"] = f"https://x.com/i/status/{tweet_id}"
