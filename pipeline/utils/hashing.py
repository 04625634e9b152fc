"""Deterministic 64-bit ids, computed by hashing content."""

import hashlib
import re
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

from msgspec import json

TEXT_SUFFIXES = {".json", ".py", ".toml", ".tsv", ".txt"}
_IGNORED_TEXT = re.compile(r"@\w+|[\W\d_]+")
_NON_LETTERS = bytes(code for code in range(128) if not chr(code).isalpha())


def compute_id(*parts: object) -> int:
    """Return a signed 64-bit hash of `parts`.

    Among 100 million rows, the probability of any collision is 1 in 3,700.
    """
    return int.from_bytes(hashlib.blake2b(json.encode(parts), digest_size=8).digest(), signed=True)


@lru_cache(maxsize=50_000)
def compute_node_id(key: str) -> int:
    return compute_id(key)


def compute_claim_id(subject: int, predicate: str, object_id: int | None) -> int:
    return compute_id(subject, predicate, object_id)


@lru_cache(maxsize=10_000)
def compute_author_hash(author: str) -> int:
    """Return a hash of `author` that ignores case and a leading @, as every platform does."""
    return compute_id("author", author.strip().lstrip("@").casefold())


def compute_normalized_text_hash(cleaned_text: str) -> int:
    """Hash `cleaned_text`, ignoring case, punctuation, numbers and handles, which bots vary."""
    if cleaned_text.isascii() and "@" not in cleaned_text:  # This is five times as fast.
        return compute_id(cleaned_text.encode().translate(None, _NON_LETTERS).decode().lower())
    return compute_id(_IGNORED_TEXT.sub("", cleaned_text).casefold())


def hash_files(paths: Iterable[Path]) -> str:
    """Hash the contents of `paths`, ignoring the line endings of text files."""
    digest = hashlib.sha256()
    for path in paths:
        content = path.read_bytes()
        digest.update(content.replace(b"\r\n", b"\n") if path.suffix in TEXT_SUFFIXES else content)
    return digest.hexdigest()


def to_public_id(key: int) -> str:
    """Return `key` in hexadecimal, because JavaScript and Gephi Lite round large integers."""
    return key.to_bytes(8, signed=True).hex()


def from_public_id(text: str) -> int:
    return int.from_bytes(bytes.fromhex(text), signed=True)
