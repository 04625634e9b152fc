"""Zip members and sheets that have no text column."""

import csv
import io
import json
import zipfile

import openpyxl
import pytest

from pipeline.models import Post


def write_parts(path, tables):
    """Write `tables` as the sheets or members of `path`, such as "a.csv.zip"."""
    if path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for name, rows in tables.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(path)
        return path
    with zipfile.ZipFile(path, "w") as archive:
        for name, (header, *rows) in tables.items():
            output = io.StringIO()
            if path.suffixes[0] == ".csv":
                csv.writer(output).writerows([header, *rows])
            else:
                json.dump([dict(zip(header, row, strict=True)) for row in rows], output)
            archive.writestr(name + path.suffixes[0], output.getvalue())
    return path


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv.zip", "a.json.zip"])
@pytest.mark.parametrize(
    "changed_table", [[("id", "words"), ("9", "It fell")], [("id", "label"), ("c3", "true")]]
)
def test_prune_part_without_text_column_keeps_only_its_posts(
    ingest_posts, tmp_path, caplog, name, changed_table
):
    first_table = [("id", "text"), ("a1", "It stands"), ("b2", "It leaks")]
    tables = {"first": first_table, "second": [("id", "text"), ("c3", "It fell")]}
    ingest_posts(path := write_parts(tmp_path / name, tables))
    write_parts(path, {"first": first_table[:2], "second": changed_table})
    assert ingest_posts(path, prune=True)["removed"] == 1
    assert sorted(Post.objects.values_list("external_id", flat=True)) == ["a1", "c3"]
    assert "second" in caplog.text
