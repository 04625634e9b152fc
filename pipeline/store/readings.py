"""Aggregation of evidence readings into a claim's reading."""

from collections.abc import Mapping

READINGS = ("asserted", "reported", "denied", "hedged")
CLAIM_READINGS = (*READINGS, "contested")
AFFIRMING_READINGS = ("asserted", "reported")
_TIE_BREAK_ORDER = ("denied", "hedged", "reported", "asserted")


def aggregate_readings(counts: Mapping[str, Mapping[str, int]]) -> str:
    """Return "contested" if `counts` has affirming and denying posts, else the most common reading.

    Ties are resolved in the order denied, hedged, reported, asserted.
    """
    if len(counts) == 1:
        return next(iter(counts))
    totals = {
        reading: reading_counts["posts"] + reading_counts["reposts"]
        for reading, reading_counts in counts.items()
    }
    if "denied" in totals and totals.keys() & AFFIRMING_READINGS:
        return "contested"
    return max(_TIE_BREAK_ORDER, key=lambda reading: totals.get(reading, 0))
