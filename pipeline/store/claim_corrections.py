"""Corrections of claims: hiding one, separating a wording from one, and joining two."""

from collections.abc import Iterable

from django.db.models import QuerySet

from pipeline.models import Claim, Correction, Node, Variant
from pipeline.store.correction_intents import (
    HideClaim,
    JoinClaims,
    SeparateWording,
    WordingSelector,
)
from pipeline.store.corrections import build_selector, find_active_correction, record_correction
from pipeline.store.lookup import format_wording, query_wording
from pipeline.utils.errors import ClaimgraphError


def _select_wording(variant: Variant, day: int | None = None) -> WordingSelector:
    object_selector = build_selector(variant.object) if variant.object else None
    return WordingSelector(build_selector(variant.subject), variant.predicate, object_selector, day)


def _query_other_wordings(variants: QuerySet[Variant]) -> QuerySet[Variant]:
    """Return the variants that share a claim with `variants`, but not their wording."""
    claim_variants = Variant.objects.filter(claim__in=variants.values("claim"))
    return claim_variants.exclude(wording_id__in=variants.values("wording_id"))


def _deduplicate_wordings(variants: Iterable[Variant]) -> list[Variant]:
    return [item for _, item in sorted({item.wording_id: item for item in variants}.items())]


def hide_claim(subject: Node, predicate: str, object_: Node | None = None) -> Correction:
    """Hide a wording, and the wordings that are now merged with it."""
    claim_text = format_wording(subject, predicate, object_)
    description, variants = (
        f"hid the claim {claim_text}",
        query_wording(subject, predicate, object_),
    )
    if variant := variants.first():
        wording = _select_wording(variant)
        others = map(_select_wording, _deduplicate_wordings(_query_other_wordings(variants)))
        intent = HideClaim(wording.subject, predicate, wording.object, tuple(others))
        return record_correction("hide", description, intent)
    if correction := find_active_correction(description):
        return correction
    raise ClaimgraphError(f"there is no claim {claim_text}")


def separate_wording(variant: Variant) -> Correction:
    """Give the wording of `variant` a claim of its own, in stored and later posts."""
    claim_text = format_wording(variant.subject, variant.predicate, variant.object)
    description = f"separated the wording {claim_text}"
    if _query_other_wordings(Variant.objects.filter(wording_id=variant.wording_id)).exists():
        return record_correction(
            "separate", description, SeparateWording((_select_wording(variant),))
        )
    if correction := find_active_correction(description):
        return correction
    raise ClaimgraphError(f"{claim_text} is the only wording of its claim")


def _select_claim(claim: Claim) -> WordingSelector:
    variants = query_wording(claim.subject, claim.predicate, claim.object).filter(claim=claim)
    if not (variant := variants.order_by("-support", "id").first()):
        raise ClaimgraphError("another run has just changed the claim; try again")
    return _select_wording(variant, variant.day)


def join_claims(claim: Claim, into: Claim) -> Correction:
    """Make `claim`, with the wordings that later merge with it, a part of `into`."""
    claim_text, into_text = (
        format_wording(item.subject, item.predicate, item.object) for item in (claim, into)
    )
    if claim == into:
        raise ClaimgraphError(f"these are one claim already: {into_text}")
    if "nre" in (claim.extractor, into.extractor):
        raise ClaimgraphError("a claim of the relation extractor cannot be joined; hide it instead")
    intent = JoinClaims((_select_claim(into), _select_claim(claim)))
    return record_correction("join", f"joined {claim_text} to {into_text}", intent)
