"""Knowledge distillation: prunes the teacher's encoder, and trains the result on the teacher's word
vectors and on the labels.
"""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from random import Random

import tensorflow as tf

from nre.onnx_export import export_onnx
from nre.onnx_model import OnnxModel
from pipeline.text.language_detection import is_english
from pipeline.text.tokenizer import WordTokenizer
from pipeline.text.wordpiece import WordpieceEncoder
from pipeline.training.corpora import read_json_lines
from pipeline.training.examples import Example, TokenizedText
from pipeline.training.text import checkpoints, train
from pipeline.training.text.batching import Batch, Batcher
from pipeline.training.text.losses import compute_student_loss
from pipeline.training.text.network import LabelSets, LayerSize, TextNetwork
from pipeline.training.text.pruning import prune_encoder
from pipeline.training.text.training_data import TrainingData, get_cyclic_slice
from pipeline.training.train_step import VariableGroup, build_train_step

# Pruning takes two steps, to 38% and then 19% of the teacher's multiplications. The intermediate
# sizes are those at which further pruning would add equal error in each layer.
INTERMEDIATE_LAYER_SIZES = [
    LayerSize(*size) for size in ((3, 320), (6, 576), (7, 512), (5, 512), (5, 768), (3, 640))
]
STUDENT_LAYER_SIZES = [
    LayerSize(*size) for size in ((2, 128), (3, 256), (4, 256), (3, 256), (3, 320), (2, 256))
]
_CALIBRATION_BATCHES = 70
_MAX_POSTS_PER_FILE, _POSTS_PER_EPOCH = 20_000, 36_000
_LEARNING_RATE = 5e-4

log = logging.getLogger(__name__)


def _sample_posts(data_directory: Path, rng: Random) -> list[str]:
    posts = []
    for path in sorted(data_directory.glob("posts/*.jsonl.gz")):
        texts = sorted({post["text"] for post in read_json_lines(path)})
        posts += rng.sample(texts, min(_MAX_POSTS_PER_FILE, len(texts)))
    return rng.sample(posts, len(posts))


def _tokenize_english_posts(texts: Sequence[str], tokenizer: WordTokenizer) -> list[Example]:
    posts = (TokenizedText.from_post(text, tokenizer).words for text in texts)
    return [
        Example(words) for words in posts if words and is_english(" ".join(w.text for w in words))
    ]


def _create_pruned_student(
    teacher: TextNetwork, label_sets: LabelSets, sizes: list[LayerSize], batches: list[Batch]
) -> TextNetwork:
    student = checkpoints.load_pretrained_network(label_sets, sizes)
    for head_name in ("tags", "entities", "parser", "frames", "relations", "stances"):
        getattr(student, head_name).set_weights(getattr(teacher, head_name).get_weights())
    prune_encoder(teacher.encoder, student.encoder, batches)
    return student


def _quantize_teacher(
    teacher: TextNetwork, path: Path, batches: list[Batch]
) -> Callable[[Batch], Batch]:
    """Return a function that adds the teacher's `vectors` to a batch.

    In int8, the teacher takes a third of the time.
    """
    inputs = [
        tf.TensorSpec((None, None, 3), tf.int32, "pieces"),
        tf.TensorSpec((None, None), tf.int32, "firsts"),
    ]
    samples = [(batch["pieces"], batch["firsts"]) for batch in batches]
    export_onnx(lambda pieces, firsts: teacher.encoder(pieces, firsts), inputs, path, {}, samples)
    encode = OnnxModel(path)
    return lambda batch: batch | {"vectors": encode(batch["pieces"], batch["firsts"])[0]}


def distill_network(
    training_data: TrainingData,
    posts: list[str],
    teacher_directory: Path,
    student_directory: Path,
    sizes: list[LayerSize],
    *,
    epochs: int,
    seed: int,
) -> None:
    """Train a student of `sizes`. Save a checkpoint after each epoch, and resume from it."""
    completed_epochs = checkpoints.read_completed_epochs(student_directory)
    if completed_epochs >= epochs:
        return
    teacher, label_sets = checkpoints.load_checkpoint(teacher_directory)
    encoder = WordpieceEncoder(checkpoints.download_tokenizer())
    batcher, tokenizer = Batcher(encoder, label_sets, training_data.lexicon), WordTokenizer()
    rng = Random(seed)
    dev_batches = batcher.build_batches(training_data.dev_treebank, rng)
    samples = training_data.treebank[::10] + _tokenize_english_posts(posts[:2000], tokenizer)
    calibration_batches = batcher.build_batches(samples, rng)[:_CALIBRATION_BATCHES]
    student = (
        checkpoints.load_checkpoint(student_directory)[0]
        if completed_epochs
        else _create_pruned_student(teacher, label_sets, sizes, calibration_batches)
    )
    add_targets = _quantize_teacher(
        teacher, student_directory / "teacher.onnx", calibration_batches
    )
    layers = (student.encoder, student.frames, student.relations, student.stances)
    variables = [variable for layer in layers for variable in layer.trainable_variables]
    train_step = build_train_step(
        partial(compute_student_loss, student),
        [VariableGroup(variables, _LEARNING_RATE)],
        add_targets(dev_batches[0]),
    )
    for epoch in range(completed_epochs, epochs):
        rng = Random(f"student {seed} {epoch}")
        texts = get_cyclic_slice(posts, epoch, min(_POSTS_PER_EPOCH, len(posts)))
        loss = train.run_epoch(
            lambda batch, progress: train_step(add_targets(batch), progress),
            batcher,
            _tokenize_english_posts(texts, tokenizer)
            + training_data.build_epoch_examples(epoch, [], rng),
            rng,
            epoch=epoch,
            epochs=epochs,
        )
        checkpoints.save_checkpoint(student_directory, student, label_sets, epoch + 1)
        score = train.compute_attachment_score(student, dev_batches)
        log.info("loss %.3f, dev LAS %.1f", loss, score)


def train_student(
    training_data: TrainingData,
    data_directory: Path,
    checkpoint_directory: Path,
    *,
    epochs: int,
    seed: int,
) -> None:
    """Distil the teacher into an intermediate network, and that into the student."""
    posts = _sample_posts(data_directory, Random(seed))
    student_directory = checkpoints.get_student_directory(checkpoint_directory)
    intermediate_directory = student_directory / "intermediate"
    for source, target, sizes in (
        (checkpoint_directory, intermediate_directory, INTERMEDIATE_LAYER_SIZES),
        (intermediate_directory, student_directory, STUDENT_LAYER_SIZES),
    ):
        distill_network(training_data, posts, source, target, sizes, epochs=epochs, seed=seed)
