import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.inference.attributes.normalization import (
    find_candidate_spans,
    find_word_spans,
    normalize_value,
)
from pipeline.models import Attribute
from pipeline.utils.errors import ClaimgraphError
from pipeline.utils.npz import save_model_file

pytest.importorskip("tensorflow")

from PIL import Image

from pipeline.evaluation.attributes import mask_attribute_values
from pipeline.inference.attributes.catalogue import CatalogItem, read_catalog
from pipeline.inference.attributes.encoding import EncodedItem
from pipeline.inference.attributes.network import build_inputs


def test_attributes_docs_example_extracts_expected_values(
    pretrained_models, run_docs_example, run_command, ingest_posts, tmp_path
):
    _, ask_output, _, _, show_output = run_docs_example("attributes.md")
    top_answers = [line.split(",")[0].rpartition(" ")[0] for line in ask_output.splitlines()]
    assert sorted(top_answers) == ["colour: red", "type: kettle", "version: not stated"]
    assert show_output.splitlines() == [
        "Kelvo helmet: colour = red (0 stated, 1 inferred)",
        "Kelvo helmet: type = helmet (1 stated, 0 inferred)",
    ]

    def run_attributes(*arguments):
        return json.loads(run_command("attributes", *arguments, "--json"))

    # No image, and a different spelling of the version.
    versions = run_attributes("ask", "--text", "Kelvo pro helmet V4", "--attribute", "Version")
    values = [prediction["value"] for prediction in versions["version"]]
    assert normalize_value(values[0]) == "4"
    assert len({normalize_value(value or "") for value in values}) == len(values)

    (tmp_path / "broken.png").write_text("broken")
    Image.effect_noise((64, 64), 99).save(tmp_path / "noise.png")
    posts = [
        {"id": "broken", "text": "Jo bought a Zentra kettle", "pictures": "broken.png"},
        {"id": "unlike", "text": "Al bought a Zentra kettle", "pictures": "noise.png"},
        {
            "id": "remote",
            "text": "Bo bought a Zentra kettle",
            "pictures": "https://a.invalid/a.png",
        },
        {"id": "denied", "text": "The Oskarel backpack isn't red", "pictures": "mine.png"},
        {"id": "asked", "text": "An Oskarel backpack?", "pictures": "mine.png"},
        {"id": "other", "text": "Floods close the bridge in Porto"},
    ]
    ingest_posts(posts, "more.jsonl")
    counts = run_attributes("extract")
    assert counts == run_attributes("extract")
    assert counts == {
        "posts": 7,
        "posts_with_values": 4,
        "values": 5,
        "refused_pictures": 1,
        "pictures_unlike_the_catalogue": 1,
        "remote_pictures_not_fetched": 1,
        "posts_that_deny_or_doubt": 2,
    }
    [row] = run_attributes("show", "--node", "Zentra kettle")
    assert (row["value"], row["posts"], row["stated"]) == ("kettle", 3, 3)
    stated_attribute = Attribute.objects.get(value="helmet")
    assert stated_attribute.post.text.cleaned[slice(*stated_attribute.span)] == "helmet"
    assert Attribute.objects.get(value="red").images == [str(tmp_path / "mine.png")]


@pytest.mark.parametrize(
    "spellings",
    [
        ["4", "4.0", "v4.0", "V4", "version 4.0.0"],
        ["T-Shirt", "tshirts", "t shirt"],
        ["12.5oz", "12.5 OZ"],
        ["1,000", "1000.00"],
        ["Women's", "women"],
    ],
)
def test_normalize_value_spelling_variants_share_key(spellings):
    assert len(set(map(normalize_value, spellings))) == 1


def test_normalize_value_distinct_values_have_distinct_keys():
    values = "4 40 -4 4.1 4.10 41 4.01 4.0.1 1/2 12 .5 5 5% A A+ A- C C# C++ S XS".split()
    assert len(set(map(normalize_value, values))) == len(values)


@given(st.text("aSv40.,-+# \n’é_", max_size=30))
def test_find_candidate_spans_key_matches_normalized_text(text):
    spans = find_word_spans(text)
    for key, word_ranges in find_candidate_spans(text, spans).items():
        assert key
        assert {
            normalize_value(text[spans[first_index][0] : spans[last_index][1]])
            for first_index, last_index in word_ranges
        } == {key}


def test_mask_attribute_values_removes_every_value_word():
    values = {"gender": ["Men"], "type": ["Tshirts"], "colour": ["Navy Blue"]}
    assert (
        mask_attribute_values(CatalogItem("Kelvo Men's Navy Mentor T-shirt", (), values))
        == "Kelvo Mentor"
    )


def test_read_catalog_detects_text_image_and_attribute_columns(tmp_path):
    path = tmp_path / "items.csv"
    path.write_text(
        "Stock\nSKU;Title;Description;Images;Size;Fit\n" + "1;Cap;Warm;a.png|b.png;S|M;N/A\n" * 50
    )
    item = read_catalog(path)[0]
    assert item.text == "Cap. Warm"
    assert item.image_paths == (tmp_path / "a.png", tmp_path / "b.png")
    assert item.values == {"Size": ["S", "M"]}
    with pytest.raises(ClaimgraphError, match="no column 'colour'"):
        read_catalog(path, attributes=["colour"])


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("title,size\nCap,S", "1 items; it needs 50"),
        ("a,b\nc,d", "--text-column"),
        ("id,title\n1,Cap", "0 attribute"),
    ],
)
def test_read_catalog_invalid_table_raises_error(tmp_path, content, expected_message):
    (tmp_path / "items.csv").write_text(content)
    with pytest.raises(ClaimgraphError, match=expected_message):
        read_catalog(tmp_path / "items.csv")


def test_attributes_ask_corrupt_model_raises_error_with_hint(
    inference_extra, run_command, tmp_path
):
    (tmp_path / "model").write_text("damaged")
    with pytest.raises(ClaimgraphError, match=r"corrupt.*attributes train"):
        run_command("attributes", "ask", "--text", "cap", "--model", tmp_path / "model")


@pytest.mark.parametrize(
    ("arguments", "other_metadata_key"),
    [
        (["attributes", "ask", "--text", "cap"], "scorers"),
        (["complete", "--ask", "Kelvo", "buy"], "thresholds"),
    ],
)
def test_model_option_other_model_or_directory_raises_error(
    inference_extra, run_command, tmp_path, arguments, other_metadata_key
):
    save_model_file(tmp_path / "other.npz", {other_metadata_key: []}, {})
    with pytest.raises(ClaimgraphError, match="another command's model"):
        run_command(*arguments, "--model", tmp_path / "other.npz")
    with pytest.raises(ClaimgraphError, match="not a regular file"):
        run_command(*arguments, "--model", tmp_path)


def test_build_inputs_trailing_space_does_not_change_first_word():
    items = [EncodedItem(text, [(0, 3)], np.zeros((1, 384)), None) for text in ("cap", "cap ")]
    _, word_features, *_ = build_inputs(items)
    assert word_features[0].tolist() == word_features[1].tolist()
