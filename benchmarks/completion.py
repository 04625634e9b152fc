"""Ablation of numeric, text and image features in link prediction on LitWD1K.

python benchmarks/completion.py DATA [--split dev]
"""

import json
from argparse import ArgumentParser
from pathlib import Path

from pipeline.evaluation.completion import run_literal_ablation

if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    options = parser.parse_args()
    print(json.dumps(run_literal_ablation(options.data, options.split), indent=2))
