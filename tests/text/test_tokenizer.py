import pytest
from hypothesis import given
from hypothesis import strategies as st
from lemminflect import getAllLemmas, getLemma

from pipeline.text import component
from pipeline.text.lemma_dictionary import find_lemmas, predict_verb_lemma
from pipeline.text.tokenizer import WordTokenizer, get_preceding_whitespace

_TEXTS = st.text("aAsn't’.-:)(#@$1 \né—")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't, DIDN’T, cant, cannot", "Do n't , DID N’T , ca nt , can not"),
        ("I'd've said we're well, its Ana's", "I 'd 've said we 're well , its Ana 's"),
        ('("Dr. Holm of the U.S.")', '( " Dr. Holm of the U.S. " )'),
        ("It left the USA.Then...it sank.", "It left the USA.Then ... it sank ."),
        ("It sank.Then it rose", "It sank . Then it rose"),
        (
            "re-elected COVID-19 3-2 and/or rail/road",
            "re - elected COVID-19 3 - 2 and/or rail / road",
        ),
        ("$5.5m, 10km or 40% by 9pm", "$ 5.5 m , 10 km or 40 % by 9 pm"),
        ("@ana: #dam#flood $KLV!", "@ana : #dam #flood $KLV !"),
        ("great:) see kelvo.example", "great :) see kelvo.example"),
    ],
)
def test_tokenizer_punctuated_text_splits_like_treebank(text, expected):
    assert [token.text for token in WordTokenizer()(text).values()] == expected.split()


@given(_TEXTS)
def test_tokenizer_arbitrary_text_covers_every_character_once(text):
    tokens = WordTokenizer()(text)
    assert "".join(token.text for token in tokens.values()) == "".join(text.split())
    for offset, token in tokens.items():
        assert token.text
        assert text.startswith(token.text, offset)
        assert token.whitespace == get_preceding_whitespace(text, offset)


@given(_TEXTS)
def test_doc_tokenizer_arbitrary_text_preserves_text(text):
    assert component.DocTokenizer(component.Vocab())(text).text == text


@pytest.mark.parametrize("word", ["saw", "leaves", "all", "'d", "plorfed", "farms,noun", ""])
def test_find_lemmas_word_matches_lemminflect(word):
    expected = {pos.lower(): list(lemmas) for pos, lemmas in getAllLemmas(word).items()}
    assert find_lemmas(word) == expected


def test_predict_verb_lemma_unknown_word_matches_lemminflect():
    assert predict_verb_lemma("plorfed") == getLemma("plorfed", "VERB")[0] != "plorfed"
