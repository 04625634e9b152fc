"""Compilation of the merging lexicon from WordNet and static word vectors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np
from lemminflect import getAllLemmas, getInflection
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pipeline.merging.lexicon import (
    CANONICAL_NOUNS,
    CANONICAL_VERBS,
    LEXICON_PATH,
    NOUN_CATEGORIES,
    WordClass,
    WordRelation,
    compute_pair_key,
)
from pipeline.pretrained.downloads import PretrainedModel
from pipeline.pretrained.wordnet import Synset, WordNet

STATIC_MODEL = PretrainedModel(
    "minishlab/potion-base-8M",
    "bf8b056651a2c21b8d2565580b8569da283cab23",
    ("model.safetensors", "tokenizer.json"),
)
_DIMENSION_COUNT = 96  # the model's dimensions are principal components, in descending order
_MAX_SENSES = 3
_MAX_SIBLINGS = 40
_MIN_CLASS_SIMILARITY = 0.45
_CLASSES_BY_POS = dict(zip("nvar", WordClass, strict=False))
_CATEGORY_INDEXES = {
    f"noun.{name}": index for index, names in enumerate(NOUN_CATEGORIES.values()) for name in names
}


def _list_synsets(wordnet: WordNet, word: str, pos: str, limit: int | None = None) -> list[Synset]:
    return [wordnet.get_synset(sense.synset) for sense in wordnet.get_senses(word, pos)[:limit]]


def _count_uses(wordnet: WordNet, word: str, pos: str) -> int:
    return sum(sense.count + 1 for sense in wordnet.get_senses(word, pos))


def _list_words(wordnet: WordNet, vocabulary: Iterable[str]) -> list[str]:
    """Return the model's whole words, the curated words, and all verbs with their participles."""
    verbs = [verb for verb in wordnet.list_lemmas("v") if verb.isalpha()]
    participles = [form for verb in verbs for form in getInflection(verb, "VBN")]
    words = {*vocabulary, *verbs, *participles}
    curated_words = {*CANONICAL_NOUNS, *CANONICAL_VERBS}
    return sorted({word for word in words if word.isascii() and word.isalpha()} | curated_words)


def _find_place(wordnet: WordNet, word: str) -> str | None:
    """Return `word` if it names a place, or the place that it is the adjective of."""
    synsets = _list_synsets(wordnet, word, "n", 1)
    if synsets and synsets[0].is_named_entity and synsets[0].category == "noun.location":
        return word
    for adjective in _list_synsets(wordnet, word, "a", 1):
        for synset in map(wordnet.get_synset, adjective.get_related_ids("\\")):
            if synset.is_named_entity and synset.category in ("noun.location", "noun.object"):
                return min(synset.lemmas, key=lambda name: name[:3].lower() != word[:3]).lower()
    return None


def _classify_word(wordnet: WordNet, word: str) -> int:
    counts = {pos: _count_uses(wordnet, word, pos) for pos in _CLASSES_BY_POS}
    classes = 0
    for pos, count in counts.items():
        if count and 4 * count >= max(counts.values()):
            classes |= _CLASSES_BY_POS[pos]
    if _find_place(wordnet, word):
        return WordClass.PLACE
    is_name = all(synset.is_named_entity for synset in _list_synsets(wordnet, word, "n"))
    return WordClass.NAME if classes == WordClass.NOUN and is_name else classes


def _iter_related_words(
    wordnet: WordNet, word: str, pos: str
) -> Iterator[tuple[Iterable[str], WordRelation]]:
    def follow_pointers(synsets: Iterable[Synset], *symbols: str) -> list[Synset]:
        return [wordnet.get_synset(i) for item in synsets for i in item.get_related_ids(*symbols)]

    def list_lemmas(synsets: Iterable[Synset]) -> list[str]:
        """Return the lemmas for which one of `synsets` is a frequent sense."""
        return [
            lemma.lower()
            for synset in synsets
            for lemma in synset.lemmas
            if synset in _list_synsets(wordnet, lemma, pos, _MAX_SENSES)
        ]

    synsets = _list_synsets(wordnet, word, pos, _MAX_SENSES)
    parents = follow_pointers(synsets, "@")
    siblings = follow_pointers(follow_pointers(synsets[:1], "@"), "~")
    yield list_lemmas(synsets), WordRelation.SYNONYM
    yield list_lemmas(parents + follow_pointers(parents, "@")), WordRelation.HYPERNYM
    yield list_lemmas(siblings if len(siblings) <= _MAX_SIBLINGS else []), WordRelation.SIBLING
    antonyms = follow_pointers(_list_synsets(wordnet, word, pos), "!")
    yield [lemma.lower() for item in antonyms for lemma in item.lemmas], WordRelation.ANTONYM


