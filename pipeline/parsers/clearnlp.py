"""Conversion of the ClearNLP trees of spaCy's English models to Universal Dependencies."""

from collections.abc import Sequence

from openie.tree import Token

_UD_LABELS = {
    "dobj": "obj",
    "dative": "iobj",
    "nsubjpass": "nsubj:pass",
    "csubjpass": "csubj:pass",
    "auxpass": "aux:pass",
    "neg": "advmod",
    "prt": "compound:prt",
    "poss": "nmod:poss",
    "relcl": "acl:relcl",
    "npadvmod": "obl:unmarked",
    "preconj": "cc:preconj",
    "predet": "det:predet",
    "quantmod": "advmod",
    "intj": "discourse",
    "oprd": "xcomp",
    "acomp": "xcomp",
    "attr": "xcomp",
    "meta": "dep",
}


def _promote_child(child: Token, dep: str, former_head_dep: str) -> None:
    """Swap `child` with its head, and reattach that head and its other children to `child`."""
    former_head = child.head
    assert former_head
    child.set_head(former_head.head, dep)
    for sibling in list(former_head.children):
        sibling.set_head(child, sibling.dep)
    former_head.set_head(child, former_head_dep)


def _convert_preposition(word: Token) -> None:
    """Make the complement of the preposition `word` the phrase head: `Paris` in "in Paris"."""
    complement, governor = word.find_child("pobj", "pcomp"), word.head
    if not complement or not governor:
        return
    is_clause, modifies_noun = (
        complement.pos in ("VERB", "AUX"),
        governor.pos in ("NOUN", "PROPN", "PRON", "NUM"),
    )
    if word.dep == "conj":
        dep = "conj"
    elif is_clause:
        dep = "acl" if modifies_noun else "advcl"
    else:
        dep = "obl:agent" if word.dep == "agent" else "nmod" if modifies_noun else "obl"
    _promote_child(complement, dep, "mark" if is_clause else "case")


def _convert_copula(verb: Token) -> None:
    """Make the predicate of the copula `verb` the head of the clause: `unsafe` in "is unsafe"."""
    predicate = verb.find_child("attr", "acomp")
    if verb.find_child("expl"):
        for noun in verb.get_children("attr"):
            noun.dep = "nsubj"
    elif predicate := predicate or next(
        (noun for noun in verb.get_children("obl") if noun.i > verb.i), None
    ):
        _promote_child(predicate, verb.dep, "cop")


def _convert_conjunct(word: Token) -> None:
    """Attach the conjunct `word` to the first conjunct, and the conjunction before it to `word`.

    In "A, B and C", B and C depend on A, and `and` depends on C.
    """
    previous_conjunct = word.head
    assert previous_conjunct
    for conjunction in previous_conjunct.get_children("cc"):
        if previous_conjunct.i < conjunction.i < word.i:
            conjunction.set_head(word, "cc")
    if previous_conjunct.dep == "conj":
        word.set_head(previous_conjunct.head, "conj")


def convert_to_ud(tokens: Sequence[Token]) -> None:
    """Convert the ClearNLP trees in `tokens` to Universal Dependencies, in place."""
    # ClearNLP's `nmod` is a premodifier. Relabel it before prepositional phrases get that label.
    for word in tokens:
        if word.dep == "nmod":
            word.dep = "compound"
    for word in tokens:
        if word.find_child("pobj", "pcomp"):
            _convert_preposition(word)
    for word in tokens:
        if word.lemma == "be" and word.dep not in ("aux", "auxpass"):
            _convert_copula(word)
    for word in tokens:
        if word.dep == "conj":
            _convert_conjunct(word)
        elif word.dep == "aux" and word.tag == "TO":
            word.dep = "mark"
    for verb in tokens:
        # "urged Kelvo to pay" and "helps patients walk": the noun is the first verb's object.
        subject = verb.find_child("nsubj")
        if verb.dep == "ccomp" and subject and verb.tag == "VB" and not verb.find_child("aux"):
            subject.set_head(verb.head, "obj")
            verb.dep = "xcomp"
    for word in tokens:
        word.dep = _UD_LABELS.get(word.dep, word.dep)
