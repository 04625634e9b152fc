import bz2
import gzip
from compression import zstd

import pytest
from django.conf import settings
from django.core.management import call_command

from pipeline.kb import download, iris
from pipeline.kb.download import download_dump
from pipeline.kb.facts import DBpediaFact, load_facts
from pipeline.kb.index_builder import build_index
from pipeline.kb.paths import find_custom_index
from pipeline.linking.linker import Linker
from pipeline.models import Node
from pipeline.store import corrections
from pipeline.utils.errors import ClaimgraphError


def test_build_index_adds_names_and_facts_to_bundled_index(sample_dump, tmp_path):
    build_index([sample_dump], tmp_path)
    linker = Linker(find_custom_index(tmp_path))
    expected = {
        ("@ZentraLabs", "organisation"): "Zentra_Labs",
        ("Zentra Laboratories", "organisation"): "Zentra_Labs",
        ("Emile Ace Dorvane", "person"): 'Émile_"Ace"_Dorvane',
        ("Kelvo", "person"): None,
        ("Varnesco", "person"): None,
        ("Obama", "person"): "Barack_Obama",
    }
    assert {query: linker.link_name(*query) for query in expected} == expected
    assert load_facts(["Canada", "Kelvo", "Peru"], tmp_path) == {
        "Canada": [DBpediaFact("Canada", "dbo:capital", "Ottawa")]
    }


def test_build_index_resolves_redirect_chains_from_bundled_titles(write_dump, tmp_path):
    dump = write_dump("""
        Sierra_Leone wikiPageRedirects Salone
        Salone wikiPageRedirects Republic_of_Salone
        Freetown country Sierra_Leone
        Loop_One wikiPageRedirects Loop_Two
        Loop_Two wikiPageRedirects Loop_One""")
    build_index([dump], tmp_path)
    assert (
        Linker(find_custom_index(tmp_path)).link_name("#SierraLeone", "place")
        == "Republic_of_Salone"
    )
    assert load_facts(["Freetown"], tmp_path)["Freetown"][0].object == "Republic_of_Salone"


@pytest.mark.parametrize("anchor_format", ["anchor text", "pairCounts"])
def test_build_index_anchor_counts_disambiguate_names(write_dump, tmp_path, anchor_format):
    counts = {"Orvane_Steel": 400, "Orvane_Records": 3}
    anchor = f"<{iris.ONTOLOGY_PREFIX}wikiPageWikiLinkText>"
    lines = [
        f"Orvane\t{iris.RESOURCE_PREFIX}{entity}\t{count}\n"
        if anchor_format == "pairCounts"
        else f'<{iris.RESOURCE_PREFIX}{entity}> {anchor} "Orvane"@en .\n' * count
        for entity, count in counts.items()
    ]
    (tmp_path / "anchors").write_text("".join(lines))
    types_dump = write_dump("Orvane_Steel a Company\nOrvane_Records a Company")
    build_index([types_dump, tmp_path / "anchors"], tmp_path)
    assert Linker(find_custom_index(tmp_path)).link_name("Orvane", "organisation") == "Orvane_Steel"


@pytest.mark.parametrize("copy_count", [1, 2])
def test_build_index_deduplicated_anchors_are_reported(tmp_path, caplog, copy_count):
    predicate = f"<{iris.ONTOLOGY_PREFIX}wikiPageWikiLinkText>"
    line = f'<{iris.RESOURCE_PREFIX}Orvane> {predicate} "Name {{}}"@en .\n' * copy_count
    (tmp_path / "anchors").write_text("".join(line.format(index, index) for index in range(5000)))
    build_index([tmp_path / "anchors"], tmp_path)
    assert ("use Spotlight's pairCounts" in caplog.text) == (copy_count == 1)


def test_kb_build_moved_official_dump_is_replaced_by_argument(
    ingest_posts, run_command, sample_dump, start_http_server, monkeypatch, caplog
):
    requested_paths = []

    def handle_request(request):
        requested_paths.append(request.path)
        return (404, {}, b"") if "moved" in request.path else (200, {}, sample_dump.read_bytes())

    url = start_http_server(handle_request)
    monkeypatch.setattr(download, "REQUIRED_DUMP_URLS", (f"{url}/labels", f"{url}/moved-types"))
    monkeypatch.setattr(download, "OPTIONAL_DUMP_URLS", (f"{url}/moved-abstracts",))
    with pytest.raises(ClaimgraphError, match=r"moved-types: .*404.*--download NEW_URL"):
        run_command("kb", "build", "--download")
    assert "Indexed 11 resources" in run_command("kb", "build", f"{url}/types", "--download")
    assert requested_paths.count("/labels") == 1
    assert "moved-abstracts" in caplog.text


