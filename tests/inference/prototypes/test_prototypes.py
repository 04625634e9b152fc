import json
from collections import Counter

import numpy as np
import pytest
from pyoxigraph import parse

from pipeline.evaluation.frame_relatedness import OverlapScorer, compute_relatedness
from pipeline.inference.prototypes import clustering
from pipeline.inference.prototypes.instances import iter_occurrences
from pipeline.inference.prototypes.patterns import FramePattern, RoleFiller
from pipeline.inference.prototypes.similarity import PatternSimilarity, SimilarityWeights
from pipeline.models import Prototype
from pipeline.store import corrections
from pipeline.store.lookup import find_node
from pipeline.utils.errors import ClaimgraphError

ASSERTED_POSTS = [
    "Police arrested a protester.",
    "The police have arrested two protesters on Monday.",
    "A protester was arrested by the police.",
    "Police arrested several demonstrators.",
]
UNASSERTED_POSTS = [
    "Police did not arrest the protester.",
    "Police may arrest a protester.",
    "Witnesses say police arrested a protester.",
]


@pytest.fixture
def make_pattern(embeddings):
    def build_pattern(frame, **nouns):
        fillers = {
            role: RoleFiller(noun, synset=embeddings.disambiguate_noun(noun, []))
            for role, noun in nouns.items()
        }
        return FramePattern(frame, tuple(sorted(fillers.items())))

    return build_pattern


@pytest.fixture
def similarity(embeddings):
    return PatternSimilarity(embeddings, SimilarityWeights())


@pytest.mark.parametrize(
    ("noun", "text", "expected_gloss"),
    [
        ("bank", "The river flooded its bank and the water rose.", "sloping land"),
        ("bank", "The bank lent money and raised its mortgage rates.", "financial institution"),
        ("plant", "The plant grew green leaves and flowers in the garden.", "living organism"),
        ("plant", "Workers left the chemical plant and the factory closed.", "industrial labor"),
    ],
)
def test_disambiguate_noun_selects_sense_from_context(embeddings, noun, text, expected_gloss):
    assert expected_gloss in embeddings.get_gloss(
        embeddings.disambiguate_noun(noun, embeddings.extract_content_words(text))
    )


def test_similarity_is_symmetric_and_decreases_as_patterns_differ(make_pattern, similarity):
    patterns = [
        make_pattern("Arrest", Authorities="police", Suspect="protester"),
        make_pattern("Arrest", Authorities="police", Suspect="demonstrator"),
        make_pattern("Arrest", Authorities="protester", Suspect="police"),
        make_pattern("Cooking_creation", Cook="chef", Produced_food="soup"),
    ]
    similarity_matrix = similarity(patterns, patterns)
    assert np.allclose(similarity_matrix, similarity_matrix.T, atol=1e-5)
    assert np.allclose(similarity_matrix.diagonal(), 1, atol=1e-5)
    assert all(np.diff(similarity_matrix[0]) < 0)


def test_compute_relatedness_similar_instances_score_higher(make_pattern, similarity):
    texts = [
        [make_pattern("Ingestion", Ingestor="dog", Ingestibles="meat")],
        [make_pattern("Ingestion", Ingestor="puppy", Ingestibles="beef")],
        [make_pattern("Operate_vehicle", Driver="pilot", Vehicle="airplane")],
        [],
    ]
    scorer = OverlapScorer(similarity, texts)
    overlaps = np.array([scorer.compute_overlap(texts[0], text) for text in texts])
    identical_score, similar_score, dissimilar_score, empty_score = compute_relatedness(
        overlaps, frame_weight=0.4, prior=0.8, prior_weight=5
    )
    assert identical_score > similar_score > max(dissimilar_score, empty_score)


