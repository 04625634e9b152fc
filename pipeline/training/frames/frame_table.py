"""Compilation of the FrameNet table used for frame similarity: each frame's parents and most common
words.
"""

from collections import defaultdict

from pipeline.inference.prototypes.similarity import FRAME_TABLE_PATH
from pipeline.pretrained.wordnet import WordNet
from pipeline.training.frames.framenet import FrameNet

_MAX_WORDS_PER_FRAME = 12
# Editorial and temporal relations do not imply similarity: a frame can precede its opposite.
_EXCLUDED_RELATION_TYPES = ("ReFraming_Mapping", "See_also", "Metaphor", "Precedes")


def compile_frame_table(framenet: FrameNet, wordnet: WordNet) -> None:
    parents, words = defaultdict(set), defaultdict(list)
    for relation in framenet.relations:
        if relation.type not in _EXCLUDED_RELATION_TYPES:
            parents[relation.child].add(relation.parent)
    for unit, frames in framenet.lexicon.items():
        word, _, pos = unit.rpartition(".")
        # Down-weight a word with many frames, since it is weak evidence for each.
        weight = sum(sense.count for sense in wordnet.get_senses(word, pos)) / len(frames) ** 2
        for frame in frames:
            words[frame].append((-weight, word.partition(" [")[0].partition(" (")[0]))
    with FRAME_TABLE_PATH.open("w", encoding="utf-8", newline="") as file:
        file.write("frame\tparents\twords\n")
        for frame in framenet.frames:
            most_common_words = [*dict.fromkeys(word for _, word in sorted(words[frame]))][
                :_MAX_WORDS_PER_FRAME
            ]
            file.write(
                f"{frame}\t{' '.join(sorted(parents[frame]))}\t{', '.join(most_common_words)}\n"
            )
