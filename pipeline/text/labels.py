"""Entity types and BIO tags that the text model predicts."""

ENTITY_TYPES = ("person", "place", "organisation", "other")
ENTITY_TAGS = (
    "O",
    *(f"{bio_prefix}-{entity_type}" for entity_type in ENTITY_TYPES for bio_prefix in "BI"),
)
