"""End-to-end tests of the page in Chromium, served by the real command."""

import json
import re
import shlex
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import pytest
from django.conf import settings
from playwright.sync_api import expect

from pipeline.store.database import open_store
from tests.webviz.browser_support import get_url_parameters, open_page, run_server, wait_for_scene

MARKUP = "😱 The walrus destroyed the gazebo. <img src=x onerror=\"document.title='owned'\">"
EXTRA_POSTS = [
    {"id": "a", "text": MARKUP, "author": "<b>ann</b>", "url": "https://posts.example/a"},
    {"id": "b", "text": "😱 The walrus did not destroy the gazebo.", "author": "bob"},
    {"id": "c", "text": "The gazebo sheltered the penguin.", "created_at": "1970-01-01"},
]


@pytest.fixture(scope="module")
def server_url(create_cli, add_inferences):
    """Serve the demo with EXTRA_POSTS added, and yield its URL."""
    cli = create_cli()
    with run_server(cli.start_process("demo", "--port", 0)) as url:
        (data_directory,) = (cli.data_directory / "demo").iterdir()
        assert [path.name for path in cli.data_directory.iterdir()] == ["demo"]
        lines = "\n".join(map(json.dumps, EXTRA_POSTS))
        assert (
            cli("ingest", "-", "--workers=1", f"--home={data_directory}", stdin=lines).returncode
            == 0
        )
        open_store(data_directory)
        add_inferences("walrus", "gazebo", "destroyed")
        yield url


def test_graph_initial_view_labels_all_nodes_without_overlap(page, load_view):
    scene = load_view()
    horizontal_labels = [label for label in scene["labels"] if not label["angle"]]
    assert len(scene["nodes"]) > 15
    assert {name[:20] for name in scene["nodes"]} <= {
        label["text"][:20] for label in horizontal_labels
    }
    for a, b in combinations(horizontal_labels, 2):
        x_distance, y_distance = (abs(p - q) for p, q in zip(a["at"], b["at"], strict=True))
        assert 2 * x_distance >= a["width"] + b["width"] or 2 * y_distance >= a["size"] + b["size"]
    page.get_by_role("link", name="Contested", exact=True).click()
    expect(page.locator("#panel")).to_contain_text("tap water contain (contested) Cholera")


def test_manual_worked_example_shows_documented_results(page, load_view):
    manual = (Path(__file__).parents[2] / "docs" / "browser.md").read_text(encoding="utf-8")
    steps = re.findall(r"^\| .+\? \| `(.+)` \| (\w+) \| (.+) \|$", manual, re.MULTILINE)
    assert len(steps) == 4
    load_view()
    for query, section_name, results in steps:
        page.get_by_label("Search", exact=True).fill(query)
        page.keyboard.press("Enter")
        wait_for_scene(page)
        page.locator("#panel a.story").first.click()
        section = page.get_by_role("region", name=section_name)
        for result in results.split(", "):
            expect(section.get_by_text(result, exact=True).first).to_be_visible()


def test_edge_click_shows_escaped_posts_and_persists_in_url(page, load_view):
    (x1, y1), (x2, y2) = load_view("match=walrus")["nodes"].values()
    page.mouse.click((x1 + x2) / 2, (y1 + y2) / 2)
    for _ in range(2):
        denial, assertion = (
            page.locator(".post", has_text=stance) for stance in ("denied", "asserted")
        )
        expect(denial.locator("mark.relation")).to_have_text("did not destroy")
        expect(assertion.locator(".body")).to_have_text(MARKUP)
        expect(assertion.get_by_role("link")).to_have_attribute("href", EXTRA_POSTS[0]["url"])
        expect(page.locator(".attribution")).to_contain_text("Asserted by<b>ann</b>")
        page.reload()
    assert page.title() == "claimgraph"
    page.get_by_role("link", name="bob").click()
    expect(page.locator("#panel h2")).to_have_text("walrus destroy (denied) gazebo")


