"""Tests in Chromium of the lists, filters, timeline and session, on a hand-analysed store."""

import csv
import re
from itertools import product

import pytest
from playwright.sync_api import expect

from tests.webviz.browser_support import get_url_parameters, open_page, run_server, wait_for_scene

PASSWORD = "correct horse battery"
CLAIM_ROW = "#panel .trend a:not(.story)"
FIRM_NAMES = ["".join(letters).title() for letters in product("kmnprstvz", "aeiou", "lmnr", "ao")]


def build_post(text, day, author=None):
    return {"text": text, "author": author, "created_at": f"{day}T12:00:00Z"}


POSTS = [
    *(
        build_post(f"{name} hired {name}son.", f"2022-01-{index % 20 + 1:02}", f"desk{index}")
        for index, name in enumerate(FIRM_NAMES[:260])
    ),
    build_post("The flood destroyed the bridge.", "2022-01-09", "ann"),
    build_post("Sadly, the flood destroyed the bridge.", "2022-01-09", "bob"),
    build_post("Reportedly, the flood destroyed the bridge.", "2022-01-10", "eve"),
    build_post("The flood did not destroy the bridge.", "2022-01-10", "cy"),
    build_post("The storm caused the flood.", "2022-01-15", "dee"),
    build_post("The walrus yawned.", "2022-01-15"),
    build_post("Later, the walrus yawned.", "2022-01-15"),
    *(
        build_post(f"{adverb}, Zentra bought Kelvo.", "2024-03-01", adverb)
        for adverb in ("Today", "Finally", "Happily", "Oddly", "Quietly")
    ),
]


@pytest.fixture(scope="module")
def store_cli(create_hand_store):
    return create_hand_store(POSTS)


@pytest.fixture(scope="module")
def server_url(store_cli):
    with run_server(store_cli.start_process("serve", "--port", 0)) as url:
        yield url


def search_text(page, text):
    page.get_by_label("Search", exact=True).fill(text)
    page.keyboard.press("Enter")
    return wait_for_scene(page)


def get_scroll_top(page, selector):
    wait_for_scene(page)
    return page.locator(selector).evaluate("element => element.scrollTop")


def test_contested_list_old_claim_is_listed_and_follows_search(page, load_view):
    load_view("list=contested")
    expect(page.locator(CLAIM_ROW)).to_have_text(re.compile("flood destroy.*3 affirm · 1 deny"))
    load_view("list=contested&match=Zentra")
    expect(page.locator("#panel")).to_contain_text("do not both affirm and deny")


def test_contested_row_under_time_filter_has_counts_of_its_panel(page, load_view):
    load_view("list=contested&since=2022-01-10")
    expected = "1 affirm · 1 deny · 10 Jan 2022, 12:00"
    expect(page.locator(f"{CLAIM_ROW} .note")).to_have_text(expected)
    page.locator(CLAIM_ROW).click()
    expect(page.locator("#panel > .note").first).to_have_text(expected)


def test_emerging_row_click_sets_no_filter(page, load_view):
    load_view("list=emerging")
    expect(page.locator("#panel a.story")).to_have_text(re.compile("Zentra .*5 texts, none before"))
    page.locator(CLAIM_ROW, has_text="Zentra").first.click()
    assert wait_for_scene(page)["nodes"].keys() == {"Zentra", "Kelvo"}
    expect(page.locator("#chips")).to_be_hidden()
    assert search_text(page, "bridge")["nodes"].keys() == {"flood", "bridge"}
    load_view("list=emerging&match=bridge")
    expect(page.locator("#panel")).not_to_contain_text("Zentra")


def test_filter_form_value_is_applied_or_visibly_refused(page, load_view):
    load_view()
    page.get_by_role("button", name="Filters").click()
    page.get_by_label("From: date").fill("2022-01-10")
    expect(page.locator("#chips")).to_have_text(re.compile("from 10 Jan 2022×"))
    page.get_by_label("From: time").fill("13:30")
    assert get_url_parameters(page)["since"] == ["2022-01-10T13:30"]
    for label, keys in [("Least confidence", "80"), ("Before: date", "03")]:
        page.get_by_label(label).press_sequentially(keys)
        page.keyboard.press("Enter")
    expect(page.locator("#filters").get_by_role("alert")).to_contain_text(["Not applied"] * 2)
    assert get_url_parameters(page).keys() == {"since"}


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("since=2022-01-12", "No path passes these filters"),
        ("author=anna", "No post is by 'anna'; near matches: 'ann'"),
        ("since=2022-01-12&until=2022-01-12", "is not included"),
    ],
)
def test_graph_empty_view_names_cause_and_clearing_keeps_path(page, load_view, query, cause):
    load_view(f"from=storm&to=bridge&{query}")
    expect(page.locator("#empty-graph")).to_contain_text(cause)
    page.get_by_role("link", name="Clear the filters").click()
    assert wait_for_scene(page)["nodes"].keys() == {"storm", "flood", "bridge"}


