import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from pipeline.pretrained import wordnet
from pipeline.pretrained.wordnet_download import download_wordnet
from pipeline.utils.errors import ClaimgraphError


@pytest.fixture
def mirror_url(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_fetch_existing_wordnet_is_not_downloaded_again(
    session_embeddings, run_command, mirror_url, tmp_path
):
    with zipfile.ZipFile(tmp_path / "wordnet31.zip", "w") as archive:
        for name in wordnet.WORDNET_FILES:
            archive.write(wordnet.resolve_wordnet_directory(None) / name, f"wordnet31/{name}")
    options = ("--wordnet", tmp_path / "wordnet", "--wordnet-url", f"{mirror_url}/wordnet31.zip")
    first_output = run_command("fetch", *options)
    (tmp_path / "wordnet31.zip").unlink()
    assert run_command("fetch", *options) == first_output
    assert sorted(path.name for path in (tmp_path / "wordnet").iterdir()) == sorted(
        wordnet.WORDNET_FILES
    )


@pytest.mark.parametrize(
    ("name", "expected_message"),
    [("absent.zip", "404"), ("page.zip", "not a zip"), ("other.zip", "checksum")],
)
def test_download_wordnet_failure_raises_error_and_writes_no_files(
    mirror_url, tmp_path, name, expected_message
):
    (tmp_path / "page.zip").write_text("Please sign in")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("wordnet31/data.noun", "something else")
    with pytest.raises(ClaimgraphError, match=expected_message):
        download_wordnet(tmp_path / "wordnet", f"{mirror_url}/{name}")
    assert not (tmp_path / "wordnet").exists()


def test_wordnet_missing_files_or_wrong_version_raises_error(tmp_path):
    with pytest.raises(ClaimgraphError, match="run `claimgraph fetch`"):
        wordnet.WordNet(tmp_path)
    for name in wordnet.WORDNET_FILES:
        (tmp_path / name).write_text("  WordNet 3.0 Copyright")
    with pytest.raises(ClaimgraphError, match="is not WordNet"):
        wordnet.WordNet(tmp_path)


def test_fetch_incomplete_user_copy_raises_error_and_writes_nothing(
    session_embeddings, run_command, mirror_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("CLAIMGRAPH_WORDNET", str(tmp_path))
    with pytest.raises(ClaimgraphError, match="is missing: set CLAIMGRAPH_WORDNET"):
        run_command("fetch", "--wordnet-url", f"{mirror_url}/wordnet31.zip")
    assert not list(tmp_path.iterdir())
