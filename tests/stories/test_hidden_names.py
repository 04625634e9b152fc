import pytest

from pipeline.graph.filters import Selection
from pipeline.graph.stories import select_stories
from pipeline.stories.events import EventPart, format_event_label
from pipeline.stories.terms import extract_story_terms


@pytest.mark.usefixtures("hand_analyzer")
def test_story_summary_omits_hidden_name_until_undo(ingest_posts, run_command):
    def get_summary():
        (story,) = select_stories(Selection())
        return story.summary

    ingest_posts(["Kelvo Group bought Orvik."], nre="off")
    run_command("correct", "hide", "Kelvo Group")
    assert "Orvik" in get_summary()
    assert not {"Kelvo", "Group"} & set(get_summary().split(", "))
    run_command("correct", "undo", "1")
    assert "Kelvo" in get_summary()


def test_event_label_omits_hidden_terms():
    labels = ("Kelvo closes the Orvik factory", "Kelvo sells the Orvik factory")
    parts = [EventPart(dict.fromkeys(extract_story_terms(x), 1.0), 1, x, 0, 0) for x in labels]
    assert "Kelvo" in format_event_label(parts)
    label = format_event_label(parts, extract_story_terms("Kelvo"))
    assert ("Kelvo" in label, "Orvik" in label) == (False, True)
