"""The colours of readings and stances, and an edge's label, shared by the exports and the API."""

from pipeline.models import Claim

# The colours of each palette stay distinct under protanopia, deuteranopia and tritanopia.
READING_COLORS = {
    "asserted": "#6e747b",
    "reported": "#2f8fd8",
    "denied": "#c0261b",
    "hedged": "#d49400",
    "contested": "#6a1f96",
}
STANCE_COLORS = {"support": "#2f8fd8", "deny": "#c0261b", "query": "#d49400", "comment": "#c9cdd2"}
DISPUTED_READINGS = ("denied", "contested")


def format_edge_label(claim: Claim) -> str:
    return claim.predicate + (f" ({claim.reading})" if claim.reading != "asserted" else "")
