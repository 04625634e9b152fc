import io
import random
from contextlib import suppress

import pytest

from pipeline.kb.titles import parse_title
from pipeline.models import Correction, Node, Text
from pipeline.store import corrections
from pipeline.store.derivation import set_first_person_resolution
from pipeline.utils.errors import ClaimgraphError

POSTS = [
    "Zentra bought copper.",
    "Kelvo bought copper.",
    "Kelvo did not buy copper.",
    "Obama visited Kenya.",
    "Barack Obama visited Kenya.",
    "Ilda Varnesco visited Lima. Varnesco sells bread.",
]
ENTITIES = {"Obama": "Barack_Obama", "Barack Obama": "Barack_Obama", "Kenya": "Kenya"}


@pytest.fixture
def run_correct(ingest_posts, run_command, hand_analyzer):
    hand_analyzer.entities |= ENTITIES
    ingest_posts(POSTS, nre="off")
    return lambda *arguments: run_command("correct", *arguments)


@pytest.fixture
def ingest_more_posts(ingest_posts):
    return lambda *posts: ingest_posts(list(posts), f"later{Text.objects.count()}.jsonl", nre="off")


@pytest.fixture
def get_subject_weights(get_claim_weights):
    """Return a function that maps subjects to the weights of their claims with `verb`."""
    return lambda verb: {
        subject: weight
        for (subject, label, _), weight in get_claim_weights().items()
        if label.startswith(verb)
    }


def get_entity(label):
    return Node.objects.get(label=label, hidden=False).entity


def test_merge_sums_both_nodes_and_later_posts(run_correct, ingest_more_posts, get_claim_weights):
    assert run_correct("merge", "kelvo", "ZENTRA") == "Correction 1: merged Kelvo into Zentra.\n"
    ingest_more_posts("Kelvo buys copper.", "Kelvo sued Zentra.")
    company_weights = {
        claim[:2]: weight
        for claim, weight in get_claim_weights().items()
        if claim[0] in ("Zentra", "Kelvo")
    }
    assert company_weights == {("Zentra", "buy (contested)"): 4}
    assert "merged Kelvo into Zentra" in run_correct("list")


def test_merge_author_node_moves_first_person_claims(
    run_correct, ingest_more_posts, get_subject_weights
):
    set_first_person_resolution(True)
    ingest_more_posts({"id": "a", "author": "tovarek", "text": "I sold copper."})
    run_correct("merge", "tovarek", "Zentra")
    assert get_subject_weights("sell") == {"Zentra": 1, "Ilda Varnesco": 1}
    run_correct("undo", 1)
    assert get_subject_weights("sell") == {"tovarek": 1, "Ilda Varnesco": 1}


def test_split_name_gets_separate_node(run_correct, get_subject_weights):
    run_correct("split", "Barack Obama", "Obama")
    assert get_subject_weights("visit") == {"Obama": 1, "Barack Obama": 1, "Ilda Varnesco": 1}


def test_link_full_name_moves_surname(run_correct):
    run_correct("link", "Ilda Varnesco", "https://en.wikipedia.org/wiki/Ilda_V%C3%A1rnesco")
    node = Node.objects.get(entity="Ilda_Várnesco")
    assert {claim.predicate for claim in node.claims_out.all()} == {"sell", "visit"}


def test_link_full_name_after_split_leaves_surname(run_correct, get_subject_weights):
    run_correct("split", "Ilda Varnesco", "Varnesco")
    run_correct("link", "Ilda Varnesco", "Peru")
    assert get_subject_weights("sell") == {"Varnesco": 1}


def test_link_name_after_merge_keeps_nodes_merged(run_correct, get_subject_weights):
    run_correct("merge", "Kelvo", "Zentra")
    run_correct("link", "Zentra", "Microsoft")
    assert get_subject_weights("buy") == {"Microsoft": 3}


def test_unlink_new_spelling_stays_unlinked(run_correct, ingest_more_posts, hand_analyzer):
    run_correct("unlink", "Kenya")
    hand_analyzer.entities["Kenyan Republic"] = "Kenya"
    ingest_more_posts("Kenyan Republic sold tea.")
    assert (get_entity("Kenya"), get_entity("Kenyan Republic")) == (None, None)
    run_correct("undo", 1)
    assert Node.objects.get(entity="Kenya").weight == 3


@pytest.mark.parametrize(
    "later_arguments",
    [("hide", "Obama", "visit", "Kenya"), ("merge", "Lima", "Kenya"), ("hide", "Kenya")],
)
def test_undo_unlink_under_later_correction_links_again(run_correct, later_arguments):
    run_correct("unlink", "Kenya")
    run_correct(*later_arguments)
    run_correct("undo", 1)
    assert [node.entity for node in Node.objects.filter(label__in=("Kenya", "Lima"))].count(
        "Kenya"
    ) == 1
    assert not Node.objects.filter(label="Kenya", entity=None).exists()


