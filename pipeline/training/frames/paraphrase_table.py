"""Compilation of the verb paraphrase table from FrameNet, WordNet and VerbNet.

A false paraphrase merges distinct claims, so all three resources must agree, and the review file
overrides them.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import permutations
from pathlib import Path
from xml.etree import ElementTree

from lemminflect import getInflection

from pipeline.analysis.paraphrases import (
    ANY_FRAME,
    PARAPHRASE_TABLE_PATH,
    Paraphrase,
    read_paraphrase_table,
)
from pipeline.pretrained.wordnet import WordNet
from pipeline.training.frames.framenet import FrameNet
from pipeline.utils.errors import ClaimgraphError

REVIEW_PATH = Path(__file__).with_name("paraphrase_review.tsv")
_NO_PARAPHRASE = "-"
# The minimum probability of the shared sense, for the replaced verb and for its replacement.
_MIN_SOURCE_SENSE_PROBABILITY, _MIN_TARGET_SENSE_PROBABILITY = 0.4, 0.1


def _read_verb_classes(verbnet_directory: Path) -> dict[str, set[str]]:
    classes = defaultdict(set)
    for file in verbnet_directory.glob("*.xml"):
        for member in ElementTree.parse(file).iter("MEMBER"):
            classes[member.attrib["name"].replace("_", " ")].add(file.stem)
    if not classes:
        raise ClaimgraphError(f"{verbnet_directory} is not VerbNet: it has no class files")
    return classes


def _find_core_roles(valence: Counter[tuple[str, str]]) -> tuple[str | None, str | None] | None:
    """Return the most common subject and object roles in `valence`, which distinguish `buy` from
    `sell` and `like` from `please`.
    """
    subjects = Counter(
        {
            role: count
            for (grammatical_function, role), count in valence.items()
            if grammatical_function == "Ext"
        }
    )
    objects = Counter(
        {
            role: count
            for (grammatical_function, role), count in valence.items()
            if grammatical_function == "Obj"
        }
    )
    if subjects.total() < 5:
        return None
    is_transitive = objects.total() > 0.2 * subjects.total()
    object_role = objects.most_common(1)[0][0] if is_transitive else None
    return next(
        (role for role, _ in subjects.most_common() if role != object_role), None
    ), object_role


def find_synonym_paraphrases(
    framenet: FrameNet, wordnet: WordNet, verbnet_directory: Path
) -> Iterator[Paraphrase]:
    """Map each verb to the most frequent verb of the same frame that shares its dominant sense."""
    classes, verbs_by_frame = _read_verb_classes(verbnet_directory), defaultdict(list)
    for unit, frames in framenet.lexicon.items():
        for frame in frames if unit.endswith(".v") else ():
            verbs_by_frame[frame].append(unit[:-2])

    @cache
    def compute_sense_probabilities(verb: str) -> dict[str, float]:
        senses = wordnet.get_senses(verb, "v")
        weights = [sense.count + 1 / rank**2 for rank, sense in enumerate(senses, 1)]
        return {s.synset: weight / sum(weights) for s, weight in zip(senses, weights, strict=True)}

    def get_frequency_key(verb: str) -> tuple[int, int, str]:
        return sum(sense.count for sense in wordnet.get_senses(verb, "v")), -len(verb), verb

    @cache
    def get_core_roles(verb: str, frame: str) -> tuple[str | None, str | None] | None:
        return _find_core_roles(framenet.count_valence_patterns(f"{verb}.v", frame))

    def is_paraphrase(verb: str, replacement: str, frame: str) -> bool:
        is_synonym = any(
            probability >= _MIN_SOURCE_SENSE_PROBABILITY
            and compute_sense_probabilities(replacement).get(synset, 0)
            >= _MIN_TARGET_SENSE_PROBABILITY
            for synset, probability in compute_sense_probabilities(verb).items()
        )
        if not is_synonym or (classes[verb] and not classes[verb] & classes[replacement]):
            return False
        return get_core_roles(verb, frame) is not None and get_core_roles(
            verb, frame
        ) == get_core_roles(replacement, frame)

    for frame, members in verbs_by_frame.items():
        replacements: dict[str, str] = {}
        for verb, replacement in permutations(members, 2):
            if get_frequency_key(replacement) > get_frequency_key(
                replacements.get(verb, verb)
            ) and is_paraphrase(verb, replacement, frame):
                replacements[verb] = replacement
        yield from (
            Paraphrase(verb, frame, replacement) for verb, replacement in replacements.items()
        )


def find_spelling_variants(wordnet: WordNet) -> Iterator[Paraphrase]:
    """Yield -ise to -ize variants that share their senses: `hospitalise` is `hospitalize`, but
    `prise` is not `prize`.
    """
    for verb in wordnet.list_lemmas("v"):
        variant = re.sub(r"(?<=\w{3}[iy])se$", "ze", verb)
        senses = [
            {sense.synset for sense in wordnet.get_senses(word, "v")} for word in (verb, variant)
        ]
        if variant != verb and senses[0] <= senses[1]:
            yield Paraphrase(verb, ANY_FRAME, variant)


def compile_paraphrases(framenet: FrameNet, wordnet: WordNet, verbnet_directory: Path) -> None:
    review_rows = read_paraphrase_table(REVIEW_PATH)
    reviewed_verbs = {row.verb for row in review_rows}
    proposed_rows = [
        *find_synonym_paraphrases(framenet, wordnet, verbnet_directory),
        *find_spelling_variants(wordnet),
    ]
    rows = [row for row in proposed_rows if row.verb not in reviewed_verbs]
    rows += [row for row in review_rows if row.same_as != _NO_PARAPHRASE]
    # Each verb is looked up only once, so resolve chains: `utilise` must map directly to `use`.
    replacements = {(row.verb, row.frame): row.same_as for row in rows if not row.condition}
    for index, row in enumerate(rows):
        transitive_target = replacements.get((row.same_as, row.frame)) or replacements.get(
            (row.same_as, ANY_FRAME)
        )
        same_as = transitive_target or row.same_as
        main_verb, *particles = same_as.split()
        participle = " ".join([getInflection(main_verb, "VBN")[0], *particles])
        rows[index] = row._replace(same_as=same_as, participle=participle)
    with PARAPHRASE_TABLE_PATH.open("w", encoding="utf-8", newline="") as file:
        file.writelines("\t".join(row) + "\n" for row in [Paraphrase._fields, *sorted(rows)])