def _compile_relations(wordnet: WordNet, indexes: dict[str, int]) -> dict[int, int]:
    relations: dict[int, int] = defaultdict(int)
    for (word, index), pos in product(indexes.items(), "nvar"):
        for related_words, relation in _iter_related_words(wordnet, word, pos):
            for related_word in filter(indexes.__contains__, set(related_words) - {word}):
                relations[compute_pair_key(index, indexes[related_word], pos == "v")] |= relation
    return dict(sorted(relations.items()))


def _assign_verb_classes(
    wordnet: WordNet, indexes: dict[str, int], vectors: NDArray[np.float32]
) -> dict[str, str]:
    """Map each verb to its curated group, or else to its most similar more frequent synonym."""
    classes = dict(CANONICAL_VERBS)
    verbs = sorted(indexes, key=lambda word: -_count_uses(wordnet, word, "v"))
    for verb in (verb for verb in verbs if verb not in classes):
        synonyms, _ = next(_iter_related_words(wordnet, verb, "v"))
        scored_synonyms = [
            (float(vectors[indexes[verb]] @ vectors[indexes[synonym]]), synonym)
            for synonym in synonyms
            if synonym in CANONICAL_VERBS or classes.get(synonym) == synonym
        ]
        similarity, synonym = max(scored_synonyms, default=(0.0, verb))
        classes[verb] = classes[synonym] if similarity >= _MIN_CLASS_SIMILARITY else verb
    return classes


def _find_lemma(wordnet: WordNet, word: str, pos: str) -> str:
    lemmas: Sequence[str] = getAllLemmas(word, pos).get(pos, (word,))
    return max(lemmas, key=lambda lemma: _count_uses(wordnet, lemma, pos[0].lower()))


def compile_lexicon(wordnet: WordNet) -> None:
    """Write the lexicon to LEXICON_PATH."""
    weights_path, tokenizer_path = STATIC_MODEL.fetch_files()
    embeddings = load_file(weights_path)["embeddings"]
    tokenizer = Tokenizer.from_file(str(tokenizer_path)).compile()
    words = _list_words(wordnet, tokenizer.get_vocab())
    indexes = {word: index for index, word in enumerate(words)}
    encode_word = partial(tokenizer.encode, add_special_tokens=False, padding=None)
    vectors = np.array([embeddings[encode_word(word).ids].sum(0) for word in words])
    norms = np.linalg.norm(vectors, axis=1)
    vectors = vectors[:, :_DIMENSION_COUNT]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    relations = _compile_relations(wordnet, indexes)
    verb_classes = _assign_verb_classes(wordnet, indexes, vectors)
    word_columns = {
        "noun": [
            _find_place(wordnet, word) or _find_lemma(wordnet, word, "NOUN") for word in words
        ],
        "verb": [_find_lemma(wordnet, word, "VERB") for word in words],
        "verb_class": [verb_classes[word] for word in words],
    }
    first_senses = [_list_synsets(wordnet, word, "n", 1) for word in words]
    arrays = {
        "words": np.frombuffer("\n".join(words).encode(), np.uint8),
        "vectors": np.round(vectors / np.abs(vectors).max() * 31).astype(np.int8),
        # The model scales a vector by the rarity of its word.
        "weight": np.minimum(norms / np.quantile(norms, 0.9) * 255, 255).astype(np.uint8),
        "classes": np.array([_classify_word(wordnet, word) for word in words], np.uint8),
        "category": np.array(
            [_CATEGORY_INDEXES[senses[0].category] if senses else -1 for senses in first_senses],
            np.int8,
        ),
        "pair_keys": np.array(list(relations), np.int64),
        "pair_relations": np.array(list(relations.values()), np.uint8),
    } | {
        name: np.array([indexes.get(value, index) for index, value in enumerate(values)], np.uint16)
        for name, values in word_columns.items()
    }
    np.savez_compressed(LEXICON_PATH, allow_pickle=False, **arrays)