@pytest.mark.parametrize("compress", [bytes, bz2.compress, gzip.compress, zstd.compress])
def test_build_index_skips_and_counts_invalid_lines(sample_dump, tmp_path, compress, monkeypatch):
    warnings = []
    monkeypatch.setattr("pipeline.kb.index_builder._log.warning", warnings.append)
    lines = sample_dump.read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "malformed").write_bytes(
        compress(b"\xef\xbb\xbf# started\n<cut short\n\xff\n" + lines)
    )
    expected = build_index([sample_dump], tmp_path)
    actual = build_index([tmp_path / "malformed"], tmp_path)
    assert actual["resources"] == expected["resources"] == 11
    assert warnings == [f"{tmp_path / 'malformed'}: skipped 2 lines that could not be parsed"]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (b"id,text\n1,hello\n", "neither N-Triples"),
        (bz2.compress(b"# a comment\n" * 99)[:-9], "corrupt or truncated"),
        (
            b"<http://example.org/a> <http://example.org/b> <http://example.org/c> .\n",
            "no English DBpedia resources",
        ),
        (b"", "no English DBpedia resources"),
        (b"x" * 3_000_000, "over 1 MB"),
    ],
    ids=range(5),
)
def test_build_index_failure_preserves_existing_index(
    sample_dump, tmp_path, content, expected_message
):
    build_index([sample_dump], tmp_path)
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(ClaimgraphError, match=expected_message):
        build_index([tmp_path / "bad"], tmp_path)
    assert [path.name for path in tmp_path.glob("kb*")] == ["kb"]
    assert load_facts(["Canada"], tmp_path)


class RangeRequestHandler:
    """HTTP handler that serves byte ranges of `content` and disconnects after `max_bytes`."""

    def __init__(self, content, max_bytes):
        self.content, self.max_bytes, self.start_offsets = content, max_bytes, []

    def __call__(self, request):
        etag = f'"{hash(self.content)}"'
        is_resumed = request.headers["If-Range"] == etag
        offset = int(request.headers["Range"][6:-1]) if is_resumed else 0
        self.start_offsets.append(offset)
        size = len(self.content)
        headers = {"ETag": etag, "Content-Length": size - offset}
        headers |= {"Content-Range": f"bytes {offset}-{size - 1}/{size}"} if is_resumed else {}
        return 206 if is_resumed else 200, headers, self.content[offset:][: self.max_bytes]


def test_download_truncated_response_resumes_and_caches_file(start_http_server, tmp_path):
    handler = RangeRequestHandler(bytes(range(250)), max_bytes=100)
    url = f"{start_http_server(handler)}/labels_lang=en.ttl"
    assert [download_dump(url, tmp_path).read_bytes() for _ in range(2)] == [handler.content] * 2
    assert handler.start_offsets == [0, 100, 200]


@pytest.mark.parametrize(("new_content", "expected_offset"), [(b"a" * 250, 100), (b"b" * 250, 0)])
def test_download_resumes_only_if_etag_is_unchanged(
    start_http_server, tmp_path, new_content, expected_offset
):
    handler = RangeRequestHandler(b"a" * 250, max_bytes=100)
    url = start_http_server(
        lambda request: (
            (503, {}, b"") if handler.start_offsets and handler.max_bytes else handler(request)
        )
    )
    with pytest.raises(ClaimgraphError, match="will resume"):
        download_dump(url, tmp_path)
    handler.content, handler.max_bytes = new_content, None
    assert download_dump(url, tmp_path).read_bytes() == new_content
    assert handler.start_offsets == [0, expected_offset]


@pytest.mark.parametrize("headers", [{}, {"ETag": 'W/"weak"'}])
def test_download_without_validator_restarts(start_http_server, tmp_path, headers):
    ranges = []

    def handle_request(request):
        ranges.append(request.headers["Range"])
        return 200, headers | {"Content-Length": 6}, b"old" if len(ranges) == 1 else b"newest"

    assert download_dump(start_http_server(handle_request), tmp_path).read_bytes() == b"newest"
    assert ranges == [None, None]


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        ({"Content-Range": "bytes 2-5/6"}, b"cdef"),
        ({}, b"ef"),
        ({"Content-Range": "bytes 3-5/6", "ETag": '"2"'}, b"XYZ"),
    ],
)
def test_download_wrong_range_restarts(start_http_server, tmp_path, headers, body):
    responses = [
        (200, {"ETag": '"1"', "Content-Length": 6}, b"abc"),
        (206, headers, body),
        (200, {}, b"abcdef"),
    ]
    url = start_http_server(lambda _: responses.pop(0))
    assert download_dump(url, tmp_path).read_bytes() == b"abcdef"