def test_keyboard_navigation_searches_expands_and_finds_paths(page, load_view):
    load_view()
    page.keyboard.press("/")
    page.keyboard.type("walr")
    expect(page.get_by_role("option", name="walrus")).to_be_visible()
    for key in ("ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#chips")).to_contain_text("around walrus")
    wait_for_scene(page)
    page.locator("#viewport").focus()
    for key, announcement in [
        ("n", "walrus destroy (contested) gazebo"),
        ("ArrowRight", "gazebo, "),
    ]:
        page.keyboard.press(key)
        expect(page.locator("#live-region")).to_contain_text(announcement)
    page.keyboard.press("e")
    assert set(wait_for_scene(page)["nodes"]) == {"walrus", "gazebo", "penguin"}
    page.keyboard.press("Enter")
    expect(page.locator("#panel")).to_be_focused()
    expect(page.locator("#panel h2")).to_have_text("gazebo")
    page.get_by_label("Find a path to").fill("peng")
    page.get_by_role("option", name="penguin").click()
    expect(page.locator("#panel")).to_contain_text("Path 1: 1 step")


def test_url_stores_brush_filters_and_zoom(page, load_view):
    load_view()
    expect(page.locator("#timeline")).to_contain_text(re.compile(r"2024 \(leaves out 1 dated"))
    box = page.locator("#timeline svg").bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.3, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.8, box["y"] + 20)
    page.mouse.up()
    expect(page.locator("#chips")).to_contain_text(re.compile("from .* 2024.*before .* 2024"))
    page.get_by_role("button", name="Filters").click()
    page.get_by_role("checkbox", name="contested").check()
    page.get_by_label("Colour of nodes").select_option("community")
    assert get_url_parameters(page).keys() == {"since", "until", "reading", "colour"}
    assert "Cholera" in wait_for_scene(page)["nodes"]
    page.get_by_label("Zoom in").click()
    expect(page).to_have_url(re.compile("zoom=1.6"))
    page.get_by_role("link", name="Clear all").click()
    assert get_url_parameters(page).keys() == {"colour"}
    page.go_back()
    expect(page.get_by_role("checkbox", name="contested")).to_be_checked()


def test_timeline_failed_request_shows_alert(page, load_view):
    with page.route("**/api/timeline*", lambda route: route.fulfill(body="cut short")):
        load_view("match=walrus")
        expect(page.locator("#timeline").get_by_role("alert")).to_be_visible()


def test_download_menu_exports_svg_png_and_gexf(page, load_view):
    load_view("match=walrus")

    def download_file(name):
        page.get_by_role("button", name="Download").click()
        with page.expect_download() as download:
            page.locator("#downloads").get_by_text(name, exact=True).first.click()
        return download.value.path().read_bytes()

    words = set(ElementTree.fromstring(download_file("SVG")).itertext())
    assert {"walrus", "destroy (contested)", "gazebo", "denied"} <= words
    assert download_file("PNG").startswith(b"\x89PNG")
    assert len(ElementTree.fromstring(download_file("GEXF")).findall(".//{*}edge")) == 1


def test_page_predictions_are_labeled_and_link_to_posts(page, load_view):
    page.mouse.click(*load_view("match=walrus")["nodes"]["walrus"])
    page.get_by_role("checkbox", name="Suggested links").check()
    assert "resemble? 60%" in [label["text"] for label in wait_for_scene(page)["labels"]]
    page.get_by_text("state: destroyed").click()
    expect(page.locator(".post mark.object")).to_have_text("destroyed")
    load_view("page=prototypes")
    page.get_by_role("link", name="Some event").click()
    expect(page.locator(".post .body")).to_have_text(MARKUP)


def test_prototypes_page_hint_names_demo_store(page, load_view):
    with page.route("**/api/prototypes*", lambda route: route.fulfill(json={"prototypes": []})):
        load_view("page=prototypes")
    expect(page.locator("code").last).to_have_text(
        f"claimgraph prototypes --home {shlex.quote(str(settings.DATA_HOME))}"
    )


