"""Adapter from a parsed spaCy `Doc` to OpenIE tokens."""

from spacy.tokens import Doc

from openie.tree import Token, link_heads


def convert_spacy_doc(doc: Doc) -> list[Token]:
    words = [word for word in doc if not word.is_space]
    index_by_spacy_index = {word.i: i for i, word in enumerate(words)}
    tokens = [
        Token(
            i,
            word.text,
            word.idx,
            word.lemma_.lower(),
            word.pos_,
            word.tag_,
            word.dep_.lower(),
        )
        for i, word in enumerate(words)
    ]
    link_heads(tokens, [index_by_spacy_index.get(word.head.i, i) for i, word in enumerate(words)])
    return tokens
