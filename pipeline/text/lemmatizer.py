"""Lemmatisation of words by their part-of-speech tags."""

from functools import lru_cache

from pipeline.text.lemma_dictionary import find_lemmas, predict_verb_lemma

_CONTRACTIONS = {
    **dict.fromkeys(("'s", "s", "'re", "re", "'m", "m", "ai", "r"), "be"),
    **dict.fromkeys(("'ve", "ve"), "have"),
    **dict.fromkeys(("'ll", "ll", "wo"), "will"),
    "ca": "can",
    "'d": "would",
}


@lru_cache(maxsize=200_000)
def lemmatize_word(word: str, pos: str, tag: str) -> str:
    word = word.lower().replace("’", "'").lstrip("#@") or word
    if word == "n't" or (word == "nt" and pos != "PROPN"):
        return "not"
    if pos in ("AUX", "VERB") and word in _CONTRACTIONS:
        return _CONTRACTIONS[word]
    if tag in ("VBD", "VBG", "VBN", "VBP", "VBZ"):
        lemmas = find_lemmas(word).get("verb")
        return lemmas[0] if lemmas else predict_verb_lemma(word) or word
    if tag == "NNS":
        # Suffix rules for out-of-vocabulary nouns would truncate "diabetes" and "AIDS".
        return find_lemmas(word).get("noun", [word])[0]
    return word


def find_verb_lemma(word: str) -> str | None:
    """Return the lemma of `word` if the dictionary lists it as an inflected verb, or else None.

    `married` gives `marry`, and `greed` gives None.
    """
    lemmas = find_lemmas(word).get("verb", [word])
    return None if word in lemmas else lemmas[0]
