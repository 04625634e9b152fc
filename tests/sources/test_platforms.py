"""Mapping of invented records in each platform's format."""

import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.sources.base import Skipped
from pipeline.sources.options import ReadingOptions
from pipeline.sources.platforms import detection
from pipeline.sources.reader import RawRecord, RecordReader
from pipeline.sources.records import PostRecord, Rejection
from pipeline.utils.errors import ClaimgraphError

NOON, ISO = datetime(2024, 3, 25, 12, tzinfo=UTC), "2024-03-25T12:00:00Z"
V1_TIME, EPOCH = "Mon Mar 25 12:00:00 +0000 2024", 1711368000
NUMBER = (EPOCH * 1000 - 1288834974657 << 22) + (371 << 12) + 1
ID, OTHER_ID = str(NUMBER), str(NUMBER - (1 << 40))
FULL_TEXT, TRUNCATED_TEXT = "Zentra did not buy Kelvo", "Zentra did…"
LINK = f"https://twitter.com/ana/status/{ID}"
PUBLIC = "https://www.w3.org/ns/activitystreams#Public"


def build_v1_tweet(name="ana", tweet_id=ID, **overrides):
    tweet = {
        "id": float(tweet_id),
        "id_str": tweet_id,
        "created_at": V1_TIME,
        "text": TRUNCATED_TEXT,
    }
    return (
        tweet
        | {"user": {"screen_name": name}, "extended_tweet": {"full_text": FULL_TEXT}}
        | overrides
    )


def build_v2_tweet(**overrides):
    return {"id": ID, "text": FULL_TEXT, "created_at": ISO, "author_id": "1"} | overrides


def build_v2_page(tweet, *included_tweets):
    users = [{"id": "1", "username": "ana"}, {"id": "2", "username": "bo"}]
    return {"data": [tweet], "includes": {"users": users, "tweets": included_tweets}}


def build_gnip_activity(name="ana", tweet_id=ID, **overrides):
    return {
        "id": f"tag:search.twitter.com,2005:{tweet_id}", "verb": "post", "postedTime": ISO,
        "actor": {"preferredUsername": name}, "body": TRUNCATED_TEXT,
        "long_object": {"body": FULL_TEXT},
    } | overrides  # fmt: skip


def build_graphql_tweet(name="ana", tweet_id=ID, **legacy):
    return {
        "rest_id": tweet_id,
        "core": {"user_results": {"result": {"legacy": {"screen_name": name}}}},
        "note_tweet": {"note_tweet_results": {"result": {"text": FULL_TEXT}}},
        "legacy": {"full_text": TRUNCATED_TEXT, "created_at": V1_TIME} | legacy,
    }


COPIES = {
    "v1": build_v1_tweet(),
    "a quote": build_v1_tweet(
        quoted_status=build_v1_tweet("bo", OTHER_ID, extended_tweet={"full_text": "Kelvo is sold"})
    ),
    "v2": build_v2_page(build_v2_tweet(text=TRUNCATED_TEXT, note_tweet={"text": FULL_TEXT})),
    "flattened": build_v2_tweet(author={"username": "ana"}, edit_history_tweet_ids=[ID]),
    "gnip": build_gnip_activity(),
    "zeeschuimer": {"id": 3, "source_platform": "twitter.com", "data": build_graphql_tweet()},
    "twint": {
        "id": NUMBER, "conversation_id": ID, "created_at": "2024-03-25 17:30:00 IST",
        "tweet": FULL_TEXT, "date": "2024-03-25", "time": "17:30:00", "timezone": "+0530",
        "username": "ana",
    },
    "4cat": {
        "id": ID, "thread_id": ID, "unix_timestamp": EPOCH, "body": FULL_TEXT, "author": "ana",
        "quote_body": "Kelvo is sold", "is_retweet": "no",
    },
    "minet": {
        "id": ID, "timestamp_utc": EPOCH, "user_screen_name": "ana", "retweeted_id": "",
        "text": f"{FULL_TEXT} « bo: Kelvo is sold — https://twitter.com/bo/status/{OTHER_ID} »",
    },
    "logstash": {"hits": {"hits": [{"_id": "AU2", "_source": {
        "@timestamp": ISO, "message": FULL_TEXT, "user": "ana", "client": "web", "source": LINK,
    }}]}},
    "elasticdump": {
        "_index": "tweets", "_id": ID, "_source": {"@timestamp": "2025-01-01"} | build_v1_tweet(),
    },
    "plain": {"id": ID, "text": FULL_TEXT, "created_at": ISO, "author": "ana"},
    "by its link": {"Content": FULL_TEXT, "Date": ISO, "Username": "ana", "URL": LINK},
    "nested": {"date": ISO, "post": {"id": ID, "body": FULL_TEXT, "user": {"screen_name": "ana"}}},
    "mongo": {"id": {"$numberLong": ID}, "text": FULL_TEXT, "date": {"$date": ISO}, "user": "ana"},
}  # fmt: skip


