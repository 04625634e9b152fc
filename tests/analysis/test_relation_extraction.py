"""Tests of the bundled relation models on synthetic posts."""

import pytest

from nre.schema import RELATIONS
from pipeline.analysis.relation_extraction import BUNDLED_MODELS, load_extractor
from pipeline.extraction import extract
from pipeline.utils import model_files
from pipeline.utils.errors import ClaimgraphError


def extract_relation_tuples(text, nre="cnn"):
    (post,) = extract([text], nre=nre)
    assert post["error"] is None
    return [
        (
            text[relation["head"]["start"] : relation["head"]["end"]],
            relation["property"],
            text[relation["tail"]["start"] : relation["tail"]["end"]],
            relation["reading"],
        )
        for relation in post["relations"]
    ]


@pytest.mark.parametrize("nre", BUNDLED_MODELS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Maria Lopez was born in Lima.", ("Maria Lopez", "dbo:birthPlace", "Lima")),
        (
            "Ida Holm studied at Oxford University.",
            ("Ida Holm", "dbo:almaMater", "Oxford University"),
        ),
        ("Peter Holm is married to Maria Lopez.", ("Peter Holm", "dbo:spouse", "Maria Lopez")),
        ("Big floods in Dayton, Ohio", ("Dayton", "dbo:locatedInArea", "Ohio")),
        ("Peruvian poet Maria Lopez wins a prize", ("Maria Lopez", "dbo:nationality", "Peruvian")),
        (
            "What a day! Kelvo Systems is based in Oslo.",
            ("Kelvo Systems", "dbo:headquarter", "Oslo"),
        ),
    ],
)
def test_extract_relation_is_directed_from_head_to_tail(text, expected, nre):
    assert (*expected, "asserted") in extract_relation_tuples(text, nre)


@pytest.mark.parametrize("nre", BUNDLED_MODELS)
@pytest.mark.parametrize(
    "text",
    [
        "Maria Lopez was not born in Lima.",
        "Was Maria Lopez born in Lima?",
        "It is false that Maria Lopez was born in Lima.",
        "Maria Lopez may have been born in Lima.",
        "Maria Lopez denies being married to Peter Holm.",
        "Peter Holm will marry Maria Lopez.",
        "If Kelvo Systems is based in Oslo, it pays tax.",
        "Former Kelvo Systems CEO Ida Brandt resigns",
        "Ida Brandt, the ex-wife of Peter Holm, spoke.",
        "Maria Lopez thanked Peter Holm for the flowers.",
        "Maria Lopez visits Lima",
        "Pray for #Oslo #Lima #Peru",
    ],
)
def test_extract_post_without_assertion_has_no_asserted_relation(text, nre):
    assert [
        relation for relation in extract_relation_tuples(text, nre) if relation[3] == "asserted"
    ] == []


def test_extract_with_nre_off_returns_no_relations():
    assert extract_relation_tuples("Maria Lopez was born in Lima.", "off") == []


@pytest.mark.parametrize("nre", BUNDLED_MODELS)
def test_bundled_model_metadata_has_schema_and_tuned_thresholds(nre):
    model_relations = load_extractor(nre, model_files.read_encoder_fingerprint()).metadata.relations
    schemas = [
        [(r.property, r.wikidata, r.head_types, r.tail_types) for r in table]
        for table in (model_relations, RELATIONS)
    ]
    assert schemas[0] == schemas[1]
    assert len({relation.wikidata for relation in model_relations}) == len(model_relations) >= 50
    assert len({relation.threshold for relation in model_relations}) > 10


def test_load_extractor_invalid_model_raises_error(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "empty.onnx").touch()
    for path, expected_message in [
        (tmp_path, "there is no relation extractor"),
        (tmp_path / "notes.txt", "is not a model"),
        (tmp_path / "empty.onnx", "is not a model"),
        (model_files.ARC_LABELS_PATH, "is not a model"),
    ]:
        with pytest.raises(ClaimgraphError, match=expected_message):
            load_extractor(str(path), model_files.read_encoder_fingerprint())
    with pytest.raises(ClaimgraphError, match="another version of the text model"):
        load_extractor(str(BUNDLED_MODELS["cnn"]), "another")


@pytest.mark.parametrize("nre", BUNDLED_MODELS)
def test_extract_unknown_entity_after_negation_has_asserted_relation(nre):
    text = "Police say Zentra didn't buy Kelvo. Zentra is based in Paris."
    assert extract_relation_tuples(text, nre) == [
        ("Zentra", "dbo:headquarter", "Paris", "asserted")
    ]


def test_extract_organization_with_person_name_has_no_nationality():
    relations = extract_relation_tuples("Ten hurt at French satirical magazine Charlie Hebdo")
    assert "dbo:nationality" not in [relation for _, relation, _, _ in relations]


def test_extract_demonym_yields_one_mention():
    (post,) = extract(["Peruvian poet Maria Lopez wins a prize"])
    assert [mention["entity"] for mention in post["mentions"] if mention["start"] == 0] == ["Peru"]


@pytest.mark.parametrize("nre", BUNDLED_MODELS)
def test_extract_coordinated_verbs_relate_only_their_subject(nre):
    text = "Halvery Group is headquartered in Lisbon and owns Norvane Water"
    pairs = [{head, tail} for head, _, tail, _ in extract_relation_tuples(text, nre)]
    assert {"Halvery Group", "Lisbon"} in pairs
    assert {"Norvane Water", "Lisbon"} not in pairs
