"""Generic records, and the flat exports of collection tools."""

import re
from functools import lru_cache

from pipeline.sources.archive import Archive
from pipeline.sources.field_paths import Record, find_first_scalar, index_names, normalize_name
from pipeline.sources.platforms.base import Draft, RecordFormat
from pipeline.sources.records import SourceWideError

# In descending priority. Names within one of the later groups have equal priority.
_CERTAIN_TEXT = "full_text text"
_LIKELY_TEXT = """tweet tweet_text tweet_content body content message post_text post_content
    post_body post_message message_text status_text comment_text comment_body text_content
    raw_content text_original selftext"""
_POSSIBLE_TEXT = """post comment caption caption.text title headline description sentence statement
    review tweets texts txt msg original_text clean_text cleaned_text"""
_TEXT_GROUPS = _CERTAIN_TEXT, _LIKELY_TEXT, _POSSIBLE_TEXT

PATHS = {
    "text": " ".join(_TEXT_GROUPS),
    "id": "id_str id tweet_id status_id post_id message_id comment_id doc_id uuid _id",
    "created_at": """created_at created_utc timestamp_utc unix_timestamp tweet_created_at created
        created_time created_date create_time creation_date creation_time date_created published_at
        published published_date publish_date pub_date posted_at posted post_created post_date
        date_posted tweet_date taken_at date_time date_utc timestamp_ms timestamp date time
        @timestamp""",
    "author": """author author.username author.screen_name author.handle screen_name
        user_screen_name user.screen_name user.username user.handle username handle author_handle
        author_username user_handle user account from_user author_name author.name user.name
        page_name sender author_id author.id user_id user.id""",
    "language": "lang language language_guess language_code tweet_language",
    "platform": "platform source_platform",
    "url": "permalink tweet_url post_url status_url twitter_url url link",
    "edited_at": "edited_at edit_date",
    "is_repost": "is_repost is_retweet",
    "original_id": """retweeted_id retweet_id retweeted_status_id retweet_status_id
        retweeted_status.id_str referenced_tweets.retweeted.id""",
    "original_author": """retweeted_user retweeted_username retweet_screen_name
        retweeted_status.user.screen_name""",
    "pictures": """pictures picture images image photos photo image_urls image_url image_path
        image_file media_urls media_url""",
    "reply_to": """reply_to_id reply_to_message_id reply_to_msg_id reply_to.reply_to_msg_id
        in_reply_to_status_id_str in_reply_to_status_id in_reply_to_tweet_id in_reply_to_tweetid
        in_reply_to_post_id in_reply_to_id reply_to_status_id reply_to_tweet_id replied_to_id
        referenced_tweets.replied_to.id to_tweetid reply_to in_reply_to parent_id parent_post_id
        parent_comment_id parent_tweet_id parent""",
    "quoted_id": """quoted_status_id_str quoted_status_id quoted_tweet_id quoted_post_id quoted_id
        quote_id referenced_tweets.quoted.id quoted_status.id_str quote_url""",
}
KNOWN_NAMES = frozenset(normalize_name(path) for paths in PATHS.values() for path in paths.split())
TEXT_NAMES = frozenset(map(normalize_name, PATHS["text"].split()))
_DISPLAY_NAME_FIELDS = frozenset(
    map(
        normalize_name,
        "author_name author.name user.name page_name sender from display_name".split(),
    )
)
_ACCOUNT_ID_PATHS = "author_id author.id user_id user.id page_id sender_id from_id".split()
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
_EMBEDDED_QUOTE = re.compile(r"« \w{1,20}: .* — https://\S+ »", re.DOTALL)
# "QT @name: the post's own words ; the quoted post"
_MELTWATER_QUOTE = re.compile(r"QT @\w+: (.*?) ; ", re.DOTALL)


@lru_cache(512)
def _find_text_names(field_names: tuple[str, ...]) -> list[list[str]]:
    names = index_names(field_names)
    groups = (map(normalize_name, group.split()) for group in _TEXT_GROUPS)
    return [[names[name] for name in group if name in names] for group in groups]


def find_text_candidates(record: Record) -> list[str] | None:
    """Return the top-ranked text fields of `record`, or None if it has "text" or "full_text"."""
    certain_names, *other_groups = _find_text_names(tuple(record))
    if any(not isinstance(record[name], dict) for name in certain_names):
        return None
    likely_names, possible_names = (
        [name for name in group if isinstance(record[name], str)] for group in other_groups
    )
    # A column of "tweets" may contain a count.
    return likely_names or [name for name in possible_names if not record[name].isdecimal()]


