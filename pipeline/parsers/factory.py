"""Construction of the parser that `--parser` selects.

The bundled encoder always supplies the entities and the word vectors.
"""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby, islice

from openie.tree import Token
from pipeline.parsers import clearnlp, stanza_adapter
from pipeline.parsers.document import ParsedDocument
from pipeline.text.model import TextModel, concatenate_annotations
from pipeline.text.segmentation import find_sentence_starts
from pipeline.text.tokenizer import SurfaceToken, WordTokenizer, get_preceding_whitespace
from pipeline.utils import optional_dependencies
from pipeline.utils.errors import ClaimgraphError


class DependencyParser:
    """The bundled text model, optionally combined with a spaCy or Stanza parser."""

    def __init__(self, name: str) -> None:
        self._word_tokenizer, self._model = WordTokenizer(), TextModel()
        self.fingerprint = self._model.fingerprint
        self._external_parser = None if name == "default" else _load_external_parser(name)

    def __call__(self, texts: Sequence[str]) -> list[ParsedDocument]:
        """Parse each of `texts`, which must not be blank."""
        if self._external_parser:
            return [
                self._annotate_external_parse(text, self._external_parser(text)) for text in texts
            ]
        surface_tokens_by_text = [self._word_tokenizer(text) for text in texts]
        segments_by_text = list(map(_split_segments, texts, surface_tokens_by_text, strict=True))
        segment_annotations = iter(
            self._model.annotate([words for segments in segments_by_text for words in segments])
        )
        annotations = [
            concatenate_annotations([*islice(segment_annotations, len(segments))])
            for segments in segments_by_text
        ]
        return [
            ParsedDocument(text, annotation.build_tokens(words), annotation.vectors)
            for text, words, annotation in zip(
                texts, surface_tokens_by_text, annotations, strict=True
            )
        ]

    def _annotate_external_parse(self, text: str, tokens: list[Token]) -> ParsedDocument:
        words = [
            SurfaceToken(token.text, get_preceding_whitespace(text, token.start))
            for token in tokens
        ]
        (annotation,) = self._model.annotate([words])
        annotation.assign_entities(tokens)
        return ParsedDocument(text, tokens, annotation.vectors)


def _split_segments(text: str, words: Mapping[int, SurfaceToken]) -> list[list[SurfaceToken]]:
    """Split `words`, keyed by their offsets in `text`, into parts that are parsed separately."""
    if not (starts := find_sentence_starts(text)):
        return [[*words.values()]]
    return [
        [words[offset] for offset in offsets]
        for _, offsets in groupby(words, lambda offset: bisect_right(starts, offset))
    ]


def _load_external_parser(name: str) -> Callable[[str], list[Token]]:
    if name == "stanza":
        return _load_stanza_parser()
    if name.startswith("spacy:"):
        return _load_spacy_parser(name.removeprefix("spacy:"))
    raise ClaimgraphError(f"unknown parser {name!r}: use default, stanza or spacy:MODEL")


def _load_spacy_parser(model_name: str) -> Callable[[str], list[Token]]:
    import spacy

    from pipeline.parsers import spacy_adapter

    try:
        nlp = spacy.load(model_name, exclude=["ner"])
    except OSError as error:
        raise ClaimgraphError(
            f"no spaCy model {model_name!r}: get it with `python -m spacy download {model_name}`"
        ) from error
    if "parser" not in nlp.pipe_names:
        raise ClaimgraphError(f"the spaCy model {model_name!r} has no dependency parser")
    is_universal = "obj" in nlp.pipe_labels["parser"]

    def parse_text(text: str) -> list[Token]:
        tokens = spacy_adapter.convert_spacy_doc(nlp(text))
        if not is_universal:
            clearnlp.convert_to_ud(tokens)
        return tokens

    return parse_text


def _load_stanza_parser() -> Callable[[str], list[Token]]:
    optional_dependencies.require_extra("stanza", ["stanza"], needed_by="--parser stanza")
    import stanza

    try:
        nlp = stanza.Pipeline(
            "en", processors="tokenize,mwt,pos,lemma,depparse", download_method=None, verbose=False
        )
    except FileNotFoundError as error:
        raise ClaimgraphError(
            "Stanza's English model is missing: in Python, run stanza.download('en')"
        ) from error
    return lambda text: stanza_adapter.convert_stanza_document(nlp(text), text)
