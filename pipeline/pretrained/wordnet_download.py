"""Download of WordNet 3.1 from NLTK's corpus collection."""

import hashlib
import io
import zipfile
import zlib
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from pipeline.pretrained.wordnet import WORDNET_FILES
from pipeline.utils.errors import ClaimgraphError

WORDNET_URL = (
    "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora/wordnet31.zip"
)
# SHA-256 of the concatenated contents of `WORDNET_FILES`.
_EXPECTED_SHA256 = "bfdce43d9fc3bb11e4c38978e6be53b2f6dd33b50044d007017d0f4ef9f9a62e"
_LICENSE_FILENAME = "LICENSE"
_MAX_BYTES, _TIMEOUT_SECONDS = 50_000_000, 60


def _download_files(url: str) -> dict[str, bytes]:
    """Download the zip archive at `url`. Return the database and licence files by file name."""
    if not url.lower().startswith(("http://", "https://")):
        raise ClaimgraphError(f"{url} is not an http(s) URL; for a directory, use --wordnet")
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            archive = zipfile.ZipFile(io.BytesIO(response.read(_MAX_BYTES)))
        member_paths = {PurePosixPath(name).name: name for name in archive.namelist()}
        filenames = [name for name in (*WORDNET_FILES, _LICENSE_FILENAME) if name in member_paths]
        return {name: archive.open(member_paths[name]).read(_MAX_BYTES) for name in filenames}
    except (OSError, ValueError, HTTPException, zipfile.BadZipFile, zlib.error) as error:
        raise ClaimgraphError(
            f"cannot download WordNet from {url}: {error}; retry, or extract WordNet 3.1"
            " manually and set CLAIMGRAPH_WORDNET to its directory"
        ) from error


def download_wordnet(directory: Path, url: str) -> None:
    """Download WordNet 3.1 from `url`, verify its checksum and write it to `directory`."""
    files = _download_files(url)
    if (
        hashlib.sha256(b"".join(files.get(name, b"") for name in WORDNET_FILES)).hexdigest()
        != _EXPECTED_SHA256
    ):
        raise ClaimgraphError(f"{url} is not WordNet 3.1: SHA-256 checksum mismatch")
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=directory) as temp_directory:
            for name, content in files.items():
                Path(temp_directory, name).write_bytes(content)
            for name in files:
                Path(temp_directory, name).replace(directory / name)
    except OSError as error:
        raise ClaimgraphError(f"cannot write {directory}: {error.strerror}") from error
