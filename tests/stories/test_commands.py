import csv
import json

import networkx as nx
import pytest

from pipeline.graph.styles import STANCE_COLORS
from pipeline.utils.errors import ClaimgraphError
from tests.stories.invented_stories import POSTS, TEXTS, format_time

pytestmark = pytest.mark.usefixtures("hand_analyzer")


@pytest.fixture
def list_stories(ingest_posts, run_command):
    ingest_posts([*POSTS, {"id": "r", "text": "wow", "reply_to": "k2", "author": "author_r"}])
    return lambda *arguments: json.loads(run_command("stories", "--json", *arguments))


@pytest.fixture
def export_table(list_stories, run_command, tmp_path):
    def read_rows(*arguments):
        run_command("export", tmp_path / "table.csv", "--table", *arguments)
        with (tmp_path / "table.csv").open(encoding="utf-8-sig") as stream:
            return list(csv.DictReader(stream))

    return read_rows


def test_stories_match_finds_paraphrase_or_nothing(list_stories, run_command):
    (story,) = list_stories("--match", "Orvik has been acquired by Kelvo")
    assert story["label"] in TEXTS["k"]
    assert (story["first_seen"], story["posts"], story["authors"]) == ("2024-03-01T08:00:00Z", 5, 5)
    assert list_stories("--match", "volcano erupts in Iceland") == []
    assert run_command("stories", "--match", "volcano").strip() == "No story matches."


def test_stories_post_filter_recomputes_counts_and_dispute(list_stories):
    assert ["Kelvo" in story["label"] for story in list_stories("--contested")].count(True) == 1
    until = ("--until", format_time(minutes=30))
    assert [story["posts"] for story in list_stories(*until)] == [2, 2, 2]
    assert list_stories("--contested", *until) == []
    assert len(list_stories("--top", 1)) == 1


def test_stories_id_shows_origin_and_both_sides(list_stories, run_command):
    story_id = list_stories("--match", "Kelvo buys Orvik")[0]["id"]
    story = list_stories(story_id)
    assert [post["post_id"] for post in story["first_posts"]] == ["k0", "k1", "k2", "k3", "r"]
    assert story["amplified_by"][0]["name"] == "author_k0"
    assert [(row["name"], row["response_count"]) for row in story["rebutted_by"]] == [
        ("author_k2", 1)
    ]
    assert (story["claims"][0]["label"], story["claims"][0]["reading"]) == (
        "Kelvo buy Orvik",
        "contested",
    )
    assert sum(story["curve"]["counts"]["deny"]) == 1
    assert "author_k2: Kelvo did not buy Orvik" in run_command("stories", story_id)


def test_stories_events_list_every_story_once(list_stories):
    event_story_ids = [
        story["id"] for event in list_stories("--events") for story in event["stories"]
    ]
    assert sorted(event_story_ids) == sorted(story["id"] for story in list_stories())


def test_export_story_tables_agree_and_follow_filters(export_table):
    stories, members = export_table("stories"), export_table("story_posts")
    for story in stories:
        stances = [row["stance"] for row in members if row["story_id"] == story["story_id"]]
        assert (len(stances), stances.count("deny")) == (int(story["posts"]), int(story["deny"]))
    assert len(members) == len(POSTS) + 1
    rows = export_table(
        "story_posts", "--match", "sleeping walrus", "--since", format_time(minutes=1)
    )
    assert [row["post_id"] for row in rows] == ["w1", "w2"]


def test_export_story_tables_withhold_text_and_authors(export_table):
    content = repr([export_table("stories"), export_table("story_posts")])
    assert not any(text in content for text in (*TEXTS["w"], "author_"))
    assert "walrus" in content.lower()
    assert {row["label"] for row in export_table("stories", "--with-text")} & {*TEXTS["w"]}


def test_export_author_graph_has_stance_on_edges(list_stories, run_command, tmp_path):
    path = tmp_path / "authors.gexf"
    with pytest.raises(ClaimgraphError, match="needs --with-authors"):
        run_command("export", path, "--graph", "authors")
    assert not path.exists()
    run_command(
        "export", path, "--graph", "authors", "--with-authors", "--match", "Kelvo buys Orvik"
    )
    graph = nx.read_gexf(path)
    stances = {
        graph.nodes[author]["label"]: edge["stance"] for author, _, edge in graph.edges(data=True)
    }
    assert (stances["author_k0"], stances["author_k2"], len(stances)) == ("support", "deny", 5)
    assert [node["type"] for node in graph.nodes.values()].count("story") == 1


def test_export_author_graph_colors_only_authors_with_one_stance(
    list_stories, ingest_posts, run_command, tmp_path
):
    extra_posts = [
        post | {"id": f"mixed-{post['id']}", "author": "mixed"}
        for post in POSTS
        if post["id"] in ("k0", "k2")
    ]
    ingest_posts(extra_posts, "later.jsonl")
    run_command("export", tmp_path / "authors.gexf", "--graph", "authors", "--with-authors")
    colors = {
        node["label"]: "#{r:02x}{g:02x}{b:02x}".format_map(node["viz"]["color"])
        for node in nx.read_gexf(tmp_path / "authors.gexf").nodes.values()
    }
    assert colors["author_k2"] == STANCE_COLORS["deny"]
    assert colors["mixed"] == STANCE_COLORS["comment"]


def test_emerging_ranks_story_with_posts_up_to_end(ingest_posts, run_command):
    background = [
        {
            "id": f"b{day}",
            "text": f"Zentra{'o' * day} sold copper",
            "created_at": format_time(days=-day),
        }
        for day in range(1, 40)
    ]
    ingest_posts([*background, *POSTS[5:9]])
    arguments = ("emerging", "--window", "1d", "--at", format_time(minutes=45))
    (row,) = json.loads(run_command(*arguments, "--stories", "--json"))
    assert (row["kind"], row["texts"], row["posts"]) == ("story", 3, 3)
    assert row["label"] in TEXTS["k"][:3]
    assert f"{row['id']}  {row['label']}" in run_command(*arguments)


def test_export_story_posts_of_one_story_omits_other_stories(
    export_table, list_stories, ingest_posts
):
    reply = {"id": "both", "text": "The Valdrume dam collapsed too", "reply_to": "k0"}
    ingest_posts([reply], "reply.jsonl")
    assert [row["post_id"] for row in export_table("story_posts")].count("both") == 2
    story_id = list_stories("--match", "Kelvo buys Orvik")[0]["id"]
    assert {row["story_id"] for row in export_table("story_posts", "--story", story_id)} == {
        story_id
    }
