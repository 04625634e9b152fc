import csv
import random

import pytest

from pipeline.models import Post, Reply
from pipeline.sources.options import ReadingOptions
from pipeline.store.erasure import forget_posts
from pipeline.store.threads import find_roots

pytestmark = pytest.mark.usefixtures("hand_analyzer")


def build_post(post_id, reply_to=None, **fields):
    return {"id": post_id, "text": f"post {post_id}", "reply_to": reply_to} | fields


def get_threads():
    """Return the text of each reply with the texts of its parent and its root."""
    texts = dict(Post.objects.values_list("id", "body"))
    return {
        texts[reply.id]: (texts.get(reply.parent_id), texts[reply.root_id])
        for reply in Reply.objects.all()
    }


def test_threads_in_any_order_and_files_give_same_store(
    ingest_posts, dump_tables, dump_fresh_store
):
    generator = random.Random(3)
    # Random parents give cycles, missing parents and replies to later posts.
    posts = [build_post(f"p{index}", f"p{generator.randrange(45)}") for index in range(40)]
    for index in range(4):
        ingest_posts(posts[index::4], f"part{index}.jsonl")
    assert Reply.objects.exclude(parent_id=None).count() > 30
    assert dump_tables() == dump_fresh_store(posts)


def test_threads_parent_arriving_later_becomes_root(ingest_posts):
    ingest_posts([build_post("c", "b")], "first.jsonl")
    assert get_threads() == {"post c": (None, "post c")}
    ingest_posts([build_post("a"), build_post("b", "a")], "second.jsonl")
    assert get_threads() == {"post b": ("post a", "post a"), "post c": ("post b", "post a")}


def test_threads_deep_chain_has_one_root(ingest_posts):
    ingest_posts([build_post(index, index - 1, text="so") for index in range(2000)])
    root = Post.objects.get(external_id="0")
    assert Reply.objects.filter(root_id=root.id).count() == 1999


def test_find_roots_cycle_uses_smallest_member():
    assert find_roots({1: 7, 7: 5, 5: 6, 6: 7, 9: None}) == {1: 5, 7: 5, 5: 5, 6: 5, 9: 9}


@pytest.mark.parametrize("step", [1, -1])
def test_threads_row_numbers_of_other_file_are_not_parents(ingest_posts, step):
    files = [
        ([build_post(1), build_post(2, 1), build_post(3), build_post(4)], "first.jsonl"),
        (
            [build_post(1, text="x"), build_post(2, 1, text="y"), build_post(4, 3, text="z")],
            "second.jsonl",
        ),
    ]
    for posts, name in files[::step]:
        ingest_posts(posts, name)
    assert get_threads() == {"post 2": ("post 1", "post 1"), "y": ("x", "x"), "z": (None, "z")}


def test_threads_telegram_ids_stay_within_their_chat(ingest_posts):
    def build_chat(chat_id, *messages):
        return {"id": chat_id, "type": "public_channel", "messages": list(messages)}

    replies = (
        {"id": 2, "text": "same chat", "reply_to_message_id": 1},
        {"id": 3, "text": "other chat", "reply_to_message_id": 1, "reply_to_peer_id": "channel7"},
    )
    ingest_posts([build_chat(7, {"id": 1, "text": "first"}), build_chat(8, *replies)])
    assert get_threads() == {"same chat": (None, "same chat"), "other chat": ("first", "first")}


def test_threads_rereading_adds_and_removes_links_without_new_posts(ingest_posts):
    posts = [build_post("a"), build_post("b", answers="a")]
    ingest_posts(posts)
    counts = ingest_posts(posts, reading=ReadingOptions(reply_field="answers"))
    assert (counts["added"], counts["updated"]) == (0, 0)
    assert get_threads() == {"post b": ("post a", "post a")}
    ingest_posts(posts)
    assert get_threads() == {}


def test_threads_pruned_parent_leaves_reply_as_root(ingest_posts):
    posts = [build_post("a"), build_post("b", "a"), build_post("c", "b")]
    ingest_posts(posts)
    ingest_posts(posts[1:], prune=True)
    assert get_threads() == {"post b": (None, "post b"), "post c": ("post b", "post b")}


def test_forget_removes_parent_id_from_replies_permanently(ingest_posts):
    posts = [build_post("a", author="ida"), build_post("b", "a")]
    ingest_posts(posts)
    forget_posts(authors=["ida"])
    ingest_posts(posts, "copy.jsonl")
    assert list(Reply.objects.values_list("reply_to", "parent_key", "parent_id")) == [
        ("", None, None)
    ]


def test_posts_table_withholds_parent_id_that_names_author(ingest_posts, run_command, tmp_path):
    uri = "at://did:plc:ida/app.bsky.feed.post/1"
    ingest_posts([build_post(uri), build_post("b", uri), build_post("c", "b")])

    def export_rows(*flags):
        run_command("export", tmp_path / "posts.csv", "--table=posts", *flags)
        with (tmp_path / "posts.csv").open(encoding="utf-8-sig") as lines:
            return {row["post_id"]: row for row in csv.DictReader(lines)}

    rows = export_rows()
    assert (rows["b"]["reply_to"], rows["c"]["reply_to"]) == ("", "b")
    assert rows["b"]["parent_key"] == rows["c"]["thread_key"] == rows[""]["post_key"]
    assert export_rows("--with-authors")["b"]["reply_to"] == uri
