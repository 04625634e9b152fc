"""Mapping of invented records in the formats of account downloads, comment tools and vendors."""

import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

from pipeline.models import Post, Tombstone
from pipeline.sources.base import Skipped
from pipeline.sources.records import PostRecord
from pipeline.store.deletion import delete_posts

NOON, ISO, EPOCH = datetime(2024, 3, 25, 12, tzinfo=UTC), "2024-03-25T12:00:00Z", 1711368000
TEXT = "Kelvo didn't win"
HTML = "Kelvo didn&#39;t <b>win</b>"
FACEBOOK_POST = {"timestamp": EPOCH, "data": [{"post": TEXT}], "title": "ana updated her status."}
INSTAGRAM_MEDIA = {"uri": "media/a.jpg", "creation_timestamp": EPOCH, "title": TEXT}
MESSAGE = {"sender_name": "ana", "timestamp_ms": EPOCH * 1000, "content": TEXT}
DISCORD_MESSAGE = {
    "id": "77", "type": "Default", "timestamp": ISO, "timestampEdited": None, "isPinned": False,
    "content": TEXT, "author": {"id": "5", "name": "ana", "nickname": "A"},
}  # fmt: skip


def build_api_comment(comment_id, **snippet):
    snippet |= {"textDisplay": HTML, "authorDisplayName": "ana", "publishedAt": ISO}
    return {"kind": "youtube#comment", "id": comment_id, "snippet": snippet}


def build_ytdlp_info(*comment_ids):
    comment = {"text": TEXT, "author": "ana", "timestamp": EPOCH, "author_is_uploader": False}
    comments = [comment | {"id": name, "parent": "root"} for name in comment_ids]
    return {"id": "v", "title": "A", "description": "B", "webpage_url": "", "comments": comments}