@pytest.mark.parametrize("max_linkage_size", [1500, 3])
def test_cluster_patterns_separates_swapped_roles_and_antonym_frames(
    make_pattern, similarity, monkeypatch, max_linkage_size
):
    monkeypatch.setattr(clustering, "MAX_LINKAGE_SIZE", max_linkage_size)
    most_frequent_pattern = make_pattern("Attack", Assailant="police", Victim="protester")
    counts = Counter(
        {
            most_frequent_pattern: 9,
            make_pattern("Attack", Assailant="protester", Victim="police"): 5,
            make_pattern("Process_start", Event="storm"): 4,
            make_pattern("Process_end", Event="storm"): 3,
            make_pattern("Attack", Assailant="shark", Victim="surfer"): 2,
            make_pattern("Attack", Assailant="policeman", Victim="protester"): 1,
        }
    )
    clusters = clustering.cluster_patterns(counts, similarity, 0.8)
    assert clusters[0].prototype == most_frequent_pattern
    assert [sum(counts[member] for member in cluster.members) for cluster in clusters] == [
        10,
        5,
        4,
        3,
        2,
    ]


def test_prototypes_clusters_only_asserted_instances(ingest_posts, embeddings, run_command):
    ingest_posts(
        [*ASSERTED_POSTS, *UNASSERTED_POSTS, ASSERTED_POSTS[0], "The firm bought a factory."],
        nre="off",
    )
    for _ in range(2):
        (prototype,) = json.loads(run_command("prototypes", "--json"))["prototypes"]
    assert (prototype["frame"], prototype["size"]) == ("Arrest", 4)
    assert [(element["role"], element["label"].lower()) for element in prototype["elements"]] == [
        ("Authorities", "police"),
        ("Suspect", "protester"),
    ]
    assert {example["text"] for example in prototype["examples"]} == set(ASSERTED_POSTS[:3])
    least_similar_member = Prototype.objects.get().members.order_by("similarity")[0]
    [[start, end]] = least_similar_member.spans["Suspect"]
    assert least_similar_member.text.cleaned[start:end] == "demonstrators"
    purchases = [f"The {buyer} bought a factory." for buyer in ("firm", "old firm", "new firm")]
    ingest_posts([*purchases, *(f"Today: {text}" for text in purchases)], "more.jsonl", nre="off")
    run_command("prototypes")
    prototypes = list(Prototype.objects.order_by("-size"))
    assert [prototype.frame for prototype in prototypes] == ["Commerce_buy", "Arrest"]
    assert prototypes[1].id == least_similar_member.prototype_id


def test_prototypes_instances_option_writes_rdf(ingest_posts, embeddings, run_command, tmp_path):
    ingest_posts(["Microsoft bought a factory.", "Microsoft did not sell the factory."], nre="off")
    run_command("prototypes", "--instances", tmp_path / "found.nt")
    triples = list(parse(path=tmp_path / "found.nt"))
    assert len({triple.subject for triple in triples}) == 1
    assert {(triple.predicate.value.split("/")[-1], triple.object.value) for triple in triples} > {
        ("22-rdf-syntax-ns#type", "http://framebase.org/ns/frame-Commerce_buy-buy.v"),
        ("fe-Buyer", "http://dbpedia.org/resource/Microsoft"),
    }
    assert len(triples) == 5  # two types, two elements and the post


def test_iter_occurrences_applies_corrections_to_fillers(ingest_posts, embeddings):
    ingest_posts(["Orvik bought Talmer."], nre="off")
    corrections.link_names(["Orvik"], "Microsoft")
    corrections.hide_node(find_node("Talmer"))
    assert [str(occurrence.pattern) for occurrence in iter_occurrences(embeddings)] == [
        "Commerce_buy(Buyer: Microsoft)"
    ]


def test_occurrences_apply_merged_nouns_and_hidden_claims(
    ingest_posts, hand_analyzer, embeddings, run_command
):
    ingest_posts(
        ["The farmer bought wheat.", "The grower sold corn.", "The baker sold bread."], nre="off"
    )
    run_command("correct", "merge", "grower", "farmer")
    run_command("correct", "hide", "baker", "sell", "bread")
    assert {str(occurrence.pattern) for occurrence in iter_occurrences(embeddings)} == {
        "Commerce_buy(Buyer: farmer, Goods: wheat)",
        "Commerce_sell(Goods: corn, Seller: farmer)",
    }


def test_prototypes_reports_empty_database_and_rejects_unknown_extension(
    ingest_posts, embeddings, run_command, tmp_path
):
    assert run_command("prototypes") == "0 asserted instances; clusters of 3 or more: 0.\n"
    with pytest.raises(ClaimgraphError, match=r"extension must be \.nt or \.ttl"):
        run_command("prototypes", "--instances", tmp_path / "found.txt")
