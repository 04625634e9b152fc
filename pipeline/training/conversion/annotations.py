"""Converters for trees, entities, frames, stance and entity links."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

from pipeline.training.conversion.files import (
    OutputFiles,
    Row,
    find_file,
    find_files,
    format_json_rows,
    format_table,
    read_json,
    read_lines,
)

_SPLITS = ("train", "dev", "test")
_STANCES = ("support", "deny", "query", "comment")


def convert_treebank(source: Path, *, name: str, splits: tuple[str, ...] = _SPLITS) -> OutputFiles:
    return {
        f"syntax/{name}/{split}.conllu.gz": read_lines(find_file(source, f"en*-{split}.conllu"))
        for split in splits
    }


def _read_tagged_posts(path: Path) -> list[str]:
    """Return each post's `token<TAB>tag` lines as one string, without blank tokens."""
    blocks = groupby(read_lines(path), lambda line: bool(line.strip()))
    return [
        "".join(f"{line}\n" for line in lines if line.rpartition("\t")[0].strip())
        for is_post, lines in blocks
        if is_post
    ]


def convert_wnut17(source: Path) -> OutputFiles:
    names = ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
    return {
        f"ner/wnut17/{split}.conll.gz": _read_tagged_posts(find_file(source, name))
        for split, name in zip(_SPLITS, names, strict=True)
    }


def convert_btc(source: Path) -> OutputFiles:
    """Write the training split. Section F and the second half of H are its test and dev splits."""
    *sections, last = (_read_tagged_posts(find_file(source, f"{name}.conll")) for name in "abegh")
    posts = [post for section in (*sections, last[: len(last) // 2]) for post in section]
    return {"ner/btc/train.conll.gz": posts}


def convert_framenet_splits(source: Path) -> OutputFiles:
    """`source` contains both open-sesame and FrameNet 1.7."""
    config = "\n".join(read_lines(find_file(source, "globalconfig.py")))
    splits = {path.name: "train" for path in find_files(source, "fulltext/*.xml")}
    for split, names in re.findall(r"^(DEV|TEST)_FILES = \[(.*?)\]", config, re.M | re.S):
        splits |= dict.fromkeys(re.findall(r'"(.+?)"', names), split.lower())
    rows = sorted((split, document) for document, split in splits.items())
    return {"frames/fn17_splits.tsv": format_table("split document", rows)}


def _get_rumoureval_text(post: Row) -> str:
    if "data" not in post:
        return str(post["text"])
    data = post["data"]
    return str(data["children"][0]["data"]["title"] if "children" in data else data.get("body", ""))


def _iter_parent_ids(tree: object, parent_id: str | None) -> Iterator[tuple[str, str | None]]:
    """Yield each id in the nested objects of `tree` with its parent's. A leaf is an empty list."""
    for post_id, replies in tree.items() if isinstance(tree, dict) else ():
        yield post_id, parent_id
        yield from _iter_parent_ids(replies, post_id)


def convert_rumoureval(source: Path) -> OutputFiles:
    """Write the id, text, label, thread and parent of each post of the training split."""
    parent_ids = {
        post_id: parent_id
        for path in find_files(source, "structure.json")
        for post_id, parent_id in _iter_parent_ids(read_json(path), None)
    }
    labels = read_json(find_file(source, "train-key.json"))["subtaskaenglish"]
    paths = (*find_files(source, "source-tweet/*.json"), *find_files(source, "replies/*.json"))
    rows = (
        {"id": path.stem, "text": _get_rumoureval_text(read_json(path)), "label": labels[path.stem]}
        | {"thread": path.parents[1].name, "reply_to": parent_ids.get(path.stem)}
        for path in paths
        if path.stem in labels
    )
    return {"stance/rumoureval2019/train.jsonl.gz": format_json_rows(rows)}


def convert_covid_rumor(source: Path) -> OutputFiles:
    rows = (
        {"thread": path.stem, "text": reply["comment"], "label": reply["stance"]}
        for path in find_files(source, "twitter/*.csv")
        for reply in csv.DictReader(f"{line}\n" for line in read_lines(path))
        if reply.get("comment") and reply.get("stance") in _STANCES
    )
    return {"stance/covid_rumor/all.jsonl.gz": format_json_rows(rows)}


def _read_neel_posts(source: Path, name: str) -> Iterator[Row]:
    mentions: dict[str, list[Row]] = defaultdict(list)
    gold_lines = dict.fromkeys(read_lines(find_file(source, f"NEEL2016-{name}_neel.gs")))
    for post_id, start, end, link, *_ in (line.split("\t") for line in gold_lines if line):
        entity = None if link.startswith("NIL") else unquote(link.partition("/resource/")[2])
        mentions[post_id].append({"start": int(start), "end": int(end), "entity": entity})
    for line in read_lines(find_file(source, f"NEEL2016-{name}.tsv")):
        # Only a part of the test split is annotated.
        if (match := re.fullmatch(r"\|(\d+)\|,\|(.*)\|", line)) and (
            name != "test" or match[1] in mentions
        ):
            yield {"id": match[1], "text": match[2], "mentions": mentions[match[1]]}


def convert_neel(source: Path) -> OutputFiles:
    return {
        f"linking/neel2016/{split}.jsonl.gz": format_json_rows(_read_neel_posts(source, name))
        for split, name in zip(_SPLITS, ("training", "dev", "test"), strict=True)
    }
