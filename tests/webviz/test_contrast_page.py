"""Tests of the Compare page in Chromium, and of its routes."""

import csv
import re
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from tests.webviz.browser_support import get_url_parameters, run_server

POSTS = [
    {"text": text, "author": f"{party}{index}", "party": party}
    for party, sentence in (
        ("<b>red</b>", "Zentra bought Kelvo."),
        ("blue", "Owls damaged the gazebo."),
    )
    for index in range(14)
    for text in (sentence, "Storms damaged the bridge.")
]


@pytest.fixture(scope="module")
def server_url(create_hand_store):
    cli = create_hand_store(POSTS, "--keep-field=party")
    with run_server(cli.start_process("serve", "--port", 0)) as url:
        yield url


def test_contrast_page_choices_update_table_and_downloads(page, load_view):
    load_view("page=contrast")
    page.get_by_label("Group by").select_option("source")
    expect(page.get_by_role("alert")).to_contain_text("needs two groups")
    page.get_by_label("Group by").select_option("party")
    table = page.get_by_role("table", name="<b>red</b>")
    expect(table.locator(".tag")).to_contain_text(["story", "claim", "entity"])
    page.locator("#contrast-kind").select_option("claim")
    expect(table.locator("tbody tr")).to_have_text([re.compile(r"Zentra buy Kelvo claim\+50.00")])
    for name in ("table", "chart"):
        with page.expect_download() as download:
            page.get_by_role("link", name=f"Download the {name}").click()
        if name == "table":
            rows = csv.DictReader(download.value.path().open(encoding="utf-8-sig"))
            assert [row["label"] for row in rows] == ["Zentra buy Kelvo", "owl damage gazebo"]
        else:
            assert len(ElementTree.parse(download.value.path()).findall("{*}circle")) == 2
    table.get_by_role("link").click()
    expect(page.locator("#panel")).to_contain_text("Zentra bought Kelvo")
    page.get_by_label("or keywords").fill("bridge, owls")
    page.keyboard.press("Enter")
    expect(page.get_by_role("table", name="blue")).to_contain_text("not significant")
    assert get_url_parameters(page)["keyword"] == ["bridge", "owls"]


@pytest.mark.parametrize("query", ["", "by=party&fdr=x", "by=party&kind=x", "by=party&count=0"])
def test_contrast_route_invalid_parameter_returns_400(page, server_url, query):
    response = page.request.get(f"{server_url}api/contrast?{query}")
    assert response.status == 400
    assert response.json()["error"]