@pytest.mark.parametrize("format_name", COPIES)
def test_read_tweet_in_any_format_gives_same_post(read_items, format_name):
    [post], [plain] = read_items([COPIES[format_name]]), read_items([build_v1_tweet()])
    assert (post.id, post.text, post.created_at, post.author) == (ID, FULL_TEXT, NOON, "ana")
    assert (post.key, post.platform, post.is_repost) == (plain.key, "twitter", False)
    assert post.url.endswith(f"/status/{ID}")


@pytest.mark.parametrize(
    "record",
    [
        build_v1_tweet(
            text="RT @bo: Zen…",
            extended_tweet=None,
            retweeted_status=build_v1_tweet("bo", OTHER_ID),
        ),
        build_v2_page(
            build_v2_tweet(
                text="RT @bo: Zen…", referenced_tweets=[{"type": "retweeted", "id": OTHER_ID}]
            ),
            build_v2_tweet(id=OTHER_ID, author_id="2"),
        ),
        build_gnip_activity(
            verb="share",
            body="RT @bo: Zen…",
            long_object=None,
            object=build_gnip_activity("bo", OTHER_ID),
        ),
        build_graphql_tweet(
            retweeted_status_result={"result": {"tweet": build_graphql_tweet("bo", OTHER_ID)}}
        ),
    ],
)
def test_read_retweet_has_full_original_text(read_items, record):
    [post] = read_items([record])
    assert (post.id, post.author, post.text) == (ID, "ana", f"RT @bo: {FULL_TEXT}")
    assert (post.is_repost, post.original_id, post.original_author) == (True, OTHER_ID, "bo")


def test_read_edited_tweet_has_key_of_first_version(read_items):
    history = {"edit_history_tweet_ids": [OTHER_ID, ID]}
    first, edit = read_items(
        [
            build_v2_tweet(id=OTHER_ID, text="Zentra bought Kelvo", **history),
            build_v2_tweet(**history),
        ]
    )
    assert (edit.key, edit.id, edit.edited_at, first.edited_at) == (first.key, ID, NOON, None)


def test_read_different_posts_with_equal_ids_have_distinct_keys(read_items):
    same = {"id": ID, "text": FULL_TEXT}
    records = [
        build_v1_tweet(),
        {"id": ID, "desc": FULL_TEXT, "createTime": EPOCH},
        same | {"created_at": "2019-01-01"},
        same | {"platform": "weibo", "created_at": ISO},
        {"id_str": "1", "full_text": "One file's first row"},
        {"id_str": "1", "full_text": "Another file's first row"},
        {"text": "About that tweet", "url": LINK, "created_at": "2024-03-25T12:10:00Z"},
    ]
    assert len({post.key for post in read_items(records)}) == len(records)


@pytest.mark.parametrize("rounded", ["1.77223E+18", "1,77223E+18", ID[:15] + "0000", f"{ID}.0"])
def test_read_rounded_ids_have_distinct_keys(read_items, rounded):
    rows = [(FULL_TEXT, ISO), ("Other words", ISO), (FULL_TEXT, "2024-03-25T12:00:01Z")]
    table = "".join(f"{rounded};{text};{time}\n" for text, time in rows)
    posts = read_items(f"tweet_id;text;created_at\n{table}", name="posts.csv")
    assert len({post.key for post in posts}) == 3
    assert {(post.id, post.url) for post in posts} == {(rounded, None)}


def build_status(status_id="7", **overrides):
    return {
        "id": status_id, "uri": f"https://toot.example/users/ana/statuses/{status_id}",
        "created_at": ISO,
        "content": "<p>Tom &amp; <a href='x'>#<span>Kelvo</span></a><br>left</p><p>Today</p>",
        "visibility": "public", "account": {"acct": "ana", "url": "https://toot.example/@ana"},
    } | overrides  # fmt: skip


def build_activity(to=PUBLIC, **overrides):
    note = {
        "id": build_status()["uri"], "content": build_status()["content"], "published": ISO,
        "attributedTo": "https://toot.example/users/ana",
    }  # fmt: skip
    return {"type": "Create", "actor": note["attributedTo"], "to": [to], "object": note | overrides}


def test_read_mastodon_maps_statuses_boosts_and_quotes(read_items):
    boost = build_status(
        "8", content="", reblog=build_status(), account={"acct": "bo@other.example"}
    )
    quote = build_status("9", content="<blockquote><p>It is sold</p></blockquote><p>No</p>")
    api, archived, repost, quoting = read_items(
        [build_status(), {"orderedItems": [build_activity()]}, boost, quote]
    )
    assert api == replace(archived, url=None)
    assert (api.text, api.author) == ("Tom & #Kelvo\nleft\n\nToday", "ana@toot.example")
    assert (repost.text, repost.original_author, repost.original_id) == (api.text, api.author, "7")
    assert quoting.text == "> It is sold\nNo"


