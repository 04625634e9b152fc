import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from arro3.core import Array, DataType, Table
from arro3.io import write_parquet
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.models import Post
from pipeline.sources.batching import batch_items
from pipeline.sources.files import lines, source
from pipeline.sources.records import PostRecord
from pipeline.utils import decompression
from pipeline.utils.errors import ClaimgraphError

NOON = datetime(2024, 3, 25, 12, tzinfo=UTC)
POSTS = [
    PostRecord("1", 'Café "Zentra", shut;\nagain', NOON, "ana"),
    PostRecord("2", "Kelvo\u2028won"),
]
RECORDS = [
    {"id": p.id, "text": p.text, "created_at": p.created_at and str(NOON), "author": p.author}
    for p in POSTS
]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


def build_csv(header=("id", "text", "created_at", "author"), **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows([header, *(record.values() for record in RECORDS)])
    return output.getvalue()


def build_zip(members):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def build_workbook():
    book, output = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Notes on the sample"])
    sheet = book.create_sheet("Data")
    first = [1, POSTS[0].text, NOON.replace(tzinfo=None), "ana"]
    for row in (["Posts"], [], ["ID", "Tweet", "Date", "User"], first, [], [2.0, POSTS[1].text]):
        sheet.append(row)
    book.save(output)
    return output.getvalue()


def build_parquet():
    columns = {name: [record[name] for record in RECORDS] for name in ("id", "text", "author")}
    arrays = {name: Array(values, DataType.string()) for name, values in columns.items()}
    milliseconds = Array([int(NOON.timestamp()) * 1000, None], DataType.int64())
    arrays["created_at"] = milliseconds.cast(DataType.timestamp("ms"))
    write_parquet(Table.from_pydict(arrays), output := io.BytesIO())
    return output.getvalue()


COLUMNS = {name: [record[name] for record in RECORDS] for name in RECORDS[0]}
DATA_FRAMES = {
    "columns": {name: dict(enumerate(values)) for name, values in COLUMNS.items()},
    "lists": COLUMNS,
    "index": dict(enumerate(RECORDS)),
    "split": {"columns": [*COLUMNS], "index": [0, 1], "data": [[*row.values()] for row in RECORDS]},
}
FILES = {
    **{f"frame {name}.json": json.dumps(frame) for name, frame in DATA_FRAMES.items()},
    "labelled frame.json": json.dumps(
        {name: dict(zip("ab", values, strict=True)) for name, values in COLUMNS.items()}
    ),
    "a.parquet": build_parquet(),
    "parquet.zip": build_zip({"a.parquet": build_parquet()}),
    "lines.jsonl": LINES,
    "windows.jsonl": "\ufeff\r\n" + LINES.replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(RECORDS),
    "indented.jsonl": json.dumps(RECORDS, indent=1),
    "page.json": json.dumps({"message": "ok", "data": RECORDS}, indent=1),
    "one after another.json": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "lines.txt": LINES,
    "plain.csv": build_csv(),
    "marked.csv": "\ufeff" + build_csv(),
    "semicolons.csv": "sep=;\n" + build_csv(delimiter=";") + ";;;\n\n",
    "bars.csv": build_csv(delimiter="|", quoting=csv.QUOTE_ALL),
    "titled.csv": "Text\nExported today, by Ana\n\n"
    + build_csv((" ID", "Body ", "Created At", "USER")),
    "joined.csv": build_csv() + "id,text,created_at,author\n",
    "old mac.csv": build_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
    "excel.txt": build_csv(delimiter="\t").encode("utf-16"),
    "nameless": build_csv(),
    "a.csv.gz": gzip.compress(build_csv().encode()),
    "a.jsonl.bz2": bz2.compress(LINES.encode()),
    "a.jsonl.xz": lzma.compress(LINES.encode()),
    "RC_2024-03.zst": decompression.zstd.compress(LINES.encode()),
    "a.zip": build_zip(
        {"in/a.csv": build_csv(), "README.txt": "Notes", "__MACOSX/in/._a.csv": "\0"}
    ),
    "book.xlsx": build_workbook(),
    "book.zip": build_zip({"book.xlsx": build_workbook()}),
}


@pytest.mark.parametrize("name", FILES)
def test_read_any_file_format_gives_same_posts(read_items, name):
    assert read_items(FILES[name], name=name) == POSTS


@pytest.mark.parametrize("name", ["lines.jsonl", "titled.csv", "a.csv.gz", "page.json"])
def test_read_standard_input_gives_same_posts(open_test_sources, monkeypatch, name):
    content = FILES[name] if isinstance(FILES[name], bytes) else FILES[name].encode()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert list(open_test_sources("-")[0].read_records()) == POSTS


def test_read_plain_text_gives_one_post_per_line(read_items):
    posts = read_items("[Breaking] Kelvo won, again\n\nZentra lost, again\n", name="a.txt")
    assert [post.text for post in posts] == ["[Breaking] Kelvo won, again", "Zentra lost, again"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('ab ,;\t"\n\\', max_size=12).map("x{}".format), min_size=1),
    st.sampled_from(",;\t"),
)
def test_read_csv_round_trips_any_text(read_items, texts, separator):
    output = io.StringIO()
    csv.writer(output, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    assert [post.text for post in read_items(output.getvalue(), name="a.csv")] == texts


def test_header_detection_ignores_data_row_with_column_names(read_items):
    posts = read_items("Tweet,kind,with\nOne,comment,link\nTwo,post,photo\n", name="a.csv")
    assert [post.text for post in posts] == ["One", "Two"]


def test_read_stray_quotes_and_separators_keeps_other_rows(read_items):
    rows = ['"Open quote', "Plain", '"Quoted" he said', "One\ttoo many", '"A \\"slash\\""']
    items = read_items("text\tid\n" + "".join(f"{row}\t1\n" for row in rows), name="a.tsv")
    texts = [getattr(item, "text", None) for item in items]
    assert texts == [*rows[:3], None, 'A "slash"']
    assert items[3].location.endswith("a.tsv line 5")
    assert "3 cells and the header has 2" in items[3].reason


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "It didn’t"),
        ("cp1252", "José Muñoz said “no” – it’s £5"),
        ("mac_roman", "The mayor didn’t close the café in Zürich"),
        ("cp1251", "Правительство не покупало эту компанию в мае"),
        ("cp932", "東京で地震がありました。電車は止まっています"),
        ("utf-16-le", "It didn’t"),
        ("utf-16-be", "It didn’t"),
    ],
)
def test_read_legacy_encoding_gives_every_row(read_items, encoding, text):
    rows = "".join(f"Plain row {index},{index}\n" for index in range(6000))
    posts = read_items(f"text,id\n{rows}{text},x\n".encode(encoding), name="a.csv")
    assert (len(posts), posts[-1].text) == (6001, text)


