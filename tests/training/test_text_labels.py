"""Tests of the model-labelled trees, entities and relations, and of name substitution."""

from random import Random

import pytest

from pipeline.text.tokenizer import WordTokenizer
from pipeline.training import corpora
from pipeline.training.examples import OUTSIDE_TAGS, AnnotatedWord, Example, tag_entity
from pipeline.training.stance.dataset import read_labelled_examples
from pipeline.training.text import post_labels
from pipeline.training.text.augmentation import NameSubstitutor
from pipeline.utils.errors import ClaimgraphError
from tests.training.tiny_data import write_data, write_lines

TEXT = "RT @wire: https://example.org/a Ida Holm &amp; @kelvo quit!"


def write_labels(directory, *rows):
    write_lines(directory / "posts/news.jsonl.gz", [{"id": 7, "text": TEXT}])
    write_lines(directory / "labels.tsv", rows)
    return directory / "labels.tsv"


def test_read_parsed_posts_text_with_markup_uses_original_offsets(tmp_path, monkeypatch, caplog):
    ida, holm, verb = map(TEXT.index, ("Ida", "Holm", "quit"))
    labels = f"{ida}/PROPN/NNP/{verb}/nsubj {holm}/PROPN/NNP/{ida}/flat {verb}/VERB/VBD/{verb}/root"
    header = "collection\tpost_id\tsplit\tmodel_labels"
    path = write_labels(tmp_path, header, f"news\t7\ttrain\t{labels}", "news\t8\ttrain\t")
    monkeypatch.setattr(post_labels, "TREES_PATH", path)

    (post,) = post_labels.read_parsed_posts(tmp_path, WordTokenizer(), "train")

    assert [(w.text, w.tag, w.dep, w.head and w.head.text) for w in post.words if w.dep] == [
        ("Ida", "PROPN NNP", "nsubj", "quit"),
        ("Holm", "PROPN NNP", "flat", "Ida"),
        ("quit", "VERB VBD", "root", None),
    ]
    assert "lacks 1 posts that labels.tsv labels" in caplog.text
    assert post_labels.read_parsed_posts(tmp_path, WordTokenizer(), "dev") == []


def test_read_labelled_examples_missing_post_stops_only_stance_training(tmp_path):
    write_data(tmp_path)

    with pytest.raises(ClaimgraphError, match="lacks the labelled post"):
        list(read_labelled_examples(tmp_path))
    assert post_labels.read_stance_posts(tmp_path, WordTokenizer())


def test_read_entity_posts_handle_stays_unlabelled(tmp_path, monkeypatch):
    row = f"news\t7\t{TEXT.index('Ida')}/{TEXT.index(' &amp;')}/person"
    path = write_labels(tmp_path, "collection\tpost_id\tmodel_labels", row)
    monkeypatch.setattr(post_labels, "ENTITIES_PATH", path)

    (post,) = post_labels.read_entity_posts(tmp_path, WordTokenizer())

    tags = {word.text: word.entity_tags for word in post.words}
    assert [tags["Ida"], tags["Holm"], tags["quit"]] == [{"B-person"}, {"I-person"}, {"O"}]
    assert {"O", "B-organisation"} < tags["@kelvo"]


def test_read_training_rows_docred_sentence_gains_its_added_relation(tmp_path, monkeypatch):
    head, tail = {"name": "Holm", "start": 0, "end": 4}, {"name": "Lima", "start": 10, "end": 14}
    texts = ("Holm from Lima", "Holm left Lima")
    rows = [{"text": text, "head": head, "tail": tail, "relation": "NA"} for text in texts]
    write_lines(tmp_path / "relations/docred/train.jsonl.gz", rows)
    for split in ("redocred/dev", "wiki80/val", "knowledgenet/dev"):
        write_lines(tmp_path / f"relations/{split}.jsonl.gz", [])
    addition = f"{corpora.hash_sentence(texts[0])}\t0/4/10/14/P19"
    path = write_labels(tmp_path, "sentence_hash\tmodel_labels", addition)
    monkeypatch.setattr(corpora, "ADDED_RELATIONS_PATH", path)

    assert corpora.read_training_rows(tmp_path, "docred/train") == {
        texts[0]: [rows[0], {"head": head, "tail": tail, "relation": "P19"}],
        texts[1]: [rows[1]],
    }


def test_substitute_names_keeps_each_type_and_the_other_words():
    def build_example(person, place):
        words = [AnnotatedWord(text) for text in f"{person} left {place}".split()]
        tag_entity(words[:-2], ["person"])
        words[-2].entity_tags = OUTSIDE_TAGS
        tag_entity(words[-1:], ["place"])
        return Example(words)

    def list_labels(example):
        return tuple((word.text, word.entity_tags) for word in example.words)

    examples, rng = [build_example("Ida Holm", "Lima"), build_example("Voss", "Oslo")], Random(0)
    substitutor = NameSubstitutor(examples)

    assert {list_labels(substitutor.substitute_names(examples[0], rng)) for _ in range(300)} == {
        list_labels(build_example(person, place))
        for person in ("Ida Holm", "Voss")
        for place in ("Lima", "Oslo")
    }
