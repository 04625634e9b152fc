"""Private posts in tables and in malformed records, and post text in error messages."""

import json

import pytest

from pipeline import models
from pipeline.sources.base import Skipped
from pipeline.sources.options import ReadingOptions
from pipeline.sources.records import PostRecord
from pipeline.utils.errors import ClaimgraphError

PRIVATE_COLUMNS = [
    ("visibility", "direct", "public"),
    ("author.protected", "True", "False"),
    ("user_protected", "TRUE", ""),
    ("Subreddit Type", "private", "public"),
]


@pytest.mark.parametrize(("column", "private_value", "public_value"), PRIVATE_COLUMNS)
@pytest.mark.parametrize("cells", ["Secret,", "Secret,no date", "Secret,,extra", "It isn’t,"])
def test_read_private_row_is_skipped(read_items, column, private_value, public_value, cells):
    table = f"text,date,{column}\nHello,,{public_value}\n{cells},{private_value}\n"
    post, skipped = read_items(table.encode("cp1252"), name="a.csv")
    assert (post.text, type(skipped), skipped.reason) == ("Hello", Skipped, "not public")
    _, included = read_items(table.encode("cp1252"), "--include-private", name="a.csv")
    assert not isinstance(included, Skipped)


@pytest.mark.parametrize(
    "line",
    [
        '{"visibility": "direct", "content": "Secret", "acc',
        '{"text": "Secret", "user": {"protected": true, "na',
        '{"actor": "a", "to": ["https://toot.example/users/a/followers"], "object": {"content": "S',
        '{"body": "Secret", "message": "Secret", "author.protected": true}',
    ],
)
def test_read_malformed_private_json_is_skipped(read_items, line):
    assert read_items(f'{{"text": "a"}}\n{line}\n') == [
        PostRecord(None, "a"),
        Skipped("not public"),
    ]


def test_read_malformed_page_with_private_post_is_rejected_without_text(read_items):
    line = '[{"visibility": "public", "content": "Hi"}, {"visibility": "direct", "content": "Sec'
    _, rejection = read_items(f'{{"text": "a"}}\n{line}\n')
    assert (rejection.record, rejection.location[-6:]) == ("", "line 2")


def test_read_malformed_message_of_private_chat_is_skipped(read_items):
    chats = [
        {"type": chat_type, "id": 1, "messages": [{"id": 1, "text": text}]}
        for chat_type, text in (("public_channel", "Hello"), ("personal_chat", "Sécret"))
    ]
    document = json.dumps({"chats": {"list": chats}}, ensure_ascii=False, indent=1)
    post, skipped = read_items(document.encode("cp1252"), name="a.json")
    assert (post.text, skipped) == ("Hello", Skipped("not public"))


def test_ingest_stored_private_row_is_deleted(ingest_posts):
    rows = [{"text": "Hello"}, {"text": "Secret", "visibility": "direct"}]
    ingest_posts(rows, reading=ReadingOptions(include_private=True))
    assert ingest_posts(rows)["removed"] == 1
    assert models.Post.objects.get().body == "Hello"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "3,Quorvex fired me,Ana Ruiz\n4,Hello,bo\n"),
        ("a.csv", "Quorvex fired me today\nHello\n"),
        ("a.jsonl", '{"Quorvex fired me today": 3}\n'),
    ],
)
def test_ingest_headerless_file_stores_no_text_in_history(ingest_posts, tmp_path, name, content):
    (path := tmp_path / name).write_text(content)
    with pytest.raises(ClaimgraphError, match="no text field was found"):
        ingest_posts(path)
    error = models.Run.objects.get().error
    assert ("--text-field" in error, "Quorvex" in error, "Ruiz" in error) == (True, False, False)
