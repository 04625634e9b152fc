"""Stateful test: any sequence of operations equals a store built from the remaining inputs.

Each sequence is checked against a fresh store, and against a reference model that shares no code
with `Rules`: it moves whole names between nodes, one active correction at a time.
"""

from collections import Counter
from itertools import count, product

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from pipeline.models import Claim, Correction, Evidence, Mention, Node, Variant
from pipeline.store import claim_corrections, corrections
from pipeline.store.erasure import forget_posts

ENTITIES = {"Arvo": "Arvo", "Arvoco": "Arvo", "Arvogroup": "Arvo", "Belta": "Belta"}
NAMES = [*ENTITIES, "Corin", "Dexa", "Elmar"]
PREDICATES = ["buy", "purchase", "visit"]  # The first two are paraphrases.
INDEXES = st.integers(0, 50)
# With two names of one entity in a post, the shorter follows the longer. The model has no context.
STATEMENTS = st.sampled_from(
    [
        (subject, predicate, object_)
        for subject, predicate, object_ in product(NAMES, PREDICATES, NAMES)
        if ENTITIES.get(subject, subject) != ENTITIES.get(object_, object_)
    ]
)
TEMPLATES = st.sampled_from(["{} {}s {}.", "{} did not {} {}.", "Police say {} {}s {}."])


class ReferenceModel:
    """A model that tracks names, which suffices if the linker's choice depends only on the name."""

    def __init__(self):
        self.posts, self.intents, self.undone_ids = {}, {}, set()

    @staticmethod
    def get_linker_key(name):
        return f"dbr:{ENTITIES[name]}" if name in ENTITIES else name.lower()

    def get_stored_names(self):
        return {name for post in self.posts.values() for name in post[::2]}

    def select_node(self, key):
        """Return `key`, and the name that stands for its node if the key changes."""
        nodes, _, _ = self.apply_intents()
        return key, min(
            (name for name in self.get_stored_names() if nodes[name] == key),
            key=lambda name: (
                self.get_linker_key(name) != key,
                name.lower() != key.removeprefix("dbr:").lower(),
                -len(name),
                name,
            ),
        )

    def apply_intents(self):
        """Return each name's node key, the hidden names and the hidden statements."""
        nodes = {name: self.get_linker_key(name) for name in NAMES}
        hidden_names, hidden_statements = set(), set()

        def get_members(selection):
            return {name for name in NAMES if nodes[name] == selection[0] or name == selection[1]}

        for intent in (self.intents[i] for i in sorted(self.intents.keys() - self.undone_ids)):
            match intent:
                case "merge", node, into:
                    nodes |= dict.fromkeys(get_members(node), nodes[into[1]])
                case "split", node, name if name in get_members(node):
                    nodes[name] = name.lower()
                case "link", node, entity:
                    nodes |= dict.fromkeys(get_members(node), f"dbr:{entity}")
                case "unlink", key:
                    nodes |= {name: name.lower() for name in NAMES if nodes[name] == key}
                case "hide", node:
                    hidden_names |= get_members(node)
                case "hide claim", wordings:
                    hidden_statements |= {
                        (subject_name, predicate, object_name)
                        for subject, predicate, object_ in wordings
                        for subject_name in get_members(subject)
                        for object_name in get_members(object_)
                    }
        nodes |= {name: f"hidden:{nodes[name]}" for name in hidden_names}
        return nodes, hidden_names, hidden_statements

    def compute_graph(self):
        """Return the expected mentions and evidence."""
        nodes, hidden_names, hidden_statements = self.apply_intents()
        mentions = Counter(
            (post_id, nodes[name]) for post_id, post in self.posts.items() for name in post[::2]
        )
        return mentions, {
            (post_id, nodes[subject], predicate, nodes[object_])
            for post_id, (subject, predicate, object_) in self.posts.items()
            if nodes[subject] != nodes[object_]
            and hidden_names.isdisjoint((subject, object_))
            and (subject, predicate, object_) not in hidden_statements
        }


