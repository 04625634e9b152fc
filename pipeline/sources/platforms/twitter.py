"""X (Twitter) record formats: both APIs, Gnip, the web client's GraphQL and the account archive."""

from collections.abc import Iterator
from typing import Any

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import (
    Record,
    find_first_scalar,
    find_objects,
    find_scalars,
    to_string,
)
from pipeline.sources.platforms.base import DELETED, NO_POST, Draft, RecordFormat, SkipError
from pipeline.sources.timestamps import parse_time

_V1_PATHS = {
    "text": "extended_tweet.full_text full_text text",
    "id": "id_str id",
    "created_at": "created_at",
    "author": "user.screen_name user.id_str",
    "language": "lang",
    "is_private": "user.protected",
    "unique_id": """edit_history.initial_tweet_id edit_info.edit.initialTweetId
        edit_info.initial.editTweetIds""",
    "pictures": """extended_tweet.extended_entities.media.media_url_https
        extended_entities.media.media_url_https entities.media.media_url_https""",
    "reply_to": "in_reply_to_status_id_str in_reply_to_status_id",
    "quoted_id": "quoted_status_id_str quoted_status.id_str quoted_status_id",
}
_V2_PATHS = {
    "text": "note_tweet.text note_post.text text",
    "id": "id",
    "created_at": "created_at",
    "author": "author.username",
    "language": "lang",
    "is_private": "author.protected",
    "unique_id": "edit_history_tweet_ids edit_history_post_ids",
    "pictures": "attachments.media.url attachments.media.preview_image_url",
}
_LINK_FIELDS = {"replied_to": "reply_to", "quoted": "quoted_id"}
_GNIP_PATHS = {
    "text": "long_object.body body",
    "id": "id",
    "created_at": "postedTime",
    "author": "actor.preferredUsername",
    "language": "twitter_lang",
    "url": "link",
    "reply_to": "inReplyTo.link",
    "quoted_id": "twitter_quoted_status.link",
    "pictures": """long_object.twitter_extended_entities.media.media_url_https
        twitter_extended_entities.media.media_url_https""",
}
_USER = "core.user_results.result"
_GRAPHQL_PATHS = {
    "text": "note_tweet.note_tweet_results.result.text legacy.full_text",
    "id": "rest_id",
    "created_at": "legacy.created_at",
    "author": f"{_USER}.legacy.screen_name {_USER}.core.screen_name",
    "language": "legacy.lang",
    "is_private": f"{_USER}.legacy.protected {_USER}.privacy.protected",
    "unique_id": "edit_control.initial_tweet_id edit_control.edit_tweet_ids",
    "pictures": "legacy.extended_entities.media.media_url_https",
    "reply_to": "legacy.in_reply_to_status_id_str",
    "quoted_id": "legacy.quoted_status_id_str",
}


def _parse_tweet_id(raw_id: Any) -> str:
    """Return `raw_id` without Gnip's "tag:search.twitter.com,2005:" prefix."""
    return to_string(raw_id).rpartition(":")[2]


def _complete_tweet(draft: Draft, originals: list[Record], paths: dict[str, str]) -> None:
    """Set the ids in `draft`, and replace a retweet's truncated text with the original's."""
    for original in originals[:1]:
        text, author, original_id = (
            find_first_scalar(original, *paths[field].split()) for field in ("text", "author", "id")
        )
        draft.update(
            is_repost=True, original_id=original_id and _parse_tweet_id(original_id), unique_id=None
        )
        # Without the account object, "RT @name" identifies the author better than a numeric id.
        if author and not str(author).isdecimal():
            draft["original_author"] = author
        if text:
            retweet_prefix, colon, _ = str(draft.get("text")).partition(": ")
            prefix = (
                retweet_prefix if colon and retweet_prefix.startswith("RT @") else f"RT @{author}"
            )
            draft["text"] = f"{prefix}: {text}" if author or prefix == retweet_prefix else text
    if "id" not in draft:
        return
    draft["id"] = _parse_tweet_id(draft["id"])
    first_version = draft.get("unique_id")
    if draft["id"].isdecimal():
        draft.update(tweet_id=draft["id"], unique_id=first_version or draft["id"])
    if first_version and to_string(first_version) != draft["id"]:
        draft["edited_at"] = draft.get("created_at")


def _complete_v1(tweet: Record, draft: Draft, archive: Archive) -> None:
    _complete_tweet(draft, find_objects(tweet, "retweeted_status"), _V1_PATHS)
    if not find_objects(tweet, "user") and len(to_string(draft.get("unique_id"))) < 9:
        draft["unique_id"] = draft["tweet_id"] = None  # It may be a row number.
    if "user" not in tweet:
        _add_archive_data(draft, archive)


