import csv

import pytest

from pipeline.analysis.analyzer import analyze_texts
from pipeline.models import Post
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.stance.posts import PostStances
from pipeline.store.story_stances import load_post_set


def decide_story_stances(post_ids_by_story):
    stances = PostStances(load_post_set(set().union(*post_ids_by_story.values())))
    return {key: stances.decide_in_story(ids, ()) for key, ids in post_ids_by_story.items()}


def decide_one_story():
    """Return the stance of each stored text and the words behind it, as one story."""
    texts = dict(Post.objects.values_list("id", "text__cleaned"))
    return {
        texts[post_id]: (stance, span and texts[post_id][slice(*span)])
        for post_id, (stance, span) in decide_story_stances({1: texts})[1].items()
    }


def test_posts_table_has_thread_stances(ingest_posts, run_command, tmp_path):
    replies = {
        "This story is a hoax, the dam is intact": "deny",
        "Is this confirmed? What is your source?": "query",
        "You are an idiot and your party is a disgrace": "comment",
        "Thinking of everyone in the valley tonight": "comment",
    }
    root = {"id": "root", "text": "The Valdrume dam has collapsed, police say"}
    ingest_posts([*({"id": text, "text": text, "reply_to": "root"} for text in replies), root])
    run_command("export", tmp_path / "posts.csv", "--table=posts")
    with (tmp_path / "posts.csv").open(encoding="utf-8-sig") as lines:
        stances = {row["post_id"]: row["thread_stance"] for row in csv.DictReader(lines)}
    assert stances == replies | {"root": "support"}


@pytest.mark.parametrize(
    ("report", "later_state"),
    [
        ("Voss is getting a divorce, sources say", "Voss is no longer getting a divorce"),
        ("The actor has filed for divorce", "The actor is no longer filing for divorce"),
    ],
)
def test_story_stances_debunk_without_claim_denies_with_its_words(
    ingest_posts, report, later_state
):
    debunk = "Good news: divorce rumor debunked"
    ingest_posts([report, debunk, later_state])
    stances = decide_one_story()
    assert stances[report][0] == "support"
    assert stances[debunk] == ("deny", "divorce rumor debunked")
    assert stances[later_state][0] != "deny"


def test_story_stances_informal_claims_follow_their_readings(ingest_posts):
    expected = {
        "My sister just phoned, the Valdrume dam has collapsed": "support",
        "The Valdrume dam collapsed. Get your parents out": "support",
        "The Valdrume dam collapsed. Do not drive there!": "support",
        "Has the Valdrume dam collapsed? My kids are there": "query",
        "The Valdrume dam collapse is a hoax": "deny",
    }
    ingest_posts(list(expected))
    assert {text: stance for text, (stance, _) in decide_one_story().items()} == expected


def test_story_stances_without_stored_scores_follow_readings(ingest_posts, hand_analyzer):
    ingest_posts(["Orvik bought Talmer.", "Orvik did not buy Talmer."])
    assert decide_one_story() == {
        "Orvik bought Talmer.": ("support", None),
        "Orvik did not buy Talmer.": ("deny", "Orvik did not buy Talmer"),
    }


def test_text_stance_of_odd_texts_is_independent_of_batch():
    texts = ["@ida", "not", "?", "no " * 400, "That photo is fake", "@ida @orm"]
    stances = [analysis.stance for analysis in analyze_texts(texts, AnalysisConfig())]
    assert None not in stances
    assert stances == [analyze_texts([text], AnalysisConfig())[0].stance for text in texts]


def test_story_stances_reply_denies_only_the_story_of_its_thread(ingest_posts):
    reply = "No they did not buy it, and the Valdrume dam collapsed"
    posts = [
        {"id": "root", "text": "Kelvo bought Orvik"},
        {"id": "reply", "text": reply, "reply_to": "root"},
        {"id": "report", "text": "The Valdrume dam has collapsed"},
    ]
    ingest_posts(posts)
    keys = dict(Post.objects.values_list("external_id", "id"))
    stances = decide_story_stances(
        {1: [keys["root"], keys["reply"]], 2: [keys["report"], keys["reply"]]}
    )
    assert stances[1][keys["reply"]].stance == "deny"
    assert stances[2][keys["reply"]].stance != "deny"