def select_text_paths(record: Record, paths: list[str], *, is_strict: bool) -> list[str]:
    """Return the text paths to use for `record`.

    An empty text field does not fall back to the title.
    """
    candidates = find_text_candidates(record)
    if candidates is None:
        return _find_text_names(tuple(record))[0]
    if is_strict and set(candidates) <= set(_find_text_names(tuple(record))[2]):
        return []
    if len(candidates) > 1:
        quoted_names = " and ".join(f'"{name}"' for name in candidates)
        raise SourceWideError(f"{quoted_names} could each be the text; name one with --text-field")
    return candidates or [path for path in paths if "." in path]


def find_account_id(record: Record, author_path: str) -> object:
    """Return the author's id in `record` if the field `author_path` is a display name."""
    is_display_name = normalize_name(author_path) in _DISPLAY_NAME_FIELDS
    return find_first_scalar(record, *_ACCOUNT_ID_PATHS) if is_display_name else None


def _complete_generic(record: Record, draft: Draft, _: Archive) -> None:
    date_text = draft.get("created_at")
    if isinstance(date_text, str) and (":" not in date_text or date_text.endswith("T00:00:00")):
        time_text = str(find_first_scalar(record, "time"))
        if time_text != date_text and _TIME_OF_DAY.match(time_text):
            draft["created_at"] = f"{date_text.removesuffix('T00:00:00')} {time_text}"


def _complete_twint(record: Record, draft: Draft, _: Archive) -> None:
    """Build the time from `date`, `time` and `timezone`. `created_at` has an ambiguous zone."""
    date_text, time_text, zone = (
        find_first_scalar(record, name) for name in ("date", "time", "timezone")
    )
    if date_text and time_text and re.fullmatch(r"[+-]?\d{1,4}", str(zone)):
        draft["created_at"] = f"{date_text} {time_text}{int(zone):+05}"


def _complete_minet(record: Record, draft: Draft, _: Archive) -> None:
    """Remove the quoted tweet that minet embeds in the text."""
    if "text" in draft:
        draft["text"] = _EMBEDDED_QUOTE.sub("", str(draft["text"])).strip()


def _complete_meltwater(record: Record, draft: Draft, archive: Archive) -> None:
    _complete_generic(record, draft, archive)
    draft["author"] = str(draft.get("author", "")).removeprefix("@")
    if quote_post := _MELTWATER_QUOTE.match(str(draft.get("text"))):
        draft["text"] = quote_post[1]


# twint and 4CAT give only the first post of a reply's thread. twint's `reply_to` lists accounts.
_TWINT_PATHS = {
    "text": "tweet",
    "created_at": "date",
    "is_repost": "retweet",
    "original_id": "",
    "reply_to": "conversation_id",
}
_4CAT_PATHS = {"text": "body", "reply_to": f"{PATHS['reply_to']} thread_id"}
# "Hit Sentence" is the whole of a social post, or an article's sentence that matched the query.
_MELTWATER_PATHS = {
    "text": "hit_sentence opening_text headline title",
    "id": "tweet_id",
    "created_at": "date",
    "author": "influencer author_handle author_name",
    "url": "url",
}

GENERIC_FORMAT = RecordFormat("plain fields", (), PATHS, _complete_generic, supports_tables=True)
RECORD_FORMATS = (
    RecordFormat(
        "twint",
        ("tweet conversation_id timezone",),
        PATHS | _TWINT_PATHS,
        _complete_twint,
        "twitter",
        supports_tables=True,
    ),
    RecordFormat(
        "minet tweets",
        ("timestamp_utc user_screen_name retweeted_id",),
        PATHS | {"text": "text"},
        _complete_minet,
        "twitter",
        supports_tables=True,
    ),
    RecordFormat(
        "Meltwater",
        ("hit_sentence opening_text",),
        _MELTWATER_PATHS,
        _complete_meltwater,
        supports_tables=True,
        was_generic=True,
    ),
    RecordFormat(
        "4CAT", ("thread_id body unix_timestamp",), PATHS | _4CAT_PATHS, supports_tables=True
    ),
    RecordFormat(
        "Logstash's Twitter input",
        ("@timestamp message user source client",),
        {"text": "message", "created_at": "@timestamp", "author": "user", "url": "source"},
        platform="twitter",
        supports_tables=True,
    ),
)
