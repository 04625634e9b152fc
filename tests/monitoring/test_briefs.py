import json
import random
import re
from datetime import UTC, datetime, timedelta
from itertools import permutations

import lxml.html
import pytest
from django.db import connection

from pipeline.graph.filters import Selection
from pipeline.models import BriefPost, Post
from pipeline.monitoring import publishing, rendering
from pipeline.store.erasure import forget_posts
from pipeline.utils.errors import ClaimgraphError
from tests.monitoring.posts import (
    LAWSUIT,
    PURCHASE,
    PURCHASE_DENIAL,
    build_post,
    build_story,
    list_items,
)


def build_past_brief(day):
    at = datetime(2024, 3, day, 23, 59, 59, tzinfo=UTC)
    return publishing.build_past_brief(Selection(), at, timedelta(days=1), 10)


def test_report_first_brief_is_overview_and_second_is_empty(add_posts, run_command):
    add_posts(*build_story(PURCHASE, 5, 6), *build_story(PURCHASE_DENIAL, 6, 3, 6))
    overview = run_command("report")
    assert overview.startswith("# Overview")
    assert re.search(rf"{PURCHASE}.*\n.*\(https://posts.example/\d+\)", overview)
    assert re.search(rf"denial.*{PURCHASE_DENIAL}", overview)
    assert "Nothing to report" in run_command("report")
    assert PURCHASE in run_command("report", "--overview")


def test_brief_story_is_listed_again_only_if_it_changes(add_posts, publish):
    add_posts(*build_story(LAWSUIT, 3, 3), *build_story(PURCHASE, 3, 4))
    assert list_items(publish()) == [("new", "Zentra", 4), ("new", "Halvery", 3)]
    add_posts(*build_story(PURCHASE, 4, 4, 4))
    assert list_items(publish()) == []
    add_posts(*build_story(LAWSUIT, 4, 9, 3, hour=20))
    assert list_items(publish()) == [("rising", "Halvery", 9)]
    add_posts(*build_story(PURCHASE_DENIAL, 5, 2, 10))
    assert list_items(brief := publish()) == [("denied", "Zentra", 10)]
    assert [quote.is_denial for quote in brief.sections[0].entries[0].quotes] == [False, True]
    add_posts(*build_story(PURCHASE_DENIAL, 5, 1, 12, hour=20))
    assert list_items(publish()) == []
    add_posts(*build_story(LAWSUIT, 14, 4, 12))
    assert list_items(brief := publish()) == [("returning", "Halvery", 4)]
    assert "quiet since 2024-03-04" in brief.sections[0].entries[0].description


def test_brief_one_denial_among_many_texts_is_not_newly_denied(add_posts, publish):
    posts = build_story(PURCHASE, 3, 16)
    add_posts(*(post | {"author": f"desk{index % 4}"} for index, post in enumerate(posts)))
    assert list_items(publish()) == [("new", "Zentra", 16)]
    add_posts(*build_story(PURCHASE_DENIAL, 4, 1, 16))
    assert list_items(publish()) == []


@pytest.mark.parametrize("seed", range(2))
def test_brief_any_schedule_lists_each_story_once(add_posts, publish, seed):
    generator = random.Random(seed)
    posts = [*build_story(PURCHASE, 3, 4), *build_story(LAWSUIT, 3, 4, hour=9)]
    generator.shuffle(posts)
    items = []
    while posts:
        add_posts(*(posts.pop() for _ in range(min(generator.randint(1, 3), len(posts)))))
        items += list_items(publish())
    assert sorted(item[:2] for item in items) == [("new", "Halvery"), ("new", "Zentra")]


def test_brief_after_a_pause_covers_the_whole_pause(add_posts, publish):
    add_posts(*build_story(PURCHASE, 3, 4), *build_story(LAWSUIT, 20, 3))
    brief = publish(limit=1)
    assert list_items(brief) == [("new", "Zentra", 4)]
    assert brief.sections[0].omitted_count == 1


def test_brief_one_account_makes_no_story(add_posts, publish):
    add_posts(*(post | {"author": "bot"} for post in build_story(PURCHASE, 3, 12)))
    assert list_items(publish()) == []


def test_brief_entity_in_unrelated_posts_is_rising(add_posts, publish):
    names = "Kelvo Halvery Oskarel Brelltide Norvane Valdrume Quillan".split()
    verbs = "sued praised hired bought sold approved closed".split()
    add_posts(*(build_post(f"{a} hired {b}.", 8, a + b) for a, b in permutations(names, 2)))
    publish()
    add_posts(
        *(
            build_post(f"Zentra {verb} {name}.", 10, name)
            for verb, name in zip(verbs, names, strict=True)
        )
    )
    entries = [entry for section in publish().sections for entry in section.entries]
    assert [(entry.heading, entry.post_count) for entry in entries] == [("Zentra", 7)]
    assert publish().sections == []


