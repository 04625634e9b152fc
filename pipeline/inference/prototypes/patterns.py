"""Frame patterns, the unit of comparison and clustering: a frame and the fillers of its roles."""

from typing import NamedTuple

from pipeline.inference.rdf import expand_curie
from pipeline.kb.iris import build_resource_iri


class RoleFiller(NamedTuple):
    """The filler of a frame role: a DBpedia resource or a WordNet 3.1 sense."""

    label: str
    entity: str = ""
    synset: str = ""

    @property
    def uri(self) -> str:
        return (
            build_resource_iri(self.entity)
            if self.entity
            else expand_curie(f"wn31:{self.synset}").value
        )


class FramePattern(NamedTuple):
    frame: str
    elements: tuple[tuple[str, RoleFiller], ...]  # sorted by role; never empty

    def __str__(self) -> str:
        elements = ", ".join(f"{role}: {filler.label}" for role, filler in self.elements)
        return f"{self.frame}({elements})"
