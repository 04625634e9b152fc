import pytest

from pipeline.graph.status import get_store_counts
from pipeline.models import Post, Prototype, Text
from pipeline.utils.errors import ClaimgraphError

pytestmark = pytest.mark.usefixtures("hand_analyzer")


ERASED_TEXT = "Ilda Varnesco was born in Lima and stole the zeppelin."
RETAINED_POSTS = [
    {"id": "1", "text": "The dam collapsed.", "author": "bo", "created_at": "2024-05-01"},
    {"id": "2", "text": "Floods hit Lima.", "author": "bo"},
]
ERASED_POSTS = [
    {"id": "3", "text": ERASED_TEXT, "author": "Ana_Brel", "created_at": "2020-01-01"},
    {"id": "4", "text": f"RT @ana_brel: {ERASED_TEXT}", "author": "cy", "created_at": "2020-01-02"},
]


@pytest.mark.parametrize(
    "selector", [("--post", "3"), ("--author", "@ANA_brel"), ("--before", "2021-01-01")]
)
@pytest.mark.usefixtures("bundled_analyzer")
def test_forget_any_selector_erases_bytes_and_blocks_reingestion(
    ingest_posts, run_command, dump_tables, dump_fresh_store, tmp_path, selector
):
    ingest_posts(RETAINED_POSTS + ERASED_POSTS)
    assert run_command("forget", *selector, "--dry-run") == "This would forget 2 posts.\n"
    assert run_command("forget", *selector) == "Forgot 2 posts.\n"
    assert ingest_posts(RETAINED_POSTS + ERASED_POSTS, "copy.jsonl")["skipped: forgotten"] == 2
    store_bytes = b"".join(
        file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file()
    )
    assert [
        word for word in (b"arnesco", b"zeppelin", b"_brel") if word in store_bytes.lower()
    ] == []
    assert dump_tables() == dump_fresh_store(RETAINED_POSTS)


def test_forget_author_keeps_same_text_by_other_author(
    ingest_posts, run_command, get_claim_weights
):
    ingest_posts([RETAINED_POSTS[0], RETAINED_POSTS[0] | {"id": "9", "author": "ana"}])
    run_command("forget", "--author", "ana")
    assert get_claim_weights() == {("dam", "collapse", None): 1}


def test_forget_author_deletes_rejected_records(ingest_posts, run_command):
    posts = [*RETAINED_POSTS, ERASED_POSTS[0] | {"created_at": "soon"}]
    ingest_posts(posts)
    run_command("forget", "--author", "ana_brel")
    ingest_posts(posts)
    assert get_store_counts()["rejected"] == 0


def test_forget_post_tombstones_long_id_but_not_row_number(ingest_posts, run_command):
    ingest_posts(RETAINED_POSTS)
    run_command("forget", "--post", "1", "post-1234567890")
    counts = ingest_posts(
        [{"id": "1", "text": "Other."}, {"id": "post-1234567890", "text": "A."}], "b.jsonl"
    )
    assert (counts["added"], counts["skipped: forgotten"]) == (1, 1)


def test_forget_id_shared_by_two_files_requires_source(
    ingest_posts, run_command, get_claim_weights
):
    ingest_posts(["The dam collapsed."], "a.jsonl")
    ingest_posts(["The bridge collapsed."], "b.jsonl")
    with pytest.raises(ClaimgraphError, match="name its source with --source"):
        run_command("forget", "--post", "0")
    run_command("forget", "--post", "0", "--source", "b.jsonl")
    assert get_claim_weights() == {("dam", "collapse", None): 1}


def test_forget_long_id_with_source_keeps_other_sources(
    ingest_posts, run_command, get_claim_weights
):
    ingest_posts([{"id": "answer-00001", "text": "The dam collapsed."}], "a.jsonl")
    ingest_posts([{"id": "answer-00001", "text": "The bridge collapsed."}], "b.jsonl")
    with pytest.raises(ClaimgraphError, match=r"no stored post of c\.jsonl has the id"):
        run_command("forget", "--post", "answer-00001", "--source", "c.jsonl")
    run_command("forget", "--post", "answer-00001", "--source", "b.jsonl")
    assert get_claim_weights() == {("dam", "collapse", None): 1}