def test_download_shorter_range_requests_remainder(start_http_server, tmp_path):
    responses = [
        (200, {"ETag": '"1"', "Content-Length": 6}, b"ab"),
        (206, {"Content-Range": "bytes 2-3/6"}, b"cd"),
        (206, {"Content-Range": "bytes 4-5/6"}, b"ef"),
    ]
    url = start_http_server(lambda _: responses.pop(0))
    assert download_dump(url, tmp_path).read_bytes() == b"abcdef"


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [((404, {}, b""), "404"), ((200, {"Content-Type": "text/html"}, b"<p>"), "a web page")],
)
def test_download_not_found_or_html_response_raises_error(
    start_http_server, tmp_path, response, expected_message
):
    with pytest.raises(ClaimgraphError, match=expected_message):
        download_dump(start_http_server(lambda _: response), tmp_path)


def test_relink_applies_custom_index_and_preserves_corrections(
    ingest_posts, sample_dump, start_http_server, get_novelty_by_claim
):
    ingest_posts(
        ["Maria Varnesco founded Zentra Labs.", "Peter Quillane is married to Maria Varnesco."],
        nre="off",
    )
    corrections.link_names(["Peter Quillane"], "Peter_Quillane_(chemist)")
    original_novelty = get_novelty_by_claim()
    url = start_http_server(RangeRequestHandler(bz2.compress(sample_dump.read_bytes()), None))
    assert "Indexed 11 resources" in call_command("kb", "build", f"{url}/dump.ttl.bz2")
    assert "1 known" in call_command("relink")
    assert get_novelty_by_claim() == {
        "Maria_Varnesco found Zentra_Labs": "known",
        "Peter_Quillane_(chemist) be married to Maria_Varnesco": "unchecked",
    }
    assert not Node.objects.filter(entity=None).exists()
    assert "11 resources" in call_command("kb", "show")
    call_command("kb", "remove")
    call_command("relink")
    assert get_novelty_by_claim() == original_novelty
    assert not find_custom_index(settings.DATA_HOME)


@pytest.mark.parametrize(
    ("arguments", "expected_message"), [((), "--download"), (("absent.ttl",), "no file")]
)
def test_kb_build_missing_input_raises_error(ingest_posts, arguments, expected_message):
    with pytest.raises(ClaimgraphError, match=expected_message):
        call_command("kb", "build", *arguments)


@pytest.mark.parametrize("directory_name", ["kb", "kb.new", "kb.old"])
def test_kb_commands_keep_files_that_build_did_not_write(
    ingest_posts, run_command, sample_dump, directory_name
):
    run_command("kb", "build", sample_dump)
    notes_path = settings.DATA_HOME / directory_name / "notes.txt"
    notes_path.parent.mkdir(exist_ok=True)
    notes_path.write_text("mine")
    for arguments in (["build", sample_dump], ["remove"]):
        with pytest.raises(ClaimgraphError, match=r"notes\.txt is not part of an index"):
            run_command("kb", *arguments)
    assert notes_path.read_text() == "mine"
    assert "11 resources" in run_command("kb", "show")


def test_kb_directory_of_user_is_not_an_index(ingest_posts, run_command):
    (settings.DATA_HOME / "kb").mkdir()
    assert "Only the bundled index" in run_command("kb", "remove")
    assert ingest_posts(["The dam collapsed."])["added"] == 1
    assert (settings.DATA_HOME / "kb").is_dir()


def test_build_stopped_between_renames_restores_previous_index(sample_dump, write_dump, tmp_path):
    build_index([sample_dump], tmp_path)
    (tmp_path / "kb").rename(tmp_path / "kb.old")
    (tmp_path / "kb.new").mkdir()
    with pytest.raises(ClaimgraphError, match="no English DBpedia resources"):
        build_index([write_dump("List_of_lakes a Company")], tmp_path)
    assert load_facts(["Canada"], tmp_path)
