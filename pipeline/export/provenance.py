"""Provenance metadata of an export. It has no timestamp, so equal graphs give identical files."""

from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from pipeline.export.records import ExportOptions
from pipeline.graph.filters import Selection
from pipeline.models import Source, SourcePost
from pipeline.utils.hashing import to_public_id
from pipeline.utils.urls import get_base_name

_WITHHELD = "(withheld)"


def _get_base_names(sources: Iterable[str]) -> list[str]:
    """Return the sorted file or index names of `sources`, without directories or hosts."""
    return sorted(set(map(get_base_name, sources)))


def build_provenance(selection: Selection, options: ExportOptions) -> dict[str, Any]:
    filters = selection.to_dict()
    if selection.source:
        filters["source"] = _get_base_names(selection.source)
    if selection.story_ids:
        filters["stories"] = list(map(to_public_id, selection.story_ids))
    if selection.claim_ids is not None:
        filters["chosen_claims"] = len(selection.claim_ids)
    for name, is_included in (
        ("author", options.include_authors),
        ("source", options.include_sources),
    ):
        if name in filters and not is_included:
            filters[name] = [_WITHHELD] * len(filters[name])
    if selection.field and not options.include_metadata:
        filters["field"] = [(name, _WITHHELD) for name, _ in selection.field]
    record = {"creator": f"claimgraph {version('claimgraph')}", "filters": filters}
    if options.include_sources:
        nonempty_sources = (
            source.name
            for source in Source.objects.only("name")
            if SourcePost.objects.filter(source=source).exists()
        )
        record["sources"] = _get_base_names(selection.source or nonempty_sources)
    return record
