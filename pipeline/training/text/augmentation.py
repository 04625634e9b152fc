"""Data augmentation that rewrites edited English in social media style and keeps its annotations
valid.
"""

from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from random import Random

from lemminflect import getInflection

from pipeline.text.labels import ENTITY_TAGS
from pipeline.text.tokenizer import PrecedingWhitespace
from pipeline.training.examples import OUTSIDE_TAGS, AnnotatedWord, Example

_TITLE_CASE_STOP_WORDS = set("a an the of in on to for and or at by as with from 's n't".split())
_REPORTING_VERBS = {
    "say": "says",
    "find": "finds",
    "show": "shows",
    "warn": "warns",
    "suggest": "suggests",
}
_SOURCE_NOUNS = ("study", "report", "police", "official", "expert", "survey", "doctor", "source")
_NAME_SUBSTITUTION_PROBABILITY = 0.3
_SUBJECT_DEPS = ("nsubj", "nsubj:pass")
_ENTITY_BEGIN_TAGS = frozenset(tag for tag in ENTITY_TAGS if tag.startswith("B"))


def copy_example(example: Example) -> Example:
    """Return a copy of `example` that shares no words or head references with it."""
    copies = {word: copy(word) for word in example.words}
    for word_copy in copies.values():
        word_copy.head = copies[word_copy.head] if word_copy.head else None
    return replace(example, words=list(copies.values()))


def _inflect_lemma(lemma: str, tag: str) -> str:
    return str(next(iter(getInflection(lemma, tag)), lemma))


def _find_root(words: list[AnnotatedWord]) -> AnnotatedWord:
    return next(word for word in words if word.head is None)


def _find_children(
    words: list[AnnotatedWord], head: AnnotatedWord, *deps: str
) -> list[AnnotatedWord]:
    return [word for word in words if word.head is head and word.dep in deps]


def _is_in_subtree(word: AnnotatedWord | None, subtree_root: AnnotatedWord) -> bool:
    while word and word is not subtree_root:
        word = word.head
    return word is subtree_root


def _remove_subtree(words: list[AnnotatedWord], subtree_root: AnnotatedWord) -> list[AnnotatedWord]:
    remaining_words, whitespace = [], None
    for word in words:
        if _is_in_subtree(word, subtree_root):
            whitespace = whitespace or word.whitespace
        else:
            if whitespace and word.text[0].isalnum():
                word.whitespace = PrecedingWhitespace.SPACE
            remaining_words.append(word)
            whitespace = None
    return remaining_words


def _create_punctuation(
    symbol: str, head: AnnotatedWord, whitespace: PrecedingWhitespace = PrecedingWhitespace.NONE
) -> AnnotatedWord:
    tag = "PUNCT ," if symbol in ",-|" else "PUNCT :"
    return AnnotatedWord(symbol, whitespace, symbol, tag, head, "punct", OUTSIDE_TAGS)


def is_headline_candidate(example: Example) -> bool:
    """Return whether `example` has a noun or proper noun as its subject and is not a question."""
    subjects = _find_children(example.words, _find_root(example.words), *_SUBJECT_DEPS)
    is_question = example.words[-1].text == "?"
    return bool(subjects) and subjects[0].tag.startswith(("NOUN", "PROPN")) and not is_question


def _rewrite_verb_for_headline(
    words: list[AnnotatedWord], verb: AnnotatedWord, rng: Random
) -> list[AnnotatedWord]:
    """Rewrite `verb` in headline tense: `has bought` as `buys`, `will buy` as `to buy`, `was hurt`
    as `hurt`.
    """
    subjects = _find_children(words, verb, *_SUBJECT_DEPS)
    auxiliaries = _find_children(words, verb, "aux", "aux:pass", "cop")
    lemmas = [auxiliary.lemma for auxiliary in auxiliaries]
    if not subjects or subjects[0].tag.startswith("PRON"):
        return words
    if (
        lemmas[:1] == ["will"]
        and not any(word.lemma == "not" for word in words)
        and rng.random() < 0.7
    ):
        auxiliaries[0].text, auxiliaries[0].tag, auxiliaries[0].dep = "to", "PART TO", "mark"
        auxiliaries[0].whitespace = PrecedingWhitespace.SPACE
    elif set(lemmas) <= {"be", "have"} and rng.random() < 0.85:
        for auxiliary in auxiliaries:
            words = _remove_subtree(words, auxiliary)
        if "be" not in lemmas and verb.tag in ("VERB VBD", "VERB VBN"):
            is_plural = subjects[0].tag.endswith("S") or _find_children(words, subjects[0], "conj")
            verb_tag = "VBP" if is_plural else "VBZ"
            verb.text, verb.tag = _inflect_lemma(verb.lemma, verb_tag), f"VERB {verb_tag}"
    return words