# Each has one post, by "ana" unless the format has no author.
SAMPLES = {
    "youtube api.json": {"items": [{"snippet": {"topLevelComment": build_api_comment("Ug1")}}]},
    "youtube yt-dlp.json": build_ytdlp_info("Ug1"),
    "youtube downloader.json": {"comments": [{
        "cid": "Ug1", "text": TEXT, "time": "2 years ago", "author": "ana", "votes": "3",
        "photo": "https://a.example/avatar.jpg", "time_parsed": EPOCH + 0.5,
    }]},
    "youtube tools.csv":
        f"id,publishedAt,authorName,text,authorChannelId,isReplyTo\nUg1,{ISO},ana,{HTML},UC1,\n",
    "facebook posts.json": [FACEBOOK_POST],
    "facebook comments.json": {"comments_v2": [
        {"timestamp": EPOCH, "data": [{"comment": {"comment": TEXT, "author": "ana"}}]},
    ]},
    "facebook library.csv": "id,creation_time,post_owner.id,post_owner.username,mcl_url,text\n"
        f"1,{ISO},9,ana,https://a.example/facebook/post/1,{TEXT}\n",
    "instagram single.json": [{"media": [INSTAGRAM_MEDIA]}],
    "instagram carousel.json": [
        {"media": [INSTAGRAM_MEDIA | {"title": ""}] * 2, "title": TEXT, "creation_timestamp": EPOCH}
    ],
    "instagram stories.json": {"ig_stories": [INSTAGRAM_MEDIA]},
    "instagram comments.json": [
        {"string_map_data": {"Comment": {"value": TEXT}, "Time": {"timestamp": EPOCH}}}
    ],
    "messenger thread.json": {"participants": [], "title": "Town group", "messages": [MESSAGE]},
    "discord exporter.json": {"guild": {"id": "1"}, "messages": [DISCORD_MESSAGE]},
    "discord exporter.csv":
        f"AuthorID,Author,Date,Content,Attachments,Reactions\n5,ana,{ISO},{TEXT},,\n",
    "discord api.json": [{
        "id": "77", "type": 19, "channel_id": "1", "mention_everyone": False, "content": TEXT,
        "timestamp": ISO, "author": {"id": "5", "username": "ana"},
    }],
    "tiktok research.json": {"error": {"code": "ok"}, "data": {"cursor": 1, "videos": [
        {"id": 7, "video_description": TEXT, "create_time": EPOCH, "username": "ana"},
    ]}},
    "telegram rich.json": {"type": "public_channel", "id": 1, "messages": [{
        "id": 1, "from": "ana", "date_unixtime": str(EPOCH), "rich_message": {"blocks": [
            {"type": "divider"},
            {"type": "paragraph", "text": {"type": "concat", "text": [
                {"type": "plain", "text": TEXT[:6]},
                {"type": "bold", "text": {"type": "plain", "text": TEXT[6:]}},
            ]}},
        ]},
    }]},
    "reddit communalytic.csv": "id,date,author,title,text,comment_on,permalink,user_link_karma\n"
        f"ab1,{ISO},ana,{TEXT},,,/r/news/comments/ab1/x/,1\n",
    "whatsapp android.txt": f"3/25/24, 12:00\u202fPM - ana: {TEXT} <This message was edited>\n",
    "whatsapp ios.txt": f"[25.03.24, 12:00:00] ~\u202fana: {TEXT}\r\n",
    "whatsapp canada.txt": f"2024-03-25, 12:00 p.m. - ana: {TEXT}\n",
    " meltwater.csv": "Date,Headline,Opening Text,Hit Sentence,Influencer\n"
        f"25-Mar-2024 12:00PM,Results,At noon,{TEXT},@ana\n",
    " meltwater quote.csv": "Date,Opening Text,Hit Sentence,Influencer\n"
        f"25-Mar-2024 12:00PM,,QT @bo: {TEXT} ; Kelvo won,@ana\n",
    " crowdtangle instagram.csv": "User Name,Post Created,Total Interactions,Title,Description\n"
        f"ana,2024-03-25 08:00:00 EDT,1,,{TEXT}\n",
    " crowdtangle 2020.csv": "User Name,Created,Total Interactions,Message,Description\n"
        f"ana,2024-03-25 08:00:00 EDT,1,{TEXT},A link\n",
    "instagram crowdtangle.json": {"result": {"posts": [
        {"platformId": "1", "platform": "Instagram", "postUrl": "https://example.org/1",
         "date": ISO, "account": {"id": 5}, "description": TEXT},
    ]}},
    "facebook crowdtangle.json": {"result": {"posts": [
        {"platformId": "1", "platform": "Facebook", "postUrl": "https://example.org/1", "date": ISO,
         "account": {"name": "A", "handle": "ana"}, "message": TEXT, "description": "A link"},
    ]}},
    " library comment.json": {"creation_time": ISO, "text": TEXT, "post_id": "1",
        "owner": {"id": "5", "username": "ana"}},
    " crowdtangle.csv": "User Name,Post Created,Total Interactions,Message,Description\n"
        f"ana,2024-03-25 13:00:00 BST,1,{TEXT},A link\n",
}  # fmt: skip


def serialize_sample(name):
    return SAMPLES[name] if isinstance(SAMPLES[name], str) else json.dumps(SAMPLES[name], indent=1)


@pytest.mark.parametrize("name", SAMPLES)
def test_read_sample_gives_one_post(read_items, name):
    [post] = read_items(serialize_sample(name), name=name)
    platform = name.partition(" ")[0]
    assert (post.platform, post.text, post.created_at) == (platform, TEXT, NOON)
    assert (post.author, post.images) == (None if platform == "instagram" else "ana", ())


def test_read_tiktok_comment_links_to_its_video(read_items):
    video = {"id": 71, "video_description": TEXT, "create_time": EPOCH}
    comment = {
        "id": 72,
        "video_id": 71,
        "parent_comment_id": 71,
        "text": "No",
        "create_time": EPOCH,
    }
    parent, reply = read_items([{"data": {"videos": [video]}}, {"data": {"comments": [comment]}}])
    assert (reply.platform, reply.reply_link.parent_key) == ("tiktok", parent.key)


