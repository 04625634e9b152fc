"""Multi-task training of the teacher on syntax, named entities, frames, relations and stance."""

import logging
import shutil
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from random import Random

import keras
import numpy as np
from tqdm import tqdm

from pipeline.text.tokenizer import WordTokenizer
from pipeline.text.wordpiece import WordpieceEncoder
from pipeline.training.examples import Example
from pipeline.training.text import checkpoints
from pipeline.training.text.batching import Batch, Batcher
from pipeline.training.text.losses import compute_teacher_loss
from pipeline.training.text.network import MASKED_LOGIT, PRETRAINED_LAYER_SIZES, TextNetwork
from pipeline.training.text.pseudo_labels import generate_pseudo_labels
from pipeline.training.text.training_data import TrainingData, get_cyclic_slice
from pipeline.training.train_step import VariableGroup, build_train_step

_ENCODER_LEARNING_RATE, _HEAD_LEARNING_RATE = 3e-4, 2e-3
_UNLABELED_POSTS_PER_EPOCH = 9000
# The fraction of epochs after which the network is accurate enough for pseudo-labelling.
_SELF_TRAINING_START_FRACTION = 0.4

log = logging.getLogger(__name__)


def compute_attachment_score(network: TextNetwork, batches: list[Batch]) -> float:
    correct_count = word_count = 0.0
    for batch in batches:
        vectors = network.encoder(batch["pieces"], batch["firsts"])
        arcs = network.parser.score_arcs(vectors) + (1 - batch["present"][:, None]) * MASKED_LOGIT
        deps = np.argmax(network.parser.score_labels(vectors, batch["heads"]), -1)
        is_correct = (np.argmax(arcs, -1) == batch["heads"]) & (deps == batch["deps"])
        correct_count += float((is_correct * batch["parsed"]).sum())
        word_count += float(batch["parsed"].sum())
    return 100 * correct_count / word_count


def run_epoch(
    train_step: Callable[[Batch, float], float],
    batcher: Batcher,
    examples: Iterable[Example],
    rng: Random,
    *,
    epoch: int,
    epochs: int,
) -> float:
    """Train on `examples` as epoch number `epoch` of `epochs`, and return the mean loss."""
    groups = batcher.group_by_length(list(examples), rng)
    losses = [
        train_step(batcher.build_batch(group, rng), (epoch + (index + 1) / len(groups)) / epochs)
        for index, group in enumerate(tqdm(groups, f"epoch {epoch + 1}/{epochs}", mininterval=5))
    ]
    return float(np.mean(losses))


def train_text_model(
    training_data: TrainingData,
    unlabeled_texts: list[str],
    checkpoint_directory: Path,
    *,
    epochs: int,
    seed: int,
) -> None:
    """Train the text network. Save a checkpoint after each epoch, and resume from it."""
    keras.utils.set_random_seed(seed)
    if completed_epochs := checkpoints.read_completed_epochs(checkpoint_directory):
        network, label_sets = checkpoints.load_checkpoint(checkpoint_directory)
    else:
        label_sets = training_data.collect_label_sets()
        network = checkpoints.load_pretrained_network(label_sets, PRETRAINED_LAYER_SIZES)
    encoder = WordpieceEncoder(checkpoints.download_tokenizer())
    batcher, tokenizer = Batcher(encoder, label_sets, training_data.lexicon), WordTokenizer()
    dev_batches = batcher.build_batches(training_data.dev_treebank, Random(seed))
    encoder_variables = network.encoder.trainable_variables
    head_variables = [
        v for v in network.trainable_variables if id(v) not in map(id, encoder_variables)
    ]
    variable_groups = [
        VariableGroup(encoder_variables, _ENCODER_LEARNING_RATE),
        VariableGroup(head_variables, _HEAD_LEARNING_RATE),
    ]
    train_step = build_train_step(
        partial(compute_teacher_loss, network), variable_groups, dev_batches[0]
    )
    for epoch in range(completed_epochs, epochs):
        rng = Random(f"{seed} {epoch}")
        is_self_training = epoch >= _SELF_TRAINING_START_FRACTION * epochs
        texts = get_cyclic_slice(
            unlabeled_texts, epoch, _UNLABELED_POSTS_PER_EPOCH if is_self_training else 0
        )
        posts = generate_pseudo_labels(texts, tokenizer, network, label_sets, batcher)
        examples = training_data.build_epoch_examples(epoch, posts, rng)
        loss = run_epoch(train_step, batcher, examples, rng, epoch=epoch, epochs=epochs)
        # The student was distilled from an outdated teacher.
        shutil.rmtree(checkpoints.get_student_directory(checkpoint_directory), ignore_errors=True)
        checkpoints.save_checkpoint(checkpoint_directory, network, label_sets, epoch + 1)
        log.info("loss %.3f, dev LAS %.1f", loss, compute_attachment_score(network, dev_batches))
