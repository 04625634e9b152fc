import json

import pytest
from django.core.management import CommandError

from pipeline import models
from pipeline.ingestion.dry_run import estimate_seconds
from pipeline.utils.errors import ClaimgraphError

DAILY_POSTS = [
    {"id": day, "text": f"Gate {day} closed.", "created_at": f"2024-05-{day:02}", "party": "red"}
    for day in range(1, 21)
]


def list_stored_ids():
    return sorted(int(post.external_id) for post in models.Post.objects.all())


def test_estimate_seconds_any_worker_count_is_at_least_the_writers_time():
    durations = [estimate_seconds(1000, 2e9, count) for count in (1, 2, 8, 64, 1000)]
    assert durations == sorted(durations, reverse=True)
    assert durations[0] > 2 * durations[2]
    assert durations[-1] > 0.9 * durations[2]


def test_ingest_time_range_includes_since_and_excludes_until(
    ingest_posts, run_command, write_posts
):
    path = write_posts([*DAILY_POSTS, "No time."])
    output = run_command("ingest", path, "--since", "3 May 2024", "--until", "2024-05-05")
    assert list_stored_ids() == [3, 4]
    assert "18 skipped (outside the period), 1 skipped (without a time)" in output


def test_ingest_larger_sample_contains_smaller_sample(ingest_posts, run_command, write_posts):
    path = write_posts(DAILY_POSTS)
    for size in (3, 8):
        run_command("ingest", path, "--sample", size)
        assert len(list_stored_ids()) == size
    assert list_stored_ids() != list(range(1, 9))
    run_command("ingest", path, "--sample", "75%")
    assert 8 <= len(list_stored_ids()) < 20
    run_command("ingest", path)
    assert len(list_stored_ids()) == 20


def test_ingest_dry_run_counts_and_stores_nothing(run_command, write_posts, tmp_path):
    path = write_posts([*DAILY_POSTS, {"text": ""}])
    output = run_command(
        "ingest", path, "--dry-run", "--since", "2024-05-11", "--home", tmp_path / "new"
    )
    assert output.startswith("posts.jsonl: 10 posts, 1 rejected, 10 skipped (outside the period)")
    assert "kB of disk" in output
    assert not (tmp_path / "new").exists()


def test_home_option_separate_directories_isolate_stores(run_command, write_posts, tmp_path):
    run_command("ingest", write_posts(DAILY_POSTS[:2]), "--home", tmp_path / "a")
    run_command("ingest", write_posts(DAILY_POSTS[:1]), "--home", tmp_path / "b")
    statuses = [
        json.loads(run_command("status", "--json", "--home", tmp_path / name)) for name in "ba"
    ]
    assert [(status["posts"], len(status["runs"])) for status in statuses] == [(1, 1), (2, 1)]


def test_ingest_first_person_option_resolves_pronouns_to_author(
    ingest_posts, run_command, write_posts, get_claim_weights
):
    path = write_posts(
        [
            {"text": "I signed the treaty.", "author": "ana_brel"},
            {"text": "I signed the treaty.", "author": "bo_quist"},
            {"text": "RT @ana_brel: I signed the treaty.", "author": "cy_dorn"},
            {"text": 'The minister said: "I signed the treaty."', "author": "cy_dorn"},
            {"text": "I signed the treaty."},
        ]
    )

    def count_signers():
        return {
            subject: weight
            for (subject, verb, _), weight in get_claim_weights().items()
            if verb.startswith("sign")
        }

    run_command("ingest", path)
    assert count_signers() == {}
    run_command("ingest", path, "--first-person")
    run_command("ingest", path)
    assert count_signers() == {"ana_brel": 2, "bo_quist": 1}
    run_command("ingest", path, "--no-first-person")
    assert count_signers() == {}


def test_ingest_config_file_supplies_sources_and_options(
    ingest_posts, run_command, write_posts, tmp_path
):
    write_posts(DAILY_POSTS[:10], "home/early.jsonl")
    write_posts(DAILY_POSTS[10:], "home/late.jsonl")
    (tmp_path / "home/claimgraph.toml").write_text(
        """
        since = 2024-05-09
        export = "graph.gexf"
        prune = false
        [[source]]
        from = "early.jsonl"
        [[source]]
        from = "late.jsonl"
        since = "2024-05-20"
        keep_field = ["party"]
        """
    )
    run_command("ingest")
    assert list_stored_ids() == [9, 10, 20]
    assert [
        (field.post.external_id, field.value) for field in models.PostMetadata.objects.all()
    ] == [("20", "red")]
    assert "<edges>" in (tmp_path / "home/graph.gexf").read_text()
    run_command("ingest", "--since", "2024-05-19")
    assert list_stored_ids() == [9, 10, 19, 20]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "give a SOURCE, or name your sources in"),
        ("workers = 2", r"names no \[\[source\]\]"),
        ("[[source]]\npath = 'a'", "needs from ="),
        ("wokers = 2\n[[source]]\nfrom = 'a'", "unknown key 'wokers'"),
        ("[[source]]\nfrom = 'a'\nworkers = 2", "it belongs above"),
        ("every = 'often'\n[[source]]\nfrom = 'a'", "'often' is not a length of time"),
        ("since = ", "line 1|end of document"),
    ],
)
def test_ingest_invalid_config_file_raises_error(
    ingest_posts, run_command, tmp_path, content, cause
):
    if content:
        (tmp_path / "home/claimgraph.toml").write_text(content)
    with pytest.raises(ClaimgraphError, match=cause):
        run_command("ingest")


