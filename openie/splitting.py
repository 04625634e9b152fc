"""Splitting of a sentence into the clauses that it entails."""

from collections.abc import Mapping

from msgspec.structs import replace

from openie.clauses import (
    INTRANSITIVE_VERBS,
    RELATIVE_PRONOUNS,
    VERBLESS_CONSTRUCTIONS,
    Clause,
    ClauseIterator,
)
from openie.noun_rules import extract_noun_clauses
from openie.stance import (
    Stance,
    Verdict,
    apply_clause_mood,
    classify_governor,
    compute_clause_stance,
    compute_embedded_stance,
)
from openie.tree import SUBJECT_DEPS, Token
from openie.verb_rules import extract_dependent_clauses, is_subject_control

_DEMONSTRATIVES = ("which", "that", "this", "it")


def split_sentence(
    root: Token, stance: Stance, verdicts: Mapping[Token, Verdict]
) -> ClauseIterator:
    """Yield the clauses of the sentence at `root`, whose initial stance is `stance`.

    `verdicts` override the inherited stance of the clauses whose heads are their keys.
    """
    if root.is_predicate():
        clause_queue = [Clause(root, None, apply_clause_mood(root, stance), "main")]
    else:
        root_stance = apply_verdict(root, stance, verdicts, {})
        clause_queue = list(extract_noun_clauses(root, root_stance, None))
    stances: dict[Token, Stance] = {}
    for queued_clause in clause_queue:
        if queued_clause.construction in VERBLESS_CONSTRUCTIONS:
            yield queued_clause
            continue
        head = queued_clause.head
        inherited_stance = apply_parenthetical(head, queued_clause.stance)
        if verdicts:
            inherited_stance = apply_verdict(head, inherited_stance, verdicts, stances)
        clause = _complete_clause(queued_clause, inherited_stance)
        stances[head] = clause.stance
        if not clause.relation_prefix:
            clause = replace(clause, relation_prefix=clause.head.get_infinitive_marker())
        if not any(is_subject_control(clause.head, child) for child in clause.head.children):
            yield replace(
                clause,
                shared_arguments=(*clause.shared_arguments, *find_shared_arguments(clause.head)),
            )
        clause_queue += extract_dependent_clauses(clause, inherited_stance)


def apply_verdict(
    head: Token, stance: Stance, verdicts: Mapping[Token, Verdict], stances: Mapping[Token, Stance]
) -> Stance:
    """Return the inherited `stance` of the clause at `head`, updated by `verdicts`.

    `stances` has the stances of the enclosing clauses.
    """
    verdict = verdicts.get(head)
    if verdict is None:
        # A verdict on a sentence leaves open whether its subordinate clauses are true.
        is_judged = head.dep != "conj" and any(word in verdicts for word in head.iter_ancestors())
        is_presupposed = not stance.negated and head.dep not in ("xcomp", "parataxis")
        return stance.apply_modality("possible") if is_judged and is_presupposed else stance
    if not verdict.negated and verdict.modality != "fact":
        return stance.apply_modality(verdict.modality)
    # The source of a refuted statement is not the speaker of its denial.
    outer_stance = Stance()
    if verdict.is_embedded:
        enclosing_stances = (stances[word] for word in head.iter_ancestors() if word in stances)
        outer_stance = next(enclosing_stances, outer_stance)
    modality = verdict.modality if outer_stance.modality == "fact" else "possible"
    judged_stance = Stance(verdict.negated, modality, verdict.speaker or outer_stance.speaker)
    return judged_stance if head.head else apply_clause_mood(head, judged_stance)


def _complete_clause(partial_clause: Clause, inherited_stance: Stance) -> Clause:
    """Return `partial_clause` with its inherited subject and stance updated from its own tokens."""
    head = partial_clause.head
    subject = head.find_child(*SUBJECT_DEPS) or head.find_child("csubj", "csubj:pass")
    # "when it comes to jobs" has no referential subject
    if not (subject or head.find_child("expl")):
        subject = partial_clause.subject
    if subject and partial_clause.antecedent and subject.lemma in RELATIVE_PRONOUNS:
        subject = partial_clause.antecedent
    stance = compute_clause_stance(head, subject, inherited_stance)
    return replace(partial_clause, subject=subject, stance=stance)


def find_shared_arguments(verb: Token) -> list[Token]:
    """Return the arguments that `verb` shares with the verb coordinated with it.

    Example: `stadium` in "Arden designed and built the stadium".
    """
    right_children = [child for child in verb.children if child.i > verb.i and child.dep != "punct"]
    if verb.pos != "VERB" or len(right_children) != 1 or right_children[0].dep != "conj":
        return []
    conjunct = right_children[0]
    if conjunct.i != verb.i + 2 or conjunct.tag[:2] != "VB":
        return []
    is_run_on = verb.tag == "VBZ" and not conjunct.find_child("cc")  # "Flu spreads, kills 20"
    if is_run_on or verb.lemma in INTRANSITIVE_VERBS:
        return []
    return conjunct.get_children("obj") or (
        conjunct.get_children("obl", "obl:agent") if verb.find_child("aux:pass") else []
    )


def apply_parenthetical(predicate: Token, stance: Stance) -> Stance:
    """Return `stance` updated by a parenthetical attribution or truth judgement on `predicate`.

    Examples: "The dam, police say, is unsafe", "The dam broke, which is false".
    """
    for parenthetical in predicate.get_children("parataxis", "advcl", "advcl:relcl", "conj"):
        category, source = classify_governor(parenthetical), parenthetical.find_child(*SUBJECT_DEPS)
        if (
            not source
            or parenthetical.find_child("ccomp", "xcomp", "obj", "iobj", "obl")
            or parenthetical.get_marker_text() not in ("", "as")
        ):
            continue
        is_truth_judgment = category in ("false", "true") and source.lemma in _DEMONSTRATIVES
        is_speech = category in (
            "reporting",
            "showing",
            "believing",
            "denying",
        ) and not parenthetical.find_child("cc")
        # "$MCD says outlook ..." continues after the verb, so it is a separate sentence.
        has_trailing_dependents = any(
            word.i > max(parenthetical.i, source.i)
            for word in parenthetical.children
            if word.pos != "PUNCT" and word.dep != "obl:unmarked"
        )
        if is_truth_judgment or (is_speech and not has_trailing_dependents):
            parenthetical_stance = compute_embedded_stance(
                compute_clause_stance(parenthetical, source, Stance()), category, source
            )
            speaker = parenthetical_stance.speaker or stance.speaker
            return Stance(
                stance.negated != parenthetical_stance.negated, stance.modality, speaker
            ).apply_modality(parenthetical_stance.modality)
    return stance
