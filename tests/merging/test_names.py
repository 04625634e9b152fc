"""Tests of the resolution of a name from the counts of the names near it in time."""

from itertools import pairwise

import pytest

from pipeline.merging.names import NameResolver, Spelling
from pipeline.schema.mentions import NodeReference, compute_name_key, create_linked_reference


def build_spelling(label, entity_type="person", entity=None, form="name"):
    referent = NodeReference(compute_name_key(label), label, entity_type)
    return Spelling(
        label, form, create_linked_reference(entity, entity_type) if entity else referent
    )


def resolve_label(spelling, *counts):
    """Return the label that `spelling` gets on day 0. `counts` has (day, spelling, count)."""
    resolution = NameResolver([(0, spelling, 1), *counts]).resolve_spelling(spelling, 0)
    return resolution and resolution.referent.label


BRANDT, IDA, TOM = map(build_spelling, ("Brandt", "Ida Brandt", "Tom Brandt"))
TEXAS = build_spelling("Texas", "place", "Texas")
PARIS = build_spelling("Paris", "place", "Paris")
BOARD = build_spelling("Harbor Pilots Safety Board", "organisation")


@pytest.mark.parametrize(
    ("spelling", "counts", "expected"),
    [
        (BRANDT, [(2, IDA, 4)], "Ida Brandt"),
        (build_spelling("PARIS", "place"), [(20, PARIS, 1)], "Paris"),
        (build_spelling("paris", "concept", form="noun"), [(0, PARIS, 1)], "Paris"),
        (build_spelling("Paris", form="hashtag"), [(0, PARIS, 1)], "Paris"),
        (build_spelling("TX", "place"), [(0, TEXAS, 2)], "Texas"),
        (build_spelling("HPSB", "other"), [(9, BOARD, 1)], "Harbor Pilots Safety Board"),
        (
            build_spelling("COVID", "other"),
            [(0, build_spelling("COVID-19", "other"), 1)],
            "COVID-19",
        ),
        (
            build_spelling("Ida"),
            [(0, build_spelling("Hurricane Ida", "other"), 2)],
            "Hurricane Ida",
        ),
        (
            build_spelling("Super Typhoon Orla", "other"),
            [(0, build_spelling("Typhoon Orla", "other"), 1)],
            "Typhoon Orla",
        ),
        (TOM, [(1, build_spelling("Thomas Brandt"), 1)], "Thomas Brandt"),
        (build_spelling("Ida M. Brandt"), [(1, IDA, 1)], "Ida Brandt"),
        (BRANDT, [(0, TOM, 3), (0, build_spelling("Thomas Brandt"), 1)], "Thomas Brandt"),
    ],
)
def test_resolve_spelling_one_bearer_gives_its_node(spelling, counts, expected):
    assert resolve_label(spelling, *counts) == expected


@pytest.mark.parametrize(
    ("spelling", "counts"),
    [
        (BRANDT, [(0, IDA, 500), (3, TOM, 1)]),
        (BRANDT, [(0, IDA, 4), (20, TOM, 4)]),
        (BRANDT, [(4, IDA, 500)]),
        (BRANDT, [(0, IDA, 1)]),
        (BRANDT, [(0, IDA, 4), (0, BRANDT, 100)]),
        (BRANDT, [(0, TOM, 8), (0, build_spelling("Mrs Brandt"), 1)]),
        (BRANDT, [(0, TOM, 8), (0, build_spelling("Tom Brandt Jr"), 1)]),
        (BRANDT, [(0, IDA, 8), (0, build_spelling("Brandt", entity="Willy_Brandt"), 1)]),
        (BRANDT, [(0, build_spelling("Brandt", entity="Willy_Brandt"), 50)]),
        (build_spelling("Brandt", "organisation"), [(0, IDA, 8)]),
        (build_spelling("Brandt", form="handle"), [(0, IDA, 8)]),
        (build_spelling("Ida"), [(0, IDA, 8)]),
        (IDA, [(0, TOM, 8)]),
        (TOM, [(10, build_spelling("Thomas Brandt"), 8)]),
        (build_spelling("Tom Brandt Jr"), [(0, TOM, 8)]),
        (build_spelling("Tom A. Brandt"), [(0, TOM, 8), (0, build_spelling("Tom B. Brandt"), 1)]),
        (build_spelling("Paris"), [(0, PARIS, 50)]),
        (build_spelling("Paris", "place"), [(31, PARIS, 50)]),
        (
            build_spelling("Paris", "place"),
            [(0, PARIS, 8), (0, build_spelling("Paris", "place", "Paris,_Texas"), 4)],
        ),
        (
            build_spelling("apple", "concept", form="noun"),
            [(0, build_spelling("Apple", "organisation", "Apple_Inc."), 50)],
        ),
        (build_spelling("BPN", "other"), [(0, build_spelling("BPN", "other", "Big_Pond"), 1)]),
        (
            build_spelling("jeopardy", "concept", form="noun"),
            [(0, build_spelling("Jeopardy", "other", "Jeopardy!"), 8)],
        ),
        (build_spelling("TX", "organisation"), [(0, TEXAS, 8)]),
        (
            build_spelling("LA", "place"),
            [(0, build_spelling(name, "place", name), 8) for name in ("Louisiana", "Los_Angeles")],
        ),
    ],
)
def test_resolve_spelling_ambiguous_distant_or_incompatible_abstains(spelling, counts):
    assert resolve_label(spelling, *counts) is None


def test_resolve_spelling_counts_near_a_threshold_change_the_result_only_on_doubling():
    unlinked = build_spelling("Paris", "place")
    results = [
        resolve_label(unlinked, (0, unlinked, step - 1), (0, PARIS, (step + 1) // 2 - step // 50))
        for step in range(1, 1000)
    ]
    assert 0 < sum(first != second for first, second in pairwise(results)) <= 20
