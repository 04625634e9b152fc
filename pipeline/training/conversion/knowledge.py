"""Converters for OpenIE gold tuples and commonsense data."""

import csv
from collections import defaultdict
from pathlib import Path

from pipeline.training.conversion.files import (
    OutputFiles,
    Row,
    find_file,
    find_files,
    format_json_rows,
    format_table,
    read_lines,
)


def _read_carb(source: Path) -> dict[str, list[list[str]]]:
    tuples = defaultdict(list)
    for line in filter(None, read_lines(find_file(source, "gold/dev.tsv"))):
        text, relation, *fields = (field.strip() for field in line.split("\t"))
        # "C: " marks the context of a tuple, which is not an argument.
        subject, *objects = [field for field in fields if not field.startswith("C: ")] or [""]
        tuples[text].append([subject, relation, " ".join(objects)])
    return tuples


def convert_carb(source: Path) -> OutputFiles:
    rows = ({"text": text, "tuples": tuples} for text, tuples in _read_carb(source).items())
    return {"openie/carb-dev.jsonl.gz": format_json_rows(rows)}


def convert_benchie(source: Path) -> OutputFiles:
    """Write the sentences that are in CaRB dev. `source` contains both BenchIE and CaRB."""
    rows: list[Row] = []
    for line in read_lines(find_file(source, "*annotators_with_sent_id.txt")):
        if line.startswith("sent_id:"):
            rows.append({"text": line.partition("\t")[2].strip(), "facts": []})
        elif len(slots := line.strip().split(" --> ")) == 3:
            rows[-1]["facts"][-1].append(slots)
        elif "Cluster" in line:
            rows[-1]["facts"].append([])
    dev_texts = _read_carb(source)
    dev_rows = (row for row in rows if row["text"] in dev_texts)
    return {"openie/benchie-dev.jsonl.gz": format_json_rows(dev_rows)}


def convert_conceptnet(source: Path) -> OutputFiles:
    """Write the English AtLocation and UsedFor edges of ConceptNet's assertions file."""
    edges = (
        line.split("\t")[1:4] for line in read_lines(find_file(source, "conceptnet-assertions-*"))
    )
    rows = (
        (relation.removeprefix("/r/"), *(node.split("/")[3].replace("_", " ") for node in nodes))
        for relation, *nodes in edges
        if relation in ("/r/AtLocation", "/r/UsedFor")
        and all(node.startswith("/c/en/") for node in nodes)
    )
    table = format_table("relation subject object", rows)
    return {"commonsense/conceptnet56_household.tsv.gz": table}


def convert_artifact_functions(source: Path) -> OutputFiles:
    _, *frames = (line.split("\t")[0] for line in read_lines(find_file(source, "frame_defs.tsv")))
    paths = {f"fold{path.parent.name}": path for path in find_files(source, "cross_val/*/test.csv")}
    rows = (
        (split, row["artifact"], row["definition"], frames[int(row["label"])])
        for split, path in (paths | {"dev": find_file(source, "cross_val/*/dev.csv")}).items()
        for row in csv.DictReader(read_lines(path))
    )
    table = format_table("split artifact definition frame", rows)
    return {"commonsense/artifact_functions.tsv.gz": table}