def test_forget_edited_row_deletes_all_versions(ingest_posts, run_command):
    ingest_posts(["The dam colapsed."])
    ingest_posts(["The dam collapsed."])
    assert run_command("forget", "--post", "0", "--source", "posts.jsonl") == "Forgot 2 posts.\n"


TWEET_ID = "1785640000000000001"


@pytest.mark.parametrize(
    "record",
    [
        {"id": "7", "url": f"https://x.com/a/status/{TWEET_ID}", "date": "2024-05-01T11:59:00Z"},
        {"id": "1785640000000000002", "edit_history_tweet_ids": [TWEET_ID, "1785640000000000002"]},
    ],
)
def test_forget_tweet_id_matches_record_with_other_id(ingest_posts, run_command, record):
    ingest_posts([record | {"text": ERASED_TEXT}])
    assert run_command("forget", "--post", TWEET_ID) == "Forgot 1 posts.\n"


def test_forget_author_blocks_copy_without_author(ingest_posts, run_command):
    ingest_posts([{"tweet_id": TWEET_ID, "text": ERASED_TEXT, "author": "ana"}])
    run_command("forget", "--author", "ana")
    assert (
        ingest_posts([{"tweet_id": TWEET_ID, "text": ERASED_TEXT}], "b.jsonl")["skipped: forgotten"]
        == 1
    )


def test_forget_non_english_post_deletes_reposts(ingest_posts, run_command):
    texts = ["Ilda robó el dirigible.", "RT @ana: Ilda robó el dirigible.", "RT @ana: Hola."]
    posts = [{"id": n, "text": text, "lang": "es"} for n, text in enumerate(texts)]
    ingest_posts(posts)
    assert run_command("forget", "--post", "0") == "Forgot 2 posts.\n"
    assert ingest_posts(posts, "copy.jsonl")["skipped: forgotten"] == 2


def test_forget_post_deletes_prototypes(ingest_posts, run_command):
    ingest_posts(RETAINED_POSTS + ERASED_POSTS)
    prototype = Prototype.objects.create(frame="Theft", elements=[{"label": "zeppelin"}], size=3)
    for text in Text.objects.all():
        prototype.members.create(text=text, spans={}, similarity=1)
    run_command("forget", "--post", "3")
    assert not Prototype.objects.exists()


LONG_TEXT = f"{ERASED_TEXT} She flew it to Quito & landed on the roof of the old post office."
ANA_POST = {"id": TWEET_ID, "text": LONG_TEXT, "author": "ana"}
BO_POST = {"id": "1785640000000000002", "text": LONG_TEXT, "author": "bo"}


@pytest.fixture
def get_surviving_reposts(ingest_posts, run_command):
    """Return a function that erases the first original and lists the surviving reposts.

    It returns those that were stored before the erasure, and those that were ingested after it.
    """

    def forget_and_reingest(originals, reposts):
        def build_reposts(prefix):
            return [{"id": f"{prefix} {name}", **repost} for name, repost in reposts.items()]

        ingest_posts([*originals, *build_reposts("stored")])
        run_command("forget", "--post", originals[0]["id"])
        ingest_posts(build_reposts("later"), "later.jsonl")
        ids = [post.external_id.partition(" ") for post in Post.objects.filter(is_repost=True)]
        return [
            {name for id_prefix, _, name in ids if id_prefix == phase}
            for phase in ("stored", "later")
        ]

    return forget_and_reingest


@pytest.mark.parametrize("ids", [(TWEET_ID, BO_POST["id"], "1785640000000000003"), ("1", "2", "3")])
@pytest.mark.parametrize("language", ["en", "es"])
def test_forget_post_keeps_reposts_of_other_post_with_same_text(
    get_surviving_reposts, ids, language
):
    text = {"text": LONG_TEXT, "lang": language}
    originals = [
        text | {"id": i, "author": author}
        for i, author in zip(ids, ("ana", "bo", "ana"), strict=True)
    ]
    erased = {
        "by id": text | {"retweeted_id": ids[0]},
        "by name": text | {"text": f"RT @Ana: {LONG_TEXT}"},
        "by name and a rounded id": text | {"retweeted_user": "ana", "retweeted_id": "1.78564E+18"},
    }
    retained = {
        "another id": text | {"retweeted_id": ids[1]},
        "another name": text | {"text": f"RT @bo: {LONG_TEXT}"},
        "her other post": text | {"retweeted_user": "ana", "retweeted_id": ids[2]},
        "of either": text | {"is_retweet": True},
    }
    assert get_surviving_reposts(originals, erased | retained) == [set(retained)] * 2