def rewrite_as_headline(words: list[AnnotatedWord], rng: Random) -> list[AnnotatedWord]:
    """Rewrite `words` as a headline: `A mayor has resigned, as promised.` as `Mayor resigns`."""
    root = _find_root(words)
    for word in list(words):
        is_article = word.dep == "det" and word.lemma in ("a", "the")
        is_possessive = word.tag == "PRON PRP$" and word.dep == "nmod:poss"
        is_optional_modifier = word.dep in ("parataxis", "appos", "acl:relcl", "discourse") or (
            word.head is root and word.dep in ("advcl", "conj", "cc", "advmod")
        )
        drop_probability = (
            0.95 if is_article else 0.6 if is_possessive or is_optional_modifier else 0
        )
        if word.dep in ("nmod", "obl") and len(words) > 16:
            drop_probability = 0.3
        if word.lemma != "not" and rng.random() < drop_probability:
            words = _remove_subtree(words, word)
    for word in list(words):
        if word is root or word.dep == "ccomp" or (word.head is root and word.dep == "conj"):
            words = _rewrite_verb_for_headline(words, word, rng)
        elif word.text == "and" and word.head and word.head.tag[0] in "NP" and rng.random() < 0.3:
            vars(word).update(vars(_create_punctuation(",", word.head)))
    words = strip_final_punctuation(words)
    words[0].text = words[0].text[0].upper() + words[0].text[1:]
    return words


def strip_final_punctuation(words: list[AnnotatedWord]) -> list[AnnotatedWord]:
    while len(words) > 1 and words[-1].text in (".", "!", ",") and words[-1].head:
        words = _remove_subtree(words, words[-1])
    return words


def randomize_case(example: Example, rng: Random, *, title_probability: float) -> Example:
    """Convert `example` to Title Case with `title_probability`, or to upper or lower case with
    probability 0.12.
    """
    random_value = rng.random()
    if random_value >= title_probability + 0.12:
        return example
    example, capitalize_stop_words = copy_example(example), rng.random() < 0.4
    for word in example.words:
        if random_value < title_probability:
            stays_lowercase = word.text in _TITLE_CASE_STOP_WORDS and not (
                capitalize_stop_words and word.text.isalpha()
            )
            word.text = word.text if stays_lowercase else word.text[0].upper() + word.text[1:]
        else:
            word.text = (
                word.text.upper() if random_value < title_probability + 0.03 else word.text.lower()
            )
    return example


def _group_entities(words: list[AnnotatedWord]) -> list[tuple[str, list[AnnotatedWord]]]:
    """Split `words` into entities with their B- tag, and other words with an empty tag."""
    groups: list[tuple[str, list[AnnotatedWord]]] = []
    for word in words:
        tag = min(word.entity_tags) if len(word.entity_tags) == 1 else ""
        if tag.startswith("I-") and groups:
            groups[-1][1].append(word)
        else:
            is_name = tag.startswith("B-") and word.text[0].isalpha()
            groups.append((tag if is_name else "", [word]))
    return groups


