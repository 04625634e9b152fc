"""Tests that tree repairs never create a cycle."""

from hypothesis import given
from hypothesis import strategies as st

from openie.tree import EntitySpan, Token, link_heads
from openie.tree_normalization import normalize_trees


def build_tokens(words, heads):
    tokens = [
        Token(index, text, 10 * index, text.lower(), pos, tag, dep, None, 1.0)
        for index, (text, pos, tag, dep) in enumerate(words)
    ]
    link_heads(tokens, heads)
    return tokens


def has_cycle(tokens):
    ancestors = tokens
    for _ in tokens:
        ancestors = [token.head for token in ancestors if token.head]
    return bool(ancestors)


def test_normalize_trees_title_that_heads_its_hyphen_creates_no_cycle():
    words = [
        ("Prince", "PROPN", "NNP", "compound"),
        ("-", "PUNCT", "HYPH", "punct"),
        ("Regent", "PROPN", "NNP", "root"),
    ]
    tokens = build_tokens(words, [2, 0, 2])
    for token in tokens:
        token.entity = EntitySpan("person", 0, 2)
    normalize_trees(tokens)
    assert not has_cycle(tokens)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4))))
def test_set_head_any_sequence_of_moves_creates_no_cycle(moves):
    tokens = build_tokens([("word", "NOUN", "NN", "dep")] * 5, [0, 0, 1, 2, 4])
    for dependent, head in moves:
        tokens[dependent].set_head(tokens[head], "dep")
        assert not has_cycle(tokens)
