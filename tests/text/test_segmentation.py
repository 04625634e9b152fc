from itertools import pairwise

import pytest

from pipeline.text.segmentation import find_sentence_starts
from pipeline.text.tokenizer import WordTokenizer


@pytest.mark.parametrize(
    "segments",
    [
        ["Orvik bought Talmer\n", "Unions oppose the deal"],
        ["orvik bought talmer\n", "unions oppose the deal"],
        ["Orvik did not\nbuy Talmer"],
        ["Orvik sold its plant to\nTalmer last year"],
        ["The ministry said on Monday that it had not allowed the firm\nOrvik to buy Talmer."],
        ["BREAKING ", "Armed man enters bank"],
        ["BREAKING BAD wins a prize"],
        ["VIDEO ", "Storm floods the port"],
        ["VIDEO SHOWS THE STORM"],
        ["UPDATE 1-", "Orvik shares fall"],
        ['"@ana:\n', 'Orvik bought Talmer" ', "Holm sold his shares"],
        ["Orvik closes plant: ", "is Talmer next?"],
    ],
    ids=lambda segments: "|".join(segments)[:40],
)
def test_find_sentence_starts_returns_only_certain_boundaries(segments):
    text = "".join(segments)
    offsets = [0, *find_sentence_starts(text), len(text)]
    assert [text[start:end] for start, end in pairwise(offsets)] == segments


def test_word_tokenizer_keeps_name_suffixes_and_title_periods():
    words = WordTokenizer()("Sgt. Holm left OPEC+, C++ and C#. 50+ stay").values()
    assert " ".join(word.text for word in words) == "Sgt. Holm left OPEC+ , C++ and C# . 50 + stay"
