"""Detection of a name that posts mention almost only for one thing, as in a single rumour.

Clustering separates posts by the words in which they differ, so it would divide such a story by
its posts' side remarks. The name and the word that it keeps are the story's core.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from pipeline.stories.terms import Terms, is_name

type Core = tuple[str, str]

_MIN_TEXT_COUNT = 20
# A smaller story keeps the weight of its main terms, so clustering gathers it.
_MIN_TEXT_FRACTION = 0.1
_MIN_COVERAGE = 0.85
# Two terms that nearly always have the same distance are one phrase, such as `Michael Brown`.
_MAX_PHRASE_FRACTION = 0.85


def has_core(terms: Collection[str], core: Core) -> bool:
    return core[0] in terms and core[1] in terms


def _is_phrase(core: Core, texts: Sequence[Terms]) -> bool:
    distances = Counter(order.index(core[1]) - order.index(core[0]) for order in map(list, texts))
    return max(distances.values()) > _MAX_PHRASE_FRACTION * len(texts)


def find_cores(texts: Sequence[Terms], known_cores: Sequence[Core] = ()) -> list[Core]:
    """Return the cores of `texts` whose texts mostly have none of `known_cores`, largest first."""
    texts_by_name = defaultdict(list)
    for terms in texts:
        for name in filter(is_name, terms):
            texts_by_name[name].append(terms)
    candidates, min_count = [], max(_MIN_TEXT_COUNT, _MIN_TEXT_FRACTION * len(texts))
    for name, name_texts in texts_by_name.items():
        if len(name_texts) >= min_count:
            # A hashtag that is appended to every post is not what the posts say.
            counts = Counter(
                term for terms in name_texts for term, factor in terms.items() if factor == 1
            )
            candidates += [
                (-count, name, term)
                for term, count in counts.items()
                if count >= max(_MIN_COVERAGE * len(name_texts), min_count)
                and term.isalpha()
                and not is_name(term)
            ]
    cores = list(known_cores)
    for _, name, term in sorted(candidates):
        core_texts = [terms for terms in texts_by_name[name] if term in terms]
        covered_count = sum(any(has_core(terms, core) for core in cores) for terms in core_texts)
        if 2 * covered_count < len(core_texts) and not _is_phrase((name, term), core_texts):
            cores.append((name, term))
    return cores[len(known_cores) :]
