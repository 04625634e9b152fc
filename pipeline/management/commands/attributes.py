import json
from argparse import ArgumentParser
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.conf import settings
from tqdm import tqdm

from pipeline.inference import require_inference_extra
from pipeline.management import base
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.paths import ATTRIBUTE_MODEL
from pipeline.utils.terminal import join_printable_lines

_MAX_ANSWERS = 5

Json = dict[str, Any]
ActionResult = tuple[Any, list[str]]  # (JSON value, text lines)


def _train_extractor(model_path: Path, options: Json) -> ActionResult:
    from pipeline.inference.attributes.catalogue import read_catalog
    from pipeline.utils.npz import check_model_path

    if options["model"]:
        check_model_path(model_path)
    items = read_catalog(
        options["catalogue"],
        options["pictures"],
        text_columns=options["text_column"],
        attributes=options["attribute"],
    )
    model_path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    from pipeline.inference.attributes.encoding import ItemEncoder
    from pipeline.inference.attributes.metrics import compute_attribute_metrics
    from pipeline.inference.attributes.training import train_attribute_extractor

    encoder = ItemEncoder()
    encoded_items = [
        encoder(item.text, encoder.embed_image_files(item.image_paths))
        for item in tqdm(items, unit=" items", delay=1, disable=None)
    ]
    model = train_attribute_extractor(items, encoded_items, encoder)
    model.save_to_file(model_path)
    split = "test" if any(item.split == "test" for item in items) else "valid"
    report = compute_attribute_metrics(model, items, encoded_items, split)
    items_with_images = sum(item.image_vector is not None for item in encoded_items)
    return report, [
        f"Read {len(items):,} items, {items_with_images:,} with images.",
        f"On {report['items']:,} held-out items: Hits@1 {report['hits_at_1']:.3f}"
        f" (most common value: {report['most_common_hits_at_1']:.3f}),"
        f" Hits@5 {report['hits_at_5']:.3f}.",
        *(
            f"  {metrics['hits_at_1']:.3f} ({metrics['most_common']:.3f})  {name}"
            for name, metrics in report["attributes"].items()
        ),
    ]


def _rank_item_values(model_path: Path, options: Json) -> ActionResult:
    from pipeline.inference.attributes.encoding import ItemEncoder
    from pipeline.inference.attributes.model import AttributeExtractor

    model, encoder = AttributeExtractor.from_file(model_path), ItemEncoder()
    names = {name.casefold(): name for name in model.values}
    requested_names = [name.casefold() for name in options["attribute"]] or list(names)
    if unknown_names := [name for name in requested_names if name not in names]:
        raise ClaimgraphError(
            f"unknown attribute {unknown_names[0]!r}; use {', '.join(model.values)}"
        )
    if options["picture"] and not len(model.image_similarity.reference_vectors):
        raise ClaimgraphError("--picture needs a model that was trained with images")
    [ranked_values] = model.rank_values(
        [encoder(options["text"], encoder.embed_image_files(options["picture"]))]
    )
    answers = {names[name]: ranked_values[names[name]][:_MAX_ANSWERS] for name in requested_names}
    return {name: [*map(asdict, predictions)] for name, predictions in answers.items()}, [
        f"{name}: "
        + ", ".join(
            f"{prediction.value or 'not stated'} {prediction.confidence:.2f}"
            for prediction in predictions
            if prediction.confidence >= 0.005
        )
        for name, predictions in answers.items()
    ]


def _extract_from_posts(model_path: Path, options: Json) -> ActionResult:
    from pipeline.inference.attributes.model import AttributeExtractor
    from pipeline.inference.attributes.posts import extract_post_attributes
    from pipeline.store.refresh import open_graph

    allowed_hosts = {host.lower() for host in options["fetch_from"]}
    if any("/" in host or ":" in host for host in allowed_hosts):
        raise ClaimgraphError("--fetch-from takes a bare hostname, such as pbs.twimg.com")
    model, counts = AttributeExtractor.from_file(model_path), Counter(posts=0)
    open_graph()
    with tqdm(unit=" posts", delay=1, disable=None) as progress_bar:
        for counts in extract_post_attributes(model, allowed_hosts):
            progress_bar.update(counts["posts"] - progress_bar.n)
    return counts, [f"{count:>12,}  {name.replace('_', ' ')}" for name, count in counts.items()]


def _show_values(_: Path, options: Json) -> ActionResult:
    from pipeline.inference.attributes.queries import list_attribute_values
    from pipeline.store.lookup import find_node
    from pipeline.store.refresh import open_graph

    open_graph()
    rows = list_attribute_values(find_node(options["node"]) if options["node"] else None)
    return rows, [
        f"{row['node']}: {row['attribute']} = {row['value']}"
        f" ({row['stated']} stated, {row['posts'] - row['stated']} inferred)"
        for row in rows
    ] or ["No values are stored."]


_ACTIONS = {
    "train": _train_extractor,
    "ask": _rank_item_values,
    "extract": _extract_from_posts,
    "show": _show_values,
}


class Command(base.Command):
    help = """Learn attributes from a catalogue, and extract them from posts' text and images.

  train    learn from a table of items, and a directory of their images
  ask      rank the values of one item
  extract  store the values that the posts give to their nodes
  show     list the stored values

All but `show` need the `inference` extra.

examples:
  claimgraph attributes train catalogue.csv --pictures photos/
  claimgraph attributes ask --text "Kelvo canvas tote" --picture tote.jpg --attribute colour
  claimgraph attributes extract --fetch-from pbs.twimg.com
  claimgraph attributes show --node Kelvo"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        repeatable: Json = {"action": "append", "default": []}
        add("action", choices=_ACTIONS)
        add("catalogue", type=Path, nargs="?", metavar="CATALOGUE", help="train: a CSV or TSV file")
        add("--pictures", type=Path, metavar="DIRECTORY", help="train: default: beside the table")
        add(
            "--text-column",
            **repeatable,
            metavar="NAME",
            help="train: default: title, description...",
        )
        add(
            "--attribute",
            **repeatable,
            metavar="NAME",
            help="train, ask: only this one; repeat for more",
        )
        add("--text", default="", help="ask: the item's text")
        add("--picture", **repeatable, type=Path, metavar="FILE", help="ask: an image of the item")
        add(
            "--fetch-from",
            **repeatable,
            metavar="HOST",
            help="extract: download this host's images",
        )
        add("--node", metavar="NAME", help="show: only this node")
        add("--model", type=Path, metavar="FILE", help="default: in the data directory")
        base.add_json_option(parser)

    def handle(self, *, action: str, as_json: bool, **options: Any) -> str:
        if (action == "train") != bool(options["catalogue"]):
            raise ClaimgraphError(
                "`attributes train` takes a catalogue; the other actions take none"
            )
        if action == "ask" and not (options["text"] or options["picture"]):
            raise ClaimgraphError("`attributes ask` requires --text, --picture or both")
        if action == "train" and options["model"]:
            from pipeline.utils.npz import require_replaceable

            require_replaceable(options["model"], "thresholds")
        if action != "show":
            require_inference_extra()
        path = options["model"] or settings.DATA_HOME / ATTRIBUTE_MODEL
        result, lines = _ACTIONS[action](path, options)
        return json.dumps(result) if as_json else join_printable_lines(lines)
