"""The negation, modality and speaker of a clause, and their propagation to embedded clauses."""

from itertools import pairwise
from typing import Literal, cast

from msgspec import Struct
from msgspec.structs import replace

from openie.lexicon import get_word_categories, get_word_list
from openie.tree import AUXILIARY_DEPS, SUBJECT_DEPS, Token

Modality = Literal["fact", "possible", "planned", "required", "conditional", "question", "request"]

NEGATORS = get_word_list("negators")
MODALS = get_word_categories("modals")
_GOVERNOR_CATEGORIES = get_word_categories("governors")
_NEGATIVE_DETERMINERS = get_word_list("negative_determiners")
_NEGATIVE_PRONOUNS = get_word_list("negative_pronouns")
_ADDITIVE_ADVERBS = get_word_list("additive_adverbs")
_EMPHATIC_NOUNS = get_word_list("emphatic_nouns")
_CONDITIONAL_MARKERS = get_word_list("conditions")
_NO_IDIOMS = ("less", "matter", "wonder", "far")  # "no" or "not" before these negates nothing
_NEGATOR_HOST_DEPS = frozenset(("advmod", "mark", *AUXILIARY_DEPS))
_SCALAR_VERBS = get_word_list("scalar_verbs")
_SUBJUNCTIVE_SUBJECTS = get_word_list("subjunctive_subjects")
QUESTION_WORDS = get_word_list("question_words")


class Stance(Struct, frozen=True):
    """The polarity, modality and attribution of a clause."""

    negated: bool = False
    modality: Modality = "fact"
    # The head of the phrase that names the speaker, or the opening mark of an unattributed quote.
    speaker: Token | None = None

    def apply_modality(self, modality: Modality) -> Stance:
        """Return this stance with `modality`, unless it already has a modality other than "fact".

        The outer modality takes precedence: "may plan to" is possible, not planned.
        """
        return replace(self, modality=modality) if self.modality == "fact" else self

    def remove_intention(self) -> Stance:
        """Return this stance for a subordinate statement, which is not itself planned or required.

        In "Kelvo must act as prices rise", the rise is not required.
        """
        is_intention = self.modality in ("planned", "required", "request")
        return replace(self, modality="possible") if is_intention else self

    def flip_polarity(self) -> Stance:
        """Return a copy of this stance with `negated` inverted."""
        return replace(self, negated=not self.negated)


class Verdict(Struct, frozen=True):
    """A judgement on a clause from outside of it, which replaces the stance that it inherits."""

    negated: bool = False
    modality: Modality = "fact"
    speaker: Token | None = None
    # Whether the judgement is part of the enclosing clause, and so shares its modality and speaker.
    is_embedded: bool = False


class _GovernorEffect(Struct, frozen=True):
    negated: bool
    modality: Modality
    sets_speaker: bool = False


_ENTAILED, _CONTRADICTED = _GovernorEffect(False, "fact"), _GovernorEffect(True, "fact")
_POSSIBLE, _POSSIBLY_NOT = _GovernorEffect(False, "possible"), _GovernorEffect(True, "possible")
_REPORTED = _GovernorEffect(False, "fact", sets_speaker=True)
# For each governor category: its effect when it is affirmative, and when it is negated.
_EFFECTS_BY_CATEGORY = {
    "reporting": (_REPORTED, _POSSIBLE),
    "showing": (_REPORTED, _POSSIBLY_NOT),
    "believing": (_POSSIBLE, _POSSIBLY_NOT),
    "denying": (_GovernorEffect(True, "fact", sets_speaker=True), _POSSIBLE),
    "doubting": (_POSSIBLY_NOT, _POSSIBLE),
    "false": (_CONTRADICTED, _POSSIBLE),
    "true": (_ENTAILED, _CONTRADICTED),
    "factive": (_ENTAILED, _POSSIBLE),
    "achieving": (_ENTAILED, _CONTRADICTED),
    "causing": (_ENTAILED, _POSSIBLY_NOT),
    "failing": (_CONTRADICTED, _POSSIBLE),
    "omitting": (_CONTRADICTED, _ENTAILED),  # "never failed to pay"
    "permitting": (_POSSIBLE, _POSSIBLY_NOT),
    "preventing": (_CONTRADICTED, _POSSIBLE),
    "planning": (_GovernorEffect(False, "planned"), _GovernorEffect(True, "planned")),
    "requiring": (_GovernorEffect(False, "required"), _GovernorEffect(True, "required")),
    "requesting": (_GovernorEffect(False, "request", sets_speaker=True), _POSSIBLE),
    "asking": (_GovernorEffect(False, "question"), _GovernorEffect(False, "question")),
    "unknown": (_POSSIBLE, _POSSIBLE),
}