def test_read_mixed_encodings_keeps_utf8_rows(read_items):
    content = "text\nÉmile won’t\n".encode() + "Zoë didn’t\n".encode("cp1252") + "東京\n".encode()
    posts = read_items(content, name="a.csv")
    assert [post.text for post in posts] == ["Émile won’t", "Zoë didn’t", "東京"]


def test_read_wrong_explicit_encoding_rejects_row(read_items):
    content = "text,id\nPlain,1\nIt didn’t,2\n".encode("cp1252")
    _, rejection = read_items(content, "--encoding=utf-8", name="a.csv")
    assert "--encoding" in rejection.reason
    assert read_items(content, "--encoding=cp437", name="a.csv")[1].text == "It didnÆt"


@pytest.mark.parametrize(
    "second_table",
    [
        "id,author,text\n2,bo,Two\n",
        "\ufeffText,Likes,Author,ID\nTwo,5,bo,2\n",
        "text,id,author\nTwo,2,bo\n",
    ],
)
def test_read_concatenated_tables_follows_each_header(read_items, second_table):
    posts = read_items(f"id,text,author\n1,One,ana\n{second_table}", name="a.csv")
    assert posts == [PostRecord("1", "One", author="ana"), PostRecord("2", "Two", author="bo")]


def test_read_unquoted_tsv_keeps_each_row(read_items):
    texts = ['"Kelvo won, he says', "Plain", 'It measures 12"', "Last"]
    rows = "".join(f"{index}\t{text}\tana\n" for index, text in enumerate(texts))
    assert [post.text for post in read_items(f"id\ttext\tauthor\n{rows}", name="a.tsv")] == texts


