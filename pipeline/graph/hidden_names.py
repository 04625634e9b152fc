"""Removal of the names of hidden nodes from the keywords that describe stories and events."""

import re
from dataclasses import dataclass

from pipeline.graph.cache import QueryCache
from pipeline.models import Node
from pipeline.stories.terms import extract_story_terms

PLACEHOLDER = "[hidden]"


@dataclass(frozen=True)
class HiddenNames:
    terms: frozenset[str]  # story terms
    pattern: re.Pattern[str] | None

    def redact_summary(self, summary: str) -> str:
        """Replace each whole name in `summary`, and each keyword that is a word of a name."""
        return self.pattern.sub(PLACEHOLDER, summary) if self.pattern else summary


def _load_hidden_names() -> HiddenNames:
    aliases = Node.objects.filter(hidden=True).values_list("aliases__surface_form", "label")
    names = {name.strip("#@") for row in aliases for name in row if name} - {""}
    if not names:
        return HiddenNames(frozenset(), None)
    words = {word for name in names for word in re.findall(r"\w+", name)}
    name_pattern, word_pattern = (
        "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"
        for texts in (names, words)
    )
    return HiddenNames(
        frozenset(term for name in names for term in extract_story_terms(name)),
        re.compile(
            rf"(?<!\w)(?:{name_pattern})(?!\w)|(?:^|(?<=, ))(?:{word_pattern})(?=$|, | \()",
            re.IGNORECASE,
        ),
    )


_hidden_name_cache: QueryCache[HiddenNames] = QueryCache(1)


def get_hidden_names() -> HiddenNames:
    return _hidden_name_cache.get_or_compute(None, _load_hidden_names)