def get_phrasal_lemma(verb: Token) -> str:
    """Return the lemma of `verb` followed by its particles: `rule out`."""
    phrasal_lemma = verb.lemma
    for child in verb.children:
        if child.dep == "compound:prt":
            phrasal_lemma += f" {child.lemma}"
    return phrasal_lemma


def classify_governor(governor: Token, clause: Token | None = None) -> str:
    """Return the lexicon category of `governor`, adjusted for its complement `clause`."""
    if governor.lemma == "be" and clause and clause.dep == "ccomp":  # "The rumour is that"
        governor = governor.find_child(*SUBJECT_DEPS) or governor
    category = _GOVERNOR_CATEGORIES.get(get_phrasal_lemma(governor)) or _GOVERNOR_CATEGORIES.get(
        governor.lemma, "unknown"
    )
    marker = clause.get_marker_text() if clause else ""
    if marker in ("whether", "if"):
        return "asking"
    if marker == "against":  # "warns against closing it" does not report a closure
        return "unknown"
    if marker == "from":
        return "preventing" if governor.lemma in ("keep", "stop", "save", "protect") else category
    if clause and marker.endswith("to"):
        nearby_tokens = (*governor.children, *clause.children)
        if governor.lemma in ("be", "have") and any(word.lemma == "yet" for word in nearby_tokens):
            return "failing"
        return _classify_infinitive_governor(governor, clause, category)
    if governor.lemma == "believe" and clause and _is_exclamation_of_surprise(governor):
        return "unknown"
    if category == "failing" and marker == "for":  # "was stopped for speeding"
        return "unknown"
    if governor.lemma in ("wish", "hope") and clause and clause.is_finite():
        return "unknown"
    if category in ("achieving", "failing", "causing") and clause and clause.is_finite():
        return "factive" if governor.lemma in ("see", "forget", "turn") else "unknown"
    return category


def _is_exclamation_of_surprise(verb: Token) -> bool:
    """Return whether `verb` follows `can't`: "can't believe that it closed" denies nothing."""
    return bool(find_negators(verb)) and any(
        word.lemma in ("can", "cant", "cannot", "could") for word in verb.get_children("aux")
    )


def _classify_infinitive_governor(governor: Token, clause: Token, category: str) -> str:
    word, has_object = governor.lower_text, governor.find_child("obj", "iobj") is not None
    if word in ("going", "gon", "looking"):
        return "planning"
    if word == "supposed" or (word in ("have", "has", "had", "got") and not has_object):
        return "requiring"
    if governor.lemma in ("tell", "warn"):
        return "requesting"
    # "Kelvo says to cut jobs" is a headline's future tense.
    if governor.lemma == "be" or (word == "says" and not clause.find_child(*SUBJECT_DEPS)):
        return "planning"
    if (
        governor.lemma == "call"
        and not governor.find_child("obl")
        and clause.get_marker_text() == "to"
    ):
        return "unknown"  # "called to apologise"
    if any(adverb.lemma == "too" for adverb in governor.get_children("advmod")):
        return "failing"
    if governor.lemma == "stop" or word == "used" or category == "factive":
        return "unknown"
    if governor.lemma in ("fail", "forget", "neglect") and find_negators(governor):
        return "omitting"
    is_hearsay = (
        governor.tag == "VBN" and governor.find_child("aux") is None and category == "reporting"
    )
    return "believing" if is_hearsay else category


