"""The labelled corpora of the text network, and the examples that each epoch draws from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random

from pipeline.text.tokenizer import WordTokenizer
from pipeline.training import corpora
from pipeline.training.examples import Example
from pipeline.training.frames.framenet import FrameNet
from pipeline.training.text import post_labels
from pipeline.training.text.augmentation import (
    Augmenter,
    NameSubstitutor,
    is_headline_candidate,
    randomize_case,
)
from pipeline.training.text.network import LabelSets

# Examples sampled per epoch, in addition to the whole treebank and all the parsed posts.
_NER_POSTS_PER_EPOCH, _STANCE_POSTS_PER_EPOCH = 9000, 2000
_RELATION_SENTENCES_PER_EPOCH, _FRAME_SENTENCES_PER_EPOCH = 3000, 3200


@dataclass(frozen=True)
class TrainingData:
    treebank: list[Example]
    parsed_posts: list[Example]
    ner_examples: list[Example]
    stance_examples: list[Example]
    relation_examples: list[Example]
    frame_examples: list[Example]
    lexicon: dict[str, list[str]]
    dev_treebank: list[Example]

    @classmethod
    def from_directory(cls, data_directory: Path, framenet: FrameNet) -> TrainingData:
        tokenizer = WordTokenizer()
        return cls(
            corpora.read_treebank(data_directory / "syntax/ewt/train.conllu.gz"),
            post_labels.read_parsed_posts(data_directory, tokenizer, "train"),
            corpora.read_ner_examples(
                data_directory / "ner/btc/train.conll.gz", tokenizer, annotates_other=False
            )
            + corpora.read_ner_examples(
                data_directory / "ner/wnut17/train.conll.gz", tokenizer, annotates_other=True
            )
            + post_labels.read_entity_posts(data_directory, tokenizer),
            post_labels.read_stance_posts(data_directory, tokenizer),
            corpora.read_relation_examples(data_directory, tokenizer),
            framenet.read_encoder_examples(),
            framenet.lexicon,
            corpora.read_treebank(data_directory / "syntax/ewt/dev.conllu.gz")[::4],
        )

    def collect_label_sets(self) -> LabelSets:
        words = [word for example in self.treebank for word in example.words]
        return LabelSets(
            sorted({word.tag for word in words}),
            sorted({word.dep for word in words}),
            sorted({frame for frames in self.lexicon.values() for frame in frames}),
        )

    def build_epoch_examples(
        self, epoch: int, posts: Iterable[Example], rng: Random
    ) -> list[Example]:
        """Return the augmented treebank, parsed posts and pseudo-labelled `posts`, plus the slice
        of each other corpus for `epoch`.
        """
        augmenter, examples, pending_sentences = Augmenter(self.treebank, rng), [], []
        for sentence in rng.sample(self.treebank, len(self.treebank)):
            if is_headline_candidate(sentence) and rng.random() < 0.75:
                examples.append(augmenter.generate_headline(sentence, title_probability=0.35))
                if rng.random() < 0.6:
                    continue
            pending_sentences.append(sentence)
            if (
                sum(len(pending_sentence.words) for pending_sentence in pending_sentences) > 24
                or rng.random() < 0.55
            ):
                examples.append(augmenter.generate_post(pending_sentences))
                pending_sentences = []
        for post in posts:
            if is_headline_candidate(post):
                examples.append(augmenter.generate_headline(post, title_probability=0.6))
            elif rng.random() < 0.5:
                examples.append(randomize_case(post, rng, title_probability=0.6))
        for post in self.parsed_posts:
            variant = randomize_case(post, rng, title_probability=0.1)
            examples.append(
                augmenter.add_repost_prefix(variant) if rng.random() < 0.08 else variant
            )
        substitutor = NameSubstitutor([*self.ner_examples, *self.relation_examples])
        for corpus, count in (
            (
                [substitutor.substitute_names(e, rng) for e in self.ner_examples],
                _NER_POSTS_PER_EPOCH,
            ),
            (self.stance_examples, _STANCE_POSTS_PER_EPOCH),
            (self.relation_examples, _RELATION_SENTENCES_PER_EPOCH),
            (self.frame_examples, _FRAME_SENTENCES_PER_EPOCH),
        ):
            sampled_examples = get_cyclic_slice(Random(0).sample(corpus, len(corpus)), epoch, count)
            examples += [
                randomize_case(example, rng, title_probability=0.12) for example in sampled_examples
            ]
        return examples


def get_cyclic_slice[Item](items: list[Item], slice_index: int, slice_size: int) -> list[Item]:
    indices = range(slice_index * slice_size, (slice_index + 1) * slice_size) if items else ()
    return [items[index % len(items)] for index in indices]
