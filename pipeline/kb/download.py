"""Resumable download of dump files, including those interrupted in an earlier run."""

import hashlib
import logging
import re
import time
from collections.abc import Callable, Iterator
from email.message import Message
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

from pipeline.utils.errors import ClaimgraphError

_REPOSITORY_URL = "https://downloads.dbpedia.org/repo/dbpedia"
# An index is incomplete without titles, types and facts.
REQUIRED_DUMP_URLS = (
    f"{_REPOSITORY_URL}/generic/labels/2022.12.01/labels_lang=en.ttl.bz2",
    f"{_REPOSITORY_URL}/mappings/instance-types/2022.12.01/instance-types_lang=en_specific.ttl.bz2",
    f"{_REPOSITORY_URL}/mappings/mappingbased-objects/2022.12.01/mappingbased-objects_lang=en.ttl.bz2",
)
OPTIONAL_DUMP_URLS = (
    f"{_REPOSITORY_URL}/generic/redirects/2021.12.01/redirects_lang=en_transitive.ttl.bz2",
    f"{_REPOSITORY_URL}/text/short-abstracts/2021.06.01/short-abstracts_lang=en.ttl.bz2",
    # DBpedia's own anchor-text dumps are deduplicated, so they have no counts.
    f"{_REPOSITORY_URL}/spotlight/spotlight-wikistats/2020.03.11"
    "/spotlight-wikistats_type=pairCounts_lang=en.tsv.bz2",
)
# Delay in seconds after each consecutive attempt that receives no new data.
RETRY_DELAYS = (1.0, 5.0, 20.0)
_TIMEOUT_SECONDS = 60
_log = logging.getLogger(__name__)
_CONTENT_RANGE = re.compile(r"bytes (?P<start>\d+)-\d+/(?P<size>\d+)")


class DumpNotFoundError(ClaimgraphError):
    """The server has no file at the URL."""


def _get_file_size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _get_validator(headers: Message) -> str:
    """Return the If-Range value for a response with `headers`. A weak ETag is not allowed."""
    etag = headers["ETag"] or ""
    return etag if etag.startswith('"') else headers["Last-Modified"] or ""


def _resume_download(url: str, partial_path: Path, on_progress: Callable[[int], object]) -> None:
    validator_path = partial_path.with_suffix(".version")
    validator = validator_path.read_text("utf-8") if validator_path.exists() else ""
    # Without a validator, the partial file may be of another version, so it is overwritten.
    offset = _get_file_size(partial_path) if validator else 0
    headers = {"User-Agent": "claimgraph"}
    if offset:
        # With If-Range, the server sends the whole file if it has changed.
        headers |= {"Range": f"bytes={offset}-", "If-Range": validator}
    with urlopen(Request(url, headers=headers), timeout=_TIMEOUT_SECONDS) as response:
        if response.headers.get_content_type() == "text/html":
            raise ClaimgraphError(f"{url} is a web page, not a dump")
        if response.status == 206:
            content_range = _CONTENT_RANGE.fullmatch(response.headers["Content-Range"] or "")
            is_same_version = _get_validator(response.headers) in ("", validator)
            if not (content_range and int(content_range["start"]) == offset and is_same_version):
                partial_path.unlink(missing_ok=True)
                raise HTTPException("the server sent a range other than the requested one")
            expected_size = int(content_range["size"])
        else:
            partial_path.write_bytes(b"")
            validator_path.write_text(_get_validator(response.headers), "utf-8")
            expected_size = response.length or 0
        with partial_path.open("ab") as file:
            while block := response.read(1 << 20):
                file.write(block)
                on_progress(len(block))
    if (missing_size := expected_size - _get_file_size(partial_path)) > 0:
        raise IncompleteRead(b"", missing_size)
    validator_path.unlink(missing_ok=True)


def download_dump(
    url: str, output_directory: Path, on_progress: Callable[[int], object] = lambda _: None
) -> Path:
    """Download `url` into `output_directory`, unless it is cached there, and return its path.

    `on_progress` is called with the size of each block in bytes.
    """
    file_name = re.sub(r"[^\w.=-]", "_", urlsplit(url).path.rpartition("/")[2])[-150:]
    path = output_directory / f"{hashlib.sha256(url.encode()).hexdigest()[:8]}-{file_name}"
    partial_path, failure_count, max_size = path.with_name(f"{path.name}.part"), 0, 0
    output_directory.mkdir(parents=True, exist_ok=True)
    while not path.exists():
        try:
            _resume_download(url, partial_path, on_progress)
            partial_path.rename(path)
        except (OSError, HTTPException, ValueError) as error:
            status = error.code if isinstance(error, HTTPError) else 500
            if status == 416:  # The partial file may be complete or too long, so restart.
                partial_path.unlink(missing_ok=True)
            elif (status < 500 and status != 429) or isinstance(error, ValueError):
                error_type = DumpNotFoundError if status in (404, 410) else ClaimgraphError
                raise error_type(f"cannot download {url}: {error}") from error
            failure_count = 0 if _get_file_size(partial_path) > max_size else failure_count + 1
            max_size = max(max_size, _get_file_size(partial_path))
            if failure_count > len(RETRY_DELAYS):
                raise ClaimgraphError(
                    f"cannot download {url}: {error}; the same command will resume it"
                ) from error
            time.sleep(RETRY_DELAYS[failure_count - 1] if failure_count else 0)
    return path


def download_official_dumps(
    download_url: Callable[[str], Path], *, has_other_dumps: bool
) -> Iterator[Path]:
    """Yield the result of `download_url` for each official dump that its server still has.

    A missing required dump is an error unless `has_other_dumps`, which may replace it.
    """
    for url in (*REQUIRED_DUMP_URLS, *OPTIONAL_DUMP_URLS):
        try:
            yield download_url(url)
        except DumpNotFoundError as error:
            hint = "to use its new location, run `claimgraph kb build --download NEW_URL`"
            if url in REQUIRED_DUMP_URLS and not has_other_dumps:
                raise ClaimgraphError(f"{error}; {hint}") from error
            _log.warning("%s; building without it; %s", error, hint)
