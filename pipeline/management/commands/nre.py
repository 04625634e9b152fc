"""The `nre` command, which prepares data for, trains and evaluates relation extractors."""

import json
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings

from nre.settings import BAG_LAYERS, ENCODERS, WINDOW_SIZES, ExtractorSettings
from pipeline.graph.filter_parsing import parse_positive_int
from pipeline.management import base
from pipeline.utils import optional_dependencies
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import join_printable_lines

_TRAINING_MODULES = ("tensorflow", "tf2onnx", "sklearn", "matplotlib")
_PLOT_SUFFIXES = (".png", ".svg", ".pdf")
_METRIC_LABELS = {
    **{f"p_at_{rank}": f"P@{rank}" for rank in (100, 200, 300)},
    **{"pr_auc": "PR-AUC", "roc_auc": "ROC-AUC", "f1": "F1", "best_f1": "best F1"},
}
_DEFAULT_SETTINGS = ExtractorSettings()


def _parse_fraction(text: str) -> float:
    if not 0 <= float(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a fraction from 0 to below 1, such as 0.3")
    return float(text)


def _parse_window_size(text: str) -> int:
    if parse_positive_int(text) not in WINDOW_SIZES:
        raise ArgumentTypeError(f"a window has {WINDOW_SIZES[0]} to {WINDOW_SIZES[-1]} words")
    return int(text)


def _add_option(
    parser: ArgumentParser, name: str, help_text: str, default: Any = None, **kwargs: Any
) -> None:
    default_suffix = "" if default in (None, []) else f" (default: {default})"
    if "choices" not in kwargs:
        kwargs.setdefault("metavar", "FILE" if kwargs["type"] is Path else "N")
    parser.add_argument(name, default=default, help=help_text + default_suffix, **kwargs)


def _add_prepare_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("out", type=Path, metavar="DIRECTORY", help="for {train,val,test}.jsonl")
    _add_option(
        parser,
        "--min-pairs",
        "exclude relations with fewer pairs",
        5,
        type=parse_positive_int,
    )
    _add_option(
        parser,
        "--unrelated",
        "unrelated pairs for each related one",
        4,
        type=parse_positive_int,
    )
    _add_option(parser, "--seed", "the seed of the split", 0, type=base.parse_seed)
    parser.add_argument(
        "--home", type=Path, default=SUPPRESS, metavar="DIRECTORY", help="the data directory"
    )


def _add_dataset_arguments(parser: ArgumentParser, cache_default_help: str) -> None:
    parser.add_argument(
        "--by-sentence",
        action="store_true",
        help="each row's label is true of its own sentence, so form no bags",
    )
    _add_option(
        parser,
        "--cache",
        f"keep encoded texts here {cache_default_help}",
        type=Path,
        metavar="DIRECTORY",
    )
    _add_option(parser, "--workers", "processes that encode texts", 1, type=parse_positive_int)


def _add_train_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "files", type=Path, nargs="+", metavar="FILE", help="or the output directory of `prepare`"
    )
    _add_option(parser, "--out", "for the model", type=Path, metavar="DIRECTORY", required=True)
    _add_option(parser, "--val", "sets the thresholds (default: a tenth of the pairs)", type=Path)
    _add_option(
        parser,
        "--exclude",
        "exclude this file's texts from training",
        [],
        type=Path,
        action="append",
    )
    _add_option(
        parser, "--encoder", "the sentence encoder", _DEFAULT_SETTINGS.encoder, choices=ENCODERS
    )
    _add_option(
        parser,
        "--bag-layer",
        "the bag pooling method",
        _DEFAULT_SETTINGS.bag_layer,
        choices=BAG_LAYERS,
    )
    _add_option(
        parser,
        "--window",
        "words read for a pair",
        _DEFAULT_SETTINGS.window,
        type=_parse_window_size,
    )
    _add_option(
        parser,
        "--epochs",
        "passes over the data",
        _DEFAULT_SETTINGS.epochs,
        type=parse_positive_int,
    )
    _add_option(
        parser,
        "--dropout",
        "the dropout rate",
        _DEFAULT_SETTINGS.dropout,
        type=_parse_fraction,
        metavar="P",
    )
    precision_help = "set thresholds for this precision, such as 0.8 (default: for the best F1)"
    _add_option(parser, "--precision", precision_help, type=_parse_fraction, metavar="P")
    _add_option(
        parser,
        "--seed",
        "equal seeds give equal models",
        _DEFAULT_SETTINGS.seed,
        type=base.parse_seed,
    )
    _add_dataset_arguments(parser, "(default: OUT/cache)")


def _add_evaluate_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=Path, metavar="FILE", help="or the output directory of `prepare`"
    )
    parser.add_argument(
        "models", nargs="+", metavar="MODEL", help="cnn, rnn, or the output directory of `train`"
    )
    _add_option(parser, "--plot", "draw the precision-recall curves: .png, .svg or .pdf", type=Path)
    _add_dataset_arguments(parser, "(default: do not keep them)")


