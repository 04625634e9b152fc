"""Fine-tuning of the frame classifier on the bundled encoder's word vectors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from nre.onnx_export import export_onnx
from pipeline.pretrained.wordnet import WordNet
from pipeline.text.model import TextModel
from pipeline.training.frames.examples import EncodedFrameExample, encode_frame_examples
from pipeline.training.frames.frame_table import compile_frame_table
from pipeline.training.frames.framenet import FrameNet, FrameRelation
from pipeline.training.frames.paraphrase_table import compile_paraphrases
from pipeline.training.frames.train_roles import train_role_model
from pipeline.training.text.checkpoints import get_student_directory, load_checkpoint
from pipeline.training.text.network import HIDDEN_SIZE, compute_frame_loss
from pipeline.utils import model_files

_VECTORS_SPEC = tf.TensorSpec((None, HIDDEN_SIZE), tf.float32, "vectors")
_EPOCHS, _BATCH_SIZE = 6, 512
# Oversample the full text: it has the true frame distribution, whereas each frame has a few
# exemplars.
_FULL_TEXT_REPEATS = 2
_EVENT_CATEGORIES = ("noun.act", "noun.event", "noun.phenomenon", "noun.process")


def _compute_sense_probabilities(lexical_unit: str, wordnet: WordNet) -> dict[str, float]:
    """Return the smoothed relative frequency of each WordNet sense of `lexical_unit`."""
    senses = wordnet.get_senses(*lexical_unit.rsplit(".", 1))
    total = sum(sense.count + 0.5 for sense in senses)
    return {sense.synset: (sense.count + 0.5) / total for sense in senses}


def _compute_sense_entropies(lexical_units: Iterable[str], wordnet: WordNet) -> dict[str, float]:
    """Return the WordNet sense entropy of each of `lexical_units`.

    Higher entropy implies more senses missing from FrameNet.
    """
    entropies = {
        unit: -sum(
            probability * math.log(probability)
            for probability in _compute_sense_probabilities(unit, wordnet).values()
        )
        for unit in lexical_units
    }
    return {unit: round(entropy, 2) for unit, entropy in entropies.items() if entropy > 0}


def _find_event_nouns(
    lexicon: Mapping[str, list[str]], relations: Iterable[FrameRelation], wordnet: WordNet
) -> dict[str, list[str]]:
    """Return the nouns in `lexicon` that often denote an event, each with its event frames."""
    event_frames = {
        frame for unit, frames in lexicon.items() if unit[-2:] == ".v" for frame in frames
    }
    event_frames |= {
        relation.child
        for relation in relations
        if (relation.type, relation.parent) == ("Inheritance", "Event")
    }

    def is_event_noun(unit: str) -> bool:
        probabilities = _compute_sense_probabilities(unit, wordnet)
        return (
            sum(
                probabilities[synset]
                for synset in probabilities
                if wordnet.get_synset(synset).category in _EVENT_CATEGORIES
            )
            >= 0.35
        )

    nouns = (unit for unit in lexicon if unit.endswith(".n") and is_event_noun(unit))
    frames_by_noun = {unit: sorted(event_frames.intersection(lexicon[unit])) for unit in nouns}
    return {unit: frames for unit, frames in frames_by_noun.items() if frames}


def _fit_frame_head(
    head: keras.layers.Dense,
    sentences: Sequence[EncodedFrameExample],
    frame_ids_by_unit: Mapping[str, list[int]],
    frame_ids: Mapping[str, int],
) -> None:
    targets = [
        (sentence.vectors[t.word_index], t) for sentence in sentences for t in sentence.targets
    ]
    vectors = np.stack([vector for vector, _ in targets])
    labels = np.array([frame_ids[target.frame] for _, target in targets])
    candidate_masks = np.zeros((len(targets), len(frame_ids)), bool)
    for row, (_, target) in enumerate(targets):
        candidate_masks[row, frame_ids_by_unit[target.lexical_unit]] = True
    step_count = _EPOCHS * -(-len(targets) // _BATCH_SIZE)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(2e-3, step_count))

    def run_train_step(
        inputs: tf.Tensor, gold_labels: tf.Tensor, candidate_mask: tf.Tensor
    ) -> None:
        with tf.GradientTape() as tape:
            logits = head(tf.nn.dropout(inputs, 0.25))
            loss = tf.reduce_mean(
                compute_frame_loss(logits, gold_labels, tf.cast(candidate_mask, tf.float32))
            )
        optimizer.apply(tape.gradient(loss, head.trainable_variables), head.trainable_variables)

    compiled_step = tf.function(run_train_step)
    dataset = tf.data.Dataset.from_tensor_slices((vectors, labels, candidate_masks))
    for batch in dataset.shuffle(len(targets)).batch(_BATCH_SIZE).repeat(_EPOCHS):
        compiled_step(*batch)


def train_frame_classifier(
    sentences: Sequence[EncodedFrameExample],
    framenet: FrameNet,
    wordnet: WordNet,
    checkpoint_directory: Path,
) -> None:
    """Fine-tune and export the frame head that was trained jointly with the encoder."""
    (network, label_sets), lexicon = (
        load_checkpoint(get_student_directory(checkpoint_directory)),
        framenet.lexicon,
    )
    frame_ids = {frame: index for index, frame in enumerate(label_sets.frames)}
    frame_ids_by_unit = {
        unit: [frame_ids[frame] for frame in frames] for unit, frames in lexicon.items()
    }
    _fit_frame_head(network.frames, sentences, frame_ids_by_unit, frame_ids)
    metadata = {
        "encoder": model_files.read_encoder_fingerprint(),
        "frames": label_sets.frames,
        "units": frame_ids_by_unit,
        "ambiguity": _compute_sense_entropies(lexicon, wordnet),
        "events": _find_event_nouns(lexicon, framenet.relations, wordnet),
    }
    calibration_batch = [np.concatenate([sentence.vectors for sentence in sentences[:50]])]
    export_onnx(
        lambda vectors: network.frames(vectors),
        [_VECTORS_SPEC],
        model_files.FRAMES_PATH,
        metadata,
        [calibration_batch],
    )


def train_frame_model(framenet: FrameNet, checkpoint_directory: Path, *, seed: int) -> None:
    """Build all tables and models derived from FrameNet.

    WordNet 3.1 and VerbNet must be in sibling directories.
    """
    keras.utils.set_random_seed(seed)
    wordnet, encoder = WordNet(framenet.directory.with_name("wordnet31")), TextModel()
    compile_paraphrases(framenet, wordnet, framenet.directory.with_name("verbnet3"))
    compile_frame_table(framenet, wordnet)
    full_text = encode_frame_examples(framenet.read_training_text(), encoder)
    exemplars = encode_frame_examples(framenet.read_exemplars(), encoder)
    train_frame_classifier(
        full_text * _FULL_TEXT_REPEATS + exemplars, framenet, wordnet, checkpoint_directory
    )
    train_role_model(
        full_text + exemplars, framenet.frames, framenet.relations, encoder.fingerprint
    )
