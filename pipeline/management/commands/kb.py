import json
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.conf import settings

from pipeline.kb.paths import CONTENTS_FILE, find_custom_index
from pipeline.management import base
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.terminal import strip_unprintable

_DUMP_SUFFIXES = {".ttl", ".nt", ".nq", ".tql", ".tsv"}


def _is_url(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def _find_dump_files(location: str) -> Iterator[Path]:
    path = Path(location).expanduser()
    if not path.exists():
        raise ClaimgraphError(f"there is no file or directory {location}")
    if not path.is_dir():
        yield path
    elif dump_paths := [
        candidate_path
        for candidate_path in sorted(path.rglob("*"))
        if candidate_path.is_file() and candidate_path.suffix not in (".part", ".version")
        if _DUMP_SUFFIXES & {*map(str.lower, candidate_path.suffixes)}
        or "pairCounts" in candidate_path.name
    ]:
        yield from dump_paths
    else:
        raise ClaimgraphError(
            f"{location} contains no dumps (.ttl, .nt or .tsv, compressed or not)"
        )


def _format_index_summary(contents: dict[str, Any]) -> str:
    return (
        f"{contents['resources']:,} resources, {contents['resources_with_facts']:,} of them with"
        f" facts, from {sum(contents['files'].values()):,} lines"
    )


class Command(base.Command):
    help = """Build, show or remove your own DBpedia index, which adds names and facts.

`build` replaces any earlier one, so give it all the dumps at once. Then run `relink`.

examples:
  claimgraph kb build --download             the official English dumps; resumes if stopped
  claimgraph kb build dumps/ labels.ttl.bz2
  claimgraph kb show
  claimgraph kb remove"""

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", choices=("build", "show", "remove"))
        parser.add_argument("dumps", nargs="*", metavar="DUMP", help="a file, a directory or a URL")
        parser.add_argument(
            "--download", action="store_true", help="fetch the official dumps from dbpedia.org"
        )

    def handle(self, *, action: str, dumps: list[str], download: bool, **_: Any) -> str:
        if action == "build":
            return self._build_index(dumps, download)
        if dumps or download:
            raise ClaimgraphError(f"`kb {action}` takes no dumps")
        if not (index_directory := find_custom_index(settings.DATA_HOME)):
            return "Only the bundled index is in use. It has names, but no facts."
        if action == "remove":
            from pipeline.kb.index_directory import remove_index

            remove_index(settings.DATA_HOME)
            return "Removed the index. Run `claimgraph relink` to remove its links."
        contents = json.loads((index_directory / CONTENTS_FILE).read_text(encoding="utf-8"))
        return "\n  ".join(
            map(
                strip_unprintable,
                [f"{index_directory}: {_format_index_summary(contents)} of", *contents["files"]],
            )
        )

    def _build_index(self, locations: list[str], include_official_dumps: bool) -> str:
        from tqdm import tqdm

        from pipeline.kb.download import download_dump, download_official_dumps
        from pipeline.kb.index_builder import build_index

        if not (locations or include_official_dumps):
            raise ClaimgraphError(
                "name the dumps to read, or give --download for the official ones"
            )
        data_directory = settings.DATA_HOME
        files = [
            path
            for location in locations
            if not _is_url(location)
            for path in _find_dump_files(location)
        ]
        data_directory.mkdir(parents=True, exist_ok=True, mode=0o700)

        def download_url(url: str) -> Path:
            name = strip_unprintable(url.rpartition("/")[2])
            with tqdm(desc=name, unit="B", unit_scale=True, delay=1, disable=None) as bar:
                return download_dump(url, data_directory / "downloads", bar.update)

        files += map(download_url, filter(_is_url, locations))
        if include_official_dumps:
            files += download_official_dumps(download_url, has_other_dumps=bool(locations))
        with tqdm(unit=" lines", unit_scale=True, delay=1, disable=None) as bar:
            contents = build_index(
                [*dict.fromkeys(path.resolve() for path in files)], data_directory, bar.update
            )
        return (
            f"Indexed {_format_index_summary(contents)}."
            f" Run `claimgraph relink` to apply it to stored posts."
        )