def read_graph():
    wording_fields = ("variant__subject__key", "variant__predicate", "variant__object__key")
    return (
        Counter(Mention.objects.values_list("post__external_id", "node__key")),
        set(Evidence.objects.values_list("post__external_id", *wording_fields)),
    )


def read_claim_ids():
    """Return the claim id of each wording. The posts are undated, so it has only one."""
    return dict(Variant.objects.values_list("wording_id", "claim"))


def choose_row(queryset, index):
    rows = list(queryset.order_by("id"))
    return rows[index % len(rows)] if rows else None


def choose_node(index, **filters):
    return choose_row(Node.objects.filter(hidden=False, **filters), index)


class CorrectionMachine(RuleBasedStateMachine):
    def __init__(self, open_new_store, ingest_posts, dump_tables):
        super().__init__()
        self.open_new_store, self.ingest_posts = open_new_store, ingest_posts
        self.dump_tables, self.model = dump_tables, ReferenceModel()
        self.records, self.post_ids = {}, count()
        open_new_store()

    @initialize(statements=st.lists(STATEMENTS, min_size=6, max_size=10, unique=True))
    def ingest_initial_posts(self, statements):
        subject, _, object_ = statements[0]
        paraphrases = [(subject, predicate, object_) for predicate in PREDICATES[:2]]
        self.add_posts([*statements, *paraphrases], "{} {}s {}.")

    @rule(statements=st.lists(STATEMENTS, min_size=1, max_size=4), template=TEMPLATES)
    def add_posts(self, statements, template):
        records = []
        for statement in statements:
            post_id = f"p{next(self.post_ids)}"
            records.append({"id": post_id, "text": template.format(*statement)})
            self.model.posts[post_id], self.records[post_id] = statement, records[-1]
        self.ingest_posts(records, nre="off")

    def record_intent(self, intent, make_correction):
        previous_graph = read_graph(), read_claim_ids()
        correction_id = make_correction().id
        assert correction_id > max(self.model.intents, default=0)
        self.model.intents[correction_id] = intent
        self.check_reference_model()
        # Random undos alone seldom reach a correction of an already corrected node.
        corrections.set_correction_undone(correction_id, True)
        assert (read_graph(), read_claim_ids()) == previous_graph
        corrections.set_correction_undone(correction_id, False)

    def select_node(self, node):
        return self.model.select_node(node.key)

    @rule(index=INDEXES, into_index=INDEXES)
    def merge_nodes(self, index, into_index):
        node, into = choose_node(index), choose_node(into_index + 1)
        if node != into:
            intent = "merge", self.select_node(node), self.select_node(into)
            self.record_intent(intent, lambda: corrections.merge_nodes(node, into))

    @rule(index=INDEXES)
    def split_name(self, index):
        nodes = Node.objects.filter(hidden=False)
        choices = sorted(
            {
                (key, surface_form)
                for key, surface_form in nodes.values_list("key", "aliases__surface_form")
                if surface_form.lower() != key
            }
        )
        if choices:
            key, name = choices[index % len(choices)]
            node = nodes.get(key=key)
            intent = "split", self.select_node(node), name
            self.record_intent(intent, lambda: corrections.split_name(node, name))

    @rule(index=INDEXES, entity=st.sampled_from(["Arvo", "Belta", "Zorvex"]))
    def link_node(self, index, entity):
        if node := choose_node(index):
            intent = "link", self.select_node(node), entity
            self.record_intent(
                intent, lambda: corrections.link_node(node, entity, is_confirmed=True)
            )

    @rule(index=INDEXES)
    def unlink_node(self, index):
        if node := choose_node(index, entity__isnull=False):
            self.record_intent(("unlink", node.key), lambda: corrections.unlink_node(node))

    @rule(index=INDEXES)
    def hide_node(self, index):
        if node := choose_node(index):
            intent = "hide", self.select_node(node)
            self.record_intent(intent, lambda: corrections.hide_node(node))

    @rule(index=INDEXES)
    def hide_claim(self, index):
        if claim := choose_row(Claim.objects.all(), index):
            subject, predicate, object_ = claim.subject, claim.predicate, claim.object
            wordings = [
                (self.select_node(item.subject), item.predicate, self.select_node(item.object))
                for item in claim.variants.all()
            ]
            hidden_wordings = set(
                claim.variants.values_list("subject__key", "predicate", "object__key")
            )
            _, evidence = read_graph()
            self.record_intent(
                ("hide claim", wordings),
                lambda: claim_corrections.hide_claim(subject, predicate, object_),
            )
            assert read_graph()[1] == {row for row in evidence if row[1:] not in hidden_wordings}

    @rule(index=INDEXES)
    def separate_wording(self, index):
        wording_counts = Counter(read_claim_ids().values())
        merged_ids = [claim_id for claim_id, total in wording_counts.items() if total > 1]
        if variant := choose_row(Variant.objects.filter(claim__in=merged_ids), index):
            self.record_intent(("separate",), lambda: claim_corrections.separate_wording(variant))
            claim_ids = read_claim_ids()
            assert Counter(claim_ids.values())[claim_ids[variant.wording_id]] == 1

    @rule(index=INDEXES, into_index=INDEXES)
    def join_claims(self, index, into_index):
        claim, into = (choose_row(Claim.objects.all(), item) for item in (index, into_index + 1))
        if claim != into:
            expected = {
                wording_id: into.id if claim_id == claim.id else claim_id
                for wording_id, claim_id in read_claim_ids().items()
            }
            self.record_intent(("join",), lambda: claim_corrections.join_claims(claim, into))
            assert read_claim_ids() == expected

    @precondition(lambda self: Correction.objects.exists())
    @rule(index=INDEXES)
    def undo_correction(self, index):
        correction_id = choose_row(Correction.objects.all(), index).id
        is_active = correction_id not in self.model.undone_ids
        assert corrections.set_correction_undone(correction_id, True) == is_active
        self.model.undone_ids.add(correction_id)

    @precondition(lambda self: self.model.undone_ids)
    @rule(index=INDEXES)
    def redo_correction(self, index):
        correction_id = choose_row(Correction.objects.exclude(undone_at=None), index).id
        assert corrections.set_correction_undone(correction_id, False)
        self.model.undone_ids.remove(correction_id)

    @precondition(lambda self: self.model.posts)
    @rule(index=INDEXES)
    def forget_post(self, index):
        post_id = sorted(self.model.posts)[index % len(self.model.posts)]
        forget_posts(ids=[post_id])
        del self.model.posts[post_id], self.records[post_id]
        # Erasure may delete the corrections that are kept only for redo.
        for correction_id in self.model.undone_ids - {row.id for row in Correction.objects.all()}:
            self.model.intents[correction_id] = ("deleted",)
            self.model.undone_ids.remove(correction_id)

    @invariant()
    def check_reference_model(self):
        assert read_graph() == self.model.compute_graph()

    def teardown(self):
        """Compare every derived table with a store that had the corrections before any post."""
        tables = self.dump_tables()
        active_corrections = [*Correction.objects.filter(undone_at=None)]
        self.open_new_store()
        Correction.objects.bulk_create(active_corrections)
        if self.records:
            self.ingest_posts([*reversed(self.records.values())], nre="off")
        assert tables == self.dump_tables()


def test_corrections_any_sequence_equals_fresh_store_and_reference_model(
    ingest_posts, dump_tables, hand_analyzer, open_empty_store, tmp_path
):
    hand_analyzer.entities |= ENTITIES
    store_ids = count()

    def open_new_store():
        open_empty_store(tmp_path / f"store{next(store_ids)}")

    run_state_machine_as_test(
        lambda: CorrectionMachine(open_new_store, ingest_posts, dump_tables),
        # Shrinking would build stores for minutes.
        settings=settings(max_examples=6, stateful_step_count=25, phases=[Phase.generate]),
    )
