"""Column definitions shared by the GEXF, GraphML and CSV writers."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from operator import attrgetter

from pipeline.export.records import CellValue, ClaimRecord, ExportOptions, NodeRecord
from pipeline.store.readings import READINGS

# Maps each column name to its (reading, key) path in Claim.counts.
COUNT_COLUMNS = {
    reading + suffix: (reading, count)
    for reading in READINGS
    for suffix, count in (("", "posts"), ("_authors", "authors"), ("_reposts", "reposts"))
}
# Gephi drops columns of the types anyURI and date, so URIs and timestamps are strings.
NODE_COLUMNS = {
    "type": str,
    "dbpedia_uri": str,
    "mentions": int,
    "statements": str,
    "disputed": int,
}
SCALAR_COLUMNS = {
    "predicate": str,
    "reading": str,
    "support": int,
    "distinct_texts": int,
    "confidence": float,
    "first_seen": str,
    "last_seen": str,
    "extractor": str,
    "novelty": str,
    "dbpedia_property": str,
    "frame": str,
    "subject_role": str,
    "object_role": str,
    "category": str,
}
MAX_LIST_ITEMS = 50
get_scalar_values = attrgetter(*SCALAR_COLUMNS)


def _format_counts(counts: Sequence[tuple[str, int]]) -> str:
    return _format_list([f"{name} [{count}]" for name, count in counts])


def _format_list(items: Sequence[str]) -> str:
    omitted_count = len(items) - MAX_LIST_ITEMS
    return "; ".join(
        [*items[:MAX_LIST_ITEMS], f"and {omitted_count} more"] if omitted_count > 0 else items
    )


def get_node_values(node: NodeRecord, statements: Iterable[str]) -> tuple[CellValue, ...]:
    return (
        node.type,
        node.dbpedia_uri,
        node.weight,
        "; ".join(statements) or None,
        node.disputed_count,
    )


def name_metadata_columns(field_names: Iterable[str]) -> dict[str, str]:
    """Return a distinct column name for each metadata field, which leaves `NAME_counts` free."""
    columns: dict[str, str] = {}
    used_names: set[str] = set()
    for name in field_names:
        # Gephi ignores the case of column names, so "Party" and "party" need distinct names.
        column = "field_" + re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")
        while column in used_names or f"{column}_counts" in used_names:
            column += "_"
        columns[name] = column
        used_names |= {column, f"{column}_counts"}
    return columns


class ClaimColumns:
    """The claim columns of one export, including its metadata fields and optional post columns."""

    def __init__(self, metadata_fields: Sequence[str], options: ExportOptions) -> None:
        self._metadata_fields, self._options = metadata_fields, options
        self.types = SCALAR_COLUMNS | dict.fromkeys(COUNT_COLUMNS, int)
        self.types |= {"variants": str, "quantities": str}
        for column in name_metadata_columns(metadata_fields).values():
            self.types |= {column: str, f"{column}_counts": str}
        optional_columns = {
            "post_ids": options.include_ids,
            "authors": options.include_authors,
            "text": options.include_text,
        }
        self.types |= {name: str for name, is_requested in optional_columns.items() if is_requested}

    def get_values(self, claim: ClaimRecord) -> list[CellValue]:
        values: list[CellValue] = [*get_scalar_values(claim), *claim.counts]
        wordings = [
            (" ".join(filter(None, (item.subject, item.predicate, item.object))), item.posts)
            for item in claim.variants
        ]
        values += (_format_counts(wordings) or None, _format_counts(claim.quantities) or None)
        for name in self._metadata_fields:
            counts = claim.metadata_counts.get(name, [])
            most_common_values = [value for value, count in counts if count == counts[0][1]]
            values += (_format_list(most_common_values) or None, _format_counts(counts) or None)
        if self._options.include_ids:
            values.append(
                _format_list(list(dict.fromkeys(post.id for post in claim.posts if post.id)))
            )
        if self._options.include_authors:
            author_counts = Counter(post.author for post in claim.posts if post.author)
            values.append(_format_counts(author_counts.most_common()))
        if self._options.include_text:
            # Prefer a post with the claim's reading, so that the text does not contradict the edge.
            same_reading_posts = (post for post in claim.posts if post.reading == claim.reading)
            values.append(next((post.text for post in (*same_reading_posts, *claim.posts)), None))
        return values