def compute_embedded_stance(outer_stance: Stance, category: str, source: Token | None) -> Stance:
    """Return the stance of a clause embedded under a governor of `category` with `outer_stance`.

    `source` becomes the speaker if the category attributes its complement.
    """
    effect = _EFFECTS_BY_CATEGORY[category][outer_stance.negated]
    speaker = source if effect.sets_speaker and source else outer_stance.speaker
    # The complement of an imperative is not itself a request: "Remember that it failed".
    modality = "possible" if outer_stance.modality == "request" else outer_stance.modality
    embedded_stance = Stance(effect.negated, modality, speaker).apply_modality(effect.modality)
    # "It is said that ..." has no speaker, but does not assert its complement either.
    return (
        embedded_stance.apply_modality("possible")
        if effect is _REPORTED and not speaker
        else embedded_stance
    )


def _is_negator(token: Token) -> bool:
    return token.lemma in NEGATORS or token.lower_text.replace("'", "") in NEGATORS


def _is_nominal(word: Token) -> bool:
    return word.pos in ("NOUN", "PROPN") and not word.find_child("cop", *SUBJECT_DEPS)


def find_negators(predicate: Token) -> list[Token]:
    """Return the tokens that directly negate `predicate`: `not`, `no longer`, `at no point`."""
    negators = []
    for child in predicate.children:
        if child.dep in {"conj", "ccomp", "xcomp", "advcl", "parataxis", "acl", "acl:relcl"}:
            continue
        is_noun_like = child.lemma == "nowhere" and child.find_child("case", "advcl", "acl")
        if is_noun_like and predicate.pos == "VERB":  # "came out of nowhere"
            continue
        if _is_negator(child) or (
            child.lemma == "no" and child.dep == "advmod" and not _is_nominal(predicate)
        ):
            negators.append(child)
        elif child.dep == "obl" and is_emphatic_negation(child):
            negators += [word for word in child.get_subtree() if word.pos != "PUNCT"]
        elif child.dep in _NEGATOR_HOST_DEPS and child.lemma not in _NO_IDIOMS:
            negators += [word for word in child.children if _is_negator(word) or word.lemma == "no"]
    if negators:
        nearby_tokens = (word for child in predicate.children for word in (child, *child.children))
        additive_indices = {word.i - 1 for word in nearby_tokens if word.lemma in _ADDITIVE_ADVERBS}
        negators = [word for word in negators if word.i not in additive_indices]
    return [*negators, predicate] if _is_negator(predicate) else negators


def is_emphatic_negation(noun: Token) -> bool:
    """Return whether `noun` heads an emphatic negation, such as `at no time` or `by no means`."""
    return noun.lemma in _EMPHATIC_NOUNS and is_negative_phrase(noun)


def is_negative_phrase(noun: Token) -> bool:
    """Return whether `noun` heads a negative noun phrase.

    Examples: `no airline`, `none of them`, `neither Ana nor Bo`, `not Zentra`.
    """
    if noun.lemma in _NEGATIVE_PRONOUNS:
        return not any(child.get_marker_text() == "but" for child in noun.children)
    if not noun.children or noun.lemma in _NO_IDIOMS:
        return _is_negator(noun)
    for child in noun.get_children("det", "nummod", "cc:preconj", "amod", "compound"):
        is_number_sign = child.lemma == "no" and child.pos == "NOUN"  # "the No. 4 bank"
        if (
            child.lemma in _NEGATIVE_DETERMINERS
            and not child.is_in_same_entity(noun)
            and not is_number_sign
        ):
            return True
        is_quantifier = child.dep != "amod" or child.lemma in ("more", "single", "many", "much")
        if (
            is_quantifier and child.children and any(word.lemma == "not" for word in child.children)
        ):  # "not one airline"
            return True
    return noun.find_child("cop") is None and bool(find_negators(noun))