def test_history_page_undoes_and_redoes_merge(page, load_view):
    page.mouse.click(*load_view("match=gazebo")["nodes"]["penguin"])
    page.get_by_text("Correct this node").click()
    page.get_by_label("Merge into another node").fill("walr")
    page.get_by_role("option", name="walrus").click()
    page.get_by_role("button", name="Merge").click()
    expect(page.locator("#panel h2")).to_have_text("walrus")
    assert set(wait_for_scene(page)["nodes"]) == {"walrus", "gazebo"}
    page.get_by_role("link", name="History").click()
    expect(page.locator("table").first).to_contain_text("ingest")
    undo_button = page.get_by_label("Undo: merged penguin into walrus")
    redo_button = page.get_by_label("Redo: merged penguin into walrus")
    undo_button.click()
    expect(page.locator("#toast")).to_contain_text("Undone")
    redo_button.click()
    expect(page.locator("#toast")).to_contain_text("Redone")
    # The second click of a slow double click lands on Redo.
    undo_button.click()
    redo_button.dispatch_event("click", {"detail": 2})
    expect(page.locator("#toast")).to_contain_text("Undone")
    expect(redo_button).to_be_visible()


def test_claim_panel_lists_separates_and_joins_wordings(page, load_view):
    title, wordings = page.locator("#panel h2"), page.locator("#panel [id^=variant-]")
    load_view("match=Valdrume+crumble&list=drawn")
    page.locator("#panel a.row").click()
    expect(title).to_have_text("Valdrume dam collapse (contested)")
    merged_id = get_url_parameters(page)["claim"]
    wordings.filter(has_text="crumble").click()
    expect(page.locator(".post mark.relation")).to_have_text(["crumbled"] * 2)
    page.get_by_text("Correct this claim").click()
    page.get_by_label("Wording to separate").select_option(label="Valdrume dam crumble")
    page.get_by_role("button", name="Separate").click()
    expect(page.locator("#toast")).to_contain_text("Done")
    load_view("match=Valdrume+crumble&list=drawn")
    page.locator("#panel a.row").click()
    expect(title).to_have_text("Valdrume dam crumble")
    separated_url = page.url
    page.get_by_text("Correct this claim").click()
    page.get_by_label("Join to another claim").fill("dam collapse")
    page.get_by_role("option", name="contested").click()
    page.get_by_role("button", name="Join").click()
    expect(wordings.filter(has_text="crumble")).to_be_visible()
    page.goto(separated_url)
    expect(title).to_have_text("Valdrume dam collapse (contested)")
    assert get_url_parameters(page)["claim"] == merged_id


def test_table_sorts_rows_and_stages_page_analyzes_post(page, load_view):
    load_view("page=table&match=gazebo")
    for order in (["gazebo", "walrus"], ["walrus", "gazebo"]):
        page.get_by_role("link", name="Subject").click()
        expect(page.locator("tbody td:first-child")).to_have_text(order)
    page.get_by_role("link", name="Try a post").click()
    page.get_by_role("button", name="Use an invented example").click()
    expect(page.locator(".stages > li").last).to_contain_text("Zentra buy (denied) Kelvo")


def test_page_empty_store_in_dark_mobile_viewport_shows_ingest_hint(chromium, cli):
    assert cli("ingest", "-", stdin="").returncode == 0
    with (
        run_server(cli.start_process("serve", "--port", 0)) as url,
        open_page(chromium, url) as page,
    ):
        page.set_viewport_size({"width": 360, "height": 700})
        page.emulate_media(color_scheme="dark")
        page.goto(url)
        expect(page.locator("#empty-graph")).to_contain_text("claimgraph ingest")
        expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 29)")
        assert page.evaluate("document.documentElement.scrollWidth") == 360
