"""Entry point of OpenIE: applies the extraction rules to one post."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from openie.clauses import VERBLESS_CONSTRUCTIONS, Clause
from openie.confidence import predict_confidence
from openie.event_nouns import extract_event_triples
from openie.full_clauses import FullClause, build_full_clause
from openie.phrases import PhraseLength, build_phrase, get_noun_phrase_tokens, remove_subtree
from openie.pronouns import resolve_pronouns
from openie.punctuation import QUOTES, PunctuationAnalysis, analyze_punctuation
from openie.splitting import apply_verdict, split_sentence
from openie.stance import Stance, is_negative_phrase
from openie.tree import Token
from openie.tree_normalization import normalize_trees
from openie.triples import Triple, segment_clause

UNNAMED_SPEAKER = "(quoted)"
# On posts, about half of the triples are incorrect when the parser's confidence in the subject or
# object is below this value.
MIN_PARSE_CONFIDENCE = 0.5


class Extraction(Struct, frozen=True):
    """The triples of one post, with the intermediate results that later stages use."""

    triples: list[Triple]
    # The stance of each predicate and each sentence, keyed by its head token.
    stances: dict[Token, Stance]
    antecedents: dict[Token, Token]
    split_clauses: list[Clause]
    punctuation: PunctuationAnalysis

    def build_full_clauses(self) -> list[FullClause]:
        full_clauses = [
            full_clause
            for clause in self.split_clauses
            if (full_clause := build_full_clause(clause, self.antecedents))
        ]
        return [
            replace(clause, confidence=predict_confidence(clause))
            for clause in _deduplicate_tuples(full_clauses, self.punctuation)
        ]

    def get_speaker_name(self, stance: Stance) -> str | None:
        if stance.speaker is None:
            return None
        if stance.speaker.text in QUOTES:
            return UNNAMED_SPEAKER
        head = self.antecedents.get(stance.speaker, stance.speaker)
        words = get_noun_phrase_tokens(head, PhraseLength.RESTRICTED)
        for clause in head.get_children("acl", "acl:relcl"):
            if clause.find_child("ccomp", "conj"):  # "critics who say that it broke"
                words = remove_subtree(words, clause)
        return build_phrase(head, words).text

    def get_stance_between(self, first: Token, second: Token) -> Stance:
        """Return the stance of the words that relate `first` and `second`, in one sentence.

        It is negated only if the two are the subject and an argument of one negated clause.
        """
        first_path, second_path = (
            [first, *first.iter_ancestors()],
            [second, *second.iter_ancestors()],
        )
        common_ancestor = next(word for word in first_path if word in second_path)
        ancestor_index = first_path.index(common_ancestor)
        path = [
            *first_path[: ancestor_index + 1],
            *second_path[: second_path.index(common_ancestor)],
        ]
        for clause in self.split_clauses:
            if clause.subject and clause.construction not in VERBLESS_CONSTRUCTIONS:
                subject = self.antecedents.get(clause.subject, clause.subject)
                for entity, other in ((first, second), (second, first)):
                    argument = _get_phrase_head(other, clause.head)
                    is_argument = (
                        clause.head in (argument, argument.head) and argument is not subject
                    )
                    if is_argument and _get_phrase_head(entity, subject) is subject:
                        is_negated = clause.stance.negated or is_negative_phrase(argument)
                        return replace(clause.stance, negated=is_negated)
        enclosing_stance = next(
            self.stances[word] for word in first_path[ancestor_index:] if word in self.stances
        )
        path_stances = [self.stances[word] for word in path if word in self.stances]
        speakers = (stance.speaker for stance in (*path_stances, enclosing_stance))
        stance = Stance(speaker=next(filter(None, speakers), None))
        # "Hamilton, Ontario" states its relation without a predicate.
        if _is_adjacent(first, second) and enclosing_stance.modality != "question":
            return stance
        for path_stance in path_stances:
            stance = stance.apply_modality(path_stance.modality)
        has_negation = any(s.negated for s in path_stances) or any(map(is_negative_phrase, path))
        return stance.apply_modality("possible") if has_negation else stance


def _get_phrase_head(word: Token, limit: Token) -> Token:
    """Return the head of the name, apposition or coordination that contains `word`.

    The search ends at `limit`.
    """
    while word is not limit and word.head and word.dep in ("flat", "appos", "conj", "compound"):
        if word.is_predicate():
            break
        word = word.head
    return word


def _is_adjacent(first: Token, second: Token) -> bool:
    """Return whether only a comma separates the entities of `first` and `second`."""
    if not first.entity or not second.entity:
        return False
    left, right = sorted((first.entity, second.entity), key=lambda entity: entity.first_index)
    gap_index = left.last_index + 1
    root = [first, *first.iter_ancestors()][-1]
    return right.first_index == gap_index + 1 and any(
        word.i == gap_index and word.text == "," for word in root.get_subtree()
    )


def _attribute_quotation(clause: Clause, punctuation: PunctuationAnalysis) -> Clause:
    """Attribute `clause` to an unnamed speaker if it is in quotation marks and has no speaker."""
    verdict = punctuation.verdicts.get(clause.head)
    is_refuted_by_author = verdict and verdict.negated and not verdict.is_embedded
    if clause.stance.speaker or not clause.subject or is_refuted_by_author:
        return clause
    opening_quote = punctuation.find_enclosing_quote(clause.head, clause.subject)
    return (
        replace(clause, stance=replace(clause.stance, speaker=opening_quote))
        if opening_quote
        else clause
    )


def _is_truncated(item: Triple | FullClause, truncated_token: Token | None) -> bool:
    if truncated_token is None:
        return False
    phrases = [phrase for phrase in (item.subject, item.relation, item.object) if phrase]
    if item.object is None:
        for word in (truncated_token, *truncated_token.iter_ancestors()):
            if word is item.relation.head:
                return True
            if word.dep == "parataxis":  # the clause ended before the truncated one began
                break
    return any(truncated_token in phrase.tokens for phrase in phrases)


def _is_parse_confident(triple: Triple) -> bool:
    argument_heads = [phrase.head for phrase in (triple.subject, triple.object) if phrase]
    return all(
        head.confidence >= MIN_PARSE_CONFIDENCE and head.pos != "PUNCT" for head in argument_heads
    )


def _deduplicate_tuples[Tuple: (Triple, FullClause)](
    items: Sequence[Tuple], punctuation: PunctuationAnalysis
) -> list[Tuple]:
    """Return the distinct `items` that are not truncated."""
    unique_items = {
        (
            item.subject.text,
            item.relation.text,
            item.object and item.object.text,
            item.stance,
        ): item
        for item in items
        if not _is_truncated(item, punctuation.truncated_token)
    }
    return list(unique_items.values())


def extract_triples(tokens: Sequence[Token], text: str) -> Extraction:
    """Extract the triples of `text` from its dependency trees, `tokens`.

    The trees are modified in place.
    """
    return extract_batch([(tokens, text)])[0]


def extract_batch(posts: Sequence[tuple[Sequence[Token], str]]) -> list[Extraction]:
    """Apply `extract_triples` to each (tokens, text) in `posts`.

    Each step runs on all posts before the next, which keeps its code in the CPU cache.
    """
    trees = [tokens for tokens, _ in posts]
    for tokens in trees:
        normalize_trees(tokens)
    punctuation = [analyze_punctuation(tokens, text) for tokens, text in posts]
    antecedents = [resolve_pronouns(tokens) for tokens in trees]
    clauses = [_split_clauses(analysis) for analysis in punctuation]
    triples = [
        [triple for clause in post_clauses for triple in segment_clause(clause, post_antecedents)]
        for post_clauses, post_antecedents in zip(clauses, antecedents, strict=True)
    ]
    return [*map(_build_extraction, trees, punctuation, antecedents, clauses, triples, strict=True)]


def _split_clauses(punctuation: PunctuationAnalysis) -> list[Clause]:
    return [
        _attribute_quotation(clause, punctuation)
        for root, stance in punctuation.stances.items()
        for clause in split_sentence(root, stance, punctuation.verdicts)
        if not (
            clause.head.entity and clause.subject and clause.head.is_in_same_entity(clause.subject)
        )
    ]


def _build_extraction(
    tokens: Sequence[Token],
    punctuation: PunctuationAnalysis,
    antecedents: dict[Token, Token],
    clauses: list[Clause],
    clause_triples: list[Triple],
) -> Extraction:
    stances = {
        root: apply_verdict(root, stance, punctuation.verdicts, {})
        for root, stance in punctuation.stances.items()
    } | {c.head: c.stance for c in clauses if c.construction not in VERBLESS_CONSTRUCTIONS}
    triples = [*clause_triples, *extract_event_triples(tokens, stances)]
    return Extraction(
        list(filter(_is_parse_confident, _deduplicate_tuples(triples, punctuation))),
        stances,
        antecedents,
        clauses,
        punctuation,
    )