def test_past_brief_ignores_later_posts_and_history(add_posts, publish, run_command):
    run_command("watch", "add", PURCHASE)
    add_posts(*build_story(PURCHASE, 3, 4))
    expected = build_past_brief(3)
    assert list_items(expected) == [("watch", "Zentra", 4), ("new", "Zentra", 4)]
    assert list_items(publish()) == list_items(expected)
    add_posts(*build_story(PURCHASE, 4, 4, 4, hour=0), *build_story(PURCHASE_DENIAL, 5, 5, 8))
    assert build_past_brief(3) == expected
    assert run_command("report", "--date=2024-03-03") == rendering.render_markdown(expected)
    assert list_items(build_past_brief(4)) == [("watch", "Zentra", 4)]


def test_watch_lists_each_matching_post_once(add_posts, publish, run_command):
    add_posts(*build_story(PURCHASE, 2, 2), *build_story(LAWSUIT, 9, 1))
    publish()
    assert "Zentra" in run_command("watch", "add", "Kelvo was secretly bought by Zentra")
    run_command("watch", "add", " Kelvo was  secretly bought by Zentra")
    assert list_items(publish()) == [("watch", "Zentra", 2)]
    assert list_items(publish()) == []
    add_posts(*build_story(PURCHASE, None, 1, 2), *build_story(PURCHASE, 1, 1, 3))
    assert list_items(publish()) == [("watch", "Zentra", 2)]
    (watch,) = json.loads(run_command("watch", "list", "--json"))
    run_command("watch", "remove", watch["id"])
    add_posts(*build_story(PURCHASE, 9, 1, 4))
    assert list_items(publish()) == []
    assert run_command("watch", "list") == "There are no watches.\n"


def test_commands_invalid_argument_raises_error(add_posts, run_command, tmp_path):
    for arguments, message in [
        (("watch", "add"), "usage: watch add TEXT"),
        (("watch", "add", "it is the"), "content word"),
        (("watch", "remove", "7"), "no watch 7"),
        (("watch", "remove", "Zentra"), "watch list"),
        (("report", tmp_path / "brief.pdf"), r"use \.html or \.md"),
        (("report", "--author=ann"), "a filter needs"),
    ]:
        with pytest.raises(ClaimgraphError, match=message):
            run_command(*arguments)
    assert run_command("report").startswith("# Overview")


def test_forget_removes_posts_from_a_pending_brief(add_posts, publish, tmp_path):
    add_posts(*build_story(PURCHASE, 3, 4), *build_story(LAWSUIT, 3, 3, 1))
    with pytest.raises(ClaimgraphError):
        publish(tmp_path / "missing/brief.md")
    forget_posts(authors=["user_Finally", "user_Happily", "user_Oddly"])
    assert set(BriefPost.objects.values_list("post", flat=True)) <= {
        p.id for p in Post.objects.all()
    }
    assert list_items(publish()) == [("new", "Zentra", 1)]
    assert "Halvery" not in "".join(connection.connection.iterdump())


def test_rendering_markup_in_posts_stays_text(add_posts, publish, run_command):
    markup = "<script>x</script> ![a](https://b.example/c) *d* <!channel> @here \x1b[31m"
    run_command("watch", "add", f"{PURCHASE} <i>")
    add_posts(
        build_post(f"{PURCHASE}.", 3, markup) | {"url": "https://posts.example/a)b"},
        build_post(f"{PURCHASE}. @here\n# <b>", 3, "ann") | {"url": "javascript:alert(1)"},
    )
    brief = publish()
    page = lxml.html.fromstring(rendering.render_html(brief))
    assert not page.xpath("//script | //img | //link | //h3/* | //p/b")
    assert page.xpath("//@href") == ["https://posts.example/a)b"]
    assert "<script>x</script>" in page.text_content()
    markdown = rendering.render_markdown(brief)
    assert not re.search(r"(?<!\\)<|!\[|\x1b|javascript|^\W*# .b", markdown, re.MULTILINE)
    assert "(https://posts.example/a%29b)" in markdown


def test_rendering_url_has_no_control_characters(add_posts, publish, run_command):
    run_command("watch", "add", PURCHASE)
    add_posts(build_post(f"{PURCHASE}.", 3, "ann") | {"url": "https://posts.example/\x9b31m"})
    assert "(https://posts.example/31m)" in rendering.render_markdown(publish())
