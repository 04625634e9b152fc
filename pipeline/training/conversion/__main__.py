"""Convert one downloaded data set into the layout that `claimgraph train` reads."""

import gzip
import sys
from argparse import ArgumentParser
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from pipeline.training.conversion import annotations, knowledge, relations
from pipeline.training.conversion.files import OutputFiles
from pipeline.utils import decompression
from pipeline.utils.atomic_write import open_atomic_writer
from pipeline.utils.errors import ClaimgraphError

CONVERTERS: dict[str, Callable[[Path], OutputFiles]] = {
    "ewt": partial(annotations.convert_treebank, name="ewt"),
    "pud": partial(annotations.convert_treebank, name="pud", splits=("test",)),
    "tweebank": partial(annotations.convert_treebank, name="tweebank"),
    "btc": annotations.convert_btc,
    "wnut17": annotations.convert_wnut17,
    "framenet-splits": annotations.convert_framenet_splits,
    "rumoureval": annotations.convert_rumoureval,
    "covid-rumor": annotations.convert_covid_rumor,
    "neel": annotations.convert_neel,
    "docred": partial(
        relations.convert_docred, file_pattern="train_annotated.json*", corpus="docred/train"
    ),
    "redocred": partial(
        relations.convert_docred, file_pattern="dev_revised.json*", corpus="redocred/dev"
    ),
    "wiki80": relations.convert_wiki80,
    "knowledgenet": relations.convert_knowledgenet,
    "tekgen": relations.convert_tekgen,
    "carb": knowledge.convert_carb,
    "benchie": knowledge.convert_benchie,
    "conceptnet": knowledge.convert_conceptnet,
    "artifact-functions": knowledge.convert_artifact_functions,
}


def convert_dataset(name: str, source: Path, data_directory: Path) -> list[Path]:
    """Return the paths written. Nothing is written unless all of `source` can be converted."""
    try:
        contents = {
            data_directory / relative_path: "".join(f"{line}\n" for line in lines).encode()
            for relative_path, lines in CONVERTERS[name](source).items()
        }
    except (LookupError, TypeError, ValueError, *decompression.ERRORS) as error:
        raise ClaimgraphError(f"{source} is not in the format of {name}: {error!r}") from error
    if empty_paths := [path for path, content in contents.items() if not content]:
        raise ClaimgraphError(f"{source} has no rows for {empty_paths[0]}")
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomic_writer(path, binary=True) as file:
            file.write(gzip.compress(content) if path.suffix == ".gz" else content)
    return list(contents)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = ArgumentParser("python -m pipeline.training.conversion", description=__doc__)
    parser.add_argument("name", choices=CONVERTERS)
    parser.add_argument("source", type=Path, help="a directory that contains the download")
    parser.add_argument("data", type=Path, help="the directory for `claimgraph train --data`")
    options = parser.parse_args(arguments)
    try:
        print(*convert_dataset(options.name, options.source, options.data), sep="\n")
    except (ClaimgraphError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