def test_undo_split_under_hidden_claim_rejoins_and_keeps_evidence_hidden(
    run_correct, ingest_more_posts, get_subject_weights
):
    ingest_more_posts("Barack Obama sold books. Obama visited Kenya.")
    run_correct("split", "Barack Obama", "Obama")
    run_correct("hide", "Obama", "visit", "Kenya")
    run_correct("undo", 1)
    assert not Node.objects.filter(key="obama").exists()
    assert get_subject_weights("visit") == {"Barack Obama": 1, "Ilda Varnesco": 1}


def test_hide_node_leaves_short_name_that_link_moved(
    run_correct, ingest_more_posts, get_subject_weights
):
    ingest_more_posts("Barack Obama visited Lima. Obama sold books.")
    run_correct("link", "Barack Obama", "Peru")
    corrections.hide_node(Node.objects.get(entity="Barack_Obama"))
    assert get_subject_weights("sell") == {"Peru": 1, "Ilda Varnesco": 1}


def test_undo_link_under_merge_leaves_no_linked_node(run_correct, get_subject_weights):
    run_correct("link", "Zentra", "Microsoft")
    run_correct("merge", "Kelvo", "Microsoft")
    run_correct("undo", 1)
    assert get_subject_weights("buy") == {"Zentra": 3}


@pytest.mark.parametrize("hide_arguments", [("Obama", "visit", "Kenya"), ("Obama",)])
@pytest.mark.parametrize("later_arguments", [("unlink", "Kenya"), ("merge", "Kenya", "Lima")])
def test_hide_later_correction_keeps_evidence_hidden(
    run_correct, ingest_more_posts, get_subject_weights, hide_arguments, later_arguments
):
    run_correct("hide", *hide_arguments)
    run_correct(*later_arguments)
    ingest_more_posts("Obama did not visit Kenya.")
    assert get_subject_weights("visit") == {"Ilda Varnesco": 1}


@pytest.mark.parametrize("nodes", [("Zentra", "Kelvo"), ("Kelvo", "Zentra")])
def test_hide_claim_then_merge_hides_no_other_evidence(run_correct, get_subject_weights, nodes):
    run_correct("hide", "Zentra", "buy", "copper")
    run_correct("merge", *nodes)
    assert get_subject_weights("buy") == {nodes[1]: 2}


def test_hide_unlinked_node_leaves_homonyms(run_correct, ingest_more_posts, get_subject_weights):
    ingest_more_posts("Varnesco sold salt.")
    corrections.hide_node(Node.objects.get(label="Varnesco"))
    ingest_more_posts("Tomas Varnesco visited Lima. Varnesco sold tin.", "Varnesco sold oil.")
    assert get_subject_weights("sell") == {"Ilda Varnesco": 1, "Tomas Varnesco": 1}


@pytest.mark.parametrize("is_initially_linked", [False, True])
@pytest.mark.parametrize(
    ("arguments", "expected_weights"),
    [
        (("merge", "Kelvo", "Zentra"), [3]),
        (("merge", "Zentra", "Kelvo"), [3]),
        (("hide", "Kelvo"), [1]),
        (("hide", "Kelvo", "buy", "copper"), [1]),
    ],
)
def test_corrections_changed_linker_choice_keep_meaning(
    run_correct,
    run_command,
    hand_analyzer,
    get_subject_weights,
    arguments,
    expected_weights,
    is_initially_linked,
):
    def reprocess_texts(is_linked):
        hand_analyzer.entities = ENTITIES | ({"Kelvo": "Kelvo_Metals"} if is_linked else {})
        run_command("reprocess", "--workers=1")

    reprocess_texts(is_initially_linked)
    run_correct(*arguments)
    reprocess_texts(not is_initially_linked)
    assert [*get_subject_weights("buy").values()] == expected_weights


def test_undo_and_redo_repeated_change_one_correction(run_correct, dump_tables):
    run_correct("hide", "Lima")
    initial_tables = dump_tables()
    run_correct("merge", "Kelvo", "Zentra")
    corrected_tables = dump_tables()
    assert run_correct("undo", 2) == "Undid correction 2.\n"
    assert run_correct("undo", 2) == "Correction 2 is already undone.\n"
    assert dump_tables() == initial_tables
    assert "Kelvo" not in run_correct("list")
    assert "(undone) merged Kelvo into Zentra" in run_correct("list", "--all")
    assert run_correct("redo", 2) == "Redid correction 2.\n"
    assert run_correct("redo", 2) == "Correction 2 is already in effect.\n"
    assert dump_tables() == corrected_tables


def test_correct_after_deleted_correction_uses_new_id(run_correct):
    run_correct("hide", "Lima")
    run_correct("undo", 1)
    corrections.delete_undone_corrections()
    assert run_correct("list", "--all") == ""
    assert run_correct("hide", "Lima").startswith("Correction 2:")


