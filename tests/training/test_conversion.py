"""Tests of the data set converters, on invented samples in each upstream format."""

import json

import pytest

from pipeline.inference.table_reader import read_records
from pipeline.training import corpora
from pipeline.training.conversion.__main__ import convert_dataset, main
from pipeline.utils.errors import ClaimgraphError

CARB = {"data/gold/dev.tsv": "Ida left Orm .\tleft\tIda\tOrm\tC: she said\tT: today\n"}


@pytest.fixture
def convert_files(tmp_path):
    def convert(name, contents):
        for relative_path, content in contents.items():
            path = tmp_path / "source" / relative_path
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
        return convert_dataset(name, tmp_path / "source", tmp_path / "data")

    return convert


def read_rows(path):
    return list(corpora.read_json_lines(path))


def read_facts(path):
    return [
        (
            *(row["text"][row[role]["start"] : row[role]["end"]] for role in ("head", "tail")),
            row["relation"],
        )
        for row in read_rows(path)
    ]


def test_convert_treebank_output_is_readable(convert_files):
    tree = "# text = Go\n1\tGo\tgo\tVERB\tVB\t_\t0\troot\t_\t_\n\n"
    (path,) = convert_files("pud", {"en_pud-ud-test.conllu": tree})
    assert [example.words[0].tag for example in corpora.read_treebank(path)] == ["VERB VB"]


def test_convert_btc_omits_blank_tokens_and_held_out_posts(convert_files):
    contents = {f"{name}.conll": f"{name}\tO\n \tO\nOrm\tB-LOC\n\n" for name in "abefg"}
    (path,) = convert_files("btc", contents | {"h.conll": "h1\tO\n\nh2\tO\n"})
    assert list(corpora.read_ner_posts(path)) == [
        *((f"{name} Orm", [(2, 5, "place")]) for name in "abeg"),
        ("h1", []),
    ]


def test_convert_wnut17_line_with_only_a_tab_separates_posts(convert_files):
    names = ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
    paths = convert_files("wnut17", dict.fromkeys(names, "Ida\tB-person\n\t\nhi\tO\n"))
    assert [len(list(corpora.read_ner_posts(path))) for path in paths] == [2, 2, 2]


def test_convert_framenet_splits_unlisted_document_is_train(convert_files):
    config = 'TEST_FILES = [\n  "a.xml",\n  ]\n\nDEV_FILES = [\n  "b.xml",\n  ]\n'
    contents = {f"framenet_v17/fulltext/{name}.xml": "" for name in "abc"}
    (path,) = convert_files("framenet-splits", contents | {"sesame/globalconfig.py": config})
    assert path.read_text() == "split\tdocument\ndev\tb.xml\ntest\ta.xml\ntrain\tc.xml\n"


def test_convert_rumoureval_reads_both_platforms_and_only_the_training_split(convert_files):
    contents = {
        "train-key.json": {"subtaskaenglish": {"1": "support", "r1": "query", "r2": "deny"}},
        "twitter/1/source-tweet/1.json": {"text": "Dam burst"},
        "twitter/1/replies/2.json": {"text": "In the dev split"},
        "x/r1/source-tweet/r1.json": {"data": {"children": [{"data": {"title": "True?"}}]}},
        "x/r1/replies/r2.json": {"data": {"body": "No"}},
        "x/r1/structure.json": {"r1": {"r2": []}},
    }
    (path,) = convert_files("rumoureval", contents)
    assert [
        (row["text"], row["label"], row["thread"], row["reply_to"]) for row in read_rows(path)
    ] == [
        ("Dam burst", "support", "1", None),
        ("True?", "query", "r1", None),
        ("No", "deny", "r1", "r1"),
    ]


def test_convert_covid_rumor_skips_reply_without_stance(convert_files):
    table = 'Twitter ID,comment,stance\n7,"No,\nnever",deny\n7,Hm,\n'
    (path,) = convert_files("covid-rumor", {"Data/twitter/7.csv": table})
    assert read_rows(path) == [{"thread": "7", "text": "No,\nnever", "label": "deny"}]


def test_convert_neel_decodes_links_and_keeps_only_annotated_test_posts(convert_files):
    gold = "1\t0\t3\thttp://dbpedia.org/resource/Orm_%28town%29\t1\tLocation\n1\t6\t9\tNIL4\t1\tX\n"
    contents = {}
    for name in ("training", "dev", "test"):
        contents[f"NEEL2016-{name}.tsv"] = "|1|,|Orm | Ida|\n|2|,|hi|\n"
        contents[f"NEEL2016-{name}_neel.gs"] = gold
    train, _, test = map(read_rows, convert_files("neel", contents))
    assert [mention["entity"] for mention in train[0]["mentions"]] == ["Orm_(town)", None]
    assert ([row["text"] for row in train], len(test)) == (["Orm | Ida", "hi"], 1)


