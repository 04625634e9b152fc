"""The output type of every parser."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from openie.tree import Token


class ParsedDocument(Struct, frozen=True):
    text: str
    tokens: list[Token]
    vectors: NDArray[np.float32]  # one row per token