@pytest.mark.parametrize(
    "arguments",
    [("hide", "Kenya"), ("hide", "Kelvo", "buy", "copper"), ("link", "Kelvo", "Microsoft")],
)
def test_correct_second_run_records_nothing(run_correct, dump_tables, arguments):
    initial_tables = dump_tables()
    assert run_correct(*arguments) == run_correct(*arguments)
    run_correct("undo", 1)
    assert dump_tables() == initial_tables


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("merge", "Kelvo", "Nowhere"), "no node is called 'Nowhere'"),
        (("merge", "Obama", "Barack Obama"), "one node already"),
        (("merge", "Kelvo"), "takes NODE INTO"),
        (("merge", "Kelvo", "Lima"), "Lima is hidden"),
        (("split", "Kelvo", "Kelvo"), "this node's own name"),
        (("link", "Kelvo", "<Kelvo>"), "is not a DBpedia resource"),
        (("link", "Kelvo", "asdf qwer"), "no resource Asdf_qwer; add --yes"),
        (("link", "Kelvo", "sierra leone"), "similar: Sierra_Leone"),
        (("link", "Kelvo", "de.wikipedia.org/wiki/Kupfer"), "not in English Wikipedia"),
        (("link", "Kelvo", "https://example.org/wiki/Copper"), "is not a DBpedia resource"),
        (("link", "Kelvo", "en.wikipedia.org/wiki/Special:Search"), "is not a DBpedia resource"),
        (("link", "Kelvo", "en.wikipedia.org/?curid=12"), "is not a DBpedia resource"),
        (("link", "Varnesco", "Peru"), "only as short for Ilda Varnesco"),
        (("unlink", "Kelvo"), "is not linked"),
        (("hide", "Kelvo", "sell", "copper"), "there is no claim"),
        (("undo", "7"), "there is no correction 7"),
        (("redo", "9" * 30), "there is no correction 999"),
    ],
)
def test_correct_invalid_argument_raises_error(run_correct, arguments, cause):
    run_correct("hide", "Lima")
    with pytest.raises(ClaimgraphError, match=cause):
        run_correct(*arguments)
    assert Correction.objects.count() == 1


@pytest.mark.parametrize(
    ("resource", "title"),
    [
        ("en.wikipedia.org/wiki/West,_Texas", "West,_Texas"),
        ("https://en.m.wikipedia.org/wiki/West,_Texas?wprov=sfla1#History", "West,_Texas"),
        ("HTTP://EN.WIKIPEDIA.ORG/wiki/West%2C%20Texas#History", "West,_Texas"),
        ("https://en.wikipedia.org/w/index.php?title=West,_Texas&oldid=1", "West,_Texas"),
        ("dbpedia.org/page/AC/DC", "AC/DC"),
        ("http://dbpedia.org/resource/Who_Are_You%3F", "Who_Are_You?"),
        ("https://en.wikipedia.org/wiki/C++", "C++"),
        (" dbr:sierra  Leone ", "Sierra_Leone"),
        ("Who Are You?", "Who_Are_You?"),
        ("Amazon.com", "Amazon.com"),
    ],
)
def test_parse_title_valid_resource_returns_title(resource, title):
    assert parse_title(resource) == title


def test_link_unknown_resource_in_script_needs_exact_spelling_or_yes(run_correct, caplog):
    run_correct("link", "Kelvo", "Kelvo_Metals")
    assert "has no resource Kelvo_Metals" in caplog.text
    run_correct("link", "Zentra", "zentra mining", "--yes")
    assert (get_entity("Kelvo Metals"), get_entity("Zentra mining")) == (
        "Kelvo_Metals",
        "Zentra_mining",
    )


def test_link_unknown_resource_on_terminal_asks(run_correct, monkeypatch):
    monkeypatch.setattr("sys.stdin", terminal := io.StringIO("\ny\n"))
    terminal.isatty = lambda: True
    with pytest.raises(ClaimgraphError, match="not confirmed"):
        run_correct("link", "Kelvo", "Kelvo_Metals")
    assert run_correct("link", "Kelvo", "Kelvo_Metals").startswith("Correction 1:")
    assert run_correct("link", "Zentra", "Sierra_Leone").startswith("Correction 2:")


@pytest.mark.parametrize("seed", range(4))
def test_corrections_real_analyzer_match_reprocess_and_undo_in_any_order(
    ingest_posts, run_command, dump_tables, seed
):
    ingest_posts([*POSTS, "Ilda Varnesco was born in Lima."])
    rng, initial_tables = random.Random(seed), dump_tables()
    names = ["Zentra", "Kelvo", "Obama", "Barack Obama", "Kenya", "Ilda Varnesco", "Varnesco"]
    while Correction.objects.count() < 6:
        name, other_name = rng.sample([*names, "Lima"], 2)
        choices = [
            ("merge", name, other_name),
            ("split", name, name),
            ("link", name, other_name),
            ("unlink", name),
            ("hide", name),
            ("hide", name, "visit", other_name),
        ]
        with suppress(ClaimgraphError):
            run_command("correct", *rng.choice(choices))
    for correction_id in rng.sample(range(1, 7), 6):
        corrected = dump_tables()
        run_command("reprocess", "--workers=1")
        assert dump_tables() == corrected
        run_command("correct", "undo", correction_id)
    assert dump_tables() == initial_tables
