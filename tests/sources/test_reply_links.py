import pytest

PARENT_ID, REPLY_ID = "1500000000000004097", "1500000000000008193"
PARENT_URI, REPLY_URI = (f"at://did:plc:ida/app.bsky.feed.post/{key}" for key in "ab")
V1 = {"id_str": REPLY_ID, "text": "No", "user": {"screen_name": "ida"}}
V2 = {"id": REPLY_ID, "text": "No"}
GNIP = {"id": f"tag:x,2005:{REPLY_ID}", "verb": "post", "actor": {}, "postedTime": "", "body": "No"}
TWINT = {"id": REPLY_ID, "tweet": "No", "timezone": "+0000", "reply_to": [{"id": "7"}]}
STATUS = {"id": "12", "content": "No", "account": {}, "visibility": "public"}
ACTIVITY = {"type": "Create", "actor": "", "to": "as:Public"}
NOTE = {"id": "https://a.example/users/ida/statuses/12", "content": "No"}
DISCORD = {"id": "12", "content": "No", "author": {}, "channel_id": "1", "mention_everyone": False}
LINK = f"https://twitter.com/ida/status/{PARENT_ID}"


def build_view(**fields):
    return {"uri": REPLY_URI, "cid": "c", "record": {"text": "No"} | fields}


def build_event(**fields):
    commit = {"collection": "app.bsky.feed.post", "rkey": "b", "record": {"text": "No"} | fields}
    return {"did": "did:plc:ida", "kind": "commit", "commit": commit}


@pytest.mark.parametrize(
    ("record", "expected_id"),
    [
        (V1 | {"in_reply_to_status_id_str": PARENT_ID, "quoted_status_id_str": "5"}, PARENT_ID),
        (V2 | {"referenced_tweets": [{"type": "replied_to", "id": PARENT_ID}]}, PARENT_ID),
        (GNIP | {"inReplyTo": {"link": LINK}}, PARENT_ID),
        ({"rest_id": "12", "legacy": {"full_text": "No", "in_reply_to_status_id_str": "9"}}, "9"),
        (TWINT | {"conversation_id": PARENT_ID}, PARENT_ID),
        (STATUS | {"in_reply_to_id": "9"}, "9"),
        (ACTIVITY | {"object": NOTE | {"inReplyTo": "https://b.example/statuses/9"}}, "9"),
        (build_view(reply={"parent": {"uri": PARENT_URI}}), PARENT_URI),
        (build_event(reply={"parent": {"uri": PARENT_URI}}), PARENT_URI),
        ({"id": "c2", "body": "No", "link_id": "t3_s1", "parent_id": "t1_c1"}, "c1"),
        ({"cid": "Ug1.r2", "text": "No", "author": "ida", "votes": 0}, "Ug1"),
        (DISCORD | {"message_reference": {"message_id": "9"}}, "9"),
        ({"id": "12", "text": "No", "Parent ID": "9.0"}, "9"),
        ({"id": 1, "text": "No", "reply_to": 0}, "0"),
    ],
)
def test_reply_link_of_each_format_names_parent(read_items, record, expected_id):
    (post,) = read_items([record])
    assert (post.reply_link.parent_id, post.reply_link.is_quote) == (expected_id, False)


@pytest.mark.parametrize(
    ("record", "expected_id"),
    [
        (V1 | {"quoted_status_id_str": PARENT_ID}, PARENT_ID),
        (V2 | {"referenced_tweets": [{"type": "quoted", "id": PARENT_ID}]}, PARENT_ID),
        (TWINT | {"conversation_id": REPLY_ID, "quote_url": LINK}, PARENT_ID),
        (STATUS | {"quote": {"quoted_status": {"id": "9"}}}, "9"),
        (build_view(embed={"record": {"record": {"uri": PARENT_URI}}}), PARENT_URI),
    ],
)
def test_quote_link_of_each_format_names_quoted_post(read_items, record, expected_id):
    (post,) = read_items([record])
    assert (post.reply_link.parent_id, post.reply_link.is_quote) == (expected_id, True)


@pytest.mark.parametrize(
    "record",
    [
        V1 | {"retweeted_status": V1 | {"id_str": PARENT_ID}, "quoted_status_id_str": "5"},
        V1 | {"in_reply_to_status_id": 0},
        TWINT | {"conversation_id": REPLY_ID},
        build_view(embed={"record": {"uri": "at://did:plc:ida/app.bsky.feed.generator/a"}}),
        {"id": "Ug1", "text": "No", "parent": "root", "author_is_uploader": False},
        {"id": "12", "text": "No", "reply_to": "@ida"},
        {"id": "12", "text": "No", "reply_to": "NaN"},
    ],
)
def test_reply_link_without_parent_post_is_none(read_items, record):
    (post,) = read_items([record])
    assert post.reply_link is None


def test_reply_link_key_equals_key_of_reddit_parent(read_items):
    submission = {"id": "s1", "title": "Dam fails", "selftext": "", "created_utc": 1700000000}
    parent, reply = read_items([submission, {"id": "c1", "body": "No", "link_id": "t3_s1"}])
    assert reply.reply_link.parent_key == parent.key
