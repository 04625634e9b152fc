"""The filters shared by the commands, the exports and the web API, and their parsers."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, get_args

from pipeline.graph.filter_parsing import parse_positive_int, parse_timestamp
from pipeline.kb.novelty import Novelty
from pipeline.store.categories import CATEGORY_NAMES
from pipeline.store.readings import CLAIM_READINGS
from pipeline.utils.errors import ClaimgraphError

MAX_DEPTH = 3
MAX_WORDS = 100
NOVELTY_VALUES = get_args(Novelty)
POST_FILTER_FIELDS = ("text", "author", "field", "since", "until", "source")
_POST_FIELDS = (*POST_FILTER_FIELDS, "story_ids")


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Post and claim filters. One filter's values are combined with OR, the filters with AND."""

    # Post filters. Claim aggregates and readings are recomputed from the matching posts.
    text: str = ""
    author: tuple[str, ...] = ()
    field: tuple[tuple[str, str], ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    source: tuple[str, ...] = ()
    # The posts of these stories. `export` sets it from --story and --event.
    story_ids: tuple[int, ...] = ()
    # Claim filters.
    match: str = ""
    category: tuple[str, ...] = ()
    reading: tuple[str, ...] = ()
    extractor: str = ""
    frame: tuple[str, ...] = ()
    confidence: float = 0
    support: int = 0
    novelty: tuple[str, ...] = ()
    around: tuple[str, ...] = ()  # node names or ids
    depth: int = 1
    top: int | None = None
    # Restricts the result to these claims, such as those displayed. It has no command-line option.
    claim_ids: tuple[int, ...] | None = None

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise ClaimgraphError(
                f"the period from {self.since:%Y-%m-%d %H:%M:%S} to before"
                f" {self.until:%Y-%m-%d %H:%M:%S} is empty: its end (`until`) is not included,"
                " so it must be later than its start (`since`)"
            )

    @property
    def category_values(self) -> list[int]:
        return sorted(set(map(CATEGORY_NAMES.index, self.category)))

    @property
    def has_post_filters(self) -> bool:
        return any(getattr(self, name) for name in _POST_FIELDS)

    @property
    def has_claim_filters(self) -> bool:
        return self.drop_post_filters() != Selection()

    @property
    def has_selective_claim_filters(self) -> bool:
        """Whether few claims can match, so that it is faster to query from claims to posts."""
        return bool(self.around or self.match or self.claim_ids is not None)

    def extract_post_filters(self) -> Selection:
        return Selection(**{name: getattr(self, name) for name in _POST_FIELDS})

    def drop_post_filters(self) -> Selection:
        return replace(self, **{name: getattr(Selection, name) for name in _POST_FIELDS})

    def to_dict(self) -> dict[str, Any]:
        """Return the filters that differ from their defaults, as JSON-serializable values."""
        values = {name: getattr(self, name) for name in FILTER_OPTIONS}
        return {
            name: value.isoformat() if isinstance(value, datetime) else value
            for name, value in values.items()
            if value != getattr(Selection, name)
        }


def _parse_search_text(text: str) -> str:
    if len(text.split()) > MAX_WORDS or len(text) > 500:
        raise ArgumentTypeError(f"give at most {MAX_WORDS} words and 500 characters")
    return text.strip()


def _build_choice_parser(*choices: str) -> Callable[[str], str]:
    def parse_choice(text: str) -> str:
        if text.strip().lower() not in choices:
            raise ArgumentTypeError(f"{text!r} is not one of {', '.join(choices)}")
        return text.strip().lower()

    return parse_choice


def _parse_field_filter(text: str) -> tuple[str, str]:
    name, separator, value = text.partition("=")
    if not name.strip() or not separator:
        raise ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()


def _parse_time_bound(text: str) -> datetime:
    if not 1900 <= (timestamp := parse_timestamp(text)).year <= 2100:
        raise ArgumentTypeError(f"{text!r} is not between the years 1900 and 2100")
    return timestamp


def _parse_probability(text: str) -> float:
    if not text.replace(".", "", 1).isdecimal() or float(text) > 1:
        raise ArgumentTypeError(f"{text!r} is not a number from 0 to 1")
    return float(text)


def _parse_depth(text: str) -> int:
    if parse_positive_int(text) > MAX_DEPTH:
        raise ArgumentTypeError(f"the depth is at most {MAX_DEPTH}")
    return int(text)


# For each field of Selection: the parser of one value, the metavar and the help text.
FILTER_OPTIONS: dict[str, tuple[Callable[[str], Any], str, str]] = {
    "match": (
        _parse_search_text,
        "TEXT",
        "claims with words that start like these, in any wording or name of a node",
    ),
    "around": (str, "NODE", "claims at this node in any wording; give a name or its id"),
    "depth": (_parse_depth, "N", f"steps from the --around node, up to {MAX_DEPTH} (default: 1)"),
    "top": (parse_positive_int, "N", "the first N claims: news first, and by support"),
    "text": (_parse_search_text, "TEXT", "posts that hold all these words"),
    "author": (str, "NAME", "posts by this author"),
    "field": (_parse_field_filter, "NAME=VALUE", "posts with this value in a kept field"),
    "since": (_parse_time_bound, "TIME", "posts from this time on (UTC unless it has a zone)"),
    "until": (_parse_time_bound, "TIME", "posts before this time"),
    "source": (str, "NAME", "posts from this source, as `status` names it"),
    "category": (
        _build_choice_parser(*CATEGORY_NAMES),
        "NAME",
        f"claims in this category: {', '.join(CATEGORY_NAMES)}",
    ),
    "reading": (
        _build_choice_parser(*CLAIM_READINGS),
        "READING",
        f"claims that read as {', '.join(CLAIM_READINGS)}",
    ),
    "extractor": (
        _build_choice_parser("openie", "nre"),
        "NAME",
        "claims found by openie, or by nre",
    ),
    "frame": (str, "NAME", "claims in this FrameNet frame"),
    "confidence": (_parse_probability, "P", "claims with at least this confidence, from 0 to 1"),
    "support": (parse_positive_int, "N", "claims that at least N authors state in different words"),
    "novelty": (
        _build_choice_parser(*NOVELTY_VALUES),
        "STATE",
        f"against DBpedia: {', '.join(NOVELTY_VALUES)}",
    ),
}


def _is_repeatable(name: str) -> bool:
    return isinstance(getattr(Selection, name), tuple)


def add_selection_options(parser: ArgumentParser, *, exclude: Iterable[str] = ()) -> None:
    names = [name for name in FILTER_OPTIONS if name not in exclude]
    repeatable_flags = ", ".join(f"--{name}" for name in names if _is_repeatable(name))
    group = parser.add_argument_group(
        "filters",
        "Under a filter on posts, claims are counted from the posts that pass.\n"
        f"These can be repeated, to mean any of the values:\n{repeatable_flags}",
    )
    for name in names:
        parse_value, metavar, help_text = FILTER_OPTIONS[name]
        action = "append" if _is_repeatable(name) else "store"
        group.add_argument(
            f"--{name}", type=parse_value, action=action, metavar=metavar, help=help_text
        )


def build_selection(options: Mapping[str, Any]) -> Selection:
    """Build a Selection from the parsed `options` that `add_selection_options` defines."""
    values: dict[str, Any] = {
        name: tuple(options[name]) if _is_repeatable(name) else options[name]
        for name in FILTER_OPTIONS
        if options.get(name) is not None
    }
    return Selection(**values)


def parse_selection(parameters: Mapping[str, list[str]]) -> Selection:
    """Parse query string `parameters` into a Selection, skipping empty values and unknown names."""
    options = {}
    for name in FILTER_OPTIONS.keys() & parameters.keys():
        try:
            values = [FILTER_OPTIONS[name][0](text) for text in parameters[name] if text]
        except (ArgumentTypeError, ValueError) as error:
            raise ClaimgraphError(f"{name}: {error}") from error
        if values:
            options[name] = values if _is_repeatable(name) else values[-1]
    return build_selection(options)