def test_convert_docred_keeps_fact_only_in_evidence_sentence(convert_files):
    def create_entity(entity_type, *positions):
        return [{"sent_id": i, "pos": span, "type": entity_type} for i, span in positions]

    document = {
        "sents": [["Ida", "Holm", "left", "Orm"], ["Holm", "was", "born", "in", "Orm"]],
        "vertexSet": [
            create_entity("PER", (0, [0, 2]), (1, [0, 1])),
            create_entity("LOC", (0, [3, 4]), (1, [4, 5])),
        ],
        "labels": [{"h": 0, "t": 1, "r": "P19", "evidence": [1]}],
    }
    (path,) = convert_files("docred", {"train_annotated.json": [document]})
    assert read_facts(path) == [
        ("Orm", "Ida Holm", "NA"),
        ("Holm", "Orm", "P19"),
        ("Orm", "Holm", "NA"),
    ]


def test_convert_wiki80_maps_relation_name_to_property_id(convert_files):
    row = {"token": ["Ida", "wed", "Bo", "Ek"], "h": {"pos": [0, 1]}, "t": {"pos": [2, 4]}}
    contents = dict.fromkeys(("wiki80_train.txt", "wiki80_val.txt"), row | {"relation": "spouse"})
    paths = convert_files("wiki80", contents | {"pid2name.json": {"P26": ["spouse", "partner"]}})
    assert list(map(read_facts, paths)) == [[("Ida", "Bo Ek", "P26")]] * 2


def test_convert_knowledgenet_makes_offsets_relative_to_passage(convert_files):
    fact = {"subjectStart": 10, "subjectEnd": 13, "objectStart": 18, "objectEnd": 20}
    passage = {
        "passageStart": 10,
        "passageText": "Ida wed Bo",
        "exhaustivelyAnnotatedProperties": [{"propertyId": "9", "propertyName": "SPOUSE"}],
        "facts": [fact | {"propertyId": "9"}],
    }
    lines = (json.dumps({"fold": fold, "passages": [passage]}) for fold in (1, 3, 4))
    train, dev = map(read_facts, convert_files("knowledgenet", {"train.json": "\n".join(lines)}))
    assert (len(train), dev) == (2, [("Ida", "Bo", "SPOUSE")])


def test_convert_tekgen_skips_fact_whose_subject_is_absent(convert_files):
    row = {"sent": "Ida wed Bo", "obj_label": "Bo", "rel": "P26"}
    lines = "\n".join(json.dumps(row | {"sub_label": name}) for name in ("Ida", "Ida Holm"))
    contents = {f"wikidata_tekgen/{split}/a.jsonl": lines for split in ("train", "validation")}
    assert list(map(read_facts, convert_files("tekgen", contents))) == [[("Ida", "Bo", "P26")]] * 2


def test_convert_carb_joins_arguments_without_context(convert_files):
    (path,) = convert_files("carb", CARB)
    assert read_rows(path)[0]["tuples"] == [["Ida", "left", "Orm T: today"]]


def test_convert_benchie_keeps_only_carb_dev_sentences(convert_files):
    gold = (
        "sent_id:1\tIda left Orm .\n1--> Cluster 1:\nIda --> left --> [the] Orm\n\n"
        "sent_id:2\tBo ran .\n2--> Cluster 1:\nBo --> ran --> XXX\n"
    )
    (path,) = convert_files("benchie", CARB | {"2_annotators_with_sent_id.txt": gold})
    assert read_rows(path) == [
        {"text": "Ida left Orm .", "facts": [[["Ida", "left", "[the] Orm"]]]}
    ]


def test_convert_conceptnet_keeps_english_locations(convert_files):
    edges = (
        "/a/1\t/r/AtLocation\t/c/en/tea_cup/n\t/c/en/shelf\t{}\n"
        "/a/2\t/r/AtLocation\t/c/fr/tasse\t/c/en/shelf\t{}\n/a/3\t/r/IsA\t/c/en/a\t/c/en/b\t{}\n"
    )
    (path,) = convert_files("conceptnet", {"conceptnet-assertions-5.6.0.csv": edges})
    assert read_records(path) == [
        {"relation": "AtLocation", "subject": "tea cup", "object": "shelf"}
    ]


def test_convert_artifact_functions_resolves_label_indices(convert_files):
    contents = {
        "frame_defs.tsv": "frame\tdefinition\nWearing\tx\nSleep\ty\n",
        "cross_val/0/test.csv": 'artifact,definition,label\ncot,"a small, light bed",1\n',
        "cross_val/0/dev.csv": "artifact,definition,label\ncap,a hat,0\n",
    }
    (path,) = convert_files("artifact-functions", contents)
    assert [tuple(row.values()) for row in read_records(path)] == [
        ("fold0", "cot", "a small, light bed", "Sleep"),
        ("dev", "cap", "a hat", "Wearing"),
    ]


def test_convert_dataset_invalid_source_writes_nothing(convert_files, tmp_path):
    with pytest.raises(ClaimgraphError, match="not in the format of docred"):
        convert_files("docred", {"train_annotated.json": [{"title": "no labels"}]})
    assert not (tmp_path / "data").exists()


def test_main_missing_file_exits_with_its_name(tmp_path):
    with pytest.raises(SystemExit, match=r"no file that matches wnut17train\.conll"):
        main(["wnut17", str(tmp_path), str(tmp_path)])
