"""`--prune` on damaged, partial and misconfigured file sources."""

import json
from datetime import UTC, datetime

import pytest

from pipeline import models
from pipeline.sources.files.source import FileSource
from pipeline.sources.options import ReadingOptions, serialize_options
from pipeline.utils.errors import ClaimgraphError

HEADER = "id,date,author,lang,text\n"
ROWS = [f"{n},2024-05-2{n},user{n},xx,Post number {n} isn’t long\n" for n in range(6)]


def get_post_ids():
    return sorted(models.Post.objects.values_list("external_id", flat=True))


def write_table(path, rows, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(HEADER + "".join(rows), encoding=encoding)
    return path


@pytest.fixture
def table_path(ingest_posts, tmp_path):
    """A table of ROWS, in a directory that has been ingested."""
    path = write_table(tmp_path / "posts/a.csv", ROWS)
    ingest_posts(path.parent)
    return path


def test_prune_row_in_other_encoding_deletes_nothing(ingest_posts, table_path):
    write_table(table_path, [ROWS[0], *(row.replace("’", "'") for row in ROWS[1:])], "cp1252")
    with pytest.raises(ClaimgraphError, match=r"nothing was pruned.*line 2.*--encoding"):
        ingest_posts(table_path, prune=True, reading=ReadingOptions(encoding="utf-8"))
    assert models.Post.objects.filter(body__contains="’").count() == 6
    ingest_posts(table_path, prune=True)
    assert get_post_ids() == list("012345")


@pytest.mark.parametrize("rejected_row", [ROWS[0].replace("2024-05-20", "####"), "0,,,,\n"])
def test_prune_rejected_record_keeps_only_its_post(ingest_posts, table_path, rejected_row):
    write_table(table_path, [rejected_row, *ROWS[1:5]])
    assert ingest_posts(table_path, prune=True).items() >= {"rejected": 1, "removed": 1}.items()
    assert get_post_ids() == list("01234")


def test_prune_unparsed_line_without_absent_posts_succeeds(ingest_posts, table_path):
    write_table(table_path, [*ROWS, "1,2,3,4,5,6,7\n"])
    assert ingest_posts(table_path, prune=True)["rejected"] == 1


def test_prune_rounded_ids_keeps_exact_posts_once(ingest_posts, tmp_path):
    post_ids = [str(1785640000000000001 + (n << 22)) for n in range(3)]
    rows = [f"{post_id},2024-05-01T11:59:07,ana,xx,Post {post_id[-6:]}\n" for post_id in post_ids]
    ingest_posts(path := write_table(tmp_path / "a.csv", rows))
    write_table(path, [f"1.78564E+18,1 May 2024 11:59{row[39:]}" for row in rows[:2]])
    counts = ingest_posts(path, prune=True)
    assert (counts["added"], counts["removed"]) == (0, 1)
    assert get_post_ids() == post_ids[:2]


def test_prune_respelled_dates_keeps_every_post(ingest_posts, table_path):
    write_table(table_path, [f"{n},2{n}/05/2024{row[12:]}" for n, row in enumerate(ROWS)])
    assert ingest_posts(table_path, prune=True) == {"read": 6}


@pytest.mark.parametrize("length", [1, 8, 16, 30])
def test_prune_truncated_file_deletes_nothing(ingest_posts, table_path, length):
    write_table(table_path, [*ROWS[:3], ROWS[3][:length]])
    with pytest.raises(ClaimgraphError, match="ends in the middle of a record"):
        ingest_posts(table_path, prune=True)
    write_table(table_path, ROWS)
    assert ingest_posts(table_path, prune=True)["added"] == 0
    assert get_post_ids() == list("012345")


def test_prune_complete_last_row_without_newline_deletes_absent_post(ingest_posts, table_path):
    write_table(table_path, [*ROWS[:4], ROWS[4].strip()])
    assert ingest_posts(table_path, prune=True)["removed"] == 1


def test_prune_file_written_during_read_deletes_nothing(ingest_posts, table_path, monkeypatch):
    read_records = FileSource.read_records

    def read_and_append(source, checkpoint=None):
        yield from read_records(source, checkpoint)
        with table_path.open("a") as stream:
            stream.write("\n")

    write_table(table_path, ROWS[:3])
    monkeypatch.setattr(FileSource, "read_records", read_and_append)
    with pytest.raises(ClaimgraphError, match="was written to"):
        ingest_posts(table_path, prune=True)
    assert get_post_ids() == list("012345")


@pytest.mark.parametrize("selection", ["--sample=2", "--sample=30%", "--since=2024-05-24"])
@pytest.mark.parametrize("option", ["--author-field=lang", "--id-field=author"])
def test_prune_selection_with_other_fields_keeps_every_text(
    run_command, table_path, selection, option
):
    run_command("ingest", table_path, "--prune", selection, option)
    assert models.Post.objects.values("body").distinct().count() == 6


def test_prune_selection_deletes_absent_post(ingest_posts, table_path):
    write_table(table_path, ROWS[1:])
    ingest_posts(table_path, prune=True, since=datetime(2024, 5, 24, tzinfo=UTC))
    assert get_post_ids() == list("12345")


@pytest.mark.parametrize("is_directory", [True, False])
def test_prune_misspelled_field_deletes_nothing_in_any_file(run_command, table_path, is_directory):
    other_path = write_table(table_path.with_name("b.csv"), ["9,,zoe,xx,Other\n"])
    paths = [table_path.parent] if is_directory else [table_path, other_path]
    with pytest.raises(ClaimgraphError, match="check --id-field"):
        run_command("ingest", *paths, "--prune", "--id-field=idd")
    assert models.Post.objects.exclude(external_id=None).count() == 6


@pytest.mark.parametrize("new_name", ["a.csv.1", "a.csv-20240501", "linked/a.csv"])
def test_prune_moved_file_keeps_posts(ingest_posts, table_path, tmp_path, new_name):
    directory = table_path.parent
    (tmp_path / "disk").mkdir()
    (directory / "linked").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/cycle").symlink_to(directory)
    (directory / "parent").symlink_to(tmp_path)
    table_path.rename(directory / new_name)
    write_table(table_path, ["9,,zoe,xx,Other\n"])
    assert (
        ingest_posts(directory, prune=True, directory=directory).items()
        >= {"read": 7, "added": 1}.items()
    )
    assert get_post_ids() == list("0123459")


@pytest.mark.parametrize("name", ["a.feather", "a.csv.bak", "broken link"])
def test_prune_unread_entry_is_reported_and_deletes_nothing(run_command, table_path, caplog, name):
    new_path = table_path.rename(table_path.with_name(name))
    if name == "broken link":
        new_path.unlink()
        new_path.symlink_to("unmounted")
    write_table(table_path.with_name("b.csv"), ROWS[:1])
    table_path.with_name("photo.jpg").touch()
    with pytest.raises(ClaimgraphError, match=f"{name} is not read"):
        run_command("ingest", table_path.parent, "--prune")
    assert (name in caplog.text, get_post_ids()) == (True, list("012345"))
    new_path.unlink()
    assert "5 removed" in run_command("ingest", table_path.parent, "--prune")


def test_prune_empty_mount_point_deletes_nothing(ingest_posts, run_command, table_path):
    mounted_path = write_table(table_path.parent / "disk/b.csv", ["9,,zoe,xx,Other\n"])
    ingest_posts(table_path.parent)
    mounted_path.unlink()
    with pytest.raises(ClaimgraphError, match="disk is empty and may be unmounted"):
        run_command("ingest", table_path.parent, "--prune")
    mounted_path.parent.rmdir()
    assert "1 removed" in run_command("ingest", table_path.parent, "--prune")


def test_prune_checkpoint_of_other_key_revision_reads_file_again(
    ingest_posts, table_path, monkeypatch
):
    monkeypatch.setattr("pipeline.sources.files.source._MIN_FILE_AGE_SECONDS", 0)
    ingest_posts(table_path)
    assert ingest_posts(table_path, prune=True)["read"] == 0
    monkeypatch.setattr("pipeline.sources.files.source._KEY_REVISION", 0)
    assert [ingest_posts(table_path, prune=True)["read"] for _ in range(2)] == [6, 0]


def test_serialize_options_matches_format_of_stored_checkpoints():
    options = ReadingOptions(("a",), "it's", "", include_private=True, query=json.dumps({"b": 1}))
    assert serialize_options(options) == (
        "ReadingOptions(keep_field=('a',), text_field=\"it's\", id_field='', time_field=None,"
        " author_field=None, language_field=None, picture_field=None, format=None, encoding=None,"
        " date_order=None, time_zone=None, include_private=True, query='{\"b\": 1}',"
        " reply_field=None)"
    )
    assert all(f"{name}=" in serialize_options(options) for name in vars(options))
