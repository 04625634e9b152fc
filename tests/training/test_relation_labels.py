import numpy as np
import pytest

from nre.schema import NO_RELATION, RELATIONS
from nre.sentences import Entity, ParsedWord, Sentence
from pipeline.training.relations import post_labels
from pipeline.training.relations.augmentation import LabeledText
from pipeline.training.relations.cache import EncodedText
from pipeline.training.relations.labels import assign_pair_labels
from tests.training.tiny_data import write_lines


def test_read_labelled_pairs_post_with_markup_uses_original_offsets(tmp_path, monkeypatch):
    text = "RT @wire: https://example.org/a Ida Holm was born in Lima &amp; left Oslo"

    def format_row(post_id, head, tail, label):
        spans = (f"{text.index(name)}-{text.index(name) + len(name)}" for name in (head, tail))
        return "\t".join(["news", post_id, *spans, label])

    rows = [
        "collection\tpost_id\thead\ttail\tmodel_label",
        format_row("7", "Ida Holm", "Lima", "dbo:birthPlace"),
        format_row("7", "Ida Holm", "Oslo", "none"),
        format_row("absent", "Lima", "Oslo", "none"),
    ]
    monkeypatch.setattr(post_labels, "LABEL_PATH", tmp_path / "labels.tsv")
    write_lines(post_labels.LABEL_PATH, rows)
    write_lines(
        tmp_path / "posts/news.jsonl.gz", [{"id": 6, "text": "Hi"}, {"id": 7, "text": text}]
    )

    ((post, class_by_pair),) = post_labels.read_labelled_pairs(tmp_path, tmp_path / "cache")

    assert {
        tuple(map(post.get_surface_form, pair)): label for pair, label in class_by_pair.items()
    } == {
        ("Ida Holm", "Lima"): [r.property for r in RELATIONS].index("dbo:birthPlace"),
        ("Ida Holm", "Oslo"): NO_RELATION,
    }


@pytest.mark.parametrize(
    ("source_label", "expected_labels"), [("P1411", [NO_RELATION]), ("P800", [])]
)
def test_assign_pair_labels_unsupported_relation_is_negative_only_if_exclusive(
    source_label, expected_labels
):
    text, spans = "Holm seeks Oscar", [(0, 4), (5, 10), (11, 16)]
    words = [
        ParsedWord("Holm", "PROPN", "nsubj", 1),
        ParsedWord("seek", "VERB", "root", 1),
        ParsedWord("Oscar", "PROPN", "obj", 1),
    ]
    pair = Entity(0, 1, "person"), Entity(2, 3, "other")
    encoded = EncodedText(text, spans, Sentence(words, pair, np.zeros((3, 1))))
    labeled = LabeledText(text, [(spans[0], spans[2], source_label)])

    assert list(assign_pair_labels(labeled, encoded, set(), is_exhaustive=False)) == [
        (pair, label) for label in expected_labels
    ]
