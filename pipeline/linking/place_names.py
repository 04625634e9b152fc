"""Joint disambiguation of a town and its region, as in `Portland, Maine` and `Frederick, MD`."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from pipeline.kb.index_writer import strip_title_qualifier
from pipeline.kb.name_index import Candidate
from pipeline.schema.mentions import MentionSpan

_COMMA = re.compile(r" ?, ?")
_LIST_CONTINUATION = re.compile(r" ?(?:,|and|or|&) ")
_PREPOSITION = re.compile(r"\b(?:in|at|near|of|from|to) $", re.IGNORECASE)
# "Florida, Ohio vote today" is not about the village of Florida, Ohio.
_HIGH_POPULARITY = 10.0


def resolve_town_region_pairs(
    text: str, mentions: Sequence[MentionSpan], candidates: Sequence[Sequence[Candidate]]
) -> Iterator[tuple[int, Candidate]]:
    """Yield (index in `mentions`, candidate) for both mentions of each `Town, Region` pair in
    `text`.
    """
    name_offsets = sorted(
        (mention.start, i)
        for i, mention in enumerate(mentions)
        if candidates[i] and mention.form != "noun"
    )
    for (_, town_index), (_, region_index) in pairwise(name_offsets):
        town, region = mentions[town_index], mentions[region_index]
        if not _COMMA.fullmatch(text, town.end, region.start):
            continue
        if candidates[town_index][0].popularity >= _HIGH_POPULARITY:
            has_preposition = _PREPOSITION.search(text, max(town.start - 6, 0), town.start)
            continuation = _LIST_CONTINUATION.match(text, region.end)
            is_list_item = continuation and any(
                start == continuation.end() for start, _ in name_offsets
            )
            if is_list_item or not (has_preposition or region.surface_form.isupper()):
                continue
        for town_candidate, region_candidate in product(
            candidates[town_index], candidates[region_index]
        ):
            if region_candidate.entity_type == "place" and town_candidate.entity.endswith(
                f",_{strip_title_qualifier(region_candidate.entity)}"
            ):
                yield from ((town_index, town_candidate), (region_index, region_candidate))
                break
