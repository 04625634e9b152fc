import pytest

from pipeline.schema.stance import POST_CLASSES, STANCES, TextStance
from pipeline.stance.stories import StoryContext
from pipeline.stance.texts import ScoredText
from pipeline.stance.threads import ReplyContext, decide_reply_stance


def build_text(text, post_class, negated_word=None, *, score=1000, agrees=False):
    """Return `text` with `score` for `post_class`, and the remainder for "support"."""
    scores = dict.fromkeys(POST_CLASSES, 0) | {"support": 1000 - score, post_class: score}
    reply_class = post_class if post_class in ("deny", "query") else "comment"
    span, start = (0, len(text)), text.find(negated_word or "")
    stance = TextStance(
        list(scores.values()),
        [970 if name == reply_class else 10 for name in STANCES],
        span,
        span,
        [((start, start + len(negated_word)), span)] if negated_word else [],
        span if agrees else None,
    )
    return ScoredText(text, stance)


def decide_stances(*texts):
    context = StoryContext(texts)
    return [context.decide_stance(text).stance for text in texts]


REPORT = build_text("Thieves stole the statue", "support")
DEBUNK = build_text("Stolen statue story is a hoax", "deny")


def test_story_negation_of_affirmed_word_denies():
    negation = build_text("The statue was not stolen", "negation", "stolen")
    assert decide_stances(REPORT, negation) == ["support", "deny"]


def test_story_negative_report_is_supported_by_repeats():
    texts = "No survivors in the crash", "Rescuers expect no survivors"
    negations = [build_text(text, "negation", "survivors") for text in texts]
    assert decide_stances(build_text("A plane crashed", "support"), *negations) == ["support"] * 3


def test_story_negation_of_other_word_is_comment():
    negation = build_text("The statue was not insured", "negation", "insured")
    other_report = build_text("Statue taken overnight", "support")
    assert decide_stances(REPORT, other_report, negation)[-1] == "comment"


@pytest.mark.parametrize(
    ("text", "negated_word", "expected"),
    [
        ("No shooting at the mall", "shooting", "deny"),
        ("No one was shot at the mall", "one", "deny"),
        ("No one was hurt at the mall", "one", "comment"),
        ("I hope for no shooting at the mall", "shooting", "comment"),
    ],
)
def test_story_negation_in_own_words_denies_despite_low_score(text, negated_word, expected):
    reports = [
        build_text(f"One man shooting at the mall, {source} says", "support")
        for source in ("mayor", "chief", "witness")
    ]
    assert decide_stances(*reports, build_text(text, "comment", negated_word))[-1] == expected


def test_story_negative_report_with_denial_score_is_supported():
    texts = "The crew sent no signal", "No signal from the crew, official says"
    negations = [build_text(text, "deny", "signal", score=400) for text in texts]
    assert decide_stances(*negations) == ["support"] * 2


def test_story_weak_denial_counts_only_beside_debunk():
    weak_denial = build_text("Doubts over the statue theft", "deny", score=350)
    assert decide_stances(REPORT, weak_denial)[-1] == "comment"
    assert decide_stances(REPORT, DEBUNK, weak_denial)[-1] == "deny"


def test_story_verdict_in_question_is_query():
    question = build_text("False flag", "deny")
    question.text += "?"
    assert decide_stances(REPORT, question)[-1] == "query"


def test_story_verdict_in_conversation_needs_higher_score():
    scores = TextStance([0, 600, 0, 400, 0], [0, 600, 0, 400])
    texts = ScoredText("@ida wrong again", scores), ScoredText("Statue report wrong", scores)
    assert [decide_stances(REPORT, text)[-1] for text in texts] == ["comment", "deny"]


@pytest.mark.parametrize(
    ("root", "reply", "expected"),
    [
        (REPORT, build_text("That is false", "deny"), "deny"),
        (REPORT, build_text("Source?", "query"), "query"),
        (REPORT, build_text("Thieves stole the statue!", "support"), "support"),
        (DEBUNK, build_text("That is false", "deny"), "comment"),
        (DEBUNK, build_text("Exactly", "comment", agrees=True), "deny"),
        (DEBUNK, build_text("The statue thing is a hoax, people", "deny"), "deny"),
    ],
)
def test_reply_stance_is_relative_to_rumour(root, reply, expected):
    context = ReplyContext(reply, root, root, answers_root=True)
    assert decide_reply_stance(context, *decide_stances(root)).stance == expected
