"""Corrections in format 1's stored form. tests/ingestion/test_format_1.py opens whole stores."""

from importlib import import_module

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from pipeline.models import Alias, Correction, Node
from pipeline.schema.mentions import MentionSpan
from pipeline.store import corrections
from pipeline.store.refresh import refresh_stale_rows

MIGRATION_NAME = "0002_correction_intents"
KENYA = ["kenya", "Kenya", "place", None]


def build_rule(name, node, target, spared=()):
    return {"name": name, "node": node, "target": target, "spared": list(spared)}


def build_effect(*rules, hidden_claim=None):
    return {"rules": list(rules), "hidden_node": None, "hidden_claim": hidden_claim}


def convert_corrections():
    state = MigrationExecutor(connection).migrate([("pipeline", MIGRATION_NAME)])
    import_module(f"pipeline.migrations.{MIGRATION_NAME}")._convert_corrections(state.apps, None)
    call_command("migrate", verbosity=0)
    refresh_stale_rows()


@pytest.mark.parametrize(
    ("kind", "effect", "expected_weights"),
    [
        (
            "hide",
            build_effect(
                build_rule("kenya", None, KENYA), hidden_claim=["dbr:Kelvo", "visit", "kenya"]
            ),
            {"Kenya": 1, "Lima": 1},
        ),
        (
            "merge",
            build_effect(
                build_rule(None, "lima", KENYA),
                build_rule("lima", None, KENYA),
                build_rule("kenya", None, KENYA),
            ),
            {"Kenya": 3},
        ),
    ],
)
def test_migration_pinning_rules_keep_meaning_and_allow_undo(
    ingest_posts, hand_analyzer, kind, effect, expected_weights
):
    hand_analyzer.entities |= {"Kenya": "Kenya", "Kelvo": "Kelvo"}
    ingest_posts(["Kelvo visited Kenya.", "Kenya sold tea.", "Lima sold tin."], nre="off")
    unlink_effect = build_effect(build_rule("kenya", "dbr:Kenya", None))
    unlink = Correction.objects.create(kind="unlink", intent=unlink_effect)
    Correction.objects.create(kind=kind, intent=effect)
    convert_corrections()
    nodes = Node.objects.filter(label__in=("Kenya", "Lima"), entity=None)
    assert dict(nodes.values_list("label", "weight")) == expected_weights
    corrections.set_correction_undone(unlink.id, True)
    assert Node.objects.get(entity="Kenya").weight == (1 if kind == "hide" else 2)


@pytest.mark.parametrize(
    ("kind", "description", "target", "expected_nodes"),
    [
        ("hide", "hid Kelvo+", ["kelvo", "Kelvo+", "other", None], set()),
        ("link", "linked Kelvo+ to Orvik", ["dbr:Orvik", "Orvik", "other", "Orvik"], {"Orvik"}),
    ],
)
def test_migration_name_with_symbol_suffix_stays_corrected(
    ingest_posts, hand_analyzer, monkeypatch, kind, description, target, expected_nodes
):
    monkeypatch.setattr(
        "tests.hand_analysis.MentionSpan",
        lambda start, end, text, label, *rest: MentionSpan(start, end, text, f"{label}+", *rest),
    )
    ingest_posts(["Kelvo collapsed."], nre="off")
    assert Alias.objects.filter(label="Kelvo+").update(name="kelvo")
    effect = build_effect(build_rule("kelvo", None, target))
    effect["hidden_node"] = "kelvo" if kind == "hide" else None
    Correction.objects.create(kind=kind, description=description, intent=effect)
    convert_corrections()
    assert set(Node.objects.filter(weight__gt=0).values_list("label", flat=True)) == expected_nodes
