import random
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest
from django.db import connection

from pipeline import models
from pipeline.graph.filters import Selection
from pipeline.graph.stories import find_story, select_stories
from pipeline.store import story_corrections, story_grouping, story_summaries
from pipeline.store.corrections import set_correction_undone
from pipeline.store.erasure import forget_posts
from pipeline.store.refresh import open_graph, refresh_stale_rows
from pipeline.store.story_aggregation import is_contested
from pipeline.store.tasks import use_task_mapper
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.hashing import to_public_id
from tests.stories.invented_stories import EXPECTED_STORIES, POSTS, format_time, sort_groups

pytestmark = pytest.mark.usefixtures("hand_analyzer")
DAM, KELVO, WALRUS = EXPECTED_STORIES


@pytest.fixture(params=["whole", "incremental"])
def grouping_mode(request, monkeypatch):
    """Run a test on a small store, which is grouped as a whole, and as if the store were large."""
    if request.param == "incremental":
        monkeypatch.setattr(story_grouping, "_is_small_store", lambda: False)
        monkeypatch.setattr(story_summaries, "BATCH_SIZE", 3)


def get_story(post_id):
    return models.Story.objects.get(members__post__external_id=post_id)


def dump_stories():
    rows = models.Story.objects.values_list("label", "summary", "terms", "counts", "score")
    return sorted(rows, key=repr)


@pytest.mark.parametrize("fields", [("id", "text", "created_at"), ("id", "text")])
def test_stories_with_or_without_dates_gather_reports(ingest_posts, get_stories, fields):
    ingest_posts([{name: post[name] for name in fields} for post in POSTS])
    assert sort_groups(get_stories().values()) == sort_groups(EXPECTED_STORIES)


def test_stories_in_any_order_and_runs_are_equal(ingest_posts, dump_fresh_store):
    posts = random.Random(1).sample(POSTS, len(POSTS))
    for index in range(3):
        ingest_posts(posts[index::3], f"part{index}.jsonl")
    stories = dump_stories()
    dump_fresh_store(POSTS)
    assert stories == dump_stories()


def test_stories_later_and_earlier_posts_keep_ids(ingest_posts, get_stories, grouping_mode):
    ingest_posts([post for post in POSTS if post["id"][1] == "1"], "first.jsonl")
    first_stories = get_stories()
    for digits in ("23", "04"):
        ingest_posts([post for post in POSTS if post["id"][1] in digits], f"{digits}.jsonl")
    stories = get_stories()
    assert sort_groups(stories.values()) == sort_groups(EXPECTED_STORIES)
    assert [posts <= stories[key] for key, posts in first_stories.items()] == [True] * 3


@pytest.mark.parametrize("batch_size", [2500, 100])
def test_stories_single_rumour_with_side_remarks_is_one_story(
    ingest_posts, get_stories, monkeypatch, batch_size
):
    monkeypatch.setattr(story_grouping, "BATCH_SIZE", batch_size)
    generator = random.Random(2)
    openings = ["Varnesco divorce", "is Varnesco getting divorced", "divorce for Ilda Varnesco"]
    remarks = """cake lawyer moose blogger snow radio husband ring ranch book governor camera
        wedding pizza airport island senate fishing tabloid dress money piano garden""".split()
    texts = [
        " ".join([generator.choice(openings), *generator.sample(remarks, 4)]) for _ in range(300)
    ]
    ingest_posts(texts)
    leading_story = next(select_stories(Selection()))
    assert leading_story.post_count == len(texts)


def test_stories_reply_follows_thread_even_if_root_arrives_later(
    ingest_posts, get_stories, grouping_mode
):
    replies = [
        {"id": "r1", "text": "fake!", "reply_to": "k0"},
        {"id": "r2", "text": "good pudding", "reply_to": "r1"},
    ]
    ingest_posts(replies, "replies.jsonl")
    previous_id = to_public_id(get_story("r1").id)
    ingest_posts(POSTS)
    assert sort_groups(get_stories().values()) == sort_groups([DAM, KELVO | {"r1", "r2"}, WALRUS])
    assert find_story(previous_id) == get_story("k0")


def test_stories_reply_about_another_report_is_in_both(ingest_posts):
    reply = {"id": "r", "text": "The Valdrume dam collapsed too", "reply_to": "k0"}
    ingest_posts([*POSTS, reply])
    rows = models.StoryPost.objects.filter(post__external_id="r").values_list(
        "story", "is_inherited"
    )
    assert dict(rows) == {get_story("k0").id: True, get_story("d0").id: False}


def test_stories_edited_post_moves(ingest_posts, get_stories, grouping_mode):
    tweet = {"id": "1234567890", "platform": "twitter", "created_at": format_time()}
    ingest_posts([*POSTS, tweet | {"text": "Valdrume dam collapses"}])
    assert DAM | {tweet["id"]} in get_stories().values()
    edit = {"text": "Halvery walrus sleeps on yacht", "edited_at": format_time(hours=1)}
    assert ingest_posts([tweet | edit], "edit.jsonl")["updated"] == 1
    expected = [DAM, KELVO, WALRUS | {tweet["id"]}]
    assert sort_groups(get_stories().values()) == sort_groups(expected)


