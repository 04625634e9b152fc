"""Mention spans in a post, and references to the graph nodes that they resolve to."""

from typing import Literal

from msgspec import Struct

from pipeline.text.normalization import get_symbol_suffix, normalize_name

# A tagged name, a name that the tagger missed, a noun phrase, or "I" or "we".
MentionForm = Literal["name", "proper", "noun", "author"]


class MentionSpan(Struct, frozen=True, array_like=True):
    """An immutable mention in a post.

    It is serialised by position, so add fields only at the end, with defaults.
    """

    start: int
    end: int
    surface_form: str
    # The node label to use if the mention is not linked.
    label: str
    type: str
    form: MentionForm

    @property
    def name_key(self) -> str:
        """The normalised key shared by all spellings of the name. Corrections are keyed by it."""
        return compute_name_key(self.label)

    def overlaps(self, other: MentionSpan) -> bool:
        return self.start < other.end and other.start < self.end


class NodeReference(Struct, frozen=True, array_like=True):
    """A reference to a graph node. References with the same `key` denote the same node."""

    key: str
    label: str
    type: str
    entity: str | None = None


def compute_name_key(name: str) -> str:
    return normalize_name(name) + get_symbol_suffix(name) or name


def create_linked_reference(entity: str, entity_type: str) -> NodeReference:
    return NodeReference(f"dbr:{entity}", entity.replace("_", " "), entity_type, entity)


def create_unlinked_reference(mention: MentionSpan) -> NodeReference:
    return NodeReference(mention.name_key, mention.label, mention.type)