def _classify_modal(word: Token, predicate: Token) -> str | None:
    """Return the category in MODALS of the auxiliary or adverb `word`, adjusted for `predicate`."""
    text = word.lower_text
    verb = predicate.find_child(*AUXILIARY_DEPS) or predicate
    if text == "better" and any(
        word.i == token.i - 1 and token.tag in ("VB", "VBP") for token in (verb, predicate)
    ):
        return None if predicate.get_markers() or predicate.dep == "conj" else "required"
    if text in ("almost", "nearly"):
        auxiliary_count = sum(word.i < aux.i for aux in predicate.get_children(*AUXILIARY_DEPS))
        # In "almost always wins" and "nearly doubled", the event happens.
        if word.i + auxiliary_count + 1 != predicate.i or predicate.lemma in _SCALAR_VERBS:
            return None
        is_completed = predicate.pos == "VERB" and predicate.lemma not in ("finish", "complete")
        return "denied" if is_completed else "possible"
    if text == "must" and (
        predicate.lemma in ("know", "think", "feel", "mean", "love", "hate")
        or any(auxiliary.lemma == "have" for auxiliary in predicate.get_children("aux"))
    ):
        return "possible"
    return MODALS.get(text) if word.lemma != "have" else None


def compute_clause_stance(
    predicate: Token, subject: Token | None, inherited_stance: Stance
) -> Stance:
    """Apply the negators, modals and conditions of `predicate` to `inherited_stance`."""
    stance = inherited_stance
    negators = find_negators(predicate)
    if any(
        is_conditional_clause(clause) or _is_generic_condition(clause, predicate, bool(negators))
        for clause in predicate.get_children("advcl")
    ):
        stance = stance.apply_modality("conditional")
    if not negators and _is_open_alternative(predicate):
        stance = stance.apply_modality("possible")
    # "did not not pay" is a double negation, whereas "did not never pay" is negative concord.
    is_negated = bool(negators) and [word.lemma for word in negators] != ["not", "not"]
    for child in predicate.children:
        if child.dep in ("aux", "advmod", "discourse"):
            effect = _classify_modal(child, predicate)
            if effect == "denied":
                is_negated = is_negated or predicate.pos in ("VERB", "ADJ")
            elif effect:
                stance = stance.apply_modality(cast(Modality, effect))
        elif child.dep == "obl" and _is_attribution_source(child):
            stance = replace(stance, speaker=child)
    if subject and not subject.get_children("conj") and is_negative_phrase(subject):
        is_negated = True
    return stance.flip_polarity() if is_negated else stance


def _is_generic_condition(clause: Token, predicate: Token, is_negated: bool) -> bool:
    """Return whether the `when` clause restricts `predicate`: "When banks fail, savers lose"."""
    return (
        clause.tag in ("VBZ", "VBP")
        and not clause.find_child("expl")  # "when it comes to"
        and (is_negated or clause.i < predicate.i)
        and any(word.lemma == "when" for word in clause.get_children("advmod", "mark"))
    )


def _is_open_alternative(predicate: Token) -> bool:
    """Return whether `predicate` is one of two alternatives, of which neither is asserted.

    Examples: "Either it broke or it was cut", "Prices don't just fall".
    """
    for child in predicate.children:
        if child.dep == "conj" and child.is_predicate():
            return any(word.lemma == "or" for word in child.get_children("cc"))
    return (
        predicate.pos == "VERB"
        and any(
            first.lemma == "not" and second.lemma in ("just", "simply") and second.i < predicate.i
            for first, second in pairwise(predicate.children)
        )
        and not any(
            word.dep == "parataxis" or word.lemma == "but" for word in predicate.get_subtree()
        )
    )


def apply_clause_mood(verb: Token, stance: Stance) -> Stance:
    """Return `stance` with the modality of an infinitive, conditional or imperative `verb`.

    "Kelvo to cut jobs" is planned, and "Boycott Kelvo" is a request.
    """
    marker = verb.get_marker_text()
    is_infinitive = marker == "to" and not verb.find_child("case")  # unlike "has been to Lyon"
    if is_infinitive or any(auxiliary.lemma == "to" for auxiliary in verb.get_children("aux")):
        return stance.apply_modality("planned")
    if marker == "for to":  # "makes it hard for firms to leave"
        return stance.apply_modality("possible")
    if marker in ("if", "unless", "as if"):
        return stance.apply_modality("conditional")
    if verb.tag == "VB" and not verb.find_child("csubj", "expl", *SUBJECT_DEPS):
        return stance.apply_modality("request")
    return stance.apply_modality("request") if _is_wish(verb) else stance


