"""Converts corrections from format 1's rules to intents, and makes undo reversible."""

from collections import defaultdict
from itertools import batched
from typing import Any

from django.db import migrations, models

from pipeline.text.normalization import get_symbol_suffix

Json = dict[str, Any]


def _convert_effect(
    kind: str, effect: Json, former_keys: dict[str, set[str]], new_names: dict[str, str]
) -> Json:
    """Return the intent of `effect`. `former_keys` maps split or unlinked names to their nodes.

    `new_names` maps format 1's name keys, which omit a trailing `+` or `#`, to the current ones.
    """
    rules = effect["rules"]
    # A rule with only a name kept an unlinked node's mentions together.
    excluded_keys_by_name = {rule["name"]: rule["spared"] for rule in rules if not rule["node"]}

    def build_selector(key: str, *, is_target: bool = False) -> Json:
        name = new_names.get(key, key)
        if key not in excluded_keys_by_name:
            return {"key": key} if name == key else {"key": key, "name": name}
        # A merge must not keep its target unlinked after the unlink is undone.
        excluded_keys = {*excluded_keys_by_name[key], *(former_keys[key] if is_target else ())}
        return {"key": key, "name": name, "excluded_keys": sorted(excluded_keys)}

    if effect["hidden_node"]:
        return {"action": "hide_node", "node": build_selector(effect["hidden_node"])}
    if effect["hidden_claim"]:
        subject_key, predicate, object_key = effect["hidden_claim"]
        return {
            "action": "hide_claim",
            "subject": build_selector(subject_key),
            "predicate": predicate,
            "object": object_key and build_selector(object_key),
        }
    if not rules:  # an unlink of a node that a concurrent run had emptied
        return {"action": "unlink", "key": ""}
    node_key, target = rules[0]["node"], rules[0]["target"]
    names = [new_names.get(rule["name"], rule["name"]) for rule in rules]
    if kind == "merge":
        into = build_selector(target[0], is_target=True)
        return {"action": kind, "node": build_selector(node_key), "into": into, "target": target}
    if kind == "link" and node_key:
        return {"action": kind, "entity": target[3], "nodes": [build_selector(node_key)]}
    if kind == "link":
        return {"action": kind, "entity": target[3], "names": names}
    for rule in rules:
        former_keys[rule["name"]].add(node_key)
    if kind == "split":
        return {"action": kind, "node": {"key": node_key}, "name": names[0]}
    return {"action": "unlink", "key": node_key}


def _convert_corrections(apps: Any, _: Any) -> None:
    Alias, Correction, Node, Text = (
        apps.get_model("pipeline", name) for name in ("Alias", "Correction", "Node", "Text")
    )
    former_keys: dict[str, set[str]] = defaultdict(set)
    keys = set()
    has_symbol = models.Q(label__endswith="+") | models.Q(label__endswith="#")
    symbol_aliases = Alias.objects.filter(has_symbol).order_by("label").values_list("name", "label")
    for correction in Correction.objects.order_by("id"):
        effect = correction.intent
        keys |= {effect["hidden_node"], *(effect["hidden_claim"] or ())[::2]}
        for rule in effect["rules"]:
            keys |= {rule["name"], rule["node"], rule["target"] and rule["target"][0]}
        new_names = {
            name: name + get_symbol_suffix(label)
            for name, label in symbol_aliases
            if label in correction.description
        }
        correction.intent = _convert_effect(correction.kind, effect, former_keys, new_names)
        correction.save(update_fields=["intent"])
    # Deriving the corrected texts again fills Alias.linker_key, and drops hidden evidence.
    for batch in batched(keys - {None}, 5000, strict=False):
        alias_node_ids = Alias.objects.filter(name__in=batch).values("node")
        nodes = Node.objects.filter(models.Q(key__in=batch) | models.Q(pk__in=alias_node_ids))
        Text.objects.filter(posts__mentions__node__in=nodes).update(stale=True)


class Migration(migrations.Migration):
    dependencies = [("pipeline", "0001_store")]

    operations = [
        migrations.RenameField("correction", "effect", "intent"),
        migrations.AddField("correction", "undone_at", models.DateTimeField(null=True)),
        migrations.AddField("alias", "linker_key", models.TextField(null=True)),
        migrations.AddIndex(
            "alias",
            models.Index(
                fields=["linker_key"],
                condition=models.Q(linker_key__isnull=False),
                name="aliases_by_linker_key",
            ),
        ),
        migrations.RunPython(_convert_corrections),
    ]
