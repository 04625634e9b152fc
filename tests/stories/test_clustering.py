import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.stories import descriptions
from pipeline.stories.clustering import cluster_profiles
from pipeline.stories.cores import find_cores
from pipeline.stories.events import EventPart, format_event_label, group_events
from pipeline.stories.matching import MATCH_THRESHOLD, score_texts
from pipeline.stories.profiles import Profile, merge_profiles
from pipeline.stories.terms import extract_story_terms, is_name
from pipeline.stories.vectors import apply_term_weights
from pipeline.stories.weighting import compute_unit_weights
from pipeline.utils.durations import DAY
from tests.stories.invented_stories import TEXTS

ALL_TEXTS = [text for texts in TEXTS.values() for text in texts]


def build_profiles(texts, timestamps=None):
    weights = compute_unit_weights([*map(extract_story_terms, texts)])
    timestamps = timestamps or [None] * len(texts)
    return [Profile(row, 1, *[time] * 3) for row, time in zip(weights, timestamps, strict=True)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Voss divorce", "No, the Voss divorce rumor is FALSE. Debunked!"),
        ("two died in the United States", "2 killed in U.S."),
        ("Valdrume dam collapse", "@ida @tom #ValdrumeDam collapsed"),
        ("harbor siege", "#harborsiege"),
    ],
)
def test_extract_story_terms_equal_reports_give_equal_terms(first, second):
    assert extract_story_terms(first).keys() == extract_story_terms(second).keys()


def test_extract_story_terms_trailing_hashtag_weighs_less():
    terms = extract_story_terms("Ferry sinks", "Ferry sinks. #Halvery http://example.org/#top")
    assert list(terms) == ["ferry", "sink", "halvery"]
    assert terms["halvery"] < terms["ferry"]


def test_is_name_separates_names_from_words_and_numbers():
    terms = ["oslo", "valdrume", "evacuate", "ferry", "12"]
    assert [*filter(is_name, terms)] == ["oslo", "valdrume"]


@settings(max_examples=40)
@given(st.lists(st.text(max_size=30) | st.sampled_from([*ALL_TEXTS, "#_", "@_ #"]), max_size=12))
def test_cluster_profiles_any_texts_give_partition(texts):
    clusters = cluster_profiles(build_profiles(texts))
    assert sorted(index for cluster in clusters for index in cluster) == [*range(len(texts))]


def test_cluster_profiles_same_name_different_report_stays_apart():
    texts = [
        *("Ilda Varnesco broke her ankle", "Ilda Varnesco has a broken ankle, doctors say"),
        *("Ilda Varnesco opens a restaurant", "New restaurant opened by Ilda Varnesco"),
    ]
    assert sorted(cluster_profiles(build_profiles([*texts, *ALL_TEXTS])))[:2] == [[0, 1], [2, 3]]


def test_cluster_profiles_frequent_report_with_one_rare_word_each_is_one_story():
    words = "Sadly Oddly Madness Yikes Drama Awkward Finally Outrageous Unbelievable Brutal".split()
    texts = [f"{word}, Halvery sued Oskarel." for word in words]
    assert [*range(len(texts))] in cluster_profiles(build_profiles([*texts, *ALL_TEXTS[:9]]))


def cluster_with_stored_pair(first, second):
    """Return whether the stored profiles `first` and `second` merge."""
    unrelated = Profile({"copper": 1.0}, 1, 0, 0, 0)
    return [1, 2] in cluster_profiles([unrelated], [first, second])


@pytest.mark.parametrize(
    ("negated_count", "time", "is_merged"), [(4, 60, True), (0, 60, False), (4, 2 * DAY, False)]
)
def test_cluster_profiles_prompt_correction_joins_report_by_main_term(
    negated_count, time, is_merged
):
    report = Profile({"mayday": 2.5, "radio": 2.0, "captain": 2.0, "storm": 2.0}, 5, 0, 0, 0)
    weights = {"mayday": 2.0, "agency": 1.6, "tower": 1.6, "official": 1.6}
    correction = Profile(weights, 4, time, time, time, negated_count)
    assert cluster_with_stored_pair(report, correction) == is_merged