@pytest.mark.parametrize(
    ("cell", "expected_text"),
    [
        (r"Note:\nNo dam fell.\r\n\nTrue", "Note:\nNo dam fell.\n\nTrue"),
        (r"Open C:\new\notes now", r"Open C:\new\notes now"),
        ("Use \\n\nhere", "Use \\n\nhere"),
    ],
)
def test_read_escaped_line_breaks_in_table_become_line_breaks(read_items, cell, expected_text):
    assert read_items(f'text\n"{cell}"\n', name="a.csv")[0].text == expected_text


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", DATA_FRAMES)
def test_read_oversized_data_frame_gives_each_row(read_items, monkeypatch, name, indent):
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 60)
    assert read_items(json.dumps(DATA_FRAMES[name], indent=indent), name="a.json") == POSTS


def test_read_token_lists_are_not_a_data_frame(read_items):
    [post] = read_items([{"tokens": ["Kelvo", "won"], "tags": ["B", "O"]}], "--text-field=tokens")
    assert post.text == "Kelvo\nwon"


@pytest.mark.parametrize(
    ("state", "rows", "message"),
    [
        ("hidden", [["ID", "Tweet"], [3, "Holm resigned"]], "sheet April is hidden"),
        ("visible", [["ID", "Words"], [3, "Orvik cut jobs."]], "sheet April: no text field"),
        ("visible", [[3, "Orvik cut jobs.", "2024-04-04", "bo"]], "give it that sheet's header"),
    ],
)
def test_read_workbook_with_unread_posts_raises_error(read_items, state, rows, message):
    workbook, output = openpyxl.load_workbook(io.BytesIO(build_workbook())), io.BytesIO()
    sheet = workbook.create_sheet("April")
    sheet.sheet_state = state
    for row in rows:
        sheet.append(row)
    workbook.save(output)
    with pytest.raises(ClaimgraphError, match=message):
        read_items(output.getvalue(), name="a.xlsx")


def test_read_workbook_reports_sheet_of_notes(read_items, caplog):
    assert read_items(build_workbook(), name="a.xlsx") == POSTS
    assert "sheet Sheet: no text field" in caplog.text


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_ingest_completed_row_replaces_partial_row(ingest_posts, tmp_path, name):
    texts = ["Orvik cut jobs.", "Zentra bought Kelvo,\nthey say."]
    content = "\n".join(texts) if name == "a.txt" else f'id,text\n1,{texts[0]}\n2,"{texts[1]}"'
    for length in (-20, -17, -3, None):
        (tmp_path / name).write_text(content[:length] + "\n" * (length is None))
        ingest_posts(tmp_path / name)
    expected_texts = content.split("\n") if name == "a.txt" else texts
    assert sorted(Post.objects.values_list("body", flat=True)) == expected_texts
    assert ingest_posts(tmp_path / name) == {"read": len(expected_texts)}