@pytest.mark.parametrize(
    ("host", "platform", "url"),
    [
        ("www.youtube.com", "youtube", "https://www.youtube.com/watch?v=v&lc=Ug1"),
        ("a.example", "", None),
    ],
)
def test_read_ytdlp_comment_gets_platform_of_its_video(read_items, host, platform, url):
    comment = {"id": "Ug1", "parent": "root", "text": TEXT, "author_id": "UC1"}
    [post] = read_items([{"id": "v", "webpage_url": f"https://{host}/v", "comments": [comment]}])
    assert (post.platform, post.url) == (platform, url)


def test_read_youtube_thread_gives_parent_and_shared_keys(read_items):
    thread = {
        "snippet": {"videoId": "v", "topLevelComment": build_api_comment("Ug1")},
        "replies": {"comments": [build_api_comment("Ug1.a", parentId="Ug1")]},
    }
    comment, reply = read_items([{"items": [thread]}], "--keep-field=parent")
    assert (comment.fields, reply.fields) == ((), (("parent", "Ug1"),))
    assert reply.url == "https://www.youtube.com/watch?v=v&lc=Ug1.a"
    copies = read_items([build_ytdlp_info("Ug1", "Ug1.a")])
    assert [post.key for post in copies] == [comment.key, reply.key]


def test_read_post_with_comment_list_is_not_unwrapped(read_items):
    [post] = read_items([{"content": TEXT, "comments": [{"text": "No"}]}])
    assert post.text == TEXT


def test_read_whatsapp_joins_lines_and_skips_notices(read_items):
    chat = """13/03/2024, 19:00 - Bo changed the subject to "Dam: news"
13/03/2024, 19:01 - Bo: <Media omitted>
13/03/2024, 19:02 - Bo: This message was deleted
\u200e[13/03/2024, 19:03:00] Bo: \u200eimage omitted
14/03/2024, 19:03 - Bo: Any news?
01/04/2024, 19:04 - Ana Ruiz: IMG-1.jpg (file attached)
This is false:

Kelvo won.
"""
    *skipped_items, _, post = read_items(chat, name="chat.txt")
    reasons = ["not a post", "without text", "deleted", "without text"]
    assert [item.reason for item in skipped_items] == reasons
    assert (post.author, post.text) == ("Ana Ruiz", "This is false:\n\nKelvo won.")
    assert post.created_at.month == 4


def test_read_meta_download_skips_messages_and_other_activity(read_items):
    activity_line = {"timestamp": EPOCH, "attachments": [], "title": "ana shared a post."}
    files = {
        "your_facebook_activity/posts/your_posts_1.json": [FACEBOOK_POST, activity_line],
        "your_facebook_activity/messages/inbox/bo_1/message_1.json": {
            "messages": [MESSAGE | {"sender_name": "Jos\u00c3\u00a9"}]
        },
        "logged_information/search/history.json": [{"text": "my rash", "timestamp": EPOCH}],
    }
    with zipfile.ZipFile(output := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, json.dumps(content))
    message, post, activity = read_items(output.getvalue(), name="a.zip")
    assert (message, post.text, activity) == (Skipped("not public"), TEXT, Skipped("without text"))
    assert read_items(output.getvalue(), "--include-private", name="a.zip")[0].author == "José"


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (DISCORD_MESSAGE | {"type": "GuildMemberJoin"}, "not a post"),
        (
            {"$type": "message", "payload": {"did": "did:plc:a", "seq": 2, "identity": {}}},
            "not a post",
        ),
        ({"title": "[ Removed by moderator ]", "selftext": "[removed]"}, "deleted"),
        ({"body": "[ Removed by Reddit on account of [x](/y). ]", "link_id": "t3_a"}, "deleted"),
        ({"text": "[deleted]"}, "deleted"),
    ],
)
def test_read_notice_is_skipped(read_items, record, reason):
    assert read_items([record]) == [Skipped(reason)]


def test_read_mastodon_content_warning_precedes_text(read_items):
    status = {"content": "<p>Kelvo won</p>", "spoiler_text": "A false rumour", "account": {}}
    note = {"id": "1", "content": "<p>Kelvo won</p>", "summary": "A false rumour"}
    activity = {"type": "Create", "actor": "a", "to": ["as:Public"], "object": note}
    posts = read_items([status, status | {"spoiler_text": "", "reblog": status}, activity])
    posts += read_items("content,spoiler_text\nKelvo won,A false rumour\n", name="a.csv")
    assert [post.text for post in posts] == ["A false rumour\n\nKelvo won"] * 4