def build_chat(chat_type, *messages):
    full_messages = [
        {"id": 1, "type": "message", "date_unixtime": str(EPOCH)} | m for m in messages
    ]
    return {"name": "News", "type": chat_type, "id": len(chat_type), "messages": full_messages}


@pytest.mark.parametrize(
    "record",
    [
        build_status(visibility="direct"),
        build_status(visibility="private"),
        build_activity(to="https://toot.example/users/ana/followers"),
        build_v1_tweet(user={"screen_name": "ana", "protected": True}),
        {"about": "", "chats": {"list": [build_chat("personal_chat", {"text": FULL_TEXT})]}},
    ],
)
def test_read_private_post_requires_include_private(read_items, record):
    assert read_items([record]) == [Skipped("not public")]
    assert isinstance(read_items([record], "--include-private")[0], PostRecord)


def test_read_telegram_maps_messages_and_forwards(read_items):
    mixed = {"text": ["Zentra ", {"type": "bold", "text": "won"}], "edited_unixtime": str(EPOCH)}
    forwarded = {"text": FULL_TEXT, "forwarded_from": "Wire", "from": "Ana"}
    post, repost = read_items(
        [build_chat("public_channel", mixed), build_chat("private_group", forwarded)]
    )
    assert (post.text, post.author, post.edited_at) == ("Zentra won", "News", NOON)
    assert (repost.is_repost, repost.original_author, repost.author) == (True, "Wire", "Ana")
    assert post.id == repost.id
    assert post.key != repost.key


def test_read_bluesky_maps_views_events_and_reposts(read_items):
    record, uri = {"text": FULL_TEXT, "createdAt": ISO}, "at://did:plc:ana/app.bsky.feed.post/3k"
    view = {"uri": uri, "cid": "c", "author": {"handle": "ana.example"}, "record": record}
    commit = {"collection": "app.bsky.feed.post", "rkey": "3k", "record": record}
    event = {"did": "did:plc:ana", "kind": "commit", "commit": commit}
    tap = {"id": 1, "type": "record", "record": commit | {"did": "did:plc:ana"}}
    boost = {"feed": [{"post": view, "reason": {"by": {"handle": "bo.example"}, "indexedAt": ISO}}]}
    deletion = event | {"commit": commit | {"operation": "delete"}}
    *copies, repost, skipped = read_items(
        [view, event, tap, {"thread": {"post": view}}, boost, deletion]
    )
    url = "https://bsky.app/profile/did:plc:ana/post/3k"
    assert {(p.key, p.text, p.created_at, p.url) for p in copies} == {
        (copies[0].key, FULL_TEXT, NOON, url)
    }
    assert (repost.author, repost.original_id, repost.is_repost) == ("bo.example", uri, True)
    assert repost.key != copies[0].key
    assert skipped == Skipped("deleted")


