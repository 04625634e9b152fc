"""The summary of a group of texts, from which it is compared and found without its members."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, starmap
from operator import itemgetter, xor

from msgspec import Struct
from msgspec.structs import replace

from pipeline.stories.vectors import Weights
from pipeline.utils.hashing import compute_id

MAX_PROFILE_TERMS = 48
_MAX_INDEXED_TERMS, _MAX_INDEXED_TERMS_OF_ONE_TEXT = 6, 4

_hash_term = lru_cache(maxsize=200_000)(compute_id)


class Profile(Struct, frozen=True, array_like=True):
    weights: dict[str, float]  # summed over the texts
    text_count: int = 1
    # Seconds since 1970, or None if no text has a date.
    first_timestamp: int | None = None
    last_timestamp: int | None = None
    mean_timestamp: int | None = None
    negated_count: int = 0  # texts with a word of negation

    @property
    def negated_fraction(self) -> float:
        return self.negated_count / self.text_count


def merge_profiles(profiles: Sequence[Profile]) -> Profile:
    if len(profiles) == 1:
        return profiles[0]
    weights = dict(profiles[0].weights)
    for profile in profiles[1:]:
        for term, weight in profile.weights.items():
            weights[term] = weights.get(term, 0) + weight
    merged = Profile(
        dict(sorted(weights.items(), key=itemgetter(1), reverse=True)[:MAX_PROFILE_TERMS]),
        sum(item.text_count for item in profiles),
        negated_count=sum(item.negated_count for item in profiles),
    )
    if not (dated := [item for item in profiles if item.mean_timestamp is not None]):
        return merged
    timestamp_sum = sum((item.mean_timestamp or 0) * item.text_count for item in dated)
    return replace(
        merged,
        first_timestamp=min(item.first_timestamp or 0 for item in dated),
        last_timestamp=max(item.last_timestamp or 0 for item in dated),
        mean_timestamp=timestamp_sum // sum(item.text_count for item in dated),
    )


def compute_pair_keys(weights: Weights, term_count: int = _MAX_INDEXED_TERMS) -> list[int]:
    """Return a key for each pair among the `term_count` heaviest terms, or for an only term."""
    terms = sorted(weights, key=weights.__getitem__, reverse=True)[:term_count]
    hashes = [*map(_hash_term, terms)]
    return hashes if len(hashes) == 1 else [*starmap(xor, combinations(hashes, 2))]


def compute_index_keys(profile: Profile) -> list[int]:
    """Return the keys under which `compute_pair_keys` of a similar text finds `profile`."""
    is_single = profile.text_count == 1
    return compute_pair_keys(
        profile.weights, _MAX_INDEXED_TERMS_OF_ONE_TEXT if is_single else _MAX_INDEXED_TERMS
    )