@pytest.mark.parametrize(
    "option", ["--sample=0", "--sample=200%", "--every=0m", "--since=1/2/2024"]
)
def test_ingest_invalid_option_raises_error(run_command, option):
    with pytest.raises(CommandError, match=option.partition("=")[0]):
        run_command("ingest", "-", option)


def test_ingest_every_continues_after_failed_run(
    ingest_posts, run_command, write_posts, tmp_path, monkeypatch
):
    def record_sleep(seconds):
        sleep_durations.append(seconds)
        if len(sleep_durations) == 3:
            raise KeyboardInterrupt
        write_posts(DAILY_POSTS[: len(sleep_durations)])

    sleep_durations = []
    monkeypatch.setattr("time.sleep", record_sleep)
    with pytest.raises(KeyboardInterrupt):
        run_command("ingest", tmp_path / "posts.jsonl", "--every", "15m")
    runs = [(run.counts.get("added"), bool(run.error)) for run in models.Run.objects.order_by("id")]
    assert runs == [(None, True), (1, False), (1, False)]
    assert all(600 < duration <= 900 for duration in sleep_durations)


def test_reprocess_interrupted_model_change_resumes(
    ingest_posts, run_command, dump_tables, dump_fresh_store, demo_posts, monkeypatch
):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    posts = [*demo_posts[:20], "Maria Lopez was born in Lima.", {"text": "Hola", "lang": "es"}]
    ingest_posts(posts, nre="off")
    with pytest.raises(ClaimgraphError, match="reprocess --nre cnn"):
        ingest_posts(posts)
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.ingestion.reprocessing.BATCH_SIZE", 15)
        patch.setattr("pipeline.management.progress.ProgressReporter.add_texts", raise_interrupt)
        with pytest.raises(KeyboardInterrupt):
            run_command("reprocess", "--nre=cnn")
    remaining_count = models.Text.objects.exclude(cleaned="").count() - 15
    assert run_command("reprocess") == f"Analysed {remaining_count} texts again.\n"
    assert models.Claim.objects.filter(predicate="dbo:birthPlace", weight=1).exists()
    assert dump_tables() == dump_fresh_store(posts)


def test_reprocess_failed_text_is_retried_and_blocks_no_later_run(
    ingest_posts, run_command, get_claim_weights, monkeypatch
):
    from pipeline.analysis.analyzer import extract_batch

    ingest_posts(["The dam collapsed.", "The bridge collapsed."])
    with monkeypatch.context() as patch:
        patch.setattr(
            "pipeline.analysis.analyzer.extract_batch",
            lambda posts: (
                1 / 0 if any("dam" in text for _, text in posts) else extract_batch(posts)
            ),
        )
        for _ in range(2):
            assert "Analysed 2 texts again. The analysis failed on 1 " in run_command("reprocess")
    assert len(get_claim_weights()) == 2
    ingest_posts([])
    assert not models.RejectedRecord.objects.exists()


def test_ingest_workers_option_equal_to_default_overrides_config(
    ingest_posts, run_command, write_posts, tmp_path, monkeypatch
):
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    write_posts([], "home/a.jsonl")
    (tmp_path / "home/claimgraph.toml").write_text("workers = 7\n[[source]]\nfrom = 'a.jsonl'")
    assert "--workers 7" in run_command("ingest", "--dry-run")
    assert "--workers 2" in run_command("ingest", "--dry-run", "--workers=2")


def test_run_history_invalid_url_omits_credentials(ingest_posts, run_command):
    with pytest.raises(ClaimgraphError, match="no such file"):
        run_command("ingest", "htps://ana:hunter2@search.invalid/posts?key=hunter3")
    assert "hunter" not in models.Run.objects.get().error


def test_ingest_export_onto_source_is_refused_before_reading(
    ingest_posts, run_command, write_posts
):
    path = write_posts(DAILY_POSTS)
    with pytest.raises(ClaimgraphError, match="it is an input file"):
        run_command("ingest", path, "--export", path)
    assert list_stored_ids() == []
