"""Normalisation of synonymous verbs to one predicate: `purchase` becomes `buy`."""

import csv
from functools import cache
from pathlib import Path
from typing import NamedTuple

from openie.stance import get_phrasal_lemma
from openie.tree import Token
from openie.triples import Triple
from pipeline.utils import model_files

PARAPHRASE_TABLE_PATH = model_files.MODEL_DIRECTORY / "paraphrases.tsv"
ANY_FRAME = "*"
_BUSINESS_NOUNS = frozenset(
    "asset bank brand business chain company competitor developer division factory firm maker"
    " manufacturer operator plant provider retailer rival share stake start-up startup stock"
    " subsidiary supplier unit".split()
)


class Paraphrase(NamedTuple):
    verb: str
    frame: str
    same_as: str
    # The condition on the clause: "transitive", "intransitive", or an object that is a "business"
    # or a "place".
    condition: str = ""
    participle: str = ""  # of `same_as`


def read_paraphrase_table(path: Path) -> list[Paraphrase]:
    lines = [line for line in path.read_text(encoding="utf-8").splitlines() if line[:1] != "#"]
    return [Paraphrase(*row) for row in csv.reader(lines[1:], delimiter="\t")]


@cache
def _load_paraphrases_by_verb() -> dict[str, list[Paraphrase]]:
    by_verb: dict[str, list[Paraphrase]] = {}
    for row in read_paraphrase_table(PARAPHRASE_TABLE_PATH):
        by_verb.setdefault(row.verb, []).append(row)
    return by_verb


def _is_business(noun: Token, buyer: Token | None) -> bool:
    """Return whether `noun` denotes a business.

    To acquire a firm is to buy it, but to acquire an infection or a province is not.
    """
    if not noun.is_entity_or_proper_noun():
        return noun.lemma in _BUSINESS_NOUNS
    noun_type, buyer_type = (
        word.entity.type if word and word.entity else None for word in (noun, buyer)
    )
    return noun_type == "organisation" or buyer_type == "organisation"


def _matches_condition(condition: str, triple: Triple) -> bool:
    is_passive = triple.predicate.startswith("be ")
    verb, object_head = triple.verb, triple.object.head if triple.object else None
    # The object of a relative clause or a conjunct is attached to a different head.
    direct_object = (
        object_head
        if object_head and triple.object_role == "thing" and not object_head.get_markers()
        else None
    )
    patient = triple.subject.head if is_passive else verb.find_child("obj") or direct_object
    if condition == "business":
        agent = verb.find_child("obl:agent") if is_passive else triple.subject.head
        return patient is not None and _is_business(patient, agent)
    if condition == "place":
        return bool(patient and patient.entity and patient.entity.type == "place")
    return not condition or (patient is not None) == (condition == "transitive")


def normalize_predicate(predicate: str, triple: Triple, frame: str | None) -> str:
    """Return `predicate` with its verb replaced by the canonical synonym: `be purchased in` becomes
    `be bought in`.
    """
    verb = get_phrasal_lemma(triple.verb)
    for row in _load_paraphrases_by_verb().get(verb, ()) if triple.verb.pos == "VERB" else ():
        if row.frame in (frame, ANY_FRAME) and _matches_condition(row.condition, triple):
            passive = " ".join(["be", triple.verb.lower_text.lstrip("#"), *verb.split()[1:]])
            for original_form, canonical_form in (
                (verb, row.same_as),
                (passive, f"be {row.participle}"),
            ):
                if f"{predicate} ".startswith(f"{original_form} "):
                    return canonical_form + predicate[len(original_form) :]
    return predicate
