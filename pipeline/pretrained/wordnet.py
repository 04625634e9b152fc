"""Reader for the WordNet 3.1 database files. Synsets are parsed on demand."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path

from pipeline.utils.errors import ClaimgraphError

WORDNET_ENV_VAR = "CLAIMGRAPH_WORDNET"
DATA_FILES = {"n": "data.noun", "v": "data.verb", "a": "data.adj", "r": "data.adv"}
WORDNET_FILES = (*DATA_FILES.values(), "index.sense")
# Lexicographer file names, indexed by file number.
_LEXICOGRAPHER_FILES = (
    "adj.all adj.pert adv.all noun.Tops noun.act noun.animal noun.artifact noun.attribute"
    " noun.body noun.cognition noun.communication noun.event noun.feeling noun.food noun.group"
    " noun.location noun.motive noun.object noun.person noun.phenomenon noun.plant noun.possession"
    " noun.process noun.quantity noun.relation noun.shape noun.state noun.substance noun.time"
    " verb.body verb.change verb.cognition verb.communication verb.competition verb.consumption"
    " verb.contact verb.creation verb.emotion verb.motion verb.perception verb.possession"
    " verb.social verb.stative verb.weather adj.ppl"
).split()
_POS_BY_SYNSET_TYPE = dict(zip("12345", "nvara", strict=True))
_HYPERNYM_SYMBOLS = ("@", "@i")


@dataclass(frozen=True, slots=True)
class Synset:
    id: str  # "03802912-n"
    category: str  # lexicographer file, such as "noun.artifact"
    lemmas: tuple[str, ...]
    definition: str
    pointers: tuple[tuple[str, str], ...]  # (pointer symbol, target synset id)

    def get_related_ids(self, *symbols: str) -> list[str]:
        return [target_id for symbol, target_id in self.pointers if symbol in symbols]

    @property
    def is_named_entity(self) -> bool:
        return bool(self.get_related_ids("@i"))


@dataclass(frozen=True, slots=True)
class Sense:
    synset: str
    count: int  # frequency in the SemCor corpus


def resolve_wordnet_directory(directory: Path | None) -> Path:
    """Return `directory` if given, otherwise $CLAIMGRAPH_WORDNET or the `fetch` cache."""
    cache_directory = user_cache_path("claimgraph") / "wordnet31"
    return Path(directory or os.environ.get(WORDNET_ENV_VAR) or cache_directory).expanduser()


def find_missing_files(directory: Path) -> list[str]:
    return [name for name in WORDNET_FILES if not (directory / name).is_file()]


class WordNet:
    def __init__(self, directory: Path | None = None) -> None:
        """Load the database from `directory`. See `resolve_wordnet_directory` for the default."""
        directory = resolve_wordnet_directory(directory)
        if missing_files := find_missing_files(directory):
            raise ClaimgraphError(
                f"WordNet 3.1 is required, but {directory / missing_files[0]} is missing:"
                f" set {WORDNET_ENV_VAR} to a complete copy, or unset it and run `claimgraph fetch`"
            )
        self._data_by_pos = {
            pos: (directory / name).read_bytes() for pos, name in DATA_FILES.items()
        }
        if b"WordNet 3.1" not in self._data_by_pos["n"][:2000]:
            raise ClaimgraphError(
                f"{directory} is not WordNet 3.1, and sense numbers differ between versions;"
                " run `claimgraph fetch` to download 3.1"
            )
        self._sense_index: dict[str, list[str]] = {}
        for line in (directory / "index.sense").read_text(encoding="utf-8").splitlines():
            lemma, _, entry = line.partition("%")
            self._sense_index.setdefault(lemma, []).append(entry)
        self.get_synset = cache(self._parse_synset)
        self.get_senses = cache(self._parse_senses)
        self.get_ancestors = cache(self._compute_ancestors)

    def list_lemmas(self, pos: str) -> list[str]:
        return [
            lemma.replace("_", " ")
            for lemma, rows in self._sense_index.items()
            if any(_POS_BY_SYNSET_TYPE[row[0]] == pos for row in rows)
        ]

    def _parse_senses(self, lemma: str, pos: str = "n") -> list[Sense]:
        """Return the senses of `lemma` with part of speech `pos`, most frequent first."""
        rows = [row.split() for row in self._sense_index.get(lemma.lower().replace(" ", "_"), ())]
        return [
            Sense(f"{offset}-{pos}", int(count))
            for sense_key, offset, _, count in sorted(rows, key=lambda row: int(row[2]))
            if _POS_BY_SYNSET_TYPE[sense_key[0]] == pos
        ]

    def _parse_synset(self, synset_id: str) -> Synset:
        data, start = self._data_by_pos[_normalize_pos(synset_id[-1])], int(synset_id[:8])
        line, _, gloss = data[start : data.index(b"\n", start)].decode().partition(" | ")
        _, category, _, lemma_count, *fields = line.split()
        end = 2 * int(lemma_count, 16)
        pointers = fields[end + 1 : end + 1 + 4 * int(fields[end])]
        return Synset(
            synset_id,
            _LEXICOGRAPHER_FILES[int(category)],
            tuple(word.partition("(")[0].replace("_", " ") for word in fields[:end:2]),
            gloss.partition('"')[0].strip(" ;:"),
            tuple(
                (pointers[i], f"{pointers[i + 1]}-{_normalize_pos(pointers[i + 2])}")
                for i in range(0, len(pointers), 4)
            ),
        )

    def _compute_ancestors(self, synset_id: str) -> dict[str, int]:
        """Map `synset_id` and each of its transitive hypernyms to its shortest distance."""
        distances, queue = {synset_id: 0}, [synset_id]
        for current_id in queue:
            for parent_id in self.get_synset(current_id).get_related_ids(*_HYPERNYM_SYMBOLS):
                if parent_id not in distances:
                    distances[parent_id] = distances[current_id] + 1
                    queue.append(parent_id)
        return distances

    def resolve_sense_name(self, sense_name: str) -> str:
        """Return the synset id of the noun sense `sense_name`, written as `room.1`."""
        lemma, _, sense_number = sense_name.rpartition(".")
        return self.get_senses(lemma)[int(sense_number) - 1].synset


def _normalize_pos(pos: str) -> str:
    return "a" if pos == "s" else pos
