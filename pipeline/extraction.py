"""Public API for extracting triples from posts, without a database or Django."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched

from pipeline.analysis.executors import BATCH_SIZE, ExecutorConfig, analyze_batches
from pipeline.analysis.serializers import OutputRecord, serialize_analysis
from pipeline.schema.analysis import Analysis
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.sources.records import PostRecord, validate_text
from pipeline.text.cleaning import CleanedText, clean
from pipeline.text.language_detection import is_english_code

_BatchContext = tuple[list[tuple[PostRecord, CleanedText]], list[str]]


def extract_posts(
    batches: Iterable[Sequence[PostRecord]], config: AnalysisConfig, executor_config: ExecutorConfig
) -> Iterator[OutputRecord]:
    """Yield one output record for each post in `batches`, in input order."""

    def iter_jobs() -> Iterator[tuple[_BatchContext, list[str]]]:
        for batch in batches:
            cleaned_posts = [(post, clean(post.text)) for post in batch]
            texts = [
                *dict.fromkeys(
                    cleaned_text.text
                    for post, cleaned_text in cleaned_posts
                    if is_english_code(post.language)
                )
            ]
            yield (cleaned_posts, texts), texts

    for (cleaned_posts, texts), analyses in analyze_batches(
        iter_jobs(), config, executor_config, include_clauses=True
    ):
        analyses_by_text = dict(zip(texts, analyses, strict=True))
        for post, cleaned_post in cleaned_posts:
            analysis = (
                analyses_by_text[cleaned_post.text]
                if is_english_code(post.language)
                else Analysis(is_english=False)
            )
            yield serialize_analysis(post, cleaned_post.offsets, analysis)


def extract(
    texts: Iterable[str], *, workers: int = 1, parser: str = "default", nre: str = "cnn"
) -> Iterator[OutputRecord]:
    """Yield the record that `claimgraph extract` prints for each text, with its index as the id.

    >>> [post] = extract(["Zentra didn't buy Kelvo."])
    >>> [(t["subject"], t["predicate"], t["object"], t["reading"]) for t in post["triples"]]
    [('Zentra', 'buy', 'Kelvo', 'denied')]
    """
    if isinstance(texts, str):
        raise TypeError("extract takes a list of texts, not one string")

    posts = (_build_post(index, text) for index, text in enumerate(texts))
    return extract_posts(
        batched(posts, BATCH_SIZE, strict=False),
        AnalysisConfig(parser, nre),
        ExecutorConfig(workers),
    )


def _build_post(index: int, text: str) -> PostRecord:
    try:
        return PostRecord(str(index), validate_text(text))
    except ValueError as error:
        raise ValueError(f"text {index}: {error}") from None
