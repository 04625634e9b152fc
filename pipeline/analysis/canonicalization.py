"""Canonicalisation of extracted triples."""

from msgspec.structs import replace

from openie.completeness import is_self_contained
from openie.head_words import get_core_head, get_core_tokens
from openie.phrases import Phrase, build_phrase, is_time_expression
from openie.quantities import (
    FRACTION_NOUNS,
    PERSON_NOUNS,
    find_quantity,
    infer_counted_noun,
    is_casualty_predicate,
    is_change_amount,
)
from openie.stance import get_phrasal_lemma
from openie.triples import Triple
from pipeline.analysis.paraphrases import normalize_predicate
from pipeline.linking.mention_detection import FIRST_PERSON, PostMentions
from pipeline.schema.analysis import CanonicalTriple

MAX_PREDICATE_WORDS = 10


def _resolve_argument(argument: Phrase, triple: Triple, mentions: PostMentions) -> int | None:
    speaker = triple.stance.speaker
    # In reported speech, "I" does not refer to the author.
    is_author_speaking = speaker is None or speaker.lower_text in FIRST_PERSON
    author_index = mentions.add_author_mention(argument) if is_author_speaking else None
    if author_index is not None:
        return author_index
    if noun := _infer_generic_noun(argument, triple):
        return mentions.add_implicit_mention(argument, noun)
    return mentions.add_argument_mention(argument)


def _infer_generic_noun(argument: Phrase, triple: Triple) -> str | None:
    """Return `people` or `money` if `argument` means that and `triple` is informative with it.

    People are a node if they are counted, are casualties or act on a named entity.
    """
    head = get_core_head(argument.head, argument.tokens)
    if head.lemma not in PERSON_NOUNS or len(get_core_tokens(argument.head, argument.tokens)) > 1:
        return infer_counted_noun(argument.head, triple.verb)
    acts_on_entity = (
        argument is triple.subject
        and triple.object is not None
        and triple.object.head.entity is not None
        and triple.construction != "relative"
    )
    is_counted = find_quantity(argument.head, argument.tokens) is not None
    is_casualty = is_casualty_predicate(triple.verb) and (
        argument is triple.object or triple.predicate.split()[0] in ("be", "die")
    )
    return "people" if is_counted or acts_on_entity or is_casualty else None


def _format_partitive(triple: Triple, argument: Phrase) -> str:
    """Return the words that the predicate needs because the node of `argument` is only the whole.

    Examples: `is one of the best ports`, `lays off 14% of the company`.
    """
    part, whole = argument.head, get_core_head(argument.head, argument.tokens)
    if part is whole:
        return ""
    if part.lemma == "one" and triple.predicate == "be":
        return " one of"
    return " part of" if part.lemma in FRACTION_NOUNS and whole.tag in ("NN", "NNP") else ""


def canonicalize_triple(
    triple: Triple, mentions: PostMentions, frame: str | None
) -> CanonicalTriple | None:
    """Return the canonical form of `triple`, or None if it cannot be expressed as a claim about a
    node.
    """
    claim = _build_literal_claim(triple, mentions)
    if claim and not is_self_contained(triple):
        return None
    return claim and replace(claim, predicate=normalize_predicate(claim.predicate, triple, frame))


def _build_literal_claim(triple: Triple, mentions: PostMentions) -> CanonicalTriple | None:
    subject_index = _resolve_argument(triple.subject, triple, mentions)
    predicate, role = triple.predicate, triple.object_role
    if subject_index is None or role == "clause" or predicate.count(" ") >= MAX_PREDICATE_WORDS:
        return None
    if triple.object is None:
        return (
            CanonicalTriple(subject_index, predicate, None)
            if predicate not in ("be", "have", "do")
            else None
        )
    if role == "time" and not triple.is_restricted:
        return (
            CanonicalTriple(subject_index, triple.intransitive_predicate, None)
            if triple.intransitive_predicate
            else None
        )
    if predicate == "be" and triple.object.head.pos in ("ADV", "ADP"):  # "here is the link"
        return None
    if predicate == "be" and is_time_expression(triple.object.head):  # "Monday is a big day"
        return None
    if role in ("quality", "time"):
        # As nodes, "unsafe" and "Monday" would be hubs that connect unrelated entities.
        words = get_core_tokens(triple.object.head, triple.object.tokens)
        return CanonicalTriple(
            subject_index,
            f"{predicate} {build_phrase(triple.object.head, words).text.lower()}",
            None,
        )
    if is_change_amount(triple.object.head, triple.verb):
        return CanonicalTriple(subject_index, predicate, None)
    object_index = _resolve_argument(triple.object, triple, mentions)
    if object_index is None:
        return None
    if role == "agent":
        return CanonicalTriple(
            object_index, get_phrasal_lemma(triple.verb), subject_index, converted_to_active=True
        )
    return CanonicalTriple(
        subject_index, predicate + _format_partitive(triple, triple.object), object_index
    )
