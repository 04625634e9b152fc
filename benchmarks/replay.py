"""Any number of posts from a sample that is analysed once: python replay.py CACHE ARGUMENT...

Run as a script, it is `claimgraph` with the analyses in CACHE instead of the models.

The posts are copies of the sample. Each copy has later dates, other authors and a tag that makes
its texts distinct. Its unlinked phrases get a word of their own, so that the graph keeps growing
as a real one does.
"""

import gzip
import json
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import batched, count
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import msgpack
from msgspec.structs import replace

sys.path.insert(0, str(Path(__file__).parents[1]))

from pipeline.analysis import executors
from pipeline.schema.analysis import Analysis
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.text.cleaning import clean

# The copies are further apart than the longest silence within a story.
_START_TIME, _COPY_DURATION = datetime(2011, 1, 1, tzinfo=UTC), timedelta(days=35)
_TWEET_EPOCH_MS = 1_288_834_974_657
# Stories ignore a word this long, and a hash of a text ignores digits.
_TAG_LENGTH, _DIGITS_AS_LETTERS = 32, str.maketrans("0123456789", "bcdfghjklm")

_decode_analysis = msgpack.Decoder(Analysis).decode


class SamplePost(NamedTuple):
    text: str  # cleaned
    author: str | None
    analysis: bytes


def _format_tag(copy_index: int) -> str:
    return str(copy_index).translate(_DIGITS_AS_LETTERS).rjust(_TAG_LENGTH, "x")


def _read_sample(directory: Path, sample_size: int) -> dict[str, str | None]:
    """Return authors by cleaned text, for consecutive posts from the middle of each file."""
    files = [
        gzip.decompress(path.read_bytes()).splitlines()
        for path in sorted(directory.glob("*.jsonl.gz"))
    ]
    fraction, authors = min(sample_size / sum(map(len, files)), 1), {}
    for lines in files:
        margin = int(len(lines) * (1 - fraction) / 2)
        for post in map(json.loads, lines[margin : len(lines) - margin]):
            text = clean(post["text"]).text
            if clean(tagged_text := f"{text} {_format_tag(0)}").text == tagged_text:
                authors[text] = post.get("author")
    return authors


def write_cache(directory: Path, sample_size: int, path: Path, worker_count: int) -> None:
    """Analyse about `sample_size` posts of the .jsonl.gz files in `directory`."""
    authors = _read_sample(directory, sample_size)
    batches = ((texts, texts) for texts in batched(authors, executors.BATCH_SIZE, strict=False))
    results = executors.analyze_batches(
        batches, AnalysisConfig(), executors.ExecutorConfig(worker_count)
    )
    posts = [
        SamplePost(text, authors[text], msgpack.encode(analysis))
        for texts, analyses in results
        for text, analysis in zip(texts, analyses, strict=True)
    ]
    path.write_bytes(msgpack.encode(posts))


def read_cache(path: Path) -> list[SamplePost]:
    return msgpack.decode(path.read_bytes(), type=list[SamplePost])


def generate_lines(sample: Sequence[SamplePost]) -> Iterator[bytes]:
    """Yield tweets as JSON lines without end, in order of time."""
    for copy_index in count():
        for index, (text, author, _) in enumerate(sample):
            created_at = _START_TIME + _COPY_DURATION * (copy_index + index / len(sample))
            post = {
                "id": str(int(1000 * created_at.timestamp() - _TWEET_EPOCH_MS) << 22 | 1),
                "text": f"{text} {_format_tag(copy_index)}",
                "created_at": f"{created_at:%FT%TZ}",
                "author": author and f"{author}_{copy_index % 10}",
            }
            yield json.dumps(post).encode() + b"\n"


def _rename_phrases(analysis: Analysis, word: str) -> Analysis:
    """Put `word` before each unlinked mention of several words."""
    mentions, references = analysis.mentions, analysis.node_references
    for index, (mention, reference) in enumerate(zip(mentions, references, strict=True)):
        if " " in reference.label and not reference.entity:
            mentions[index] = replace(mention, label=f"{word} {mention.label}")
            references[index] = replace(
                reference, key=word + reference.key, label=f"{word} {reference.label}"
            )
    return analysis


def _replay_batch(analyses: dict[str, bytes], *arguments: Any) -> list[Analysis]:
    results = []
    for tagged_text in arguments[-1]:
        text, _, tag = tagged_text.rpartition(" ")
        if text in analyses:
            results.append(_rename_phrases(_decode_analysis(analyses[text]), tag[-4:]))
        else:  # a text with which the run probes its workers
            results.append(Analysis())
    return results


def install_replay(cache_path: Path) -> None:
    """Replace the models in this process with the analyses in `cache_path`."""
    analyses = {post.text: post.analysis for post in read_cache(cache_path)}
    executors._analyze_batch = partial(_replay_batch, analyses)


if __name__ == "__main__":
    from pipeline.cli import main

    install_replay(Path(sys.argv.pop(1)))
    main()