def test_ingest_replaced_unterminated_file_keeps_earlier_posts(ingest_posts, tmp_path):
    for text in ("Kelvo won", "Zentra lost the appeal"):
        (tmp_path / "a.csv").write_text(f"id,text\n1,{text}")
        ingest_posts(tmp_path / "a.csv")
    assert Post.objects.count() == 2


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"{not json", "not a line of JSON"),
        (b"[1]", "not a JSON object"),
        (b'{"words": "x"}', "--text-field. The record has words"),
        (b'{"text": 5}', "not a string"),
        (b'{"text": "x", "created_at": "soon"}', "is not a date"),
        (b'{"text": " ", "title": "x"}', "the text is empty"),
        (b'{"text": "' + b"x" * 100_001 + b'"}', "the limit is 100,000"),
        (b"[" * 100_000, "the limit is 100 levels"),
        (b'{"text": "x", "a": ' + b"[" * 100 + b"]" * 100 + b"}", "the limit is 100 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_invalid_line_rejects_only_that_line(read_items, line, reason):
    first, rejection, last = read_items(b'{"text": "a"}\n' + line + b'\n{"text": "b"}\n')
    assert (first.text, last.text) == ("a", "b")
    assert rejection.location.endswith("posts.jsonl line 2")
    assert reason in rejection.reason
    assert read_items(line + b'\n{"text": "b"}\n')[1:] == [last]


def test_read_oversized_line_is_rejected(read_items, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 20)
    rejection, post = read_items(b"x" * 100 + b'\n{"text": "b"}\n')
    assert ("over the limit" in rejection.reason, post.text) == (True, "b")


@pytest.mark.parametrize("indent", [None, 1])
def test_read_large_json_document_is_streamed(read_items, monkeypatch, indent):
    monkeypatch.setattr(lines, "MAX_LINE_LENGTH", 200)
    messages = [{"id": n, "type": "message", "text": f"Post {n}"} for n in range(50)]
    chats = [
        {"type": chat_type, "id": 1, "messages": messages}
        for chat_type in ("public_channel", "bot_chat")
    ]
    items = read_items(
        json.dumps({"about": "", "chats": {"list": chats}}, indent=indent), name="a.json"
    )
    assert [item.text for item in items[:50]] == [message["text"] for message in messages]
    assert [item.reason for item in items[50:]] == ["not public"] * 50


def test_read_invalid_document_record_rejects_only_that_record(read_items):
    content = b'{"posts": [\n{"text": "a"},\n{"text": "\xe9"},\n{"text": "b"}\n]}'
    first, rejection, last = read_items(content, "--encoding=utf-8", name="a.json")
    assert (first.text, rejection.location[-6:], last.text) == ("a", "line 3", "b")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.jsonl.gz",
            gzip.compress(b"".join(b'{"text": "%d"}\n' % n for n in range(5000)))[:-200],
        ),
        ("a.json", json.dumps({"data": [{"text": str(n)} for n in range(5000)]}).encode()[:-200]),
    ],
    ids=["gzip", "document"],
)
def test_read_truncated_file_yields_complete_records_then_raises(
    open_test_sources, tmp_path, name, content
):
    (tmp_path / name).write_bytes(content)
    texts, records = [], open_test_sources(tmp_path / name)[0].read_records()
    with pytest.raises(ClaimgraphError, match=f"cannot read past .*{name} line"):
        texts.extend(post.text for batch in batch_items(records, 9999) for post in batch)
    assert len(texts) > 4000
    assert texts == [str(n) for n in range(len(texts))]