def _add_archive_data(draft: Draft, archive: Archive) -> None:
    draft.update(author=draft.get("author") or archive.owner, is_private=archive.is_private)
    if archive.long_texts and "created_at" in draft:
        full_text = archive.long_texts.get(parse_time(str(draft["created_at"])))
        # The tweets of a thread share their time. A reply's long text lacks the opening handles.
        if isinstance(full_text, str) and full_text[:20].partition("&")[0] in str(
            draft.get("text")
        ):
            draft["text"] = full_text
    file_names = {
        url: f"{draft.get('id')}-{url.rpartition('/')[2]}" for url in draft.get("pictures", ())
    }
    draft["pictures"] = [
        archive.resolve_image_path(f"tweets_media/{name}")
        or archive.resolve_image_path(f"tweet_media/{name}")
        or url
        for url, name in file_names.items()
    ]


def _find_references(tweet: Record) -> list[Record]:
    return find_objects(tweet, "referenced_tweets") or find_objects(tweet, "referenced_posts")


def _complete_v2(tweet: Record, draft: Draft, _: Archive) -> None:
    originals = [entry for entry in _find_references(tweet) if entry.get("type") == "retweeted"]
    _complete_tweet(draft, originals, _V2_PATHS)
    for entry in _find_references(tweet):
        if field := _LINK_FIELDS.get(str(entry.get("type"))):
            draft[field] = find_first_scalar(entry, "id")
    if "edit_history_post_ids" in tweet and draft.get("edited_at"):
        draft["legacy_fields"] = {"unique_id": draft["id"], "text": tweet.get("text", "")}


def _complete_gnip(activity: Record, draft: Draft, _: Archive) -> None:
    _complete_tweet(
        draft,
        find_objects(activity, "object") if activity.get("verb") == "share" else [],
        _GNIP_PATHS,
    )


def _complete_graphql(tweet: Record, draft: Draft, _: Archive) -> None:
    path = "legacy.retweeted_status_result.result"
    _complete_tweet(
        draft, find_objects(tweet, f"{path}.tweet") or find_objects(tweet, path), _GRAPHQL_PATHS
    )


def iterate_page_tweets(page: Record) -> Iterator[Record]:
    """Yield the tweets of a v2 `page` with its `includes` inlined, as `twarc2 flatten` does."""
    users, tweets, media = (
        {
            find_first_scalar(entry, key): entry
            for name in include_names.split()
            for entry in find_objects(page, f"includes.{name}")
        }
        for include_names, key in (("users", "id"), ("tweets posts", "id"), ("media", "media_key"))
    )

    def add_author(tweet: Record) -> Record:
        return {"author": users.get(find_first_scalar(tweet, "author_id"))} | tweet

    for tweet in find_objects(page, "data"):
        referenced = _find_references(tweet)
        attachments = [media.get(key) for key in find_scalars(tweet, "attachments.media_keys")]
        yield add_author(tweet) | {
            "referenced_tweets": [
                add_author(tweets.get(find_first_scalar(entry, "id"), {})) | entry
                for entry in referenced
            ],
            "attachments": {"media": attachments},
        }


_V1_SIGNATURES = (
    "id_str user",
    "id_str entities",
    "id_str extended_tweet",
    "id_str retweeted_status",
    "id_str full_text",
    "user retweeted_status",
    "user extended_tweet",
)
_V2_SIGNATURES = (
    "referenced_tweets",
    "edit_history_tweet_ids",
    "text public_metrics",
    "note_tweet text",
    "referenced_posts",
    "edit_history_post_ids",
    "note_post text",
)
_NOTICES = ("delete", "limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect")

RECORD_FORMATS = (
    RecordFormat(
        "X's web client", ("rest_id legacy",), _GRAPHQL_PATHS, _complete_graphql, "twitter"
    ),
    RecordFormat("X API v1.1 or archive", _V1_SIGNATURES, _V1_PATHS, _complete_v1, "twitter"),
    RecordFormat("X API v2", _V2_SIGNATURES, _V2_PATHS, _complete_v2, "twitter"),
    RecordFormat("Gnip", ("verb actor postedTime",), _GNIP_PATHS, _complete_gnip, "twitter"),
)


def check_notice(record: Record) -> None:
    """Raise SkipError if `record` is a stream notice, which is an object with a single key."""
    if len(record) == 1 and next(iter(record)) in _NOTICES:
        raise SkipError(DELETED if "delete" in record else NO_POST)
