"""Counts of the locations and uses of objects that the stored posts assert."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from pipeline.inference.commonsense.taxonomy import LOCATION_ROLES, LOCATIONS_BY_ALIAS, USE_ROLES
from pipeline.inference.prototypes.instances import iter_asserted_instances, list_head_nouns

LabelCountsByNoun = dict[str, Counter[str]]


@dataclass(frozen=True)
class CorpusCounts:
    """For each noun, the number of distinct texts that assert each location and each use."""

    locations: LabelCountsByNoun = field(default_factory=lambda: defaultdict(Counter))
    uses: LabelCountsByNoun = field(default_factory=lambda: defaultdict(Counter))


def load_corpus_counts() -> CorpusCounts:
    corpus_counts = CorpusCounts()
    for _, text, _, instances in iter_asserted_instances():
        location_pairs, use_pairs = set(), set()
        for instance in instances:
            role_nouns = [
                (element.role, noun)
                for element in instance.elements
                for noun in list_head_nouns(element, text)
            ]
            locations = {
                LOCATIONS_BY_ALIAS.get(noun) for role, noun in role_nouns if role in LOCATION_ROLES
            }
            object_nouns = [noun for role, noun in role_nouns if role not in LOCATION_ROLES]
            location_pairs |= {
                (noun, location) for noun in object_nouns for location in locations if location
            }
            use_pairs |= {(noun, instance.frame) for role, noun in role_nouns if role in USE_ROLES}
        for counts, pairs in (
            (corpus_counts.locations, location_pairs),
            (corpus_counts.uses, use_pairs),
        ):
            for noun, label in pairs:
                counts[noun][label] += 1
    return corpus_counts