UNREADABLE = {
    "a.jsonl": ("nonsense\n" * 20_000, "no post could be read: .* line 1: not a line of JSON"),
    "b.jsonl": ('{"a": 1, "b": 2}\n' * 3, "--text-field. The record has a, b"),
    "a.csv": ("a;b\n1;2\n", "--text-field. Its header has 'a', 'b'"),
    "kinds.csv": ("words,kind\nKelvo won,comment\nIt did,post\n", "header has 'words', 'kind'"),
    "table.txt": ("a,b\n1,2\n3,4\n", "--text-field"),
    "b.csv": ("text,text\n1,2\n", "two columns named 'text'"),
    "a.parquet": (build_parquet()[:-9], "as Parquet"),
    "a.arrow": (b"ARROW1", "export it as"),
    "a.xls": (b"\xd0\xcf\x11\xe0", "save it as .xlsx"),
    "a.xlsx": (build_zip({"xl/workbook.xml": "<"}), "as a workbook"),
    "a.zip": (build_zip({"a.png": "x"}), "contains no JSON"),
    "cut.zip": (build_zip({"a.csv": build_csv()})[:60], "cannot read"),
    "a.md": ("# Notes\n", "--format"),
    "bomb.gz": (gzip.compress(b"x" * 2_000_000), "over 200 times its size"),
    "bomb.zip": (build_zip({"a.csv": "x" * 2_000_000}), "over 200 times its size"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_read_unreadable_file_raises_one_error(read_items, monkeypatch, name):
    monkeypatch.setattr(decompression, "RATIO_CHECK_MIN_BYTES", 1_000_000)
    with pytest.raises(ClaimgraphError, match=UNREADABLE[name][1]):
        read_items(UNREADABLE[name][0], name=name)


def extract_members(members, directory):
    zipfile.ZipFile(io.BytesIO(build_zip(members))).extractall(directory)
    return directory


def test_read_directory_skips_files_without_posts(read_items, tmp_path, caplog):
    other_files = {"z/labels.tsv": "id\tlabel\n1\ta\n", "notes.txt": "Notes", ".git/a.json": "?"}
    other_files |= {"about.json": '{"title": "Posts", "description": "Some"}'}
    directory = extract_members(
        {"a.csv": "text,party\nOne,red", "in/b.JSONL": LINES} | other_files, tmp_path / "a"
    )
    first, *other_posts = read_items(directory, "--keep-field=party")
    assert (first.fields, other_posts) == ((("party", "red"),), POSTS)
    assert "labels.tsv" in caplog.text
    with pytest.raises(ClaimgraphError, match="--text-field"):
        read_items(extract_members(other_files, tmp_path / "b"))


def test_field_validation_accepts_field_in_one_grouped_file(open_test_sources, tmp_path):
    directory = extract_members(
        {"a.csv": "text,party\nOne,red\n", "b.csv": "text\nTwo\n"}, tmp_path
    )
    file_sources = [
        open_test_sources(directory / name, "--keep-field=party")[0] for name in ("a.csv", "b.csv")
    ]
    source.group_field_validation(file_sources)
    assert [post.text for source in file_sources for post in source.read_records()] == [
        "One",
        "Two",
    ]


def test_read_x_archive_gives_full_public_tweets(read_items, tmp_path):
    def build_part(name, key, record):
        return {
            f"data/{name}.js": f"window.YTD.{key}.part0 = {json.dumps([{key: record}], indent=1)}"
        }

    full_text = "Zentra did not buy Kelvo, though it tried"
    image_url = "https://pbs.example/media/a.jpg"
    tweet = {
        "id_str": "123456789", "full_text": full_text[:30] + "…", "created_at": str(NOON),
        "entities": {"media": [{"media_url_https": image_url}]},
    }  # fmt: skip
    members = (
        build_part("tweets", "tweet", tweet)
        | build_part("deleted-tweets", "tweet", tweet)
        | build_part("twitter-circle-tweet", "tweet", tweet)
        | build_part("direct-messages", "dmConversation", {"messages": [{"text": "Secret"}]})
        | build_part("account", "account", {"username": "ana"})
        | build_part(
            "note-tweet", "noteTweet", {"createdAt": str(NOON), "core": {"text": full_text}}
        )
        | {"data/tweets_media/123456789-a.jpg": "x"}
    )
    local_path = str(tmp_path / "x/data/tweets_media/123456789-a.jpg")
    for archive, expected_image in (
        (build_zip(members), image_url),
        (extract_members(members, tmp_path / "x"), local_path),
    ):
        post, circle = read_items(archive, name="x.zip")
        assert (post.text, post.author, post.images) == (full_text, "ana", (expected_image,))
        assert circle.reason == "not public"


def test_read_image_path_outside_directory_is_dropped(read_items, tmp_path):
    directory = extract_members({"in/pictures/a.jpg": "x", "secret.jpg": "x"}, tmp_path) / "in"
    (directory / "link.jpg").symlink_to(tmp_path / "secret.jpg")
    outside = ["../secret.jpg", tmp_path / "secret.jpg", "link.jpg", "file:///secret.jpg", "b.jpg"]
    cell = "|".join(map(str, [*outside, "pictures/a.jpg", "https://a.example/b.png"]))
    [post] = read_items(f"text,image\nA,{cell}\n", name="in/a.csv")
    assert post.images == (str(directory / "pictures/a.jpg"), "https://a.example/b.png")


def test_read_unchanged_file_is_skipped(create_incremental_reader, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_MIN_FILE_AGE_SECONDS", 0)
    (path := tmp_path / "a.csv").write_text("text,party\na,red\n")
    run = create_incremental_reader(path, "--keep-field=party")
    assert (run(), run(), run.checkpoints) == (["a"], [], 0)
    path.write_text("text,party\na,red\nb,blue\n")
    assert run() == ["a", "b"]


def test_read_x_archive_note_without_time_keeps_tweets(read_items):
    tweet = {"id_str": "1772232000000000001", "full_text": "Kelvo won", "created_at": str(NOON)}
    parts = {"tweets": {"tweet": tweet}, "note-tweet": {"noteTweet": {"core": {"text": "Long"}}}}
    members = {
        f"{n}.js": f"window.YTD.x.part0 = {json.dumps([record])}" for n, record in parts.items()
    }
    assert [post.text for post in read_items(build_zip(members), name="x.zip")] == ["Kelvo won"]


def test_read_cp1252_judges_every_line(read_items):
    # Excerpts of this file fit Mac Roman better than cp1252.
    texts = ["ÚLTIMA HORA ¡¡¡¡¡¡"] * 3 + [
        f"The mayor said “no” on day {day}…" for day in range(300)
    ]
    posts = read_items("\n".join(["text", *texts]).encode("cp1252"), name="a.csv")
    assert [post.text for post in posts] == texts