@pytest.mark.parametrize(("term", "is_merged"), [("escape", False), ("downtown", True)])
def test_cluster_profiles_new_main_verb_is_another_story(term, is_merged):
    shared_weights = {"captive": 2.0, "cafe": 1.5, "siege": 1.5}
    first = Profile(shared_weights, 5, 0, 0, 0)
    second = Profile(shared_weights | {term: 2.2}, 4, 0, 0, 0)
    assert cluster_with_stored_pair(first, second) == is_merged


def test_cluster_profiles_one_shared_word_does_not_chain_later_news():
    reports = [f"First cholera case diagnosed in Norvane, {name} says" for name in "ABCD"]
    later_texts = ["Infant diagnosed with measles", "A computer can diagnose cancer"]
    texts = [*reports, *later_texts, *ALL_TEXTS]
    timestamps = [0] * len(reports) + [20 * DAY, 28 * DAY] + [0] * len(ALL_TEXTS)
    assert [0, 1, 2, 3] in cluster_profiles(build_profiles(texts, timestamps))


def test_cluster_profiles_long_gap_starts_new_story():
    profiles = build_profiles(TEXTS["w"][:1] * 3, [0, DAY, 40 * DAY])
    assert sorted(cluster_profiles(profiles)) == [[0, 1], [2]]


@pytest.mark.parametrize(("pinned", "expected_count"), [((), 1), ((1,), 2), ((1, 2), 2)])
def test_cluster_profiles_pinned_group_merges_with_no_stored_group(pinned, expected_count):
    new_profile, *profiles = build_profiles(TEXTS["w"][:1] + TEXTS["w"] * 2)
    stored = [merge_profiles(profiles[:3]), merge_profiles(profiles[3:])]
    assert len(cluster_profiles([new_profile], stored, pinned)) == expected_count


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (["Varnesco divorce {}", "{} divorce for Varnesco"], [("varnesco", "divorce")]),
        (["{} Varnesco Bridge", "Varnesco Bridge {}"], []),
        (["Varnesco divorce {}", "{} divorce for Varnesco", "Varnesco {}"], []),
    ],
)
def test_find_cores_needs_name_that_has_one_subject(templates, expected):
    generator, words = random.Random(0), "cake lawyer moose blogger snow radio".split()
    texts = [generator.choice(templates).format(generator.choice(words)) for _ in range(60)]
    assert find_cores([*map(extract_story_terms, texts)]) == expected


def test_select_label_prefers_supporting_sentence_without_markup():
    stances = {
        "The Valdrume dam did not collapse": "deny",
        "@ida BREAKING: #Valdrume dam collapses in storm. Stay safe everyone!": "support",
    }
    texts = [
        descriptions.SampleText(0, text, extract_story_terms(text), stance)
        for text, stance in stances.items()
    ]
    weights = apply_term_weights(descriptions.compute_story_terms([text.terms for text in texts]))
    assert descriptions.select_label(texts, weights)[0] == "Valdrume dam collapses in storm."


def test_score_texts_matches_paraphrase_only():
    scores = score_texts(
        "Has a dam near Valdrume caved in?", [TEXTS["d"][0], *TEXTS["k"], "", "dam"]
    )
    assert [score >= MATCH_THRESHOLD for score in scores] == [True] + [False] * 6


def test_group_events_joins_stories_by_name_and_time():
    def build_part(label, day):
        return EventPart(dict.fromkeys(extract_story_terms(label), 1), 5, label, *[day * DAY] * 2)

    parts = [
        build_part("Ferry sinks off Port Halvery", 0),
        build_part("Ferry sinks off Valdrume", 0),
        build_part("Captain of Port Halvery ferry arrested", 1),
        build_part("Ferry sinks off Port Halvery", 90),
    ]
    assert group_events(parts) == [[0, 2], [1], [3]]
    assert format_event_label([parts[0], parts[2]]) == "Port Halvery: ferry"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Valdrume dam collapsed overnight - FALSE", "Valdrume dam collapsed overnight (denied)"),
        ("Valdrume dam collapse was debunked", "Valdrume dam collapse was debunked"),
        ("Valdrume dam hasn't collapsed overnight", "Valdrume dam hasn't collapsed overnight"),
    ],
)
def test_select_label_of_denial_shows_it_once(text, expected):
    terms = extract_story_terms(text)
    sample = [descriptions.SampleText(1, text, terms, "deny")]
    assert descriptions.select_label(sample, apply_term_weights(terms))[0] == expected
