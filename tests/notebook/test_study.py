import asyncio
import doctest
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import networkx
import pandas
import psutil
import pytest

import claimgraph
from claimgraph import ClaimgraphError
from pipeline.export.tables import TABLES
from pipeline.sources.options import ReadingOptions

ROOT = Path(__file__).parents[2]
POSTS = [
    {"id": "007", "text": "Zentra bought Kelvo.", "author": "annika", "party": "Green"},
    {"id": "8", "text": "Zentra didn't buy Kelvo.", "author": "bertil", "party": "Blue"},
    {"id": "9", "text": "Holm resigned.", "author": "annika", "party": "Green"},
]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("study")


@pytest.fixture(scope="module")
def study(directory):
    frame = pandas.DataFrame(POSTS).set_index("id")
    frame["created_at"] = pandas.to_datetime(["2024-03-01 13:00", "2024-03-02 13:00", None])
    frame["created_at"] = frame["created_at"].dt.tz_localize("Europe/Oslo")
    frame["likes"] = [3, None, 5]
    with claimgraph.open_study(directory, create=True) as study:
        counts = study.ingest(frame, keep_field=["party", "likes"], nre="off")
        assert (counts["read"], counts["added"], counts["rejected"]) == (3, 3, 0)
        yield study


@pytest.fixture
def other_study(tmp_path, hand_analyzer, ingest_posts):
    ingest_posts(["Orvik bought Talmer."], nre="off")
    with claimgraph.open_study(tmp_path / "home") as study:
        yield study


def run_script(tmp_path, source):
    (tmp_path / "script.py").write_text(source, encoding="utf-8")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )


def test_import_loads_no_heavy_library(tmp_path):
    loaded = run_script(tmp_path, "import claimgraph, sys; print(*sys.modules)").stdout.split()
    assert "claimgraph" in loaded
    assert {"django", "networkx", "numpy", "pandas", "spacy"}.isdisjoint(loaded)


def test_ingest_data_frame_keeps_index_zone_and_integers(study):
    posts = study.get_table("posts")
    assert [*posts["post_id"]] == ["007", "8", "9"]
    assert posts["created_at"][0] == pandas.Timestamp("2024-03-01 12:00Z")
    assert [*posts["field_likes"].fillna("")] == ["3", "", "5"]


@pytest.mark.parametrize("name", TABLES)
def test_get_table_equals_parquet_export(study, directory, name, run_command, tmp_path):
    path = tmp_path / "table.parquet"
    run_command("export", path, "--table", name, "--with-text", "--home", directory)
    table = study.get_table(name, with_text=True)
    assert len(table)
    pandas.testing.assert_frame_equal(table, pandas.read_parquet(path).astype(table.dtypes))


@pytest.mark.parametrize("name", TABLES)
def test_get_table_by_default_omits_authors_and_text(study, name):
    content = study.get_table(name).to_csv()
    assert "annika" not in content
    assert "didn't" not in content


def test_get_table_without_rows_has_same_dtypes(study):
    evidence, empty = study.get_table("evidence"), study.get_table("evidence", author="nobody")
    assert (len(empty), dict(empty.dtypes)) == (0, dict(evidence.dtypes))
    names = ["post_id", "negated", "confidence", "object_start", "created_at"]
    expected = ["str", "boolean", "float64", "Int64", "datetime64[us, UTC]"]
    assert [*map(str, evidence.dtypes[names])] == expected


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"author": "bertil"}, ["8"]),
        ({"author": pandas.Series(["bertil", "nobody"])}, ["8"]),
        ({"field": {"party": ["Green", "Blue"], "likes": 5}}, ["9"]),
        ({"field": {"likes": 3.0}}, ["007"]),
        ({"since": date(2024, 3, 2), "author": None}, ["8"]),
        ({"until": pandas.Timestamp("2024-03-02 12:30+01:00")}, ["007"]),
        ({"match": "holm", "confidence": 1e-5}, ["9"]),
    ],
)
def test_get_table_converts_filter_values(study, filters, expected):
    assert [*study.get_table("posts", **filters)["post_id"]] == expected


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"name": "claim"}, "unknown table 'claim'; use claims, nodes"),
        ({"readings": "denied"}, "unknown keyword 'readings'; did you mean 'reading'"),
        ({"reading": "false"}, "'false' is not one of asserted"),
        ({"author": []}, "author is empty"),
        ({"field": {}}, "field is empty"),
        ({"field": {"party": []}}, "party is empty"),
        ({"match": ["Holm", "Kelvo"]}, "match takes one value"),
        ({"with_text": "no"}, "with-text"),
        ({"depth": 2}, "--depth needs --around"),
    ],
)
def test_get_table_invalid_argument_raises_error(study, keywords, message):
    with pytest.raises(ClaimgraphError, match=message):
        study.get_table(**keywords)


def test_ingest_data_frame_with_prune_raises_error(study):
    with pytest.raises(ClaimgraphError, match="prune needs a file or an index"):
        study.ingest(pandas.DataFrame(POSTS[:1]), prune=True)


def test_ingest_list_of_texts_raises_error(study):
    with pytest.raises(TypeError, match="a path, a URL or a pandas DataFrame"):
        study.ingest(["Holm resigned."])