def _is_wish(verb: Token) -> bool:
    """Return whether `verb` is a subjunctive, or an imperative with a subject.

    Examples: "God bless the crew", "Drivers beware", "Everyone please stay inside".
    """
    if verb.lower_text != verb.lemma or verb.pos != "VERB" or verb.find_child("aux", "mark"):
        return False
    lemmas = {child.lemma for child in verb.children}
    subject = verb.find_child("nsubj")
    if subject and subject.lemma in _SUBJUNCTIVE_SUBJECTS and subject.tag not in ("NNS", "NNPS"):
        return verb.lemma not in ("put", "cut", "hit", "set", "let", "shut", "hurt", "quit")
    return (
        verb.lemma == "beware"
        or (subject is not None and _is_addressee(subject, verb))
        or not lemmas.isdisjoint(("please", "pls", "plz"))
        or (verb.lemma, True) in (("stay", "safe" in lemmas), ("live", _precedes(verb, "long")))
        or (verb.lemma == "rest" and "peace" in lemmas)
    )


def _is_addressee(subject: Token, verb: Token) -> bool:
    """Return whether a single comma separates `subject` from `verb`: "Drivers, slow down"."""
    commas = [word.i for word in verb.get_subtree() if word.text == "," and word.i < verb.i]
    return subject.i < verb.i and commas == [verb.i - 1] and not subject.find_child("appos", "acl")


def _precedes(verb: Token, lemma: str) -> bool:
    return any(child.lemma == lemma and child.i == verb.i - 1 for child in verb.children)


def _is_attribution_source(noun: Token) -> bool:
    """Return whether `noun` names a source, as in `per Reuters` but not in the rate `per day`."""
    marker = noun.get_marker_text()
    return marker == "according to" or (marker == "per" and noun.is_entity_or_proper_noun())


def is_conditional_clause(clause: Token) -> bool:
    """Return whether `clause` is conditional, by conjunction or by inversion.

    Examples: `if it rains`, `had it rained`, `should it rain`.
    """
    marker = clause.get_marker_text()
    if marker:
        return marker in _CONDITIONAL_MARKERS or marker.split()[0] in _CONDITIONAL_MARKERS
    first_token = clause.get_subtree()[0]
    return first_token.lemma in _CONDITIONAL_MARKERS or (
        is_inverted(clause) and first_token.dep in AUXILIARY_DEPS
    )


def is_inverted(clause: Token) -> bool:
    subject, auxiliary = clause.find_child(*SUBJECT_DEPS), clause.find_child(*AUXILIARY_DEPS)
    return bool(subject and auxiliary and auxiliary.i < subject.i < clause.i)


def is_question(root: Token) -> bool:
    words = root.get_subtree()
    is_quoted = False
    for word in words:
        if word.text in ('"', "“", "”") and word.i > root.i:
            # A question mark in a quotation after the root belongs to that quotation.
            is_quoted = word.text == "“" or (word.tag == "``" and not is_quoted)
        elif "?" in word.text and word.pos in ("PUNCT", "SYM") and not is_quoted:
            return True
    first_token = next(
        (word for word in words if word.dep not in ("punct", "vocative", "discourse", "cc")), root
    )
    # "Should X do Y" is a question even if truncation removed its question mark.
    is_auxiliary = (
        first_token.pos == "AUX" and first_token.tag in ("MD", "VBZ", "VBD") and len(words) > 2
    )
    # "Can't believe it broke" omits "I".
    if root.lemma == "believe" and not root.find_child(*SUBJECT_DEPS):
        return False
    if is_auxiliary and any(
        word.dep in SUBJECT_DEPS or (word.i == first_token.i + 1 and word.text.istitle())
        for word in words[: words.index(first_token) + 5]
    ):
        return not (first_token.head and first_token.head.dep == "advcl")
    return is_inverted(root) and (
        first_token.dep in AUXILIARY_DEPS or first_token.lemma in QUESTION_WORDS
    )
