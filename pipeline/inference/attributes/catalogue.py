"""Reader for a product catalogue: a table of items and attributes, and an image directory."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pipeline.inference.table_reader import read_table
from pipeline.pretrained.image_encoder import IMAGE_SUFFIXES
from pipeline.utils.errors import ClaimgraphError

MIN_ITEMS = 50
MAX_ITEMS = 50_000
MAX_ATTRIBUTES = 100
_TEXT_COLUMNS = ("title", "name", "text", "description")
_IMAGE_COLUMNS = ("picture", "pictures", "image", "images", "photo", "photos")
_METADATA_COLUMNS = ("id", "sku", "url", "split")
_MISSING_VALUES = ("", "na", "n/a", "null", "-", "not stated")
_SPLIT_ALIASES = {"train": "train", "valid": "valid", "dev": "valid", "test": "test"}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CatalogItem:
    text: str
    image_paths: tuple[Path, ...]
    values: dict[str, list[str]]  # a missing attribute means "not stated"
    split: str = "train"


def assign_split_by_hash(key: str) -> str:
    """Assign `key` to a split by its hash: 10% validation, 10% test and 80% training.

    Items with the same title get the same split.
    """
    digest = hashlib.sha256(key.casefold().encode()).digest()
    return {0: "valid", 1: "test"}.get(int.from_bytes(digest[:4]) % 10, "train")


def _split_cell(cell: str) -> list[str]:
    return [part.strip() for part in cell.split("|") if part.strip().lower() not in _MISSING_VALUES]


def _resolve_columns(path: Path, header: list[str], names: Sequence[str]) -> list[str]:
    columns = {column.casefold(): column for column in header}
    if missing_names := [name for name in names if name.casefold() not in columns]:
        raise ClaimgraphError(
            f"{path} has no column {missing_names[0]!r}; it has {', '.join(header)}"
        )
    return [columns[name.casefold()] for name in names]


def _list_images_by_id(directory: Path | None) -> dict[str, list[str]]:
    if directory and not directory.is_dir():
        raise ClaimgraphError(f"{directory} is not a directory")
    filenames_by_id = defaultdict(list)
    for path in sorted(directory.iterdir()) if directory else ():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            filenames_by_id[path.stem].append(path.name)
    return filenames_by_id


def read_catalog(
    path: Path,
    image_directory: Path | None = None,
    *,
    text_columns: Sequence[str] = (),
    attributes: Sequence[str] = (),
) -> list[CatalogItem]:
    """Read the items in the table at `path`.

    `text_columns` defaults to the title, name, text and description columns, and `attributes` to
    every unreserved column. Image file names are relative to `image_directory`, or to the table's
    directory.
    """
    header, *rows = read_table(path)

    def find_columns(names: Sequence[str]) -> list[str]:
        return [column for column in header if column.lower() in names]

    resolved_text_columns = _resolve_columns(path, header, text_columns) or find_columns(
        _TEXT_COLUMNS
    )
    image_columns, images_by_id = find_columns(_IMAGE_COLUMNS), _list_images_by_id(image_directory)
    reserved_columns = {
        "",
        *resolved_text_columns,
        *image_columns,
        *find_columns(_METADATA_COLUMNS),
    }
    attributes = _resolve_columns(path, header, attributes) or [
        column_name for column_name in header if column_name not in reserved_columns
    ]
    if not (resolved_text_columns or image_columns or images_by_id):
        raise ClaimgraphError(
            f"{path} has no title, name, text or description column; name one with --text-column"
            f" (it has {', '.join(header)})"
        )
    if image_directory and not (image_columns or find_columns(["id"])):
        raise ClaimgraphError(f"{path} needs a picture or id column to locate the image files")
    if not 0 < len(attributes) <= MAX_ATTRIBUTES:
        raise ClaimgraphError(
            f"{path} has {len(attributes)} attribute columns; it needs 1 to {MAX_ATTRIBUTES}"
        )
    if not MIN_ITEMS <= len(rows) <= MAX_ITEMS:
        raise ClaimgraphError(
            f"{path} has {len(rows):,} items; it needs {MIN_ITEMS} to {MAX_ITEMS:,}"
        )

    def parse_item(row: dict[str, str]) -> CatalogItem:
        text = ". ".join(row[column] for column in resolved_text_columns if row[column])
        filenames = [name for column in image_columns for name in _split_cell(row[column])]
        filenames = filenames or [
            name for column in find_columns(["id"]) for name in images_by_id.get(row[column], ())
        ]
        split = "".join(row[column] for column in find_columns(["split"])).lower()
        if split and split not in _SPLIT_ALIASES:
            raise ClaimgraphError(f"{path} has the split {split!r}, not train, valid or test")
        return CatalogItem(
            text,
            tuple((image_directory or path.parent) / name for name in filenames),
            {name: values for name in attributes if (values := _split_cell(row[name]))},
            _SPLIT_ALIASES.get(split) or assign_split_by_hash(text or "|".join(filenames)),
        )

    return [parse_item(dict(zip(header, row, strict=True))) for row in rows]
