import json
import weakref
from functools import cache
from itertools import product
from random import Random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.analysis.analyzer import analyze_texts, get_analyzer
from pipeline.frames import role_classifier
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.text import component
from pipeline.text.cleaning import clean
from pipeline.text.decoding import decode_projective_trees
from pipeline.text.language_detection import is_english
from pipeline.text.model import _split_windows
from pipeline.text.tokenizer import PrecedingWhitespace, SurfaceToken
from pipeline.utils import model_files
from pipeline.utils.errors import ClaimgraphError
from webviz.management.commands.demo import DEMO_POSTS_PATH


@pytest.fixture(scope="module")
def nlp():
    return component.load()


def test_spacy_component_sets_entities_dependencies_and_sentences(nlp):
    doc = nlp("Maria Lopez visited Peru.\nShe liked it.")
    assert [(entity.text, entity.label_) for entity in doc.ents] == [
        ("Maria Lopez", "person"),
        ("Peru", "place"),
    ]
    assert [(t.lemma_, t.dep_, t.head.text) for t in doc[2:4]] == [
        ("visit", "root", "visited"),
        ("peru", "obj", "visited"),
    ]
    assert [sentence.root.text for sentence in doc.sents] == ["visited", "liked"]


def test_tokenizer_keeps_hashtags_and_splits_negation(nlp):
    tokens = [token.text for token in nlp.make_doc("@NASA's #Mars rover DOESN'T like $AAPL")]
    assert tokens == ["@NASA", "'s", "#Mars", "rover", "DOES", "N'T", "like", "$AAPL"]


@pytest.mark.parametrize(
    "text", ["The dam held the flood. " * 300, "antidisestablishmentarianism " * 700]
)
def test_spacy_component_long_text_annotates_every_token(nlp, text):
    doc = nlp(text)
    assert all(token.dep_ for token in doc)
    assert np.abs(doc.tensor).sum(1).all()


def test_load_head_with_mismatched_fingerprint_raises_error():
    with pytest.raises(ClaimgraphError, match="another encoder"):
        model_files.load_head_model(model_files.ARC_LABELS_PATH, "not this one")


def _is_projective_forest(heads):
    def get_root_path(word):
        path = [word]
        for _ in heads:
            path.append(heads[path[-1]])
        return path

    return all(
        heads[get_root_path(word)[-1]] == get_root_path(word)[-1]
        and all(
            head in get_root_path(inner_word)
            for inner_word in range(min(word, head), max(word, head))
        )
        for word, head in enumerate(heads)
    )


@given(st.integers(1, 5), st.integers(0, 10_000))
def test_decode_projective_trees_random_scores_match_brute_force(size, seed):
    arcs = np.random.default_rng(seed).random((size, size), np.float32) ** 3 + 1e-3
    expected_heads = max(
        _enumerate_projective_forests(size),
        key=lambda heads: np.log(arcs[range(size), heads]).sum(),
    )
    assert decode_projective_trees([arcs]) == [list(expected_heads)]


@cache
def _enumerate_projective_forests(size):
    return list(filter(_is_projective_forest, product(range(size), repeat=size)))


def test_decode_projective_trees_cycle_drops_lowest_scoring_arc():
    arcs = np.array([[0.1, 0.9, 0.0], [0.5, 0.1, 0.4], [0.0, 0.0, 1.0]], np.float32)
    assert decode_projective_trees([arcs]) == [[1, 2, 2]]


@given(st.lists(st.integers(1, 12), max_size=20), st.integers(0, 10_000))
def test_decode_projective_trees_tied_scores_are_independent_of_batch(sizes, seed):
    generator = np.random.default_rng(seed)
    matrices = [generator.random((size, size), np.float32).round(1) for size in sizes]
    expected = [decode_projective_trees([arcs])[0] for arcs in matrices]
    assert decode_projective_trees(matrices) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("El gobierno no compró la empresa en mayo", False),
        ("Die Regierung kauft keine neuen Impfstoffe", False),
        ("東京で地震がありました", False),
        ("Путин посетил Китай", False),
        ("Σεισμός Στην Αθήνα", False),
        ("Announcing KelvoDB 3.2", True),
        ("Spain sent pumps to Vila Nova de Gaia", True),
        ("Zentra collapsed.", True),
        ("Myth Busted", True),
        ("omg lol", True),
        ("", True),
    ],
)
def test_is_english_rejects_only_reliably_detected_other_languages(text, expected):
    assert is_english(text) is expected


def test_analyzer_reload_frees_parser_and_preserves_results(monkeypatch):
    text = "Zentra didn't buy Kelvo."
    _, expected = analyze_texts(["Qwzx plorfed.", text], AnalysisConfig())
    original_parser_ref = weakref.ref(get_analyzer(AnalysisConfig()).parser)
    monkeypatch.setattr("pipeline.analysis.analyzer._MAX_TEXTS_BEFORE_RELOAD", 2)
    assert analyze_texts([text], AnalysisConfig()) == [expected]
    assert original_parser_ref() is None


def test_analyzer_result_is_independent_of_batch():
    posts = map(json.loads, DEMO_POSTS_PATH.read_text(encoding="utf-8").splitlines())
    texts = [*{clean(post["text"]).text: 0 for post in posts}, "The dam held the flood. " * 40, ""]
    expected_by_text = {
        text: analyze_texts([text], AnalysisConfig(), include_clauses=True)[0] for text in texts
    }
    assert (
        sum(
            bool(analysis.pairs and analysis.frame_instances)
            for analysis in expected_by_text.values()
        )
        > 10
    )
    for batch_size in (7, len(texts)):
        batch = Random(batch_size).sample(texts, batch_size)
        assert get_analyzer(AnalysisConfig())(batch, include_clauses=True) == [
            expected_by_text[text] for text in batch
        ]


@pytest.mark.parametrize(
    "path",
    [
        model_files.ENCODER_PATH,
        model_files.ARC_LABELS_PATH,
        model_files.FRAMES_PATH,
        role_classifier.ROLE_MODEL_PATH,
    ],
)
def test_batched_model_uses_static_quantization(path):
    assert b"MatMulIntegerToFloat" in path.read_bytes()
    assert b"DynamicQuantizeLinear" not in path.read_bytes()


def test_analyzer_splits_batches_by_character_count(monkeypatch):
    text_analyzer, batch_sizes = get_analyzer(AnalysisConfig()), []
    original_parse = text_analyzer.parser
    monkeypatch.setattr(
        text_analyzer,
        "parser",
        lambda texts: batch_sizes.append(len(texts)) or original_parse(texts),
    )
    monkeypatch.setattr("pipeline.utils.batching._MAX_BATCH_CHARACTERS", 40)
    analyses = text_analyzer(
        [f"The {noun} collapsed." for noun in ("dam", "roof", "wall", "pier", "mine")]
    )
    assert (batch_sizes, [len(analysis.triples) for analysis in analyses]) == ([2, 2, 1], [1] * 5)


@pytest.mark.parametrize("terminator", [".", "!?", "?!", "...", "!!"])
def test_split_windows_long_text_splits_after_sentence_terminator(terminator):
    sentence = [*["word"] * 39, terminator]
    words = [SurfaceToken(text, PrecedingWhitespace.SPACE) for text in sentence * 3]
    assert [len(window) for window in _split_windows(words)] == [40, 40, 40]
