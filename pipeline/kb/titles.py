"""Parsing of user-supplied DBpedia resource names, and their lookup in the local indexes."""

import re
import unicodedata
from pathlib import Path
from urllib.parse import parse_qs, unquote

from pipeline.kb.index_writer import strip_title_qualifier
from pipeline.kb.name_index import NameIndex, load_bundled_index
from pipeline.kb.paths import find_custom_index
from pipeline.text.normalization import normalize_name
from pipeline.utils.errors import ClaimgraphError

_URL = re.compile(
    r"(?:https?:)?(?://)?(?P<host>(?:[\w-]+\.)*(?:wikipedia|dbpedia)\.org)"
    r"(?P<path>/[^?#]*)(?:\?(?P<query>[^#]*))?(?:#.*)?",
    re.IGNORECASE,
)
_ENGLISH_HOST = re.compile(r"(?:(?:www|en)\.)?(?:m\.)?(?:wikipedia|dbpedia)\.org", re.IGNORECASE)
_ARTICLE_PATH = re.compile(r"/(?:wiki|resource|page)/(.+)")
# The characters that Wikipedia allows in a title.
_TITLE = re.compile(r"[^#<>\[\]|{}\x00-\x1f\x7f\ufffd]{1,255}")
_NON_ARTICLE = re.compile(r"(?:Special|Talk|User|File|Category|Template|Wikipedia):[^_]")


def parse_title(resource: str) -> str:
    """Return the title in `resource`: a resource name, or a DBpedia or English Wikipedia URL."""
    title = resource.strip().removeprefix("dbr:")
    if url := _URL.fullmatch(title):
        if not _ENGLISH_HOST.fullmatch(url["host"]):
            raise ClaimgraphError(f"{resource!r} is not in English Wikipedia or English DBpedia")
        article = _ARTICLE_PATH.fullmatch(url["path"])
        title = article[1] if article else parse_qs(url["query"]).get("title", [""])[0]
    title = re.sub(r"[ _]+", "_", unicodedata.normalize("NFC", unquote(title))).strip("_")
    if not _TITLE.fullmatch(title) or "://" in title or _NON_ARTICLE.match(title):
        raise ClaimgraphError(f"{resource!r} is not a DBpedia resource, such as Sierra_Leone")
    return title[0].upper() + title[1:]


def is_canonical_resource(resource: str) -> bool:
    """Return whether `resource` is a URL, or is spelled exactly as DBpedia spells resources."""
    resource = resource.strip()
    is_url = _URL.fullmatch(resource) or resource.startswith("dbr:")
    return bool(is_url) or resource == parse_title(resource)


def _find_titles(index: NameIndex, title: str) -> list[str]:
    keys = dict.fromkeys((normalize_name(title), normalize_name(strip_title_qualifier(title))))
    candidates = (candidate for key in keys for candidate in index.find_candidates(key))
    return [
        candidate.entity for candidate in sorted(candidates, key=lambda match: -match.popularity)
    ]


def is_bundled_title(title: str) -> bool:
    return title in _find_titles(load_bundled_index(), title)


def find_similar_titles(title: str, data_directory: Path) -> list[str]:
    """Return the indexed titles that share a name with `title`, itself included if indexed."""
    titles = _find_titles(load_bundled_index(), title)
    if index_directory := find_custom_index(data_directory):
        titles += _find_titles(NameIndex(index_directory), title)
    return list(dict.fromkeys(titles))
