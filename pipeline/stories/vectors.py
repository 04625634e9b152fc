"""Term weights, and products of weighted terms in which related words also match."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pipeline.merging.lexicon import LEXICON_PATH
from pipeline.stories.terms import is_name
from pipeline.utils.model_files import MODEL_DIRECTORY

if TYPE_CHECKING:
    from scipy import sparse

type Weights = Mapping[str, float]
type Matrix = NDArray[np.float32]

TERM_WEIGHTS_PATH = MODEL_DIRECTORY / "story_term_weights.npz"
_NUMBER_WEIGHT = 0.4
# The part of a match that comes from word vectors instead of equal spelling.
_SEMANTIC_FRACTION = 0.35
_MAX_BATCH_ROWS = 200


@cache
def _load_term_weights() -> dict[str, float]:
    with np.load(TERM_WEIGHTS_PATH) as arrays:
        terms = arrays["terms"].tobytes().decode().split("\n")
        return dict(zip(terms, (arrays["weights"] / 255).tolist(), strict=True))


@cache
def _load_word_vectors() -> tuple[dict[str, int], Matrix]:
    """Return each word's row, and the vectors. The last row, for unknown words, is zero."""
    with np.load(LEXICON_PATH) as arrays:
        words = arrays["words"].tobytes().decode().split("\n")
        vectors = np.pad(arrays["vectors"], ((0, 1), (0, 0))).astype(np.float32)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)
    return {word: row for row, word in enumerate(words)}, vectors


@lru_cache(maxsize=200_000)
def get_term_weight(term: str) -> float:
    """Return how rare `term` is in posts of any topic, from 0 to 1."""
    return _NUMBER_WEIGHT if term[0].isdigit() else _load_term_weights().get(term, 1.0)


def apply_term_weights(terms: Weights) -> dict[str, float]:
    return {term: factor * get_term_weight(term) for term, factor in terms.items()}


def _batch_components(components: Sequence[Sequence[int]]) -> Iterator[list[Sequence[int]]]:
    batch: list[Sequence[int]] = []
    for component in components:
        if batch and sum(map(len, batch)) + len(component) > _MAX_BATCH_ROWS:
            yield batch
            batch = []
        batch.append(component)
    if batch:
        yield batch


class Embedding(NamedTuple):
    """Rows of weighted terms, as exact terms and as sums of word vectors."""

    lexical: sparse.csr_array
    semantic: Matrix

    def select_rows(self, rows: slice | NDArray[np.intp]) -> Embedding:
        return Embedding(self.lexical[rows], self.semantic[rows])

    def compute_products(self, other: Embedding) -> Matrix:
        """Return the inner product of each row with each row of `other`."""
        products: Matrix = (self.lexical @ other.lexical.T).toarray()
        products += self.semantic @ other.semantic.T
        return products

    def iter_own_products(self, components: Sequence[Sequence[int]]) -> Iterator[Matrix]:
        """Yield the inner products within each of `components`, which are lists of rows."""
        # Each sparse operation has a large fixed cost, so small components share one.
        for batch in _batch_components(components):
            part = self.select_rows(np.concatenate(batch))
            products, start = part.compute_products(part), 0
            for component in batch:
                rows = slice(start, start := start + len(component))
                yield np.ascontiguousarray(products[rows, rows])

    def compute_squared_norms(self) -> Matrix:
        return np.asarray(self.lexical.power(2).sum(axis=1) + (self.semantic**2).sum(axis=1))


def get_word_vectors(terms: Sequence[str]) -> Matrix:
    """Return a unit vector for each of `terms`, or a zero vector for an unknown one."""
    word_rows, word_vectors = _load_word_vectors()
    return word_vectors[[word_rows.get(term, -1) for term in terms]]


def build_term_matrix(rows: Sequence[Weights]) -> tuple[sparse.csr_array, list[str]]:
    """Return `rows` as a sparse matrix, and the term of each column."""
    from scipy import sparse  # slow to import, and most commands build no matrix

    indexes = {term: index for index, term in enumerate(dict.fromkeys(chain.from_iterable(rows)))}
    matrix = sparse.csr_array(
        (
            np.fromiter(chain.from_iterable(row.values() for row in rows), np.float32),
            np.fromiter(map(indexes.__getitem__, chain.from_iterable(rows)), np.int32),
            np.cumsum([0, *map(len, rows)], dtype=np.int32),
        ),
        shape=(len(rows), len(indexes)),
    )
    return matrix, list(indexes)


def embed_weights(rows: Sequence[Weights]) -> tuple[Embedding, Embedding]:
    """Return the embeddings of the names and of the other terms of `rows`."""
    matrix, terms = build_term_matrix(rows)
    vectors = get_word_vectors(terms) * np.float32(_SEMANTIC_FRACTION**0.5)
    lexical_scales = np.sqrt(1 - (vectors**2).sum(axis=1))
    name_mask = np.array([is_name(term) for term in terms], np.bool_)

    def embed_columns(mask: NDArray[np.bool_]) -> Embedding:
        columns = matrix[:, mask]
        return Embedding((columns * lexical_scales[mask]).tocsr(), columns @ vectors[mask])

    return embed_columns(name_mask), embed_columns(~name_mask)