class NameSubstitutor:
    """Replaces names with others of their type, so that the tagger must rely on context."""

    def __init__(self, examples: Iterable[Example]) -> None:
        names: dict[str, dict[str, list[AnnotatedWord]]] = defaultdict(dict)
        for example in examples:
            for tag, words in _group_entities(example.words):
                if tag:
                    names[tag][" ".join(word.text for word in words)] = words
        self._names_by_tag = {tag: list(by_text.values()) for tag, by_text in names.items()}

    def substitute_names(self, example: Example, rng: Random) -> Example:
        words = []
        for tag, group in _group_entities(example.words):
            if tag and rng.random() < _NAME_SUBSTITUTION_PROBABILITY:
                name = [copy(word) for word in rng.choice(self._names_by_tag[tag])]
                name[0].whitespace = group[0].whitespace
                for word in name if group[0].text.islower() else ():
                    word.text = word.text.lower()
                words += name
            else:
                words += group
        return Example(words)


class Augmenter:
    """A generator of synthetic headlines and posts from treebank sentences."""

    def __init__(self, treebank: list[Example], rng: Random) -> None:
        self._rng = rng
        words = [word for example in treebank for word in example.words if word.text.isalpha()]
        self._proper_nouns = [word.text for word in words if word.tag == "PROPN NNP"]
        self._nouns = [word.text for word in words if word.tag == "NOUN NN"]
        # Verbs that are also nouns ("floods", "plans"), keyed by transitivity.
        nouns = {word.lemma for word in words if word.tag.startswith("NOUN")}
        verbs: dict[bool, set[str]] = {True: set(), False: set()}
        for example in treebank:
            for word in example.words:
                if word.tag.startswith("VERB") and word.lemma in nouns and word.lemma.isalpha():
                    verbs[bool(_find_children(example.words, word, "obj"))].add(word.lemma)
        self._noun_like_verbs = {
            is_transitive: sorted(lemmas) for is_transitive, lemmas in verbs.items()
        }

    def _substitute_words(self, words: list[AnnotatedWord]) -> None:
        """Randomly substitute a noun-like verb or a synthetic name, so that the model must rely on
        syntax.
        """
        rng, root = self._rng, _find_root(words)
        has_simple_valency = not _find_children(
            words, root, "ccomp", "xcomp", "compound:prt", "iobj"
        )
        if root.tag.startswith("VERB VB") and has_simple_valency and rng.random() < 0.25:
            root.lemma = rng.choice(self._noun_like_verbs[bool(_find_children(words, root, "obj"))])
            root.text = _inflect_lemma(root.lemma, root.tag.split()[1])
        for noun in _find_children(words, root, "obj", *_SUBJECT_DEPS):
            has_no_dependents = not any(word.head is noun for word in words)
            if has_no_dependents and noun.tag == "PROPN NNP" and rng.random() < 0.4:
                prefix_name, suffix_name = rng.choices(self._proper_nouns, k=2)
                noun.text, noun.entity_tags = (
                    (prefix_name[:3] + suffix_name[-3:]).capitalize(),
                    _ENTITY_BEGIN_TAGS,
                )

    def _sample_source_word(self) -> AnnotatedWord:
        if self._rng.random() < 0.4:
            return AnnotatedWord(self._rng.choice(self._proper_nouns), tag="PROPN NNP")
        noun = self._rng.choice(_SOURCE_NOUNS if self._rng.random() < 0.7 else self._nouns)
        return AnnotatedWord(noun, tag="NOUN NN", entity_tags=OUTSIDE_TAGS)

    def _add_attribution(self, words: list[AnnotatedWord]) -> list[AnnotatedWord]:
        """Add a source attribution to `words`: `Study: X`, `X: study`, `X - study` or `X, study
        says`.
        """
        root, source, style = _find_root(words), self._sample_source_word(), self._rng.random()
        if style < 0.35:
            source.text, source.dep = source.text[0].upper() + source.text[1:], "root"
            root.head, root.dep = source, "parataxis"
            return [source, _create_punctuation(":", root), *words]
        if style < 0.6:
            source.head, source.dep = root, "parataxis"
            separator = self._rng.choice("::-|")
            return [
                *words,
                _create_punctuation(separator, source, PrecedingWhitespace(separator != ":")),
                source,
            ]
        base_form, third_person_form = self._rng.choice(list(_REPORTING_VERBS.items()))
        verb = AnnotatedWord(
            third_person_form, tag="VERB VBZ", dep="root", entity_tags=OUTSIDE_TAGS
        )
        if source.text in _SOURCE_NOUNS and self._rng.random() < 0.4:
            source.text, source.tag = _inflect_lemma(source.text, "NNS"), "NOUN NNS"
            verb.text, verb.tag = base_form, "VERB VBP"
        root.head, root.dep, source.head, source.dep = verb, "ccomp", verb, "nsubj"
        return [*words, _create_punctuation(",", root), source, verb]

    def _create_handle(self, root: AnnotatedWord) -> AnnotatedWord:
        name = "".join(self._rng.choices(self._proper_nouns, k=self._rng.choice((1, 2))))
        text = "@" + (name.lower() if self._rng.random() < 0.4 else name)
        return AnnotatedWord(
            text, tag="PROPN NNP", head=root, dep="vocative", entity_tags=_ENTITY_BEGIN_TAGS
        )

    def _add_hashtags_and_handles(self, words: list[AnnotatedWord]) -> list[AnnotatedWord]:
        """Convert random nouns in `words` to hashtags or handles, and add leading handles and
        trailing hashtags.
        """
        rng, root = self._rng, _find_root(words)
        for word in words:
            if word.text.isalpha() and word.tag.startswith("PROPN") and rng.random() < 0.4:
                is_single_word_name = word.dep != "flat" and not _find_children(
                    words, word, "flat", "compound"
                )
                word.text = (rng.choice("@#") if is_single_word_name else "#") + word.text
            elif word.text.isalpha() and word.tag.startswith("NOUN") and rng.random() < 0.1:
                word.text = "#" + word.text
        if rng.random() < 0.3:
            words = [*(self._create_handle(root) for _ in range(rng.choice((1, 1, 2, 3)))), *words]
        for _ in range(rng.choice((0, 0, 0, 1, 2))):
            text = "#" + rng.choice(rng.choice((self._proper_nouns, self._nouns)))
            words = [*words, AnnotatedWord(text, tag="X ADD", head=root, dep="discourse")]
        return words

    def add_repost_prefix(self, example: Example) -> Example:
        """Put `RT @name:` before `example`, where it is no label and must not become the root."""
        words = copy_example(example).words
        root = next((word for word in words if word.dep == "root"), None)
        marker = AnnotatedWord("RT", tag="X ADD", head=root, dep="discourse")
        handle = self._create_handle(marker)
        return Example([marker, handle, _create_punctuation(":", marker), *words])

    def generate_headline(self, example: Example, *, title_probability: float) -> Example:
        words = copy_example(example).words
        self._substitute_words(words)
        words = rewrite_as_headline(words, self._rng)
        if self._rng.random() < 0.2:
            words = self._add_attribution(words)
        if self._rng.random() < 0.15:
            words = self._add_hashtags_and_handles(words)
        return randomize_case(Example(words), self._rng, title_probability=title_probability)

    def generate_post(self, sentences: list[Example]) -> Example:
        """Concatenate `sentences`, each keeping its root, and add punctuation, whitespace and case
        noise.
        """
        rng, words = self._rng, list[AnnotatedWord]()
        is_informal, has_tags = rng.random() < 0.35, rng.random() < 0.25
        for sentence in sentences:
            sentence_words = copy_example(sentence).words
            if is_informal and rng.random() < 0.7:
                sentence_words = strip_final_punctuation(sentence_words)
            if has_tags:
                sentence_words = self._add_hashtags_and_handles(sentence_words)
            sentence_words[0].whitespace = (
                PrecedingWhitespace.NEWLINE
                if words and rng.random() < 0.3
                else PrecedingWhitespace.SPACE
            )
            words += sentence_words
        for word in words:
            if is_informal and word.text in ("n't", "'m", "'re", "'ve"):
                word.text = word.text.replace("'", "")
            if word.whitespace == PrecedingWhitespace.SPACE and rng.random() < 0.002:
                word.whitespace = PrecedingWhitespace.NEWLINE
        if rng.random() < 0.08:
            for word in words:
                word.whitespace = max(word.whitespace, PrecedingWhitespace.SPACE)
        return randomize_case(Example(words), self._rng, title_probability=0.04)
