"""Hyperparameters of a relation extractor, which are stored in its model file."""

from msgspec import Struct

ENCODERS = ("cnn", "pcnn", "rnn")
BAG_LAYERS = ("attention", "mean", "max")
WINDOW_SIZES = range(6, 129)


class ExtractorSettings(Struct, frozen=True, kw_only=True):
    encoder: str = "pcnn"
    bag_layer: str = "attention"
    window: int = 16  # number of words per entity pair
    epochs: int = 10
    dropout: float = 0.25
    seed: int = 0
