"""Access to the files next to a file of posts: images, and the other parts of an X archive."""

import json
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline.sources.field_paths import find_first_scalar, find_objects
from pipeline.sources.timestamps import parse_time
from pipeline.utils.errors import ClaimgraphError

_MAX_PART_BYTES = 100_000_000
# X's non-public tweets, and the messages in a Facebook, Instagram or Discord account's download.
_PRIVATE_PATH = re.compile(
    r"""(?:^|/) (?: (?:deleted-tweets?|twitter-circle-tweets?) (?:-part\d+)? \.js
    | messages/ \w+/ [^/]+/ message_\d+\.json
    | [Mm]essages/ c?\d+/ messages\.(?:json|csv) ) $""",
    re.VERBOSE,
)


@dataclass
class Archive:
    """The directory of a source file. `directory` is None for an index or standard input."""

    directory: Path | zipfile.Path | None = None
    # The file's path within the directory or zip file that the user named, or else its name.
    relative_path: str = ""

    @cached_property
    def is_private(self) -> bool:
        return bool(_PRIVATE_PATH.search(self.relative_path))

    def resolve_image_path(self, relative_path: str) -> str | None:
        """Return the absolute path of `relative_path`, or None unless it is in `directory`."""
        if isinstance(self.directory, Path):
            with suppress(OSError, ValueError, RuntimeError):
                path = (self.directory / relative_path.replace("\\", "/")).resolve()
                if path.is_relative_to(self.directory) and path.is_file():
                    return str(path)
        return None

    def _load_part(self, name: str) -> Any:
        """Return the JSON value after `window.YTD.name.part0 =` in the file `name`."""
        if self.directory is None or not (part_path := self.directory / name).is_file():
            return []
        with part_path.open("rb") as stream:
            try:
                return json.loads(stream.read(_MAX_PART_BYTES).partition(b"=")[2])
            except (ValueError, RecursionError) as error:
                raise ClaimgraphError(f"cannot read {part_path}: {error}") from error

    @cached_property
    def owner(self) -> Any:
        return find_first_scalar(self._load_part("account.js"), "account.username")

    @cached_property
    def long_texts(self) -> dict[datetime, Any]:
        """The full texts of long tweets by creation time, the only key that joins the two."""
        texts = {}
        for note in find_objects(self._load_part("note-tweet.js"), "noteTweet"):
            with suppress(ValueError):  # A note without a valid time matches no tweet.
                created_at = parse_time(str(note.get("createdAt"))).replace(microsecond=0)
                texts[created_at] = find_first_scalar(note, "core.text")
        return texts
