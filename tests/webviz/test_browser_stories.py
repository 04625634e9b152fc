"""Tests in Chromium of the story views, on a hand-analysed store."""

import re

import pytest
from playwright.sync_api import expect

from tests.webviz.browser_support import get_url_parameters, run_server, wait_for_scene
from tests.webviz.story_posts import MARKUP, STORY_POSTS

RUMOR_LABEL = re.compile("Zentra .*Kelvo")


@pytest.fixture(scope="module")
def server_url(create_hand_store):
    with run_server(create_hand_store(STORY_POSTS).start_process("serve", "--port", 0)) as url:
        yield url


@pytest.fixture
def open_rumor(page, load_view):
    def open_story_page(width=1400):
        load_view(width=width)
        page.locator("#panel a.story", has_text=RUMOR_LABEL).first.focus()
        page.keyboard.press("Enter")
        expect(page.locator(".story-page h2")).to_have_text(RUMOR_LABEL)

    return open_story_page


def submit_correction(page, label, value, button_name):
    page.get_by_text("Correct this story").click()
    page.get_by_label(label).fill(value)
    if button_name == "Merge":
        page.get_by_role("option").first.click()
    page.get_by_role("button", name=button_name).click()
    expect(page.locator("#toast")).to_contain_text("Done")
    wait_for_scene(page)


def undo_correction(page):
    page.get_by_role("link", name="History").click()
    page.get_by_label(re.compile("^Undo")).click()
    expect(page.locator("#toast")).to_contain_text("Undone")


def test_initial_view_lists_stories_with_curves_beside_graph(page, load_view):
    assert "Zentra" in load_view()["nodes"]
    row = page.locator("#panel a.story", has_text=RUMOR_LABEL)
    expect(row).to_contain_text("contested")
    expect(row.locator(".bars.deny rect").first).to_be_visible()
    expect(row.get_by_role("img")).to_have_accessible_name(re.compile("Peak: "))


def test_contested_list_includes_only_contested_stories(page, load_view):
    load_view("list=contested")
    expect(page.locator("#panel .story-label")).to_have_text([RUMOR_LABEL])


def test_story_page_shows_origin_sides_and_escaped_thread(page, open_rumor):
    open_rumor()
    expect(page.locator("#other-page")).to_be_focused()
    page.reload()
    expect(page.locator(".columns .post > .note b").first).to_have_text("ann")
    support, deny = (page.get_by_role("region", name=name) for name in ("Support", "Deny"))
    expect(support.locator(".authors li").first).to_contain_text("ann")
    expect(deny.locator(".post mark.deny").first).to_contain_text("not")
    expect(support.locator(".post mark.support").first).to_have_text("Zentra bought Kelvo")
    support.get_by_text("Thread: 2 direct replies").click()
    expect(support.locator(".thread .body")).to_contain_text(["Kelvo", MARKUP, "no idea", "hoax"])
    expect(support.locator(".thread .post").nth(2)).to_have_attribute("aria-level", "3")


def test_story_page_filters_recount_and_claim_opens_beside_it(page, open_rumor):
    open_rumor()
    page.locator(".story-claims a.row").first.click()
    expect(page.locator("#panel h2")).to_contain_text("Zentra buy")
    page.get_by_role("region", name="Deny").get_by_role("link", name="eve").click()
    expect(page.locator(".story-page .notice")).to_contain_text("1 of its")
    expect(page.get_by_role("region", name="Support")).to_contain_text("No post supports it")
    page.get_by_role("link", name="Open in the graph").click()
    assert wait_for_scene(page)["nodes"].keys() == {"Zentra", "Kelvo"}
    assert get_url_parameters(page).keys() == {"story", "author", "list"}
    page.reload()
    expect(page.locator("#chips")).to_contain_text(re.compile("story: Zentra"))


def test_story_page_on_narrow_screen_has_no_horizontal_overflow(page, open_rumor):
    open_rumor(360)
    expect(page.locator(".curve svg")).to_be_visible()
    assert page.evaluate("document.querySelector('#other-page').scrollWidth") == 360


def test_search_sentence_without_matching_claim_draws_its_story(page, load_view):
    load_view()
    page.get_by_label("Search", exact=True).fill("I hear that Zentra has now bought Kelvo")
    page.keyboard.press("Enter")
    assert wait_for_scene(page)["nodes"].keys() == {"Zentra", "Kelvo"}
    expect(page.locator("#panel .story-label")).to_have_text([RUMOR_LABEL])


def test_story_rename_and_hide_are_applied_and_undone(page, load_view, open_rumor):
    open_rumor()
    submit_correction(page, "New label", MARKUP, "Rename")
    expect(page.locator(".story-page h2")).to_have_text(MARKUP)
    undo_correction(page)
    open_rumor()
    page.get_by_text("Correct this story").click()
    page.get_by_role("button", name="Hide this story").click()
    expect(page.locator("#panel .story-label").first).to_be_visible()
    expect(page.locator("#panel .story-label", has_text=RUMOR_LABEL)).to_have_count(0)
    undo_correction(page)
    open_rumor()


@pytest.mark.parametrize(
    ("label", "value", "button_name", "expected_count"),
    [
        ("Merge into another story", "flood destroyed the bridge", "Merge", 15),
        ("Words of the posts to split off", "Lisbon", "Split off", 9),
    ],
)
def test_story_merge_or_split_changes_its_posts_until_undone(
    page, open_rumor, label, value, button_name, expected_count
):
    summary = page.locator(".story-page > .note").first
    open_rumor()
    submit_correction(page, label, value, button_name)
    expect(summary).to_contain_text(f"{expected_count} posts")
    undo_correction(page)
    open_rumor()
    expect(summary).to_contain_text("11 posts")
