"""The columns that identify a claim and its nodes in CSV and JSON Lines."""

from operator import attrgetter

from pipeline.export.records import CellValue, ClaimRecord, NodeRecord, Row
from pipeline.utils.hashing import to_public_id

LEADING_COLUMNS = {
    **dict.fromkeys(("id", "subject", "predicate", "object", "reading", "label"), str),
    "weight": int,
}
ENDPOINT_COLUMNS = {
    f"{endpoint}_{name}": str
    for endpoint in ("subject", "object")
    for name in ("id", "type", "uri")
}
_get_type_and_uri = attrgetter("type", "dbpedia_uri")


def _get_endpoint_values(node: NodeRecord | None) -> tuple[CellValue, ...]:
    return (to_public_id(node.id), *_get_type_and_uri(node)) if node else (None, None, None)


def build_base_row(
    subject_node: NodeRecord, claim: ClaimRecord, object_node: NodeRecord | None
) -> Row:
    text_values = (
        subject_node.label,
        claim.predicate,
        object_node.label if object_node else "",
        claim.reading,
    )
    values = (
        to_public_id(claim.id),
        *text_values,
        claim.label,
        claim.weight,
        *_get_endpoint_values(subject_node),
        *_get_endpoint_values(object_node),
    )
    return dict(zip((*LEADING_COLUMNS, *ENDPOINT_COLUMNS), values, strict=True))
