"""Runs each argument as a `claimgraph` command, with small networks and few training steps."""

import sys

import tensorflow as tf
from msgspec.structs import replace

from pipeline.cli import main
from pipeline.training.frames import train_roles
from pipeline.training.relations import train as relation_training
from pipeline.training.text import distillation, train, training_data
from pipeline.training.text.network import LayerSize

# For so few steps, tracing and compilation would take longer than the steps.
tf.config.run_functions_eagerly(True)
# Idle threads spin between such small operations.
tf.config.threading.set_intra_op_parallelism_threads(1)
train.PRETRAINED_LAYER_SIZES = [LayerSize(12, 256)]
training_data._NER_POSTS_PER_EPOCH, training_data._STANCE_POSTS_PER_EPOCH = 200, 4
training_data._RELATION_SENTENCES_PER_EPOCH = training_data._FRAME_SENTENCES_PER_EPOCH = 32
train._UNLABELED_POSTS_PER_EPOCH = 4
distillation.STUDENT_LAYER_SIZES = [LayerSize(6, 64)]
distillation.INTERMEDIATE_LAYER_SIZES = [LayerSize(9, 128)]
train_roles._EPOCHS = 20
# The GRU is unrolled over the window, so the window size sets the cost of its export.
relation_training._WINDOW_SIZE = 3
for name, settings in relation_training.SETTINGS_BY_MODEL.items():
    relation_training.SETTINGS_BY_MODEL[name] = replace(settings, epochs=1, window=3)

for command in sys.argv[1:]:
    sys.argv = f"claimgraph {command} --data data --framenet nltk/framenet".split()
    main()
