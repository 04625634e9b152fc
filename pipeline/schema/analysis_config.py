"""The analysis configuration. It is sent to every worker, so this module has no slow imports."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class AnalysisConfig:
    """The parser, relation extractor and name index that analyse a text."""

    parser: str = "default"
    # cnn, rnn, off, or the absolute path of a trained relation extractor.
    nre: str = "cnn"
    # The directory of a custom name index, used instead of the bundled one.
    index_directory: Path | None = None