@pytest.mark.parametrize("drag_distance", [0, 1])
@pytest.mark.parametrize("initial_period", ["", "since=2022-01-01&until=2022-01-09"])
def test_timeline_click_or_short_drag_selects_bar(page, load_view, drag_distance, initial_period):
    load_view(f"match=hire&{initial_period}" if drag_distance == 0 else "match=hire")
    box = page.locator("#timeline .bars rect").nth(3).bounding_box()
    page.mouse.move(x := box["x"] + 1, y := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(x + drag_distance, y)
    page.mouse.up()
    period = [get_url_parameters(page)[name][0] for name in ("since", "until")]
    assert period == ["2022-01-04T12:00:00Z", "2022-01-04T15:00:00Z"]


def test_clear_all_after_timeline_zoom_resets_zoom(page, load_view):
    load_view("since=2022-01-02&until=2022-01-05")
    page.get_by_role("link", name="Zoom to this time").click()
    page.get_by_role("link", name="Clear all").click()
    assert get_url_parameters(page) == {}


def test_node_double_click_on_narrow_screen_expands_visibly(page, load_view):
    nodes = load_view("match=bridge", width=800)["nodes"]
    page.mouse.move(*nodes["flood"])
    for click_count in (1, 2):
        page.mouse.down(click_count=click_count)
        page.mouse.up(click_count=click_count)
        scene = wait_for_scene(page)
    assert "storm" in scene["nodes"]
    expect(page.locator("#panel.details")).to_have_count(0)
    expect(page.locator("#live-region")).to_contain_text("1 claim added")


def test_escape_after_search_closes_details(page, load_view):
    load_view()
    page.get_by_label("Search", exact=True).fill("walr")
    page.get_by_role("option", name=re.compile("^walrus")).click()
    expect(page.locator("#panel.details")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#panel.details")).to_have_count(0)


@pytest.mark.parametrize(("width", "scroller"), [(1400, "#panel"), (400, "html")])
def test_closing_claim_restores_list_position_and_focus(page, load_view, width, scroller):
    load_view("list=drawn&top=80", width)
    row = page.locator("#panel a.row").nth(60)
    row.focus()
    scroll_top = get_scroll_top(page, scroller)
    page.keyboard.press("Enter")
    expect(page.locator("#panel h2.claim")).to_be_visible()
    page.keyboard.press("Escape")
    expect(row).to_be_focused()
    assert get_scroll_top(page, scroller) == scroll_top > 0


def test_table_failed_page_is_retried_and_hiding_row_keeps_position(page, load_view):
    load_view("page=table&match=hire")
    rows = page.locator("tbody tr")
    with page.route("**/api/claims?*start=*", lambda route: route.fulfill(status=503)):
        page.get_by_role("button", name="More claims").click()
        expect(page.locator("#other-page").get_by_role("alert")).to_be_visible()
    page.get_by_role("button", name="Try again").click()
    page.get_by_role("button", name="More claims").click()
    rows.nth(250).get_by_role("link", name="hire").click()
    page.get_by_text("Correct this claim").click()
    page.get_by_role("button", name="Hide this claim").click()
    expect(rows).to_have_count(259)
    expect(page.locator(".table-total")).to_have_text("259 claims")
    expect(rows.nth(250)).to_be_in_viewport()
    page.get_by_role("button", name="Undo").click()
    expect(rows).to_have_count(260)


def test_table_download_keeps_sort_order(page, load_view):
    load_view("page=table&match=flood&sort=-subject")
    page.get_by_role("button", name="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    rows = csv.DictReader(download.value.path().read_text(encoding="utf-8-sig").splitlines())
    assert [row["subject"] for row in rows] == ["storm", "flood"]


def test_claim_panel_without_authors_explains_support(page, load_view):
    load_view("match=walrus&list=drawn")
    page.locator("#panel a.row").click()
    expect(page.locator("#panel")).to_contain_text("support counts their distinct texts")
    expect(page.locator(".counts")).not_to_contain_text("authors")


@pytest.mark.parametrize("top", [40, 500])
def test_graph_node_without_edges_is_labeled_with_its_claim(load_view, top):
    labels = [label["text"] for label in load_view(f"top={top}")["labels"]]
    assert labels[labels.index("walrus") + 1] == "yawn"


def test_stages_page_long_text_is_analyzed_whole_or_refused(page, load_view):
    load_view("page=try")
    text_input, filler = page.get_by_label("A post"), "It rained. " * 200
    text_input.focus()
    page.keyboard.insert_text(filler + "Zentra did not buy Kelvo.")
    with page.route("**/api/analyse", lambda route: route.fulfill(status=503)):
        with page.expect_request("**/api/analyse") as request:
            page.get_by_role("button", name="Analyse").click()
        expect(page.locator(".stages")).to_contain_text("503")
    assert request.value.post_data_json["text"].endswith("did not buy Kelvo.")
    text_input.fill(filler * 10)
    page.get_by_role("button", name="Analyse").click()
    expect(page.locator(".stages")).to_contain_text("22,000 characters, and the limit")


def test_older_tab_logs_out_and_download_after_logout_opens_login(chromium, store_cli):
    def log_in(tab):
        tab.goto(f"{url}login?match=flood")
        tab.get_by_label("Password").fill(PASSWORD)
        tab.get_by_role("button", name="Log in").click()
        expect(tab.locator("#legend")).to_be_visible()

    store_cli.environment["CLAIMGRAPH_PASSWORD"] = PASSWORD
    process = store_cli.start_process("serve", "--port", 0, "--url", "http://localhost")
    with run_server(process) as url, open_page(chromium, url) as older_tab:
        log_in(older_tab)
        log_in(newer_tab := older_tab.context.new_page())
        older_tab.get_by_role("button", name="Log out").click()
        expect(older_tab.get_by_label("Password")).to_be_visible()
        newer_tab.get_by_role("button", name="Download").click()
        newer_tab.get_by_role("link", name="CSV").first.click()
        expect(newer_tab).to_have_url(f"{url}login?match=flood")
