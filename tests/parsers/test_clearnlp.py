from openie.tree import Token, link_heads
from pipeline.parsers.clearnlp import convert_to_ud


def test_convert_to_ud_prepositional_phrase_is_nmod_and_premodifier_is_compound():
    rows = [
        ("bank", "NOUN", "nmod", 1),
        ("founder", "NOUN", "root", 1),
        ("of", "ADP", "prep", 1),
        ("Kelvo", "PROPN", "pobj", 2),
    ]
    tokens = [Token(i, text, 0, text, pos, "", dep) for i, (text, pos, dep, _) in enumerate(rows)]
    link_heads(tokens, [row[-1] for row in rows])
    convert_to_ud(tokens)
    assert [token.dep for token in tokens] == ["compound", "root", "case", "nmod"]
