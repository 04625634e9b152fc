"""The text model as a spaCy pipeline, for programs that work with a `Doc`."""

import numpy as np
import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import DummyTokenizer, get_words_and_spaces
from spacy.vocab import Vocab

from pipeline.text.model import TextModel
from pipeline.text.tokenizer import SurfaceToken, WordTokenizer, get_preceding_whitespace

COMPONENT_NAME = "claimgraph_text"


class DocTokenizer(DummyTokenizer):
    """`WordTokenizer` as a spaCy tokenizer. It has no state to serialise."""

    def __init__(self, vocab: Vocab) -> None:
        self.vocab = vocab

    def __call__(self, text: str) -> Doc:
        words = [token.text for token in WordTokenizer()(text).values()]
        return Doc(self.vocab, *get_words_and_spaces(words, text))


def _get_surface_tokens(doc: Doc) -> dict[int, SurfaceToken]:
    """Return the non-whitespace tokens of `doc`, keyed by their character offsets."""
    text = doc.text
    return {
        token.idx: SurfaceToken(token.text, get_preceding_whitespace(text, token.idx))
        for token in doc
        if not token.is_space
    }


@Language.factory(COMPONENT_NAME)
class Annotator:
    def __init__(self, nlp: Language, name: str) -> None:
        self._model = TextModel()

    def __call__(self, doc: Doc) -> Doc:
        if not (surface_tokens := _get_surface_tokens(doc)):
            return doc
        (annotation,) = self._model.annotate([list(surface_tokens.values())])
        words = [token for token in doc if token.idx in surface_tokens]
        # Attach whitespace tokens to the first word, since spaCy requires every token to have a
        # head.
        whitespace_labels = ("SPACE", "_SP", "dep", " ")
        labels = dict.fromkeys(doc, (whitespace_labels, words[0]))
        for word, token, head in zip(
            words, annotation.build_tokens(surface_tokens), annotation.heads, strict=True
        ):
            labels[word] = (token.pos, token.tag, token.dep, token.lemma), words[head]
        rows = [
            [*map(doc.vocab.strings.add, word_labels), (head.i - word.i) % 2**64]
            for word, (word_labels, head) in labels.items()
        ]
        doc.from_array(["POS", "TAG", "DEP", "LEMMA", "HEAD"], np.array(rows, np.uint64))  # type: ignore[arg-type]
        doc.set_ents(
            [
                Span(doc, words[start].i, words[end - 1].i + 1, entity_type)
                for start, end, entity_type in annotation.entities
            ]
        )
        doc.tensor = np.zeros((len(doc), annotation.vectors.shape[1]), np.float32)
        doc.tensor[[word.i for word in words]] = annotation.vectors
        return doc


def load() -> Language:
    """Return an English spaCy pipeline that tokenises and annotates with the bundled text model."""
    nlp = spacy.blank("en")
    nlp.tokenizer = DocTokenizer(nlp.vocab)
    nlp.add_pipe(COMPONENT_NAME)
    return nlp