def _format_table(columns: dict[str, dict[str, Any]]) -> Iterator[str]:
    widths = [max(len(name), 7) + 2 for name in columns]
    yield " " * 10 + "".join(map(str.rjust, columns, widths, strict=True))
    for key in next(iter(columns.values())):
        values = (column[key] for column in columns.values())
        cells = (
            "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
            for value in values
        )
        yield f"{_METRIC_LABELS.get(key, key):<10}" + "".join(
            map(str.rjust, cells, widths, strict=True)
        )


def _run_prepare(
    out: Path, min_pairs: int, unrelated: int, seed: int, **_: Any
) -> tuple[Any, list[str]]:
    from pipeline.store.output_paths import check_output_path
    from pipeline.store.refresh import open_graph
    from pipeline.training.relations.distant_supervision import prepare_dataset
    from pipeline.training.relations.output_directories import check_dataset_directory

    check_dataset_directory(out)
    open_graph()
    for split in ("train", "val", "test"):
        check_output_path(out / f"{split}.jsonl")
    summary = prepare_dataset(
        out, settings.DATA_HOME, min_pairs=min_pairs, negative_ratio=unrelated, seed=seed
    )
    count_lines = [f"{count:>10,}  {name}" for name, count in summary["relations"].items()]
    return summary, [*_format_table(summary["splits"]), "", "Pairs of each relation:", *count_lines]


def _run_train(
    files: list[Path], out: Path, val: Path | None, **options: Any
) -> tuple[Any, list[str]]:
    from pipeline.training.relations.output_directories import check_model_directory

    check_model_directory(out)
    optional_dependencies.require_extra("train", _TRAINING_MODULES, needed_by="`nre train`")
    from pipeline.training.relations.datasets import DatasetOptions
    from pipeline.training.relations.train_custom import DatasetPaths, train_custom_extractor

    validation_paths = [path / "val.jsonl" for path in files if path.is_dir()]
    dataset_paths = DatasetPaths(
        [path / "train.jsonl" if path.is_dir() else path for path in files],
        [val]
        if val
        else [path for path in validation_paths if path.is_file() and path.stat().st_size],
        options["exclude"],
    )
    model_settings = ExtractorSettings(
        **{name: options[name] for name in ExtractorSettings.__struct_fields__}
    )
    dataset_options = DatasetOptions(
        options["cache"] or out / "cache", options["workers"], options["by_sentence"]
    )
    metrics = train_custom_extractor(
        dataset_paths, out, model_settings, dataset_options, options["precision"]
    )
    table = _format_table({"validation": metrics}) if metrics else ()
    return metrics, [*table, f"Use it with --nre {out}"]


def _run_evaluate(
    file: Path, models: list[str], plot: Path | None, **options: Any
) -> tuple[Any, list[str]]:
    optional_dependencies.require_extra("train", _TRAINING_MODULES, needed_by="`nre evaluate`")
    if plot and not (plot.suffix.lower() in _PLOT_SUFFIXES and plot.parent.is_dir()):
        raise ClaimgraphError(
            f"cannot write {plot}: --plot must be a .png, .svg or .pdf in an existing directory"
        )
    from pipeline.training.relations.datasets import DatasetOptions, evaluate_extractors

    with TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        dataset_options = DatasetOptions(
            options["cache"] or Path(temporary_directory),
            options["workers"],
            options["by_sentence"],
        )
        metrics = evaluate_extractors(
            models, file / "test.jsonl" if file.is_dir() else file, dataset_options, plot
        )
    return metrics, list(_format_table(metrics))


_ACTIONS: dict[str, tuple[str, Any, Any]] = {
    "prepare": (
        "label the store's pairs of names with DBpedia's facts",
        _add_prepare_arguments,
        _run_prepare,
    ),
    "train": (
        "train a relation extractor; run it again to resume",
        _add_train_arguments,
        _run_train,
    ),
    "evaluate": (
        "score relation extractors on a labelled file",
        _add_evaluate_arguments,
        _run_evaluate,
    ),
}


class Command(base.Command):
    help = """Train and evaluate a neural relation extractor, on your posts or on labelled files.

A file has one JSON object a line, as OpenNRE's have, and may be gzipped.
`claimgraph nre ACTION --help` gives an action's options.

examples:
  claimgraph nre prepare bags
  claimgraph nre train bags --out mine --encoder rnn
  claimgraph nre evaluate bags mine cnn --plot curves.png
  claimgraph reprocess --nre mine
  claimgraph nre train nyt10_train.txt --val nyt10_val.txt --out nyt --workers 4"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        subparsers = parser.add_subparsers(dest="action", required=True)
        for name, (help_text, add_options, _) in _ACTIONS.items():
            subparser = subparsers.add_parser(
                name, help=help_text, description=f"{help_text[0].upper()}{help_text[1:]}."
            )
            add_options(subparser)
            base.add_json_option(subparser)

    def handle(self, *, action: str, as_json: bool, **options: Any) -> str:
        result, lines = _ACTIONS[action][2](**options)
        return json.dumps(result) if as_json else join_printable_lines(lines)