def test_read_x_post_fields_equal_tweet_fields(read_items):
    original = {"id": "1900000000000000001", "text": "Kelvo…", "note_tweet": {"text": TEXT}}
    edit = {"id": "1900000000000000005", "text": "B"}
    edit["edit_history_tweet_ids"] = ["1900000000000000003", edit["id"]]
    repost = {"id": "1900000000000000007", "text": "RT @ana: Kel…"}
    repost["referenced_tweets"] = [{"type": "retweeted", "id": original["id"]}]
    page = json.dumps({"data": [original, edit, repost], "includes": {"tweets": [original]}})
    posts = read_items(page.replace("_tweet", "_post").replace('"tweets"', '"posts"'))
    assert posts == read_items(page)
    assert (posts[2].text, posts[1].unique_id) == (f"RT @ana: {TEXT}", "1900000000000000003")


# Files, with the posts that release 0.1.0 read from them.
RELEASED_READINGS = {
    "chat.txt": (
        "3/25/24, 12:00 PM - ana: False:\nKelvo won\n",
        [PostRecord(None, "3/25/24, 12:00 PM - ana: False:"), PostRecord(None, "Kelvo won")],
    ),
    "posts.json": (serialize_sample("facebook posts.json"), [PostRecord(None, TEXT)]),
    "messages.json": (serialize_sample("messenger thread.json"), [PostRecord(None, TEXT, NOON)]),
    "discord.json": (
        serialize_sample("discord exporter.json"),
        [PostRecord("77", TEXT, NOON, "ana")],
    ),
    "youtube.csv": (SAMPLES["youtube tools.csv"], [PostRecord("Ug1", HTML, NOON, "ana")]),
    "escaped.csv": ("id,text\n1,No:\\nKelvo won\n", [PostRecord("1", "No:\\nKelvo won")]),
    "language.csv": (
        "id,text,language\n1,Kelvo won,Unspecified\n",
        [PostRecord("1", "Kelvo won", language="unspecified")],
    ),
    "dates.csv": (
        "text,date\nA,24/03/05\nB,24/03/06\n",
        [
            PostRecord(None, "A", datetime(2005, 3, 24, tzinfo=UTC)),
            PostRecord(None, "B", datetime(2006, 3, 24, tzinfo=UTC)),
        ],
    ),
    "joined.csv": (
        "text,author\nA,ana\nauthor,text\nbo,B\n",
        [PostRecord(None, "A", author="ana"), PostRecord(None, "bo", author="B")],
    ),
}


@pytest.fixture
def ingest_released_reading(ingest_posts, tmp_path, monkeypatch):
    """A function that writes a file, stores release 0.1.0's reading and returns the path."""

    def ingest_file(name):
        content, posts = RELEASED_READINGS[name]
        (path := tmp_path / name).write_text(content, encoding="utf-8")
        with monkeypatch.context() as patch:
            patch.setattr("pipeline.sources.files.source.FileSource.read_records", lambda *_: posts)
            ingest_posts(path)
        return path

    return ingest_file


@pytest.mark.parametrize("name", RELEASED_READINGS)
def test_ingest_released_reading_is_replaced(
    ingest_released_reading, ingest_posts, dump_tables, dump_fresh_store, name
):
    ingest_posts(path := ingest_released_reading(name))
    assert dump_tables() == dump_fresh_store(path)


@pytest.mark.parametrize("name", RELEASED_READINGS)
def test_ingest_forgotten_released_reading_stays_out(ingest_released_reading, ingest_posts, name):
    path = ingest_released_reading(name)
    Tombstone.objects.bulk_create(Tombstone(pk=post.pk) for post in Post.objects.all())
    delete_posts([*Post.objects.values_list("pk", flat=True)])
    ingest_posts(path)
    assert not Post.objects.exists()