def test_forget_removes_words_from_story_tables(ingest_posts, get_stories, grouping_mode):
    def dump_story_tables():
        tables = (models.Story, models.StoryGroup)
        return repr([list(model.objects.values_list()) for model in tables]).lower()

    ingest_posts(POSTS)
    story_id = get_story("d0").id
    assert "valley" in dump_story_tables()
    forget_posts(authors=["author_d2", *(f"author_{key}" for key in WALRUS)])
    assert not any(word in dump_story_tables() for word in ("valley", "walrus"))
    assert sort_groups(get_stories().values()) == sort_groups([DAM - {"d2"}, KELVO])
    assert get_story("d0").id == story_id
    assert models.StoryAssignment.objects.count() == len(DAM | KELVO) - 1
    assert models.StoryGroupKey.objects.values("group_id").distinct().count() == 2


def test_open_graph_store_without_stories_derives_them(ingest_posts, get_stories):
    ingest_posts(POSTS)
    stories = get_stories()
    with connection.cursor() as cursor:
        for table in ("storypost", "story", "storyassignment", "storygroup", "storygroupkey"):
            cursor.execute(f"DELETE FROM pipeline_{table}")
    models.Setting.objects.filter(name__startswith="story_").delete()
    open_graph()
    assert get_stories() == stories


@pytest.mark.parametrize(
    ("support", "deny", "total", "expected"),
    [
        (2, 1, 4, True),
        (3, 0, 4, False),
        (3, 1, 4, True),
        (5, 1, 6, False),
        (150, 1, 300, False),
        (380, 12, 500, False),
        (40, 8, 200, True),
    ],
)
def test_is_contested_needs_more_than_stray_posts(support, deny, total, expected):
    assert is_contested({"support": support, "deny": deny}, total) == expected


def test_story_corrections_cover_later_posts_and_undo(ingest_posts, get_stories, grouping_mode):
    ingest_posts(POSTS)
    dam, kelvo, walrus = map(get_story, ("d0", "k0", "w0"))
    corrections = [
        story_corrections.merge_stories(walrus, kelvo),
        story_corrections.rename_story(kelvo, "Harbour news"),
        story_corrections.split_story(dam, "flooding"),
        story_corrections.hide_story(dam),
    ]
    later_texts = {
        "w9": "Walrus sleeps on Halvery yacht again",
        "d9": "Valdrume dam collapse flood",
    }
    later_posts = [
        {"id": key, "text": text, "created_at": format_time(hours=3)}
        for key, text in later_texts.items()
    ]
    ingest_posts(later_posts, "later.jsonl")
    assert sort_groups(get_stories().values()) == sort_groups(
        [KELVO | WALRUS | {"w9"}, {"d2", "d9"}]
    )
    assert find_story(to_public_id(walrus.id)).label == "Harbour news"
    for correction in corrections:
        set_correction_undone(correction.id, True)
    assert get_stories() == {dam.id: DAM | {"d9"}, kelvo.id: KELVO, walrus.id: WALRUS | {"w9"}}
    assert "Kelvo" in get_story("k0").label
    set_correction_undone(corrections[0].id, False)
    assert get_story("w0") == kelvo


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("merge-story", "ID", "ID"), "one story already"),
        (("split-story", "ID", "dam"), "every post"),
        (("split-story", "ID", "walrus"), "no post"),
        (("split-story", "ID", "the"), "no content word"),
        (("rename-story", "ID", " "), "1 to 140"),
        (("hide-story", "dam"), "not a story's id"),
        (("hide-story", "0" * 16), "no story has"),
    ],
)
def test_correct_story_invalid_argument_raises_error(ingest_posts, run_command, arguments, message):
    ingest_posts(POSTS[:5])
    story_id = to_public_id(get_story("d0").id)
    with pytest.raises(ClaimgraphError, match=message):
        run_command("correct", *(story_id if word == "ID" else word for word in arguments))
    assert not models.Correction.objects.exists()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Kelvo bought Orvik.", "Kelvo bought Orvik"),
        ("Kelvo did not buy Orvik.", "Kelvo buy Orvik (denied)"),
        ("Kelvo may buy Orvik.", "Kelvo buy Orvik (hedged)"),
        ("no concert at the Valdrume stadium tonight", "no, concert, Valdrume, stadium"),
        ("the Valdrume stadium concert is fake", "Valdrume, stadium, concert, fake"),
    ],
)
def test_story_summary_keeps_denial_or_hedge(ingest_posts, text, expected):
    ingest_posts([text])
    assert models.Story.objects.get().summary == expected


def test_refresh_tasks_in_another_process_give_same_stories(ingest_posts):
    def dump_rows():
        return dump_stories(), list(models.StoryPost.objects.order_by("id").values())

    ingest_posts(POSTS)
    expected = dump_rows()
    models.Story.objects.update(label="", summary="", is_stale=True)
    models.StoryPost.objects.update(stance="query", similarity=0)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, use_task_mapper(pool.map):
        refresh_stale_rows()
    assert expected[0]
    assert dump_rows() == expected
