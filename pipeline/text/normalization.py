"""Normalization of names, so that the spellings of one name compare equal."""

import re
import unicodedata
from functools import lru_cache

_SYMBOL_SUFFIX = re.compile(r"(?<=[^\W\d_])(?:\+\+?|#)$")
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")


@lru_cache(maxsize=50_000)
def normalize_name(name: str) -> str:
    """Return the case-folded letters and digits of `name`, so that `#SierraLeone` matches `Sierra
    Leone` and `U.S.` matches `US`.
    """
    return _NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFKD", name).casefold())


def get_symbol_suffix(name: str) -> str:
    """Return the trailing `+` or `#` that distinguishes `OPEC+` from `OPEC` and `C#` from `C`."""
    return match[0] if name.endswith(("+", "#")) and (match := _SYMBOL_SUFFIX.search(name)) else ""
