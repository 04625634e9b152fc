"""Posts that share an id, and accounts that share a name."""

import io
import json
from itertools import permutations

import pytest

from pipeline import models
from pipeline.sources.options import ReadingOptions
from pipeline.store.erasure import forget_posts

TWEET_ID = "1785640000000000001"  # posted at 2024-05-01T11:59Z
REPLIES = [("ana", "Fake"), ("bo", "Fake"), ("bo", "The dam stands"), ("cy", "It fell at noon")]
JOINED_TABLE = """id,title,author,subreddit,created_utc,comment_id,comment_body,comment_author
1abc,Dam thread,op,news,1714564740,k1,It fell,ana
1abc,Dam thread,op,news,1714564740,k2,It stands,[deleted]
"""


def build_replies(replies):
    return [{"tweet_id": TWEET_ID, "text": text, "author": name} for name, text in replies]


def build_chat(*account_ids):
    messages = [
        {"id": index, "from": "Sam", "from_id": account_id, "text": f"Message {index}"}
        for index, account_id in enumerate(account_ids)
    ]
    return [{"name": "Town", "type": "public_supergroup", "id": 4, "messages": messages}]


def get_stored_posts():
    return sorted(models.Post.objects.values_list("author", "body"))


def test_read_shared_id_gives_same_keys_in_any_order(read_items):
    key_sets = {
        frozenset(post.key for post in read_items(build_replies(replies)))
        for replies in permutations(REPLIES)
    }
    assert [len(keys) for keys in key_sets] == [4]


def test_read_shared_id_from_pipe_keeps_every_post(open_test_sources, monkeypatch):
    content = "\n".join(map(json.dumps, build_replies(REPLIES))).encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert len({post.key for post in open_test_sources("-")[0].read_records()}) == 4


def test_read_copies_of_one_tweet_share_key(read_items):
    text = (
        "Engineers said on Monday that the dam above the town & its spillway had not been damaged"
    )
    copies = [("ana", text), ("@Ana", text.replace("&", "&amp;")), (None, f"{text[:80]}…")]
    assert len({post.key for post in read_items(build_replies(copies))}) == 1


@pytest.mark.parametrize("has_author", [True, False])
def test_read_replies_linking_parent_keeps_every_post(read_items, has_author):
    rows = [
        {
            "text": f"Reply {minute}",
            "date": f"2024-05-01T{12 + minute // 60}:{minute % 60:02}",
            "url": f"https://x.com/wire/status/{TWEET_ID}",
            "author": f"user{minute}" if has_author else None,
        }
        for minute in range(120)
    ]
    posts = read_items(rows)
    assert len({post.key for post in posts}) == 120
    assert {post.unique_id for post in posts} == {None}


def test_read_comments_joined_to_submission_gives_comments(read_items):
    posts = read_items(JOINED_TABLE, name="a.csv")
    assert [(post.unique_id, post.text, post.author) for post in posts] == [
        ("t1_k1", "It fell", "ana"),
        ("t1_k2", "It stands", None),
    ]
    submissions = read_items(JOINED_TABLE, "--text-field=title", name="a.csv")
    assert {(post.unique_id, post.author) for post in submissions} == {("t3_1abc", "op")}


def test_ingest_appended_replies_equals_fresh_store(ingest_posts, dump_tables, dump_fresh_store):
    ingest_posts(build_replies(REPLIES[:1]))
    ingest_posts(build_replies(REPLIES))
    assert dump_tables() == dump_fresh_store(build_replies(REPLIES))


@pytest.mark.parametrize("prune", [False, True])
def test_ingest_shared_id_in_separate_files_keeps_every_post(ingest_posts, prune):
    for _ in range(2):
        for name, text in REPLIES[0], REPLIES[3]:
            ingest_posts(build_replies([(name, text)]), f"{name}.jsonl", prune=prune)
        assert get_stored_posts() == [REPLIES[0], REPLIES[3]]


def test_ingest_copy_with_other_author_spelling_is_one_post(ingest_posts):
    for name in "ana", "4471":
        ingest_posts(build_replies([(name, "The dam stands")]), f"{name}.jsonl")
    assert models.Post.objects.count() == 1


def test_ingest_forgotten_post_stays_out_after_key_change(ingest_posts, tmp_path):
    row = {"id": "1", "text": "Fake", "author": "ana", "date": "2024-05-01T11:59"}
    row["url"] = f"https://x.com/wire/status/{TWEET_ID}"
    ingest_posts([row])
    forget_posts(ids=["1"])
    ingest_posts([row, row | {"id": "2", "author": "bo"}])
    assert not models.Post.objects.filter(author="ana").exists()


def test_ingest_shared_display_name_gives_two_authors(ingest_posts):
    ingest_posts(build_chat("user1"))
    assert get_stored_posts() == [("Sam", "Message 0")]
    ingest_posts(build_chat("user1", "user2"))
    assert get_stored_posts() == [("Sam (user1)", "Message 0"), ("Sam (user2)", "Message 1")]


def test_ingest_forgotten_display_name_stays_out_after_disambiguation(ingest_posts):
    ingest_posts(build_chat("user1"))
    forget_posts(authors=["Sam"])
    ingest_posts(build_chat("user1", "user2", "user1"))
    assert get_stored_posts() == []


def test_read_display_name_column_is_qualified_by_account_id(read_items):
    posts = read_items("text,author_name,author_id\nA,Sam,1\nB,Sam,2\nC,Kim,3\n", name="a.csv")
    assert [post.author for post in posts] == ["Sam (1)", "Sam (2)", "Kim"]


def test_read_invalid_bluesky_handle_gives_did(read_items):
    accounts = [{"handle": "handle.invalid", "did": f"did:plc:{name}"} for name in "abc"]
    uri = "at://did:plc:a/app.bsky.feed.post/3k"
    view = {"uri": uri, "cid": "c", "author": accounts[0], "record": {"text": "Hello"}}
    reposts = [{"post": view, "reason": {"by": account}} for account in accounts[1:]]
    posts = read_items([view, {"feed": reposts}])
    assert [post.author for post in posts] == [account["did"] for account in accounts]
    assert (len({post.key for post in posts}), posts[1].original_author) == (3, "did:plc:a")


@pytest.mark.parametrize("name", ["[deleted]", "Deleted User"])
def test_ingest_placeholder_author_is_stored_as_null(ingest_posts, name):
    ingest_posts([{"text": "Fake", "who": name}], reading=ReadingOptions(author_field="who"))
    assert get_stored_posts() == [(None, "Fake")]


def test_read_private_reply_before_collision_skips_its_own_key(read_items):
    records = build_replies(REPLIES)
    records[0]["visibility"] = "private"
    skipped, post = (read_items(records, *flags)[0] for flags in ([], ["--include-private"]))
    assert (skipped.document, post.unique_id) == (post.key, None)


def test_read_inferred_ids_parses_file_once_and_reports_progress(open_test_sources, write_posts):
    path = write_posts(build_replies((f"user{index}", "Yes " * 100) for index in range(2000)))
    [source] = open_test_sources(path)
    items = source.read_records()
    next(items)
    path.unlink()
    progress = [source.get_progress() for _ in items]
    assert (len(progress), progress[0] < 0.5, progress[-1]) == (1999, True, 1)
