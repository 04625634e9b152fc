"""Adapter from a parsed Stanza document to OpenIE tokens."""

from typing import Any

from openie.tree import Token, link_heads


def convert_stanza_document(document: Any, text: str) -> list[Token]:
    tokens: list[Token] = []
    heads: list[int] = []
    search_offset = 0
    for sentence in document.sentences:
        sentence_start = len(tokens)
        for token in sentence.tokens:
            start = max(text.find(token.text, search_offset), search_offset)
            search_offset = start + len(token.text)
            for word in token.words:
                # The words of a multiword token may differ from its text: "won't" expands to "will
                # not".
                is_last = word is token.words[-1]
                end = search_offset if is_last else min(start + len(word.text), search_offset - 1)
                labels = (word.lemma or word.text).lower(), word.upos, word.xpos or "", word.deprel
                heads.append(sentence_start + word.head - 1 if word.head else len(tokens))
                tokens.append(Token(len(tokens), text[start:end] or word.text, start, *labels))
                start = end
    link_heads(tokens, heads)
    return tokens
