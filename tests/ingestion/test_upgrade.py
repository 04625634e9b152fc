"""What `ingest` does to a store that another analyzer version has filled."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from django.conf import settings
from filelock import FileLock
from msgspec.structs import replace

from pipeline import models
from pipeline.analysis import analyzer as analysis
from pipeline.analysis import relation_extraction, version
from pipeline.analysis.executors import ExecutorConfig, analyze_batches
from pipeline.ingestion import analyzer_versions, reprocessing
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.schema.stored_analysis import decode_analysis, encode_analysis
from pipeline.store.refresh import refresh_stale_rows
from pipeline.text.cleaning import clean
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")


TEXTS = ["The dam collapsed.", "Zentra bought Kelvo.", "Maria Lopez was born in Lima."]


@pytest.fixture
def set_installed_version(monkeypatch):
    """Simulate another installation: a hash of its analysis files, and its release number."""

    def set_installation(files_hash, release="0.1.0"):
        monkeypatch.setattr(version, "_hash_installation", lambda: files_hash)
        monkeypatch.setattr(analyzer_versions, "version", lambda _: release)

    set_installation("first")
    return set_installation


@pytest.fixture
def count_outdated_texts(run_command):
    return lambda: json.loads(run_command("status", "--json"))["outdated_texts"]


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_after_rule_change_reanalyzes_stored_texts(
    ingest_posts,
    set_installed_version,
    run_command,
    count_outdated_texts,
    dump_tables,
    dump_fresh_store,
    monkeypatch,
):
    posts = [*TEXTS, {"text": "Hola", "lang": "es"}]
    with monkeypatch.context() as patch:
        patch.setattr(analysis, "canonicalize_triple", lambda *_: None)
        ingest_posts(posts)
    assert count_outdated_texts() == 0
    assert not models.Claim.objects.filter(predicate="buy").exists()
    set_installed_version("second")
    assert "3  outdated texts" in run_command("status")
    assert ingest_posts(posts)["reanalysed"] == 3
    assert (count_outdated_texts(), ingest_posts(posts)["reanalysed"]) == (0, 0)
    assert dump_tables() == dump_fresh_store(posts)


def test_ingest_after_release_with_same_analysis_reanalyzes_nothing(
    ingest_posts, set_installed_version
):
    ingest_posts(TEXTS)
    set_installed_version("first", "0.2.0")
    assert "reanalysed" not in ingest_posts(TEXTS)


def test_ingest_after_cleaning_change_cleans_stored_posts_again(
    ingest_posts, set_installed_version, dump_tables, dump_fresh_store, monkeypatch
):
    posts = [
        "Zentra bought Kelvo. https://example.org/a",
        "Zentra bought Kelvo.",
        "  The dam &amp; the bridge collapsed.",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(
            "pipeline.ingestion.ingest.clean",
            lambda text: clean(text.replace("https:", "see ").replace("&amp;", "or").strip()),
        )
        ingest_posts(posts)
    assert models.Text.objects.count() == 3
    set_installed_version("second")
    ingest_posts([])
    assert models.Text.objects.count() == 2
    assert dump_tables() == dump_fresh_store(posts)


def test_ingest_every_reads_new_posts_between_parts_of_reanalysis(
    ingest_posts,
    set_installed_version,
    run_command,
    write_posts,
    get_claim_weights,
    count_outdated_texts,
    monkeypatch,
):
    def record_sleep(_):
        observations.append((count_outdated_texts(), len(get_claim_weights())))
        if len(observations) == 3:
            raise KeyboardInterrupt
        write_posts([f"Zentra sold the {['ship', 'factory'][len(observations) - 1]}."], "new.jsonl")

    observations = []
    ingest_posts(TEXTS)
    set_installed_version("second")
    path = write_posts(["The bridge collapsed."], "new.jsonl")
    monkeypatch.setattr(reprocessing, "BATCH_SIZE", 1)
    monkeypatch.setattr("time.sleep", record_sleep)
    with pytest.raises(KeyboardInterrupt):
        run_command("ingest", path, "--workers=1", "--every=0.000001s")
    assert observations == [(2, 4), (1, 5), (0, 6)]


def test_ingest_during_another_reanalysis_adds_posts_without_waiting(
    ingest_posts, set_installed_version, get_claim_weights, count_outdated_texts
):
    ingest_posts(TEXTS)
    set_installed_version("second")
    with FileLock(settings.DATA_HOME / "locks" / "reanalysis"):
        ingest_posts(["The bridge collapsed."])
    assert (count_outdated_texts(), len(get_claim_weights())) == (3, 4)


@pytest.mark.parametrize("relation_model", ["cnn", "rnn"])
def test_reanalysis_keeps_relation_edge_after_every_batch(
    ingest_posts, monkeypatch, relation_model
):
    def record_weight(*_):
        refresh_stale_rows()
        weights.append(models.Claim.objects.get(predicate="dbo:birthPlace").weight)

    weights = []
    ingest_posts(
        [*(f"Maria Lopez visited Lima {count} times." for count in range(2, 30)), TEXTS[2]]
    )
    # The bag then has new scores while the only text that states the relation is outdated.
    assert models.Text.objects.earliest("id").cleaned != TEXTS[2]
    monkeypatch.setattr(reprocessing, "BATCH_SIZE", 1)
    reprocessing.reprocess_store(
        AnalysisConfig(nre=relation_model), ExecutorConfig(), on_progress=record_weight
    )
    assert weights == [1] * 29


def test_reanalysis_moves_attributes_to_surviving_mentions(ingest_posts, set_installed_version):
    ingest_posts(["Zentra bought Kelvo."])
    text, post = models.Text.objects.get(), models.Post.objects.get()
    stored = decode_analysis(text.serialized_analysis)
    zentra, kelvo = stored.mentions
    # The earlier analysis found the mentions in another order, and one more.
    mentions = [kelvo, replace(kelvo, start=7, end=13), zentra]
    models.Text.objects.update(
        serialized_analysis=encode_analysis(replace(stored, mentions=mentions))
    )
    for index, value in enumerate(["of Kelvo", "of the verb", "of Zentra"]):
        models.Attribute.objects.create(
            post=post, mention_index=index, name="colour", value=value, confidence=1
        )
    set_installed_version("second")
    ingest_posts([])
    expected = {0: "of Zentra", 1: "of Kelvo"}
    assert dict(models.Attribute.objects.values_list("mention_index", "value")) == expected


@pytest.mark.parametrize("earlier", [("first", "0.2.0"), ("unseen", "0.1.5")])
def test_ingest_by_earlier_installation_is_refused_until_reprocess(
    ingest_posts, set_installed_version, run_command, dump_tables, earlier
):
    for files_hash in ("first", "second"):
        set_installed_version(files_hash, "0.2.0")
        ingest_posts(TEXTS)
    expected = dump_tables()
    set_installed_version(*earlier)
    with pytest.raises(ClaimgraphError, match=r"a later installation of claimgraph \(0.2.0\)"):
        ingest_posts(["The bridge collapsed."])
    assert dump_tables() == expected
    run_command("reprocess", "--workers=1")
    assert ingest_posts(["The bridge collapsed."])["added"] == 1


def test_store_with_unknown_migration_is_refused(ingest_posts, run_command):
    with closing(sqlite3.connect(settings.DATA_HOME / "claimgraph.sqlite3")) as database, database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied)"
            " VALUES ('pipeline', '9999_later', '2030-01-01')"
        )
    with pytest.raises(ClaimgraphError, match=r"a later version .* \(9999_later\)"):
        run_command("status")


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_with_other_parser_reanalyzes_and_does_not_alternate(
    ingest_posts, run_command, write_posts, monkeypatch
):
    path = write_posts(TEXTS)
    run_command("ingest", path)
    with pytest.raises(ClaimgraphError, match="unknown parser 'stansa'"):
        run_command("ingest", path, "--parser=stansa")
    assert "outdated" not in run_command("status")
    analyzer = analysis.get_analyzer(AnalysisConfig())
    monkeypatch.setattr(analysis, "get_analyzer", lambda _: analyzer)
    assert "Analysed 3 outdated texts again." in run_command("ingest", path, "--parser=stanza")
    assert "outdated" not in run_command("ingest", path)
    with pytest.raises(ClaimgraphError, match="reprocess --parser default"):
        run_command("ingest", path, "--parser=default")


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_with_mistyped_parser_does_not_become_store_default(
    ingest_posts, run_command, write_posts
):
    path = write_posts(TEXTS)
    with pytest.raises(ClaimgraphError, match="unknown parser"):
        run_command("ingest", path, "--parser=stansa")
    assert "3 new posts" in run_command("ingest", path)


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_after_custom_model_is_replaced_uses_new_model(
    ingest_posts, dump_tables, dump_fresh_store, tmp_path
):
    path = shutil.copy(relation_extraction.BUNDLED_MODELS["cnn"], tmp_path / "custom.onnx")
    ingest_posts(TEXTS, nre=str(path))
    shutil.copy(relation_extraction.BUNDLED_MODELS["rnn"], path)
    assert ingest_posts([], nre=str(path))["reanalysed"] == 3
    assert dump_tables() == dump_fresh_store(TEXTS, nre="rnn")


@pytest.mark.usefixtures("bundled_analyzer")
def test_ingest_with_custom_model_of_other_encoder_leaves_store_unchanged(
    ingest_posts, dump_tables, count_outdated_texts, tmp_path, monkeypatch
):
    path = shutil.copy(relation_extraction.BUNDLED_MODELS["cnn"], tmp_path / "custom.onnx")
    ingest_posts(TEXTS, nre=str(path))
    expected = dump_tables()
    monkeypatch.setattr("pipeline.utils.model_files.read_encoder_fingerprint", lambda: "retrained")
    with pytest.raises(ClaimgraphError, match=r"run `nre train` again.*reprocess --nre cnn"):
        ingest_posts(["The bridge collapsed."], nre=str(path))
    assert (dump_tables(), count_outdated_texts()) == (expected, 3)


@pytest.mark.usefixtures("bundled_analyzer")
def test_worker_with_other_analysis_version_is_refused(set_installed_version):
    with pytest.raises(ClaimgraphError, match="a worker has another version"):
        list(
            analyze_batches([(None, TEXTS * 50)], AnalysisConfig(), ExecutorConfig(worker_count=2))
        )
