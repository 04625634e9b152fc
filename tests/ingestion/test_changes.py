"""Ingestion of sources that edit and delete their posts."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import permutations

import pytest

from pipeline import models
from pipeline.analysis.executors import ExecutorConfig, Workers
from pipeline.ingestion.ingest import ingest_sources
from pipeline.ingestion.source_jobs import SourceJob
from pipeline.schema.analysis_config import AnalysisConfig
from pipeline.sources.base import Checkpoint, PostSource, Skipped
from pipeline.sources.options import ReadingOptions
from pipeline.sources.records import PostRecord, Rejection
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")


DAM, BRIDGE, FIRE = "The dam collapsed.", "The old bridge collapsed.", "Fires close schools"


@dataclass
class UniqueIdPost(PostRecord):
    """A post from a platform whose ids are unique."""

    @property
    def key(self):
        return int(self.id)


class StubSource(PostSource):
    def __init__(self, *items, name="index"):
        self.name = self.uri = name
        self.items = items

    def read_records(self, checkpoint=None):
        self.resumed_from = checkpoint
        for item in self.items:
            if isinstance(item, Exception):
                raise item
            yield item


def ingest_source(source, **options):
    return ingest_sources([SourceJob(source, **options)], AnalysisConfig(), ExecutorConfig())


@pytest.mark.parametrize("post_type", [PostRecord, UniqueIdPost])
def test_ingest_edited_document_replaces_post(ingest_posts, get_claim_weights, post_type):
    ingest_source(StubSource(post_type("1", BRIDGE, document="a", fields=(("party", "red"),))))
    edit = StubSource(post_type("1", DAM, document="a", fields=(("party", "blue"),)))
    counts = ingest_source(edit, reading_options=ReadingOptions(keep_field=("party",)))
    assert counts == {"read": 1, "updated": 1, "analysed": 1}
    assert get_claim_weights() == {("dam", "collapse", None): 1}
    assert [text.cleaned for text in models.Text.objects.all()] == [DAM]
    assert [field.value for field in models.PostMetadata.objects.all()] == ["blue"]


def test_ingest_old_file_copy_keeps_edit(ingest_posts):
    for text in (BRIDGE, DAM):
        ingest_source(StubSource(UniqueIdPost("1", text, document="a")))
    ingest_source(StubSource(UniqueIdPost("1", BRIDGE), name="file"))
    assert models.Post.objects.get().body == DAM


def test_ingest_any_order_keeps_latest_then_longest_version(ingest_posts):
    edited = datetime(2024, 5, 1, tzinfo=UTC)
    versions = [(BRIDGE, None), (DAM, edited), ("The dam coll…", edited)]
    for number, order in enumerate(permutations(versions)):
        posts = [UniqueIdPost(str(number), text, edited_at=time) for text, time in order]
        ingest_source(StubSource(*posts[:2]))
        ingest_source(StubSource(posts[2]))
    assert [post.body for post in models.Post.objects.all()] == [DAM] * 6
    assert models.Text.objects.count() == 1


def test_ingest_document_rejected_keeps_post_and_skipped_deletes_it(ingest_posts):
    ingest_source(StubSource(PostRecord("1", DAM, document="a")))
    assert ingest_source(StubSource(Rejection("a", "not a date", "{}", "a")))["removed"] == 0
    assert ingest_source(StubSource(Skipped("deleted", "a")))["removed"] == 1
    assert not models.Node.objects.exists()


def test_checkpoint_commits_with_posts_and_requires_same_options(ingest_posts, monkeypatch):
    with pytest.raises(ClaimgraphError, match="gone"):
        ingest_source(StubSource(PostRecord("1", DAM), Checkpoint(1), ClaimgraphError("gone")))
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.store.writer.create_derived_rows", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            ingest_source(StubSource(Checkpoint(2), PostRecord("2", FIRE)))
    ingest_source(source := StubSource())
    assert (source.resumed_from, models.Post.objects.count()) == (1, 1)
    ingest_source(source, sample_fraction=0.5)
    assert source.resumed_from is None


@pytest.mark.usefixtures("bundled_analyzer")
def test_prune_deleted_posts_equals_fresh_store(
    ingest_posts, dump_tables, dump_fresh_store, demo_posts
):
    ingest_posts(demo_posts[:40])
    ingest_posts(demo_posts[:5], "other.jsonl")
    assert ingest_posts(demo_posts[20:40])["removed"] == 0
    assert ingest_posts(demo_posts[20:40], prune=True)["removed"] == 15
    assert dump_tables() == dump_fresh_store(demo_posts[:5] + demo_posts[20:40])


def test_prune_empty_source_raises_error(ingest_posts):
    ingest_source(StubSource(PostRecord("1", DAM)))
    with pytest.raises(ClaimgraphError, match="is empty, so nothing was pruned"):
        ingest_source(StubSource(), prune=True)
    assert models.Post.objects.count() == 1


def test_prune_directory_deletes_posts_of_deleted_files(
    ingest_posts, run_command, write_posts, get_claim_weights, tmp_path
):
    (tmp_path / "posts").mkdir()
    write_posts([DAM], "posts/a.jsonl")
    deleted = write_posts([FIRE], "posts/b.jsonl")
    run_command("ingest", tmp_path / "posts")
    deleted.unlink()
    assert "1 removed" in run_command("ingest", tmp_path / "posts", "--prune")
    assert get_claim_weights() == {("dam", "collapse", None): 1}


@pytest.mark.parametrize("post_type", [PostRecord, UniqueIdPost])
@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("batch_size", [1, 250])
def test_ingest_repeated_document_keeps_last_version(
    ingest_posts, monkeypatch, post_type, is_stored, batch_size
):
    """With a process pool, batches are read before earlier batches are stored."""
    monkeypatch.setattr("pipeline.ingestion.ingest.BATCH_SIZE", batch_size)
    analyze_batches = Workers.analyze_batches
    monkeypatch.setattr(
        Workers, "analyze_batches", lambda workers, batches: analyze_batches(workers, list(batches))
    )
    last_versions = [post_type("1", DAM, document="a"), post_type("2", FIRE, document="b")]
    if is_stored:
        ingest_source(StubSource(*last_versions))
    ingest_source(
        StubSource(
            post_type("1", BRIDGE, document="a"), Skipped("without text", "b"), *last_versions
        )
    )
    assert sorted(post.body for post in models.Post.objects.all()) == [FIRE, DAM]


def test_ingest_changed_options_invalidates_checkpoint_first(ingest_posts):
    ingest_source(StubSource(PostRecord("1", DAM, document="a"), Checkpoint(1)))
    misread = StubSource(Rejection("a", "not a date", "{}", "a"), ClaimgraphError("gone"))
    with pytest.raises(ClaimgraphError, match="gone"):
        ingest_source(misread, reading_options=ReadingOptions(time_field="title"))
    ingest_source(source := StubSource())
    assert source.resumed_from is None


def test_ingest_document_keeps_unrequested_metadata(ingest_posts):
    for name, values in ("party", ["red"]), ("town", ["Lima"]), ("age", ["7"]), ("age", []):
        post = PostRecord("1", DAM, document="a", fields=tuple((name, value) for value in values))
        ingest_source(StubSource(post), reading_options=ReadingOptions(keep_field=(name,)))
    assert sorted(field.value for field in models.PostMetadata.objects.all()) == ["Lima", "red"]


def test_ingest_copies_with_different_row_ids_gives_one_post(dump_tables, dump_fresh_store):
    link = "https://x.com/a/status/1785640000000000001"
    rows = [{"id": n, "text": DAM, "url": link, "date": "2024-05-01T11:59:00Z"} for n in (1, 2)]
    assert dump_fresh_store(rows) == dump_fresh_store(rows[::-1])
    assert models.Post.objects.count() == 1


def test_prune_corrected_file_equals_fresh_store(ingest_posts, dump_tables, dump_fresh_store):
    def build_rows(text, day, party):
        tweet = {"tweet_id": "1785640000000000001", "text": text, "party": "green"}
        dated = ({"id": n, "text": FIRE, "date": f"2024-05-{day}"} for n in range(8))
        return [
            tweet,
            *dated,
            *({"id": 9, "text": FIRE, "party": value} for value in ("old", party)),
        ]

    reading = ReadingOptions(keep_field=("party",))
    ingest_posts(build_rows(BRIDGE, "01", "red"), reading=reading)
    ingest_posts(build_rows(DAM, "02", "blue"), reading=reading, prune=True)
    assert dump_tables() == dump_fresh_store(build_rows(DAM, "02", "blue"), reading=reading)


def test_ingest_changed_field_options_warns_and_prune_deduplicates(
    ingest_posts, run_command, write_posts, monkeypatch
):
    warnings = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, text, *arguments: warnings.append(text))
    path = write_posts([{"id": 1, "text": DAM, "who": "ana"}])
    run_command("ingest", path)
    run_command("ingest", path, "--keep-field=who", "--sample=100%")
    assert warnings == []
    run_command("ingest", path, "--author-field=who")
    assert ["--prune" in text for text in warnings] == [True]
    run_command("ingest", path, "--author-field=who", "--prune")
    assert models.Post.objects.get().author == "ana"


def write_configuration(tmp_path, *sources):
    tables = "".join(f"[[source]]\n{source}\n" for source in sources)
    (tmp_path / "home/claimgraph.toml").write_text(f"prune = true\n{tables}")


def test_prune_file_with_two_mappings_keeps_both(ingest_posts, run_command, write_posts, tmp_path):
    write_posts([{"first": DAM, "second": FIRE}], "home/a.jsonl")
    write_configuration(
        tmp_path, *(f"from = 'a.jsonl'\ntext-field = '{n}'" for n in ("first", "second"))
    )
    run_command("ingest")
    assert sorted(post.body for post in models.Post.objects.all()) == [FIRE, DAM]


@pytest.mark.parametrize("expected_error", ["contains no", "no post could be read"])
def test_prune_failed_source_keeps_its_posts_and_prunes_others(
    ingest_posts, run_command, write_posts, tmp_path, expected_error
):
    (tmp_path / "home/inbox").mkdir()
    deleted_path = write_posts([BRIDGE], "home/inbox/a.jsonl")
    write_posts([DAM], "home/b.jsonl")
    write_configuration(tmp_path, "from = 'inbox'", "from = 'b.jsonl'")
    run_command("ingest")
    assert models.Run.objects.get().sources == ["inbox", "b.jsonl"]
    deleted_path.unlink()
    if expected_error != "contains no":
        deleted_path.with_name("moved.jsonl").write_text("{broken}\n")
    write_posts([FIRE], "home/b.jsonl")
    with pytest.raises(ClaimgraphError, match=expected_error):
        run_command("ingest")
    assert sorted(post.body for post in models.Post.objects.all()) == [FIRE, BRIDGE]