def test_forget_post_keeps_repost_of_other_unstored_author(get_surviving_reposts):
    reposts = {
        "bo's": {"text": f"RT @bo: {LONG_TEXT}"},
        "unnamed": {"text": LONG_TEXT, "is_retweet": True},
    }
    assert get_surviving_reposts([ANA_POST], reposts) == [{"bo's"}] * 2


@pytest.mark.parametrize("author", [None, "4417", "Ana Brel"])
@pytest.mark.parametrize(("copies", "expected_survivors"), [([], set()), ([BO_POST], {"repost"})])
def test_forget_post_without_handle_matches_reposts_by_unique_text(
    get_surviving_reposts, author, copies, expected_survivors
):
    reposts = {"repost": {"text": f"RT @bo: {LONG_TEXT}"}}
    assert (
        get_surviving_reposts([ANA_POST | {"author": author}, *copies], reposts)
        == [expected_survivors] * 2
    )


def test_forget_row_number_deletes_reposts_with_platform_id(get_surviving_reposts):
    reposts = {
        author: {"text": f"RT @{author}: {LONG_TEXT}", "retweeted_id": TWEET_ID}
        for author in ("ana", "bo")
    }
    assert get_surviving_reposts([ANA_POST | {"id": "7"}], reposts) == [{"bo"}] * 2


def test_forget_post_deletes_truncated_reposts(get_surviving_reposts):
    prefix = LONG_TEXT[:100]
    texts = {
        "in a word": f"RT @ana: {prefix}…",
        "escaped": f"RT @ANA: {prefix.replace('&', '&amp;')} ...",
        "before a link": f"RT @ana: {prefix}… https://t.co/x",
        "early": f"RT @ana: {LONG_TEXT[:30]}…",
        "too early to tell": "RT @ana: Ilda…",
        "another author's": f"RT @bo: {prefix}…",
        "other words": f"RT @ana: Never mind that {prefix}…",
    }
    reposts = {name: {"text": text} for name, text in texts.items()}
    reposts["another id"] = {"text": texts["in a word"], "retweeted_id": BO_POST["id"]}
    retained = {"too early to tell", "another author's", "other words", "another id"}
    assert get_surviving_reposts([ANA_POST], reposts) == [retained, retained | {"early"}]


def test_forget_post_keeps_truncated_repost_matching_retained_post(get_surviving_reposts):
    other_post = BO_POST | {"author": "ana", "text": f"{LONG_TEXT[:90]} a lake."}
    reposts = {str(end): {"text": f"RT @ana: {LONG_TEXT[:end]}…"} for end in (85, 100)}
    assert get_surviving_reposts([ANA_POST, other_post], reposts) == [{"85"}, {"85", "100"}]


def test_forget_author_deletes_repost_with_only_original_id(ingest_posts, run_command):
    repost = {"text": "Look.", "retweeted_id": TWEET_ID}
    ingest_posts([{"tweet_id": TWEET_ID, "text": ERASED_TEXT, "author": "ana"}, repost])
    assert run_command("forget", "--author", "ana") == "Forgot 2 posts.\n"
    assert ingest_posts([repost | {"author": "cy"}], "later.jsonl")["skipped: forgotten"] == 1


def test_forget_post_blocks_repost_after_cleaning_rules_change(
    ingest_posts, run_command, monkeypatch
):
    text = "Ilda Varnesco didnâ€™t steal the <b>zeppelin</b>."
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.text.cleaning.repair_text", str)
        ingest_posts([{"id": "1", "text": text, "author": "ana"}])
        run_command("forget", "--post", "1")
    repost = {"id": "2", "text": f"RT @ana: {text}", "author": "bo"}
    assert ingest_posts([repost], "reposts.jsonl")["skipped: forgotten"] == 1
