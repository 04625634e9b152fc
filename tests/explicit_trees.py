"""Dependency trees in a compact notation, for tests of rules that need no model.

Each token is written as word/TAG/dep/head[/lemma][*type]. A word that starts with `+` has no space
before it.
"""

from openie.tree import EntitySpan, Token, link_heads

UPOS_BY_TAG_PREFIX = {
    "NNP": "PROPN",
    "NN": "NOUN",
    "VB": "VERB",
    "JJ": "ADJ",
    "RB": "ADV",
    "PRP": "PRON",
    "IN": "ADP",
}
UPOS_BY_TAG_PREFIX |= {
    "DT": "DET",
    "CD": "NUM",
    "CC": "CCONJ",
    "TO": "PART",
    "W": "PRON",
    "P": "PUNCT",
    "MD": "AUX",
}


def build_tokens(tree):
    tokens, heads, text = [], [], ""
    for i, item in enumerate(tree.split()):
        item, _, entity_type = item.partition("*")
        word, tag, dep, head, *lemma = item.split("/")
        pos = (
            "AUX"
            if dep in ("aux", "aux:pass", "cop")
            else next(
                UPOS_BY_TAG_PREFIX[prefix]
                for prefix in UPOS_BY_TAG_PREFIX
                if tag.startswith(prefix)
            )
        )
        entity = EntitySpan(entity_type, i, i) if entity_type else None
        if word.startswith("+"):
            word, text = word[1:], text.rstrip()
        tokens.append(Token(i, word, len(text), (*lemma, word.lower())[0], pos, tag, dep, entity))
        heads.append(i if dep == "root" else int(head))
        text += word + " "
    link_heads(tokens, heads)
    return tokens, text.strip()