def test_open_study_mistyped_directory_raises_error_and_creates_nothing(tmp_path):
    with pytest.raises(ClaimgraphError, match=r"no study in .*stduy; .* create=True"):
        claimgraph.open_study(tmp_path / "stduy")
    assert not [*tmp_path.iterdir()]


def test_to_networkx_matches_tables(study, tmp_path):
    graph, claims = study.to_networkx(), study.get_table().dropna(subset="object_id")
    assert dict(graph.nodes("label")) == dict(study.get_table("nodes")[["id", "label"]].values)
    columns = ["subject_id", "object_id", "id", "reading"]
    assert [*map(list, graph.edges(keys=True, data="reading"))] == claims[columns].values.tolist()
    assert [*claims["reading"]] == ["contested"]
    networkx.write_gexf(graph, tmp_path / "graph.gexf")
    assert "annika" not in (tmp_path / "graph.gexf").read_text(encoding="utf-8")


def test_two_studies_in_threads_and_event_loop_stay_separate(study, other_study):
    def get_subjects(study):
        return [*study.get_table(match="buy")["subject"]]

    async def get_subjects_in_loop():
        return get_subjects(study), get_subjects(other_study)

    assert asyncio.run(get_subjects_in_loop()) == (["Zentra"], ["Orvik"])
    with ThreadPoolExecutor(3) as pool:
        assert [*pool.map(get_subjects, [study, other_study] * 4)] == [["Zentra"], ["Orvik"]] * 4


def test_get_table_after_write_or_replacement_is_current(
    study, directory, other_study, ingest_posts, tmp_path
):
    assert len(other_study.get_table(match="buy")) == 1
    ingest_posts(["Brell bought Sandor."], "more.jsonl", nre="off")
    assert len(other_study.get_table(match="buy")) == 2
    shutil.rmtree(tmp_path / "home")
    shutil.copytree(directory, tmp_path / "home")
    assert [*other_study.get_table(match="buy")["subject"]] == ["Zentra"]


def test_study_copy_restarts_killed_process_and_close_stops_it(study):
    def list_children():
        return set(psutil.Process().children())

    copy, other_children = pickle.loads(pickle.dumps(study)), list_children()
    assert len(copy.get_table("posts")) == 3
    [process] = list_children() - other_children
    process.kill()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    assert len(copy.get_table("posts")) == 3
    copy.close()
    assert list_children() <= other_children


def test_ingest_interrupt_stops_process_and_keeps_study_usable(study, tmp_path):
    os.mkfifo(pipe := tmp_path / "posts.jsonl")

    def interrupt_reader():
        writer = pipe.open("wb")  # It returns once the ingest has opened the pipe.
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return writer

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(interrupt_reader)
        with pytest.raises(KeyboardInterrupt):
            study.ingest(pipe)
    with pytest.raises(BrokenPipeError), future.result() as writer:
        writer.write(json.dumps(POSTS[0]).encode())
    assert len(study.get_table("posts")) == 3


def test_extract_with_workers_runs_unguarded_script_once(tmp_path):
    result = run_script(
        tmp_path,
        "import claimgraph\n"
        "print('started')\n"
        "texts = [f'Yes {index}' for index in range(130)]\n"
        "print(len([*claimgraph.extract(texts, workers=2, nre='off')]))\n",
    )
    assert (result.stdout, result.stderr) == ("started\n130\n", "")


def test_manual_page_examples_give_their_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page, flags = str(ROOT / "docs/notebook.md"), doctest.NORMALIZE_WHITESPACE
    results = doctest.testfile(page, module_relative=False, optionflags=flags, encoding="utf-8")
    assert (results.failed, results.attempted > 10) == (0, True)


def test_list_stories_matches_sentence_and_quotes_post_only_on_request(study):
    sentence = "People are saying that Zentra has now gone and bought the whole of Kelvo"
    assert [*study.list_stories(sentence)["posts"]] == [2]
    assert study.list_stories("Volcanic ash grounds flights").empty
    texts = {post["text"] for post in POSTS}
    assert texts.isdisjoint(study.list_stories()["label"])
    assert texts.issuperset(study.list_stories(with_text=True)["label"])
    assert study.list_stories(contested=True)["contested"].all()


def test_contrast_equals_command_output(tmp_path, hand_analyzer, ingest_posts, run_command):
    texts = {"Green": "Zentra bought Kelvo.", "Blue": "Orvik bought Talmer."}
    posts = [
        {"id": f"{party}{index}", "author": f"{party}{index}", "party": party, "text": text}
        for party, text in texts.items()
        for index in range(8)
    ]
    ingest_posts(posts, nre="off", reading=ReadingOptions(keep_field=("party",)))
    run_command("contrast", "--by=party", "--all", "--top=3", "--out", tmp_path / "rows.parquet")
    with claimgraph.open_study(tmp_path / "home") as study:
        rows = study.contrast("party", all=True, top=3)
        with pytest.raises(ClaimgraphError, match="unknown keyword 'reading'"):
            study.contrast("party", reading="denied")
    assert len(rows) == 3
    expected = pandas.read_parquet(tmp_path / "rows.parquet").astype(rows.dtypes)
    pandas.testing.assert_frame_equal(rows, expected)