def test_read_reddit_maps_submissions_and_comments(read_items):
    common = {"id": "ab1", "created_utc": EPOCH, "subreddit": "news", "edited": False}
    submission = common | {"title": "Kelvo", "selftext": FULL_TEXT, "url": "https://news.example/a"}
    comment = common | {"body": FULL_TEXT, "author": "[deleted]", "permalink": "/r/news/c/ab1"}
    listing = {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": submission}]}}
    post, reply, skipped = read_items([listing, comment, comment | {"body": "[removed]"}])
    assert (post.text, post.url) == (f"Kelvo\n\n{FULL_TEXT}", "https://redd.it/ab1")
    assert (reply.author, reply.url) == (None, "https://www.reddit.com/r/news/c/ab1")
    assert post.key != reply.key
    assert skipped == Skipped("deleted")


def test_read_ambiguous_text_fields_require_option(read_items):
    record = {"title": "a", "body": "b", "message": "c"}
    assert read_items([record | {"text": "d", "subreddit": "news"}])[0].text == "d"
    with pytest.raises(ClaimgraphError, match=r'"body" and "message" could each .* --text-field'):
        read_items([record])
    assert read_items([record], "--text-field", "Message")[0].text == "c"


def test_field_options_accept_dotted_paths_lists_and_any_case(
    read_items, open_test_sources, tmp_path
):
    record = {
        "a": {"Words": FULL_TEXT, "who.name": "ana"},
        "Tags": [{"n": "x"}, {"n": 2}],
        "ok": True,
    }
    flags = "--text-field=A.words", "--author-field=a.who.name", "--keep-field=tags.N, ok,_index"
    [post] = read_items([{"_index": "posts", "_id": 5, "_source": record}], *flags)
    assert (post.id, post.text, post.author) == ("5", FULL_TEXT, "ana")
    assert post.fields == (("tags.N", "x"), ("tags.N", "2"), ("ok", "true"), ("_index", "posts"))
    [source] = open_test_sources(tmp_path / "posts.jsonl", *flags)
    list(source.read_records())
    assert (
        source.get_field_mapping().items()
        >= {"text": "A.words", "id": "_id", "time": "(none)"}.items()
    )


@pytest.mark.parametrize("flag", ["--keep-field", "--author-field"])
def test_field_option_absent_field_raises_error(read_items, flag):
    records = [{"text": "a"}, {"text": "b", "party": None}]
    assert len(read_items(records, flag, "party")) == 2
    with pytest.raises(ClaimgraphError, match=f'has the field "patry"; check {flag}'):
        read_items(records, flag, "patry")


def test_field_option_empty_value_disables_field(read_items):
    records = [{"text": "a", "time": "2 minutes", "language": "Python"}]
    with pytest.raises(ClaimgraphError, match=r"is not a date.*--time-field"):
        read_items(records)
    assert read_items(records, "--time-field=", "--language-field=") == [PostRecord(None, "a")]


def test_keep_field_reads_page_fields_but_not_sibling_posts(read_items):
    page = {"query": "dam", "data": [{"text": "a", "party": "red"}, {"text": "b"}]}
    metadata = [post.fields for post in read_items([page], "--keep-field=query,party")]
    assert metadata == [(("query", "dam"), ("party", "red")), (("query", "dam"),)]
    [post] = read_items([{"words": "a", "items": [{"n": 1}, {"n": 2}]}], "--text-field=words")
    assert post.text == "a"


def test_read_language_code_is_normalized(read_items):
    records = [{"text": "a", "lang": code} for code in ("EN.", "['fr', 'en']", "NA", "?", "pt-BR")]
    assert [post.language for post in read_items(records)] == ["en", "en", "", "", "pt-br"]


@pytest.mark.parametrize("value", ["Englisch", "Not available", "undefined", "unk", "n.a."])
def test_read_unknown_language_value_is_dropped(read_items, value):
    posts = read_items([{"text": "a", "language": name} for name in (value, "Chinese (Taiwan)")])
    assert [post.language for post in posts] == ["", "chinese"]


def test_read_non_http_url_is_dropped(read_items):
    records = [{"text": "a", "url": url} for url in ("javascript:alert(1)", "https://a.example/b")]
    assert [post.url for post in read_items(records)] == [None, "https://a.example/b"]


def iterate_paths(value, path=()):
    yield path
    children = value.items() if isinstance(value, dict) else ()
    for key, item in enumerate(value) if isinstance(value, list) else children:
        yield from iterate_paths(item, (*path, key))


EDGE_CASE_VALUES = [
    None,
    True,
    7,
    -1.5,
    1e300,
    "",
    "x",
    "\ud800\0",
    [],
    [[]],
    [None],
    ["x"],
    {},
    [{}],
]
VALID_RECORDS = [
    *COPIES.values(),
    build_status(reblog=build_status()),
    build_activity(),
    build_chat("public_channel", {"text": "x"}),
]


def test_read_edge_case_value_gives_storable_item():
    reader = RecordReader(ReadingOptions(keep_field=("id",)))
    for valid_record in VALID_RECORDS:
        for *parents, last in filter(None, iterate_paths(json.loads(json.dumps(valid_record)))):
            for edge_case_value in EDGE_CASE_VALUES:
                record = container = json.loads(json.dumps(valid_record))
                for key in parents:
                    container = container[key]
                container[last] = edge_case_value
                assert_storable(reader.read_items([RawRecord("here", record)]))


def assert_storable(items):
    for item in items:
        assert isinstance(item, PostRecord | Rejection | Skipped)
        if isinstance(item, PostRecord):
            names = item.id, item.author, item.url, item.original_id, item.original_author
            assert b"\0" not in "".join([item.text, *(name or "" for name in names)]).encode()
            assert isinstance(item.key, int)


@given(st.data())
def test_read_any_format_with_any_values_does_not_raise(data):
    record_format = data.draw(st.sampled_from(detection._RECORD_FORMATS))
    paths = " ".join([record_format.signatures[0], *record_format.paths.values()]).split()
    names = {path.partition(".")[0] for path in paths if path[0] != "!"}
    record = {name: data.draw(st.sampled_from(EDGE_CASE_VALUES)) for name in sorted(names)[:25]}
    record |= {name: "x" for name in record_format.signatures[0].split() if name not in record}
    assert_storable(RecordReader(ReadingOptions()).read_items([RawRecord("here", record)]))
