"""Reader for the FrameNet 1.7 lexicon, frames, full-text annotations and exemplar sentences."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from pipeline.text.tokenizer import WordTokenizer
from pipeline.training.examples import Example, FrameTarget, TokenizedText
from pipeline.utils.errors import ClaimgraphError

_XML_NAMESPACES = {"": "http://framenet.icsi.berkeley.edu"}
# Exemplars per lexical unit, by part of speech: (for a word with one frame, for a word with
# several).
_ENCODER_EXEMPLAR_QUOTAS = {"v": (0, 14), "n": (0, 3), "a": (0, 3)}
_HEAD_EXEMPLAR_QUOTAS = {"v": (6, 10), "n": (2, 4), "a": (1, 3)}
_CONTEXT_WORDS, _MAX_ROLE_DISTANCE = 7, 14


@dataclass(frozen=True)
class RoleSpan:
    """The half-open word range from `start` to `end` that fills the frame element `role`."""

    role: str
    start: int
    end: int


@dataclass(frozen=True)
class AnnotatedFrameTarget(FrameTarget):
    role_spans: tuple[RoleSpan, ...] = ()


@dataclass(frozen=True)
class FrameDefinition:
    definition: str
    core_roles: list[str]
    non_core_roles: list[str]


@dataclass(frozen=True)
class FrameRelation:
    type: str  # Inheritance, Using, Perspective_on, ...
    parent: str
    child: str
    parent_roles: dict[str, str]  # child frame element -> parent frame element


def get_role_spans(target: FrameTarget) -> tuple[RoleSpan, ...]:
    return target.role_spans if isinstance(target, AnnotatedFrameTarget) else ()


class FrameNet:
    def __init__(self, directory: Path, data_directory: Path) -> None:
        if not (directory / "luIndex.xml").is_file():
            raise ClaimgraphError(f"{directory} is not FrameNet 1.7: it has no luIndex.xml")
        self.directory, self._tokenizer = directory, WordTokenizer()
        self._lexical_units = [
            unit.attrib
            for unit in ElementTree.parse(directory / "luIndex.xml").iterfind("lu", _XML_NAMESPACES)
            if unit.attrib["status"] != "Problem"
        ]
        frames = defaultdict(set)
        for unit in self._lexical_units:
            frames[unit["name"].lower()].add(unit["frameName"])
        self.lexicon = {name: sorted(frames[name]) for name in sorted(frames)}
        splits_file = data_directory / "frames/fn17_splits.tsv"
        if not splits_file.is_file():
            raise ClaimgraphError(
                f"{splits_file} is missing; docs/training.md lists the data needed"
            )
        with splits_file.open(encoding="utf-8") as file:
            self._splits = list(csv.DictReader(file, delimiter="\t"))

    @cached_property
    def frames(self) -> dict[str, FrameDefinition]:
        definitions = {}
        for file in sorted((self.directory / "frame").glob("*.xml")):
            root = ElementTree.parse(file).getroot()
            is_core = {
                role.attrib["name"]: role.attrib["coreType"].startswith("Core")
                for role in root.iterfind("FE", _XML_NAMESPACES)
            }
            definitions[root.attrib["name"]] = FrameDefinition(
                root.findtext("definition", "", _XML_NAMESPACES),
                [role for role, core in is_core.items() if core],
                [role for role, core in is_core.items() if not core],
            )
        return definitions

    @cached_property
    def relations(self) -> list[FrameRelation]:
        relation_types = ElementTree.parse(self.directory / "frRelation.xml").getroot()
        return [
            FrameRelation(
                relation_type.attrib["name"],
                relation.attrib["superFrameName"],
                relation.attrib["subFrameName"],
                {pair.attrib["subFEName"]: pair.attrib["superFEName"] for pair in relation},
            )
            for relation_type in relation_types
            for relation in relation_type
        ]

    def count_valence_patterns(self, lexical_unit: str, frame: str) -> Counter[tuple[str, str]]:
        """Count the (grammatical function, frame element) pairs of `lexical_unit` in `frame`. "Ext"
        is the subject and "Obj" the object.
        """
        counts: Counter[tuple[str, str]] = Counter()
        for unit in self._lexical_units:
            if unit["frameName"] == frame and unit["name"].lower() == lexical_unit:
                root = ElementTree.parse(self.directory / "lu" / f"lu{unit['ID']}.xml")
                for pattern in root.iterfind("valences/FERealization/pattern", _XML_NAMESPACES):
                    for valence_unit in pattern.iterfind("valenceUnit", _XML_NAMESPACES):
                        counts[valence_unit.attrib["GF"], valence_unit.attrib["FE"]] += int(
                            pattern.attrib["total"]
                        )
        return counts

    def _read_sentences(self, split: str) -> Iterator[ElementTree.Element]:
        for row in self._splits:
            if row["split"] == split:
                document = ElementTree.parse(self.directory / "fulltext" / row["document"])
                yield from document.iterfind("sentence", _XML_NAMESPACES)

    def read_full_text(self, split: str) -> list[Example]:
        examples = (self._parse_example(sentence, {}) for sentence in self._read_sentences(split))
        return [example for example in examples if example.targets]

    @cached_property
    def _held_out_keys(self) -> set[str]:
        return {
            _get_deduplication_key(example)
            for split in ("dev", "test")
            for example in self.read_full_text(split)
        }

    def read_training_text(self) -> list[Example]:
        return [
            example
            for example in self.read_full_text("train")
            if _get_deduplication_key(example) not in self._held_out_keys
        ]

    def read_encoder_examples(self) -> list[Example]:
        """Return the encoder's training examples: the full text, plus exemplars of words with
        several frames.
        """
        exemplars = self._sample_exemplars(_ENCODER_EXEMPLAR_QUOTAS)
        return self.read_training_text() + [
            _crop_example(example, _CONTEXT_WORDS, 0) for example in exemplars
        ]

    def read_exemplars(self) -> list[Example]:
        """Return a few exemplar sentences per lexical unit, cropped to the target and its frame
        elements.
        """
        return [
            _crop_example(example, 4, _MAX_ROLE_DISTANCE)
            for example in self._sample_exemplars(_HEAD_EXEMPLAR_QUOTAS)
        ]

    def _sample_exemplars(self, quotas: Mapping[str, tuple[int, int]]) -> Iterator[Example]:
        for unit in self._lexical_units:
            name, file = unit["name"].lower(), self.directory / "lu" / f"lu{unit['ID']}.xml"
            quota = quotas.get(name.rpartition(".")[2], (0, 0))[len(self.lexicon[name]) > 1]
            if quota and file.is_file():
                sentences = ElementTree.parse(file).findall("subCorpus/sentence", _XML_NAMESPACES)
                for sentence in sentences[:: max(len(sentences) // quota, 1)][:quota]:
                    example = self._parse_example(sentence, {**unit, "luName": name})
                    if (
                        len(example.targets) == 1
                        and _get_deduplication_key(example) not in self._held_out_keys
                    ):
                        yield example

    def _parse_example(self, sentence: ElementTree.Element, unit: dict[str, str]) -> Example:
        tokens = TokenizedText(self._tokenizer(sentence.findtext("text", "", _XML_NAMESPACES)))
        targets: list[FrameTarget] = []
        for annotation in sentence.iterfind("annotationSet", _XML_NAMESPACES):
            attributes = unit or annotation.attrib
            name, frame = attributes.get("luName", "").lower(), attributes.get("frameName", "")
            starts = [
                int(label.attrib["start"])
                for label in annotation.iterfind(
                    "layer[@name='Target']/label[@start]", _XML_NAMESPACES
                )
            ]
            span = tokens.find_word_span(min(starts), min(starts) + 1) if starts else None
            if span and frame in self.lexicon.get(name, ()):
                targets.append(
                    AnnotatedFrameTarget(
                        span[0], name, frame, _parse_role_spans(annotation, tokens)
                    )
                )
        return Example(tokens.words, targets=targets)


def _parse_role_spans(
    annotation: ElementTree.Element, tokens: TokenizedText
) -> tuple[RoleSpan, ...]:
    return tuple(
        RoleSpan(label.attrib["name"], *span)
        for label in annotation.iterfind(
            "layer[@name='FE'][@rank='1']/label[@start]", _XML_NAMESPACES
        )
        if (span := tokens.find_word_span(int(label.attrib["start"]), int(label.attrib["end"]) + 1))
    )


def _get_deduplication_key(example: Example) -> str:
    return "".join(word.text for word in example.words)


def _crop_example(example: Example, context_size: int, max_distance: int) -> Example:
    """Crop `example` to `context_size` words on each side of its target, plus the role spans within
    `max_distance`.
    """
    (target,) = example.targets
    nearby_spans = [
        span
        for span in get_role_spans(target)
        if abs(span.start - target.word_index) < max_distance
    ]
    start = max(min([target.word_index - context_size, *(span.start for span in nearby_spans)]), 0)
    end = max(
        [
            target.word_index + context_size + 1,
            *(min(span.end, target.word_index + max_distance + 3) for span in nearby_spans),
        ]
    )
    shifted_spans = tuple(
        replace(role_span, start=role_span.start - start, end=min(role_span.end, end) - start)
        for role_span in nearby_spans
    )
    shifted_target = AnnotatedFrameTarget(
        target.word_index - start, target.lexical_unit, target.frame, shifted_spans
    )
    return Example(example.words[start:end], targets=[shifted_target])
