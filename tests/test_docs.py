import re
import runpy
from pathlib import Path

from pipeline.cli import ENVIRONMENT_VARIABLES, list_commands

ROOT = Path(__file__).parents[1]


def test_help_and_docs_list_every_command(cli):
    overview, docs = cli("--help").stdout, (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert [
        name for name in list_commands() if name not in overview or f"`{name}" not in docs
    ] == []


def test_reference_page_matches_generated_output():
    writer = runpy.run_path(ROOT / "docs/write_reference.py")
    assert writer["REFERENCE_PATH"].read_text(encoding="utf-8") == writer["render_reference"](), (
        "make reference"
    )


def test_reference_lists_every_environment_variable():
    sources = [*ROOT.glob("pipeline/**/*.py"), *ROOT.glob("webviz/**/*.py")]
    texts = (path.read_text(encoding="utf-8") for path in sources if path.name != "cli.py")
    variable_names = {
        name for text in texts for name in re.findall(r"CLAIMGRAPH_\w+|DATABASE_URL", text)
    }
    assert variable_names == set(ENVIRONMENT_VARIABLES)


def test_docs_relative_links_resolve():
    def is_link_valid(page, link):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not (target.exists() and anchor):
            return target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.M)
        return anchor in (re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings)

    links = [
        (page, link)
        for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8"))
    ]
    assert links
    assert [(page, link) for page, link in links if not is_link_valid(page, link)] == []
